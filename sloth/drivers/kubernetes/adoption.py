"""Finds a native Flink application that Sloth is to take over."""

import asyncio
import math
from contextlib import suppress
from dataclasses import replace

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.http import Http
from sloth.drivers.kubernetes.api import Api
from sloth.drivers.kubernetes.applications import Applications, Reading, tags_of
from sloth.drivers.kubernetes.names import FLINKS_LABELS, ApplicationId, selector
from sloth.drivers.kubernetes.objects import Deployment
from sloth.drivers.kubernetes.quantities import requested
from sloth.flink.rest import JobManager
from sloth.jobs.driver import Found
from sloth.jobs.spec.footprint import Footprint
from sloth.jobs.spec.kubernetes import Kubernetes


class Search:
    def __init__(
        self, cluster: str, spec: Kubernetes, api: Api, applications: Applications, http: Http
    ) -> None:
        self._cluster, self._spec, self._api = cluster, spec, api
        self._applications, self._http = applications, http

    async def find(self, application_id: str | None, flink_job_id: str | None) -> Found:
        deployments = await self._deployments(ApplicationId.parse(application_id) if application_id else None)
        wanted = None if application_id else flink_job_id
        readings = await asyncio.gather(*(self._if_it_runs(each, wanted) for each in deployments))
        reading = next(filter(None, readings), None)
        if not (reading and reading.application and reading.application.jobmanager_url):
            what = application_id or f"application with the Flink job {flink_job_id}"
            detail = f"Cluster {self._cluster} is running no {what} in its namespaces. Check the id."
            raise Refused(Code.JOB_MISSING, detail)
        _require_no_controller(reading)
        pods = [pod for pod in reading.parts.pods if not pod.is_off]
        size = Footprint(math.ceil(requested(pods, "cpu")), math.ceil(requested(pods, "memory") / 2**20))
        jobmanager = JobManager(self._http, reading.application.jobmanager_url)
        application, id = reading.application, reading.parts.id
        if id.uid and not _is_highly_available(await jobmanager.options()):
            application = replace(application, id=str(replace(id, life=reading.parts.jobmanagers[0].life)))
        return Found(jobmanager, application, reading.parts.id.namespace, size=size)

    async def _deployments(self, named: ApplicationId | None) -> list[Deployment]:
        labels = selector(named.labels if named else FLINKS_LABELS)
        namespaces = [
            each.name for each in self._spec.namespaces if not named or each.name == named.namespace
        ]
        listed = [
            await self._api.find(Deployment, "deployments", each, labelSelector=labels) for each in namespaces
        ]
        found = [each for deployments in listed for each in deployments]
        return [each for each in found if each.metadata.uid.startswith(named.uid if named else "")]

    async def _if_it_runs(self, deployment: Deployment, flink_job_id: str | None) -> Reading | None:
        id = ApplicationId(deployment.metadata.namespace, deployment.name)
        reading = await self._applications.read(
            id if tags_of(deployment) else replace(id, uid=deployment.metadata.uid[:8])
        )
        if flink_job_id is None:
            return reading
        with suppress(TryAgain):
            url = reading.application and reading.application.jobmanager_url
            if url and flink_job_id in await JobManager(self._http, url).jobs():
                return reading
        return None


def _is_highly_available(options: dict[str, str]) -> bool:
    return options.get("high-availability.type", options.get("high-availability", "none")).lower() != "none"


def _require_no_controller(reading: Reading) -> None:
    """It would start the job again after Sloth had stopped it, beside Sloth's own run."""
    assert reading.parts.deployment
    for owner in reading.parts.deployment.metadata.owner_references if reading.parts.id.uid else ():
        raise Refused(
            Code.INVALID_REQUEST,
            f"{reading.parts.id.name} belongs to the {owner.kind} {owner.name}, whose operator would go on "
            "managing it. Suspend it there with a savepoint, turn it into a spec with `sloth import`, and start "
            "that with the savepoint as its restore_path.",
        )
