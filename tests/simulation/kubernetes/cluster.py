"""The whole cluster, and what the checkers ask of it."""

import json

from tests.simulation.kubernetes import processes
from tests.simulation.kubernetes.api_server import ApiServer
from tests.simulation.kubernetes.applications import Application
from tests.simulation.kubernetes.controllers import CONTROLLERS
from tests.simulation.kubernetes.machines import Machine
from tests.simulation.kubernetes.store import Store
from tests.simulation.kubernetes.strangers import launch_stranger

NAMESPACE, OTHER_NAMESPACE = "flink", "other"
"""The jobs run in the first. Sloth has rights in both."""
_WORKERS = ("node-a", "node-b", "node-c")
_SPARED = "node-of-bystanders"
"""No fault strikes it, so only Sloth could harm what runs there."""


class Bystanders:
    id = "the bystanders"

    def __init__(self, cluster):
        self._cluster, self.objects = cluster, []

    def add(self, namespace, name, labels=None):
        store = self._cluster.store
        self.objects += launch_stranger(store, namespace, name, 32 * "f", _SPARED, labels)

    def has(self, stored):
        return any((each.namespace, each.labels["app"]) == _place_of(stored) for each in self.objects)

    def looks(self):
        store, changed = self._cluster.store, self._cluster.api.changed
        present = [each for each in store.objects.values() if self.has(each)]
        gone = {each.uid: str(each) for each in self.objects}
        for each in present:
            gone.pop(each.uid, None)
        return {
            "gone": list(gone.values()),
            "touched": [str(each) for each in present if each.uid in changed],
        }


def _place_of(stored):
    return stored.namespace, stored.labels.get("app")


class Kubernetes:
    def __init__(self, site):
        self.site, self.scheduler, self.store = site, site.scheduler, Store(site.scheduler)
        self.silent = False
        """Sloth's requests do not get through, though the cluster is well."""
        self.is_full = self.quota_is_full = self.lacks_the_image = False
        self.containers_fail_to_start = self.jobmanagers_crash = False
        self.machines, self._applications = {}, {}
        self.api = ApiServer(self.scheduler, self.store, self.machines)
        self._controllers = [each(self) for each in CONTROLLERS]
        self.machines |= {name: Machine(self, name) for name in (*_WORKERS, _SPARED)}
        self.workers = [self.machines[name] for name in _WORKERS]
        self.store.patch(self.store.get("nodes", None, _SPARED), {"spec": {"unschedulable": True}})
        self.store.compact()
        self.bystanders = Bystanders(self)
        self.bystanders.add(NAMESPACE, "stranger")
        self.bystanders.add(NAMESPACE, f"sloth-{32 * 'e'}", {"sloth-installation": "0ddba115"})

    @property
    def applications(self):
        """Sloth's."""
        theirs = {_place_of(each) for each in self.bystanders.objects}
        return {each.id: each for place, each in self._applications.items() if place not in theirs}

    def wake(self):
        for each in (*self._controllers, *self.machines.values()):
            each.wake()

    def pods(self):
        return [each for each in self.store.find("pods") if not self.bystanders.has(each)]

    def leftovers(self):
        kept = (each for each in self.store.objects.values() if each.resource not in ("nodes", "events"))
        running = (
            c.pod for machine in self.machines.values() for c in machine.containers.values() if c.process
        )
        return sorted({str(each) for each in (*kept, *running) if not self.bystanders.has(each)})

    def application_of(self, pod):
        if (place := _place_of(pod)) not in self._applications:
            self._applications[place] = Application(self, *place)
        return self._applications[place]

    def process_in(self, container):
        pod = container.pod
        if "config.yaml" not in container.files:
            return processes.Idle()
        application = self.application_of(pod)
        if pod.labels["component"] == "taskmanager":
            return processes.TaskManager(self, container, application)
        if "rest-key" not in container.files:
            return processes.ForeignJobManager(self, container, application)
        has_one_life = "high-availability.type" not in json.loads(container.files["config.yaml"])
        if has_one_life and container.has_run:
            return processes.Idle()
        return processes.JobManager(self, container, application)
