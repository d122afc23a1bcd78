"""What the embedded services have in common: where they live, and how they are started and stopped."""

import os
import shutil
import socket
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpx

from sloth.local.confinement import UNCONFINED, Confinement
from sloth.local.ports import LOOPBACK, Ports
from sloth.local.supervisor import Program, Supervisor
from sloth.toolchain import Toolchain

# On two cores, the optimising compiler and a concurrent collector cost more than they give back. Without
# perf data, a killed JVM leaves nothing in /tmp.
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
)
_PROBE_TIMEOUT_S = 5
_WITHHELD = (
    # These can hold the passwords of Sloth's stores, which jobs must not read.
    *("SLOTH_", "PGPASS", "PGSSL", "PGSERVICE", "REDISCLI_AUTH", "FSSPEC_"),
    # These would point at other installations.
    *("HADOOP_", "YARN_", "HDFS_", "FLINK_", "CLASSPATH"),
)


@dataclass(frozen=True)
class Site:
    """The surroundings of a service. Each keeps its files in a folder of its own under `folder`."""

    folder: Path
    ports: Ports
    toolchain: Toolchain
    supervisor: Supervisor
    confinement: Confinement = UNCONFINED


class Service(ABC):
    def __init__(self, site: Site, name: str) -> None:
        self.site = site
        self.name = name
        self.folder = site.folder / name
        self._programs: list[Program] = []

    @abstractmethod
    def prepare(self) -> list[Program]:
        """Fetches and configures, while nothing of the service runs. Gives its programs in stopping order."""

    def start(self) -> None:
        """Starts the programs that are not running, and returns when the service can be used."""
        if not self.pids():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._programs = self.prepare()
        self.site.supervisor.start(self._programs)

    def stop(self) -> None:
        for program in self._programs:
            self.site.supervisor.stop(program.name)

    def confined(self, command: Sequence[str], *reads: Path) -> list[str]:
        """For a program that runs jobs. It can change the service's folder, but none of `reads`."""
        return self.site.confinement.wrap(command, self.folder, reads)

    def pids(self) -> dict[str, int]:
        running = self.site.supervisor.pids()
        return {program.name: running[program.name] for program in self._programs if program.name in running}


def service_environment(**added: str) -> dict[str, str]:
    # Settings are read from variables in any case.
    return {
        name: value for name, value in os.environ.items() if not name.upper().startswith(_WITHHELD)
    } | added


def empty_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)


def answers(port: int, question: bytes, expected: bytes) -> bool:
    try:
        with socket.create_connection((LOOPBACK, port), _PROBE_TIMEOUT_S) as connection:
            connection.sendall(question)
            return connection.recv(256).startswith(expected)
    except OSError:
        return False


@cache
def loopback_http() -> httpx.Client:
    """A client that ignores the user's proxy, which could not reach this machine's loopback."""
    return httpx.Client(trust_env=False, timeout=_PROBE_TIMEOUT_S)


def probe(url: str) -> dict[str, Any]:
    """The JSON object at `url`, or an empty one while it is not being served."""
    try:
        return dict(loopback_http().get(url).raise_for_status().json())
    except (httpx.HTTPError, ValueError):
        return {}
