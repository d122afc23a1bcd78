"""`sloth project`: projects, their grants and their quotas."""

from dataclasses import dataclass
from typing import Annotated, Any

from sloth import api
from sloth.client.commands.output import details
from sloth.client.commands.root import argument, command, option
from sloth.client.commands.session import Paging, Session
from sloth.client.errors import InvalidInput

ProjectName = Annotated[str, argument("NAME", "The project.")]
_ALL, _NONE, _UNLIMITED = "*", "", "unlimited"
_ANY = "'*' is all, and '' none."


@dataclass
class Granting:
    clusters: list[str] | None = option("--cluster NAME", f"Let it use this cluster. {_ANY}")
    queues: list[str] | None = option("--queue [CLUSTER:]NAME", f"Let it use this YARN queue. {_ANY}")
    restore_paths: list[str] | None = option(
        "--restore-path FOLDER", f"Let it restore from this folder. {_ANY}"
    )
    hadoop_user: str | None = option(
        "--hadoop-user USER", "Who owns its YARN applications. '' is the cluster's user."
    )
    vcores: str | None = option("--max-vcores N", "Its quota of vcores, or `unlimited`.")
    memory: str | None = option("--max-memory SIZE", "Its quota of memory, such as 64g, or `unlimited`.")
    live_jobs: str | None = option("--max-live-jobs N", "Its quota of live jobs, or `unlimited`.")

    def fields(self) -> dict[str, Any]:
        """Only those that were given, so that the others keep their values."""
        lists = {"clusters": self.clusters, "queues": self.queues, "restore_paths": self.restore_paths}
        fields: dict[str, Any] = {name: _granted(values) for name, values in lists.items() if values}
        if self.hadoop_user is not None:
            fields["hadoop_user"] = self.hadoop_user or None
        limits = {"vcores": self.vcores, "memory_mb": self.memory, "live_jobs": self.live_jobs}
        if quota := {name: _amount(name, text) for name, text in limits.items() if text is not None}:
            fields["quota"] = quota
        return fields


def _granted(values: list[str]) -> list[str] | None:
    if len(values) > 1 and {_ALL, _NONE} & {*values}:
        raise InvalidInput("'*' and '' stand alone. Give either one of them, or the names.")
    return None if values == [_ALL] else list(filter(None, values))


def _amount(name: str, text: str) -> int | None:
    from sloth.jobs.spec.footprint import megabytes

    if text == _UNLIMITED:
        return None
    if name != "memory_mb":
        if not text.isdecimal() or len(text) > 10:
            raise InvalidInput(f"{text} is not a limit. Write a whole number, or {_UNLIMITED}.")
        return int(text)
    # Flink would take a bare number for bytes, which nobody means here.
    if (size := megabytes(text)) is None or (size and text.strip().isdecimal()):
        raise InvalidInput(f"{text} is not a limit on memory. Write it like 512m or 64g, or {_UNLIMITED}.")
    return size


def _use(project: "api.platform.Project") -> dict[str, object]:
    def share(held: int, limit: int | None, unit: str = "") -> str:
        return f"{held}{unit}" if limit is None else f"{held} of {limit}{unit}"

    held, quota = project.in_use, project.quota
    return {
        "Live jobs": share(held.live_jobs, quota.live_jobs),
        "Vcores": share(held.vcores, quota.vcores),
        "Memory": share(held.memory_mb, quota.memory_mb, " MB"),
    }


def _row(project: "api.platform.Project") -> dict[str, object]:
    own = {"name": project.name, "default cluster": project.default_cluster, "created": project.created_at}
    return own | _use(project)


@command("project list")
def list_projects(session: Session, paging: Paging) -> None:
    """List your projects."""
    paging.show(session, session.client.list_projects(), _row)


@command("project show")
def show_project(session: Session, name: ProjectName) -> None:
    """Show what a project may use, and how much of its quota is in use."""

    def listed(granted: list[str] | None) -> object:
        return "all" if granted is None else granted or "none"

    project = session.client.get_project(name)
    if session.printed_json(project):
        return
    details(
        {
            "Project": project.name,
            "Default cluster": project.default_cluster,
            "Clusters": listed(project.clusters),
            "Queues": listed(project.queues),
            "Hadoop user": project.hadoop_user or "the cluster's",
            "Restore paths": listed(project.restore_paths),
            **_use(project),
            "Created": project.created_at,
        }
    )


@command("project put")
def put_project(
    session: Session,
    name: ProjectName,
    granting: Granting,
    default_cluster: str | None = option(
        "--default-cluster NAME", "The cluster for jobs that name none. '' is its first."
    ),
) -> None:
    """Create or change a project. Whatever you leave out keeps its value."""
    project = session.client.save_project(name, default_cluster=default_cluster, **granting.fields())
    session.report(project, f"{name}: saved")


@command("project delete")
def delete_project(session: Session, name: ProjectName) -> None:
    """Delete a project that has no jobs."""
    session.client.delete_project(name)
    session.say(f"{name}: deleted")
