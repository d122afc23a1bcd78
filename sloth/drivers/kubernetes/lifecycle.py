"""From an application's objects to its phase. It has ended only once its JobManager is known to be dead.

An application that Sloth has launched has a record, a ConfigMap that owns its other objects and outlives them. A
JobManager writes itself into the record before it starts Flink (java/KubernetesRecord.java). Without high availability
only one may ever do so: a second would know nothing of the job, and the first may still run it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sloth.base.errors import Code, Reason
from sloth.drivers.kubernetes import causes
from sloth.drivers.kubernetes.names import ENDED_LABEL, ApplicationId
from sloth.drivers.kubernetes.objects import Deployment, Pod, WithData
from sloth.drivers.kubernetes.watch import Departed
from sloth.jobs.logic.observation import Exit

# The record's keys.
ATTEMPTS, JOBMANAGER, GATE, ENDED = "attempts", "jobmanager", "gate", "ended"
FIRST, EARLIER = "first", "earlier"
BY_SLOTH, BY_ITSELF = "terminated", "failed"
_LATELY = timedelta(seconds=45)
_FLINK_FAILED = 1443 % 256


@dataclass(frozen=True)
class Parts:
    id: ApplicationId
    record: WithData | None = None
    deployment: Deployment | None = None
    pods: list[Pod] = field(default_factory=list)
    departed: list[Departed] = field(default_factory=list)
    """The pods that a watch has seen, and that are no longer listed."""

    def _noted(self, key: str) -> str:
        return self.record.data.get(key, "") if self.record else ""

    @property
    def claim(self) -> tuple[str, str] | None:
        """The pod and the node of the newest JobManager that has started Flink."""
        words = self._noted(JOBMANAGER).split()
        return (words[0], words[1]) if len(words) > 1 else None

    @property
    def has_failed_itself(self) -> bool:
        return self._noted(ENDED) == BY_ITSELF

    @property
    def _has_one_life(self) -> bool:
        return self._noted(ATTEMPTS) == "1" or self.has_failed_itself

    @property
    def is_deleted(self) -> bool:
        return not self.deployment or self.deployment.is_being_deleted or not self.deployment.replicas

    @property
    def lingers(self) -> bool:
        is_marked = not self.record or ENDED_LABEL in self.record.metadata.labels
        return bool(self.deployment or self.pods or not is_marked)

    @property
    def known_pods(self) -> list[Pod]:
        return [*(each.pod for each in self.departed), *self.pods]

    def _matters(self, pod: Pod) -> bool:
        """Whether it is a JobManager that has run Flink, or may."""
        return pod.is_jobmanager and not (self._has_one_life and self.claim and pod.name != self.claim[0])

    def _is_dead(self, pod: Pod) -> bool:
        # With one life, kernel/pod/start.sh starts nothing in a pod's second container.
        return pod.is_off or (self._has_one_life and pod.is_jobmanager and pod.death is not None)

    @property
    def jobmanagers(self) -> list[Pod]:
        """Those that may run Flink, the best to ask first."""
        alive = [pod for pod in self.pods if self._matters(pod) and not self._is_dead(pod)]
        return sorted(alive, key=lambda pod: (not pod.flink.state.running, pod.is_being_deleted, pod.name))

    @property
    def crashed(self) -> Pod | None:
        """The JobManager after which no other will come."""
        if self._has_one_life and self.claim:
            last = (
                p for p in self.known_pods if self._matters(p) and (p.is_being_deleted or self._is_dead(p))
            )
        elif self._has_one_life:
            last = (
                p for p in self.pods if p.is_jobmanager and p.death and not (p.is_off or p.is_being_deleted)
            )
        else:
            last = (p for p in self.pods if p.is_jobmanager and self._has_used_up_its_attempts(p))
        return next(last, None)

    @property
    def is_crash_looping(self) -> bool:
        """Its kubelet would go on for ever, so this is an end though the pod is not off."""
        return not (self._has_one_life or self.is_deleted) and self.crashed is not None

    def _has_used_up_its_attempts(self, pod: Pod) -> bool:
        """A kubelet backs off only from a container that has died within ten minutes, more than once."""
        attempts, waiting = self._noted(ATTEMPTS), pod.flink.state.waiting
        looping = waiting is not None and waiting.reason == "CrashLoopBackOff"
        return looping and attempts.isdecimal() and pod.flink.restart_count + 1 >= int(attempts)

    @property
    def is_over(self) -> bool:
        """No JobManager will work for it again, though one may still be running."""
        is_lost = self._has_one_life and self.claim is not None and not self.jobmanagers
        return bool(self.is_deleted or self._noted(ENDED) or self.crashed or is_lost)

    @property
    def may_run_again(self) -> bool:
        """Though it is over. A Deployment can be scaled up, and a kubelet starts another container."""
        is_there = self.record or (self.deployment and not self.deployment.is_being_deleted)
        if is_there and not (self._noted(ENDED) or (self._has_one_life and self.claim)):
            return True
        # A container that failed to start has not used up its pod's one life.
        return not self.never_ran and any(self._matters(pod) and not pod.is_off for pod in self.pods)

    @property
    def is_about_to_start_over(self) -> bool:
        """An adopted application has no gate, so its next JobManager would run the job from its first snapshot."""
        # On a silent node a pod that has been replaced stays listed, as running.
        staying = (pod for pod in self.pods if pod.is_jobmanager and not pod.is_being_deleted)
        lives = (pod.life for pod in staying if pod.flink.state.running)
        return bool(self.id.life) and not self.is_deleted and self.id.life not in lives

    def missing(self, jobmanagers: bool) -> dict[str, str]:
        """The node of each pod that is no longer listed, and was not seen to end."""
        gone = [each.pod for each in self.departed if each.pod.node and not each.pod.is_off]
        if not jobmanagers:
            return {pod.name: pod.node for pod in gone if not pod.is_jobmanager}
        found = {pod.name: pod.node for pod in gone if self._matters(pod)}
        known = {pod.name for pod in self.known_pods}
        claims = map(str.split, [*self._noted(EARLIER).splitlines(), self._noted(JOBMANAGER)])
        return found | {words[0]: words[1] for words in claims if len(words) > 1 and words[0] not in known}

    def was_witnessed(self, jobmanagers: Collection[str]) -> bool:
        """Whether the first one that started Flink is among these. Without a record, any will do."""
        first = self._noted(FIRST).partition(" ")[0]
        return first in jobmanagers if first else bool(jobmanagers)

    @property
    def has_no_trace(self) -> bool:
        """Nothing says where its JobManager ran."""
        return not self.record and not any(pod.is_jobmanager for pod in self.known_pods)

    @property
    def has_working_taskmanagers(self) -> bool:
        return any(not pod.is_jobmanager and not pod.is_off for pod in self.pods)

    @property
    def never_ran(self) -> bool:
        return self._noted(ENDED) == BY_SLOTH and not self.claim


def ending(parts: Parts) -> tuple[Exit, Reason | None]:
    crashed = parts.crashed
    if parts.has_failed_itself:
        return Exit.JOB_FAILED, None
    if not parts.is_deleted and crashed:
        is_looping = crashed.flink.restart_count > 1
        return Exit.CRASHED, causes.crash_loop(crashed) if is_looping else causes.loss(crashed)
    if not parts.is_deleted and parts.claim and not parts.jobmanagers:
        return Exit.CRASHED, Reason(
            Code.POD_FAILED, f"The JobManager pod {parts.claim[0]} was deleted or evicted."
        )
    if not parts.id.uid:
        return Exit.KILLED, None
    # Flink deletes the Deployment of an application that Sloth did not launch as soon as its job ends.
    failed = any(p.is_jobmanager and p.death and p.death.exit_code == _FLINK_FAILED for p in parts.known_pods)
    return Exit.JOB_FAILED if failed else Exit.UNKNOWN, None


def obstacle(parts: Parts) -> Reason | None:
    """Why one of its pods does not start."""
    waiting = [*parts.jobmanagers, *(pod for pod in parts.pods if not pod.is_jobmanager)]
    found = (causes.obstacle(pod) for pod in waiting if not pod.is_being_deleted)
    refused = causes.refused_jobmanager(parts.deployment) if parts.deployment else None
    return next(filter(None, found), refused)


def lost_lately(parts: Parts, now: datetime) -> list[tuple[datetime, Pod]]:
    """The pods that have died or been deleted, with the time, and the newest first."""
    departed = {each.pod.name: each.at for each in parts.departed}
    found = []
    for pod in parts.known_pods:
        died_at = pod.death and pod.death.finished_at
        deleted_at = causes.deleted_at(pod)
        if died_at and causes.died_unasked(pod):
            # One that is killed at the end of its grace period was lost to its job when it was deleted.
            at: datetime | None = min(died_at, deleted_at or died_at)
        else:
            at = departed.get(pod.name) or deleted_at
        # Past its grace period a pod that is still listed is on a silent node, and may be at work.
        is_stuck = (until := pod.metadata.deletion_timestamp) and until < now and not pod.is_off
        if at and now - at < _LATELY and not is_stuck:
            found.append((at, pod))
    return sorted(found, key=lambda each: each[0], reverse=True)
