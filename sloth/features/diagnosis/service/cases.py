"""From a job's rows to its case, and to the verdict on it."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.database import Database
from sloth.base.enums import EventType, JobState
from sloth.base.settings import Settings
from sloth.features.diagnosis.logic.case import Case, Failure, Place, is_waiting
from sloth.features.diagnosis.logic.findings import Finding, Severity
from sloth.features.diagnosis.logic.verdict import Verdict, diagnose
from sloth.features.diagnosis.service.past import past_of
from sloth.features.diagnosis.service.place import LATELY, holders, with_crowds
from sloth.features.diagnosis.service.store import chosen_thresholds, fresh_for_s
from sloth.features.diagnosis.tables import DiagnosisRow
from sloth.features.metrics.logic.sample import Sample
from sloth.features.metrics.public import newest_cluster_sample, newest_samples
from sloth.jobs.driver import Clusters
from sloth.jobs.logic.states import LIVE
from sloth.jobs.store.job_tables import EventRow, JobRow, RunRow, VersionRow

_FEWEST_SAMPLES = 24
_LEAST_SPAN_S = 60
_FAILURES = 100
_WAITING = [state for state in LIVE if state is not JobState.RUNNING]


@dataclass(frozen=True)
class Examination:
    job: JobRow
    case: Case
    verdict: Verdict


def _failures(session: Session, job: JobRow, at: datetime) -> tuple[Failure, ...]:
    bad = (EventRow.type == EventType.FAILOVER) | (EventRow.to_state == JobState.FAILED)
    events = select(EventRow.at, EventRow.reason).where(
        EventRow.job_id == job.id, bad, EventRow.at > at - timedelta(hours=1)
    )
    rows = session.execute(events.order_by(EventRow.id.desc()).limit(_FAILURES)).all()
    return tuple(Failure(when, reason.detail) for when, reason in reversed(rows))


def _waiting_since(session: Session, job: JobRow, run: RunRow) -> datetime | None:
    if job.state not in _WAITING:
        return None
    began = select(EventRow.at).filter_by(job_id=job.id, type=EventType.STATE_CHANGED)
    began = began.where(EventRow.from_state.not_in(_WAITING)).order_by(EventRow.id.desc())
    return session.scalar(began.limit(1)) or run.created_at


def _before_the_teardown(samples: list[Sample]) -> list[Sample]:
    """The last ones may be of tasks that were already going, and say nothing of how the run had been."""
    whole = [
        count
        for count, sample in enumerate(samples, 1)
        if sample.vertices and all(vertex.backpressure for vertex in sample.vertices)
    ]
    return samples[: whole[-1]] if whole else samples


def _case(session: Session, settings: Settings, job: JobRow, run: RunRow) -> Case:
    at = now() if job.state in LIVE else run.ended_at or now()
    fresh_since = at - timedelta(seconds=3 * settings.sample_interval_s + 20)
    count = max(_FEWEST_SAMPLES, math.ceil(_LEAST_SPAN_S / settings.sample_interval_s))
    samples = newest_samples(session, [job.id], count, vertices=True).get(job.id, [])
    samples = [sample for sample in samples if sample.run_id == run.id]
    if not (samples and samples[-1].at > fresh_since):
        samples = []
    elif job.state not in LIVE:
        samples = _before_the_teardown(samples)
    spec = session.get_one(VersionRow, (job.id, run.version)).spec
    traits = run.cluster_row.spec.traits
    queue = run.hadoop_user if traits.pods else spec.resources.queue if traits.queues else None
    place = Place(run.cluster, queue, has_pods=traits.pods)
    if is_waiting(job.reason) or job.state is JobState.UNREACHABLE:
        of_cluster = newest_cluster_sample(session, run.cluster)
        place = replace(place, sample=of_cluster if of_cluster and of_cluster.at > fresh_since else None)
    return Case(
        at=at,
        state=job.state,
        reason=job.reason,
        place=place,
        parallelism=run.size.parallelism if run.size else spec.parallelism,
        asked_at=run.sent_at,
        started_at=run.started_at,
        waiting_since=_waiting_since(session, job, run),
        batch=run.batch,
        error=run.error,
        samples=tuple(samples),
        failures=_failures(session, job, at),
        past=past_of(session, run, at),
    )


def _gather(
    database: Database, settings: Settings, find: Callable[[Session], JobRow]
) -> tuple[JobRow, Case, dict[str, float], list[Finding]]:
    with database.read() as session:
        job = find(session)
        if job.run:
            case = _case(session, settings, job, job.run)
        else:
            case = Case(now(), job.state, job.reason, Place(job.cluster))
        last = session.get(DiagnosisRow, job.id)
        # After a gap, nobody knows whether a finding held all the while.
        unbroken = last and (case.at - last.at).total_seconds() < fresh_for_s(settings)
        return job, case, chosen_thresholds(session, job.project), last.findings if last and unbroken else []


async def examine(
    database: Database, settings: Settings, clusters: Clusters, find: Callable[[Session], JobRow]
) -> Examination:
    job, case, chosen, earlier = await asyncio.to_thread(_gather, database, settings, find)
    if case.place.sample and is_waiting(case.reason):
        held = await holders(database, clusters, job, case.place)
        case = replace(case, place=replace(case.place, holders=held))

    def judge() -> Examination:
        verdict = diagnose(case, chosen, earlier)
        # Looking at every other job is worth it only for one that has itself been failing, and lately.
        failing = case.failures or case.state is JobState.UNREACHABLE
        if (
            failing
            and now() - case.at < LATELY
            and any(f.severity is Severity.CRITICAL for f in verdict.findings)
        ):
            wider = replace(case, place=with_crowds(database, case.place))
            return Examination(job, wider, diagnose(wider, chosen, earlier))
        return Examination(job, case, verdict)

    return await asyncio.to_thread(judge)
