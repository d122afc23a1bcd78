"""`zookeeper_login` on a real ZooKeeper, which like most lets anyone connect."""

import secrets
from contextlib import ExitStack, closing

import pytest
from kazoo.exceptions import NoAuthError
from pydantic import SecretStr

from sloth.base.errors import Refused, TryAgain
from sloth.base.zookeeper import CLAIMS, LOCKS, PROGRESS, ZooKeeper
from tests.support.waiting import wait_for
from tests.support.zookeeper_client import connected

LOGIN = "sloth:hunter2:xyz"


@pytest.fixture
def root():
    return f"/login-{secrets.token_hex(4)}/installation"


@pytest.fixture
def session(zookeeper, root):
    with ExitStack() as stack:
        yield lambda login=None: stack.enter_context(
            closing(ZooKeeper(zookeeper.address, root, 30, login and SecretStr(login)))
        )


def ready(session):
    assert session.wait_until_connected(60)
    return session


def denial_of(session):
    def denial():
        try:
            session.read(LOCKS)
        except TryAgain as error:
            return "zookeeper_login" in error.detail and error.detail

    return wait_for(denial, 60, "a denial")


def assert_closed_to_strangers(zookeeper, root, expected):
    with connected(zookeeper.address, LOGIN) as owner, connected(zookeeper.address) as stranger:
        paths = [root]
        for path in paths:
            paths += [f"{path}/{name}" for name in owner.get_children(path)]
            assert [(acl.id.scheme, acl.perms) for acl in owner.get_acls(path)[0]] == [("digest", 31)]
            with pytest.raises(NoAuthError):
                stranger.get(path)
    assert {root + path for path in expected} < set(paths)


def test_every_node_is_closed_to_others_however_it_was_made(zookeeper, root, session):
    ours = ready(session(LOGIN))

    assert ours.create(f"{LOCKS}/a") and ours.transact(create=[f"{LOCKS}/b"], ephemeral=[f"{CLAIMS}/b"])

    assert_closed_to_strangers(zookeeper, root, [f"{LOCKS}/a", f"{LOCKS}/b", f"{CLAIMS}/b"])
    assert ready(session(LOGIN)).children(CLAIMS) == ["b"]


def test_nodes_from_before_are_closed_when_a_process_connects(zookeeper, root, session):
    earlier = ready(session())
    assert earlier.transact(create=[f"{PROGRESS}/a", f"{PROGRESS}/a/b"], ephemeral=[f"{CLAIMS}/a"])

    ready(session(LOGIN))

    assert_closed_to_strangers(zookeeper, root, [f"{PROGRESS}/a/b", f"{CLAIMS}/a"])
    assert "zookeeper_login is not set" in denial_of(earlier)
    with pytest.raises(TryAgain, match="zookeeper_login is not set"):
        earlier.transact(create=[f"{LOCKS}/a"])
    with connected(zookeeper.address) as other_installation:
        other_installation.create(f"{root}-other")


@pytest.mark.parametrize("login", [None, "sloth:hunter2:wrong", "other:hunter2"])
def test_a_wrong_or_missing_login_is_named_and_never_quoted(session, login, capfd):
    ready(session(LOGIN))

    stranger = session(login)

    assert "hunter2" not in denial_of(stranger) + "".join(capfd.readouterr())
    assert not stranger.connected


@pytest.mark.parametrize("login", ["hunter2", ":hunter2", "hunter2:"])
def test_half_a_login_is_refused(session, login):
    with pytest.raises(Refused, match="zookeeper_login lacks a user or a password"):
        session(login)
