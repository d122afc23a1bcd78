"""The options of Flink's S3 file systems that say where S3 is and who reaches it, in every spelling.

Presto's plugin reads `s3.*` and `presto.s3.*`, and Hadoop's `s3.*` and `fs.s3a.*`. Where two spellings disagree,
either may win, so Sloth's own are never merely put on top.
"""

import re
from collections.abc import Iterable, Mapping

from sloth.base.errors import Code, Refused

ENDPOINT = "s3.endpoint"
REGION = "s3.endpoint.region"
PATH_STYLE = "s3.path.style.access"
ACCESS_KEY = "s3.access-key"
SECRET_KEY = "s3.secret-key"

_OPTION = re.compile(r"(?:presto\.s3|fs\.s3a|s3)\.(.+)", re.IGNORECASE)
_PLACE = re.compile(r"endpoint(\.region)?|path[.-]style[.-]access")
_KEY = re.compile(r"(access|secret)[.-]key|session\.token")
# Flink takes the entropy key out of every path, and s5cmd's arguments can name another endpoint.
_DETOUR = re.compile(r"entropy\..+|s5cmd\..+|proxy\..+|pin-client-to-current-region|ssl\.enabled")


def _name(option: str) -> str:
    """Without its prefix. Empty if it is no option of S3."""
    found = _OPTION.fullmatch(option.strip())
    return found[1].lower() if found else ""


def is_place_or_key(option: str) -> bool:
    """Whether a cluster's `s3` field says the same."""
    return bool(_PLACE.fullmatch(_name(option)) or _KEY.fullmatch(_name(option)))


def without_keys(options: Mapping[str, str]) -> dict[str, str]:
    return {option: value for option, value in options.items() if not _KEY.fullmatch(_name(option))}


def without_access(home: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """A Flink home's options, less its place and key, and less any copy of those or of Sloth's `own` secret key."""
    secrets = {value for option, value in (*home.items(), *own.items()) if _name(option).startswith("secret")}
    return {k: value for k, value in home.items() if not is_place_or_key(k) and value not in secrets}


def check_job_options(options: Iterable[str], bucket: str | None, is_given_a_key: bool) -> None:
    """`bucket` holds the state. Hadoop's plugin can reach any other with options of its own."""
    for option in options:
        name = _name(option)
        if bucket and name.startswith(prefix := f"bucket.{bucket}."):
            name = name.removeprefix(prefix)
        if _PLACE.fullmatch(name) or _DETOUR.fullmatch(name) or (is_given_a_key and _KEY.fullmatch(name)):
            raise Refused(
                Code.INVALID_CONFIG,
                f"A job cannot set the option {option} on this cluster, whose s3 settings say where its state goes. "
                "For another bucket, use the connector's own options, or s3.bucket.NAME.* with flink-s3-fs-hadoop.",
            )
