"""The routes for jobs' and clusters' metrics."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import select

from sloth.api.base import Page
from sloth.api.metrics import ClusterMetrics, JobMetrics, JobTrend, MetricHistory
from sloth.base.clock import now
from sloth.base.errors import Code, Refused
from sloth.base.fields import Line, Name
from sloth.features.metrics.logic.charts import is_fresh, with_gaps
from sloth.features.metrics.logic.cluster import NODE, QUEUE
from sloth.features.metrics.logic.history import WHOLE, Point
from sloth.features.metrics.logic.sample import Figure, Sample
from sloth.features.metrics.routes.charts import ThePeriod, chart
from sloth.features.metrics.routes.exposition import EXAMPLE, MEDIA_TYPE, exposition
from sloth.features.metrics.service.samples import cluster_subject, newest_cluster_sample, newest_samples
from sloth.jobs.logic.states import LIVE
from sloth.jobs.store.job_tables import JobRow
from sloth.jobs.store.jobs import get_job
from sloth.jobs.store.platform import get_cluster_of, get_project
from sloth.web.needs import SIGNED_IN, VIEWER
from sloth.web.paging import ThePaging, page_of
from sloth.web.parameters import JOB, PathName, ProjectName, TheContext, ThePrincipal

router = APIRouter(tags=["metrics"])
root_router = APIRouter(tags=["metrics"])
"""Served without the base path."""

Figures = Annotated[list[Figure] | None, Query(max_length=50, description="Repeatable.")]

_NEEDS_A_WORKER = "Samples are taken by Workers: `sloth system` lists them."


def _is_current(job: JobRow, sample: Sample, interval_s: float) -> bool:
    return job.state in LIVE and job.run_id == sample.run_id and is_fresh(sample.at, now(), interval_s)


@router.get(f"{JOB}/metrics", summary="Read the history of a job's figures", openapi_extra=VIEWER)
def read_job_history(
    context: TheContext,
    project: ProjectName,
    name: PathName,
    period: ThePeriod,
    figure: Figures = None,
    vertex: Annotated[
        list[Line] | None, Query(max_length=50, description="A vertex's id, or `all`. Repeatable.")
    ] = None,
) -> MetricHistory:
    with context.stores.database.read() as session:
        job_id = get_job(session, project, name).id
    chosen = vertex or []

    def wanted(vertex_id: str) -> bool:
        return vertex_id in chosen or "all" in chosen

    return chart(context.stores, job_id, period, WHOLE, figure or list(Figure), wanted if chosen else None)


@router.get(
    f"{JOB}/metrics/latest", summary="Read a job's newest sample, with its graph", openapi_extra=VIEWER
)
def read_job_metrics(context: TheContext, project: ProjectName, name: PathName) -> JobMetrics:
    with context.stores.database.read() as session:
        job = get_job(session, project, name)
        samples = newest_samples(session, [job.id], vertices=True).get(job.id)
    if not samples:
        raise Refused(Code.NOT_FOUND, f"Job {name} has no sample yet. It has to run. {_NEEDS_A_WORKER}")
    sample = samples[-1]
    fresh = _is_current(job, sample, context.stores.settings.sample_interval_s)
    figures = dict.fromkeys(figure.value for figure in Figure) | sample.figures
    return JobMetrics.model_validate(vars(sample) | {"fresh": fresh, "figures": figures})


@router.get(
    "/projects/{project}/job-trends", summary="List the last few rates of many jobs", openapi_extra=VIEWER
)
def list_job_trends(
    context: TheContext,
    project: ProjectName,
    paging: ThePaging,
    job: Annotated[list[Name] | None, Query(max_length=200, description="Default: the live jobs.")] = None,
    figure: Figures = None,
    samples: Annotated[int, Query(ge=1, le=60)] = 20,
) -> Page[JobTrend]:
    interval_s = context.stores.settings.sample_interval_s
    with context.stores.database.read() as session:
        query = select(JobRow).filter_by(project=get_project(session, project).name, deleted_at=None)
        query = query.where(JobRow.name.in_(job) if job else JobRow.state.in_(LIVE))
        page = page_of(session, query, [JobRow.name], paging, lambda row: row)
        found = newest_samples(session, [row.id for row in page.items], samples)

    def trend(row: JobRow) -> JobTrend:
        own = found.get(row.id, [])
        by_time = {sample.at: sample.figures for sample in own}
        times = [point.at for point in with_gaps((Point(sample.at, {}) for sample in own), interval_s)]
        chosen = figure or (Figure.INPUT_RATE, Figure.OUTPUT_RATE)
        return JobTrend(
            job=row.name,
            fresh=bool(own) and _is_current(row, own[-1], interval_s),
            times=times,
            figures={each: [by_time.get(at, {}).get(each) for at in times] for each in chosen},
        )

    return Page(items=[trend(row) for row in page.items], next_cursor=page.next_cursor, total=page.total)


@router.get(
    "/clusters/{name}/metrics",
    summary="Read the history of a cluster, a queue or a node",
    openapi_extra=SIGNED_IN,
)
def read_cluster_history(
    context: TheContext,
    principal: ThePrincipal,
    name: PathName,
    period: ThePeriod,
    queue: Annotated[Line | None, Query(description="Its path, such as root.ads, or a namespace.")] = None,
    node: Annotated[Line | None, Query(description="Its name, which on YARN is host:port.")] = None,
) -> MetricHistory:
    if queue and node:
        raise Refused(Code.INVALID_REQUEST, "Give either queue or node.")
    with context.stores.database.read() as session:
        has_namespaces = get_cluster_of(session, principal.projects, name).spec.traits.pods
    if queue and not has_namespaces:
        queue = f"root.{queue.removeprefix('root.')}"
    part = QUEUE + queue if queue else NODE + node if node else WHOLE
    return chart(context.stores, cluster_subject(name), period, part, None)


@router.get(
    "/clusters/{name}/metrics/latest",
    summary="Read the newest sample of a cluster's queues, nodes and NameNode",
    openapi_extra=SIGNED_IN,
)
def read_cluster_metrics(context: TheContext, principal: ThePrincipal, name: PathName) -> ClusterMetrics:
    with context.stores.database.read() as session:
        get_cluster_of(session, principal.projects, name)
        sample = newest_cluster_sample(session, name)
    if sample is None:
        raise Refused(Code.NOT_FOUND, f"Cluster {name} has no sample yet. {_NEEDS_A_WORKER}")
    own: dict[str, object] = {"fresh": is_fresh(sample.at, now(), context.stores.settings.sample_interval_s)}
    if sample.problems and not principal.admin:
        # They can name a keytab or a principal.
        own["problems"] = ["A part of the cluster gave no answer. An administrator sees why."]
    return ClusterMetrics.model_validate(vars(sample) | own)


@root_router.get(
    "/metrics",
    summary="Read Sloth's health and each job's figures, for Prometheus",
    openapi_extra=SIGNED_IN,
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}, "example": EXAMPLE}}}},
)
def read_prometheus_metrics(context: TheContext, principal: ThePrincipal) -> Response:
    return Response(exposition(context.stores, principal.projects), media_type=MEDIA_TYPE)
