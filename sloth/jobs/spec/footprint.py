"""How much of a cluster a job takes, from its definition alone, and the options that hold it to that."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from sloth.base.errors import Refused
from sloth.flink.sql.placeholders import fill_known_variables
from sloth.flink.sql.script import StatementKind, sets_at_last, split_script
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Definition
from sloth.jobs.spec.traits import Traits

_JM_MEMORY, _TM_MEMORY = "jobmanager.memory.process.size", "taskmanager.memory.process.size"
_TM_CPU = "taskmanager.cpu.cores"
_TM_SLOTS = "taskmanager.numberOfTaskSlots"
_MAX_SLOTS = "slotmanager.number-of-slots.max"
_PARALLELISMS = (
    "table.exec.resource.default-parallelism",
    "execution.batch.adaptive.auto-parallelism.max-parallelism",
    "execution.batch.adaptive.auto-parallelism.min-parallelism",
    "jobmanager.adaptive-batch-scheduler.max-parallelism",
    "jobmanager.adaptive-batch-scheduler.min-parallelism",
)
_OVERRIDES = "pipeline.jobvertex-parallelism-overrides"
# Flink lets these beat the limit on slots.
_TOTALS = re.compile(r"slotmanager\.(min|max)-total-resource\..*")
_EXTERNAL = re.compile(r"external-resource\..+\.kubernetes\.config-key")
_SIZE = re.compile(r"([0-9]{1,19})\s*(?:([kmgt])(?:b|[ei]bibytes)?|b|bytes)?")
_NUMBER = re.compile(r"[+-]?[0-9]{1,9}(\.[0-9]{1,9})?")
_LARGEST = 2**40
"""Beyond any cluster, and small enough that the sum over all jobs fits a database's integer."""


@dataclass(frozen=True)
class Footprint:
    vcores: int
    memory_mb: int
    slots: int = 0
    """How many the job's graph may need."""
    limits: Mapping[str, str] = field(default_factory=dict)
    """Flink options under which an application cannot take more."""
    uncounted: tuple[str, ...] = ()
    """The options that change its size by an amount that cannot be told."""
    cores: float = field(default=0, compare=False)
    """An application's `vcores` before they are rounded up."""


def footprint(
    spec: Definition, variables: Mapping[str, str], cluster: ClusterSpec, as_stream: bool = False
) -> Footprint:
    """`variables` are those that the version pins. Any definition is accepted.

    `as_stream` leaves out how far a batch job may widen itself.
    """
    options = _Options(cluster.config | own_options(spec, variables))
    slots = max(
        options.count("parallelism.default", spec.parallelism),
        *(options.count(key, 1) for key in _PARALLELISMS if not (as_stream and "batch" in key)),
        *options.overridden_parallelisms(),
    )
    if cluster.traits.dedicated:
        return _application(spec, options, slots, cluster.traits)
    # Nothing that a job sets changes a session cluster's TaskManagers.
    shared = _Options(cluster.config)
    memory_mb = math.ceil(slots * shared.megabytes(_TM_MEMORY, "0") / shared.count(_TM_SLOTS, 1))
    return Footprint(slots, min(memory_mb, _LARGEST), slots, uncounted=tuple(options.unreadable))


def own_options(spec: Definition, variables: Mapping[str, str]) -> dict[str, str]:
    """What the job sets, in its spec or its script. A secret stays a placeholder."""
    own = spec.config | {"parallelism.default": str(spec.parallelism)} | _sets(spec.sql or "")
    return {key.strip(): fill_known_variables(value, variables) for key, value in own.items()}


def megabytes(size: str) -> int | None:
    """A size as Flink writes it, rounded up."""
    if not (found := _SIZE.fullmatch(size.strip().lower())):
        return None
    in_bytes = int(found[1]) << 10 * " kmgt".index(found[2] or " ")
    return min(-(-in_bytes // 2**20), _LARGEST)


def _application(spec: Definition, options: "_Options", slots: int, traits: Traits) -> Footprint:
    assert traits.core_options
    resources, (jm_option, tm_option) = spec.resources, traits.core_options
    slots_each = options.count(_TM_SLOTS, resources.slots_per_taskmanager)
    wanted = max(slots, options.count("slotmanager.number-of-slots.min", 1))
    managers = math.ceil(wanted / slots_each) + options.count("slotmanager.redundant-taskmanager-num", 0)
    jm_mb = options.megabytes(_JM_MEMORY, resources.jobmanager_memory)
    tm_mb = options.megabytes(_TM_MEMORY, resources.taskmanager_memory)
    cores = options.number if traits.pods else options.count
    jm_cores, tm_cores = cores(jm_option, 1), cores(tm_option, slots_each)
    if traits.pods:
        jm_cores, tm_cores = resources.jobmanager_cpu or jm_cores, resources.taskmanager_cpu or tm_cores
    limits = {
        _JM_MEMORY: f"{jm_mb}m",
        _TM_MEMORY: f"{tm_mb}m",
        jm_option: jm_cores,
        tm_option: tm_cores,
        _TM_SLOTS: slots_each,
        _MAX_SLOTS: min(managers * slots_each, options.count(_MAX_SLOTS, _LARGEST)),
    }
    all_cores = round(jm_cores + managers * (cores(_TM_CPU, 0) or tm_cores), 3)
    resizing = [key for key, value in options.values.items() if traits.pods and _resizes_a_pod(key, value)]
    return Footprint(
        vcores=min(math.ceil(all_cores), _LARGEST),
        memory_mb=min(jm_mb + managers * tm_mb, _LARGEST),
        slots=managers * slots_each,
        limits={key: str(value) for key, value in limits.items()},
        uncounted=(*options.unreadable, *filter(_TOTALS.fullmatch, options.values), *resizing),
        cores=all_cores,
    )


def _resizes_a_pod(key: str, value: str) -> bool:
    """Flink lets an external resource replace a pod's cpu or memory. A real one's name has a slash, as a GPU's."""
    return bool(_EXTERNAL.fullmatch(key)) and not re.fullmatch(r"[\w.-]+/[\w.-]+", value)


def _sets(script: str) -> dict[str, str]:
    """What is in force at the last INSERT, which is what the job runs with."""
    # A script that cannot be split never starts.
    with suppress(Refused):
        if re.search(r"\bset\b", script, re.IGNORECASE):
            return sets_at_last(StatementKind.INSERT, split_script(script)) or {}
    return {}


class _Options:
    """Reads numbers, and notes the options that hold something else, such as a secret."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.unreadable: list[str] = []

    def count(self, key: str, default: int) -> int:
        return math.ceil(self.number(key, default))

    def number(self, key: str, default: int) -> float:
        """Flink's way to say that an option is not set is -1."""
        text = self.values.get(key, "-1").strip()
        if not _NUMBER.fullmatch(text):
            self.unreadable.append(key)
            return default
        return float(text) if float(text) > 0 else default

    def megabytes(self, key: str, default: str) -> int:
        if (size := megabytes(self.values.get(key, default))) is None:
            self.unreadable.append(key)
        return size or megabytes(default) or 0

    def overridden_parallelisms(self) -> Iterator[int]:
        for entry in filter(None, self.values.get(_OVERRIDES, "").strip("{} ").split(",")):
            if found := re.fullmatch(r"""[\s'"]*\w+[\s'"]*:[\s'"]*([0-9]{1,9})[\s'"]*""", entry):
                yield int(found[1])
            else:
                self.unreadable.append(_OVERRIDES)
