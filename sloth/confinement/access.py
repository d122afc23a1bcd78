"""What a confined program may do with a file or a folder."""

from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path


class Access(IntEnum):
    NONE = 0
    READ = 1
    FULL = 2


Places = Mapping[Path, Access]
"""Absolute paths. Each holds for all below it, down to the next one. Anything else is open."""


def inherited(path: Path, places: Places) -> Access:
    """The access that `path` would have if it were not among the places itself."""
    return next((places[parent] for parent in path.parents if parent in places), Access.FULL)
