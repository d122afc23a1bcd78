"""The memory of a Server's planning Kernels while 50 projects check a script in turn.

It is sampled ten times a second, as the sum of their resident sizes. The baseline is a Kernel for each project.
"""

import threading
import time
from contextlib import suppress

import psutil

from bench.figures import Figure
from bench.queries import script
from bench.rig import Rig
from sloth.base.settings import Settings

ROUNDS = 1

_PROJECTS = 50


def measure(rig: Rig, rounds: int) -> list[Figure]:
    totals, sizes, waits, done = [], [], [], threading.Event()
    with rig.sloth() as (stack, _):
        (server,) = stack.of_kind("server")
        deploying = server.deploying_kernels()

        def sample() -> None:
            while not done.wait(0.1):
                with suppress(psutil.Error):
                    held = [
                        each.memory_info().rss / 2**20 for each in server.kernels() if each not in deploying
                    ]
                    totals.append(sum(held))
                    sizes.append(max(held))

        threading.Thread(target=sample, daemon=True).start()
        for client in [stack.client(stack.new_project()) for _ in range(_PROJECTS)] * rounds:
            began = time.monotonic()
            assert client.check_sql(script("group by")).valid
            waits.append(time.monotonic() - began)
        done.set()
    limit, unbounded = Settings.model_fields["planners_memory_mb"].default, [_PROJECTS * sizes[-1]]
    return [
        Figure("projects: MB of planning Kernels", totals, "one each", unbounded, most_s=limit),
        Figure("projects: a check in its turn", waits),
    ]
