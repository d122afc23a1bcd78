"""A whole Sloth for tests: real Servers, Admins and Workers as processes, over real services."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from sloth.base import schema
from sloth.base.database import Database
from sloth.client import Client
from sloth.features.access.service import tokens
from sloth.jobs.store.platform import marks
from sloth.local.ports import Ports
from sloth.toolchain import DEFAULT_FLINK
from tests.support.services import CACHE_DIR
from tests.support.waiting import wait_for

QUICK_SETTINGS = {
    "poll_interval_s": 0.25,
    "recovery_backoff_s": 0.2,
    "death_margin_s": 2,
    "server_session_timeout_s": 4,
    "shutdown_grace_s": 20,
    "debug_spares": 0,
    # Nearly every test has a project of its own, for which a JVM would have to warm up.
    "share_planners": True,
}


@dataclass
class Role:
    """One process. A Server has a `url`, which it keeps when it is started again."""

    kind: str
    name: str
    env: dict
    log: Path
    url: str | None = None
    process: subprocess.Popen | None = None
    module: str = "sloth"

    @property
    def pid(self):
        return self.process.pid

    @property
    def alive(self):
        return self.process.poll() is None

    def spawn(self):
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", self.module, self.kind]
            self.process = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        return self

    def end(self, how=signal.SIGTERM):
        if self.alive:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)
        return self.process.wait(90)

    def freeze(self):
        """A signal takes effect only when each thread next runs, which on a busy machine is not at once."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)

    def kernels(self):
        return psutil.Process(self.pid).children() if self.alive else []

    def deploying_kernels(self):
        """Only these are told where Flink's configuration is."""
        return [kernel for kernel in self.kernels() if "FLINK_CONF_DIR" in kernel.environ()]


class Stack:
    """Settings are given by name, as in `Stack(zookeeper, redis, recoveries_per_cluster=1)`."""

    def __init__(
        self,
        zookeeper,
        redis,
        database_url=None,
        servers=1,
        admins=1,
        workers=0,
        flink=DEFAULT_FLINK,
        **settings,
    ):
        self._flink = flink
        self.home = Path(tempfile.mkdtemp(prefix="sloth-stack-"))
        self.database_url = database_url or f"sqlite:///{self.home}/sloth.db"
        self.crash_points = self.home / "crash-points"
        self.roles = []
        self._counts = {"server": servers, "admin": admins, "worker": workers}
        self._ports = Ports(self.home / "ports.json")
        self._numbers = itertools.count(1)
        self._clients = []
        own = {
            "home": self.home,
            "cache_dir": CACHE_DIR,
            "database_url": self.database_url,
            "zookeeper": zookeeper.address,
            "redis_url": redis.url,
            "crash_points": self.crash_points,
        }
        self.role_env = {name: value for name, value in os.environ.items() if not name.startswith("SLOTH_")}
        self.role_env |= {
            f"SLOTH_{name.upper()}": str(value) for name, value in (QUICK_SETTINGS | own | settings).items()
        }

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self.__exit__)
            self.crash_points.mkdir()
            self.database = Database(self.database_url)
            schema.migrate(self.database)
            with self.database.write() as session:
                self.token = tokens.create_token(session, "tests")
                self.marks = marks(session)
            for kind, count in self._counts.items():
                for _ in range(count):
                    self.add(kind)
            for server in self.of_kind("server"):
                self.wait_until_ready(server)
            if self._counts["server"]:
                headers = {"Authorization": f"Bearer {self.token}"}
                self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=700)
            if self._flink:
                self.http.put(f"/flink-versions/{self._flink}").raise_for_status()
            if self._counts["admin"]:
                self.leader()
            cleanup.pop_all()
        return self

    def __exit__(self, *_):
        kernels = [kernel for role in self.roles for kernel in role.kernels()]
        for role in self.roles:
            role.end(signal.SIGKILL)
        for left in psutil.wait_procs(kernels, timeout=10)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                left.kill()
        for connection in (*self._clients, getattr(self, "http", None), getattr(self, "database", None)):
            if connection:
                connection.close()
        if not os.environ.get("SLOTH_TEST_KEEP"):
            shutil.rmtree(self.home, ignore_errors=True)

    def add(self, kind, **variables):
        """Starts one more process, and does not wait for it."""
        name = f"{kind}-{next(self._numbers)}"
        role = Role(kind, name, self.role_env | variables, self.home / f"{name}.log")
        if kind != "worker":
            port = self._ports[name]
            role.url = f"http://127.0.0.1:{port}"
            role.env["SLOTH_PORT" if kind == "server" else "SLOTH_ADMIN_PORT"] = str(port)
        self.roles.append(role)
        return role.spawn()

    def of_kind(self, kind):
        return [role for role in self.roles if role.kind == kind]

    def wait_until_ready(self, role):
        def ready():
            assert role.alive, f"{role.name} has ended."
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"{role.url}/readyz").status_code == 200

        try:
            wait_for(ready, 90, f"{role.name} to be ready")
        except AssertionError as error:
            error.add_note(f"Its log ends:\n{role.log.read_text()[-3000:]}")
            raise

    def revive(self):
        """Starts again every process that has ended."""
        for role in [role.spawn() for role in self.roles if not role.alive]:
            if role.url:
                self.wait_until_ready(role)

    @property
    def url(self):
        return self.of_kind("server")[0].url

    @property
    def env(self):
        """For running the `sloth` command against it."""
        return self.role_env | {"SLOTH_URL": self.url, "SLOTH_TOKEN": self.token}

    def client(self, project="default", server=None):
        self._clients.append(
            Client(url=server.url if server else self.url, token=self.token, project=project)
        )
        return self._clients[-1]

    def processes(self, role):
        """What `/system` lists, asked of any Server that answers."""
        for server in self.of_kind("server"):
            with contextlib.suppress(httpx.HTTPError):
                system = self.http.get(f"{server.url}/api/v1/system", timeout=3).raise_for_status().json()
                return [process for process in system["processes"] if process["role"] == role]
        return []

    def leader(self):
        def leading():
            pids = [process["pid"] for process in self.processes("admin") if process["leader"]]
            return next((role for role in self.roles if role.alive and [role.pid] == pids), None)

        return wait_for(leading, 90, "an Admin to lead")

    def wait_for_kernel(self):
        """A check is refused if no Kernel is ready soon, as on a busy machine just after the start."""
        wait_for(lambda: any(kernel["ready"] for kernel in self.processes("kernel")), 180, "a Kernel")

    def register(self, name, service, **changes):
        self.http.put(f"/clusters/{name}", json=service.cluster_spec | changes).raise_for_status()

    def new_project(self):
        name = f"p{uuid.uuid4().hex[:10]}"
        self.http.put(f"/projects/{name}").raise_for_status()
        return name

    def logs(self):
        return "".join(role.log.read_text() for role in self.roles)


class YarnStack(Stack):
    """Polls at Sloth's default pace, since the quick one takes a third of the processor from the containers."""

    def __init__(self, *services, **settings):
        super().__init__(*services, **{"poll_interval_s": 1} | settings)


@pytest.fixture(scope="session")
def sloth(zookeeper, redis, flink):
    """One Server, Admin and Worker on SQLite, with the session cluster `local`. Tests must leave it whole."""
    with Stack(zookeeper, redis, workers=1, cleanup_interval_s=3) as stack:
        stack.register("local", flink)
        stack.wait_for_kernel()
        yield stack
