"""The cache folder. An entry is made once, whole or not at all, however many processes ask for it.

It is built in a scratch folder under a lock and then renamed into place, so an entry that exists is complete.
"""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from sloth.base.errors import Code, Refused
from sloth.toolchain.progress import Display
from sloth.toolchain.tether import Tethered, last_lines

FETCH_TIMEOUT_S = 3600
BUNDLED = Path(sys.prefix, "share", "sloth")
"""Entries that come with an installation, such as an image. A volume on the cache folder does not hide them."""
_ERROR_LINE = re.compile(r"^(?:\[ERROR\]|ERROR:)\s*(.+)")
_LONGEST_CAUSE = 300


@dataclass(frozen=True)
class Fetch:
    """One attempt to make an entry."""

    title: str
    scratch: Path
    log: Path

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        """Runs a package client, with its temporary files in the scratch folder."""
        temporary = self.scratch / "tmp"
        temporary.mkdir(exist_ok=True)
        environment = {**os.environ, "TMPDIR": str(temporary), **(env or {})}
        client = Tethered(command, log=self.log, cwd=self.scratch, env=environment)
        try:
            status = client.wait(FETCH_TIMEOUT_S)
        finally:
            client.kill()
        if status is None:
            raise self.failure(f"it took more than {FETCH_TIMEOUT_S} s")
        if status != 0:
            lines = last_lines(self.log)
            errors = [found[1] for line in lines if (found := _ERROR_LINE.match(line))]
            # A line that ends in a colon only announces the cause.
            causes = [error for error in errors if not error.endswith(":")]
            raise self.failure((causes or lines[-1:] or [f"exit status {status}"])[0])

    def failure(self, cause: str) -> Refused:
        if len(cause) > _LONGEST_CAUSE:
            cause = f"{cause[: _LONGEST_CAUSE // 2]} … {cause[-_LONGEST_CAUSE // 2 :]}"
        return Refused(
            Code.DOWNLOAD_FAILED,
            f"Cannot fetch {self.title}: {cause.rstrip('.')}. "
            f"Check the network and try again; the full output is in {self.log}.",
        )


class Cache:
    def __init__(self, folder: Path, show_progress: bool = False, bundled: Path = BUNDLED) -> None:
        self.folder = folder.expanduser().resolve()
        self._bundled = bundled
        self._display = Display(show_progress)
        self._turns: dict[str, threading.Lock] = {}

    def place_of(self, name: str) -> Path:
        """Where the entry is, or would be made."""
        return bundled if (bundled := self._bundled / name).exists() else self.folder / name

    def entry(self, name: str, title: str, build: Callable[[Fetch], Path]) -> Path:
        """The folder `name`. If it is missing, `build` makes it in the scratch folder and says where."""
        target = self.place_of(name)
        if target.exists():
            return target
        work = self.folder / "partial" / name
        try:
            # Threads take turns, so that an entry is shown once however many of them want it.
            with self._turns.setdefault(name, threading.Lock()):
                if target.exists():
                    return target
                with self._display.fetching(title, work), self.lock(name):
                    if not target.exists():
                        self._build(target, work, title, build)
        except Timeout:
            raise Refused(
                Code.DOWNLOAD_FAILED,
                f"Cannot fetch {title}: another process has been fetching into {self.folder} for "
                f"{FETCH_TIMEOUT_S} s. End it and try again.",
            ) from None
        except OSError as error:
            raise Refused(
                Code.DOWNLOAD_FAILED,
                f"Cannot fetch {title} into {self.folder}: {error.strerror}. "
                "Fix that, or set SLOTH_CACHE_DIR to another folder.",
            ) from None
        return target

    def lock(self, name: str) -> FileLock:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / f"{name}.lock", timeout=FETCH_TIMEOUT_S)

    def _build(self, target: Path, work: Path, title: str, build: Callable[[Fetch], Path]) -> None:
        log = self.folder / "logs" / f"{target.name}.log"
        log.parent.mkdir(exist_ok=True)
        log.unlink(missing_ok=True)
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True, exist_ok=True)
        try:
            # A new name each time: the client of a killed fetch may still be writing to the old one.
            build(Fetch(title, Path(tempfile.mkdtemp(dir=work)), log)).rename(target)
        finally:
            shutil.rmtree(work, ignore_errors=True)
