"""Requests and answers about jobs' logs."""

from sloth.api.base import Answer, Open, Time
from sloth.features.logs.logic.entries import Level


class LogEntry(Answer):
    id: str
    at: Time
    level: Open[Level]
    message: str
    """With its stack trace, and with secrets masked."""
    run_id: str
    container: str
    """`submission`, a YARN container, a pod, or a process of a session cluster."""
    file: str
    gap: bool
    """Sloth wrote it, in place of lines that are missing."""
    shared: bool
    """A session cluster wrote it without naming a job, so it may be another job's. Given only on request."""


class LogPage(Answer):
    items: list[LogEntry]
    next_cursor: str | None
    total: int
    total_is_exact: bool
    """Otherwise there are at least `total`: a search stops once it has filled its page."""
    follow_cursor: str
    """For `/logs/follow`, which then gives what is stored from now on."""


class NewLogEntries(Answer):
    items: list[LogEntry]
    """In the order in which they were stored."""
    follow_cursor: str


class LogSurroundings(Answer):
    before: list[LogEntry]
    entry: LogEntry
    after: list[LogEntry]
    """Like `before`, oldest first and from the entry's own file."""


class LogFile(Answer):
    name: str
    entries: int
    size_bytes: int
    """What it counts for in retention."""


class LogContainer(Answer):
    run_id: str
    name: str
    role: str
    """`submission`, `jobmanager`, `taskmanager`, or `unknown` for a container in which Flink never began."""
    files: list[LogFile]
    first_at: Time
    last_at: Time
