"""Holding messages back for a moment, so that what has one cause is told once.

An outage reaches a cluster's jobs one after another, and nothing marks the first as part of it. So news waits until
none has come for a while: briefly if it is of one job that threw an exception, and longer for all else.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sloth.base.errors import Code
from sloth.features.alerts.logic.rules import FAILURES, SAMPLED, When

_LONGEST_WAITS = 6
_LONGEST_WAITS_TO_RESOLVE = 60
_OF_THE_CLUSTER = (
    Code.RUN_LOST,
    Code.CLUSTER_RESTARTED,
    Code.CLUSTER_UNREACHABLE,
    Code.APPLICATION_FAILED,
    Code.POD_FAILED,
    Code.POD_EVICTED,
    Code.IMAGE_UNAVAILABLE,
    Code.WAITING_FOR_QUEUE,
)

Wave = tuple[str, datetime | None]
"""The incidents of a cluster that were announced together."""


@dataclass(frozen=True)
class Waiting:
    """An incident about which a message is owed."""

    id: str
    job_id: str
    cluster: str
    when: When
    code: str | None
    tell_at: datetime
    announced_at: datetime | None
    resolved_at: datetime | None


@dataclass(frozen=True)
class Waits:
    lone_s: float
    group_s: float


def gatherings(
    waiting: Iterable[Waiting], recovering: Collection[Wave], waits: Waits
) -> list[tuple[datetime, list[Waiting]]]:
    """What goes out together, and when. `recovering` are the waves with an incident in its quiet period."""
    firing: dict[tuple[str, bool], list[Waiting]] = {}
    resolved: dict[Wave, list[Waiting]] = {}
    repeated: list[Waiting] = []
    for each in waiting:
        if not each.announced_at:
            firing.setdefault((each.cluster, each.when in SAMPLED), []).append(each)
        elif each.resolved_at:
            resolved.setdefault((each.cluster, each.announced_at), []).append(each)
        else:
            repeated.append(each)
    found = [(min(each.tell_at for each in repeated), repeated)] if repeated else []
    for group in firing.values():
        lone = len({each.job_id for each in group}) == 1 and any(map(_is_own_failure, group))
        gap_s = min(waits.lone_s, waits.group_s) if lone else waits.group_s
        found.append((_after_a_gap(group, gap_s, waits.group_s * _LONGEST_WAITS), group))
    for wave, group in resolved.items():
        # Jobs are recovered a few at a time, and good news can wait for the rest.
        longest_s = waits.group_s * _LONGEST_WAITS_TO_RESOLVE
        found.append(
            (_after_a_gap(group, longest_s if wave in recovering else waits.group_s, longest_s), group)
        )
    return found


def _is_own_failure(waiting: Waiting) -> bool:
    return waiting.when in FAILURES and waiting.code not in _OF_THE_CLUSTER


def _after_a_gap(group: Sequence[Waiting], gap_s: float, longest_s: float) -> datetime:
    times = [each.tell_at for each in group]
    return min(max(times) + timedelta(seconds=gap_s), min(times) + timedelta(seconds=longest_s))
