"""What a session cluster can do, and what its spec must hold."""

from typing import TYPE_CHECKING

from sloth.jobs.spec.traits import Traits

if TYPE_CHECKING:
    from sloth.jobs.spec.cluster import ClusterSpec


def _check(spec: "ClusterSpec") -> None:
    if spec.url is None:
        raise ValueError("a session cluster needs url, its REST address")
    if spec.resource_managers or spec.high_availability or spec.warm_pool:
        raise ValueError("resource_managers, high_availability and warm_pool are not for session clusters")
    if spec.reporters.prometheus or spec.reporters.influxdb:
        raise ValueError(
            "a session cluster loads its reporters when it starts: put metrics.reporter.* in its config.yaml"
        )


SESSION = Traits(_check, dedicated=False)
