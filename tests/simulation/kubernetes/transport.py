"""The driver's `Transport`, with no socket. Each request can be lost or late like any other."""

import asyncio
import json
import re
from functools import partial

from sloth.base.errors import Code, TryAgain
from sloth.base.http import Answer
from sloth.drivers.kubernetes.transport import WHO
from sloth.kernel_client.messages import Route
from tests.simulation.kubernetes.api_server import URL
from tests.support.simulated_hosts import HANG

_LONG_WINDED = re.compile(r"^.*?/v1(/namespaces/[^/]+)?")
_STALLED_POLL_S = 0.2


class SimulatedTransport:
    def __init__(self, cluster, http):
        self._cluster, self._http = cluster, http

    async def _exchange(self, method, path, deliver):
        place = _LONG_WINDED.sub("", path)
        return await self._http.exchange(
            WHO, method, place, lambda: HANG if self._cluster.silent else deliver()
        )

    async def send(self, method, path, params={}, body=None, headers={}):  # noqa: B006
        sent = body and json.loads(json.dumps(body))
        deliver = partial(self._cluster.api.answer, method, path, params, sent, headers)
        status, content = await self._exchange(method, path, deliver)
        await asyncio.sleep(self._cluster.scheduler.latency_s())  # A watch may overtake the answer.
        return Answer(WHO, status, content if isinstance(content, bytes) else json.dumps(content).encode())

    async def lines(self, path, params, within_s):
        watch = await self._exchange("GET", f"{path}?watch", partial(self._cluster.api.watch, path, params))
        watch.on_news = (news := asyncio.Event()).set
        yield Answer(WHO, 200, b"")
        while watch.is_open or watch.lines:
            if not watch.lines:
                await news.wait()
                news.clear()
                await asyncio.sleep(self._cluster.scheduler.latency_s())
            elif watch.is_stalled or self._cluster.silent:
                await asyncio.sleep(_STALLED_POLL_S)
            else:
                yield Answer(WHO, 200, watch.lines.popleft())
        if watch.is_broken:
            raise TryAgain(Code.CLUSTER_UNREACHABLE, f"{WHO} dropped the connection.")

    async def route(self):
        return Route(url=URL)

    async def context(self):
        return None

    async def close(self):
        pass
