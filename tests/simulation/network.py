"""Hosts that answer as those of `SimulatedHosts` do, and an `Http` that reaches them without a socket."""

import asyncio
import json
import re
from urllib.parse import urlencode

from sloth.base.errors import Code, OutcomeUnknown, TryAgain
from sloth.base.http import Answer, Http
from tests.simulation.effects import Channel, Loss
from tests.support.simulated_hosts import HANG, RESET

_ABSENT = json.dumps(
    {"errors": ["Not found"], "RemoteException": {"exception": "NotFoundException"}}
).encode()
_URL = re.compile(r"(http://[^/]+)([^?]*)\??(.*)")
_IDS = re.compile(r"[0-9a-f]{32}|application_\w+")
LATEST_S = 5
"""How long after its caller has given up a request can still arrive."""


def host_url(number):
    return f"http://host-{number}.invalid:8081"


class Network:
    def __init__(self):
        self.hosts = {}

    def add_host(self, answer):
        self.hosts[url := host_url(len(self.hosts))] = answer
        return url


class SimulatedHttp(Http):
    def __init__(self, network, scheduler, effects, timeout_s):
        super().__init__(timeout_s)
        self._network, self._scheduler, self._effects = network, scheduler, effects

    async def call(self, who, method, url, params=None, body=None, auth=None):
        if self.tunnel_for(url):
            return await super().call(who, method, url, params, body)
        host, path, query = _URL.fullmatch(url).groups()

        def deliver():
            sent = json.dumps(body).encode() if body else b""
            return self._network.hosts[host](method, path, urlencode(params) if params else query, sent)

        if (found := await self.exchange(who, method, path, deliver)) is None:
            return Answer(who, 404, _ABSENT)
        return Answer(who, 200, found if isinstance(found, bytes) else json.dumps(found).encode())

    async def exchange(self, who, method, path, deliver):
        """What `deliver` returns, unless a fault strikes the request or its answer."""
        channel = Channel.HTTP_READ if method == "GET" else Channel.HTTP_WRITE
        what, found = f"{method} {_IDS.sub('ID', path)}", HANG
        loss = self._effects.reach("before", channel, what)
        await asyncio.sleep(self._scheduler.latency_s())
        if loss is Loss.LATE:
            self._scheduler.within(self.timeout_s, self.timeout_s + LATEST_S, deliver)
        elif not loss:
            found = deliver()
            found = HANG if self._effects.reach("after", channel, what) else found
            await asyncio.sleep(0)
        if found is RESET:
            raise TryAgain(Code.CLUSTER_UNREACHABLE, f"{who} cannot be connected to.")
        if found is HANG:
            await asyncio.sleep(self.timeout_s)
            kind = TryAgain if method == "GET" else OutcomeUnknown
            raise kind(Code.CLUSTER_UNREACHABLE, f"{who} gave no answer within {self.timeout_s:g} s.")
        return found

    async def forget(self, url):
        pass
