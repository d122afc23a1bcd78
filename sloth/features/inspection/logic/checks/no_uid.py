"""A JAR job whose state would not survive a change to its graph."""

from collections.abc import Iterator

from sloth.features.diagnosis.logic.findings import Severity
from sloth.features.inspection.logic.facts import JarOperators
from sloth.features.inspection.logic.items import Area, Finding
from sloth.features.upgrades.logic.jars import label, without_uid

AREA = Area.STORAGE
_MOST_NAMED = 5


def check(job: JarOperators) -> Iterator[Finding]:
    if found := without_uid(job.operators):
        rest = f" and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
        yield Finding(
            Severity.WARNING,
            f"A change to the job's graph may lose the state of {', '.join(map(label, found[:_MOST_NAMED]))}{rest}.",
            {"operators": len(found)},
            "Give each a uid(). The job's upgrade plan has the setUidHash() that keeps its state as you do.",
            len(found),
        )
