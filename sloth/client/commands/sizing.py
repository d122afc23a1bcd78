"""`sloth job sizing`, `resize`, `resizes` and `autopilot`, and `sloth estimate`."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from sloth import api
from sloth.client.commands.options import CLUSTER, JobName
from sloth.client.commands.output import cell, counted, details, say, table
from sloth.client.commands.progress import Waiting, act
from sloth.client.commands.root import argument, command, flag, option
from sloth.client.commands.session import Paging, Session


class _Mode(StrEnum):
    """The spec's own would load pydantic for every `--help`."""

    OFF = "off"
    ADVISE = "advise"
    APPLY = "apply"


def _size(size: "api.jobs.Size | None") -> str | None:
    return f"parallelism {size.parallelism}, {size.taskmanager_memory} a TaskManager" if size else None


def _taken(taken: "api.sizing.Taken", sign: int = 1) -> str:
    parts = [counted(taken.slots * sign, "slot"), f"{taken.vcores * sign + 0:g} vcores"]
    if taken.memory_gb is not None:
        parts.append(f"{taken.memory_gb * sign + 0:g} GB")
    if taken.cost_per_month is not None:
        parts.append(f"{taken.cost_per_month * sign + 0:,.2f} {taken.currency} a month")
    return ", ".join(parts)


@command("job sizing")
def sizing(session: Session, name: JobName) -> None:
    """Recommend a job's parallelism and memory, and say why."""
    found = session.client.get_sizing(name)
    if session.printed_json(found):
        return
    saving, pilot = found.saving, found.autopilot
    grows = saving and min(saving.slots, saving.memory_gb or 0) < 0
    details(
        {
            "Now": _size(found.current),
            "Recommended": _size(found.recommended) if found.cause else found.recommended and "no change",
            "Adds" if grows else "Saves": saving and _taken(saving, -1 if grows else 1),
            "Method": found.method,
            "Autopilot": f"{pilot.mode}. {pilot.status}" if pilot.status else pilot.mode,
            "Until": pilot.acts_at,
        }
    )
    say("")
    for reason in found.reasons:
        say(reason)
    if found.vertices:
        say("")
    table(
        {
            "has": vertex.parallelism,
            "needs": vertex.needed_parallelism,
            "gets": vertex.recommended_parallelism,
            "busy": None if vertex.busy_ratio is None else f"{vertex.busy_ratio:.0%}",
            "takes/s": f"{vertex.input_rate:,.0f}",
            "demand/s": f"{'' if vertex.demand_is_known else 'at least '}{vertex.demand:,.0f}",
            "vertex": vertex.name,
        }
        for vertex in found.vertices
    )


@command("job resize")
def resize(
    session: Session,
    waiting: Waiting,
    name: JobName,
    parallelism: int | None = option("--parallelism N", "The new parallelism of the whole job."),
    memory: str | None = option(
        "--taskmanager-memory SIZE", "The new memory, such as 4g. Not on a session cluster."
    ),
    method: str | None = option("--method in_place|restart", "How to resize. Default: in place if possible."),
    rollback: bool = flag("--rollback/--no-rollback", "Go back to the old size if the new one fails.", True),
) -> None:
    """Resize a running job, to the recommended size or to one that you give."""
    fields: dict[str, Any] = {"parallelism": parallelism, "taskmanager_memory": memory, "method": method}
    act(
        session,
        waiting,
        lambda: session.client.resize(name, rollback=rollback, **fields, **waiting.options()),
    )


def _row(step: "api.sizing.Resize") -> dict[str, object]:
    old, new = step.from_size, step.to_size
    memory = f"{old.taskmanager_memory} -> {new.taskmanager_memory}"
    return {
        "at": step.at,
        "by": step.actor,
        "cause": step.cause,
        "parallelism": f"{old.parallelism} -> {new.parallelism}",
        "memory": None if old.taskmanager_memory == new.taskmanager_memory else memory,
        "method": step.method,
        "result": step.verdict or step.status,
        "detail": step.verdict_detail or (step.error and step.error.detail),
    }


@command("job resizes")
def resizes(session: Session, paging: Paging, name: JobName) -> None:
    """List a job's resizes and their results, newest first."""
    paging.show(session, session.client.list_resizes(name), _row)


@dataclass
class Bounds:
    min_parallelism: int | None = option("--min-parallelism N", "The lowest parallelism. Default: 1.")
    max_parallelism: int | None = option("--max-parallelism N", "The highest parallelism. Default: none.")
    min_taskmanager_memory: str | None = option(
        "--min-taskmanager-memory SIZE", "Allow less memory, down to this."
    )
    max_taskmanager_memory: str | None = option(
        "--max-taskmanager-memory SIZE", "Allow more memory, up to this."
    )
    target_busy_ratio: float | None = option(
        "--target-busy-ratio RATIO", "The load to aim for. Default: 0.7."
    )
    scale_up_after_s: int | None = option(
        "--scale-up-after SECONDS", "How long it must be too small. Default: 300."
    )
    scale_down_after_s: int | None = option(
        "--scale-down-after SECONDS", "How long it must be too large. Default: 3600."
    )


@command("job autopilot")
def autopilot(
    session: Session,
    bounds: Bounds,
    name: JobName,
    mode: _Mode = argument("MODE", "One of off, advise or apply."),
) -> None:
    """Set how a job is resized automatically. Bounds that you leave out keep their values."""
    present = session.client.get_job(name)
    fields = present.spec.autopilot.model_dump(exclude={"mode"})
    fields |= {key: value for key, value in asdict(bounds).items() if value is not None}
    job = session.client.if_unchanged(present).set_autopilot(name, mode.value, **fields)
    if not session.printed_json(job):
        set_ = job.spec.autopilot.model_dump(mode="json", exclude_none=True)
        details({key.replace("_", " ").capitalize(): value for key, value in set_.items()})


@dataclass
class Traffic:
    record_bytes: int | None = option("--record-bytes N", "The size of a record. Default: 500.")
    workload: str | None = option(
        "--workload KIND", "One of stateless, aggregate (the default), join or lookup."
    )
    subtask_records_per_s: float | None = option(
        "--subtask-rate N", "Records a second that a subtask handles."
    )
    like: str | None = option("--like JOB", "Measure the subtask rate on this running job.")
    partitions: int | None = option("--partitions N", "How many partitions it reads.")
    state_bytes: int | None = option("--state-bytes N", "The size of the whole job's state.")
    slots_per_taskmanager: int | None = option("--slots-per-taskmanager N", "The slots in each. Default: 1.")
    cluster: str | None = CLUSTER


@command("estimate")
def estimate(
    session: Session,
    traffic: Traffic,
    records_per_s: float = argument("RATE", "The records a second at the peak."),
) -> None:
    """Suggest a first size for a new job, as lines for its spec."""
    found = session.client.estimate_size(records_per_s, **asdict(traffic))
    if session.printed_json(found):
        return
    for reason in (*found.reasons, f"On {found.cluster} it takes {_taken(found.takes)}."):
        say(f"# {reason}")
    say(f"parallelism: {found.parallelism}")
    resources = f"taskmanager_memory: {found.taskmanager_memory}, slots_per_taskmanager: {found.slots_per_taskmanager}"
    say(f"resources: {{{resources}}}")
    if found.config:
        say(f"config: {{{cell([f'{key}: {value}' for key, value in found.config.items()])}}}")
