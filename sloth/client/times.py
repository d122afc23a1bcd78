"""Reads times as people type them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sloth.client.errors import InvalidInput

SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def time_ago(text: str) -> datetime | None:
    """The moment that is 15m or 2d ago. Other text, and a time before the calendar began, give None."""
    with suppress(OverflowError):
        if ago := re.fullmatch(r"([0-9]{1,9})([smhd])", text):
            return datetime.now(UTC) - timedelta(seconds=int(ago[1]) * SECONDS[ago[2]])
    return None


def read_time(name: str, text: str) -> datetime:
    """It has no zone if the text has none. `name` is the option's, for the error."""
    with suppress(ValueError, OverflowError):
        return time_ago(text) or datetime.fromisoformat(text)
    raise InvalidInput(f"{name} takes a time such as 2026-01-31T08:00Z, or how long ago: 90s, 15m, 2h or 7d.")
