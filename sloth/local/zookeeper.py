"""The embedded ZooKeeper: the server that ships inside Flink's own jar, so it costs no download."""

from kazoo.exceptions import KazooException
from kazoo.handlers.threading import KazooTimeoutError
from kazoo.security import make_digest_acl_credential
from pydantic import SecretStr

from sloth.base.zookeeper_login import new_client, protect_tree
from sloth.local.flink_jvm import FlinkJvm
from sloth.local.ports import LOOPBACK
from sloth.local.service import Service, Site, answers
from sloth.local.supervisor import Program, start_failure
from sloth.toolchain import DEFAULT_FLINK

_MAIN = "org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain"
_CALL_TIMEOUT_S = 60


class ZooKeeper(Service):
    def __init__(self, site: Site, login: SecretStr | None = None) -> None:
        super().__init__(site, "zookeeper")
        self.login = login
        self._port = site.ports["zookeeper"]
        self.address = f"{LOOPBACK}:{self._port}"
        self.data_dir = self.folder / "data"

    def prepare(self) -> list[Program]:
        settings = {
            "clientPortAddress": LOOPBACK,
            "clientPort": self._port,
            # Relative, because this file's format cannot hold every path.
            "dataDir": f"./{self.data_dir.name}",
            # A session expires up to one tick late, and that delays a standby Admin.
            "tickTime": 500,
            "minSessionTimeout": 1000,
            "maxSessionTimeout": 120_000,
            "maxClientCnxns": 0,
            "preAllocSize": 1024,
            "autopurge.purgeInterval": 1,
            "admin.enableServer": "false",
            "4lw.commands.whitelist": "srvr,ruok,cons,mntr",
        }
        if self.login:
            digest = make_digest_acl_credential(*self.login.get_secret_value().split(":", 1))
            settings |= {
                "enforce.auth.enabled": "true",
                "enforce.auth.schemes": "digest",
                # No ACL binds this login, so a home whose passwords were lost or replaced still starts.
                "DigestAuthenticationProvider.superDigest": digest,
            }
        (self.folder / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        toolchain = self.site.toolchain
        jvm = FlinkJvm(toolchain.java_home(), toolchain.flink_home(DEFAULT_FLINK), self.folder)
        jvm.write_log_configuration()
        return [
            Program(
                "zookeeper",
                jvm.command("512m", _MAIN, "./zoo.cfg"),
                self.folder,
                jvm.environment(),
                is_ready=lambda: answers(self._port, b"srvr", b"Zookeeper version"),
                grace_s=5,
            )
        ]

    def start(self) -> None:
        super().start()
        if self.login:
            self._protect_every_node(self.login)

    def _protect_every_node(self, login: SecretStr) -> None:
        """The digest scheme lets in any user with any password, so only ACLs keep a stranger out."""
        client = new_client(self.address, login, timeout=_CALL_TIMEOUT_S)
        try:
            client.start(_CALL_TIMEOUT_S)
            protect_tree(client, "/", login, lambda pending: pending.get(timeout=_CALL_TIMEOUT_S))
        except (KazooException, KazooTimeoutError) as error:
            what = f"could not be closed to other logins ({type(error).__name__})"
            raise start_failure(self.name, what, self.site.supervisor.log(self.name)) from error
        finally:
            client.stop()
            client.close()
