"""The calls that get an application's files ready for its pods on Kubernetes. The driver then makes the pods."""

from pydantic import Field

from sloth.kernel_client.messages import Call, KubernetesTarget, Message, Planned
from sloth.kernel_client.warm_messages import LaunchWarmCluster

# Where kernel/pod/start.sh expects them.
CONF_DIR, RUN_DIR, LOCAL_DIR = "/sloth/conf", "/sloth/run", "/sloth/local"
START = f"{CONF_DIR}/start.sh"


class Staged(Message):
    target: KubernetesTarget
    name: str
    """The job's."""
    files: dict[str, bytes] = Field(repr=False)
    """For `CONF_DIR` in every pod."""
    run: bytes = Field(default=b"", repr=False)
    """For `RUN_DIR` in the JobManager's pod, in as many parts as it takes: the script, its secrets and its plan."""
    jobmanager: dict[str, dict[str, str]]
    """Its container's `resources`."""


class Stage(Call[Staged]):
    """Put a prepared run's jars and files in its launch folder, and let go of the run."""

    run_id: str
    planned: Planned = Planned()


class StageWarmCluster(Call[Staged]):
    launch: LaunchWarmCluster
