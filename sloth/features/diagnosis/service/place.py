"""How the job's queue and cluster are doing. No other project's job is named."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from sqlalchemy import JSON, select, type_coerce

from sloth.base.clock import now
from sloth.base.database import Database
from sloth.base.enums import EventType, JobState
from sloth.base.errors import TryAgain
from sloth.features.diagnosis.driver import Holdings
from sloth.features.diagnosis.logic.case import Crowd, Holder, Place
from sloth.features.metrics.logic.history import period_of
from sloth.jobs.driver import Clusters
from sloth.jobs.logic.states import LIVE
from sloth.jobs.logic.warm_pool import UNTAKEN
from sloth.jobs.store.job_tables import ApplicationRow, EventRow, JobRow, RunRow, VersionRow
from sloth.jobs.store.warm_clusters import current_warm_clusters

LATELY = timedelta(minutes=10)
_CENSUS_EVERY_S = 5
_OTHERS = "other projects' jobs"
_WARM_CLUSTERS = "Sloth's warm clusters"
_OF_RUN = (VersionRow.job_id == RunRow.job_id) & (VersionRow.number == RunRow.version)
_SPEC = type_coerce(VersionRow.spec, JSON)


def _same_queue(one: str, other: str) -> bool:
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


@lru_cache(maxsize=32)
def _census(database: Database, cluster: str, by_user: bool, at: datetime) -> Counter[tuple[str, bool]]:
    """The cluster's jobs by queue and trouble. It is kept, because in an outage every job asks for it."""
    failing_over = select(EventRow.job_id).filter_by(type=EventType.FAILOVER).where(EventRow.at > at - LATELY)
    failed = (JobRow.state == JobState.FAILED) & (RunRow.ended_at > at - LATELY)
    troubled = failed | (JobRow.state == JobState.UNREACHABLE) | JobRow.id.in_(failing_over)
    jobs = (
        select(RunRow.hadoop_user if by_user else _SPEC[("resources", "queue")].as_string(), troubled)
        .select_from(JobRow)
        .join(RunRow, RunRow.id == JobRow.run_id)
        .join(VersionRow, _OF_RUN)
        .where(RunRow.cluster == cluster, JobRow.state.in_(LIVE) | failed)
    )
    with database.read() as session:
        return Counter((queue or "", bool(ill)) for queue, ill in session.execute(jobs))


def with_crowds(database: Database, place: Place) -> Place:
    census = _census(database, place.cluster, place.has_pods, period_of(now(), _CENSUS_EVERY_S))

    def crowd(queue: str | None) -> Crowd:
        counts = [(n, ill) for (name, ill), n in census.items() if not queue or _same_queue(name, queue)]
        return Crowd(sum(n for n, _ in counts), sum(n for n, ill in counts if ill))

    return replace(place, in_queue=crowd(place.queue), on_cluster=crowd(None))


async def holders(database: Database, clusters: Clusters, job: JobRow, place: Place) -> tuple[Holder, ...]:
    def sloths_own() -> list[tuple[str | None, str | None, int]]:
        with database.read() as session:
            rows = session.execute(
                select(JobRow.project, JobRow.name, ApplicationRow.handle, _SPEC["parallelism"].as_integer())
                .join(RunRow, RunRow.id == JobRow.run_id)
                .join(VersionRow, _OF_RUN)
                .outerjoin(ApplicationRow, ApplicationRow.run_id == RunRow.id)
                .where(RunRow.cluster == place.cluster, JobRow.state.in_(LIVE), JobRow.id != job.id)
            )
            idle = [warm.application for warm in current_warm_clusters(session) if warm.state in UNTAKEN]
            return [
                *((name if project == job.project else None, app, n) for project, name, app, n in rows),
                *((_WARM_CLUSTERS, app.handle, 0) for app in idle if app.cluster == place.cluster),
            ]

    assert job.run
    own, cluster = await asyncio.to_thread(sloths_own), clusters.get(place.cluster, job.run.cluster_row.spec)
    held: Counter[str] = Counter()
    if not job.run.dedicated:
        for name, _, slots in own:
            held[name or _OTHERS] += slots
    elif isinstance(cluster, Holdings):
        names = {app: name or _OTHERS for name, app, _ in own} | {
            job.run.application_id: "its own containers"
        }
        try:
            applications = await cluster.holdings(place.queue or "")
        except TryAgain:
            return ()
        for each in applications:
            if _same_queue(each.queue, place.queue or ""):
                foreign = f"{each.application_id} of {each.user}" if each.user else each.application_id
                held[names.get(each.application_id) or foreign] += each.memory_bytes
    return tuple(Holder(name, amount) for name, amount in held.items())
