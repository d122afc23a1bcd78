"""From Kubernetes' objects to consoles, room, bills and findings."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sloth.base.enums import JobState
from sloth.base.epoch import to_ms
from sloth.drivers.kubernetes import causes
from sloth.drivers.kubernetes.capacity import Machine, Quota, node_of, queue_of, totals_of
from sloth.drivers.kubernetes.lifecycle import Parts
from sloth.drivers.kubernetes.logs import consoles_of, line_in
from sloth.drivers.kubernetes.names import ApplicationId
from sloth.drivers.kubernetes.objects import Deployment, Pod
from sloth.drivers.kubernetes.usage import claim_of
from sloth.features.diagnosis.logic.case import Case, Holder, Place
from sloth.features.diagnosis.logic.verdict import diagnose
from sloth.features.inspection.logic.facts import Nodes
from sloth.features.inspection.logic.items import Subject
from sloth.features.inspection.logic.runner import judge
from sloth.features.metrics.logic.cluster import ClusterSample
from sloth.features.network.api_servers import api_servers_in
from sloth.features.network.own_ports import endpoints_at
from sloth.features.sizing.logic.memory import recommend_memory
from sloth.features.sizing.logic.room import Room, free_in_namespace, no_room_for_pods
from sloth.features.usage.logic.meter import Amount, Claim, Claims, Dial, read_claims
from sloth.jobs.projects.quota import Amounts, Limits
from sloth.jobs.spec.footprint import Footprint

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
RUNS = {"running": {"startedAt": NOW}}
LOOPS = {"waiting": {"reason": "CrashLoopBackOff"}}


def ended(code=1, reason="Error"):
    times = {"startedAt": NOW, "finishedAt": NOW + timedelta(seconds=9)}
    return {"terminated": {"exitCode": code, "reason": reason} | times}


def pod(state=RUNS, last=None, restarts=0, role="taskmanager", node="n1", **status):
    flink = {"name": "flink-main-container"}
    return Pod.model_validate(
        {
            "metadata": {"name": "p", "labels": {"component": role}, "creationTimestamp": NOW},
            "spec": {
                "nodeName": node,
                "containers": [flink | {"resources": {"requests": {"cpu": "250m", "memory": "1Gi"}}}],
            },
            "status": status
            | {
                "containerStatuses": [
                    flink
                    | {"image": "f:1", "state": state, "lastState": last or {}, "restartCount": restarts}
                ]
            },
        }
    )


def condition(kind, status="True", message="", reason=""):
    return {"type": kind, "status": status, "message": message, "reason": reason}


@pytest.mark.parametrize(
    ("given", "consoles"),
    [
        (pod({"waiting": {"reason": "ContainerCreating"}}), []),
        (pod(), [("p", False, False)]),
        (pod(ended()), [("p", True, False)]),
        (pod(RUNS, ended(), 1), [("p", True, True), ("p.1", False, False)]),
        (pod(ended(), ended(), 2), [("p.1", True, True), ("p.2", True, False)]),
        (pod(LOOPS, ended(), 2), [("p.2", True, True)]),
    ],
)
def test_a_container_keeps_its_name_when_the_next_one_starts(given, consoles):
    assert [(c.name, c.has_ended, c.is_previous) for c in consoles_of(None, "a/b", given)] == consoles


def test_an_adopted_jobmanager_that_is_replaced_on_a_silent_node_is_about_to_start_over():
    first = pod(role="jobmanager")
    replaced = first.model_copy(
        update={"metadata": first.metadata.model_copy(update={"deletion_timestamp": NOW})}
    )
    deployment = Deployment.model_validate({"metadata": {"name": "orders"}, "spec": {"replicas": 1}})
    parts = Parts(ApplicationId("flink", "orders", "0a1b2c3d", first.life), None, deployment, [first])

    assert not parts.is_about_to_start_over
    assert replace(parts, pods=[replaced]).is_about_to_start_over


def test_a_lines_time_is_read_in_its_nodes_zone_and_a_kubelets_complaint_is_no_line():
    assert line_in(b"1970-01-01T08:00:01.5+08:00  x\n") == (1_500_000_000, b" x\n")
    assert line_in(b"unable to retrieve container logs for containerd://1") is None


def quota(hard, used, **spec):
    return Quota.model_validate({"spec": spec, "status": {"hard": hard, "used": used}})


def machine(*conditions, **spec):
    status = {"conditions": conditions, "allocatable": {"cpu": "3500m", "memory": "8Gi"}}
    return node_of(Machine.model_validate({"metadata": {"name": "n"}, "spec": spec, "status": status}))


def sample(*quotas, config=None):
    queues = (queue_of("ads", quotas, config or {}),)
    return ClusterSample(NOW, totals_of([machine(condition("Ready"))]), queues=queues)


def test_the_tightest_quota_that_applies_to_every_pod_is_the_room():
    quotas = [
        quota({"memory": "8Gi", "limits.cpu": "8"}, {"memory": "7Gi", "limits.cpu": "2"}),
        quota({"requests.memory": "4Gi", "cpu": "4"}, {"requests.memory": "1Gi", "cpu": "500m"}),
        quota({"memory": "0"}, {"memory": "0"}, scopes=["Terminating"]),
    ]
    bursting = {"kubernetes.taskmanager.cpu.limit-factor": "4"}
    assert free_in_namespace(sample(*quotas, config=bursting), "ads") == (1024, 1.5)
    assert free_in_namespace(sample(*quotas), "unread") is None
    assert sample().queues[0].figures == {}


@pytest.mark.parametrize(
    ("quotas", "memory_mb", "cores", "lack"),
    [
        ([], 8000, 1, None),
        ([], 9000, 1, "at most 8192 MB"),
        ([quota({"memory": "2Gi"}, {"memory": "1Gi"})], 1025, 1, "leaves 1024 MB"),
        ([quota({"cpu": "1"}, {"cpu": "300m"})], 1, 0.7, None),
        ([quota({"cpu": "1"}, {"cpu": "300m"})], 1, 0.75, "leaves 0.7 cores"),
    ],
)
def test_a_second_cluster_is_refused_only_if_it_surely_cannot_fit(quotas, memory_mb, cores, lack):
    said = no_room_for_pods(sample(*quotas), "ads", Footprint(1, memory_mb, cores=cores))
    assert lack in said if lack else said is None
    assert no_room_for_pods(ClusterSample(NOW), "ads", Footprint(1, memory_mb)) is None


def test_a_job_may_grow_as_far_as_its_namespaces_quota():
    def lacking(*quotas):
        free = free_in_namespace(sample(*quotas), "ads")
        room = Room(Limits(), Amounts(), free.memory_mb, True, free.cores)
        return room.lacking(Footprint(1, 1000, cores=1), Footprint(2, 2000, cores=1.5))

    assert lacking() is None
    assert lacking(quota({"cpu": "2"}, {"cpu": "1600m"})) == "the 0.4 cores free in its namespace's quota"
    assert lacking(quota({"memory": "1Gi"}, {"memory": "1Gi"})) == "the 0 MB free in its namespace's quota"


def test_only_healthy_nodes_count_and_an_inspection_gives_advice_for_kubernetes():
    nodes = [
        machine(condition("Ready")),
        machine(condition("Ready"), unschedulable=True),
        machine(condition("Ready"), condition("DiskPressure", message="kubelet has disk pressure")),
        machine(condition("Ready", "Unknown")),
    ]
    assert [node.state for node in nodes] == ["RUNNING", "CORDONED", "UNHEALTHY", "LOST"]
    assert (totals_of(nodes)["vcores_allocatable"], nodes[3].figures) == (3.5, {})
    items = judge(Nodes(Subject(cluster="c"), nodes, have_kubelets=True), {}).items
    assert sorted(item.finding.summary for item in items) == [
        "The node n is lost.",
        "The node n is unhealthy.",
    ]
    assert "YARN" not in str(items)


def test_a_pod_is_billed_from_its_placing_to_its_end():
    assert claim_of(pod(node=""), None) is None
    assert claim_of(pod(), None) == Claim(Amount(0.25, 1024), to_ms(NOW))
    assert claim_of(pod(ended()), NOW + timedelta(seconds=30)).until_ms == to_ms(NOW) + 9000


def test_however_often_pods_are_read_the_bill_is_the_same():
    pods = [
        Claim(Amount(0.5, 1), 2000, 90_000),
        Claim(Amount(2, 1), 9000, 31_000),
        Claim(Amount(2, 1), 40_000, 95_000),
    ]
    for step_ms in (1000, 7000, 100_000):
        dial, stretches, at_ms = Dial(0, Amount(9, 9)), [], 0
        while not dial.closed:
            at_ms += step_ms
            seen = [
                p if p.until_ms <= at_ms else p._replace(until_ms=None) for p in pods if p.since_ms <= at_ms
            ]
            dial, stretch = read_claims(dial, Claims(seen, at_ms >= 95_000), at_ms)
            stretches += [stretch] if stretch else []
        assert sum(each.allocated.vcores for each in stretches) == 44 + 44 + 110
        assert not any(each.estimated for each in stretches)
        assert stretches[-1].until_ms == 95_000


def test_a_pod_that_went_while_no_admin_watched_is_estimated_until_the_next_came():
    pods = [Claim(Amount(0.5, 1), 0), Claim(Amount(2, 1), 50_000)]
    _, stretch = read_claims(Dial(10_000, Amount(2.5, 2), seen=True), Claims(pods), 70_000)
    assert (stretch.allocated.vcores, stretch.estimated) == (2.5 * 60, True)


def findings(reason, state):
    place = Place("c", "ads", holders=(Holder("big", 2**30),), has_pods=True)
    case = Case(NOW, state, reason, place, waiting_since=NOW - timedelta(seconds=20))
    return diagnose(replace(case, waiting_since=None) if state is JobState.FAILED else case).findings


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        (causes.loss(pod(ended(137, "OOMKilled"))), "pod_out_of_memory"),
        (causes.crash_loop(pod(LOOPS, ended(137, "OOMKilled"), 3)), "pod_out_of_memory"),
        (causes.loss(pod(ended(137))), "pod_killed"),
        (causes.loss(pod(ended(239))), "pod_crashed"),
        (causes.crash_loop(pod(LOOPS, ended(137), 3)), "crash_loop"),
        (causes.loss(pod(phase="Failed", reason="Evicted", message="Low on memory.")), "pod_evicted"),
        (
            causes.loss(pod(conditions=[condition("DisruptionTarget", reason="DeletionByPodGC")])),
            "pod_evicted",
        ),
        (causes.loss(pod()), "pod_deleted"),
        (causes.obstacle(pod({"waiting": {"reason": "ErrImagePull"}})), "image_unavailable"),
    ],
)
def test_a_run_that_has_lost_a_pod_is_told_how(reason, kind):
    (found,) = findings(reason, JobState.FAILED)
    assert (found.kind, "YARN" in found.advice) == (kind, False)
    need = recommend_memory(1024, [], reason.detail, {}, 0)
    assert bool(need) == (kind == "pod_out_of_memory")


def unplaced(why):
    return causes.obstacle(pod(node="", conditions=[condition("PodScheduled", "False", why)]))


def refused(why):
    return causes.refused_taskmanager("ads", f'Could not create pod p: pods "p" is forbidden: {why}')


@pytest.mark.parametrize(
    ("reason", "found"),
    [
        (unplaced("0/3 nodes are available: 3 Insufficient cpu."), [("no_node_has_room", "cluster")]),
        (
            unplaced("0/3 nodes are available: 3 node(s) had untolerated taint."),
            [("no_node_has_room", "job")],
        ),
        (refused("exceeded quota: room"), [("namespace_quota_full", "queue")]),
        (refused("violates PodSecurity"), [("pod_refused", "job")]),
        (causes.obstacle(pod({"waiting": {"reason": "ErrImagePull"}})), [("image_unavailable", "job")]),
        (causes.obstacle(pod(LOOPS, ended(), 3)), [("crash_loop", "job")]),
        (causes.loss(pod()), []),
    ],
)
def test_a_job_that_waits_for_a_pod_is_told_why(reason, found):
    assert [(each.kind, each.scope) for each in findings(reason, JobState.STARTING)] == found


def test_the_api_server_is_a_closed_port_and_a_pods_address_is_none(tmp_path):
    (file := tmp_path / "config").write_text("clusters: [{cluster: {server: 'https://api.test:6443'}}]")
    found = endpoints_at("", [*api_servers_in(str(file)), "kubernetes://prod/ads/pod"])
    assert [(each.host, each.port) for each in found] == [("api.test", 6443)]
    file.write_text("clusters: 3")
    assert api_servers_in(str(file)) == api_servers_in(str(tmp_path / "none")) == []
