"""A Worker's visit to a job whose autopilot is set to apply: read, decide, then write.

A step is an ordinary operation. The transaction that accepts it also stores the autopilot's notes, and is called off
if anything that the decision rests on has changed, so two Workers never take one step twice.
"""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sloth.api.actions import ResizeRequest
from sloth.base.clock import now
from sloth.base.enums import Action, EventType, JobState, Origin
from sloth.base.errors import Code, Refused
from sloth.base.zookeeper import WAKE_SERVERS
from sloth.features.metrics.logic.history import YOUNG_INTERVAL_S
from sloth.features.metrics.logic.sample import Figure
from sloth.features.sizing.logic.advice import Advice, Cause, Subject, advise
from sloth.features.sizing.logic.autopilot import Decision, Notes, Trial, after_failure, decide
from sloth.features.sizing.logic.change import Change, Scheduler, change_back
from sloth.features.sizing.logic.load import PERIOD
from sloth.features.sizing.service.resize import begin_resize, resize_of
from sloth.features.sizing.service.store import newest_resize, piloted_jobs, start_afresh
from sloth.features.sizing.service.subjects import read_scheduler, read_subject, with_room
from sloth.features.sizing.tables import PilotRow, ResizeRow
from sloth.jobs.observe_only import only_observing
from sloth.jobs.requests import Caller, Opening, open_operation
from sloth.jobs.rounds import Round, Site
from sloth.jobs.spec.job import AutopilotMode
from sloth.jobs.spec.size import unless_specs
from sloth.jobs.store.job_tables import EventRow, JobRow, OperationRow, RunRow
from sloth.jobs.store.jobs import lock_job
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.stores import Stores

_LOOKS_MISSED = 6
_SOMEONE_ELSES_TURN = (Code.JOB_LOCKED, Code.INVALID_STATE, Code.NOT_FOUND, Code.OBSERVE_ONLY)


class _Outdated(Exception):
    pass


@dataclass(frozen=True)
class _Visit:
    job: JobRow
    run: RunRow
    subject: Subject
    pilot: PilotRow | None
    trial: Trial | None
    step: ResizeRow | None
    """The job's newest resize."""


def _read(stores: Stores, job_id: str) -> _Visit | None:
    count = math.ceil(PERIOD.total_seconds() / min(stores.settings.sample_interval_s, YOUNG_INTERVAL_S)) + 1
    with stores.database.read() as session:
        job = session.get(JobRow, job_id)
        if not (job and job.run) or job.operation_id or job.autopilot.mode is not AutopilotMode.APPLY:
            return None
        subject, step = read_subject(session, stores.settings, job, count), newest_resize(session, job_id)
        if samples := subject.samples:
            recent = sum(samples[-1].at - sample.at <= PERIOD for sample in samples)
            subject = replace(subject, samples=samples[-max(recent, 3) :])
        trial = _trial(session, step, subject) if step else None
        return _Visit(job, job.run, subject, session.get(PilotRow, job_id), trial, step)


def _trial(session: Session, step: ResizeRow, subject: Subject) -> Trial | None:
    operation = step.operation
    if step.verdict or step.cause is Cause.REQUESTED or not operation.ended_at:
        return None
    failed = (EventRow.type == EventType.FAILOVER) | (EventRow.to_state == JobState.FAILED)
    since = select(func.count()).where(
        EventRow.job_id == step.job_id, EventRow.at > operation.ended_at, failed
    )
    error = operation.error.detail if operation.error else None
    failures, overtaken = session.scalar(since) or 0, not step.to_size.same_as(subject.size)
    return Trial(
        step.cause, operation.ended_at, step.from_size, step.growth, step.before, error, failures, overtaken
    )


def _writer(visit: _Visit, decision: Decision) -> Callable[[Session], None]:
    def write(session: Session) -> None:
        job = lock_job(session, visit.job.id)
        row, newest = session.get(PilotRow, job.id), newest_resize(session, job.id)
        now_ = job.run_id, job.operation_id, job.autopilot, row and row.serial, newest and newest.operation_id
        read = visit.run.id, None, visit.job.autopilot, visit.pilot and visit.pilot.serial
        if now_ != (*read, visit.step and visit.step.operation_id):
            raise _Outdated
        row = row or PilotRow(job_id=job.id, serial=0, version=visit.run.version)
        row.serial, row.notes = row.serial + 1, decision.notes
        row.status, row.acts_at = decision.status, decision.acts_at
        session.add(row)
        if newest and (judgement := decision.judgement):
            newest.verdict, newest.verdict_detail = judgement.verdict, judgement.detail
            newest.after = judgement.after
            if decision.notes.back_to:
                # A job that fails again and again may never give a savepoint. Its recovery then goes back.
                job.size = unless_specs(decision.notes.back_to, visit.subject.spec)

    return write


def _keep(stores: Stores, visit: _Visit, decision: Decision) -> None:
    row = visit.pilot
    is_news = decision.judgement or not row or (row.notes, row.status) != (decision.notes, decision.status)
    if is_news and not only_observing(stores):
        with suppress(_Outdated), stores.database.write() as session:
            _writer(visit, decision)(session)


def _hindrance(stores: Stores, visit: _Visit, change: Change, cause: Cause) -> str | None:
    subject, run = visit.subject, visit.run
    if visit.job.state not in (JobState.RUNNING, JobState.FAILING_OVER):
        return f"It waits, because the job is {visit.job.state}."
    if run.cluster_row.recoveries_paused:
        return f"It waits while recoveries on cluster {run.cluster} are paused."
    if cause is not Cause.GOING_BACK and not any(s.get(Figure.CHECKPOINT_INTERVAL) for s in subject.samples):
        return "It resizes only a running job that takes checkpoints."
    if lacking := subject.lacking(change.size):
        return f"It is held back by {lacking}."
    with stores.database.read() as session:
        return "It waits for other resizes on the cluster." if _is_crowded(stores, session, run) else None


def _is_crowded(stores: Stores, session: Session, run: RunRow) -> bool:
    under_way = (
        select(func.count())
        .select_from(OperationRow)
        .join(ResizeRow, ResizeRow.operation_id == OperationRow.id)
        .where(OperationRow.ended_at.is_(None), OperationRow.origin == Origin.AUTOPILOT)
        .where(ResizeRow.cluster == run.cluster)
    )
    return (session.scalar(under_way) or 0) >= stores.settings.resizes_per_cluster


def _act(stores: Stores, visit: _Visit, decision: Decision, advice: Advice) -> None:
    cause, change, subject = decision.act, advice.change, visit.subject
    assert cause and change
    if hindrance := _hindrance(stores, visit, change, cause):
        _keep(stores, visit, replace(decision, status=hindrance))
        return
    write = _writer(visit, replace(decision, notes=replace(decision.notes, leaning=None)))

    def guard(session: Session) -> None:
        # Other jobs may have been given the same free room since it was read, so they take turns on this row.
        session.get(ClusterRow, visit.run.cluster, with_for_update={"key_share": True})
        lacking = with_room(session, stores.settings, visit.job, subject).lacking(change.size)
        if lacking or _is_crowded(stores, session, visit.run):
            raise _Outdated
        write(session)

    request = ResizeRequest(
        parallelism=change.size.parallelism,
        taskmanager_memory=change.size.taskmanager_memory if visit.run.dedicated else None,
        method=change.method,
    )
    caller = Caller(f"sloth:{Origin.AUTOPILOT}", origin=Origin.AUTOPILOT)
    begin = partial(begin_resize, resize=resize_of(visit.run.id, subject, change, cause, advice))
    try:
        with suppress(_Outdated):
            open_operation(
                stores, Opening(visit.job.id, Action.RESTART, request, caller, begin=begin, guard=guard)
            )
            stores.zookeeper.poke(WAKE_SERVERS)
    except Refused as refusal:
        if refusal.code not in _SOMEONE_ELSES_TURN:
            detail = f"The resize was refused. {refusal.detail}"
            notes = after_failure(decision.notes, cause, detail, subject.autopilot, now())
            _keep(stores, visit, Decision(notes, detail))


def _with_room(stores: Stores, visit: _Visit) -> _Visit:
    with stores.database.read() as session:
        return replace(visit, subject=with_room(session, stores.settings, visit.job, visit.subject))


def _forget(stores: Stores, visit: _Visit) -> None:
    with stores.database.write() as session:
        if lock_job(session, visit.job.id).run_id == visit.run.id:
            start_afresh(session, visit.job.id, f"Version {visit.run.version} was deployed.")


def _step(subject: Subject, decision: Decision, scheduler: Scheduler) -> Advice | None:
    notes = decision.notes
    if decision.act is Cause.GOING_BACK and notes.back_to:
        change = change_back(subject.size, notes.back_to, scheduler, subject.checkpointed)
        return Advice(tuple(halt.detail for halt in notes.halts), change=change)
    assert notes.leaning
    advice = advise(subject, scheduler, notes.leaning.parallelism, unattended=True)
    if not (advice and advice.change and advice.cause is decision.act):
        return None
    if decision.act is Cause.TOO_MUCH_MEMORY:
        size = replace(advice.change.size, taskmanager_memory=f"{notes.leaning.memory_mb}m")
        return replace(advice, change=replace(advice.change, size=size))
    return advice


async def pilot_job(site: Site, job_id: str) -> None:
    stores = site.stores
    if not (visit := await asyncio.to_thread(_read, stores, job_id)):
        return
    if visit.pilot and visit.pilot.version != visit.run.version:
        await asyncio.to_thread(_forget, stores, visit)
        return
    subject, notes = visit.subject, visit.pilot.notes if visit.pilot else Notes()
    advice, scheduler = advise(subject, Scheduler(), unattended=True), Scheduler()
    if notes.back_to and notes.back_to.same_as(subject.size) and not visit.trial:
        notes = replace(notes, back_to=None)
    wanting = advice and (advice.change or (advice.parallelism and advice.parallelism.is_strained))
    # Only then can the room or the scheduler make a difference, so a job that fits costs one read.
    if wanting or notes.back_to:
        visit = await asyncio.to_thread(_with_room, stores, visit)
        if visit.job.state is JobState.RUNNING:
            scheduler = await read_scheduler(site.clusters, visit.run)
        subject = visit.subject
        advice = advise(subject, scheduler, unattended=True)
    gap = timedelta(seconds=_LOOKS_MISSED * max(stores.settings.autopilot_interval_s, 10))
    decision = decide(notes, visit.trial, advice, subject.autopilot, now(), gap)
    if decision.act and (step := _step(subject, decision, scheduler)):
        await asyncio.to_thread(_act, stores, visit, decision, step)
    else:
        await asyncio.to_thread(_keep, stores, visit, decision)


# Jobs that are only advised cost nothing until someone asks.
ROUNDS = [
    Round("autopilot", lambda settings: settings.autopilot_interval_s, piloted_jobs, pilot_job, at_once=8)
]
