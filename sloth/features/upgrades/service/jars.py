"""The upgrade plan of a JAR job, from its versions and from the operators that its run recorded."""

from sloth.api.upgrades import UpgradePlan
from sloth.base.errors import Refused, TryAgain
from sloth.features.upgrades.logic.jars import JarVersion, plan_jar_upgrade, with_masked_names
from sloth.jobs.projects.plain_passwords import passwords_of_versions
from sloth.jobs.projects.secrets import mask_for
from sloth.jobs.spec.size import size_of
from sloth.jobs.store.job_tables import JobRow, RunRow
from sloth.jobs.store.jobs import get_version, size_for
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.kernel_client.state_messages import ReadOperators
from sloth.web.context import Context
from sloth.web.runtimes import storage_runtime

_KERNEL_WAIT_S = 10


def jar_plan(context: Context, writer: RunRow, number: int) -> UpgradePlan:
    """`writer` is the run whose state that version of its job would restore."""
    with context.stores.database.read() as session:
        job = session.get_one(JobRow, writer.job_id)
        old, new = get_version(session, job, writer.version), get_version(session, job, number)
        before = JarVersion(old.number, old.spec, old.pins, size_of(old.spec, writer.size))
        after = JarVersion(new.number, new.spec, new.pins, size_of(new.spec, size_for(session, job, new)))
        runtime = storage_runtime(session, session.get_one(ClusterRow, writer.cluster))
        plain = passwords_of_versions(session, [(job.id, old.number)])
        mask = mask_for(session, context.stores.vault, job.project, plain)
    call = ReadOperators(path=writer.paths.run, flink_job_id=writer.flink_job_id, user=writer.hadoop_user)
    try:
        with context.kernels.lease(runtime, _KERNEL_WAIT_S) as kernel:
            recorded = kernel.call(call).run
    except (TryAgain, Refused) as trouble:
        plan = plan_jar_upgrade(before, after, None)
        return plan.model_copy(update={"summary": f"{plan.summary} {mask(trouble.detail)}"})
    return plan_jar_upgrade(before, after, recorded and with_masked_names(recorded, mask))
