"""Collects the consoles of a run's containers. `dying_containers.py` has the Admin's part."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import select, update

from sloth.base.clock import monotonic, now
from sloth.base.epoch import to_ms
from sloth.base.errors import TryAgain
from sloth.features.logs.driver import Console, ConsoleLogs
from sloth.features.logs.logic.budget import LAST_WORDS_BYTES
from sloth.features.logs.logic.console import Output, nears_rotation
from sloth.features.logs.logic.parser import Growth
from sloth.features.logs.logic.positions import Position
from sloth.features.logs.service.console_reads import read_all, read_if_little
from sloth.features.logs.service.interface import Overtaken
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.console_writer import ConsoleWriter, position_in
from sloth.features.logs.tasks.rotation import follow_through_rotation
from sloth.features.logs.tasks.writer import GIVE_UP_S, add_containers, allowances
from sloth.jobs.driver import Handle
from sloth.jobs.logic.runs import ApplicationState
from sloth.jobs.rounds import Site
from sloth.jobs.store.job_tables import RunRow
from sloth.jobs.store.run_tables import LogRunRow

_AT_ONCE = 16
_ADMINS_TURN_S = 60
"""How long the Admin may take to store the last lines of a container that is gone."""


class Consoles:
    """For one visit."""

    def __init__(
        self, site: Site, logs: ConsoleLogs, run: RunRow, project: str, ended: bool, read_since_end: bool
    ) -> None:
        self._clusters, self._stores, self._logs = site.clusters, site.stores, logs
        self._run, self._project, self._ended = run, project, ended
        terminating = run.application is not None and run.application.state is ApplicationState.TERMINATING
        self._hurried = terminating and not read_since_end
        """The Admin may be waiting for this reading to end the application."""
        self._is_last = ended and (not terminating or _is_past(run.dead_at, GIVE_UP_S))
        """What still runs is no longer the run's."""
        self._complete = True
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def collect(self) -> bool:
        """Whether every console has been read for the last time."""
        try:
            consoles = await self._list()
        except TryAgain:
            if not _is_past(self._run.dead_at, GIVE_UP_S):
                raise
            consoles = []
        rows = await asyncio.to_thread(self._note, consoles)
        due = [
            (console, position)
            for console in consoles
            if not rows[console.name].finished
            and not _is_followed(position := position_in(rows[console.name]))
        ]
        done = await asyncio.gather(*(self._read(*each, None) for each in due))
        if busy := [each for each, is_done in zip(due, done, strict=True) if not is_done]:
            share = max(await asyncio.to_thread(self._allowance) // len(busy), LAST_WORDS_BYTES)
            await asyncio.gather(*(self._read(*each, share) for each in busy))
        if self._hurried and self._complete:
            await asyncio.to_thread(self._release)
        return self._is_last and all(row.finished for row in await asyncio.to_thread(self._containers))

    async def _list(self) -> Sequence[Console]:
        if not (application_id := self._run.application_id) and self._run.application:
            driver = self._clusters.get(self._run.cluster, self._run.cluster_row.spec)
            handle = Handle(tag=self._run.application.tag, user=self._run.hadoop_user)
            found = await driver.application(handle, monotonic())
            application_id = found.id if found else None
        return await self._logs.consoles(application_id) if application_id else []

    def _containers(self) -> list[LogContainerRow]:
        with self._stores.database.read() as session:
            return list(session.scalars(select(LogContainerRow).filter_by(owner=f"run:{self._run.id}")))

    def _note(self, consoles: Sequence[Console]) -> dict[str, LogContainerRow]:
        """A container has its row before it is read, so that a gap tells of one that goes unread."""
        listed, rows = {each.name: each.role for each in consoles}, self._containers()
        missing = [row for row in rows if not (row.finished or row.name in listed)]
        if (gone := [row.name for row in missing if not row.gone_at]) or listed.keys() - {
            r.name for r in rows
        }:
            with self._stores.database.write() as session:
                add_containers(session, self._run.id, listed)
                own = update(LogContainerRow).filter_by(owner=f"run:{self._run.id}")
                session.execute(own.where(LogContainerRow.name.in_(gone)).values(gone_at=now()))
            rows = self._containers()
        for row in missing:
            if _is_past(row.gone_at, _ADMINS_TURN_S) and not _is_followed(position_in(row)):
                with suppress(Overtaken):
                    self._writer(row.name, row.address).give_up(row, "Its log went with it.")
        return {row.name: row for row in rows}

    async def _read(self, console: Console, position: Position, most_bytes: int | None) -> bool:
        """Without `most_bytes` it reads only a console with little that is new, and says whether this is one."""
        writer, output = self._writer(console.name, console.role), None
        # One node that does not answer must not keep the others' containers waiting.
        async with self._turns:
            try:
                if most_bytes:
                    output = await read_all(console, position.cursor, most_bytes)
                else:
                    output = await read_if_little(console, position.cursor)
            except TryAgain as silence:
                self._complete = False
                if _is_past(self._run.dead_at, GIVE_UP_S):
                    await asyncio.to_thread(self._give_up, writer, silence.detail)
                return True
            if output:
                await self._take(console, writer, position, output, most_bytes or LAST_WORDS_BYTES)
        return output is not None

    async def _take(
        self, console: Console, writer: ConsoleWriter, before: Position, output: Output, most_bytes: int
    ) -> None:
        ended = console.has_ended or self._is_last
        growth = Growth.ENDED if ended else Growth.QUIET if self._hurried else Growth.GROWING
        after = await asyncio.to_thread(writer.take, output, growth, most_bytes)
        if after and not output.is_cut and not self._run.dead_at and nears_rotation(before, after):
            follow_through_rotation(console, writer, after)

    def _give_up(self, writer: ConsoleWriter, cause: str) -> None:
        for row in self._containers():
            if row.name == writer.container and not row.finished:
                writer.give_up(row, cause)

    def _writer(self, container: str, role: str) -> ConsoleWriter:
        return ConsoleWriter(self._stores, self._project, self._run.job_id, self._run.id, container, role)

    def _allowance(self) -> int:
        with self._stores.database.read() as session:
            return allowances(self._stores, session, [self._run.job_id])[self._run.job_id]

    def _release(self) -> None:
        with self._stores.database.write() as session:
            session.execute(update(LogRunRow).filter_by(run_id=self._run.id).values(seen_dead_at=now()))


def _is_past(since: datetime | None, seconds: float) -> bool:
    return since is not None and now() - since > timedelta(seconds=seconds)


def _is_followed(position: Position) -> bool:
    return position.cursor is not None and position.cursor.followed_until_ms > to_ms(now())
