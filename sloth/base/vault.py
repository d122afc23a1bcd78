"""Encrypts secrets with a key that is never in the database."""

import base64
import hashlib
import hmac
import os
import secrets
from datetime import UTC, datetime

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from filelock import FileLock

from sloth.base.errors import Code, Refused
from sloth.base.settings import Settings


class Vault:
    def __init__(self, settings: Settings) -> None:
        self._given = settings.secret_key
        self._file = settings.home / "secret.key"

    @property
    def has_key(self) -> bool:
        return self._given is not None or self._file.exists()

    def seal(self, value: str) -> str:
        if not self.has_key:
            self._make_key()
        return self._cipher().encrypt(value.encode()).decode()

    def open(self, sealed: str) -> str:
        try:
            return self._cipher().decrypt(sealed).decode()
        except InvalidToken:
            raise _unreadable("has another key than the one that encrypted them") from None

    def opens(self, sealed: str) -> bool:
        try:
            self.open(sealed)
        except Refused:
            return False
        return True

    def digests(self, value: str) -> list[str]:
        """One under each key, the present one first. Without the key, a guess cannot be tested against them."""
        derived = (hmac.digest(key, b"sloth digests", "sha256") for key in self._keys())
        return [hmac.digest(key, value.encode(), "sha256").hex() for key in derived]

    def _make_key(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(f"{self._file}.lock", timeout=15):
            if not self._file.exists():
                partial = self._file.with_suffix(".partial")
                with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                    file.write(secrets.token_urlsafe(32) + "\n")
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self._file)

    def _cipher(self) -> MultiFernet:
        """The first key encrypts, and each may decrypt."""
        return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in self._keys()])

    def _keys(self) -> list[bytes]:
        try:
            keys = self._given.get_secret_value() if self._given else self._file.read_text("utf-8")
        except OSError:
            raise _unreadable("has no key") from None
        return [hashlib.sha256(key.strip().encode()).digest() for key in keys.split(",")]


def sealed_at(sealed: str) -> datetime:
    """Rounded down to the second. A Fernet token has it in the clear, after its first byte."""
    return datetime.fromtimestamp(int.from_bytes(base64.urlsafe_b64decode(sealed)[1:9]), UTC)


def _unreadable(cause: str) -> Refused:
    return Refused(
        Code.SECRET_UNREADABLE,
        f"The project's secrets cannot be read: this process {cause}. Give every Server, Admin and Worker "
        "the same secret_key. If the key is lost, give a new one and set the secrets again.",
    )
