"""What nodes offer, and what each namespace's ResourceQuotas leave.

Sloth may not list other people's pods, so how much of a node is taken is unknown.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import AliasPath, Field

from sloth.base.clock import now
from sloth.base.errors import TryAgain
from sloth.base.http import Http
from sloth.drivers.kubernetes import objects
from sloth.drivers.kubernetes.api import Api
from sloth.drivers.kubernetes.names import FLINKS_LABELS, ApplicationId, selector
from sloth.drivers.kubernetes.quantities import amount, requested
from sloth.drivers.namenode import with_hdfs
from sloth.features.diagnosis.driver import Holding, Holdings
from sloth.features.metrics.driver import Capacity
from sloth.features.metrics.logic.cluster import ClusterSample, Node, Queue, known, ratio
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.kubernetes import Kubernetes

_AT_ONCE = 16
_MOST_PROBLEMS = 5
_SCOPES_OF_EVERY_POD = {"NotTerminating", "NotBestEffort"}
_AILMENTS = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


class Machine(objects.Node):
    allocatable: dict[str, str] = Field(default={}, validation_alias=AliasPath("status", "allocatable"))
    is_cordoned: bool = Field(default=False, validation_alias=AliasPath("spec", "unschedulable"))


class Quota(objects.Part):
    hard: dict[str, str] = Field(default={}, validation_alias=AliasPath("status", "hard"))
    used: dict[str, str] = Field(default={}, validation_alias=AliasPath("status", "used"))
    scopes: list[str] = Field(default=[], validation_alias=AliasPath("spec", "scopes"))
    scope_selector: object = Field(default=None, validation_alias=AliasPath("spec", "scopeSelector"))


def _tightest(quotas: Sequence[Quota], resource: str, config: Mapping[str, str]) -> tuple[float | None, ...]:
    """What is used and the limit, as requests. A quota that may not apply to a job's pods is left out."""
    factor = float(config.get(f"kubernetes.taskmanager.{resource}.limit-factor", 1))

    def bounds() -> Iterator[tuple[float, float]]:
        for quota in quotas:
            if not quota.scope_selector and _SCOPES_OF_EVERY_POD.issuperset(quota.scopes):
                for key, per in ((resource, 1), (f"requests.{resource}", 1), (f"limits.{resource}", factor)):
                    if key in quota.hard and key in quota.used:
                        yield float(amount(quota.used[key])) / per, float(amount(quota.hard[key])) / per

    return min(bounds(), key=lambda bound: bound[1] - bound[0], default=(None, None))


def queue_of(namespace: str, quotas: Sequence[Quota], config: Mapping[str, str]) -> Queue:
    (used, limit), (cores, most_cores) = _tightest(quotas, "memory", config), _tightest(quotas, "cpu", config)
    figures = known(
        memory_allocated_bytes=used,
        memory_limit_bytes=limit,
        memory_ratio=ratio(used, limit),
        vcores_allocated=cores,
        vcores_limit=most_cores,
    )
    return Queue(namespace, True, figures)


def node_of(machine: Machine) -> Node:
    ailments = [
        each for each in (machine.condition("Ready", "False"), *map(machine.condition, _AILMENTS)) if each
    ]
    if not (machine.condition("Ready") or machine.condition("Ready", "False")):
        silent = machine.condition("Ready", "Unknown")
        return Node(machine.name, "LOST", silent.message[:500] if silent else "", {})
    state = "UNHEALTHY" if ailments else "CORDONED" if machine.is_cordoned else "RUNNING"
    report = " ".join(f"{each.reason or each.type}: {each.message.rstrip('.')}." for each in ailments)
    memory, cpu = (
        float(amount(text)) if (text := machine.allocatable.get(key)) else None for key in ("memory", "cpu")
    )
    return Node(
        machine.name, state, report[:500], known(memory_allocatable_bytes=memory, vcores_allocatable=cpu)
    )


def totals_of(nodes: Sequence[Node]) -> dict[str, float]:
    states, usable = (
        Counter(node.state for node in nodes),
        [node for node in nodes if node.state == "RUNNING"],
    )
    return known(
        memory_allocatable_bytes=sum(node.figures.get("memory_allocatable_bytes", 0) for node in usable),
        vcores_allocatable=sum(node.figures.get("vcores_allocatable", 0) for node in usable),
        nodes_active=states["RUNNING"],
        nodes_unhealthy=states["UNHEALTHY"],
        nodes_lost=states["LOST"],
    )


class KubernetesCapacity(Capacity, Holdings):
    _api: Api
    _spec: ClusterSpec
    _kubernetes: Kubernetes
    _http: Http

    async def nodes(self) -> tuple[Node, ...]:
        machines = await self._api.find(Machine, "nodes", None, resourceVersion="0")
        return tuple(map(node_of, sorted(machines, key=lambda machine: machine.name)))

    async def room(self) -> ClusterSample:
        return replace(await self._nodes_and_quotas(), nodes=())

    async def sample(self) -> ClusterSample:
        return await with_hdfs(await self._nodes_and_quotas(), self._spec, self._http, None)

    async def _nodes_and_quotas(self) -> ClusterSample:
        sample, turns = ClusterSample(now()), asyncio.Semaphore(_AT_ONCE)
        try:
            nodes = await self.nodes()
        except TryAgain as silence:
            return sample.lacking(silence.detail)

        async def read(namespace: str) -> Queue | str:
            try:
                async with turns:
                    quotas = await self._api.find(Quota, "resourcequotas", namespace)
            except TryAgain as silence:
                return silence.detail
            return queue_of(namespace, quotas, self._spec.config)

        found = await asyncio.gather(*(read(each.name) for each in self._kubernetes.namespaces))
        return replace(
            sample,
            figures=totals_of(nodes),
            nodes=nodes,
            queues=tuple(each for each in found if isinstance(each, Queue)),
            problems=tuple(dict.fromkeys(each for each in found if isinstance(each, str)))[:_MOST_PROBLEMS],
        )

    async def holdings(self, queue: str) -> list[Holding]:
        held: dict[str, int] = Counter()
        for pod in await self._api.find(objects.Pod, "pods", queue, labelSelector=selector(FLINKS_LABELS)):
            if pod.phase not in ("Failed", "Succeeded"):
                held[str(ApplicationId(queue, pod.application))] += int(requested([pod], "memory"))
        return [Holding(id, "", queue, size) for id, size in held.items() if size]
