"""Makes a job spec of a `flink run` command. Whatever does not reach the spec gets a note."""

import re
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError

from sloth.client.errors import ClientError, InvalidInput, mistakes
from sloth.client.specs.flink_command import FlinkCommand
from sloth.client.specs.flink_options import (
    DROP_STATE,
    FLAG_KEYS,
    FORMER_KEYS,
    MAIN_CLASS,
    NOT_NEEDED,
    RESOURCE_FIELDS,
    SAVEPOINT,
)
from sloth.client.specs.imported import (
    Imported,
    checked_spec,
    job_name,
    settable,
    start_command,
    whole_number,
)
from sloth.client.specs.pod_options import Pod, take_pod_options

# No container is smaller than this in bytes, or larger than it in MB.
_SURELY_BYTES = 2**24


def import_command(
    command: FlinkCommand, *, name: str | None = None, cluster: str | None = None, flink: str | None = None
) -> Imported:
    if command.values("py") or command.values("pym"):
        raise ClientError(
            "Sloth runs SQL and JAR jobs, not PyFlink programs. Write the job as SQL, or go on starting it "
            "with `flink run`."
        )
    return _Importer(command).run(name, cluster, flink)


class _Importer:
    """Each step takes out of `_options` what it has dealt with. The rest becomes `config`."""

    def __init__(self, command: FlinkCommand) -> None:
        self._command = command
        self._notes: list[str] = []
        self._libraries: list[str] = []
        self._ship_files: list[str] = []
        self._options = {FORMER_KEYS.get(key, key): value for key, value in command.properties.items()}
        for flag, value in command.flags:
            self._take_flag(flag, value)

    def run(self, name: str | None, cluster: str | None, flink: str | None) -> Imported:
        if self._command.prefix:
            words = " ".join(word.partition("=")[0] for word in self._command.prefix)
            self._notes.append(
                f"What stands before flink ({words}) is left out: the user and Hadoop's settings belong to "
                "the cluster, and a variable for the job is `containerized.master.env.NAME` in config."
            )
        jar = self._jar()
        name = self._name(name, jar["file"])
        self._take_files()
        self._note_restore(name)
        try:
            fields = checked_spec(
                jar=jar,
                libraries=list(dict.fromkeys(self._libraries)),
                ship_files=list(dict.fromkeys(self._ship_files)),
                cluster=self._cluster(cluster),
                flink=flink,
                parallelism=whole_number(self._options.pop("parallelism.default", None)),
                resources=self._resources() | take_pod_options(self._options, Pod(), Pod(), self._notes),
                config=settable(self._options, self._notes),
            )
        except ValidationError as error:
            raise InvalidInput(f"The command makes no valid spec: {mistakes(error)}.") from None
        return Imported({"name": name, **fields}, self._notes)

    def _take_flag(self, flag: str, value: str) -> None:
        if key := FLAG_KEYS.get(flag):
            if self._options.get(key, value) != value:
                self._notes.append(
                    f"{key} is given twice. -{flag} {value} is used, not {self._options[key]}."
                )
            self._options[key] = value
        elif flag in NOT_NEEDED:
            self._notes.append(f"-{flag} is left out: {NOT_NEEDED[flag]}.")
        elif flag.startswith("py"):
            self._notes.append(
                f"-{flag} is left out: Sloth runs no PyFlink. Write the functions in Java or SQL."
            )

    def _jar(self) -> dict[str, Any]:
        jars = self._list("pipeline.jars")
        file = self._command.jar or (jars.pop(0) if jars else None)
        if not file:
            raise InvalidInput("The command names no jar. Give the whole `flink run` command line.")
        self._libraries += [self._local(jar) for jar in jars if jar != file]
        listed = self._list("$internal.application.program-args")
        if listed and self._command.arguments:
            self._notes.append("$internal.application.program-args is left out: the words after the jar win.")
        jar = {
            "file": self._local(file),
            "main_class": self._options.pop(MAIN_CLASS, None),
            "args": self._command.arguments or listed,
        }
        return {key: value for key, value in jar.items() if value}

    def _name(self, chosen: str | None, jar: str) -> str:
        application = self._options.pop("yarn.application.name", None)
        if chosen is not None:
            if application and application != chosen:
                self._notes.append(f"The YARN name {application!r} is left out: the job's name is used.")
            return chosen
        wanted = application or self._options.get("pipeline.name") or PurePosixPath(jar).stem
        return job_name(wanted, self._notes)

    def _take_files(self) -> None:
        class_path = [*self._command.values("C"), *self._list("pipeline.classpaths")]
        shipped = [*self._list("yarn.ship-files"), *self._list("yarn.ship-directories")]
        for reference in [*class_path, *self._command.values("yt"), *shipped]:
            for path in self._files_in(self._local(reference)):
                # Flink puts shipped jars on the class path too.
                on_class_path = reference in class_path or path.endswith(".jar")
                (self._libraries if on_class_path else self._ship_files).append(path)

    def _files_in(self, path: str) -> list[str]:
        try:
            if Path(path).is_dir():
                self._notes.append(
                    f"{path} is a folder, so its files are listed one by one. They arrive without the "
                    "folder: correct any path by which the job opens them."
                )
                return [str(file) for file in sorted(Path(path).rglob("*")) if file.is_file()]
            if "*" not in path and (Path(path).is_file() or (Path(path).suffix and not path.endswith("/"))):
                return [path]
        except OSError as error:
            raise InvalidInput(f"Cannot look at {path}: {error.strerror}.") from None
        self._notes.append(
            f"{path} is left out: it looks like a folder or a pattern, and is not on this machine. List its "
            "jars under libraries and its other files under ship_files."
        )
        return []

    def _local(self, reference: str) -> str:
        if not re.match(r"[a-z][a-z0-9+.-]*:/", reference):
            return reference
        path = unquote(re.sub(r"^[^:]+:(//[^/]*)?|\?.*", "", reference))
        if reference.startswith(("file:", "local:")):
            return path
        name = PurePosixPath(path).name
        self._notes.append(
            f"{name} is not a local file. Copy it beside the spec, or upload it with `sloth file put`."
        )
        return name

    def _note_restore(self, name: str) -> None:
        path = self._options.pop(SAVEPOINT, None)
        drop_state = self._options.pop(DROP_STATE, "false").lower() == "true"
        if path or drop_state:
            start = start_command(name, path, drop_state)
            self._notes.append(
                f"What to restore belongs to one start, not to the spec. Start it with: {start}"
            )

    def _cluster(self, chosen: str | None) -> str | None:
        target = self._options.pop("execution.target", None)
        address = next(iter(self._command.values("m")), None)
        session = self._options.pop("yarn.application.id", None)
        if not session and (target in ("yarn-per-job", "yarn-application") or address == "yarn-cluster"):
            if not chosen:
                self._notes.append("The cluster is taken to be called yarn. --cluster names another.")
            return chosen or "yarn"
        if target == "kubernetes-application":
            if not chosen:
                self._notes.append("The job runs on the project's default cluster. --cluster names another.")
        elif (old := session or address or target) and not chosen:
            self._notes.append(
                f"The target {old} is left out, so the job runs on the project's default cluster. Register a "
                "running Flink cluster with `sloth cluster put NAME --url URL`, and give it as --cluster."
            )
        return chosen

    def _resources(self) -> dict[str, object]:
        resources: dict[str, object] = {}
        for key, name in RESOURCE_FIELDS.items():
            if (value := self._options.pop(key, None)) is None:
                continue
            if name.endswith("_memory"):
                resources[name] = _memory(value)
            elif (name, value) == ("priority", "-1"):
                self._notes.append(f"{key}=-1 is left out: it asks for the default.")
            else:
                resources[name] = value if name == "queue" else whole_number(value)
        return resources

    def _list(self, key: str) -> list[str]:
        return [item for item in self._options.pop(key, "").split(";") if item]


def _memory(text: str) -> str:
    match = re.fullmatch(
        r"([0-9]{1,15})\s*(?:([kmgt])(?:i?b?|[a-z]{3}bytes)|(b|bytes))?", text.strip().lower()
    )
    if not match:
        return text
    return match[1] + (match[2] or ("b" if match[3] or int(match[1]) >= _SURELY_BYTES else "m"))
