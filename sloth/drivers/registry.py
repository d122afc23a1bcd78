"""From a cluster's kind to its driver."""

from collections.abc import Callable

from sloth.base.enums import ClusterKind
from sloth.base.http import Http
from sloth.base.ids import Marks
from sloth.drivers.kubernetes.driver import KubernetesDriver
from sloth.drivers.session.driver import SessionDriver
from sloth.drivers.yarn.driver import YarnDriver
from sloth.jobs.driver import Clusters, Driver
from sloth.jobs.spec.cluster import ClusterSpec

_DRIVERS: dict[ClusterKind, Callable[[str, ClusterSpec, Http, Marks], Driver]] = {
    ClusterKind.SESSION: SessionDriver,
    ClusterKind.YARN: YarnDriver,
    ClusterKind.KUBERNETES: KubernetesDriver,
}


def connect_clusters(http: Http, marks: Marks) -> Clusters:
    return Clusters(http, lambda name, spec: _DRIVERS[spec.kind](name, spec, http, marks))
