"""An operation's rows in SQL. The caller holds the job's row."""

from itertools import pairwise

from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.enums import EventType, OperationStatus, Outcome, StepKind
from sloth.base.errors import Code, Reason
from sloth.jobs.driver import Handle
from sloth.jobs.store.audit import audit_ending
from sloth.jobs.store.events import add_event
from sloth.jobs.store.job_tables import JobRow, OperationRow, RunRow, StepRow


def add_step(operation: OperationRow, kind: StepKind, run: RunRow) -> StepRow:
    _end_step(operation)
    step = StepRow(position=len(operation.steps), kind=kind, run=run, run_id=run.id, claim=0)
    operation.steps.append(step)
    operation.run_id = run.id
    # A kill needs no Server: the Admin ends whatever is marked as terminating.
    operation.status = OperationStatus.CONFIRMING if kind is StepKind.KILL else OperationStatus.PENDING
    return step


def _end_step(operation: OperationRow) -> None:
    if operation.step and not operation.step.ended_at:
        operation.step.ended_at = now()


def close_operation(session: Session, job: JobRow, error: Reason | None) -> None:
    """The lock is released afterwards; whoever finds it first may do that."""
    operation = job.operation
    assert operation
    _end_step(operation)
    operation.error, operation.ended_at = error, now()
    if error is None:
        operation.status = OperationStatus.SUCCEEDED
    else:
        superseded = error.code is Code.SUPERSEDED
        operation.status = OperationStatus.SUPERSEDED if superseded else OperationStatus.FAILED
    audit_ending(session, operation)
    notice = notice_of(operation)
    done = Reason(Code.COMPLETED, f"The {operation.kind} succeeded.{f' {notice.detail}' if notice else ''}")
    add_event(session, job, EventType.OPERATION_ENDED, error or done)
    job.operation = None


def notice_of(operation: OperationRow) -> Reason | None:
    for stop, cancel in pairwise(operation.steps):
        if cancel.kind is StepKind.CANCEL and cancel.outcome is not Outcome.REFUSED and stop.error:
            if stop.error.code is Code.DEADLINE_EXCEEDED:
                detail = (
                    "So the run is cancelled, and goes on from its newest snapshot. What it has processed since "
                    "is processed again, which only exactly-once sinks hide."
                )
                return Reason(Code.SAVEPOINT_FAILED, f"{stop.error.detail} {detail}")
            detail = (
                "The job kept failing and could not take a savepoint, so it is cancelled, and goes on from its "
                "newest checkpoint or, if it has none, from where the run began."
            )
            return Reason(Code.SAVEPOINT_FAILED, f"{detail} {stop.error.detail}")
    return None


def handle_of(run: RunRow) -> Handle:
    tag = run.application.tag if run.application else None
    return Handle(run.flink_job_id, run.flink_url, run.application_id, tag, run.hadoop_user)
