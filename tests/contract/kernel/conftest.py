import pytest

from sloth.base.settings import Settings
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
