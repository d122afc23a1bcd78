"""The setting `zookeeper_login`: a client that gives it, and the ACL that lets in no other."""

from collections.abc import Callable, Sequence
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import AuthFailedError, NoAuthError, NoNodeError, SessionClosedRequireSaslError
from kazoo.security import CREATOR_ALL_ACL
from pydantic import SecretStr

from sloth.base.errors import Code, Refused

DENIALS = (NoAuthError, AuthFailedError, SessionClosedRequireSaslError)
LOGIN_REMEDY = (
    "Set zookeeper_login to the user:password that Sloth's other processes have, "
    "or choose another zookeeper_root."
)


def new_client(hosts: str, login: SecretStr | None, **options: object) -> Any:
    """With a login, every node that it creates, in a transaction too, is closed to all others."""
    if login is None:
        return KazooClient(hosts, **options)
    user, _, password = login.get_secret_value().partition(":")
    # ZooKeeper would take all of it for the user's name, which it shows in ACLs.
    if not (user and password):
        raise Refused(Code.INVALID_CONFIG, "zookeeper_login lacks a user or a password. Write user:password.")
    credentials = [("digest", login.get_secret_value())]
    return KazooClient(hosts, auth_data=credentials, default_acl=CREATOR_ALL_ACL, **options)


def denial(login: SecretStr | None) -> str:
    """What ZooKeeper does, as the rest of a sentence."""
    return "denies access to zookeeper_login" if login else "asks for a login, and zookeeper_login is not set"


def is_protected(acl: Sequence[Any], login: SecretStr) -> bool:
    """By the user's name alone, because each ZooKeeper chooses how it hashes passwords."""
    user = login.get_secret_value().partition(":")[0]
    return [(entry.id.scheme, entry.id.id.partition(":")[0]) for entry in acl] == [("digest", user)]


def protect_tree(client: Any, root: str, login: SecretStr, wait: Callable[[Any], Any]) -> None:
    """Closes `root` and all below it to other logins. `wait` gives the result of a call that has been sent.

    A node is closed before it is listed, so nobody else can add a child that is missed.
    """

    def ask(call: Callable[[str], Any], paths: Sequence[str]) -> dict[str, Any]:
        answers = {}
        for path, pending in [(path, call(path)) for path in paths]:
            try:
                answers[path] = wait(pending)
            except NoNodeError:
                continue
        return answers

    level = [root]
    while level:
        found = ask(client.get_acls_async, level)
        unprotected = [path for path, (acl, _) in found.items() if not is_protected(acl, login)]
        changed = ask(lambda path: client.set_acls_async(path, CREATOR_ALL_ACL), unprotected)
        parents = [path for path, (_, stat) in found.items() if changed.get(path, stat).numChildren]
        listed = ask(client.get_children_async, parents)
        level = [f"{path.rstrip('/')}/{name}" for path, names in listed.items() for name in names]
