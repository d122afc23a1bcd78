"""State that was made with one value of a secret is restored under another only when that is accepted."""

from contextlib import closing

import pytest
from sqlalchemy import update

from sloth.base.clock import now
from sloth.base.database import Database
from sloth.jobs.store.job_tables import RunRow
from tests.support.crashes import holding
from tests.support.running_totals import (
    CHECKPOINTS,
    assert_sums_went_on,
    commits_more,
    figures,
    totals_script,
)
from tests.support.scene import NO_CHECKPOINTS, NO_RESTARTS

SALTED = "SUM(CHAR_LENGTH(MD5(CONCAT(CAST(n AS STRING), '${secret:salt}'))) / 16)"
"""It adds 2 for each row."""
NAMED = "The secret salt has been replaced"


def save(scene, config=CHECKPOINTS):
    return scene.save("totals", sql=totals_script(scene.folder, sums=SALTED), config=config)


@pytest.fixture
def name(scene):
    scene.client.set_secret("salt", "first-value")
    scene.client.start(name := save(scene))
    commits_more(scene.folder / "sums")
    return name


def test_a_restart_under_a_new_salt_is_refused_until_accepted(scene, name):
    client, run = scene.client, scene.job(name).run
    client.set_secret("salt", "second-value")

    plan, refused = client.upgrade_plan(name), client.restart(name, check=False)

    assert (plan.verdict, plan.needs_acceptance, refused.error.code) == (
        "unknown",
        True,
        "state_incompatible",
    )
    assert NAMED in refused.error.detail
    assert (refused.upgrade_plan, scene.job(name).run.id) == (plan, run.id)

    client.set_secret("salt", "first-value")
    assert client.upgrade_plan(name).verdict == "keeps_state"

    client.set_secret("salt", "second-value")
    client.restart(name, allow_dropped_state=True)
    commits_more(scene.folder / "sums")
    assert client.upgrade_plan(name).verdict == "keeps_state"
    client.stop(name)
    rows = figures(scene.folder / "sums")
    assert [n for n, _ in rows] == list(range(1, len(rows) + 1))
    assert [total for _, total in rows].count(2) == 2


@pytest.mark.long
def test_a_recovery_has_the_acceptance_of_one_salt_and_gives_up_at_the_next(scene, name):
    client, sums = scene.client, scene.folder / "sums"

    def fail():
        attempts = scene.job(name).recovery_attempts
        sums.rename(scene.folder / f"aside-{attempts}")
        sums.touch()
        scene.until(name, lambda job: job.recovery_attempts > attempts or job.state == "failed")
        sums.unlink()

    save(scene, NO_CHECKPOINTS | NO_RESTARTS)
    client.stop(name)
    client.set_secret("salt", "second-value")
    client.start(name, allow_unknown_state=True)
    run = scene.job(name).run
    scene.until(name, lambda _: any(sums.glob(".part-*")))
    fail()
    scene.recovered(name, run)

    client.set_secret("salt", "third-value")
    scene.until(name, lambda _: any(sums.glob(".part-*")))
    fail()

    assert NAMED in scene.until(name, lambda job: job.reason.code == "recovery_gave_up").reason.detail
    client.start(name, allow_unknown_state=True)


@pytest.mark.long
def test_a_salt_that_is_replaced_during_a_restart_is_accepted_by_neither_it_nor_its_rollback(scene, name):
    client = scene.client
    save(scene, CHECKPOINTS | {"execution.checkpointing.min-pause": "1ms"})

    with holding(scene.stack, "checked") as hold:
        restart = client.restart(name, allow_unknown_state=True, wait=False)
        hold.wait()
        client.set_secret("salt", "second-value")
    scene.until(name, lambda job: not job.operation)

    assert f"The rollback failed too: {NAMED}" in client.get_operation(restart.id).error.detail
    client.set_secret("salt", "first-value")
    client.start(name)
    commits_more(scene.folder / "sums")
    client.stop(name)
    assert_sums_went_on(scene.folder / "sums")


@pytest.mark.long
def test_a_run_without_a_record_is_judged_by_when_the_secret_was_set(scene, name):
    client, run = scene.client, scene.job(name).run
    with closing(Database(scene.stack.database_url)) as database, database.write() as session:
        # When a value was set is known only to the second, and the fixture starts the job within that.
        session.execute(update(RunRow).filter_by(id=run.id).values(topology=None, created_at=now()))

    client.set_secret("salt", hosts=["db.example.com"])
    assert client.upgrade_plan(name).verdict == "keeps_state"

    client.set_secret("salt", "second-value")
    assert [NAMED in each.why for each in client.upgrade_plan(name).operators if each.uncertain] == [True]
    assert client.restart(name, check=False).error.code == "state_incompatible"
