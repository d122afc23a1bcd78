"""The calls that bring up a warm cluster: an empty Flink cluster that waits for one run."""

from datetime import datetime

from sloth.kernel_client.messages import Call, Door, Message, Prepare, Submitted


class LaunchWarmCluster(Call[Submitted]):
    """Lasts for as long as the queue is full. However it fails, an application may have been launched."""

    like: Prepare
    """A run that it must suit, with the warm cluster's own id, tags and folders. Its program is not sent."""
    slots: int
    key_digest: str
    """The SHA-256, in hex, of the key that a submission must show."""
    idle_limit_s: int
    """It ends itself if it has been given no run by then."""


class WarmedUp(Message):
    time_zone: str
    """Its JobManager's."""


class WarmUp(Call[WarmedUp]):
    """Wait for its TaskManagers, and have it run, stop and restore a throwaway job."""

    like: Prepare
    for_any_job: bool
    """Otherwise only that run's way of being submitted is warmed."""
    door: Door
    slots: int
    folder: str
    until: datetime
