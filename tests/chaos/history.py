"""What a fault run records: one JSON object a line. Times are seconds since 1970, all from one machine's clock."""

import json
import math
import threading
from collections import defaultdict
from dataclasses import asdict, dataclass, field

_KINDS = {}


def _record(kind):
    _KINDS[kind.__name__] = dataclass(frozen=True)(kind)
    return kind


# Written as the run goes.


@_record
class Plan:
    seed: int
    faults: int
    with_spares: bool = False
    on_yarn: bool = False
    on_kubernetes: bool = False


@_record
class Request:
    """One try at an action. A `status` of None is no answer."""

    job: str
    intent: str
    key: str
    server: str
    sent_at: float
    answered_at: float
    status: int | None
    operation: str | None = None
    code: str | None = None


@_record
class Fault:
    """Written only for a fault that really struck."""

    kind: str
    target: str
    at: float
    healed_at: float
    point: str | None = None
    """The crash point at which an operation was held when it struck."""
    on_yarn: bool = False
    on_kubernetes: bool = False


@_record
class Seen:
    """A Flink job has changed, as its JobManager told the sampler."""

    job: str
    flink_job_id: str
    state: str
    changed_at: float
    at: float


@_record
class Shown:
    """What Sloth said of a job, at some moment between `asked_at` and `at`."""

    job: str
    state: str
    flink_job_id: str | None
    observed_at: float | None
    asked_at: float
    at: float
    reason: str = ""


@_record
class Pulse:
    """A running job `before` a blackout, at the end of it (`during`), or `after` Sloth has come back."""

    blackout: int
    moment: str
    job: str
    flink_job_id: str | None
    changed_at: float | None
    counted: int


@_record
class Trouble:
    """Something that must not happen and that no guarantee names, such as a process that died unasked."""

    detail: str
    at: float


# Collected at the end: from the clusters, storage and PostgreSQL's triggers.


@_record
class Life:
    """When a Flink job ran, by the cluster's own account. On YARN there is one for each TaskManager."""

    job: str
    flink_job_id: str
    began_at: float
    ended_at: float | None
    application: str | None = None

    @property
    def until(self):
        return math.inf if self.ended_at is None else self.ended_at


@_record
class Application:
    id: str
    tags: list
    state: str
    ended_at: float | None


@_record
class Bystander:
    """Something on a cluster that Sloth did not start, as it was at first and at last."""

    id: str
    first: dict
    last: dict


@_record
class Output:
    job: str
    numbers: list
    per_second: float


@_record
class Write:
    """A committed transaction, with the epoch as it stood at the commit."""

    writer: str
    table: str
    epoch: int
    at: float
    raised_epoch: bool = False


@_record
class Leftover:
    """A launch folder that is still on HDFS, or an object that is still on Kubernetes."""

    path: str


# Collected at the end: Sloth's own account.


@_record
class Operation:
    id: str
    job: str
    kind: str
    origin: str
    key: str | None
    status: str
    code: str | None
    detail: str | None
    timeout_s: float
    accepted_at: float
    deadline_at: float
    ended_at: float | None
    rolled_back: bool = False
    heartbeat_timeout_s: float = 0
    """Of its last run. For one that never reached its cluster, that is Flink's default and not the cluster's."""


@_record
class Run:
    id: str
    job: str
    flink_job_id: str
    dead_at: float | None
    restored_from: str | None = None
    pooled: bool = False
    """It was given a warm cluster of the warm pool."""
    switched: bool = False
    """It was given a warm cluster that its restart had launched or reserved."""


@_record
class Event:
    id: int
    job: str
    type: str
    operation: str | None
    from_state: str | None
    to_state: str | None
    code: str
    at: float


@_record
class Node:
    """A ZooKeeper node, by its path under the installation's root."""

    path: str


@dataclass
class History:
    """The records by their class: `history[Fault]`."""

    _records: dict = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, records):
        history = cls()
        for record in records:
            history._records[type(record)].append(record)
        return history

    @classmethod
    def read(cls, path):
        with path.open() as lines:
            return cls.of(_KINDS[fields.pop("record")](**fields) for fields in map(json.loads, lines))

    def __getitem__(self, kind):
        return self._records[kind]


class Journal:
    """Appends records to a file, from any thread."""

    def __init__(self, path):
        self._file = path.open("w", buffering=1)
        self._lock = threading.Lock()

    def add(self, *records):
        with self._lock:
            for record in records:
                print(json.dumps({"record": type(record).__name__, **asdict(record)}), file=self._file)

    def close(self):
        self._file.close()
