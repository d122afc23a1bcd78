"""Decides where a planning Kernel may connect: anywhere but to Sloth's own stores and to jobs.

Flink takes its ports from the range that Linux hands out, on any node and at any time, so no list of addresses is
ever complete. On this machine the listener itself can be looked at. Elsewhere the whole range is closed.
"""

import errno
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_address

import psutil
import structlog

from sloth.base.errors import SlothError
from sloth.base.hostname import own_names
from sloth.base.rate_limit import Pace
from sloth.features.network.own_ports import closed_ports, endpoints_at
from sloth.features.network.ports import ClosedPorts
from sloth.jobs.store.platform import clusters
from sloth.jobs.stores import Stores

log = structlog.get_logger()

_FRESH_S = 1
_USUAL_FOR_FLINK = (range(6121, 6126), range(32768, 65536))
# MySQL X, Db2, and the DataNodes and NameNodes of Hadoop 2.
_USUAL_FOR_DATA = (33060, 50000, 50010, 50020, 50070, 50075, 50470, 50475)
_PORT_OPTION = re.compile(
    r"(rest|jobmanager|taskmanager|blob|yarn\.application-master|high-availability)\..*port"
)
_RUNS_JOBS = re.compile(
    r"org\.apache\.(flink\.(runtime|yarn|container|kubernetes)|hadoop\.yarn\.server)\.|sloth\.kernel"
)


class PlannerGate:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._pace = Pace(per_s=5, burst=100)
        self._opened = ClosedPorts(endpoints_at("a catalog", stores.settings.catalog_addresses))
        self._known: tuple[float, ClosedPorts, list[range]] | None = None

    def __call__(self, pid: int, host: str, port: int) -> None:
        try:
            what = self._closed_thing_at(pid, host, port)
        except SlothError:
            what = "anything, while Sloth's database is down"
        if what:
            log.warning(
                "a planning Kernel was denied a connection", kernel_pid=pid, host=host, port=port, to=what
            )
            raise OSError(errno.EACCES, what)

    def _closed_thing_at(self, pid: int, host: str, port: int) -> str | None:
        closed, configured = self._read()
        if what := closed.listener_at(host, port):
            return what
        if _is_this_machine(host) and (owners := self._listeners_on(pid, port)):
            return "a job" if any(owner != pid and _runs_jobs(owner) for owner in owners) else None
        return None if self._opened.listener_at(host, port) else why_closed(host, port, configured)

    def _listeners_on(self, pid: int, port: int) -> list[int]:
        """It reads every process's descriptors, so a Kernel that connects in a loop is slowed down."""
        while wait_s := self._pace.wait_s(str(pid), time.monotonic()):
            time.sleep(wait_s)
        return _listeners_on(port)

    def _read(self) -> tuple[ClosedPorts, list[range]]:
        if not self._known or time.monotonic() > self._known[0] + _FRESH_S:
            with self._stores.database.read() as session:
                ranges = [each for row in clusters(session) for each in ports_in(row.spec.config)]
            self._known = time.monotonic(), closed_ports(self._stores, with_hdfs=False), ranges
        return self._known[1:]


def why_closed(host: str, port: int, configured: Collection[range]) -> str | None:
    """For a listener that cannot be looked at."""
    if (address := ip_address(host)).is_link_local or str(address) in ("fd00:ec2::254", "100.100.100.200"):
        return "a cloud's service for this machine's credentials"
    usual = () if port in _USUAL_FOR_DATA else _USUAL_FOR_FLINK
    return "a port that Flink may use" if any(port in each for each in (*usual, *configured)) else None


def ports_in(options: Mapping[str, str]) -> Iterator[range]:
    for key, value in options.items():
        for first, last in (
            re.findall(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", value) if _PORT_OPTION.fullmatch(key) else ()
        ):
            yield range(int(first), int(last or first) + 1)


def _is_this_machine(host: str) -> bool:
    return ip_address(host).is_loopback or ip_address(host).is_unspecified or host in own_names()


def _listeners_on(port: int) -> list[int]:
    """Their process ids, or none if one is another user's. With no listener, the connection is refused here."""
    found = [
        each.pid
        for each in psutil.net_connections("tcp")
        if each.status == "LISTEN" and each.laddr and each.laddr.port == port
    ]
    if not found:
        raise OSError(errno.ECONNREFUSED, "nothing listens")
    return [] if None in found else list(filter(None, found))


def _runs_jobs(pid: int) -> bool:
    with suppress(psutil.Error):
        return any(map(_RUNS_JOBS.match, psutil.Process(pid).cmdline()))
    return True
