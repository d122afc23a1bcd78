"""State on a real S3, for a session cluster."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.scene import IDLE_SQL, Scene
from tests.support.seaweedfs import KEY
from tests.support.services import Flink
from tests.support.waiting import wait_for

STATE_IN_FILES = {"execution.checkpointing.data-inline-threshold": "0"}
"""Flink would put so little state into `_metadata` itself."""


@contextmanager
def scene_on_s3(stack, flink, seaweedfs, folder):
    """Its state is under `scene.project` in the bucket."""
    with Scene(stack, folder, cluster=f"s3-{folder.name[-20:].replace('_', '-')}") as scene:
        state_dir = f"s3://{seaweedfs.bucket}/{scene.project}"
        stack.register(scene.cluster, flink, state_dir=state_dir, s3=seaweedfs.settings())
        yield scene
    for job in scene.client.list_jobs():
        wait_for(lambda job=job: stack.http.delete(scene.path(job.name)).is_success, 60, "the job to go")
    wait_for(lambda: stack.http.delete(f"/clusters/{scene.cluster}").is_success, 60, "the cluster to go")


def doctor(stack, cluster):
    command = [sys.executable, "-m", "sloth", "doctor", "--json"]
    done = subprocess.run(command, env=stack.env, capture_output=True, text=True, timeout=120)
    assert KEY["secret_key"] not in done.stdout + done.stderr
    return {each["check"]: each for each in json.loads(done.stdout)["findings"] if each["subject"] == cluster}


def test_a_job_resumes_from_s3_and_what_it_no_longer_needs_is_removed(sloth, seaweedfs, tmp_path):
    with (
        Flink(s3_options=seaweedfs.flink_options(KEY)) as flink,
        scene_on_s3(sloth, flink, seaweedfs, tmp_path) as scene,
    ):
        client, name = scene.client, scene.counting(savepoints={"keep": 1}, config=STATE_IN_FILES)
        read = sloth.http.get(f"/clusters/{scene.cluster}")
        sloth.register(scene.cluster, flink, **{field: read.json()[field] for field in ("state_dir", "s3")})

        client.start(name)
        scene.commits_more(name)
        first = client.stop(name).snapshot
        client.start(name)
        assert scene.job(name).run.restored_from == first.path
        scene.commits_more(name)
        assert any("/chk-" in each for each in seaweedfs.objects(scene.project))
        last = client.stop(name).snapshot

        scene.assert_exactly_once(name)
        assert last.path.startswith(f"s3://{seaweedfs.bucket}/{scene.project}/jobs/")
        old = f"{scene.project}/jobs/{scene.job(name).id}/{scene.runs(name)[-1].id}"
        wait_for(lambda: not seaweedfs.objects(old), 60, "the first run's folder to go")
        assert len(seaweedfs.objects(last.path.split("/", 3)[3])) > 1
        assert f"{last.path.split('/', 3)[3]}/_metadata" in seaweedfs.objects(scene.project)

    stored = b"".join(file.read_bytes() for file in sloth.home.glob("sloth.db*")).decode("latin-1")
    assert KEY["secret_key"] not in read.text + sloth.http.get("/audit").text + sloth.logs() + stored


@pytest.mark.parametrize(
    ("bucket", "key", "said"),
    [
        ("absent", KEY, "S3 has no bucket absent."),
        ("state", KEY | {"access_key": "mistyped"}, "does not know the access key mistyped"),
        ("state", KEY | {"secret_key": "mistyped-marker"}, "does not accept the secret key"),
    ],
)
def test_a_wrong_bucket_or_key_is_refused_at_registration(sloth, flink, seaweedfs, bucket, key, said):
    spec = flink.cluster_spec | {"state_dir": f"s3://{bucket}/sloth", "s3": seaweedfs.settings(key=key)}
    answer = sloth.http.put("/clusters/mistaken", json=spec)
    assert (answer.status_code, said in answer.json()["detail"]) == (422, True), answer.text
    assert "marker" not in answer.text
    assert sloth.http.get("/clusters/mistaken").status_code == 404


@pytest.mark.long
def test_an_endpoint_that_does_not_answer_is_named_by_the_registration_and_by_the_doctor(
    sloth, flink, seaweedfs, tmp_path
):
    with socket.socket() as unheard, scene_on_s3(sloth, flink, seaweedfs, tmp_path) as scene:
        assert doctor(sloth, scene.cluster)["cluster_state_dir"]["status"] == "ok"
        assert seaweedfs.objects(scene.project) == []
        unheard.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        spec = flink.cluster_spec | {"state_dir": "s3://state/x", "s3": seaweedfs.settings(endpoint=endpoint)}

        answer = sloth.http.put(f"/clusters/{scene.cluster}", json=spec).raise_for_status().json()

        assert f"Cannot use the S3 at {endpoint}" in answer["warning"]
        finding = doctor(sloth, scene.cluster)["cluster_state_dir"]
        assert (finding["status"], endpoint in finding["detail"]) == ("broken", True)


@pytest.mark.long
def test_a_cluster_without_the_plugin_fails_the_start_and_says_what_to_do(sloth, flink, seaweedfs, tmp_path):
    with scene_on_s3(sloth, flink, seaweedfs, tmp_path) as scene:
        for name in (scene.save(sql=IDLE_SQL), scene.counting()):
            error = scene.client.start(name, check=False).error
            assert "no plugin for s3:// paths. Copy flink-s3-fs-presto" in error.detail


@pytest.mark.long
def test_a_cluster_whose_own_key_is_denied_says_so(sloth, seaweedfs, tmp_path):
    with (
        Flink(s3_options=seaweedfs.flink_options(seaweedfs.new_key("elsewhere"))) as flink,
        scene_on_s3(sloth, flink, seaweedfs, tmp_path) as scene,
    ):
        name = scene.save(sql=IDLE_SQL)
        scene.client.start(name)
        assert "403" in scene.client.savepoint(name, check=False).error.detail
