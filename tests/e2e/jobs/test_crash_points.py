"""The Server, the Kernel or the Admin is killed between every two steps of a start, a stop and a restart.

Each case has a job of its own, held at its point. One SIGKILL then hits all of a victim's cases at once. An Admin
records only four operations at a time, so it is killed once for each action.
"""

import contextlib
import signal
import threading
from dataclasses import dataclass

import httpx
import pytest

from sloth.base.crash_points import CrashPoint
from tests.e2e.jobs.test_warm_pool import SPARE_POINT
from tests.e2e.jobs.test_yarn_faults import YARN_POINTS
from tests.support.crashes import Hold, release_all
from tests.support.scene import Scene
from tests.support.stack import Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

_LAUNCH = ["prepared", "marked_sent", "submitted"]
_TRIGGER = ["intent_recorded", "triggered"]
POINTS = {
    "server": {
        "start": ["locked", "accepted", *_LAUNCH, "outcome_stored"],
        "stop": ["locked", "accepted", *_TRIGGER, "outcome_stored"],
        "cancel": ["triggered", "snapshots_listed"],
        "restart": ["locked", "accepted", "checked", "outcome_stored", *_TRIGGER, *_LAUNCH],
    },
    "kernel": {
        "start": ["accepted", *_LAUNCH],
        "stop": _TRIGGER,
        "cancel": ["snapshots_listed"],
        "restart": ["accepted", "checked", "triggered", *_LAUNCH],
    },
    "admin": {
        "start": ["observed", "closed"],
        "stop": ["observed", "savepoint_read", "closed"],
        "restart": ["observed", "step_added", "savepoint_read", "closed"],
        "rollback": ["terminating"],
    },
}


@dataclass(frozen=True)
class Case:
    victim: str
    action: str
    point: str

    def __str__(self):
        return f"{self.victim}-{self.action}-{self.point}"

    def dies_with(self, other):
        return self.victim == other.victim and (self.victim != "admin" or self.action == other.action)


CASES = [
    Case(v, action, point) for v, actions in POINTS.items() for action in actions for point in actions[action]
]


def send(scene, case, wait_s=0):
    route, body = {"cancel": ("stop", {"mode": "cancel"}), "rollback": ("restart", {})}.get(
        case.action, (case.action, {})
    )
    path = scene.path(str(case), f"/{route}?wait={wait_s}")
    return scene.stack.http.post(path, json=body, headers={"Idempotency-Key": "the one"})


def send_and_forget(scene, case):
    def quietly():
        with contextlib.suppress(httpx.TransportError):
            send(scene, case)

    threading.Thread(target=quietly, daemon=True).start()


def hold_all(scene, cases):
    for case in cases:
        scene.counting(name=str(case), config={"execution.checkpointing.interval": "2s"})
    for start in [scene.client.start(str(case), wait=False) for case in cases if case.action != "start"]:
        scene.client.wait(start)
    # A held Server does not stop the Admin from moving a job on, and it could then take another's point.
    for case in sorted(cases, key=lambda case: case.point in ("triggered", "submitted", "outcome_stored")):
        if case.action == "rollback":
            scene.jar("Broken", name=str(case))
        hold = Hold(scene.stack, case.point)
        send_and_forget(scene, case)
        hold.wait()


@pytest.fixture(scope="module")
def scene(zookeeper, redis, postgres, flink, tmp_path_factory):
    with Stack(zookeeper, redis, postgres.create_database(), poll_interval_s=1) as stack:
        stack.register("local", flink)
        with Scene(stack, tmp_path_factory.mktemp("crashes")) as own:
            yield own


@pytest.fixture(scope="module")
def killed(scene):
    """Kills each victim when the first of its cases asks, and gives each case's operation once it has ended."""
    stack, operations = scene.stack, {}

    def kill(victim, cases):
        operations.update(dict.fromkeys(cases))
        try:
            hold_all(scene, cases)
            if victim == "kernel":
                (kernel,) = stack.of_kind("server")[0].deploying_kernels()
                kernel.kill()
                wait_for(lambda: not kernel.is_running(), 30, "the Kernel to be gone")
            else:
                stack.of_kind(victim)[0].end(signal.SIGKILL)
        finally:
            release_all(stack)
        stack.revive()
        # As a client that got no answer would. Only a request killed before its commit needs it.
        accepted = {case: send(scene, case).raise_for_status().json()["id"] for case in cases}
        operations.update({case: scene.client.wait(accepted[case], check=False) for case in cases})

    def operation_of(case):
        if case not in operations:
            kill(case.victim, list(filter(case.dies_with, CASES)))
        return operations[case]

    return operation_of


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_operation_ends_well_with_one_run_and_no_number_lost_or_repeated(scene, killed, flink, case):
    operation, name = killed(case), str(case)

    assert (operation.error and operation.error.code) == (
        "rolled_back" if case.action == "rollback" else None
    )
    assert len(list(scene.client.list_operations(name))) == (1 if case.action == "start" else 2)
    if case.action in ("stop", "cancel"):
        job = scene.until(name, lambda job: job.restore_point or case.action == "cancel")
        assert (job.state, scene.alive_on_flink(name, flink.url)) == ("stopped", [])
        assert case.action == "cancel" or job.restore_point == operation.snapshot
        scene.client.start(name)
    job = scene.until(name, "running")
    assert scene.alive_on_flink(name, flink.url) == [job.run.flink_job_id]
    scene.client.stop(name)
    scene.assert_exactly_once(name)


def test_every_crash_point_has_a_case():
    assert {case.point for case in CASES} | {*YARN_POINTS, SPARE_POINT} == set(CrashPoint)
