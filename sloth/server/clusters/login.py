"""Keeps a change of a cluster's login from leading to another Kubernetes.

Its runs would be missing there. Sloth would take them for dead and recover them, while they work on.
"""

from sqlalchemy import select

from sloth.base.clock import monotonic
from sloth.base.errors import Code, Refused
from sloth.jobs.driver import Driver, Handle
from sloth.jobs.logic.runs import ApplicationState
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.kubernetes import Kubernetes
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.store.run_tables import ApplicationRow
from sloth.web.context import Context

_LOOKED_FOR = 10


def stored_login(context: Context, name: str) -> Kubernetes | None:
    with context.stores.database.read() as session:
        row = session.get(ClusterRow, name)
    return row.spec.kubernetes if row and not row.deleted_at else None


def with_its_context(spec: ClusterSpec, stored: Kubernetes | None) -> ClusterSpec:
    """A spec that names none keeps the one that it had, whichever is the file's current one by now."""
    given = spec.kubernetes
    if given and stored and not given.context and given.kubeconfig == stored.kubeconfig:
        return spec.model_copy(update={"kubernetes": given.model_copy(update={"context": stored.context})})
    return spec


def require_same_cluster(context: Context, name: str, spec: ClusterSpec, stored: Kubernetes | None) -> None:
    if not (spec.kubernetes and stored) or spec.kubernetes.login == stored.login:
        return
    wanted = select(ApplicationRow.handle).filter_by(cluster=name, state=ApplicationState.WANTED)
    with context.stores.database.read() as session:
        ids = list(filter(None, session.scalars(wanted.order_by(ApplicationRow.id))))[:_LOOKED_FOR]
    if ids and not context.portal.call(_finds_any, context.clusters.make_driver(name, spec), ids):
        raise Refused(
            Code.IN_USE,
            f"This kubeconfig and context lead to a Kubernetes without {ids[0]}, which runs on cluster {name}. "
            "Correct them, or register that Kubernetes under another name.",
        )


async def _finds_any(driver: Driver, ids: list[str]) -> bool:
    try:
        found = [await driver.application(Handle(application_id=id), monotonic()) for id in ids]
        return any(each and not each.has_ended for each in found)
    finally:
        if driver.tunnel:
            await driver.tunnel.close()
