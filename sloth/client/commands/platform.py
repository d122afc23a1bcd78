"""`sloth cluster`, `sloth flink` and `sloth system`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from sloth import api
from sloth.client.commands.output import counted, details, table
from sloth.client.commands.root import argument, command, flag, option
from sloth.client.commands.session import Paging, Session
from sloth.client.errors import InvalidFile, InvalidInput, mistakes

if TYPE_CHECKING:
    from pydantic import BaseModel

    from sloth.jobs.spec.job import Resources

M = TypeVar("M", bound="BaseModel")
ClusterName = Annotated[str, argument("NAME", "The cluster.")]
FullVersion = Annotated[str, argument("VERSION", "The full version, such as 2.2.1.")]


def _cluster_row(cluster: "api.platform.Cluster") -> dict[str, object]:
    return {
        "name": cluster.name,
        "kind": cluster.kind,
        "flink": cluster.flink,
        "recoveries": "paused" if cluster.recoveries_paused else "on",
        "strays": len(cluster.strays),
        "url": cluster.url,
    }


@command("cluster list")
def list_clusters(session: Session, paging: Paging) -> None:
    """List the clusters."""
    paging.show(session, session.client.list_clusters(), _cluster_row)


@command("cluster show")
def show_cluster(session: Session, name: ClusterName) -> None:
    """Show a cluster, its warm pool, and any jobs on it that Sloth has no record of."""
    cluster = session.client.get_cluster(name)
    if session.printed_json(cluster):
        return
    details(
        {
            "Cluster": cluster.name,
            "Kind": cluster.kind,
            "URL": cluster.url,
            "ResourceManagers": cluster.resource_managers,
            "Flink": cluster.flink,
            "State": cluster.state_dir,
            "Warning": cluster.warning,
            "Hadoop": cluster.hadoop and cluster.hadoop.conf_dir,
            "JobManager HA": cluster.high_availability and cluster.high_availability.zookeeper,
            "Options": list(cluster.config),
            "Reporters": [name for name, reporter in cluster.reporters if reporter],
            "Recoveries": "paused" if cluster.recoveries_paused else "on",
        }
    )
    table(
        {"orphan": stray.name, "known as": stray.application_id or stray.flink_job_id, "seen": stray.seen_at}
        for stray in cluster.strays
    )
    _show_pool(cluster)


@command("cluster put")
def put_cluster(
    session: Session,
    name: ClusterName,
    file: Path | None = argument("FILE", "The cluster's spec in YAML.", None),
    url: str | None = option("--url URL", "A session cluster's address, in place of FILE."),
    state_dir: str | None = option(
        "--state-dir DIR",
        "With --url: where snapshots go. A cluster on another host needs one that it and every Server can reach.",
    ),
) -> None:
    """Register a cluster, or replace its whole spec."""
    from sloth.jobs.spec.cluster import ClusterSpec

    if (file is None) == (url is None):
        raise InvalidInput("Give either a YAML file with the cluster's spec, or --url for a session cluster.")
    if file and state_dir:
        raise InvalidInput("--state-dir goes with --url. Put state_dir in the cluster's file instead.")
    cluster = session.client.save_cluster(
        name,
        _read(ClusterSpec, file, only_one=True)[0]
        if file
        else {"kind": "session", "url": url, "state_dir": state_dir},
    )
    session.report(cluster, f"{cluster.name}: saved ({cluster.kind}, Flink {cluster.flink})")


def _read(model: type[M], file: Path, only_one: bool = False) -> list[M]:
    from pydantic import ValidationError

    from sloth.client.specs.yaml_text import read_documents

    documents, models = read_documents(file), []
    if only_one and documents[1:]:
        raise InvalidFile(f"{documents[1].where}: a cluster's file holds one spec. Split it.")
    for document in documents:
        try:
            models.append(model.model_validate(document.fields))
        except ValidationError as error:
            raise InvalidFile(f"{document.where}: {mistakes(error)}.") from None
    return models


@command("cluster delete")
def delete_cluster(session: Session, name: ClusterName) -> None:
    """Unregister a cluster that no job uses."""
    session.client.delete_cluster(name)
    session.say(f"{name}: deleted")


@command("cluster pause-recoveries")
def pause_recoveries(session: Session, name: ClusterName) -> None:
    """Stop restarting failed jobs on a cluster."""
    session.report(session.client.pause_recoveries(name), f"{name}: recoveries paused")


@command("cluster resume-recoveries")
def resume_recoveries(session: Session, name: ClusterName) -> None:
    """Go back to restarting failed jobs on a cluster."""
    session.report(session.client.resume_recoveries(name), f"{name}: recoveries resumed")


@command("cluster declare-restart")
def declare_restart(session: Session, name: ClusterName) -> None:
    """Declare that a cluster was restarted, and none of its old processes is left.

    Its jobs are then recovered without waiting for proof. If a TaskManager survived, its jobs run twice.
    """
    session.report(session.client.declare_restart(name), f"{name}: restart declared")


@command("flink list")
def list_flink_versions(session: Session, paging: Paging) -> None:
    """List the Flink versions that jobs can use."""

    def row(flink: "api.platform.FlinkVersion") -> dict[str, object]:
        return {"version": flink.version, "home": flink.home or "(fetched)", "java": flink.java_home}

    paging.show(session, session.client.list_flink_versions(), row)


@command("flink put")
def put_flink_version(
    session: Session,
    version: FullVersion,
    home: str | None = option("--home DIR", "Its folder on every Server. Default: download it."),
    java_home: str | None = option("--java-home DIR", "The Java to run it. Default: the Server's."),
) -> None:
    """Register a Flink installation, or have a version downloaded, which may take minutes."""
    client = session.client
    if home is None:
        session.say(f"Fetching Flink {version}. This may take many minutes.")
    session.report(
        client.save_flink_version(version, home=home, java_home=java_home), f"Flink {version}: registered"
    )


@command("flink delete")
def delete_flink_version(session: Session, version: FullVersion) -> None:
    """Unregister a Flink version that no job uses."""
    session.client.delete_flink_version(version)
    session.say(f"Flink {version}: deleted")


@command("system show")
def show_system(session: Session) -> None:
    """Show Sloth's processes and the services that they need."""
    _show_system(session, session.client.get_system())


@command("system resume")
def resume_system(
    session: Session,
    ignore_strays: bool = flag("--ignore-strays", "Resume even if jobs run that the database does not know."),
) -> None:
    """Leave observe-only mode after a restore from backup."""
    _show_system(session, session.client.resume_system(ignore_strays=ignore_strays))


def _show_system(session: Session, system: "api.platform.System") -> None:
    if session.printed_json(system):
        return
    mode = "observe only; `sloth system resume` ends it" if system.observe_only else "normal"
    services = {name: f"{'ok' if s.ok else 'down'}  {s.detail}" for name, s in system.services.items()}
    details({"Version": system.version, "Installation": system.installation, "Mode": mode, **services})
    table(
        {
            "role": process.role,
            "host": process.host,
            "pid": process.pid,
            "ready": process.ready,
            "started": process.started_at,
            "project": process.project,
            "note": "leader"
            if process.leader
            else process.url or (process.flink and f"Flink {process.flink}"),
        }
        for process in system.processes
    )


@command("system states")
def show_states(session: Session) -> None:
    """Show how a job's state can change, and who changes it."""
    machine = session.client.get_state_machine()
    if not session.printed_json(machine):
        table({"from": move.from_state, "to": move.to_state, "by": move.by} for move in machine.transitions)


def _size(resources: "Resources") -> str:
    return f"{resources.jobmanager_memory}/{resources.taskmanager_memory}/{resources.slots_per_taskmanager}"


def _show_pool(cluster: "api.platform.Cluster") -> None:
    table(
        {
            "wanted": entry.count,
            "flink": entry.flink or cluster.flink,
            "queue": entry.resources.queue,
            "user": entry.user,
            "jm/tm/slots": _size(entry.resources),
            "parallelism": entry.parallelism,
        }
        for entry in cluster.warm_pool
    )
    table(
        {
            "warm cluster": spare.application_id or spare.id,
            "state": spare.state,
            "since": spare.since,
            "flink": spare.flink,
            "queue": spare.resources.queue,
            "user": spare.user,
            "jm/tm/slots": _size(spare.resources),
            "note": spare.error.detail if spare.error else spare.operation_id and "for a restart",
        }
        for spare in cluster.spares
    )


@command("cluster pool")
def set_pool(
    session: Session,
    name: str = argument("NAME", "A YARN cluster."),
    file: Path | None = argument("FILE", "YAML with a document for each entry of the pool.", None),
    count: int | None = option(
        "--count N", "Keep this many for jobs of the default size, or 0 for none.", min=0
    ),
) -> None:
    """Show or replace the warm clusters that are kept ready on YARN. For administrators."""
    from sloth.jobs.spec.cluster import PoolEntry

    if file and count is not None:
        raise InvalidInput("Give either a YAML file with the pool's entries, or --count.")
    if file or count is not None:
        entries: list[Any] = _read(PoolEntry, file) if file else [{"count": count}] if count else []
        cluster = session.client.set_warm_pool(name, entries)
    else:
        cluster = session.client.get_cluster(name)
        if not session.client.get_me().admin:
            raise InvalidInput("Only a platform administrator is shown a cluster's warm pool.")
    if not session.printed_json(cluster):
        wanted = sum(entry.count for entry in cluster.warm_pool)
        session.say(f"{name}: keeps {counted(wanted, 'warm cluster')}" if wanted else f"{name}: no warm pool")
        _show_pool(cluster)
