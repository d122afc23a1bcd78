"""What runs in the containers: sloth/kernel/pod/start.sh, KubernetesEntry, KubernetesRunner, and Flink under them."""

import json
from contextlib import suppress

from tests.simulation.flink import Program
from tests.simulation.kubernetes.controllers import QUOTA_FULL
from tests.simulation.kubernetes.jobs import Dispatcher
from tests.simulation.kubernetes.record import Record, Unavailable
from tests.simulation.kubernetes.store import merged
from tests.support.simulated_hosts import HANG, RESET

_BUSY_S, _IDLE_S = 0.05, 0.2
_NO_LEADER = 503, {"errors": ["Service temporarily unavailable due to an ongoing leader election."]}
_NOT_RECOVERED = (
    "java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory 'gate.not-recovered'"
)


class Idle:
    listens = False

    def die(self):
        pass


class TaskManager(Idle):
    def __init__(self, cluster, container, application):
        self._site, self.pod, self.is_alive = cluster.site, container.pod, True
        self.is_released = False
        cluster.scheduler.within(0.05, 0.2, lambda: application.taskmanagers.append(self))

    def die(self):
        self.is_alive = False
        for job in self._site.jobs:
            if job.taskmanager is self and not job.ended_at:
                job.stall()


class JobManager:
    def __init__(self, cluster, container, application):
        self._cluster, self._store, self._scheduler = cluster, cluster.store, cluster.scheduler
        self.container, self.application = container, application
        self._options = json.loads(container.files["config.yaml"])
        self._ha = self._options.get("high-availability.type")
        self._record = Record(cluster.store, container, self._ha == "zookeeper")
        self.listens, self.flink, self.died_at = False, None, None
        self._has_run_main, self._pods_made = False, 0
        # A JVM takes longer to start than a kubelet does to report it.
        self._scheduler.within(0.06, 0.2, self._work)

    def die(self):
        self.died_at, self.listens = self._scheduler.timestamp(), False
        self._step_down()

    def admits(self, headers):
        key = self.container.files.get("rest-key")
        return key is None or headers.get("Sloth-Login") == key.hex()

    def answer(self, method, path, body):
        """One that stands by passes a request on to the leader."""
        leader = self.application.leader
        flink = self.flink or (leader and leader.container.machine.is_reachable and leader.flink)
        found = flink.answer(method, path, "", body and json.dumps(body)) if flink else RESET
        if found is RESET or found is HANG:
            return _NO_LEADER if found is RESET else HANG
        return (404, {"errors": ["Not found"]}) if found is None else (200, found)

    def _work(self):
        if self.died_at:
            return
        if self._cluster.jobmanagers_crash and not self.flink and "rest-key" in self.container.files:
            self.container.log.append("2027-01-15 08:00:00,000 ERROR Entrypoint [] - Could not start.")
            self.container.end(1)
            return
        with suppress(Unavailable):
            if not self.listens and not self._may_start():
                return
            if self._leads():
                self._keep_a_taskmanager()
                self._run_main()
        job = self.flink and self.flink.job
        self._scheduler.after(_IDLE_S if job and (job.is_up or job.is_over) else _BUSY_S, self._work)

    def _may_start(self):
        if self._claim():
            self.listens = True
            self.application.jobmanagers.append(self)
        return self.listens

    def _claim(self):
        return self._record.claim()

    def _leads(self):
        application = self.application
        if not self._ha:
            application.leader = self
        elif not application.is_led_by(self, self._ha == "zookeeper" or self.container.reaches_the_api):
            self._step_down()
            return False
        if not self.flink:
            self.flink, self._has_run_main = Dispatcher(self._cluster.site, self), False
            if self._ha:
                application.drop_the_old_leaders_tasks()
            if self._ha == "kubernetes":
                application.keep_config_map("cluster")
            if self._ha and (kept := application.kept_job) and not kept.is_over:
                self.flink.submit(kept.program).carry_on_from(kept)
        return True

    def _step_down(self):
        if flink := self.flink:
            self.flink = None
            flink.die()

    def keep(self, job):
        self.application.kept_job = job if self._ha else None
        if self._ha == "kubernetes" and self.container.reaches_the_api:
            self.application.keep_config_map(job.id)

    def _run_main(self):
        if self._has_run_main or "part-00" not in self.container.files:
            return
        if (gate := self._record.gate()) is None:
            return
        is_first, self._has_run_main = self._record.pass_first(), True
        if self.application.kept_job:
            return  # Flink ignores what main() submits for a job that it has recovered, or knows to have ended.
        program = Program(**json.loads(self.container.files["part-00"]))
        job = self.flink.submit(program, json.loads(gate).get("execution.state-recovery.path"))
        if not is_first:
            job.fail(_NOT_RECOVERED if self._ha else "AlreadyStarted: The JobManager was lost.")

    def taskmanager(self):
        return next(
            (each for each in self.application.taskmanagers if each.is_alive and not each.is_released), None
        )

    def _keep_a_taskmanager(self):
        """Flink's resource manager, which learns of a loss from the pod or from a missed heartbeat."""
        application, job = self.application, self.flink.job
        if self.container.reaches_the_api:
            selector = f"app={application.name},component=taskmanager"
            pods = self._store.find("pods", application.namespace, selector)
            for pod in [each for each in pods if each.has_ended]:
                self._store.delete(pod)
            wanted = {pod.uid for pod in pods if not (pod.has_ended or pod.is_being_deleted)}
            for each in application.taskmanagers:
                each.is_released |= each.pod.uid not in wanted
            if not wanted:
                self._make_a_pod()
        if job and job.state == "RUNNING" and (job.taskmanager.is_released or not job.taskmanager.is_alive):
            job.fail_over()

    def _make_a_pod(self):
        application = self.application
        if not (deployment := application.deployment):
            return
        self._pods_made += 1
        name = f"{application.name}-taskmanager-{len(application.jobmanagers)}-{self._pods_made}"
        if self._cluster.quota_is_full:
            self.container.log[:] = [f'Could not create pod {name}: pods "{name}" is forbidden: {QUOTA_FULL}']
            return
        template = json.loads(self.container.files["taskmanager-pod-template.yaml"])
        given = {"name": name, "ownerReferences": [deployment.as_owner]}
        pod = merged(template, {"metadata": given, "spec": {"restartPolicy": "Never"}})
        self._store.create("pods", application.namespace, pod)

    def shut_down(self):
        """Flink takes its Deployment and its ConfigMaps with it."""

        def leave():
            if self.died_at:
                return
            if self.container.reaches_the_api and (deployment := self.application.deployment):
                self._store.delete(deployment)
                self.application.remove_config_maps()
            self.container.end(0, "Completed")

        self._scheduler.within(0.01, 0.1, leave)


class ForeignJobManager(JobManager):
    """That of an application which Flink's own client has launched. It has no record and no gate."""

    def _claim(self):
        return True

    def _run_main(self):
        if not self.flink.job:
            self.flink.submit(Program(**self._options["program"]))
