"""Paimon and Iceberg write while they are planned. A Server only reads them, and leaves the rest to the job."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from sloth.base.errors import Refused
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel_client.messages import PlanRun, Runtime, SqlProgram
from sloth.kernel_client.sql_messages import Inspect
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.kernel.runs import artifact, prepare, started
from tests.support.jars import library_jar

pytestmark = pytest.mark.long

LAKES = {
    DEFAULT_FLINK: ["paimon:paimon-flink-2.2:2.1.0", "iceberg:iceberg-flink-runtime-2.1:1.12.0"],
    "1.20.5": ["paimon:paimon-flink-1.20:1.3.1", "iceberg:iceberg-flink-runtime-1.20:1.11.0"],
}
PAIMON = "CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'ROOT/lake');"
ICEBERG = "'catalog-type' = 'hadoop', 'warehouse' = 'ROOT/lake'"
PRINT = "CREATE TEMPORARY TABLE shown (n INT) WITH ('connector' = 'print');"
FILL = "INSERT INTO t VALUES (1)"
PAIMON_TABLE = "CREATE TABLE t (n INT) WITH ('connector' = 'paimon', 'auto-create' = 'true', 'path' = '{}');"


class Lake:
    def __init__(self, kernel, libraries, java, root):
        self._kernel, self._libraries, self._java, self.root = kernel, libraries, java, root

    def make(self, catalog):
        """The table shop.stock."""
        statements = [
            self._program(catalog).script,
            "CREATE DATABASE lake.shop",
            "CREATE TABLE lake.shop.stock (n INT)",
        ]
        subprocess.run(
            [*self._java, Path(__file__).with_name("RunSql.java"), *statements], check=True, timeout=300
        )

    def check(self, sql):
        return self._kernel.call(Inspect(program=self._program(sql), libraries=self._libraries, config={}))

    def plan(self, sql, **fields):
        run = prepare(self._program(sql), "", libraries=self._libraries, **fields)
        return self._kernel.call(PlanRun(run=run)).plan

    def run(self, sql, url):
        return started(self._kernel, prepare(self._program(sql), url, libraries=self._libraries))

    def files(self):
        return sorted(self.root.rglob("*"))

    def _program(self, sql):
        return SqlProgram(script=sql.replace("ROOT", self.root.as_uri()))


@pytest.fixture(scope="module", params=LAKES)
def kernel_with_jars(pool, toolchain, tmp_path_factory, request):
    jars = [toolchain.connector_jars([f"org.apache.{name}"])[0] for name in LAKES[request.param]]
    hadoop = Hadoop(conf_dir=str(tmp_path_factory.mktemp("hadoop")))
    with pool.lease(Runtime(flink_version=request.param, hadoop=hadoop), 300) as kernel:
        class_path = [
            toolchain.flink_home(request.param) / "lib/*",
            *toolchain.hadoop_client_class_path(),
            *jars,
        ]
        java = [
            toolchain.java_home() / "bin/java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            os.pathsep.join(map(str, class_path)),
        ]
        yield kernel, [artifact(jar) for jar in (*jars, library_jar(toolchain, request.param))], java


@pytest.fixture
def lake(kernel_with_jars, lakes):
    return Lake(*kernel_with_jars, Path(tempfile.mkdtemp(dir=lakes)))


def errors(found):
    return [problem.message for problem in found.problems if problem.severity == "error"]


@pytest.mark.parametrize(
    "sql",
    [
        f"{PAIMON} USE CATALOG lake; {PRINT} INSERT INTO shown VALUES (1)",
        PAIMON_TABLE.format("ROOT/t") + FILL,
        f"CREATE TABLE t (n INT) WITH ('connector' = 'iceberg', 'catalog-name' = 'c', {ICEBERG}); {FILL}",
        "SET execution.runtime-mode=batch;"
        f"CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = 'ROOT/t'); {FILL}",
    ],
)
def test_a_script_that_would_make_files_is_checked_and_left_to_its_jobmanager(lake, sql):
    found = lake.check(sql)
    assert (errors(found), bool(found.plan)) == ([], True)
    assert (lake.plan(sql, is_check=True), lake.plan(sql), lake.files()) == (None, None, [])


def test_a_check_reads_a_paimon_catalogs_tables_and_makes_no_default_database(lake):
    lake.make(PAIMON)
    (lake.root / "lake/default.db").rmdir()
    before = lake.files()
    found = lake.check(f"{PAIMON} {PRINT} INSERT INTO shown SELECT n FROM lake.shop.stock")
    assert (errors(found), found.lineage.sources) == ([], ["lake.shop.stock"])
    assert "'nope' not found" in errors(lake.check(f"{PAIMON} SELECT nope FROM lake.shop.stock"))[0]
    assert lake.files() == before


def test_a_check_reads_an_iceberg_catalogs_tables(lake):
    lake.make(catalog := f"CREATE CATALOG lake WITH ('type' = 'iceberg', {ICEBERG});")
    before = lake.files()
    found = lake.check(f"{catalog} INSERT INTO lake.shop.stock VALUES (1)")
    assert (errors(found), found.lineage.targets, lake.files()) == ([], ["lake.shop.stock"], before)


def test_a_warehouse_that_the_project_was_not_given_is_not_read_and_the_rules_still_hold(lake, tmp_path):
    lake.root = tmp_path
    first, second = "INSERT INTO lake.a.b VALUES (1);", "INSERT INTO lake.a.c TABLE lake.a.b;"
    (problem,) = lake.check(PAIMON + first).problems
    assert (problem.severity, "catalog_folders" in problem.message) == ("warning", True)
    assert (
        lake.plan(PAIMON + first)
        is lake.plan(f"{PAIMON} EXECUTE STATEMENT SET BEGIN {first} {second} END")
        is None
    )
    with pytest.raises(Refused, match="STATEMENT SET"):
        lake.plan(PAIMON + first + second)


def test_a_check_ends_where_it_needs_a_catalog_that_it_does_not_know(lake):
    sql = f"CREATE CATALOG c WITH ('type' = 'outside'); {PRINT}\nINSERT INTO shown TABLE c.db.t"
    (problem,) = lake.check(sql).problems
    assert (problem.severity, problem.line, "check ends here" in problem.message) == ("warning", 2, True)
    lake.plan(sql, is_check=True)


def test_ddl_for_a_catalog_is_refused_once_with_a_step_that_exists(lake):
    sql = f"{PAIMON} CREATE TABLE IF NOT EXISTS lake.`default`.t (n INT); INSERT INTO lake.`default`.t VALUES (1)"
    (message,) = errors(lake.check(sql))
    assert ("Run it outside Sloth" in message, lake.files()) == (True, [])


def test_a_missing_class_is_named_in_full(lake):
    (message,) = errors(lake.check(PAIMON.replace(")", ", 'metastore' = 'hive')")))
    assert re.match(r"The class org\.apache\.(hadoop\.hive|thrift)\.[\w.]+ is missing", message), message
    assert ("Hive's client" in message, lake.files()) == (True, [])


@pytest.mark.parametrize("kernel_with_jars", [DEFAULT_FLINK], indirect=True)
def test_a_cluster_without_hadoop_is_said_to_lack_it_though_the_kernel_has_it(lake, flink):
    with (
        pytest.raises(Refused, match="lacks Hadoop"),
        lake.run(PAIMON_TABLE.format("ROOT/t") + FILL, flink.url),
    ):
        pass
