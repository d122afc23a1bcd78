import pytest

from sloth.base.settings import Settings
from tests.support.kernels import Kernels
from tests.support.services import CACHE_DIR


@pytest.fixture(scope="module")
def pool(tmp_path_factory, toolchain):
    settings = Settings(
        home=tmp_path_factory.mktemp("a home"), cache_dir=CACHE_DIR, kernel_call_timeout_s=300
    )
    pool = Kernels(settings)
    yield pool
    pool.close()
