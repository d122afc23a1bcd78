"""Notices that the sandbox denied a script something.

If that happens to a function while Flink works out a constant, Flink only logs it and leaves the call to the cluster,
so the script would seem to be in order.
"""

import re
import tempfile
from pathlib import Path

from sloth.flink.causes import root_cause
from sloth.flink.sql.script import Mistake
from sloth.kernel.description import Description
from sloth.kernel.jvm import trace_of

# HDFS has the same words, and goes on with the user.
_DENIED = re.compile(
    r"Permission denied(?!: user=)|Operation not permitted|java\.nio\.file\.AccessDeniedException"
)
_MAX_BYTES = 2**20


def is_denied(error: BaseException | None) -> bool:
    return error is not None and bool(_DENIED.search(trace_of(error)))


def _log() -> Path:
    """The log4j settings in jvm.py write it."""
    return Path(tempfile.gettempdir(), "constants.log")


def forget_denials() -> None:
    _log().write_bytes(b"")


def denial_in(description: Description) -> Mistake | None:
    """At the definition of the function, for what was planned since `forget_denials`."""
    with _log().open(errors="replace") as file:
        traces = file.read(_MAX_BYTES).split("\x1e")
    if not (trace := next(filter(_DENIED.search, traces), None)):
        return None
    defining = (
        step
        for step in description.steps
        if any(f"at {name}." in trace for name in re.findall(r"(?i)\bAS\s+'([\w.$]+)'", step.text))
    )
    return next(defining, description.steps[-1]).mistake(
        f"a function was denied access while Flink worked out a constant with it: {root_cause(trace.strip())} "
        "Planning is confined. To call it only on the cluster, have its isDeterministic() return false."
    )
