"""A Kubernetes cluster, on which each run is a native Flink application in its project's namespace."""

import asyncio
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sloth.base.clock import now
from sloth.base.errors import Code, OutcomeUnknown, Refused, TryAgain
from sloth.base.hadoop_conf import namenodes
from sloth.base.http import Http
from sloth.base.ids import Marks, shared_dir
from sloth.base.settings import Settings
from sloth.drivers.kubernetes import launches
from sloth.drivers.kubernetes.adoption import Search
from sloth.drivers.kubernetes.api import Api, Forbidden
from sloth.drivers.kubernetes.applications import Applications, Reading, tags_of
from sloth.drivers.kubernetes.capacity import KubernetesCapacity
from sloth.drivers.kubernetes.connection import Connection
from sloth.drivers.kubernetes.logs import KubernetesLogs
from sloth.drivers.kubernetes.manifests import Manifests, pod_user, require_within_template
from sloth.drivers.kubernetes.names import (
    ENDED_LABEL,
    INSTALLATION_LABEL,
    JOB_ANNOTATION,
    ApplicationId,
    cluster_url,
)
from sloth.drivers.kubernetes.objects import Object
from sloth.drivers.kubernetes.reviews import REMEDY, missing_rights
from sloth.drivers.kubernetes.transport import ClientTransport, Transport
from sloth.drivers.kubernetes.usage import KubernetesUsage
from sloth.flink.job_status import FlinkJob
from sloth.flink.rest import JobManager
from sloth.jobs.driver import Found, Handle, Kernel, Listed, Placement, Portal
from sloth.jobs.logic.observation import Application, Observation
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.kubernetes import Kubernetes
from sloth.kernel_client.messages import (
    ClaimFolders,
    KubernetesTarget,
    RestoreFrom,
    Route,
    Submit,
    Submitted,
)
from sloth.kernel_client.pod_messages import Stage, Staged, StageWarmCluster
from sloth.kernel_client.warm_messages import LaunchWarmCluster

_NEWS_AWAITED_S = 0.9
"""Just under the usual time between two polls, so that a pod's death is passed on the moment it is heard of."""
_WAITING_LONG_MS = 2000
_BOOT_POLL_S = 0.2
_MOST_SENTENCES = 10


class KubernetesDriver(KubernetesLogs, KubernetesUsage, KubernetesCapacity):
    listing_interval_s = 5.0

    def __init__(
        self,
        name: str,
        spec: ClusterSpec,
        http: Http,
        marks: Marks,
        connect: Callable[[Kubernetes, float], Transport] = ClientTransport,
    ) -> None:
        assert spec.kubernetes
        self._name, self._spec, self._kubernetes = name, spec, spec.kubernetes
        self._http, self._marks, self._connect = http, marks, connect
        known = http.tunnels.get(cluster_url(name))
        if not (isinstance(known, Connection) and known.login == spec.kubernetes.login):
            known = Connection(name, spec.kubernetes, connect(spec.kubernetes, http.timeout_s))
        self.tunnel, self._api = known, known.api
        self._applications = Applications(known, spec.kubernetes)
        self._adopted: dict[ApplicationId, ApplicationId] = {}
        """By namespace and name, which is all that a pod says of its application."""

    async def defaults(self, settings: Settings) -> dict[str, object]:
        """A spec with which no job could run is refused."""
        transport = self._connect(self._kubernetes, self._http.timeout_s)
        try:
            missing, context = (
                await missing_rights(Api(transport), self._kubernetes),
                await transport.context(),
            )
        except (TryAgain, OutcomeUnknown) as silence:
            raise Refused(
                Code.INVALID_CONFIG, f"{silence.detail} Check kubernetes.kubeconfig and context."
            ) from None
        finally:
            await transport.close()
        if missing:
            more = [f"And {len(missing) - _MOST_SENTENCES} more."] if len(missing) > _MOST_SENTENCES else []
            raise Refused(Code.INVALID_CONFIG, " ".join([*missing[:_MOST_SENTENCES], *more, REMEDY]))
        # Otherwise `kubectl config use-context` on a host would move every job.
        return {"kubernetes": self._kubernetes.model_copy(update={"context": context})}

    async def address(self) -> str:
        return (await self._api.transport.route()).url

    async def target(
        self, placement: Placement, resources: Resources, flink_version: str
    ) -> KubernetesTarget:
        if not (namespace := self._kubernetes.namespace(placement.user)):
            detail = (
                f"The project has no namespace on cluster {self._name}. List it in kubernetes.namespaces."
            )
            raise Refused(Code.NOT_GRANTED, detail)
        require_within_template(self._kubernetes, resources)
        paths, hadoop, web_hdfs = placement.paths, self._spec.hadoop, []
        if hadoop and paths.state_dir.startswith("hdfs:"):
            web_hdfs = self._spec.namenodes or await asyncio.to_thread(namenodes, Path(hadoop.conf_dir))
        return KubernetesTarget(
            name=ApplicationId.own(namespace.name, paths.run_id).name,
            namespace=namespace.name,
            service_account=namespace.service_account,
            image=self._kubernetes.image(flink_version),
            resources=resources,
            owner=pod_user(self._kubernetes),
            staging_dir=paths.staging,
            shared_dir=shared_dir(paths.state_dir),
            gate_path=paths.gate,
            web_hdfs=web_hdfs,
            client_options=self._spec.config,
        )

    def launch(self, kernel: Kernel, portal: Portal, placement: Placement, submission: Submit) -> Submitted:
        id = self._create(
            kernel, portal, placement, Stage(run_id=submission.run_id, planned=submission.planned)
        )
        return Submitted(application_id=str(id), flink_url=None)

    def launch_warm(
        self, kernel: Kernel, portal: Portal, placement: Placement, launch: LaunchWarmCluster, until: datetime
    ) -> Submitted:
        id = self._create(kernel, portal, placement, StageWarmCluster(launch=launch))
        return Submitted(application_id=str(id), flink_url=portal.call(self._await_jobmanager, id, until))

    def _create(
        self, kernel: Kernel, portal: Portal, placement: Placement, call: Stage | StageWarmCluster
    ) -> ApplicationId:
        paths = placement.paths
        if self._spec.hadoop:
            kernel.call(ClaimFolders(user=placement.user, root=paths.state_dir, folders=[paths.launch]))
        staged: Staged = kernel.call(call)
        id = ApplicationId(staged.target.namespace, staged.target.name)
        manifests = Manifests(id, self._spec, self._kubernetes, self._marks, staged, paths.state_dir)
        portal.call(launches.create, self._api, manifests)
        return id

    async def _await_jobmanager(self, id: ApplicationId, until: datetime) -> str:
        waits_for = "Its JobManager did not answer."
        while now() < until:
            with suppress(TryAgain):
                found = (await self._applications.read(id)).application
                trouble = found and found.trouble
                # A node may be on its way. An image is not.
                if not found or found.has_ended or (trouble and trouble.code is Code.IMAGE_UNAVAILABLE):
                    detail = trouble.detail if trouble else f"{id} was ended before Flink came up."
                    raise Refused(trouble.code if trouble else Code.APPLICATION_FAILED, detail)
                waits_for = trouble.detail if trouble else waits_for
                if found.jobmanager_url:
                    await JobManager(self._http, found.jobmanager_url).jobs()
                    return found.jobmanager_url
            await asyncio.sleep(_BOOT_POLL_S)
        raise Refused(Code.DEADLINE_EXCEEDED, f"The warm cluster did not come up in time. {waits_for}")

    async def route(self, flink_url: str) -> Route:
        return await self.tunnel.route_to(flink_url)

    def open_gate(
        self,
        kernel: Kernel,
        portal: Portal,
        placement: Placement,
        application_id: str,
        restore: RestoreFrom | None,
    ) -> None:
        options = json.dumps(restore.options if restore else {})
        portal.call(launches.open_gate, self._api, ApplicationId.parse(application_id), options)

    async def terminate(self, listed_id: str) -> None:
        id = ApplicationId.parse(listed_id)
        parts = (await self._applications.read(id)).parts
        if parts.deployment or (parts.record and ENDED_LABEL not in parts.record.metadata.labels):
            try:
                await launches.terminate(self._api, parts)
            finally:
                self._applications.forget(id)

    async def tidy(self, placement: Placement, application_id: str | None) -> None:
        if application_id:
            await launches.tidy(self._api, ApplicationId.parse(application_id))
        elif placement.user:
            await launches.tidy(self._api, ApplicationId.own(placement.user, placement.paths.run_id))

    async def list_live(self) -> list[Listed]:
        labels = f"{INSTALLATION_LABEL}={self._marks.installation},!{ENDED_LABEL}"

        async def records(namespace: str) -> list[Object]:
            with suppress(Forbidden):  # One namespace that was taken away must not hide the others.
                return await self._api.find(Object, "configmaps", namespace, labelSelector=labels)
            return []

        listed = await asyncio.gather(*(records(each.name) for each in self._kubernetes.namespaces))
        return [
            Listed(
                str(ApplicationId(each.metadata.namespace, each.metadata.labels["app"])),
                each.metadata.annotations.get(JOB_ANNOTATION, ""),
                marked=True,
                tags=tags,
            )
            for found in listed
            for each in found
            if (tags := tags_of(each))
        ]

    async def ended_applications(self) -> Collection[str]:
        """Also those that have lost a pod, and live on. Only a process that asks this keeps watches."""
        watches = [self.tunnel.watch(each.name) for each in self._kubernetes.namespaces]
        for watch in watches:
            watch.keep_up()
        lost = await self.tunnel.recent_losses(_NEWS_AWAITED_S)
        if all(watch.silence for watch in watches):
            raise TryAgain(Code.CLUSTER_UNREACHABLE, watches[0].silence or "")
        return [str(self._adopted.get(id, id)) for id in lost]

    async def moved_applications(self, expected: Mapping[str, str], max_age_s: float) -> Collection[str]:
        def has_moved(id: ApplicationId, url: str) -> bool:
            watch = self.tunnel.watch(id.namespace)
            pods = watch.applications.get(id.name)
            pod = pods.live.get(url.rpartition("/")[2]) if pods else None
            return watch.is_current and not (pod and pod.flink.state.running)

        return [id for id, url in expected.items() if has_moved(self._parse(id), url)]

    def _parse(self, application_id: str) -> ApplicationId:
        id = ApplicationId.parse(application_id)
        if id.uid:
            self._adopted[ApplicationId(id.namespace, id.name)] = id
        return id

    async def _read(self, handle: Handle) -> Reading | None:
        if handle.application_id:
            return await self._applications.read(self._parse(handle.application_id))
        if not (handle.tag and handle.user):
            return None
        id = ApplicationId.own(handle.user, handle.tag.rpartition("-")[2])
        # Its record alone is no application yet: a Server may be between the two.
        is_there = await self._api.get(Object, "deployments", id.namespace, id.name)
        return await self._applications.read(id) if is_there else None

    async def application(self, handle: Handle, since: float) -> Application | None:
        reading = await self._read(handle)
        return reading.application if reading else None

    async def observe(
        self, handle: Handle, since: float, heard: Observation | None = None, hurried: bool = False
    ) -> Observation:
        if heard and heard.manager_silence:
            return Observation(manager_silence=heard.manager_silence, flink_silence=heard.flink_silence)
        try:
            reading = await self._read(handle)
        except TryAgain as silence:
            return await self._with_job(Observation(manager_silence=silence.detail), handle.flink_url, handle)
        if not (reading and (found := reading.application)) or found.has_ended:
            ended = reading.application if reading else None
            return Observation(application=ended, processes_gone=bool(reading and reading.processes_gone))
        url, seen = found.jobmanager_url or handle.flink_url, Observation(application=found)
        if heard and heard.flink_silence and url == handle.flink_url:
            return replace(seen, flink_silence=heard.flink_silence)
        seen = await self._with_job(seen, url, handle)
        return await self._with_what_flink_lacks(seen, reading, found, seen.job) if seen.job else seen

    async def _with_what_flink_lacks(
        self, seen: Observation, reading: Reading, found: Application, job: FlinkJob
    ) -> Observation:
        if job.is_up and reading.killed_at and job.changed_ms < reading.killed_at.timestamp() * 1000:
            return replace(seen, job=replace(job, tasks_up=job.tasks - 1))
        waits = not (job.is_up or job.state.is_terminal)
        if waits and not found.trouble and now().timestamp() * 1000 - job.changed_ms > _WAITING_LONG_MS:
            refusal = await self._applications.refused_taskmanager(reading.parts)
            return replace(seen, application=replace(found, trouble=refusal))
        return seen

    async def probe(self, handle: Handle, since: float) -> Observation:
        return await self._with_job(Observation(), handle.flink_url, handle)

    async def _with_job(self, seen: Observation, url: str | None, handle: Handle) -> Observation:
        if not url:
            return seen
        try:
            jobs = await JobManager(self._http, url).jobs()
        except TryAgain as silence:
            return replace(seen, flink_silence=silence.detail)
        return replace(seen, flink_url=url, job=jobs.get(handle.flink_job_id))

    async def jobmanager(self, handle: Handle) -> JobManager:
        found = await self.application(handle, 0)
        if not (found and found.jobmanager_url):
            raise TryAgain(
                Code.CLUSTER_UNREACHABLE, f"{handle.application_id} has no JobManager at the moment."
            )
        return JobManager(self._http, found.jobmanager_url)

    async def find(self, application_id: str | None, flink_job_id: str | None) -> Found:
        search = Search(self._name, self._kubernetes, self._api, self._applications, self._http)
        return await search.find(application_id, flink_job_id)
