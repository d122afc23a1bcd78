"""Moves for fixed scripts, which bring about coincidences that a seed rarely does."""

from tests.simulation.script import Act, Script
from tests.simulation.story import simulate

START = Act("start", 70, [], "failover", False)
FORCE = Act("force", 2, [], "failover", False)


def play(cluster, *acts, seeds=range(2)):
    """The outcomes, in each of which every guarantee must have held."""
    outcomes = []
    for seed in seeds:
        outcomes.append(outcome := simulate(seed, Script(cluster, ["server", "admin"], [list(acts)])))
        assert not outcome.violations, "\n".join([f"With the seed {seed}:", *outcome.violations[-5:]])
    return outcomes


def containers(world, component):
    """The running ones of Sloth's applications, the oldest first."""
    cluster = world.cluster
    found = [each for machine in cluster.workers for each in machine.containers.values() if each.process]
    return sorted((c for c in found if c.pod.labels["component"] == component), key=lambda c: c.pod.version)


def only_on(world, machine):
    """New pods go to this machine."""
    store = world.cluster.store
    for each in world.cluster.workers:
        if node := store.get("nodes", None, each.name):
            store.patch(node, {"spec": {"unschedulable": each is not machine}})


def cut_off_and_forget(world, machine):
    """Its pods vanish from Kubernetes, and work on."""
    machine.fall_silent(is_reachable=False, has_kubelet=True)
    for pod in world.cluster.pods():
        if pod.node == machine.name:
            world.cluster.store.delete(pod, force=True)


def kill_the_admins(world):
    for admin in world.alive("admin"):
        admin.kill()
