"""Finds what a deploying Kernel needs to reach its cluster's S3: a plugin, and Sloth's own key."""

import os
from pathlib import Path

from sloth.base.errors import Code, Refused
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.flink.s3_options import SECRET_KEY
from sloth.flink.versions import release_of
from sloth.jobs.spec.s3 import S3
from sloth.kernel_client.protocol import S3Access
from sloth.toolchain import Toolchain

_PRESTO = "flink-s3-fs-presto"


def s3_access(s3: S3, flink_home: Path, flink_version: str, settings: Settings) -> S3Access:
    """Blocks while the plugin is fetched."""
    vault = Vault(settings)
    if s3.key and not vault.opens(s3.key.secret_key or ""):
        raise Refused(
            Code.SECRET_UNREADABLE,
            f"This Server cannot decrypt the secret key of {s3.key.access_key} for S3. Give every Server the same "
            "secret_key. If that is lost, register the cluster with its S3 keys again.",
        )
    own = [*flink_home.glob(f"plugins/*/{_PRESTO}*.jar"), *flink_home.glob(f"opt/{_PRESTO}*.jar")]
    jar = own[0] if own else fetch_s3_plugin(Toolchain(settings.cache_dir), flink_version)
    return S3Access(
        options=s3.options(s3.key, vault.open),
        plugin=str(jar),
        home_has_plugin=any(flink_home.glob("plugins/*/flink-s3-fs-*.jar")),
    )


def fetch_s3_plugin(toolchain: Toolchain, flink_version: str) -> Path:
    """Any release of a minor version can load the plugin of its first."""
    minor = ".".join(map(str, release_of(flink_version)))
    return toolchain.connector_jars([f"org.apache.flink:{_PRESTO}:{minor}.0"])[0]


def s3_environment(access: S3Access) -> dict[str, str]:
    """Without a key, Amazon's client finds the identity of the host or pod through these."""
    if SECRET_KEY in access.options:
        return {"AWS_EC2_METADATA_DISABLED": "true"}
    return {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
