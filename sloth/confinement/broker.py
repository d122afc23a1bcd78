"""Makes and connects a confined process's sockets for it, so that each address can be judged.

Landlock knows only ports, and a project's PostgreSQL has the same one as Sloth's. seccomp can pause a call and ask
another process. But the caller could change the address once it has been read, so the call is never let go on: the
broker keeps a copy of each new socket, and connects that to the address which it judged.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from sloth.confinement.syscalls import BROKERED, number_of

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("=QIIiIQ6Q")
_PROTOCOLS = {socket.SOCK_STREAM: socket.IPPROTO_TCP, socket.SOCK_DGRAM: socket.IPPROTO_UDP}
_MAX_KEPT = 64
_MAX_AT_ONCE = 16

Gate = Callable[[str, int], None]
"""Given the IP address and port of a TCP connection. It raises the `OSError` that the caller is to get."""


class Broker:
    def __init__(self, listener: int, pid: int, gate: Gate) -> None:
        self._listener, self._process, self._gate = listener, Path(f"/proc/{pid}"), gate
        self._names = {number_of(name): name for name in BROKERED}
        self._kept: dict[int, socket.socket] = {}
        """By inode, oldest first."""
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(_MAX_AT_ONCE)
        threading.Thread(target=self._serve, name=f"broker-{pid}", daemon=True).start()

    def _serve(self) -> None:
        """Until the process has ended and been waited for."""
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        while not waiting.poll()[0][1] & (select.POLLHUP | select.POLLNVAL):
            with suppress(OSError):  # The caller was interrupted.
                request = fcntl.ioctl(self._listener, _RECEIVE, bytes(_REQUEST.size))
                self._turns.acquire()
                threading.Thread(target=self._answer, args=[request], daemon=True).start()
        for _ in range(_MAX_AT_ONCE):
            self._turns.acquire()
        os.close(self._listener)
        for kept in self._kept.values():
            kept.close()

    def _answer(self, request: bytes) -> None:
        request_id, _, _, number, _, _, *arguments = _REQUEST.unpack(request)
        result, error = 0, errno.EACCES
        try:
            if self._names[number] == "socket":
                result = self._make(request_id, *arguments[:3])
            else:
                self._use(self._names[number], *arguments[:3])
            error = 0
        except OSError as failure:
            error = failure.errno or error
        except (ValueError, OverflowError, struct.error):
            error = errno.EINVAL
        finally:
            with suppress(OSError):
                fcntl.ioctl(self._listener, _SEND, struct.pack("=QqiI", request_id, result, -error, 0))
            self._turns.release()

    def _make(self, request_id: int, family: int, kind: int, protocol: int) -> int:
        plain = socket.SocketKind(kind & 0xF)
        if plain not in _PROTOCOLS or protocol not in (0, _PROTOCOLS[plain]):
            raise OSError(errno.EPROTONOSUPPORT, "only TCP and UDP")
        made = socket.socket(family, plain)
        # Not through the object, which would then wait for a connection on the caller's behalf.
        os.set_blocking(made.fileno(), not kind & socket.SOCK_NONBLOCK)
        with self._lock:
            self._kept[os.fstat(made.fileno()).st_ino] = made
            if len(self._kept) > _MAX_KEPT:
                self._kept.pop(next(iter(self._kept))).close()
            addition = bytearray(struct.pack("=QIIII", request_id, 0, made.fileno(), 0, os.O_CLOEXEC))
            return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, addition))

    def _use(self, name: str, descriptor: int, second: int, third: int) -> None:
        inode = (self._process / "fd" / str(descriptor)).stat().st_ino
        with self._lock:
            if (kept := self._kept.get(inode)) is None:
                raise OSError(errno.EISCONN, "it is in use already")
            # A copy that stayed here would keep the connection open after the process has closed it.
            is_last_use = name != "bind" and kept.type == socket.SOCK_STREAM
            own = self._kept.pop(inode) if is_last_use else _copy(kept)
        with own:
            if name == "listen":
                if not _is_loopback(own.getsockname()[0]):
                    raise OSError(errno.EACCES, "only on loopback")
                own.listen(second & 0xFFFF)
                return
            host, port = self._address(own.family, second, third)
            if name == "bind":
                if port:
                    raise OSError(errno.EACCES, "it could take the port of a service that is restarting")
                own.bind((host, 0))
                return
            if own.type == socket.SOCK_STREAM:
                self._gate(unmapped(host), port)
            own.connect((host, port))

    def _address(self, family: int, pointer: int, length: int) -> tuple[str, int]:
        with (self._process / "mem").open("rb", buffering=0) as memory:
            raw = os.pread(memory.fileno(), min(length & 0xFFFFFFFF, 28), pointer)
        if struct.unpack_from("=H", raw)[0] != family:
            raise OSError(errno.EAFNOSUPPORT, "not the socket's family")
        packed = raw[4:8] if family == socket.AF_INET else raw[8:24]
        return socket.inet_ntop(family, packed), struct.unpack_from("!H", raw, 2)[0]


def unmapped(host: str) -> str:
    """Java writes an IPv4 address as an IPv6 one."""
    address = ip_address(host)
    return str(getattr(address, "ipv4_mapped", None) or address)


def _is_loopback(host: str) -> bool:
    return ip_address(unmapped(host)).is_loopback


def _copy(kept: socket.socket) -> socket.socket:
    """`dup` would also make it blocking."""
    return socket.socket(fileno=os.dup(kept.fileno()))
