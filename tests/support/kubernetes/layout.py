"""Where things are in a cluster's network and in its state folder."""

from dataclasses import dataclass
from pathlib import Path

NODE_NAME = "node"
NODE_IP = "10.244.0.1"
"""The bridge's address. The API server and CoreDNS listen on it."""
BRIDGE = "cni0"
POD_RANGE = "10.244.0.0/24"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_IP = "10.96.0.1"
API_PORT = 6443
PAUSE_IMAGE = "pause:1"


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def config(self):
        """The daemons' configuration files and keys."""
        return self.path / "config"

    @property
    def kubeconfig(self):
        return self.path / "kubeconfig"

    @property
    def shared(self):
        return self.path / "shared"

    @property
    def containerd_socket(self):
        return self.path / "containerd.sock"

    @property
    def pid_file(self):
        """Holds the id of a process in the cluster's network namespace."""
        return self.path / "pid"

    def log(self, daemon):
        return self.path / "logs" / f"{daemon}.log"

    def stop_marker(self, daemon):
        """While this file exists, the node keeps the daemon stopped."""
        return self.path / f"{daemon}.stop"

    def running_marker(self, daemon):
        return self.path / f"{daemon}.running"
