"""Completes what Java says of a plan's operators with what only the script and its jars can tell."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from sloth.flink.state.topology import Operator, Role, Topology
from sloth.kernel.description import Description
from sloth.kernel.function_code import digest_of_code
from sloth.kernel.jvm import Java, java
from sloth.kernel.operator_lines import Lines
from sloth.kernel_client.messages import Artifact

_OPERATORS = TypeAdapter(list[Operator])


def topology_of(
    pipeline: Java, description: Description, libraries: Sequence[Artifact], stand_ins: Java
) -> Topology | None:
    if (described := pipeline.toJson()) is None:
        return None
    guessed = {(Role.SOURCE, str(name)) for name in stand_ins.samples.keySet()}
    guessed |= {(Role.SINK, str(name)) for name in stand_ins.results.keySet()}
    lines, operators = Lines(description.steps), _OPERATORS.validate_json(str(described))
    for operator in operators:
        operator.line = lines.of(operator)
        if (operator.role, operator.name) in guessed:
            for part in operator.parts.values():
                part.has_state = True
    functions = {name for operator in operators for name in operator.functions}
    return Topology(
        operators=operators,
        code={name: digest_of_code(name, libraries) for name in functions},
        time_zone=description.named_zone and _usual_name(description.named_zone),
        has_stand_ins=bool(guessed),
    )


def _usual_name(zone: str) -> str:
    """Etc/UTC, GMT and UTC are one zone."""
    name = str(java("java.time.ZoneId").of(zone).normalized().getId())
    return "UTC" if name == "Z" else name
