"""Histories on Kubernetes with a fixed script. Each of them once broke a guarantee."""

from dataclasses import replace

import pytest

from tests.chaos.history import Operation, Run
from tests.simulation.effects import Channel, Trap
from tests.simulation.kubernetes.cluster import NAMESPACE
from tests.simulation.kubernetes.scenes import (
    FORCE,
    START,
    containers,
    cut_off_and_forget,
    kill_the_admins,
    only_on,
    play,
)
from tests.simulation.script import Script
from tests.simulation.story import simulate
from tests.simulation.teeth import with_a_vanished_pod_as_proof

pytestmark = pytest.mark.simulation


def pause(seconds):
    return lambda world, *_: world.scheduler.sleep(seconds)


def in_writing(fault, name, side):
    return Trap(fault, "server", Channel.HTTP_WRITE, name, side, skip=0)


def records(outcomes, kind):
    return [each for outcome in outcomes for each in outcome.records if isinstance(each, kind)]


def test_the_late_clean_up_of_a_failed_try_does_not_delete_the_next_one():
    traps = [
        in_writing("lost_message", "POST /secrets", "after"),
        in_writing("late_request", "DELETE /configmaps/flink-config-sloth-ID", "before"),
    ]

    outcomes = play("kubernetes", replace(START, traps=traps), pause(6))

    assert len(records(outcomes, Run)) == len(outcomes)


def test_a_launch_whose_answer_was_lost_is_not_mistaken_for_its_namesake():
    traps = [
        in_writing("namesake", "POST /secrets", "after"),
        in_writing("lost_message", "POST /deployments", "after"),
    ]

    outcomes = play("kubernetes", replace(START, traps=traps))

    assert {each.status for each in records(outcomes, Operation)} == {"succeeded"}


def test_a_crash_loop_under_ha_ends_the_run_once_its_attempts_are_used_up():
    def crash_for_good(world, user, _):
        world.cluster.jobmanagers_crash = True
        containers(world, "jobmanager")[0].end(1)
        world.wait_until(lambda: user.job.state in ("failed", "starting"), "the run to end")
        world.cluster.jobmanagers_crash = False

    play("kubernetes with HA", START, crash_for_good)


@pytest.mark.parametrize("meanwhile", ["nothing", "silence", "a pod that waits for room"])
def test_an_application_that_was_scaled_to_zero_is_not_dead_while_it_can_be_scaled_up(meanwhile):
    def scale_down_and_up(world, user, _):
        cluster, (application,) = world.cluster, world.applications()
        cluster.api.fails_changes = True
        cluster.store.patch(application.deployment, {"spec": {"replicas": 0}})
        world.wait_until(lambda: user.job.state == "stopped", "the job to show as stopped")
        cluster.silent, cluster.is_full = meanwhile == "silence", "room" in meanwhile
        cluster.store.patch(application.deployment, {"spec": {"replicas": int(cluster.is_full)}})
        world.scheduler.sleep(7)
        cluster.is_full = False
        cluster.store.patch(application.deployment, {"spec": {"replicas": 1}})
        cluster.wake()
        world.wait_until(lambda: world.running(user.name), "the job to be taken up again")
        cluster.api.fails_changes = cluster.silent = False

    play("kubernetes with HA", START, scale_down_and_up)


@pytest.mark.parametrize("flaw", ["jobmanagers_crash", "containers_fail_to_start"])
def test_a_jobmanager_that_died_before_its_claim_is_no_proof_that_none_will_run_the_job(flaw):
    def fail_once(world, user, _):
        cluster = world.cluster

        def is_open():
            return any("gate" in each["data"] for each in cluster.store.find("configmaps", NAMESPACE))

        def let_the_next_one_start():
            world.wait_until(is_open, "the gate")
            cluster.api.fails_changes = True
            world.scheduler.sleep(1)
            setattr(cluster, flaw, False)
            if flaw == "jobmanagers_crash":
                cluster.store.delete(cluster.pods()[0])
            world.wait_until(lambda: world.running(user.name), "the job to run after all")
            world.scheduler.sleep(3)
            cluster.api.fails_changes = False

        world.scheduler.sleep(1)
        setattr(cluster, flaw, True)
        thread = world.scheduler.start_thread("cluster", let_the_next_one_start)
        user.act(START)
        world.wait_until(lambda: thread.dead, "the cluster to take changes again")

    play("kubernetes", fail_once)


def test_a_pod_that_vanishes_from_a_node_that_is_cut_off_is_no_proof_of_death():
    def lose_the_node(world, user, _):
        one, other, _ = world.cluster.workers
        only_on(world, one)
        user.act(START)
        only_on(world, other)
        cut_off_and_forget(world, one)
        world.scheduler.sleep(5)
        assert user.job.state == "unreachable"
        one.come_back()

    script = Script("kubernetes", ["server", "admin"], [[lose_the_node]])
    assert not simulate(0, script).violations
    with with_a_vanished_pod_as_proof():
        assert any(each.startswith("g5_state_is_what") for each in simulate(0, script).violations)


def test_a_new_admin_allows_for_a_taskmanager_that_vanished_before_its_watch_began():
    def apart(world, user, _):
        one, other, _ = world.cluster.workers
        only_on(world, one)
        user.act(START)
        only_on(world, other)
        containers(world, "taskmanager")[0].end(137)
        world.wait_until(lambda: containers(world, "taskmanager"), "another TaskManager")
        world.scheduler.sleep(2)
        only_on(world, one)

    def lose_both(world, *_):
        kill_the_admins(world)
        world.scheduler.sleep(1)
        containers(world, "jobmanager")[0].end(137)
        cut_off_and_forget(world, machine := containers(world, "taskmanager")[0].machine)
        world.start("admin")
        world.scheduler.sleep(5)
        machine.come_back()

    play("kubernetes", apart, lose_both)


@pytest.mark.parametrize("cluster", ["kubernetes with HA", "kubernetes with HA in ZooKeeper"])
def test_a_new_admin_allows_for_an_earlier_jobmanager_on_a_node_that_is_cut_off(cluster):
    def lose_the_node(world, user, _):
        one, other, _ = world.cluster.workers
        only_on(world, one)
        user.act(START)
        (application,) = world.applications()
        kill_the_admins(world)
        only_on(world, other)
        cut_off_and_forget(world, one)
        world.wait_until(lambda: len(application.jobmanagers) == 2, "another JobManager")
        world.start("admin")
        user.act(FORCE)
        world.scheduler.sleep(5)
        one.come_back()

    play(cluster, lose_the_node)
