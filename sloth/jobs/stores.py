"""The three stores that every role is connected to."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from sloth.base.database import Database
from sloth.base.ids import Marks
from sloth.base.redis_bus import RedisBus
from sloth.base.schema import require_current
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.base.zookeeper import ZooKeeper
from sloth.jobs.locks import Locks
from sloth.jobs.store.platform import marks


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
        root = f"{settings.zookeeper_root}/{own.installation}"
        zookeeper = ZooKeeper(settings.zookeeper, root, session_timeout_s, settings.zookeeper_login)
        stack.callback(zookeeper.close)
        zookeeper.wait_until_connected(3)
        yield Stores(settings, own, database, zookeeper, Locks(zookeeper), bus, Vault(settings))
