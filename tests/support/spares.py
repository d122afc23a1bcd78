"""Waiting for a cluster's spares, and for nothing to be left of them."""

from tests.support import on_yarn
from tests.support.waiting import wait_for


def spares(client, *states, cluster="yarn"):
    return [
        warm_cluster for warm_cluster in client.get_cluster(cluster).spares if warm_cluster.state in states
    ]


def ready_spare(client, cluster="yarn"):
    """Gives up as soon as one fails."""
    known = spares(client, "ended", cluster=cluster)

    def ready():
        failures = [
            warm_cluster.error
            for warm_cluster in spares(client, "ended", cluster=cluster)
            if warm_cluster not in known
        ]
        assert not failures, failures
        return spares(client, "ready", cluster=cluster)

    return wait_for(ready, 240, "a warm cluster to be ready")[0]


def flink_url(yarn, warm_cluster):
    return f"http://{on_yarn.application(yarn, warm_cluster.application_id)['amRPCAddress']}"


def wait_until_nothing_is_left(stack, yarn):
    """Of any application that this Sloth has launched."""

    def launched():
        return on_yarn.applications(yarn, applicationTags=stack.marks.tag)

    wait_for(lambda: all(map(on_yarn.has_ended, launched())), 120, "every application to end")
    own = {tag.rpartition("-")[2] for app in launched() for tag in app["applicationTags"].split(",")}
    wait_for(lambda: not own & set(on_yarn.staged_runs(yarn)), 120, "every launch folder to go")
