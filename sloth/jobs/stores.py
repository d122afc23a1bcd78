"""The three stores that every role is connected to."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from sqlalchemy import select

from sloth.base.database import Database
from sloth.base.errors import Code, Refused
from sloth.base.ids import Marks
from sloth.base.redis_bus import RedisBus
from sloth.base.schema import require_current
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.base.zookeeper import PROCESSES, ZooKeeper
from sloth.jobs.locks import Locks
from sloth.jobs.store.platform import marks
from sloth.jobs.store.platform_tables import InstallationRow


@dataclass(frozen=True)
class Stores:
    settings: Settings
    marks: Marks
    database: Database
    zookeeper: ZooKeeper
    locks: Locks
    bus: RedisBus
    vault: Vault


@contextmanager
def connect_stores(settings: Settings, session_timeout_s: float) -> Iterator[Stores]:
    """Needs SQL. ZooKeeper and Redis may come later."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.database)))
        require_current(database)
        with database.read() as session:
            own = marks(session)
        bus = stack.enter_context(closing(RedisBus(settings.redis_url.get_secret_value(), own.installation)))
        database.on_events = bus.announce
        zookeeper = stack.enter_context(closing(_zookeeper(settings, own.installation, session_timeout_s)))
        zookeeper.wait_until_connected(3)
        yield Stores(settings, own, database, zookeeper, Locks(zookeeper), bus, Vault(settings))


def require_stopped(settings: Settings, database: Database) -> None:
    """Refuses while a process of this installation runs. It works with every schema, and every version's processes."""
    with database.read() as session:
        installation = session.execute(select(InstallationRow.id)).scalar_one()
    with closing(_zookeeper(settings, installation, settings.server_session_timeout_s)) as zookeeper:
        zookeeper.wait_until_connected(settings.server_session_timeout_s)
        if running := len(zookeeper.children(PROCESSES)):
            raise Refused(
                Code.IN_USE,
                f"This version changes the schema, and Sloth is still running (processes: {running}). Stop every "
                "Server, Admin and Worker, back up the database, and try again.",
            )


def _zookeeper(settings: Settings, installation: str, session_timeout_s: float) -> ZooKeeper:
    root = f"{settings.zookeeper_root}/{installation}"
    return ZooKeeper(settings.zookeeper, root, session_timeout_s, settings.zookeeper_login)
