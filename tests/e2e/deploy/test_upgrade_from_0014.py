"""Today's code carries on from a home that the release with schema 0014 made and was working in."""

import signal
import subprocess
import sys

import httpx
import pytest

from sloth.base.crash_points import CrashPoint
from sloth.client import Client
from sloth.toolchain import DEFAULT_FLINK
from tests.support.crashes import Hold, release_all
from tests.support.jars import counted, jobs_jar
from tests.support.old_release import OldSloth, install
from tests.support.running_totals import assert_sums_went_on, commits_more, totals_script
from tests.support.scene import Scene
from tests.support.stack import Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

PROJECT = "/projects/old"
CHECKPOINTS = {"execution.checkpointing.interval": "1s"}
INTO_A_SECRET_FOLDER = """
CREATE TABLE numbers (n INT) WITH (
  'connector' = 'datagen', 'rows-per-second' = '20',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '20000');
CREATE TABLE files (n INT) WITH (
  'connector' = 'filesystem', 'path' = 'file://${secret:folder}', 'format' = 'csv',
  'sink.rolling-policy.rollover-interval' = '1s', 'sink.rolling-policy.check-interval' = '1s');
INSERT INTO files SELECT n FROM numbers;
"""


class OldScene(Scene):
    """The project that the old release made, as seen with the token that it made."""

    def __init__(self, stack, folder, token):
        self.stack, self.folder = stack, folder
        self.client = Client(url=stack.url, token=token, project="old")

    def __exit__(self, *_):
        super().__exit__()
        self.client.close()


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    return install(tmp_path_factory.mktemp("old-release"))


def act(old, name, action):
    operation = old.ask("POST", f"{PROJECT}/jobs/{name}/{action}", params={"wait": 240})
    assert operation["status"] == "succeeded", operation
    return operation


def fill(old, flink, toolchain, folder):
    """Four running jobs, of which one has a savepoint, one a secret and one SQL with state, and a stopped job."""
    old.ask("PUT", f"/flink-versions/{DEFAULT_FLINK}")
    old.ask("PUT", "/clusters/local", json=flink.cluster_spec)
    old.ask("PUT", PROJECT)
    old.ask("PUT", f"{PROJECT}/files/jobs.jar", content=jobs_jar(toolchain).read_bytes())
    old.ask("PUT", f"{PROJECT}/secrets/folder", json={"value": str(folder / "secretive")})
    programs = {
        name: {"jar": {"file": "jobs.jar", "main_class": "Counting", "args": [str(folder / name), "20", "0"]}}
        for name in ("stopped", "steady", "restarting")
    } | {"secretive": {"sql": INTO_A_SECRET_FOLDER}}
    totals = {"totals": {"sql": totals_script(folder, sums="SUM(two)", peaks="MAX(two)")}}
    for name, program in (programs | totals).items():
        old.ask("PUT", f"{PROJECT}/jobs/{name}", json={"cluster": "local", "config": CHECKPOINTS} | program)
        act(old, name, "start")
    wait_for(lambda: all(counted(folder / name) for name in programs), 120, "each job to commit numbers")
    return {"stopped": act(old, "stopped", "stop"), "steady": act(old, "steady", "savepoint")}


def migrate(stack):
    """Beside processes that are at work, PostgreSQL may pick the migration to end a deadlock."""

    def done():
        command = [sys.executable, "-m", "sloth", "migrate"]
        result = subprocess.run(command, env=stack.role_env, capture_output=True, text=True, timeout=120)
        assert not result.returncode or "deadlock" in result.stderr, result.stderr
        return not result.returncode

    wait_for(done, 120, "the migration")


def is_ready(role):
    try:
        return httpx.get(f"{role.url}/readyz", timeout=60).is_success
    except httpx.TransportError:
        return False


def assert_refuses_to_work(old):
    assert not is_ready(old.server) and not is_ready(old.admin)
    for method, path, body in [
        ("GET", f"{PROJECT}/secrets", None),
        ("PUT", f"{PROJECT}/variables/late", {"value": "1"}),
        ("POST", f"{PROJECT}/jobs/steady/stop", None),
    ]:
        assert old.http.request(method, path, json=body).is_server_error


def assert_edits_are_judged(scene):
    """The old release wrote its state under Flink's own ids, and kept no record of what they stood for."""

    def restart(functions, **options):
        sql = totals_script(scene.folder, **functions)
        scene.client.save_job(
            "totals", {"cluster": "local", "config": CHECKPOINTS, "sql": sql, "parallelism": 2}
        )
        return scene.client.restart("totals", **options)

    assert restart({"sums": "SUM(n)", "peaks": "MAX(two)"}, check=False).error.code == "state_incompatible"
    restart({"peaks": "MIN(two)", "sums": "SUM(two)"}, allow_dropped_state=True)
    commits_more(scene.folder / "sums")
    scene.client.stop("totals")
    assert_sums_went_on(scene.folder / "sums")


@pytest.mark.parametrize("old_processes", ["ended", "left running"])
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_jobs_snapshots_secrets_and_an_open_operation_outlast_the_upgrade(
    request, database, old_processes, old_python, zookeeper, redis, flink, toolchain, tmp_path
):
    url = request.getfixturevalue("postgres").create_database() if database == "postgresql" else None
    stack = Stack(zookeeper, redis, url, workers=1)
    request.addfinalizer(stack.__exit__)
    with OldSloth(old_python, stack) as old:
        done = fill(old, flink, toolchain, tmp_path)
        before = {job["name"]: job["run"] for job in old.ask("GET", f"{PROJECT}/jobs")["items"]}
        hold = Hold(old, CrashPoint.TRIGGERED)
        restart = old.ask("POST", f"{PROJECT}/jobs/restarting/restart", json={"timeout_s": 600})
        hold.wait()
        assert old.ask("GET", f"{PROJECT}/jobs/restarting")["operation"]["id"] == restart["id"]
        if old_processes == "ended":
            for role in old.roles:
                role.end(signal.SIGKILL)

        migrate(stack)

        assert "of a newer Sloth" in old.command("admin").stderr
        if old_processes == "left running":
            assert_refuses_to_work(old)
        release_all(old)
        # Entering waits until the new Admin leads, which an old one must not prevent.
        with OldScene(stack.__enter__(), tmp_path, old.token) as scene:
            if database == "sqlite":
                # There it takes a missing column for an outage, and keeps its claim while it waits for the end of that.
                old.server.end(signal.SIGKILL)
            restarted = scene.client.wait(scene.client.get_operation(restart["id"]))
            assert scene.job("restarting").run.restored_from == restarted.snapshot.path
            assert len(scene.runs("restarting")) == 2
            assert len(scene.alive_on_flink("restarting", flink.url)) == 1

            for name in ("steady", "secretive"):
                assert scene.until(name, "running").run.id == before[name]["id"]
                assert scene.alive_on_flink(name, flink.url) == [before[name]["flink_job_id"]]
            assert done["steady"]["snapshot"]["id"] in [s.id for s in scene.client.list_snapshots("steady")]

            scene.client.start("stopped")
            assert scene.job("stopped").run.restored_from == done["stopped"]["snapshot"]["path"]
            for name in ("steady", "secretive"):
                stop = scene.client.stop(name)
                scene.client.start(name)
                assert scene.job(name).run.restored_from == stop.snapshot.path

            assert_edits_are_judged(scene)
            for name in before.keys() - {"totals"}:
                scene.commits_more(name)
                scene.client.stop(name)
                scene.assert_exactly_once(name)
