"""Keeps the clusters of `sloth up`, and so their jobs, away from Sloth's secrets and from changing its code."""

import os
import site
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import exc, make_url

import sloth
from sloth.base.settings import Settings
from sloth.confinement.access import Access, Places
from sloth.confinement.wrapper import Method, wrapped

_TRIAL_TIMEOUT_S = 60
_CAVEATS = {
    Method.LANDLOCK: (
        "This machine allows no mount namespace, so jobs cannot use new files or folders directly in the "
        "folders above Sloth's own files; give them a folder that exists already."
    ),
    None: "This machine has neither mount namespaces nor Landlock, so jobs can read the home, with its key and tokens.",
}


@dataclass(frozen=True)
class Confinement:
    method: Method | None
    places: Places

    @property
    def caveat(self) -> str | None:
        return _CAVEATS.get(self.method)

    def wrap(self, command: Sequence[str], folder: Path, reads: Sequence[Path]) -> list[str]:
        """For a program that works in `folder` and needs `reads`, wherever those are."""
        if self.method is None:
            return list(command)
        own = {**{path.resolve(): Access.READ for path in reads}, folder: Access.FULL}
        return wrapped(command, self.method, {**own, **self.places})


UNCONFINED = Confinement(None, {})


def confinement_for(settings: Settings, client_home: Path) -> Confinement:
    """Finds the method once, so that a cluster that later cannot be confined fails and does not run open."""
    state = [Path(settings.state_in_home), *_local(settings.state_dir)]
    # Only what exists can be hidden or shown. A folder that cannot be made is reported by whoever needs it.
    for folder in (*state, *_local(settings.files)):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    places = {
        **{path.resolve(): Access.READ for path in (*_code(), settings.cache_dir)},
        # The state folder in the home may be a link, and Flink is given the link's path.
        **dict.fromkeys([state[0], *(folder.resolve() for folder in state)], Access.FULL),
        **{path.resolve(): Access.NONE for path in _secrets(settings, client_home)},
    }
    return Confinement(next((method for method in Method if _works(method, places)), None), places)


def sqlite_file(settings: Settings) -> Path | None:
    # A bad URL is reported by `sloth migrate`.
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(settings.database)
        if url.get_backend_name() == "sqlite" and url.database:
            return Path(url.database).resolve()
    return None


def _secrets(settings: Settings, client_home: Path) -> list[Path]:
    named = [os.environ.get(name) for name in ("SLOTH_CONFIG", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY")]
    database = sqlite_file(settings)
    return [
        settings.home,
        client_home,
        # These may be links that lead out of the home.
        *(settings.home / name for name in ("secret.key", "sloth.toml")),
        *(Path("~", name).expanduser() for name in (".sloth", ".pgpass", ".pg_service.conf")),
        *(Path(path) for path in named if path and path != os.devnull),
        *(Path(f"{database}{ending}") for ending in ("", "-wal", "-shm") if database),
        *_local(settings.files),
    ]


def _code() -> list[Path]:
    # Not a whole prefix, which may be /usr or the user's project.
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    return [
        Path(sloth.__file__).parent,
        *(Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts),
        *map(Path, [*site.getsitepackages(), site.getusersitepackages()]),
    ]


def _local(location: str | None) -> list[Path]:
    path = (location or "").removeprefix("file://").removeprefix("file:")
    return [Path(path).expanduser()] if path and "://" not in path else []


def _works(method: Method, places: Places) -> bool:
    if sys.platform != "linux":
        return False
    trial = subprocess.run(
        wrapped([], method, places),
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_TRIAL_TIMEOUT_S,
        start_new_session=True,
    )
    return trial.returncode == 0
