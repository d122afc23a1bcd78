import pytest

from tests.support.kubernetes.cluster import Cluster


def pytest_itemcollected(item):
    """Only their own part has a cluster, so the mark keeps every test of this folder out of the others."""
    item.add_marker(pytest.mark.long)


@pytest.fixture(scope="session")
def kube():
    return Cluster.current()
