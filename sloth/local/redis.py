"""The embedded Redis. It keeps nothing on disk: what it holds is sent again from SQL."""

from sloth.base.private_files import write_private
from sloth.local.ports import LOOPBACK
from sloth.local.service import Service, Site, answers, service_environment
from sloth.local.supervisor import Program


def redis_url(port: int, password: str | None) -> str:
    return f"redis://:{password}@{LOOPBACK}:{port}/0" if password else f"redis://{LOOPBACK}:{port}/0"


class Redis(Service):
    def __init__(self, site: Site, password: str | None = None) -> None:
        super().__init__(site, "redis")
        self._port = site.ports["redis"]
        self._password = password
        self.url = redis_url(self._port, password)

    def prepare(self) -> list[Program]:
        # In a file, because every user can read a command line.
        write_private(self.folder / "redis.conf", f"requirepass {self._password}\n" if self._password else "")
        greeting = f"AUTH {self._password}" if self._password else "PING"
        welcome = b"+OK" if self._password else b"+PONG"
        options = ["--bind", LOOPBACK, "--port", str(self._port), "--save", "", "--appendonly", "no"]
        return [
            Program(
                "redis",
                [str(self.site.toolchain.redis_server()), "./redis.conf", *options],
                self.folder,
                # Redis refuses to start under a locale that is not installed.
                service_environment(LC_ALL="C"),
                is_ready=lambda: answers(self._port, f"{greeting}\r\n".encode(), welcome),
                grace_s=5,
            )
        ]
