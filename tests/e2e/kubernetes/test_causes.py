"""What Kubernetes does to a pod is said in words, while a start still waits or as soon as it has failed."""

import json

import pytest

from sloth.toolchain import DEFAULT_FLINK
from tests.support.on_kubernetes import SMALL
from tests.support.scene import IDLE_SQL, Scene
from tests.support.waiting import wait_for

GREEDY = "-XX:+AlwaysPreTouch -Xms2g -Xmx2g"


def comes_to_say(scene, name, code, *words):
    def says(job):
        return job.reason.code == code and all(word in job.reason.detail for word in words)

    return scene.until(name, says, 180)


def is_cleared_away(scene, site, name):
    if "stop" in scene.job(name).actions:
        scene.client.stop(name, mode="force")
    site.wait_until_nothing_is_left(scene.runs(name))


@pytest.fixture
def elsewhere(stack, site):
    """A scene on a cluster that the test registers with its own changes."""
    with Scene(stack, site.scene_folder(), cluster="changed") as own:
        yield own


def test_an_image_that_cannot_be_pulled_is_named_and_stops_no_running_job(stack, site, kube, elsewhere):
    site.register(stack, "changed")
    running = elsewhere.save(sql=IDLE_SQL, resources=SMALL)
    elsewhere.client.start(running)
    run = elsewhere.job(running).run
    site.register(stack, "changed", pods={"images": {DEFAULT_FLINK: "127.0.0.1:1/flink:absent"}})

    error = elsewhere.client.restart(running, check=False).error
    assert (error.code, "flink:absent cannot be pulled" in error.detail) == ("image_unavailable", True), error
    assert (elsewhere.job(running).state, elsewhere.job(running).run.id) == ("running", run.id)
    is_cleared_away(elsewhere, site, running)

    elsewhere.client.start(name := elsewhere.save(sql=IDLE_SQL, resources=SMALL), wait=False)
    comes_to_say(elsewhere, name, "image_unavailable", "flink:absent cannot be pulled", "refused")
    is_cleared_away(elsewhere, site, name)

    site.register(stack, "changed", pods={"images": {"2.2": kube.flink_image("1.20.5")}})
    error = elsewhere.client.start(name, check=False).error
    assert (error.code, "flink-dist-1.20.5.jar" in error.detail) == ("image_unavailable", True), error
    is_cleared_away(elsewhere, site, name)


def test_a_start_for_which_no_node_has_room_says_so_and_ends_at_its_deadline(scene, site):
    name = scene.save(sql=IDLE_SQL, resources=SMALL | {"jobmanager_cpu": 100})

    operation = scene.client.start(name, timeout_s=30, wait=False)

    comes_to_say(scene, name, "waiting_for_queue", "No node has room for the JobManager", "Insufficient cpu")
    error = scene.client.wait(operation, check=False).error
    assert (error.code, "No node has room" in error.detail) == ("deadline_exceeded", True), error
    is_cleared_away(scene, site, name)


def test_a_full_quota_is_named_for_either_pod_and_the_job_runs_once_it_is_raised(stack, site, elsewhere):
    def allow(memory):
        metadata = {"name": "team", "namespace": namespace}
        site.apply(
            {
                "apiVersion": "v1",
                "kind": "ResourceQuota",
                "metadata": metadata,
                "spec": {"hard": {"requests.memory": memory}},
            }
        )

    namespace = site.add_namespace(f"{site.name}-quota")
    site.register(stack, "changed", pods={"namespaces": [{"name": namespace, "projects": ["*"]}]})
    allow("100Mi")
    name = elsewhere.save(sql=IDLE_SQL, resources=SMALL)

    operation = elsewhere.client.start(name, wait=False)

    comes_to_say(
        elsewhere, name, "waiting_for_queue", f"quota of the namespace {namespace} is full", "JobManager"
    )
    allow("1Gi")
    comes_to_say(
        elsewhere, name, "waiting_for_queue", "is full, so the TaskManager", "limited: requests.memory=1Gi"
    )
    allow("2Gi")
    elsewhere.client.wait(operation)
    is_cleared_away(elsewhere, site, name)


def test_a_pod_that_runs_out_of_memory_is_named_with_what_to_raise(scene, site):
    name = scene.save(sql=IDLE_SQL, resources=SMALL, config={"env.java.opts.jobmanager": GREEDY})
    error = scene.client.start(name, check=False).error
    assert (error.code, "ran out of memory at its limit of 768Mi" in error.detail) == ("pod_failed", True), (
        error
    )

    scene.save(name, sql=IDLE_SQL, resources=SMALL, config={"env.java.opts.taskmanager": GREEDY})
    scene.client.start(name, wait=False)
    comes_to_say(
        scene, name, "pod_failed", "TaskManager pod", "out of memory", "resources.taskmanager_memory"
    )
    is_cleared_away(scene, site, name)


def test_a_jobmanager_in_a_crash_loop_fails_its_start_with_its_last_words(stack, site, elsewhere):
    site.register(stack, "changed", high_availability={"attempts": 3})
    name = elsewhere.save(
        sql=IDLE_SQL, resources=SMALL, config={"env.java.opts.jobmanager": "-XX:NoSuchFlag"}
    )

    error = elsewhere.client.start(name, check=False).error

    assert error.code == "pod_failed"
    assert "is in a crash loop" in error.detail and "NoSuchFlag" in error.detail, error
    is_cleared_away(elsewhere, site, name)


def test_a_template_that_kubernetes_refuses_or_cannot_mount_is_quoted(stack, site, elsewhere):
    site.register(stack, "changed", pods={"pod_template": {"spec": {"nodeSelecter": {}}}})
    name = elsewhere.save(sql=IDLE_SQL, resources=SMALL)
    error = elsewhere.client.start(name, check=False).error
    assert (error.code, "nodeSelecter" in error.detail) == ("submission_refused", True), error

    mount = {"name": "flink-main-container", "volumeMounts": [{"name": "keys", "mountPath": "/keys"}]}
    template = {
        "spec": {"containers": [mount], "volumes": [{"name": "keys", "secret": {"secretName": "absent"}}]}
    }
    site.register(stack, "changed", pods={"pod_template": template})
    elsewhere.client.start(name, wait=False)
    comes_to_say(elsewhere, name, "pod_failed", "cannot be started", 'secret "absent" not found')
    is_cleared_away(elsewhere, site, name)
    assert not site.kube.kubectl("get", "secrets,configmaps", "-n", site.namespace, "-l", "app", "-o", "name")


def test_a_volume_that_is_not_the_servers_storage_runs_no_job(stack, site, elsewhere):
    site.register(stack, "changed", pods={"state_volume": {"emptyDir": {}}})
    name = elsewhere.save(sql=IDLE_SQL, resources=SMALL)

    error = elsewhere.client.start(name, check=False).error

    assert (error.code, "Its state_volume lacks" in error.detail) == ("storage_unreachable", True), error
    is_cleared_away(elsewhere, site, name)


def test_a_taskmanager_that_is_evicted_or_killed_is_a_failover_with_that_cause(scene, site, kube):
    def failovers():
        return [event.reason.detail for event in scene.client.list_events(name) if event.type == "failover"]

    name = scene.counting(resources=SMALL)
    scene.client.start(name)
    run = scene.job(name).run
    scene.commits_more(name)

    pod = site.pod(run.application_id, "taskmanager")["metadata"]["name"]
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    kube.kubectl(
        "create",
        "--raw",
        f"/api/v1/namespaces/{site.namespace}/pods/{pod}/eviction",
        "-f",
        "-",
        input=eviction,
    )
    comes_to_say(scene, name, "pod_evicted", pod, "was evicted")
    evicted = wait_for(failovers, 120, "the eviction's event")
    assert "was evicted" in evicted[0]
    scene.until(name, "running")
    scene.commits_more(name)

    site.jvm(run.application_id, "taskmanager").kill()
    assert comes_to_say(scene, name, "pod_failed", "was killed").state == "failing_over"
    wait_for(lambda: len(failovers()) > len(evicted), 120, "the kill's event")
    assert "was killed" in failovers()[0]
    assert scene.until(name, "running").run.id == run.id
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
