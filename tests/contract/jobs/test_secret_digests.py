"""Whether a secret still has the value that a run had."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from sloth.base.clock import now
from sloth.base.errors import Code, Reason
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.features.upgrades.service.writers import earlier_of, writer_for
from sloth.flink.state.topology import Topology
from sloth.jobs.projects.secret_digests import digests_of, move_to_present_key, replaced
from sloth.jobs.projects.secret_tables import SecretRow
from sloth.jobs.store.job_tables import RunRow
from tests.contract.jobs.acting import on_both_databases
from tests.support.rows import add_job

OLD, NEW = "o" * 32, "n" * 32


@pytest.fixture
def vaults(tmp_path):
    return [Vault(Settings(home=tmp_path, secret_key=key)) for key in (OLD, f"{NEW},{OLD}", NEW)]


def add_salt(session, vault, updated_at):
    session.add(SecretRow(project="default", name="salt", sealed=vault.seal("one"), updated_at=updated_at))
    session.flush()


def add_run(database, vault):
    job_id, digest = add_job(database), digests_of(vault, "default", "salt", "one")[0]
    with database.write() as session:
        add_salt(session, vault, now())
        run = RunRow(
            id="run",
            job_id=job_id,
            position=1,
            version=1,
            cluster="main",
            dedicated=False,
            flink_job_id="1" * 32,
            state_dir="/state",
            created_at=now(),
            state="stopped",
            reason=Reason(Code.JOB_FAILED, ""),
            heartbeat_timeout_s=1,
            topology=Topology(operators=[], secret_digests={"salt": digest}),
        )
        session.add(run)
    return digest


@on_both_databases
def test_a_run_still_knows_a_secret_after_the_key_has_been_changed(database, vaults):
    old, both, new = vaults
    add_run(database, old)

    def found(vault, value):
        with database.read() as session:
            recorded = session.scalar(select(RunRow.topology)).secret_digests
            return replaced(session, vault, "default", {"salt": value}, recorded, now())

    assert [found(each, "one") for each in vaults] == [[], [], ["salt"]]
    with database.write() as session:
        move_to_present_key(session, both, "default", "salt")
    assert (found(new, "one"), found(new, "two")) == ([], ["salt"])


def test_no_kernel_is_given_a_digest(database, vaults):
    digest = add_run(database, vaults[0])

    with database.read() as session:
        writer = writer_for(session, session.get_one(RunRow, "run"))

    assert digest in writer.topology.model_dump_json()
    assert digest not in earlier_of(writer, writer.version).model_dump_json() + repr(writer.topology)


def test_without_a_digest_it_counts_when_the_value_was_set_and_not_when_its_hosts_were(database, vaults):
    minute = timedelta(minutes=1)
    with database.write() as session:
        add_salt(session, vaults[0], updated_at=now() + 2 * minute)

        found = [
            replaced(session, vaults[0], "default", {"salt": "one"}, {}, began)
            for began in (now() - minute, now() + minute, now() + 3 * minute)
        ]

    assert found == [["salt"], [], []]
