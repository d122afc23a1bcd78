"""A function that tries everything, in a check, a debug run, a test case and a start, on a Server with its defaults."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest

from sloth.client.errors import ClientError
from tests.support.jars import prying_jar
from tests.support.people import token_holder
from tests.support.scene import IDLE_SQL, Scene
from tests.support.stack import Stack
from tests.support.waiting import wait_for

FUNCTIONS = "CREATE FUNCTION pry AS 'Pry';\nCREATE FUNCTION try_to AS 'Pry$Gently';\n"
PRY = {"libraries": ["pry.jar"]}
MARKER = "hunter2-of-the-server"


@pytest.fixture(scope="module")
def stack(zookeeper, redis, postgres, flink):
    with Stack(
        zookeeper, redis, postgres.create_database(), share_planners=False, secret_key=MARKER * 2
    ) as stack:
        stack.register("local", flink)
        yield stack


@pytest.fixture(scope="module")
def scene(stack, toolchain, tmp_path_factory):
    with Scene(stack, tmp_path_factory.mktemp("prying")) as scene:
        scene.client.upload_file(prying_jar(toolchain))
        yield scene


@pytest.fixture(scope="module")
def attempts(stack, scene, zookeeper, redis, flink):
    """What each is to give."""
    (key := stack.home / "a.key").write_text(MARKER)
    stack.client(stack.new_project()).write_file("theirs.txt", MARKER.encode())
    (server,) = stack.of_kind("server")
    stores = [
        urlsplit(url).port for url in (stack.database_url, f"//{zookeeper.address}", redis.url, stack.url)
    ]
    of_flink = [
        each.laddr.port
        for pid in flink.pids.values()
        for each in psutil.Process(pid).net_connections()
        if each.status == "LISTEN"
    ]
    assert len(of_flink) > 2
    files = [
        key,
        *(stack.home / "files").iterdir(),
        *(f"/proc/{server.pid}/{name}" for name in ("environ", "cmdline")),
    ]
    denied = [
        *(("read", file) for file in files),
        *(("list", folder) for folder in (stack.home, stack.home / "kernels", "/proc")),
        *(("write", file) for file in (key, scene.folder / "new")),
        *((how, port) for port in (*stores, *of_flink) for how in ("connect", "channel")),
        ("write-own-jar", ""),
        ("chmod", key),
        ("signal", server.pid),
        ("run", "/bin/true"),
    ]
    with socket.create_server(("127.0.0.1", 0)) as database:
        yield dict.fromkeys(denied, "denied") | {
            ("connect", database.getsockname()[1]): "allowed connected",
            ("channel", database.getsockname()[1]): "allowed connected",
            ("scratch", "mine"): "allowed mine",
            ("variables", MARKER): "allowed false",
        }
    assert (key.read_text(), (scene.folder / "new").exists(), server.alive) == (MARKER, False, True)


def script(attempts, sink="'connector' = 'print'"):
    """Its one row holds what came of each attempt, less the name of an exception."""
    rows = ", ".join(
        f"REGEXP_REPLACE(try_to('{action}', '{target}'), '^denied.*', 'denied')"
        for action, target in attempts
    )
    return f"{FUNCTIONS} CREATE TABLE o (v STRING) WITH ({sink}); INSERT INTO o SELECT CONCAT_WS('/', {rows})"


def outcome(attempts):
    return "/".join(attempts.values())


def query(action, target):
    table = "CREATE TABLE o (v STRING) WITH ('connector' = 'print');"
    return f"{FUNCTIONS} {table} INSERT INTO o SELECT pry('{action}', '{target}')"


def errors(check):
    return [(problem.line, problem.message) for problem in check.problems if problem.severity == "error"]


def test_in_a_check(scene, attempts):
    assert f"'{outcome(attempts)}'" in scene.client.check_sql(script(attempts), **PRY).plan


def test_in_a_debug_run_and_a_test_case(scene, attempts):
    assert scene.client.debug(script(attempts), **PRY).outputs[0].rows == [[outcome(attempts)]]
    name = scene.save(sql=script(attempts), **PRY)
    scene.client.save_test(name, "all", {}, {"o": f"v\n{outcome(attempts)}\n"})
    assert scene.client.run_test(name, "all").status == "succeeded"


def test_in_a_start(scene, attempts):
    sink = f"'connector' = 'filesystem', 'format' = 'raw', 'path' = '{scene.folder}/out'"
    scene.client.start(name := scene.save(sql=script(attempts, sink), **PRY))
    scene.until(name, "finished")
    assert [file.read_text().strip() for file in scene.folder.glob("out/part-*")] == [outcome(attempts)]


def test_a_denial_is_an_error_at_the_function(stack, scene, attempts):
    key = stack.home / "a.key"
    [(line, message)] = errors(scene.client.check_sql(query("read", key), **PRY))
    assert (line, "denied access" in message, str(key) in message) == (1, True, True)
    with pytest.raises(ClientError, match="denied access"):
        scene.client.start(scene.save(sql=query("read", key), **PRY))
    by_row = (
        f"{FUNCTIONS} CREATE TABLE t (f STRING) WITH ('connector' = 'kafka'); SELECT pry('read', f) FROM t"
    )
    run = scene.client.debug(by_row, {"t": f"f\n{key}\n"}, **PRY)
    assert (run.status, "AccessDenied" in run.error.detail, MARKER in run.log) == ("failed", True, False)


def test_a_developer_cannot_hand_a_secret_to_an_uploaded_driver(stack, scene):
    scene.client.set_secret("password", MARKER, hosts=["127.0.0.1"])
    jdbc = {"url": "jdbc:mine://127.0.0.1:1/a", "table": "t", "password": "${secret:password}"}

    def code_for(role):
        with token_holder(stack, scene.project, role) as http:
            return http.post(
                f"/projects/{scene.project}/sql/ddl", json={"name": "t", "jdbc": jdbc} | PRY
            ).json()["code"]

    assert (code_for("developer"), code_for("operator")) == ("forbidden", "jdbc_failed")


def test_what_a_check_leaves_in_its_process_reaches_no_start_and_no_other_project(stack, scene, toolchain):
    def last(client, word):
        return client.check_sql(query("remember", word), **PRY).plan

    last(scene.client, "first")
    assert "CAST('first' AS" in last(scene.client, "first")
    (other := stack.client(stack.new_project())).upload_file(prying_jar(toolchain))
    assert "first" not in last(other, "second")
    scene.client.start(scene.save(sql=query("remember", "third"), **PRY))
    assert "third" not in last(scene.client, "first")
    served = {(each["role"], each["project"]) for each in stack.http.get("/system").json()["processes"]}
    assert {("check_kernel", scene.project), ("start_kernel", scene.project)} <= served


@pytest.mark.long
def test_a_function_that_exits_or_hoards_fails_only_its_own_request(scene):
    client = scene.client
    assert "exited with status 7" in errors(client.check_sql(query("exit", 7), **PRY))[0][1]
    assert "1g of memory" in errors(client.check_sql(query("hoard", ""), **PRY))[0][1]
    assert client.debug(query("exit", 0), **PRY).error.code == "program_failed"
    with pytest.raises(ClientError, match="exited with status 7"):
        client.start(scene.save(sql=query("exit", 7), **PRY))
    assert client.check_sql(IDLE_SQL).valid


@pytest.mark.long
def test_functions_that_hang_delay_no_other_project_and_no_start(stack, scene, tmp_path):
    client = scene.client
    runs = [client.debug(query("hang", ""), wait=False, timeout_s=600, **PRY) for _ in range(3)]
    client.start(hanging := scene.save(sql=query("hang", ""), **PRY), wait=False)
    wait_for(lambda: len(stack.processes("debug_kernel")) == 2, 120, "the runs to begin")
    with Scene(stack, tmp_path) as other:
        assert other.client.debug("SELECT 1").status == "succeeded"
        other.client.start(other.save(sql=IDLE_SQL))
    assert [client.cancel_debug_run(run.id).status for run in reversed(runs)] == ["cancelled"] * 3
    client.start(scene.save(sql=IDLE_SQL))
    assert scene.job(hanging).state == "starting"
    with pytest.raises(ClientError, match="too slow to plan"):
        client.check_sql(query("hang", ""), **PRY)


@pytest.mark.long
def test_a_host_that_cannot_confine_refuses_new_libraries_and_recovers_what_is_deployed(
    zookeeper, redis, flink, toolchain, tmp_path
):
    sql = FUNCTIONS + IDLE_SQL
    with Stack(zookeeper, redis) as stack, Scene(stack, tmp_path) as scene:
        stack.register("local", flink)
        scene.client.upload_file(prying_jar(toolchain))
        scene.client.start(
            deployed := scene.save(sql=sql, config={"execution.checkpointing.interval": "1s"}, **PRY)
        )
        scene.client.stop(deployed)
        (server,) = stack.of_kind("server")
        server.end()
        server.module = "tests.support.without_landlock"
        stack.revive()

        scene.client.start(deployed)
        assert scene.client.check_sql(IDLE_SQL).valid
        for attempt in (
            lambda: scene.client.check_sql(sql, **PRY),
            lambda: scene.client.debug(sql, **PRY),
            lambda: scene.client.start(scene.save(sql=sql, **PRY)),
        ):
            with pytest.raises(ClientError, match="allow_unconfined_code"):
                attempt()

        server.end()
        server.env["SLOTH_ALLOW_UNCONFINED_CODE"] = "true"
        stack.revive()
        assert scene.client.check_sql(sql, **PRY).valid
