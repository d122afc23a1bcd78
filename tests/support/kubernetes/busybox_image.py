"""The two images that every cluster has: BusyBox for tests, and the one that holds a pod's namespaces."""

import shutil

from tests.support.kubernetes.image_cache import cached_tarball
from tests.support.kubernetes.images import Layer, build_image
from tests.support.kubernetes.layout import PAUSE_IMAGE
from tests.support.kubernetes.programs import runtime_root

BUSYBOX_IMAGE = "busybox:1"


def busybox_tarball():
    return _tarball(BUSYBOX_IMAGE, command=["sh"])


def pause_tarball():
    return _tarball(PAUSE_IMAGE, entrypoint=["sleep", "inf"], user="65535:65535")


def _tarball(name, **settings):
    def build(fetch, tarball):
        root = fetch.scratch / "root"
        for folder in ("bin", "tmp"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        busybox = shutil.copy(runtime_root() / "bin/busybox", root / "bin")
        fetch.run([busybox, "--install", str(root / "bin")])
        build_image(tarball, [name], [Layer(root)], **settings)

    return cached_tarball(name, [__file__], build)
