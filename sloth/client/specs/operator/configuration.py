"""A FlinkDeployment's `flinkConfiguration`, which may be flat or nested."""

from collections.abc import Iterator, Mapping
from typing import Any

from sloth.client.specs.flink_options import FORMER_KEYS
from sloth.client.specs.imported import advice_for
from sloth.client.specs.operator.advice import OPTIONS


def flink_options(configuration: Mapping[str, Any], notes: list[str]) -> dict[str, str]:
    """Flat, by their present names, and without those that are the operator's own."""
    options: dict[str, str] = {}
    operators: dict[str, list[str]] = {}
    for written, value in _flat(configuration, ""):
        key = FORMER_KEYS.get(written, written)
        if advice := advice_for(key, OPTIONS):
            operators.setdefault(advice, []).append(key)
            continue
        if options.get(key, value) != value:
            notes.append(f"{key} is given twice in flinkConfiguration, and the first is left out.")
        options[key] = value
    for advice, keys in operators.items():
        notes.append(f"{', '.join(keys)} {'are' if keys[1:] else 'is'} left out. {advice}")
    return options


def _flat(configuration: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in configuration.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}".strip(), _text(value)


def _text(value: Any) -> str:
    """As Flink writes a list, and a map in a list."""
    if isinstance(value, list):
        items = map(_text, value)
        return ";".join("'" + item.replace("'", "''") + "'" if ";" in item else item for item in items)
    if isinstance(value, dict):
        return ",".join(f"{key}:{_text(each)}" for key, each in value.items())
    return str(value).lower() if isinstance(value, bool) else str(value)
