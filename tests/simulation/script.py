"""What a seed decides before its history begins: the cluster, what the users ask for, and where faults lie in wait.

This part stays the same when Sloth changes. The order in which the processes get to run does not.
"""

import random
from dataclasses import dataclass

from tests.simulation.effects import Channel, Trap

_CLUSTERS = {"session": 9, "yarn": 8, "yarn with pre-warmed upgrades": 2, "yarn with a warm pool": 1}
_INTENTS = {
    "restart": 2,
    "upgrade": 3,
    "broken_upgrade": 1,
    "savepoint": 1,
    "stop": 2,
    "cancel": 1,
    "force": 1,
    "wait": 3,
}
_TIMEOUTS_S = {2: 1, 8: 1, 70: 8}
"""The short ones run out under a fault, and only the longest leaves the time to pre-warm an upgrade."""
_OF_THE_CLUSTER = {"dead_jobmanager": 3, "silent_cluster": 1, "failed_job": 1, "failover": 1}
FAULTS = _OF_THE_CLUSTER | {
    "crash": 6,
    "freeze": 4,
    "long_freeze": 2,
    "expired_session": 2,
    "lost_message": 4,
    "late_request": 1,
    "sql_outage": 0.5,
    "zookeeper_outage": 0.5,
    "storage_outage": 0.5,
}
# Whose effects, of which kind and name, and about how many of them an operation has.
_PLACES = {
    ("server", Channel.SQL_WRITE, "", 4): 7,
    ("server", Channel.KERNEL, "", 7): 5,
    ("server", Channel.KERNEL, "Submit", 1): 5,
    ("server", Channel.ZOOKEEPER_WRITE, "", 3): 2,
    ("server", Channel.HTTP_WRITE, "", 1): 2,
    ("server", Channel.SQL_READ, "", 12): 1,
    ("server", Channel.ZOOKEEPER_READ, "", 8): 1,
    ("server", Channel.HTTP_READ, "", 2): 1,
    ("admin", Channel.SQL_WRITE, "", 4): 8,
    ("admin", Channel.ZOOKEEPER_WRITE, "", 2): 1,
    ("admin", Channel.HTTP_WRITE, "", 1): 2,
    ("admin", Channel.HTTP_READ, "", 15): 2,
    ("admin", Channel.SQL_READ, "", 10): 1,
    ("admin", Channel.ZOOKEEPER_READ, "", 6): 1,
}

_KUBERNETES_CLUSTERS = {
    "kubernetes": 7,
    "kubernetes with HA": 4,
    "kubernetes with HA in ZooKeeper": 2,
    "kubernetes with pre-warmed upgrades": 2,
    "kubernetes with a warm pool": 1,
    "kubernetes with HA and a warm pool": 1,
}
OF_KUBERNETES = {
    "api_server_restart": 2,
    "failing_changes": 1.5,
    "stale_watch": 1.5,
    "deleted_pod": 2,
    "force_deleted_pod": 1.5,
    "killed_pod": 1,
    "out_of_memory": 0.5,
    "missing_image": 0.5,
    "no_room": 0.5,
    "full_quota": 0.5,
    "failing_runtime": 0.5,
    "crash_loop": 1,
    "drained_node": 1,
    "cut_off_node": 4,
    "stopped_kubelet": 1.5,
    "dead_node": 1,
    "deleted_deployment": 1,
    "deleted_record": 0.5,
    "scaled_to_zero_and_back": 0.5,
    "lost_ha_data": 0.7,
    "namesake": 0.5,
}
# A Server makes the objects itself there, and the Admin takes them away.
_KUBERNETES_PLACES = {place: weight for place, weight in _PLACES.items() if place[2] != "Submit"} | {
    ("server", Channel.HTTP_WRITE, "", 6): 8,
    ("server", Channel.HTTP_WRITE, "POST /deployments", 1): 3,
    ("admin", Channel.HTTP_WRITE, "", 3): 2,
    ("admin", Channel.HTTP_READ, "", 40): 2,
}


@dataclass(frozen=True)
class _Odds:
    clusters: dict
    intents: dict
    of_the_cluster: dict
    faults: dict
    places: dict


_ELSEWHERE = _Odds(_CLUSTERS, _INTENTS, _OF_THE_CLUSTER, FAULTS, _PLACES)
_ON_KUBERNETES = _Odds(
    _KUBERNETES_CLUSTERS,
    _INTENTS | {"wait": 8, "force": 2},
    _OF_THE_CLUSTER | OF_KUBERNETES,
    FAULTS | OF_KUBERNETES | {"late_request": 3},
    _KUBERNETES_PLACES,
)


@dataclass(frozen=True)
class Act:
    intent: str
    """A job that is at rest is started instead."""
    timeout_s: float
    traps: list[Trap]
    cluster_fault: str
    """What strikes if the intent is to wait."""
    forced: bool
    """The user loses patience, and forces a stop while the operation is open."""


@dataclass(frozen=True)
class Script:
    cluster: str
    roles: list[str]
    jobs: list[list[Act]]
    """A fixed script can also have a function among them, which is given the world, the user and the faults."""

    @property
    def traps(self):
        return [trap for acts in self.jobs for act in acts for trap in act.traps]


def script_for(seed):
    chance = random.Random(f"script {seed}")
    odds = _ON_KUBERNETES if seed % 3 == 0 else _ELSEWHERE

    def pick(weights):
        return chance.choices(list(weights), list(weights.values()))[0]

    def trap():
        fault, places, side = pick(odds.faults), odds.places, chance.choice(("before", "after"))
        if fault == "late_request":
            places, side = {place: 1 for place in places if Channel.HTTP_WRITE in place}, "before"
        role, channel, name, count = pick(places)
        return Trap(fault, role, channel, name, side, chance.randrange(count))

    def act():
        traps = [trap() for _ in range(pick({0: 1, 1: 3, 2: 3, 3: 1}))]
        return Act(
            pick(odds.intents), pick(_TIMEOUTS_S), traps, pick(odds.of_the_cluster), chance.random() < 0.1
        )

    roles = [role for role in ("server", "admin") for _ in range(pick({2: 4, 3: 1}))]
    jobs = [[act() for _ in range(pick({1: 4, 2: 5, 3: 1}))] for _ in range(pick({1: 19, 2: 1}))]
    return Script(pick(odds.clusters), roles, jobs)
