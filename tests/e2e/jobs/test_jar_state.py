"""A JAR job's operators by name: in its plan, in an inspection, and in a start that would drop their state."""

import httpx
import pytest

from tests.support import on_yarn
from tests.support.jars import tally_jar
from tests.support.people import member
from tests.support.scene import Scene
from tests.support.stack import YarnStack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long
TOTALS = '"Map" (Tally$Total, no uid)'


@pytest.fixture(scope="module")
def stack(zookeeper, redis):
    with YarnStack(zookeeper, redis, death_margin_s=0, upgrade_probation_s=1) as stack:
        stack.client().save_flink_version("1.20.5")
        yield stack


@pytest.fixture
def scene(stack, tmp_path):
    with Scene(stack, tmp_path) as own:
        yield own


@pytest.fixture
def save(scene, toolchain):
    def save(flink, *args, **spec):
        scene.client.upload_file(tally_jar(toolchain, flink), "tally.jar")
        jar, often = {"file": "tally.jar", "args": list(args)}, {"execution.checkpointing.interval": "1s"}
        scene.save("tally", jar=jar, flink=flink, config=often, resources=on_yarn.SMALL, **spec)

    return save


def plan_of(scene):
    answer = member(scene.stack, scene.project, "viewer").get(scene.path("tally", "/upgrade-plan"))
    assert answer.status_code == 200, answer.text
    return answer.json()


def wait_for_state(scene):
    run = scene.job("tally").run
    url = f"{run.flink_url}/jobs/{run.flink_job_id}"
    wait_for(lambda: httpx.get(url).json()["vertices"][-1]["metrics"]["read-records"], 60, "a record")


def test_a_viewer_is_warned_and_a_restart_names_what_it_would_drop_but_no_secret(scene, save, flink):
    client, named = scene.client, '"per ******" (Tally$Total, no uid)'
    scene.stack.register("local", flink)
    client.set_secret("word", "open-sesame")
    save(flink.version, "name=per ${secret:word}")
    client.start("tally")
    wait_for_state(scene)

    plan = plan_of(scene)
    assert (plan["verdict"], [named in each for each in plan["warnings"]]) == ("keeps_state", [True])
    assert [named in item.summary for item in client.run_inspection().items if item.check == "no_uid"] == [
        True
    ]
    save(flink.version, "name=per ${secret:word}", parallelism=2)
    assert plan_of(scene)["verdict"] == "unknown"

    save(flink.version, "uid")
    error = client.restart("tally", check=False).error
    assert (error.code, named in error.detail) == ("rolled_back", True), error.detail
    assert (scene.job("tally").state, scene.job("tally").deployed_version) == ("running", 1)

    client.restart("tally", version=3, allow_dropped_state=True)
    plan = plan_of(scene)
    assert (plan["warnings"], [named in note["message"] for note in plan["notes"]]) == ([], [True])


@pytest.mark.parametrize("version", ["1.20.5", "2.2.1"])
def test_on_yarn_state_is_named_and_a_second_attempt_keeps_the_record(scene, save, yarn, zookeeper, version):
    client, scene.cluster = scene.client, "yarn"
    scene.stack.register("yarn", yarn, high_availability={"zookeeper": zookeeper.address})
    save(version)
    client.start("tally")
    wait_for_state(scene)
    save(version, "uid")

    restart = client.restart("tally", rollback=False, check=False)
    assert ("prepare", "submitted") in [(step.kind, step.outcome) for step in restart.steps]
    assert (restart.error.code, TOTALS in restart.error.detail) == ("state_mismatch", True), restart.error
    error = client.start("tally", version=2, check=False).error
    assert (error.code, TOTALS in error.detail) == ("state_mismatch", True), error

    client.start("tally", version=2, allow_dropped_state=True)
    run = scene.job("tally").run
    on_yarn.jobmanager_process(yarn, run.application_id).kill()
    moved = scene.until(
        "tally", lambda job: job.state == "running" and job.run.flink_url != run.flink_url, 240
    )

    assert moved.run.id == run.id
    assert [TOTALS in note["message"] for note in plan_of(scene)["notes"]] == [True]
