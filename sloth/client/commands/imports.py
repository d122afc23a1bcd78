"""`sloth import`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sloth.client.commands.options import CLUSTER, FLINK
from sloth.client.commands.output import warn
from sloth.client.commands.root import Exit, argument, command, option
from sloth.client.commands.session import Session
from sloth.client.errors import InvalidInput

if TYPE_CHECKING:
    from sloth.client.specs.imported import Imported
    from sloth.client.specs.operator.manifests import Manifest

_STANDARD_INPUT = "-"


@command("import", allow_interspersed_args=False)
def import_(
    session: Session,
    words: list[str] | None = argument("-- flink run ...", "The command line to convert.", None),
    files: list[str] | None = option(
        "--file -f FILE", "YAML or JSON with FlinkDeployments to convert, or - for standard input."
    ),
    name: str | None = option(
        "--name NAME", "The job's name. Default: the FlinkDeployment's, or -ynm, pipeline.name or the jar's."
    ),
    cluster: str | None = CLUSTER,
    flink: str | None = FLINK,
) -> None:
    """Convert a FlinkDeployment, or a `flink run` or `flink run-application` command line, to a spec.

    It needs no Server. Notes on what cannot be carried over go to standard error. If some of the operator's
    resources make no spec, it prints the specs of the others and exits with 1.
    """
    from sloth.client.specs.flink_command import parse_flink_command
    from sloth.client.specs.flink_import import import_command
    from sloth.client.specs.imported import chosen_name
    from sloth.client.specs.operator.batch import import_manifests

    name = None if name is None else chosen_name(name)
    if words and not _begins_with_a_file(words):
        if files:
            raise InvalidInput("Give either --file or a `flink run` command line.")
        _print(session, [import_command(parse_flink_command(words), name=name, cluster=cluster, flink=flink)])
        return
    sources = list(dict.fromkeys([*(files or []), *(words or [])]))
    if late := [word for word in words or [] if word.startswith("--")]:
        raise InvalidInput(f"Put {late[0]} before the file, or give the file with -f.")
    if not sources and sys.stdin.isatty():
        raise InvalidInput("Give a FlinkDeployment with -f FILE, or a command: sloth import -- flink run ...")
    manifests = [each for source in sources or [_STANDARD_INPUT] for each in _read(source)]
    batch = import_manifests(manifests, name=name, cluster=cluster, flink=flink)
    _print(session, batch.jobs)
    for line in [*(f"Note: {note}" for note in batch.notes), *batch.refusals]:
        warn(line)
    if batch.refusals:
        raise typer.Exit(Exit.FAILED)


def _begins_with_a_file(words: list[str]) -> bool:
    if {"run", "run-application"} & set(" ".join(words).split()):
        return False
    first = words[0]
    is_path = len(words) == 1 and "/" in first and " " not in first
    return first == _STANDARD_INPUT or first.lower().endswith((".yaml", ".yml", ".json")) or is_path


def _read(source: str) -> list["Manifest"]:
    from sloth.client.specs.operator.manifests import read_manifests
    from sloth.client.specs.text import read_standard_input, read_text

    if source == _STANDARD_INPUT:
        return read_manifests(read_standard_input(), "Standard input")
    return read_manifests(read_text(Path(source)), source)


def _print(session: Session, jobs: Sequence["Imported"]) -> None:
    from sloth.client.specs.yaml_text import as_yaml

    if session.as_json:
        typer.echo("".join(json.dumps(job.fields, indent=2) + "\n" for job in jobs), nl=False)
    else:
        typer.echo("---\n".join(as_yaml(job.fields) for job in jobs), nl=False)
    for job in jobs:
        whose = f" on {job.fields['name']}" if jobs[1:] else ""
        for note in job.notes:
            warn(f"Note{whose}: {note}")
