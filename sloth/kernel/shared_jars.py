"""Puts a Flink home's jars on HDFS once, so that no application uploads them and each node fetches them once.

A copy is named after its content, appears whole, and never changes: YARN checks each file's time whenever it
starts a container. Whatever is in doubt gives no copy, and the application then ships its own jars.

A job that runs as the cluster's user can change a copy all the same, so each container checks what it was given
(see container_check.py). A copy found changed is set aside. It stays where it is for the applications that use
it, and the next one gets another path, since NodeManagers cache a file by its path and time.
"""

import hashlib
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sloth.base.errors import SlothError
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel.container_check import is_checkable, top_folders
from sloth.kernel.folders import hadoop_path, permission, reaching
from sloth.kernel.hadoop import identity, is_hadoops
from sloth.kernel.jvm import Java, java
from sloth.kernel_client.protocol import Launch

_READABLE = 0o755
_READ_ONLY_FILE = 0o444
_READ_ONLY_FOLDER = 0o555
_HARMLESS = (".jar", ".sh", ".txt")
"""What Flink comes with. Any other file may hold a password, and everyone can read a copy."""
_PARTIAL = ".partial-"
_ABANDONED_AFTER_S = 3600
_SET_ASIDE = ".set-aside"
_MOST_COPIES = 10
"""Of the same jars. A job that spoils each new copy must not fill HDFS."""

_uploading = threading.Lock()
_auditing = threading.Lock()
_audited: dict[str, str] = {}
"""HDFS's own checksum of each file, as of when its SHA-256 was found right."""


@dataclass(frozen=True)
class SharedCopy:
    location: str
    digests: Mapping[str, str]
    """The SHA-256 of each file in the Flink home, by its place in the copy and in a container."""

    @property
    def folders(self) -> list[str]:
        """The value of `yarn.provided.lib.dirs`."""
        return [f"{self.location}/{top}" for top in top_folders(self.digests)]


def shared_copy(launch: Launch, location: str, hadoop_jars: Sequence[str]) -> SharedCopy | None:
    """`hadoop_jars` are those that the nodes lack."""
    root = hadoop_path(location)
    with suppress(SlothError, OSError):
        wanted = _local_files(launch, hadoop_jars)
        is_fit = all(file.suffix in _HARMLESS and is_checkable(name) for name, file in wanted.items())
        if not (is_fit and is_hadoops(root.toUri())):
            return None
        digests = {name: _digest(file, file.stat().st_ctime_ns) for name, file in wanted.items()}
        first = f"{location}/flink-{launch.flink_version}-{_fingerprint(digests)}"
        with reaching(root, None, launch.hadoop) as files:
            if not _is_public(files, root) or (copy := _current(files, first)) is None:
                return None
            with _uploading:
                if not files.exists(copy):
                    _upload(files, copy, wanted)
            if _is_intact(files, copy, wanted):
                _make_read_only(files, copy, wanted)
                return SharedCopy(str(files.makeQualified(copy)), digests)
    return None


def set_aside(copy: SharedCopy, hadoop: Hadoop | None) -> None:
    """If this fails, the next container finds the same change and it is tried again."""
    mark = hadoop_path(copy.location + _SET_ASIDE)
    with suppress(SlothError), reaching(mark, None, hadoop) as files:
        files.mkdirs(mark)


def audit_in_background(copy: SharedCopy, hadoop: Hadoop | None) -> None:
    """No deployment hears of a TaskManager's check, and its JobManager's node may have cached the right files."""

    def audit() -> None:
        try:
            with suppress(SlothError), reaching(hadoop_path(copy.location), None, hadoop) as files:
                if not all(_has_digest(files, f"{copy.location}/{n}", d) for n, d in copy.digests.items()):
                    set_aside(copy, hadoop)
        finally:
            _auditing.release()

    if _auditing.acquire(blocking=False):
        threading.Thread(target=audit, name="audit-shared-jars", daemon=True).start()


def _has_digest(files: Java, location: str, digest: str) -> bool:
    path = hadoop_path(location)
    checksum = str(files.getFileChecksum(path))
    if _audited.get(location) != checksum:
        sha = java("java.security.MessageDigest").getInstance("SHA-256")
        streams = java("org.apache.hadoop.io.IOUtils")
        with java("java.security.DigestInputStream")(files.open(path), sha) as stream:
            streams.copyBytes(stream, streams.NullOutputStream(), 2**16)
        if bytes(sha.digest()).hex() != digest:
            return False
        _audited[location] = checksum
    return True


def _current(files: Java, first: str) -> Java | None:
    """The first place that is not set aside, so that every Server picks the same."""
    places = (first, *(f"{first}-{number}" for number in range(2, _MOST_COPIES + 1)))
    return next((hadoop_path(p) for p in places if not files.exists(hadoop_path(p + _SET_ASIDE))), None)


def _local_files(launch: Launch, hadoop_jars: Sequence[str]) -> dict[str, Path]:
    """By their place in the copy."""
    tops = (Path(launch.flink_home, "lib"), Path(launch.plugins_dir))
    own = {
        str(file.relative_to(top.parent)): file for top in tops for file in top.rglob("*") if file.is_file()
    }
    hadoop = {f"hadoop/{Path(jar).name}": Path(jar) for jar in hadoop_jars}
    return own | hadoop


def _fingerprint(digests: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


@lru_cache(maxsize=4096)
def _digest(file: Path, _changed_ns: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_public(files: Java, root: Java) -> bool:
    """A NodeManager shares a file only if everyone may pass through every folder above it."""
    if not files.exists(root):
        files.mkdirs(root)
        files.setPermission(root, permission(_READABLE))
    if not _is_sloths_alone(files.getFileStatus(root)):
        return False
    folder = root
    while folder is not None and files.getFileStatus(folder).getPermission().toShort() & 0o001:
        folder = folder.getParent()
    return folder is None


def _is_sloths_alone(status: Java) -> bool:
    """Every project runs this code."""
    is_owned = status.getOwner() == identity(None).getShortUserName()
    return bool(is_owned and not status.getPermission().toShort() & 0o022)


def _upload(files: Java, copy: Java, wanted: Mapping[str, Path]) -> None:
    root = copy.getParent()
    for status in files.listStatus(root):
        is_old = time.time() - status.getModificationTime() / 1000 > _ABANDONED_AFTER_S
        if is_old and status.getPath().getName().startswith(_PARTIAL):
            files.delete(status.getPath(), True)
    partial = f"{root}/{_PARTIAL}{uuid.uuid4().hex}"
    fresh = f"{partial}/{copy.getName()}"
    try:
        for name, file in wanted.items():
            files.copyFromLocalFile(hadoop_path(f"file:{file}"), hadoop_path(f"{fresh}/{name}"))
        for made in _places(wanted):
            files.setPermission(hadoop_path(f"{fresh}/{made}"), permission(_READABLE))
        # Into the folder, which fails if another Server was first. A rename onto its copy would land inside.
        files.rename(hadoop_path(fresh), root)
    finally:
        files.delete(hadoop_path(partial), True)


def _make_read_only(files: Java, copy: Java, wanted: Mapping[str, Path]) -> None:
    """Not before it is in place, since an upload that lost the race must be deleted. This changes no time."""
    if files.getFileStatus(copy).getPermission().toShort() & 0o200:
        for place in _places(wanted):
            mode = _READ_ONLY_FILE if place in wanted else _READ_ONLY_FOLDER
            files.setPermission(hadoop_path(f"{copy}/{place}"), permission(mode))


def _places(wanted: Mapping[str, Path]) -> list[str]:
    """Every file and folder of a copy, and last the copy itself."""
    return sorted({str(place) for name in wanted for place in (name, *Path(name).parents)}, reverse=True)


def _is_intact(files: Java, copy: Java, wanted: Mapping[str, Path]) -> bool:
    sizes, listing, top = {}, files.listFiles(copy, True), f"{copy.toUri().getPath()}/"
    while listing.hasNext():
        status = listing.next()
        if not (_is_sloths_alone(status) and status.getPermission().toShort() & 0o004):
            return False
        sizes[str(status.getPath().toUri().getPath()).removeprefix(top)] = int(status.getLen())
    return sizes == {name: file.stat().st_size for name, file in wanted.items()}
