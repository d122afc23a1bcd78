"""Requests to an API server, through the official client and with its login. Every one has a deadline."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sloth.base.clock import monotonic
from sloth.base.errors import Code, OutcomeUnknown, TryAgain
from sloth.base.http import Answer
from sloth.jobs.spec.kubernetes import Kubernetes
from sloth.kernel_client.messages import Route

# The client takes a third of a second and 30 MB to import, which an installation without Kubernetes is spared.
if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
    from kubernetes.aio.client import ApiClient

WHO = "Kubernetes' API server"
_MOST_FROM_A_POD = 2**25
_LOGIN_LASTS_S = 60
"""Then a token's file is read again, or its plugin asked."""


class Transport(Protocol):
    """Both ways of sending fail as `TryAgain`, or as `OutcomeUnknown` if a change may have arrived."""

    async def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] = {},
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] = {},
    ) -> Answer: ...

    def lines(self, path: str, params: Mapping[str, str], within_s: float) -> AsyncIterator[Answer]:
        """First an empty answer with the status, and then each line as it comes. A refusal is one answer."""

    async def route(self) -> Route:
        """How a Kernel reaches the API server."""

    async def context(self) -> str | None:
        """The one in the kubeconfig that is used."""

    async def close(self) -> None: ...


class ClientTransport:
    """Belongs to one event loop."""

    def __init__(self, spec: Kubernetes, timeout_s: float) -> None:
        self._spec, self._timeout_s = spec, timeout_s
        self._client: ApiClient | None = None
        self._loader: Any = None
        self._logged_in_at = 0.0
        self._logging_in = asyncio.Lock()

    async def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] = {},
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] = {},
    ) -> Answer:
        client = await self._logged_in()
        with self._failures(method):
            async with asyncio.timeout(self._timeout_s):
                async with await _request(client, method, path, params, body, headers) as response:
                    answer = Answer(WHO, response.status, await _content(response, path))
        if answer.status == 401 and not path.count("/proxy/"):
            await self.close()  # The kubeconfig may have been replaced.
        return answer

    async def lines(self, path: str, params: Mapping[str, str], within_s: float) -> AsyncIterator[Answer]:
        client, until = await self._logged_in(), monotonic() + within_s
        with self._failures("GET"):
            opening = _request(client, "GET", path, params, None, {}, within_s)
            async with await asyncio.wait_for(opening, self._timeout_s) as response:
                yield Answer(WHO, response.status, b"" if response.status == 200 else await response.read())
                while line := await asyncio.wait_for(response.content.readline(), until - monotonic()):
                    yield Answer(WHO, response.status, line)

    async def route(self) -> Route:
        given = (await self._logged_in()).configuration
        login = await given.auth_settings()
        return Route(
            url=given.host,
            headers={"Authorization": str(login["BearerToken"]["value"])} if login else {},
            ca_file=given.ssl_ca_cert,
            cert_file=given.cert_file,
            key_file=given.key_file,
            verify=given.verify_ssl,
            server_name=given.tls_server_name,
            proxy=given.proxy,
        )

    async def context(self) -> str | None:
        await self._logged_in()
        return self._loader and str(self._loader.current_context["name"])

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    @contextmanager
    def _failures(self, method: str) -> Iterator[None]:
        from aiohttp import ClientConnectorError, ClientError
        from aiohttp.http import HttpProcessingError

        try:
            yield
        except ClientConnectorError as error:
            why = (
                "it refuses connections"
                if isinstance(error.os_error, ConnectionRefusedError)
                else error.os_error
            )
            raise TryAgain(Code.CLUSTER_UNREACHABLE, f"{WHO} cannot be connected to ({why}).") from error
        except (ClientError, HttpProcessingError, OSError, RuntimeError) as error:
            timed_out = isinstance(error, TimeoutError)
            how = f"gave no answer within {self._timeout_s:g} s" if timed_out else "dropped the connection"
            raise (TryAgain if method == "GET" else OutcomeUnknown)(
                Code.CLUSTER_UNREACHABLE, f"{WHO} {how}."
            ) from error

    async def _logged_in(self) -> "ApiClient":
        from kubernetes.aio.config import ConfigException

        async with self._logging_in:
            try:
                async with asyncio.timeout(self._timeout_s):
                    if self._client is None:
                        self._client, self._logged_in_at = await self._new_client(), monotonic()
                    elif self._loader and monotonic() - self._logged_in_at > _LOGIN_LASTS_S:
                        await self._loader.load_and_set(self._client.configuration)
                        self._logged_in_at = monotonic()
            except Exception as error:
                # Other errors may quote the file, which holds credentials.
                why = str(error) if isinstance(error, ConfigException | OSError) else type(error).__name__
                what = (
                    self._spec.kubeconfig or "its pod's service account, since the cluster has no kubeconfig"
                )
                detail = (
                    f"Sloth cannot log in to Kubernetes with {what}: {why.rstrip('.') or 'it took too long'}."
                )
                raise TryAgain(Code.CLUSTER_UNREACHABLE, detail) from None
            return self._client

    async def _new_client(self) -> "ApiClient":
        from kubernetes.aio import client, config

        given: Any = client.Configuration()
        if path := self._spec.kubeconfig:
            Path(path).open().close()  # The client takes a missing file for an empty one.
            self._loader = await config.load_kube_config(
                path, self._spec.context, given, persist_config=False
            )
        else:
            config.load_incluster_config(given)
        # The client only logs a credential plugin that fails, and goes on with no login.
        if not (given.api_key or given.cert_file) and given.host.startswith("https"):
            raise config.ConfigException(
                "it gives neither a token nor a certificate; check its credential plugin"
            )
        # Python 3.13 would turn away the certificates of older clusters, which kubectl takes.
        given.disable_strict_ssl_verification = True
        # A JobManager that hangs must hold up no other call.
        given.connection_pool_maxsize = 0
        given.client_session_kwargs = {"trust_env": False, "middlewares": (_follow_no_redirect,)}
        return client.ApiClient(given)


async def _content(response: "ClientResponse", path: str) -> bytes:
    """What a pod answers or has logged is its job's to choose, and so is cut off."""
    if not re.search("/proxy/|/log$", path):
        return await response.read()
    content = bytearray()
    while len(content) < _MOST_FROM_A_POD and (part := await response.content.read(2**20)):
        content += part
    return bytes(content)


async def _follow_no_redirect(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
    """A job's code can answer for its JobManager, and must not send Sloth's login to another part of the API."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.status = 502
    return response


async def _request(
    client: "ApiClient",
    method: str,
    path: str,
    params: Mapping[str, str],
    body: Mapping[str, Any] | None,
    headers: Mapping[str, str],
    within_s: float | None = None,
) -> "ClientResponse":
    request = await client.param_serialize(
        method,
        path,
        query_params=list(params.items()),
        header_params={"Accept": "application/json", **headers},
        auth_settings=["BearerToken"],
    )
    sent = await client.call_api(*request[:3], body, _request_timeout=within_s)
    response: ClientResponse = sent.response
    return response
