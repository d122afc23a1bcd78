"""The memory and CPU of a FlinkDeployment's JobManager and TaskManagers, as the operator reads them."""

import math
import re
from decimal import Decimal

from sloth.client.specs.operator.advice import left_out
from sloth.client.specs.operator.resource import Amounts, Role
from sloth.client.specs.pod_options import OF_LIMITS

_FLINKS = re.compile(r"([0-9]{1,19})(?:([kmgt])(?:b|[ei]bibytes)?|b|bytes)?")
_KUBERNETES = re.compile(r"([0-9]{0,19}\.?[0-9]{1,19}(?:e[0-9]{1,2})?)(?:([kmgt])(i?))?b?")


def memory(text: str) -> str:
    """Flink's reading comes first, so 2G is 2 GiB. Flink has no fractions, so 1.5G is Kubernetes' 1.5 * 10^9 bytes.

    What is neither, or less than a MiB, is left for the spec to refuse.
    """
    plain = "".join(text.lower().split())
    if found := _FLINKS.fullmatch(plain):
        if found[2] in ("m", "g", "t"):
            return found[1] + found[2]
        size = Decimal(found[1]) * (1024 if found[2] else 1)
    elif found := _KUBERNETES.fullmatch(plain):
        size = Decimal(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    else:
        return text
    if size < 2**20:
        return text
    megabytes = math.ceil(size / 2**20)
    return f"{megabytes}m" if megabytes % 1024 else f"{megabytes // 1024}g"


def amounts(role: Role, path: str, notes: list[str]) -> Amounts:
    old, requests, limits = role.resource, role.resources.requests, role.resources.limits
    parts = {
        "resource": old,
        "resources": role.resources,
        "resources.requests": requests,
        "resources.limits": limits,
    }
    for name, part in parts.items():
        notes += left_out(part, f"{path}.{name}")
    if not (requests.model_fields_set or limits.model_fields_set):
        return old
    if old.cpu or old.memory:
        notes.append(f"{path}.resource is left out: {path}.resources wins, as it does for the operator.")
    for name in ("cpu", "memory"):
        if getattr(requests, name) and getattr(limits, name) not in (None, getattr(requests, name)):
            notes.append(f"{path}.resources.limits.{name} is left out. {OF_LIMITS}")
    return Amounts(cpu=requests.cpu or limits.cpu, memory=requests.memory or limits.memory)
