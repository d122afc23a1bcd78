"""A running cluster, as a test uses it."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.kubernetes.busybox_image import BUSYBOX_IMAGE
from tests.support.kubernetes.flink_image import flink_image_name, flink_tarball
from tests.support.kubernetes.layout import NODE_IP, NODE_NAME, StateFolder
from tests.support.kubernetes.programs import kubernetes_bin, runtime_root
from tests.support.waiting import wait_for

CLUSTER_VARIABLE = "SLOTH_TEST_KUBERNETES"
_TIMEOUT_S = 300


class Cluster:
    node_name = NODE_NAME
    node_ip = NODE_IP
    """Pods reach whatever a test binds to this address."""
    busybox_image = BUSYBOX_IMAGE
    """Every cluster has it."""

    def __init__(self, folder):
        self.state = StateFolder(Path(folder).resolve())
        self.kubeconfig = self.state.kubeconfig
        """The administrator's."""
        self.shared = self.state.shared
        """Any user may write here, and a pod can mount it as a hostPath."""

    @classmethod
    def current(cls):
        """The one in whose network this process runs."""
        assert CLUSTER_VARIABLE in os.environ, (
            "This process is not in a cluster's network. Run `make test-long PART=kubernetes`, "
            "or put `python -m tests.support.kubernetes run --` before the command."
        )
        return cls(os.environ[CLUSTER_VARIABLE])

    def is_up(self):
        return self.state.pid_file.exists()

    def inside(self, *command):
        """A command that runs `command` in the cluster's network, with `kubectl` and `helm` set up for it."""
        assert self.is_up(), (
            f"No cluster is running in {self.state.path}. Start one: `python -m tests.support.kubernetes up`."
        )
        return [
            *("nsenter", f"--target={self.state.pid_file.read_text()}", "--net", "env"),
            f"{CLUSTER_VARIABLE}={self.state.path}",
            f"KUBECONFIG={self.kubeconfig}",
            f"KUBECACHEDIR={self.state.path / 'kubectl-cache'}",
            f"PATH={kubernetes_bin()}{os.pathsep}{os.environ['PATH']}",
            *map(str, command),
        ]

    def kubectl(self, *arguments, input=None, timeout_s=_TIMEOUT_S):
        """Its standard output. If it fails, the AssertionError holds what it printed."""
        return self._output(["kubectl", *arguments], input, timeout_s)

    def helm(self, *arguments, input=None, timeout_s=2 * _TIMEOUT_S):
        return self._output(["helm", *arguments], input, timeout_s)

    def answer(self, *arguments):
        """What kubectl prints, or None if it fails. For use with `wait_for`."""
        result = self._run(["kubectl", "--request-timeout=30s", *arguments], None, _TIMEOUT_S)
        return None if result.returncode else result.stdout

    def import_image(self, tarball):
        """Pods can then use it, unless their pull policy is `Always`, as it is by default for `latest`."""
        self._ctr("images", "import", tarball)

    def flink_image(self, version):
        """The name of an image like Flink's official one. It is imported if the node lacks it."""
        name = flink_image_name(version)
        # containerd lists an image before it has unpacked it, so its own list cannot tell.
        tarball = flink_tarball(version)
        imported = self.state.path / f"{tarball.parent.name}.imported"
        if not imported.exists():
            self.import_image(tarball)
            imported.touch()
        return name

    def stop_kubelet(self):
        """Kills it. Its containers go on running, as on a node that is cut off from the API server."""
        self._stop("kubelet")

    def start_kubelet(self):
        """Returns when the node is ready and takes pods."""
        self.state.stop_marker("kubelet").unlink(missing_ok=True)
        wait_for(self._node_is_ready, _TIMEOUT_S, "the node to be ready")

    def stop_api_server(self):
        """Kills it. Its data stays in etcd."""
        self._stop("kube-apiserver")

    def start_api_server(self):
        self.state.stop_marker("kube-apiserver").unlink(missing_ok=True)
        wait_for(lambda: self.answer("get", "--raw=/readyz"), _TIMEOUT_S, "the API server to be ready")

    def restart_api_server(self):
        self.stop_api_server()
        self.start_api_server()

    def _stop(self, daemon):
        self.state.stop_marker(daemon).touch()
        wait_for(lambda: not self.state.running_marker(daemon).exists(), what=f"{daemon} to end")

    def _node_is_ready(self):
        # For a while after kubelet is gone, the node's status still says that it is ready.
        if not self.answer("get", f"--raw=/api/v1/nodes/{NODE_NAME}/proxy/healthz"):
            return False
        node = json.loads(self.kubectl("get", "node", NODE_NAME, "--output=json"))
        conditions = {condition["type"]: condition["status"] for condition in node["status"]["conditions"]}
        taints = [taint["key"] for taint in node["spec"].get("taints", [])]
        return conditions["Ready"] == "True" and not any(
            key.startswith("node.kubernetes.io/") for key in taints
        )

    def _ctr(self, *arguments):
        ctr = [
            runtime_root() / "usr/bin/ctr",
            f"--address={self.state.containerd_socket}",
            "--namespace=k8s.io",
        ]
        return self._output([*ctr, *arguments], None, _TIMEOUT_S)

    def _output(self, command, input, timeout_s):
        result = self._run(command, input, timeout_s)
        assert result.returncode == 0, (
            f"`{' '.join(map(str, command))}` failed: {result.stderr}{result.stdout}"
        )
        return result.stdout

    def _run(self, command, input, timeout_s):
        return subprocess.run(
            self.inside(*command), input=input or "", capture_output=True, text=True, timeout=timeout_s
        )
