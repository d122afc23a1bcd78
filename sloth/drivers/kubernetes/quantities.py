"""Reads Kubernetes' amounts, such as 250m of CPU or 2Gi of memory."""

from collections.abc import Iterable
from decimal import Decimal

from sloth.drivers.kubernetes.objects import Pod


def amount(text: str) -> Decimal:
    """In cores or in bytes."""
    from kubernetes.utils.quantity import parse_quantity  # See transport.py.

    return Decimal(parse_quantity(text))


def requested(pods: Iterable[Pod], resource: str) -> Decimal:
    each = (amount(container.requests.get(resource, "0")) for pod in pods for container in pod.containers)
    return sum(each, Decimal(0))
