"""What the checks judge. A figure that was not measured is None or absent, never zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sloth.features.diagnosis.logic.findings import Finding
from sloth.features.inspection.logic.items import Subject
from sloth.features.inspection.logic.plans import Operator
from sloth.features.metrics.logic.cluster import Node
from sloth.features.metrics.logic.history import Summary
from sloth.kernel_client.state_messages import RecordedOperator

Series = Sequence[tuple[datetime, Summary]]
"""By the start of each period, oldest first."""


@dataclass(frozen=True)
class Facts:
    subject: Subject


@dataclass(frozen=True)
class Pool(Facts):
    """Something that fills up: a cluster's memory or slots, or a queue's memory."""

    name: str
    resource: str
    now: datetime
    hours: Series
    """The part of it that was taken."""
    is_queue: bool = False
    is_namespace: bool = False


@dataclass(frozen=True)
class BusyPeriod:
    at: datetime
    length_s: float
    cpu_ratio: float


@dataclass(frozen=True)
class Nodes(Facts):
    nodes: Sequence[Node]
    busiest: Mapping[str, BusyPeriod] = field(default_factory=dict)
    """For each node, its period of five minutes or more with the highest mean."""
    have_kubelets: bool = False


@dataclass(frozen=True)
class Hdfs(Facts):
    now: datetime
    figures: Mapping[str, float]
    used: Series = ()
    rpc_delay_ms: Series = ()


@dataclass(frozen=True)
class RunningJob(Facts):
    figures: Mapping[str, float]
    """Of its newest sample."""
    is_batch: bool = False
    quiet_for_s: float = 0
    """For how long the samples have shown no record going in or out."""


@dataclass(frozen=True)
class Drift(Facts):
    """What the diagnosis of a job says of its baselines."""

    findings: Sequence[Finding]


@dataclass(frozen=True)
class Alerting(Facts):
    """Of a project's live jobs."""

    uncovered: Sequence[str]
    """Those that no rule is for."""
    unheard: Sequence[str]
    """Those whose rules lead to no channel."""


@dataclass(frozen=True)
class Spell:
    """A stretch of time in which one version ran."""

    version: int
    length_s: float
    figures: Mapping[str, Sequence[float]]
    failures: int = 0


@dataclass(frozen=True)
class Change(Facts):
    before: Spell
    after: Spell
    same_hours: bool = False
    """Both cover the same time of day."""


@dataclass(frozen=True)
class Files:
    count: int
    total_bytes: int
    small: int
    is_whole: bool
    """False if the listing was cut short."""


@dataclass(frozen=True)
class FileSink(Facts):
    table: str
    path: str
    files: Files
    compacts: bool = False


@dataclass(frozen=True)
class LeftState(Facts):
    """The state of jobs that are gone, on which no other job depends."""

    folders: Mapping[str, Files]
    deleted_job: str | None = None
    """None for jobs that the database does not know."""


@dataclass(frozen=True)
class JarOperators(Facts):
    operators: list[RecordedOperator]


@dataclass(frozen=True)
class RestorePoint(Facts):
    path: str
    problem: str | None


@dataclass(frozen=True)
class Query(Facts):
    """One INSERT or query, as Flink plans it."""

    line: int
    column: int
    operators: Sequence[Operator]
    has_time_limit: bool
    """Its script sets `table.exec.state.ttl`."""


@dataclass(frozen=True)
class Broker:
    id: int
    address: str
    replicas: int
    leaders: int


@dataclass(frozen=True)
class Brokers(Facts):
    name: str
    brokers: Sequence[Broker]
    partitions: int
    uses_zookeeper: bool | None
    spinning_disks: bool
    open_files: int


@dataclass(frozen=True)
class Lag:
    group: str
    records: int | None
    """After the group's committed offsets. None if it has committed none."""
    overdue: int = 0
    """Those of them that are older than the commit interval and the project's patience together."""
    commit_interval_s: float = 0
    """Flink commits offsets only at a checkpoint."""
    expired: int = 0
    """Those that Kafka has deleted already."""
    problem: str | None = None
    """Why it could not be read."""


@dataclass(frozen=True)
class Producer:
    batch_bytes: int
    buffer_bytes: int
    transaction_timeout_ms: int | None = None
    """Only of a sink that writes in transactions."""


@dataclass(frozen=True)
class Topic(Facts):
    """A topic as one job uses it."""

    name: str
    partitions: int | None
    """None if the topic does not exist."""
    parallelism: int = 1
    is_running: bool = True
    is_read: bool = False
    replicas: int | None = None
    """Of the partition with the fewest."""
    brokers: int = 1
    offline: int = 0
    under_replicated: int = 0
    lags: Sequence[Lag] = ()
    producers: Sequence[Producer] = ()
    longest_transaction_ms: int | None = None
