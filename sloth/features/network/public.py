"""What other features may use of this one."""

from sloth.features.network.own_ports import closed_ports
from sloth.features.network.ports import ClosedPorts

__all__ = ["ClosedPorts", "closed_ports"]
