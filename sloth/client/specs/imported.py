"""What every kind of import does alike. Whatever does not reach the spec gets a note."""

import re
import shlex
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from sloth.base.errors import Refused
from sloth.base.fields import checked_name
from sloth.client.errors import InvalidInput
from sloth.flink.reserved_options import check_options
from sloth.jobs.spec.job import JobSpec


@dataclass
class Imported:
    fields: dict[str, Any] = field(default_factory=dict)
    """What a file for `sloth apply` holds."""
    notes: list[str] = field(default_factory=list)


def chosen_name(text: str) -> str:
    try:
        return checked_name(text)
    except ValueError as error:
        raise InvalidInput(f"--name: {error}.") from None


def nearest_name(text: str) -> str:
    """`text` if it can name a job, else with a dash for each run of what a name cannot hold."""
    try:
        return checked_name(text)
    except ValueError:
        return re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFC", text)).lstrip("-_.")[:64].rstrip("-")


def job_name(wanted: str, notes: list[str]) -> str:
    name = nearest_name(wanted) or "job"
    if name != wanted:
        notes.append(f"{wanted!r} cannot name a job, so it is called {name}. --name chooses another.")
    return name


def whole_number(text: str | None) -> int | str | None:
    """What is none is left for the spec to refuse."""
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,9}", text) else text


def advice_for(key: str, table: Mapping[str, str]) -> str | None:
    """A key of `table` is patterns with spaces between. The first match counts."""
    matching = (text for keys, text in table.items() if any(fnmatchcase(key, each) for each in keys.split()))
    return next(matching, None)


def settable(options: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Those that a job may have in its `config`."""
    config = {}
    for key, value in options.items():
        try:
            check_options({key: value})
        except Refused as refusal:
            notes.append(f"{key} is left out. {refusal.detail}")
        else:
            config[key] = value
    return config


def start_command(name: str, savepoint: str | None, drop_state: bool) -> str:
    restore = ["--restore-path", savepoint] if savepoint else []
    return shlex.join(["sloth", "job", "start", name, *restore, *["--allow-dropped-state"] * drop_state])


def checked_spec(**all_fields: Any) -> dict[str, Any]:
    """The fields that hold something. Raises `ValidationError` if they make no spec."""
    fields = {key: value for key, value in all_fields.items() if value not in (None, [], {})}
    # Paths become names only when the spec is applied.
    names = {
        "jar": fields["jar"] | {"file": PurePosixPath(fields["jar"]["file"]).name},
        "libraries": [PurePosixPath(path).name for path in fields.get("libraries", [])],
        "ship_files": [PurePosixPath(path).name for path in fields.get("ship_files", [])],
    }
    JobSpec.model_validate(fields | names)
    return fields
