"""Delivering one message to one channel, on a Worker.

A message is sent at least once: if a Worker dies between sending and recording, its claim runs out and another sends.
"""

import threading
import time

import structlog

from sloth.base.errors import Code, Refused, SlothError, TryAgain
from sloth.features.alerts.logic.messages import Message
from sloth.features.alerts.service.channels.rate_limit import Pace, pace_of
from sloth.features.alerts.service.channels.sender import send_message
from sloth.features.alerts.service.channels.urls import load_services, service_for
from sloth.features.alerts.service.deliveries import claim, put_off, record_attempt
from sloth.features.alerts.tables import DeliveryRow
from sloth.features.network.public import closed_ports
from sloth.jobs.stores import Stores

log = structlog.get_logger()

_CLAIM_MARGIN_S = 10
_LONGEST_PAUSE_S = 5
_NO_KEY = (
    "The Worker cannot decrypt the channel's URL. Give it the Servers' secret_key, or set the URL again."
)


def get_ready() -> None:
    """Otherwise the first alert would wait for Apprise to load."""
    threading.Thread(target=load_services, name="loading Apprise", daemon=True).start()


def deliver(stores: Stores, delivery_id: str) -> None:
    with stores.database.write() as session:
        claimed = claim(session, delivery_id, stores.settings.alert_send_timeout_s + _CLAIM_MARGIN_S)
    if claimed:
        # Not on one of Celery's few threads, which receivers that hang would use up.
        row, channel = claimed
        threading.Thread(
            target=_attempt, args=(stores, row, channel.sealed), name="delivery", daemon=True
        ).start()


def _await_turn(stores: Stores, pace: Pace) -> bool:
    """False if other channels of the same robot keep it busy for longer than the claim allows."""
    deadline = time.monotonic() + _LONGEST_PAUSE_S
    while wait_s := stores.bus.take_turn(pace.robot, pace.gap_s):
        if time.monotonic() + wait_s > deadline:
            return False
        time.sleep(wait_s)
    return True


def _send(stores: Stores, row: DeliveryRow, sealed: str) -> bool:
    """False if it is not the message's turn."""
    hosts, timeout_s = stores.settings.channel_hosts, stores.settings.alert_send_timeout_s
    if not stores.vault.opens(sealed):
        raise TryAgain(Code.SECRET_UNREADABLE, _NO_KEY)
    service, ports = service_for(stores.vault.open(sealed), hosts, timeout_s), closed_ports(stores)
    if (pace := pace_of(service)) and not _await_turn(stores, pace):
        return False
    send_message(service, row.kind, Message(row.title, row.body), hosts, ports, timeout_s)
    return True


def _attempt(stores: Stores, row: DeliveryRow, sealed: str) -> None:
    attempted, failure = True, None
    try:
        attempted = _send(stores, row, sealed)
    except SlothError as error:
        failure = error
        log.warning("a delivery failed", project=row.project, channel=row.channel, cause=error.detail)
    try:
        with stores.database.write() as session:
            if attempted:
                record_attempt(
                    session, row, failure.detail if failure else None, isinstance(failure, Refused)
                )
            else:
                put_off(session, row)
    except TryAgain as outage:
        log.warning("a delivery was not recorded, and will be made again", cause=outage.detail)
    # The channel is free for its next message.
    stores.bus.announce()
