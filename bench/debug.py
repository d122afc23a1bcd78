"""A debug run of 100 rows, against the floor: the same query and file on a local MiniCluster in a warm JVM.

Each is timed from its request to its rows. A project's first takes a spare Kernel, and the others follow it at once,
while the next spare warms up. The floor's JVM runs each shape once before it is timed.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.figures import Figure
from bench.rig import Rig, await_idle_spares
from sloth.local.service import service_environment
from sloth.toolchain import Toolchain
from tests.support.services import CACHE_DIR

ROUNDS = 3

_TABLE = (
    "CREATE TABLE orders (shop INT, amount BIGINT, at_ TIMESTAMP(3), WATERMARK FOR at_ AS at_) "
    "WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{path}');"
)
_SINK = "CREATE TABLE o (n BIGINT) WITH ('connector' = 'print');"
_ROWS = "".join(f"{n % 7},{n},2026-03-01 10:{n // 2:02}:00\n" for n in range(100))
_QUERIES = (
    "SELECT shop, amount * 2 FROM orders WHERE amount > {n}",
    "SELECT shop, MAX(amount), AVG(amount) FROM orders WHERE amount > {n} GROUP BY shop",
    "SELECT window_end, SUM(amount) FROM TABLE(HOP(TABLE orders, DESCRIPTOR(at_), INTERVAL '5' MINUTE, "
    "INTERVAL '10' MINUTE)) WHERE amount > {n} GROUP BY window_start, window_end",
    "SELECT * FROM (SELECT shop, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC) AS place "
    "FROM orders WHERE amount > {n}) WHERE place <= 2",
)


@contextmanager
def _floor(version: str, folder: str) -> Iterator[Callable[[str], int]]:
    toolchain = Toolchain(CACHE_DIR)
    java, source = toolchain.java_home() / "bin/java", Path(__file__).parent / "LocalRun.java"
    # The flags with which a Kernel is quickest.
    flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={folder}"]
    command = [str(java), *flags, "-cp", f"{toolchain.flink_home(version)}/lib/*", str(source)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=service_environment()) as jvm:

        def changes_of(sql: str) -> int:
            assert jvm.stdin and jvm.stdout
            print(sql, file=jvm.stdin, flush=True)
            return int(jvm.stdout.readline())

        try:
            yield changes_of
        finally:
            jvm.kill()


def measure(rig: Rig, rounds: int) -> list[Figure]:
    first, further, cases = [], [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        _floor(rig.flink.version, folder) as floor,
        rig.sloth() as sloth,
    ):
        (stack, _), path = sloth, Path(folder, "orders.csv")
        path.write_text(_ROWS)
        table, inputs = _TABLE.format(path=path), {"orders": "shop,amount,at_\n" + _ROWS}
        for query in _QUERIES:
            floor(table + query.format(n=0))
        scripts = [table + query.format(n=n) for n, query in enumerate(_QUERIES, 1)]
        changes, floors = zip(*(_timed(floor, sql) for sql in scripts), strict=True)
        for _ in range(rounds):
            client = stack.client(stack.new_project())
            await_idle_spares(stack)
            runs, seconds = zip(*(_timed(client.debug, sql, inputs) for sql in scripts), strict=True)
            assert [run.outputs[0].change_count for run in runs] == list(changes), runs
            first.append(seconds[0])
            further += seconds[1:]
            client.save_job("tested", {"sql": table + _SINK + "INSERT INTO o SELECT COUNT(*) FROM orders"})
            for case in "abc":
                client.save_test("tested", case, inputs, {"o": "n\n100\n"})
                run, took_s = _timed(client.run_test, "tested", case)
                assert run.status == "succeeded", run
                cases.append(took_s)
    return [
        Figure("debug: a project's first", first, "warm MiniCluster", floors, most_ratio=2),
        Figure("debug: straight after another", further, "warm MiniCluster", floors, most_s=1.5),
        Figure("debug: each further test case", cases, "warm MiniCluster", floors, most_s=1.5),
    ]


def _timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    began = time.monotonic()
    return work(*arguments), time.monotonic() - began
