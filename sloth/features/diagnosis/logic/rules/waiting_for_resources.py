"""The run waits for room in its queue, in its namespace or on a node, or for slots."""

from collections.abc import Callable, Iterator, Mapping

from sloth.base.errors import Code
from sloth.features.diagnosis.logic.case import Case, is_waiting
from sloth.features.diagnosis.logic.failures import cause_of
from sloth.features.diagnosis.logic.figures import size
from sloth.features.diagnosis.logic.findings import Evidence, Layer, Scope, Severity, Sign, Threshold
from sloth.features.metrics.logic.cluster import ClusterSample

THRESHOLDS = {"after_s": Threshold(10, "How long a start may take before a full queue is blamed.")}

_NAMED = 5
_FULL = 0.9
_USUAL_CONTAINER = 2 * 2**30


def _held_by(case: Case, written: Callable[[float], str]) -> list[str]:
    largest = sorted(case.place.holders, key=lambda holder: -holder.amount)
    more = [f"{len(largest) - _NAMED} more"] if len(largest) > _NAMED else []
    return [f"{holder.name} ({written(holder.amount)})" for holder in largest[:_NAMED]] + more


def _sign(scope: Scope, summary: str, advice: str, holders: list[str], evidence: Evidence) -> Sign:
    summary += f" It is held by {', '.join(holders)}." if holders else ""
    return Sign(
        Severity.CRITICAL, Layer.SCHEDULING, summary, advice, evidence | {"holders": holders}, scope=scope
    )


def _in_a_queue(case: Case, sample: ClusterSample) -> Iterator[Sign]:
    name = (case.place.queue or "").removeprefix("root.")
    queue = next((each for each in sample.queues if each.leaf and each.name.endswith(f".{name}")), None)
    figures = queue.figures if queue else {}
    used, limit = figures.get("memory_allocated_bytes"), figures.get("memory_limit_bytes")
    if queue is None or used is None or not limit:
        return
    cluster_full = sample.figures.get("memory_ratio", 0) >= _FULL
    # A TaskManager is pending for a moment in every start, so that alone is not enough.
    admitted = case.reason.code is not Code.WAITING_FOR_QUEUE
    if admitted and not (
        figures.get("containers_pending") and (cluster_full or used + _USUAL_CONTAINER > limit)
    ):
        return
    summary = (
        f"It waits for {'TaskManagers' if admitted else 'its JobManager'} in the queue {queue.name}, which has "
        f"{size(used)} of {size(limit)} in use{', on a cluster that is full' if cluster_full else ''}."
    )
    advice = "Stop or shrink one of those, ask for less memory, or use another queue."
    if "AM resource limit" in case.reason.detail:
        advice += (
            " YARN says that the queue's share for JobManagers (maximum-am-resource-percent) is used up."
        )
    evidence: Evidence = {"queue": queue.name, **figures}
    yield _sign(
        Scope.CLUSTER if cluster_full else Scope.QUEUE, summary, advice, _held_by(case, size), evidence
    )


def _for_a_pod(case: Case) -> Sign:
    """Kubernetes has said why, so this needs no sample."""
    cause, sample, namespace = cause_of(case.reason.detail), case.place.sample, case.place.queue
    evidence: Evidence = {"namespace": namespace}
    if cause.kind == "namespace_quota_full":
        figures = (
            next((each.figures for each in sample.queues if each.name == namespace), {}) if sample else {}
        )
        holders, summary = _held_by(case, size), case.reason.detail
        summary += f" The namespace has the pods of {', '.join(holders)}." if holders else ""
        evidence |= {**figures, "holders": holders}
        return Sign(
            Severity.CRITICAL, cause.layer, summary, cause.advice, evidence, None, cause.kind, Scope.QUEUE
        )
    # A selector or a taint keeps out this job alone.
    scope = Scope.CLUSTER if "Insufficient" in case.reason.detail else Scope.JOB
    evidence |= sample.figures if sample else {}
    return Sign(
        Severity.CRITICAL, cause.layer, case.reason.detail, cause.advice, evidence, None, cause.kind, scope
    )


def judge(case: Case, limits: Mapping[str, float]) -> Iterator[Sign]:
    sample = case.place.sample
    if case.place.has_pods:
        waited_s = (case.at - (case.waiting_since or case.at)).total_seconds()
        if case.reason.code is Code.WAITING_FOR_QUEUE and waited_s >= limits["after_s"]:
            yield _for_a_pod(case)
        return
    if not (sample and case.asked_at and is_waiting(case.reason)):
        return
    if (sample.at - case.asked_at).total_seconds() < limits["after_s"]:
        return
    if case.place.queue:
        yield from _in_a_queue(case, sample)
    elif (slots := sample.figures.get("slots")) is not None and sample.figures["slots_used"] >= slots:
        yield _sign(
            Scope.CLUSTER if case.parallelism <= slots else Scope.JOB,
            f"It needs {case.parallelism} slots, and all {slots:.0f} of cluster {case.place.cluster} are in use.",
            "Lower the parallelism, stop another job, or add a TaskManager.",
            _held_by(case, lambda held: f"{held:.0f} slots"),
            {"parallelism": case.parallelism, "slots": slots},
        )
