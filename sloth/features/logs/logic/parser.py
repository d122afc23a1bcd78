"""Cuts a piece of a file into entries, with the secrets taken out.

The last entry of a growing file may be unfinished, so it is left for the next reading. However a file is cut into
pieces, the same entries come out, and nothing of an unfinished entry has to be stored in between.
"""

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto

from sloth.base.epoch import to_ms
from sloth.base.masking import Secrets, unblotted
from sloth.features.logs.logic.entries import SPELLINGS, Entry, Level

LONGEST_MESSAGE = 65536

_HEADING = re.compile(
    r"(?P<time>\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[,.]\d{1,9})?(?P<zone>Z|[+-]\d\d:?\d\d)?) +"
    rf"(?:\[(?P<early>[^\]\n]{{0,200}})\] +)?(?P<level>{'|'.join(SPELLINGS)}) +"
    r"(?:\[(?P<job>[0-9a-f]{32})? *\] +)?(?P<logger>\S+ +- )?",
    re.ASCII,
)
_FLINK_JOB_ID = re.compile("[0-9a-f]{32}")
_FRAME = re.compile(r"[ \t]+(?:at \S|\.\.\. \d+ |Suppressed: |Caused by: )|Caused by: ")
_THROWN = re.compile(r'Exception in thread "|(?:[a-z_][\w$]*\.)++[A-Z][\w$]*(?:Exception|Error)(?::|$)')
_PADDING = re.compile(r"\A(\S+) +(?:\[\] +)?- ")
# Flink puts "> " or a colon and a subtask's number after the mark, where a sink has no identifier of its own.
_PRINT_MARK = re.compile(r"\A(\S+ - )?\[job ([0-9a-f]{32})\](?:> |:(?=\d+> ))?")
_ZONE_STEP_MS = 15 * 60_000
_ZONE_DOUBT_MS = 3 * 60_000
_FARTHEST_ZONE_MS = 14 * 3_600_000


class Growth(Enum):
    GROWING = auto()
    QUIET = auto()
    """Nothing has been added for a while, so an entry whose last line is complete is finished."""
    ENDED = auto()


@dataclass(frozen=True)
class Piece:
    data: bytes
    offset: int
    """The `Entry.offset` of its first byte."""
    modified_ms: int
    """When the file was last written."""
    growth: Growth
    has_headings: bool
    """It is a logger's file, and not standard output or error."""
    zone_ms: int = 0
    """How far its clock was ahead of UTC at the last reading."""
    apart: Container[int] = ()
    """Where lines begin that were printed between a logger's messages."""


@dataclass(frozen=True)
class Parsed:
    entries: list[Entry]
    used_bytes: int
    zone_ms: int


@dataclass
class _Draft:
    start: int
    heading: re.Match[str] | None
    lines: list[str]
    thrown: bool


def print_mark(flink_job_id: str) -> str:
    """What a print sink on a session cluster begins each row with."""
    return f"[job {flink_job_id}]"


def parse(piece: Piece, secrets: Secrets) -> Parsed:
    text = piece.data.decode(errors="replace")
    blotted = secrets.blotted(text)
    drafts, used = _drafts(piece, text, blotted), len(piece.data)
    zone_ms = _zone_ms(piece, drafts)
    complete = piece.growth is Growth.QUIET and blotted.endswith("\n")
    if drafts and not complete and piece.growth is not Growth.ENDED:
        last = drafts.pop()
        # Half of a line may yet turn out to belong to the entry before it.
        if drafts and piece.growth is Growth.GROWING and b"\n" not in piece.data[last.start :]:
            last = drafts.pop()
        used = last.start
    entries = [_unmarked(_entry(piece, draft, zone_ms)) for draft in drafts]
    return Parsed([entry for entry in entries if entry.message.strip()], used, zone_ms)


def _drafts(piece: Piece, text: str, blotted: str) -> list[_Draft]:
    drafts: list[_Draft] = []
    start = at = 0
    for data, line in zip(piece.data.split(b"\n"), text.split("\n"), strict=True):
        if start == len(piece.data):
            break
        shown = blotted[at : at + len(line) + 1]
        heading = _HEADING.match(line) if piece.has_headings else None
        last = drafts[-1] if drafts else None
        if last and blotted[at - 1] != "\n":
            # A secret goes on in this line.
            last.lines.append(shown)
        elif last and heading and _is_redirected_frame(last, heading, line):
            last.lines.append(shown[heading.end() :])
        elif last and not heading and _goes_on(last, line, start in piece.apart):
            last.lines.append(shown)
            last.thrown = not last.heading and (last.thrown or bool(_FRAME.match(line)))
        else:
            skipped = 0 if not heading else heading.start("logger") if heading["logger"] else heading.end()
            drafts.append(
                _Draft(start, heading, [shown[skipped:]], not heading and bool(_THROWN.match(line)))
            )
        start, at = start + len(data) + 1, at + len(line) + 1
    return drafts


def has_heading(line: str) -> bool:
    return bool(_HEADING.match(line))


def is_frame(line: str) -> bool:
    return bool(_FRAME.match(line))


def begins_a_trace(line: str) -> bool:
    return bool(_THROWN.match(line))


def _goes_on(last: _Draft, line: str, is_apart: bool) -> bool:
    if _PRINT_MARK.match(line) and not last.heading:
        return False
    if last.heading:
        return not is_apart
    if _FRAME.match(line):
        return True
    # An exception's own message may have several lines, which end at its first frame.
    return last.thrown and len(last.lines) < 20 and not any(map(_FRAME.match, last.lines))


def _is_redirected_frame(last: _Draft, heading: re.Match[str], line: str) -> bool:
    """Standard error that Flink sends through its log has a heading on every line."""
    return (
        last.heading is not None
        and bool(heading["logger"] and _FRAME.match(line, heading.end()))
        and heading.group("job", "early", "logger") == last.heading.group("job", "early", "logger")
    )


def _written_ms(heading: re.Match[str]) -> int | None:
    """A time with no zone is read as UTC."""
    with suppress(ValueError):
        written = datetime.fromisoformat(heading["time"])
        return to_ms(written if heading["zone"] else written.replace(tzinfo=UTC))
    return None


def _zone_ms(piece: Piece, drafts: list[_Draft]) -> int:
    """The last line was written when the file was last changed, so the difference is the writer's zone."""
    heading = next((draft.heading for draft in reversed(drafts) if draft.heading), None)
    if not heading or heading["zone"] or (written_ms := _written_ms(heading)) is None:
        return piece.zone_ms
    ahead_ms = written_ms - piece.modified_ms
    zone_ms = round(ahead_ms / _ZONE_STEP_MS) * _ZONE_STEP_MS
    fits = abs(ahead_ms - zone_ms) < _ZONE_DOUBT_MS and abs(zone_ms) <= _FARTHEST_ZONE_MS
    return zone_ms if fits else piece.zone_ms


def _entry(piece: Piece, draft: _Draft, zone_ms: int) -> Entry:
    message = unblotted("".join(draft.lines)).replace("\r\n", "\n").rstrip("\n")
    offset, heading = piece.offset + draft.start, draft.heading
    if not heading:
        return Entry(
            offset, piece.modified_ms, Level.ERROR if draft.thrown else Level.INFO, shortened(message)
        )
    at_ms = (_written_ms(heading) or 0) - (0 if heading["zone"] else zone_ms)
    # A message may quote what looks like a heading, with any time.
    if not 0 < at_ms < piece.modified_ms + _ZONE_STEP_MS:
        at_ms = piece.modified_ms
    early = heading["early"] if _FLINK_JOB_ID.fullmatch(heading["early"] or "") else None
    message = shortened(_PADDING.sub(r"\1 - ", message))
    return Entry(offset, at_ms, SPELLINGS[heading["level"]], message, flink_job_id=heading["job"] or early)


def _unmarked(entry: Entry) -> Entry:
    if not (mark := _PRINT_MARK.match(entry.message)):
        return entry
    message = (mark[1] or "") + entry.message[mark.end() :]
    return replace(entry, message=message, flink_job_id=entry.flink_job_id or mark[2])


def shortened(message: str) -> str:
    """The middle goes, because a trace has its root cause at the end."""
    if len(message) <= LONGEST_MESSAGE:
        return message
    half = LONGEST_MESSAGE // 2 - 50
    return f"{message[:half]}\n[{len(message) - 2 * half} characters are left out]\n{message[-half:]}"
