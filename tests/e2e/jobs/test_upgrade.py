"""`restart` as an upgrade."""

import httpx
import pytest

from tests.support.crashes import holding
from tests.support.scene import IDLE_SQL, NO_CHECKPOINTS
from tests.support.waiting import wait_for


@pytest.fixture
def name(scene):
    name = scene.counting("--extra-state")
    scene.client.start(name)
    scene.commits_more(name)
    return name


def assert_still_counting(scene, name, version):
    job = scene.job(name)
    assert (job.state, job.deployed_version, job.run.version) == ("running", version, version)
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)


def test_the_new_version_carries_on_from_the_old_ones_savepoint(scene, name):
    scene.counting("--extra-state", name=name, parallelism=2)

    restart = scene.client.restart(name)

    assert [step.kind for step in restart.steps] == ["check", "stop", "submit"]
    assert scene.job(name).run.restored_from == restart.snapshot.path
    assert_still_counting(scene, name, version=2)


def test_a_version_that_cannot_be_planned_leaves_the_old_run_untouched(scene, name):
    run = scene.job(name).run
    scene.save(name, sql="INSERT INTO nowhere SELEC 1")

    assert scene.client.restart(name, check=False).error.code == "invalid_sql"
    assert scene.client.restart(name, version=1, restore_path="/absent", check=False).error.code == (
        "restore_point_missing"
    )

    assert scene.job(name).run == run
    assert scene.states(name) == ["starting", "running"]


def test_state_that_no_longer_maps_is_rolled_back_unless_it_may_be_dropped(scene, name):
    scene.counting(name=name)

    restart = scene.client.restart(name, check=False)
    assert (restart.status, restart.error.code) == ("failed", "rolled_back")
    assert "allow_dropped_state" in restart.error.detail
    assert scene.job(name).run.restored_from == restart.snapshot.path

    assert scene.client.restart(name).version == 1
    scene.client.restart(name, version=2, allow_dropped_state=True)
    assert_still_counting(scene, name, version=2)


def test_a_version_that_crashes_on_its_first_record_is_rolled_back(scene, name):
    (always := scene.folder / "always").touch()
    scene.counting("--extra-state", f"--fail-while={always}", name=name, config=NO_CHECKPOINTS)

    error = scene.client.restart(name, check=False).error

    assert error.code == "rolled_back"
    assert "Counting was told to fail" in error.detail
    assert_still_counting(scene, name, version=1)


def test_a_version_that_uses_up_the_deadline_is_still_rolled_back(scene, name):
    scene.never_coming_up("--extra-state", name=name)

    error = scene.client.restart(name, timeout_s=20, check=False).error

    assert error.code == "rolled_back"
    assert "did not end by its deadline" in error.detail
    assert_still_counting(scene, name, version=1)


def test_a_version_whose_checkpoints_fail_is_rolled_back_however_seldom_it_takes_them(scene, name):
    (always := scene.folder / "always").touch()
    tolerant = NO_CHECKPOINTS | {"execution.checkpointing.tolerable-failed-checkpoints": 100}
    scene.counting("--extra-state", f"--fail-snapshots-while={always}", name=name, config=tolerant)

    assert scene.client.restart(name, check=False).error.code == "rolled_back"

    assert_still_counting(scene, name, version=1)


def test_a_deadline_in_the_middle_of_the_submission_is_rolled_back_while_that_still_hangs(scene, name):
    scene.save(name, sql=IDLE_SQL)

    with holding(scene.stack, "marked_sent"):
        restart = scene.client.restart(name, timeout_s=20, allow_unknown_state=True, check=False)

    assert restart.error.code == "rolled_back"
    assert [step.outcome for step in restart.steps if step.kind == "submit"] == ["unknown", "submitted"]
    assert_still_counting(scene, name, version=1)


@pytest.mark.long
def test_a_main_that_outlasts_the_deadline_starts_no_job_beside_the_rollback(scene, name, flink):
    (slow := scene.folder / "slow").touch()
    scene.counting("--extra-state", f"--slow-main-while={slow}", name=name)
    try:
        assert scene.client.restart(name, timeout_s=20, check=False).error.code == "rolled_back"
    finally:
        slow.unlink()
    late = scene.runs(name)[1].flink_job_id

    wait_for(lambda: late not in httpx.get(f"{flink.url}/jars").text, 60, "its submission to be answered")

    assert late not in scene.on_flink(name, flink.url)
    assert_still_counting(scene, name, version=1)


def test_without_rollback_the_job_stays_failed_with_its_savepoint(scene, name):
    scene.jar("Broken", name=name)

    restart = scene.client.restart(name, rollback=False, check=False)

    job = scene.job(name)
    assert (restart.error.code, job.state, job.next_recovery_at) == ("program_failed", "failed", None)
    assert job.restore_point == restart.snapshot
