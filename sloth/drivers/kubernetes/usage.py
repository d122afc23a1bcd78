"""What each application's pods have requested, and from when to when. Kubernetes keeps no sum of that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from sloth.base.clock import now
from sloth.base.epoch import to_ms
from sloth.drivers.kubernetes.api import Api, Forbidden
from sloth.drivers.kubernetes.connection import Connection
from sloth.drivers.kubernetes.names import FLINKS_LABELS, ApplicationId, selector
from sloth.drivers.kubernetes.objects import Pod
from sloth.drivers.kubernetes.quantities import requested
from sloth.features.usage.driver import Allocation, ApplicationUsage
from sloth.features.usage.logic.meter import Amount, Claim, Claims
from sloth.features.usage.service.meters import Meter
from sloth.jobs.spec.kubernetes import Kubernetes

_Known = list[tuple[Pod, datetime | None]]
"""Each with the time at which it left the API, if it has."""


def claim_of(pod: Pod, departed_at: datetime | None) -> Claim | None:
    """A pod takes room from when it is given a node until its containers have ended."""
    placed = pod.condition("PodScheduled")
    since = (placed and placed.last_transition_time) or pod.metadata.creation_timestamp
    if not (pod.node and since):
        return None
    until = (pod.death.finished_at if pod.is_off and pod.death else None) or departed_at
    size = Amount(float(requested([pod], "cpu")), float(requested([pod], "memory")) / 2**20)
    # One that was refused or evicted by its node stays listed, with no time of its end.
    until = until or (since if pod.is_off else None)
    return Claim(size, to_ms(since), to_ms(until) if until else None)


class KubernetesUsage(ApplicationUsage):
    tunnel: Connection
    _api: Api
    _kubernetes: Kubernetes

    async def allocations(self, meters: Sequence[Meter]) -> Mapping[str, Allocation | None]:
        ids = {
            meter.id: ApplicationId.parse(meter.application_id) for meter in meters if meter.application_id
        }
        namespaces = {id.namespace for id in ids.values()}
        if len(ids) < len(meters):
            namespaces |= {each.name for each in self._kubernetes.namespaces}
        known = {namespace: await self._pods(namespace) for namespace in namespaces}
        found: dict[str, Allocation | None] = {}
        for meter in meters:
            row_id = (meter.application_tag or "").rpartition("-")[2]
            places = (
                [ids[meter.id]] if meter.id in ids else [ApplicationId.own(each, row_id) for each in known]
            )
            found[meter.id] = next(
                filter(None, (_allocation(meter, id, *known[id.namespace]) for id in places)), None
            )
        return found

    async def _pods(self, namespace: str) -> tuple[Mapping[str, _Known], int]:
        """By application, and the time at which that held."""
        known: dict[str, _Known] = defaultdict(list)
        watch = self.tunnel.watch(namespace)
        listed = [pod for pods in watch.applications.values() for pod in pods.live.values()]
        if not watch.is_current:
            listed = []
            with suppress(Forbidden):  # One namespace that was taken away must not stop the others' meters.
                listed = await self._api.find(Pod, "pods", namespace, labelSelector=selector(FLINKS_LABELS))
        for name, pods in watch.applications.items():
            known[name] += [(each.pod, each.at) for each in pods.departed.values()]
        departed = {pod.metadata.uid for pods in known.values() for pod, _ in pods}
        for pod in listed:
            if pod.metadata.uid not in departed:
                known[pod.application].append((pod, None))
        return known, to_ms(now())


def _allocation(
    meter: Meter, id: ApplicationId, known: Mapping[str, _Known], read_ms: int
) -> Allocation | None:
    pods, dead_ms = known.get(id.name, []), meter.life.dead_ms
    if id.uid and dead_ms:  # Whoever made the application may have used its name again.
        pods = [each for each in pods if to_ms(each[0].metadata.creation_timestamp or now()) < dead_ms]
    if not pods:
        return None
    has_ended = dead_ms is not None and all(at or pod.is_off for pod, at in pods)
    claims = [claim for pod, at in pods if (claim := claim_of(pod, at))]
    return Allocation(str(id), None, Claims(claims, has_ended), read_ms)
