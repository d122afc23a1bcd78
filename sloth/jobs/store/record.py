"""A job's record: the job, its open operation and that one's steps, and every run that still matters.

Those are its newest run, the runs of the steps, and the runs whose snapshots are not listed yet, each with its
application and cluster. A write to it raises the job's `serial`, so whoever holds a record can carry it from one
transaction to the next, and reads it again only if the serial has moved. Times of contact, tokens' times and the
cluster change without that; `jobs.preload` reads the cluster afresh before a run is admitted.
"""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import groupby
from typing import Any, TypeVar

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Mapper, Session, lazyload, make_transient_to_detached
from sqlalchemy.orm.attributes import set_committed_value

from sloth.base.batches import batches
from sloth.base.columns import Base
from sloth.jobs.store.job_tables import ApplicationRow, JobRow, OperationRow, RunRow, StepRow
from sloth.jobs.store.platform_tables import ClusterRow

R = TypeVar("R", bound=Base)

_BATCH = 500
_MATTERS = (
    (RunRow.id == JobRow.run_id)
    | (RunRow.id == StepRow.run_id)
    | ((RunRow.job_id == JobRow.id) & RunRow.listed_at.is_(None))
)
# Statements are made once, since making one costs as much as running it.
_RECORDS = (
    select(JobRow, OperationRow, StepRow, RunRow, ApplicationRow, ClusterRow)
    .select_from(JobRow)
    .outerjoin(OperationRow, OperationRow.id == JobRow.operation_id)
    .outerjoin(StepRow, StepRow.operation_id == OperationRow.id)
    .outerjoin(RunRow, _MATTERS)
    .outerjoin(ApplicationRow, ApplicationRow.run_id == RunRow.id)
    .outerjoin(ClusterRow, ClusterRow.name == RunRow.cluster)
    .order_by(JobRow.id, StepRow.position)
    .options(lazyload("*"))
    .execution_options(populate_existing=True)
)
_BY_ID = _RECORDS.where(JobRow.id.in_(bindparam("ids")))
_BY_NAME = _RECORDS.where(
    JobRow.project == bindparam("project"), JobRow.name.in_(bindparam("names")), JobRow.deleted_at.is_(None)
)
RAISE_SERIAL = (
    update(JobRow)
    .where(JobRow.id == bindparam("job_id"))
    .values(serial=JobRow.serial + 1)
    .returning(JobRow.serial)
)


def read_jobs(session: Session, job_ids: Collection[str]) -> list[JobRow]:
    """In one statement. The records stay readable after the session has ended."""
    return [
        job for ids in batches(job_ids, _BATCH) for job in _records(session.execute(_BY_ID, {"ids": ids}))
    ]


def read_named_jobs(session: Session, project: str, names: Collection[str]) -> list[JobRow]:
    return _records(session.execute(_BY_NAME, {"project": project, "names": list(names)}))


def carry(session: Session, seen: JobRow, serial: int) -> JobRow:
    """A copy for this session of a record that is still current. A transaction that fails leaves `seen` whole."""
    operation, steps = seen.operation, seen.operation.steps if seen.operation else []
    runs = {run.id: run for run in (seen.run, *seen.unlisted_runs, *(step.run for step in steps)) if run}
    clusters = {run.cluster: run.cluster_row for run in runs.values()}
    clusters = {name: _copy(session, row) for name, row in clusters.items()}
    job = _copy(session, seen)
    set_committed_value(job, "serial", serial)
    return _link(
        job,
        operation and _copy(session, operation),
        [_copy(session, step) for step in steps],
        [
            (_copy(session, run), run.application and _copy(session, run.application), clusters[run.cluster])
            for run in runs.values()
        ],
    )


def _copy(session: Session, row: R) -> R:
    """`Session.merge` would read a row again that was inserted with some of its columns left out."""
    copy: R = row.__mapper__.class_manager.new_instance()
    copy.__dict__.update({key: getattr(row, key) for key in _loaded_columns(row.__mapper__)})
    make_transient_to_detached(copy)
    session.add(copy)
    return copy


@cache
def _loaded_columns(mapper: Mapper[Any]) -> list[str]:
    return [column.key for column in mapper.column_attrs if not column.deferred]


def _records(rows: Iterable[Any]) -> list[JobRow]:
    records = []
    for job, group in groupby(rows, lambda row: row[0]):
        own = list(group)
        steps = list(dict.fromkeys(row[2] for row in own if row[2]))
        records.append(_link(job, own[0][1], steps, dict.fromkeys(row[3:] for row in own if row[3])))
    return records


def _link(
    job: JobRow,
    operation: OperationRow | None,
    steps: list[StepRow],
    placed: Iterable[tuple[RunRow, ApplicationRow | None, ClusterRow]],
) -> JobRow:
    runs: dict[str | None, RunRow] = {}
    for run, application, cluster in placed:
        runs[run.id] = run
        set_committed_value(run, "application", application)
        set_committed_value(run, "cluster_row", cluster)
    for step in steps:
        set_committed_value(step, "run", runs[step.run_id])
    if operation:
        set_committed_value(operation, "steps", steps)
    unlisted = sorted((run for run in runs.values() if not run.listed_at), key=lambda run: run.position)
    set_committed_value(job, "unlisted_runs", unlisted)
    set_committed_value(job, "operation", operation)
    set_committed_value(job, "run", runs.get(job.run_id))
    return job


def maybe_alive(job: JobRow) -> list[RunRow]:
    """The runs that are not confirmed dead, oldest first."""
    return [run for run in job.unlisted_runs if not run.dead_at]
