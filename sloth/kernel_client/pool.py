"""A Server's deploying Kernels, by runtime. Safe to share between threads."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog

from sloth.base.errors import Code, TryAgain
from sloth.base.settings import Settings
from sloth.kernel_client.generations import Generations
from sloth.kernel_client.launch import remove_stale_folders
from sloth.kernel_client.messages import Runtime
from sloth.kernel_client.process import Kernel, KernelProcess

log = structlog.get_logger(__name__)

_REFUSAL_HOLDS_S = 1
_IDLE_S = 300
"""How long a Kernel that is not resident stays after its last lease."""


class KernelPool:
    def __init__(self, settings: Settings, on_change: Callable[[], None]) -> None:
        """`on_change` is called on a thread of the pool's own, with no lock held."""
        self._settings = settings
        self._on_change = on_change
        self._condition = threading.Condition()
        self._generations: list[Generations] = []
        self._is_closed = False
        remove_stale_folders(settings)
        threading.Thread(target=self._report_changes, name="kernel-pool", daemon=True).start()

    def warm(self, runtimes: Sequence[Runtime]) -> None:
        """Keep these resident, and retire other Kernels when they are idle. Does not wait."""
        resident = [r for r in runtimes if not any(_stands_in(other, r) for other in runtimes)]
        with self._condition:
            if self._is_closed:
                return
            for generations in self._generations:
                was_resident = generations.wanted_until == math.inf
                is_covered = any(_stands_in(runtime, generations.runtime) for runtime in resident)
                if generations.runtime not in resident and (was_resident or is_covered):
                    generations.wanted_until = -math.inf
            for runtime in resident:
                self._generations_of(runtime).wanted_until = math.inf
            self._condition.notify_all()

    @contextmanager
    def lease(self, runtime: Runtime, timeout_s: float) -> Iterator[Kernel]:
        """One process for all calls in the block. It is not replaced meanwhile, unless it dies or hangs."""
        with self._condition:
            generations, kernel = self._await_kernel(runtime, timeout_s)
            generations.leases[kernel] += 1
        try:
            yield kernel
        finally:
            with self._condition:
                if kernel in generations.leases:
                    generations.leases[kernel] -= 1
                self._condition.notify_all()

    def processes(self) -> list[KernelProcess]:
        return [kernel.describe() for kernel in self._kernels() if not kernel.ended.is_set()]

    def close(self) -> None:
        """Ends every Kernel now. Calls under way fail as they do when a Kernel dies."""
        with self._condition:
            self._is_closed = True
            for generations in self._generations:
                generations.wanted_until = -math.inf
            kernels = self._kernels()
            self._condition.notify_all()
        for kernel in kernels:
            kernel.kill()
        for kernel in kernels:
            kernel.ended.wait(30)

    def _kernels(self) -> list[Kernel]:
        with self._condition:
            return [kernel for generations in self._generations for kernel in generations.leases]

    def _await_kernel(self, runtime: Runtime, timeout_s: float) -> tuple[Generations, Kernel]:
        asked_at = time.monotonic()
        hurried = None
        while not self._is_closed:
            generations = self._choose(runtime)
            generations.wanted_until = max(generations.wanted_until, time.monotonic() + _IDLE_S)
            if kernel := generations.serving():
                return generations, kernel
            if (refusal := generations.refusal) and generations.refused_at > asked_at - _REFUSAL_HOLDS_S:
                raise type(refusal)(refusal.code, refusal.detail)
            if hurried is not generations:
                hurried = generations
                generations.hurry()
            remaining_s = asked_at + timeout_s - time.monotonic()
            if remaining_s <= 0:
                raise TryAgain(
                    Code.KERNEL_UNAVAILABLE,
                    f"The Kernel for Flink {runtime.flink_version} is still starting or being fetched after "
                    f"{timeout_s:.3g} s. Try again shortly.",
                )
            self._condition.wait(min(remaining_s, 1))
        raise TryAgain(Code.KERNEL_UNAVAILABLE, "This Server is shutting down. Try again on another.")

    def _choose(self, runtime: Runtime) -> Generations:
        """A Kernel with Hadoop stands in for one without, unless it cannot start."""
        now = time.monotonic()
        stand_ins = [
            generations
            for generations in self._generations
            if _stands_in(generations.runtime, runtime)
            and not generations.refusal
            and generations.wanted_until > now
        ]
        own = [generations for generations in self._generations if generations.runtime == runtime]
        serving = [generations for generations in (*stand_ins, *own) if generations.serving()]
        return next(iter(serving or stand_ins), None) or self._generations_of(runtime)

    def _generations_of(self, runtime: Runtime) -> Generations:
        for generations in self._generations:
            if generations.runtime == runtime:
                return generations
        new = Generations(runtime, self._settings, self._condition, self._wake)
        self._generations.append(new)
        threading.Thread(
            target=new.run,
            args=[lambda: self._generations.remove(new)],
            name="kernel-generations",
            daemon=True,
        ).start()
        return new

    def _wake(self) -> None:
        with self._condition:
            self._condition.notify_all()

    def _report_changes(self) -> None:
        reported: list[KernelProcess] = []
        while True:
            with self._condition:
                while not self._is_closed and self.processes() == reported:
                    self._condition.wait()
                if self._is_closed:
                    return
                reported = self.processes()
            try:
                self._on_change()
            except Exception:
                log.exception("cannot report a change of kernels")


def _stands_in(other: Runtime, runtime: Runtime) -> bool:
    return other.hadoop is not None and other.model_copy(update={"hadoop": None}) == runtime
