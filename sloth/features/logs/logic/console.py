"""From the lines of a container's console to its new entries and its new position.

A console has no offsets and no size. Each line has the time at which its node took it, and a reading begins some lines
early, so that the last line that was stored is found again. Where it is not, lines are missing, and a gap says so.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from sloth.base.masking import Secrets
from sloth.features.logs.logic.budget import TOO_MUCH
from sloth.features.logs.logic.entries import Entry, gap
from sloth.features.logs.logic.parser import Growth, Piece, begins_a_trace, has_heading, is_frame, parse
from sloth.features.logs.logic.positions import Cursor, Position

ROTATED_AT_BYTES = 10 * 2**20
"""A kubelet's default. It then begins a new file, and serves no line of the old one."""
STAMP_BYTES = 40
"""What a node stores beside each line."""
_OUT_OF_ORDER_NS = 100_000_000
"""Standard output and standard error are stamped apart, and then written to one file."""
_ONE_WRITE_NS, _ONE_TRACE_NS = 5_000_000, 250_000_000
"""How long after the last of a message another line can be part of it. A busy node takes a long one in pieces."""
_ROW = re.compile(r"(?:[^\s>]{1,100}> |[+-][IUD]\[)")
"""How Flink's print sinks begin a line."""
_ROTATED = "Lines may be missing here: the node rotated the container's log before they were read."


class Line(NamedTuple):
    at_ns: int
    text: bytes
    """With its newline."""


@dataclass(frozen=True)
class Output:
    lines: Sequence[Line] = ()
    is_cut: bool = False
    """Some of what was asked for is left out, because it was too much."""


@dataclass(frozen=True)
class Taken:
    logged: list[Entry]
    printed: list[Entry]
    position: Position


def size_of(lines: Sequence[Line]) -> int:
    return sum(len(line.text) for line in lines) + STAMP_BYTES * len(lines)


def since_ns(cursor: Cursor | None) -> int:
    """Where a reading must begin."""
    return cursor.at_ns - _OUT_OF_ORDER_NS if cursor and cursor.at_ns else 0


def first_unread(lines: Sequence[Line], cursor: Cursor | None) -> int | None:
    """None if the lines do not reach back to the cursor."""
    if not (cursor and cursor.at_ns):
        return 0
    same = [at for at, line in enumerate(lines) if line.at_ns == cursor.at_ns]
    if len(same) < max(cursor.lines, 1):
        return None
    return same[cursor.lines - 1] + 1 if cursor.lines else same[0]


def still_needed(lines: Sequence[Line], cursor: Cursor | None) -> list[Line]:
    """The unread lines, and those by which the cursor is found."""
    first = next((at for at, line in enumerate(lines) if cursor and line.at_ns == cursor.at_ns), 0)
    return list(lines[first:])


def advance(position: Position, output: Output, secrets: Secrets, now_ms: int, growth: Growth) -> Taken:
    """A console that is `GROWING` counts as quiet once it has stayed as it is for a while."""
    cursor, lines, lost = position.cursor or Cursor(), output.lines, None
    start = first_unread(lines, cursor)
    if start is None or (output.is_cut and not cursor.at_ns):
        start = next((at for at, line in enumerate(lines) if line.at_ns > cursor.at_ns), len(lines))
        if start == len(lines) and growth is not Growth.ENDED:
            return Taken([], [], position)
        lost = f"Lines are missing here: {TOO_MUCH}" if output.is_cut else _ROTATED
        cursor = replace(cursor, file_bytes=cursor.file_bytes if output.is_cut else 0)
    unread = lines[start:]
    starts = list(accumulate((len(line.text) for line in unread), initial=0))
    size = position.offset + starts[-1]
    if growth is Growth.GROWING and position.is_quiet(size, now_ms):
        growth = Growth.QUIET
    data, apart = b"".join(line.text for line in unread), {starts[at] for at in _printed(unread)}
    parsed = parse(Piece(data, 0, now_ms, growth, has_headings=True, apart=apart), secrets)
    numbers = {byte: at for at, byte in enumerate(starts)}

    # A time, so that it is the same however much was skipped before it.
    offset = cursor.offset
    logged: list[Entry] = []
    printed: list[Entry] = []
    if lost:
        at_ns = unread[0].at_ns if unread else cursor.at_ns
        logged.append(gap(offset := max(offset + 1, at_ns // 1000 - 1), at_ns // 10**6, lost))
    for entry in parsed.entries:
        line = unread[numbers[entry.offset]]
        offset = max(offset + 1, line.at_ns // 1000)
        is_logged = has_heading(line.text.decode(errors="replace"))
        (logged if is_logged else printed).append(replace(entry, offset=offset, at_ms=line.at_ns // 10**6))

    used = numbers[parsed.used_bytes]
    if used or (lost and unread):
        at_ns = unread[max(used - 1, 0)].at_ns
        cursor = replace(
            cursor, at_ns=at_ns, lines=sum(each.at_ns == at_ns for each in lines[: start + used])
        )
    cursor = replace(cursor, offset=offset, file_bytes=cursor.file_bytes + size_of(unread[:used]))
    seen_ms = position.seen_ms if size == position.size else now_ms
    after = Position(position.offset + parsed.used_bytes, size=size, seen_ms=seen_ms, cursor=cursor)
    return Taken(logged, printed, after)


def _printed(lines: Sequence[Line]) -> list[int]:
    """The lines that are no part of a logger's message before them, which is written all at once."""
    found, written_ns, after_frame = [], 0, False
    for at, line in enumerate(lines):
        text, later_ns = line.text.decode(errors="replace"), line.at_ns - written_ns
        is_trace = is_frame(text) or (begins_a_trace(text) and not after_frame)
        if has_heading(text) or (is_trace and later_ns < _ONE_TRACE_NS):
            written_ns = line.at_ns
        elif later_ns > _ONE_WRITE_NS or begins_a_trace(text) or _ROW.match(text):
            found.append(at)
        after_frame = is_frame(text) and "Caused by: " not in text
    return found


def nears_rotation(before: Position, after: Position) -> bool:
    """Whether the next readings could come too late, at the pace of the last."""
    file_bytes = after.cursor.file_bytes if after.cursor else 0
    growth = max(file_bytes - before.cursor.file_bytes, 0) if before.cursor else file_bytes
    return file_bytes + 4 * growth > 0.9 * ROTATED_AT_BYTES
