"""The operations that the Admin opens by itself: recoveries and scheduled savepoints."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import bindparam, literal_column, select
from sqlalchemy.orm import Session

from sloth.api.actions import ActionRequest, SavepointRequest, StartRequest
from sloth.base.clock import now
from sloth.base.enums import Action, EventType, JobState, Origin
from sloth.base.errors import Code, Reason, Refused
from sloth.base.zookeeper import WAKE_SERVERS
from sloth.jobs.election import Term
from sloth.jobs.requests import Caller, JobLocked, Opening, open_operation
from sloth.jobs.store.events import add_event
from sloth.jobs.store.job_tables import JobRow, OperationRow, RunRow
from sloth.jobs.store.jobs import lock_job, schedule_savepoint
from sloth.jobs.store.platform_tables import ClusterRow

_BACKOFFS_PER_LOOK_AT_QUOTA = 10
_UNDER_WAY = (
    select(RunRow.cluster)
    .join(OperationRow, OperationRow.run_id == RunRow.id)
    .where(OperationRow.ended_at.is_(None), OperationRow.origin == Origin.RECOVERY)
)
_DUE = (
    select(JobRow.id, JobRow.next_recovery_at, JobRow.deployed_version, RunRow.version, RunRow.cluster)
    .join(RunRow, RunRow.id == JobRow.run_id)
    .join(ClusterRow, ClusterRow.name == RunRow.cluster)
    .where(
        JobRow.next_recovery_at <= bindparam("now"),
        ~ClusterRow.recoveries_paused,
        ~JobRow.unlisted_runs.any(),
    )
    .order_by(JobRow.next_recovery_at)
)


class _NoLongerDue(Exception):
    """Someone has dealt with the job since it was read."""


def open_if_due(
    term: Term,
    job_id: str,
    kind: Action,
    request: ActionRequest,
    origin: Origin,
    due: Callable[[JobRow], bool],
) -> None:
    def guard(session: Session) -> None:
        term.fence(session)
        if not due(lock_job(session, job_id)):
            raise _NoLongerDue

    term.check()
    with suppress(_NoLongerDue, JobLocked):
        caller = Caller(f"sloth:{origin}", origin=origin)
        open_operation(term.stores, Opening(job_id, kind, request, caller, guard=guard))
        term.stores.zookeeper.poke(WAKE_SERVERS)


def recover_due_jobs(term: Term) -> None:
    """Only jobs whose every run is proven dead, and only so many on a cluster at once."""
    with term.stores.database.read() as session:
        due = session.execute(_DUE, {"now": now()}).all()
        under_way = Counter(session.scalars(_UNDER_WAY) if due else ())
    for job_id, due_at, deployed, last_run, cluster in due:
        if under_way[cluster] < term.stores.settings.recoveries_per_cluster:
            under_way[cluster] += 1
            _recover(term, job_id, deployed or last_run, due_at)


def _recover(term: Term, job_id: str, version: int, due_at: object) -> None:
    def due(job: JobRow) -> bool:
        return job.next_recovery_at == due_at

    with term.stores.database.read() as session:
        # A version that was let drop state, and failed before its first checkpoint, needs that leave again.
        last = select(RunRow).filter_by(job_id=job_id, version=version).where(RunRow.started_at.is_not(None))
        run = session.scalar(last.order_by(RunRow.position.desc()).limit(1))
    request = StartRequest(version=version)
    if run and not run.left:
        leave = {name: getattr(run, name) for name in ("allow_dropped_state", "allow_unknown_state")}
        request = request.model_copy(update=leave)
    try:
        open_if_due(term, job_id, Action.START, request, Origin.RECOVERY, due)
    except Refused as refusal:
        if refusal.code is Code.OBSERVE_ONLY:
            raise
        with term.write() as session:
            if not due(job := lock_job(session, job_id)):
                return
            if refusal.code is Code.QUOTA_EXCEEDED:
                _wait_for_room(session, job, refusal, term.stores.settings.recovery_backoff_s)
            else:
                job.next_recovery_at = None
                job.reason = Reason(Code.RECOVERY_GAVE_UP, f"The job cannot be recovered. {refusal.detail}")
                add_event(session, job, EventType.RECOVERY_GAVE_UP, job.reason)


def _wait_for_room(session: Session, job: JobRow, refusal: Refused, backoff_s: float) -> None:
    """A job keeps its share while it waits, so this is one that has grown. The wait uses up no attempt."""
    job.next_recovery_at = now() + timedelta(seconds=_BACKOFFS_PER_LOOK_AT_QUOTA * backoff_s)
    is_news = job.reason.code is not Code.QUOTA_EXCEEDED
    job.reason = Reason(Code.QUOTA_EXCEEDED, f"The recovery waits for room. {refusal.detail}")
    if is_news:
        add_event(session, job, EventType.RECOVERY_SCHEDULED, job.reason)


def forgive_healthy_jobs(term: Term) -> None:
    """Reset the count of recoveries of each job that has run without a failure for long enough."""
    since = now() - timedelta(seconds=term.stores.settings.recovery_reset_after_s)
    # With a parameter in place of the 0, a prepared statement could not use the index.
    healthy = (
        select(JobRow.id)
        .join(RunRow, RunRow.id == JobRow.run_id)
        .where(
            JobRow.state == JobState.RUNNING,
            JobRow.recovery_attempts > literal_column("0"),
            RunRow.steady_since <= since,
            # Or one that always fails late would be run for ever.
            ~RunRow.batch,
        )
    )
    with term.stores.database.read() as session:
        job_ids = list(session.scalars(healthy))
    for job_id in job_ids:
        with term.write() as session:
            lock_job(session, job_id).recovery_attempts = 0


def take_due_savepoints(term: Term) -> None:
    def due(job: JobRow) -> bool:
        was_due = job.next_savepoint_at is not None and job.next_savepoint_at <= now()
        schedule_savepoint(job)
        return was_due

    with term.stores.database.read() as session:
        idle = select(JobRow.id).filter_by(state=JobState.RUNNING, operation_id=None)
        job_ids = list(session.scalars(idle.where(JobRow.next_savepoint_at <= now())))
    for job_id in job_ids:
        with suppress(Refused):
            open_if_due(term, job_id, Action.SAVEPOINT, SavepointRequest(), Origin.SCHEDULE, due)
