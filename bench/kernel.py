"""From a Kernel's SIGKILL until a start that is sent at that moment runs.

There is one Server, so no other can step in. A spare replaces the project's planning Kernel, and the deploying Kernel
is started anew.
"""

import os
import signal
import time

from bench.figures import Figure
from bench.queries import script
from bench.rig import Rig, await_idle_spares

ROUNDS = 3

_ROLES = {"start_kernel": "planning", "kernel": "deploying"}


def measure(rig: Rig, rounds: int) -> list[Figure]:
    samples: dict[str, list[float]] = {role: [] for role in _ROLES}
    with rig.sloth() as (stack, client):
        cold = [rig.flink_run.seconds_until_running(script("group by")) for _ in range(rounds)]
        for role in [*_ROLES] * rounds:
            await_idle_spares(stack)
            with rig.job(client, script("group by")) as name:
                (killed,) = stack.processes(role)
                began = time.monotonic()
                os.kill(killed["pid"], signal.SIGKILL)
                client.start(name)
                samples[role].append(time.monotonic() - began)
    return [
        Figure(f"kernel: {kind}, SIGKILL to running", samples[role], "cold flink run", cold, most_s=2)
        for role, kind in _ROLES.items()
    ]
