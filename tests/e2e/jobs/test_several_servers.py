"""Two Servers and two Admins over one PostgreSQL, in different time zones, while the stores come and go."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from kazoo.client import KazooClient

from tests.support.crashes import holding
from tests.support.scene import IDLE_SQL, NO_RESTARTS, Scene
from tests.support.services import Redis, ZooKeeper
from tests.support.stack import Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def own_zookeeper():
    with ZooKeeper() as service:
        yield service


@pytest.fixture(scope="module")
def own_redis():
    with Redis() as service:
        yield service


@pytest.fixture(scope="module")
def stack(own_zookeeper, own_redis, postgres, flink):
    settings = {"cleanup_interval_s": 1, "kernel_ping_timeout_s": 5}
    with Stack(
        own_zookeeper, own_redis, postgres.create_database(), 2, admins=0, workers=1, **settings
    ) as stack:
        for zone in ("Asia/Shanghai", "America/St_Johns"):
            stack.wait_until_ready(stack.add("admin", TZ=zone))
        stack.register("local", flink)
        yield stack


@pytest.fixture
def scene(stack, tmp_path):
    stack.revive()
    stack.leader()
    with Scene(stack, tmp_path) as own:
        yield own


def nodes(stack, zookeeper, path):
    with closing(KazooClient(zookeeper.address)) as client:
        client.start()
        try:
            root = f"/sloth/{stack.marks.installation}{path}"
            return client.get_children(root) if client.exists(root) else []
        finally:
            client.stop()


def start_twenty_at_once(scene, name, headers=None):
    servers = scene.stack.of_kind("server")

    def start(number):
        url = f"{servers[number % 2].url}/api/v1{scene.path(name, '/start')}"
        return scene.stack.http.post(url, headers=headers)

    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(start, range(20)))


def test_twenty_starts_at_once_give_one_run_and_nineteen_conflicts(scene, flink, own_zookeeper):
    name = scene.save(sql=IDLE_SQL)

    assert Counter(answer.status_code for answer in start_twenty_at_once(scene, name)) == {202: 1, 409: 19}

    job = scene.until(name, "running")
    assert scene.stack.http.post(scene.path(name, "/start")).status_code == 409
    assert scene.on_flink(name, flink.url) == {job.run.flink_job_id: "RUNNING"}
    assert len(scene.runs(name)) == 1
    assert abs(job.run.started_at - datetime.now(UTC)) < timedelta(minutes=10)
    for path in ("/locks", "/claims"):
        wait_for(lambda path=path: not nodes(scene.stack, own_zookeeper, path), 30, f"{path} to be empty")


def test_twenty_retries_of_one_start_all_get_its_operation(scene):
    name = scene.counting()

    answers = start_twenty_at_once(scene, name, {"Idempotency-Key": "once"})

    assert {(answer.status_code, answer.json().get("id")) for answer in answers} == {
        (202, answers[0].json()["id"])
    }
    scene.until(name, "running")


def test_a_frozen_leader_is_replaced_and_changes_nothing_when_it_wakes(scene):
    stack, name = scene.stack, scene.counting()
    old = stack.leader()
    with holding(stack, "observed") as hold:
        start = scene.client.start(name, wait=False)
        hold.wait()
        old.freeze()
    try:
        scene.client.wait(start)
        scene.client.stop(name)
        events = list(scene.client.list_events(name))
    finally:
        old.process.send_signal(signal.SIGCONT)

    wait_for(lambda: "no longer leading" in old.log.read_text(), 60, "the old leader to stand down")
    assert stack.leader() is not old
    assert list(scene.client.list_events(name)) == events


def test_a_frozen_server_that_wakes_after_its_run_was_closed_submits_nothing(scene, flink):
    stack, name = scene.stack, scene.save(sql=IDLE_SQL)
    frozen, other = stack.of_kind("server")
    with holding(stack, "marked_sent") as hold:
        start = scene.client.start(name, wait=False)
        hold.wait()
        frozen.freeze()
    try:
        stack.client(scene.project, other).wait(start)
    finally:
        frozen.process.send_signal(signal.SIGCONT)

    wait_for(lambda: "no longer this Server's" in frozen.log.read_text(), 60, "the woken Server to be fenced")
    assert len(scene.runs(name)) == 2
    assert scene.on_flink(name, flink.url) == {scene.job(name).run.flink_job_id: "RUNNING"}


def test_without_zookeeper_reads_work_and_an_empty_one_is_rebuilt(scene, own_zookeeper):
    stack, name = scene.stack, scene.counting()
    other = scene.counting()
    scene.client.start(name)
    with scene.fault(name, "slow-snapshots"):
        stop = scene.client.stop(name, wait=False)
        own_zookeeper.stop()
        wait_for(lambda: stack.http.get(f"{stack.url}/readyz").status_code == 503, 30, "the Server to notice")
        refusal = stack.http.post(scene.path(other, "/start"))
        assert (refusal.status_code, scene.job(name).state) == (503, "stopping")
        assert "ZooKeeper" in refusal.json()["detail"]

        own_zookeeper.wipe()
        own_zookeeper.start()
        lock = f"/locks/{scene.job(name).id}"
        wait_for(lambda: nodes(stack, own_zookeeper, lock) == [stop.id], 60, "the lock to be made again")

    assert scene.client.wait(stop).snapshot
    scene.client.start(other)


def test_without_redis_jobs_start_recover_and_stop_and_clean_up_catches_up(scene, own_redis):
    name = scene.counting(config=NO_RESTARTS, savepoints={"keep": 1})
    own_redis.stop()
    try:
        scene.client.start(name)
        old = scene.client.savepoint(name).snapshot
        scene.commits_more(name)
        run = scene.job(name).run
        with scene.fault(name, "fail"):
            scene.until(name, lambda job: job.recovery_attempts)
        scene.recovered(name, run)
        scene.client.stop(name)
        assert old in scene.client.list_snapshots(name)
    finally:
        own_redis.start()

    wait_for(lambda: old not in scene.client.list_snapshots(name), 120, "the Worker to clean up")
    scene.assert_exactly_once(name)


def test_a_start_with_no_admin_ends_as_soon_as_one_is_back_even_past_its_deadline(scene, flink):
    name = scene.counting()
    for admin in scene.stack.of_kind("admin"):
        assert admin.end() == 0

    start = scene.client.start(name, wait=False, timeout_s=1)
    scene.commits_more(name)
    wait_for(lambda: datetime.now(UTC) > start.deadline_at, 10, "the deadline")
    assert scene.job(name).state == "starting"
    scene.stack.revive()

    assert scene.client.wait(start).status == "succeeded"


def test_a_hung_kernel_is_replaced_and_the_start_goes_through(scene):
    name = scene.counting()
    (kernel,) = scene.stack.of_kind("server")[0].deploying_kernels()
    kernel.suspend()

    scene.client.start(name)

    assert not kernel.is_running()
    assert len(scene.runs(name)) == 1
