"""Whether a project's quota and a cluster have room for a job to grow."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

from sloth.base.errors import Refused
from sloth.features.metrics.logic.cluster import ClusterSample
from sloth.jobs.projects.quota import Amounts, Limits, require_room
from sloth.jobs.spec.footprint import Footprint
from sloth.jobs.spec.job import plain_queue

_MB = 2**20


@dataclass(frozen=True)
class Room:
    limits: Limits
    others: Amounts
    """What the project's other jobs hold."""
    free: int | None
    """Slots of a session cluster, or MB of the job's queue or namespace. None if that is not known."""
    dedicated: bool
    free_cores: float | None = None
    """Only in a namespace."""

    def growth(self, old: Footprint, new: Footprint) -> int:
        """In the unit of `free`."""
        return max(new.memory_mb - old.memory_mb if self.dedicated else new.slots - old.slots, 0)

    def lacking(self, old: Footprint, new: Footprint) -> str | None:
        """What stands in the way, as part of a sentence."""
        try:
            require_room("", "", self.limits, self.others, Amounts(old.vcores, old.memory_mb, 1), new)
        except Refused:
            return "the project's quota"
        if self.free_cores is not None and round(new.cores - old.cores, 3) > self.free_cores:
            return f"the {self.free_cores:g} cores free in its namespace's quota"
        if not (growth := self.growth(old, new)):
            return None
        if self.free is None:
            return "the lack of a recent sample of its cluster"
        if growth <= self.free:
            return None
        if self.free_cores is not None:
            return f"the {self.free} MB free in its namespace's quota"
        return f"the {self.free} {'MB free in its queue' if self.dedicated else 'free slots of its cluster'}"


class Free(NamedTuple):
    memory_mb: int
    cores: float


def free_in_namespace(sample: ClusterSample, namespace: str | None) -> Free | None:
    """What its quotas leave, which is endless if it has none. None if they could not be read."""
    if not (found := next((each for each in sample.queues if each.name == namespace), None)):
        return None
    figures = found.figures
    memory = figures.get("memory_limit_bytes", math.inf) - figures.get("memory_allocated_bytes", 0)
    cores = figures.get("vcores_limit", math.inf) - figures.get("vcores_allocated", 0)
    return Free(int(min(max(memory, 0) / _MB, sys.maxsize)), round(max(cores, 0), 3))


def no_room_for_pods(sample: ClusterSample, namespace: str | None, size: Footprint) -> str | None:
    """As part of a sentence, and only if that is sure. Others' pods may fill nodes that seem to have room."""
    figures, needs = sample.figures, f"it needs {size.memory_mb} MB and {size.cores:g} cores"
    free = free_in_namespace(sample, namespace)
    if free and free.memory_mb < size.memory_mb:
        return f"{needs}, and the quota of the namespace {namespace} leaves {free.memory_mb} MB"
    if free and free.cores < size.cores:
        return f"{needs}, and the quota of the namespace {namespace} leaves {free.cores:g} cores"
    if "memory_allocatable_bytes" not in figures:
        return None
    held = sum(each.figures.get("memory_allocated_bytes", 0) for each in sample.queues)
    most_mb = max(int(figures["memory_allocatable_bytes"] - held) // _MB, 0)
    return f"{needs}, and the nodes have at most {most_mb} MB free" if most_mb < size.memory_mb else None


def free_room(sample: ClusterSample, dedicated: bool, queue: str) -> int | None:
    figures = sample.figures
    if not dedicated:
        return int(figures["slots"] - figures["slots_used"]) if "slots" in figures else None
    if "memory_bytes" not in figures:
        return None
    free = [figures["memory_bytes"] - figures["memory_allocated_bytes"]]
    name = plain_queue(queue)
    # YARN also takes a leaf's last name alone. Each queue above it has a limit of its own.
    leaves = [q.name for q in sample.queues if q.leaf and q.name.endswith(f".{name}")]
    for each in sample.queues:
        limit, used = each.figures.get("memory_limit_bytes"), each.figures.get("memory_allocated_bytes", 0)
        if limit is not None and any(f"{leaf}.".startswith(f"{each.name}.") for leaf in leaves):
            free.append(limit - used)
    return max(int(min(free) // _MB), 0)
