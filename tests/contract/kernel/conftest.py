import pytest

from sloth.base.settings import Settings
from sloth.kernel_client.messages import Runtime
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.kernel.upgrades import Upgrades
from tests.support.kernels import PROJECT, Kernels
from tests.support.services import CACHE_DIR


@pytest.fixture(scope="module")
def lakes(tmp_path_factory):
    """The one folder that the planning Kernels may read."""
    return tmp_path_factory.mktemp("lakes")


@pytest.fixture(scope="module")
def pool(tmp_path_factory, toolchain, lakes):
    settings = Settings(
        home=tmp_path_factory.mktemp("a home"),
        cache_dir=CACHE_DIR,
        kernel_call_timeout_s=300,
        catalog_folders={PROJECT: [lakes]},
    )
    pool = Kernels(settings)
    yield pool
    pool.close()


@pytest.fixture(
    scope="module",
    params=[DEFAULT_FLINK, *(pytest.param(each, marks=pytest.mark.long) for each in ("1.20.5", "2.3.0"))],
)
def upgrades(pool, toolchain, request):
    with pool.lease(Runtime(flink_version=request.param), 300) as kernel:
        yield Upgrades(kernel, request.param, toolchain)
