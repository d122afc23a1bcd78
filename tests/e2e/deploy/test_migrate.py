"""`sloth migrate --if-stopped`, which the Helm chart runs before it replaces any pod."""

import subprocess
import sys
from contextlib import closing

from alembic import command
from sqlalchemy import text

from sloth.base.database import Database
from sloth.base.schema import alembic_config, is_behind
from sloth.base.zookeeper import PROCESSES, ZooKeeper


def migrate(home, quorum):
    settings = {"SLOTH_HOME": str(home), "SLOTH_ZOOKEEPER": quorum, "SLOTH_SERVER_SESSION_TIMEOUT_S": "5"}
    arguments = [sys.executable, "-m", "sloth", "migrate", "--if-stopped"]
    return subprocess.run(arguments, env=settings, capture_output=True, text=True, timeout=120)


def test_an_old_schema_is_changed_only_once_no_process_is_left(zookeeper, tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/sloth.db")) as database:
        with database.engine.begin() as connection:
            command.upgrade(alembic_config(connection), "0014")
            installation = connection.scalar(text("SELECT id FROM installation"))
        with closing(ZooKeeper(zookeeper.address, f"/sloth/{installation}", 30)) as process:
            assert process.wait_until_connected(60)
            process.create(f"{PROCESSES}/old", b"as another version writes it", ephemeral=True)

            refused = migrate(tmp_path, zookeeper.address)
            assert (refused.returncode > 0, is_behind(database)) == (True, True)
            assert "Sloth is still running" in refused.stderr

        assert migrate(tmp_path, zookeeper.address).returncode == 0
        assert not is_behind(database)
