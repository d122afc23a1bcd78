"""Sloth's real drivers, with the simulation's ways to a cluster."""

from sloth.drivers.kubernetes.driver import KubernetesDriver
from sloth.drivers.registry import connect_clusters
from sloth.jobs.driver import Clusters
from tests.simulation.kubernetes.transport import SimulatedTransport
from tests.simulation.network import SimulatedHttp


def connect_to(world, marks, timeout_s):
    http = SimulatedHttp(world.network, world.scheduler, world.effects, timeout_s)
    if not world.on_kubernetes:
        return connect_clusters(http, marks)
    transport = SimulatedTransport(world.cluster, http)
    return Clusters(http, lambda name, spec: KubernetesDriver(name, spec, http, marks, lambda *_: transport))
