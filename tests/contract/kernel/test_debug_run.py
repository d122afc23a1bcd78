"""What a debug run computes."""

import pytest

from sloth.base.errors import Code, Refused
from sloth.flink.sql.columns import Reading
from sloth.kernel_client.messages import Artifact, Runtime, SqlProgram
from sloth.kernel_client.planners import Purpose
from sloth.kernel_client.sql_messages import Debug, SampleFile
from sloth.toolchain import DEFAULT_FLINK
from tests.support.jars import library_jar

ORDERS = """
CREATE TABLE orders (
  id INT, currency STRING, amount DECIMAL(8, 2), at_ TIMESTAMP(3), seen AS PROCTIME(), WATERMARK FOR at_ AS at_
) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '127.0.0.1:1', 'format' = 'json');
"""
ORDER_ROWS = """id,currency,amount,at_
1,EUR,10,2026-03-01 10:00:10
2,USD,5.5,2026-03-01 10:00:50
3,EUR,1,2026-03-01 10:01:30
4,,2,2026-03-01 10:02:00
"""


@pytest.fixture(
    scope="module",
    params=[DEFAULT_FLINK, *(pytest.param(other, marks=pytest.mark.long) for other in ("1.20.5", "2.3.0"))],
)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def kernel(version, pool):
    with pool.planners.lease("debugging", Purpose.DEBUG, Runtime(flink_version=version), 300) as kernel:
        yield kernel


@pytest.fixture
def debug(kernel, tmp_path):
    def files(kind, texts):
        for name, text in texts.items():
            (tmp_path / f"{kind}-{name}").write_text(text, "utf-8")
        return {
            name: SampleFile(path=str(tmp_path / f"{kind}-{name}"), file_name=f"{name}.csv") for name in texts
        }

    def run(sql, expected=None, libraries=(), max_rows=100, **inputs):
        call = Debug(
            program=SqlProgram(script=sql),
            libraries=[Artifact(path=str(path), digest="") for path in libraries],
            config={},
            inputs=files("input", inputs),
            expected=files("expected", expected or {}),
            reading=Reading(),
            max_rows=max_rows,
        )
        return kernel.call(call, 200)

    return run


def changes(output):
    return [(change.kind, *change.row) for change in output.changelog]


def test_each_sink_and_query_gives_its_table_and_its_changes(debug):
    sql = """
    CREATE TABLE totals (currency STRING, n BIGINT, PRIMARY KEY (currency) NOT ENFORCED) WITH ('connector' = 'jdbc');
    CREATE TABLE log (topic STRING METADATA, id INT, part STRING) PARTITIONED BY (part) WITH ('connector' = 'kafka');
    CREATE VIEW known AS SELECT * FROM orders WHERE currency IS NOT NULL;
    EXECUTE STATEMENT SET BEGIN
      INSERT INTO totals SELECT currency, COUNT(*) FROM known GROUP BY currency;
      INSERT INTO log PARTITION (part = 'a') SELECT 'small', id FROM orders WHERE amount < 2;
      INSERT INTO log PARTITION (part = 'b') SELECT 'large', id FROM orders WHERE amount > 9;
    END;
    SELECT MAX(id) FROM orders WHERE id < 3
    """
    outputs = {output.name: output for output in debug(ORDERS + sql, orders=ORDER_ROWS).outputs}
    assert outputs["totals"].rows == [["EUR", "2"], ["USD", "1"]]
    assert changes(outputs["totals"]) == [("+I", "EUR", "1"), ("+I", "USD", "1"), ("+U", "EUR", "2")]
    assert outputs["log"].rows == [["large", 1, "b"], ["small", 3, "a"]]
    assert (outputs["select_1"].rows, changes(outputs["select_1"])) == (
        [[2]],
        [("+I", 1), ("-U", 1), ("+U", 2)],
    )


def test_windows_close_in_event_and_in_processing_time_and_late_rows_are_reported(debug):
    sql = """
    SELECT window_start, SUM(amount) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(at_), INTERVAL '1' MINUTE))
    GROUP BY window_start, window_end;
    SELECT window_end, COUNT(*) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(seen), INTERVAL '1' HOUR))
    GROUP BY window_start, window_end
    """
    run = debug(ORDERS + sql, orders=ORDER_ROWS + "5,EUR,100,2026-03-01 10:00:20\n")
    assert [(start[11:16], total) for start, total in run.outputs[0].rows] == [
        ("10:00", "15.50"),
        ("10:01", "1.00"),
        ("10:02", "2.00"),
    ]
    assert run.outputs[1].rows == [["2026-01-01 01:00:00.000", "5"]]
    assert [warning[:32] for warning in run.warnings] == ["1 rows came after the watermark "]


def test_lookup_temporal_and_interval_joins(debug):
    sql = """
    CREATE TABLE names (code STRING, name STRING, loud AS UPPER(name)) WITH ('connector' = 'jdbc');
    CREATE TABLE rates (
      code STRING, rate INT, since TIMESTAMP(3) METADATA FROM 'timestamp', WATERMARK FOR since AS since,
      PRIMARY KEY (code) NOT ENFORCED
    ) WITH ('connector' = 'upsert-kafka');
    SELECT id, loud FROM orders o LEFT JOIN names FOR SYSTEM_TIME AS OF o.seen ON currency = code;
    SELECT id, rate FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.at_ ON currency = code;
    SELECT a.id, b.id, a.at_, b.at_ FROM orders a, orders b
    WHERE a.currency = b.currency AND a.id < b.id AND b.at_ BETWEEN a.at_ AND a.at_ + INTERVAL '2' MINUTE
    """
    rates = "code,rate,since\nEUR,2,2026-03-01 09:00:00\nEUR,3,2026-03-01 10:01:00\n"
    run = debug(ORDERS + sql, orders=ORDER_ROWS, names="code,name\nEUR,euro\n,none\n", rates=rates)
    assert run.outputs[0].rows == [[1, "EURO"], [2, None], [3, "EURO"], [4, None]]
    assert run.outputs[1].rows == [[1, 2], [3, 3]]
    assert run.outputs[2].rows == [[1, 3, "2026-03-01 10:00:10.000", "2026-03-01 10:01:30.000"]]


def test_a_join_of_changing_tables_gives_the_same_changelog_whatever_the_script_sets(debug):
    sql = """
    CREATE TABLE people (id INT, city STRING) WITH ('connector' = 'kafka', 'format' = 'debezium-json');
    SELECT o.id, city FROM (SELECT id FROM orders UNION ALL VALUES (9)) o LEFT JOIN people p ON o.id = p.id
    """
    people = "_op,id,city\n+I,1,Oslo\n-U,1,Oslo\n+U,1,Rome\n+I,2,Bern\n-D,2,Bern\n"
    racing = "SET parallelism.default=4; SET table.exec.mini-batch.enabled=true; USE MODULES core;"
    plain, other = (debug(sets + ORDERS + sql, orders=ORDER_ROWS, people=people) for sets in ("", racing))
    assert sorted(plain.outputs[0].rows) == [[1, "Rome"], [2, None], [3, None], [4, None], [9, None]]
    assert plain == other


def test_every_type_comes_back_as_it_was_given(debug):
    columns = {
        "BOOLEAN": ("true", True),
        "TINYINT": ("-3", -3),
        "BIGINT": ("9007199254740993", "9007199254740993"),
        "FLOAT": ("0.1", 0.1),
        "DOUBLE": ("NaN", "NaN"),
        "DECIMAL(30, 2)": ("12345678901234567890.1", "12345678901234567890.10"),
        "STRING": ('"a,""b""\n中😀"', 'a,"b"\n中😀'),
        "BYTES": ("AP8=", "AP8="),
        "DATE": ("1969-12-31", "1969-12-31"),
        "TIME": ("23:59:58", "23:59:58"),
        "TIMESTAMP(6)": ("2026-03-01 10:00:00.123456", "2026-03-01 10:00:00.123456"),
        "TIMESTAMP_LTZ(0)": ("2026-03-01T00:00:00Z", "2026-03-01T08:00:00+08:00"),
        "ARRAY<INT>": ('"[1, null]"', [1, None]),
        "MAP<INT, DATE>": ('"{""2"": ""2026-03-01""}"', {"2": "2026-03-01"}),
        "ROW<a BIGINT, b ARRAY<STRING>>": ('"{""b"": [""x""], ""a"": 1}"', {"a": "1", "b": ["x"]}),
    }
    declared = ", ".join(f"c{at} {kind}" for at, kind in enumerate(columns))
    sql = f"SET table.local-time-zone=Asia/Shanghai; CREATE TABLE t ({declared}) WITH ('connector' = 'x'); TABLE t"
    header = ",".join(f"c{at}" for at in range(len(columns)))
    given = f"{header}\n{','.join(text for text, _ in columns.values())}\nfalse{',' * (len(columns) - 1)}\n"
    run = debug(sql, {"select_1": given}, t=given)
    assert run.outputs[0].rows == [
        [value for _, value in columns.values()],
        [False] + [None] * (len(columns) - 1),
    ]
    assert run.differences == []


def test_a_batch_script_with_a_function_from_a_library(debug, toolchain, version):
    sql = """SET execution.runtime-mode=batch; CREATE FUNCTION shout AS 'Shout';
    SELECT LOWER(shout(currency)), SUM(amount) FROM orders WHERE currency <> '' GROUP BY currency ORDER BY 2"""
    libraries = [library_jar(toolchain, version)]
    batch = debug(ORDERS + sql, libraries=libraries, orders=ORDER_ROWS)
    streaming = debug(
        ORDERS + sql.partition(";")[2].partition("ORDER")[0], libraries=libraries, orders=ORDER_ROWS
    )
    assert (
        batch.outputs[0].rows
        == sorted(streaming.outputs[0].rows, reverse=True)
        == [["usd", "5.50"], ["eur", "11.00"]]
    )
    assert batch.outputs[0].change_count == 2


@pytest.mark.parametrize("version", [DEFAULT_FLINK], indirect=True)
class TestWhatDoesNotDependOnTheVersion:
    def test_expected_rows_are_compared_in_full_though_few_are_shown(self, debug):
        expected = {"SELECT_1": "id,x\n4,0.6\n2,1.65\n1,3\n7,1\n"}
        run = debug(
            ORDERS + "SELECT id, amount * 3e-1 AS x FROM orders", expected, max_rows=1, Orders=ORDER_ROWS
        )
        (difference,) = run.differences
        assert (difference.missing, difference.unexpected) == ([[7, 1.0]], [[3, 0.3]])
        assert (len(run.outputs[0].rows), run.outputs[0].row_count) == (1, 4)
        assert run.warnings == [
            f"Only 1 of the 4 {what} of select_1 are shown." for what in ("rows", "changes")
        ]

    @pytest.mark.parametrize(
        ("sql", "rows", "code", "said"),
        [
            (
                "TABLE orders",
                None,
                Code.INVALID_SAMPLE,
                "reads orders. Give a CSV file as the input",
            ),
            ("TABLE orders", ORDER_ROWS + "x,,,\n", Code.INVALID_SAMPLE, "orders.csv, line 6, column 1"),
            (
                "SELECT\n  nope FROM orders",
                ORDER_ROWS,
                Code.INVALID_SQL,
                "Line 6, column 3: Column 'nope' not",
            ),
            (
                "SELECT CAST(currency AS INT) FROM orders",
                ORDER_ROWS,
                Code.JOB_FAILED,
                "For input string: 'EUR'",
            ),
            (
                "CREATE CATALOG c WITH ('type' = 'jdbc')",
                None,
                Code.INVALID_SQL,
                "contacts no outside catalog",
            ),
        ],
    )
    def test_a_mistake_is_one_sentence(self, debug, sql, rows, code, said):
        with pytest.raises(Refused) as refusal:
            debug(ORDERS + sql, **({"orders": rows} if rows else {}))
        assert (refusal.value.code, said in refusal.value.detail) == (code, True), refusal.value.detail

    def test_what_would_differ_in_a_real_job_is_a_warning(self, debug):
        sql = """CREATE TABLE o (id STRING, n BIGINT) WITH ('connector' = 'kafka', 'format' = 'json');
        INSERT INTO o SELECT UUID(), COUNT(*) FROM orders"""
        warnings = " ".join(debug(ORDERS + sql, orders=ORDER_ROWS, other="a\n1\n").warnings)
        assert all(said in warnings for said in ("uses UUID", "does not read other", "only appends"))
