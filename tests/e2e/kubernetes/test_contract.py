"""The contracts of tests/contract/drivers, on the real Kubernetes."""

import inspect

import pytest

from sloth.jobs.spec.cluster import ClusterSpec
from tests.contract.drivers import test_driver_contract, test_kubernetes_contract
from tests.contract.drivers.sites import real_site


def _tests_of_a_site(module):
    tests = {name: test for name, test in vars(module).items() if name.startswith("test_")}
    return {name: test for name, test in tests.items() if "site" in inspect.signature(test).parameters}


globals().update(_tests_of_a_site(test_driver_contract) | _tests_of_a_site(test_kubernetes_contract))


@pytest.fixture(scope="module")
def site(site, kube, tmp_path_factory):
    # Until then, a young cluster has every version of its pods since the first.
    kube.restart_api_server()
    spec = ClusterSpec(**site.cluster_spec())
    with real_site(spec, tmp_path_factory.mktemp("home"), kube.kubeconfig) as for_contracts:
        yield for_contracts
