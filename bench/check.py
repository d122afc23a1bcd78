"""A check through the API, with its plan and lineage, against a cold `flink run` of the same SQL."""

import time

from bench.figures import Figure
from bench.queries import SHAPES, script
from bench.rig import Rig, await_idle_spares

ROUNDS = 5


def measure(rig: Rig, rounds: int) -> list[Figure]:
    samples, first = [], []
    with rig.sloth() as (stack, client):
        cold = [rig.flink_run.seconds_until_running(script(shape)) for shape in SHAPES]
        for shape in SHAPES:
            other, sql = stack.client(stack.new_project()), script(shape)
            await_idle_spares(stack)
            began = time.monotonic()
            assert other.check_sql(sql).valid
            first.append(time.monotonic() - began)
        client.check_sql(script("group by"))
        await_idle_spares(stack)
        for shape in [*SHAPES] * rounds:
            sql, began = script(shape), time.monotonic()
            check = client.check_sql(sql)
            samples.append(time.monotonic() - began)
            assert check.valid and check.plan, check.problems
    return [
        Figure("check: a project in use", samples, "cold flink run", cold, most_ratio=0.02),
        Figure("check: a project's first", first, "cold flink run", cold, most_s=1),
    ]
