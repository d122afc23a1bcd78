"""Confines the calling process for good. It must still have only one thread."""

import os
import resource
import socket
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sloth.confinement import landlock, syscalls
from sloth.confinement.libc import die_with_parent, drop_privileges

MAX_FILE_BYTES = 2**30
_MAX_OPEN_FILES = 4096


class Protection(StrEnum):
    FILES = "files"
    PROCESSES = "processes"
    NETWORK = "network"


@dataclass(frozen=True)
class Sandbox:
    protections: list[Protection]
    """Those that the host has. If one of them cannot be applied, the process must not go on."""
    readable: list[str]
    closed: list[str]
    """Unreadable, even inside what is readable."""
    scratch: str


def enter(sandbox: Sandbox, parent: socket.socket) -> None:
    """With `Protection.NETWORK`, the parent is sent one byte that carries the descriptor for its `Broker`."""
    drop_privileges()
    die_with_parent()
    limits = {resource.RLIMIT_FSIZE: MAX_FILE_BYTES, resource.RLIMIT_NOFILE: _MAX_OPEN_FILES}
    for kind, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        present = resource.getrlimit(kind)[1]
        lowest = most if present == resource.RLIM_INFINITY else min(most, present)
        resource.setrlimit(kind, (lowest, lowest))
    rules = _rules(sandbox)
    # This comes first, since finding libseccomp runs a program.
    if Protection.PROCESSES in sandbox.protections:
        syscalls.number_of("seccomp")
    if Protection.FILES in sandbox.protections:
        landlock.restrict(rules)
    if Protection.PROCESSES in sandbox.protections:
        is_brokered = Protection.NETWORK in sandbox.protections
        listener = syscalls.restrict(is_brokered)
        if is_brokered:
            socket.send_fds(parent, [b"\0"], [listener])
            os.close(listener)


def _rules(sandbox: Sandbox) -> list[tuple[Path, int]]:
    closed = {Path(os.path.realpath(path)) for path in sandbox.closed}
    readable = {Path(os.path.realpath(path)) for path in sandbox.readable}
    # A rule names an inode, and /proc makes a new one for a folder that nobody has kept open.
    for path in readable:
        if path.is_relative_to("/proc") and path.exists():
            os.open(path, os.O_PATH)
    return [
        *((part, landlock.READ) for path in readable for part in landlock.around(path, closed)),
        # Python and Java list a folder before they open what is in it.
        *((path, landlock.LIST) for path in readable - closed),
        (Path(os.devnull), landlock.READ_FILE | landlock.WRITE_FILE),
        (Path(sandbox.scratch), landlock.FOR_DATA),
    ]
