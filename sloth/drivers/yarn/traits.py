"""What a YARN cluster can do, and what its spec must hold."""

from typing import TYPE_CHECKING

from sloth.jobs.spec.traits import Traits

if TYPE_CHECKING:
    from sloth.jobs.spec.cluster import ClusterSpec


def _check(spec: "ClusterSpec") -> None:
    if spec.hadoop is None:
        raise ValueError("a yarn cluster needs hadoop.conf_dir, the folder with yarn-site.xml")
    if spec.high_availability and not spec.high_availability.zookeeper:
        raise ValueError("on YARN, high_availability needs zookeeper, the cluster's quorum")


YARN = Traits(
    _check,
    dedicated=True,
    core_options=("yarn.appmaster.vcores", "yarn.containers.vcores"),
    attempts_option="yarn.application-attempts",
    warm=True,
    users=True,
    stages_on_hdfs=True,
    queues=True,
    nodes=True,
)
