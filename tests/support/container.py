"""What an unprivileged container allows: Landlock, but no capabilities and no namespaces."""

import shutil
import subprocess

import pytest

from sloth.confinement import landlock

# The limit holds only inside the new user namespace.
_PREFIX = [
    *("unshare", "--user", "--map-root-user", "sh", "-c"),
    'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all "$@"',
    "sh",
]


def without_namespaces():
    """What to put before a command."""
    if not shutil.which("unshare") or subprocess.run([*_PREFIX, "true"], timeout=60).returncode:
        pytest.fail("No user namespace can be made in which to forbid others.")
    if landlock.version() < 2:
        pytest.fail("This machine has no usable Landlock.")
    return _PREFIX
