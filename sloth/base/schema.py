"""Bringing the database's schema up to date, and refusing to run on one that is not."""

import os
import threading
import time
from contextlib import suppress

import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, text

from sloth.base.database import Database, outages_as_try_again
from sloth.base.errors import Code, Refused, TryAgain

log = structlog.get_logger()

_MIGRATION_LOCK = 0x510F
_REVISION = text("SELECT version_num FROM alembic_version")
_WATCH_INTERVAL_S = 1


def alembic_config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sloth:migrations")
    return config


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        detail = f"The database has the schema {revision} of a newer Sloth. Upgrade Sloth on this host."
        raise Refused(Code.INVALID_CONFIG, detail)
    return revision == scripts.get_current_head()


def migrate(database: Database) -> bool:
    """Whether there was anything to do. It is one transaction, and safe to run on several hosts at once."""
    with outages_as_try_again(), database.engine.begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(text("SET LOCAL statement_timeout = 0"))
            connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
        if _is_current(connection):
            return False
        command.upgrade(alembic_config(connection), "head")
        return True


def is_behind(database: Database) -> bool:
    """An empty database is not: it has no schema yet."""
    with database.read() as session:
        connection = session.connection()
        return not _is_current(connection) and bool(
            MigrationContext.configure(connection).get_current_heads()
        )


def require_current(database: Database) -> None:
    with database.read() as session:
        if not _is_current(session.connection()):
            raise Refused(
                Code.INVALID_CONFIG, "The database's schema is not up to date. Run `sloth migrate`."
            )


def exit_when_migrated(database: Database) -> None:
    """End this process once the schema is no longer its own, as if it had crashed.

    Finishing the work in hand would mean writing with old code, and other processes take over after any crash.
    """
    own = ScriptDirectory.from_config(alembic_config(None)).get_current_head()

    def watch() -> None:
        while True:
            time.sleep(_WATCH_INTERVAL_S)
            # While a backup is being restored, the table may be missing or empty.
            with suppress(TryAgain, exc.DBAPIError), database.read() as session:
                if (found := session.scalar(_REVISION)) not in (own, None):
                    log.error("the schema has changed; start the Sloth that fits it", own=own, found=found)
                    os._exit(1)

    threading.Thread(target=watch, name="schema", daemon=True).start()
