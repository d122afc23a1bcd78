"""An upgrade plan through the API, for an edit of a job that has state, against a check of the same script."""

import time
from collections.abc import Callable
from functools import partial

from bench.figures import Figure
from bench.queries import SHAPES, script
from bench.rig import Rig, await_idle_spares

ROUNDS = 5


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def measure(rig: Rig, rounds: int) -> list[Figure]:
    plans, checks = [], []
    with rig.sloth() as (stack, client):
        jobs = {shape: shape.replace(" ", "-") for shape in SHAPES}
        for shape, name in jobs.items():
            client.save_job(name, {"sql": script(shape)})
            client.start(name)
            client.stop(name)
            client.check_sql(script(shape))
            client.upgrade_plan(name)
        await_idle_spares(stack)
        for shape, name in [*jobs.items()] * rounds:
            client.save_job(name, {"sql": script(shape)})
            plans.append(_seconds(partial(client.upgrade_plan, name)))
            checks.append(_seconds(partial(client.check_sql, script(shape))))
            assert client.upgrade_plan(name).notes
    return [Figure("upgrade plan", plans, "check", checks, most_ratio=3)]
