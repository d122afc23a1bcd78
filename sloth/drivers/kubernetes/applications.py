"""Reads an application from the cluster. An answer is used again for as long as the watch shows no change."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sloth.base.clock import monotonic, now
from sloth.base.errors import Code, Reason, TryAgain
from sloth.base.ids import Marks
from sloth.drivers.kubernetes import causes, lifecycle
from sloth.drivers.kubernetes.connection import Connection
from sloth.drivers.kubernetes.lifecycle import Parts
from sloth.drivers.kubernetes.names import (
    INSTALLATION_LABEL,
    JOB_ANNOTATION,
    ApplicationId,
    row_id_in,
    selector,
)
from sloth.drivers.kubernetes.nodes import OUT_OF_SERVICE
from sloth.drivers.kubernetes.objects import Deployment, Event, Object, Pod, WithData
from sloth.drivers.kubernetes.watch import Departed
from sloth.jobs.logic.observation import Application, Exit, Phase
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER, Kubernetes

_STEADY_FOR_S, _CHANGING_FOR_S = 10, 0.5
"""The watch tells of pods alone, and so not of a Deployment that cannot make one."""
_SLOW_TO_START = timedelta(seconds=5)
_LOG_ASKED_EVERY_S = 2
_MAY_RUN_AGAIN = "Kubernetes may start its JobManager again until Sloth has removed the application."
_LAST_ERROR = re.compile(r".*^[-\d]{10} [\d:,]+ ERROR +\S+ +(?:\[\S*\] )?- ", re.DOTALL | re.MULTILINE)
_LOG_LINE = re.compile(r"^[-\d]{10} [\d:,]+ [A-Z]+ ", re.MULTILINE)


@dataclass(frozen=True)
class Reading:
    parts: Parts
    application: Application | None
    processes_gone: bool = False
    killed_at: datetime | None = None
    """When a TaskManager was last killed, which Flink learns only from a missed heartbeat."""


class Applications:
    def __init__(self, connection: Connection, spec: Kubernetes) -> None:
        self._connection, self._api, self._spec = connection, connection.api, spec
        self._recent: dict[ApplicationId, tuple[int, float, Reading]] = {}
        self._refusals: dict[ApplicationId, tuple[float, Reason | None]] = {}
        self._pruned_at = 0.0

    async def read(self, id: ApplicationId) -> Reading:
        watch = self._connection.watch(id.namespace)
        changes = pods.changes if (pods := watch.applications.get(id.name)) else 0
        known = self._recent.get(id)
        if watch.is_current and known and known[0] == changes and monotonic() < known[1]:
            return known[2]
        reading = await self._judge(await self._parts(id))
        found = reading.application
        is_steady = found and found.jobmanager_url and not (found.trouble or found.lost or found.doubt)
        is_steady = is_steady and all(pod.flink.state.running for pod in reading.parts.pods)
        self._prune()
        self._recent[id] = changes, monotonic() + (_STEADY_FOR_S if is_steady else _CHANGING_FOR_S), reading
        return reading

    def forget(self, id: ApplicationId) -> None:
        self._recent.pop(id, None)

    def _prune(self) -> None:
        if (moment := monotonic()) > self._pruned_at + _STEADY_FOR_S:
            self._recent = {id: known for id, known in self._recent.items() if known[1] > moment}
            self._refusals = {id: known for id, known in self._refusals.items() if known[0] > moment}
            self._pruned_at = moment

    async def _parts(self, id: ApplicationId) -> Parts:
        record, deployment = await asyncio.gather(
            self._api.get(WithData, "configmaps", id.namespace, id.record),
            self._api.get(Deployment, "deployments", id.namespace, id.name),
        )
        watches = self._connection.watch(id.namespace).applications
        before = set(watches[id.name].live) if id.name in watches else set()
        # After the record, so that a JobManager which that names is listed unless it is gone.
        pods = await self._api.find(Pod, "pods", id.namespace, labelSelector=selector(id.labels))
        departed = []
        if watched := watches.get(id.name):
            listed = {pod.name for pod in pods}
            # One that the watch has only just heard of is newer than the list.
            unlisted = (Departed(pod, now()) for pod in watched.live.values() if pod.name in before)
            departed = [
                each for each in (*watched.departed.values(), *unlisted) if each.pod.name not in listed
            ]
        if id.uid and deployment and not deployment.metadata.uid.startswith(id.uid):
            # Someone has used its name again. Its own pods may still be at work, and the newer ones are theirs.
            own = [each for each in departed if each.pod.is_older_than(deployment)]
            return Parts(id, pods=[pod for pod in pods if pod.is_older_than(deployment)], departed=own)
        return Parts(id, None if id.uid else record, deployment, pods, departed)

    async def _judge(self, parts: Parts) -> Reading:
        named: Object | None = parts.record or parts.deployment
        application = Application(
            id=str(parts.id),
            phase=Phase.UP,
            name=named.metadata.annotations.get(JOB_ANNOTATION, parts.id.name) if named else parts.id.name,
            queue=parts.id.namespace,
            tags=tags_of(named) if named else frozenset(),
            lingers=parts.lingers,
        )
        if parts.is_about_to_start_over:
            # Only an application that has ended is terminated, and that cannot wait for the proof of death.
            gone = (pod for _, pod in lifecycle.lost_lately(parts, now()) if pod.is_jobmanager)
            cause = next(
                map(causes.loss, gone), Reason(Code.POD_FAILED, f"{parts.id} has lost its JobManager.")
            )
            ended = replace(application, phase=Phase.ENDED, exit=Exit.CRASHED, trouble=cause)
            return Reading(parts, replace(ended, doubt="Its Deployment is still there."))
        doubt = await self._doubt(parts) if parts.is_over else None
        if parts.is_over and (parts.is_crash_looping or not doubt):
            doubt = doubt or (_MAY_RUN_AGAIN if parts.may_run_again else None)
            return await self._ended(parts, replace(application, doubt=doubt))
        lost = lifecycle.lost_lately(parts, now())
        workers = [(at, pod) for at, pod in lost if not pod.is_jobmanager]
        # Flink also deletes a TaskManager that it no longer needs.
        harmed = (
            p for _, p in lost if p.is_jobmanager or p.condition("DisruptionTarget") or causes.died_unasked(p)
        )
        obstacle = lifecycle.obstacle(parts) or await self._stuck(parts)
        running = next((pod for pod in parts.jobmanagers if pod.flink.state.running), None)
        application = replace(
            application,
            phase=Phase.PENDING if obstacle and not running else Phase.UP,
            jobmanager_url=self._connection.url_of(running) if running else None,
            trouble=obstacle or next(map(causes.loss, harmed), None),
            lost=causes.loss(workers[0][1]) if workers else None,
            doubt=doubt,
        )
        return Reading(
            parts, application, killed_at=next((at for at, p in workers if causes.was_killed(p)), None)
        )

    async def _doubt(self, parts: Parts) -> str | None:
        """Why a JobManager of an application that is over may still be running."""
        if parts.never_ran:
            return None
        if alive := [pod for pod in parts.jobmanagers if pod.node]:
            return f"The node {alive[0].node} has not yet ended the JobManager pod {alive[0].name}."
        node = await self._unproven(parts.missing(jobmanagers=True))
        if node := node or (await self._connection.nodes.silent_node() if parts.has_no_trace else None):
            return (
                f"The JobManager's pod is gone from Kubernetes, but may work on while the node {node} is not heard "
                f"from. If that machine is off, give its Node the taint {OUT_OF_SERVICE} or, if the Node has "
                "been deleted, abandon the run."
            )
        return None

    async def _unproven(self, nodes: dict[str, str]) -> str | None:
        proofs, deleted_is_off = self._connection.nodes, self._spec.deleted_nodes_are_off
        silent = [
            node for pod, node in nodes.items() if not await proofs.has_ended(pod, node, deleted_is_off)
        ]
        return next(iter(silent), None)

    async def _ended(self, parts: Parts, application: Application) -> Reading:
        watched = self._connection.watch(parts.id.namespace).applications.get(parts.id.name)
        # A TaskManager may have vanished before the watch began, with no JobManager left to tell it to stop.
        gone = parts.never_ran or (
            watched is not None
            and parts.was_witnessed(watched.witnessed)
            and not application.doubt
            and not parts.has_working_taskmanagers
            and not await self._unproven(parts.missing(jobmanagers=False))
        )
        if not (parts.id.uid or parts.record or parts.deployment or parts.pods):
            return Reading(parts, None, gone)
        how, trouble = lifecycle.ending(parts)
        said = "Its Deployment was deleted or scaled to zero." if how is Exit.KILLED else ""
        if (pod := parts.crashed) and pod.death and not parts.is_deleted:
            is_its_own_doing = pod.death.reason == "Error" and pod.death.exit_code not in (137, 143)
            said = await self._last_words(pod) if is_its_own_doing and not pod.death.message else ""
        ended = replace(application, phase=Phase.ENDED, exit=how, trouble=trouble, diagnostics=said)
        return Reading(parts, ended, gone)

    async def _last_words(self, pod: Pod) -> str:
        """A pod's status and a ConfigMap are no place for an error's text, which may hold a secret."""
        # The kubelet may start the next container at any moment.
        for previous in ("true", "false") if pod.flink.restart_count else ("false", "true"):
            with suppress(TryAgain):
                log = await self._api.log(
                    pod.metadata.namespace,
                    pod.name,
                    container=MAIN_CONTAINER,
                    previous=previous,
                    tailLines="400",
                )
                if error := _LAST_ERROR.match(log):
                    return _LOG_LINE.split(log[error.end() :], maxsplit=1)[0]
                if log.strip():
                    return " ".join(log.splitlines()[-3:])
        return ""

    async def _stuck(self, parts: Parts) -> Reason | None:
        """Only an event tells of a volume that cannot be mounted, or a network that cannot be set up."""
        for pod in parts.pods:
            made_at = pod.metadata.creation_timestamp
            if pod.node and pod.phase == "Pending" and made_at and now() - made_at > _SLOW_TO_START:
                about = f"involvedObject.uid={pod.metadata.uid},type=Warning"
                with suppress(TryAgain):
                    events = await self._api.find(Event, "events", parts.id.namespace, fieldSelector=about)
                    if said := [each.message for each in events if each.reason != "FailedScheduling"]:
                        return causes.cannot_start(pod, said[-1])
                break
        return None

    async def refused_taskmanager(self, parts: Parts) -> Reason | None:
        """For a job whose tasks wait, with no pod on its way."""
        if not parts.jobmanagers or any(pod.phase == "Pending" for pod in parts.pods):
            return None
        until, refusal = self._refusals.get(parts.id, (0, None))
        if monotonic() >= until:
            with suppress(TryAgain):
                log = await self._api.log(
                    parts.id.namespace,
                    parts.jobmanagers[0].name,
                    container=MAIN_CONTAINER,
                    sinceSeconds="10",
                    limitBytes=str(2**18),
                )
                refusal = causes.refused_taskmanager(parts.id.namespace, log)
            self._refusals[parts.id] = monotonic() + _LOG_ASKED_EVERY_S, refusal
        return refusal


def tags_of(named: Object) -> frozenset[str]:
    installation = named.metadata.labels.get(INSTALLATION_LABEL)
    if not (installation and (row_id := row_id_in(named.metadata.labels.get("app", "")))):
        return frozenset()
    marks = Marks(installation)
    return frozenset({marks.tag, marks.application_tag(row_id)})
