"""Checking a script, and offering a CSV template for each of its tables."""

import re

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from sloth.api.sql import Check, Column, Script, Severity, SqlProblem, Template, Templates
from sloth.base.errors import Code, Refused
from sloth.features.connectors.public import missing_connector_advice
from sloth.features.debug.logic.templates import template
from sloth.features.inspection.public import with_plan_warnings
from sloth.features.sql.service.planner import fetch_for, plan
from sloth.features.sql.service.programs import Resolved, resolve_script
from sloth.features.sql.service.turns import in_turn
from sloth.flink.sql.script import Mistake
from sloth.kernel_client.sql_messages import Inspect, Inspected, Shape
from sloth.web.context import Context
from sloth.web.needs import DEVELOPER
from sloth.web.parameters import ProjectName, TheContext

router = APIRouter(prefix="/projects/{project}/sql", tags=["sql"])

_NO_CONNECTOR = re.compile(r"no connector, format or catalog '(.*?)'\.")


async def _inspect(context: Context, script: Resolved, stand_ins: bool) -> Inspected:
    try:
        libraries = await fetch_for(context, script, {} if stand_ins else script.connectors)
        call = Inspect(program=script.program, libraries=libraries, config=script.config, stand_ins=stand_ins)
        return await in_turn(script, lambda: plan(context, script, call))
    except Refused as refusal:
        if refusal.code not in (Code.PROGRAM_FAILED, Code.LIMIT_EXCEEDED):
            raise
        return Inspected(
            problems=[SqlProblem(severity=Severity.ERROR, message=refusal.detail, line=1, column=1)]
        )


def _with_advice(context: Context, flink: str, problem: SqlProblem) -> SqlProblem:
    if missing := _NO_CONNECTOR.search(problem.message):
        with context.stores.database.read() as session:
            if advice := missing_connector_advice(session, flink, missing[1]):
                return problem.model_copy(update={"message": f"{problem.message[: missing.end()]} {advice}"})
    return problem


@router.post("/check", summary="Check a script, and read its plan and lineage", openapi_extra=DEVELOPER)
async def check_sql(context: TheContext, project: ProjectName, script: Script) -> Check:
    """A script with mistakes is answered with 200 too. Nothing is changed, started or written."""
    resolved = await run_in_threadpool(resolve_script, context, project, script, need_secrets=True)
    found, flink = await _inspect(context, resolved, stand_ins=False), resolved.runtime.flink_version

    def answer() -> Check:
        return Check(
            valid=all(problem.severity != Severity.ERROR for problem in found.problems),
            problems=[
                _with_advice(context, flink, problem) for problem in with_plan_warnings(resolved, found)
            ],
            plan=found.plan,
            lineage=found.lineage,
            flink=flink,
            connectors=sorted(resolved.connectors),
        )

    return await run_in_threadpool(answer)


def _template(shape: Shape, changes: bool) -> Template:
    columns = [Column(name=column.name, type=column.type.text) for column in shape.columns]
    return Template(table=shape.table, columns=columns, csv=template(shape.columns, changes))


@router.post("/templates", summary="Make a CSV template for each table of a script", openapi_extra=DEVELOPER)
async def make_templates(context: TheContext, project: ProjectName, script: Script) -> Templates:
    resolved = await run_in_threadpool(resolve_script, context, project, script)
    found = await _inspect(context, resolved, stand_ins=True)
    for problem in found.problems:
        if problem.severity == Severity.ERROR:
            raise Mistake(problem.line, problem.column, problem.message)
    return Templates(
        inputs=[_template(shape, shape.changes) for shape in found.inputs],
        outputs=[_template(shape, changes=False) for shape in found.outputs],
    )
