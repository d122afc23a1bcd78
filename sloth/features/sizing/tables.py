"""The tables of sizing and the autopilot."""

from datetime import datetime

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sloth.base.columns import Base, Document, Word
from sloth.features.sizing.logic.advice import Cause
from sloth.features.sizing.logic.autopilot import Notes
from sloth.features.sizing.logic.change import Method
from sloth.features.sizing.logic.outcome import Performance, Verdict
from sloth.jobs.spec.size import Size
from sloth.jobs.store.job_tables import OperationRow


class ResizeRow(Base):
    """Written with its operation. Whoever changes it holds the job's row."""

    __tablename__ = "resizes"
    __table_args__ = (Index(None, "job_id", "position"), Index(None, "cluster", "at"))

    operation_id: Mapped[str] = mapped_column(
        ForeignKey("operations.id", ondelete="CASCADE"), primary_key=True
    )
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    position: Mapped[int] = mapped_column(BigInteger)
    at: Mapped[datetime]
    cluster: Mapped[str]
    cause: Mapped[Cause] = mapped_column(Word(Cause))
    method: Mapped[Method] = mapped_column(Word(Method))
    from_size: Mapped[Size] = mapped_column(Document(Size))
    to_size: Mapped[Size] = mapped_column(Document(Size))
    room_taken: Mapped[int] = mapped_column(BigInteger)
    """Slots of a session cluster or MB of any other, which its samples do not show at first."""
    growth: Mapped[float] = mapped_column(Double)
    reasons: Mapped[list[str]] = mapped_column(JSON)
    before: Mapped[Performance | None] = mapped_column(Document(Performance))
    after: Mapped[Performance | None] = mapped_column(Document(Performance))
    verdict: Mapped[Verdict | None] = mapped_column(Word(Verdict))
    verdict_detail: Mapped[str | None]

    operation: Mapped[OperationRow] = relationship(lazy="joined", innerjoin=True)


class PilotRow(Base):
    """What the autopilot remembers of a job."""

    __tablename__ = "pilots"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    serial: Mapped[int] = mapped_column(BigInteger)
    """Of two Workers that have read the same, only one may write."""
    notes: Mapped[Notes] = mapped_column(Document(Notes))
    status: Mapped[str]
    acts_at: Mapped[datetime | None]
    version: Mapped[int]
    """The notes are about this one."""
