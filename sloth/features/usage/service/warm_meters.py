"""Opening a meter for each warm cluster. The run that takes one gets a meter of its own, which closes this one."""

from sqlalchemy import Select, exists, insert, select
from sqlalchemy.orm import Session

from sloth.base.epoch import to_ms
from sloth.features.usage.logic.meter import Amount, Dial
from sloth.features.usage.service.meters import Line, add_lines
from sloth.features.usage.tables import MeterRow
from sloth.jobs.spec.job import plain_queue
from sloth.jobs.store.job_tables import JobRow
from sloth.jobs.store.platform_tables import ClusterRow, ProjectRow
from sloth.jobs.store.run_tables import WarmClusterRow


def unmetered_warm_clusters(newer_than_id: str) -> Select[WarmClusterRow]:
    metered = exists().where(MeterRow.id == WarmClusterRow.id)
    return select(WarmClusterRow).where(
        WarmClusterRow.id > newer_than_id, WarmClusterRow.sent_at.is_not(None), ~metered
    )


def open_warm_meters(session: Session, newer_than_id: str) -> None:
    for warm in session.scalars(unmetered_warm_clusters(newer_than_id)).all():
        assert warm.sent_at
        sent_ms, shape = to_ms(warm.sent_at), warm.shape
        meter = insert(MeterRow).values(
            id=warm.id,
            open=True,
            line_id=add_lines(session, [_line(session, warm)])[0],
            application_tag=warm.application.tag,
            application_id=warm.application.handle,
            adopted=False,
            slots=shape.slots,
            began_ms=sent_ms,
            dial=Dial(sent_ms, Amount(shape.vcores, shape.memory_mb)),
            read_ms=sent_ms,
        )
        session.execute(meter)


def _line(session: Session, warm: WarmClusterRow) -> Line:
    """A job pays for the one that its restart launched. The pool's are the cluster's own cost."""
    has_queues = session.get_one(ClusterRow, warm.cluster).spec.traits.queues
    queue = plain_queue(warm.shape.resources.queue) if has_queues else None
    if not (job := session.get(JobRow, warm.job_id) if warm.job_id else None):
        return Line(None, None, None, None, warm.cluster, queue, frozenset())
    since, tags = session.get_one(ProjectRow, job.project).created_at, frozenset(row.tag for row in job.tags)
    return Line(job.project, since, job.name, None, warm.cluster, queue, tags)
