import pytest

from sloth.base.errors import Code, Reason
from sloth.jobs.logic.recovery import Backoff, Retry, plan_recovery
from sloth.jobs.spec.job import Recovery
from tests.unit.jobs.facts import BOOM

BACKOFF = Backoff(first_s=2, longest_s=20)


def plan(code, attempts=0, batch=False, **policy):
    return plan_recovery(Reason(code, BOOM.detail), Recovery(**policy), attempts, BACKOFF, batch)


def test_the_wait_doubles_up_to_its_limit_and_then_recovery_gives_up_with_the_cause():
    plans = [plan(Code.JOB_FAILED, attempts) for attempts in range(6)]
    assert plans[:5] == [Retry(2, 1), Retry(4, 2), Retry(8, 3), Retry(16, 4), Retry(20, 5)]
    assert plans[5].code is Code.RECOVERY_GAVE_UP
    assert BOOM.detail in plans[5].detail


def test_a_very_long_crash_loop_does_not_overflow():
    assert plan(Code.JOB_FAILED, 999_999, max_attempts=1_000_000) == Retry(20, 1_000_000)


def test_nothing_is_tried_when_recovery_is_off_or_has_no_attempts():
    assert plan(Code.JOB_FAILED, enabled=False) is None
    assert plan(Code.JOB_FAILED, max_attempts=0).code is Code.RECOVERY_GAVE_UP


@pytest.mark.parametrize(
    "code", [Code.RESTORE_POINT_MISSING, Code.RESTORE_CHOICE_REQUIRED, Code.STATE_MISMATCH]
)
def test_what_needs_a_person_is_not_tried_again(code):
    assert plan(code).code is Code.RECOVERY_GAVE_UP


@pytest.mark.parametrize(
    "code", [Code.CLUSTER_UNREACHABLE, Code.STORAGE_UNREACHABLE, Code.KERNEL_UNAVAILABLE]
)
def test_an_outage_uses_up_no_attempts_and_is_still_not_retried_at_once(code):
    assert plan(code, 0) == Retry(2, 0)
    assert plan(code, 5) == Retry(20, 5)


@pytest.mark.parametrize("code", [Code.CLUSTER_RESTARTED, Code.STOPPED_LATE])
def test_a_job_that_sloth_itself_took_down_comes_back_at_once(code):
    assert plan(code, 5, enabled=False) == Retry(0, 5)


def test_a_drain_uses_up_no_attempts_and_is_followed_at_once_unless_recovery_is_off():
    assert plan(Code.POD_EVICTED, 5) == Retry(0, 5)
    assert plan(Code.POD_EVICTED, enabled=False) is None


@pytest.mark.parametrize("code", [Code.JOB_FAILED, Code.RUN_LOST, Code.CLUSTER_RESTARTED])
def test_a_batch_job_is_tried_again_only_if_its_spec_asks(code):
    assert plan(code, batch=True) is None
    assert isinstance(plan(code, batch=True, retry_batch=True), Retry)
