"""Turns Flink's `kubernetes.*` options into a spec's `resources`, which hold only what a job may say of its pods."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from sloth.client.specs.imported import advice_for
from sloth.jobs.spec.job import Resources

IN_THE_TEMPLATE = "An administrator can put it in the cluster's kubernetes.pod_template, for every job."
OF_THE_IMAGE = (
    "The cluster's kubernetes.images has one image for each Flink version, and Flink's own will do. Put the jars "
    "that the image added in libraries, and its other files in ship_files."
)
OF_THE_NAMESPACE = (
    "The cluster's kubernetes.namespaces gives each project a namespace and its service account."
)
OF_THE_WEB_UI = "Sloth does not open Flink's web UI to the network. `sloth job show` tells how to reach it."
OF_REPLICAS = "A run has one JobManager, which is replaced if the cluster has high_availability."
OF_LIMITS = "A pod's limits are its requests, unless the cluster's config has a kubernetes.*.limit-factor."
_ADVICE = {
    "kubernetes.container.image kubernetes.container.image.ref": OF_THE_IMAGE,
    "kubernetes.namespace kubernetes.service-account kubernetes.*manager.service-account": OF_THE_NAMESPACE,
    "kubernetes.rest-service.*": OF_THE_WEB_UI,
    "kubernetes.jobmanager.replicas": OF_REPLICAS,
    "kubernetes.*.limit-factor": OF_LIMITS,
    "kubernetes.cluster-id": "Sloth names each run's Deployment.",
    "kubernetes.context kubernetes.config.file kubernetes.client.*": "The cluster's spec says how to reach it.",
    "kubernetes.artifacts.*": "Sloth brings the job's files to its pods.",
    "kubernetes.*": IN_THE_TEMPLATE,
}


@dataclass
class Pod:
    """Where the JobManager or a TaskManager runs."""

    node_selector: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    tolerations: list[dict[str, str]] = field(default_factory=list)
    cpu: str | None = None


def take_pod_options(
    options: dict[str, str], jobmanager: Pod, taskmanager: Pod, notes: list[str]
) -> dict[str, Any]:
    """Takes every `kubernetes.*` out of `options`, adds them to what the pods have, and returns `resources`."""
    resources: dict[str, Any] = {}
    for role, pod in {"jobmanager": jobmanager, "taskmanager": taskmanager}.items():
        _take(options, f"kubernetes.{role}", pod, notes)
        if pod.cpu:
            resources[f"{role}_cpu"] = _cores(pod.cpu)
    for key in [key for key in options if key.startswith("kubernetes.")]:
        del options[key]
        notes.append(f"{key} is left out. {advice_for(key, _ADVICE)}")
    return resources | _placement(jobmanager, taskmanager, notes)


def _take(options: dict[str, str], prefix: str, pod: Pod, notes: list[str]) -> None:
    for key in (f"{prefix}.cpu.amount", f"{prefix}.cpu"):
        if cpu := options.pop(key, None):
            pod.cpu = pod.cpu or cpu
            if _cores(cpu) != _cores(pod.cpu):
                notes.append(f"{key} is left out: the CPU is also given as {pod.cpu}, which wins.")
    pod.node_selector |= _take_map(options, f"{prefix}.node-selector")
    pod.labels |= _take_map(options, f"{prefix}.labels")
    pod.tolerations += [_map(text) for text in options.pop(f"{prefix}.tolerations", "").split(";") if text]


def _take_map(options: dict[str, str], key: str) -> dict[str, str]:
    """Flink takes a map as one option, or as an option for each entry."""
    entries = [each for each in options if each.startswith(f"{key}.")]
    return _map(options.pop(key, "")) | {each.removeprefix(f"{key}."): options.pop(each) for each in entries}


def _map(text: str) -> dict[str, str]:
    entries = (entry.partition(":") for entry in text.strip("[]{} ").split(",") if entry.strip())
    return {key.strip("'\" "): value.strip("'\" ") for key, _, value in entries}


def _cores(text: str) -> int | float | str:
    """A number, or thousandths as in `500m`. Anything else is left for the spec to refuse."""
    if not (found := re.fullmatch(r"([0-9]{0,9}\.?[0-9]{1,9})(m?)", text.strip())):
        return text
    cores = Decimal(found[1]) / (1000 if found[2] else 1)
    return int(cores) if cores == int(cores) else float(cores)


def _placement(jobmanager: Pod, taskmanager: Pod, notes: list[str]) -> dict[str, Any]:
    """A spec has one for all its pods, and the TaskManagers' matters most."""
    theirs, own = list(_entries(taskmanager)), list(_entries(jobmanager))
    if lost := [shown for name, shown, value in own if (name, shown, value) not in theirs]:
        notes.append(f"All of a job's pods are placed alike, so the JobManager loses: {'; '.join(lost)}.")
    if gained := [shown for name, shown, value in theirs if (name, shown, value) not in own]:
        notes.append(f"The JobManager now also gets what only the TaskManagers had: {'; '.join(gained)}.")
    placement: dict[str, Any] = {}
    for name, shown, value in theirs:
        if name == "tolerations" and "tolerationSeconds" in value:
            value = {key: text for key, text in value.items() if key != "tolerationSeconds"}
            if not _refusal(name, value):
                notes.append(f"tolerationSeconds is left out of {shown}, so it holds without a time limit.")
        if why := _refusal(name, value):
            notes.append(f"{shown[0].upper()}{shown[1:]} is left out: {why}.")
        elif name != "tolerations":
            placement.setdefault(name, {}).update(value)
        elif value not in placement.setdefault(name, []):
            placement[name].append(value)
    return placement


def _entries(pod: Pod) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each one's field in `resources`, its name in a note, and its value."""
    for key, value in pod.node_selector.items():
        yield "node_selector", f"the node selector {key}={value}", {key: value}
    for toleration in pod.tolerations:
        filled = {key: value for key, value in toleration.items() if value}
        yield "tolerations", f"the toleration of {filled.get('key', 'every taint')}", filled
    for key, value in pod.labels.items():
        yield "labels", f"the label {key}={value}", {key: value}


def _refusal(name: str, value: dict[str, str]) -> str | None:
    if name == "tolerations" and "key" not in value:
        return "only the cluster's pod_template may have one without a key"
    try:
        Resources.model_validate({name: [value] if name == "tolerations" else value})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        return cause if first["type"] == "value_error" else f"{first['loc'][-1]}: {cause}"
    return None
