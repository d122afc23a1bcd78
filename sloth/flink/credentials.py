"""Tells the Flink options that may hold a credential by their names."""

import re
from collections.abc import Mapping

_CREDENTIAL = re.compile(
    r"password|secret|token|credential|jaas|keytab|\.sas\.|key(id)?\b|^env\.", re.IGNORECASE
)


def without_credentials(options: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in options.items()
        if key.startswith("table.") or not _CREDENTIAL.search(key)
    }
