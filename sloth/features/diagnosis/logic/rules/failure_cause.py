"""Why the run failed."""

from collections.abc import Iterator, Mapping

from sloth.base.enums import JobState
from sloth.base.errors import Code
from sloth.features.diagnosis.logic.case import Case
from sloth.features.diagnosis.logic.failures import cause_named, cause_of, told
from sloth.features.diagnosis.logic.findings import Evidence, Layer, Severity, Sign, Threshold
from sloth.features.diagnosis.logic.heap import fatal_heap

THRESHOLDS = {
    "heap_ratio": Threshold(0.8, "A TaskManager that dies with more of its heap in use has run out of it.", 1)
}

_BY_CODE = {
    Code.INVALID_SQL: "invalid_sql",
    Code.MAIN_CLASS_NOT_FOUND: "class_missing",
    Code.INVALID_RESOURCES: "invalid_memory_settings",
    Code.IMAGE_UNAVAILABLE: "image_unavailable",
}
_OF_THE_CLUSTER = (
    Code.APPLICATION_FAILED,
    Code.RUN_LOST,
    Code.CLUSTER_RESTARTED,
    Code.STORAGE_UNREACHABLE,
    Code.POD_FAILED,
    Code.POD_EVICTED,
)


def judge(case: Case, limits: Mapping[str, float]) -> Iterator[Sign]:
    if case.state is not JobState.FAILED:
        return
    error = case.error or case.reason
    cause, summary = cause_of(error.detail), told(error.detail)
    if cause.kind == "other":
        cause = cause_named(_BY_CODE.get(error.code))
    evidence: Evidence = {"code": error.code.value, "root_cause": error.detail}
    if heap := fatal_heap(case.samples, error.detail, limits["heap_ratio"]):
        cause, evidence = cause_named("heap_exhausted"), evidence | {"heap_ratio": heap}
        summary = f"The heap most likely ran out: it was {heap:.0%} full just before. {summary}"
    layer = Layer.INFRASTRUCTURE if cause.kind == "other" and error.code in _OF_THE_CLUSTER else cause.layer
    yield Sign(Severity.CRITICAL, layer, summary, cause.advice, evidence, kind=cause.kind)
