"""Everything in one history: the stores, one cluster, and Sloth's processes."""

import itertools
from dataclasses import dataclass

from sloth.base.enums import ClusterKind
from tests.chaos.history import Shown
from tests.simulation.database import SimulatedDatabase, timestamp
from tests.simulation.effects import Effects
from tests.simulation.flink import STRANGER, JobManager, Program, Site
from tests.simulation.installation import CLUSTERS, HEARTBEAT_TIMEOUT_S
from tests.simulation.kubernetes.cluster import Kubernetes
from tests.simulation.network import Network
from tests.simulation.roles import SimulatedAdmin, SimulatedServer
from tests.simulation.scheduler import Stuck
from tests.simulation.storage import Storage
from tests.simulation.yarn import ResourceManager
from tests.simulation.zookeeper import Ensemble

PATIENCE_S = 200
_LOOK_EVERY_S = 0.1
_JOBS = """
SELECT j.name, j.state, r.flink_job_id, j.observed_at, j.operation_id, j.deployed_version, j.next_recovery_at
FROM jobs j LEFT JOIN runs r ON r.id = j.run_id ORDER BY j.name
"""


@dataclass(frozen=True)
class JobAsStored:
    name: str
    state: str
    flink_job_id: str | None
    observed_at: str | None
    operation_id: str | None
    deployed_version: int | None
    next_recovery_at: str | None


class World:
    def __init__(self, scheduler, database, cluster):
        self.scheduler, self.chance, self.effects = scheduler, scheduler.chance, Effects(scheduler)
        self.ensemble, self.network, self.storage = Ensemble(), Network(), Storage()
        self.database = SimulatedDatabase(database, scheduler, self.effects, self._note_what_is_shown)
        self.site = Site(scheduler, self.network, self.storage, HEARTBEAT_TIMEOUT_S, [])
        self.on_yarn = CLUSTERS[cluster].kind is ClusterKind.YARN
        self.on_kubernetes = CLUSTERS[cluster].kind is ClusterKind.KUBERNETES
        self.has_applications = self.on_yarn or self.on_kubernetes
        self.cluster, self.bystander = self._new_cluster()
        """`bystander` is something on the cluster that Sloth did not start."""
        self.records, self.processes, self.jobs = [], [], {}
        self._numbers = itertools.count(1)
        self._note_what_is_shown()

    def _new_cluster(self):
        if self.on_kubernetes:
            return (cluster := Kubernetes(self.site)), cluster.bystanders
        if self.on_yarn:
            return (cluster := ResourceManager(self.site)), cluster.launch([STRANGER])
        stranger = Program(STRANGER, 32 * "f", "hdfs://storage.invalid/stranger")
        return (cluster := JobManager(self.site)), cluster.submit(stranger)

    def start(self, role):
        kind = SimulatedAdmin if role == "admin" else SimulatedServer
        self.processes.append(kind(self, f"{role}-{next(self._numbers)}"))

    def alive(self, role):
        return [each for each in self.processes if each.alive and each.role == role]

    def jobmanagers(self):
        if not self.has_applications:
            return [self.cluster]
        return [each.jobmanager for each in self.applications() if each.jobmanager]

    def applications(self):
        return list(self.cluster.applications.values()) if self.has_applications else []

    def flink_jobs(self):
        """Those that Sloth has started."""
        return [job for job in self.site.jobs if job.program.name != STRANGER]

    def bystander_looks(self):
        if self.on_kubernetes:
            return self.bystander.looks()
        return {"ended": bool(self.bystander.ended_at), "was asked to": list(self.bystander.asked)}

    def running(self, name):
        """The job's Flink job that is at work, by the cluster's own account."""
        return next((job for job in self.site.jobs if job.program.name == name and job.is_up), None)

    def wait_until(self, condition, what):
        give_up_at = self.scheduler.time + PATIENCE_S
        while not condition():
            if self.scheduler.time > give_up_at:
                raise Stuck(f"Waited {PATIENCE_S} s for {what}.")
            self.scheduler.sleep(_LOOK_EVERY_S)

    def _note_what_is_shown(self):
        """Just before and after each write, which is all that a reader could ever be told."""
        at = self.scheduler.timestamp()
        for row in self.database.query(_JOBS):
            job = JobAsStored(*row)
            if job.name in self.jobs and job.state != self.jobs[job.name].state:
                self.effects.note(f"{job.name} is {job.state}")
            self.jobs[job.name] = job
            if job.state != "created":
                self.records.append(
                    Shown(job.name, job.state, job.flink_job_id, timestamp(job.observed_at), at, at)
                )
