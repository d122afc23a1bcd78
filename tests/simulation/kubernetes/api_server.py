"""The API server: what Sloth's requests do to the store, and the proxy to a pod's port."""

import re
from urllib.parse import unquote

from tests.simulation.kubernetes.watches import Watch
from tests.support.simulated_hosts import HANG, RESET

URL = "https://kubernetes.invalid"
_PATH = re.compile(
    r"/apis?(?:/[a-z0-9.]+)?/v1(?:/namespaces/([^/]+))?/(\w+)(?:/([^/]+))?(?:/(log|proxy)(.*))?"
)


def _failure(code, message):
    return code, {"kind": "Status", "status": "Failure", "message": message, "code": code}


class ApiServer:
    """An answer is a status and a body, or HANG or RESET."""

    def __init__(self, scheduler, store, machines):
        self._scheduler, self._store, self._machines = scheduler, store, machines
        self.is_up, self.watches = True, []
        self.fails_changes = False
        """Those of Sloth, as when a webhook that it must pass is down."""
        self.changed = []
        """The uid of each object that a request has patched or deleted."""
        store.listeners.append(self._tell_watches)

    def _tell_watches(self, change, stored):
        self.watches = [each for each in self.watches if each.is_open]
        for watch in self.watches:
            watch.tell(change, stored)

    def break_watches(self):
        for watch in self.watches:
            watch.break_off()

    def watch(self, path, params):
        if not self.is_up:
            return RESET
        namespace, resource, *_ = _PATH.fullmatch(path).groups()
        self.watches.append(watch := Watch(self._store, resource, namespace, params))
        self._scheduler.after(int(params["timeoutSeconds"]), watch.time_out)
        return watch

    def answer(self, method, path, params, body, headers):
        if not self.is_up:
            return RESET
        namespace, resource, name, part, rest = _PATH.fullmatch(path).groups()
        if self.fails_changes and method != "GET" and not part:
            return _failure(500, "Internal error occurred: failed calling webhook")
        if not name:
            if method == "POST":
                return self._create(resource, namespace, body)
            return self._list(resource, namespace, params, "PartialObject" in headers.get("Accept", ""))
        name = unquote(name).partition(":")[0]
        if resource == "leases":
            return 200, self._machines[name].lease()
        if not (stored := self._store.get(resource, namespace, name)):
            return _failure(404, f'{resource} "{name}" not found')
        if part:
            return self._of_a_pod(stored, part, method, rest, body, headers)
        return (200, stored) if method == "GET" else self._change(stored, method, body)

    def listener_at(self, route):
        """For a Kernel, the process whose REST port a route leads to. None if a request would not get there."""
        if not self.is_up:
            return None
        namespace, _, name, *_ = _PATH.fullmatch(route.url.removeprefix(URL)).groups()
        pod = self._store.get("pods", namespace, name.partition(":")[0])
        machine = pod and self._machines.get(pod.node)
        process = machine and machine.is_reachable and machine.process_of(pod)
        return process if process and process.listens and process.admits(route.headers) else None

    def _list(self, resource, namespace, params, only_metadata):
        found = self._store.find(resource, namespace, params.get("labelSelector", ""))
        if about := re.search(r"involvedObject\.uid=(\w+)", params.get("fieldSelector", "")):
            found = [each for each in found if each["involvedObject"]["uid"] == about[1]]
        items = [{"metadata": each["metadata"]} for each in found] if only_metadata else found
        return 200, {"metadata": {"resourceVersion": str(self._store.version)}, "items": items}

    def _create(self, resource, namespace, manifest):
        if stored := self._store.create(resource, namespace, manifest):
            return 201, stored
        return _failure(409, f'{resource} "{manifest["metadata"]["name"]}" already exists')

    def _change(self, stored, method, body):
        if (uid := body.get("preconditions", {}).get("uid", stored.uid)) != stored.uid:
            return _failure(409, f"Precondition failed: UID in precondition: {uid}")
        self.changed.append(stored.uid)
        if method == "PATCH":
            return 200, self._store.patch(stored, body)
        self._store.delete(stored, force=body.get("gracePeriodSeconds") == 0)
        return 200, {"kind": "Status", "status": "Success"}

    def _of_a_pod(self, pod, part, method, path, body, headers):
        if not pod.node:
            return _failure(400, f"pod {pod.name} does not have a host assigned")
        machine = self._machines[pod.node]
        if not machine.is_reachable:
            return HANG
        if part == "log":
            return (200, machine.log_of(pod).encode()) if machine.has_kubelet else _failure(500, "EOF")
        if not ((process := machine.process_of(pod)) and process.listens):
            return _failure(503, "error trying to reach service: dial tcp: connect: connection refused")
        if not process.admits(headers):
            return 403, {"errors": ["This JobManager answers only Sloth, and kubectl port-forward."]}
        if method != "GET":
            self.changed.append(pod.uid)
        return process.answer(method, path, body)
