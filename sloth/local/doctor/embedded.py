"""The home of a `sloth up`, whose ZooKeeper and Redis have ports and passwords that no setting names."""

from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, SecretStr, ValidationError

from sloth.base.errors import Code, Refused
from sloth.base.settings import Settings
from sloth.local.passwords import kept_passwords
from sloth.local.redis import redis_url


class _Ports(BaseModel):
    zookeeper: int
    redis: int


def as_the_roles_see(settings: Settings) -> Settings:
    """Refuses the home of a `sloth up` that has ended: its ports may be someone else's by now."""
    try:
        ports = _Ports.model_validate_json((settings.home / "ports.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return settings
    if _is_held(settings.home / "up.lock"):
        # A `sloth up` of an earlier release has none.
        passwords = kept_passwords(settings.home)
        return settings.model_copy(
            update={
                "zookeeper": f"127.0.0.1:{ports.zookeeper}",
                "zookeeper_login": SecretStr(passwords.zookeeper_login) if passwords else None,
                "redis_url": SecretStr(redis_url(ports.redis, passwords.redis if passwords else None)),
            }
        )
    if "zookeeper" in settings.model_fields_set:
        return settings
    raise Refused(Code.DEPENDENCY_DOWN, f"{settings.home} is the home of a `sloth up` that is not running.")


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
