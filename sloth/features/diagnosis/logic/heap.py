"""A JVM whose heap fills slowly often dies, or collects for ever, before it can report that."""

import re
from collections.abc import Iterable
from itertools import groupby
from statistics import fmean

from sloth.features.diagnosis.logic.failures import cause_of
from sloth.features.metrics.logic.sample import Figure, Sample

_FELL_SILENT = re.compile(r"[Hh]eartbeat of TaskManager|no longer reachable|by remote task manager")


def fatal_heap(samples: Iterable[Sample], failure: str, limit: float) -> float | None:
    """How full the heap was, if that explains the failure. The samples are those up to it."""
    measured = (sample.get(Figure.HEAP) for sample in samples)
    # Flink goes on giving the last reading of a TaskManager that no longer answers.
    readings = [ratio for ratio, _ in groupby(each for each in measured if each is not None)]
    if not readings or readings[-1] <= limit:
        return None
    kind = cause_of(failure).kind
    if kind == "taskmanager_crashed" or (kind == "pod_crashed" and "TaskManager pod" in failure):
        return readings[-1]
    # Silence has many causes, and a healthy heap is nearly full before each collection.
    silent = kind == "taskmanager_lost" and _FELL_SILENT.search(failure)
    return readings[-1] if silent and len(readings) > 1 and fmean(readings[-2:]) > limit else None
