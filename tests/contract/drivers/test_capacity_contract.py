"""What `Capacity` promises, asked of every driver on its real cluster and on one that does not answer."""

import asyncio

import pytest

from sloth.base.http import Http
from sloth.base.ids import Marks
from sloth.drivers.registry import connect_clusters
from sloth.features.sizing.logic.room import free_room
from sloth.jobs.spec.cluster import ClusterSpec
from tests.contract.drivers.sites import silent_cluster


def room_and_sample(spec):
    async def ask():
        driver = connect_clusters(http := Http(30), Marks("contract")).get("contract", spec)
        try:
            return await driver.room(), await driver.sample()
        finally:
            await http.close()

    return asyncio.run(ask())


@pytest.mark.parametrize(
    "service",
    [pytest.param("flink", marks=pytest.mark.services), pytest.param("yarn", marks=pytest.mark.yarn)],
)
def test_a_sample_has_what_the_traits_promise_and_says_whether_a_run_would_fit(service, request):
    spec = ClusterSpec(**request.getfixturevalue(service).cluster_spec)

    room, sample = room_and_sample(spec)

    assert room.problems == sample.problems == ()
    assert free_room(room, spec.traits.dedicated, "default") is not None
    assert bool(room.queues) == bool(sample.queues) == spec.traits.queues
    assert (room.nodes, bool(sample.nodes)) == ((), spec.traits.nodes)
    assert bool(sample.namenode_url) == ("hdfs_files" in sample.figures) == bool(spec.hadoop)


@pytest.mark.parametrize(
    ("kind", "who"),
    [
        ("session", "The JobManager at"),
        ("yarn", "The ResourceManager at"),
        ("kubernetes", "Kubernetes' API server"),
    ],
)
def test_a_silent_cluster_has_no_figures_and_each_silence_is_named(kind, who, tmp_path):
    with silent_cluster(kind, tmp_path) as (spec, _):
        room, sample = room_and_sample(spec)

    assert room.figures == sample.figures == {}
    assert free_room(room, spec.traits.dedicated, "default") is None
    of_the_cluster, of_storage = sample.problems
    assert of_the_cluster.startswith(who) and of_storage.startswith("The NameNode at")
