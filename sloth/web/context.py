"""What a Server's routes and steps work with."""

import threading
from dataclasses import dataclass, field

from anyio.from_thread import BlockingPortal

from sloth.api.platform import Process
from sloth.base.clock import new_event
from sloth.jobs.blobs import Blobs
from sloth.jobs.driver import Clusters, Driver
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.stores import Stores
from sloth.kernel_client.planners import Planners
from sloth.kernel_client.pool import KernelPool


@dataclass(frozen=True)
class Context:
    stores: Stores
    process: Process
    kernels: KernelPool
    """These deploy, and reach state."""
    planners: Planners
    blobs: Blobs
    portal: BlockingPortal
    """The event loop that calls to clusters run on."""
    clusters: Clusters
    ending: threading.Event = field(default_factory=new_event)
    """The Server has been asked to end, and takes no more steps."""

    @property
    def name(self) -> str:
        return f"{self.process.host}:{self.process.pid}"

    def cluster(self, row: ClusterRow) -> Driver:
        return self.clusters.get(row.name, row.spec)
