"""A pod's one container, through its restarts."""

from tests.simulation.kubernetes.store import stamp

_FIRST_BACK_OFF_S, _LONGEST_BACK_OFF_S = 0.4, 1.6
_KUBELET_POLL_S = 0.2
_NOT_PULLED = 'Failed to pull image: failed to resolve reference "flink": not found'


class Container:
    def __init__(self, cluster, machine, pod):
        self._cluster, self._scheduler, self.machine, self.pod = cluster, cluster.scheduler, machine, pod
        self.files = self.process = None
        self.log, self.starts, self.has_run = [], 0, False
        self._state, self._last_state = {"waiting": {"reason": "ContainerCreating"}}, {}
        self._is_stopping = False

    @property
    def reaches_the_api(self):
        """Its token is void once its pod is gone."""
        pod = self._cluster.store.objects.get(self.pod.key)
        return bool(self._cluster.api.is_up and self.machine.is_reachable and pod and pod.uid == self.pod.uid)

    @property
    def _restarts(self):
        return self.pod["spec"].get("restartPolicy", "Always") == "Always" and not self._is_stopping

    def status(self):
        (spec, *_), death = self.pod["spec"]["containers"], self._state.get("terminated")
        phase = "Running" if self.starts else "Pending"
        if death and not self._restarts:
            phase = "Failed" if death["exitCode"] else "Succeeded"
        states = {
            "state": self._state,
            "lastState": self._last_state,
            "restartCount": max(self.starts - 1, 0),
        }
        return {
            "phase": phase,
            "containerStatuses": [{"name": spec["name"], "image": spec["image"]} | states],
        }

    def create(self, files):
        self.files = files
        self._scheduler.within(0.01, 0.1, self._start)

    def _start(self):
        if self._is_stopping:
            return
        if not self.machine.has_kubelet:
            self._scheduler.after(_KUBELET_POLL_S, self._start)
        elif self._cluster.lacks_the_image and not self.starts:
            self._become(waiting={"reason": "ErrImagePull", "message": _NOT_PULLED})
            self._scheduler.after(_KUBELET_POLL_S, self._start)
        elif self._cluster.containers_fail_to_start and not self._cluster.bystanders.has(self.pod):
            self.starts += 1
            self._note_its_end(128, "StartError")
        else:
            self.starts += 1
            self._become(running={"startedAt": stamp(self._scheduler.now())})
            self.process = self._cluster.process_in(self)
            self.has_run = True

    def _become(self, **state):
        if "terminated" in self._state:
            self._last_state = self._state
        self._state = state
        self.machine.wake()

    def end(self, exit_code, reason="Error"):
        if not (process := self.process):
            return
        self.process = None
        process.die()
        self._note_its_end(exit_code, reason)

    def _note_its_end(self, exit_code, reason):
        if self.pod.labels.get("component") == "jobmanager":
            self._cluster.application_of(self.pod).note_a_jobmanagers_end(self.starts)
        self._become(
            terminated={"exitCode": exit_code, "reason": reason, "finishedAt": stamp(self._scheduler.now())}
        )
        if self._restarts:
            self._scheduler.within(0.02, 0.1, self._back_off if self.starts > 1 else self._start)

    def _back_off(self):
        if not self._is_stopping:
            self._become(waiting={"reason": "CrashLoopBackOff"})
            self._scheduler.after(
                min(_FIRST_BACK_OFF_S * 2 ** (self.starts - 2), _LONGEST_BACK_OFF_S), self._start
            )

    def stop(self):
        """SIGTERM, on which a JVM works on for a moment."""
        if self._is_stopping:
            return
        self._is_stopping = True
        if self.process:
            self._scheduler.within(0.02, 0.4, lambda: self.end(143))
        elif "waiting" in self._state:
            self._become(
                **self._last_state or {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
            )
