"""Finds out which protections this host has, by confining a child and having it try what each should deny.

`python -m sloth.confinement.probe PROTECTION FD` is that child.
"""

import errno
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sloth.confinement.broker import Broker
from sloth.confinement.sandbox import Protection, Sandbox, enter

NEEDS = {
    Protection.FILES: "Linux 5.13 with Landlock switched on",
    Protection.PROCESSES: "Linux 3.17 with seccomp, and libseccomp",
    Protection.NETWORK: "Linux 5.9, libseccomp 2.5, and a kernel.yama.ptrace_scope below 2",
}
_TIMEOUT_S = 60
_ASKED = errno.EKEYREJECTED
"""Only the probe's broker gives this, and only once it has read the address."""


@cache
def missing_protections() -> dict[Protection, str]:
    """Each with the cause."""
    return {protection: cause for protection in Protection if (cause := _why_missing(protection))}


def _why_missing(protection: Protection) -> str | None:
    def refuse(host: str, port: int) -> None:
        raise OSError(_ASKED, "asked")

    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory() as scratch:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, protection, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env=os.environ | {"TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        theirs.close()
        ours.settimeout(_TIMEOUT_S)
        for listener in socket.recv_fds(ours, 1, 1)[1]:
            Broker(listener, child.pid, refuse)
        said = child.communicate(timeout=_TIMEOUT_S)[1].strip().rpartition("\n")[2]
    return (said or f"the probe ended with status {child.returncode}") if child.returncode else None


def _try(protection: Protection, parent: socket.socket) -> str | None:
    attempts: dict[Protection, tuple[int, Callable[[], object]]] = {
        Protection.FILES: (errno.EACCES, Path(__file__).read_bytes),
        Protection.PROCESSES: (errno.EPERM, lambda: os.kill(os.getppid(), 0)),
        Protection.NETWORK: (_ASKED, lambda: socket.socket().connect(("127.0.0.1", 0))),
    }
    needed = [protection]
    if protection is Protection.NETWORK:
        needed.append(Protection.PROCESSES)
    try:
        enter(Sandbox(needed, [], [], tempfile.gettempdir()), parent)
    except OSError as error:
        return error.strerror
    denial, attempt = attempts[protection]
    try:
        attempt()
    except OSError as error:
        return None if error.errno == denial else error.strerror
    return "it denied nothing"


if __name__ == "__main__":
    sys.exit(_try(Protection(sys.argv[1]), socket.socket(fileno=int(sys.argv[2]))))
