"""A `state_dir` on S3 and on HDFS, in pods that meet the Pod Security Standard `restricted`."""

import json

import pytest

from sloth.local import yarn as local_yarn
from sloth.local.ports import LOOPBACK
from tests.support.jars import library_jar
from tests.support.kubernetes.layout import NODE_IP
from tests.support.on_kubernetes import SMALL
from tests.support.on_yarn import hdfs_listing
from tests.support.scene import IDLE_SQL, Scene
from tests.support.services import SeaweedFS, Yarn
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)


class _HdfsOnTheNode(local_yarn.Yarn):
    """The node's address exists only in the cluster's network."""

    def __init__(self, site):
        super().__init__(site)
        self.namenode_url = self.namenode_url.replace(LOOPBACK, NODE_IP)

    def configuration(self, layout):
        files = super().configuration(layout)
        hdfs = {key: str(value).replace(LOOPBACK, NODE_IP) for key, value in files["hdfs-site.xml"].items()}
        return files | {"hdfs-site.xml": hdfs | {"dfs.permissions.enabled": "true"}}

    def prepare(self):
        return [program for program in super().prepare() if program.name.endswith("node")]


class Hdfs(Yarn):
    def define(self, site):
        return _HdfsOnTheNode(site)


@pytest.fixture(scope="module")
def restricted(site, kube):
    namespace = site.add_namespace(f"{site.name}-restricted")
    kube.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    flink = {"name": "flink-main-container", "securityContext": {"readOnlyRootFilesystem": True}}
    return {
        "namespaces": [{"name": namespace, "projects": ["*"]}],
        "pod_template": {"spec": {"containers": [flink]}},
    }


def lives_through_an_upgrade_and_a_lost_jobmanager(scene, site, toolchain):
    """Returns its runs, and what its objects held."""
    scene.client.upload_file(library_jar(toolchain))
    scene.client.write_file("shipped.txt", b"shipped")
    sql = "CREATE FUNCTION shout AS 'Shout';" + IDLE_SQL.replace(
        "FROM numbers", "FROM numbers WHERE shout(CAST(n AS STRING)) <> ''"
    )
    spec = {
        "sql": sql,
        "resources": SMALL,
        "libraries": ["shout.jar"],
        "config": {"execution.checkpointing.interval": "1s"},
    }
    name = scene.save(**spec)
    scene.client.start(name)

    scene.save(name, **spec, ship_files=["shipped.txt"])
    savepoint = scene.client.restart(name, timeout_s=600).snapshot
    run = scene.job(name).run
    assert run.restored_from == savepoint.path
    objects = site.objects(run.application_id)

    site.delete_pod(run.application_id, "jobmanager")
    after = scene.until(
        name, lambda job: job.state == "running" and not job.operation and job.run.id != run.id, 300
    )
    assert f"{run.flink_job_id}/chk-" in after.run.restored_from
    scene.client.stop(name)
    site.wait_until_nothing_is_left(runs := scene.runs(name))
    return runs, objects


def test_on_s3_a_namespace_has_its_own_key_and_that_only_in_a_secret(stack, site, toolchain, restricted):
    namespace = restricted["namespaces"][0]["name"]
    with SeaweedFS(NODE_IP) as s3, Scene(stack, site.scene_folder(), cluster="s3") as scene:
        key = s3.new_key(own := f"sloth/users/{namespace}")
        settings = s3.settings(job_keys=[key | {"user": namespace}])
        site.register(stack, "s3", pods=restricted, state_dir=f"s3://{s3.bucket}/sloth", s3=settings)

        runs, objects = lives_through_an_upgrade_and_a_lost_jobmanager(scene, site, toolchain)

        plain = json.dumps([each for each in objects if each["kind"] != "Secret"])
        hidden = b"".join(site.secret_values(objects)).decode(errors="replace")
        assert key["secret_key"] in hidden and key["secret_key"] not in plain
        assert s3.key["secret_key"] not in hidden + plain
        assert any(runs[0].id in each for each in s3.objects(f"{own}/jobs/"))
        wait_for(lambda: not s3.objects(f"{own}/launch/"), 60, "the launch folders to go")


def test_on_hdfs_pods_are_brought_hadoops_client_and_act_as_their_namespace(
    stack, site, toolchain, restricted
):
    namespace = restricted["namespaces"][0]["name"]
    with Hdfs() as hdfs, Scene(stack, site.scene_folder(), cluster="hdfs") as scene:
        hadoop = {"conf_dir": str(hdfs.conf_dir)}
        site.register(stack, "hdfs", pods=restricted, state_dir=hdfs.state_dir, hadoop=hadoop)

        lives_through_an_upgrade_and_a_lost_jobmanager(scene, site, toolchain)

        assert hdfs_listing(hdfs, f"/sloth/users/{namespace}/jobs")
        wait_for(
            lambda: not hdfs_listing(hdfs, f"/sloth/users/{namespace}/launch"), 60, "the launch folders to go"
        )
