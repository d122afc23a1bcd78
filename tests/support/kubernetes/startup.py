"""Brings a cluster up, and ends it."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sloth.toolchain.tether import last_lines
from tests.support.kubernetes import cgroups
from tests.support.kubernetes.busybox_image import busybox_tarball, pause_tarball
from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.credentials import write_credentials
from tests.support.kubernetes.layout import StateFolder
from tests.support.kubernetes.programs import node_environment
from tests.support.waiting import wait_for

_REPOSITORY = Path(__file__).parents[3]
_NEED_THE_API_SERVER = ("kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns")
_TIMEOUT_S = 300


@contextlib.contextmanager
def new_cluster():
    """A `Cluster` that is ready to run pods."""
    assert os.geteuid() == 0, "A Kubernetes node needs root. Run this as root."
    assert "memory" in cgroups.hierarchies(), (
        "This Kubernetes node needs cgroups v1, and the machine has only v2. "
        "Use one that was booted with systemd.unified_cgroup_hierarchy=0."
    )
    environment, images = node_environment(), [pause_tarball(), busybox_tarball()]
    state = _new_state_folder()
    command = [sys.executable, "-m", f"{__package__}.keeper", state.path]
    # In a session of its own, it is spared a signal that is sent to the owner's whole group.
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=_REPOSITORY,
        env=environment,
        start_new_session=True,
    ) as keeper:
        assert keeper.stdout.readline(), "The node could not be started. The cause is printed above."
        cluster = Cluster(state.path)
        try:
            _finish_starting(cluster, images)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{_ends_of_logs(state)}") from None
        yield cluster


def _new_state_folder():
    state = StateFolder(Path(tempfile.mkdtemp(prefix="sloth-kubernetes-")))
    for folder in (state.config, state.log("node").parent, state.shared):
        folder.mkdir()
    state.shared.chmod(0o777)
    write_credentials(state)
    # Started too early, they would exit or back off, and the whole would take longer.
    for daemon in _NEED_THE_API_SERVER:
        state.stop_marker(daemon).touch()
    return state


def _finish_starting(cluster, images):
    state = cluster.state
    wait_for(lambda: state.containerd_socket.exists() or not cluster.is_up(), _TIMEOUT_S, "containerd")
    assert cluster.is_up(), "The node ended while it was starting."
    cluster.start_api_server()
    for tarball in images:
        cluster.import_image(tarball)
    for daemon in _NEED_THE_API_SERVER:
        state.stop_marker(daemon).unlink()
    cluster.start_kubelet()
    wait_for(
        lambda: cluster.answer("get", "serviceaccount/default"), _TIMEOUT_S, "the default service account"
    )


def _ends_of_logs(state):
    logs = sorted(state.log("node").parent.iterdir())
    return "\n".join(f"{log.stem}: {line[:400]}" for log in logs for line in last_lines(log)[-5:])
