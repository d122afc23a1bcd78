"""A project's Hadoop user owns its applications and their state, with simple authentication and with Kerberos."""

import httpx
import pytest

from sloth.client.errors import ApiError
from tests.support.company_yarn import USER
from tests.support.jars import prying_jar
from tests.support.on_yarn import SMALL, has_ended
from tests.support.scene import IDLE_SQL, Scene
from tests.support.services import ZooKeeper
from tests.support.stack import YarnStack
from tests.support.tenants_yarn import KerberizedTenantsYarn, SimpleTenantsYarn
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.yarn, pytest.mark.timeout(1200), pytest.mark.long]

USERS = f"/user/{USER}/sloth/users"


@pytest.fixture(scope="module", params=["simple", "kerberos"])
def cluster(request):
    if request.param == "simple":
        with SimpleTenantsYarn() as yarn:
            yield yarn
    else:
        kdc = request.getfixturevalue("own_kdc")
        with ZooKeeper() as zookeeper, KerberizedTenantsYarn(kdc, zookeeper) as yarn:
            yield yarn


@pytest.fixture(scope="module")
def stack(cluster, zookeeper, redis):
    settings = {"unreachable_after_s": 120, "force_timeout_s": 120, "cleanup_interval_s": 3}
    with YarnStack(zookeeper, redis, workers=1, **settings) as stack:
        stack.register("yarn", cluster)
        yield stack


@pytest.fixture
def scene(stack, tmp_path):
    with Scene(stack, tmp_path, "yarn") as scene:
        yield scene


def application(cluster, run):
    return next(app for app in cluster.applications() if app["id"] == run.application_id)


def status(cluster, path):
    return cluster.ask_hdfs(httpx.URL(path).path, "GETFILESTATUS").json().get("FileStatus")


def test_a_job_runs_as_its_projects_user_and_carries_on_under_the_next(cluster, scene):
    client = scene.client
    client.save_project(scene.project, hadoop_user="ads", queues=["root.small"], quota={"vcores": 2})
    # Whole gigabytes, since YARN rounds containers up and a quota counts what is asked for.
    name = scene.counting(resources=SMALL | {"jobmanager_memory": "1g"}, savepoints={"keep": 1})
    client.start(name)
    scene.commits_more(name)
    job = scene.job(name)
    app, held = application(cluster, job.run), client.get_project(scene.project).in_use
    assert (app["user"], app["queue"], app["allocatedMB"]) == ("ads", "root.small", held.memory_mb)
    root = status(cluster, f"{USERS}/ads")
    assert (root["owner"], root["permission"]) == ("ads", "700")

    client.save_project(scene.project, hadoop_user="shop")
    first = client.restart(name).snapshot.path
    second_run = scene.job(name).run
    assert (status(cluster, first)["owner"], second_run.restored_from) == ("ads", first)
    assert application(cluster, second_run)["user"] == "shop"
    scene.commits_more(name)
    second = client.savepoint(name).snapshot.path
    assert status(cluster, second)["owner"] == "shop"
    if isinstance(cluster, SimpleTenantsYarn):
        closed = [
            (httpx.URL(second).path, "ads"),
            (httpx.URL(second).path, USER),
            (f"{USERS}/ads/jobs", "shop"),
        ]
        assert [cluster.ask_hdfs(path, "LISTSTATUS", user).status_code for path, user in closed] == [403] * 3

    client.save_project(scene.project, hadoop_user=None)
    client.stop(name, mode="force")
    wait_for(lambda: has_ended(application(cluster, second_run)), 120, "the kill")
    point = scene.until(name, lambda job: job.restore_point).restore_point
    assert (point.kind, "/users/shop/" in point.path) == ("checkpoint", True)
    wait_for(lambda: not status(cluster, first), 120, "the first user's savepoint to be cleaned up")
    for user, run in (("ads", job.run), ("shop", second_run)):
        wait_for(lambda u=user, r=run: not status(cluster, f"{USERS}/{u}/launch/{r.id}"), 120, "the tidying")
    scene.assert_exactly_once(name)


def test_a_user_whom_sloth_may_not_stand_in_for_is_named(cluster, scene):
    scene.client.save_project(scene.project, hadoop_user="stranger", queues=["small"])
    with pytest.raises(ApiError, match="may not use the queue nope on cluster yarn"):
        scene.save(sql=IDLE_SQL, resources={"queue": "nope"})
    error = scene.client.start(scene.save(sql="INSERT INTO nowhere SELECT 1"), check=False).error
    if isinstance(cluster, SimpleTenantsYarn):
        assert (error.code, status(cluster, f"{USERS}/stranger")["owner"]) == ("invalid_sql", "stranger")
    else:
        assert "not allowed to impersonate stranger" in error.detail
        assert "hadoop.proxyuser" in error.detail


def test_a_check_reaches_hdfs_as_the_projects_user_and_never_with_sloths_keytab(cluster, scene, toolchain):
    client, has_kerberos = scene.client, isinstance(cluster, KerberizedTenantsYarn)

    client.upload_file(
        toolchain.connector_jars(["org.apache.paimon:paimon-flink-2.2:2.1.0"])[0], "paimon.jar"
    )

    def problem(sql, library="paimon.jar"):
        return client.check_sql(sql, cluster="yarn", libraries=[library]).problems[0].message

    lake = "CREATE CATALOG c WITH ('type' = 'paimon', 'warehouse' = 'hdfs:///lake'); INSERT INTO c.a.b VALUES (1)"
    assert ("check ends here" if has_kerberos else "no table 'b'") in problem(lake)
    client.save_project(scene.project, hadoop_user="ads")
    assert "no table 'b'" in problem(lake)
    if has_kerberos:
        client.upload_file(prying_jar(toolchain))
        sql = f"CREATE FUNCTION pry AS 'Pry'; SELECT pry('read', '{cluster.login.keytab}')"
        assert "denied access" in problem(sql, "pry.jar")
