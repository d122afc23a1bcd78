"""The settings for a Server's Kernels."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, PositiveInt

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
HostAndPort = Annotated[str, Field(pattern=r"^([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}$")]


class KernelSettings(BaseModel):
    kernel_heap: str = Field(default="1g", pattern=r"^[0-9]+[mg]$")
    """The largest heap of a Kernel's JVM, in `m` or `g`."""
    kernel_call_timeout_s: PositiveFloat = 120
    """How long planning for a start, or a call to storage, may take."""
    kernel_ping_timeout_s: PositiveFloat = 15
    """How long a Kernel may ignore a ping before it is killed and replaced."""
    kernel_max_calls: PositiveInt = 5000
    """A Kernel is replaced after this many calls."""
    kernel_max_memory_mb: PositiveInt = 2048
    """A Kernel is replaced once it holds this much memory. A planning Kernel is killed at once."""
    planners_memory_mb: PositiveInt = 3072
    """What a Server's planning Kernels may hold together. Allow 1,000 MB for each project that is at work at the same
    time, and 500 MB for each spare. Beyond that projects take turns, and each turn starts a Kernel.
    """
    debug_spares: int = Field(default=2, ge=0)
    """How many unused planning Kernels a Server keeps warm, of the Flink versions that were used last. A project takes
    one for its first check or debug run, and one for its first start.
    """
    debug_runs_at_once: PositiveInt = 2
    """How many debug runs of one project a Server carries out at a time."""
    debug_heap: str = Field(default="1g", pattern=r"^[0-9]+[mg]$")
    """The largest heap of a debug run. Unless it equals `kernel_heap`, debug runs need Kernels of their own."""
    catalog_folders: dict[str, tuple[Folder, ...]] = {}
    """By project, the folders on the Server that its planning Kernels may read, such as a Paimon warehouse or Hive's
    configuration: `{ sales = ["/data/lake"] }`. As a variable, JSON.
    """
    catalog_addresses: tuple[HostAndPort, ...] = ()
    """Each `host:port` that planning Kernels may connect to although the port is one that Flink could use. Sloth's own
    stores and its clusters' known addresses stay closed. As a variable, a JSON list.
    """
    allow_unconfined_code: bool = False
    """Load uploaded libraries even on a host that cannot confine them. Every developer can then read Sloth's keys."""
    share_planners: bool = False
    """Let all projects use the same planning Kernels, which saves memory and time. They stay confined, but one
    project's code can then read another's files and secrets, so set it only if one team owns every project.
    """
