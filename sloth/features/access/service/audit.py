"""A request's entry in the audit log. It is written before the change, so that no change can lack one."""

import json
import re
from typing import Any

import structlog
from sqlalchemy import update
from starlette.requests import Request

from sloth.base.clock import now
from sloth.base.database import Database
from sloth.base.errors import TryAgain
from sloth.flink.sql.placeholders import secret_names
from sloth.jobs.projects.roles import ActorKind, Result
from sloth.jobs.store.audit import AuditRow
from sloth.web.requests import address_of, header_text, storable

log = structlog.get_logger()

# Listed one by one, so that a new field stays out of the log until someone has seen that it holds no secret.
_SHOWN = set(
    """action admin allow_dropped_state allow_unknown_state application_id cluster clusters default_cluster
    disabled expires_in_s flink flink_job_id from_time hadoop_user ignore_strays jobs kind mode name parallelism
    queues quota replace restore restore_path
    restore_paths role rollback snapshot_id tags thresholds version when""".split()  # noqa: SIM905
)
_LONGEST_VALUE = 1000


def details_of(body: object) -> dict[str, Any]:
    if not isinstance(body, dict):
        return {}
    details: dict[str, Any] = {field: body[field] for field in body if field in _SHOWN and _fits(body[field])}
    if isinstance(jdbc := body.get("jdbc"), dict):
        # Reading a table's columns sends the project's secrets to a host that the caller names.
        host = re.search(
            r"//(?:[^/]*@)?([\w.:\[\],-]{1,200})(?=[/;?]|$)", str(jdbc.get("url"))[:5000].partition("?")[0]
        )
        named = secret_names(*(str(value)[:5000] for value in jdbc.values()))
        details |= {"jdbc_host": host and host[1], "secrets": named if _fits(named) else None}
    return details | ({"password": "(given)"} if body.get("password") else {})


def _fits(value: object) -> bool:
    """The body has not been validated yet, so it may hold what no JSON column or answer can."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return (
        len(text) <= _LONGEST_VALUE and text.count(b"[") + text.count(b"{") <= 20 and b"\\u0000" not in text
    )


def open_entry(
    database: Database, request: Request, actor: str | None, kind: ActorKind, details: dict[str, Any]
) -> None:
    names = {key: storable(str(value)) for key, value in request.path_params.items()}
    project = names.pop("project", None)
    entry = AuditRow(
        at=now(),
        actor=actor,
        actor_kind=kind,
        on_behalf_of=header_text(request, "on-behalf-of"),
        address=address_of(request),
        request_id=request.state.request_id,
        action=request.scope["route"].name,
        project=project,
        target="/".join(names.values()) or None,
        details=details,
        result=Result.UNKNOWN,
    )
    with database.write() as session:
        session.add(entry)
    request.state.audit_id = entry.id


def close_entry(database: Database, request: Request, status: int) -> None:
    """An entry that names an operation takes its result from that."""
    if status >= 400:
        denied = status in (401, 403, 429) or getattr(request.state, "denied", False)
        result = Result.DENIED if denied else Result.FAILED
    else:
        for_one_job = "actions" in request.scope["route"].tags and "name" in request.path_params
        result = Result.REPEATED if for_one_job else Result.SUCCEEDED
    entry = update(AuditRow).filter_by(id=request.state.audit_id)
    code = getattr(request.state, "refusal", None)
    try:
        with database.write() as session:
            session.execute(entry.values(status=status))
            session.execute(entry.filter_by(operation_id=None).values(result=result, code=code))
    except TryAgain as outage:
        log.warning("an audit entry is left without its result", status=status, cause=outage.detail)
