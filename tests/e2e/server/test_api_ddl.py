"""Generated DDL is checked and run by Flink, against a real PostgreSQL."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import psycopg
import pytest

PASSWORD = "marker-7Qx-password"
SCHEMA = """
CREATE SCHEMA sales;
CREATE DOMAIN counter AS bigint;
CREATE TABLE sales.order_lines (
    line smallint, order_id bigint, item varchar(20) NOT NULL, price numeric(10, 2), weight real, paid boolean,
    day date, opens time, placed timestamp(0), photo bytea, tags text[], sizes int[], PRIMARY KEY (order_id, line)
);
COMMENT ON COLUMN sales.order_lines.item IS 'the shop''s name for it';
CREATE TABLE sales.order1lines (decoy int);
CREATE TABLE copied (LIKE sales.order_lines INCLUDING INDEXES);
ALTER TABLE copied DROP tags, DROP sizes;
INSERT INTO sales.order_lines VALUES
    (1, 7, '茶', 12.50, 0.5, true, '2026-01-31', '09:30', '2026-01-31 13:45', 'hi', '{a,b}', '{1,2}');
CREATE TABLE "Odd" (id uuid, amount numeric, at timestamptz, "Name" text, visits counter);
"""


@pytest.fixture(scope="module")
def database(postgres):
    with psycopg.connect(postgres.create_database(), autocommit=True) as connection:
        connection.execute(SCHEMA)
        yield connection


@pytest.fixture
def source(database):
    info = database.info
    return {"url": f"jdbc:postgresql://{info.host}:{info.port}/{info.dbname}", "username": info.user}


def post(scene, route, **body):
    return scene.stack.http.post(f"/projects/{scene.project}/sql/{route}", json=body)


def generated(scene, name, **body):
    response = post(scene, "ddl", name=name, **body)
    assert response.status_code == 200, response.text
    return response.json()


def run(scene, sql):
    checked = post(scene, "check", sql=sql).json()
    assert checked["valid"], checked
    name = scene.save(sql=sql, config={"restart-strategy.type": "none"}, recovery={"enabled": False})
    scene.client.start(name)
    job = scene.until(name, lambda job: job.state in ("finished", "failed"))
    assert job.state == "finished", job.reason


def test_a_table_is_read_and_written_through_its_generated_ddl(scene, database, source):
    scene.client.set_secret("db", PASSWORD, [database.info.host])
    source["password"] = "${secret:db}"
    lines = generated(scene, "lines", jdbc=source | {"table": "Sales.ORDER_LINES"})
    copy = generated(scene, "copied", jdbc=source | {"table": "copied"})
    assert ["reads but cannot write" in warning for warning in lines["warnings"]] == [True, True]
    assert copy["warnings"] == []
    assert [line.strip(" ,") for line in lines["sql"].splitlines()] == [
        "CREATE TABLE `lines` (",
        "`line` SMALLINT NOT NULL",
        "`order_id` BIGINT NOT NULL",
        "`item` STRING NOT NULL COMMENT 'the shop''s name for it'",
        "`price` DECIMAL(10, 2)",
        "`weight` FLOAT",
        "`paid` BOOLEAN",
        "`day` DATE",
        "`opens` TIME",
        "`placed` TIMESTAMP(3)",
        "`photo` BYTES",
        "`tags` ARRAY<STRING>",
        "`sizes` ARRAY<INT>",
        "PRIMARY KEY (`order_id`, `line`) NOT ENFORCED",
        ") WITH (",
        "'connector' = 'jdbc'",
        f"'url' = '{source['url']}'",
        "'table-name' = 'Sales.ORDER_LINES'",
        "'username' = 'sloth'",
        "'password' = '${secret:db}'",
        ");",
    ]
    names = "line order_id item price weight paid day opens placed photo"
    select = f"SELECT `{names.replace(' ', '`, `')}` FROM `lines` WHERE tags[2] = 'b' AND sizes[2] = 2"
    run(scene, f"{lines['sql']}{copy['sql']}INSERT INTO copied {select}")
    original = database.execute("TABLE sales.order_lines").fetchone()
    assert database.execute("TABLE copied").fetchall() == [original[:-2]]


def test_each_guess_is_reported_and_a_password_is_left_out(scene, source):
    answer = generated(scene, "odd", jdbc=source | {"table": '"Odd"', "password": PASSWORD})
    for column in ("`id` STRING", "`amount` DECIMAL(38, 18)", "`at` TIMESTAMP(6)", "`visits` BIGINT"):
        assert column in answer["sql"]
    subjects = ["secret set odd_password", "uuid", "'amount'", "'at' has a zone", "'Name'", "no primary key"]
    assert all(part in warning for part, warning in zip(subjects, answer["warnings"], strict=True))
    assert PASSWORD not in str(answer) + scene.stack.logs()


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"table": "Odd"}, "jdbc_failed", 'Did you mean public."Odd"?'),
        ({"table": "order_lines"}, "jdbc_failed", "Did you mean sales.order_lines?"),
        ({"table": "%"}, "jdbc_failed", "has no table %"),
        ({"table": "a..b"}, "jdbc_failed", "is not the name of a table"),
        ({"username": PASSWORD}, "jdbc_failed", 'role "******" does not exist'),
        ({"url": "jdbc:unheard:shop"}, "jdbc_failed", "No JDBC driver takes this URL"),
        ({"url": f"jdbc:unheard:shop?password={PASSWORD}"}, "invalid_request", "holds a password"),
        ({"password": "${secret:absent}"}, "unknown_secret", "no secret absent"),
    ],
)
def test_a_mistake_is_named_without_the_password(scene, source, change, code, cause):
    response = post(scene, "ddl", name="t", jdbc=source | {"table": "copied", "password": PASSWORD} | change)
    assert (response.status_code, response.json()["code"]) == (422, code)
    assert cause in response.json()["detail"]
    assert PASSWORD not in response.text + scene.stack.logs()


def test_a_secret_goes_only_to_the_hosts_that_its_owner_lists(scene, database, source):
    def outcome(**change):
        jdbc = source | {"table": "copied", "password": "${secret:db}"} | change
        return post(scene, "ddl", name="t", jdbc=jdbc).json().get("code", "generated")

    scene.client.set_secret("db", PASSWORD)
    assert outcome() == "not_granted"
    scene.client.set_secret("db", hosts=[f"{database.info.host}:{database.info.port}"])
    assert outcome() == "generated"
    with socket.create_server(("127.0.0.1", 0)) as other:
        url = f"jdbc:postgresql://127.0.0.1:{other.getsockname()[1]}/shop"
        assert outcome(url=url) == "not_granted"
        assert outcome(url=f"{url}?password=${{secret:db}}", password=None) == "not_granted"
        assert outcome(url=url, username="${secret:db}", password=None) == "not_granted"
        assert outcome(url=f"{source['url']}?port={other.getsockname()[1]}") == "not_granted"
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    scene.client.set_secret("url", source["url"])
    assert scene.client.set_secret("db", "another value").hosts
    assert outcome(url="${secret:url}") == "generated"


def copy_json_through_its_ddl(scene):
    record = {
        "select": 2**63,
        "a`b 名": 1.5,
        "at": "2026-01-31T13:45:00.25",
        "instant": "2026-01-31T13:45:00Z",
        "day": "2026-01-31",
        "opens": "09:30:00",
        "items": [{"id": 1, "counts": {"17": True}}],
    }
    (scene.folder / "in.json").write_text(json.dumps(record))
    sql = ""
    for name, path in (("given", "in.json"), ("written", "out")):
        options = {"connector": "filesystem", "path": str(scene.folder / path)}
        sql += generated(scene, name, sample_json=json.dumps(record), options=options)["sql"]
    run(scene, f"{sql}INSERT INTO written SELECT * FROM given")
    assert [json.loads(file.read_bytes()) for file in (scene.folder / "out").glob("part-*")] == [record]


def test_silent_databases_time_out_while_a_job_on_ddl_from_json_runs(scene):
    with ExitStack() as cleanup:
        silent = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        # Without its own patience the driver would never return, like any that Sloth does not know.
        url = f"jdbc:postgresql://127.0.0.1:{silent.getsockname()[1]}/shop?socketTimeout=0&sslmode=disable"
        request = {"name": "t", "jdbc": {"url": url, "table": "t", "username": "ann"}}
        # Two are read at once, and two more may wait.
        pool = cleanup.enter_context(ThreadPoolExecutor(5))
        waiting = as_completed([pool.submit(post, scene, "ddl", **request) for _ in range(5)])
        assert next(waiting).result().status_code == 429
        copy_json_through_its_ddl(scene)
        for each in waiting:
            assert "The database did not answer" in each.result().json()["detail"]
