"""A SQL job whose every row shows whether its state was kept: the numbers 1, 2, 3…, each with a running figure."""

from pathlib import Path

from tests.support.waiting import wait_for

CHECKPOINTS = {"execution.checkpointing.interval": "1s"}

_NUMBERS = """CREATE TABLE numbers (n INT, two AS n / n * 2, seen AS PROCTIME()) WITH (
  'connector' = 'datagen', 'rows-per-second' = '20', 'scan.parallelism' = '1',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '20000');
"""
_FILES = """CREATE TABLE {name} (n INT, figure INT) WITH (
  'connector' = 'filesystem', 'path' = 'file://{folder}/{name}', 'format' = 'csv',
  'sink.rolling-policy.rollover-interval' = '1s', 'sink.rolling-policy.check-interval' = '1s');
"""
_INSERT = "INSERT INTO {name} SELECT n, {function} OVER (ORDER BY seen) FROM numbers {where};\n"


def totals_script(folder, where="", **functions):
    """With an INSERT for each keyword, into a folder of that name."""
    tables = "".join(_FILES.format(name=name, folder=folder) for name in functions)
    inserts = (_INSERT.format(name=name, function=each, where=where) for name, each in functions.items())
    return _NUMBERS + tables + "".join(inserts)


def figures(folder):
    """The committed rows in order, with any repeats."""
    lines = (line for file in Path(folder).rglob("part-*") for line in file.read_text().split())
    return sorted(tuple(map(int, line.split(","))) for line in lines)


def commits_more(folder):
    before = len(figures(folder))
    wait_for(lambda: len(figures(folder)) > before, 120, f"more rows in {folder}")


def assert_sums_went_on(folder):
    """Of SUM(two): no number is missing or repeated, and no total began again."""
    rows = figures(folder)
    assert rows
    # With a parallelism over 1 the numbers may overtake each other.
    assert [n for n, _ in rows] == list(range(1, len(rows) + 1))
    assert sorted(total for _, total in rows) == list(range(2, 2 * len(rows) + 1, 2))
