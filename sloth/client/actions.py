"""The client's actions on jobs.

Each carries an `Idempotency-Key` that stays the same over its retries, so that it happens at most once.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TypedDict, Unpack

from sloth import api
from sloth.api.base import Page
from sloth.base.enums import Action, OperationStatus, Restore, StopMode
from sloth.client.connection import Connection, request_body, several
from sloth.client.errors import ClientError, InvalidInput, OperationFailed, OutcomeUnknown
from sloth.client.times import read_time
from sloth.client.transport import Call, identified

# Well under the minute for which nginx lets an answer be silent.
LONG_POLL_S = 20.0
PROGRESS_POLL_S = 1.0
# An operation outlives its deadline only while no Admin leads.
PAST_DEADLINE_S = 60.0
BULK_ACCEPTANCE_S = 300.0


class ActionOptions(TypedDict, total=False):
    timeout_s: float | None
    """The operation's deadline, at which the Server ends it."""
    wait: bool | float
    """True (the default) waits for the end, False not at all, and a number for that many seconds."""
    check: bool
    """True (the default) raises `OperationFailed` if it ended badly."""
    idempotency_key: str | None
    """Default: a random one."""


class StartOptions(ActionOptions, total=False):
    restore: Restore | str | None
    snapshot_id: str | None
    restore_path: str | None
    version: int | None
    from_time: datetime | str | None
    """Start a SQL job with empty state, and its Kafka sources at this time. Text is a time such as
    `2026-01-31T08:00Z`, or how long ago, such as `2h`. A time with no zone is refused.
    """
    allow_dropped_state: bool
    """Go on without the state that the upgrade plan lists as `dropped` or `changed`."""
    allow_unknown_state: bool
    """Go on although the upgrade plan is `unknown`, and restore the state that it marks as `uncertain`."""
    reset_size: bool


class ActionCalls(Connection):
    def start(self, name: str, **options: Unpack[StartOptions]) -> api.jobs.Operation:
        return self._act(Action.START, name, _with_time_read(options))

    def stop(
        self, name: str, *, mode: StopMode | str = StopMode.SAVEPOINT, **options: Unpack[ActionOptions]
    ) -> api.jobs.Operation:
        return self._act(Action.STOP, name, options, mode=mode)

    def restart(
        self, name: str, *, rollback: bool = True, **options: Unpack[StartOptions]
    ) -> api.jobs.Operation:
        return self._act(Action.RESTART, name, _with_time_read(options), rollback=rollback)

    def resize(
        self,
        name: str,
        *,
        parallelism: int | None = None,
        taskmanager_memory: str | None = None,
        method: str | None = None,
        rollback: bool = True,
        **options: Unpack[ActionOptions],
    ) -> api.jobs.Operation:
        """With neither number, the job gets the size that is recommended now."""
        size = {"parallelism": parallelism, "taskmanager_memory": taskmanager_memory}
        return self._ask_for(
            "resize", api.actions.ResizeRequest, name, options, method=method, rollback=rollback, **size
        )

    def savepoint(self, name: str, **options: Unpack[ActionOptions]) -> api.jobs.Operation:
        return self._act(Action.SAVEPOINT, name, options)

    def adopt(
        self,
        name: str,
        *,
        application_id: str | None = None,
        flink_job_id: str | None = None,
        **options: Unpack[ActionOptions],
    ) -> api.jobs.Operation:
        """Makes a job that already runs on the cluster the run of the saved job `name`."""
        return self._act(
            Action.ADOPT, name, options, application_id=application_id, flink_job_id=flink_job_id
        )

    def abandon(self, name: str, **options: Unpack[ActionOptions]) -> api.jobs.Operation:
        """Vouches that an unreachable run is dead. If it is not, the next start runs the job twice."""
        return self._act(Action.ABANDON, name, options)

    def act_on_many(
        self,
        action: Action | str,
        *,
        jobs: Iterable[str] = (),
        tags: Iterable[str] = (),
        mode: StopMode | str | None = None,
        restore: Restore | str | None = None,
        allow_dropped_state: bool | None = None,
        allow_unknown_state: bool | None = None,
        rollback: bool | None = None,
        timeout_s: float | None = None,
        wait: bool | float = True,
        idempotency_key: str | None = None,
    ) -> list[api.jobs.BulkResult]:
        """One action for the jobs that are named or have any of the tags.

        Nothing is raised for a single job: read each result's `problem`, or its operation's `status`.
        """
        body = request_body(
            api.actions.BulkRequest,
            action=action,
            jobs=several(jobs),
            tags=several(tags),
            mode=mode,
            restore=restore,
            allow_dropped_state=allow_dropped_state,
            allow_unknown_state=allow_unknown_state,
            rollback=rollback,
            timeout_s=timeout_s,
        )
        path = self._of_project("/job-actions")
        call = Call("POST", path, headers=_keyed(idempotency_key), json=body, takes_s=BULK_ACCEPTANCE_S)
        results = self._transport.ask(Page[api.jobs.BulkResult], call).items
        began = time.monotonic()
        for result in results:
            if result.operation and wait is not False:
                allowed_s = longest_wait_s(result.operation) if wait is True else wait
                try:
                    left_s = began + allowed_s - time.monotonic()
                    result.operation = self.wait(result.operation, wait_s=left_s, check=False)
                except OutcomeUnknown as unknown:
                    result.operation = unknown.operation
        return results

    def get_operation(self, operation_id: str, *, wait_s: float = 0) -> api.jobs.Operation:
        """Returns once it has ended, and after `wait_s` at the latest."""
        return self._poll(operation_id, wait_s, None)

    def wait(
        self,
        operation: api.jobs.Operation | str,
        *,
        wait_s: float | None = None,
        check: bool = True,
        on_progress: Callable[[api.jobs.Operation], None] | None = None,
    ) -> api.jobs.Operation:
        """Waits for an operation's end, also while Servers restart.

        Raises `OutcomeUnknown` after `wait_s` (default: a minute more than the operation may take), or once
        no Server has answered for `retry_for_s`. `on_progress` is called about every second meanwhile.
        """
        seen = self.get_operation(operation) if isinstance(operation, str) else operation
        give_up_at = time.monotonic() + (longest_wait_s(seen) if wait_s is None else wait_s)
        while seen.ended_at is None:
            left_s = max(0, give_up_at - time.monotonic())
            poll_s = min(left_s, PROGRESS_POLL_S if on_progress else LONG_POLL_S)
            try:
                seen = self._poll(seen.id, poll_s, min(left_s, self._transport.retry_for_s))
            except ClientError as error:
                raise not_known_yet(seen, f"It could not be followed. {error}") from None
            if seen.ended_at is None and time.monotonic() >= give_up_at:
                raise not_known_yet(seen, f"It is still {seen.status}.")
            if seen.ended_at is None and on_progress:
                on_progress(seen)
        if check and seen.status != OperationStatus.SUCCEEDED:
            raise OperationFailed(seen)
        return seen

    def _poll(self, operation_id: str, wait_s: float, retry_for_s: float | None) -> api.jobs.Operation:
        path = f"/operations/{identified('operation id', operation_id)}"
        params = {"wait": f"{wait_s:.3f}" if wait_s else None}
        call = Call("GET", path, params, takes_s=wait_s, retry_for_s=retry_for_s)
        return self._transport.ask(api.jobs.Operation, call)

    def _act(self, action: Action, name: str, options: ActionOptions, **fields: object) -> api.jobs.Operation:
        return self._ask_for(action, api.actions.REQUESTS[action], name, options, **fields)

    def _ask_for(
        self,
        action: str,
        body: type[api.actions.ActionRequest],
        name: str,
        options: ActionOptions,
        **fields: object,
    ) -> api.jobs.Operation:
        fields |= {k: v for k, v in options.items() if k not in ("wait", "check", "idempotency_key")}
        call = Call(
            "POST",
            self._of_job(name, f"/{action}"),
            headers=_keyed(options.get("idempotency_key")),
            json=request_body(body, **fields),
        )
        # The wait is a request of its own: whatever breaks it, the operation's id is known by then.
        operation = self._transport.ask(api.jobs.Operation, call)
        wait = options.get("wait", True)
        if wait is False:
            return operation
        return self.wait(operation, wait_s=None if wait is True else wait, check=options.get("check", True))


def longest_wait_s(operation: api.jobs.Operation) -> float:
    # Both times are the Server's, so this machine's clock does not matter.
    return (operation.deadline_at - operation.accepted_at).total_seconds() + PAST_DEADLINE_S


def not_known_yet(operation: api.jobs.Operation, why: str) -> OutcomeUnknown:
    return OutcomeUnknown(
        f"The outcome of the {operation.kind} of {operation.job} is not known yet. {why} "
        f"Follow it with `sloth operation wait {operation.id}`.",
        operation=operation,
    )


def _with_time_read(options: StartOptions) -> StartOptions:
    given = options.get("from_time")
    moment = read_time("from_time", given) if isinstance(given, str) else given
    # `datetime.now()` means this machine's zone and the logs mean UTC. A wrong guess would skip records.
    if isinstance(moment, datetime) and moment.utcoffset() is None:
        raise InvalidInput("from_time has no zone. Give it one, as in 2026-01-31T08:00Z or tzinfo=UTC.")
    return {**options, "from_time": moment}


def _keyed(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": uuid.uuid4().hex if key is None else key}
