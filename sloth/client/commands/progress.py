"""Sends an action, shows how it goes, and ends the command with the code for its outcome."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from sloth import api
from sloth.base.enums import Action, OperationStatus, StepKind
from sloth.client.commands.output import cell, warn, with_flags
from sloth.client.commands.root import Exit, flag, option
from sloth.client.commands.session import Session
from sloth.client.commands.upgrade_plans import show_outcome
from sloth.client.errors import ClientError, InvalidInput, OperationFailed, OutcomeUnknown
from sloth.jobs.logic.step_waits import Awaited

if TYPE_CHECKING:
    from sloth.client.actions import ActionOptions

_UNDER_WAY: dict[str, str] = {
    Action.START: "starting",
    Action.STOP: "stopping",
    Action.RESTART: "restarting",
    Action.SAVEPOINT: "taking a savepoint",
    Action.ADOPT: "adopting",
    Action.ABANDON: "abandoning its run",
}
_WAITING: dict[str | None, str] = {
    Awaited.CHECK: "the version to be checked",
    Awaited.NEW_CLUSTER: "the new cluster to come up",
    Awaited.SAVEPOINT: "Flink to complete the savepoint. Backpressure and a large state slow it down",
    Awaited.RUN_END: "the run to end",
    Awaited.NEW_SIZE: "the tasks to run at the new size",
}
"""While a run starts, the job's own reason says more."""

WAIT = option("--wait SECONDS", "Exit with 3 after this long. The operation goes on.", min=0, max=10**6)


@dataclass
class Waiting:
    timeout_s: float | None = option("--timeout SECONDS", "Make the operation fail if it takes longer.")
    wait_s: float | None = WAIT
    no_wait: bool = flag("--no-wait", "Exit with 3 as soon as the operation is accepted.")
    idempotency_key: str | None = option(
        "--idempotency-key KEY", "A repeat with the same key follows the first operation."
    )

    def __post_init__(self) -> None:
        if self.no_wait and self.wait_s is not None:
            raise InvalidInput("Give only one of --wait and --no-wait.")
        self.wait_s = 0 if self.no_wait else self.wait_s
        self.idempotency_key = self.idempotency_key or uuid.uuid4().hex

    def options(self) -> "ActionOptions":
        return {"timeout_s": self.timeout_s, "idempotency_key": self.idempotency_key, "wait": False}

    @contextmanager
    def sending(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise OutcomeUnknown(
                "Interrupted before Sloth answered, so the action may have been accepted. To find out, "
                f"repeat the command with --idempotency-key {self.idempotency_key}."
            ) from None


def act(session: Session, waiting: Waiting, send: Callable[[], "api.jobs.Operation"]) -> None:
    with waiting.sending():
        operation = send()
    follow(session, operation, waiting.wait_s)


def follow(session: Session, operation: "api.jobs.Operation", wait_s: float | None) -> None:
    from sloth.client.actions import not_known_yet

    shown = ""

    def show_reason(latest: "api.jobs.Operation") -> None:
        nonlocal operation, shown
        operation = latest
        if session.as_json:
            return
        # The reason is a courtesy: failing to get it must not end the wait.
        with suppress(ClientError):
            job = session.client.in_project(latest.project, retry_for_s=0).get_job(latest.job)
            line = f"{job.name}: {job.state}. {job.reason.detail}"
            if latest.steps and (what := _WAITING.get(latest.steps[-1].waiting_for)):
                line += f" Waiting for {what}."
            if job.operation and job.operation.id == latest.id and line != shown:
                shown = line
                session.say(line)

    try:
        session.say(f"{operation.job}: {_UNDER_WAY.get(operation.kind, operation.kind)}")
        operation = session.client.wait(operation, wait_s=wait_s, check=False, on_progress=show_reason)
    except KeyboardInterrupt:
        session.printed_json(operation)
        raise not_known_yet(operation, "Only the waiting was interrupted.") from None
    except OutcomeUnknown as unknown:
        session.printed_json(unknown.operation or operation)
        raise
    session.printed_json(operation)
    if operation.status != OperationStatus.SUCCEEDED:
        _show_plan(session, operation)
        raise OperationFailed(operation)
    _say_success(session, operation)


def follow_many(session: Session, results: list["api.jobs.BulkResult"], wait_s: float | None) -> None:
    """Exits with 1 if any job failed or was refused, else with 3 if any outcome is not known."""
    from sloth.api.base import Page
    from sloth.client.actions import longest_wait_s

    began = time.monotonic()
    accepted = [result.operation for result in results if result.operation]
    ended: dict[str, api.jobs.Operation] = {}
    with suppress(KeyboardInterrupt):
        for operation in accepted:
            session.say(f"{operation.job}: {_UNDER_WAY.get(operation.kind, operation.kind)}")
        for operation in accepted:
            left_s = began + (longest_wait_s(operation) if wait_s is None else wait_s) - time.monotonic()
            with suppress(OutcomeUnknown):
                ended[operation.id] = session.client.wait(operation, wait_s=left_s, check=False)
                if ended[operation.id].status == OperationStatus.SUCCEEDED:
                    _say_success(session, ended[operation.id])
    for result in results:
        result.operation = result.operation and ended.get(result.operation.id, result.operation)
    session.printed_json(Page[api.jobs.BulkResult](items=results, next_cursor=None, total=len(results)))
    if codes := {_judge(session, result) for result in results} - {Exit.SUCCEEDED}:
        raise typer.Exit(Exit.FAILED if Exit.FAILED in codes else Exit.NOT_KNOWN)


def _judge(session: Session, result: "api.jobs.BulkResult") -> Exit:
    from sloth.client.actions import not_known_yet

    operation = result.operation
    if operation is None:
        warn(f"{result.job}: {result.problem.detail if result.problem else 'refused'}")
        return Exit.FAILED
    if operation.ended_at is None:
        warn(str(not_known_yet(operation, "It goes on.")))
        return Exit.NOT_KNOWN
    if operation.status != OperationStatus.SUCCEEDED:
        _show_plan(session, operation)
        warn(with_flags(str(OperationFailed(operation))))
        return Exit.FAILED
    return Exit.SUCCEEDED


def _show_plan(session: Session, operation: "api.jobs.Operation") -> None:
    if not session.as_json:
        show_outcome(operation)


def _say_success(session: Session, operation: "api.jobs.Operation") -> None:
    if session.as_json:
        return
    try:
        job = session.client.in_project(operation.project, retry_for_s=0).get_job(operation.job)
    except ClientError:
        # The operation has succeeded all the same.
        job = None
    run = job.run if job and job.run and job.run.id == operation.run_id else None
    if job is None or run is None or operation.kind == Action.SAVEPOINT:
        session.say(f"{operation.job}: {operation.kind} succeeded")
    elif operation.kind in (Action.START, Action.RESTART, Action.ADOPT):
        where = f"{run.cluster}, {run.application_id}" if run.application_id else run.cluster
        session.say(f"{job.name}: {job.state} (version {run.version} on {where})")
    else:
        session.say(f"{job.name}: {job.state}")
    if job and run and operation.kind in (Action.START, Action.RESTART) and run.version < job.latest_version:
        session.say(f"Version {job.latest_version} is saved and does not run.")
    if run and run.size and operation.kind in (Action.START, Action.RESTART):
        session.say(
            f"Resized: parallelism {run.size.parallelism}, {run.size.taskmanager_memory} a TaskManager"
        )
    if operation.notice:
        session.say(operation.notice.detail)
    if operation.snapshot:
        session.say(f"Savepoint: {operation.snapshot.path}")
    in_place = any(step.kind == StepKind.RESCALE for step in operation.steps)
    if run and operation.kind in (Action.START, Action.RESTART) and not in_place:
        session.say(f"Restored from: {run.restored_from or 'nothing (empty state)'}")
        if run.from_time:
            session.say(f"Replays from: {cell(run.from_time)}")
    show_outcome(operation)
