"""Reads and writes YAML in which every value is the text that was typed.

YAML's own typing would turn `1.20` into 1.2, `010` into 8, `1:30` into 90 and `no` into false. Here the model
that a document is checked against decides which fields are numbers. Only what goes to Kubernetes as it is, and so
has no model, is typed as kubectl would type it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sloth.client.errors import InvalidFile
from sloth.client.specs.text import MAX_TEXT_BYTES, read_text

MAX_DEPTH = 20
MAX_VALUES = 200_000
_NULLS = ("", "~", "null", "Null", "NULL")
_VERBATIM = ("config", "variables")
_FOR_KUBERNETES = (("kubernetes", "pod_template"), ("kubernetes", "state_volume"))
_TYPED_TAGS = tuple(f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "bool"))
_PLAIN_TAGS = tuple(f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map"))


Place = tuple[str, ...]
"""The keys that lead to a value."""


@dataclass(frozen=True)
class Document:
    fields: dict[str, Any]
    where: str
    """The file, and in a file of several the line, for messages."""


def read_documents(path: Path, *, typed: bool = False) -> list[Document]:
    """`typed` is for a file that Kubernetes reads whole."""
    with located(str(path)):
        reader = Reader(read_text(path), [()] if typed else _FOR_KUBERNETES)
        found = [(node.start_mark.line + 1, reader.value_of(node)) for node in reader.documents()]
    found = [(line, value) for line, value in found if value != ""]
    if not found:
        raise InvalidFile(f"{path} holds no spec.")
    for line, value in found:
        if not isinstance(value, dict):
            raise InvalidFile(f"{path}, line {line}: expected `field: value` lines. Part specs with `---`.")
    return [Document(value, f"{path}, line {line}" if len(found) > 1 else str(path)) for line, value in found]


@contextmanager
def located(source: str) -> Iterator[None]:
    """Turns a `Reader`'s errors into one that names the place."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InvalidFile(
            f"{source}{place}: {', '.join(filter(None, [error.context, error.problem]))}."
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InvalidFile(f"{source} is not YAML: {str(error).splitlines()[0]}.") from None


def as_yaml(fields: Mapping[str, Any]) -> str:
    return yaml.dump(dict(fields), Dumper=_Writer, sort_keys=False, allow_unicode=True, width=2**30)


class Reader(yaml.BaseLoader):
    max_depth = MAX_DEPTH

    def __init__(self, text: str, typed: Sequence[Place] = ()) -> None:
        super().__init__(text)
        self._typed = typed
        self._depth = 0
        self._nodes = 0
        self._values = 0
        self._characters = 0

    def documents(self) -> Iterator[yaml.Node]:
        while self.check_node():
            if node := self.get_node():
                yield node

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        self._nodes += 1
        if self._depth > self.max_depth:
            raise _mistake(f"values are nested more than {self.max_depth} deep", self.get_mark())
        if self._nodes > MAX_VALUES:
            raise _mistake(f"the file holds more than {MAX_VALUES} values; split it", self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def value_of(self, node: yaml.Node, place: Place = ()) -> Any:
        # An alias is counted each time it is used, which is what stops a bomb or a loop.
        self._values += 1
        self._characters += len(node.value)
        if len(place) > self.max_depth or self._values > MAX_VALUES or self._characters > 2 * MAX_TEXT_BYTES:
            raise _mistake(
                "aliases make the file too large or too deep; write the values out", node.start_mark
            )
        self.check_tag(node)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self.value_of(item, (*place, "-")) for item in node.value]
        is_typed = any(place[: len(start)] == start for start in self._typed)
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        return _as_kubectl_reads(node.value) if is_typed and is_plain else node.value

    def check_tag(self, node: yaml.Node) -> None:
        if node.tag not in _PLAIN_TAGS:
            raise _mistake(f"the tag {node.tag} means nothing here; put the value in quotes", node.start_mark)

    def repeated(self, key: yaml.Node, first_line: int, differs: bool) -> None:
        raise _mistake(f"{key.value} is already given on line {first_line}; keep one", key.start_mark)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        """A field that is null is left out, but Flink options and variables are text whatever they look like."""
        keep_nulls = any(key in _VERBATIM for key in place)
        merged: dict[str, Any] = {}
        fields: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            if isinstance(self.value_of(key_node, (*place, "?")), dict | list):
                raise _mistake(
                    "a key must be text; put a value that starts with { in quotes", key_node.start_mark
                )
            key = key_node.value
            value = self.value_of(value_node, (*place, key))
            if key in lines:
                self.repeated(key_node, lines[key], fields.pop(key, value) != value)
            lines[key] = key_node.start_mark.line + 1
            if key == "<<" and key_node.style is None:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _mistake("<< takes a mapping or a list of them", value_node.start_mark)
                    merged = source | merged
            elif keep_nulls or not (value in _NULLS and value_node.style is None):
                fields[key] = value
        return merged | fields


def _as_kubectl_reads(text: str) -> object:
    """YAML 1.1, in which 0440 is octal and `yes` is true, but without its dates and its numbers in base 60."""
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if tag not in _TYPED_TAGS or ":" in text:
        return text
    value = yaml.safe_load(text)
    return text if isinstance(value, float) and not math.isfinite(value) else value


def _mistake(problem: str, mark: yaml.Mark) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text_node(writer: _Writer, text: str) -> yaml.ScalarNode:
    # Only double quotes bring every control character back as it was.
    style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
    return writer.represent_scalar("tag:yaml.org,2002:str", text, style)


_Writer.add_representer(str, _text_node)
