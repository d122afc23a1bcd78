"""The top of the command: how commands are declared and found, and how errors become exit codes.

Only the command that was asked for is imported and built, because doing so for all takes longer than a request.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from enum import IntEnum
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from sloth.base.errors import SlothError
from sloth.client.commands.contents import CONTENTS, JOB_HEADINGS
from sloth.client.commands.output import warn, with_flags
from sloth.client.errors import ClientError, InvalidFile, InvalidInput, OperationFailed, OutcomeUnknown

Command = Callable[..., None]

_DECLARED: dict[str, tuple[Command, dict[str, bool]]] = {}
# Rich's help is slow to load, and its tracebacks can show variables, such as the token.
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}


class Exit(IntEnum):
    SUCCEEDED = 0
    FAILED = 1
    USAGE = 2
    NOT_KNOWN = 3


def command(words: str, **parser_settings: bool) -> Callable[[Command], Command]:
    """Declares `sloth WORDS`. A parameter whose type is a dataclass stands for an option for each field."""

    def declare(function: Command) -> Command:
        _DECLARED[words] = function, parser_settings
        return function

    return declare


def argument(metavar: str, summary: str, default: object = ..., **settings: Any) -> Any:
    return typer.Argument(default, metavar=metavar, help=summary, **settings)


def option(usage: str, summary: str, default: object = None, **settings: Any) -> Any:
    """`usage` is such as `--output -o FILE`. The default `...` makes it required."""
    names = usage.split()
    metavar = None if names[-1].startswith("-") else names.pop()
    return typer.Option(default, *names, metavar=metavar, help=summary, **settings)


def flag(usage: str, summary: str, default: bool | None = False) -> Any:
    return option(usage, summary, default)


def _built(words: str) -> Any:
    function, parser_settings = _DECLARED[words]
    own = inspect.signature(function).parameters.values()
    bundles: dict[str, Any] = {p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)}
    spread = [p for p in own if p.name not in bundles]
    for bundle in reversed(bundles.values()):
        spread += inspect.signature(bundle).parameters.values()

    @functools.wraps(function)
    def gathered(**values: Any) -> None:
        for parameter, bundle in bundles.items():
            values[parameter] = bundle(**{f.name: values.pop(f.name) for f in dataclasses.fields(bundle)})
        function(**values)

    gathered.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spread])  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in spread}
    alone = typer.Typer(**_PLAIN)
    alone.command(words.split()[-1], context_settings=parser_settings)(gathered)
    built: Any = get_command(alone)
    for parameter in built.params:
        parameter.help += " Can be repeated." * parameter.multiple
    return built


def _load(modules: str, until: str | None = None) -> None:
    for module in modules.split():
        if until not in _DECLARED:
            import_module(f"{__package__}.{module}")


class Group(TyperGroup):
    """Commands under headings, each built when it is first asked for."""

    modules = ""

    def headings(self) -> dict[str, list[str]]:
        _load(self.modules)
        own = {
            words.split()[1]: function.__module__.rpartition(".")[2]
            for words, (function, _) in _DECLARED.items()
            if words.startswith(f"{self.name} ")
        }
        if self.name != "job":
            return {"Commands": list(own)}
        return {
            heading: [name for module in modules.split() for name in own if own[name] == module]
            for heading, modules in JOB_HEADINGS.items()
        }

    def find(self, name: str) -> Any:
        _load(self.modules, until=(words := f"{self.name} {name}"))
        return _built(words) if words in _DECLARED else None

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in self.headings().values() for name in names]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (found := self.find(cmd_name)) is None:
            # Typer suggests what may have been meant from these.
            self.commands = {name: self.find(name) for name in self.list_commands(ctx)}
        return found

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, names in self.headings().items():
            with formatter.section(heading):
                formatter.write_dl([(n.ljust(width), self.find(n).get_short_help_str(200)) for n in names])


class _Root(Group):
    def headings(self) -> dict[str, list[str]]:
        return {heading: list(entries) for heading, entries in CONTENTS.items()}

    def find(self, name: str) -> Any:
        entry = next((entries[name] for entries in CONTENTS.values() if name in entries), None)
        if entry and entry.summary:
            group = Group(name=name, help=entry.summary, no_args_is_help=True, rich_markup_mode=None)
            group.modules = entry.modules
            return group
        if entry:
            _load(entry.modules)
        return entry and _built(name)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (ClientError, SlothError) as error:
            warn(with_flags(str(error)) if isinstance(error, OperationFailed) else str(error))
            wrong_usage = isinstance(error, InvalidInput) and not isinstance(error, InvalidFile)
            failure = Exit.USAGE if wrong_usage else Exit.FAILED
            raise typer.Exit(Exit.NOT_KNOWN if isinstance(error, OutcomeUnknown) else failure) from None


app = typer.Typer(
    name="sloth",
    cls=_Root,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    **_PLAIN,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"sloth {version('sloth-flink')}")
        raise typer.Exit


@app.callback()
def _top(
    version: bool = option("--version", "Print the version.", False, callback=_print_version, is_eager=True),
) -> None:
    """Run Apache Flink jobs, and keep them running.

    Exit codes: 0 succeeded, 1 failed or refused, 2 wrong usage, 3 the outcome is not known yet.
    """
