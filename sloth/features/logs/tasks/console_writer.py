"""Stores what was read of one container's console. Workers and the Admin may do so at the same time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from sloth.base.clock import now
from sloth.base.epoch import to_ms
from sloth.features.logs.logic.budget import newest_within
from sloth.features.logs.logic.console import Output, advance
from sloth.features.logs.logic.entries import Source, gap
from sloth.features.logs.logic.parser import Growth
from sloth.features.logs.logic.positions import Cursor, Position
from sloth.features.logs.service.interface import Overtaken
from sloth.features.logs.tables import LogContainerRow
from sloth.features.logs.tasks.writer import LAST_OFFSET, add_containers, store
from sloth.jobs.projects.plain_passwords import passwords_of_runs
from sloth.jobs.projects.secrets import secrets_of_projects
from sloth.jobs.stores import Stores

_POSITION = "console"
_TRIES = 3


def position_in(row: LogContainerRow | None) -> Position:
    return row.positions.get(_POSITION, Position()) if row else Position()


@dataclass(frozen=True)
class ConsoleWriter:
    stores: Stores
    project: str
    job_id: str
    run_id: str
    container: str
    role: str

    def take(
        self,
        output: Output,
        growth: Growth,
        most_bytes: int,
        change: Callable[[Cursor], Cursor] | None = None,
    ) -> Position | None:
        """The new position, or None if the container has been read for the last time."""
        for _ in range(_TRIES - 1):
            with suppress(Overtaken):
                return self._take(output, growth, most_bytes, change)
        return self._take(output, growth, most_bytes, change)

    def _take(
        self, output: Output, growth: Growth, most_bytes: int, change: Callable[[Cursor], Cursor] | None
    ) -> Position | None:
        owner = f"run:{self.run_id}"
        # Read after the lines were, so that it has every secret that they can hold.
        with self.stores.database.read() as session:
            known = session.get(LogContainerRow, (owner, self.container))
            plain = passwords_of_runs(session, [self.run_id])
            secrets = secrets_of_projects(session, self.stores.vault, [self.project], plain)
        if known and known.finished:
            return None
        taken = advance(before := position_in(known), output, secrets, to_ms(now()), growth)
        after, ended = taken.position, growth is Growth.ENDED
        if change:
            after = replace(after, cursor=change(after.cursor or Cursor()))
        if after != before or ended or not known:
            batch = {
                self._source("log"): newest_within(taken.logged, most_bytes),
                self._source("out"): newest_within(taken.printed, most_bytes),
            }
            store(
                self.stores,
                known or LogContainerRow(owner=owner, name=self.container, positions={}, revision=0),
                batch,
                {_POSITION: after},
                ended,
                lambda session: add_containers(session, self.run_id, {self.container: self.role}),
            )
        return None if ended else after

    def give_up(self, row: LogContainerRow, cause: str) -> None:
        marker = gap(
            LAST_OFFSET, to_ms(now()), f"The last lines of {self.container} could not be read. {cause}"
        )
        store(self.stores, row, {self._source("log"): [marker]}, {}, finished=True)

    def _source(self, ending: str) -> Source:
        return Source(self.job_id, self.run_id, self.container, f"{self.role}.{ending}")
