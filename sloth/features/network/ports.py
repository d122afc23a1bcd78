"""The ports of Sloth's stores and clusters, which no alert channel and no planning Kernel may reach.

Most of them take commands from whoever connects, and a project chooses what is sent.
"""

import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from sloth.base.allowed_hosts import address_in

_THIS_MACHINE = ""


@dataclass(frozen=True)
class Endpoint:
    what: str
    """In words that a project's owner may read."""
    host: str
    port: int


class ClosedPorts:
    def __init__(self, endpoints: Iterable[Endpoint] = ()) -> None:
        self._by_port: dict[int, list[Endpoint]] = {}
        for endpoint in dict.fromkeys(endpoints):
            self._by_port.setdefault(endpoint.port, []).append(endpoint)

    def listener_at(self, host: str, port: int) -> str | None:
        """What listens there, under whichever name or address. Names are looked up only if the port matches."""
        if port not in self._by_port:
            return None
        interfaces = {address_in(each.address) for card in psutil.net_if_addrs().values() for each in card}

        def identities(name: str) -> set[str]:
            found = {name.strip("[]").lower().removesuffix(".")}
            with suppress(OSError, UnicodeError):
                found |= {str(entry[4][0]) for entry in socket.getaddrinfo(name.strip("[]"), None)}
            for address in filter(None, map(address_in, [*found])):
                local = address.is_loopback or address.is_unspecified or address in interfaces
                found.add(_THIS_MACHINE if local else str(address))
            return found

        target = identities(host)
        return next((each.what for each in self._by_port[port] if target & identities(each.host)), None)
