"""The tables that all pairs share, and how a script is put together from its views and INSERTs."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from string import Template


class Expectation(StrEnum):
    KEPT = "kept"
    """The plan keeps all state and has no note."""
    NOTED = "noted"
    """The plan keeps all state, and notes that earlier rows were treated otherwise."""
    DROPPED = "dropped"
    """An INSERT is gone. Its state is lost, and no other."""
    CHANGED = "changed"
    """Some state has another meaning or format."""


@dataclass(frozen=True)
class Places:
    broker: str = "127.0.0.1:9"
    inputs: str = "in"
    """Begins the names of the sources' topics."""
    outputs: str = "out"
    """Begins the names of the sinks' topics, folders and transactions, and names the consumer group."""
    folder: str = "/tmp/edits"


# With a watermark after each row, a checkpoint that follows the last row also follows all that it causes.
_SOURCE = """WITH (
  'connector' = '{connector}', 'topic' = '$inputs-{topic}',
  'properties.bootstrap.servers' = '$broker', 'properties.group.id' = '$outputs',
  'scan.watermark.emit.strategy' = 'on-event', {options}
);"""
_TIME = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"
_FROM_THE_START = "'scan.startup.mode' = 'earliest-offset'"
_KEYED_JSON = "'key.format' = 'json', 'value.format' = 'json'"


def _source(name, columns, connector, options):
    rest = _SOURCE.format(connector=connector, topic=name, options=options)
    return f"CREATE TABLE {name} (\n  {columns},\n  {_TIME}\n) {rest}"


SOURCES = {
    name: _source(name, *rest)
    for name, *rest in [
        (
            "orders",
            "id INT, customer STRING, product STRING, qty INT, price INT",
            "kafka",
            f"'format' = 'json', {_FROM_THE_START}",
        ),
        (
            "payments",
            "id INT, order_id INT, payer STRING, amount INT",
            "kafka",
            f"'format' = 'json', {_FROM_THE_START}",
        ),
        (
            "accounts",
            "id INT, region STRING, balance INT",
            "kafka",
            f"'format' = 'debezium-json', {_FROM_THE_START}",
        ),
        (
            "tariffs",
            "product STRING, fee INT, tax INT, PRIMARY KEY (product) NOT ENFORCED",
            "upsert-kafka",
            _KEYED_JSON,
        ),
    ]
}


class Sink(StrEnum):
    CHANGELOG = "changelog"
    """Unlike an upsert, it leaves a row that was written twice or never retracted to be seen."""
    UPSERT = "upsert"
    TRANSACTIONS = "transactions"
    FILES = "files"


_TOPIC = "'topic' = '$outputs-{name}', 'properties.bootstrap.servers' = '$broker'"
_SINK_OPTIONS = {
    Sink.CHANGELOG: f"'connector' = 'kafka', {_TOPIC},\n  'format' = 'debezium-json'",
    Sink.UPSERT: f"'connector' = 'upsert-kafka', {_TOPIC},\n  {_KEYED_JSON}",
    Sink.TRANSACTIONS: f"""'connector' = 'kafka', {_TOPIC},
  'format' = 'debezium-json', 'sink.delivery-guarantee' = 'exactly-once',
  'sink.transactional-id-prefix' = '$outputs-{{name}}', 'properties.transaction.timeout.ms' = '600000'""",
    Sink.FILES: """'connector' = 'filesystem', 'path' = 'file://$folder/$outputs-{name}', 'format' = 'json',
  'sink.rolling-policy.file-size' = '1b'""",
}


def _edited(text, replacements):
    for old, new in replacements.items():
        assert old in text, f"There is no {old!r} in {text!r}."
        text = text.replace(old, new)
    return text


def _tidy(query):
    return textwrap.dedent(query).strip()


@dataclass(frozen=True)
class View:
    name: str
    query: str

    def edit(self, replacements):
        return replace(self, query=_edited(self.query, replacements))


@dataclass(frozen=True)
class Insert:
    """With the table that it writes to."""

    name: str
    columns: str
    query: str
    sink: Sink = Sink.CHANGELOG

    def edit(self, replacements, new_column=None):
        columns = f"{self.columns}, {new_column}" if new_column else self.columns
        return replace(self, query=_edited(self.query, replacements), columns=columns)

    def written_as(self, query):
        return replace(self, query=query)

    def into(self, sink, key=None):
        columns = f"{self.columns}, PRIMARY KEY ({key}) NOT ENFORCED" if key else self.columns
        return replace(self, sink=sink, columns=columns)

    @property
    def table(self):
        options = _SINK_OPTIONS[self.sink].format(name=self.name)
        return f"CREATE TABLE {self.name} ({self.columns}) WITH (\n  {options}\n);"


@dataclass(frozen=True)
class Script:
    views: tuple[View, ...]
    inserts: tuple[Insert, ...]

    @classmethod
    def of(cls, *parts):
        views = tuple(part for part in parts if isinstance(part, View))
        return cls(views, tuple(part for part in parts if isinstance(part, Insert)))

    @property
    def sources(self):
        """The names of those that it reads."""
        queries = " ".join(part.query for part in (*self.views, *self.inserts))
        return [name for name in SOURCES if re.search(rf"\b{name}\b", queries)]

    def text(self, places):
        inserts = [f"INSERT INTO {insert.name}\n{_tidy(insert.query)};" for insert in self.inserts]
        statements = [
            *(SOURCES[name] for name in self.sources),
            *(insert.table for insert in self.inserts),
            *(f"CREATE TEMPORARY VIEW {view.name} AS\n{_tidy(view.query)};" for view in self.views),
            *(inserts if len(inserts) == 1 else ["EXECUTE STATEMENT SET BEGIN", *inserts, "END;"]),
        ]
        return Template("\n\n".join(statements) + "\n").substitute(vars(places))


@dataclass(frozen=True)
class Pair:
    name: str
    expectation: Expectation
    old: Script
    new: Script
    old_spec: dict = field(default_factory=dict)
    """The `parallelism` and `config` of the job, where they matter."""
    new_spec: dict = field(default_factory=dict)
    starts_empty: bool = True
    """Of a `changed` pair: all the state behind its edited INSERTs is lost, so that they go on as a new job would."""
    passes: Callable[[dict], bool] | None = None
    """Of a new filter in the first INSERT: what holds for each row that is written after the upgrade."""

    @property
    def untouched(self):
        """The new script's INSERTs that must write what they would have written with no upgrade."""
        if self.expectation is Expectation.KEPT:
            return list(self.new.inserts)
        edited = [view.name for view in self.new.views if view not in self.old.views]
        return [
            insert
            for insert in self.new.inserts
            if insert in self.old.inserts and not any(name in insert.query for name in edited)
        ]


def _maker(expectation):
    def pair(name, old, new, **rest):
        old, new = (
            Script.of(*parts) if isinstance(parts, list) else Script.of(parts) for parts in (old, new)
        )
        return Pair(name, expectation, old, new, **rest)

    return pair


kept, noted, dropped, changed = map(_maker, Expectation)
