"""The Workers' round for jobs' logs. Its subjects are `run:ID` and, for a session cluster's files, `cluster:NAME`."""

import asyncio
from contextlib import suppress
from datetime import timedelta

import structlog
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.errors import Code, SlothError
from sloth.features.logs.driver import ApplicationLogs, ConsoleLogs
from sloth.features.logs.service.interface import Overtaken
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.application import Application
from sloth.features.logs.tasks.consoles import Consoles
from sloth.features.logs.tasks.shared_cluster import SharedCluster
from sloth.features.logs.tasks.submission import tell
from sloth.features.logs.tasks.writer import LINGER_S
from sloth.jobs.rounds import Round, Site
from sloth.jobs.store.job_tables import JobRow, RunRow, StepRow
from sloth.jobs.store.run_tables import LogRunRow
from sloth.jobs.stores import Stores

log = structlog.get_logger()

_WORTH_A_WARNING = (Code.SECRET_UNREADABLE, Code.DEPENDENCY_DOWN)
_warned: dict[Code, float] = {}


def subjects(session: Session) -> list[str]:
    collecting = select(RunRow.id).select_from(LogRunRow).join(RunRow).where(LogRunRow.closed_at.is_(None))
    # A run that merely runs on a session cluster needs no visit of its own.
    needy = RunRow.dedicated | RunRow.dead_at.is_not(None) | (JobRow.serial != LogRunRow.told_serial)
    runs = session.scalars(collecting.join(RunRow.job).where(needy))
    shared = collecting.with_only_columns(RunRow.cluster).where(~RunRow.dedicated, ~LogRunRow.files_read)
    return [
        *(f"cluster:{name}" for name in session.scalars(shared.distinct())),
        *(f"run:{id}" for id in runs),
    ]


async def visit(site: Site, subject: str) -> None:
    kind, _, name = subject.partition(":")
    try:
        with suppress(Overtaken):
            await (SharedCluster(site, name).collect() if kind == "cluster" else _visit_run(site, name))
    except SlothError as error:
        if error.code in _WORTH_A_WARNING and now().timestamp() - _warned.get(error.code, 0) > 60:
            _warned[error.code] = now().timestamp()
            log.warning("logs cannot be collected", cause=error.detail)
        raise


async def _visit_run(site: Site, run_id: str) -> None:
    stores = site.stores
    if not (found := await asyncio.to_thread(_load, stores, run_id)):
        return
    row, run, job, is_over = found
    if row.told_serial != job.serial:
        await asyncio.to_thread(tell, stores, run_id)
    shipped = run.dedicated and run.cluster in stores.settings.log_shipped_clusters
    never_there = run.dead_at is not None and run.sent_at is None and not run.adopted
    read = row.files_read or never_there or (shipped and run.dead_at is not None)
    if run.dedicated and not shipped and not read and (run.application or run.dead_at):
        ended = run.dead_at is not None and now() - run.dead_at > timedelta(seconds=LINGER_S)
        driver = site.clusters.get(run.cluster, run.cluster_row.spec)
        if isinstance(driver, ApplicationLogs):
            read = await Application(site, driver, run, job.project, ended, bool(row.seen_dead_at)).collect()
        elif isinstance(driver, ConsoleLogs):
            read = await Consoles(site, driver, run, job.project, ended, bool(row.seen_dead_at)).collect()
        else:
            read = True
    if read:
        await asyncio.to_thread(_close, stores, run, shipped, is_over)


def _load(stores: Stores, run_id: str) -> tuple[LogRunRow, RunRow, JobRow, bool] | None:
    """The last says that nothing more can happen to the run, however busy its job is with later ones."""
    joined = select(LogRunRow, RunRow, JobRow).select_from(LogRunRow).join(RunRow).join(RunRow.job)
    with stores.database.read() as session:
        found = session.execute(joined.where(RunRow.id == run_id, LogRunRow.closed_at.is_(None))).first()
        if not found:
            return None
        row, run, job = found
        steps = select(StepRow.run_id).filter_by(operation_id=job.operation_id, run_id=run.id)
        return row, run, job, bool(run.dead_at and not (job.operation_id and session.scalar(steps.limit(1))))


def _close(stores: Stores, run: RunRow, shipped: bool, is_over: bool) -> None:
    with stores.database.write() as session:
        if not (row := session.get(LogRunRow, run.id, with_for_update=True)):
            return
        row.files_read = True
        session.execute(delete(LogContainerRow).filter_by(owner=f"run:{run.id}"))
        if not is_over:
            return
        if shipped:
            session.execute(update(LogRunRow).filter_by(run_id=run.id).values(closed_at=now()))
        else:
            session.delete(row)


LOGS = Round("logs", lambda settings: settings.log_interval_s, subjects, visit)
ROUNDS = [LOGS]
