"""The client's calls for projects, clusters, Flink versions and the installation itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from sloth import api
from sloth.api.base import Page
from sloth.client.connection import Connection, as_json, request_body
from sloth.client.listing import Listing
from sloth.client.transport import Call, identified, named

if TYPE_CHECKING:
    from sloth.jobs.spec.cluster import ClusterSpec, PoolEntry

FLINK_DOWNLOAD_S = 3600.0
# Registering a cluster may fetch Hadoop's client.
CLUSTER_CHECK_S = 600.0


class ProjectGrants(TypedDict, total=False):
    clusters: list[str] | None
    queues: list[str] | None
    hadoop_user: str | None
    restore_paths: list[str] | None
    quota: dict[str, int | None] | None
    """Any of `vcores`, `memory_mb` and `live_jobs`."""


class PlatformCalls(Connection):
    def list_projects(self) -> Listing[api.platform.Project]:
        return Listing(self._transport, Page[api.platform.Project], "/projects")

    def get_project(self, name: str) -> api.platform.Project:
        return self._transport.ask(api.platform.Project, Call("GET", _project(name)))

    def save_project(
        self, name: str, *, default_cluster: str | None = None, **grants: Unpack[ProjectGrants]
    ) -> api.platform.Project:
        """What is not given keeps its value. None lifts a grant or a limit, and "" resets the default cluster."""
        fields: dict[str, Any] = dict(grants)
        if default_cluster is not None:
            fields["default_cluster"] = default_cluster or None
        request_body(api.platform.ProjectRequest, **fields)
        return self._transport.ask(api.platform.Project, Call("PUT", _project(name), json=fields))

    def delete_project(self, name: str) -> None:
        self._transport.delete(_project(name))

    def list_clusters(self) -> Listing[api.platform.Cluster]:
        return Listing(self._transport, Page[api.platform.Cluster], "/clusters")

    def get_cluster(self, name: str) -> api.platform.Cluster:
        return self._transport.ask(api.platform.Cluster, Call("GET", _cluster(name)))

    def save_cluster(self, name: str, spec: ClusterSpec | Mapping[str, Any]) -> api.platform.Cluster:
        """Replaces the whole spec. A password or an S3 secret key that is left out keeps its stored value."""
        call = Call("PUT", _cluster(name), json=as_json(spec), takes_s=CLUSTER_CHECK_S)
        return self._transport.ask(api.platform.Cluster, call)

    def set_warm_pool(
        self, cluster: str, entries: Sequence[PoolEntry | Mapping[str, Any]]
    ) -> api.platform.Cluster:
        """Replaces the whole pool; no entries turn it off. `get_cluster` then shows its `spares`."""
        body = {"warm_pool": [as_json(entry) for entry in entries]}
        return self._transport.ask(
            api.platform.Cluster, Call("PUT", f"{_cluster(cluster)}/warm-pool", json=body)
        )

    def delete_cluster(self, name: str) -> None:
        self._transport.delete(_cluster(name))

    def pause_recoveries(self, cluster: str) -> api.platform.Cluster:
        return self._transport.ask(
            api.platform.Cluster, Call("POST", f"{_cluster(cluster)}/pause-recoveries")
        )

    def resume_recoveries(self, cluster: str) -> api.platform.Cluster:
        return self._transport.ask(
            api.platform.Cluster, Call("POST", f"{_cluster(cluster)}/resume-recoveries")
        )

    def declare_restart(self, cluster: str) -> api.platform.Cluster:
        """Vouches that every earlier process of the cluster is gone."""
        # Sent again later, it would also vouch for the runs that have been recovered since.
        call = Call("POST", f"{_cluster(cluster)}/declare-restart", repeatable=False)
        return self._transport.ask(api.platform.Cluster, call)

    def list_flink_versions(self) -> Listing[api.platform.FlinkVersion]:
        return Listing(self._transport, Page[api.platform.FlinkVersion], "/flink-versions")

    def save_flink_version(
        self, version: str, *, home: str | None = None, java_home: str | None = None
    ) -> api.platform.FlinkVersion:
        """With no `home` the Server downloads it first, which may take many minutes."""
        body = request_body(api.platform.FlinkVersionRequest, home=home, java_home=java_home)
        call = Call("PUT", _flink(version), json=body, takes_s=FLINK_DOWNLOAD_S)
        return self._transport.ask(api.platform.FlinkVersion, call)

    def delete_flink_version(self, version: str) -> None:
        self._transport.delete(_flink(version))

    def get_system(self) -> api.platform.System:
        return self._transport.ask(api.platform.System, Call("GET", "/system"))

    def resume_system(self, *, ignore_strays: bool = False) -> api.platform.System:
        """Leaves the observe-only mode that follows a restore from backup."""
        body = request_body(api.platform.ResumeRequest, ignore_strays=ignore_strays)
        return self._transport.ask(api.platform.System, Call("POST", "/system/resume", json=body))


def _project(name: str) -> str:
    return f"/projects/{named('project', name)}"


def _cluster(name: str) -> str:
    return f"/clusters/{named('cluster', name)}"


def _flink(version: str) -> str:
    return f"/flink-versions/{identified('Flink version', version)}"
