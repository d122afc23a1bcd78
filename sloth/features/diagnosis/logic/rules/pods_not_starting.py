"""A pod of a live job cannot be made or started, for another cause than lack of room."""

from collections.abc import Iterator, Mapping

from sloth.base.errors import Code
from sloth.features.diagnosis.logic.case import Case
from sloth.features.diagnosis.logic.failures import cause_named, cause_of
from sloth.features.diagnosis.logic.findings import Severity, Sign, Threshold
from sloth.jobs.logic.states import LIVE

THRESHOLDS: dict[str, Threshold] = {}

_LASTING = ("crash_loop", "pod_refused")
"""A pod that was lost once is replaced, and that is only a failover."""


def judge(case: Case, limits: Mapping[str, float]) -> Iterator[Sign]:
    code, detail = case.reason.code, case.reason.detail
    if case.state not in LIVE or code not in (Code.IMAGE_UNAVAILABLE, Code.POD_FAILED):
        return
    if code is Code.IMAGE_UNAVAILABLE:
        cause = cause_named("image_unavailable")
    elif any(cause_named(kind).is_in(detail) for kind in _LASTING):
        cause = cause_of(detail)
    else:
        return
    yield Sign(Severity.CRITICAL, cause.layer, detail, cause.advice, {"code": code.value}, kind=cause.kind)
