"""One history from its seed: a few operations under faults, a blackout of all of Sloth, and a last stop.

Each history has all the evidence that each of the checkers of G1 to G7 demands.
"""

import hashlib
import logging
import sys
import traceback
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace

import structlog

from sloth.base import clock
from sloth.base.zookeeper import CLAIMS, LOCKS
from sloth.jobs.store.platform_tables import ClusterRow
from tests.chaos.checkers import CHECKERS
from tests.chaos.history import Bystander, Fault, History, Operation, Plan, Pulse, Request, Run, Trouble
from tests.chaos.worth import the_run_proves_something
from tests.simulation.evidence import evidence, leftovers
from tests.simulation.faults import Faults
from tests.simulation.flink import CHECKPOINT_INTERVAL_S
from tests.simulation.installation import CLUSTER, CLUSTERS, JOBS, fresh_database
from tests.simulation.kubernetes.faults import KubernetesFaults
from tests.simulation.scheduler import Scheduler, Stuck
from tests.simulation.script import script_for
from tests.simulation.user import User
from tests.simulation.world import World

_SETTLING_S = 0.3
"""What a woken process still had to send must not pass for an effect of the blackout."""
_FOR_THE_WHOLE_RUN = (Plan, Fault, Operation, Request, Run)
"""One history has too few operations for `the_run_proves_something`, which therefore judges all together."""


@dataclass(frozen=True)
class Outcome:
    seed: int
    violations: list
    limits: list
    """The documented limits that it ran into."""
    records: list
    trace: list

    @property
    def digest(self):
        return hashlib.sha256(repr((self.trace, self.records)).encode()).hexdigest()[:16]

    def brief(self):
        kept = [each for each in self.records if isinstance(each, _FOR_THE_WHOLE_RUN)]
        # Every history uses the same keys, and together they must not be taken for one another.
        kept = [
            replace(each, key=f"{self.seed}/{each.key}") if hasattr(each, "key") else each for each in kept
        ]
        return Outcome(self.seed, self.violations, self.limits, kept, [])


class _Story:
    def __init__(self, world, database, script):
        faults = KubernetesFaults(world) if world.on_kubernetes else Faults(world)
        self._world, self._database, self._script, self._faults = world, database, script, faults
        self.users = [User(world, self._faults, name) for name in JOBS[: len(script.jobs)]]

    def tell(self):
        world = self._world
        first = world.bystander_looks()
        for role in self._script.roles:
            world.start(role)
        try:
            self._each(self._act)
            world.effects.remove_traps()
            world.wait_until(
                lambda: world.scheduler.time > self._faults.healed_at + _SETTLING_S, "the faults to heal"
            )
            self._each(User.bring_up)
            self._black_out()
            self._each(User.bring_down)
            if CLUSTERS[self._script.cluster].warm_pool:
                self._empty_the_pool()
            world.wait_until(self._is_tidy, "the cluster, storage and ZooKeeper to be tidy")
        finally:
            world.records.append(Bystander(world.bystander.id, first, world.bystander_looks()))

    def _act(self, user):
        for act in self._script.jobs[self.users.index(user)]:
            if callable(act):
                act(self._world, user, self._faults)
            else:
                user.act(act)
        if not self._faults.fired:
            self._faults.strike("dead_jobmanager")
        if not self._faults.fired:
            self._faults.strike("silent_cluster")

    def _each(self, task):
        scheduler = self._world.scheduler
        others = [scheduler.start_thread("user", lambda user=user: task(user)) for user in self.users[1:]]
        task(self.users[0])
        while not all(thread.dead for thread in others):
            scheduler.sleep(0.1)

    def _black_out(self):
        world, scheduler = self._world, self._world.scheduler

        def pulse(moment):
            for user in self.users:
                job, counted = world.running(user.name), len(world.storage.output(user.name))
                world.records.append(
                    Pulse(1, moment, user.name, job and job.id, job and job.changed_ms, counted)
                )

        world.effects.note("blackout")
        for process in world.processes:
            if process.alive:
                process.kill()
        pulse("before")
        scheduler.sleep(world.site.heartbeat_timeout_s + CHECKPOINT_INTERVAL_S)
        pulse("during")
        for role in ("server", "admin"):
            world.start(role)
        before = [user.job.observed_at for user in self.users]
        world.wait_until(
            lambda: all(user.job.observed_at != then for user, then in zip(self.users, before, strict=True)),
            "an Admin to watch the jobs again",
        )
        pulse("after")

    def _empty_the_pool(self):
        with self._database.write() as session:
            row = session.get_one(ClusterRow, CLUSTER)
            row.spec = row.spec.model_copy(update={"warm_pool": []})

    def _is_tidy(self):
        world = self._world
        return not (
            any(
                not each.ended_at and each is not world.bystander
                for each in (*world.applications(), *world.flink_jobs())
            )
            or leftovers(world)
            or world.ensemble.children(LOCKS)
            or world.ensemble.children(CLAIMS)
        )


@contextmanager
def _errors_as_trouble(world):
    """Sloth logs an error when it meets an exception that it does not expect, and then carries on."""

    def note(_, __, line):
        cause = f"\n{traceback.format_exc()}" if sys.exception() else ""
        world.records.append(Trouble(f"{line['event']}{cause}", world.scheduler.timestamp()))
        raise structlog.DropEvent

    before = structlog.get_config()
    structlog.configure(
        processors=[note],
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR),
        cache_logger_on_first_use=False,
    )
    try:
        yield
    finally:
        structlog.configure(**before)


def _live(seed, script):
    scheduler, cluster = Scheduler(seed), script.cluster
    database = fresh_database(cluster)
    clock.use(scheduler)
    world = World(scheduler, database, cluster)
    world.effects.note(f"the cluster is {cluster}")
    story = _Story(world, database, script)
    with _errors_as_trouble(world):
        try:
            scheduler.run(story.tell)
        except Stuck as stuck:
            scheduler.crashes.append((scheduler.outside, stuck))
        records = [
            Plan(seed, 1, "warm pool" in cluster, world.on_yarn, world.on_kubernetes),
            *evidence(world, [user.name for user in story.users]),
        ]
        for process, error in scheduler.crashes:
            cause = str(error) if isinstance(error, Stuck) else "".join(traceback.format_exception(error))
            records.append(Trouble(f"{process.name}: {cause}", scheduler.timestamp()))
        trace = list(world.effects.trace)
        scheduler.close()
    return records, trace


def simulate(seed, script=None):
    records, trace = copy_context().run(_live, seed, script or script_for(seed))
    history = History.of(records)
    verdicts = {each.__name__: each(history) for each in CHECKERS if each is not the_run_proves_something}
    violations = [f"{name}: {each}" for name, verdict in verdicts.items() for each in verdict.violations]
    violations += [f"trouble: {each.detail}" for each in history[Trouble]]
    violations += [] if history[Fault] else ["trouble: No fault fired."]
    limits = sorted({limit for verdict in verdicts.values() for limit in verdict.limits})
    return Outcome(seed, violations, limits, records, trace)
