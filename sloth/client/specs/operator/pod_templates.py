"""What a FlinkDeployment's pod templates say that a job may say too."""

import re
from dataclasses import dataclass, field

from sloth.client.specs.operator.advice import OF_SECRETS, POD_FIELDS, VARIABLES, left_out
from sloth.client.specs.operator.resource import PodTemplate, Variable
from sloth.client.specs.pod_options import IN_THE_TEMPLATE, Pod
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER


@dataclass
class Templated:
    pod: Pod = field(default_factory=Pod)
    variables: dict[str, str] = field(default_factory=dict)


def read_templates(templates: dict[str, PodTemplate], notes: list[str]) -> Templated:
    """By their paths. A later one wins, name by name."""
    found = Templated()
    for path, template in templates.items():
        metadata, spec = template.metadata, template.spec
        found.pod.labels |= metadata.labels
        found.pod.node_selector |= spec.node_selector
        found.pod.tolerations += spec.tolerations
        if metadata.annotations:
            keys = ", ".join(metadata.annotations)
            notes.append(f"{path}.metadata.annotations ({keys}) is left out. {IN_THE_TEMPLATE}")
        notes += left_out(template, path)
        notes += left_out(metadata, f"{path}.metadata", POD_FIELDS)
        notes += left_out(spec, f"{path}.spec", POD_FIELDS)
        for container in spec.containers:
            if container.name != MAIN_CONTAINER:
                notes.append(
                    f"The container {container.name or 'with no name'} in {path} is left out: Flink runs in "
                    f"{MAIN_CONTAINER}, and a job has no sidecars. {IN_THE_TEMPLATE}"
                )
                continue
            notes += left_out(container, f"{path}.spec.containers[{MAIN_CONTAINER}]", POD_FIELDS)
            for variable in container.env:
                notes += left_out(variable, f"{path}.spec.containers[{MAIN_CONTAINER}].env[{variable.name}]")
                if advice := _why_not(variable):
                    found.variables.pop(variable.name, None)
                    notes.append(f"The variable {variable.name} is left out. {advice}")
                else:
                    found.variables[variable.name] = variable.value
    return found


def _why_not(variable: Variable) -> str | None:
    if "secretKeyRef" in variable.value_from:
        return f"It comes from a secretKeyRef. {OF_SECRETS}"
    if variable.value_from or re.search(r"\$\([\w.-]+\)", variable.value):
        source = f"a {', '.join(variable.value_from)}" if variable.value_from else "another variable"
        return (
            f"It comes from {source}. Write its value in config, as containerized.master.env.{variable.name} and "
            f"containerized.taskmanager.env.{variable.name}. {IN_THE_TEMPLATE}"
        )
    return VARIABLES.get(variable.name)
