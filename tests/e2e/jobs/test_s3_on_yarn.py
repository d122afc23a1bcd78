"""State on a real S3 for a real YARN, whose applications' files stay on HDFS."""

import contextlib
import shutil
from pathlib import Path

import httpx
import psutil
import pytest

from sloth.toolchain import DEFAULT_FLINK
from tests.e2e.jobs.test_s3 import STATE_IN_FILES, doctor
from tests.support import on_yarn
from tests.support.on_yarn import SMALL
from tests.support.scene import IDLE_SQL, Scene
from tests.support.seaweedfs import KEY
from tests.support.spares import ready_spare, wait_until_nothing_is_left
from tests.support.stack import YarnStack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

ROOT = "on-yarn"
HOME_KEY = "s3.access.key: in-the-home\npresto.s3.secret-key: home-secret-marker\n"
NO_METADATA = {
    f"containerized.{role}.env.AWS_EC2_METADATA_DISABLED": "true" for role in ("master", "taskmanager")
}


@pytest.fixture(scope="module")
def keys(seaweedfs):
    return {user: seaweedfs.new_key(f"{ROOT}/users/{user}") for user in ("ads", "shop")}


@pytest.fixture(scope="module")
def stack(zookeeper, redis, yarn, toolchain, tmp_path_factory):
    """Its Flink home has a key of its own."""
    fetched, home = toolchain.flink_home(DEFAULT_FLINK), tmp_path_factory.mktemp("flink") / "home"
    shutil.copytree(fetched, home, ignore=shutil.ignore_patterns("opt"))
    with (home / "conf" / "config.yaml").open("a") as config:
        config.write(f"\n{HOME_KEY}")
    with YarnStack(zookeeper, redis, flink=None, death_margin_s=0, upgrade_probation_s=1) as stack:
        stack.http.put(f"/flink-versions/{DEFAULT_FLINK}", json={"home": str(home)}).raise_for_status()
        yield stack
    shutil.rmtree(home)


@pytest.fixture
def register(stack, yarn, seaweedfs, keys):
    def register(**changes):
        s3 = seaweedfs.settings(job_keys=[key | {"user": user} for user, key in keys.items()])
        config = yarn.cluster_spec["config"] | NO_METADATA
        spec = {"state_dir": f"s3://{seaweedfs.bucket}/{ROOT}", "s3": s3, "config": config}
        stack.register("yarn", yarn, **spec | changes)

    return register


@pytest.fixture
def scene(stack, yarn, seaweedfs, register, keys, tmp_path):
    register()
    with Scene(stack, tmp_path, cluster="yarn") as own:
        own.client.save_project(own.project, hadoop_user="ads")
        yield own
        own.client.set_warm_pool("yarn", [])
    wait_until_nothing_is_left(stack, yarn)
    wait_for(lambda: not staged(yarn), 120, "the launch folders on HDFS to go")
    wait_for(lambda: not seaweedfs.objects(f"{ROOT}/users/ads/launch/"), 120, "those on S3 to go")
    assert not any(key["secret_key"] in stack.logs() for key in (KEY, *keys.values()))


def staged(yarn, folder=""):
    return on_yarn.hdfs_listing(yarn, f"/user/{yarn.user}/sloth/users/ads/launch{folder}")


def containers(yarn, application_id):
    """The command line, the environment and the options of each of its JVMs."""
    nodemanager = next(pid for name, pid in yarn.pids.items() if "nodemanager" in name)
    found = []
    for process in psutil.Process(nodemanager).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.name() == "java" and application_id in process.cwd():
                options = (Path(process.cwd()) / "config.yaml").read_text()
                found.append((repr((process.cmdline(), process.environ())), options))
    return found


def assert_has_only(yarn, run, keys):
    jvms = containers(yarn, run.application_id)
    assert len(jvms) == 2
    shown = httpx.get(f"{run.flink_url}/jobmanager/config").text
    shown += httpx.get(f"{run.flink_url}/jobmanager/log").text
    shown += httpx.get(f"{run.flink_url}/jobs/{run.flink_job_id}/config").text
    for started_with, options in jvms:
        assert keys["ads"]["secret_key"] in options
        assert keys["ads"]["secret_key"] not in started_with + shown
        for foreign in (*KEY.values(), *keys["shop"].values(), "in-the-home", "home-secret-marker"):
            assert foreign not in started_with + options


def test_a_job_has_only_its_users_key_and_is_recovered_from_s3_after_it_is_killed(
    scene, yarn, seaweedfs, keys
):
    client, name = scene.client, scene.counting(resources=SMALL, config=STATE_IN_FILES)
    client.start(name)
    scene.commits_more(name)
    run = scene.job(name).run
    assert_has_only(yarn, run, keys)
    assert {"gate", "gate.passed", "staging"} <= set(staged(yarn, f"/{run.id}"))
    assert on_yarn.hdfs_listing(yarn, f"/user/{yarn.user}/sloth/shared")

    on_yarn.jobmanager_process(yarn, run.application_id).kill()

    restored = scene.recovered(name, run).run.restored_from
    assert restored.startswith(f"s3://{seaweedfs.bucket}/{ROOT}/users/ads/jobs/") and "/chk-" in restored
    scene.commits_more(name)
    snapshot = client.stop(name).snapshot
    scene.assert_exactly_once(name)

    metadata = f"{snapshot.path.split('/', 3)[3]}/_metadata"
    assert [seaweedfs.ask("GET", metadata, keys[user]).status_code for user in ("ads", "shop")] == [200, 403]
    client.save_project(scene.project, hadoop_user="shop")
    assert f"{keys['shop']['access_key']}, may not read" in client.start(name, check=False).error.detail


def test_a_pool_and_a_prewarmed_upgrade_keep_their_state_and_ha_data_on_s3(
    scene, yarn, zookeeper, seaweedfs, register, keys
):
    pool = [{"resources": SMALL, "user": "ads", "config": STATE_IN_FILES}]
    register(high_availability={"zookeeper": zookeeper.address}, warm_pool=pool)
    client, name = scene.client, scene.counting(resources=SMALL, config=STATE_IN_FILES)
    warm_cluster = ready_spare(client)
    client.start(name)
    client.set_warm_pool("yarn", [])
    assert scene.job(name).run.application_id == warm_cluster.application_id
    scene.commits_more(name)

    restart = client.restart(name)

    run = scene.job(name).run
    assert (run.warm, run.restored_from) == (True, restart.snapshot.path)
    scene.commits_more(name)
    assert_has_only(yarn, run, keys)
    assert any("/ha/" in each for each in seaweedfs.objects(f"{ROOT}/users/ads/launch/"))

    on_yarn.jobmanager_process(yarn, run.application_id).kill()
    scene.until(name, lambda job: job.state != "running")
    assert scene.until(name, "running", 240).run.id == run.id
    scene.commits_more(name)
    client.stop(name)
    scene.assert_exactly_once(name)


def test_a_script_runs_where_the_jars_cannot_be_shared_and_cannot_reach_for_the_state(
    scene, yarn, seaweedfs, register
):
    staging = f"/unshared-{scene.project}"
    url = f"{yarn.namenode_url}/webhdfs/v1{staging}/shared"
    # Sloth shares no jars from a folder that others may write to.
    httpx.put(url, params={"op": "MKDIRS", "permission": "777", "user.name": yarn.user}).raise_for_status()
    register(hadoop=yarn.cluster_spec["hadoop"] | {"staging_dir": f"hdfs://{staging}"})
    client, name = scene.client, scene.save(sql=IDLE_SQL, resources=SMALL)

    client.start(name)
    assert client.stop(name).snapshot.path.startswith("s3://")
    assert on_yarn.hdfs_listing(yarn, f"{staging}/shared") == []
    wait_for(lambda: not on_yarn.hdfs_listing(yarn, f"{staging}/users/ads/launch"), 120, "its files to go")

    redirected = scene.save(sql=f"SET 'presto.s3.endpoint' = '{seaweedfs.url}';{IDLE_SQL}", resources=SMALL)
    assert "cannot set the option presto.s3.endpoint" in client.start(redirected, check=False).error.detail
    prying = scene.save(
        resources=SMALL,
        sql=f"""CREATE TABLE state (line STRING) WITH (
            'connector' = 'filesystem', 'format' = 'raw', 'path' = 's3p://{seaweedfs.bucket}/{ROOT}/users/shop');
        CREATE TABLE shown (line STRING) WITH ('connector' = 'print');
        INSERT INTO shown SELECT line FROM state""",
    )
    assert "its jobs' state" in client.start(prying, check=False).error.detail


def test_a_key_that_reaches_too_little_is_refused_and_one_that_reaches_too_much_is_reported(
    scene, seaweedfs, register, keys
):
    assert doctor(scene.stack, "yarn")["cluster_job_keys"]["status"] == "ok"
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        register(s3=seaweedfs.settings(job_keys=[keys["ads"] | {"user": "shop"}]))
    assert f"list s3://{seaweedfs.bucket}/{ROOT}/users/shop" in refusal.value.response.json()["detail"]

    wide = seaweedfs.new_key(ROOT) | {"user": "shop"}
    register(s3=seaweedfs.settings(job_keys=[keys["ads"] | {"user": "ads"}, wide]))
    finding = doctor(scene.stack, "yarn")["cluster_job_keys"]
    assert (finding["status"], wide["access_key"] in finding["detail"]) == ("warning", True)
