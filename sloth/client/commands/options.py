"""The options that describe a script and its sample files, which several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sloth.client.commands.root import argument, flag, option
from sloth.client.errors import InvalidInput

if TYPE_CHECKING:
    from sloth.client.debug import LimitFields, ReadingFields

_EXAMPLES = {
    "-D": "execution.checkpointing.interval=30s",
    "--var": "day=2026-01-31",
    "--option": "connector=kafka",
    "--input": "orders=orders.csv",
    "--expect": "totals=totals.csv",
    "--namespace": "flink-ads=ads,reports",
    "--image": "2.2=registry.example.com/flink:2.2.1",
    "--s3-job-key": "flink-ads=ACCESS_KEY",
    "--node-selector": "pool=streaming",
    "--label": "team=ads",
}


JobName = Annotated[str, argument("NAME", "The job.")]

CLUSTER = option("--cluster NAME", "The cluster to use. Default: the project's.")
FLINK = option("--flink VERSION", "The Flink to use, such as 1.20. Default: the cluster's.")
FLINK_OPTIONS = option("-D KEY=VALUE", "Set a Flink option.")
VARIABLES = option("--var NAME=VALUE", "Set the value of ${var:NAME}.")
ALL_PROJECTS = flag("--all-projects", "Include all your projects.")


def pair(name: str, word: str) -> tuple[str, str]:
    key, sign, value = word.partition("=")
    if not (key and sign):
        raise InvalidInput(f"{name} takes a name, = and a value, such as {name} {_EXAMPLES[name]}.")
    return key, value


def pairs(name: str, words: list[str] | None) -> dict[str, str]:
    """The last value of a key counts, as on Flink's own command line."""
    return dict(pair(name, word) for word in words or [])


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


@dataclass
class Samples:
    inputs: list[str] | None = option(
        "--input TABLE=FILE", "The CSV file for a table. Each table that is read needs one."
    )
    expected: list[str] | None = option(
        "--expect OUTPUT=FILE", "The final rows that a sink must hold, in any order."
    )
    date_order: str | None = option("--date-order dmy|mdy", "How to read a date such as 01/02/2026.")
    decimal_mark: str | None = option("--decimal-mark point|comma", "How to read a number such as 1,234.")
    encoding: str | None = option("--encoding NAME", "The files' encoding, such as gbk. Default: detected.")

    def files(self) -> tuple[dict[str, Path], dict[str, Path]]:
        return _files("--input", self.inputs or []), _files("--expect", self.expected or [])

    def reading(self) -> "ReadingFields":
        return {"date_order": self.date_order, "decimal_mark": self.decimal_mark, "encoding": self.encoding}


def _files(name: str, words: list[str]) -> dict[str, Path]:
    from sloth.client.specs.uploads import local_path

    files: dict[str, Path] = {}
    for word in words:
        table, file = pair(name, word)
        if table in files or not file:
            raise InvalidInput(f"Give {name} exactly one file for {table}.")
        files[table] = local_path(file, Path())
    return files


@dataclass
class Limits:
    timeout_s: float | None = option("--timeout SECONDS", "The time limit for a run. Default: 120.")
    max_rows: int | None = option("--max-rows N", "The most rows to show of each output. Default: 10000.")

    def fields(self) -> "LimitFields":
        return {"timeout_s": self.timeout_s, "max_rows": self.max_rows}
