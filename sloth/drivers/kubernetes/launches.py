"""Makes an application's objects, opens its gate, and takes the objects away again."""

import asyncio
import secrets
from contextlib import suppress

from sloth.base.errors import OutcomeUnknown, SlothError, TryAgain
from sloth.drivers.kubernetes.api import AlreadyExists, Api
from sloth.drivers.kubernetes.lifecycle import BY_SLOTH, ENDED, GATE, Parts
from sloth.drivers.kubernetes.manifests import Manifest, Manifests
from sloth.drivers.kubernetes.names import ENDED_LABEL, ApplicationId, selector
from sloth.drivers.kubernetes.objects import Deployment, Object


async def create(api: Api, manifests: Manifests) -> None:
    """Only the Deployment starts anything, so only its outcome can be unknown."""
    id, uid = manifests.id, None
    try:
        try:
            uid = await _replace(api, "configmaps", id.namespace, manifests.record())
            for secret in manifests.secrets(uid, secrets.token_bytes(32)):
                await _replace(api, "secrets", id.namespace, secret)
        except (OutcomeUnknown, AlreadyExists) as error:
            raise TryAgain(error.code, f"Nothing was deployed. {error.detail}") from None
        await api.create(Object, "deployments", id.namespace, manifests.deployment(uid))
    except OutcomeUnknown:
        raise
    except SlothError:
        if uid:
            with suppress(SlothError):
                await api.delete("configmaps", id.namespace, id.record, uid)
        raise


async def _replace(api: Api, resource: str, namespace: str, manifest: Manifest) -> str:
    """An earlier try at the same run may have got this far, and no further."""
    try:
        return (await api.create(Object, resource, namespace, manifest)).metadata.uid
    except AlreadyExists:
        if earlier := await api.get(Object, resource, namespace, manifest["metadata"]["name"]):
            await api.delete(resource, namespace, earlier.name, earlier.metadata.uid)
        return (await api.create(Object, resource, namespace, manifest)).metadata.uid


async def open_gate(api: Api, id: ApplicationId, options: str) -> None:
    try:
        await api.patch("configmaps", id.namespace, id.record, {"data": {GATE: options}})
    except OutcomeUnknown as unknown:
        raise TryAgain(unknown.code, unknown.detail) from None


async def terminate(api: Api, parts: Parts) -> None:
    """The record first: from then on no JobManager can start Flink, so the one that it names is the last."""
    id = parts.id
    if parts.record and ENDED_LABEL not in parts.record.metadata.labels:
        data = {} if parts.has_failed_itself else {ENDED: BY_SLOTH}
        changes = {"metadata": {"labels": {ENDED_LABEL: "true"}}, "data": data}
        await api.patch("configmaps", id.namespace, id.record, changes)
    if parts.deployment and not parts.deployment.is_being_deleted:
        await api.delete("deployments", id.namespace, id.name, parts.deployment.metadata.uid)


async def tidy(api: Api, id: ApplicationId) -> None:
    """Flink leaves the ConfigMaps of its high availability behind, and the record takes all else with it."""
    left = await api.find(Object, "configmaps", id.namespace, labelSelector=selector(id.labels))
    if id.uid and await api.get(Deployment, "deployments", id.namespace, id.name):
        return  # Someone has used its name again.
    await asyncio.gather(
        *(api.delete("configmaps", id.namespace, each.name, each.metadata.uid) for each in left)
    )
