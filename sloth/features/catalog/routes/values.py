"""A project's secrets and variables."""

from collections.abc import Callable

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from sloth.api.base import Page
from sloth.api.catalog import Secret, SecretRequest, Variable, VariableRequest
from sloth.base.clock import now
from sloth.base.errors import Code, Refused
from sloth.features.catalog.service.secrets import require_shared_key, retire
from sloth.features.catalog.service.uses import password_variables, require_unused, users_of
from sloth.features.catalog.tables import TableRow, Use, VariableRow
from sloth.flink.sql.placeholders import secret_names, variable_names
from sloth.flink.sql.substitution import placeholders_of
from sloth.jobs.projects.roles import Principal
from sloth.jobs.projects.secret_digests import move_to_present_key
from sloth.jobs.projects.secret_tables import SecretRow
from sloth.jobs.spec.passwords import Passwords, refuse_masked_text
from sloth.jobs.store.platform import get_project, lock_project
from sloth.web.etags import answer_of
from sloth.web.needs import DEVELOPER, OWNER, VIEWER
from sloth.web.paging import ThePaging, page_of
from sloth.web.parameters import PathName, ProjectName, TheContext, ThePrincipal
from sloth.web.preconditions import ThePreconditions, tagged
from sloth.web.viewers import sees_passwords

router = APIRouter(prefix="/projects/{project}", tags=["catalog"])


def _secret(session: Session, row: SecretRow) -> Secret:
    return answer_of(Secret, row, used_by=users_of(session, row.project, row.name, Use.SECRET))


def _variable(session: Session, row: VariableRow) -> Variable:
    return answer_of(Variable, row, used_by=users_of(session, row.project, row.name, Use.VARIABLE))


def _shown(session: Session, principal: Principal, project: str, variables: list[Variable]) -> list[Variable]:
    if sees_passwords(principal, project):
        return variables
    found = Passwords(variables=password_variables(session, project, [each.name for each in variables]))
    values = [found.in_variable(each.name, each.value) for each in variables]
    # The tag is a digest of the true value, against which guesses could be tried.
    return [
        each if value == each.value else each.model_copy(update={"value": value, "etag": ""})
        for each, value in zip(variables, values, strict=True)
    ]


def _absent(project: str, kind: str, name: str) -> Refused:
    return Refused(
        Code.NOT_FOUND, f"Project {project} has no {kind} {name}. List its {kind}s, or set this one."
    )


def _tables_naming(
    session: Session, project: str, name: str, names_of: Callable[..., list[str]]
) -> list[str]:
    tables = session.execute(select(TableRow.name, TableRow.sql).filter_by(project=project))
    # The project is locked, so only a table that mentions it is parsed, to see whether that is in a comment.
    mentioning = [(table, sql) for table, sql in tables if name in names_of(sql)]
    return sorted(table for table, sql in mentioning if name in names_of(*placeholders_of(sql)))


@router.get("/secrets", summary="List the names of a project's secrets", openapi_extra=VIEWER)
def list_secrets(context: TheContext, project: ProjectName, paging: ThePaging) -> Page[Secret]:
    with context.stores.database.read() as session:
        query = select(SecretRow).filter_by(project=get_project(session, project).name)
        return page_of(session, query, [SecretRow.name], paging, lambda row: _secret(session, row))


@router.put(
    "/secrets/{name}",
    summary="Set a secret",
    openapi_extra=OWNER,
    responses={201: {"model": Secret, "description": "It is new."}},
)
def put_secret(
    context: TheContext,
    project: ProjectName,
    name: PathName,
    request: SecretRequest,
    response: Response,
    preconditions: ThePreconditions,
) -> Secret:
    """It can never be read again. A job gets the new value at its next start."""
    with context.stores.database.read() as session:
        require_shared_key(session, context.stores.vault)
    sealed = request.value and context.stores.vault.seal(request.value)
    if sealed:
        # Apart from the rest, so that it never waits for a run while it holds the project's lock.
        with context.stores.database.write() as session:
            move_to_present_key(session, context.stores.vault, project, name)
    with context.stores.database.write() as session:
        lock_project(session, project)
        old = session.get(SecretRow, (project, name))
        preconditions.check(old, f"Secret {name}")
        if not (sealed or old):
            raise _absent(project, "secret", name)
        if sealed and old:
            retire(session, old)
        response.status_code = 200 if old else 201
        row = old or SecretRow(project=project, name=name, hosts=[])
        row.sealed, row.updated_at = sealed or row.sealed, now()
        row.hosts = row.hosts if request.hosts is None else list(dict.fromkeys(request.hosts))
        session.add(row)
        return tagged(response, _secret(session, row))


@router.delete(
    "/secrets/{name}", summary="Delete a secret that nothing uses", openapi_extra=OWNER, status_code=204
)
def remove_secret(
    context: TheContext, project: ProjectName, name: PathName, preconditions: ThePreconditions
) -> None:
    with context.stores.database.write() as session:
        lock_project(session, project)
        if not (row := session.get(SecretRow, (project, name))):
            raise _absent(project, "secret", name)
        preconditions.check(row, f"Secret {name}")
        require_unused(
            name, _secret(session, row).used_by + _tables_naming(session, project, name, secret_names)
        )
        retire(session, row)
        session.delete(row)


@router.get("/variables", summary="List a project's variables", openapi_extra=VIEWER)
def list_variables(
    context: TheContext, principal: ThePrincipal, project: ProjectName, paging: ThePaging
) -> Page[Variable]:
    with context.stores.database.read() as session:
        query = select(VariableRow).filter_by(project=get_project(session, project).name)
        page = page_of(session, query, [VariableRow.name], paging, lambda row: _variable(session, row))
        return page.model_copy(update={"items": _shown(session, principal, project, page.items)})


@router.get("/variables/{name}", summary="Read a variable", openapi_extra=VIEWER)
def read_variable(
    context: TheContext, principal: ThePrincipal, project: ProjectName, name: PathName, response: Response
) -> Variable:
    with context.stores.database.read() as session:
        if row := session.get(VariableRow, (get_project(session, project).name, name)):
            return tagged(response, _shown(session, principal, project, [_variable(session, row)])[0])
    raise _absent(project, "variable", name)


@router.put(
    "/variables/{name}",
    summary="Set a variable",
    openapi_extra=DEVELOPER,
    responses={201: {"model": Variable, "description": "It is new."}},
)
def put_variable(
    context: TheContext,
    project: ProjectName,
    name: PathName,
    request: VariableRequest,
    response: Response,
    preconditions: ThePreconditions,
) -> Variable:
    """Saved versions keep the value that they pinned. Save a job again to give it the new one."""
    refuse_masked_text(request.value, f"Variable {name}")
    with context.stores.database.write() as session:
        lock_project(session, project)
        present = session.get(VariableRow, (project, name))
        preconditions.check(present, f"Variable {name}")
        response.status_code = 200 if present else 201
        row = session.merge(VariableRow(project=project, name=name, value=request.value, updated_at=now()))
        return tagged(response, _variable(session, row))


@router.delete(
    "/variables/{name}",
    summary="Delete a variable that nothing uses",
    openapi_extra=DEVELOPER,
    status_code=204,
)
def remove_variable(
    context: TheContext, project: ProjectName, name: PathName, preconditions: ThePreconditions
) -> None:
    with context.stores.database.write() as session:
        lock_project(session, project)
        if not (row := session.get(VariableRow, (project, name))):
            raise _absent(project, "variable", name)
        preconditions.check(row, f"Variable {name}")
        tables = _tables_naming(session, project, name, variable_names)
        require_unused(name, _variable(session, row).used_by + tables)
        session.delete(row)
