"""Which planning Kernel has to go when memory is short. A project's slow code should cost that project first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

USUAL_MB = 450
"""What a Kernel counts for until it has grown to more."""
SLOW_S = 3
_BETWEEN_CALLS_S = 1
"""A start makes several calls, and should not pay for a new Kernel at each."""


@dataclass(frozen=True)
class Usage:
    """One Kernel, at one moment."""

    pid: int
    project: str | None
    """None for a spare."""
    for_starts: bool = False
    busy_s: float | None = None
    """How long its call has lasted. None while it is idle."""
    idle_s: float = 0
    is_awaited: bool = False
    memory_mb: float = USUAL_MB


def has_its_share(kernels: Sequence[Usage], project: str, budget_mb: int) -> bool:
    """No project has more than half of the Kernels at work."""
    return _at_work(kernels)[project] >= max(2, budget_mb // USUAL_MB // 2)


def own_slow_trial(kernels: Sequence[Usage], project: str) -> Usage | None:
    """What gives way to the start of a project that has its share."""
    own = [each for each in _slow(kernels) if each.project == project and not each.for_starts]
    return min(own, key=lambda each: each.busy_s or 0, default=None)


def least_missed(kernels: Sequence[Usage], idle_for_s: float = 0) -> Usage | None:
    idle = [
        each for each in kernels if each.busy_s is None and not each.is_awaited and each.idle_s >= idle_for_s
    ]
    return max(idle, key=lambda each: (each.project is not None, each.idle_s), default=None)


def for_a_newcomer(
    kernels: Sequence[Usage], project: str, for_starts: bool, is_overdue: bool
) -> Usage | None:
    """None if it has to wait. One that `is_overdue` may take a Kernel from a project that never pauses."""
    if victim := least_missed(kernels, _BETWEEN_CALLS_S):
        return victim
    if idle := [each for each in kernels if each.busy_s is None]:
        return idle[0] if is_overdue else None
    counts = _at_work(kernels)

    def gives_way(each: Usage) -> bool:
        lead = counts[each.project] - counts[project]
        return lead > 1 or (for_starts and not each.for_starts and (lead > 0 or each.project == project))

    return max(filter(gives_way, _slow(kernels)), key=lambda each: _blame(each, counts), default=None)


def for_growth(kernels: Sequence[Usage]) -> Usage:
    counts = _at_work(kernels)
    return least_missed(kernels) or max(kernels, key=lambda each: _blame(each, counts))


def _at_work(kernels: Sequence[Usage]) -> Counter[str | None]:
    return Counter(each.project for each in kernels if each.busy_s is not None)


def _slow(kernels: Sequence[Usage]) -> list[Usage]:
    return [each for each in kernels if (each.busy_s or 0) > SLOW_S]


def _blame(kernel: Usage, counts: Counter[str | None]) -> tuple[int, bool, float]:
    return counts[kernel.project], not kernel.for_starts, kernel.memory_mb
