"""A cluster of each kind, real and simulated, with a Kernel that can launch on it."""

import time
from contextlib import closing, contextmanager
from contextvars import copy_context
from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal

from sloth.base import clock
from sloth.base.http import Http
from sloth.base.ids import Marks
from sloth.base.settings import Settings
from sloth.drivers.registry import connect_clusters
from sloth.kernel_client.messages import Runtime
from sloth.toolchain import DEFAULT_FLINK
from tests.simulation.installation import CLUSTERS, fresh_database
from tests.simulation.kernel import SimulatedKernels
from tests.simulation.network import SimulatedHttp
from tests.simulation.scheduler import Scheduler
from tests.simulation.world import World
from tests.support.kernels import Kernels
from tests.support.services import CACHE_DIR

_PATIENCE_S = 300


class Site:
    """`run` calls a function of the test, in which `ask` calls one of the driver's coroutines."""

    def __init__(self, spec, http, kernel, ask, run):
        self.spec, self.kernel, self.ask, self.run = spec, kernel, ask, run
        self.portal = SimpleNamespace(call=ask)
        self.marks = Marks(clock.random_hex(8))
        self.driver = connect_clusters(http, self.marks).get("contract", spec)

    def until(self, condition, what):
        give_up_at = clock.monotonic() + _PATIENCE_S
        while not (found := condition()):
            assert clock.monotonic() < give_up_at, f"Waited {_PATIENCE_S} s in vain for {what}."
            clock.sleep(0.2)
        return found


@contextmanager
def real_site(spec, home):
    settings = Settings(home=home, cache_dir=CACHE_DIR, kernel_call_timeout_s=_PATIENCE_S)
    runtime = Runtime(flink_version=DEFAULT_FLINK, hadoop=spec.hadoop)
    with (
        closing(Kernels(settings)) as pool,
        pool.lease(runtime, _PATIENCE_S) as kernel,
        start_blocking_portal() as portal,
    ):
        yield Site(spec, http := Http(30), kernel, portal.call, lambda test: test())
        portal.call(http.close)


@contextmanager
def simulated_site(kind):
    scheduler = Scheduler(seed=0, epoch=time.time())
    world, loop = World(scheduler, fresh_database(kind), kind), scheduler.new_loop()

    def ask(function, *arguments):
        return scheduler.result_of(loop.create_task(function(*arguments)))

    def run(test):
        clock.use(scheduler)
        scheduler.run(test)
        for _, error in scheduler.crashes:
            raise error

    http = SimulatedHttp(world.network, scheduler, world.effects, 30)
    with closing(scheduler):
        yield Site(
            CLUSTERS[kind], http, SimulatedKernels(world), ask, lambda test: copy_context().run(run, test)
        )
