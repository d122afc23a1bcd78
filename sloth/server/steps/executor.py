"""Claims the steps that nobody is at work on, and carries each out on a thread when its turn comes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import structlog

from sloth.base.clock import monotonic, new_lock, sleep
from sloth.base.enums import Outcome, StepKind
from sloth.base.errors import Code, OutcomeUnknown, Reason, Refused, TryAgain
from sloth.base.zookeeper import CLAIMS, WAKE_SERVERS
from sloth.features.logs.service.positions import keep_trace
from sloth.jobs.claims import Claim, Fenced, claim_step, concluding, steps_to_do, with_a_new_step, writing
from sloth.jobs.observe_only import only_observing
from sloth.server.priority import is_in_bulk
from sloth.server.steps import launch, prewarmed_upgrade, rescale, stop
from sloth.server.steps.lanes import Lanes
from sloth.server.steps.masking import without_secrets
from sloth.web.context import Context

log = structlog.get_logger()

_STEPS: dict[StepKind, Callable[[Context, Claim], None]] = {
    StepKind.CHECK: launch.check,
    StepKind.PREPARE: prewarmed_upgrade.prewarm,
    StepKind.SUBMIT: launch.submit,
    StepKind.OPEN_GATE: launch.open_gate,
    StepKind.STOP: stop.stop,
    StepKind.CANCEL: stop.cancel_failing,
    StepKind.SAVEPOINT: stop.savepoint,
    StepKind.RESCALE: rescale.rescale,
}

_PATIENCE_S = 30
"""How long a step waits for a cluster or its storage: enough for a failover, and not the whole deadline."""
_SLOTHS_OWN_PARTS = (Code.KERNEL_UNAVAILABLE, Code.DEPENDENCY_DOWN)
"""These are waited for until the operation's deadline."""


class Executor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lanes = Lanes()
        self._claims: dict[str, Claim] = {}
        self._letting_go = new_lock()
        context.stores.zookeeper.follow([WAKE_SERVERS, CLAIMS], self._claim_free_steps)

    def _claim_free_steps(self) -> None:
        context, stores = self._context, self._context.stores
        self._lanes.start_due()
        self._let_go_of_overtaken_steps()
        claimed = stores.locks.drop_forgotten_claims()
        with stores.database.read() as session:
            free = [step for step in steps_to_do(session) if step[1] not in claimed]
        if free and not only_observing(stores):
            for job_id, operation_id in free:
                if not context.ending.is_set() and (
                    claim := claim_step(stores, job_id, operation_id, context.name)
                ):
                    self.begin(claim, swept=True)

    def _let_go_of_overtaken_steps(self) -> None:
        """An operation can move on while a step hangs. That thread is fenced, and must not hold up the next step."""
        if claims := self._claims.copy():
            with self._context.stores.database.read() as session:
                overtaken = with_a_new_step(session) & claims.keys()
            for operation_id in overtaken:
                self._let_go(claims[operation_id])

    def _let_go(self, claim: Claim) -> None:
        with self._letting_go:
            if self._claims.get(claim.operation_id) is not claim:
                return
            del self._claims[claim.operation_id]
        self._context.stores.locks.unclaim(claim.operation_id)

    def begin(self, claim: Claim, swept: bool = False) -> None:
        self._claims[claim.operation_id] = claim
        # So a flood of starts delays no stop, no other cluster or project, and no start that a person waits for.
        lane = (
            claim.kind,
            claim.seen.project,
            claim.seen.run and claim.seen.run.cluster,
            is_in_bulk(),
            swept,
        )
        self._lanes.add(lane, f"step {claim.operation_id}", partial(self._hold, claim))

    def finish(self, timeout_s: float) -> None:
        """Wait for the steps in hand. Another Server takes over whichever is not done by then."""
        until = monotonic() + timeout_s
        while self._lanes.busy and monotonic() < until:
            sleep(0.05)

    def _hold(self, claim: Claim) -> None:
        structlog.contextvars.bind_contextvars(operation=claim.operation_id, request_id=claim.request_id)
        try:
            self._carry_out(claim)
        except Fenced:
            log.info("the step is no longer this Server's", step=claim.kind)
        except TryAgain as outage:
            log.warning(
                "the step's outcome could not be stored; it will be claimed again", cause=outage.detail
            )
        finally:
            self._let_go(claim)

    def _carry_out(self, claim: Claim) -> None:
        give_up_at, noted, pause_s = None, None, 0.1
        while True:
            try:
                return _STEPS[claim.kind](self._context, claim)
            except Refused as refusal:
                return self._conclude(claim, Outcome.REFUSED, refusal.reason, refusal.trace)
            except OutcomeUnknown as unknown:
                return self._conclude(claim, Outcome.UNKNOWN, unknown.reason)
            except TryAgain as obstacle:
                if obstacle.code not in _SLOTHS_OWN_PARTS:
                    give_up_at = give_up_at or monotonic() + _PATIENCE_S
                    if monotonic() > give_up_at:
                        return self._conclude(claim, Outcome.REFUSED, obstacle.reason)
                # Each write makes the Admin look at the cluster afresh, so the same cause is written once.
                if obstacle.reason != noted:
                    with suppress(TryAgain):
                        self._note(claim, obstacle.reason)
                        noted = obstacle.reason
            except Fenced:
                raise
            except Exception:
                log.exception("a step failed", step=claim.kind)
                detail = f"Sloth itself failed. The log of the Server {self._context.name} has the cause."
                return self._conclude(claim, Outcome.REFUSED, Reason(Code.INTERNAL_ERROR, detail))
            if self._context.ending.wait(pause_s):
                return None
            pause_s = min(2 * pause_s, 2)

    def _note(self, claim: Claim, obstacle: Reason) -> None:
        obstacle = without_secrets(self._context, claim, obstacle)
        with writing(self._context.stores, claim) as held:
            held.step.error = obstacle

    def _conclude(self, claim: Claim, outcome: Outcome, reason: Reason, trace: str = "") -> None:
        trace = trace and without_secrets(self._context, claim, Reason(reason.code, trace)).detail
        reason = without_secrets(self._context, claim, reason)
        log.info("the step did not succeed", step=claim.kind, outcome=outcome, cause=reason.detail)
        with concluding(self._context.stores, claim, outcome, reason) as held:
            if trace:
                keep_trace(held.session, held.run.id, trace)
