"""Choosing what a meter does with what its cluster shows, or no longer shows, of its run."""

from dataclasses import dataclass, replace

from sloth.features.usage.logic.meter import NOTHING, Amount, Dial, Step, close_at, read_slots
from sloth.flink.job_status import FlinkJob
from sloth.jobs.spec.job import Definition

LATE_MS = 600_000
"""How long after a run's death an application of which its cluster has never spoken is still looked for."""
_MB_IN = {"b": 2**-20, "k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}


@dataclass(frozen=True)
class Life:
    """What Sloth's own records say of a run."""

    started_ms: int | None
    alive_ms: int | None
    """When it was last known to be on its cluster."""
    dead_ms: int | None


def asked_for(spec: Definition, dedicated: bool) -> Amount:
    """Only for the estimate of a run that was never seen."""
    resources = spec.resources
    jobmanager_mb, taskmanager_mb = (
        int(size[:-1]) * _MB_IN[size[-1]]
        for size in (resources.jobmanager_memory, resources.taskmanager_memory)
    )
    slots = resources.slots_per_taskmanager
    if not dedicated:
        return Amount(1, taskmanager_mb / slots).times(spec.parallelism)
    taskmanagers = Amount(resources.taskmanager_cpu or slots, taskmanager_mb).times(
        -(-spec.parallelism // slots)
    )
    return taskmanagers.plus(Amount(resources.jobmanager_cpu or 1, jobmanager_mb))


def without_trace(dial: Dial, life: Life) -> Step:
    """The cluster says that it does not have the run. Until the run is dead, that may be a mistake."""
    return close_at(dial, life.alive_ms) if life.dead_ms or dial.ended else (dial, None)


def never_launched(dial: Dial, life: Life, now_ms: int) -> Step:
    """The cluster has no application with the run's tag, and none is on record."""
    over = life.dead_ms is not None and now_ms - life.dead_ms > LATE_MS
    return replace(dial, closed=over), None


def on_session(
    dial: Dial, life: Life, job: FlinkJob | None, held: Amount | None, usual: Amount | None, now_ms: int
) -> Step:
    """`usual` is what the run's parallelism comes to in this cluster's slots."""
    if job and not job.state.is_terminal and not life.dead_ms:
        return read_slots(dial, held or NOTHING, now_ms, life.started_ms)
    if usual and not dial.seen:
        dial = replace(dial, holding=usual)
    if job and job.state.is_terminal:
        return close_at(dial, min(job.changed_ms, now_ms), exact=True)
    return without_trace(dial, life)
