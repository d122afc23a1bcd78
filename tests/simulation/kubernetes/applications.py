"""What is true of one application, whatever the API server says: its processes, and what its HA has kept."""

from tests.chaos import history

_LEASE_S, _RENEW_DEADLINE_S = 0.8, 0.5


class Application:
    def __init__(self, cluster, namespace, name):
        self._cluster, self._scheduler = cluster, cluster.scheduler
        self.namespace, self.name, self.id = namespace, name, f"{namespace}/{name}"
        self.labels = {"type": "flink-native-kubernetes", "app": name}
        self.jobmanagers, self.taskmanagers = [], []
        """The processes that have started Flink."""
        self.leader, self._renewed_at = None, 0
        self._given_up_at = self.kept_job = None
        """`kept_job` is the newest life of its job, which the next leader takes up unless it has ended."""

    @property
    def deployment(self):
        return self._cluster.store.get("deployments", self.namespace, self.name)

    @property
    def jobmanager(self):
        return self.leader and self.leader.flink

    @property
    def ended_at(self):
        if self.deployment or not all(each.died_at for each in self.jobmanagers):
            return None
        last = max((each.died_at for each in self.jobmanagers), default=self._scheduler.timestamp())
        return self._given_up_at or last

    def note_a_jobmanagers_end(self, starts):
        """Sloth may show it as ended from now on, though another JobManager can still come and must be killed."""
        record = self._cluster.store.get("configmaps", self.namespace, f"flink-config-{self.name}")
        is_last = record and starts >= int(record["data"].get("attempts", 1))
        if is_last or (self.deployment and not self.deployment["spec"]["replicas"]):
            self._given_up_at = self._given_up_at or self._scheduler.timestamp()

    def record(self):
        return history.Application(self.id, [], "ended" if self.ended_at else "there", self.ended_at)

    def lose_jobmanager(self):
        self.leader.container.end(137)

    def is_led_by(self, process, reaches_the_election):
        """Flink's leader election. A leader that cannot renew its lease steps down before another can take it."""
        since_s = self._scheduler.time - self._renewed_at
        if reaches_the_election and (self.leader in (None, process) or since_s > _LEASE_S):
            self.leader, self._renewed_at = process, self._scheduler.time
            return True
        return self.leader is process and since_s < _RENEW_DEADLINE_S

    def drop_the_old_leaders_tasks(self):
        """As its TaskManagers do when they hear of a new one."""
        for job in self._cluster.site.jobs:
            if job.application == self.id:
                job.halt()

    def keep_config_map(self, part):
        """They have no owner, so that they outlive the Deployment."""
        labels = self.labels | {"configmap-type": "high-availability"}
        metadata = {"name": f"{self.name}-{part}-config-map", "labels": labels}
        self._cluster.store.create("configmaps", self.namespace, {"metadata": metadata, "data": {}})

    def remove_config_maps(self):
        selector = f"app={self.name},configmap-type=high-availability"
        for each in self._cluster.store.find("configmaps", self.namespace, selector):
            self._cluster.store.delete(each)

    def lose_what_was_kept(self):
        self.remove_config_maps()
        self.kept_job = None
