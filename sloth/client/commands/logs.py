"""The commands for jobs' logs."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import typer

from sloth import api
from sloth.client.commands.options import JobName
from sloth.client.commands.output import block, warn
from sloth.client.commands.root import command, flag, option
from sloth.client.commands.session import Paging, Session
from sloth.client.errors import InvalidInput
from sloth.client.times import read_time

if TYPE_CHECKING:
    from sloth.client.logs import LogFilters

RUN = option("--run ID", "Only this run, or `latest`. Default: all runs.")

_PAGE = 1000
# What tells a YARN container or a pod from the run's others. A pod's `.N` counts its container's restarts.
_SHORT_NAMES = {
    r"container_\w+_(\d+_\d+)": r"\1",
    r"sloth-[0-9a-f]{32}-taskmanager-(\d+-\d+(?:\.\d+)?)": r"tm-\1",
    r"sloth-[0-9a-f]{32}-[a-z0-9]+-([a-z0-9]{5}(?:\.\d+)?)": r"jm-\1",
}


@dataclass
class Filters:
    search: str | None = option("--search -q TEXT", "Search messages for this text, ignoring case.")
    level: str | None = option("--level NAME", "The lowest level to show: debug, info, warn or error.")
    since: str | None = option("--since TIME", "From this time on, such as 15m, 2d or 2026-01-31T08:00Z.")
    until: str | None = option("--until TIME", "Only before this time. A time with no zone is UTC.")
    run: str | None = RUN
    container: str | None = option("--container NAME", "Only this one of `sloth job containers`.")
    file: str | None = option("--file NAME", "Only this file, such as taskmanager.out.")
    shared: bool = flag("--shared", "Include a session cluster's lines that may be another job's.")

    def fields(self) -> "LogFilters":
        return {
            "q": self.search,
            "level": self.level,
            "since": _moment("--since", self.since),
            "until": _moment("--until", self.until),
            "run": self.run,
            "container": self.container,
            "file": self.file,
            "shared": self.shared or None,
        }


def _moment(name: str, text: str | None) -> datetime | None:
    return None if text is None else read_time(name, text)


@command("job logs")
def show_logs(
    session: Session,
    filters: Filters,
    name: JobName,
    limit: int = option("--limit -n N", "How many of the newest entries to show.", 100, min=1),
    cursor: str | None = option("--cursor TEXT", "Continue from an earlier answer's next_cursor."),
    follow: bool = flag("--follow -f", "Keep printing new entries, until Ctrl-C."),
    context: int = option("--context -C N", "How many entries to show around each match.", 0, min=0, max=200),
    around: str | None = option("--around ID", "Show only this entry and those around it."),
) -> None:
    """Print and search a job's logs, oldest first."""
    if follow and (context or around):
        raise InvalidInput("--follow does not go with --context or --around. Leave one out.")
    if around is not None:
        return _show_around(session, name, around, context or 20)
    if context and session.as_json:
        raise InvalidInput("--json takes --context only with --around. Take an id from the search first.")
    fields = filters.fields()
    page = _newest(session, name, fields, limit, cursor)
    if follow:
        return _follow(session, name, fields, page)
    if session.printed_json(page):
        return None
    for entry in reversed(page.items):
        if context:
            _show_around(session, name, entry.id, context)
            typer.echo("--")
        else:
            _show(entry)
    if not page.items:
        warn("There are none. A Worker collects a line some seconds after it is written.")
    elif page.next_cursor:
        warn(f"These are the newest {len(page.items)}. Raise --limit for more.")
    return None


def _newest(
    session: Session, name: str, fields: "LogFilters", limit: int, cursor: str | None
) -> "api.logs.LogPage":
    page = session.client.search_logs(name, limit=min(limit, _PAGE), cursor=cursor, **fields)
    while page.next_cursor and (missing := limit - len(page.items)):
        more = session.client.search_logs(name, limit=min(missing, _PAGE), cursor=page.next_cursor, **fields)
        if not page.total_is_exact:
            page.total, page.total_is_exact = len(page.items) + more.total, not (cursor or more.next_cursor)
        page.items, page.next_cursor = page.items + more.items, more.next_cursor
    return page


def _follow(session: Session, name: str, fields: "LogFilters", page: "api.logs.LogPage") -> None:
    def show(entry: "api.logs.LogEntry") -> None:
        typer.echo(json.dumps(entry.model_dump(mode="json"))) if session.as_json else _show(entry)

    for entry in reversed(page.items):
        show(entry)
    shown = {entry.id for entry in page.items}
    with suppress(KeyboardInterrupt):
        for entry in session.client.follow_logs(name, page.follow_cursor, **fields):
            if entry.id not in shown:
                show(entry)


def _show_around(session: Session, name: str, entry_id: str, count: int) -> None:
    found = session.client.logs_around(name, entry_id, before=count, after=count)
    if not session.printed_json(found):
        for entry in (*found.before, found.entry, *found.after):
            _show(entry, "> " if entry is found.entry else "  ")


def _short(container: str) -> str:
    for pattern, short in _SHORT_NAMES.items():
        if found := re.fullmatch(pattern, container):
            return found.expand(short)
    return container


def _show(entry: "api.logs.LogEntry", lead: str = "") -> None:
    from sloth.api.base import rfc3339

    where = entry.file if entry.container in entry.file else f"{_short(entry.container)}/{entry.file}"
    level = "GAP" if entry.gap else entry.level.upper()
    block(
        f"{lead}{rfc3339(entry.at)} {level:<5} {where}{' (shared)' if entry.shared else ''}  {entry.message}"
    )


@command("job containers")
def list_containers(session: Session, paging: Paging, name: JobName, run: str | None = RUN) -> None:
    """List the containers whose logs Sloth has for a job."""

    def row(container: "api.logs.LogContainer") -> dict[str, object]:
        return {
            "run": container.run_id,
            "container": container.name,
            "role": container.role,
            "entries": sum(file.entries for file in container.files),
            "last": container.last_at,
            "files": [file.name for file in container.files],
        }

    paging.show(session, session.client.list_log_containers(name, run=run), row)
