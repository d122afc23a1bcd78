"""A cluster of each kind, real and simulated, with a Kernel that can launch on it."""

import socket
import time
from contextlib import closing, contextmanager
from contextvars import copy_context
from functools import partial
from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal

from sloth.base import clock
from sloth.base.enums import ClusterKind
from sloth.base.http import Http
from sloth.base.ids import Marks, RunPaths, new_id
from sloth.base.settings import Settings
from sloth.drivers.kubernetes.api import Api
from sloth.drivers.kubernetes.transport import ClientTransport
from sloth.drivers.registry import connect_clusters
from sloth.jobs.driver import Placement
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.kernel_client.messages import Runtime
from sloth.toolchain import DEFAULT_FLINK
from tests.simulation.drivers import connect_to
from tests.simulation.installation import CLUSTERS, fresh_database
from tests.simulation.kernel import SimulatedKernels
from tests.simulation.kubernetes.transport import SimulatedTransport
from tests.simulation.network import SimulatedHttp
from tests.simulation.scheduler import Scheduler
from tests.simulation.world import World
from tests.support.kernels import Kernels
from tests.support.kubeconfigs import kubeconfig_for
from tests.support.services import CACHE_DIR

_PATIENCE_S = 300


class Site:
    """`run` calls a function of the test, in which `ask` calls one of the driver's coroutines."""

    def __init__(self, spec, connect, kernel, ask, run):
        self.spec, self.kernel, self.ask, self.run = spec, kernel, ask, run
        self.portal = SimpleNamespace(call=ask)
        self.marks = Marks(clock.random_hex(8))
        self.driver = connect(self.marks).get("contract", spec)
        self.user = spec.kubernetes.namespace_of("contract") if spec.kubernetes else None
        self.administrator = None
        """On Kubernetes, an `Api` that may do anything."""

    def placement(self, job_id):
        state_dir = f"{self.spec.state_dir}/users/{self.user}" if self.user else self.spec.state_dir
        return Placement(RunPaths(state_dir, job_id, new_id(clock.now())), self.user)

    def until(self, condition, what):
        give_up_at = clock.monotonic() + _PATIENCE_S
        while not (found := condition()):
            assert clock.monotonic() < give_up_at, f"Waited {_PATIENCE_S} s in vain for {what}."
            clock.sleep(0.2)
        return found


@contextmanager
def real_site(spec, home, administrators_kubeconfig=None):
    settings = Settings(home=home, cache_dir=CACHE_DIR, kernel_call_timeout_s=_PATIENCE_S)
    runtime = Runtime(flink_version=DEFAULT_FLINK, hadoop=spec.hadoop)
    with (
        closing(Kernels(settings)) as pool,
        pool.lease(runtime, _PATIENCE_S) as kernel,
        start_blocking_portal() as portal,
    ):
        http = Http(30)
        site = Site(spec, partial(connect_clusters, http), kernel, portal.call, lambda test: test())
        if administrators_kubeconfig:
            login = spec.kubernetes.model_copy(update={"kubeconfig": str(administrators_kubeconfig)})
            site.administrator = Api(ClientTransport(login, 30))
        yield site
        if site.administrator:
            portal.call(site.administrator.transport.close)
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

    connect, kernel = partial(connect_to, world, timeout_s=30), SimulatedKernels(world)
    site = Site(CLUSTERS[kind], connect, kernel, ask, lambda test: copy_context().run(run, test))
    if world.on_kubernetes:
        http = SimulatedHttp(world.network, scheduler, world.effects, 30)
        site.administrator = Api(SimulatedTransport(world.cluster, http))
    with closing(scheduler):
        yield site


@contextmanager
def silent_cluster(kind, folder):
    """Its spec and its address. The port is bound and does not listen, so it refuses and nobody else can take it."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        kubernetes = {
            "kubeconfig": kubeconfig_for(url, folder),
            "namespaces": [{"name": "flink", "projects": ["*"]}],
        }
        address = {
            ClusterKind.SESSION: {"url": url},
            ClusterKind.YARN: {"resource_managers": [url]},
            ClusterKind.KUBERNETES: {"kubernetes": kubernetes, "state_dir": "hdfs:///sloth"},
        }
        yield ClusterSpec(kind=kind, hadoop={"conf_dir": "/nowhere"}, namenodes=[url], **address[kind]), url
