"""What a version would do to the state that a job has."""

from enum import StrEnum

from sloth.api.base import Answer, Open


class Verdict(StrEnum):
    KEEPS_STATE = "keeps_state"
    LOSES_STATE = "loses_state"
    UNKNOWN = "unknown"


class Fate(StrEnum):
    KEPT = "kept"
    NEW = "new"
    DROPPED = "dropped"
    CHANGED = "changed"


class OperatorPlan(Answer):
    name: str
    line: int | None
    """In the new script, or in the old one if it is `dropped`. Null for a JAR job."""
    state: Open[Fate]
    """A `changed` operator starts empty, like a `new` one, and its old state is lost."""
    why: str
    uncertain: bool = False
    """Sloth cannot tell whether its state fits. It is `changed`, unless `allow_unknown_state` has kept it."""


class Note(Answer):
    line: int | None
    message: str


class UpgradePlan(Answer):
    verdict: Open[Verdict]
    summary: str
    """The verdict in words, with the next step if there is one."""
    version: int | None
    """Null for a script that has not been saved."""
    from_version: int | None
    """The version that wrote the state. Null if there is none, or if it is not this job's."""
    needs_acceptance: bool
    """A start or restart is refused unless it has `allow_dropped_state`, or `allow_unknown_state` where the verdict
    is `unknown`.
    """
    operators: list[OperatorPlan] = []
    """Those that have state."""
    notes: list[Note] = []
    """Where the rows that came before the upgrade are not treated as the new script would treat them."""
    warnings: list[str] = []
    """About a JAR job's operators that have state and no uid."""
