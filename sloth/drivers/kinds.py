"""From a cluster's kind to its traits. Every spec reads this, so it imports nothing that does I/O."""

from sloth.base.enums import ClusterKind
from sloth.drivers.kubernetes.traits import KUBERNETES
from sloth.drivers.session.traits import SESSION
from sloth.drivers.yarn.traits import YARN
from sloth.jobs.spec.traits import Traits

TRAITS: dict[str, Traits] = {
    ClusterKind.SESSION: SESSION,
    ClusterKind.YARN: YARN,
    ClusterKind.KUBERNETES: KUBERNETES,
}
