"""Keeps the passwords in the settings out of what drivers say about them."""

import re
from urllib.parse import unquote

from sloth.base.settings import Settings

_IN_QUERY = re.compile(r"[?&][^=&]*(?:pass|secret|token|key|sig)[^=&]*=([^&]+)", re.IGNORECASE)
_IN_AUTHORITY = re.compile(r"://[^:]*:(.+)@")


def masked(text: str, settings: Settings) -> str:
    urls = (settings.database, settings.redis_url.get_secret_value(), settings.files)
    passwords = [found for url in urls for found in _IN_AUTHORITY.findall(url) + _IN_QUERY.findall(url)]
    if settings.zookeeper_login:
        passwords.append(settings.zookeeper_login.get_secret_value().split(":", 1)[-1])
    # A password that was not percent-encoded is torn apart, and a piece comes back as a host or a port.
    pieces = {piece for password in passwords for piece in (password, *re.split(r"[@/:?#]", password))}
    for secret in sorted({*pieces, *map(unquote, pieces)} - {""}, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text, flags=re.IGNORECASE)
    return text
