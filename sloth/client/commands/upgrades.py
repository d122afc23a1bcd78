"""`sloth job plan`."""

from pathlib import Path

import typer

from sloth import api
from sloth.client.commands.options import JobName
from sloth.client.commands.output import say
from sloth.client.commands.root import Exit, argument, command, option
from sloth.client.commands.session import Session
from sloth.client.commands.sql import ScriptFlags
from sloth.client.commands.upgrade_plans import show_plan
from sloth.client.errors import InvalidInput


@command("job plan")
def plan(
    session: Session,
    script: ScriptFlags,
    name: JobName,
    file: Path | None = argument("FILE", "Plan this SQL script, without saving it.", None),
    version: int | None = option(
        "--version N", "Plan this version. Default: the one that a start or restart would run.", min=1
    ),
    snapshot_id: str | None = option(
        "--snapshot-id ID", "Plan for one of `sloth job snapshots`. Default: the state that the job has now."
    ),
) -> None:
    """Say what an upgrade would do to a job's state, and change nothing.

    Each operator's state is kept, new, dropped, or changed in meaning, which loses it too. Exits with 0 if a
    start or restart needs no acceptance. Exits with 1 if it needs --allow-dropped-state or
    --allow-unknown-state, or if no plan can be made. With --json, needs_acceptance tells those apart.

    FILE is planned with the job's saved settings. --cluster, --flink, --library, -D and --var change them for
    this plan, as they would in `sloth run`.
    """
    if file is None:
        if any(vars(script).values()):
            raise InvalidInput("--cluster, --flink, --library, -D and --var are for a FILE. Name one.")
        found = session.client.upgrade_plan(name, version, snapshot_id)
    elif version or snapshot_id:
        raise InvalidInput("--version and --snapshot-id are for a saved version. Leave them or FILE out.")
    else:
        found = _plan_file(session, script, name, file)
    if not session.printed_json(found):
        origin = f"from version {found.from_version} to" if found.from_version else "for"
        say(f"{name}: {origin} {file or f'version {found.version}'}")
        show_plan(found)
    if found.needs_acceptance:
        raise typer.Exit(Exit.FAILED)


def _plan_file(session: Session, script: ScriptFlags, name: str, file: Path) -> "api.upgrades.UpgradePlan":
    from sloth.client.specs.text import read_script

    sql = read_script(file)
    spec = session.client.get_job(name).spec
    with script.fields(session) as given:
        return session.client.upgrade_plan_for_sql(
            name,
            sql,
            cluster=given["cluster"] or spec.cluster,
            flink=given["flink"] or spec.flink,
            libraries=given["libraries"] or spec.libraries,
            config={**spec.config, **(given["config"] or {})},
            variables={**spec.variables, **(given["variables"] or {})},
        )
