"""Puts a run on a warm cluster, if one that fits is ready.

One commit gives the warm cluster's application to the run and marks the run as sent. The run is then not dead until
that application is, so a late submission finds either its own run alive or no cluster at all.
"""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Select

from sloth.base.clock import now
from sloth.base.crash_points import CrashPoint, reach
from sloth.base.enums import Outcome, StepKind
from sloth.base.errors import OutcomeUnknown, Refused, TryAgain
from sloth.jobs.claims import Claim, Held, concluding, writing
from sloth.jobs.store.job_tables import RunRow
from sloth.jobs.store.run_tables import WarmClusterRow
from sloth.jobs.store.warm_clusters import hand_over, ready_for
from sloth.kernel_client.messages import Door, Submit, WarmTarget
from sloth.kernel_client.process import Kernel
from sloth.server.steps.masking import without_secrets
from sloth.server.steps.plan import Plan, prepare, shape_of
from sloth.server.steps.state import State, accept, record
from sloth.server.steps.warm_clusters import routed
from sloth.web.context import Context

_ARRIVES_WITHIN = timedelta(seconds=6)
_JAR_ARRIVES_WITHIN = timedelta(seconds=30)
"""Only if nobody heard how the submission went. A run that has not shown by then is ended with its cluster."""


@dataclass(frozen=True)
class Offer:
    """Which warm clusters a run could take."""

    query: Select[WarmClusterRow]
    time_zone: str


def offer_for(held: Held, plan: Plan) -> Offer | None:
    run, operation = held.run, held.operation
    if not (run.dedicated and (plan.cluster.spec.warm_pool or operation.preparation)):
        return None
    if run.application:
        return None  # An earlier try at this step has given it one of its own.
    earlier = [step.run for step in operation.steps[:-1] if step.kind is StepKind.SUBMIT]
    if not operation.rolling_back_from and any(each.warm for each in earlier):
        return None  # A warm cluster has let this start down already.
    # What a restart has prepared is for its new version, and not for the old one that it may go back to.
    holder = operation.id if operation.preparation and operation.preparation.run_id == run.id else ""
    query = ready_for(run.cluster, shape_of(plan, run.hadoop_user).fit, holder)
    query = query.where(WarmClusterRow.state_dir == run.state_dir)
    warm = held.session.scalar(query)
    if warm is None or warm.time_zone is None:
        return None
    return Offer(query.where(WarmClusterRow.time_zone == warm.time_zone), warm.time_zone)


def start_warm(
    context: Context,
    claim: Claim,
    kernel: Kernel,
    plan: Plan,
    run: RunRow,
    offer: Offer,
    state: State,
) -> bool:
    """Whether the step is concluded. If not, nothing has changed, and the run goes the ordinary way."""
    target = WarmTarget(time_zone=offer.time_zone)
    try:
        planned = prepare(
            context,
            kernel,
            plan,
            run.paths,
            run.flink_job_id,
            run.hadoop_user,
            target,
            state.restore,
            state.earlier,
        )
    except Refused:
        return False  # If the job itself is at fault, the ordinary way says so.
    accepted = accept(context, claim, kernel, plan, state, planned, run.hadoop_user)
    reach(CrashPoint.PREPARED)
    with writing(context.stores, claim) as held:
        warm, vault = (
            held.session.scalar(offer.query.with_for_update(skip_locked=True)),
            context.stores.vault,
        )
        if not (warm and warm.key and warm.flink_url and vault.opens(warm.key)):
            return False
        door = Door(url=warm.flink_url, warm_cluster_id=warm.id, key=vault.open(warm.key))
        hand_over(warm, held.run)
        held.run.sent_at, deadline_at = now(), held.operation.deadline_at
        held.run.arrives_by = now() + (_ARRIVES_WITHIN if planned.plan else _JAR_ARRIVES_WITHIN)
        record(held, plan, accepted)
    reach(CrashPoint.MARKED_SENT)
    try:
        door = routed(context, plan.cluster, door)
        submission = Submit(
            run_id=run.id,
            restore=accepted.restore,
            not_after=deadline_at,
            door=door,
            planned=accepted.planned,
        )
        kernel.call(submission, max((deadline_at - now()).total_seconds(), 0) + 60)
    except (TryAgain, OutcomeUnknown) as error:
        cause = without_secrets(context, claim, error.reason)
        with concluding(context.stores, claim, Outcome.UNKNOWN, cause) as held:
            if isinstance(error, TryAgain):
                held.run.arrives_by = now()
        return True
    reach(CrashPoint.SUBMITTED)
    with concluding(context.stores, claim, Outcome.SUBMITTED):
        pass
    return True
