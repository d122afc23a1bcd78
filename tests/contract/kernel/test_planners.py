"""Which planning Kernel a call gets, and what they may hold together."""

from contextlib import closing

import psutil
import pytest

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.settings import Settings
from sloth.kernel_client.messages import ListFactories, Runtime
from sloth.kernel_client.planners import Planners, Purpose
from sloth.toolchain import DEFAULT_FLINK
from tests.support.kernels import anywhere
from tests.support.services import CACHE_DIR
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long
RUNTIME = Runtime(flink_version=DEFAULT_FLINK)
LIST = ListFactories(libraries=[])


def planners_in(home, **settings):
    return closing(Planners(Settings(home=home, cache_dir=CACHE_DIR, **settings), lambda: None, anywhere))


def pid_for(planners, project, purpose=Purpose.CHECK):
    with planners.lease(project, purpose, RUNTIME, 300) as kernel:
        assert "datagen" in kernel.call(LIST).names
        return kernel.pid


def test_a_spare_goes_to_one_project_and_is_replaced(tmp_path):
    def spares():
        return [each.pid for _, each in planners.processes() if each.ready and not each.project]

    with planners_in(tmp_path, debug_spares=1) as planners:
        planners.expect(RUNTIME)
        (first,) = wait_for(spares, 300)
        assert pid_for(planners, "a") == pid_for(planners, "a", Purpose.DEBUG) == first
        (second,) = wait_for(spares, 300)
        assert pid_for(planners, "a", Purpose.START) == second != first
    assert not list((tmp_path / "kernels").iterdir())


def test_projects_take_turns_within_the_memory_and_a_start_displaces_a_slow_check(tmp_path):
    with planners_in(tmp_path, debug_spares=0, planners_memory_mb=800) as planners:
        first = pid_for(planners, "a")
        with planners.lease("b", Purpose.CHECK, RUNTIME, 300) as slow:
            assert not psutil.pid_exists(first)
            with (
                pytest.raises(TryAgain, match="planners_memory_mb"),
                planners.lease("c", Purpose.CHECK, RUNTIME, 4),
            ):
                pass
            assert slow.call(LIST).names
            pid_for(planners, "c", Purpose.START)
            assert slow.is_gone


def test_a_kernel_over_its_memory_is_killed_in_mid_call(tmp_path):
    with planners_in(tmp_path, debug_spares=0, kernel_max_memory_mb=100) as planners:
        with pytest.raises(Refused, match="kernel_max_memory_mb") as refusal:
            pid_for(planners, "a")
        assert refusal.value.code is Code.LIMIT_EXCEEDED
