"""Kubernetes' resources by name. An absence is only what the API server calls one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from sloth.base.errors import Code, OutcomeUnknown, Refused, SlothError, TryAgain
from sloth.base.http import Answer
from sloth.drivers.kubernetes.objects import Metadata, Object
from sloth.drivers.kubernetes.transport import WHO, Transport

Shape = TypeVar("Shape", bound=BaseModel)

_GROUPS = {
    "deployments": "apps",
    "leases": "coordination.k8s.io",
    "selfsubjectaccessreviews": "authorization.k8s.io",
    "localsubjectaccessreviews": "authorization.k8s.io",
}
_ONLY_METADATA = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_NO = (400, 403, 404, 413, 422)


class Status(BaseModel):
    kind: str
    message: str = ""
    code: int = 0


class Listing(BaseModel, Generic[Shape]):
    metadata: Metadata
    items: list[Shape] | None


class AlreadyExists(Refused):
    pass


class Forbidden(TryAgain):
    """Of a read. To a run it is silence like any other."""


def path_of(resource: str, namespace: str | None = None, name: str | None = None) -> str:
    root = f"/apis/{_GROUPS[resource]}/v1" if resource in _GROUPS else "/api/v1"
    within = f"/namespaces/{namespace}" if namespace else ""
    return f"{root}{within}/{resource}" + (f"/{quote(name, safe=':')}" if name else "")


def status_in(answer: Answer) -> Status | None:
    """None if the answer is not a failure of the API server's own."""
    with suppress(ValidationError):
        if answer.status >= 400 and (status := Status.model_validate_json(answer.content)).kind == "Status":
            return status
    return None


def failure(answer: Answer, changes: bool = False) -> SlothError:
    if not (status := status_in(answer)):
        return answer.unexpected(OutcomeUnknown if changes else TryAgain)
    if changes and answer.status in (409, *_NO):
        kind = AlreadyExists if answer.status == 409 else Refused
        return kind(Code.SUBMISSION_REFUSED, f"Kubernetes refused: {status.message.rstrip('.')}.")
    detail = f"{WHO} answered {answer.status}: {status.message.rstrip('.')}."
    if changes and answer.status >= 500:
        return OutcomeUnknown(Code.CLUSTER_UNREACHABLE, detail)
    return (Forbidden if answer.status == 403 else TryAgain)(Code.CLUSTER_UNREACHABLE, detail)


def _is_absent(answer: Answer) -> bool:
    return answer.status == 404 and status_in(answer) is not None


class Api:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    async def get(self, shape: type[Shape], resource: str, namespace: str | None, name: str) -> Shape | None:
        answer = await self.transport.send("GET", path_of(resource, namespace, name))
        return None if _is_absent(answer) else _read(answer, shape)

    async def listing(
        self, shape: type[Shape], resource: str, namespace: str | None, **selectors: str
    ) -> Listing[Shape]:
        headers = _ONLY_METADATA if shape is Object else {}
        answer = await self.transport.send("GET", path_of(resource, namespace), selectors, None, headers)
        return _read(answer, Listing[shape])  # type: ignore[valid-type]

    async def find(
        self, shape: type[Shape], resource: str, namespace: str | None, **selectors: str
    ) -> list[Shape]:
        return (await self.listing(shape, resource, namespace, **selectors)).items or []

    async def create(
        self, shape: type[Shape], resource: str, namespace: str | None, body: Mapping[str, Any]
    ) -> Shape:
        # Otherwise a field that is misspelt in the pod template would be dropped without a word.
        strict = {"fieldValidation": "Strict"}
        answer = await self.transport.send("POST", path_of(resource, namespace), strict, body)
        if answer.status not in (200, 201):
            raise failure(answer, changes=True)
        return answer.read(shape)

    async def patch(self, resource: str, namespace: str, name: str, changes: Mapping[str, Any]) -> None:
        """It is no error if there is none."""
        merging = {"Content-Type": "application/merge-patch+json"}
        answer = await self.transport.send("PATCH", path_of(resource, namespace, name), {}, changes, merging)
        if answer.status != 200 and not _is_absent(answer):
            raise failure(answer, changes=True)

    async def delete(self, resource: str, namespace: str, name: str, uid: str) -> None:
        """With all that it owns. It is no error if there is none, or if its `uid` is another.

        A request can arrive late, when the name has passed to another object.
        """
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        answer = await self.transport.send("DELETE", path_of(resource, namespace, name), {}, options)
        if answer.status not in (200, 202, 409) and not _is_absent(answer):
            raise failure(answer, changes=True)

    async def log(self, namespace: str, pod: str, **options: str) -> str:
        answer = await self.transport.send("GET", f"{path_of('pods', namespace, pod)}/log", options)
        if answer.status != 200:
            raise failure(answer)
        return answer.content.decode(errors="replace")


def _read(answer: Answer, shape: type[Shape]) -> Shape:
    if answer.status != 200:
        raise failure(answer)
    return answer.read(shape)
