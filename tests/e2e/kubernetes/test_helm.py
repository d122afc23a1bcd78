"""Sloth itself on Kubernetes, from the Helm chart and an image of this checkout. The long test uninstalls it."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import yaml

from sloth.client.errors import Unavailable
from sloth.toolchain import DEFAULT_FLINK
from tests.support.jars import prying_jar
from tests.support.kubernetes import stores
from tests.support.kubernetes.release import Release
from tests.support.kubernetes.sloth_image import PACKAGES_DIR, sloth_image
from tests.support.on_kubernetes import SMALL
from tests.support.scene import Scene
from tests.support.stack import Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(1500)

FROM_KAFKA = """
SET 'table.exec.state.ttl' = '1 d';
CREATE TABLE words (word STRING) WITH (
  'connector' = 'kafka', 'topic' = 'words', 'properties.bootstrap.servers' = 'kafka:9092',
  'scan.startup.mode' = 'earliest-offset', 'format' = 'csv');
CREATE TABLE nowhere (word STRING, times BIGINT) WITH ('connector' = 'blackhole');
INSERT INTO nowhere SELECT word, COUNT(*) FROM words GROUP BY word;
"""
NEXT_MIGRATION = """
from pathlib import Path

revision = "9999"
down_revision = sorted(file.name[:4] for file in Path(__file__).parent.glob("[0-9]*.py"))[-2]

def upgrade():
    pass
"""


@pytest.fixture(scope="module")
def credentials():
    with stores.Postgres() as postgres, stores.Redis() as redis:
        yield {
            "SLOTH_DATABASE_URL": postgres.create_owned_database(),
            "SLOTH_REDIS_URL": stores.for_pods(redis.url),
            "SLOTH_SECRET_KEY": stores.PASSWORD * 2,
            "SLOTH_ZOOKEEPER_LOGIN": f"sloth:{stores.PASSWORD}",
        }


@pytest.fixture(scope="module")
def release(kube, credentials):
    """Installed, with the cluster `k8s` registered. It was given `release.values`."""
    with stores.ZooKeeper() as zookeeper, Release(kube) as release:
        release.create("Secret", {"name": "own", "namespace": release.namespace}, stringData=credentials)
        release.values = {
            "image": sloth_image(kube),
            "existingSecret": "own",
            "settings": {"zookeeper": stores.for_pods(zookeeper.address), "debug_spares": 0},
            "files": {"existingClaim": "files"},
            "state": {"existingClaim": "state"},
            "jobs": {"namespaces": [release.jobs_namespace]},
            "ingress": {"enabled": True, "host": "sloth.example.com"},
            "server": {"resources": {"requests": {"memory": "1Gi"}}},
        }
        release.apply(release.values)
        release.connect()
        release.client().save_flink_version(DEFAULT_FLINK)
        release.client().save_cluster("k8s", release.cluster_spec())
        wait_for_kernels(release)
        yield release


@pytest.fixture(scope="module")
def scene(release):
    """Its jobs end with the release's namespaces."""
    return Scene(release, release.folder, cluster="k8s")


@pytest.fixture(autouse=True)
def logs_for_a_failure(release):
    yield
    print(release.logs())


def wait_for_kernels(release):
    def warm():
        return {each.host for each in client.get_system().processes if each.role == "kernel" and each.ready}

    client = release.client()
    wait_for(lambda: len(warm() & set(release.pods())) == 2, 300, "a Kernel in each Server")


def checked(scene, script, **fields):
    """A check is refused if the project's planning Kernel is slow to start, as on a busy machine."""

    def answer():
        try:
            return scene.client.check_sql(script, **fields)
        except Unavailable as error:
            assert "still starting" in str(error)

    return wait_for(answer, 400, "a planning Kernel")


@contextmanager
def a_client_keeps_calling(release, scene, name):
    """It never tries again, so one dropped request fails the test."""
    client, enough = release.client(scene.project, retry_for_s=0), threading.Event()

    def call():
        states = set()
        while not enough.wait(0.2):
            states.add(client.get_job(name).state)
            # Each time a new connection, which may go to either Server.
            httpx.get(f"{release.url}/readyz", timeout=30, trust_env=False).raise_for_status()
        return states

    with ThreadPoolExecutor() as pool:
        calling = pool.submit(call)
        try:
            yield
        finally:
            enough.set()
    assert calling.result() == {"running"}


def with_a_newer_schema(release):
    """The values of a version that has one more migration."""
    release.create("ConfigMap", {"name": "next", "namespace": release.namespace}, data={"py": NEXT_MIGRATION})
    path = f"{PACKAGES_DIR}/sloth/migrations/versions/9999_next.py"
    return release.values | {
        "extraVolumes": [{"name": "next", "configMap": {"name": "next"}}],
        "extraVolumeMounts": [{"name": "next", "mountPath": path, "subPath": "py"}],
    }


def assert_refused(release, values, words):
    before = release.pods()
    with pytest.raises(AssertionError, match=words):
        release.apply(values)
    assert release.pods() == before


def test_the_doctor_finds_no_fault_and_every_protection_in_force(release):
    findings = json.loads(release.sloth("doctor", "--json"))["findings"]

    assert [finding for finding in findings if finding["status"] != "ok"] == []
    confined = [finding["subject"] for finding in findings if finding["check"] == "confinement"]
    assert confined == ["files", "processes", "network"]


def test_the_first_administrator_logs_in_as_the_notes_say(release):
    assert "sloth reset-password chief --admin" in release.kube.helm(
        "get", "notes", "sloth", "-n", release.namespace
    )
    release.sloth("reset-password", "chief", "--admin", input=f"{stores.PASSWORD}\n")

    release.sloth(
        "login", "chief", "--url", f"http://sloth.{release.namespace}:8470", input=f"{stores.PASSWORD}\n"
    )


def test_a_script_is_checked_with_a_connector_that_the_image_bundles(scene):
    check = checked(scene, FROM_KAFKA)

    assert (check.problems, check.connectors) == ([], ["kafka"])
    assert "GroupAggregate" in check.plan


def test_a_projects_code_reaches_neither_the_pods_token_nor_its_secrets(scene, toolchain):
    attempts = {
        ("read", "/var/run/secrets/kubernetes.io/serviceaccount/token"): "denied",
        ("read", "/proc/1/environ"): "denied",
        ("list", "/srv/sloth/files"): "denied",
        ("list", "/srv/sloth/state"): "denied",
        ("connect", 8470): "denied",
        ("run", "/bin/true"): "denied",
        ("variables", stores.PASSWORD): "allowed false",
        ("scratch", "mine"): "allowed mine",
    }
    calls = ", ".join(
        f"REGEXP_REPLACE(try_to('{how}', '{what}'), '^denied.*', 'denied')" for how, what in attempts
    )
    script = f"""
        CREATE FUNCTION try_to AS 'Pry$Gently';
        CREATE TABLE o (v STRING) WITH ('connector' = 'print');
        INSERT INTO o SELECT CONCAT_WS('/', {calls})"""
    scene.client.upload_file(prying_jar(toolchain))

    assert f"'{'/'.join(attempts.values())}'" in checked(scene, script, libraries=["pry.jar"]).plan


def test_an_upgrade_with_a_wrong_setting_or_secret_replaces_no_pod(release):
    values = release.values
    release.create(
        "Secret", {"name": "keyless", "namespace": release.namespace}, stringData={"SLOTH_SECRET_KEY": ""}
    )

    assert_refused(release, values | {"jobs": {"namespaces": ["default"]}}, "could make a privileged pod")
    assert_refused(release, values | {"existingSecret": "absent"}, "has no such Secret")
    assert_refused(release, values | {"existingSecret": "keyless"}, "has no value for SLOTH_SECRET_KEY")
    assert_refused(release, values | {"settings": values["settings"] | {"log_levle": "debug"}}, "log_levle")


def test_a_job_runs_on_through_upgrades_and_uninstalling_leaves_nothing(release, scene):
    name = scene.counting(resources=SMALL)
    scene.client.start(name)
    scene.commits_more(name)
    run, old = scene.job(name).run, release.pods()
    assert list(old.values()) == [0] * 5

    with a_client_keeps_calling(release, scene, name):
        release.values["settings"] |= {"shutdown_grace_s": 50}
        release.apply(release.values)
        wait_for(lambda: not release.pods().keys() & old.keys(), 120, "the old pods to end")
        assert list(release.pods().values()) == [0] * 5
        newer = with_a_newer_schema(release)
        assert_refused(release, newer, "changes the schema, and Sloth is still running")
    assert "Traceback" not in (logs := release.logs()), logs[logs.find("Traceback") - 500 :][:4000]

    release.apply(newer | {"maintenance": True})
    wait_for(lambda: len(release.pods()) == 1, 120, "the roles to end")
    assert "--if-stopped" in release.sloth("migrate", "--help", role="maintenance")
    scene.commits_more(name)
    release.apply(newer)
    wait_for(lambda: len(release.pods()) == 5, 120, "the idle pod to end")
    deployed = json.loads(release.kube.helm("status", "sloth", "-n", release.namespace, "-o=json"))["version"]
    with pytest.raises(AssertionError, match="9999 of a newer Sloth"):
        release.kube.helm("rollback", "sloth", "1", "-n", release.namespace)
    release.kube.helm("rollback", "sloth", str(deployed), "-n", release.namespace, "--wait")

    scene.commits_more(name)
    assert scene.until(name, "running").run.id == run.id
    assert scene.client.stop(name).snapshot.path
    scene.assert_exactly_once(name)
    assert len(scene.runs(name)) == 1

    release.apply(newer)
    wait_for(lambda: not any(run.id in each for each in release.objects()), 120, "the run's objects to go")
    release.kube.helm("uninstall", "sloth", "-n", release.namespace, "--wait")
    not_the_charts = {"secret/own", "secret/keyless", "configmap/next", "configmap/kube-root-ca.crt"}
    wait_for(
        lambda: release.objects() - not_the_charts == {"serviceaccount/default"}, 120, "nothing to be left"
    )


def test_with_only_the_roles_a_sloth_outside_the_cluster_has_every_right(kube, zookeeper, redis, tmp_path):
    with Release(kube) as release, Stack(zookeeper, redis, admins=0) as stack:
        jobs = {"namespaces": [release.jobs_namespace]}
        release.apply({"rbac": {"only": True}, "serviceAccount": {"createToken": True}, "jobs": jobs})
        asking = ("get", "secret/sloth-token", "-n", release.namespace, "-o=jsonpath={.data.token}")
        login = json.loads(kube.kubectl("config", "view", "--raw", "--flatten", "-o", "json"))
        login["users"][0]["user"] = {
            "token": base64.b64decode(wait_for(lambda: kube.answer(*asking))).decode()
        }
        (kubeconfig := tmp_path / "kubeconfig").write_text(yaml.safe_dump(login))

        spec = release.cluster_spec(kubeconfig=str(kubeconfig)) | {"state_dir": str(tmp_path / "state")}
        stack.client().save_cluster("k8s", spec)
        assert release.pods() == {}
