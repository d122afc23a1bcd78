"""What a ResourceManager says about its queues, its nodes and who takes them up.

Fields that older versions lack are left out.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import AliasChoices, AliasPath, Field

from sloth.base.clock import now
from sloth.base.errors import TryAgain
from sloth.base.http import Http
from sloth.drivers.namenode import with_hdfs
from sloth.drivers.yarn.rest import Camel, Yarn
from sloth.drivers.yarn.usage import Counted
from sloth.features.diagnosis.driver import Holding, Holdings
from sloth.features.metrics.driver import Capacity
from sloth.features.metrics.logic.cluster import ClusterSample, Node, Queue, known, ratio
from sloth.jobs.spec.cluster import ClusterSpec

_MB = 2**20
_UNLIMITED = 2**31 - 1


class _Resources(Camel):
    memory: int
    v_cores: int


class _Totals(Camel):
    total_mb: int = Field(alias="totalMB")
    allocated_mb: int = Field(alias="allocatedMB")
    total_virtual_cores: int
    allocated_virtual_cores: int
    apps_running: int
    apps_pending: int
    containers_pending: int
    active_nodes: int
    unhealthy_nodes: int
    lost_nodes: int


class _Metrics(Camel):
    cluster_metrics: _Totals


class _Queue(Camel):
    """The Capacity scheduler's fields, and then the Fair scheduler's."""

    queue_name: str = "default"
    used: _Resources | None = Field(None, validation_alias=AliasChoices("resourcesUsed", "usedResources"))
    guaranteed: _Resources | None = Field(
        None, validation_alias=AliasChoices("minEffectiveCapacity", "steadyFairResources")
    )
    limit: _Resources | None = Field(
        None, validation_alias=AliasChoices("maxEffectiveCapacity", "maxResources")
    )
    absolute_capacity: float | None = None
    absolute_max_capacity: float | None = None
    running: int | None = Field(None, validation_alias=AliasChoices("numActiveApplications", "numActiveApps"))
    waiting: int | None = Field(
        None, validation_alias=AliasChoices("numPendingApplications", "numPendingApps")
    )
    pending_containers: int | None = None
    children: "list[_Queue] | _Queue | None" = Field(
        None,
        validation_alias=AliasChoices(AliasPath("queues", "queue"), AliasPath("childQueues", "queue")),
    )

    @property
    def below(self) -> "list[_Queue]":
        return [self.children] if isinstance(self.children, _Queue) else self.children or []


class _Info(_Queue):
    type: str
    root_queue: _Queue | None = None


class _Scheduler(Camel):
    info: _Info = Field(validation_alias=AliasPath("scheduler", "schedulerInfo"))


class _Node(Camel):
    id: str
    state: str
    health_report: str = ""
    num_containers: int = 0
    used_mb: int = Field(0, alias="usedMemoryMB")
    free_mb: int = Field(0, alias="availMemoryMB")
    cpu_percent: float | None = Field(None, alias="cpuUtilization", allow_inf_nan=True)
    cpu_cores: float | None = Field(
        None, validation_alias=AliasPath("resourceUtilization", "nodeCPUUsage"), allow_inf_nan=True
    )
    physical_mb: int | None = Field(
        None, validation_alias=AliasPath("resourceUtilization", "nodePhysicalMemoryMB")
    )


class _Nodes(Camel):
    nodes: dict[Literal["node"], list[_Node]] | None


class YarnCapacity(Capacity, Holdings):
    yarn: Yarn
    _spec: ClusterSpec
    _http: Http

    async def room(self) -> ClusterSample:
        sample = ClusterSample(now())
        try:
            sample = replace(sample, figures=await _totals(self.yarn))
            scheduler, queues = await _queues(self.yarn, sample.figures["memory_bytes"])
        except TryAgain as silence:
            return sample.lacking(silence.detail)
        return replace(sample, scheduler=scheduler, queues=queues)

    async def sample(self) -> ClusterSample:
        sample = await self.room()
        try:
            sample = replace(sample, nodes=await _nodes(self.yarn)) if sample.figures else sample
        except TryAgain as silence:
            sample = sample.lacking(silence.detail)
        return await with_hdfs(sample, self._spec, self._http, self.yarn.auth)

    async def holdings(self, queue: str) -> list[Holding]:
        apps = await self.yarn.reports(Counted, states="ACCEPTED,RUNNING")
        return [Holding(a.id, a.user, a.queue, a.allocated_mb * _MB) for a in apps if a.allocated_mb > 0]


async def _totals(yarn: Yarn) -> dict[str, float]:
    totals = (await yarn.get("/metrics")).read(_Metrics).cluster_metrics
    return known(
        memory_bytes=totals.total_mb * _MB,
        memory_allocated_bytes=totals.allocated_mb * _MB,
        memory_ratio=ratio(totals.allocated_mb, totals.total_mb),
        vcores=totals.total_virtual_cores,
        vcores_allocated=totals.allocated_virtual_cores,
        applications_running=totals.apps_running,
        applications_pending=totals.apps_pending,
        containers_pending=totals.containers_pending,
        nodes_active=totals.active_nodes,
        nodes_unhealthy=totals.unhealthy_nodes,
        nodes_lost=totals.lost_nodes,
    )


async def _queues(yarn: Yarn, cluster_bytes: float) -> tuple[str, tuple[Queue, ...]]:
    """The scheduler's kind, and every queue below the root."""
    info = (await yarn.get("/scheduler")).read(_Scheduler).info
    root = info.root_queue or info
    queues = (each for queue in root.below for each in _walk(queue, "root", cluster_bytes))
    return info.type.removesuffix("Scheduler"), tuple(queues)


def _walk(queue: _Queue, parent: str, cluster_bytes: float) -> Iterator[Queue]:
    def size(resources: _Resources | None, percent: float | None) -> float | None:
        if resources:
            return min(resources.memory * _MB, cluster_bytes)
        return None if percent is None else round(cluster_bytes * percent / 100)

    # The Fair scheduler gives the whole path, and the Capacity scheduler the last part.
    path = f"{parent}.{queue.queue_name.removeprefix(f'{parent}.')}"
    used = queue.used.memory * _MB if queue.used else None
    limit = size(queue.limit, queue.absolute_max_capacity)
    figures = known(
        memory_allocated_bytes=used,
        memory_guaranteed_bytes=size(queue.guaranteed, queue.absolute_capacity),
        memory_limit_bytes=limit,
        memory_ratio=ratio(used, limit),
        vcores_allocated=queue.used.v_cores if queue.used else None,
        vcores_limit=queue.limit.v_cores if queue.limit and queue.limit.v_cores < _UNLIMITED else None,
        applications_running=queue.running,
        applications_pending=queue.waiting,
        containers_pending=queue.pending_containers,
    )
    yield Queue(path, not queue.below, figures)
    for child in queue.below:
        yield from _walk(child, path, cluster_bytes)


async def _nodes(yarn: Yarn) -> tuple[Node, ...]:
    listed = (await yarn.get("/nodes")).read(_Nodes).nodes or {}
    return tuple(_node(node) for node in sorted(listed.get("node", []), key=lambda node: node.id))


def _node(node: _Node) -> Node:
    def measured(value: float | None) -> float | None:
        """A node that does not watch its own load reports -1 or NaN."""
        return value if value is not None and 0 <= value < 1e12 else None

    figures = known(
        memory_bytes=(node.used_mb + node.free_mb) * _MB,
        memory_allocated_bytes=node.used_mb * _MB,
        memory_used_bytes=node.physical_mb * _MB if node.physical_mb and node.physical_mb > 0 else None,
        containers=node.num_containers,
        cpu_cores=measured(node.cpu_cores),
        cpu_ratio=ratio(measured(node.cpu_percent), 100),
    )
    # What a node that is gone reported last is no measurement.
    alive = node.state in ("RUNNING", "UNHEALTHY", "DECOMMISSIONING")
    return Node(node.id, node.state, node.health_report[:500], figures if alive else {})
