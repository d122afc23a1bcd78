"""The faults that only Kubernetes has."""

from functools import partial

from tests.simulation.faults import Faults
from tests.simulation.kubernetes.cluster import OTHER_NAMESPACE
from tests.simulation.kubernetes.controllers import OUT_OF_SERVICE, evict

_AFTERMATH_S = 1
"""Until the containers that a fault has doomed are dead, and a leader that it has cut off has stepped down."""


class KubernetesFaults(Faults):
    def __init__(self, world):
        super().__init__(world)
        self._cluster, self._store = world.cluster, world.cluster.store

    def _one_of(self, things):
        return self._chance.choice(things) if things else None

    def _when_the_api_is_up(self, work):
        if self._cluster.api.is_up:
            work()
        else:
            self._scheduler.after(0.1, partial(self._when_the_api_is_up, work))

    def _by_a_person(self, stored, work):
        if not (stored and self._cluster.api.is_up):
            return None
        self._world.effects.note(f"it is {stored}")
        work(stored)
        return _AFTERMATH_S

    def _own(self, resource, selector=""):
        found = self._store.find(resource, None, selector)
        return self._one_of([each for each in found if not self._cluster.bystanders.has(each)])

    # The API server.

    def _api_server_restart(self, _):
        api = self._cluster.api
        if not api.is_up:
            return None

        def come_back():
            api.is_up = True
            if self._chance.random() < 0.5:
                self._store.compact()
            self._cluster.wake()

        api.is_up = False
        api.break_watches()
        return self._for_a_while(0.1, 3, come_back) + _AFTERMATH_S

    def _failing_changes(self, _):
        return self._switch(self._cluster.api, "fails_changes")

    def _stale_watch(self, _):
        """It says nothing for a while. Then it catches up, or breaks and finds that its version has expired."""
        if not (watches := [each for each in self._cluster.api.watches if each.is_open]):
            return None
        expires = self._chance.random() < 0.5

        def heal():
            for watch in watches:
                watch.is_stalled = False
                if expires:
                    watch.break_off()
                    self._store.compact()

        for watch in watches:
            watch.is_stalled = True
        return self._for_a_while(0.5, 5, heal)

    # Pods.

    def _deleted_pod(self, _):
        return self._by_a_person(self._own("pods"), self._store.delete)

    def _force_deleted_pod(self, _):
        return self._by_a_person(self._own("pods"), partial(self._store.delete, force=True))

    def _killed_pod(self, _, reason="Error"):
        running = [c for machine in self._cluster.workers for c in machine.containers.values() if c.process]
        if not (container := self._one_of(running)):
            return None
        self._world.effects.note(f"it is {container.pod}")
        container.end(137, reason)
        return _AFTERMATH_S

    def _out_of_memory(self, _):
        return self._killed_pod(None, "OOMKilled")

    def _keeping_pods_down(self, flag):
        if getattr(self._cluster, flag):
            return None

        def heal():
            setattr(self._cluster, flag, False)
            self._cluster.wake()

        setattr(self._cluster, flag, True)
        # Otherwise a job that is running would never notice.
        if self._chance.random() < 0.5:
            self._deleted_pod(None)
        return self._for_a_while(0.5, 4, heal) + _AFTERMATH_S

    def _missing_image(self, _):
        return self._keeping_pods_down("lacks_the_image")

    def _no_room(self, _):
        return self._keeping_pods_down("is_full")

    def _full_quota(self, _):
        return self._keeping_pods_down("quota_is_full")

    def _failing_runtime(self, _):
        return self._keeping_pods_down("containers_fail_to_start")

    def _crash_loop(self, _):
        self._dead_jobmanager(None)
        return self._keeping_pods_down("jobmanagers_crash")

    # Nodes.

    def _a_busy_machine(self):
        well = [each for each in self._cluster.workers if each.is_heard and self._node_of(each)]
        busy = [machine for machine in well for each in machine.containers.values() if each.process]
        if machine := self._one_of(busy or well):
            self._world.effects.note(f"it is {machine.name}, with {len(machine.containers)} pods")
        return machine

    def _node_of(self, machine):
        return self._store.get("nodes", None, machine.name)

    def _pods_on(self, machine):
        return [pod for pod in self._store.find("pods") if pod.node == machine.name]

    def _change_node(self, machine, **spec):
        if node := self._node_of(machine):
            self._store.patch(node, {"spec": spec})

    def _drained_node(self, _):
        if not (self._cluster.api.is_up and (machine := self._a_busy_machine())):
            return None
        self._change_node(machine, unschedulable=True)
        for pod in self._pods_on(machine):
            evict(self._store, pod, "EvictionByEvictionAPI")
        return self._for_a_while(1, 2, partial(self._change_node, machine, unschedulable=None))

    def _silent_node(self, silence, remedies):
        """Meanwhile a person tries one of the remedies."""
        if not (machine := self._a_busy_machine()):
            return None
        silence(machine)
        remedy = self._chance.choice(remedies)

        def apply():
            if remedy and not machine.is_heard:
                self._world.effects.note(f"{remedy.__name__.strip('_')} of {machine.name}")
                remedy(machine)

        def heal():
            self._change_node(machine, taints=None)
            machine.come_back()

        self._scheduler.within(0, 1.5, partial(self._when_the_api_is_up, apply))
        return self._for_a_while(2, 8, heal) + _AFTERMATH_S

    def _force_delete_the_pods(self, machine):
        for pod in self._pods_on(machine):
            self._store.delete(pod, force=True)

    def _delete_the_node(self, machine):
        if node := self._node_of(machine):
            self._store.delete(node)

    def _taint_the_node(self, machine):
        self._change_node(machine, taints=[{"key": OUT_OF_SERVICE, "effect": "NoExecute"}])

    def _cut_off_node(self, _):
        remedies = None, self._force_delete_the_pods, self._delete_the_node
        return self._silent_node(lambda it: it.fall_silent(is_reachable=False, has_kubelet=True), remedies)

    def _stopped_kubelet(self, _):
        remedies = None, self._force_delete_the_pods, self._delete_the_node
        return self._silent_node(lambda it: it.fall_silent(is_reachable=True, has_kubelet=False), remedies)

    def _dead_node(self, _):
        return self._silent_node(
            lambda it: it.lose_power(), (None, self._taint_the_node, self._delete_the_node)
        )

    # What people do to an application.

    def _deleted_deployment(self, _):
        return self._by_a_person(self._own("deployments"), self._store.delete)

    def _deleted_record(self, _):
        return self._by_a_person(self._own("configmaps", "sloth-installation"), self._store.delete)

    def _scaled_to_zero_and_back(self, _):
        def scale(replicas, deployment):
            if (current := self._store.objects.get(deployment.key)) and current.uid == deployment.uid:
                self._store.patch(current, {"spec": {"replicas": replicas}})

        if not self._by_a_person(deployment := self._own("deployments"), partial(scale, 0)):
            return None
        return self._for_a_while(0.1, 2, partial(scale, 1, deployment)) + _AFTERMATH_S

    def _lost_ha_data(self, _):
        """It shows only when the JobManager dies too."""
        if not (application := self._one_of([each for each in self._applications() if each.jobmanager])):
            return None
        application.lose_jobmanager()
        application.lose_what_was_kept()
        return self._world.site.heartbeat_timeout_s

    def _namesake(self, _):
        """Someone gives an application of their own the name of one of Sloth's, in another namespace."""

        def copy(record):
            if not self._store.get("deployments", OTHER_NAMESPACE, record.labels["app"]):
                self._cluster.bystanders.add(OTHER_NAMESPACE, record.labels["app"])

        return self._by_a_person(self._own("configmaps", "sloth-installation"), copy)
