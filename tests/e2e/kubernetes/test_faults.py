"""An exactly-once job through each fault that one node can have. These stop parts of the cluster itself."""

import json
import signal

import pytest

from sloth.base.crash_points import CrashPoint
from sloth.client.errors import Conflict
from tests.support.crashes import holding
from tests.support.on_kubernetes import SMALL
from tests.support.scene import Scene
from tests.support.stack import YarnStack
from tests.support.waiting import wait_for

HEARTBEAT = {"heartbeat.timeout": "20s"}
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def stack(zookeeper, redis, site):
    with YarnStack(zookeeper, redis, servers=2, unreachable_after_s=2, death_margin_s=0) as stack:
        site.register(stack, config=HEARTBEAT)
        site.register(stack, "ha", config=HEARTBEAT, high_availability={})
        yield stack


def keeps_counting(scene, name, seconds):
    before = len(scene.counted(name))
    wait_for(lambda: len(scene.counted(name)) > before + 20 * seconds, 5 * seconds, f"{seconds} s of numbers")


def recovered(scene, name, run):
    after = scene.until(
        name, lambda job: job.state == "running" and not job.operation and job.run.id != run.id, 300
    ).run
    assert f"{run.flink_job_id}/chk-" in after.restored_from
    scene.commits_more(name)
    return after


def drain(scene, kube, name):
    """Returns the job as it was while it waited for the only node."""
    application = scene.job(name).run.application_id.partition("/")[2]
    try:
        flags = "--force", "--delete-emptydir-data", f"--pod-selector=app={application}"
        kube.kubectl("drain", kube.node_name, *flags)
        return scene.until(name, lambda job: "No node has room" in job.reason.detail)
    finally:
        kube.kubectl("uncordon", kube.node_name)


def test_each_number_is_written_once_without_high_availability(scene, stack, site, kube):
    name = scene.counting(resources=SMALL, recovery={"max_attempts": 10})
    scene.client.start(name)
    scene.commits_more(name)
    scene.client.stop(name)

    # A Server dies between the launch and the gate.
    with holding(stack, CrashPoint.SUBMITTED) as hold:
        operation = scene.client.start(name, wait=False)
        hold.wait()
        holder = next(stack.crash_points.iterdir()).suffix
        next(role for role in stack.roles if f".{role.pid}" == holder).end(signal.SIGKILL)
    stack.revive()
    scene.client.wait(operation)
    run = scene.job(name).run
    assert len(scene.runs(name)) == 2 and "savepoint" in run.restored_from
    scene.commits_more(name)

    site.delete_pod(run.application_id, "taskmanager")
    scene.until(name, "failing_over")
    assert scene.until(name, "running").run.id == run.id
    scene.commits_more(name)

    # With no Admin to end the application, the next JobManager has all the time to replay that savepoint.
    (admin := stack.leader()).end(signal.SIGKILL)
    first = site.delete_pod(run.application_id, "jobmanager")

    def is_turned_away():
        pods = [pod["metadata"]["name"] for pod in site.pods(run.application_id, "jobmanager")]
        return any(
            "Nothing runs here" in (kube.answer("logs", "-n", site.namespace, each) or "")
            for each in pods
            if each != first
        )

    wait_for(is_turned_away, 120, "the second JobManager to be turned away")
    admin.spawn()
    run = recovered(scene, name, run)

    kube.stop_api_server()
    try:
        assert "API server" in scene.until(name, "unreachable").reason.detail
        with pytest.raises(Conflict):
            scene.client.start(name)
        keeps_counting(scene, name, 10)
    finally:
        kube.start_api_server()
    assert scene.until(name, "running").run.id == run.id

    # The watch has come through that, or this would not know how the pod went.
    site.jvm(run.application_id, "jobmanager").kill()
    ended, run = run, recovered(scene, name, run)
    assert "was killed" in next(each for each in scene.runs(name) if each.id == ended.id).error.detail

    attempts = scene.job(name).recovery_attempts
    assert drain(scene, kube, name).recovery_attempts <= attempts
    ended, run = run, recovered(scene, name, run)
    assert next(each for each in scene.runs(name) if each.id == ended.id).error.code == "pod_evicted"

    kube.stop_kubelet()
    try:
        keeps_counting(scene, name, 3)
        assert scene.job(name).state == "running"
        site.delete_pod(run.application_id, "jobmanager", "--force", "--grace-period=0")
        scene.until(name, lambda job: job.state == "unreachable" and "not heard from" in job.reason.detail)
        # For longer than it takes to prove a run dead, if a vanished pod were any proof.
        keeps_counting(scene, name, 60)
        assert (scene.job(name).state, scene.job(name).run.id) == ("unreachable", run.id)
    finally:
        kube.start_kubelet()
    recovered(scene, name, run)

    scene.client.stop(name)
    scene.assert_exactly_once(name)
    site.wait_until_nothing_is_left(scene.runs(name))


def test_with_high_availability_flink_takes_the_run_through_a_deleted_jobmanager_and_a_drain(
    stack, site, kube
):
    with Scene(stack, site.scene_folder(), cluster="ha") as scene:
        name = scene.counting(resources=SMALL)
        scene.client.start(name)
        scene.commits_more(name)
        scene.client.restart(name, timeout_s=600)
        run = scene.job(name).run
        scene.commits_more(name)

        site.delete_pod(run.application_id, "jobmanager")
        scene.until(name, "failing_over")
        assert scene.until(name, "running", 300).run.id == run.id
        scene.commits_more(name)
        scene.client.stop(name)
        scene.client.start(name)
        run = scene.job(name).run
        scene.commits_more(name)

        assert drain(scene, kube, name).state == "failing_over"
        assert scene.until(name, "running", 300).run.id == run.id
        scene.commits_more(name)

        assert len(site.objects(run.application_id, "configmaps")) > 1
        scene.client.stop(name, mode="force")
        scene.assert_exactly_once(name)
        site.wait_until_nothing_is_left(scene.runs(name))


def test_a_server_that_wakes_after_its_start_was_ended_launches_nothing_that_runs_or_stays(
    scene, stack, site
):
    name = scene.counting(resources=SMALL)
    listed = ["get", "deployments,pods,secrets,configmaps", "-n", site.namespace, "-l", "app", "-o", "name"]
    deployments = f"/apis/apps/v1/namespaces/{site.namespace}/deployments"
    version = json.loads(site.kube.kubectl("get", "--raw", deployments))["metadata"]["resourceVersion"]
    history = f"{deployments}?watch=true&resourceVersion={version}&timeoutSeconds=1"

    with holding(stack, CrashPoint.MARKED_SENT) as hold:
        scene.client.start(name, wait=False)
        hold.wait()
        scene.client.stop(name, mode="force")

    run = scene.job(name).run
    wait_for(lambda: run.id in site.kube.kubectl("get", "--raw", history), 120, "the late launch")
    wait_for(lambda: not site.kube.kubectl(*listed), 120, "it to be removed")
    assert not scene.counted(name) and not list(site.state_dir.glob(f"users/*/jobs/*/{run.id}"))
