"""The leading Admin's loop that saves the last lines of containers whose logs go with them.

Flink deletes a dead TaskManager's pod at once, and its log is gone about a second later. Only the Admin hears of that
in time, so it reads the lines itself, and stores them when it has nothing more urgent to do.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from sloth.base.batches import batches
from sloth.base.errors import TryAgain
from sloth.features.logs.driver import Console, ConsoleLogs
from sloth.features.logs.logic.budget import LAST_WORDS_BYTES
from sloth.features.logs.logic.console import Output, since_ns
from sloth.features.logs.logic.parser import Growth
from sloth.features.logs.logic.positions import Cursor
from sloth.features.logs.service.console_reads import read_all
from sloth.features.logs.service.console_stream import ConsoleStream
from sloth.features.logs.service.interface import Overtaken
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.console_writer import ConsoleWriter, position_in
from sloth.jobs.leader import Leader, Signal
from sloth.jobs.store.job_tables import ApplicationRow, JobRow, RunRow
from sloth.jobs.store.run_tables import LogRunRow

_MOST_CONTAINERS = 500
"""Any more at once keep what the Workers have read of them, and a gap."""
_SHARED_BYTES, _MOST_BYTES_EACH = 2**24, 2**21
_LONGEST_FOLLOW_S = 120
_END_AWAITED_S, _END_POLL_S = 10, 0.05
_BATCH = 200

_Key = tuple[str, str, str]
"""The cluster, the application and the container."""


async def keep_last_lines(leader: Leader) -> None:
    await DyingContainers(leader).run()


class DyingContainers:
    def __init__(self, leader: Leader) -> None:
        self._leader = leader
        self._heard: dict[_Key, Console] = {}
        self._saving: set[_Key] = set()
        self._news = Signal()
        self._listening: dict[str, tuple[object, ExitStack]] = {}
        self._storing = asyncio.Semaphore(1)

    async def run(self) -> None:
        leader = self._leader
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    with leader.carrying_on("saving the logs of containers that end"):
                        self._listen()
                        if due := {k: each for k, each in self._heard.items() if k not in self._saving}:
                            self._heard = {k: each for k, each in self._heard.items() if k not in due}
                            for key, writer, cursor in await asyncio.to_thread(self._owners, due):
                                if len(self._saving) < _MOST_CONTAINERS:
                                    self._saving.add(key)
                                    tasks.create_task(self._save(key, due[key], writer, cursor))
                    await self._news.wait(leader.settings.poll_interval_s)
        finally:
            for _, listening in self._listening.values():
                listening.close()

    def _listen(self) -> None:
        leader = self._leader
        drivers = {
            name: leader.clusters.get(name, row.spec)
            for name, row in leader.cluster_rows.items()
            if name not in leader.settings.log_shipped_clusters
        }
        for name in [name for name, (known, _) in self._listening.items() if drivers.get(name) is not known]:
            self._listening.pop(name)[1].close()
        for name, driver in drivers.items():
            if name not in self._listening and isinstance(driver, ConsoleLogs):
                self._listening[name] = driver, (listening := ExitStack())
                listening.enter_context(driver.telling_of_ends(partial(self._hear, name)))

    def _hear(self, cluster: str, console: Console) -> None:
        if len(self._heard) < 2 * _MOST_CONTAINERS:
            self._heard[cluster, console.application_id, console.name] = console
            self._news.set()

    def _owners(self, due: dict[_Key, Console]) -> list[tuple[_Key, ConsoleWriter, Cursor | None]]:
        """Of those containers that belong to a run, and have not been read for the last time."""
        names = defaultdict(list)
        for cluster, application_id, name in due:
            names[cluster, application_id].append(name)
        runs = (
            select(ApplicationRow.cluster, ApplicationRow.handle, JobRow.project, RunRow.job_id, RunRow.id)
            .select_from(LogRunRow)
            .join(RunRow, RunRow.id == LogRunRow.run_id)
            .join(JobRow, JobRow.id == RunRow.job_id)
            .join(ApplicationRow, ApplicationRow.run_id == RunRow.id)
            .where(LogRunRow.closed_at.is_(None), ~LogRunRow.files_read)
        )
        found, stores = [], self._leader.stores
        with stores.database.read() as session:
            for batch in batches([application_id for _, application_id in names], _BATCH):
                for run in session.execute(runs.where(ApplicationRow.handle.in_(batch))).all():
                    own = names.get((run.cluster, run.handle), [])
                    rows = self._rows(session, run.id, own)
                    for name in own:
                        if not (name in rows and rows[name].finished):
                            key = run.cluster, run.handle, name
                            writer = ConsoleWriter(
                                stores, run.project, run.job_id, run.id, name, due[key].role
                            )
                            found.append((key, writer, position_in(rows.get(name)).cursor))
        return found

    @staticmethod
    def _rows(session: Session, run_id: str, names: Sequence[str]) -> dict[str, LogContainerRow]:
        rows = select(LogContainerRow).filter_by(owner=f"run:{run_id}").where(LogContainerRow.name.in_(names))
        return {row.name: row for row in session.scalars(rows)}

    def _share(self) -> int:
        return max(min(_SHARED_BYTES // max(len(self._saving), 1), _MOST_BYTES_EACH), LAST_WORDS_BYTES)

    async def _save(self, key: _Key, console: Console, writer: ConsoleWriter, cursor: Cursor | None) -> None:
        try:
            # A container that cannot be read gets a gap from a Worker.
            with (
                self._leader.carrying_on("saving a log", container=console.name),
                suppress(TryAgain, Overtaken),
            ):
                output, growth = await self._read(key, console, cursor)
                async with self._storing:
                    await self._leader.aside(writer.take, output, growth, _MOST_BYTES_EACH)
        finally:
            self._saving.discard(key)
            self._news.set()

    async def _read(self, key: _Key, console: Console, cursor: Cursor | None) -> tuple[Output, Growth]:
        if console.has_ended:
            return await read_all(console, cursor, self._share()), Growth.ENDED
        stream = ConsoleStream(self._share)
        if await stream.fill(console.follow(since_ns(cursor), _LONGEST_FOLLOW_S)):
            return Output(stream.lines), Growth.ENDED
        # It may write too much to be followed. Storing can take longer than its log lasts, so its end comes first.
        with suppress(TimeoutError, TryAgain):
            async with asyncio.timeout(_END_AWAITED_S):
                while not (ended := self._heard.pop(key, None)) or not ended.has_ended:
                    await asyncio.sleep(_END_POLL_S)
                return await read_all(ended, cursor, self._share()), Growth.ENDED
        return Output(stream.lines), Growth.GROWING
