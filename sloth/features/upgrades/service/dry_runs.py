"""Plans a version as a start would, but with no secret, and so that nothing is written or sent."""

from sloth.features.connectors.public import connector_jars
from sloth.features.sql.public import plan, resolve_version
from sloth.flink.state.earlier import Earlier
from sloth.jobs.store.job_tables import VersionRow
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.kernel_client.messages import Planned, PlanRun, Prepare, ReadDefaults, SessionTarget
from sloth.kernel_client.planners import WAIT_S, Purpose
from sloth.web.context import Context


def dry_run(
    context: Context, version: VersionRow, earlier: Earlier | None = None, has_run: bool = False
) -> Planned:
    script = resolve_version(context, version, opens_catalogs=True)
    supplied = connector_jars(
        context, script.connectors, script.runtime, script.libraries, script.project, Purpose.CHECK
    )
    with context.stores.database.read() as session:
        uses_home = session.get_one(ClusterRow, version.spec.cluster).spec.traits.dedicated
    defaults = {}
    if uses_home:
        with context.kernels.lease(script.runtime, WAIT_S) as kernel:
            defaults = kernel.call(ReadDefaults()).defaults
    run = Prepare(
        run_id="dry-run",
        flink_job_id="1" * 32,
        name="dry-run",
        program=script.program,
        libraries=script.libraries + supplied,
        parallelism=version.spec.parallelism,
        config=script.config,
        fixed_config={},
        target=SessionTarget(url=""),
        is_check=True,
        carries_on=has_run,
        has_run=has_run,
    )
    return plan(context, script, PlanRun(run=run, defaults=defaults, earlier=earlier))
