"""Starts and upgrades where each run is an application, against Flink's own commands.

A start is timed as on a session cluster. The pause of an upgrade is read from the job's own output: from when
the old run's next record was due until the new one has put out a record and runs every task.
"""

import itertools
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, Protocol

from bench.figures import Figure
from bench.queries import BEATS_PER_SECOND, beating_script
from sloth.client import Client
from tests.support.spares import ready_spare
from tests.support.waiting import wait_for

_SHAPES = ("group by", "join", "window", "top n", "filter")
_BEAT = re.compile(r"\+I\[-1, (\d{17})\]")
_FINISHED = re.compile(r"^(\S+ \S+) .* switched from state RUNNING to FINISHED", re.MULTILINE)
_COLD, _BY_HAND = "cold flink run", "flink stop, flink run -s"
_FROM_LAST = ", from the last record"
_POOL = ("pool: Sloth plans and sends", "pool: Flink starts the tasks", "pool: Sloth confirms")
_PAUSE = ("pause: Flink ends the old job", "pause: Sloth sees that and sends", "pause: Flink restores")


@dataclass(frozen=True)
class ColdRun:
    application_id: str
    flink_url: str
    flink_job_id: str
    took_s: float


class Place(Protocol):
    """A cluster, with Flink's own commands for it and ways to look at it."""

    name: str
    pool_entry: dict[str, Any]
    zone: tzinfo | None
    """Of its logs. None is this host's."""

    def run(self, script: str, savepoint: str | None = None) -> ColdRun:
        """Timed until Flink shows every task running."""

    def stop(self, run: ColdRun) -> str:
        """Gives the savepoint."""

    def kill(self, run: ColdRun) -> None: ...

    def job(self, run: Any) -> dict[str, Any]:
        """As its JobManager lists it."""

    def log(self, application_id: str, component: str) -> str:
        """A JobManager's log, or what the TaskManagers have printed. It is kept from the first call on."""

    def await_quiet(self) -> None: ...


class Rounds:
    def __init__(self, client: Client, place: Place) -> None:
        self._client, self._place = client, place
        self._names = (f"{place.name}{number}" for number in itertools.count(1))
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def measure(self, rounds: int, start: float, pool: float, pause: float) -> list[Figure]:
        """Takes the highest ratio that each figure may have. Each round has another shape of query."""
        name, client, took = self._place.name, self._client, self._seconds
        # This is refused by the cluster's own Kernel, and so waits for that to be up.
        client.start(client.save_job("refused", {"sql": "DROP TABLE t", "cluster": name}).name, check=False)
        self._stop(self._start("filter", "first", warm=False))
        for shape in itertools.islice(itertools.cycle(_SHAPES), rounds):
            for way in (self._by_hand, self._start_and_upgrade, self._start_from_pool):
                way(shape)
        return [
            Figure(
                f"{name}: start as an application", took["application"], _COLD, took[_COLD], most_ratio=start
            ),
            Figure(f"{name}: the first start of all", took["first"], _COLD, took[_COLD]),
            Figure(f"{name}: start from the warm pool", took["pool"], _COLD, took[_COLD], most_ratio=pool),
            Figure(
                f"{name}: pause in an upgrade", took["upgrade"], _BY_HAND, took[_BY_HAND], most_ratio=pause
            ),
            Figure(
                f"{name}: pause{_FROM_LAST}",
                took[f"upgrade{_FROM_LAST}"],
                _BY_HAND,
                took[_BY_HAND + _FROM_LAST],
            ),
            *(Figure(f"{name}, {phase}", took[phase]) for phase in (*_POOL, *_PAUSE)),
        ]

    def _by_hand(self, shape: str) -> None:
        place = self._place
        old = place.run(beating_script(shape))
        self._beats(old.application_id)
        new = place.run(beating_script(shape), place.stop(old))
        self._seconds[_COLD].append(old.took_s)
        self._pause(old, new, _BY_HAND)
        place.kill(new)
        place.await_quiet()

    def _start_and_upgrade(self, shape: str) -> None:
        name = self._start(shape, "application", warm=False)
        old = self._client.get_job(name).run
        assert old and old.application_id
        self._beats(old.application_id)
        self._place.log(old.application_id, "jobmanager")
        self._client.save_job(name, {"sql": beating_script(shape), "cluster": self._place.name})
        self._client.restart(name)
        new = self._client.get_job(name).run
        assert new and new.warm
        due_at, resumed_at = self._pause(old, new, "upgrade")
        stamp = _FINISHED.findall(self._place.log(old.application_id, "jobmanager"))[-1]
        ended_at = self._timestamp(datetime.fromisoformat(stamp))
        self._split(_PAUSE, [due_at, ended_at, self._flinks_times(new)[0], resumed_at])
        self._stop(name)

    def _start_from_pool(self, shape: str) -> None:
        self._client.set_warm_pool(self._place.name, [self._place.pool_entry])
        ready_spare(self._client, self._place.name)
        name = self._start(shape, "pool", warm=True)
        self._client.set_warm_pool(self._place.name, [])
        self._stop(name)

    def _start(self, shape: str, figure: str, warm: bool) -> str:
        spec = {"sql": beating_script(shape), "cluster": self._place.name}
        name = self._client.save_job(next(self._names), spec).name
        began = time.time()
        self._client.start(name)
        heard_at = time.time()
        self._seconds[figure].append(heard_at - began)
        run = self._client.get_job(name).run
        assert run and run.warm is warm
        if warm:
            self._split(_POOL, [began, *self._flinks_times(run), heard_at])
        return name

    def _flinks_times(self, run: Any) -> tuple[float, float]:
        """When the JobManager got the job, and when its last task began to run."""
        job = self._place.job(run)
        return job["start-time"] / 1000, job["last-modification"] / 1000

    def _split(self, phases: tuple[str, ...], moments: list[float]) -> None:
        for phase, (earlier, later) in zip(phases, itertools.pairwise(moments), strict=True):
            self._seconds[phase].append(later - earlier)

    def _stop(self, name: str) -> None:
        self._client.stop(name, mode="force")
        self._place.await_quiet()

    def _timestamp(self, written: datetime) -> float:
        return written.replace(tzinfo=self._place.zone).timestamp()

    def _beats(self, application_id: str) -> list[float]:
        def read() -> list[str]:
            return _BEAT.findall(self._place.log(application_id, "taskmanager"))

        stamps = wait_for(read, 120, f"{application_id} to print")
        return [self._timestamp(datetime.fromisoformat(f"{s[:8]}T{s[8:14]}.{s[14:]}")) for s in stamps]

    def _pause(self, old: Any, new: Any, figure: str) -> tuple[float, float]:
        """Flink's datagen puts out a second's records at once and then sleeps, also when it is told to stop."""
        resumed_at = max(self._flinks_times(new)[1], self._beats(new.application_id)[0])
        last = self._beats(old.application_id)[-BEATS_PER_SECOND:]
        self._seconds[figure].append(resumed_at - (due_at := last[0] + 1))
        self._seconds[figure + _FROM_LAST].append(resumed_at - last[-1])
        return due_at, resumed_at
