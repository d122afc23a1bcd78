"""Revealing secrets for a submission, and keeping them out of what a cluster reports."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from sqlalchemy import bindparam, select, union
from sqlalchemy.orm import Session

from sloth.base.errors import Refused
from sloth.base.masking import Secrets
from sloth.base.vault import Vault
from sloth.jobs.projects.secret_tables import RetiredSecretRow, SecretRow
from sloth.jobs.store.platform import clusters
from sloth.jobs.store.platform_tables import ProjectRow
from sloth.jobs.store.runs import hadoop_user_for

Mask = Callable[[str], str]

_WITHHELD = "The cause is withheld: it may hold a secret, and this process lacks the secret_key to mask it."
_SEALED = union(
    *(
        select(each.sealed).where(each.project.in_(bindparam("projects")))
        for each in (SecretRow, RetiredSecretRow)
    )
)


def existing_secrets(session: Session, project: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if session.get(SecretRow, (project, name))]


def revealed(session: Session, vault: Vault, project: str, names: Iterable[str]) -> dict[str, str]:
    """A name that has no secret is left out."""
    rows = (session.get(SecretRow, (project, name)) for name in names)
    return {row.name: vault.open(row.sealed) for row in rows if row}


def hosts_of(session: Session, project: str, names: Iterable[str]) -> dict[str, list[str]]:
    """Where a Server may send each."""
    rows = (session.get(SecretRow, (project, name)) for name in names)
    return {row.name: row.hosts for row in rows if row}


def secrets_of_projects(
    session: Session, vault: Vault, projects: Collection[str], plain: Iterable[str] = ()
) -> Secrets:
    """All of them, with their old values and their keys to S3. `Refused` if this process lacks the key.

    `plain` are the passwords that are written out in the specs of the jobs concerned.
    """
    sealed = session.scalars(_SEALED, {"projects": list(projects)})
    return Secrets([vault.open(each) for each in (*sealed, *_s3_keys(session, vault, projects))], plain)


def _s3_keys(session: Session, vault: Vault, projects: Collection[str]) -> Iterator[str]:
    """Those that the projects' jobs are given. Sloth gives its own to none, so a lost one withholds nothing."""
    for cluster in clusters(session):
        if s3 := cluster.spec.s3:
            known = (project for project in projects if session.get(ProjectRow, project))
            given = (s3.job_key(hadoop_user_for(session, project, cluster)) for project in known)
            yield from (key.secret_key for key in given if key and key.secret_key)
            if s3.key and s3.key.secret_key and vault.opens(s3.key.secret_key):
                yield s3.key.secret_key


def mask_for(session: Session, vault: Vault, project: str, plain: Iterable[str] = ()) -> Mask:
    """It covers all of the project's secrets, with the old values that a run may hold."""
    with suppress(Refused):
        return secrets_of_projects(session, vault, [project], plain).masked
    return lambda text: text and _WITHHELD
