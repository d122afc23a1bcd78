"""What the command sends and shows for Kubernetes clusters and their jobs."""

import json
from pathlib import Path

import pytest

from sloth.client.specs.project_files import read_project
from sloth.jobs.spec.cluster import ClusterSpec
from tests.support.scripted_server import AT, job, page, problem

DEPLOYMENT = "sloth-" + "0a" * 16
POD = """\
apiVersion: v1
kind: Pod
metadata:
  annotations: {scrape: "true", since: 2026-01-31, at: 1:30}
spec:
  securityContext: {runAsUser: 9999, runAsNonRoot: true}
  volumes:
    - {name: keys, secret: {secretName: "010", defaultMode: 0440}}
"""
TEMPLATE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"annotations": {"scrape": "true", "since": "2026-01-31", "at": "1:30"}},
    "spec": {
        "securityContext": {"runAsUser": 9999, "runAsNonRoot": True},
        "volumes": [{"name": "keys", "secret": {"secretName": "010", "defaultMode": 0o440}}],
    },
}
SPEC = {
    "kind": "kubernetes",
    "flink": "1.20",
    "state_dir": "s3://state/sloth",
    "kubernetes": {
        "kubeconfig": "/etc/sloth/kubeconfig",
        "context": "prod",
        "namespaces": [{"name": "ads", "projects": ["ads", "reports"]}, {"name": "rest", "projects": ["*"]}],
        "images": {"1.20": "registry/flink:1.20"},
        "pod_template": TEMPLATE,
    },
    "s3": {
        "endpoint": "http://s3:8333",
        "key": {"access_key": "OWN"},
        "job_keys": [{"access_key": "JOBS", "user": "ads"}, {"access_key": "JOBS", "user": "rest"}],
    },
    "high_availability": {},
}
FLAGS = """
    --kubeconfig /etc/sloth/kubeconfig --context prod --namespace ads=ads --namespace rest=* --namespace ads=reports
    --flink 1.20 --image 1.20=registry/flink:1.20 --pod-template pod.yaml --high-availability
    --state-dir s3://state/sloth --s3-endpoint http://s3:8333 --s3-key OWN --s3-job-key ads=JOBS --s3-job-key rest=JOBS
"""
PODS = {
    "jobmanager_cpu": 0.5,
    "node_selector": {"pool": "010"},
    "tolerations": [
        {"key": "dedicated", "value": "flink", "effect": "NoSchedule"},
        {"key": "example.com/spot", "operator": "Exists"},
    ],
    "labels": {"team": "no"},
}
ADMIN = {"kind": "user", "name": "me", "admin": True, "roles": {}}


def cluster(spec=SPEC):
    own = {"name": "k8s", "etag": '"1"', "url": "https://api:6443", "recoveries_paused": False, "strays": []}
    return ClusterSpec.model_validate(spec).model_dump(mode="json") | own


def sent(server):
    return json.loads([each for each in server.seen if each.method == "PUT"][-1].body)


@pytest.fixture
def put(cli, server):
    Path("pod.yaml").write_text(POD)
    server.will(cluster())
    return lambda *words, **how: cli("cluster", "put", "k8s", *words, **how)


def test_options_describe_a_cluster_and_its_pod_template_keeps_its_types(put, server):
    put(*FLAGS.split(), "--keep-secrets")
    assert sent(server) == SPEC


def test_each_secret_key_is_read_once_from_standard_input(put, server):
    put(*FLAGS.split(), stdin="own secret\r\njobs' secret\r\n")
    s3 = sent(server)["s3"]
    assert [key["secret_key"] for key in (s3["key"], *s3["job_keys"])] == [
        "own secret",
        *["jobs' secret"] * 2,
    ]


def test_too_few_secret_keys_change_nothing(put, server):
    assert "The secret key of JOBS is empty" in put(*FLAGS.split(), stdin="own\n", exits=2).stderr
    assert not server.seen


def test_state_on_s3_needs_no_key(put, server):
    put("--namespace", "ads=ads", "--state-dir", "s3://state")
    assert sent(server)["s3"] == {}


def test_a_folder_is_on_a_claim(put, server):
    put(
        "--namespace", "ads=ads", "--state-dir", "/state", "--state-claim", "flink", "--service-account", "jm"
    )
    assert sent(server)["kubernetes"] == {
        "namespaces": [{"name": "ads", "projects": ["ads"], "service_account": "jm"}],
        "state_volume": {"persistentVolumeClaim": {"claimName": "flink"}},
    }


def test_a_shown_spec_can_be_put_back_with_or_without_new_secret_keys(cli, put, server):
    server.will(cluster(), ADMIN, cluster())
    Path("k8s.yaml").write_text(cli("cluster", "show", "k8s", "--spec").stdout)
    put("k8s.yaml")
    assert sent(server) == SPEC
    put("k8s.yaml", "--ask-secrets", stdin="a\nb\n")
    assert sent(server)["s3"]["key"]["secret_key"] == "a"


def test_a_cluster_is_shown_with_its_namespaces(cli, server):
    server.will(cluster(SPEC | {"warm_pool": [{"user": "ads"}]}))
    shown = " ".join(cli("cluster", "show", "k8s").stdout.split())
    for part in (
        "Context: prod",
        "S3 key: OWN",
        "HA: Kubernetes",
        "ads flink ads, reports",
        "FLINK NAMESPACE",
    ):
        assert part in shown


def test_a_pool_needs_a_namespace_unless_there_is_only_one(cli, server):
    server.will(cluster())
    assert "one of those of k8s: ads, rest" in cli("cluster", "pool", "k8s", "--count", 2, exits=2).stderr
    cli("cluster", "pool", "k8s", "--count", 2, "--namespace", "rest")
    assert sent(server) == {"warm_pool": [{"count": 2, "user": "rest"}]}
    server.will(
        cluster(SPEC | {"s3": None, "kubernetes": {"namespaces": [{"name": "a", "projects": ["*"]}]}})
    )
    cli("cluster", "pool", "k8s", "--count", 1)
    assert sent(server) == {"warm_pool": [{"count": 1, "user": "a"}]}


def test_a_run_sends_its_pods_settings(cli, server):
    Path("a.sql").write_text("SELECT 1")
    server.will(problem(404, "not_found"), problem(422, "invalid_request"))
    flags = "--jobmanager-cpu 0.5 --node-selector pool=010 --label team=no --toleration dedicated=flink:NoSchedule"
    cli("run", "a.sql", *flags.split(), "--toleration", "example.com/spot", exits=1)
    assert sent(server)["resources"] == PODS


def test_a_job_shows_its_pods_settings_and_its_spec_reads_back(cli, server):
    server.will(job(spec={"sql": "x", "resources": PODS}))
    assert "dedicated=flink:NoSchedule, example.com/spot\n" in cli("job", "show", "orders").stdout
    Path("job.yaml").write_text(cli("job", "show", "orders", "--spec").stdout)
    [read] = read_project([Path("job.yaml")]).jobs.values()
    assert read.spec.resources.model_dump(exclude_defaults=True) == PODS


@pytest.mark.parametrize(("suffix", "ended"), [("", None), ("@1a2b3c4d", None), ("", AT)])
def test_a_live_run_shows_how_to_forward_its_port_and_none_shows_a_pods_address(cli, server, suffix, ended):
    absent = dict.fromkeys(["restored_from", "error", "started_at"]) | {"flink_job_id": "f" * 32}
    run = {"id": "r1", "version": 1, "cluster": "k8s", "adopted": False, "created_at": AT, "ended_at": ended}
    place = {"application_id": f"ads/{DEPLOYMENT}{suffix}", "flink_url": "kubernetes://k8s/ads/pod"}
    server.will(job(run=absent | run | place))
    shown = cli("job", "show", "orders").stdout
    assert (f"kubectl --namespace ads port-forward deployment/{DEPLOYMENT} 8081 " in shown) == (not ended)
    assert "kubernetes://" not in shown


@pytest.mark.parametrize(
    ("container", "short"),
    [
        (f"{DEPLOYMENT}-7d9c6b5f4-x7k2p", "jm-x7k2p"),
        (f"{DEPLOYMENT}-7d9c6b5f4-x7k2p.2", "jm-x7k2p.2"),
        (f"{DEPLOYMENT}-taskmanager-1-2", "tm-1-2"),
        ("container_e01_1700000000000_0001_01_000002", "01_000002"),
        ("other-taskmanager-1-2", "other-taskmanager-1-2"),
    ],
)
def test_a_log_line_names_its_container_in_short(cli, server, container, short):
    entry = {
        "id": "1",
        "at": AT,
        "level": "info",
        "message": "m",
        "container": container,
        "file": "flink.log",
    }
    entry |= {"run_id": "r1", "role": "jobmanager", "logger": None, "shared": False, "gap": False}
    server.will(page([entry]).body | {"follow_cursor": "c", "total_is_exact": True})
    assert f" {short}/flink.log  m" in cli("job", "logs", "orders").stdout
