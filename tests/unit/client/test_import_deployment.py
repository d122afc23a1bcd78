"""`sloth import` of the Flink Kubernetes Operator's resources."""

import copy
import json
from pathlib import Path

import pytest
import yaml

from sloth.client.specs.project_files import read_project

ORDERS = Path(__file__).parent / "manifests/orders.yaml"
TEXT = ORDERS.read_text("utf-8")
WRITTEN = yaml.safe_load(TEXT)
SPEC = {
    "name": "orders",
    "jar": {
        "file": "orders-1.4.jar",
        "main_class": "com.acme.Orders",
        "args": ["--topic", "订单", "--rate", "1.10"],
    },
    "flink": "1.20",
    "parallelism": 4,
    "resources": {
        "jobmanager_memory": "2048m",
        "taskmanager_memory": "4g",
        "slots_per_taskmanager": 2,
        "jobmanager_cpu": 0.5,
        "taskmanager_cpu": 2,
        "node_selector": {"pool": "streaming"},
        "tolerations": [{"key": "dedicated", "operator": "Equal", "value": "flink", "effect": "NoSchedule"}],
        "labels": {"team": "ads"},
    },
    "config": {
        "state.backend.type": "rocksdb",
        "execution.checkpointing.interval": "1 min",
        "execution.checkpointing.unaligned.enabled": "true",
        "containerized.master.env.REGION": "010",
        "containerized.taskmanager.env.REGION": "010",
        "containerized.taskmanager.env.MALLOC_ARENA_MAX": "2",
    },
}
HELM = f"""---
# Source: orders/templates/empty.yaml
---
# Source: orders/templates/account.yaml
kind: ServiceAccount
metadata:
  name: flink
  labels: {{chart: one, chart: two}}
---
kind: CustomResourceDefinition
spec: {"{properties: " * 40}{{}}{"}" * 40}
---
# Source: orders/templates/deployment.yaml
{TEXT}
---
kind: Secret
data: {{password: !!binary bWFya2Vy}}
"""


def stored():
    """As the API server has it."""
    found = copy.deepcopy(WRITTEN)
    found["metadata"] |= {
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(WRITTEN)},
        "finalizers": ["flinkdeployments.flink.apache.org/finalizer"],
        "generation": 2,
        "managedFields": [{"fieldsV1": {"f:spec": {".": {}, "f:job": {"f:args": {}}}}, "manager": "kubectl"}],
    }
    found["spec"]["podTemplate"]["metadata"]["creationTimestamp"] = None
    found["spec"]["job"]["savepointTriggerNonce"] = None
    found["status"] = {
        "error": None,
        "jobStatus": {"upgradeSavepointPath": "s3://old/savepoints/savepoint-9"},
    }
    return found


def listed(*items):
    return {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": list(items)}


def small(name="a", namespace="", job=None, **spec):
    fields = {"flinkVersion": "v2_2", "job": {"jarURI": "local:///a.jar"} | (job or {})} | spec
    return {"kind": "FlinkDeployment", "metadata": {"name": name, "namespace": namespace}, "spec": fields}


def pod(**spec):
    return {"podTemplate": {"spec": spec}}


def variables(*env):
    return pod(containers=[{"name": "flink-main-container", "env": list(env)}])


@pytest.fixture
def imported(cli):
    def run(manifest, *flags):
        result = cli("import", "--json", *flags, stdin=yaml.safe_dump(manifest))
        return json.loads(result.stdout), result.stderr

    return run


FORMS = {
    "by hand": TEXT,
    "from Windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "kubectl's YAML": yaml.safe_dump(stored()),
    "kubectl's JSON": json.dumps(stored(), indent=4),
    "JSON with tabs": json.dumps(stored(), indent="\t"),
    "a List": yaml.safe_dump(listed({"kind": "Service"}, stored())),
    "a List in JSON": json.dumps(listed(stored())),
    "from Helm": HELM,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_spec_from_a_file_and_from_a_pipe(cli, form):
    Path("in.yaml").write_bytes(content := FORMS[form].encode())
    for words in (["-f", "in.yaml"], ["in.yaml"], ["-f", "-"], ["-"], []):
        assert json.loads(cli("import", "--json", *words, stdin=content).stdout) == SPEC


def test_apply_reads_what_is_printed(cli):
    Path("job.yaml").write_text(cli("import", "-f", ORDERS, "--cluster", "k8s").stdout, "utf-8")
    [job] = read_project([Path("job.yaml")]).jobs.values()
    assert job.spec.model_dump(include={"cluster", "flink", "config"}) == {
        "cluster": "k8s",
        "flink": "1.20",
        "config": SPEC["config"],
    }
    assert job.spec.resources.of_pods == {
        name: SPEC["resources"][name] for name in job.spec.resources.of_pods
    }


def test_everything_that_is_left_out_is_named_once(cli):
    notes = cli("import", stdin=json.dumps(stored())).stderr
    left_out = """
        spec.image spec.imagePullPolicy spec.serviceAccount spec.mode spec.restartNonce spec.ingress
        spec.logConfiguration job.autoscaler.enabled, job.autoscaler.target.utilization savepoints.interval_s.
        high-availability.type app=orders (prometheus.io/scrape) (fetch) DB_PASSWORD fluentbit
        spec.podTemplate.spec.volumes spec.jobManager.replicas spec.taskManager.resource.ephemeralStorage
        /opt/flink/usrlib/orders-1.4.jar spec.job.upgradeMode spec.job.state streaming
        (app.kubernetes.io/managed-by) node.kubernetes.io/unreachable state.checkpoints.dir state.savepoints.dir
        s3://old/savepoints/savepoint-9.
    """
    assert [word for word in left_out.split() if notes.split().count(word) != 1] == []
    assert "start orders --restore-path s3://old/savepoints/savepoint-1 --allow-dropped-state" in notes
    assert "managedFields" not in notes and "last-applied" not in notes


@pytest.mark.parametrize(
    ("written", "memory"),
    [
        ("2048m", "2048m"),
        ("2G", "2g"),
        ("2 gb", "2g"),
        ("2Gi", "2g"),
        ("1.5Gi", "1536m"),
        ("1536MiB", "1536m"),
        ("1.5G", "1431m"),
        ("2e9", "1908m"),
        (2**31, "2g"),
    ],
)
def test_memory_is_read_as_the_operator_reads_it(imported, written, memory):
    spec, _ = imported(small(taskManager={"resource": {"memory": written}}))
    assert spec["resources"] == {"taskmanager_memory": memory}


def test_requests_beat_the_older_field_and_limits_fill_their_gaps(imported):
    resources = {"requests": {"cpu": "500m"}, "limits": {"cpu": 2, "memory": "3Gi"}}
    spec, notes = imported(small(jobManager={"resource": {"cpu": 4}, "resources": resources}))
    assert spec["resources"] == {"jobmanager_memory": "3g", "jobmanager_cpu": 0.5}
    assert "spec.jobManager.resource is left out" in notes and "limits.cpu is left out" in notes


def test_nested_options_are_flattened_and_those_for_pods_become_resources(imported):
    options = {
        "taskmanager": {"numberOfTaskSlots": 3, "memory": {"process.size": "3g"}},
        "parallelism": {"default": 5},
        "pipeline.object-reuse": True,
        "classloader.parent-first-patterns.additional": ["a.", "b."],
        "kubernetes.taskmanager": {
            "cpu": {"amount": 1.5},
            "labels": {"team": "ads"},
            "node-selector": "pool:a",
            "tolerations": [{"key": "spot", "operator": "Exists"}],
        },
    }
    spec, _ = imported(small(flinkConfiguration=options))
    assert (spec["parallelism"], spec["config"]) == (
        5,
        {"pipeline.object-reuse": "true", "classloader.parent-first-patterns.additional": "a.;b."},
    )
    assert spec["resources"] == {
        "taskmanager_memory": "3g",
        "slots_per_taskmanager": 3,
        "taskmanager_cpu": 1.5,
        "node_selector": {"pool": "a"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "labels": {"team": "ads"},
    }


def test_replicas_beat_the_parallelism(imported):
    slots = {"taskmanager.numberOfTaskSlots": "4"}
    spec, notes = imported(
        small(job={"parallelism": 2}, taskManager={"replicas": 3}, flinkConfiguration=slots)
    )
    assert spec["parallelism"] == 12 and "The parallelism 2 is left out" in notes


def test_the_taskmanagers_place_is_the_jobs(imported):
    shared = pod(nodeSelector={"pool": "steady", "zone": "a"})
    spec, notes = imported(small(**shared, taskManager=pod(nodeSelector={"pool": "spot"})))
    assert spec["resources"] == {"node_selector": {"pool": "spot", "zone": "a"}}
    assert "loses: the node selector pool=steady." in notes and "had: the node selector pool=spot." in notes


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"flinkVersion": "v1_17"}, "needs Flink 1.20 or newer"),
        ({"flinkVersion": "latest"}, "latest is not a version"),
        ({"job": {"jarURI": None}}, "There is no jarURI"),
        (
            {"job": {"jarURI": "https://me:marker@repo/x/b%2B1.jar?token=marker"}},
            "beside the spec as b-1.jar",
        ),
        ({"job": {"args": ["/opt/flink/usrlib/a.sql"]}}, "arguments name /opt/flink/usrlib/a.sql"),
        ({"job": {"args": ["--password", "marker"]}}, "written out in jar.args"),
        ({"job": {"upgradeMode": "stateless"}}, "--restore none"),
        ({"job": {"paralelism": 2}}, "spec.job.paralelism is left out. Sloth does not know"),
        ({"flinkConfiguration": {"s3.secret-key": "marker"}}, "s3.secret-key is left out. The cluster's s3"),
        ({"flinkConfiguration": {"db.password": "marker"}}, "written out in db.password"),
        ({"flinkConfiguration": {"execution.savepoint.path": "/sp"}}, "--restore-path /sp"),
        ({"flinkConfiguration": {"kubernetes.secrets": "a:/a"}}, "kubernetes.secrets is left out"),
        ({"flinkConfiguration": {"scheduler-mode": "reactive"}}, "only in standalone mode"),
        ({"flinkConfiguration": {"a.b": "1", "a": {"b": "2"}}}, "a.b is given twice"),
        (pod(affinity={"nodeAffinity": {}}), "spec.podTemplate.spec.affinity is left out"),
        (pod(tolerations=[{"operator": "Exists"}]), "toleration of every taint is left out"),
        (pod(tolerations=[{"key": "a", "tolerationSeconds": 9}]), "tolerationSeconds is left out"),
        (
            variables({"name": "IP", "valueFrom": {"fieldRef": {}}}),
            "IP is left out. It comes from a fieldRef",
        ),
        (variables({"name": "URL", "value": "http://$(IP)"}), "comes from another variable"),
        (variables({"name": "HADOOP_USER_NAME", "value": "etl"}), "decides who it runs as"),
    ],
)
def test_what_needs_a_look_is_said_without_any_password(imported, changes, note):
    _, notes = imported(small(**changes))
    assert note in notes and "marker" not in notes


def test_the_last_of_a_repeated_key_counts_as_for_kubectl(cli):
    result = cli("import", "--json", stdin=TEXT + "    parallelism: 8\n")
    assert json.loads(result.stdout)["parallelism"] == 8 and "gives it again" in result.stderr


def test_the_options_beat_the_resource(imported):
    spec, notes = imported(small(), "--name", "b", "--flink", "1.20", "--cluster", "k8s")
    assert spec == {"name": "b", "jar": {"file": "a.jar"}, "cluster": "k8s", "flink": "1.20"}
    assert "--flink wins" in notes


def test_of_many_resources_each_job_is_printed_and_each_other_is_accounted_for(cli):
    session = small("shared")
    del session["spec"]["job"]
    items = [small("a", "dev"), session, {"kind": "Service", "metadata": {"name": "ui"}}, small("a", "prod")]
    result = cli("import", stdin=json.dumps(listed(*items)), exits=1)
    assert [spec["name"] for spec in yaml.safe_load_all(result.stdout)] == ["dev-a", "prod-a"]
    for said in ("Note on prod-a:", "left out: Service ui.", "FlinkDeployment shared makes no spec"):
        assert said in result.stderr


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "FlinkDeployment", "spec": {"flinkVersion": "v2_2"}}, "it is a session cluster"),
        ({"kind": "FlinkSessionJob", "spec": {"job": {}}}, "it runs on a session cluster"),
        (small(job={"entryClass": "org.apache.flink.client.python.PythonDriver"}), "PyFlink"),
        (small(job={"parallelism": "many"}), "spec.job.parallelism"),
        (small(job={"args": "--day 1"}), "spec.job.args"),
        (small(taskManager={"resource": {"memory": 2048}}), "taskmanager_memory"),
        (small(taskManager={"resource": {"cpu": "lots"}}), "taskmanager_cpu"),
        ({"kind": "Deployment", "metadata": {"name": "jm"}}, "no FlinkDeployment, only Deployment jm"),
        (listed(), "There is no FlinkDeployment."),
        ("kind: FlinkDeployment\nspec:\n  image: {{ .Values.image }}\n", "`helm template`"),
        ("a: [", "line 1"),
        ("a: &a [*a]", "aliases"),
        ("[" * 5000, "nested more than"),
        ("", "is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_makes_no_spec_gets_one_line_and_no_output(cli, given, message):
    result = cli("import", "-f", "-", stdin=given if isinstance(given, str) else json.dumps(given), exits=1)
    [error] = result.stderr.splitlines()
    assert message in error and result.stdout == ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.yaml --name b", "Put --name before the file"),
        ("-f a.yaml -- flink run a.jar", "Give either"),
        ("--name b -", "--name is for one job"),
    ],
)
def test_wrong_usage_is_explained(cli, line, message):
    assert message in cli("import", *line.split(), stdin=json.dumps([small(), small("b")]), exits=2).stderr
