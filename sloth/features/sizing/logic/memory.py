"""The memory that a TaskManager needs: its peak use times 1.2, or what it has times 1.5 after running out."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sloth.features.metrics.logic.sample import Figure
from sloth.features.sizing.logic.load import Load
from sloth.features.sizing.logic.obstacles import memory_pressure
from sloth.features.sizing.logic.parallelism import LEAST_KEPT

LEAST_MB = 1024
HEADROOM = 1.2
_AFTER_RUNNING_OUT = 1.5
_WORTH_A_RESTART = 0.8
_STEP_MB = 1024
"""By default YARN rounds a container up to this, so a size in between saves nothing and leaves memory unused."""
# More of the process size gives metaspace nothing.
_RAN_OUT = re.compile(
    r"OutOfMemoryError(?!: (Metaspace|unable to create))|beyond (the 'PHYSICAL'|physical) memory limit"
    r"|TaskManager pod \S+ (is in a crash loop\. Its last container )?ran out of memory|reason=OOMKilled"
)


@dataclass(frozen=True)
class MemoryNeed:
    recommended_mb: int
    reason: str


def rounded(mb: float) -> int:
    return math.ceil(mb / _STEP_MB) * _STEP_MB


def heap_mb(process_mb: int) -> float:
    """By Flink's defaults. The rest is overhead, metaspace, managed memory and network buffers."""
    flinks = process_mb - min(max(0.1 * process_mb, 192), 1024) - 256
    return flinks * 0.6 - max(0.1 * flinks, 64) - 128


def process_mb_for(heap: float) -> int:
    size = max(rounded(heap * 2), LEAST_MB)
    while heap_mb(size) < heap:
        size += _STEP_MB
    return size


def recommend_memory(
    current_mb: int,
    minutes: Sequence[Load],
    failure: str,
    options: Mapping[str, str],
    watch_s: float,
    fatal_heap: float | None = None,
) -> MemoryNeed | None:
    """`failure` is the newest at this size. Nothing is taken away before the job has been seen for `watch_s`."""
    if own := next((key for key in options if key.startswith("taskmanager.memory.")), None):
        return MemoryNeed(current_mb, f"The option {own} divides its memory, so that is not judged.")
    more = rounded(current_mb * _AFTER_RUNNING_OUT)
    if _RAN_OUT.search(failure):
        return MemoryNeed(more, f"The job has run out of memory with {current_mb} MB, so it needs {more} MB.")
    if fatal_heap:
        died = f"With {current_mb} MB a TaskManager died while its heap was {fatal_heap:.0%} full"
        return MemoryNeed(more, f"{died}, so it needs {more} MB.")
    if minutes and (pressure := memory_pressure(minutes[-1])):
        return MemoryNeed(more, f"With {current_mb} MB {pressure}, so a TaskManager needs {more} MB.")
    samples = [sample for minute in minutes for sample in minute.samples if sample.get(Figure.HEAP)]
    if not samples or (samples[-1].at - samples[0].at).total_seconds() < watch_s:
        return None
    backend = options.get("state.backend.type") or options.get("state.backend", "")
    if backend.lower() not in ("", "hashmap"):
        return MemoryNeed(current_mb, "Its state backend uses all the memory that it is given.")
    peak = max(sample.get(Figure.HEAP) or 0 for sample in samples)
    needed = max(process_mb_for(peak * heap_mb(current_mb) * HEADROOM), rounded(current_mb * LEAST_KEPT))
    if needed > current_mb * _WORTH_A_RESTART:
        return MemoryNeed(current_mb, f"The memory fits: the heap has been at most {peak:.0%} full.")
    return MemoryNeed(needed, f"The heap has been at most {peak:.0%} full, so {needed} MB are enough.")
