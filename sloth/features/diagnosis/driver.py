"""What a driver offers if it can say who takes up its cluster. Without it, a diagnosis names nobody."""

from typing import NamedTuple, Protocol, runtime_checkable


class Holding(NamedTuple):
    application_id: str
    user: str
    queue: str
    memory_bytes: int


@runtime_checkable
class Holdings(Protocol):
    async def holdings(self, queue: str) -> list[Holding]:
        """Everyone's applications that hold memory now, at least those in that queue or namespace."""
