"""`sloth job start`, `stop`, `restart`, `savepoint`, `adopt` and `abandon`, and `sloth operation`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from sloth import api
from sloth.base.enums import Action, Restore, StopMode
from sloth.client.commands.options import JobName
from sloth.client.commands.output import details, table, warn, with_flags
from sloth.client.commands.progress import WAIT, Waiting, act, follow, follow_many
from sloth.client.commands.root import argument, command, flag, option
from sloth.client.commands.session import Session
from sloth.client.commands.upgrade_plans import show_outcome
from sloth.client.errors import ClientError, InvalidInput
from sloth.client.times import read_time

if TYPE_CHECKING:
    from sloth.client.actions import StartOptions

OperationId = Annotated[str, argument("ID", "The operation.")]
VERSION = option(
    "--version N", "Run this version, now and at later starts. Default: the intended version.", min=1
)


@dataclass
class Selection:
    names: list[str] | None = argument(
        "NAME", "The jobs. The exit code is 1 if the action fails for any of them.", None
    )
    tags: list[str] | None = option(
        "--tag TAG",
        "Also act on the jobs with this tag that need it. It is an error if no job has the tag, or none "
        "is running for a restart or savepoint.",
    )

    def only(self) -> str | None:
        """The job, if just one is named."""
        if not (self.names or self.tags):
            raise InvalidInput("Name a job, or give --tag.")
        return self.names[0] if self.names and len(self.names) == 1 and not self.tags else None

    def act_on_many(self, session: Session, waiting: Waiting, action: Action, **fields: Any) -> None:
        with waiting.sending():
            results = session.client.act_on_many(
                action,
                jobs=self.names or [],
                tags=self.tags or [],
                timeout_s=waiting.timeout_s,
                idempotency_key=waiting.idempotency_key,
                wait=False,
                **fields,
            )
        needless = self._left_out(session, results)
        follow_many(session, results, waiting.wait_s)
        if not (results or needless):
            raise ClientError("No job has any of those tags. `sloth job list` shows each job's tags.")
        if not results and action in (Action.RESTART, Action.SAVEPOINT):
            raise ClientError("No job with any of those tags is running. Start them with `sloth job start`.")

    def _left_out(self, session: Session, results: list["api.jobs.BulkResult"]) -> list["api.jobs.Job"]:
        """Names the tagged jobs that needed nothing."""
        answered = {result.job for result in results}
        try:
            tagged = list(session.client.list_jobs(tag=self.tags)) if self.tags else []
        except ClientError:
            if not results:
                raise
            return []  # The operations that were accepted must still be followed.
        needless = [job for job in tagged if job.name not in answered]
        for job in needless:
            session.say(f"{job.name}: {job.state}, and left alone")
        return needless


@dataclass
class Restoring:
    restore: Restore | None = option(
        "--restore", "Use the job's restore point (the default), or empty state."
    )
    snapshot_id: str | None = option(
        "--snapshot-id ID",
        "Restore one of `sloth job snapshots`. A start or restart then keeps the deployed version, unless "
        "--version is given.",
    )
    restore_path: str | None = option("--restore-path URI", "Restore any savepoint or retained checkpoint.")
    from_time: str | None = option(
        "--from-time TIME",
        "Start a SQL job with empty state, and its Kafka sources at this time, such as 2h, 7d or "
        "2026-01-31T08:00+01:00. A time with no zone is UTC.",
    )
    allow_dropped_state: bool = flag(
        "--allow-dropped-state",
        "Go on without the state that `sloth job plan` lists as dropped or changed, and keep the rest. For a "
        "jar, go on even if some state fits no operator.",
    )
    allow_unknown_state: bool = flag(
        "--allow-unknown-state",
        "Go on when `sloth job plan` cannot tell if state still fits, and restore that state. If its meaning "
        "has changed, the results will be wrong.",
    )
    reset_size: bool = flag("--reset-size", "Undo any resize, and use the spec's size.")

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.restore, self.snapshot_id, self.restore_path)) > 1:
            raise InvalidInput("Give only one of --restore, --snapshot-id and --restore-path.")
        if self.replay_from and (self.snapshot_id or self.restore_path or self.restore is Restore.LATEST):
            raise InvalidInput(
                "--from-time starts with empty state. Leave out it or the snapshot to restore."
            )

    @cached_property
    def replay_from(self) -> datetime | None:
        return None if self.from_time is None else read_time("--from-time", self.from_time)

    @property
    def is_usual(self) -> bool:
        """Nothing is asked for that only a new run can give."""
        other_state = self.restore is Restore.NONE or self.snapshot_id or self.restore_path or self.from_time
        return not (other_state or self.reset_size)

    def options(self, waiting: Waiting, version: int | None) -> "StartOptions":
        if (moment := self.replay_from) and moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
            warn(f"--from-time has no zone, so it is taken as UTC: {moment.isoformat()}.")
        return {
            "restore": self.restore,
            "snapshot_id": self.snapshot_id,
            "restore_path": self.restore_path,
            "from_time": moment,
            "allow_dropped_state": self.allow_dropped_state,
            "allow_unknown_state": self.allow_unknown_state,
            "reset_size": self.reset_size,
            "version": version,
            **waiting.options(),
        }

    def for_many(self, version: int | None) -> dict[str, object]:
        if {self.snapshot_id, self.restore_path, self.from_time, version} != {None} or self.reset_size:
            raise InvalidInput(
                "--snapshot-id, --restore-path, --from-time, --reset-size and --version are for one job at a time."
            )
        return {
            "restore": self.restore,
            "allow_dropped_state": self.allow_dropped_state,
            "allow_unknown_state": self.allow_unknown_state,
        }


@command("job start")
def start(
    session: Session, waiting: Waiting, restoring: Restoring, jobs: Selection, version: int | None = VERSION
) -> None:
    """Start jobs, each from where it left off.

    --version, --snapshot-id, --restore-path, --from-time and --reset-size are for one job at a time.
    """
    if (name := jobs.only()) is not None:
        act(session, waiting, lambda: session.client.start(name, **restoring.options(waiting, version)))
    else:
        jobs.act_on_many(session, waiting, Action.START, **restoring.for_many(version))


@command("job stop")
def stop(
    session: Session,
    waiting: Waiting,
    jobs: Selection,
    mode: StopMode = option(
        "--mode",
        "drain fires all timers first, cancel takes no savepoint, and force also overrides any open operation.",
        StopMode.SAVEPOINT,
    ),
) -> None:
    """Stop jobs with a savepoint."""
    if (name := jobs.only()) is not None:
        act(session, waiting, lambda: session.client.stop(name, mode=mode, **waiting.options()))
    else:
        jobs.act_on_many(session, waiting, Action.STOP, mode=mode)


@command("job restart")
def restart(
    session: Session,
    waiting: Waiting,
    restoring: Restoring,
    jobs: Selection,
    version: int | None = VERSION,
    rollback: bool = flag(
        "--rollback/--no-rollback", "Go back to the old version if the new one fails.", True
    ),
) -> None:
    """Restart or upgrade jobs: take a savepoint, stop, and start from it.

    An upgrade that would lose state is refused, and the old run goes on. `sloth job plan` tells beforehand.

    --version, --snapshot-id, --restore-path, --from-time and --reset-size are for one job at a time.
    """
    if (name := jobs.only()) is not None:
        options = restoring.options(waiting, version)
        act(session, waiting, lambda: session.client.restart(name, rollback=rollback, **options))
    else:
        jobs.act_on_many(session, waiting, Action.RESTART, rollback=rollback, **restoring.for_many(version))


@command("job savepoint")
def savepoint(session: Session, waiting: Waiting, jobs: Selection) -> None:
    """Take a savepoint of jobs without stopping them."""
    if (name := jobs.only()) is not None:
        act(session, waiting, lambda: session.client.savepoint(name, **waiting.options()))
    else:
        jobs.act_on_many(session, waiting, Action.SAVEPOINT)


@command("job adopt")
def adopt(
    session: Session,
    waiting: Waiting,
    name: JobName,
    application_id: str | None = option(
        "--application-id ID",
        "The application to take over: its id on YARN, or NAMESPACE/DEPLOYMENT on Kubernetes.",
    ),
    flink_job_id: str | None = option("--flink-job-id ID", "The Flink job to take over."),
) -> None:
    """Take over a job that already runs on the cluster. Save its spec first."""
    if not (application_id or flink_job_id):
        raise InvalidInput("Give --application-id (on YARN or Kubernetes) or --flink-job-id.")
    act(
        session,
        waiting,
        lambda: session.client.adopt(
            name, application_id=application_id, flink_job_id=flink_job_id, **waiting.options()
        ),
    )


@command("job abandon")
def abandon(session: Session, waiting: Waiting, name: JobName) -> None:
    """Declare that an unreachable job is no longer running.

    If it is in fact running, the next start runs it twice.
    """
    act(session, waiting, lambda: session.client.abandon(name, **waiting.options()))


@command("operation show")
def show_operation(session: Session, operation_id: OperationId) -> None:
    """Show an operation and its steps."""
    operation = session.client.get_operation(operation_id)
    if session.printed_json(operation):
        return
    details(
        {
            "Operation": operation.id,
            "Kind": operation.kind,
            "Project": operation.project,
            "Job": operation.job,
            "Version": operation.version,
            "Status": operation.status,
            "Error": operation.error and f"{with_flags(operation.error.detail)} ({operation.error.code})",
            "Savepoint": operation.snapshot and operation.snapshot.path,
            "Actor": operation.actor,
            "On behalf of": operation.on_behalf_of,
            "Request": operation.request_id,
            "Accepted": operation.accepted_at,
            "Deadline": operation.deadline_at,
            "Ended": operation.ended_at,
        }
    )
    table(
        {
            "step": step.kind,
            "outcome": step.outcome,
            "waiting for": step.waiting_for,
            "server": step.claimed_by,
            "started": step.started_at,
            "ended": step.ended_at,
            "error": step.error and step.error.detail,
        }
        for step in operation.steps
    )
    show_outcome(operation)


@command("operation wait")
def wait_for_operation(session: Session, operation_id: OperationId, wait_s: float | None = WAIT) -> None:
    """Wait for an operation, and exit as the command that began it would have."""
    follow(session, session.client.get_operation(operation_id), wait_s)
