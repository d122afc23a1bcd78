"""Comparing places in storage by what they mean to Flink, whichever way they are spelled."""

import re
from dataclasses import dataclass

_URI = re.compile(r"(?:(?P<scheme>[^:/]+):)?(?://(?P<host>[^/]*))?(?P<path>.*)", re.DOTALL)
# Flink reads a backslash as a slash, and some file systems decode percent signs once more.
_DISGUISE = re.compile(r"(^|[/:])\.\.?\s*(/|$)|\\|%[0-9a-fA-F]{2}|[\0-\x1f\x7f]")
_ID = re.compile(r"[0-9a-f]{32}")
LOCAL = "file"
_S3 = ("s3", "s3a", "s3n", "s3p")


@dataclass(frozen=True)
class Location:
    scheme: str
    host: str
    """Empty for a local path, and for the file system's default."""
    parts: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Location":
        found = _URI.fullmatch(text.strip())
        assert found
        scheme = (found["scheme"] or LOCAL).lower()
        host = "" if scheme == LOCAL else (found["host"] or "").lower()
        if scheme in _S3:
            # The schemes only choose a plugin, and the plugins find the bucket between a login and a port.
            scheme, host = _S3[0], host.rpartition("@")[2].partition(":")[0]
        return cls(scheme, host, tuple(part for part in found["path"].split("/") if part))

    @property
    def is_s3(self) -> bool:
        return self.scheme == _S3[0]

    def holds(self, other: "Location") -> bool:
        """Only a Kernel knows which host an empty one stands for, so here it may be any."""
        same_host = self.host == other.host or not (self.host and other.host)
        return self.scheme == other.scheme and same_host and self.leads_to(other)

    def leads_to(self, other: "Location") -> bool:
        """By the path alone, since one file system can be reached under several schemes and hosts."""
        return other.parts[: len(self.parts)] == self.parts

    def ids(self) -> dict[str, int]:
        """The parts that could be a job's, a run's or a Flink job's id, with how deep each lies."""
        return {
            name.lower(): depth for depth, name in enumerate(self.parts, 1) if _ID.fullmatch(name.lower())
        }


def share_a_bucket(one: str, other: str) -> bool:
    """True too if neither is on S3. A bucket has only one name, unlike a host, so equal paths in two differ."""
    first, second = Location.of(one), Location.of(other)
    return not (first.is_s3 or second.is_s3) or (first.scheme, first.host) == (second.scheme, second.host)


def is_disguised(text: str) -> bool:
    """Whether it may lead elsewhere than it reads."""
    return bool(_DISGUISE.search(text))
