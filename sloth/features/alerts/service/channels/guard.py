"""Watching what one thread does on the network while Apprise sends.

Apprise has some two hundred services, and each works out its own hosts. Python's audit events show every look-up and
connection before it is made, so the allow-list is held against what really happens, and against the address that a name
has at that moment.
"""

import logging
import re
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from sloth.base.allowed_hosts import AllowedHosts
from sloth.features.network.public import ClosedPorts

_WATCHED = frozenset(
    (
        "socket.getaddrinfo",
        "socket.gethostbyname",
        "socket.connect",
        "http.client.send",
        "subprocess.Popen",
        "open",
    )
)
_THROUGH_A_PROXY = re.compile(rb"(?:CONNECT |[A-Z]+ http://(?:[^/@ ]*@)?)(\[[^\]]+\]|[^:/? ]+)(?::([0-9]+))?")
_NOT_ALLOWED = "a host that is not allowed. An operator can add it to alert_allowed_hosts."

_thread = threading.local()


class Guard:
    def __init__(self, hosts: AllowedHosts, ports: ClosedPorts) -> None:
        self._hosts = hosts
        self._ports = ports
        self._lock = threading.Lock()
        self._connections: list[socket.socket] = []
        self._closed = False
        self.refused: str | None = None
        """What the channel led to, if that was forbidden."""
        self.heard: list[str] = []
        """What Apprise logged."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _thread.guard = self
        try:
            yield
        finally:
            _thread.guard = None

    def close(self) -> None:
        """From any thread. It ends a call that a receiver keeps alive by answering a byte at a time."""
        with self._lock:
            self._closed = True
            for connection in self._connections:
                with connection, suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def check(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            # requests would sign in with the passwords that the Worker's account keeps there.
            if str(arguments[0]).endswith("netrc"):
                raise PermissionError
        elif event == "socket.connect":
            self._connecting(*arguments)
        elif event == "http.client.send":
            if isinstance(data := arguments[1], bytes) and (target := _THROUGH_A_PROXY.match(data)):
                self._require(self._hosts.allows(host := target[1].decode("latin-1")))
                self._require_open(host, int(target[2] or 80))
        elif event == "subprocess.Popen":
            raise PermissionError
        elif arguments[0] != socket.gethostname() or event == "socket.getaddrinfo":
            # The exception is for smtplib, which looks up this host's own name to greet with.
            self._require(self._hosts.allows(str(arguments[0])))

    def _connecting(self, connection: socket.socket, address: Any) -> None:
        self._require(isinstance(address, tuple) and self._hosts.allows_resolved(str(address[0])))
        self._require_open(str(address[0]), address[1])
        with self._lock:
            if self._closed:
                raise TimeoutError
            # TLS takes the descriptor away from the object that connected.
            self._connections.append(connection.dup())

    def _require(self, allowed: bool) -> None:
        if not allowed:
            self.refused = _NOT_ALLOWED
            raise PermissionError

    def _require_open(self, host: str, port: int) -> None:
        # The names of Sloth's own stores are looked up for this, and they need not be on the list.
        _thread.guard = None
        try:
            listener = self._ports.listener_at(host, port)
        finally:
            _thread.guard = self
        if listener:
            self.refused = closed_port(listener)
            raise PermissionError


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WATCHED and (guard := getattr(_thread, "guard", None)):
            guard.check(event, arguments)

    sys.addaudithook(hook)


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if guard := getattr(_thread, "guard", None):
            with suppress(TypeError, ValueError):
                guard.heard.append(record.getMessage())


@cache
def keep_libraries_quiet() -> None:
    """They log URLs, tokens and all."""
    for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    logging.getLogger("apprise").addHandler(_Listener())
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    warnings.filterwarnings("ignore", "Unverified HTTPS request")


def closed_port(listener: str) -> str:
    return f"a port of {listener}, which no channel may reach. Give the address of the receiver."
