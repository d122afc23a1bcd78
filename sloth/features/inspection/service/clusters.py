"""The facts about clusters, queues, nodes and HDFS, all from what the Workers have recorded."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sloth.features.inspection.logic.facts import BusyPeriod, Hdfs, Nodes, Pool
from sloth.features.inspection.logic.items import Area, Gap, Subject
from sloth.features.inspection.service.gaps import Gathered, guarded
from sloth.features.inspection.service.history import is_stale, periods
from sloth.features.metrics.logic.cluster import NODE, QUEUE, ClusterSample
from sloth.features.metrics.logic.history import COARSE, FINE, WHOLE, Point, Summary
from sloth.features.metrics.public import cluster_subject, newest_cluster_sample
from sloth.jobs.store.platform import clusters
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.stores import Stores

_MEMORY, _SLOTS, _HDFS, _RPC = "memory_ratio", "slots_ratio", "hdfs_used_ratio", "hdfs_rpc_delay_ms"
_COVERED = 0.8
"""A period counts as five minutes of load if this much of five minutes was sampled."""


def cluster_facts(stores: Stores, moment: datetime) -> Gathered:
    with stores.database.read() as session:
        rows = clusters(session)
    for row in rows:
        yield from guarded(Area.CAPACITY, Subject(cluster=row.name), _of_cluster(stores, row, moment))


class _History:
    """Keeps only what is judged: a month of a thousand nodes would not fit in memory."""

    def __init__(self, sample_interval_s: float) -> None:
        self.hours: dict[tuple[str, str], list[tuple[datetime, Summary]]] = defaultdict(list)
        self.busiest: dict[str, BusyPeriod] = {}
        self._interval_s = sample_interval_s

    def take_hour(self, point: Point) -> None:
        for part, figures in point.parts.items():
            for name in figures.keys() & {_MEMORY, _HDFS, _RPC}:
                self.hours[part, name].append((point.at, figures[name]))
        whole = point.parts.get(WHOLE, {})
        if (slots := whole.get("slots")) and (used := whole.get("slots_used")) and slots.mean:
            taken = Summary(used.mean / slots.mean, used.max / slots.max, used.samples)
            self.hours[WHOLE, _SLOTS].append((point.at, taken))

    def take_load(self, point: Point, step_s: int) -> None:
        for part, figures in point.parts.items():
            cpu = figures.get("cpu_ratio") if part.startswith(NODE) else None
            if cpu and (length_s := cpu.samples * self._interval_s) >= _COVERED * FINE.step_s:
                known = self.busiest.get(node := part.removeprefix(NODE))
                if known is None or cpu.mean > known.cpu_ratio:
                    self.busiest[node] = BusyPeriod(
                        point.at, min(max(length_s, FINE.step_s), step_s), cpu.mean
                    )


def _read(stores: Stores, row: ClusterRow, moment: datetime) -> _History:
    history, subject = _History(stores.settings.sample_interval_s), cluster_subject(row.name)
    for point in periods(stores, subject, COARSE, moment - COARSE.kept, moment):
        history.take_hour(point)
        if moment - point.at < COARSE.kept / 2:
            history.take_load(point, COARSE.step_s)
    if row.spec.traits.nodes:
        for point in periods(stores, subject, FINE, moment - FINE.kept, moment):
            history.take_load(point, FINE.step_s)
    return history


def _of_cluster(stores: Stores, row: ClusterRow, moment: datetime) -> Gathered:
    subject, dedicated = Subject(cluster=row.name), row.spec.traits.dedicated
    with stores.database.read() as session:
        sample = newest_cluster_sample(session, row.name)
    history = _read(stores, row, moment)
    resource, figure = ("memory", _MEMORY) if dedicated else ("slots", _SLOTS)
    if pods := row.spec.traits.pods:
        unseen = (
            "Sloth sees only its own namespaces, so it judges their quotas and not how full the nodes are."
        )
        yield Gap(Area.CAPACITY, subject, unseen)
    else:
        yield Pool(subject, f"The cluster {row.name}", resource, moment, history.hours[WHOLE, figure])
    if sample is None or is_stale(stores, sample.at, moment):
        since = f"since {sample.at:%Y-%m-%d %H:%M} UTC" if sample else "yet"
        for area in (Area.CAPACITY, *([Area.NODES] if row.spec.hadoop or row.spec.traits.nodes else [])):
            yield Gap(area, subject, f"The cluster has not been sampled {since}. See whether a Worker runs.")
        return
    for queue in sample.queues:
        # A queue that may hold nothing is closed, not full. A namespace without a quota cannot be full.
        if queue.figures.get("memory_limit_bytes", 0 if pods else None) != 0:
            hours = history.hours[QUEUE + queue.name, _MEMORY]
            name = f"The {'namespace' if pods else 'queue'} {queue.name}"
            yield Pool(subject, name, "memory", moment, hours, is_queue=True, is_namespace=pods)
    if sample.nodes:
        yield Nodes(subject, sample.nodes, history.busiest, pods)
    if sample.namenode_url:
        yield Hdfs(subject, moment, sample.figures, history.hours[WHOLE, _HDFS], history.hours[WHOLE, _RPC])
    for area, what in _missing(row, sample):
        yield Gap(area, subject, " ".join((f"The newest sample has nothing of {what}.", *sample.problems)))


def _missing(row: ClusterRow, sample: ClusterSample) -> Iterable[tuple[Area, str]]:
    traits = row.spec.traits
    if traits.queues and not sample.queues:
        yield Area.CAPACITY, "the queues"
    if (pods := row.spec.kubernetes) and len(sample.queues) < len(pods.namespaces):
        yield Area.CAPACITY, "some namespaces' quotas"
    if traits.nodes and not sample.nodes:
        yield Area.NODES, "the nodes"
    if not traits.dedicated and "slots" not in sample.figures:
        yield Area.CAPACITY, "the slots"
    if row.spec.hadoop and not sample.namenode_url:
        yield Area.NODES, "HDFS"
