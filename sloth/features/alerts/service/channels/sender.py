"""One attempt to send a message, within a deadline."""

import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sloth.base.allowed_hosts import AllowedHosts
from sloth.base.errors import Code, Refused, TryAgain
from sloth.features.alerts.logic.messages import Message
from sloth.features.alerts.logic.notices import News
from sloth.features.alerts.service.channels.answers import collecting_answers, refusal_in
from sloth.features.alerts.service.channels.guard import Guard
from sloth.features.alerts.service.channels.urls import module_of
from sloth.features.network.public import ClosedPorts

if TYPE_CHECKING:
    from apprise import NotifyBase

_TYPES = {News.FIRING: "failure", News.REMINDER: "warning", News.RESOLVED: "success", News.TEST: "info"}
_CAUSES = {
    r"error=(3\d\d)\b": "The receiver answered HTTP {}, and redirects are not followed. Give the final address.",
    r"error=([1-5]\d\d)\b": "The receiver answered HTTP {}.",
    r"Connection refused": "The receiver refused the connection.",
    r"timed out": "The receiver did not answer in time.",
    r"Errno -\d\]|NameResolutionError": "The receiver's host name was not found.",
    r"CERTIFICATE_VERIFY_FAILED": "The receiver's certificate is not trusted.",
    r"SSL|STARTTLS extension": "TLS could not be set up with the receiver. Check the scheme and the port.",
    r"\((53[045]), b": "The mail server refused the login (SMTP {}).",
    r"(?:\(|refused: )([45]\d\d),? b": "The mail server refused the message (SMTP {}).",
    r"Socket Exception": "The connection to the receiver failed.",
}


def send_message(
    service: "NotifyBase",
    news: News,
    message: Message,
    hosts: AllowedHosts,
    ports: ClosedPorts,
    timeout_s: float,
) -> None:
    from apprise import NotifyFormat, NotifyType

    guard = Guard(hosts, ports)
    failures: list[str | None] = []

    def notify() -> None:
        with collecting_answers() as answers, guard.watching():
            try:
                sent = service.notify(
                    title=message.title,
                    body=message.body,
                    notify_type=NotifyType(_TYPES[news]),
                    body_format=NotifyFormat.TEXT,
                )
            except Exception:
                sent = False
        refusals = filter(None, (refusal_in(answer, module_of(service)) for answer in answers))
        failures.append(next(refusals, None if sent else _cause(guard.heard)))

    thread = threading.Thread(target=notify, name="sending", daemon=True)
    thread.start()
    thread.join(timeout_s)
    failure = failures[0] if failures else f"The receiver did not answer within {timeout_s:g} s."
    guard.close()
    if failure and guard.refused:
        raise Refused(Code.FORBIDDEN, f"The channel leads to {guard.refused}")
    if failure:
        raise TryAgain(Code.DEPENDENCY_DOWN, failure)


def _cause(heard: Sequence[str]) -> str:
    # The other lines quote the message, whose exception could be taken for the receiver's.
    complaints = "\n".join(line for line in heard if re.match("Failed|Socket Exception|SMTP recipient", line))
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, complaints):
            return cause.format(*found.groups())
    return "The service did not take the message. Check the URL's token and recipients."
