"""One term in the lead: all of the Admin's loops, until it is deposed or asked to end."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial

from sloth.admin.controller import Controller
from sloth.admin.dispatcher import Dispatcher
from sloth.admin.lock_repair import repair_locks
from sloth.admin.round_timer import keep_calling
from sloth.admin.scheduler import forgive_healthy_jobs, recover_due_jobs, take_due_savepoints
from sloth.admin.sweeper import Sweeper
from sloth.admin.token_renewal import renew_due_jobs
from sloth.admin.warm_pool import PoolKeeper
from sloth.base.clock import monotonic
from sloth.features.alerts.tasks.loop import keep_alerting
from sloth.features.logs.tasks.dying_containers import keep_last_lines
from sloth.features.rounds import ROUNDS
from sloth.features.usage.tasks.loop import keep_metering
from sloth.jobs.election import Deposed
from sloth.jobs.leader import Leader
from sloth.jobs.store.table_statistics import analyze_outgrown_tables

_BLIND_S = 10
_HEAD_START_S = 0.25
_LONGEST_HEAD_START_S = 1

Loop = Callable[[Leader], Coroutine[None, None, None]]


def _every(at_least_s: float, doing: str, task: Callable[[Leader], object], acts: bool = True) -> Loop:
    async def loop(leader: Leader) -> None:
        while True:
            if not (acts and leader.policy.observe_only):
                with leader.carrying_on(doing):
                    await leader.aside(task, leader)
            await asyncio.sleep(max(leader.settings.poll_interval_s, at_least_s))

    return loop


async def _dispatch(leader: Leader) -> None:
    dispatcher = Dispatcher(leader.term, leader.queue)
    await _every(1, "sending work", lambda _: dispatcher.dispatch())(leader)


CONTROL_LOOPS: list[Loop] = [
    lambda leader: Sweeper(leader).run(),
    _every(1, "repairing the locks", lambda leader: repair_locks(leader.term), acts=False),
    _every(0, "recovering jobs", lambda leader: recover_due_jobs(leader.term)),
    _every(1, "resetting attempts", lambda leader: forgive_healthy_jobs(leader.term)),
    _every(1, "scheduling savepoints", lambda leader: take_due_savepoints(leader.term)),
    lambda leader: PoolKeeper(leader).run(),
]
"""With the controller, these are all that the guarantees rest on."""
OTHER_LOOPS: list[Loop] = [
    _every(5, "renewing tokens", lambda leader: renew_due_jobs(leader.term)),
    _every(1, "renewing statistics", lambda leader: analyze_outgrown_tables(leader.database), acts=False),
    _dispatch,
    keep_last_lines,
    keep_metering,
    keep_alerting,
    *(partial(keep_calling, kind=kind) for kind in ROUNDS),
]


async def lead(leader: Leader, loops: Iterable[Loop]) -> None:
    try:
        await asyncio.to_thread(leader.refresh)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task((controller := Controller(leader)).run())
            # A user may be waiting for an operation, so the controller has the processor first.
            await asyncio.sleep(_HEAD_START_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(controller.ready.wait(), _LONGEST_HEAD_START_S)
            for loop in (_stay_informed, *loops):
                tasks.create_task(loop(leader))
            await asyncio.to_thread(leader.term.over.wait)
            raise Deposed
    except* Deposed:
        pass
    finally:
        leader.term.over.set()
        leader.queue.close()
        await leader.clusters.http.close()


async def _stay_informed(leader: Leader) -> None:
    """A leader that is cut off from SQL ends its term, so that a standby that is not can take over."""
    informed_at = monotonic()
    while monotonic() - informed_at < _BLIND_S + leader.settings.poll_interval_s:
        await asyncio.sleep(leader.settings.poll_interval_s)
        with leader.carrying_on("reading the clusters"):
            await asyncio.to_thread(leader.refresh)
            informed_at = monotonic()
    raise Deposed
