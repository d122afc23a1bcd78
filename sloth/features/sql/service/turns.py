"""Lets only a few of a project's checks plan at a time, and none hold a turn while it waits for a download."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from sloth.features.sql.service.programs import Resolved
from sloth.web.limiters import Limiter

T = TypeVar("T")

MAX_WAITING = 200

_FULL = f"{MAX_WAITING} of this project's checks are waiting on this Server. Try again shortly."
_turns: WeakValueDictionary[tuple[str, str], Limiter] = WeakValueDictionary()
_downloads: WeakValueDictionary[str, Limiter] = WeakValueDictionary()


async def in_turn(script: Resolved, work: Callable[[], T]) -> T:
    """Each Flink version has its own turns, since it may have to be fetched."""
    key = script.project, script.runtime.flink_version
    return await _turns.setdefault(key, Limiter(2, MAX_WAITING, _FULL)).run(work)


async def apart(wanted: str, work: Callable[[], T]) -> T:
    """For work that may download. It waits only behind work that wants the same."""
    return await _downloads.setdefault(wanted, Limiter(1, MAX_WAITING, _FULL)).run(work)
