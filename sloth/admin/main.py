"""`sloth admin`: stands by, connected and ready, and leads when nobody else does."""

import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog

from sloth.admin.health import serving_health
from sloth.admin.loop import Loop as EventLoop
from sloth.admin.records import Among, headings
from sloth.admin.term import CONTROL_LOOPS, OTHER_LOOPS, Loop, lead
from sloth.api.platform import Process
from sloth.base.clock import new_event, run_loop, sleep
from sloth.base.enums import Role
from sloth.base.errors import TryAgain
from sloth.base.http import Http, load_ahead
from sloth.base.interpreter import freeze_startup_objects
from sloth.base.logging import configure_logs
from sloth.base.schema import exit_when_migrated
from sloth.base.settings import Settings
from sloth.base.zookeeper import CLAIMS, ELECTION, LOCKS, WAKE_ADMIN
from sloth.drivers.registry import connect_clusters
from sloth.jobs.driver import Clusters
from sloth.jobs.election import Deposed, Term, holds_node, resign, stand
from sloth.jobs.leader import Leader
from sloth.jobs.processes import Presence, this_process
from sloth.jobs.store.record import read_jobs
from sloth.jobs.store.steady_jobs import steady_jobs
from sloth.jobs.stores import Stores, connect_stores

log = structlog.get_logger()


class Admin:
    def __init__(self, stores: Stores, connect: Callable[[], Clusters], loops: Sequence[Loop]) -> None:
        """`connect` is called for each term, which has an event loop of its own."""
        self._stores, self._connect, self._loops = stores, connect, loops
        self._process = this_process(Role.ADMIN)
        self._term: Term | None = None
        self._wake_leader: Callable[[], None] = lambda: None
        self._election_changed = new_event()
        self._ending = False
        self._presence = Presence(stores.zookeeper, self._describe)
        stores.zookeeper.follow([ELECTION], self._on_election)
        stores.zookeeper.follow([LOCKS, CLAIMS, WAKE_ADMIN], lambda: self._wake_leader())

    def _describe(self) -> list[Process]:
        leading = self._term is not None and not self._term.over.is_set()
        return [self._process.model_copy(update={"leader": leading})]

    def _on_election(self) -> None:
        if term := self._term:
            try:
                still_leading = holds_node(self._stores)
            except TryAgain:
                # While the connection is suspended, another Admin may already lead.
                still_leading = False
            if not still_leading:
                term.over.set()
        self._election_changed.set()

    def run(self) -> None:
        while not self._ending:
            self._election_changed.clear()
            try:
                if term := stand(self._stores, f"{self._process.host}:{self._process.pid}"):
                    self._serve(term)
                    continue
            except (TryAgain, Deposed) as obstacle:
                log.warning("cannot lead at the moment", cause=str(obstacle))
                # An Admin that is cut off from SQL must not keep the lead from one that is not.
                with suppress(TryAgain):
                    resign(self._stores)
                sleep(0.5)
            self._election_changed.wait(1)

    def _serve(self, term: Term) -> None:
        self._term = term
        if self._ending:
            return
        log.info("leading", epoch=term.epoch)
        self._presence.refresh()
        try:
            run_loop(self._lead(term), EventLoop)
        finally:
            term.over.set()
            self._term = None
            self._presence.refresh()
            log.info("no longer leading", epoch=term.epoch)

    async def _lead(self, term: Term) -> None:
        leader = Leader(term, self._connect())
        self._wake_leader = leader.jobs_changed.set
        await lead(leader, self._loops)

    def end(self) -> None:
        """Hand over at once. What is still being written is fenced, so there is nothing to wait for."""
        self._ending = True
        if term := self._term:
            term.over.set()
        self._election_changed.set()
        with suppress(TryAgain):
            resign(self._stores)


def _get_ready(stores: Stores) -> None:
    """Otherwise a standby would spend the first moments of its lead loading code and compiling queries."""
    load_ahead()
    with suppress(TryAgain), stores.database.read() as session:
        read_jobs(session, [each.job_id for each in headings(session, Among.WATCHED)][:10] or [""])
        steady_jobs(session, [""])


def run_admin(settings: Settings) -> None:
    configure_logs(Role.ADMIN, settings.log_level, settings.log_format)
    with connect_stores(settings, settings.admin_session_timeout_s) as stores, serving_health(stores):
        exit_when_migrated(stores.database)
        _get_ready(stores)
        freeze_startup_objects()
        admin = Admin(
            stores,
            lambda: connect_clusters(Http(settings.cluster_timeout_s), stores.marks),
            [*CONTROL_LOOPS, *OTHER_LOOPS],
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: threading.Thread(target=admin.end).start())
        log.info("standing by")
        admin.run()
