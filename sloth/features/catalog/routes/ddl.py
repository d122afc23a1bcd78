"""Generating a CREATE TABLE statement. Nothing is stored."""

from weakref import WeakValueDictionary

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from sloth.api.catalog import Ddl, DdlRequest
from sloth.features.catalog.logic.ddl import create_table
from sloth.features.catalog.logic.ddl_json import draft_from_json
from sloth.features.catalog.service.jdbc import draft_from_database
from sloth.jobs.store.platform import get_project
from sloth.web.limiters import Limiter
from sloth.web.needs import DEVELOPER
from sloth.web.parameters import ProjectName, TheContext, ThePrincipal

router = APIRouter(prefix="/projects/{project}/sql", tags=["sql"])

_MAX_WAITING = 2
_FULL = "This Server is already reading several databases for the project. Try again in a few seconds."
_reads: WeakValueDictionary[str, Limiter] = WeakValueDictionary()


@router.post(
    "/ddl", summary="Generate a table's DDL from a JDBC table or from sample JSON", openapi_extra=DEVELOPER
)
async def generate_ddl(
    context: TheContext, principal: ThePrincipal, project: ProjectName, request: DdlRequest
) -> Ddl:
    """Each warning names a guess, or something left to do. A password becomes a secret's placeholder, and one in a
    URL is refused. A database has 10 s to answer, and a Server reads two at once for each project.
    """

    def generate() -> Ddl:
        with context.stores.database.read() as session:
            get_project(session, project)
        if request.jdbc:
            draft = draft_from_database(context, principal, project, request, request.jdbc)
        else:
            draft = draft_from_json(request.sample_json or "", request.options)
        sql, warnings = create_table(request.name, draft)
        return Ddl(sql=sql, warnings=warnings)

    if not request.jdbc:
        return await run_in_threadpool(generate)
    return await _reads.setdefault(project, Limiter(2, _MAX_WAITING, _FULL)).run(generate)
