"""The logins of the embedded ZooKeeper and Redis, kept in the home so that `sloth doctor` finds them."""

import secrets
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from sloth.base.private_files import write_private

_FILE = "passwords.json"


class Passwords(BaseModel, frozen=True):
    # The patterns keep to what needs no quoting in a URL or a configuration file.
    zookeeper_login: str = Field(repr=False, pattern=r"^[a-z0-9-]+:[a-zA-Z0-9]+$")
    redis: str = Field(repr=False, pattern=r"^[a-zA-Z0-9]+$")


def kept_passwords(home: Path) -> Passwords | None:
    try:
        return Passwords.model_validate_json((home / _FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def kept_or_new_passwords(home: Path) -> Passwords:
    if kept := kept_passwords(home):
        return kept
    # A new user too, by which the nodes that an earlier login made are known and taken from it.
    login = f"sloth-{secrets.token_hex(4)}:{secrets.token_hex(24)}"
    passwords = Passwords(zookeeper_login=login, redis=secrets.token_hex(24))
    write_private(home / _FILE, passwords.model_dump_json(indent=2) + "\n")
    return passwords
