"""One measurement of a cluster. What was not measured is absent, never zero."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from sloth.features.metrics.logic.history import WHOLE, Point, point_of

QUEUE, NODE = "queue/", "node/"
"""In front of the names of a cluster's parts."""


@dataclass(frozen=True)
class Queue:
    name: str
    """Its whole path, such as root.ads, or a namespace's name."""
    leaf: bool
    figures: dict[str, float]


@dataclass(frozen=True)
class Node:
    name: str
    state: str
    health_report: str
    figures: dict[str, float]


@dataclass(frozen=True)
class ClusterSample:
    at: datetime
    figures: dict[str, float] = field(default_factory=dict)
    """With the NameNode's."""
    scheduler: str | None = None
    queues: tuple[Queue, ...] = ()
    nodes: tuple[Node, ...] = ()
    namenode_url: str | None = None
    problems: tuple[str, ...] = ()
    """Why a part is missing."""

    def lacking(self, cause: str) -> Self:
        return replace(self, problems=(*self.problems, cause))


def known(**figures: float | None) -> dict[str, float]:
    return {name: round(value, 4) for name, value in figures.items() if value is not None}


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def cluster_point(sample: ClusterSample) -> Point:
    queues = {QUEUE + queue.name: queue.figures for queue in sample.queues}
    nodes = {NODE + node.name: node.figures for node in sample.nodes}
    return point_of(sample.at, {WHOLE: sample.figures, **queues, **nodes})
