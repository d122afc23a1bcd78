"""Nodes whose processors were too busy for five minutes."""

from collections.abc import Iterator

from sloth.features.diagnosis.logic.findings import Severity
from sloth.features.inspection.logic.facts import Nodes
from sloth.features.inspection.logic.items import Area, Finding, Unseen
from sloth.features.inspection.logic.units import duration, listed

AREA = Area.NODES
BUSY = 0.85


def check(cluster: Nodes) -> Iterator[Finding | Unseen]:
    if cluster.have_kubelets:
        yield Unseen("Kubernetes does not tell Sloth how busy its nodes are.")
        return
    running = [node.name for node in cluster.nodes if node.state == "RUNNING"]
    if unknown := [name for name in running if name not in cluster.busiest]:
        yield Unseen(f"There are not five minutes of CPU samples for {listed(unknown)}.")
    for name in running:
        if (period := cluster.busiest.get(name)) and period.cpu_ratio > BUSY:
            yield Finding(
                Severity.WARNING,
                f"The node {name} used {period.cpu_ratio:.0%} of its CPU for {duration(period.length_s)}.",
                {"node": name, "cpu_ratio": period.cpu_ratio, "from": f"{period.at:%Y-%m-%d %H:%M} UTC"},
                "Find the containers that use more than their vcores, and spread them or have YARN enforce vcores.",
                period.cpu_ratio / BUSY,
            )
