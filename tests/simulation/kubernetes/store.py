"""Kubernetes' objects, as etcd keeps them. A change makes a new object with a new version, and none is edited."""

from datetime import timedelta

GRACE_S = 1


def merged(old, changes):
    """A JSON merge patch."""
    if not isinstance(changes, dict):
        return changes
    new = dict(old) if isinstance(old, dict) else {}
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = merged(new.get(key), value)
    return new


def stamp(moment):
    """Kubernetes keeps whole seconds."""
    return f"{moment:%FT%TZ}"


class Stored(dict):
    def __init__(self, resource, fields):
        super().__init__(fields)
        metadata = self["metadata"]
        self.resource, self.namespace, self.name = resource, metadata.get("namespace"), metadata["name"]
        self.key, self.uid = (resource, self.namespace, self.name), metadata["uid"]
        self.version = int(metadata["resourceVersion"])
        self.labels, self.is_being_deleted = metadata.get("labels", {}), "deletionTimestamp" in metadata
        self.node = self.get("spec", {}).get("nodeName")
        self.has_ended = self.get("status", {}).get("phase") in ("Failed", "Succeeded")

    def __str__(self):
        return f"{self.resource}/{self.namespace}/{self.name}"

    @property
    def owners(self):
        return [each["uid"] for each in self["metadata"].get("ownerReferences", ())]

    @property
    def as_owner(self):
        return {"apiVersion": self["apiVersion"], "kind": self["kind"], "name": self.name, "uid": self.uid}

    def matches(self, selector):
        def holds(term):
            key, has_value, value = term.partition("=")
            if has_value:
                return self.labels.get(key) == value
            return key[1:] not in self.labels if key.startswith("!") else key in self.labels

        return all(map(holds, filter(None, selector.split(","))))


class Store:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.objects, self.listeners = {}, []
        self.version, self.oldest_version, self.history = 1, 1, []
        """`history` has the kind of each change since `oldest_version`, and the object after it."""

    def get(self, resource, namespace, name):
        return self.objects.get((resource, namespace, name))

    def find(self, resource, namespace=None, selector=""):
        return [
            each
            for each in self.objects.values()
            if each.resource == resource
            and namespace in (None, each.namespace)
            and (not selector or each.matches(selector))
        ]

    def create(self, resource, namespace, manifest):
        """None if its name is taken."""
        if self.get(resource, namespace, manifest["metadata"]["name"]):
            return None
        uid, now = self._scheduler.random_hex(32), stamp(self._scheduler.now())
        given = {"namespace": namespace, "uid": uid, "creationTimestamp": now}
        return self._write("ADDED", resource, merged(manifest, {"metadata": given}))

    def patch(self, stored, changes):
        current = self.objects[stored.key]
        new = merged(current, changes)
        return current if new == current else self._write("MODIFIED", stored.resource, new)

    def delete(self, stored, force=False):
        """A pod that may be running stays until its kubelet has ended it, unless it is deleted by force."""
        current = self.objects[stored.key]
        waits = current.resource == "pods" and current.node and not (force or current.has_ended)
        if current.resource == "pods" and not (waits and current.is_being_deleted):
            grace_s = GRACE_S if waits else 0
            until = stamp(self._scheduler.now() + timedelta(seconds=grace_s))
            mark = {"deletionTimestamp": until, "deletionGracePeriodSeconds": grace_s}
            current = self.patch(current, {"metadata": mark})
        if not waits:
            self._write("DELETED", current.resource, current)

    def compact(self):
        """No watch can go on from a version that it has now."""
        self.version += 1
        self.oldest_version, self.history = self.version, []

    def _write(self, change, resource, fields):
        self.version += 1
        stored = Stored(resource, merged(fields, {"metadata": {"resourceVersion": str(self.version)}}))
        if change == "DELETED":
            del self.objects[stored.key]
        else:
            self.objects[stored.key] = stored
        self.history.append((change, stored))
        for listener in self.listeners:
            listener(change, stored)
        return stored
