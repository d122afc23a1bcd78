"""Where a cluster's state and its applications' files go.

The default `state_dir` of a session cluster is in the Server's home, and so fits only a cluster on that host.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from sloth.base.errors import Code, Refused
from sloth.base.ids import RunPaths
from sloth.base.locations import Location
from sloth.jobs.spec.cluster import ClusterSpec

_GIVE_ONE = (
    "a folder that both the cluster and every Server reach, such as hdfs:///sloth or a shared mount "
    "(`sloth cluster put` takes --state-dir)."
)


def default_state_dir(spec: ClusterSpec, in_home: str, own_names: Collection[str]) -> str:
    """`own_names` are the names and addresses of the Server's host."""
    if host := _other_host(spec, own_names):
        raise Refused(
            Code.INVALID_CONFIG,
            f"A cluster on {host} needs a state_dir, because it cannot write snapshots to this Server's disk. "
            f"Give it {_GIVE_ONE}",
        )
    return in_home


def state_dir_warning(spec: ClusterSpec, in_home: str, own_names: Collection[str]) -> str | None:
    """Only a warning, since the home may be a shared mount."""
    if spec.state_dir == f"file://{in_home}" and (host := _other_host(spec, own_names)):
        return (
            f"The cluster is on {host}, and its state_dir is in the Server's home. Unless both hosts mount that "
            f"folder, Sloth cannot see its snapshots and its jobs cannot resume. Set state_dir to {_GIVE_ONE}"
        )
    return None


def staging_root(spec: ClusterSpec, state_dir: str) -> str:
    """What holds the `launch` and `shared` folders that belong to `state_dir`. YARN cannot fetch files from S3."""
    if spec.traits.stages_on_hdfs and spec.hadoop and Location.of(state_dir).is_s3:
        return spec.hadoop.staging_dir or spec.hadoop.own_dir
    return state_dir


def staging_paths(spec: ClusterSpec, paths: RunPaths, user: str | None) -> RunPaths:
    """For an application's staging files and its gate. Its HA data stay with its state."""
    if (root := staging_root(spec, paths.state_dir)) == paths.state_dir:
        return paths
    return replace(paths, state_dir=f"{root}/users/{user}" if user else root)


def _other_host(spec: ClusterSpec, own_names: Collection[str]) -> str | None:
    host = urlsplit(spec.url or "").hostname
    if spec.traits.dedicated or not host or host == "localhost" or host in own_names:
        return None
    with suppress(ValueError):
        if ip_address(host).is_loopback or ip_address(host).is_unspecified:
            return None
    return host
