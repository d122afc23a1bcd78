"""Nodes that take no containers."""

from collections.abc import Iterator

from sloth.features.diagnosis.logic.findings import Evidence, Severity
from sloth.features.inspection.logic.facts import Nodes
from sloth.features.inspection.logic.items import Area, Finding

AREA = Area.NODES
MANY = 0.1

_ADVICE = {
    "LOST": "See whether the machine is up, and read its NodeManager's log. If it is gone for good, decommission it.",
    "UNHEALTHY": "Fix what its health report names, most often a full disk. YARN then takes it back by itself.",
}
_FOR_A_KUBELET = {
    "LOST": "See whether the machine is up, and read its kubelet's log. If it is off, give its Node the taint "
    "node.kubernetes.io/out-of-service, so that its jobs are recovered.",
    "UNHEALTHY": "Fix what `kubectl describe node` shows among its conditions. Under pressure, a node evicts pods.",
}


def check(cluster: Nodes) -> Iterator[Finding]:
    running = [node for node in cluster.nodes if node.state == "RUNNING"]
    # A NodeManager that came back on another port leaves its old name behind as lost.
    back = {node.name.rpartition(":")[0] for node in running if not cluster.have_kubelets}
    kind, advice = ("node", _FOR_A_KUBELET) if cluster.have_kubelets else ("NodeManager", _ADVICE)
    ill = [
        node
        for node in cluster.nodes
        if node.state == "UNHEALTHY" or (node.state == "LOST" and node.name.rpartition(":")[0] not in back)
    ]
    for node in ill:
        share = len(ill) / (len(ill) + len(running))
        evidence: Evidence = {"node": node.name, "nodes_running": len(running), "nodes_out": len(ill)}
        yield Finding(
            Severity.CRITICAL if share >= MANY else Severity.WARNING,
            f"The {kind} {node.name} is {node.state.lower()}.",
            evidence | ({"health_report": node.health_report} if node.health_report else {}),
            advice[node.state],
            share / MANY,
        )
