"""The Workers' round and the Admin's loop for a run's consoles, against a stand-in for the driver."""

import asyncio
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select, update

from sloth.base.clock import now
from sloth.base.errors import Code, TryAgain
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.features.logs.logic.console import Line, Output, size_of
from sloth.features.logs.logic.entries import Query
from sloth.features.logs.service import log_store
from sloth.features.logs.service.interface import Shipped
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.dying_containers import keep_last_lines
from sloth.features.logs.tasks.rounds import subjects, visit
from sloth.jobs.rounds import Site
from sloth.jobs.store.job_tables import JobRow, RunRow
from sloth.jobs.store.platform import marks
from sloth.jobs.store.runs import add_application, new_run
from tests.support.rows import add_job

APPLICATION = "ads/orders"


@dataclass(frozen=True)
class Console:
    logs: dict
    name: str
    has_ended: bool = False
    application_id: str = APPLICATION
    role: str = "taskmanager"

    def _lines(self, since_ns):
        if self.name not in self.logs:
            raise TryAgain(Code.CLUSTER_UNREACHABLE, "It is gone.")
        lines = (Line((n + 1) * 10**9, f"{text}\n".encode()) for n, text in enumerate(self.logs[self.name]))
        return [line for line in lines if line.at_ns >= since_ns]

    async def read(self, since_ns, most_bytes, last_lines=None):
        lines = self._lines(since_ns)[-(last_lines or 0) :]
        fitting = most_bytes // size_of(lines[:1])
        return Output(lines[:fitting], len(lines) > fitting)

    async def follow(self, since_ns, within_s):
        for line in self._lines(since_ns):
            yield line

    async def is_unchanged(self):
        return True


class Cluster:
    def __init__(self, database, home):
        self.logs, self.listener, self.job_id = {}, None, add_job(database)
        with database.write() as session:
            job = session.get(JobRow, self.job_id)
            run = new_run(session, job, job.latest)
            run.dedicated, run.sent_at, add_application(marks(session), run).handle = True, now(), APPLICATION
        settings = Settings(home=home)
        self.stores = SimpleNamespace(settings=settings, database=database, vault=Vault(settings))

    def get(self, name, spec):
        return self

    async def consoles(self, application_id):
        return [Console(self.logs, name) for name in self.logs]

    @contextmanager
    def telling_of_ends(self, listener):
        self.listener = listener
        yield

    def make_round(self):
        with self.stores.database.read() as session:
            due = subjects(session)
        for subject in due:
            asyncio.run(visit(Site(self.stores, self), subject))
        return due

    def tell_the_admin(self, consoles, saved):
        def finished():
            with self.stores.database.read() as session:
                return session.scalar(select(func.count()).where(LogContainerRow.finished))

        leader = SimpleNamespace(
            **vars(self.stores),
            stores=self.stores,
            clusters=self,
            cluster_rows={"main": SimpleNamespace(spec=None)},
            aside=asyncio.to_thread,
            carrying_on=lambda *_, **__: nullcontext(),
        )

        async def lead():
            loop = asyncio.create_task(keep_last_lines(leader))
            await asyncio.sleep(0)
            for console in consoles:
                self.listener(console)
            async with asyncio.timeout(120):
                while not loop.done() and await asyncio.to_thread(finished) < saved:
                    await asyncio.sleep(0.05)
            assert loop.cancel(), loop.exception()

        asyncio.run(lead())

    def stored(self, container):
        store = log_store(self.stores.settings, self.stores.database)
        found = store.search(Query(self.job_id, container=container), Shipped(), None, False, 10**5)
        return ["GAP" if each.entry.gap else each.entry.message for each in found]


@pytest.fixture
def cluster(database, tmp_path):
    return Cluster(database, tmp_path)


def test_the_last_lines_of_two_hundred_pods_that_go_at_once_are_saved_and_those_of_a_flood_too(cluster):
    cluster.logs |= {f"pod{n}": ["one", "two"] for n in range(200)}
    cluster.logs["flood"] = [f"{n:01000}" for n in range(5000)]
    dying = [Console(cluster.logs, name, has_ended=n % 2 == 1) for n, name in enumerate(cluster.logs)]
    foreign = Console(cluster.logs, "pod0", application_id="other/orders")

    cluster.tell_the_admin([*dying, foreign, replace(dying[-1], has_ended=True)], saved=201)

    assert {tuple(cluster.stored(f"pod{n}")) for n in range(0, 200, 33)} == {("one", "two")}
    flood = cluster.stored("flood")
    assert (flood[0], int(flood[-1]), len(flood) < 2100) == ("GAP", 4999, True)


def test_the_admin_goes_on_where_a_worker_left_off_and_a_pod_that_it_missed_ends_in_a_gap(cluster):
    cluster.logs |= {"saved": ["a", "b", "c"], "missed": ["a", "b", "c"]}
    cluster.make_round()
    cluster.logs["saved"].append("d")
    cluster.tell_the_admin([Console(cluster.logs, "saved")], saved=1)
    cluster.logs.clear()
    cluster.make_round()
    with cluster.stores.database.write() as session:
        session.execute(update(RunRow).values(dead_at=now() - timedelta(minutes=1)))
        session.execute(update(LogContainerRow).values(gone_at=now() - timedelta(minutes=2)))
    cluster.make_round()

    assert (cluster.stored("saved"), cluster.stored("missed")) == (list("abcd"), ["a", "b", "GAP"])
    assert cluster.make_round() == []
