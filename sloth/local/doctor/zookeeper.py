"""ZooKeeper: each member's answer, the session timeout that it grants, writing, and who is present."""

import secrets
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kazoo.exceptions import KazooException, NoNodeError
from kazoo.hosts import collect_hosts
from kazoo.protocol.serialization import Close, Connect
from pydantic import SecretStr, TypeAdapter

from sloth.api.platform import Process
from sloth.base.errors import Refused
from sloth.base.settings import Settings
from sloth.base.zookeeper import PROCESSES
from sloth.base.zookeeper_login import DENIALS, LOGIN_REMEDY, denial, is_protected, new_client
from sloth.local.doctor.findings import Check, Finding
from sloth.local.doctor.probes import CALL_TIMEOUT_S, Probed

ZOOKEEPER = Check(name="zookeeper")
ZOOKEEPER_REMEDY = "Start ZooKeeper, or correct the setting zookeeper (host:port,host:port)."
_WRITABLE = Check(name="zookeeper_writable")
_SESSION = Check(name="zookeeper_session")

_LENGTH = struct.Struct("!i")
_LONGEST_GREETING = 64
_PROCESSES = TypeAdapter(list[Process])

Member = tuple[str, int]


def probe_members(settings: Settings) -> Probed[list[Member]]:
    """Gives the members that answer."""
    members: list[Member] = collect_hosts(settings.zookeeper)[0]
    wanted_ms = int(settings.admin_session_timeout_s * 1000)
    with ThreadPoolExecutor(len(members)) as pool:
        answers = dict(zip(members, pool.map(lambda m: _granted_ms(m, wanted_ms), members), strict=True))
    granted = {member: answer for member, answer in answers.items() if isinstance(answer, int)}
    silence = " ".join(answer for answer in answers.values() if isinstance(answer, str))
    if not granted:
        return [ZOOKEEPER.broken(silence, ZOOKEEPER_REMEDY)], None
    count = f"Members that answer: {len(granted)} of {len(members)}."
    quorum = ZOOKEEPER.warning(f"{count} {silence}", ZOOKEEPER_REMEDY) if silence else ZOOKEEPER.ok(count)
    furthest_ms = max(granted.values(), key=lambda ms: abs(ms - wanted_ms))
    return [quorum, _of_session(wanted_ms / 1000, furthest_ms / 1000)], list(granted)


def _granted_ms(member: Member, wanted_ms: int) -> int | str:
    """Or why there is no session. kazoo keeps the granted timeout to itself, so this sends its greeting."""
    where = f"{member[0]}:{member[1]}"
    try:
        with socket.create_connection(member, CALL_TIMEOUT_S) as link, link.makefile("rb") as replies:
            _send(link, Connect(0, 0, wanted_ms, 0, bytes(16), False).serialize())
            (length,) = _LENGTH.unpack(replies.read(_LENGTH.size))
            if not 0 < length <= _LONGEST_GREETING:
                return f"What answers at {where} is not ZooKeeper."
            greeting, _ = Connect.deserialize(replies.read(length), 0)
            _send(link, struct.pack("!ii", 1, Close.type))
            replies.read()
            return int(greeting.time_out)
    except OSError as error:
        return f"{where} does not answer ({error.strerror or error})."
    except struct.error:
        return f"{where} gives no session, as a member without a quorum or with too many clients does."


def _send(link: socket.socket, message: bytes) -> None:
    link.sendall(_LENGTH.pack(len(message)) + message)


def _of_session(wanted_s: float, granted_s: float) -> Finding:
    if granted_s == wanted_s:
        return _SESSION.ok(f"An Admin is granted the {wanted_s:g} s of admin_session_timeout_s.")
    detail = f"admin_session_timeout_s is {wanted_s:g} s, but ZooKeeper grants {granted_s:g} s"
    if granted_s > wanted_s:
        return _SESSION.warning(
            f"{detail}, so a standby takes over that much later.",
            "Lower minSessionTimeout or tickTime in zoo.cfg, or raise the setting.",
        )
    return _SESSION.warning(
        f"{detail}, so a shorter pause deposes the leader.",
        "Raise maxSessionTimeout in zoo.cfg, or lower the setting.",
    )


def probe_tree(settings: Settings, members: list[Member], installation: str | None) -> Probed[list[Process]]:
    """Gives Sloth's live processes, if the installation's id is known."""
    hosts = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in members]
    chroot = collect_hosts(settings.zookeeper)[1] or ""
    root = f"{settings.zookeeper_root}/{installation}" if installation else settings.zookeeper_root
    login = settings.zookeeper_login
    try:
        client = new_client(",".join(hosts) + chroot, login, timeout=2 * CALL_TIMEOUT_S)
    except Refused as refusal:
        return [_WRITABLE.broken(refusal.detail, LOGIN_REMEDY)], None
    try:
        client.start(CALL_TIMEOUT_S)
        writable = _try_writing(client, root, login)
        return [writable], _processes(client, root) if installation else None
    except DENIALS as error:
        detail = f"Under {root}, ZooKeeper {denial(login)} ({type(error).__name__})."
        return [_WRITABLE.broken(detail, LOGIN_REMEDY)], None
    finally:
        client.stop()
        client.close()


def _try_writing(client: Any, root: str, login: SecretStr | None) -> Finding:
    protection = _protection(client, root, login)
    # The roles make what is missing of the root, so they need to write where it ends now.
    while root and not client.exists(root):
        root = root.rpartition("/")[0]
    try:
        client.delete(client.create(f"{root}/doctor-{secrets.token_hex(8)}", ephemeral=True))
    except DENIALS:
        raise
    except KazooException as error:
        return _WRITABLE.broken(
            f"A node cannot be made and removed under {root or '/'} ({type(error).__name__}).",
            "Read ZooKeeper's log, or choose another zookeeper_root.",
        )
    return _WRITABLE.ok(f"A node was made and removed under {root or '/'}. {protection}")


def _protection(client: Any, root: str, login: SecretStr | None) -> str:
    if not login:
        return "Sloth's nodes are not protected, because zookeeper_login is not set."
    if client.exists(root) and is_protected(client.get_acls(root)[0], login):
        return "Sloth's nodes are protected: only zookeeper_login can read or change them."
    return "Sloth's nodes are not protected yet, but will be once a process starts with zookeeper_login."


def _processes(client: Any, root: str) -> list[Process]:
    found: list[Process] = []
    for name in client.get_children(root + PROCESSES) if client.exists(root + PROCESSES) else []:
        try:
            data, _ = client.get(f"{root}{PROCESSES}/{name}")
        except NoNodeError:
            continue
        found += _PROCESSES.validate_json(data, extra="ignore")
    return found
