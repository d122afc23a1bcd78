"""Logs, metrics, usage, diagnosis, resizing and quotas on a real Kubernetes. Each test makes the most of one job."""

import contextlib
import json
import re
import signal
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime

import httpx
import pytest
from sqlalchemy import select

from sloth.client.errors import ClientError
from sloth.drivers.kubernetes import rights
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.console_writer import position_in
from sloth.jobs.store.run_tables import LogRunRow
from tests.e2e.features.sizing.sized import ADAPTIVE, QUICKLY, assert_nothing_lost_or_repeated, fed
from tests.support.on_kubernetes import SMALL
from tests.support.scene import IDLE_SQL
from tests.support.stack import Stack
from tests.support.waiting import wait_for

SECRET = "hunter2-of-the-pods"
FRACTIONS = SMALL | {"jobmanager_cpu": 0.5, "taskmanager_cpu": 0.75}
OFTEN = {"log_interval_s": 2, "sample_interval_s": 2, "meter_interval_s": 2, "autopilot_interval_s": 3}


@pytest.fixture(scope="module")
def stack(zookeeper, redis, site):
    settings = OFTEN | {"log_bytes_per_s": 5_000_000, "unreachable_after_s": 10, "death_margin_s": 0}
    with Stack(zookeeper, redis, workers=1, **settings) as stack:
        site.register(stack)
        yield stack


@contextlib.contextmanager
def resource_quota(site, **hard):
    metadata = {"name": "room", "namespace": site.namespace}
    site.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}})
    try:
        read = ("get", "resourcequota", "room", "-n", site.namespace, "-o", "jsonpath={.status.used}")
        wait_for(lambda: site.kube.kubectl(*read), 60, "the quota to be counted")
        yield
    finally:
        site.kube.kubectl("delete", "resourcequota", "room", "-n", site.namespace)


@contextlib.contextmanager
def no_worker(stack):
    """Whatever is stored meanwhile has been read by the Admin."""
    (worker,) = stack.of_kind("worker")
    worker.freeze()
    try:
        # It may have been frozen with SQLite's only write lock.
        while not can_write(stack):
            worker.process.send_signal(signal.SIGCONT)
            wait_for(lambda: can_write(stack), 30, "the Worker's transaction to end")
            worker.freeze()
        yield
    finally:
        worker.process.send_signal(signal.SIGCONT)


def can_write(stack):
    with contextlib.closing(sqlite3.connect(stack.home / "sloth.db", timeout=2)) as database:
        with contextlib.suppress(sqlite3.OperationalError):
            return bool(database.execute("BEGIN IMMEDIATE"))
        return False


def order(scene, *orders):
    (draft := scene.folder / "draft").write_text("\n".join(orders))
    draft.rename(scene.folder / "orders")
    wait_for(lambda: not (scene.folder / "orders").exists(), 300, "the job to take its orders")


def logged(scene, name, text, **filters):
    return wait_for(lambda: list(scene.client.list_logs(name, q=text, **filters)), 60, f"{text!r} in the log")


def finding(scene, name, kind):
    def found():
        return next((each for each in scene.client.diagnose(name).findings if each.kind == kind), None)

    return wait_for(found, 90, f"the finding {kind}")


def is_followed(stack, container):
    with stack.database.read() as session:
        row = session.scalars(select(LogContainerRow).filter_by(name=container)).one()
        return position_in(row).cursor.followed_until_ms


def name_of(pod):
    return pod["metadata"]["name"]


def test_every_line_is_kept_once_through_a_rotation_and_the_death_of_pods(scene, site, stack):
    client = scene.client
    client.set_secret("word", SECRET)
    config = {"restart-strategy.type": "fixed-delay", "restart-strategy.fixed-delay.attempts": "9"}
    name = scene.jar("Talking", scene.folder / "orders", "${secret:word}", resources=SMALL, config=config)
    client.start(name, timeout_s=600)
    application = scene.job(name).run.application_id
    first = name_of(site.pod(application, "taskmanager"))

    order(scene, "warn careful with WORD", "print +I[row, WORD]", "trace printed trace")
    (trace,) = logged(scene, name, "printed trace")
    (warning,), (row,) = logged(scene, name, "careful with"), logged(scene, name, "+I[row")
    assert (warning.level, warning.container, warning.file) == ("warn", first, "taskmanager.log")
    assert "IllegalStateException: a warning\n\tat Talking.obey" in warning.message
    assert (row.file, trace.file, trace.level) == ("taskmanager.out", "taskmanager.out", "error")
    assert "Caused by: java.lang.IllegalStateException: the cause" in trace.message
    assert not list(client.list_logs(name, q=SECRET))

    # The kubelet begins a new file within 10 s of the old one's passing 10 MiB, while lines keep coming.
    order(scene, "flood 9500")
    logged(scene, name, "flood 9499 ")
    wait_for(lambda: is_followed(stack, first), 60, "a Worker to follow the log")
    order(scene, "print through the stream")
    logged(scene, name, "through the stream")
    order(scene, "flood 600")
    ticks = []

    def rotated():
        ticks.append(f"tick {len(ticks)};")
        order(scene, f"print {ticks[-1]}")
        return "Starting" not in site.kube.kubectl("logs", first, "-n", site.namespace, "--limit-bytes=20000")

    wait_for(rotated, 60, "the log to be rotated")
    order(scene, "print after the rotation")
    logged(scene, name, "after the rotation")
    assert [each.message for each in client.list_logs(name) if each.gap] == []
    printed = [
        e.message for e in client.list_logs(name, order="oldest", container=first, file="taskmanager.out")
    ]
    assert [int(each.split()[1]) for each in printed if each.startswith("flood")] == [
        *range(9500),
        *range(600),
    ]
    assert [each for each in printed if each.startswith("tick")] == ticks

    with no_worker(stack):
        order(scene, "print my last words", "halt 3")
        assert [each.container for each in logged(scene, name, "my last words")] == [first]
        order(scene, "print the second is up")
        second = site.delete_pod(application, "taskmanager")
        logged(scene, name, "SIGTERM", container=second)
        order(scene, "print the third is up")
        third = name_of(site.pod(application, "taskmanager"))
        site.jvm(application, "taskmanager").kill()
        logged(scene, name, "the third is up", container=third)
        order(scene, "print the fourth is up")
        scene.until(name, "running")
        jobmanager = name_of(site.pod(application, "jobmanager"))
        client.stop(name)
        logged(scene, name, "the fourth is up")
        logged(scene, name, "Shutting", container=jobmanager)
    site.wait_until_nothing_is_left(scene.runs(name))
    wait_for(lambda: is_collected(stack, scene.runs(name)[0]), 60, "the run's logs to be closed")
    entries = list(client.list_logs(name))
    assert [each.message for each in entries if each.gap] == []
    assert len([each for each in entries if re.search("my last words|is up$", each.message)]) == 4
    roles = {each.name: each.role for each in client.list_log_containers(name)}
    assert (roles[jobmanager], roles[third]) == ("jobmanager", "taskmanager")


def is_collected(stack, run):
    with stack.database.read() as session:
        return not (row := session.get(LogRunRow, run.id)) or row.files_read


def test_a_jobmanager_that_crashes_at_its_start_leaves_its_log(scene, site):
    options = {"env.java.opts.jobmanager": "-XX:+NoSuchOption"}
    name = scene.save(sql=IDLE_SQL, resources=SMALL, config=options)
    with pytest.raises(ClientError):
        scene.client.start(name, timeout_s=120)
    said = logged(scene, name, "Unrecognized VM option", file="jobmanager.out")
    assert [each.container.count(".") for each in said] == [0]
    assert "JobManager pod" in finding(scene, name, "pod_crashed").summary
    site.wait_until_nothing_is_left(scene.runs(name))


def test_a_job_that_gets_no_pod_is_told_why(scene, site, stack):
    def waits_for(kind, **spec):
        name = scene.save(sql=IDLE_SQL, **{"resources": SMALL} | spec)
        scene.client.start(name, wait=False)
        found = finding(scene, name, kind)
        with contextlib.suppress(ClientError):  # A start without an image may have failed already.
            scene.client.stop(name, mode="force")
        site.wait_until_nothing_is_left(scene.runs(name))
        return found

    scene.client.set_thresholds({"waiting_for_resources.after_s": 1})
    unplaced = waits_for("no_node_has_room", resources=SMALL | {"node_selector": {"disk": "none"}})
    assert (unplaced.rule, unplaced.scope) == ("waiting_for_resources", "job")
    with resource_quota(site, **{"requests.memory": "500Mi"}):
        full = waits_for("namespace_quota_full")
    assert (full.scope, full.evidence["namespace"]) == ("queue", site.namespace)
    site.register(stack, "bare", pods={"images": {"2.2": "registry.invalid/flink:2.2"}})
    assert "kubernetes.images" in waits_for("image_unavailable", cluster="bare").advice
    assert scene.client.get_usage(cluster=["k8s"]).totals.vcore_hours == 0


def test_a_job_is_measured_billed_and_resized_within_its_quotas(scene, site, stack):
    client = scene.client
    site.register(stack, "reporting", reporters={"prometheus": {"ports": "9250"}})
    name = scene.counting(cluster="reporting", resources=FRACTIONS)
    client.save_project(scene.project, quota={"vcores": 2, "memory_mb": 3200})
    larger = {"external-resources": "more", "external-resource.more.amount": "8"}
    for refused in (
        {"resources": FRACTIONS | {"taskmanager_cpu": 1.6}},
        {"config": {"taskmanager.cpu.cores": "1.6"}},
        {"config": {"taskmanager.memory.process.size": "3g"}},
        {"config": {"slotmanager.redundant-taskmanager-num": "2"}},
        {"config": larger | {"external-resource.more.kubernetes.config-key": "cpu"}},
        {"config": {"kubernetes.taskmanager.cpu.amount": "4"}},
    ):
        with pytest.raises(ClientError, match=r"quota|kubernetes\.taskmanager"):
            client.start(scene.save(sql=IDLE_SQL, **{"resources": FRACTIONS} | refused))

    with resource_quota(site, **{"requests.memory": "3Gi", "requests.cpu": "4"}):
        client.start(name, timeout_s=600)
        run = scene.job(name).run
        pods = [site.pod(run.application_id, each) for each in ("jobmanager", "taskmanager")]
        assert [pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] for pod in pods] == [
            "500m",
            "750m",
        ]
        for pod in pods:
            exposed = httpx.get(f"http://{pod['status']['podIP']}:9250/", timeout=30, trust_env=False).text
            assert f'sloth_job="{name}"' in exposed

        def figures():
            with contextlib.suppress(ClientError):
                found = client.get_job_metrics(name).figures
                return found["input_rate"] and found["cpu_cores"] and found["checkpoints_completed"]

        wait_for(figures, 90, "the job's figures")
        (namespace,) = (cluster := client.get_cluster_metrics("reporting")).queues
        assert (namespace.name, namespace.figures["vcores_allocated"]) == (site.namespace, 1.25)
        assert namespace.figures["memory_allocated_bytes"] == 1792 * 2**20
        assert ([node.state for node in cluster.nodes], cluster.problems) == (["RUNNING"], [])
        assert "memory_allocated_bytes" not in cluster.figures
        history = client.get_cluster_metric_history("reporting", queue=site.namespace)
        assert "vcores_limit" in history.model_dump_json()
        assert f'sloth_queue_vcores_limit{{cluster="reporting",queue="{site.namespace}"}} 4.0' in (
            stack.http.get(f"{stack.url}/metrics").text
        )
        assert client.diagnose(name).samples
        inspection = client.run_inspection(all_projects=True).model_dump_json()
        assert "how busy its nodes are" in inspection
        assert not re.search("YARN|NodeManager", inspection)

        stack.leader().end(signal.SIGKILL)
        stack.revive()
        stack.leader()
        client.stop(name)
    site.wait_until_nothing_is_left([run])
    latest = datetime.now(UTC)
    usage = wait_for(
        lambda: not (it := client.get_usage(job=[name])).metered_until and it, 60, "the last reading"
    )
    ended = scene.runs(name)[0].ended_at
    began = [datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) for pod in pods]

    def core_hours(until, slack_s):
        held_s = [(until - at).total_seconds() + slack_s for at in began]
        return (0.5 * held_s[0] + 0.75 * held_s[1]) / 3600

    assert core_hours(ended, -5) < usage.totals.vcore_hours < core_hours(latest, 2)
    assert (usage.totals.estimated_vcore_hours, usage.totals.used_vcore_hours > 0) == (0, True)


def test_a_resize_goes_in_place_or_by_a_restart_that_knows_when_two_clusters_cannot_fit(scene, site):
    client, resources = scene.client, FRACTIONS | {"slots_per_taskmanager": 2}
    name = fed(
        scene, "behind", "shape=chain rate=130 sleep-ms=20", ADAPTIVE, parallelism=2, resources=resources
    )
    client.start(name, timeout_s=600)
    scene.commits_more(name)
    client.set_autopilot(name, **QUICKLY | {"max_parallelism": 4, "scale_down_after_s": 3600})

    def resized():
        return next((each for each in client.list_resizes(name) if each.status == "succeeded"), None)

    assert wait_for(resized, 300, "the autopilot to act").method == "in_place"
    client.set_autopilot(name, "off")
    assert len(site.pods(scene.job(name).run.application_id, "taskmanager")) == 2

    with resource_quota(site, **{"requests.memory": "3Gi"}):
        resize = client.resize(name, parallelism=2, taskmanager_memory="1200m", timeout_s=400)
        assert (resize.steps[1].kind, resize.steps[1].outcome) == ("prepare", "refused")
        assert f"the quota of the namespace {site.namespace} leaves 256 MB" in resize.steps[1].error.detail
    (pod,) = site.pods(scene.job(name).run.application_id, "taskmanager")
    assert pod["spec"]["containers"][0]["resources"]["requests"]["memory"] == "1200Mi"
    scene.commits_more(name)
    client.stop(name)
    assert_nothing_lost_or_repeated(scene, name)
    site.wait_until_nothing_is_left(scene.runs(name))


def test_a_restarted_container_and_a_warm_cluster_have_their_logs_and_their_bills(scene, site, stack):
    site.register(stack, "available", high_availability={})
    client, name = scene.client, scene.counting(cluster="available", resources=FRACTIONS)
    client.start(name, timeout_s=600)
    application = scene.job(name).run.application_id
    pod = name_of(site.pod(application, "jobmanager"))
    site.jvm(application, "jobmanager").kill()
    wait_for(lambda: list(client.list_logs(name, container=f"{pod}.1")), 120, "the next container's log")
    scene.commits_more(name)
    scene.until(name, "running", 300)
    client.restart(name, timeout_s=600)
    assert scene.job(name).run.warm
    client.stop(name)
    site.wait_until_nothing_is_left(runs := scene.runs(name))

    wait_for(lambda: all(is_collected(stack, run) for run in runs), 120, "the runs' logs to be closed")
    starts = [each.container for each in client.list_logs(name, q="JVM Options:", file="jobmanager.log")]
    assert (len(starts), starts[1:]) == (3, [f"{pod}.1", pod])
    assert [each.message for each in client.list_logs(name) if each.gap] == []
    wait_for(lambda: not client.get_usage(job=[name]).metered_until, 60, "the last reading")
    billed = {each.run: each for each in client.get_usage(job=[name], group_by=["run", "queue"]).items}
    assert billed.keys() == {None, *(run.id for run in runs)}
    assert all(each.vcore_hours and not each.queue for each in billed.values())


def test_the_doctor_names_what_is_missing(site, stack):
    def doctor():
        command = [sys.executable, "-m", "sloth", "doctor", "--json"]
        done = subprocess.run(command, env=stack.env, capture_output=True, text=True, timeout=180)
        return {
            each["check"]: each for each in json.loads(done.stdout)["findings"] if each["subject"] == "k8s"
        }

    found = doctor()
    assert {each["status"] for each in found.values()} == {"ok"}, found
    assert found["cluster_capacity"]["detail"] == "Ready nodes: 1 of 1."
    with contextlib.ExitStack() as undo:
        undo.callback(site.grant, rights.IN_EACH_NAMESPACE, site.namespace, "sloth")
        site.grant([r for r in rights.IN_EACH_NAMESPACE if r.resource != "pods/log"], site.namespace, "sloth")
        assert (
            doctor()["cluster_rights"]["detail"]
            == f"Sloth may not get pods/log in the namespace {site.namespace}."
        )
        for path in (site.kubeconfig, site.state_dir):
            undo.callback(path.rename(path.with_name(f"{path.name}.away")).rename, path)
        found = doctor()
    checks = ("cluster", "cluster_kubeconfig", "cluster_state_volume")
    assert [found[check]["status"] for check in checks] == ["broken"] * 3
