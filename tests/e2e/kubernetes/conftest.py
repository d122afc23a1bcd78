import pytest

from tests.support.kubernetes.cluster import Cluster
from tests.support.on_kubernetes import Site
from tests.support.scene import Scene
from tests.support.stack import Stack


def pytest_itemcollected(item):
    """Only their own part has a cluster, so the mark keeps every test of this folder out of the others."""
    item.add_marker(pytest.mark.long)


@pytest.fixture(scope="session")
def kube():
    return Cluster.current()


@pytest.fixture(scope="module")
def site(kube):
    with Site(kube) as site:
        yield site


@pytest.fixture(scope="module")
def stack(zookeeper, redis, site):
    with Stack(zookeeper, redis, unreachable_after_s=2, death_margin_s=0) as stack:
        site.register(stack)
        yield stack


@pytest.fixture
def scene(stack, site):
    with Scene(stack, site.scene_folder(), cluster="k8s") as own:
        yield own
