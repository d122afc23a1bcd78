"""Gives up access to some places, and then becomes another program. If it cannot, that program never runs."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

from sloth.confinement import landlock
from sloth.confinement.access import Access, Places, inherited
from sloth.confinement.libc import die_with_parent, drop_privileges
from sloth.confinement.mounts import enter_namespace

_ROOT = Path("/")
# It is run with -I -S, so that nothing in the program's folder or environment is imported while all is open.
_START = "import sys; sys.path.append(sys.argv[1]); from sloth.confinement.wrapper import main; main()"
# The first version forbids moving a file to another folder, which Flink and HDFS do.
_OLDEST_LANDLOCK = 2
_RIGHTS = {Access.READ: landlock.READ | landlock.EXECUTE, Access.FULL: landlock.EVERYTHING}


class Method(StrEnum):
    """The better one first."""

    NAMESPACE = "namespace"
    LANDLOCK = "landlock"


def wrapped(command: Sequence[str], method: Method, places: Places) -> list[str]:
    """`command` begins with a path. With an empty one, the wrapper only shows by its status that it works."""
    listed = json.dumps({str(path): access for path, access in places.items()})
    return [
        sys.executable,
        "-I",
        "-S",
        "-c",
        _START,
        str(Path(__file__).parents[2]),
        method,
        listed,
        *command,
    ]


def main() -> None:
    method, listed, *command = sys.argv[2:]
    places = {Path(path): Access(access) for path, access in json.loads(listed).items()}
    try:
        _confine(Method(method), _effective(places))
        if command:
            # Python ignores these, and the program would inherit that.
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            os.execv(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {' '.join(command[:1]) or 'a program'} confined by {method}: {error}")


def _effective(places: Places) -> Places:
    """Those that exist, can be reached, and differ from what is around them."""
    kept: dict[Path, Access] = {}
    for path, access in sorted(places.items()):
        if access is not inherited(path, kept) and os.access(path, os.F_OK):
            kept[path] = access
    return kept


def _confine(method: Method, places: Places) -> None:
    if method is Method.NAMESPACE:
        enter_namespace(places)
    drop_privileges()
    die_with_parent()
    if landlock.version() >= _OLDEST_LANDLOCK:
        # Even a domain that allows every file keeps the program out of other processes' entries in /proc.
        landlock.restrict(_rules(places if method is Method.LANDLOCK else {}))
    elif method is Method.LANDLOCK:
        raise OSError("this Linux has no Landlock, or one from before version 5.19")


def _rules(places: Places) -> Iterator[tuple[Path, int]]:
    # Or the folders above a closed place could not be listed.
    yield _ROOT, landlock.LIST
    # `around` cannot find its way through a folder that may be entered but not listed, as /home often is.
    unlisted = {
        parent: inherited(parent, places)
        for path in places
        for parent in path.parents
        if not os.access(parent.parent, os.R_OK)
    }
    for top, granted in {_ROOT: Access.FULL, **unlisted, **places}.items():
        for needed, rights in _RIGHTS.items():
            if granted >= needed:
                closed = [path for path, access in places.items() if access < needed]
                yield from ((path, rights) for path in landlock.around(top, closed))
