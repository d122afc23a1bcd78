"""A debug run's life on a Server: its form, its Kernel, its limits, and test cases."""

import httpx
import psutil
import pytest

from sloth.api.debug import MAX_CSV_BYTES
from tests.e2e.server.test_api_problems import problem
from tests.support.scene import IDLE_SQL, Scene
from tests.support.stack import Stack
from tests.support.waiting import wait_for

NUMBERS = "CREATE TABLE t (n INT) WITH ('connector' = 'kafka', 'password' = '${secret:unset}');"
ROWS = "n\n" + "".join(f"{n}\n" for n in range(2000))
ENDLESS = NUMBERS + "SELECT COUNT(*) FROM t a, t b, t c WHERE a.n + b.n > c.n"


@pytest.fixture(scope="module")
def stack(zookeeper, redis, postgres, flink):
    with Stack(zookeeper, redis, postgres.create_database(), debug_heap="400m") as stack:
        stack.register("local", flink)
        yield stack


@pytest.fixture
def scene(stack, tmp_path):
    with Scene(stack, tmp_path) as own:
        yield own


def debugging(stack):
    return wait_for(lambda: [p["pid"] for p in stack.processes("debug_kernel") if p["ready"]], 200, "a run")[
        0
    ]


def test_a_run_leaves_none_of_its_files(stack):
    files = {
        "sql": ("job.sql", NUMBERS + "SELECT SUM(n) FROM t"),
        "input.t": ("t.csv", "N\n1\n2\n".encode("utf-16")),
    }
    answer = stack.http.post("/projects/default/sql/debug-runs", params={"wait": 200}, files=files)
    run = answer.json()
    assert (answer.status_code, run["status"], run["outputs"][0]["rows"]) == (200, "succeeded", [[3]])
    assert run["log"].splitlines()[0] == "Read 2 rows of t from t.csv."
    wait_for(lambda: not list(stack.home.glob("file-copies/samples-*")), 30, "the files to go")
    assert not list(stack.home.glob("kernels/*/files/*"))
    assert stack.http.delete(f"/projects/default/sql/debug-runs/{run['id']}").json() == run
    problem(stack.http.get(f"/projects/{stack.new_project()}/sql/debug-runs/{run['id']}"), 404, "not_found")


@pytest.mark.long
def test_a_job_starts_and_stops_beside_a_run_which_another_server_then_cancels(stack, scene):
    client = scene.client
    run = client.debug(ENDLESS, {"t": ROWS}, wait=False, timeout_s=600)
    warm = debugging(stack)
    client.start(name := scene.save(sql=IDLE_SQL))
    client.stop(name)
    stack.wait_until_ready(other := stack.add("server", SLOTH_DEBUG_SPARES="0"))
    elsewhere = stack.client(scene.project, other)
    assert elsewhere.get_debug_run(run.id).status == "running"
    assert elsewhere.cancel_debug_run(run.id).status == "cancelled"
    other.end()
    wait_for(lambda: not psutil.pid_exists(warm), 30, "the Kernel to go")
    assert client.get_debug_run(run.id).status == "cancelled"


@pytest.mark.parametrize(
    ("sql", "timeout_s", "said"),
    [
        (ENDLESS, 1, "more than 1 s"),
        pytest.param(
            NUMBERS + "SELECT REPEAT('x', 1000000000 + n) FROM t",
            200,
            "400m of memory",
            marks=pytest.mark.long,
        ),
    ],
    ids=["time", "memory"],
)
@pytest.mark.long
def test_a_run_ends_at_its_limit(scene, sql, timeout_s, said):
    run = scene.client.debug(sql, {"t": ROWS}, timeout_s=timeout_s)
    assert (run.status, run.error.code, said in run.error.detail) == ("failed", "limit_exceeded", True)


@pytest.mark.long
def test_a_case_tests_a_version_with_the_definitions_that_it_pinned(scene):
    client = scene.client
    client.save_table("t", NUMBERS)
    client.save_table("some", "CREATE VIEW `some` AS SELECT n FROM t WHERE n > 1")
    name = scene.save(sql="CREATE TABLE o (n INT) WITH ('connector' = 'jdbc'); INSERT INTO o TABLE `some`")
    client.save_test(name, "two", {"t": "n\n1\n2\n3\n"}, {"o": "n\n2\n4\n"})
    client.save_table("some", "CREATE VIEW `some` AS TABLE t")
    run = client.run_test(name, "two")
    assert (run.status, run.error.code) == ("failed", "rows_differ")
    assert [(each.missing, each.unexpected) for each in run.differences] == [([[4]], [[3]])]
    assert client.read_test_file(name, "two", "expected.o") == b"n\n2\n4\n"
    client.delete_test(name, "two")
    assert list(client.list_tests(name)) == []


def test_on_postgresql_jobs_are_found_by_their_sql_and_hold_what_they_use(scene):
    scene.client.set_variable("word", "x")
    scene.save("one", sql="SELECT '订单 ${var:word}'")
    scene.save("two", sql="SELECT 1")
    assert [job.name for job in scene.client.list_jobs(q="订单")] == ["one"]
    assert scene.client.get_variable("word").used_by == ["one"]


def test_a_bad_form_is_refused_and_leaves_nothing(stack):
    def post(**request):
        return stack.http.post("/projects/default/sql/debug-runs", **request)

    sql, file = ("sql", (None, "TABLE t")), ("input.t", ("t.csv", "n"))
    for files, said in (
        ([file], "sql: Field required"),
        ([sql, file, file], "input.t is given twice"),
        ([sql, ("t", ("t.csv", "n"))], "t: there is no such field"),
        ([sql, ("input.", ("t.csv", "n"))], "name each file"),
        ([sql, ("input.t", (None, "北京".encode("gbk")))], "Send it as a file"),
        ([sql, ("config", (None, "{"))], "config is not a JSON object"),
        ([("sql", ("job.sql", b"\xff"))], "not UTF-8"),
    ):
        assert said in problem(post(files=files), 422, "invalid_request")
    assert "multipart" in problem(post(json={"sql": "TABLE t"}), 422, "invalid_request")
    problem(post(files=[sql, file, ("libraries", (None, "none.jar"))]), 422, "file_not_found")
    assert "50 MB" in problem(
        post(files=[sql, ("input.t", ("t.csv", bytes(MAX_CSV_BYTES + 1)))]), 413, "too_large"
    )
    wait_for(lambda: not list(stack.home.glob("file-copies/samples-*")), 30, "the files to go")


@pytest.mark.long
def test_a_test_case_and_a_real_run_have_the_zone_and_the_run_the_parallelism_that_were_saved(
    stack, scene, flink
):
    defaults = {"table.local-time-zone": "Asia/Shanghai", "parallelism.default": "2"}
    stack.register("zoned", flink, config=defaults)
    sql = f"""
        CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '1', 'fields.n.min' = '0',
            'fields.n.max' = '0');
        CREATE TABLE o (h STRING) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{scene.folder}/o');
        INSERT INTO o SELECT FROM_UNIXTIME(n, 'HH') FROM t"""
    name = scene.save(sql=sql, cluster="zoned")
    scene.client.save_test(name, "epoch", {"t": "n\n0\n"}, {"o": "h\n08\n"})
    stack.register("zoned", flink)

    assert scene.client.run_test(name, "epoch").status == "succeeded"

    scene.client.start(name)
    run = scene.until(name, "finished").run
    assert {line for file in scene.folder.glob("o/part-*") for line in file.read_text().split()} == {"08"}
    plan = httpx.get(f"{flink.url}/jobs/{run.flink_job_id}/plan", timeout=60).json()["plan"]
    assert max(node["parallelism"] for node in plan["nodes"]) == 2
