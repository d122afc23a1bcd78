"""What a job may say about its pods on Kubernetes. Nothing here raises their privileges."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sloth.base.fields import Scalar, Strict

_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}")
_FLINKS_AND_SLOTHS = re.compile(r"app|type|component|pod-template-hash|sloth-.*")
# Controllers and webhooks act on labels with a prefix, and give a pod a cloud identity or a way out of the mesh.
_PLAIN_PREFIXES = ("", "app.kubernetes.io")
_KUBERNETES_OWN_TAINT = re.compile(r"([a-z0-9.-]+\.)?(kubernetes|k8s)\.io/.*|CriticalAddonsOnly")


def _key(text: str) -> str:
    if not _KEY.fullmatch(text):
        raise ValueError("write a Kubernetes label's key, such as team or example.com/pool")
    return text


def _value(text: str) -> str:
    if text and not re.fullmatch(_WORD, text):
        raise ValueError("a label's value is at most 63 letters, digits, '-', '_' or '.'")
    return text


def _own_label(key: str) -> str:
    if _FLINKS_AND_SLOTHS.fullmatch(key):
        raise ValueError(f"Flink or Sloth sets the label {key}: choose another key")
    if key.rpartition("/")[0] not in _PLAIN_PREFIXES:
        raise ValueError(
            f"a label with a prefix can change what a pod may do, so {key} belongs in the cluster's pod_template"
        )
    return key


LabelKey = Annotated[str, AfterValidator(_key)]
LabelValue = Annotated[Scalar, AfterValidator(_value)]
OwnLabelKey = Annotated[LabelKey, AfterValidator(_own_label)]
Cores = Annotated[float, Field(ge=0.01, le=1024)]


class Toleration(Strict):
    key: LabelKey
    operator: Literal["Equal", "Exists"] = "Equal"
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """Default: every effect."""

    @model_validator(mode="after")
    def _stays_on_workers(self) -> Self:
        if _KUBERNETES_OWN_TAINT.fullmatch(self.key):
            raise ValueError(f"only the cluster's pod_template may tolerate Kubernetes' own taint {self.key}")
        if self.operator == "Exists" and self.value:
            raise ValueError("the operator Exists takes no value")
        return self
