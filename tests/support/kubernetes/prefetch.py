"""What tests need from outside. A cluster's network has no route out, so it is fetched before they enter."""

from sloth.kernel_client.s3_launch import fetch_s3_plugin
from sloth.toolchain import DEFAULT_FLINK, Toolchain
from tests.support.kubernetes.flink_image import flink_tarball
from tests.support.kubernetes.programs import kubernetes_bin
from tests.support.kubernetes.sloth_image import lasting_layers
from tests.support.seaweedfs import seaweedfs_prefix
from tests.support.services import CACHE_DIR

FLINK_VERSIONS = (DEFAULT_FLINK, "1.20.5")


def prefetch():
    """Runs before every command, so each step must be quick once its result is in the cache."""
    toolchain = Toolchain(CACHE_DIR, show_progress=True)
    kubernetes_bin()
    toolchain.java_home()
    toolchain.redis_server()
    toolchain.hadoop_client_class_path()
    toolchain.hadoop_server_class_path()
    seaweedfs_prefix(toolchain)
    fetch_s3_plugin(toolchain, DEFAULT_FLINK)
    for version in FLINK_VERSIONS:
        toolchain.flink_home(version)
        flink_tarball(version)
    lasting_layers()
