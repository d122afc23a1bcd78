"""Whether a pod that Kubernetes no longer lists has really ended, when its kubelet was not heard to say so.

A pod can be deleted by force while its node is cut off, and then works on. A node's Ready condition lags by most of
a minute, so it is the node's lease that shows a kubelet which is there to end the pod.
"""

import asyncio
from collections import OrderedDict

from sloth.base.clock import monotonic
from sloth.drivers.kubernetes.api import Api
from sloth.drivers.kubernetes.objects import Lease, Node
from sloth.drivers.kubernetes.rights import NODE_LEASES

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
_RENEWALS = 2
"""They are 10 s apart, and a kubelet looks for pods to end every 2 s."""
_ASKED_EVERY_S = 1
_PODS_REMEMBERED = 20_000


class NodeProofs:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._renewals: OrderedDict[str, set[str] | None] = OrderedDict()
        """By pod, the times in its node's lease since it went missing. None once it is proven to have ended."""
        self._asked: dict[str, tuple[float, Node | None, Lease | None]] = {}

    async def has_ended(self, pod: str, node_name: str, deleted_is_off: bool) -> bool:
        if (renewals := self._renewals.setdefault(pod, set())) is None:
            return True
        if len(self._renewals) > _PODS_REMEMBERED:
            self._renewals.popitem(last=False)
        node, lease = await self._read(node_name)
        # A kubelet whose container runtime hangs renews its lease too.
        if lease and node and node.condition("Ready"):
            renewals.add(lease.renewed_at)
        else:
            renewals.clear()
        if len(renewals) > _RENEWALS or (_is_out_of_service(node) if node else deleted_is_off):
            self._renewals[pod] = None
        return self._renewals.get(pod, renewals) is None

    async def silent_node(self) -> str | None:
        """For a pod of which not even the node is known."""
        nodes = await self._api.find(Node, "nodes", None, resourceVersion="0")
        return next((n.name for n in nodes if not (n.condition("Ready") or _is_out_of_service(n))), None)

    async def _read(self, name: str) -> tuple[Node | None, Lease | None]:
        self._asked = {
            each: found for each, found in self._asked.items() if monotonic() - found[0] < _ASKED_EVERY_S
        }
        if not (found := self._asked.get(name)):
            node, lease = await asyncio.gather(
                self._api.get(Node, "nodes", None, name), self._api.get(Lease, "leases", NODE_LEASES, name)
            )
            found = self._asked[name] = monotonic(), node, lease
        return found[1:]


def _is_out_of_service(node: Node) -> bool:
    """Kubernetes' own way for an operator to say that a machine is off."""
    return any(taint.key == OUT_OF_SERVICE for taint in node.taints) and not node.condition("Ready")
