"""Restarts on a real YARN, which bring their new cluster up before they stop the old run."""

import json
import signal

import httpx
import pytest

from tests.e2e.jobs.test_start_and_stop import AWKWARD
from tests.support import on_yarn
from tests.support.crashes import holding
from tests.support.jars import library_jar
from tests.support.on_yarn import SMALL
from tests.support.running_totals import CHECKPOINTS, assert_sums_went_on, commits_more, totals_script
from tests.support.scene import IDLE_SQL, Scene
from tests.support.spares import flink_url, ready_spare, spares, wait_until_nothing_is_left
from tests.support.stack import YarnStack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def stack(zookeeper, redis, yarn):
    with YarnStack(zookeeper, redis, death_margin_s=0, upgrade_probation_s=1) as stack:
        stack.register("yarn", yarn)
        yield stack


@pytest.fixture
def scene(stack, yarn, tmp_path):
    with Scene(stack, tmp_path, cluster="yarn") as own:
        yield own
        own.client.set_warm_pool("yarn", [])
    wait_until_nothing_is_left(stack, yarn)


def kinds(operation):
    return [step.kind for step in operation.steps]


def restored_by_flink(run):
    return httpx.get(f"{run.flink_url}/jobs/{run.flink_job_id}/checkpoints").json()["latest"]["restored"][
        "external_path"
    ]


def test_the_old_run_works_until_the_new_cluster_is_ready_and_each_number_is_written_once(scene, yarn):
    client, name = scene.client, scene.counting("--extra-state", resources=SMALL)
    client.start(name)
    old, own_jvms = scene.job(name).run, {"taskmanager.memory.managed.fraction": "0.1"}
    scene.counting("--extra-state", name=name, resources=SMALL, config=own_jvms)

    with holding(scene.stack, "intent_recorded") as hold:
        restart = client.restart(name, wait=False)
        warm_cluster = ready_spare(client)
        hold.wait()
        assert (warm_cluster.pooled, warm_cluster.operation_id, len(scene.runs(name))) == (
            False,
            restart.id,
            1,
        )
        options = httpx.get(f"{flink_url(yarn, warm_cluster)}/jobmanager/config").json()
        assert own_jvms.items() <= {option["key"]: option["value"] for option in options}.items()
        scene.commits_more(name)
        # Its successor has no plan in hand, and must make one.
        scene.stack.of_kind("server")[0].end(signal.SIGKILL)
    scene.stack.revive()
    restart = client.wait(restart)

    new = scene.job(name).run
    assert kinds(restart) == ["check", "prepare", "stop", "submit"]
    assert (new.warm, new.application_id, new.restored_from) == (
        True,
        warm_cluster.application_id,
        restart.snapshot.path,
    )
    wait_for(
        lambda: on_yarn.has_ended(on_yarn.application(yarn, old.application_id)), 60, "the old one's end"
    )
    scene.commits_more(name)

    scene.counting(name=name, resources=SMALL)
    restart = client.restart(name, check=False)
    assert (restart.error.code, "allow_dropped_state" in restart.error.detail) == ("rolled_back", True)
    assert [(run.version, run.warm) for run in scene.runs(name)[:2]] == [(2, False), (3, True)]
    scene.commits_more(name)
    client.stop(name)
    scene.assert_exactly_once(name)


def test_a_script_keeps_its_state_on_a_spare_and_off_it_and_the_next_version_gets_its_files(scene, toolchain):
    client, name = scene.client, scene.save(sql=IDLE_SQL, resources=SMALL)
    client.start(name)
    client.set_warm_pool("yarn", [{"resources": SMALL}])
    warm_cluster = ready_spare(client)

    restart = client.restart(name)

    client.set_warm_pool("yarn", [])
    run = scene.job(name).run
    assert (run.application_id, run.restored_from) == (warm_cluster.application_id, restart.snapshot.path)
    assert restored_by_flink(run) == restart.snapshot.path

    savepoint = client.stop(name).snapshot
    client.start(name)
    run = scene.job(name).run
    assert (run.warm, restored_by_flink(run)) == (False, savepoint.path)
    assert "Starting the plan that came with" in httpx.get(f"{run.flink_url}/jobmanager/log").text

    report, options = scene.folder / "report.json", {f"echo.{n}": text for n, text in enumerate(AWKWARD)}
    client.upload_file(library_jar(toolchain))
    client.write_file("shipped.txt", "阈值=5".encode())
    files = {"libraries": ["shout.jar"], "ship_files": ["shipped.txt"]}
    scene.jar("Echo", f"file://{report}", *AWKWARD, name=name, config=options, resources=SMALL, **files)
    client.restart(name, restore="none")
    assert scene.job(name).run.warm
    echoed = {"args": AWKWARD, "config": options, "library": True, "shipped": "阈值=5"}
    assert json.loads(report.read_text()) == echoed


def test_without_room_for_two_clusters_a_restart_goes_the_ordinary_way(scene):
    client, name = scene.client, scene.counting(resources=SMALL | {"queue": "small"})
    client.start(name)

    restart = client.restart(name)

    assert (kinds(restart), restart.steps[1].outcome) == (["check", "prepare", "stop", "submit"], "refused")
    assert "no room" in restart.steps[1].error.detail
    assert not scene.job(name).run.warm
    scene.commits_more(name)
    scene.assert_exactly_once(name)

    client.save_project(scene.project, quota={"vcores": 3})
    with holding(scene.stack, "intent_recorded") as hold:
        restart = client.restart(name, wait=False)
        hold.wait()
        assert kinds(client.get_operation(restart.id)) == ["check", "stop"]
        client.stop(name, mode="force")


def test_a_restart_that_is_called_off_leaves_no_spare(scene):
    client, name = scene.client, scene.save(sql=IDLE_SQL, resources=SMALL)
    client.start(name)
    client.restart(name, wait=False)
    wait_for(lambda: spares(client, "warming"), 180, "the restart's warm cluster")

    client.stop(name, mode="force")

    wait_for(lambda: not spares(client, "warming", "ready"), 60, "the warm cluster to be ended")
    assert (scene.job(name).state, len(scene.runs(name))) == ("stopped", 1)


def test_a_jobmanager_that_plans_the_script_hands_state_over_as_the_plan_said(scene):
    """Once on a warm cluster, and once in an application behind its gate."""

    def save(where, **functions):
        sql = totals_script(scene.folder, where, **functions)
        return scene.save("totals", sql=sql, config=CHECKPOINTS, resources=SMALL)

    client, name = scene.client, save("", sums="SUM(two)")
    client.start(name)
    commits_more(scene.folder / "sums")
    save("WHERE n > 0", peaks="MAX(two)", sums="SUM(two)")
    assert "prepare" in kinds(client.restart(name))
    client.stop(name)

    save("WHERE n > -1", sums="SUM(two)", peaks="MIN(two)")
    assert client.start(name, check=False).error.code == "state_incompatible"
    client.start(name, allow_dropped_state=True)

    commits_more(scene.folder / "sums")
    client.stop(name)
    assert_sums_went_on(scene.folder / "sums")
