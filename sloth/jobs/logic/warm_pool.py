"""Which warm clusters to end and which to launch. Each is an empty Flink cluster that waits for one run.

A warm cluster that no run has taken holds no data, so whatever is in doubt is ended and replaced.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sloth.base.enums import SpareState
from sloth.base.errors import Code, Reason
from sloth.jobs.logic.observation import Application
from sloth.jobs.logic.runs import seconds_since

FRESH_S = 3600
"""An older one is replaced, since the Hadoop tokens that it started with must last for its run."""
OLDEST_S = 2 * FRESH_S
"""It is ended then, even if its successor is not ready."""
ENDS_ITSELF_AFTER_S = OLDEST_S + 600
"""For a warm cluster whose Sloth is gone."""
LAUNCH_PATIENCE_S = 600
SILENCE_PATIENCE_S = 30
REFILL_AFTER_S = 2
"""The run that has taken a warm cluster gets the Kernel and the node to itself for this long."""
FAILURES_KEPT_S = 3600
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 5, 300

WARM_CLUSTER_ID_OPTION = "sloth.spare.id"
"""The Flink option by which a warm cluster is known, also to a Sloth that has no row for it."""
UNTAKEN = (SpareState.WANTED, SpareState.LAUNCHING, SpareState.WARMING, SpareState.READY)
_COMING_UP = (SpareState.LAUNCHING, SpareState.WARMING)


@dataclass(frozen=True)
class WarmClusterFacts:
    id: str
    state: SpareState
    created_at: datetime
    changed_at: datetime
    fit: str | None = None
    """None for one that was launched for a restart."""
    failed: bool = False
    reserved: bool = False
    awaited: bool = False
    """The restart that has reserved it may yet use it."""
    attended: bool = True
    """A live Server is bringing it up."""
    trouble: Reason | None = None
    """What its cluster shows to be wrong with it."""


@dataclass
class Review:
    end: dict[str, Reason | None] = field(default_factory=dict)
    """With the reason, if it has failed."""
    release: list[str] = field(default_factory=list)
    """Reserved ones that go back to the pool."""
    add: list[str] = field(default_factory=list)
    """The fit of each one to launch."""


def trouble_with(application: Application | None, flink_url: str | None, silent_s: float) -> Reason | None:
    """For a warm cluster that has been ready."""
    if application is None or application.has_ended:
        return Reason(Code.APPLICATION_FAILED, "Its application has ended.")
    if application.jobmanager_url not in (None, flink_url):
        return Reason(Code.APPLICATION_FAILED, "The cluster has started another JobManager for it.")
    if silent_s > SILENCE_PATIENCE_S:
        return Reason(Code.CLUSTER_UNREACHABLE, f"Its JobManager has not answered for {silent_s:.0f} s.")
    return None


def review(warm_clusters: Sequence[WarmClusterFacts], wanted: Mapping[str, int], now: datetime) -> Review:
    """For one cluster. `wanted` is the pool's count for each fit."""
    result = Review()
    for warm in warm_clusters:
        if warm.state not in UNTAKEN:
            continue
        if fault := _fault(warm, now):
            result.end[warm.id] = fault
        elif warm.awaited:
            continue
        elif warm.fit not in wanted or seconds_since(warm.created_at, now) > OLDEST_S:
            result.end[warm.id] = None
        elif warm.reserved:
            result.release.append(warm.id)
    for fit, count in wanted.items():
        _balance(result, fit, count, [warm for warm in warm_clusters if warm.fit == fit], now)
    return result


def _fault(warm: WarmClusterFacts, now: datetime) -> Reason | None:
    if warm.state in _COMING_UP and not warm.attended:
        return Reason(Code.OUTCOME_UNKNOWN, "The Server that was bringing it up is gone.")
    if warm.state in _COMING_UP and seconds_since(warm.changed_at, now) > LAUNCH_PATIENCE_S:
        detail = f"It did not come up in {LAUNCH_PATIENCE_S} s. See whether its queue has room."
        return Reason(Code.DEADLINE_EXCEEDED, detail)
    return warm.trouble


def _balance(
    result: Review, fit: str, count: int, warm_clusters: Sequence[WarmClusterFacts], now: datetime
) -> None:
    members = [warm for warm in warm_clusters if warm.state in UNTAKEN and warm.id not in result.end]
    fresh = [warm for warm in members if seconds_since(warm.created_at, now) <= FRESH_S]
    # The best first: a start takes one that is ready, however old.
    members.sort(
        key=lambda warm: (
            warm.state is not SpareState.READY,
            warm not in fresh,
            warm.id,
        )
    )
    fresh.sort(key=lambda warm: (-UNTAKEN.index(warm.state), warm.id))
    kept = [
        *fresh[:count],
        *(warm for warm in members[:count] if warm.state is SpareState.READY),
    ]
    result.end |= {warm.id: None for warm in members if warm not in kept and not warm.reserved}
    just_taken = sum(
        warm.state is SpareState.TAKEN and seconds_since(warm.changed_at, now) < REFILL_AFTER_S
        for warm in warm_clusters
    )
    failing_now = any(result.end.get(warm.id) for warm in warm_clusters)
    if not failing_now and not _backing_off(warm_clusters, now):
        result.add += [fit] * (count - len(fresh) - just_taken)


def _backing_off(warm_clusters: Sequence[WarmClusterFacts], now: datetime) -> bool:
    ready_at = [warm.changed_at for warm in warm_clusters if warm.state is SpareState.READY]
    failed_at = [
        warm.changed_at
        for warm in warm_clusters
        if warm.failed and all(warm.changed_at > at for at in ready_at)
    ]
    wait_s = min(_FIRST_BACKOFF_S * 2 ** min(len(failed_at) - 1, 10), _LONGEST_BACKOFF_S)
    return bool(failed_at) and seconds_since(max(failed_at), now) < wait_s
