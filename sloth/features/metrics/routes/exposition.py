"""`/metrics`, in Prometheus's text format. A figure that is stale or unknown is left out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from sloth.base.clock import now
from sloth.base.enums import JobState, Role
from sloth.base.errors import TryAgain
from sloth.features.metrics.logic.charts import is_fresh
from sloth.features.metrics.service.samples import newest_cluster_sample, newest_samples
from sloth.features.metrics.tables import SubjectRow
from sloth.jobs.health import services
from sloth.jobs.logic.states import LIVE
from sloth.jobs.processes import live_processes
from sloth.jobs.store.job_tables import JobRow, OperationRow, RunRow
from sloth.jobs.store.platform import clusters_of, installation
from sloth.jobs.stores import Stores

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
EXAMPLE = 'sloth_leader 1.0\nsloth_job_input_rate{cluster="local",name="orders",project="default"} 4980.2\n'

_HELP = {
    "info": "Sloth's version.",
    "leader": "1 while an Admin leads.",
    "processes": "Live processes.",
    "store_up": "1 if the store answers this Server.",
    "observe_only": "1 while Sloth changes nothing, after its database was restored.",
    "worker_backlog": "Messages that wait for a Worker.",
    "newest_sample_age_seconds": "Since any job or cluster was last sampled.",
    "operations_open": "Operations that have not ended.",
    "oldest_operation_age_seconds": "Of the operations that have not ended.",
    "jobs": "Jobs in each state.",
    "job_state": "1 for the state that the job is in.",
    "job_sample_age_seconds": "Since the live job was last sampled.",
    "node_up": "1 if the node is healthy and takes new work.",
}


@dataclass
class _Gauges:
    families: dict[str, GaugeMetricFamily] = field(default_factory=dict)

    def add(self, metric: str, value: float, labels: Mapping[str, str] = {}) -> None:
        if metric not in self.families:
            of, _, figure = metric.partition("_")
            summary = _HELP.get(metric) or f"The {of}'s {figure.replace('_', ' ')}, as last sampled."
            self.families[metric] = GaugeMetricFamily(f"sloth_{metric}", summary)
        self.families[metric].add_sample(f"sloth_{metric}", dict(labels), value)

    def add_figures(self, of: str, figures: Mapping[str, float], labels: Mapping[str, str]) -> None:
        """Prometheus wants seconds, spelled out."""
        for figure, value in figures.items():
            stem, _, unit = figure.rpartition("_")
            if unit in ("s", "ms"):
                self.add(f"{of}_{stem}_seconds", value / 1000 if unit == "ms" else value, labels)
            else:
                self.add(f"{of}_{figure}", value, labels)

    def collect(self) -> Iterable[GaugeMetricFamily]:
        return self.families.values()


def _own_health(gauges: _Gauges, stores: Stores) -> None:
    gauges.add("info", 1, {"version": version("sloth-flink")})
    health = services(stores)
    for store, service in health.items():
        gauges.add("store_up", service.ok, {"store": store})
    leads = False
    if health["zookeeper"].ok:
        with suppress(TryAgain):
            processes = live_processes(stores.zookeeper)
            leads = any(process.leader for process in processes)
            for role in Role:
                gauges.add("processes", sum(process.role == role for process in processes), {"role": role})
    gauges.add("leader", leads)
    if health["redis"].ok:
        with suppress(TryAgain):
            gauges.add("worker_backlog", stores.bus.waiting_work())


def _own_records(gauges: _Gauges, session: Session, visible: ColumnElement[bool]) -> None:
    gauges.add("observe_only", installation(session).observe_only)
    if newest := session.scalar(select(func.max(SubjectRow.sampled_at))):
        gauges.add("newest_sample_age_seconds", max((now() - newest).total_seconds(), 0))
    open_ones = select(func.count(), func.min(OperationRow.accepted_at)).filter_by(ended_at=None)
    count, oldest = session.execute(open_ones.join(OperationRow.job).where(visible)).one()
    gauges.add("operations_open", count)
    gauges.add("oldest_operation_age_seconds", max((now() - oldest).total_seconds(), 0) if oldest else 0)


def _jobs(gauges: _Gauges, stores: Stores, visible: ColumnElement[bool]) -> None:
    cluster = func.coalesce(RunRow.cluster, JobRow.cluster).label("cluster")
    query = (
        select(JobRow.id, JobRow.project, JobRow.name, JobRow.state, JobRow.run_id, cluster)
        .outerjoin(RunRow, RunRow.id == JobRow.run_id)
        .where(JobRow.deleted_at.is_(None), visible)
    )
    with stores.database.read() as session:
        jobs = session.execute(query).all()
        samples = newest_samples(session, [job.id for job in jobs if job.state in LIVE])
    counts = Counter(job.state for job in jobs)
    for state in JobState:
        gauges.add("jobs", counts[state], {"state": state})
    moment = now()
    for job in jobs:
        labels = {"project": job.project, "name": job.name, "cluster": job.cluster}
        gauges.add("job_state", 1, labels | {"state": job.state})
        for sample in samples.get(job.id, []):
            if sample.run_id == job.run_id:
                gauges.add("job_sample_age_seconds", max((moment - sample.at).total_seconds(), 0), labels)
                if is_fresh(sample.at, moment, stores.settings.sample_interval_s):
                    gauges.add_figures("job", sample.figures, labels)


def _clusters(gauges: _Gauges, stores: Stores, projects: list[str] | None) -> None:
    with stores.database.read() as session:
        samples = {name: newest_cluster_sample(session, name) for name in clusters_of(session, projects)}
    for name, sample in samples.items():
        if sample and is_fresh(sample.at, now(), stores.settings.sample_interval_s):
            gauges.add_figures("cluster", sample.figures, {"cluster": name})
            for queue in sample.queues:
                gauges.add_figures("queue", queue.figures, {"cluster": name, "queue": queue.name})
            for node in sample.nodes:
                gauges.add("node_up", node.state == "RUNNING", {"cluster": name, "node": node.name})
                gauges.add_figures("node", node.figures, {"cluster": name, "node": node.name})


def exposition(stores: Stores, projects: list[str] | None) -> bytes:
    """None stands for every project."""
    gauges = _Gauges()
    visible = true() if projects is None else JobRow.project.in_(projects)
    _own_health(gauges, stores)
    with stores.database.read() as session:
        _own_records(gauges, session, visible)
    _jobs(gauges, stores, visible)
    _clusters(gauges, stores, projects)
    return generate_latest(gauges)
