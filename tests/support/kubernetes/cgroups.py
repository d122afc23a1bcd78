"""A cluster's cgroups: a child of the caller's own in each hierarchy, so the caller's limits hold for it."""

import contextlib
import errno
import os
import time
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
_REMOVAL_TIMEOUT_S = 60


def hierarchies():
    """This process's cgroup in each version 1 hierarchy, by the controllers as `mount` takes them."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path for _, controllers, path in lines if controllers}


def mount_point(controllers):
    return ROOT / controllers.removeprefix("name=")


def children_named(name):
    return [mount_point(controllers) / path.lstrip("/") / name for controllers, path in hierarchies().items()]


def create(cgroups):
    for cgroup in cgroups:
        cgroup.mkdir()
        # A new cpuset is empty, and takes no process until it is filled.
        for name in ("cpuset.cpus", "cpuset.mems"):
            if (cgroup / name).exists():
                (cgroup / name).write_text((cgroup.parent / name).read_text())


def join(cgroups):
    for cgroup in cgroups:
        (cgroup / "cgroup.procs").write_text(str(os.getpid()))


def remove(cgroups):
    """With all below them. It waits for processes that are still ending."""
    deadline = time.monotonic() + _REMOVAL_TIMEOUT_S
    for cgroup in cgroups:
        while cgroup.exists():
            try:
                for folder, _, _ in os.walk(cgroup, topdown=False):
                    with contextlib.suppress(FileNotFoundError):
                        Path(folder).rmdir()
            except OSError as error:
                if error.errno != errno.EBUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
