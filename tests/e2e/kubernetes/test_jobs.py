"""SQL and JAR jobs on a real Kubernetes. An application is slow to start, so each test makes the most of one."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from sloth.client.errors import ClientError
from tests.e2e.jobs.test_start_and_stop import AWKWARD
from tests.support.jars import library_jar
from tests.support.kubeconfigs import empty_kubernetes
from tests.support.on_kubernetes import SMALL
from tests.support.scene import IDLE_SQL, Scene
from tests.support.spares import ready_spare
from tests.support.waiting import wait_for

SECRET = "it's a marker-4c1d: #1"


def assert_is_only_in_secrets(site, run, marker):
    objects = site.objects(run.application_id)
    assert marker not in json.dumps([each for each in objects if each["kind"] != "Secret"])
    assert marker not in str([each.info for each in psutil.process_iter(["cmdline"])])
    assert not [
        path
        for path in site.state_dir.glob("users/*/launch/**/*")
        if path.is_file() and marker.encode() in path.read_bytes()
    ]
    return site.secret_values(objects)


def test_a_script_runs_in_restricted_pods_behind_a_login_and_is_upgraded_and_rolled_back(scene, site, kube):
    scene.client.set_secret("tag", SECRET)
    sql = IDLE_SQL.replace("FROM numbers", "FROM numbers WHERE CAST(n AS STRING) <> '${secret:tag}'")
    resources = SMALL | {
        "jobmanager_cpu": 0.25,
        "taskmanager_cpu": 0.5,
        "labels": {"team": "ads"},
        "node_selector": {"kubernetes.io/hostname": kube.node_name},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
    }
    name = scene.save(sql=sql, resources=resources)
    scene.client.start(name)
    first = scene.job(name).run

    for component, cores, memory in (("jobmanager", "250m", "768Mi"), ("taskmanager", "500m", "1Gi")):
        pod = site.pod(first.application_id, component)
        spec, [flink] = pod["spec"], pod["spec"]["containers"]
        assert flink["resources"]["requests"] == {"cpu": cores, "memory": memory}
        assert (pod["metadata"]["labels"]["team"], spec["nodeSelector"]) == (
            "ads",
            resources["node_selector"],
        )
        assert "spot" in [each["key"] for each in spec["tolerations"]]
        assert spec["automountServiceAccountToken"] is (component == "jobmanager")
        assert (
            spec["securityContext"]["runAsUser"],
            flink["securityContext"]["allowPrivilegeEscalation"],
        ) == (9999, False)
    assert_is_only_in_secrets(site, first, "marker-4c1d")

    address = f"http://{site.pod(first.application_id, 'jobmanager')['status']['podIP']}:8081"
    for method, path in (("GET", "/jobs/overview"), ("GET", "/"), ("DELETE", "/cluster")):
        assert httpx.request(method, address + path, headers={"Sloth-Login": "00"}).status_code == 403
    assert not site.objects(first.application_id, "services")
    namespace, deployment = first.application_id.split("/")
    forward = kube.inside("kubectl", "-n", namespace, "port-forward", f"deployment/{deployment}", ":8081")
    with subprocess.Popen(forward, stdout=subprocess.PIPE, text=True) as forwarding:
        try:
            port = re.search(r"127.0.0.1:(\d+)", forwarding.stdout.readline())[1]
            assert first.flink_job_id in httpx.get(f"http://127.0.0.1:{port}/jobs/overview", timeout=30).text
        finally:
            forwarding.terminate()

    scene.save(name, sql=sql.replace("'1'", "'2'"), resources=resources)
    savepoint = scene.client.restart(name).snapshot
    second = scene.job(name).run
    assert (second.version, second.warm, second.restored_from) == (2, True, savepoint.path)
    assert_is_only_in_secrets(site, second, "marker-4c1d")
    scene.client.stop(name)
    site.wait_until_nothing_is_left(scene.runs(name))


def test_a_version_that_does_not_come_up_is_rolled_back_with_no_gap_or_repeat(scene, site):
    name = scene.counting(resources=SMALL)
    scene.client.start(name)
    scene.commits_more(name)

    scene.jar("Broken", name=name, resources=SMALL)
    error = scene.client.restart(name, check=False, timeout_s=600).error

    assert (error.code, "Broken was told to fail" in error.detail) == ("rolled_back", True), error
    assert scene.job(name).run.version == 1
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
    site.wait_until_nothing_is_left(scene.runs(name))


def test_on_flink_1_20_a_job_gets_its_arguments_and_files_and_stays_down_when_its_deployment_is_deleted(
    scene, site, kube, toolchain
):
    report, options = scene.folder / "report.json", {f"echo.{n}": text for n, text in enumerate(AWKWARD)}
    kube.flink_image("1.20.5")  # It has the official name, which is the default.
    scene.client.save_flink_version("1.20.5")
    scene.client.upload_file(library_jar(toolchain, "1.20.5"))
    scene.client.write_file("shipped.txt", "阈值=5".encode())
    files = {"libraries": ["shout.jar"], "ship_files": ["shipped.txt"]}
    scene.client.set_secret("key", SECRET)
    hidden = {"echo.hidden": "${secret:key}", "containerized.taskmanager.env.TOKEN": "${secret:key}"}
    hidden["env.java.opts.taskmanager"] = """-Dhosts=*.corp -Djson='{"a": 1}'"""
    name = scene.jar(
        "Echo",
        f"file://{report}",
        *AWKWARD,
        flink="1.20.5",
        config=options | hidden,
        resources=SMALL,
        **files,
    )

    scene.client.start(name)
    run = scene.job(name).run
    assert any(b"marker-4c1d" in each for each in assert_is_only_in_secrets(site, run, "marker-4c1d"))
    assert json.loads(report.read_text()) == {
        "args": AWKWARD,
        "config": options | {"echo.hidden": SECRET},
        "library": True,
        "shipped": "阈值=5",
    }
    taskmanager = site.jvm(run.application_id, "taskmanager")
    assert taskmanager.environ()["TOKEN"] == SECRET
    assert {"-Dhosts=*.corp", '-Djson={"a": 1}'} <= set(taskmanager.cmdline())
    assert Path(f"/proc/{taskmanager.pid}/cwd/shipped.txt").read_text() == "阈值=5"

    kube.kubectl("delete", "deployment", "-n", *run.application_id.split("/"))
    job = scene.until(name, "stopped")
    assert (job.reason.code, job.next_recovery_at) == ("ended_outside", None)
    site.wait_until_nothing_is_left([run])


def test_a_bounded_job_finishes_and_a_main_that_fails_beside_its_job_says_why(scene, site):
    bounded = scene.counting(limit=30, resources=SMALL)
    scene.client.start(bounded)
    scene.until(bounded, "finished")
    assert scene.counted(bounded) == list(range(1, 31))

    failing = scene.jar(
        "Afterwards", scene.folder, "throws-while-it-runs", resources=SMALL, recovery={"enabled": False}
    )
    scene.client.start(failing, check=False)
    reason = scene.until(failing, "failed").reason
    assert (reason.code, "main()" in reason.detail) == ("program_failed", True), reason
    site.wait_until_nothing_is_left([*scene.runs(bounded), *scene.runs(failing)])


def test_a_start_takes_a_warm_cluster_of_its_own_namespace(scene, site):
    scene.client.set_warm_pool("k8s", [{"user": site.namespace, "resources": SMALL}])
    warm = ready_spare(scene.client, "k8s")
    name = scene.counting(resources=SMALL)
    scene.client.start(name)
    scene.client.set_warm_pool("k8s", [])

    run = scene.job(name).run
    assert (run.warm, run.application_id) == (True, warm.application_id)
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
    listed = ["get", "deployments,pods,secrets,configmaps", "-n", site.namespace, "-l", "app", "-o", "name"]
    wait_for(lambda: not site.kube.kubectl(*listed), 120, "every application to go")


def test_each_project_runs_in_its_own_namespace_and_one_without_is_refused(stack, site, kube):
    with (
        Scene(stack, site.scene_folder(), "apart") as own,
        Scene(stack, site.scene_folder(), "apart") as other,
    ):
        namespace = site.add_namespace(f"{site.name}-own")
        listed = [
            {"name": namespace, "projects": [own.project]},
            {"name": site.namespace, "projects": ["default"]},
        ]
        site.register(stack, "apart", pods={"namespaces": listed})
        with pytest.raises(ClientError, match=f"{other.project} has no namespace on cluster apart"):
            other.client.start(other.save(sql=IDLE_SQL))

        (site.state_dir / "users" / "someone-else").mkdir(parents=True)
        own.client.start(name := own.save(sql=IDLE_SQL, resources=SMALL))
        run = own.job(name).run
        assert run.application_id.startswith(f"{namespace}/")
        pod = site.pod(run.application_id, "jobmanager")["metadata"]["name"]
        assert kube.kubectl("exec", "-n", namespace, pod, "--", "ls", site.state_dir / "users").split() == [
            namespace
        ]


def test_the_login_can_change_under_a_running_job_but_not_to_where_the_job_is_unknown(stack, site, tmp_path):
    def login(**changes):
        answer = stack.http.put("/clusters/moving", json=site.cluster_spec(pods=changes))
        return answer.json().get("kubernetes", {}).get("context") or answer.json()["detail"]

    config = yaml.safe_load(site.kubeconfig.read_text())
    first, kubeconfig = config["current-context"], tmp_path / "kubeconfig"
    config["contexts"].append(config["contexts"][0] | {"name": "second"})
    kubeconfig.write_text(yaml.safe_dump(config))
    assert login(kubeconfig=str(kubeconfig)) == first
    with Scene(stack, site.scene_folder(), cluster="moving") as scene, empty_kubernetes(tmp_path) as other:
        scene.client.start(name := scene.save(sql=IDLE_SQL, resources=SMALL))
        run = scene.job(name).run

        kubeconfig.write_text(yaml.safe_dump(config | {"current-context": "second"}))
        assert login(kubeconfig=str(kubeconfig)) == first
        assert f"a Kubernetes without {run.application_id}" in login(kubeconfig=other)
        assert login(kubeconfig=str(kubeconfig), context="second") == "second"

        assert scene.client.stop(name).snapshot.path
        assert len(scene.runs(name)) == 1


def test_registration_names_each_permission_that_is_missing(stack, site, kube):
    bare = site.add_namespace(f"{site.name}-bare")
    kube.kubectl("delete", "rolebinding", f"{site.name}-flink", "-n", bare)
    kube.kubectl("create", "namespace", closed := f"{site.name}-closed")
    site.namespaces.append(closed)
    listed = [
        {"name": bare, "projects": ["a"]},
        {"name": closed, "projects": ["b"]},
        {"name": site.namespace, "projects": ["c"], "service_account": "nobody"},
    ]

    answer = stack.http.put("/clusters/lacking", json=site.cluster_spec(pods={"namespaces": listed}))

    detail = answer.json()["detail"]
    assert answer.status_code == 422
    assert re.search(
        rf"Sloth may not get, list, create, delete deployments; .* in the namespace {closed}\.", detail
    )
    assert re.search(
        rf"The service account flink may not get, list, watch, create, delete pods; .* {bare}\.", detail
    )
    assert f"no service account nobody in a namespace {site.namespace}" in detail
    for change, cause in (({"context": "nope"}, "nope"), ({"kubeconfig": "/nowhere"}, "No such file")):
        answer = stack.http.put("/clusters/lacking", json=site.cluster_spec(pods=change))
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    assert stack.http.get("/clusters/lacking").status_code == 404
