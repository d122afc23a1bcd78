"""Landlock: which files the calling thread, and every thread and process that it starts later, may use.

Whatever the rules, such a process cannot trace another, read its memory or environment, or mount anything.
"""

import os
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sloth.confinement.libc import call

# These numbers are the same on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

EXECUTE, WRITE_FILE, READ_FILE, LIST = 1, 2, 4, 8
_MOVE, _TRUNCATE = 1 << 13, 1 << 14
READ = READ_FILE | LIST
EVERYTHING = (1 << 15) - 1
FOR_DATA = READ | WRITE_FILE | _MOVE | _TRUNCATE | 0b1_0001_1011_0000
"""Also making and removing folders, plain files and links."""
_OF_A_FILE = EXECUTE | WRITE_FILE | READ_FILE | _TRUNCATE
_KNOWN_IN = {1: _MOVE - 1, 2: _TRUNCATE - 1}


def version() -> int:
    """Of Landlock's interface. It is 0 before Linux 5.13, and where Landlock is switched off or filtered out."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(rules: Iterable[tuple[Path, int]]) -> None:
    """Each path gets its rights, for all that is below it too. One that does not exist is left out.

    The process must have given up new privileges.
    """
    known = _KNOWN_IN.get(version(), EVERYTHING)
    ruleset = call("syscall", _CREATE_RULESET, struct.pack("=Q", known), 8, 0)
    for path, rights in rules:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            place = os.open(path, os.O_PATH)
            possible = known if stat.S_ISDIR(os.fstat(place).st_mode) else known & _OF_A_FILE
            if allowed := rights & possible:
                call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def around(path: Path, closed: Collection[Path]) -> Iterator[Path]:
    """What is at or below `path`, less the `closed` paths inside it. All are given with their links followed.

    Landlock can only allow, so a folder that holds something closed is replaced by its present entries.
    """
    if path in closed:
        return
    if not any(each.is_relative_to(path) for each in closed):
        yield path
        return
    with suppress(OSError):
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from around(entry, closed)
