"""Collects the files of the containers of a run's application."""

import asyncio
import random
import re
from datetime import datetime, timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sloth.base.clock import monotonic, now
from sloth.base.epoch import to_ms
from sloth.base.errors import TryAgain
from sloth.features.logs.driver import ApplicationLogs
from sloth.features.logs.logic.budget import LAST_WORDS_BYTES, fair_share
from sloth.features.logs.logic.entries import Entry, Source, gap
from sloth.features.logs.logic.positions import File, Position, rolled_from
from sloth.features.logs.logic.reader import Fetched, advance
from sloth.features.logs.service.log_files import Folder, fetch
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.writer import (
    GIVE_UP_S,
    LAST_OFFSET,
    LINGER_S,
    add_containers,
    allowances,
    downloads_of,
    store,
)
from sloth.jobs.driver import Handle
from sloth.jobs.logic.runs import ApplicationState
from sloth.jobs.projects.plain_passwords import passwords_of_runs
from sloth.jobs.projects.secrets import secrets_of_projects
from sloth.jobs.rounds import Site
from sloth.jobs.store.job_tables import RunRow
from sloth.jobs.store.run_tables import LogRunRow

_COLLECTED = re.compile(r"(?!prelaunch\.out)[\w.-]{1,100}\.(log|out|err)")
_MOST_FILES = 12
_ASK_UNPROMPTED = 0.1
"""A new container shows in the JobManager's log, so the cluster is spared most rounds."""

Listed = list[File] | TryAgain | None


class Application:
    """For one visit."""

    def __init__(
        self, site: Site, logs: ApplicationLogs, run: RunRow, project: str, ended: bool, read_since_end: bool
    ) -> None:
        self._clusters, self._stores, self._logs = site.clusters, site.stores, logs
        self._run, self._project, self._ended = run, project, ended
        self._owner = f"run:{run.id}"
        self._id = run.application_id or ""
        self._read_since_end = read_since_end
        terminating = run.application is not None and run.application.state is ApplicationState.TERMINATING
        self._hurried = terminating and not read_since_end
        """The Admin is waiting for this reading to end the application."""
        self._complete = True
        self._eventful = ended or self._hurried or run.started_at is None

    async def collect(self) -> bool:
        """Whether every file has been read for the last time."""
        try:
            if not self._id and not await self._find_by_tag():
                return self._ended
            known = await self._read_all(set())
            if self._eventful or not known or random.random() < _ASK_UNPROMPTED:
                await asyncio.to_thread(self._note, *await self._logs.containers(self._id))
                while len(more := await self._read_all(known)) > len(known):
                    known = more
            if self._hurried and self._complete:
                await asyncio.to_thread(self._release)
        except TryAgain:
            if not self._waited_enough(self._run.dead_at):
                raise
        return self._ended and all(row.finished for row in await asyncio.to_thread(self._containers))

    def _release(self) -> None:
        with self._stores.database.write() as session:
            session.execute(update(LogRunRow).filter_by(run_id=self._run.id).values(seen_dead_at=now()))

    async def _find_by_tag(self) -> bool:
        """An application that ends before Flink comes up is never recorded as the run's."""
        if self._run.application:
            driver = self._clusters.get(self._run.cluster, self._run.cluster_row.spec)
            handle = Handle(tag=self._run.application.tag, user=self._run.hadoop_user)
            found = await driver.application(handle, monotonic())
            self._id = found.id if found else ""
        return bool(self._id)

    def _containers(self) -> list[LogContainerRow]:
        with self._stores.database.read() as session:
            return list(session.scalars(select(LogContainerRow).filter_by(owner=self._owner)))

    def _add(self, session: Session, addresses: dict[str, str]) -> None:
        add_containers(session, self._run.id, addresses)

    def _note(self, jobmanagers: dict[str, str], live: dict[str, str] | None) -> None:
        known = {row.name: row for row in self._containers()}
        new = {name: at for name, at in (jobmanagers | (live or {})).items() if name not in known}
        changed = [
            name for name, row in known.items() if live is not None and (name in live) == bool(row.gone_at)
        ]
        if new or changed:
            with self._stores.database.write() as session:
                self._add(session, new)
                for name in changed:
                    row = session.get_one(LogContainerRow, (self._owner, name))
                    if name in (live or {}):
                        # A cluster whose manager has just restarted lists none for a while.
                        row.gone_at, row.finished = None, False
                    else:
                        row.gone_at = now()

    def _folder(self, row: LogContainerRow) -> Folder:
        return self._logs.log_folder(downloads_of(self._clusters), row.name, row.address)

    async def _list(self, row: LogContainerRow) -> Listed:
        try:
            return await self._folder(row).files()
        except TryAgain as silence:
            return silence

    async def _read_all(self, done: set[str]) -> set[str]:
        """Gives the containers that are known."""
        known = await asyncio.to_thread(self._containers)
        rows = [row for row in known if not row.finished and row.name not in done]
        listings = await asyncio.gather(*map(self._list, rows))
        backlog = [
            abs(file.size - row.positions.get(file.name, Position()).offset)
            for row, files in zip(rows, listings, strict=True)
            for file in _collected(files)
        ]
        allowed = await asyncio.to_thread(self._allowance) if any(backlog) else 0
        most_bytes = max(fair_share(backlog, allowed), LAST_WORDS_BYTES)
        for row, files in zip(rows, listings, strict=True):
            # One node that does not answer must not keep the others' files waiting.
            try:
                await self._read(row, files, most_bytes)
            except TryAgain:
                self._complete = False
        return {row.name for row in known}

    def _allowance(self) -> int:
        with self._stores.database.read() as session:
            return allowances(self._stores, session, [self._run.job_id])[self._run.job_id]

    def _waited_enough(self, since: datetime | None) -> bool:
        return since is not None and now() - since > timedelta(seconds=GIVE_UP_S)

    async def _read(self, row: LogContainerRow, files: Listed, most_bytes: int) -> None:
        ended = self._ended or (
            row.gone_at is not None and now() - row.gone_at > timedelta(seconds=3 * LINGER_S)
        )
        try:
            if isinstance(files, TryAgain):
                raise files
            fetched = [
                await self._fetch(row, file, files or [], most_bytes)
                for file in _collected(files)
                if row.positions.get(file.name, Position()).has_news(
                    file.size, to_ms(now()), ended or self._hurried
                )
            ]
        except TryAgain as silence:
            self._eventful, self._complete = True, False
            if self._waited_enough(row.gone_at or self._run.dead_at):
                await asyncio.to_thread(self._give_up, row, silence.detail)
            return
        if ended and files is None:
            cause = "Its node does not have them, as when the cluster has aggregated or deleted them."
            await asyncio.to_thread(self._give_up, row, cause)
        elif fetched or ended:
            await self._take(row, fetched, ended)

    async def _fetch(self, row: LogContainerRow, file: File, beside: list[File], most_bytes: int) -> Fetched:
        position = row.positions.get(file.name)
        fetched = await fetch(self._folder(row), file, position or Position(), most_bytes)
        if position is None and rolled_from(file.name, beside):
            return Fetched(file, fetched.tail, skipped_files=True)
        return fetched

    def _parse(
        self, row: LogContainerRow, fetched: list[Fetched], ended: bool
    ) -> dict[str, tuple[list[Entry], Position]]:
        # Read after the files were, so that it has every secret that they can hold.
        with self._stores.database.read() as session:
            plain = passwords_of_runs(session, [self._run.id])
            secrets = secrets_of_projects(session, self._stores.vault, [self._project], plain)
        return {
            each.file.name: advance(
                row.positions.get(each.file.name, Position()),
                each,
                secrets,
                to_ms(now()),
                ended,
                self._hurried,
            )
            for each in fetched
        }

    async def _take(self, row: LogContainerRow, fetched: list[Fetched], ended: bool) -> None:
        parsed = await asyncio.to_thread(self._parse, row, fetched, ended)
        said = parsed["jobmanager.log"][0] if "jobmanager.log" in parsed else []
        named = await self._logs.announced_containers(self._id, (entry.message for entry in said))
        self._eventful |= bool(named) or any(entry.gap for entry in said)
        batch = {self._source(row, name): entries for name, (entries, _) in parsed.items()}
        positions = {name: position for name, (_, position) in parsed.items()}
        await asyncio.to_thread(
            store, self._stores, row, batch, positions, ended, lambda session: self._add(session, named)
        )

    def _give_up(self, row: LogContainerRow, cause: str) -> None:
        file = next((name for name in row.positions if name.endswith(".log")), "container.log")
        lost = f"The last lines of {row.name}"
        if self._read_since_end and row.positions:
            lost = f"What {row.name} wrote after the run had ended"
        marker = gap(LAST_OFFSET, to_ms(now()), f"{lost} could not be read. {cause}")
        store(self._stores, row, {self._source(row, file): [marker]}, {}, finished=True)

    def _source(self, row: LogContainerRow, file: str) -> Source:
        return Source(self._run.job_id, self._run.id, row.name, file)


def _collected(files: Listed) -> list[File]:
    wanted = [file for file in files if _COLLECTED.fullmatch(file.name)] if isinstance(files, list) else []
    return sorted(wanted, key=lambda file: ("manager." not in file.name, file.name))[:_MOST_FILES]
