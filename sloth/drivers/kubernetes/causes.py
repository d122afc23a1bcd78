"""Says in words why a pod does not start, or how it went."""

from datetime import datetime, timedelta

from sloth.base.errors import Code, Reason
from sloth.drivers.kubernetes.objects import Deployment, Pod, Terminated
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff")
_DISRUPTIONS = {
    "EvictionByEvictionAPI": "was evicted from the node {node}, as when a node is drained",
    "PreemptionByScheduler": "was evicted from the node {node} to make room for a pod of higher priority",
    "DeletionByTaintManager": "was evicted because the node {node} is tainted or does not answer",
    "DeletionByPodGC": "was removed because the node {node} is gone",
}
# kernel/pod/start.sh ends with these.
_OWN_EXITS = {75: Code.STORAGE_UNREACHABLE, 78: Code.IMAGE_UNAVAILABLE}
_KILLED = 137


def _who(pod: Pod) -> str:
    return f"The {'JobManager' if pod.is_jobmanager else 'TaskManager'} pod {pod.name}"


def _quoted(message: str) -> str:
    return " ".join(message.split())[:600].rstrip(".") + "."


def _refusal(what: str, namespace: str, message: str) -> Reason:
    message = message.rpartition("is forbidden: ")[2]
    if "exceeded quota" in message:
        return Reason(
            Code.WAITING_FOR_QUEUE,
            f"The quota of the namespace {namespace} is full, so the {what} gets no pod: {_quoted(message)} "
            "Lower the job's resources, stop another job, or have the ResourceQuota raised.",
        )
    return Reason(Code.POD_FAILED, f"Kubernetes refuses the {what}'s pod: {_quoted(message)}")


def refused_jobmanager(deployment: Deployment) -> Reason | None:
    refused = deployment.condition("ReplicaFailure")
    return _refusal("JobManager", deployment.metadata.namespace, refused.message) if refused else None


def refused_taskmanager(namespace: str, jobmanager_log: str) -> Reason | None:
    """Only the JobManager hears of that."""
    refusals = (line for line in reversed(jobmanager_log.splitlines()) if "Could not create pod" in line)
    said = next(refusals, "").partition(". Received status")[0]
    return _refusal("TaskManager", namespace, said) if "is forbidden: " in said else None


def obstacle(pod: Pod) -> Reason | None:
    """What keeps it from starting."""
    if unplaced := pod.condition("PodScheduled", "False"):
        why = _quoted(unplaced.message.partition(" preemption:")[0].partition(" no new claims")[0])
        return Reason(
            Code.WAITING_FOR_QUEUE,
            f"No node has room for {_who(pod).replace('The', 'the', 1)}: {why} "
            "Check the job's resources, node_selector and tolerations, or add a node.",
        )
    for container in (*pod.init_statuses, *pod.statuses):
        waiting = container.state.waiting
        if waiting and waiting.reason in _NO_IMAGE:
            # The kubelet's wording changes with each try, and only its end is the cause.
            why = _quoted(waiting.message.rpartition('": ')[2] or waiting.reason)
            return Reason(
                Code.IMAGE_UNAVAILABLE,
                f"The image {container.image} cannot be pulled: {why} "
                "Check the cluster's kubernetes.images, and the imagePullSecrets in its pod_template.",
            )
        if waiting and waiting.reason == "CrashLoopBackOff":
            return crash_loop(pod) if container.name == MAIN_CONTAINER else _stuck(pod, container.name)
        if waiting and waiting.reason not in _ON_ITS_WAY:
            return cannot_start(pod, waiting.message or waiting.reason)
    return None


def cannot_start(pod: Pod, why: str) -> Reason:
    return Reason(Code.POD_FAILED, f"{_who(pod)} cannot be started: {_quoted(why)}")


def _stuck(pod: Pod, container: str) -> Reason:
    detail = f"{_who(pod)} is in a crash loop, in the container {container} from the cluster's pod_template."
    return Reason(Code.POD_FAILED, detail)


def crash_loop(pod: Pod) -> Reason:
    last = loss(pod)
    how = last.detail.removeprefix(_who(pod))
    return Reason(last.code, f"{_who(pod)} is in a crash loop. Its last container{how}")


def loss(pod: Pod) -> Reason:
    """For a pod that has died, or is being deleted."""
    death, disruption = pod.death, pod.condition("DisruptionTarget")
    if pod.reason and pod.phase == "Failed":
        how = f"was evicted from the node {pod.node}: {_quoted(pod.message or pod.reason)}"
    elif disruption:
        how = _DISRUPTIONS.get(disruption.reason, "was evicted from the node {node}").format(node=pod.node)
        code = Code.POD_EVICTED if disruption.reason in _DISRUPTIONS else Code.POD_FAILED
        return Reason(code, f"{_who(pod)} {how}.")
    elif death and died_unasked(pod):
        return _crash(pod, death)
    else:
        how = "was deleted."
    return Reason(Code.POD_FAILED, f"{_who(pod)} {how}")


def _crash(pod: Pod, death: Terminated) -> Reason:
    if death.reason == "OOMKilled":
        role = "jobmanager" if pod.is_jobmanager else "taskmanager"
        limit = next(
            (each.limits.get("memory") for each in pod.containers if each.name == MAIN_CONTAINER), None
        )
        return Reason(
            Code.POD_FAILED,
            f"{_who(pod)} ran out of memory{f' at its limit of {limit}' if limit else ''}, and was killed. "
            f"Raise resources.{role}_memory or, for memory outside the heap, {role}.memory.jvm-overhead.min.",
        )
    said = f" {_quoted(death.message)}" if death.message else ""
    if death.exit_code in _OWN_EXITS and said:
        return Reason(_OWN_EXITS[death.exit_code], f"{_who(pod)} could not start Flink.{said}")
    how = "was killed" if death.exit_code == _KILLED else "crashed"
    return Reason(Code.POD_FAILED, f"{_who(pod)} {how}, with the exit code {death.exit_code}.{said}")


def deleted_at(pod: Pod) -> datetime | None:
    until = pod.metadata.deletion_timestamp
    return until and until - timedelta(seconds=pod.metadata.deletion_grace_period_seconds)


def died_unasked(pod: Pod) -> bool:
    """Flink deletes a TaskManager's pod once that has died, so a deletion need not be the cause."""
    if not (death := pod.death):
        return False
    if not pod.is_being_deleted or death.reason == "OOMKilled":
        return True
    return not pod.is_jobmanager and death.exit_code not in (0, 143) and death.reason == "Error"


def was_killed(pod: Pod) -> bool:
    """It had no time to tell its JobManager."""
    return bool(pod.death and pod.death.exit_code == _KILLED and died_unasked(pod))
