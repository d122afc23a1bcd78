"""A project's grants, and whose snapshots a path names."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Executable, func, null, select, text, union_all
from sqlalchemy.orm import Session

from sloth.base.enums import Purpose
from sloth.base.locations import Location
from sloth.jobs.projects.grants import Grants, Reach
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Definition
from sloth.jobs.spec.kubernetes import no_namespace
from sloth.jobs.store.job_tables import JobRow, RunRow, SnapshotRow
from sloth.jobs.store.platform import get_project
from sloth.jobs.store.platform_tables import ClusterRow

# They are few, so stepping through the index beats a DISTINCT over every run.
_FIRST = select(func.min(RunRow.state_dir).label("folder")).cte(recursive=True)
_NEXT = select(func.min(RunRow.state_dir)).where(RunRow.state_dir > _FIRST.c.folder).scalar_subquery()
_USED = _FIRST.union_all(select(_NEXT).where(_FIRST.c.folder.is_not(None)))
_PLACES: Executable = union_all(
    select(ClusterRow.spec, null(), null()),
    select(null(), _USED.c.folder, null()),
    select(null(), null(), RunRow.checkpoint_dir).where(text("adopted")),
)


def grants_of(session: Session, project: str) -> Grants:
    row = get_project(session, project)
    return Grants(project, row.clusters, row.queues, row.restore_paths)


def require_place(session: Session, project: str, cluster: ClusterRow, spec: Definition) -> None:
    grants = grants_of(session, project)
    grants.require_cluster(cluster.name)
    if cluster.spec.traits.queues:
        grants.require_queue(cluster.name, spec.resources.queue)
    if (kubernetes := cluster.spec.kubernetes) and not kubernetes.namespace_of(project):
        raise no_namespace(project, cluster.name)


def reach_of(session: Session, project: str, path: str) -> Reach:
    place, granted = Location.of(path), get_project(session, project).restore_paths
    writer, foreign = run_that_wrote(session, path), [0, *_foreign_in_state_dirs(session, project, place)]
    own = [writer.paths.run] if writer and writer.job.project == project else []
    # In a run's directory the job's folder is what counts, so that a grant can name it.
    for owner, folder in () if writer else _state_above(session, place):
        if owner == project:
            own.append(folder)
        else:
            foreign.append(len(Location.of(folder).parts))
    return Reach([*(granted or ()), *own], anywhere=granted is None, foreign_depth=max(foreign))


def run_that_wrote(session: Session, path: str) -> RunRow | None:
    """The run in whose directory the path lies."""
    place = Location.of(path)
    runs = session.scalars(select(RunRow).where(RunRow.id.in_(list(place.ids()))))
    return next((run for run in runs if Location.of(run.paths.run).holds(place)), None)


@dataclass(frozen=True)
class StatePlaces:
    clusters: list[ClusterSpec]
    state_dirs: set[str]
    """Every cluster's, and every earlier one that a run has used."""
    adopted: set[str]
    """The checkpoint folders of adopted runs, which are the only state outside those."""


def state_places(session: Session) -> StatePlaces:
    """Never cached, since a place that is missing could leak. One statement reads them all from indexes."""
    specs, used, adopted = (
        list(filter(None, column)) for column in zip(*session.connection().execute(_PLACES), strict=True)
    )
    return StatePlaces(specs, {*used, *(spec.state_dir for spec in specs if spec.state_dir)}, set(adopted))


def _state_above(session: Session, place: Location) -> Iterator[tuple[str, str]]:
    """The project and the folder of each piece of recorded state that the place is in."""
    ids = list(place.ids())
    above = ["/".join(place.parts[:depth]) for depth in range(1, len(place.parts) + 1)]
    snapshots = select(JobRow.project, SnapshotRow.path).join(JobRow, JobRow.id == SnapshotRow.job_id)
    snapshots = snapshots.where(SnapshotRow.plain_path.in_(above), SnapshotRow.purpose != Purpose.GIVEN)
    # Flink ends a job's checkpoint directory with its id.
    adopted = select(JobRow.project, RunRow.checkpoint_dir).join(RunRow, RunRow.job_id == JobRow.id)
    adopted = adopted.where(RunRow.adopted, RunRow.flink_job_id.in_(ids))
    for owner, folder in (*session.execute(snapshots), *session.execute(adopted)):
        if folder and Location.of(folder).leads_to(place):
            yield owner, folder


def _foreign_in_state_dirs(session: Session, project: str, place: Location) -> Iterator[int]:
    """The depth of each job's or launch's folder that is another project's, or was a deleted one's."""
    for name, depth in place.ids().items():
        if depth < 2 or place.parts[depth - 2] not in ("jobs", "launch"):
            continue
        of_run = select(RunRow.job_id).filter_by(id=name).scalar_subquery()
        owner = session.scalar(select(JobRow.project).where((JobRow.id == name) | (JobRow.id == of_run)))
        if owner != project and (
            owner or any(Location.of(each).leads_to(place) for each in state_places(session).state_dirs)
        ):
            yield depth
