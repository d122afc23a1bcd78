"""One watch on each namespace's Flink pods. It says when to look again, and remembers how pods went.

Kubernetes forgets a pod the moment it is deleted, and only the last word about it tells whether it was seen to end.
"""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from sloth.base.clock import monotonic, now
from sloth.base.errors import Code, TryAgain
from sloth.drivers.kubernetes.api import Api, failure, path_of
from sloth.drivers.kubernetes.names import FLINKS_LABELS, selector
from sloth.drivers.kubernetes.objects import Pod

_RENEWED_AFTER_S = 30
"""A connection that has died in silence is noticed this late, and 5 s more."""
_RETRY_S = 0.5
_UNUSED_S = 60
_DEPARTED_PER_APPLICATION = 200
_EMPTY_APPLICATIONS, _EMPTY_FOR_S = 2000, 1800
"""One that is forgotten is judged as by a new Admin: from its record, and with a wait for its TaskManagers."""

Listener = Callable[[Pod | None, Pod], None]
"""Is given a pod as it was and as it is."""


class _Event(BaseModel):
    type: str
    object: dict[str, Any]


@dataclass(frozen=True)
class Departed:
    pod: Pod
    """As it was last seen."""
    at: datetime


@dataclass
class Pods:
    """An application's."""

    live: dict[str, Pod] = field(default_factory=dict)
    departed: OrderedDict[str, Departed] = field(default_factory=OrderedDict)
    witnessed: set[str] = field(default_factory=set)
    """The JobManagers that were seen before any death, with no gap in the watch since."""
    changes: int = 0


class PodWatch:
    def __init__(self, api: Api, namespace: str, listener: Listener) -> None:
        self._api, self.namespace, self._listener = api, namespace, listener
        self.applications = defaultdict[str, Pods](Pods)
        self._empty: OrderedDict[str, float] = OrderedDict()
        self._version = ""
        self.is_current = False
        self.silence: str | None = None
        self._wanted_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def keep_up(self) -> None:
        """It ends by itself when this is no longer called, as after its cluster was removed."""
        self._wanted_at = monotonic()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while monotonic() - self._wanted_at < _UNUSED_S:
            try:
                await self._follow()
            except TryAgain as silence:
                # A stream that breaks says little. What counts is whether the next one opens.
                if not self.is_current:
                    self.silence = silence.detail
                    await asyncio.sleep(_RETRY_S)
            finally:
                self.is_current = False
            await asyncio.sleep(_RETRY_S / 10)

    async def _follow(self) -> None:
        labels = selector(FLINKS_LABELS)
        if not self._version:
            await self._list(labels)
        params = {"watch": "true", "labelSelector": labels, "resourceVersion": self._version}
        params |= {"allowWatchBookmarks": "true", "timeoutSeconds": str(_RENEWED_AFTER_S)}
        path = path_of("pods", self.namespace)
        async for answer in self._api.transport.lines(path, params, _RENEWED_AFTER_S + 5):
            if answer.status != 200:
                # Also 504, from an API server that was restored from a backup and is behind this version.
                self._version = "" if answer.status in (410, 504) else self._version
                raise failure(answer)
            self.is_current, self.silence = True, None
            if answer.content:
                self._take(answer.read(_Event))

    async def _list(self, labels: str) -> None:
        listing = await self._api.listing(Pod, "pods", self.namespace, labelSelector=labels)
        listed = {pod.metadata.uid: pod for pod in listing.items or ()}
        for pods in list(self.applications.values()):
            pods.witnessed.clear()
            for pod in [each for each in pods.live.values() if each.metadata.uid not in listed]:
                self._note(pod, is_gone=True)
        for pod in listed.values():
            self._note(pod, is_gone=False)
        self._version = listing.metadata.resource_version

    def _take(self, event: _Event) -> None:
        with suppress(ValidationError):
            if event.type != "ERROR":
                pod = Pod.model_validate(event.object)
                self._version = pod.metadata.resource_version
                if event.type != "BOOKMARK":
                    self._note(pod, is_gone=event.type == "DELETED")
                return
        self._version = ""
        raise TryAgain(Code.CLUSTER_UNREACHABLE, "The watch on pods has expired.")

    def _note(self, pod: Pod, is_gone: bool) -> None:
        pods = self.applications[pod.application]
        before = pods.live.pop(pod.name, None)
        pods.changes += 1
        if is_gone:
            pods.departed[pod.name] = Departed(pod, now())
            if len(pods.departed) > _DEPARTED_PER_APPLICATION:
                pods.departed.popitem(last=False)
        else:
            pods.live[pod.name] = pod
            pods.departed.pop(pod.name, None)
            if pod.is_jobmanager and not pod.death:
                pods.witnessed.add(pod.name)
        self._empty.pop(pod.application, None)
        if not pods.live:
            self._empty[pod.application] = moment = monotonic()
            while (
                len(self._empty) > _EMPTY_APPLICATIONS
                or next(iter(self._empty.values())) < moment - _EMPTY_FOR_S
            ):
                del self.applications[self._empty.popitem(last=False)[0]]
        self._listener(before, self._as_deleted(pod) if is_gone else pod)

    @staticmethod
    def _as_deleted(pod: Pod) -> Pod:
        """One that went between two lists was never seen with that mark."""
        when = pod.metadata.deletion_timestamp or now()
        return pod.model_copy(
            update={"metadata": pod.metadata.model_copy(update={"deletion_timestamp": when})}
        )
