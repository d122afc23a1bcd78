"""Which of a script's catalogs and tables can be used on a Server, where planning is confined and writes nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sloth.base.locations import LOCAL, Location
from sloth.flink.sql.closed_paths import FOLDER_KEY

_KEPT_IN_FILES = ("hive", "iceberg", "paimon", "hudi")
_ON_HADOOP = re.compile(r"(s?web)?hdfs|viewfs")
_KEY_OF_ITS_OWN = re.compile(r"secret|account[.-]key", re.IGNORECASE)


@dataclass(frozen=True)
class Reach:
    folders: Sequence[str] = ()
    """The local ones that may be read."""
    needs_kerberos: bool = False
    has_tokens: bool = False

    def needs_cluster(self, options: Mapping[str, str]) -> bool:
        """Planning it for a run may list or write files, which is for the JobManager to do, as the job's user."""
        return bool(_folders_in(options)) or _kind(options) in _KEPT_IN_FILES

    def can_read(self, options: Mapping[str, str]) -> bool:
        """Whether a check can open the catalog."""
        if self.needs_kerberos and _uses_hive(options):
            return False
        return all(self._can_read(place, options) for place in _folders_in(options))

    def _can_read(self, place: Location, options: Mapping[str, str]) -> bool:
        if place.scheme == LOCAL:
            return any(Location.of(folder).holds(place) for folder in self.folders)
        if _ON_HADOOP.fullmatch(place.scheme):
            return self.has_tokens or not self.needs_kerberos
        # The keys in the Flink home and the machine's own role are Sloth's.
        return any(_KEY_OF_ITS_OWN.search(key) for key in options)


def _folders_in(options: Mapping[str, str]) -> list[Location]:
    """A REST catalog's warehouse is only a name."""
    values = (value.strip() for key, value in options.items() if FOLDER_KEY.fullmatch(key))
    return [Location.of(value) for value in values if "/" in value]


def _kind(options: Mapping[str, str]) -> str | None:
    return options.get("type") or options.get("connector")


def _uses_hive(options: Mapping[str, str]) -> bool:
    kind = _kind(options)
    metastore = options.get("metastore") or options.get("catalog-type", "hive" if kind == "iceberg" else "")
    return "hive" in (kind, metastore.lower())
