"""A job that runs as the cluster's user can write to the shared jars. Here the test does it in that job's place."""

import uuid

import httpx
import pytest

from sloth.client.errors import ClientError
from tests.support import on_yarn
from tests.support.on_yarn import SMALL
from tests.support.scene import IDLE_SQL, Scene
from tests.support.stack import YarnStack
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.long, pytest.mark.yarn]


@pytest.fixture
def state_dir(yarn):
    """Its own, so that no other test gets the changed jars."""
    state_dir = f"{yarn.state_dir}-{uuid.uuid4().hex[:8]}"
    yield state_dir
    hdfs(yarn, "DELETE", httpx.URL(state_dir).path, "DELETE", recursive="true")


@pytest.fixture
def scene(zookeeper, redis, yarn, state_dir, tmp_path):
    with YarnStack(zookeeper, redis) as stack:
        stack.register("yarn", yarn, state_dir=state_dir)
        with Scene(stack, tmp_path, cluster="yarn") as own:
            yield own


def hdfs(yarn, method, path, operation, content=None, **params):
    params |= {"op": operation, "user.name": yarn.user}
    url = f"{yarn.namenode_url}/webhdfs/v1{path}"
    answer = httpx.request(method, url, params=params, content=content, follow_redirects=True, timeout=60)
    return answer.raise_for_status()


def status(yarn, path):
    found = hdfs(yarn, "GET", path, "GETFILESTATUS").json()["FileStatus"]
    return {key: found[key] for key in ("length", "modificationTime", "owner", "permission")}


def csv_jar(yarn, copy):
    return next(f"{copy}/lib/{name}" for name in on_yarn.hdfs_listing(yarn, f"{copy}/lib") if "csv" in name)


def change_unseen(yarn, path):
    """The first entry's time is not read by Java, so only the check can keep this jar from running."""
    before, content = status(yarn, path), bytearray(hdfs(yarn, "GET", path, "OPEN").content)
    content[10] ^= 1
    hdfs(yarn, "PUT", path, "CREATE", bytes(content), overwrite="true", permission=before["permission"])
    hdfs(yarn, "PUT", path, "SETTIMES", modificationtime=before["modificationTime"])
    assert status(yarn, path) == before


def cached_on_the_node(yarn):
    return set(yarn.folder.glob("**/containers/filecache/*/flink-csv*.jar"))


def test_a_changed_jar_is_not_run_and_the_next_start_gets_a_new_copy(scene, yarn, state_dir):
    def start_and_stop():
        """Both the JobManager and the TaskManager have passed the check."""
        scene.client.start(name)
        scripts = yarn.folder.glob(f"**/appcache/{scene.job(name).run.application_id}/*/launch_container.sh")
        assert ["sloth_sha" in script.read_text() for script in scripts] == [True, True]
        scene.client.stop(name, mode="force")

    shared, of_other_tests = f"{httpx.URL(state_dir).path}/shared", cached_on_the_node(yarn)
    name = scene.save(sql=IDLE_SQL, resources=SMALL)
    start_and_stop()
    (first,) = on_yarn.hdfs_listing(yarn, shared)
    jar = csv_jar(yarn, f"{shared}/{first}")
    modes = [status(yarn, path)["permission"] for path in (f"{shared}/{first}", f"{shared}/{first}/lib", jar)]
    assert modes == ["555", "555", "444"]

    # An earlier release left its copy writable.
    sealed = status(yarn, jar)
    for path in (f"{shared}/{first}", jar):
        hdfs(yarn, "PUT", path, "SETPERMISSION", permission="755")
    start_and_stop()
    assert status(yarn, jar) == sealed

    # As on a node that has not fetched the jar yet.
    (cached,) = cached_on_the_node(yarn) - of_other_tests
    cached.unlink()
    change_unseen(yarn, jar)
    # The words are the Kernel's or the container's, as the Server or the Admin hears of the end first.
    with pytest.raises(ClientError, match=r"shared Flink jars .* Start the job again"):
        scene.client.start(name)
    (refused,) = on_yarn.applications_of(yarn, scene.stack, scene.runs(name)[0])
    assert "not those that Sloth uploaded" in refused["diagnostics"]
    logs = {file.name for file in yarn.folder.glob(f"**/container-logs/{refused['id']}/*/*")}
    assert "prelaunch.err" in logs
    assert not any(log.startswith("jobmanager") for log in logs)

    wait_for(lambda: f"{first}.set-aside" in on_yarn.hdfs_listing(yarn, shared), 60, "the copy's mark")
    scene.until(name, lambda job: not job.operation and job.state != "starting")
    start_and_stop()
    assert on_yarn.hdfs_listing(yarn, shared) == [first, f"{first}-2", f"{first}.set-aside"]

    # This node keeps the right jar, so no JobManager fails. TaskManagers on other nodes would.
    change_unseen(yarn, csv_jar(yarn, f"{shared}/{first}-2"))
    start_and_stop()
    wait_for(lambda: f"{first}-2.set-aside" in on_yarn.hdfs_listing(yarn, shared), 60, "the audit")
