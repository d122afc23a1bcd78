"""A project's catalog: tables and views that any of its jobs may use without DDL."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import or_, select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from sloth.api.base import Page
from sloth.api.catalog import Table, TableRequest
from sloth.api.sql import Script
from sloth.base.clock import now
from sloth.base.errors import Code, Refused
from sloth.base.fields import Text
from sloth.features.catalog.service.uses import require_unused, users_of
from sloth.features.catalog.tables import TableRow, Use
from sloth.features.sql.public import Resolved, in_turn, plan, resolve_script
from sloth.flink.sql.limits import require_within_limits
from sloth.flink.sql.references import references
from sloth.flink.sql.script import Mistake, StatementKind, split_script, words_of
from sloth.flink.sql.substitution import readable
from sloth.jobs.projects.roles import Principal
from sloth.jobs.spec.passwords import refuse_masked_text
from sloth.jobs.store.platform import get_project, lock_project
from sloth.kernel_client.sql_messages import DescribeTable
from sloth.web.context import Context
from sloth.web.etags import answer_of
from sloth.web.needs import DEVELOPER, VIEWER
from sloth.web.paging import ThePaging, page_of
from sloth.web.parameters import PathName, ProjectName, TheContext, ThePrincipal
from sloth.web.preconditions import ThePreconditions, tagged
from sloth.web.viewers import found_only_in_passwords, sees_passwords, shown_text

router = APIRouter(prefix="/projects/{project}/tables", tags=["catalog"])


def _get(session: Session, project: str, name: str) -> TableRow:
    if row := session.get(TableRow, (get_project(session, project).name, name)):
        return row
    raise Refused(Code.NOT_FOUND, f"Project {project} has no table {name}. List its tables, or add this one.")


def _answer(session: Session, row: TableRow, principal: Principal) -> Table:
    return answer_of(
        Table,
        row,
        **dict(row.parsed),
        sql=shown_text(principal, row.project, row.sql),
        read_by=users_of(session, row.project, row.name, Use.READS_TABLE),
        written_by=users_of(session, row.project, row.name, Use.WRITES_TABLE),
    )


def _require_definition(name: str, sql: str) -> None:
    require_within_limits(sql)
    statements = split_script(sql)
    wanted = f"write one CREATE TABLE or CREATE VIEW for `{name}`, and nothing else."
    for at, statement in enumerate(statements):
        is_definition = (
            statement.kind is StatementKind.OTHER and words_of(statement.text)[0].upper() == "CREATE"
        )
        if at or not is_definition or list(references(statement.text).defined) != [name]:
            raise Mistake(statement.line, statement.column, wanted)
    if not statements:
        raise Mistake(1, 1, wanted)


def _standing_on_itself(name: str) -> Refused:
    return Refused(Code.INVALID_SQL, f"{name} would stand on itself. Select from another table.")


def _resolve(context: Context, project: str, name: str, request: TableRequest) -> tuple[Resolved, list[str]]:
    """The script, and the catalog's names in its own definition."""
    refuse_masked_text(request.sql, f"Table {name}")
    _require_definition(name, request.sql)
    script = resolve_script(context, project, Script(sql=request.sql, flink=request.flink))
    texts = (request.sql, *script.program.tables.values())
    named, *below = (references(readable(text, script.program.variables)).read for text in texts)
    if any(name in each for each in (named, *below)):
        raise _standing_on_itself(name)
    return script, sorted(named.keys() & script.program.tables.keys())


@router.get("", summary="List a project's tables and views", openapi_extra=VIEWER)
def list_tables(
    context: TheContext,
    principal: ThePrincipal,
    project: ProjectName,
    paging: ThePaging,
    q: Annotated[
        Text | None, Query(max_length=200, description="Part of a name, a description or the SQL.")
    ] = None,
) -> Page[Table]:
    with context.stores.database.read() as session:
        query = select(TableRow).filter_by(project=get_project(session, project).name)
        if q:
            *own, in_sql = (
                column.icontains(q, autoescape=True)
                for column in (TableRow.name, TableRow.description, TableRow.sql)
            )
            if not sees_passwords(principal, project):
                matches = session.execute(query.with_only_columns(TableRow.name, TableRow.sql).where(in_sql))
                in_sql &= TableRow.name.not_in(found_only_in_passwords(q, matches))
            query = query.where(or_(*own, in_sql))
        return page_of(session, query, [TableRow.name], paging, lambda row: _answer(session, row, principal))


@router.get("/{name}", summary="Read a table, with the jobs that read and write it", openapi_extra=VIEWER)
def read_table(
    context: TheContext, principal: ThePrincipal, project: ProjectName, name: PathName, response: Response
) -> Table:
    with context.stores.database.read() as session:
        return tagged(response, _answer(session, _get(session, project, name), principal))


@router.put(
    "/{name}",
    summary="Add or change a table or view",
    openapi_extra=DEVELOPER,
    responses={201: {"model": Table, "description": "It is new."}},
)
async def put_table(
    context: TheContext,
    principal: ThePrincipal,
    project: ProjectName,
    name: PathName,
    request: TableRequest,
    response: Response,
    preconditions: ThePreconditions,
) -> Table:
    """Saved versions keep the definition that they pinned. Save a job again to give it the new one."""
    script, depends_on = await run_in_threadpool(_resolve, context, project, name, request)

    def put() -> Table:
        parsed = plan(context, script, DescribeTable(program=script.program, name=name)).table
        with context.stores.database.write() as session:
            lock_project(session, project)
            present = session.get(TableRow, (project, name))
            preconditions.check(present, f"Table {name}")
            response.status_code = 200 if present else 201
            row = TableRow(
                project=project,
                name=name,
                parsed=parsed,
                depends_on=depends_on,
                updated_at=now(),
                **dict(request),
            )
            row = session.merge(row)
            # Another request may have changed these while the Kernel was asked.
            for other in depends_on:
                _get(session, project, other)
            if name in _below(session, project, depends_on):
                raise _standing_on_itself(name)
            return _answer(session, row, principal)

    return tagged(response, await in_turn(script, put))


def _below(session: Session, project: str, names: list[str]) -> set[str]:
    """These tables, and all that they stand on."""
    found, level = set(names), set(names)
    while level:
        query = select(TableRow.depends_on).filter_by(project=project).where(TableRow.name.in_(level))
        level = {other for depends_on in session.scalars(query) for other in depends_on} - found
        found |= level
    return found


@router.delete(
    "/{name}", summary="Delete a table that no job or view uses", openapi_extra=DEVELOPER, status_code=204
)
def remove_table(
    context: TheContext, project: ProjectName, name: PathName, preconditions: ThePreconditions
) -> None:
    with context.stores.database.write() as session:
        lock_project(session, project)
        row = _get(session, project, name)
        preconditions.check(row, f"Table {name}")
        others = session.execute(select(TableRow.name, TableRow.depends_on).filter_by(project=project))
        views = sorted(other for other, depends_on in others if name in depends_on)
        require_unused(name, users_of(session, project, name, Use.READS_TABLE, Use.WRITES_TABLE) + views)
        session.delete(row)
