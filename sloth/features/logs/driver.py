"""What a driver offers if its runs' logs can be collected. Without it, a run's log has only Sloth's own lines."""

from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from sloth.features.logs.logic.console import Line, Output
from sloth.features.logs.logic.positions import File
from sloth.features.logs.service.log_files import Downloads, Folder

Containers = dict[str, str]
"""By name, each with an address that only its driver reads."""


@runtime_checkable
class ApplicationLogs(Protocol):
    """For a cluster on which each run has containers of its own."""

    async def containers(self, application_id: str) -> tuple[Containers, Containers | None]:
        """Every JobManager that it has had, and the containers that are alive if the cluster says."""

    async def announced_containers(self, application_id: str, messages: Iterable[str]) -> Containers:
        """Those that these messages of its JobManager name. The cluster may have forgotten them already."""

    def log_folder(self, downloads: Downloads, container: str, address: str) -> Folder: ...


class Console(Protocol):
    """One container's standard output and error. Times are its node's, in nanoseconds since 1970."""

    @property
    def application_id(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def role(self) -> str:
        """`jobmanager` or `taskmanager`."""

    @property
    def has_ended(self) -> bool: ...

    async def read(self, since_ns: int, most_bytes: int, last_lines: int | None = None) -> Output:
        """Whole lines, from that time or a little before. It is the newest that `most_bytes` cuts off."""

    def follow(self, since_ns: int, within_s: float) -> AsyncGenerator[Line, None]:
        """Until the container has ended, also through a rotation. Raises `TryAgain` at any other end."""

    async def began_ns(self) -> int | None:
        """The time of the oldest line that can be read."""

    async def is_unchanged(self) -> bool:
        """False if what has just been read may be the output of a container that took its place."""


@runtime_checkable
class ConsoleLogs(Protocol):
    """For a cluster that serves its containers' output, and only for as long as they are there."""

    async def consoles(self, application_id: str) -> Sequence[Console]: ...

    def telling_of_ends(self, listener: Callable[[Console], None]) -> AbstractContextManager[None]:
        """In the leading Admin, of each container that has been told to end, and again once it has ended."""


class SharedFolder(Folder, Protocol):
    def container_of(self, file: File) -> str | None:
        """The process that writes the file. None if it is not to be read from this folder."""


@runtime_checkable
class SharedLogs(Protocol):
    """For a cluster whose processes serve many runs."""

    async def log_folders(self, downloads: Downloads) -> Sequence[SharedFolder]: ...
