"""The Helm chart, as Helm renders it without a cluster. tests/e2e/kubernetes/test_helm.py installs it."""

import os
import subprocess
import tomllib

import pytest
import yaml

from sloth.base.settings import Settings
from sloth.drivers.kubernetes import rights
from sloth.drivers.kubernetes.names import INSTALLATION_LABEL, REST_PORT
from tests.e2e.deploy.nginx import DEPLOY, conda_program

pytestmark = pytest.mark.services

CHART = DEPLOY / "helm/sloth"
LEAST = {
    "image": "sloth:1",
    "existingSecret": "own",
    "settings": {"zookeeper": "zookeeper:2181"},
    "files": {"existingClaim": "files"},
    "jobs": {"namespaces": ["ads", "123"]},
}
ONLY_ROLES = {"rbac": {"only": True}, "jobs": LEAST["jobs"]}
CREDENTIALS = [name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)]


def helm(*arguments, values):
    command = [
        conda_program("kubernetes-helm", "bin/helm"),
        *arguments,
        CHART,
        "-n",
        "platform",
        "--values=-",
    ]
    environment = {"KUBECONFIG": os.devnull}
    return subprocess.run(
        command, input=yaml.safe_dump(values), env=environment, capture_output=True, text=True, timeout=60
    )


def rendered(values):
    done = helm("template", "sloth", values=values)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def refusal(values):
    done = helm("template", "sloth", values=values)
    assert done.returncode
    return done.stderr


def pods(objects):
    templates = [each["spec"]["template"] for each in objects if each["kind"] in ("Deployment", "Job")]
    return {pod["spec"]["containers"][0]["name"]: pod for pod in templates}


def granted(objects):
    """By who has them, and where."""
    roles = {(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]): o for o in objects}
    found = {}
    for binding in (each for each in objects if "roleRef" in each):
        where, role = binding["metadata"].get("namespace"), binding["roleRef"]
        for subject in binding["subjects"]:
            found.setdefault((subject.get("namespace"), subject["name"], where), set()).update(
                rights.Right(verb, resource, group)
                for rule in roles[role["kind"], where, role["name"]]["rules"]
                for verb in rule["verbs"]
                for resource in rule["resources"]
                for group in rule["apiGroups"]
            )
    return found


@pytest.mark.parametrize("values", [LEAST, ONLY_ROLES])
def test_helm_finds_no_fault(values):
    done = helm("lint", "--strict", values=values)

    assert done.returncode == 0, done.stdout


def test_the_chart_names_this_version():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]

    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


@pytest.mark.parametrize("values", [LEAST, ONLY_ROLES])
def test_the_roles_grant_exactly_what_the_driver_asks_for(values):
    expected = {
        ("platform", "sloth", None): set(rights.IN_THE_CLUSTER),
        ("platform", "sloth", rights.NODE_LEASES): set(rights.ON_NODE_LEASES),
    }
    for namespace in values["jobs"]["namespaces"]:
        expected["platform", "sloth", namespace] = set(rights.IN_EACH_NAMESPACE)
        expected[namespace, "flink", namespace] = set(rights.OF_A_JOB)

    assert granted(rendered(values)) == expected


def test_with_only_the_roles_nothing_runs_and_a_user_can_have_them():
    objects = rendered(
        ONLY_ROLES | {"rbac": {"only": True, "extraSubjects": [{"kind": "User", "name": "ops"}]}}
    )

    assert {each["kind"] for each in objects if "Role" not in each["kind"]} == {
        "ServiceAccount",
        "NetworkPolicy",
    }
    assert granted(objects)[None, "ops", "ads"] == set(rights.IN_EACH_NAMESPACE)


def test_credentials_come_only_from_the_secret_and_the_chart_makes_none():
    objects = rendered(LEAST)

    assert not {"Secret", "ConfigMap"} & {each["kind"] for each in objects}
    assert sorted(pods(objects)) == ["admin", "migration", "server", "worker"]
    for pod in pods(objects).values():
        [container] = pod["spec"]["containers"]
        assert [each["name"] for each in container["env"] if "value" in each] == ["SLOTH_CONFIG", "HOME"]
        written = tomllib.loads(pod["metadata"]["annotations"]["sloth-settings"])
        assert written.keys() & CREDENTIALS == {"files_url"}
        assert written["files_url"].startswith("/")


def test_a_credential_among_the_values_is_refused_without_being_shown():
    variables = [{"name": f"SLOTH_{name.upper()}", "value": "hunter2"} for name in CREDENTIALS]
    for change in ({"settings": dict.fromkeys(CREDENTIALS, "hunter2")}, {"extraEnv": variables}):
        said = refusal(LEAST | change)

        assert [name for name in CREDENTIALS if f"Secret, as SLOTH_{name.upper()}." not in said] == []
        assert "hunter2" not in said


def test_every_missing_value_is_named_at_once():
    said = refusal({"ingress": {"enabled": True}})

    for name in (
        "image",
        "existingSecret",
        "settings.zookeeper",
        "either files.existingClaim",
        "ingress.host",
    ):
        assert f"Set {name} " in said


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (LEAST | {"jobs": {"namespaces": ["platform"]}}, "could read Sloth's secrets"),
        (ONLY_ROLES | {"jobs": {"namespaces": ["platform"]}}, "could read Sloth's secrets"),
        (LEAST | {"jobs": {"namespaces": ["kube-system"]}}, "Kubernetes' own"),
        ({"rbac": {"only": True}}, "jobs.namespaces"),
        (LEAST | {"files": {"url": "sftp://me:hunter2@host/files"}}, "SLOTH_FILES_URL"),
        (LEAST | {"settings": {"port": 80}}, "sets port itself"),
        (LEAST | {"server": {"replica": 3}}, "replica"),
    ],
)
def test_a_harmful_or_misspelt_value_is_refused(values, words):
    assert words in refusal(values)


def test_settings_of_every_type_reach_the_pods_and_a_server_has_time_for_its_grace():
    settings = LEAST["settings"] | {
        "shutdown_grace_s": 120.5,
        "max_file_bytes": 2**32,
        "oidc_creates_users": False,
        "oidc_scopes": 'a "b" c\\',
        "catalog_folders": {"sales": ["/data/lake"]},
    }
    ingress = {"enabled": True, "host": "sloth.example.com", "tlsSecret": "tls"}
    server = pods(rendered(LEAST | {"settings": settings, "ingress": ingress}))["server"]

    read = Settings(**tomllib.loads(server["metadata"]["annotations"]["sloth-settings"]))
    assert read.model_dump(mode="json", include=set(settings)) == settings
    assert read.public_url == "https://sloth.example.com"
    assert server["spec"]["terminationGracePeriodSeconds"] > 5 + 10 + read.shutdown_grace_s


def test_by_default_a_server_has_time_for_the_default_grace():
    waited_s = pods(rendered(LEAST))["server"]["spec"]["terminationGracePeriodSeconds"]

    assert waited_s > 5 + 10 + Settings.model_fields["shutdown_grace_s"].default


def test_only_the_rest_port_of_a_job_is_open_beyond_its_namespace():
    own = {"matchExpressions": [{"key": INSTALLATION_LABEL, "operator": "Exists"}]}
    rules = [{"from": [{"podSelector": own}]}, {"ports": [{"protocol": "TCP", "port": REST_PORT}]}]

    policies = [each["spec"] for each in rendered(LEAST) if each["kind"] == "NetworkPolicy"]
    assert policies == [{"podSelector": own, "policyTypes": ["Ingress"], "ingress": rules}] * 2


def test_maintenance_leaves_one_idle_pod_and_migrates_nothing():
    objects = rendered(LEAST | {"maintenance": True})

    assert list(pods(objects)) == ["maintenance"]
    assert [each["spec"]["replicas"] for each in objects if each["kind"] == "Deployment"] == [1]
