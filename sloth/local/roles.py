"""Sloth's own processes, as `sloth up` runs them: the same commands that production uses."""

import os
import subprocess
import sys
from pathlib import Path

from sloth.base.errors import Code, Refused
from sloth.base.settings import Settings
from sloth.local.ports import LOOPBACK, Ports
from sloth.local.service import probe
from sloth.local.supervisor import Program

# -P, so that a folder named `sloth` in the working directory is not taken for the package.
_SLOTH = (sys.executable, "-P", "-m", "sloth")
_TOKEN_NAME = "local"
_COMMAND_TIMEOUT_S = 300
_GRACE_S = 10


class Roles:
    def __init__(
        self,
        settings: Settings,
        ports: Ports,
        port: int,
        zookeeper: str,
        zookeeper_login: str,
        redis_url: str,
    ) -> None:
        self._settings = settings
        self._ports = ports
        self._port = port
        self.url = self._url(port)
        # Someone who presses Ctrl-C does not want to wait a minute, and the next start resumes the steps.
        chosen = "shutdown_grace_s" in settings.model_fields_set
        self._server_grace_s = settings.shutdown_grace_s if chosen else _GRACE_S
        self._environment = {
            **os.environ,
            "SLOTH_HOME": str(settings.home),
            "SLOTH_PORT": str(port),
            "SLOTH_PUBLIC_URL": settings.public_url or self.url,
            "SLOTH_ZOOKEEPER": zookeeper,
            "SLOTH_ZOOKEEPER_LOGIN": zookeeper_login,
            "SLOTH_REDIS_URL": redis_url,
            "SLOTH_SHUTDOWN_GRACE_S": str(self._server_grace_s),
            # The embedded clusters cannot be reached through a proxy.
            **dict.fromkeys(("NO_PROXY", "no_proxy"), _no_proxy()),
        }

    def migrate(self) -> None:
        self._run("migrate")

    def create_token(self) -> str:
        return self._run("token", "create", _TOKEN_NAME, "--replace").strip()

    def server(self, number: int) -> Program:
        port = self._port if number == 1 else self._ports[f"server-{number}"]
        return Program(
            f"server-{number}",
            [*_SLOTH, "server"],
            Path.cwd(),
            {**self._environment, "SLOTH_PORT": str(port)},
            is_ready=lambda: bool(probe(f"{self._url(port)}/readyz")),
            grace_s=self._server_grace_s + 5,
        )

    def admin(self, number: int) -> Program:
        environment = dict(self._environment)
        if number > 1 and self._settings.admin_port:
            environment["SLOTH_ADMIN_PORT"] = str(self._ports[f"admin-{number}"])
        return Program(f"admin-{number}", [*_SLOTH, "admin"], Path.cwd(), environment, grace_s=_GRACE_S)

    def worker(self) -> Program:
        return Program("worker", [*_SLOTH, "worker"], Path.cwd(), self._environment, grace_s=_GRACE_S)

    def _url(self, port: int) -> str:
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self._settings.host, self._settings.host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def _run(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [*_SLOTH, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_COMMAND_TIMEOUT_S,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise Refused(
                Code.DEPENDENCY_DOWN,
                f"`sloth {arguments[0]}` took over {_COMMAND_TIMEOUT_S} s. Check that the database answers.",
            ) from None
        if done.returncode != 0:
            cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
            raise Refused(Code.DEPENDENCY_DOWN, f"`sloth {arguments[0]}` failed: {cause}")
        return done.stdout


def _no_proxy() -> str:
    own = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return own if own == "*" else ",".join(filter(None, [own, LOOPBACK, "localhost"]))
