"""Writes plain lines, the same to a terminal and to a pipe. Nothing in users' text can steer the terminal."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

import typer

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# One long value must not pad every other row to its width.
WIDEST_COLUMN = 200


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return harmless(re.sub(r"[\r\n\t]+ *", " ", text).strip())


def with_flags(sentence: str) -> str:
    """The Server's advice names the API's fields. A bare `from_time` stays, since a column may be called that."""
    sentence = re.sub(r"\ballow_(dropped|unknown)_state\b", r"--allow-\1-state", sentence)
    sentence = re.sub(r"\b(pass|start with|restore=none or) from_time\b", r"\1 --from-time", sentence)
    return re.sub(r"\b(pass|start with) restore=none\b", r"\1 --restore none", sentence)


def say(line: str) -> None:
    typer.echo(one_line(line))


def warn(line: str) -> None:
    typer.echo(one_line(line), err=True)


def block(text: str, *, err: bool = False) -> None:
    """Text of many lines, with its layout kept."""
    if text:
        typer.echo(harmless(text.removesuffix("\n")), err=err)


def paragraph(text: str) -> None:
    """Wrapped, and indented under a numbered line."""
    wrapped = textwrap.wrap(one_line(text), 110, break_long_words=False, break_on_hyphens=False)
    block(textwrap.indent("\n".join(wrapped), "   "))


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def cell(value: object) -> str:
    if value is None or value in ("", []):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return one_line(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def table(rows: Iterable[Mapping[str, object]]) -> None:
    """Keys are the headings. Nothing is cut or wrapped, so that paths and ids can be copied."""
    listed = list(rows)
    if listed:
        aligned([[heading.upper() for heading in listed[0]], *(list(row.values()) for row in listed)])


def details(fields: Mapping[str, object]) -> None:
    aligned([[f"{label}:", value] for label, value in fields.items() if cell(value) != "-"])


def aligned(rows: Sequence[Sequence[object]], keep_indent: bool = False) -> None:
    from rich.cells import cell_len

    texts = [[cell(value) for value in row] for row in rows]
    if keep_indent:
        for given, shown in zip(rows, texts, strict=True):
            shown[0] = " " * (len(str(given[0])) - len(str(given[0]).lstrip(" "))) + shown[0]
    widths = [min(max(map(cell_len, column)), WIDEST_COLUMN) for column in zip(*texts, strict=True)]
    for row in texts:
        padded = (text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        typer.echo("  ".join(padded).rstrip())
