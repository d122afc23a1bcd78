"""How far a file has been read, and whether it is still the same file."""

import zlib
from dataclasses import dataclass, field

OVERLAP_BYTES = 256
"""How much of what was read before is fetched again, to recognise the file."""
QUIET_MS = 2000
"""How long a file must stay as it is before its last entry counts as finished."""


@dataclass(frozen=True)
class File:
    """As a cluster lists it."""

    name: str
    size: int
    modified_ms: int


@dataclass(frozen=True)
class Tail:
    """The end of a file."""

    start: int
    data: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def mark(self, offset: int) -> int | None:
        """A checksum of the bytes before the offset, if they are here. They may be secret, so they are not kept."""
        first = max(0, offset - OVERLAP_BYTES)
        if not self.start <= first <= offset <= self.end:
            return None
        return zlib.crc32(self.data[first - self.start : offset - self.start])


@dataclass(frozen=True)
class Cursor:
    """How far a console has been read."""

    at_ns: int = 0
    lines: int = 0
    """The time of the last line that was taken, and how many with that time were."""
    offset: int = 0
    """The last entry's."""
    file_bytes: int = 0
    """About how much of the node's current file that is."""
    followed_until_ms: int = 0
    """A Worker has a stream open, and the others leave the console to it."""


@dataclass(frozen=True)
class Position:
    offset: int = 0
    mark: int | None = 0
    earlier_bytes: int = 0
    """What the files held that had this name before."""
    size: int = 0
    seen_ms: int = 0
    """The file's size at the last reading, and when that was."""
    rested: bool = False
    """It was quiet then, so that what is left is half of a line."""
    zone_ms: int = 0
    last_ms: int = 0
    """The time of the last entry."""
    graphs: dict[str, str] = field(default_factory=dict)
    """On a session cluster, the jobs of the execution graphs that the file has announced."""
    cursor: Cursor | None = None

    def continues_in(self, tail: Tail) -> bool:
        """Where the tail begins too late to tell, it is taken for the same file."""
        mark = tail.mark(self.offset)
        return tail.end >= max(self.offset, self.size) and (None in (mark, self.mark) or mark == self.mark)

    def is_quiet(self, size: int, now_ms: int) -> bool:
        return size == self.size and now_ms - self.seen_ms >= QUIET_MS

    def has_news(self, size: int, now_ms: int, ended: bool) -> bool:
        is_due = ended or (not self.rested and self.is_quiet(size, now_ms))
        return size != self.size or (self.offset < size and is_due)


def rolled_from(name: str, files: list[File]) -> list[File]:
    """The files that log4j has moved aside, newest first."""
    rolled = [
        file for file in files if file.name.startswith(f"{name}.") and file.name[len(name) + 1 :].isdigit()
    ]
    return sorted(rolled, key=lambda file: (file.modified_ms, len(file.name), file.name), reverse=True)
