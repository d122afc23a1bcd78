"""Asks the API server what Sloth and the jobs' accounts may do, and names what is missing."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from pydantic import AliasPath, BaseModel, Field

from sloth.base.errors import Refused
from sloth.drivers.kubernetes import rights
from sloth.drivers.kubernetes.api import Api, Forbidden
from sloth.drivers.kubernetes.objects import Object
from sloth.drivers.kubernetes.rights import Right
from sloth.jobs.spec.kubernetes import Kubernetes, Namespace

REMEDY = (
    "The Helm chart in deploy/helm/sloth makes the roles, and docs/how-to/connect-kubernetes.md lists them."
)
_AT_ONCE = 16


class _Review(BaseModel):
    allowed: bool = Field(validation_alias=AliasPath("status", "allowed"))


async def missing_rights(api: Api, spec: Kubernetes) -> list[str]:
    """A sentence for each account and place."""
    reviewer = _Reviewer(api)
    found = await asyncio.gather(
        reviewer.of_sloth(rights.IN_THE_CLUSTER, None),
        reviewer.of_sloth(rights.ON_NODE_LEASES, rights.NODE_LEASES),
        *(reviewer.of_sloth(rights.IN_EACH_NAMESPACE, each.name) for each in spec.namespaces),
        *map(reviewer.of_jobs, spec.namespaces),
    )
    return [sentence for sentence in found if sentence]


class _Reviewer:
    def __init__(self, api: Api) -> None:
        self._api, self._turns = api, asyncio.Semaphore(_AT_ONCE)

    async def of_sloth(self, needed: Sequence[Right], namespace: str | None) -> str | None:
        denied = await self._denied(needed, namespace, None)
        return denied and f"Sloth may not {denied}{f' in the namespace {namespace}' if namespace else ''}."

    async def of_jobs(self, namespace: Namespace) -> str | None:
        name, account = namespace.name, namespace.service_account
        try:
            if not await self._api.get(Object, "serviceaccounts", name, account):
                return f"There is no service account {account} in a namespace {name}."
            denied = await self._denied(rights.OF_A_JOB, name, account)
        except (Forbidden, Refused):
            return None  # Sloth's own rights there are named.
        return denied and f"The service account {account} may not {denied} in the namespace {name}."

    async def _denied(self, needed: Sequence[Right], namespace: str | None, account: str | None) -> str:
        answers = await asyncio.gather(*(self._is_allowed(right, namespace, account) for right in needed))
        verbs = defaultdict(list)
        for right, is_allowed in zip(needed, answers, strict=True):
            if not is_allowed:
                verbs[right.resource].append(right.verb)
        return "; ".join(f"{', '.join(listed)} {resource}" for resource, listed in verbs.items())

    async def _is_allowed(self, right: Right, namespace: str | None, account: str | None) -> bool:
        resource, _, part = right.resource.partition("/")
        asked = {"verb": right.verb, "group": right.group, "resource": resource, "subresource": part}
        spec: dict[str, object] = {"resourceAttributes": asked | {"namespace": namespace or ""}}
        if account:
            spec["user"] = f"system:serviceaccount:{namespace}:{account}"
            spec["groups"] = [
                "system:serviceaccounts",
                f"system:serviceaccounts:{namespace}",
                "system:authenticated",
            ]
        kind = "LocalSubjectAccessReview" if account else "SelfSubjectAccessReview"
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec}
        async with self._turns:
            answer = await self._api.create(
                _Review, f"{kind.lower()}s", namespace if account else None, review
            )
        return answer.allowed
