"""`sloth server`. Asked to end, it takes no more requests, finishes the steps in hand, and only then goes."""

import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType

import structlog
import uvicorn
from anyio.from_thread import start_blocking_portal

from sloth.base.enums import Role
from sloth.base.errors import Code, Refused
from sloth.base.http import Http
from sloth.base.interpreter import freeze_startup_objects
from sloth.base.logging import configure_logs
from sloth.base.schema import exit_when_migrated
from sloth.base.settings import Settings
from sloth.base.settings.access import listed
from sloth.drivers.registry import connect_clusters
from sloth.features.debug.service.debugger import Debugger
from sloth.features.inspection.service.inspector import Inspector
from sloth.features.network.planner_gate import PlannerGate
from sloth.jobs.blobs import Blobs
from sloth.jobs.processes import Presence, this_process
from sloth.jobs.stores import connect_stores
from sloth.kernel_client.planners import Planners
from sloth.kernel_client.pool import KernelPool
from sloth.server.app import create_app
from sloth.server.background import BackgroundTasks
from sloth.server.connections import Connection
from sloth.server.events.feed import Feed
from sloth.server.files.cleanup import start_sweeping
from sloth.server.parts import Server
from sloth.server.steps.executor import Executor
from sloth.server.system import own_processes
from sloth.web.context import Context
from sloth.web.waiters import Waiters

log = structlog.get_logger()


class _Uvicorn(uvicorn.Server):
    def __init__(self, server: Server) -> None:
        # Longer than a proxy keeps an idle connection, so that the proxy is the one to close it.
        config = uvicorn.Config(
            create_app(server),
            http=Connection,
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=listed(server.context.stores.settings.trusted_proxies),
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._ending = server.context.ending

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._ending.set()
        super().handle_exit(sig, frame)


def _listen(settings: Settings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        detail = f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). Choose another host or port."
        raise Refused(Code.INVALID_CONFIG, detail) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(settings: Settings) -> None:
    configure_logs(Role.SERVER, settings.log_level, settings.log_format)
    listeners: list[Callable[[], None]] = []

    def on_kernel_change() -> None:
        for listener in listeners:
            listener()

    with ExitStack() as stack:
        stores = stack.enter_context(connect_stores(settings, settings.server_session_timeout_s))
        exit_when_migrated(stores.database)
        listener = stack.enter_context(_listen(settings))
        url = f"http://{settings.host}:{listener.getsockname()[1]}"
        context = Context(
            stores=stores,
            process=this_process(Role.SERVER).model_copy(update={"url": url}),
            blobs=Blobs(settings),
            portal=stack.enter_context(start_blocking_portal()),
            kernels=stack.enter_context(closing(KernelPool(settings, on_kernel_change))),
            planners=stack.enter_context(closing(Planners(settings, on_kernel_change, PlannerGate(stores)))),
            clusters=connect_clusters(Http(settings.cluster_timeout_s), stores.marks),
        )
        listeners.append(Presence(stores.zookeeper, lambda: own_processes(context)).refresh)
        stack.enter_context(closing(BackgroundTasks(context)))
        start_sweeping(context)
        waiters = Waiters(context)
        debugger = stack.enter_context(closing(Debugger(context, waiters)))
        inspector = stack.enter_context(closing(Inspector(context, waiters)))
        server = Server(context, Executor(context), waiters, Feed(context, waiters), debugger, inspector)
        web = _Uvicorn(server)
        # Uvicorn raises the signal again when it has stopped, and the steps in hand must outlast that.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, web.handle_exit)
        freeze_startup_objects()
        log.info("serving", url=url)
        web.run([listener])
        server.executor.finish(settings.shutdown_grace_s)
        log.info("ended")
