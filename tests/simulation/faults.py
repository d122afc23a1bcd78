"""What each fault does, and how it heals."""

from functools import partial

from tests.chaos.history import Fault
from tests.simulation.effects import Loss
from tests.simulation.network import LATEST_S


class Faults:
    def __init__(self, world):
        self._world, self._scheduler, self._chance = world, world.scheduler, world.chance
        self.fired, self.healed_at = 0, 0

    def set_trap(self, trap):
        self._world.effects.set_trap(trap, partial(self.strike, trap.fault))

    def strike(self, kind, process=None, place=None):
        if (lasts_s := getattr(self, f"_{kind}")(process)) is None:
            return None
        world, at = self._world, self._scheduler.timestamp()
        self.fired, self.healed_at = self.fired + 1, max(self.healed_at, self._scheduler.time + lasts_s)
        world.effects.note(f"FAULT {kind} for {lasts_s:.2f} s, {place or 'between operations'}")
        world.records.append(
            Fault(
                kind,
                process.name if process else "cluster",
                at,
                at + lasts_s,
                place,
                world.on_yarn,
                world.on_kubernetes,
            )
        )
        return {"lost_message": Loss.LOST, "late_request": Loss.LATE}.get(kind)

    # Each gives the time until it has healed, or None if it found nothing to strike.

    def _for_a_while(self, least_s, most_s, heal):
        self._scheduler.after(lasts_s := self._chance.uniform(least_s, most_s), heal)
        return lasts_s

    def _switch(self, thing, flag):
        if getattr(thing, flag):
            return None
        setattr(thing, flag, True)
        return self._for_a_while(0.1, 3, partial(setattr, thing, flag, False))

    def _crash(self, process):
        process.kill()
        return self._for_a_while(0.1, 2, partial(self._world.start, process.role))

    def _long_freeze(self, process):
        """Long enough for Sloth to give up on a submission that is under way."""
        return self._freeze(process, 6.5, 8)

    def _freeze(self, process, least_s=0.2, most_s=2.5):
        process.frozen = True
        lasts_s = self._for_a_while(least_s, most_s, partial(self._scheduler.thaw, process))
        if lasts_s > process.session_timeout_s:
            self._scheduler.after(process.session_timeout_s, process.zookeeper.expire)
        return lasts_s

    def _expired_session(self, process):
        process.zookeeper.expire()
        return 0.5

    def _lost_message(self, _):
        return 0

    def _late_request(self, _):
        return LATEST_S + 1

    def _sql_outage(self, _):
        return self._switch(self._world.database, "down")

    def _storage_outage(self, _):
        return self._switch(self._world.storage, "down")

    def _zookeeper_outage(self, _):
        """It comes back empty."""
        self._world.ensemble.wipe()
        return self._switch(self._world.ensemble, "down")

    def _dead_jobmanager(self, _):
        world = self._world
        if world.has_applications:
            live = [each for each in self._applications() if each.jobmanager and each.jobmanager.up]
            if not live:
                return None
            self._chance.choice(live).lose_jobmanager()
            return world.site.heartbeat_timeout_s
        if not world.cluster.up:
            return None
        world.cluster.die(keeping=world.bystander)
        return max(
            self._for_a_while(0.05, 1, partial(setattr, world.cluster, "up", True)),
            world.site.heartbeat_timeout_s,
        )

    def _applications(self):
        return [each for each in self._world.applications() if each is not self._world.bystander]

    def _silent_cluster(self, _):
        return self._switch(
            self._chance.choice([self._world.cluster, *self._world.jobmanagers()[-1:]]), "silent"
        )

    def _upset_a_job(self, how):
        if not (jobs := [job for job in self._world.flink_jobs() if job.is_up]):
            return None
        how(self._chance.choice(jobs))
        return 0.5

    def _failed_job(self, _):
        return self._upset_a_job(lambda job: job.fail())

    def _failover(self, _):
        return self._upset_a_job(lambda job: job.fail_over())
