"""The upgrade plans that people ask for. They change nothing, and read no secret."""

from sloth.api.sql import Script
from sloth.api.upgrades import UpgradePlan
from sloth.web.context import Context


async def preview_version(
    context: Context, project: str, name: str, number: int | None, snapshot_id: str | None
) -> UpgradePlan:
    raise NotImplementedError


async def preview_script(context: Context, project: str, name: str, script: Script) -> UpgradePlan:
    raise NotImplementedError
