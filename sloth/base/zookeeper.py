"""A ZooKeeper session that repairs itself, and calls on it that have a deadline.

Paths are relative to this installation's root. `docs/explanation/architecture.md` maps them.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import structlog
from kazoo.client import KazooState
from kazoo.exceptions import KazooException, NodeExistsError, NoNodeError
from kazoo.handlers.threading import KazooTimeoutError
from kazoo.retry import KazooRetry
from pydantic import SecretStr

from sloth.base.errors import Code, TryAgain
from sloth.base.rate_limit import Pace
from sloth.base.zookeeper_login import DENIALS, LOGIN_REMEDY, denial, new_client, protect_tree

log = structlog.get_logger()

LOCKS = "/locks"
CLAIMS = "/claims"
ELECTION = "/election"
PROCESSES = "/processes"
PROGRESS = "/progress"
WAKE_SERVERS = "/wake/servers"
WAKE_ADMIN = "/wake/admin"

_CALL_TIMEOUT_S = 5
_PAUSE_AFTER_FAILURE_S = 0.2
"""A callback that fails may have changed the very nodes that wake it."""
_WAKES_PER_S = 10
_WAKES_AT_ONCE = 40
"""A few operations are heard of at once. In a stream of them, one callback serves many."""


def _result(pending: Any) -> Any:
    return pending.get(timeout=_CALL_TIMEOUT_S)


class ZooKeeper:
    def __init__(
        self, hosts: str, root: str, session_timeout_s: float, login: SecretStr | None = None
    ) -> None:
        self._hosts, self._root, self._session_timeout_s = hosts, root, session_timeout_s
        self._login = login
        self._protected = False
        self._denied = False
        """Whether ZooKeeper has refused the login since the session was last fit for use."""
        self._closed = threading.Event()
        self._state_changed = threading.Event()
        self._ready = threading.Event()
        self._listeners: list[Callable[[], None]] = []
        self._client = self._new_client()
        self._keeper = threading.Thread(target=self._keep, name="zookeeper", daemon=True)
        self._keeper.start()

    def _new_client(self) -> Any:
        retry = KazooRetry(max_tries=-1, delay=0.1, max_delay=0.5)
        client = new_client(self._hosts, self._login, timeout=self._session_timeout_s, connection_retry=retry)
        client.add_listener(self._on_state)
        client.start_async()
        return client

    def _on_state(self, state: str) -> None:
        if state != KazooState.CONNECTED:
            self._ready.clear()
            self._notify()
        self._state_changed.set()

    def _notify(self) -> None:
        for listener in self._listeners:
            listener()

    def _keep(self) -> None:
        heard_at = time.monotonic()
        while not self._closed.is_set():
            self._state_changed.clear()
            if self._client.connected:
                heard_at = time.monotonic()
                with suppress(TryAgain):
                    self._lay_out()
            elif time.monotonic() - heard_at > self._session_timeout_s + 1:
                # A ZooKeeper that came back empty turns away, for ever, a client that has seen more than it.
                log.warning("ZooKeeper is out of reach; starting a new session", hosts=self._hosts)
                self._end_client()
                self._client, heard_at = self._new_client(), time.monotonic()
            # A ZooKeeper that requires a login ends the connection, so trying again at once would spin.
            (self._closed if self._denied else self._state_changed).wait(1)
        self._end_client()

    def _end_client(self) -> None:
        self._client.stop()
        self._client.close()

    def _lay_out(self) -> None:
        if self._ready.is_set() and not self._denied and self._may_use_tree():
            return
        if self._login and not self._protected:
            with self._translating():
                protect_tree(self._client, self._root, self._login, _result)
            self._protected = True
        for path in (LOCKS, CLAIMS, ELECTION, PROCESSES, PROGRESS, WAKE_SERVERS, WAKE_ADMIN):
            self._wait(self._client.ensure_path_async(self._root + path))
        if self._may_use_tree():
            self._denied = False
            self._ready.set()
            self._notify()

    def _may_use_tree(self) -> bool:
        # A read, because most versions of ZooKeeper tell anyone whether a node exists.
        return self._wait(self._client.get_async(self._root + WAKE_ADMIN), NoNodeError) is not None

    def _down(self, cause: str) -> TryAgain:
        return TryAgain(
            Code.DEPENDENCY_DOWN, f"ZooKeeper at {self._hosts} is not available ({cause}). Try again."
        )

    def _denial(self) -> TryAgain:
        return TryAgain(
            Code.DEPENDENCY_DOWN, f"ZooKeeper at {self._hosts} {denial(self._login)}. {LOGIN_REMEDY}"
        )

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except DENIALS as error:
            if not self._denied:
                log.error("ZooKeeper denies access", cause=self._denial().detail)
            self._denied = True
            raise self._denial() from error
        except (KazooException, KazooTimeoutError) as error:
            raise self._down(type(error).__name__) from error

    def _wait(self, pending: Any, expected: type[Exception] | tuple[()] = ()) -> Any:
        """A call that has timed out may still be carried out later."""
        with self._translating():
            try:
                return _result(pending)
            except expected:
                return None

    def _connected(self) -> Any:
        if not self.connected:
            raise self._denial() if self._denied else self._down("no connection")
        return self._client

    @property
    def connected(self) -> bool:
        return self._ready.is_set() and bool(self._client.connected)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._ready.wait(timeout_s)

    def children(self, path: str) -> list[str]:
        return self._wait(self._connected().get_children_async(self._root + path), NoNodeError) or []

    def read(self, path: str) -> bytes | None:
        found = self._wait(self._connected().get_async(self._root + path), NoNodeError)
        return found and (found[0] or b"")

    def owns(self, path: str) -> bool:
        """Whether the node is an ephemeral one of this very session."""
        client = self._connected()
        stat = self._wait(client.exists_async(self._root + path))
        if not (session := client.client_id):
            raise self._down("no connection")
        return bool(stat and stat.ephemeralOwner == session[0])

    def create(self, path: str, data: bytes = b"", ephemeral: bool = False) -> bool:
        """False if the node exists."""
        pending = self._connected().create_async(self._root + path, data, ephemeral=ephemeral)
        return self._wait(pending, NodeExistsError) is not None

    def write(self, path: str, data: bytes = b"") -> bool:
        """False if the node does not exist."""
        return self._wait(self._connected().set_async(self._root + path, data), NoNodeError) is not None

    def transact(
        self, delete: Sequence[str] = (), create: Sequence[str] = (), ephemeral: Sequence[str] = ()
    ) -> bool:
        """Do all of it, in this order, or nothing."""
        transaction = self._connected().transaction()
        for path in delete:
            transaction.delete(self._root + path)
        for path in (*create, *ephemeral):
            transaction.create(self._root + path, ephemeral=path in ephemeral)
        # A transaction that fails raises nothing: it returns its errors.
        errors = [
            result for result in self._wait(transaction.commit_async()) if isinstance(result, Exception)
        ]
        if any(isinstance(error, DENIALS) for error in errors):
            raise self._denial()
        return not errors

    def poke(self, path: str) -> None:
        """Wake whoever follows the path. They also look every second, so a lost poke costs only time."""
        if self.connected:
            self._client.set_async(self._root + path, b"")

    def follow(self, paths: Sequence[str], callback: Callable[[], None]) -> None:
        """Call back, on a thread of its own, after the nodes, their children or the connection have changed.

        It also calls every second: watches make things quick, and this makes them certain.
        """
        changed = threading.Event()
        self._listeners.append(changed.set)

        def fire(_: object) -> None:
            changed.set()

        def loop() -> None:
            pace = Pace(_WAKES_PER_S, _WAKES_AT_ONCE)
            while not self._closed.is_set():
                while wait_s := pace.wait_s("", time.monotonic()):
                    time.sleep(wait_s)
                changed.clear()
                with suppress(TryAgain):
                    client = self._connected()
                    asks = (client.get_children_async, client.exists_async)
                    for pending in [ask(self._root + path, watch=fire) for path in paths for ask in asks]:
                        self._wait(pending)
                try:
                    callback()
                except TryAgain as outage:
                    log.debug("waiting for a dependency", cause=outage.detail)
                    time.sleep(_PAUSE_AFTER_FAILURE_S)
                except Exception:
                    log.exception("a ZooKeeper callback failed", paths=paths)
                    time.sleep(_PAUSE_AFTER_FAILURE_S)
                changed.wait(1)

        threading.Thread(target=loop, name=f"follow {' '.join(paths)}", daemon=True).start()

    def close(self) -> None:
        """End the session, which removes its ephemeral nodes at once."""
        self._closed.set()
        self._state_changed.set()
        self._keeper.join(_CALL_TIMEOUT_S)
