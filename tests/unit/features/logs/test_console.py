"""A console is read again and again, each time from a little before the last line that was stored."""

import asyncio
import random

import pytest

from sloth.base.errors import TryAgain
from sloth.base.masking import Secrets
from sloth.features.logs.logic.console import (
    ROTATED_AT_BYTES,
    Line,
    Output,
    advance,
    nears_rotation,
    since_ns,
    size_of,
    still_needed,
)
from sloth.features.logs.logic.parser import Growth
from sloth.features.logs.logic.positions import QUIET_MS, Cursor, Position
from sloth.features.logs.service.console_reads import read_all, read_if_little
from sloth.features.logs.service.console_stream import ConsoleStream

MS, START = 10**6, 1_767_225_600 * 10**9
HEAD = "2026-01-01 08:00:00,000 WARN  a.B [] - "
KEY = "first half of a key\nsecond half of it"
WRITES = [
    "Starting",
    f"{HEAD}failed\njava.io.IOException: two\nlines\n\tat a.B.c(B.java:1)\nCaused by: a.BadError: x\n\t... 3 more",
    "+I[same]",
    "+I[same]",
    f"{HEAD}a message\nof two lines",
    "printed later",
    "java.lang.IllegalStateException: printed\n\tat a.B.c(B.java:1)",
    f"{HEAD}the key is {KEY}",
]


def written(writes, apart_ms=300):
    """The lines of one write have one time, as under a coarse clock."""
    return [
        Line(START + n * apart_ms * MS, f"{text}\n".encode())
        for n, write in enumerate(writes)
        for text in write.split("\n")
    ]


class Reader:
    def __init__(self):
        self.position, self.entries = Position(), []

    def read(self, lines, growth=Growth.GROWING, now_ms=1, is_cut=False):
        since = since_ns(self.position.cursor) // 10**9 * 10**9
        output = Output([line for line in lines if line.at_ns >= since], is_cut)
        taken = advance(self.position, output, Secrets([KEY]), now_ms, growth)
        self.position = taken.position
        self.entries += sorted(taken.logged + taken.printed, key=lambda entry: entry.offset)
        return self

    @property
    def messages(self):
        return ["GAP" if entry.gap else entry.message for entry in self.entries]


def test_what_is_printed_is_kept_apart_from_what_is_logged_and_traces_stay_whole():
    taken = advance(Position(), Output(written(WRITES)), Secrets([KEY]), 0, Growth.ENDED)
    assert [each.message.count("\n") for each in taken.logged] == [5, 1, 0]
    assert [each.message for each in taken.printed] == [WRITES[n] for n in (0, 2, 3, 5, 6)]
    assert "half" not in taken.logged[-1].message
    assert (taken.logged[0].at_ms, taken.printed[-1].level) == (START // MS + 300, "error")


def test_a_row_or_a_trace_that_is_printed_right_after_a_message_is_no_part_of_it():
    writes = [WRITES[1], WRITES[6], f"{HEAD}next", "3> a row"]
    assert len(Reader().read(written(writes, apart_ms=0), Growth.ENDED).messages) == 4


@pytest.mark.parametrize("apart_ms", [0, 300])
def test_however_the_readings_fall_the_same_entries_come_out(apart_ms):
    lines, chance = written(WRITES * 3, apart_ms), random.Random(1)
    whole = Reader().read(lines, Growth.ENDED).entries
    assert len({entry.offset for entry in whole}) == len(whole)
    for _ in range(50):
        reader = Reader()
        for count in sorted(chance.choices(range(len(lines)), k=8)):
            reader.read(lines[:count])
        assert reader.read(lines, Growth.ENDED).entries == whole


def test_the_last_entry_is_taken_once_the_console_is_quiet():
    lines = written(["one", "two"])
    reader = Reader().read(lines).read(lines, now_ms=2)
    assert reader.messages == ["one"]
    assert reader.read(lines, now_ms=1 + QUIET_MS).read(lines, now_ms=9999).messages == ["one", "two"]


def test_a_rotation_that_nobody_followed_leaves_one_gap():
    lines = written("abcdef")
    reader = Reader().read(lines[:3]).read([]).read(lines[4:5]).read(lines[4:5]).read(lines[4:], Growth.ENDED)
    assert reader.messages == ["a", "b", "GAP", "e", "f"]
    assert reader.position.cursor.file_bytes == size_of(lines[4:])


def test_a_reading_that_another_has_overtaken_adds_nothing():
    lines = written("abcdef")
    assert Reader().read(lines).read(lines[:3]).read(lines, Growth.ENDED).messages == list("abcdef")


def test_a_follower_keeps_only_what_it_needs():
    lines, reader = written("abcdef"), Reader()
    held = still_needed(lines[:4], reader.read(lines[:4]).position.cursor)
    assert (len(held), reader.read([*held, *lines[4:]], Growth.ENDED).messages) == (2, list("abcdef"))


@pytest.mark.parametrize(
    ("before", "after", "near"), [(0.5, 0.51, False), (0.4, 0.55, True), (0.91, 0.91, True)]
)
def test_a_console_is_followed_when_a_few_more_readings_could_fill_its_file(before, after, near):
    positions = (Position(cursor=Cursor(file_bytes=int(part * ROTATED_AT_BYTES))) for part in (before, after))
    assert nears_rotation(*positions) == near


class Node:
    name, unchanged = "pod", True

    def __init__(self, lines):
        self.lines = lines

    async def read(self, since_ns, most_bytes, last_lines=None):
        lines = [line for line in self.lines[-(last_lines or 0) :] if line.at_ns >= since_ns]
        fitting = most_bytes // size_of(self.lines[:1])
        return Output(lines[:fitting], len(lines) > fitting)

    async def is_unchanged(self):
        return self.unchanged

    async def follow(self):
        for line in self.lines:
            yield line


def test_of_a_flood_the_newest_lines_are_kept_after_a_gap():
    node = Node(written([f"{n:0200}" for n in range(5000)], apart_ms=1))
    reader = Reader().read(node.lines[:10])
    assert asyncio.run(read_if_little(node, reader.position.cursor)) is None
    output = asyncio.run(read_all(node, reader.position.cursor, 65536))
    messages = reader.read(output.lines, Growth.ENDED, is_cut=output.is_cut).messages
    assert (messages[9], int(messages[-1]), size_of(output.lines) <= 65536) == ("GAP", 4999, True)
    assert "log_bytes_per_s" in reader.entries[9].message
    assert asyncio.run(read_if_little(node, reader.position.cursor))


def test_lines_that_may_be_the_next_containers_are_not_taken():
    (node := Node(written("ab"))).unchanged = False
    with pytest.raises(TryAgain):
        asyncio.run(read_all(node, None, 65536))


def test_a_stream_stops_rather_than_hold_too_much():
    node, stream = Node(written("x" * 1000)), ConsoleStream(lambda: 1000)
    assert not asyncio.run(stream.fill(node.follow()))
    assert size_of(stream.lines) < 1100
