"""Builds container images from folders, as tarballs in the format of `docker save`."""

import hashlib
import io
import json
import platform
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Layer:
    folder: Path
    """Its modes and symbolic links are kept."""
    at: str = "/"
    owner: int = 0
    """The user and group id of everything in it."""


def build_image(tarball, names, layers, *, entrypoint=(), command=(), user="", env=None, workdir="/"):
    """Writes an image that goes by each of `names`, such as `sloth:test`, and gives `tarball` back."""
    with tarfile.open(tarball, "w") as image:
        digests = [_add_layer(image, layer) for layer in layers]
        config = {
            "architecture": _ARCHITECTURES[platform.machine()],
            "os": "linux",
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
            "config": {
                "Entrypoint": list(entrypoint),
                "Cmd": list(command),
                "User": user,
                "Env": [f"{name}={value}" for name, value in ({"PATH": SYSTEM_PATH} | (env or {})).items()],
                "WorkingDir": workdir,
            },
        }
        _add_json(image, "config.json", config)
        files = [f"{digest}.tar" for digest in digests]
        _add_json(
            image, "manifest.json", [{"Config": "config.json", "RepoTags": list(names), "Layers": files}]
        )
    return tarball


def _add_layer(image, layer):
    def as_in_the_image(entry):
        entry.uid = entry.gid = layer.owner
        entry.uname = entry.gname = ""
        entry.mtime = int(entry.mtime)  # A fraction would cost each file a further header.
        return entry

    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(Path(layer.folder).resolve(), layer.at.strip("/") or ".", filter=as_in_the_image)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        _add(image, f"{digest}.tar", file)
    return digest


def _add_json(image, name, value):
    _add(image, name, io.BytesIO(json.dumps(value).encode()))


def _add(image, name, file):
    entry = tarfile.TarInfo(name)
    entry.size = file.seek(0, io.SEEK_END)
    file.seek(0)
    image.addfile(entry, file)
