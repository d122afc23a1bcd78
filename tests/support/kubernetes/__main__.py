"""The commands `up` and `run`, which the package describes."""

import argparse
import os
import signal
import subprocess
import sys
import time

from sloth.base.errors import Refused
from tests.support import kubernetes
from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.prefetch import prefetch
from tests.support.kubernetes.startup import new_cluster
from tests.support.services import SHARED_VARIABLE

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _up():
    with new_cluster() as cluster:
        print(cluster.state.path, flush=True)
        while cluster.is_up():
            time.sleep(1)
    return "The node has ended."


def _run(folder, command):
    prefetch()
    if folder:
        inside = Cluster(folder).inside(*command)
        # Python ignores this signal, and the command would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(inside[0], inside)
    # Services that are already running listen in another network.
    os.environ.pop(SHARED_VARIABLE, None)
    with new_cluster() as cluster:
        # With the death signal, the command ends even if this process is killed.
        process = subprocess.Popen(["setpriv", "--pdeathsig=TERM", *cluster.inside(*command)])
        # The command keeps its cluster while it cleans up. Ctrl-C reaches it from the terminal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, lambda number, _: process.send_signal(number))
        status = process.wait()
    return status if status >= 0 else 128 - status


def main():
    parser = argparse.ArgumentParser(
        prog=f"python -m {kubernetes.__name__}",
        description=kubernetes.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("up", help="Start a cluster, print its state folder, and stay until interrupted.")
    run = actions.add_parser("run", help="Run a command in a cluster's network.")
    run.add_argument("--cluster", metavar="FOLDER", help="The state folder of a cluster that is up.")
    run.add_argument("command", nargs="+")
    options = parser.parse_args()
    for ending in _ENDINGS:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        return _up() if options.action == "up" else _run(options.cluster, options.command)
    except (AssertionError, Refused) as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
