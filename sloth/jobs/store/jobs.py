"""Finding and locking a job, and the one function that changes its state."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Row, Select, bindparam, select, true
from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.enums import EventType, JobState, Role
from sloth.base.errors import Code, Reason, Refused
from sloth.base.ids import Marks
from sloth.jobs.logic.states import may_move
from sloth.jobs.spec.size import Size, carried, sized
from sloth.jobs.store.events import add_event
from sloth.jobs.store.job_tables import JobRow, VersionRow
from sloth.jobs.store.platform import get_project
from sloth.jobs.store.platform_tables import (
    ClusterRow,
    FlinkVersionRow,
    InstallationRow,
    ProjectRow,
    QuotaRow,
)
from sloth.jobs.store.record import RAISE_SERIAL, carry, read_jobs

_NAMED = select(JobRow).filter_by(project=bindparam("project"), name=bindparam("name"), deleted_at=None)
SURROUNDINGS = (
    select(VersionRow, ProjectRow, ClusterRow, QuotaRow, FlinkVersionRow, InstallationRow.id)
    .select_from(JobRow)
    .join(ProjectRow, ProjectRow.name == JobRow.project)
    .join(InstallationRow, true())
    .outerjoin(VersionRow, (VersionRow.job_id == JobRow.id) & (VersionRow.number == bindparam("number")))
    .outerjoin(ClusterRow, ClusterRow.name.in_([JobRow.cluster, bindparam("cluster_of_run")]))
    .outerjoin(QuotaRow, QuotaRow.project == JobRow.project)
    .outerjoin(FlinkVersionRow, true())
    .where(JobRow.id == bindparam("job_id"))
    .execution_options(populate_existing=True)
)


class IllegalTransition(Exception):
    """A fault in Sloth: the code asked for a move that the state machine does not have."""


def find_job(session: Session, project: str, name: str) -> JobRow | None:
    if (job := session.scalar(_NAMED, {"project": project, "name": name})) is None:
        get_project(session, project)
    return job


def get_job(session: Session, project: str, name: str) -> JobRow:
    if job := find_job(session, project, name):
        return job
    raise no_such_job(project, name)


def no_such_job(project: str, name: str) -> Refused:
    return Refused(
        Code.NOT_FOUND, f"Project {project} has no job {name}. List its jobs, or save this one first."
    )


def lock_job(session: Session, job_id: str, seen: JobRow | None = None) -> JobRow:
    """Hold the job's row until the transaction ends, and give its record, which is read only if `seen` is outdated."""
    if session.autoflush:
        session.flush()
    if (serial := session.connection().scalar(RAISE_SERIAL, {"job_id": job_id})) is None:
        raise _project_deleted()
    return carry(session, seen, serial) if seen and serial == seen.serial + 1 else read_job(session, job_id)


def read_job(session: Session, job_id: str) -> JobRow:
    """Its whole record."""
    if not (found := read_jobs(session, [job_id])):
        raise _project_deleted()
    return found[0]


def _project_deleted() -> Refused:
    return Refused(Code.NOT_FOUND, "The job's project has been deleted.")


def preload(
    session: Session, job: JobRow, number: int, statement: Select[*tuple[Any, ...]] = SURROUNDINGS
) -> Row[*tuple[Any, ...]]:
    """Read in one statement what a run of this version depends on, so that the session's look-ups need none.

    `statement` may have more columns than `SURROUNDINGS`, and its first row is returned.
    """
    given = {"job_id": job.id, "number": number, "cluster_of_run": job.run and job.run.cluster}
    if not (rows := session.execute(statement, given).all()):
        raise _project_deleted()
    # The session would forget the rows as soon as nobody held them.
    session.info[SURROUNDINGS] = rows
    session.info[QuotaRow, job.project] = rows[0].QuotaRow
    session.info[FlinkVersionRow] = {row.FlinkVersionRow for row in rows} - {None}
    session.info[Marks] = Marks(rows[0].id)
    return rows[0]


def get_version(session: Session, job: JobRow, number: int) -> VersionRow:
    if version := session.get(VersionRow, (job.id, number)):
        # It never changes, and the session would forget it, and read it again, as soon as nobody holds it.
        session.info[version.job_id, number] = version
        return version
    raise Refused(Code.NOT_FOUND, f"Job {job.name} has versions 1 to {job.latest_version}, and no {number}.")


def at_size(version: VersionRow, size: Size | None) -> VersionRow:
    """A copy for planning and counting, which is never stored."""
    spec = sized(version.spec, size)
    return VersionRow(job_id=version.job_id, number=version.number, spec=spec, pins=version.pins)


def size_for(session: Session, job: JobRow, version: VersionRow) -> Size | None:
    if job.size is None or job.deployed_version in (None, version.number):
        return job.size
    assert job.deployed_version
    return carried(job.size, get_version(session, job, job.deployed_version).spec, version.spec)


def change_state(session: Session, job: JobRow, target: JobState, reason: Reason, by: Role) -> None:
    """Move a locked job along the state machine, with an event in the same transaction."""
    if not may_move(job.state, target, by):
        raise IllegalTransition(f"the {by} may not move job {job.id} from {job.state} to {target}")
    add_event(session, job, EventType.STATE_CHANGED, reason, job.state, target)
    job.state, job.reason = target, reason
    job.next_recovery_at = None
    if target is JobState.STARTING:
        job.next_savepoint_at = None
    elif target is JobState.RUNNING and job.next_savepoint_at is None:
        schedule_savepoint(job)


def schedule_savepoint(job: JobRow) -> None:
    interval_s = job.savepoints.interval_s
    job.next_savepoint_at = now() + timedelta(seconds=interval_s) if interval_s else None
