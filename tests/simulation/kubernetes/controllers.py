"""The control plane's loops. Each looks at the whole store a moment after anything in it has changed."""

from tests.simulation.kubernetes.store import merged

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
NOT_READY_AFTER_S, EVICTED_AFTER_S = 2, 4
QUOTA_FULL = "exceeded quota: jobs, requested: pods=1, used: pods=4, limited: pods=4"
_NO_ROOM = "0/3 nodes are available: 3 Insufficient memory. preemption: 0/3 nodes are available."
_NODES_CHECKED_EVERY_S = 0.25


def with_condition(stored, kind, status, **more):
    """A patch."""
    others = [each for each in stored.get("status", {}).get("conditions", ()) if each["type"] != kind]
    return {"status": {"conditions": [*others, {"type": kind, "status": status, **more}]}}


def evict(store, pod, reason, force=False):
    changes = with_condition(pod, "DisruptionTarget", "True", reason=reason)
    # The phase is the controller's guess, and the containers' states stay as the kubelet last gave them.
    store.delete(
        store.patch(pod, merged(changes, {"status": {"phase": "Failed"}}) if force else changes), force
    )


def _is_ready(node):
    return node["status"]["conditions"][-1]["status"] == "True"


class Controller:
    resources = ()
    """Those whose changes wake it."""

    def __init__(self, cluster):
        self._cluster, self._store, self._scheduler = cluster, cluster.store, cluster.scheduler
        self._is_due = False
        cluster.store.listeners.append(lambda _, stored: stored.resource in self.resources and self.wake())

    def wake(self):
        if not self._is_due:
            self._is_due = True
            self._scheduler.within(0.005, 0.05, self._run)

    def _run(self):
        self._is_due = False
        if self._cluster.api.is_up:
            self.reconcile()


class GarbageCollector(Controller):
    resources = ("configmaps", "secrets", "deployments", "pods")

    def reconcile(self):
        present = {each.uid for each in self._store.objects.values()}
        for each in list(self._store.objects.values()):
            if each.owners and present.isdisjoint(each.owners) and not each.is_being_deleted:
                self._store.delete(each)


class Deployments(Controller):
    """With their ReplicaSets, which replace a pod as soon as it is marked as deleted."""

    resources = ("deployments", "pods")

    def reconcile(self):
        store = self._store
        pods = [pod for pod in store.find("pods") if not (pod.is_being_deleted or pod.has_ended)]
        for deployment in store.find("deployments"):
            own = [p for p in pods if deployment.uid in p.owners and p.labels["component"] == "jobmanager"]
            if not deployment["spec"]["replicas"]:
                for pod in own:
                    store.delete(pod)
            elif not own and self._cluster.quota_is_full:
                why = f'pods "{deployment.name}-" is forbidden: {QUOTA_FULL}'
                store.patch(deployment, with_condition(deployment, "ReplicaFailure", "True", message=why))
            elif not own:
                name = f"{deployment.name}-{self._scheduler.random_hex(6)}"
                given = {"metadata": {"name": name, "ownerReferences": [deployment.as_owner]}}
                store.create("pods", deployment.namespace, merged(deployment["spec"]["template"], given))
                store.patch(deployment, {"status": None})


class PodScheduler(Controller):
    resources = ("pods", "nodes")

    def reconcile(self):
        store, chance = self._store, self._scheduler.chance
        for pod in [each for each in store.find("pods") if not each.node]:
            free = [n.name for n in store.find("nodes") if _is_ready(n) and not any(n["spec"].values())]
            if self._cluster.is_full or not free:
                store.patch(pod, with_condition(pod, "PodScheduled", "False", message=_NO_ROOM))
                continue
            # A job whose pods are all on one node can work on when that is cut off.
            beside = [p.node for p in store.find("pods", pod.namespace, f"app={pod.labels.get('app')}")]
            node = chance.choice([*free, *2 * [each for each in beside if each in free]])
            store.patch(pod, {"spec": {"nodeName": node}} | with_condition(pod, "PodScheduled", "True"))


class NodeLifecycle(Controller):
    """With the eviction from tainted nodes, and the removal of pods whose node is gone."""

    resources = ("nodes",)

    def reconcile(self):
        store, troubled = self._store, False
        for machine in self._cluster.machines.values():
            silent_s, node = machine.silent_s, store.get("nodes", None, machine.name)
            troubled |= not (machine.is_heard and node)
            if node and silent_s > NOT_READY_AFTER_S:
                node = store.patch(node, with_condition(node, "Ready", "Unknown"))
            is_off = node and not _is_ready(node) and node["spec"].get("taints")
            for pod in [each for each in store.find("pods") if each.node == machine.name]:
                if not node or is_off:
                    evict(store, pod, "DeletionByTaintManager" if node else "DeletionByPodGC", force=True)
                elif silent_s > EVICTED_AFTER_S and not pod.is_being_deleted:
                    evict(store, pod, "DeletionByTaintManager")
        if troubled:
            self._scheduler.after(_NODES_CHECKED_EVERY_S, self.wake)


CONTROLLERS = (GarbageCollector, Deployments, PodScheduler, NodeLifecycle)
