"""Where a project's alerts are sent."""

from collections.abc import Mapping

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from sloth.api.alerts import AlertChannel, AlertChannelRequest
from sloth.api.base import Page
from sloth.base.clock import now
from sloth.base.errors import Code, Refused
from sloth.features.alerts.logic.rules import RuleSpec
from sloth.features.alerts.routes.parameters import absent, changing, require_room
from sloth.features.alerts.service.channels.urls import check_port, service_for
from sloth.features.alerts.service.deliveries import end_delivery
from sloth.features.alerts.tables import ChannelRow, DeliveryRow, RuleRow
from sloth.features.catalog.public import require_shared_key
from sloth.features.network.public import closed_ports
from sloth.jobs.store.platform import get_project
from sloth.web.etags import answer_of
from sloth.web.needs import OWNER, VIEWER
from sloth.web.paging import ThePaging, page_of
from sloth.web.parameters import PathName, ProjectName, TheContext
from sloth.web.preconditions import ThePreconditions, tagged

router = APIRouter(prefix="/projects/{project}/alert-channels")

_MOST = 50


def _rules(session: Session, project: str) -> dict[str, RuleSpec]:
    return {row.name: row.spec for row in session.scalars(select(RuleRow).filter_by(project=project))}


def _channel(row: ChannelRow, rules: Mapping[str, RuleSpec]) -> AlertChannel:
    users = sorted(name for name, rule in rules.items() if row.name in rule.channels or not rule.channels)
    return answer_of(AlertChannel, row, used_by=users)


@router.get("", summary="List a project's alert channels, without their URLs", openapi_extra=VIEWER)
def list_alert_channels(context: TheContext, project: ProjectName, paging: ThePaging) -> Page[AlertChannel]:
    with context.stores.database.read() as session:
        query = select(ChannelRow).filter_by(project=get_project(session, project).name)
        rules = _rules(session, project)
        return page_of(session, query, [ChannelRow.name], paging, lambda row: _channel(row, rules))


@router.get("/{name}", summary="Read an alert channel, without its URL", openapi_extra=VIEWER)
def read_alert_channel(
    context: TheContext, project: ProjectName, name: PathName, response: Response
) -> AlertChannel:
    with context.stores.database.read() as session:
        if row := session.get(ChannelRow, (get_project(session, project).name, name)):
            return tagged(response, _channel(row, _rules(session, project)))
    raise absent(project, "alert channel", name)


@router.put(
    "/{name}",
    summary="Set an alert channel",
    openapi_extra=OWNER,
    responses={201: {"model": AlertChannel, "description": "It is new."}},
)
def put_alert_channel(
    context: TheContext,
    project: ProjectName,
    name: PathName,
    request: AlertChannelRequest,
    response: Response,
    preconditions: ThePreconditions,
) -> AlertChannel:
    """Nothing is sent to check it. Messages that are still pending go to the new URL. A project may have 50."""
    settings, vault, url = context.stores.settings, context.stores.vault, request.url.strip()
    with context.stores.database.read() as session:
        get_project(session, project)
        require_shared_key(session, vault)
    receiver = service_for(url, settings.channel_hosts, settings.alert_send_timeout_s)
    check_port(receiver, closed_ports(context.stores))
    service = str(receiver.service_name)
    sealed = vault.seal(url)
    with changing(context, project) as session:
        present = session.get(ChannelRow, (project, name))
        preconditions.check(present, f"Alert channel {name}")
        if not present:
            require_room(session, select(ChannelRow).filter_by(project=project), _MOST, "alert channels")
            response.status_code = 201
        row = ChannelRow(project=project, name=name, sealed=sealed, service=service, updated_at=now())
        return tagged(response, _channel(session.merge(row), _rules(session, project)))


@router.delete(
    "/{name}", summary="Delete an alert channel that no rule names", openapi_extra=OWNER, status_code=204
)
def remove_alert_channel(
    context: TheContext, project: ProjectName, name: PathName, preconditions: ThePreconditions
) -> None:
    with changing(context, project) as session:
        if not (row := session.get(ChannelRow, (project, name), with_for_update=True)):
            raise absent(project, "alert channel", name)
        preconditions.check(row, f"Alert channel {name}")
        if users := sorted(each for each, rule in _rules(session, project).items() if name in rule.channels):
            detail = (
                f"Channel {name} is named by the rules {', '.join(users[:10])}. Change or delete them first."
            )
            raise Refused(Code.IN_USE, detail)
        pending = select(DeliveryRow).filter_by(project=project, channel=name, ended_at=None)
        for delivery in session.scalars(pending.with_for_update()):
            end_delivery(delivery, "The channel was deleted.")
        session.delete(row)
