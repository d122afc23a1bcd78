"""Reads Kubernetes objects as people, kubectl and Helm write them. Every YAML value is the text that was typed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from sloth.client.errors import InvalidFile
from sloth.client.specs.yaml_text import Reader, located

_HELM_ACTION = re.compile(r"\{\{-?\s*(\.[A-Z]|\$|(if|range|with|include|toYaml)\s)")


@dataclass(frozen=True)
class Manifest:
    fields: dict[str, Any]
    source: str
    notes: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind", ""))

    def metadata(self, key: str) -> str:
        metadata = self.fields.get("metadata")
        return str(metadata.get(key, "")) if isinstance(metadata, dict) else ""

    @property
    def title(self) -> str:
        return f"{self.kind} {self.metadata('name')}".strip() or "a document with no kind"


class _Reader(Reader):
    """Takes what kubectl takes, since charts repeat keys and a CustomResourceDefinition is nested deeply."""

    max_depth = 100

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.notes: list[str] = []

    def check_tag(self, node: yaml.Node) -> None:
        """Any will do, as the models decide what is a number."""

    def repeated(self, key: yaml.Node, first_line: int, differs: bool) -> None:
        if differs:
            self.notes.append(
                f"{key.value} on line {first_line} is left out, because line {key.start_mark.line + 1} gives it again."
            )


def read_manifests(text: str, source: str) -> list[Manifest]:
    """A `List` gives its items."""
    try:
        # YAML would refuse JSON that is indented with tabs.
        return list(_objects(json.loads(text, parse_int=str, parse_float=str), source, ()))
    except (ValueError, RecursionError):
        pass
    found: list[Manifest] = []
    try:
        with located(source):
            reader = _Reader(text)
            for node in reader.documents():
                value = reader.value_of(node)
                found += _objects(value, source, tuple(reader.notes))
                reader.notes.clear()
    except InvalidFile as error:
        if _HELM_ACTION.search(text):
            raise InvalidFile(
                f"{error} If it is a chart's template, import what `helm template` prints."
            ) from None
        raise
    return found


def _objects(value: object, source: str, notes: tuple[str, ...]) -> Iterator[Manifest]:
    if isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        value = value["items"]
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            yield Manifest(each, source, notes)
