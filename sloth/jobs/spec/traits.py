"""How the kinds of cluster differ, as far as anything outside `drivers/` may know."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sloth.jobs.spec.cluster import ClusterSpec


@dataclass(frozen=True)
class Traits:
    check: Callable[["ClusterSpec"], None]
    """Raises `ValueError` if a spec lacks a field that this kind needs, or has one that it cannot honour."""
    dedicated: bool
    """Each run is an application with a Flink cluster of its own, which waits at a gate before it runs the job."""
    core_options: tuple[str, str] | None = None
    """With `dedicated`: the Flink options for the cores of a JobManager and of a TaskManager."""
    attempts_option: str | None = None
    """The Flink option for how often the cluster may start a JobManager under high availability."""
    warm: bool = False
    """An application can be launched empty, and given its job later."""
    users: bool = False
    """An application can run as its project's Hadoop user."""
    pods: bool = False
    """An application is made of pods, in its project's namespace. That is then the run's user."""
    stages_on_hdfs: bool = False
    """An application's files and its gate are on HDFS, even if its state is on S3."""
    queues: bool = False
    """An application goes into its job's `resources.queue`, which the project must be granted."""
    nodes: bool = False
    """The cluster's samples tell of each of its machines."""
