"""Furnishes the node's new namespaces, so that nothing its daemons do reaches the machine."""

import ipaddress
import os
import socket
import subprocess
from pathlib import Path

from tests.support.kubernetes import cgroups
from tests.support.kubernetes.layout import BRIDGE, NODE_IP, NODE_NAME, POD_RANGE, SERVICE_RANGE

ADVERTISED_CPUS = 16
MACHINE_SYSCTLS = (
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/keys/root_maxkeys",
    "kernel/keys/root_maxbytes",
)
"""kubelet writes these, and no namespace has its own."""


def isolate(state):
    socket.sethostname(NODE_NAME)
    _mount_sys()
    _make_network()
    covers = state.path / "mounts"
    for name in MACHINE_SYSCTLS:
        sysctl = Path("/proc/sys", name)
        _cover_file(covers, sysctl, sysctl.read_text())
    _cover_file(covers, Path("/etc/resolv.conf"), f"nameserver {NODE_IP}\n")
    _advertise_cpus(covers)
    for folder in ("/var/lib", "/var/log"):
        _cover_folder(covers, Path(folder))
    _run("mount", "-t", "tmpfs", "tmpfs", "/run")
    # containerd needs shared mounts. `unshare` has already cut them off from the machine's.
    _run("mount", "--make-rshared", "/")


def _mount_sys():
    """A new mount shows this namespace's interfaces, and has the cluster's cgroups as its roots."""
    _run("umount", "--lazy", "/sys")
    _run("mount", "-t", "sysfs", "sysfs", "/sys")
    _run("mount", "-t", "tmpfs", "tmpfs", cgroups.ROOT)
    for controllers in cgroups.hierarchies():
        folder = cgroups.mount_point(controllers)
        folder.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        _run("mount", "-t", "cgroup", "-o", options, "cgroup", folder)


def _make_network():
    _run("ip", "link", "set", "lo", "up")
    # Without an address of its own, a bridge borrows a pod's, and changes it when that pod ends.
    _run("ip", "link", "add", BRIDGE, "address", "02:00:00:00:00:01", "type", "bridge")
    _run("ip", "address", "add", f"{NODE_IP}/{ipaddress.ip_network(POD_RANGE).prefixlen}", "dev", BRIDGE)
    _run("ip", "link", "set", BRIDGE, "up")
    _run("ip", "route", "add", SERVICE_RANGE, "dev", BRIDGE)
    for name in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", name).write_text("1")


def _advertise_cpus(covers):
    """Without NUMA nodes, kubelet counts every processor in /sys, but runs pods on those that are online.

    Pods mount their own /sys, and see the real ones.
    """
    system = Path("/sys/devices/system")
    online, count = (system / "cpu/online").read_text(), max(ADVERTISED_CPUS, os.cpu_count())
    if (system / "node").exists():
        _cover_folder(covers, system / "node")
    _cover_folder(covers, system / "cpu")
    (system / "cpu/online").write_text(online)
    for number in range(count):
        cpu = system / f"cpu/cpu{number}"
        for folder in ("topology", "cache"):
            (cpu / folder).mkdir(parents=True)
        (cpu / "topology/core_id").write_text(f"{number}\n")
        (cpu / "topology/physical_package_id").write_text("0\n")


def _cover_file(covers, file, text):
    source = covers / file.relative_to("/")
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(text)
    _run("mount", "--bind", source, file)


def _cover_folder(covers, folder):
    source = covers / folder.relative_to("/")
    source.mkdir(parents=True)
    _run("mount", "--bind", source, folder)


def _run(*command):
    subprocess.run(command, check=True, timeout=60)
