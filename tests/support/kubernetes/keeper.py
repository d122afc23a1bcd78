"""Stands between a cluster's owner and its node, and outlives the owner for long enough to clean up.

When its standard input closes, as it does however the owner dies, it kills the node and removes the cgroups and
the state folder. If the node ends first, it only removes the pid file, so that the owner can read the logs.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.kubernetes import cgroups
from tests.support.kubernetes.layout import StateFolder

_UNSHARE = [
    *("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup"),
    *("--fork", "--kill-child", "--mount-proc", "--propagation=private"),
]
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _run_node(state, groups):
    with state.log("node").open("wb") as log:
        # With the death signal, the node ends even if this process is killed.
        command = ["setpriv", "--pdeathsig=KILL", *_UNSHARE, sys.executable, "-m", f"{__package__}.node"]
        node = subprocess.Popen(
            [*command, state.path],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: cgroups.join(groups),
        )
    try:
        state.pid_file.write_text(str(node.pid))
        print("started", flush=True)
        select.select([sys.stdin, os.pidfd_open(node.pid)], [], [])
    finally:
        state.pid_file.unlink(missing_ok=True)
        node.kill()
        node.wait()


def main(folder):
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: sys.exit(0))
    state = StateFolder(Path(folder))
    groups = cgroups.children_named(state.path.name)
    try:
        cgroups.create(groups)
        _run_node(state, groups)
        sys.stdin.read()
    finally:
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_IGN)
        # Once they are gone, so is every process that could write to the folder.
        cgroups.remove(groups)
        shutil.rmtree(state.path)


if __name__ == "__main__":
    main(*sys.argv[1:])
