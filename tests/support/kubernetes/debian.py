"""Debian's packages, unpacked into the cache. Nothing is installed, and no package's scripts run."""

import hashlib
import shutil

from sloth.toolchain.cache import Cache
from tests.support.services import CACHE_DIR


def unpacked(title, packages, whole_system=False):
    """A folder laid out like `/`, with the packages and those of their dependencies that this machine lacks.

    With `whole_system` it has every dependency, and so can be the root of an image.
    """

    def build(fetch):
        if not shutil.which("apt-get"):
            raise fetch.failure("it comes as Debian packages, and this machine has no apt-get")
        apt, root = fetch.scratch / "apt", fetch.scratch / "root"
        for folder in ("lists/partial", "archives/partial"):
            (apt / folder).mkdir(parents=True)
        options = [f"-oDir::State::lists={apt / 'lists'}", f"-oDir::Cache={apt}", "-oDebug::NoLocking=true"]
        if whole_system:
            (apt / "status").touch()
            options.append(f"-oDir::State::status={apt / 'status'}")
        fetch.run(["apt-get", *options, "update"])
        download = ["install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"]
        fetch.run(["apt-get", *options, *download, *packages])
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        # `dpkg-deb --extract` would replace those links with folders.
        unpack = 'for deb; do dpkg-deb --fsys-tarfile "$deb" | tar -xC root --keep-directory-symlink; done'
        fetch.run(["bash", "-eo", "pipefail", "-c", unpack, "bash", *map(str, apt.glob("archives/*.deb"))])
        return root

    digest = hashlib.sha256(repr((sorted(packages), whole_system)).encode()).hexdigest()[:12]
    return Cache(CACHE_DIR).entry(f"debian-{packages[0]}-{digest}", title, build)
