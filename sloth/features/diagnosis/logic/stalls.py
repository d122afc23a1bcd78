"""Which findings say that a job does not work at all, and not merely that it works badly."""

from sloth.features.diagnosis.logic.findings import Finding

_FAILURES = ("failure_cause", "restart_loop", "waiting_for_resources", "pods_not_starting")


def is_stall(finding: Finding) -> bool:
    """The job is live, and makes no progress that would last."""
    if finding.rule == "checkpoints":
        return finding.kind in ("failing", "stopped")
    return finding.rule in ("stuck", "unreachable", "stalled_watermark")


def is_outage(finding: Finding) -> bool:
    return is_stall(finding) or finding.rule in _FAILURES
