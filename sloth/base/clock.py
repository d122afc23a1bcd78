"""Time, chance and threads on the control path. A simulation puts its own in place with `use`.

The clock travels in a context variable, which tasks and `asyncio.to_thread` inherit, so the functions that
stamp a row need no argument for it. Whatever waits on the control path must come from here: a simulation runs
on one thread, and would hang on a lock or an event of the machine's.
"""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from datetime import UTC, datetime
from typing import Any


class Clock:
    """The machine's own."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def random_hex(self, digits: int) -> str:
        return secrets.token_hex(digits // 2)

    def new_event(self) -> threading.Event:
        return threading.Event()

    def new_lock(self) -> AbstractContextManager[object]:
        return threading.Lock()

    def new_pool(self, threads: int, name: str) -> Executor:
        return ThreadPoolExecutor(threads, name)

    def start_thread(self, name: str, work: Callable[[], object]) -> None:
        threading.Thread(target=copy_context().run, args=[work], name=name, daemon=True).start()

    def run_loop(
        self, main: Coroutine[Any, Any, None], new_loop: Callable[[], asyncio.AbstractEventLoop]
    ) -> None:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(main)


_SYSTEM = Clock()
_current = ContextVar("clock", default=_SYSTEM)


def use(clock: Clock) -> None:
    """For the current context, and whatever it starts from now on."""
    _current.set(clock)


def now() -> datetime:
    return _current.get().now()


def monotonic() -> float:
    return _current.get().monotonic()


def sleep(seconds: float) -> None:
    _current.get().sleep(seconds)


def random_hex(digits: int) -> str:
    return _current.get().random_hex(digits)


def new_event() -> threading.Event:
    return _current.get().new_event()


def new_lock() -> AbstractContextManager[object]:
    return _current.get().new_lock()


def new_pool(threads: int, name: str) -> Executor:
    return _current.get().new_pool(threads, name)


def start_thread(name: str, work: Callable[[], object]) -> None:
    """It inherits the context, and does not keep the process from ending."""
    _current.get().start_thread(name, work)


def run_loop(main: Coroutine[Any, Any, None], new_loop: Callable[[], asyncio.AbstractEventLoop]) -> None:
    _current.get().run_loop(main, new_loop)
