import shutil
from contextlib import closing

import pytest
from kazoo.client import KazooClient

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.settings import Settings
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel_client.messages import ListDirectory, RemoveHaNodes, Runtime
from sloth.toolchain import DEFAULT_FLINK
from tests.support.company_yarn import USER
from tests.support.kernels import Kernels
from tests.support.services import CACHE_DIR

pytestmark = [pytest.mark.yarn, pytest.mark.long]


@pytest.fixture(scope="module")
def keytab(tmp_path_factory):
    return tmp_path_factory.mktemp("keys") / "a keytab"


@pytest.fixture(scope="module")
def kernel(company, keytab, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), cache_dir=CACHE_DIR, kernel_call_timeout_s=300)
    login = company.login.model_copy(update={"keytab": str(keytab)})
    runtime = Runtime(
        flink_version=DEFAULT_FLINK, hadoop=Hadoop(conf_dir=str(company.conf_dir), kerberos=login)
    )
    with closing(Kernels(settings)) as pool, pool.lease(runtime, 300) as kernel:
        yield kernel


def test_a_kernel_names_why_it_cannot_log_in_and_does_so_once_it_can(company, kdc, kernel, keytab):
    listing = ListDirectory(path="hdfs:///user")
    with pytest.raises(TryAgain, match=r"Cannot read the keytab .*a keytab: No such file") as failure:
        kernel.call(listing)
    assert failure.value.code is Code.CLUSTER_UNREACHABLE

    shutil.copy(company.login.keytab, keytab)
    kdc.stop()
    try:
        with pytest.raises(TryAgain, match=r"Kerberos did not let etl.*Connection refused"):
            kernel.call(listing)
    finally:
        kdc.start()
    assert kernel.call(listing).names == [USER]


def test_only_one_applications_nodes_are_removed_from_zookeeper(company, kernel):
    def removal(cluster_id):
        options = {"zookeeper.quorum": company.zookeeper.address, "zookeeper.path.root": "teams/a/"}
        options["cluster-id"] = cluster_id
        return RemoveHaNodes(options={f"high-availability.{key}": value for key, value in options.items()})

    with closing(KazooClient(company.zookeeper.address, timeout=60)) as client:
        client.start(60)
        for name in ("sloth-1", "sloth-2", "theirs"):
            client.ensure_path(f"/teams/a/{name}/leader")
        kernel.call(removal("sloth-1"))
        kernel.call(removal("sloth-1"))
        for other in ("theirs", ""):
            with pytest.raises(Refused, match="not one of Sloth's"):
                kernel.call(removal(other))
        assert sorted(client.get_children("/teams/a")) == ["sloth-2", "theirs"]
        client.stop()
