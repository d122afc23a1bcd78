"""Puts variables and secrets into a statement, and remembers where each of its characters was written."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sloth.base.errors import Refused
from sloth.flink.sql.placeholders import PLACEHOLDER, SECRET, Values, secret_names
from sloth.flink.sql.script import Mistake, Statement, StatementKind, offset_of, split_script, tokens_of

_OPTION = re.compile(r"(?<=[(,])'='(?=[,)])")
"""`'key' = 'value'` as an item of a list, in a text with one character for each token."""


@dataclass(frozen=True)
class Filled:
    written: Statement
    text: str = field(repr=False)
    swaps: tuple[tuple[int, int, int], ...] = ()
    """For each placeholder: where it was written, its length, and its value's length."""

    def locate(self, line: int, column: int) -> tuple[int, int]:
        """The place in the script of a place that Java names in the filled text."""
        offset = offset_of(self.text, line, column)
        for start, length, value_length in self.swaps:
            if offset >= start:
                offset = start if offset < start + value_length else offset - value_length + length
        return self.written.place_of(offset)


def fill_statement(statement: Statement, values: Values) -> Filled:
    """In a literal or a quoted name a value stays text. Elsewhere a variable's value is SQL."""
    parts, swaps, done = [], [], 0
    for found, quote in _placeholders_in(statement.text):
        place = found.start()
        if found["kind"] == SECRET and quote != "'":
            raise Mistake(*statement.place_of(place), f"a secret is text. Write it in quotes: '{found[0]}'.")
        try:
            value = _quoted(values.of(found), quote)
        except Refused as unknown:
            raise Mistake(*statement.place_of(place), unknown.detail, unknown.code) from None
        parts += [statement.text[done:place], value]
        swaps.append((place, len(found[0]), len(value)))
        done = found.end()
    return Filled(statement, "".join(parts) + statement.text[done:], tuple(swaps))


def readable(script: str, variables: Mapping[str, str]) -> str:
    """A script without its SETs and with the variables that are known, from which to read what it names."""
    (values := Values(variables)).require_room(script)
    text = ";\n".join(each.text for each in _statements(script) if each.kind is not StatementKind.SET)
    parts, done = [], 0
    for found, quote in _placeholders_in(text):
        parts += [text[done : found.start()], _quoted(values.if_known(found), quote)]
        done = found.end()
    return "".join(parts) + text[done:]


def placeholders_of(*scripts: str) -> list[str]:
    """Texts that hold every placeholder that is not in a comment."""
    statements = [each for script in scripts if "${" in script for each in _statements(script)]
    in_sets = [each.value for each in statements if each.value]
    return in_sets + [found[0] for each in statements for found, _ in _placeholders_in(each.text)]


def secrets_in_expressions(*scripts: str) -> list[str]:
    """The names of those that are anywhere but in a SET, or in the options of a table, a catalog or a hint."""
    statements = [each for script in scripts if "${" in script for each in _statements(script)]
    queries = (each.text for each in statements if each.kind is not StatementKind.SET)
    return secret_names(*(literal for sql in queries for literal in _literals_outside_options(sql)))


def _literals_outside_options(sql: str) -> Iterator[str]:
    tokens = [token[0] for token in tokens_of(sql)]
    shapes = "".join(each[0] if each[0] in "'=(,)" else "x" for each in tokens)
    options = {at for found in _OPTION.finditer(shapes) for at in range(*found.span())}
    return (each for at, each in enumerate(tokens) if each.endswith("'") and at not in options)


def _statements(script: str) -> list[Statement]:
    """A script that cannot be split may be saved, and is then read as far as it goes."""
    try:
        return split_script(script)
    except Mistake:
        return [Statement(StatementKind.OTHER, script, 1, 1)]


def _quoted(value: str, quote: str) -> str:
    return value.replace(quote, 2 * quote) if quote else value


def _placeholders_in(sql: str, start: int = 0, end: int | None = None) -> Iterator[tuple[re.Match[str], str]]:
    """Each that is not in a comment, with the kind of quote around it."""
    if "${" not in sql:
        return
    for token in tokens_of(sql[start:end]):
        first, last = start + token.start(), start + token.end()
        if token.lastgroup == "hint" and not start:
            yield from _placeholders_in(sql, first + 3, last - 2)
        elif "${" in token[0]:
            quote = token[0][-1] if token.lastgroup == "quoted" else ""
            yield from ((found, quote) for found in PLACEHOLDER.finditer(sql, first, last))
