"""The one write of a visit: entries, the positions that they lead to, and the budget that they use."""

from collections.abc import Callable, Collection, Mapping
from functools import cache

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.epoch import to_ms
from sloth.features.logs.logic import budget
from sloth.features.logs.logic.positions import Position
from sloth.features.logs.service import log_store
from sloth.features.logs.service.interface import Batch, Overtaken
from sloth.features.logs.service.log_files import Downloads
from sloth.features.logs.service.positions import add_heads, add_missing
from sloth.features.logs.tables import LogContainerRow, LogHeadRow
from sloth.jobs.driver import Clusters
from sloth.jobs.store.run_tables import LogRunRow
from sloth.jobs.stores import Stores

LINGER_S = 5
"""How long a run or a container that has ended is still read, for what it writes as it goes."""
GIVE_UP_S = 3600
"""How long files are waited for that cannot be reached after their run has ended."""
LAST_OFFSET = 2**52


@cache
def downloads_of(clusters: Clusters) -> Downloads:
    """One for each event loop, as there is one `Clusters`."""
    return Downloads(clusters.http.timeout_s)


def allowances(stores: Stores, session: Session, job_ids: Collection[str]) -> dict[str, int]:
    heads = select(LogHeadRow.job_id, LogHeadRow.spent_until_ms).where(LogHeadRow.job_id.in_(job_ids))
    spent = dict(session.execute(heads).all())
    rate = stores.settings.log_bytes_per_s
    return {job_id: budget.allowance(spent.get(job_id, 0), to_ms(now()), rate) for job_id in job_ids}


def add_containers(session: Session, run_id: str, addresses: Mapping[str, str]) -> None:
    # A slow Worker must not begin again with a run that another has closed.
    log = session.get(LogRunRow, run_id, with_for_update=True)
    if not log or log.files_read:
        raise Overtaken
    rows = [{"owner": f"run:{run_id}", "name": name, "address": at} for name, at in sorted(addresses.items())]
    add_missing(session, LogContainerRow, rows)


def store(
    stores: Stores,
    container: LogContainerRow,
    batch: Batch,
    positions: Mapping[str, Position],
    finished: bool,
    also: Callable[[Session], None] = lambda _: None,
) -> None:
    """Raises `Overtaken` if another Worker has written the container's row since it was read."""
    used: dict[str, int] = {}
    for source, entries in batch.items():
        used[source.job_id] = used.get(source.job_id, 0) + budget.weight(entries)

    def record(session: Session) -> None:
        also(session)
        unchanged = update(LogContainerRow).filter_by(
            owner=container.owner, name=container.name, revision=container.revision
        )
        moved = unchanged.values(
            positions={**container.positions, **positions}, revision=container.revision + 1, finished=finished
        )
        if not session.scalar(moved.returning(LogContainerRow.name)):
            raise Overtaken
        add_heads(session, used)
        heads = select(LogHeadRow).where(LogHeadRow.job_id.in_(used)).order_by(LogHeadRow.job_id)
        for head in session.scalars(heads.with_for_update()):
            rate = stores.settings.log_bytes_per_s
            head.spent_until_ms = budget.spend(head.spent_until_ms, to_ms(now()), rate, used[head.job_id])
        session.flush()

    since_ms = min((position.seen_ms for position in container.positions.values()), default=0)
    log_store(stores.settings, stores.database).append(batch, record, since_ms)
