"""A Server's two kinds of Kernel as one, for tests of what they do together."""

from contextlib import closing, contextmanager

from sloth.kernel_client import messages as m
from sloth.kernel_client.planners import Planners, Purpose
from sloth.kernel_client.pool import KernelPool
from sloth.kernel_client.sql_messages import Debug, DescribeTable, Inspect

PROJECT = "tests"
_OF_PLANNERS = (Inspect, DescribeTable, Debug, m.ListFactories, m.ReadJdbcTable, m.PlanRun)


def anywhere(pid, host, port):
    """A gate that lets every connection through."""


class Kernels:
    def __init__(self, settings):
        settings = settings.model_copy(update={"debug_spares": 0})
        self.deploying = KernelPool(settings, lambda: None)
        self.planners = Planners(settings, lambda: None, anywhere)
        self.warm = self.deploying.warm

    @contextmanager
    def lease(self, runtime, timeout_s):
        with self.deploying.lease(runtime, timeout_s) as kernel:
            yield _Pair(kernel, self.planners, runtime)

    def close(self):
        with closing(self.deploying):
            self.planners.close()


class _Pair:
    """As the steps of a start, it has a script planned after `Prepare`, and sends that plan with `Submit`."""

    def __init__(self, deploying, planners, runtime):
        self._deploying, self._planners, self._runtime = deploying, planners, runtime
        self.pid = deploying.pid
        self._plans = {}

    @property
    def planner_pid(self):
        with self._planners.lease(PROJECT, Purpose.START, self._runtime, 300) as kernel:
            return kernel.pid

    def call(self, call, timeout_s=None):
        if isinstance(call, _OF_PLANNERS):
            with self._planners.lease(PROJECT, Purpose.START, self._runtime, 300) as kernel:
                return kernel.call(call, timeout_s)
        if isinstance(call, m.Submit) and call.run_id in self._plans:
            planning, planned = self._plans[call.run_id]
            if call.restore:
                planned = self.call(planning.model_copy(update={"restore": call.restore}))
            call = call.model_copy(update={"planned": planned})
        reply = self._deploying.call(call, timeout_s)
        if isinstance(call, m.Prepare) and call.program.kind == "sql":
            planning = m.PlanRun(run=call, defaults=reply.defaults)
            self._plans[call.run_id] = planning, self.call(planning)
        return reply
