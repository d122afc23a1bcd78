"""Changes files in a user's part of a local `state_dir`, where that user's jobs may have put links.

Sloth can write to every user's part, so it must follow none of them.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sloth.base.errors import Code, Refused
from sloth.flink.state_permissions import PRIVATE


@contextmanager
def opened(folder: Path, user: str | None, make: bool = False, owner: int | None = None) -> Iterator[int]:
    """Gives a descriptor. With `make`, what is missing is made, and the user's folders are given to `owner`."""
    parts = folder.parts
    depth = next((at + 1 for at in range(len(parts)) if parts[at : at + 2] == ("users", user)), len(parts))
    if make:
        Path(*parts[:depth]).mkdir(PRIVATE, parents=True, exist_ok=True)
    descriptor = os.open(Path(*parts[:depth]), os.O_DIRECTORY)
    try:
        for at, name in enumerate(parts[depth:], depth):
            if make:
                with suppress(FileExistsError):
                    os.mkdir(name, PRIVATE, dir_fd=descriptor)
            # The user's own folder is where an operator has put it, and no job can replace it.
            if at > depth and stat.S_ISLNK(os.lstat(name, dir_fd=descriptor).st_mode):
                detail = f"{Path(*parts[: at + 1])} is a link, which a job may have put there. Remove it."
                raise Refused(Code.STORAGE_UNREACHABLE, detail)
            inner = os.open(name, os.O_DIRECTORY | (os.O_NOFOLLOW if at > depth else 0), dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
            if owner is not None and os.geteuid() == 0:
                os.fchown(descriptor, owner, owner)
        yield descriptor
    finally:
        os.close(descriptor)


def remove(path: Path, user: str | None) -> None:
    with suppress(FileNotFoundError, NotADirectoryError), opened(path.parent, user) as parent:
        while True:
            is_folder = stat.S_ISDIR(os.lstat(path.name, dir_fd=parent).st_mode)
            # Another Server may be removing the same files.
            with suppress(FileNotFoundError):
                (shutil.rmtree if is_folder else os.unlink)(path.name, dir_fd=parent)
