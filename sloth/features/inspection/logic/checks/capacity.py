"""A cluster, a queue or a namespace that is too full, or will be."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import fmean

from sloth.features.diagnosis.logic.findings import Evidence, Severity
from sloth.features.inspection.logic.facts import Pool
from sloth.features.inspection.logic.items import Area, Finding, Unseen
from sloth.features.inspection.logic.trends import RECENT_DAYS, crossing, days_of, trend_evidence, trend_of

AREA = Area.CAPACITY
RISK, FULL = 0.7, 0.8
SOON = timedelta(days=30)


def check(pool: Pool) -> Iterator[Finding | Unseen]:
    recent = [(at, hour) for at, hour in pool.hours if pool.now - at < timedelta(days=RECENT_DAYS)]
    if not recent:
        yield Unseen(f"{pool.name} has no samples of its {pool.resource} from the last {RECENT_DAYS} days.")
        return
    peak_at, peak = max(((at, hour.max) for at, hour in reversed(recent)), key=lambda each: each[1])
    busy = fmean(max(means) for means in days_of(recent, pool.now).values())
    trend = trend_of(pool.hours, pool.now)
    evidence: Evidence = {
        "peak_ratio": round(peak, 4),
        "peak_hour": f"{peak_at:%Y-%m-%d %H:00} UTC",
        "peak_hour_mean_ratio": round(busy, 4),
        "hours_sampled": len(recent),
        **trend_evidence(trend, (RISK, FULL, 1), pool.now),
    }
    more = "Raise the queue's maximum or move jobs to another queue" if pool.is_queue else "Add machines"
    more = "Have the namespace's ResourceQuota raised" if pool.is_namespace else more
    advice = f"{more}, or shrink the jobs that are too large. A job that fails needs room to start again."
    if peak > FULL:
        summary = f"{pool.name} has reached {peak:.0%} of its {pool.resource}."
        yield Finding(
            Severity.CRITICAL if busy > RISK else Severity.WARNING, summary, evidence, advice, peak / FULL
        )
    elif busy > RISK:
        summary = f"{pool.name} has {busy:.0%} of its {pool.resource} taken in the day's busiest hour."
        yield Finding(Severity.WARNING, summary, evidence, advice, busy / FULL)
    elif day := crossing(trend, FULL, pool.now):
        summary = (
            f"{pool.name} will pass {FULL:.0%} of its {pool.resource} around {day}, if it goes on growing."
        )
        severity = Severity.WARNING if day <= (pool.now + SOON).date() else Severity.MINOR
        yield Finding(severity, summary, evidence, advice, busy / FULL)
