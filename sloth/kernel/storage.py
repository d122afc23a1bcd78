"""Reaches state storage through Flink's file systems. A failure is never mistaken for an absence."""

import os
import stat
import struct
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.locations import Location
from sloth.flink.causes import root_cause
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel import local_folders
from sloth.kernel.description import JavaValue, restore_options
from sloth.kernel.folder_size import measure
from sloth.kernel.hadoop import IMPATIENT, as_user, is_denial, is_hadoops, log_in
from sloth.kernel.jvm import Java, JavaError, caused_by, configuration, flink, java, trace_of
from sloth.kernel.s3 import IMPATIENT_WITH_S3, S3Files, status_of
from sloth.kernel_client.messages import FoundSnapshot, Measured, MeasureFiles, OpenGate
from sloth.kernel_client.protocol import S3Access
from sloth.kernel_client.state_messages import ReadOperators, RunOperators

# Every version of `_metadata` opens with a magic number, the version and the checkpoint's id.
_HEADER = struct.Struct(">IIq")
_MAGIC = 0x4960672D
# Since Flink 1.16 it closes with the snapshot's properties, as a Java object of under a kilobyte.
_TAIL_BYTES = 2048
_STOPS: dict[bytes, Literal["stop", "drain"]] = {
    b"Suspend Savepoint": "stop",
    b"Terminate Savepoint": "drain",
}
_STATE_FOLDERS = {"shared", "taskowned"}
_CHUNK_BYTES = 2**20
_ID_BYTES = 16
# As in java/OperatorFile.java.
_OPERATORS = "operators.json"
_MAX_OPERATORS_BYTES = 2**22


class Gate(JavaValue):
    application_id: str
    options: dict[str, str]


@dataclass(frozen=True)
class _Entry:
    name: str
    path: Java
    is_directory: bool


class Storage:
    def __init__(self, home_options: dict[str, str], hadoop: Hadoop | None, s3: S3Access | None) -> None:
        self._hadoop = hadoop
        options = {f"flink.hadoop.{k}": v for k, v in IMPATIENT.items()} | home_options
        options |= (IMPATIENT_WITH_S3 | s3.options) if s3 else {}
        self._s3 = S3Files(s3, options) if s3 else None
        self._options = configuration(options)
        self._plugins = flink("core.plugin.PluginUtils").createPluginManagerFromRootFolder(self._options)
        self._by_user: dict[tuple[str | None, str, str], Java] = {}
        self._connecting = threading.Lock()
        self.configure_file_systems()

    def configure_file_systems(self) -> None:
        """They are one set for the whole JVM, and Flink gives them a job's options when it deploys that job."""
        flink("core.fs.FileSystem").initialize(self._options, self._plugins)

    def find_snapshots(self, location: str, depth: int, user: str | None) -> list[FoundSnapshot]:
        with self.reaching(location, "list", user) as (files, path):
            if path.getName() == "_metadata":
                path = path.getParent()
            found = _snapshots(files, path.makeQualified(files), depth)
            return sorted(found, key=lambda snapshot: (snapshot.sequence, snapshot.path))

    def find_operator_ids(self, location: str, ids: list[str], user: str | None) -> list[str]:
        with self.reaching(location, "read", user) as (files, path):
            folder = path.getParent() if path.getName() == "_metadata" else path
            metadata = next((e for e in _entries(files, folder) if e.name == "_metadata"), None)
            if metadata is None or metadata.is_directory:
                raise Refused(
                    Code.RESTORE_POINT_MISSING,
                    f"There is no snapshot at {location}. Start from another snapshot.",
                )
            absent = _absent_ids(files, metadata.path, set(ids))
            return [each for each in ids if each not in absent]

    def read_operators(self, call: ReadOperators) -> RunOperators | None:
        with self.reaching(f"{call.path}/{_OPERATORS}", "read", call.user) as (files, path):
            content = _read_plain_file(files, path, _MAX_OPERATORS_BYTES)
        try:
            found = RunOperators.model_validate_json(content)
        except ValidationError:
            return None
        return found if found.job_id == call.flink_job_id else None

    def list_directory(self, location: str, user: str | None) -> list[str]:
        with self.reaching(location, "list", user) as (files, path):
            return sorted(entry.name for entry in _entries(files, path))

    def measure(self, call: MeasureFiles) -> Measured:
        with self.reaching(call.path, "list", call.user) as (files, path):
            found = measure(files, _local(path) or path, call)
        # S3 has no empty folders, though some servers list one for a while after its last object has gone.
        is_gone = Location.of(call.path).is_s3 and found.is_whole and not found.count
        return Measured(exists=False) if is_gone else found

    def resolve(self, location: str) -> str:
        with self.reaching(location, "find", None) as (files, path):
            local = _local(path)
            return f"file:{os.path.realpath(local)}" if local else str(path.makeQualified(files).toString())

    def remove(self, location: str, user: str | None) -> None:
        with self.reaching(location, "remove", user) as (files, path):
            if path.getParent() is None:
                raise Refused(
                    Code.INVALID_REQUEST, f"{location} is a file system's root. Name a folder in it."
                )
            if local := _local(path):
                local_folders.remove(local, user)
            elif s3 := self._s3_of(location):
                s3.remove(path)
            elif not files.delete(path, True) and files.exists(path):
                raise OSError("the file system left it in place")

    def make_restorable(self, location: str) -> None:
        if s3 := self._s3_of(location):
            # Sloth may only read another team's snapshot, which Flink may be able to restore as it is.
            with suppress(Refused), self.reaching(location, "mark", None) as (_, path):
                s3.mark_folder(path)

    def open_gate(self, call: OpenGate) -> None:
        """The gate appears whole, and never changes once it is there."""
        gate = Gate(application_id=call.application_id, options=restore_options(call.restore))
        with self.reaching(call.gate_path, "write", call.user) as (files, path):
            s3 = self._s3_of(call.gate_path)
            if not (s3.holds_anything if s3 else files.exists)(path.getParent()):
                return  # The application has been cleaned up, and nobody would remove the folder a second time.
            if s3 and not files.exists(path):
                s3.create_if_absent(path, gate.model_dump_json().encode())
            elif not files.exists(path):
                partial = path.suffix(f".{uuid.uuid4().hex}")
                with files.create(partial, flink("core.fs.FileSystem").WriteMode.NO_OVERWRITE) as stream:
                    stream.write(gate.model_dump_json().encode())
                if files.rename(partial, path):
                    return
                files.delete(partial, False)
            owner = Gate.model_validate_json(_read(files, path, 2**20)).application_id
            if owner != call.application_id:
                raise Refused(Code.INVALID_STATE, f"The gate {call.gate_path} is already open for {owner}.")

    def _s3_of(self, location: str) -> S3Files | None:
        """Without s3 settings, S3 is reached like any other store, through the Flink home's plugin and options."""
        return self._s3 if Location.of(location).is_s3 else None

    def _file_system(self, path: Java, user: str | None) -> Java:
        """Flink keeps one client for each host, whoever asks, so Hadoop's are kept here for each user."""
        uri = path.toUri()
        if not (self._hadoop and is_hadoops(uri)):
            return path.getFileSystem()
        key = (user, str(uri.getScheme()), str(uri.getAuthority()))
        with self._connecting:
            if key not in self._by_user:
                factory = flink("runtime.fs.hdfs.HadoopFsFactory")()
                factory.configure(self._options)
                self._by_user[key] = as_user(user, lambda: factory.create(uri))
            return self._by_user[key]

    @contextmanager
    def reaching(self, location: str, action: str, user: str | None) -> Iterator[tuple[Java, Java]]:
        s3 = self._s3_of(location)
        try:
            path = flink("core.fs.Path")(location)
            if not path.isAbsolute():
                raise Refused(Code.INVALID_REQUEST, f"{location} is not an absolute path or a URI.")
            if not (s3 or _local(path)):
                log_in(self._hadoop)
            yield s3.file_system(path) if s3 else self._file_system(path, user), path
        except (JavaError, OSError) as error:
            if isinstance(error, flink("core.fs.UnsupportedFileSystemSchemeException")):
                raise Refused(
                    Code.STORAGE_UNREACHABLE,
                    f"Flink has no file system for {location}. Give the cluster its hadoop or s3 settings, or put "
                    "the file system's plugin in the Flink home.",
                ) from None
            is_malformed = isinstance(error, JavaError) and caused_by(error, "java.net.URISyntaxException")
            if s3 and isinstance(error, JavaError) and not is_malformed:
                raise s3.failure(error, action, location) from None
            raise (Refused if is_malformed or is_denial(error) else TryAgain)(
                Code.STORAGE_UNREACHABLE, f"Cannot {action} {location}: {root_cause(trace_of(error))}"
            ) from None


def _local(path: Java) -> Path | None:
    """Flink's local file system is not asked: it answers alike for missing and unreadable."""
    return Path(path.getPath()) if path.toUri().getScheme() in (None, "file") else None


def _entries(files: Java, directory: Java) -> list[_Entry]:
    if local := _local(directory):
        try:
            with os.scandir(local) as listing:
                # Reading a pipe that a job has left would never end.
                kinds = [(entry.name, entry.is_dir()) for entry in listing if not Path(entry).is_fifo()]
        except (FileNotFoundError, NotADirectoryError):
            return []
        child = flink("core.fs.Path")
        return [_Entry(name, child("file", None, str(local / name)), is_dir) for name, is_dir in kinds]
    try:
        statuses = files.listStatus(directory)
    except java("java.io.FileNotFoundException"):
        return []
    if statuses is None:
        raise OSError("the file system gave no listing")
    return [_Entry(s.getPath().getName(), s.getPath(), bool(s.isDir())) for s in statuses]


def _snapshots(files: Java, directory: Java, depth: int) -> Iterator[FoundSnapshot]:
    entries = _entries(files, directory)
    if metadata := next((e for e in entries if e.name == "_metadata" and not e.is_directory), None):
        # A running job deletes a checkpoint when it has a newer one.
        with suppress(FileNotFoundError):
            yield _snapshot(files, metadata.path)
    elif depth > 0:
        folders = {entry.name: entry.path for entry in entries if entry.is_directory}
        # These two hold an incremental checkpoint's many files, and no snapshot.
        skipped = _STATE_FOLDERS if folders.keys() >= _STATE_FOLDERS else set()
        for name in folders.keys() - skipped:
            yield from _snapshots(files, folders[name], depth - 1)


def _snapshot(files: Java, metadata: Java) -> FoundSnapshot:
    try:
        header = _read(files, metadata, _HEADER.size)
        status = files.getFileStatus(metadata)
        is_valid = len(header) == _HEADER.size and _HEADER.unpack(header)[0] == _MAGIC
        is_savepoint = is_valid and not str(metadata.getParent().getName()).startswith("chk-")
        tail = _read(files, metadata, _TAIL_BYTES, status.getLen() - _TAIL_BYTES) if is_savepoint else b""
    except java("java.io.FileNotFoundException"):
        if any(entry.name == "_metadata" for entry in _entries(files, metadata.getParent())):
            raise
        raise FileNotFoundError from None
    directory = str(metadata.getParent().toString())
    # Flink renames `_metadata` into place, so this was complete once. An older one would repeat output.
    if not is_valid:
        raise Refused(
            Code.RESTORE_POINT_MISSING,
            f"The snapshot {directory} has a damaged _metadata. Remove it, or start from another snapshot.",
        )
    return FoundSnapshot(
        path=directory,
        sequence=_HEADER.unpack(header)[2],
        modified_at=datetime.fromtimestamp(status.getModificationTime() / 1000, UTC),
        stop=next((stop for name, stop in _STOPS.items() if name in tail), None),
    )


def _absent_ids(files: Java, metadata: Java, ids: set[str]) -> set[str]:
    """Flink writes an id's bytes in the order of its hex digits."""
    window = b""
    with files.open(metadata) as stream:
        while ids and (chunk := bytes(stream.readNBytes(_CHUNK_BYTES))):
            window = window[1 - _ID_BYTES :] + chunk
            ids = {each for each in ids if bytes.fromhex(each) not in window}
    return ids


def _read_plain_file(files: Java, path: Java, limit: int) -> bytes:
    """Empty if there is none. A job can put a link or a pipe in its place, which is not followed or waited for."""
    if local := _local(path):
        try:
            if not stat.S_ISREG(local.lstat().st_mode):
                return b""
            with os.fdopen(os.open(local, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                return file.read(limit) or b""
        except (FileNotFoundError, NotADirectoryError):
            return b""
    try:
        return _read(files, path, limit)
    except java("java.io.FileNotFoundException"):
        return b""


def _read(files: Java, path: Java, limit: int, start: int = 0) -> bytes:
    try:
        with files.open(path) as stream:
            if start > 0:
                stream.seek(start)
            return bytes(stream.readNBytes(limit))
    except JavaError as error:
        # Presto reports a missing object like any other failure. A missing bucket fails this check too.
        if status_of(error) == HTTPStatus.NOT_FOUND and not files.exists(path):
            raise java("java.io.FileNotFoundException")(str(path.toString())) from None
        raise
