"""What a process holds for one cluster, also across changes of its spec: the login, the watches and the REST keys.

JobManagers are reached through the API server's proxy, so Sloth may be outside the cluster and no port is opened.
"""

import asyncio
import re
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from sloth.base.clock import monotonic
from sloth.base.errors import Code, OutcomeUnknown, TryAgain
from sloth.base.http import Answer
from sloth.drivers.kubernetes.api import Api, path_of, status_in
from sloth.drivers.kubernetes.names import REST_PORT, ApplicationId, cluster_url, row_id_in
from sloth.drivers.kubernetes.nodes import NodeProofs
from sloth.drivers.kubernetes.objects import Pod, WithData
from sloth.drivers.kubernetes.transport import Transport
from sloth.drivers.kubernetes.watch import Listener, PodWatch
from sloth.jobs.spec.kubernetes import Kubernetes
from sloth.kernel_client.messages import Route

REST_KEY = "rest-key"
"""In an application's Secret. java/KubernetesLogin.java reads it, and the header."""
_HEADER = "Sloth-Login"
_ADDRESS = re.compile(r"/([-a-z0-9]+)/([-a-z0-9]+)(/.*)?", re.DOTALL)
_KEYS_KEPT = 20_000
_NEWS_FOR_S = 3
_NOT_CONNECTED = re.compile(
    "connection refused|no route to host|not found|does not have a host|address not allowed"
)


class Connection:
    """Belongs to one event loop."""

    def __init__(self, cluster: str, spec: Kubernetes, transport: Transport) -> None:
        self.prefix, self.login = cluster_url(cluster), spec.login
        self.api = Api(transport)
        self.nodes = NodeProofs(self.api)
        self.watches: dict[str, PodWatch] = {}
        self.listeners: list[Listener] = []
        self._losses: dict[ApplicationId, float] = {}
        self._lost_one = asyncio.Event()
        self._keys: OrderedDict[str, str] = OrderedDict()

    def watch(self, namespace: str) -> PodWatch:
        """It begins with its `keep_up`."""
        if namespace not in self.watches:
            self.watches[namespace] = PodWatch(self.api, namespace, self._on_change)
        return self.watches[namespace]

    def _on_change(self, before: Pod | None, pod: Pod) -> None:
        if before and (before.death, before.is_being_deleted) != (pod.death, pod.is_being_deleted):
            self._losses[ApplicationId(pod.metadata.namespace, pod.application)] = monotonic()
            self._lost_one.set()
        for listener in self.listeners:
            listener(before, pod)

    async def recent_losses(self, wait_s: float) -> list[ApplicationId]:
        """The applications of which a pod has just died. Returns as soon as there is a new one."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._lost_one.wait(), wait_s)
        self._lost_one.clear()
        self._losses = {each: at for each, at in self._losses.items() if monotonic() - at < _NEWS_FOR_S}
        return list(self._losses)

    def url_of(self, pod: Pod) -> str:
        return f"{self.prefix}/{pod.metadata.namespace}/{pod.name}"

    async def call(
        self, who: str, method: str, url: str, params: Mapping[str, str], body: Mapping[str, Any] | None
    ) -> Answer:
        path, headers = await self._way_to(url)
        answer = await self.api.transport.send(method, path, params, body, headers)
        if status := status_in(answer):
            unsent = method == "GET" or answer.status < 500 or _NOT_CONNECTED.search(status.message)
            why = status.message.removeprefix("error trying to reach service: ")[:300]
            detail = f"{who} cannot be reached through Kubernetes ({why})."
            raise (TryAgain if unsent else OutcomeUnknown)(Code.CLUSTER_UNREACHABLE, detail)
        return Answer(who, answer.status, answer.content)

    async def route_to(self, url: str) -> Route:
        (path, headers), route = await self._way_to(url), await self.api.transport.route()
        return route.model_copy(update={"url": route.url + path, "headers": route.headers | headers})

    async def _way_to(self, url: str) -> tuple[str, dict[str, str]]:
        found = _ADDRESS.fullmatch(url.removeprefix(self.prefix))
        # The ids in a path come from the JobManager, and must not lead out of its proxy.
        if not found or ".." in re.split(r"[/\\?#]", unquote(found[3] or "")):
            raise TryAgain(Code.CLUSTER_UNREACHABLE, f"{url[:200]} is no address of a JobManager.")
        namespace, pod = found[1], found[2]
        path = f"{path_of('pods', namespace, f'{pod}:{REST_PORT}')}/proxy{found[3] or ''}"
        row_id = row_id_in(pod)
        return path, {_HEADER: await self._key(ApplicationId.own(namespace, row_id))} if row_id else {}

    async def _key(self, application: ApplicationId) -> str:
        if not (key := self._keys.get(str(application))):
            secret = await self.api.get(WithData, "secrets", application.namespace, application.name)
            if not (secret and REST_KEY in secret.data):
                raise TryAgain(
                    Code.CLUSTER_UNREACHABLE, f"The Secret {application} with its REST key is gone."
                )
            key = self._keys[str(application)] = b64decode(secret.data[REST_KEY]).hex()
            if len(self._keys) > _KEYS_KEPT:
                self._keys.popitem(last=False)
        return key

    async def close(self) -> None:
        for watch in self.watches.values():
            await watch.close()
        await self.api.transport.close()
