"""The tables of jobs' logs: how far they are collected, and the embedded store."""

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, Index, LargeBinary, text
from sqlalchemy.orm import Mapped, mapped_column

from sloth.base.columns import Base, Document
from sloth.features.logs.logic.positions import Position


class LogContainerRow(Base):
    """A container of a run's application, or a process of a session cluster."""

    __tablename__ = "log_containers"

    owner: Mapped[str] = mapped_column(primary_key=True)
    """The subject of the round that reads it."""
    name: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]
    """Its NodeManager's. A console needs none, and has its role here."""
    positions: Mapped[dict[str, Position]] = mapped_column(Document(dict[str, Position]), default=dict)
    """By file."""
    revision: Mapped[int] = mapped_column(default=0)
    """Raised and checked by each write, so that of two Workers who read the same bytes only one stores them."""
    gone_at: Mapped[datetime | None]
    finished: Mapped[bool] = mapped_column(default=False)


class LogHeadRow(Base):
    __tablename__ = "log_heads"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    serial: Mapped[int] = mapped_column(BigInteger, default=0)
    """Of the job's newest embedded entry. Serials become visible in order, so a follower misses none."""
    spent_until_ms: Mapped[int] = mapped_column(BigInteger, default=0)
    """The job's budget is what its rate has earned since."""


class LogChunkRow(Base):
    """Entries of one source. `logic/chunks.py` has the format."""

    __tablename__ = "log_chunks"
    __table_args__ = (
        Index(None, "job_id", "last_ms", "last_serial", "size_bytes"),
        Index(None, "job_id", "first_ms", "last_serial"),
        Index(None, "last_ms"),
        Index(
            "log_chunks_to_extend",
            "job_id",
            "run_id",
            "container",
            "file",
            sqlite_where=text("is_open"),
            postgresql_where=text("is_open"),
        ),
    )

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    last_serial: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    first_serial: Mapped[int] = mapped_column(BigInteger)
    run_id: Mapped[str]
    container: Mapped[str]
    file: Mapped[str]
    first_ms: Mapped[int] = mapped_column(BigInteger)
    last_ms: Mapped[int] = mapped_column(BigInteger)
    worst_rank: Mapped[int]
    entries: Mapped[int]
    size_bytes: Mapped[int]
    is_open: Mapped[bool]
    # SQLite reads a row from its start, so the large columns come last.
    shapes: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)
    words: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)
    body: Mapped[bytes] = mapped_column(LargeBinary)
