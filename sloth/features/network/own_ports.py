"""Where Sloth, its stores and its clusters listen, as far as its settings and its records tell."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import make_url, select
from sqlalchemy.orm import Session

from sloth.base.errors import TryAgain
from sloth.base.hadoop_conf import service_addresses
from sloth.base.settings import Settings
from sloth.features.metrics.public import newest_cluster_sample
from sloth.features.network.api_servers import api_servers_in, own_api_server
from sloth.features.network.ports import ClosedPorts, Endpoint
from sloth.jobs.logic.warm_pool import UNTAKEN
from sloth.jobs.processes import live_processes
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.store.run_tables import RunRow, WarmClusterRow
from sloth.jobs.stores import Stores

_SLOTH, _CLUSTER = "Sloth itself", "one of Sloth's clusters"
_USUAL_PORTS = {"http": 80, "https": 443, "redis": 6379, "rediss": 6379, "hdfs": 8020}
_ZOOKEEPER_PORT = 2181
_EVERY_HOST = "0.0.0.0"
# Hadoop's defaults, which a client's configuration seldom names.
_YARN_PORTS = (8030, 8031, 8032, 8033, 8040, 8042, 8044)
_HDFS_PORTS = (8020, 9864, 9865, 9866, 9867)
_KUBELET_PORTS = (10250, 10255)


def closed_ports(stores: Stores, with_hdfs: bool = True) -> ClosedPorts:
    with stores.database.read() as session:
        clusters = session.scalars(select(ClusterRow).filter_by(deleted_at=None)).all()
        nodes = {cluster.name: _nodes(session, cluster.name) for cluster in clusters}
        jobmanagers = [
            *session.scalars(select(RunRow.flink_url).filter_by(ended_at=None).distinct()),
            *session.scalars(select(WarmClusterRow.flink_url).where(WarmClusterRow.state.in_(UNTAKEN))),
        ]
    found = [*of_settings(stores.settings), *endpoints_at(_CLUSTER, jobmanagers), *_of_processes(stores)]
    found += endpoints_at("the Kubernetes cluster that Sloth runs in", own_api_server())
    for cluster in clusters:
        found += _of_cluster(cluster, nodes[cluster.name], with_hdfs)
    return ClosedPorts(found)


def endpoints_at(
    what: str, addresses: Iterable[str | None], usual_port: int | None = None
) -> Iterator[Endpoint]:
    """Each is a URL or host:port. One that only a driver can call, such as a pod's, names no port and gives none."""
    for address in filter(None, addresses):
        with suppress(ValueError):
            parts = urlsplit(address if "://" in address else f"//{address}")
            if parts.hostname and (port := parts.port or _USUAL_PORTS.get(parts.scheme, usual_port)):
                yield Endpoint(what, parts.hostname, port)


def _quorum(what: str, hosts: str) -> Iterator[Endpoint]:
    return endpoints_at(what, re.split(r"\s*,\s*", hosts.strip()), _ZOOKEEPER_PORT)


def of_settings(settings: Settings) -> Iterator[Endpoint]:
    yield from _of_database(settings.database)
    yield from _quorum("Sloth's ZooKeeper", settings.zookeeper)
    yield from endpoints_at("Sloth's Redis", [settings.redis_url.get_secret_value()])
    yield from endpoints_at("Sloth's file store", [settings.files] if "://" in settings.files else [])
    if settings.log_store_url:
        yield from endpoints_at("Sloth's log store", [settings.log_store_url.get_secret_value()])
    yield from (
        Endpoint(_SLOTH, settings.host, port) for port in (settings.port, settings.admin_port) if port
    )
    # On a web port it is a proxy, whose address other sites may share and which anybody can call.
    yield from (each for each in endpoints_at(_SLOTH, [settings.public_url]) if each.port not in (80, 443))


def _of_database(address: str) -> Iterator[Endpoint]:
    url, what = make_url(address), "Sloth's database"
    if url.get_backend_name() == "sqlite":
        return
    # libpq also takes lists of hosts and ports as options.
    hosts, ports = (",".join(url.normalized_query.get(key, ())).split(",") for key in ("host", "port"))
    for port in (str(url.port or os.environ.get("PGPORT", 5432)), *ports):
        if port.isdigit():
            yield Endpoint(what, url.host or os.environ.get("PGHOST", "localhost"), int(port))
            yield from endpoints_at(what, hosts, int(port))


def _of_processes(stores: Stores) -> Iterator[Endpoint]:
    # An alert must go out while ZooKeeper is down too.
    with suppress(TryAgain):
        for process in live_processes(stores.zookeeper):
            for server in endpoints_at(_SLOTH, [process.url]):
                yield from (server, Endpoint(_SLOTH, process.host, server.port))
            if stores.settings.admin_port:
                yield Endpoint(_SLOTH, process.host, stores.settings.admin_port)


def _nodes(session: Session, cluster: str) -> list[str]:
    sample = newest_cluster_sample(session, cluster)
    return [node.name for node in sample.nodes] if sample else []


def _of_cluster(cluster: ClusterRow, node_ids: list[str], with_hdfs: bool) -> Iterator[Endpoint]:
    spec = cluster.spec
    masters = [
        *endpoints_at(_CLUSTER, [spec.url, *spec.resource_managers, *(spec.namenodes if with_hdfs else [])])
    ]
    yield from masters
    if with_hdfs and (spec.state_dir or "").startswith("hdfs:"):
        yield from endpoints_at(_CLUSTER, [spec.state_dir])
    if spec.high_availability and spec.high_availability.zookeeper:
        yield from _quorum(_CLUSTER, spec.high_availability.zookeeper)
    if spec.reporters.influxdb:
        yield from endpoints_at(_CLUSTER, [spec.reporters.influxdb.url])
    if pods := spec.kubernetes:
        yield from endpoints_at(_CLUSTER, api_servers_in(pods.kubeconfig) if pods.kubeconfig else [])
        yield from (Endpoint(_CLUSTER, node, port) for node in node_ids for port in _KUBELET_PORTS)
    if spec.hadoop is None:
        return
    yield from (nodes := [*endpoints_at(_CLUSTER, node_ids)])
    ports = [*_YARN_PORTS, *(_HDFS_PORTS if with_hdfs else ())]
    for endpoint in endpoints_at(_CLUSTER, service_addresses(Path(spec.hadoop.conf_dir), with_hdfs)):
        if endpoint.host == _EVERY_HOST:
            ports.append(endpoint.port)
        else:
            yield endpoint
    yield from (Endpoint(_CLUSTER, each.host, port) for each in (*masters, *nodes) for port in ports)
