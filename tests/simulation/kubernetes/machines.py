"""A node's machine and its kubelet. Its containers work on whether or not the API server hears of them."""

from base64 import b64decode

from tests.simulation.kubernetes.containers import Container
from tests.simulation.kubernetes.controllers import Controller, with_condition

LEASE_RENEWED_EVERY_S = 0.5


def _sources(pod):
    """Each Secret and ConfigMap that it mounts."""
    for volume in pod["spec"].get("volumes", ()):
        for source in volume.get("projected", {}).get("sources", [volume]):
            if secret := source.get("secret"):
                yield "secrets", secret.get("secretName") or secret["name"]
            elif config_map := source.get("configMap"):
                yield "configmaps", config_map["name"]


class Machine(Controller):
    resources = ("pods", "secrets", "configmaps")

    def __init__(self, cluster, name):
        super().__init__(cluster)
        self.name, self.containers = name, {}
        """By their pod's uid."""
        self.is_reachable = self.has_kubelet = True
        self._silent_since = None
        self._register()

    @property
    def is_heard(self):
        return self.is_reachable and self.has_kubelet

    @property
    def silent_s(self):
        return 0 if self.is_heard else self._scheduler.time - self._silent_since

    def lease(self):
        renewals = int((self._scheduler.time - self.silent_s) / LEASE_RENEWED_EVERY_S)
        return {"metadata": {"name": self.name}, "spec": {"renewTime": str(renewals)}}

    def process_of(self, pod):
        return (container := self.containers.get(pod.uid)) and container.process

    def log_of(self, pod):
        return "\n".join(container.log) if (container := self.containers.get(pod.uid)) else ""

    def fall_silent(self, is_reachable, has_kubelet):
        self.is_reachable, self.has_kubelet, self._silent_since = (
            is_reachable,
            has_kubelet,
            self._scheduler.time,
        )
        self._cluster.wake()

    def lose_power(self):
        self.fall_silent(is_reachable=False, has_kubelet=False)
        for container in self.containers.values():
            container.end(255, "Unknown")

    def come_back(self):
        self.is_reachable = self.has_kubelet = True
        self.wake()

    def _register(self):
        store = self._store
        room = {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}}
        fresh = {"metadata": {"name": self.name}, "spec": {}, "status": room}
        node = store.get("nodes", None, self.name) or store.create("nodes", None, fresh)
        store.patch(node, with_condition(node, "Ready", "True"))

    def reconcile(self):
        if not self.is_heard:
            return
        if self._silent_since is not None:
            self._silent_since = None
            self._register()
        pods = {pod.uid: pod for pod in self._store.find("pods") if pod.node == self.name}
        for uid, container in list(self.containers.items()):
            if uid not in pods:
                container.stop()
                if not container.process:
                    del self.containers[uid]
        for pod in pods.values():
            self._sync(pod)

    def _sync(self, pod):
        if not (container := self.containers.get(pod.uid)):
            container = self.containers[pod.uid] = Container(self._cluster, self, pod)
        if pod.is_being_deleted:
            container.stop()
        elif container.files is None:
            self._set_up(pod, container)
        self._store.patch(pod, {"status": container.status()})
        if pod.is_being_deleted and not container.process:
            self._store.delete(pod, force=True)

    def _set_up(self, pod, container):
        store, files = self._store, {}
        for resource, name in _sources(pod):
            if not (source := store.get(resource, pod.namespace, name)):
                event = {"metadata": {"name": pod.name}, "involvedObject": {"uid": pod.uid}}
                why = f'MountVolume.SetUp failed: {resource[:-1]} "{name}" not found'
                store.create("events", pod.namespace, event | {"reason": "FailedMount", "message": why})
                return
            decode = b64decode if resource == "secrets" else str.encode
            files = {key: decode(value) for key, value in source["data"].items()} | files
        container.create(files)
