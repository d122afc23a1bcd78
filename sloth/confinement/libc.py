"""The system calls that Python's `os` lacks."""

import ctypes
import os
import signal

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """A failure raises `OSError`."""
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


def drop_privileges() -> None:
    """For good: root loses its capabilities, and no setuid program gives any back."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", bytes((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)), bytes(24))


def die_with_parent() -> None:
    """Linux takes the thread that started this process for its parent."""
    call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
