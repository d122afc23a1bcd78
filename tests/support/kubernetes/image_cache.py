"""Keeps an image's tarball in the cache until the files that describe it change."""

import hashlib
from pathlib import Path

from sloth.toolchain.cache import Cache
from tests.support.kubernetes import images
from tests.support.services import CACHE_DIR


def cached_tarball(name, sources, build):
    """`build(fetch, tarball)` writes it, and may use `fetch.scratch` and `fetch.run`."""
    texts = [Path(source).read_bytes() for source in (*sources, images.__file__)]
    digest = hashlib.sha256(b"".join(texts)).hexdigest()[:12]

    def build_folder(fetch):
        folder = fetch.scratch / "image"
        folder.mkdir()
        build(fetch, folder / "image.tar")
        return folder

    entry = f"image-{name.replace(':', '-').replace('/', '-')}-{digest}"
    return Cache(CACHE_DIR).entry(entry, f"the image {name}", build_folder) / "image.tar"
