"""All that is known about one job, which is all that a rule may look at."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from sloth.base.enums import JobState
from sloth.base.errors import Code, Reason
from sloth.features.metrics.logic.cluster import ClusterSample
from sloth.features.metrics.logic.sample import Figure, Sample, Vertex
from sloth.jobs.spec.size import Size


def is_waiting(reason: Reason) -> bool:
    return reason.code in (Code.WAITING_FOR_QUEUE, Code.WAITING_FOR_TASKS)


@dataclass(frozen=True)
class Failure:
    """Flink restarted the job's tasks, or a run ended badly."""

    at: datetime
    cause: str


@dataclass(frozen=True)
class Change:
    """The last time that another version was put live."""

    version: int
    previous_version: int
    at: datetime
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Resize:
    """The last time that it was given another size, which makes no version."""

    at: datetime
    old: Size
    new: Size


@dataclass(frozen=True)
class Holder:
    """What takes up a queue or a session cluster."""

    name: str
    amount: float
    """Bytes of a queue, or slots."""


@dataclass(frozen=True)
class Crowd:
    """The jobs that share a queue or a cluster with this one, and this one."""

    jobs: int = 1
    troubled: int = 0
    """Those that are unreachable, or have failed or failed over lately."""


@dataclass(frozen=True)
class Place:
    cluster: str
    queue: str | None = None
    """On Kubernetes its namespace, and None on a session cluster."""
    sample: ClusterSample | None = None
    holders: tuple[Holder, ...] = ()
    """Only looked up for a job that waits."""
    in_queue: Crowd = Crowd()
    on_cluster: Crowd = Crowd()
    has_pods: bool = False


@dataclass(frozen=True)
class Past:
    same_hour: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By figure, its mean in this hour of each of the last seven days."""
    previous_version: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By figure, the last samples before the change or the resize, whichever was later."""
    last_hours: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By figure, its mean in each of the last hours, oldest first."""
    durations_s: tuple[float, ...] = ()
    """Of the earlier runs that finished."""
    change: Change | None = None
    resize: Resize | None = None
    """None if another version has gone live since."""


@dataclass(frozen=True)
class Case:
    at: datetime
    """Now, or when the run ended."""
    state: JobState
    reason: Reason
    place: Place
    parallelism: int = 1
    asked_at: datetime | None = None
    started_at: datetime | None = None
    waiting_since: datetime | None = None
    """For a live job that is not running: when it last was, or was started."""
    batch: bool = False
    error: Reason | None = None
    samples: tuple[Sample, ...] = ()
    """The run's last, oldest first. There are none if the newest is stale."""
    failures: tuple[Failure, ...] = ()
    """Oldest first, also those of the runs before."""
    past: Past = Past()

    @property
    def vertices(self) -> tuple[Vertex, ...]:
        return self.samples[-1].vertices if self.samples else ()

    def get(self, figure: Figure) -> float | None:
        return self.samples[-1].get(figure) if self.samples else None

    def within(self, seconds: float) -> list[Sample]:
        """The samples of that long before the newest, and at least three, however seldom they are taken."""
        recent = [each for each in self.samples if (self.samples[-1].at - each.at).total_seconds() <= seconds]
        return recent if len(recent) >= 3 else list(self.samples[-3:])

    def series(self, figure: Figure, seconds: float, least_s: float = 0) -> list[tuple[float, float]]:
        """Seconds and values. It is empty if the newest sample lacks the figure, or they span under `least_s`."""
        if self.get(figure) is None:
            return []
        values = ((each.at.timestamp(), each.get(figure)) for each in self.within(seconds))
        known = [(at, value) for at, value in values if value is not None]
        return known if known[-1][0] - known[0][0] >= least_s else []

    def upstream(self, vertex: Vertex) -> list[Vertex]:
        """In the order of the flow."""
        ids = {edge.vertex for edge in vertex.inputs}
        for each in reversed(self.vertices):
            if each.id in ids:
                ids |= {edge.vertex for edge in each.inputs}
        return [each for each in self.vertices if each.id in ids]

    def consumers(self, vertex: Vertex) -> list[Vertex]:
        return [each for each in self.vertices if any(edge.vertex == vertex.id for edge in each.inputs)]

    def history(self, vertex: Vertex, seconds: float) -> Iterator[tuple[float, Vertex]]:
        for sample in self.within(seconds):
            yield from ((sample.at.timestamp(), each) for each in sample.vertices if each.id == vertex.id)
