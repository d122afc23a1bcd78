"""The programs that a cluster is made of, fetched on first use."""

import os
import sysconfig

from sloth.toolchain import Toolchain
from sloth.toolchain.cache import Cache
from tests.support.kubernetes.debian import unpacked
from tests.support.services import CACHE_DIR

_VERSION = "1.34"
_FROM_CONDA = [
    *(f"kubernetes-{part} {_VERSION}.*" for part in ("server", "node", "client")),
    *("etcd", "coredns", "kubernetes-helm"),
]
_FROM_DEBIAN = ["containerd", "runc", "containernetworking-plugins", "iptables", "iproute2", "busybox-static"]


def kubernetes_bin():
    """The folder of Kubernetes' daemons, etcd, CoreDNS, kubectl and helm."""
    return Toolchain(CACHE_DIR).conda_prefix(f"kubernetes-{_VERSION}", "Kubernetes", _FROM_CONDA) / "bin"


def runtime_root():
    """Laid out like `/`, with containerd and what it and kube-proxy call."""
    return unpacked("containerd", _FROM_DEBIAN)


def node_environment():
    """All that the daemons get, so that they see no proxy and no credential of the caller's."""
    root = runtime_root()
    libraries = root / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
    path = [kubernetes_bin(), _iptables_names(), root / "usr/sbin", root / "usr/bin"]
    return {
        "PATH": os.pathsep.join(map(str, [*path, "/usr/sbin", "/usr/bin", "/sbin", "/bin"])),
        "LD_LIBRARY_PATH": str(libraries),
        "XTABLES_LIBDIR": str(libraries / "xtables"),
        "CNI_PATH": str(root / "usr/lib/cni"),
    }


def _iptables_names():
    """The links that Debian makes when it installs the package."""
    root = runtime_root()

    def build(fetch):
        links = fetch.scratch / "links"
        links.mkdir()
        for program in ("iptables", "ip6tables"):
            for suffix in ("", "-save", "-restore"):
                (links / f"{program}{suffix}").symlink_to(f"../{root.name}/usr/sbin/xtables-nft-multi")
        return links

    return Cache(CACHE_DIR).entry(f"{root.name}-iptables", "iptables", build)
