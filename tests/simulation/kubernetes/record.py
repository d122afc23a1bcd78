"""A JobManager's side of the application's record, as sloth/kernel/java/KubernetesRecord.java has it."""


class Unavailable(Exception):
    """The Java waits, and tries again."""


class Record:
    def __init__(self, store, container, elects_in_zookeeper):
        self._store, self._container, pod = store, container, container.pod
        self._elects_in_zookeeper = elects_in_zookeeper
        self._key = "configmaps", pod.namespace, f"flink-config-{pod.labels['app']}"
        self._self = f"{pod.name} {pod.node} {container.starts}"

    def _read(self):
        if not (self._container.reaches_the_api and (record := self._store.objects.get(self._key))):
            raise Unavailable
        return record["data"]

    def _write(self, **data):
        self._store.patch(self._store.objects[self._key], {"data": data})

    def claim(self):
        data = self._read()
        if "ended" in data or ("jobmanager" in data and data["attempts"] == "1"):
            return False
        holder = data.get("jobmanager", self._self)
        if self._elects_in_zookeeper and not holder.startswith(f"{self._container.pod.name} "):
            self._write(earlier="\n".join(filter(None, [data.get("earlier"), holder])))
        self._write(first=data.get("first", self._self), jobmanager=self._self)
        return True

    def gate(self):
        data = self._read()
        return None if "ended" in data else data.get("gate")

    def pass_first(self):
        self._write(passed=(first := self._read().get("passed", self._self)))
        return first == self._self
