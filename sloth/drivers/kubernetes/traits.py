"""What a Kubernetes cluster can do, and what its spec must hold."""

import re
from typing import TYPE_CHECKING

from sloth.base.locations import LOCAL, Location
from sloth.jobs.spec.traits import Traits

if TYPE_CHECKING:
    from sloth.jobs.spec.cluster import ClusterSpec

# Sloth makes the JobManager's pod itself, so Flink would apply any other to the TaskManagers alone.
_SIZE = re.compile(r"kubernetes\.(job|task)manager\.(cpu\.amount|(cpu|memory)\.limit-factor)")
_OF_THE_CLIENT = re.compile(r"kubernetes\.(client|transactional-operation|websocket)\..+")


def _check(spec: "ClusterSpec") -> None:
    if spec.kubernetes is None:
        raise ValueError(
            "a kubernetes cluster needs kubernetes.namespaces, which says where each project runs"
        )
    if spec.url or spec.resource_managers:
        raise ValueError("the kubeconfig says where Kubernetes is: remove url and resource_managers")
    if spec.state_dir is None:
        raise ValueError("a kubernetes cluster needs state_dir, on S3, on HDFS or on a volume")
    _check_storage(spec, Location.of(spec.state_dir).scheme, spec.kubernetes.state_volume is not None)
    for key, value in spec.config.items():
        if _SIZE.fullmatch(key):
            if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,3})?", value) or not float(value):
                raise ValueError(f"write {key} as a number above zero")
        elif key.startswith("kubernetes.") and not _OF_THE_CLIENT.fullmatch(key):
            raise ValueError(f"Sloth makes the pods, so put what {key} says in kubernetes.pod_template")
    users = [entry.user for entry in spec.warm_pool] + [
        key.user for key in (spec.s3.job_keys if spec.s3 else ())
    ]
    if any(spec.kubernetes.namespace(user) is None for user in users):
        raise ValueError("give each entry of warm_pool and s3.job_keys one of the namespaces as its user")


def _check_storage(spec: "ClusterSpec", scheme: str, has_volume: bool) -> None:
    if (scheme == LOCAL) != has_volume:
        raise ValueError(
            "a state_dir that is a folder needs kubernetes.state_volume, and no other can have one"
        )
    if scheme == "hdfs" and spec.hadoop is None:
        raise ValueError("a state_dir on HDFS needs hadoop.conf_dir, the folder with hdfs-site.xml")
    if spec.hadoop and spec.hadoop.kerberos:
        raise ValueError(
            "pods cannot log in to Kerberos: keep the state on S3 or a volume, or run the jobs on YARN"
        )


KUBERNETES = Traits(
    _check,
    dedicated=True,
    core_options=("kubernetes.jobmanager.cpu.amount", "kubernetes.taskmanager.cpu.amount"),
    warm=True,
    pods=True,
    nodes=True,
)
