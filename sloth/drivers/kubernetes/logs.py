"""The consoles of an application's Flink containers, as their kubelets serve them through the API server."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

from sloth.base.errors import Code, TryAgain
from sloth.drivers.kubernetes.api import Api, failure, path_of
from sloth.drivers.kubernetes.connection import Connection
from sloth.drivers.kubernetes.names import ApplicationId, selector
from sloth.drivers.kubernetes.objects import Deployment, Pod
from sloth.features.logs.driver import Console, ConsoleLogs
from sloth.features.logs.logic.console import Line, Output
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER

_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")
_STAMP_BYTES = 64
_STATUS_LAGS_S, _STATUS_POLLS = 0.3, 20


@lru_cache(maxsize=1024)
def _seconds(time: bytes, zone: bytes) -> int:
    return int(datetime.fromisoformat((time + zone).decode()).timestamp())


def line_in(stamped: bytes) -> Line | None:
    """None for a kubelet's own complaint, which it sends as if that were the log."""
    if not (found := _STAMP.match(stamped)):
        return None
    at_ns = _seconds(found[1], found[3]) * 10**9 + int((found[2] or b"").ljust(9, b"0"))
    return Line(at_ns, stamped[found.end() :])


@dataclass(frozen=True)
class PodConsole:
    api: Api = field(compare=False, repr=False)
    application_id: str
    pod: str
    role: str
    restarts: int
    has_ended: bool
    is_previous: bool
    """A kubelet serves only a pod's newest container and the one before, and not by number."""

    @property
    def name(self) -> str:
        return f"{self.pod}.{self.restarts}" if self.restarts else self.pod

    @property
    def _namespace(self) -> str:
        return ApplicationId.parse(self.application_id).namespace

    @property
    def _path(self) -> str:
        return f"{path_of('pods', self._namespace, self.pod)}/log"

    def _options(self, since_ns: int) -> dict[str, str]:
        options = {
            "container": MAIN_CONTAINER,
            "timestamps": "true",
            "previous": str(self.is_previous).lower(),
        }
        since = datetime.fromtimestamp(since_ns // 10**9, UTC)
        return options | ({"sinceTime": f"{since:%Y-%m-%dT%H:%M:%SZ}"} if since_ns else {})

    def _gone(self) -> TryAgain:
        return TryAgain(Code.CLUSTER_UNREACHABLE, f"Its node does not give the log of {self.name}.")

    async def _get(self, options: dict[str, str]) -> bytes:
        answer = await self.api.transport.send("GET", self._path, options)
        if answer.status != 200:
            raise failure(answer)
        return answer.content

    async def read(self, since_ns: int, most_bytes: int, last_lines: int | None = None) -> Output:
        options = self._options(since_ns) | {"limitBytes": str(most_bytes)}
        content = await self._get(options | ({"tailLines": str(last_lines)} if last_lines else {}))
        *whole, rest = content.split(b"\n")
        is_cut = len(content) >= most_bytes
        if rest and self.has_ended and not is_cut:
            whole.append(rest)
        lines = [line for stamped in whole if (line := line_in(stamped + b"\n"))]
        if content and not _STAMP.match(content):
            raise self._gone()
        return Output(lines, is_cut)

    async def follow(self, since_ns: int, within_s: float) -> AsyncGenerator[Line, None]:
        options = self._options(since_ns) | {"follow": "true"}
        has_lines = False
        async for answer in self.api.transport.lines(self._path, options, within_s):
            if answer.status != 200:
                raise failure(answer)
            if line := line_in(answer.content.removesuffix(b"\n") + b"\n"):
                has_lines = True
                yield line
        # A stream also ends in good order when its kubelet does, or has nothing to give.
        if not has_lines or await self._still_runs():
            raise self._gone()

    async def began_ns(self) -> int | None:
        first = line_in(await self._get(self._options(0) | {"limitBytes": str(_STAMP_BYTES)}))
        return first.at_ns if first else None

    async def is_unchanged(self) -> bool:
        """Only a JobManager's container is started again in its pod."""
        if self.role != "jobmanager":
            return True
        await asyncio.sleep(_STATUS_LAGS_S)
        now = await self._as_it_is()
        return now is None or any(
            (each.name, each.is_previous) == (self.name, self.is_previous) for each in now
        )

    async def _still_runs(self) -> bool:
        for _ in range(_STATUS_POLLS):
            if not any(
                each.name == self.name and not each.has_ended for each in await self._as_it_is() or ()
            ):
                return False
            await asyncio.sleep(_STATUS_LAGS_S)
        return True

    async def _as_it_is(self) -> "list[PodConsole] | None":
        """Its pod's consoles, or None if that is gone."""
        pods = await self.api.find(Pod, "pods", self._namespace, fieldSelector=f"metadata.name={self.pod}")
        return consoles_of(self.api, self.application_id, pods[0]) if pods else None


def consoles_of(api: Api, application_id: str, pod: Pod) -> list[PodConsole]:
    status, role = pod.flink, "jobmanager" if pod.is_jobmanager else "taskmanager"
    state, before = status.state, status.last_state.terminated
    newest = PodConsole(api, application_id, pod.name, role, status.restart_count, not state.running, False)
    if not (state.running or state.terminated):
        # Its count goes up only when the next container starts.
        return [replace(newest, is_previous=True)] if before and before.started_at else []
    if state.terminated and not state.terminated.started_at:
        return []
    earlier = replace(newest, restarts=status.restart_count - 1, has_ended=True, is_previous=True)
    return [earlier, newest] if before and status.restart_count else [newest]


class KubernetesLogs(ConsoleLogs):
    tunnel: Connection
    _api: Api
    _adopted: dict[ApplicationId, ApplicationId]

    async def consoles(self, application_id: str) -> Sequence[Console]:
        id = ApplicationId.parse(application_id)
        pods = await self._api.find(Pod, "pods", id.namespace, labelSelector=selector(id.labels))
        deployment = await self._api.get(Deployment, "deployments", id.namespace, id.name) if id.uid else None
        if deployment and not deployment.metadata.uid.startswith(id.uid):
            return []  # Someone has used its name again.
        return [console for pod in pods for console in consoles_of(self._api, application_id, pod)]

    @contextmanager
    def telling_of_ends(self, listener: Callable[[Console], None]) -> Iterator[None]:
        def ending(pod: Pod | None) -> list[PodConsole]:
            if not (pod and pod.application):
                return []
            id = ApplicationId(pod.metadata.namespace, pod.application)
            consoles = consoles_of(self._api, str(self._adopted.get(id, id)), pod)
            return [each for each in consoles if each.has_ended or pod.is_being_deleted]

        def on_change(before: Pod | None, pod: Pod) -> None:
            known = ending(before)
            for console in ending(pod):
                if console not in known:
                    listener(console)

        self.tunnel.listeners.append(on_change)
        try:
            yield
        finally:
            self.tunnel.listeners.remove(on_change)
