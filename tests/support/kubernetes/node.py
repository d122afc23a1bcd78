"""The first process in the node's namespaces. When it ends, Linux kills every other process in them.

It keeps each daemon running unless its stop marker exists, and reaps the orphans of containerd.
"""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

from tests.support.kubernetes.daemons import configure_daemons
from tests.support.kubernetes.isolation import isolate
from tests.support.kubernetes.layout import StateFolder

_TICK_S = 0.2
_RESTART_PAUSE_S = 1


def _spawn(command, log):
    output = (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    return os.posix_spawnp(
        command[0], command, os.environ, file_actions=[output, (os.POSIX_SPAWN_DUP2, 1, 2)]
    )


def _reap():
    ended = set()
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.add(pid)
    return ended


def _supervise(state, commands):
    pids, not_before = {}, dict.fromkeys(commands, 0)
    while True:
        ended = _reap()
        for name, command in commands.items():
            if pids.get(name) in ended:
                del pids[name]
                state.running_marker(name).unlink()
                not_before[name] = time.monotonic() + _RESTART_PAUSE_S
            if state.stop_marker(name).exists():
                if name in pids:
                    os.kill(pids[name], signal.SIGKILL)
            elif name not in pids and time.monotonic() >= not_before[name]:
                state.running_marker(name).touch()
                pids[name] = _spawn(command, state.log(name))
        time.sleep(_TICK_S)


def main(folder):
    if os.getpid() != 1:
        sys.exit("This would change the machine's mounts. Run `python -m tests.support.kubernetes up`.")
    state = StateFolder(Path(folder))
    isolate(state)
    _supervise(state, configure_daemons(state))


if __name__ == "__main__":
    main(*sys.argv[1:])
