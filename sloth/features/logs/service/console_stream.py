"""The lines of a console that is being followed, held until they are stored."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from sloth.base.errors import TryAgain
from sloth.features.logs.logic.console import Line, size_of


class ConsoleStream:
    def __init__(self, most_bytes: Callable[[], int]) -> None:
        self.lines: list[Line] = []
        self._most_bytes, self._bytes = most_bytes, 0

    async def fill(self, lines: AsyncGenerator[Line, None]) -> bool:
        """Whether it has reached the container's end. It stops at a break, or rather than hold too much."""
        with suppress(TryAgain):
            async with aclosing(lines):
                async for line in lines:
                    self.lines.append(line)
                    self._bytes += size_of([line])
                    if self._bytes > self._most_bytes():
                        return False
            return True
        return False

    def drop(self, count: int) -> None:
        self._bytes -= size_of(self.lines[:count])
        del self.lines[:count]
