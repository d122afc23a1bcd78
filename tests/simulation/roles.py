"""A Server and an Admin, put together from the real parts as their `main` does it, with the outer edges replaced."""

from functools import partial
from types import SimpleNamespace

from sloth.admin.main import Admin
from sloth.admin.term import CONTROL_LOOPS
from sloth.base.enums import Role
from sloth.base.errors import SlothError
from sloth.base.ids import Marks
from sloth.base.vault import Vault
from sloth.jobs.locks import Locks
from sloth.jobs.processes import this_process
from sloth.jobs.stores import Stores
from sloth.server.background import BackgroundTasks
from sloth.server.jobs.actions import _accept
from sloth.server.steps.executor import Executor
from sloth.web.context import Context
from tests.simulation.drivers import connect_to
from tests.simulation.installation import INSTALLATION, PROJECT, settings
from tests.simulation.kernel import SimulatedKernels, SimulatedPlanners
from tests.simulation.scheduler import Process
from tests.simulation.zookeeper import SimulatedZooKeeper

_TICK_S = 4
"""How often a follower of ZooKeeper is called back unasked. The real second would triple a history's cost."""


class _Role(Process):
    def __init__(self, world, name, role, session_timeout_s):
        super().__init__(name, role)
        self._world, self._scheduler, self.session_timeout_s = world, world.scheduler, session_timeout_s
        self.zookeeper = SimulatedZooKeeper(world.ensemble, world.scheduler, world.effects, self, _TICK_S)
        self._connect = partial(connect_to, world, Marks(INSTALLATION), settings().cluster_timeout_s)
        self._scheduler.start_thread("main", self._main, self)

    def _stores(self):
        # Redis only tells event streams of news, and the control path sends nothing through it.
        own, zookeeper = settings(), self.zookeeper
        return Stores(
            own, Marks(INSTALLATION), self._world.database, zookeeper, Locks(zookeeper), None, Vault(own)
        )

    def kill(self):
        self.alive = False
        self._scheduler.after(self.session_timeout_s, self.zookeeper.close)


class SimulatedAdmin(_Role):
    def __init__(self, world, name):
        super().__init__(world, name, "admin", settings().admin_session_timeout_s)

    def _main(self):
        Admin(self._stores(), self._connect, CONTROL_LOOPS).run()


class SimulatedServer(_Role):
    def __init__(self, world, name):
        super().__init__(world, name, "server", settings().server_session_timeout_s)
        self._server = None

    def _main(self):
        stores, kernels, loop = self._stores(), SimulatedKernels(self._world), self._scheduler.new_loop()

        def on_the_loop(function, *arguments):
            return self._scheduler.result_of(loop.create_task(function(*arguments)))

        context = Context(
            stores=stores,
            process=this_process(Role.SERVER).model_copy(update={"host": self.name, "pid": 1}),
            kernels=kernels,
            planners=SimulatedPlanners(self._world),
            blobs=SimpleNamespace(drop_unused_copies=lambda: None),
            portal=SimpleNamespace(call=on_the_loop),
            clusters=self._connect(),
        )
        BackgroundTasks(context)
        self._server = SimpleNamespace(context=context, executor=Executor(context))

    def ask(self, job, action, request, caller, timeout_s):
        """The operation's id, or Sloth's error, or None if no answer came. Called from a user's thread."""
        answers, answered = [], self._scheduler.new_event()

        def serve():
            try:
                answers.append(_accept(self._server, PROJECT, job, action, request, caller))
            except SlothError as error:
                answers.append(error)
            answered.set()

        if self.alive:
            self._scheduler.start_thread("request", serve, self)
            answered.wait(timeout_s)
        return answers[0] if answers else None
