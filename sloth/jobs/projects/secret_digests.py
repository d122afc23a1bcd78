"""Tells whether a secret still has the value that a run had, without keeping that value."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Text, cast, select, update
from sqlalchemy.orm import Session

from sloth.base.vault import Vault, sealed_at
from sloth.jobs.projects.secret_tables import SecretRow
from sloth.jobs.store.job_tables import JobRow, RunRow


def digests_of(vault: Vault, project: str, name: str, value: str) -> list[str]:
    """A run records the first. Equal values of two secrets have different digests."""
    return vault.digests(f"{project}\0{name}\0{value}")


def set_since(session: Session, project: str, names: Iterable[str], time: datetime) -> list[str]:
    """A change of a secret's hosts does not count, but setting the same value again does."""
    rows = (session.get(SecretRow, (project, name)) for name in names)
    second = time.replace(microsecond=0)
    return [row.name for row in rows if row and row.updated_at > time and sealed_at(row.sealed) >= second]


def replaced(
    session: Session,
    vault: Vault,
    project: str,
    values: Mapping[str, str],
    recorded: Mapping[str, str],
    began: datetime,
) -> list[str]:
    """Which of `values` a run may not have had. Where it has `recorded` no digest, only the time can tell."""
    by_time = set_since(session, project, values.keys() - recorded.keys(), began)
    by_digest = [
        name
        for name in values.keys() & recorded.keys()
        if recorded[name] not in digests_of(vault, project, name, values[name])
    ]
    return sorted(by_time + by_digest)


def move_to_present_key(session: Session, vault: Vault, project: str, name: str) -> None:
    """While secret_key is `NEW,OLD`, so that runs still know the secret's value once `OLD` is dropped."""
    secret = session.get(SecretRow, (project, name))
    if not (secret and vault.opens(secret.sealed)):
        return
    present, *older = digests_of(vault, project, name, vault.open(secret.sealed))
    runs = select(RunRow.id, RunRow.topology).join(RunRow.job).where(JobRow.project == project)
    for digest in older:
        for run_id, topology in session.execute(
            runs.where(cast(RunRow.topology, Text).contains(digest))
        ).all():
            assert topology
            topology.secret_digests[name] = present
            session.execute(update(RunRow).filter_by(id=run_id).values(topology=topology))
