"""The upgrade plan of a saved version, or of a script that is being edited."""

from typing import Annotated

from fastapi import APIRouter, Query

from sloth.api.sql import Script
from sloth.api.upgrades import UpgradePlan
from sloth.base.fields import Line
from sloth.features.upgrades.service.previews import preview_script, preview_version
from sloth.web.needs import DEVELOPER, VIEWER
from sloth.web.parameters import JOB, PathName, ProjectName, TheContext

router = APIRouter(prefix=JOB, tags=["upgrades"])


@router.get("/upgrade-plan", summary="Say what a version would do to the job's state", openapi_extra=VIEWER)
async def read_upgrade_plan(
    context: TheContext,
    project: ProjectName,
    name: PathName,
    version: Annotated[
        int | None, Query(ge=1, lt=2**31, description="Default: the one that a start or restart would run.")
    ] = None,
    snapshot_id: Annotated[Line | None, Query(description="Default: the state that the job has now.")] = None,
) -> UpgradePlan:
    """Nothing is changed, started or written. A script that cannot be planned is refused with `invalid_sql`."""
    return await preview_version(context, project, name, version, snapshot_id)


@router.post(
    "/upgrade-plan", summary="Say what a script would do to the job's state", openapi_extra=DEVELOPER
)
async def plan_upgrade(
    context: TheContext, project: ProjectName, name: PathName, script: Script
) -> UpgradePlan:
    """For a script that has not been saved."""
    return await preview_script(context, project, name, script)
