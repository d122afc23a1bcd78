"""Makes sure, just before a run is sent, that its snapshot is there and that its project and user may read it."""

from dataclasses import replace

from sqlalchemy import select

from sloth.base.errors import Code, Refused
from sloth.base.hostname import own_names
from sloth.base.locations import LOCAL, Location, share_a_bucket
from sloth.jobs.logic.restore_points import CHOOSE
from sloth.jobs.logic.retention import plain_path
from sloth.jobs.projects.grant_store import grants_of, reach_of, run_that_wrote
from sloth.jobs.projects.grants import not_restorable
from sloth.jobs.spec.state_dirs import state_dir_warning
from sloth.jobs.store.job_tables import RunRow, SnapshotRow
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.store.runs import state_dir_for
from sloth.kernel_client.messages import FindSnapshots, MakeRestorable, ResolvePaths, ShareRun
from sloth.kernel_client.process import Kernel
from sloth.server.steps.s3_access import require_readable
from sloth.web.context import Context


def require_within_reach(context: Context, kernel: Kernel, project: str, path: str) -> None:
    """The path's text was judged when the start was accepted. This judges where its links and its host lead."""
    named = [path, f"{path.removesuffix('/_metadata')}/_metadata"]
    for real in kernel.call(ResolvePaths(paths=named)).names:
        with context.stores.database.read() as session:
            grants, reach = grants_of(session, project), reach_of(session, project, real)
            given = reach_of(session, project, path).folders
        # A folder on some other file system cannot hold the path, and this Kernel may not know it.
        folders = [folder for folder in given if _may_hold(Location.of(folder), Location.of(path))]
        reach = replace(reach, folders=kernel.call(ResolvePaths(paths=folders)).names)
        if not reach.covers(real):
            raise not_restorable(grants, path)


def _may_hold(folder: Location, place: Location) -> bool:
    return folder.scheme == LOCAL or folder.holds(place)


def share_run(
    context: Context, kernel: Kernel, writer: RunRow, cluster: ClusterRow, user: str | None
) -> None:
    """Let the user of a new run on `cluster` read what a run of another user has left."""
    require_readable(cluster.spec, user, context.stores.vault, writer.paths.run)
    if (
        cluster.spec.kubernetes
        and cluster.spec.kubernetes.state_volume
        and Location.of(writer.state_dir).scheme == LOCAL
    ):
        own = state_dir_for(cluster, user)
        raise Refused(
            Code.RESTORE_POINT_MISSING,
            f"The job's state is in {writer.paths.run}, and its pods would mount only {own}. Stop the job, copy "
            "its savepoint into that folder, and start it with the copy as its restore_path.",
        )
    if cluster.spec.hadoop:
        reader, paths = user or cluster.spec.hadoop.own_user, writer.paths
        kernel.call(ShareRun(path=paths.run, root=paths.state_dir, user=writer.hadoop_user, reader=reader))


def require_snapshot(
    context: Context, kernel: Kernel, path: str, cluster: ClusterRow, user: str | None
) -> None:
    with context.stores.database.read() as session:
        expiring = (
            select(SnapshotRow)
            .filter_by(plain_path=plain_path(path))
            .where(SnapshotRow.expired_at.is_not(None))
        )
        expired = any(share_a_bucket(each.path, path) for each in session.scalars(expiring))
        writer = run_that_wrote(session, path)
    removed = bool(expired or (writer and writer.expired_at))
    if not removed and writer and writer.hadoop_user != user:
        share_run(context, kernel, writer, cluster, user)
    elif not writer:
        require_readable(cluster.spec, user, context.stores.vault, path.removesuffix("/_metadata"))
    finding = FindSnapshots(path=path.removesuffix("/_metadata"), depth=0, user=user)
    if removed or not kernel.call(finding).snapshots:
        warning = state_dir_warning(cluster.spec, context.stores.settings.state_in_home, own_names())
        if warning and not removed:
            raise Refused(Code.RESTORE_POINT_MISSING, f"The Server finds no snapshot at {path}. {warning}")
        raise Refused(
            Code.RESTORE_POINT_MISSING, f"There is no snapshot at {path}; it may have been deleted. {CHOOSE}"
        )
    if Location.of(path).is_s3:
        kernel.call(MakeRestorable(path=finding.path))
