"""From a channel's URL to Apprise's object for it, if it is one that Sloth lets a project's owner use."""

import re
import sys
import threading
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from sloth.base.allowed_hosts import AllowedHosts
from sloth.base.errors import Code, Refused
from sloth.features.alerts.service.channels.guard import closed_port, keep_libraries_quiet
from sloth.features.network.public import ClosedPorts

if TYPE_CHECKING:
    from apprise import NotifyBase

_FILE_OPTIONS = ("keyfile", "subfile", "attach", "pgp", "pgppub", "pgpprv", "pgpkey", "wkd")
_SLOTHS_OPTIONS = ("redirect", "retry", "wait", "optional", "cto", "rto")
_NOT_OFFERED = ("fcm", "vapid", "ipp", "nostr", "deltachat")
"""They speak HTTP or SMTP, and also read key files, print, or connect in ways of their own."""
_NOT_ENDPOINTS = re.compile("service|setup|image|icon|avatar|app_url")
_EXAMPLE = "such as jsons://host/path for a webhook, or mailtos://user:password@host?to=address"

_loading = threading.Lock()


def load_services() -> None:
    with _loading:
        keep_libraries_quiet()
        from apprise.manager_plugins import NotificationManager

        manager: Any = NotificationManager
        manager().schemas()


def _refused(cause: str) -> Refused:
    return Refused(Code.INVALID_REQUEST, f"The channel's URL {cause}")


def service_for(url: str, hosts: AllowedHosts, timeout_s: float) -> "NotifyBase":
    """It opens no connection and reads no file."""
    load_services()
    from apprise import Apprise, AppriseAsset, plugins
    from apprise.manager_plugins import NotificationManager

    library: Any = plugins
    manager: Any = NotificationManager
    try:
        parts = library.url_to_dict(url)
        kind = manager()[parts["schema"]]
    except Exception:
        raise _refused(f"is not one that Apprise knows. Write one {_EXAMPLE}.") from None
    _check_kind(kind, {str(option).lower() for option in parts.get("qsd") or ()})
    asset = AppriseAsset(
        app_id="Sloth",
        app_desc="Sloth",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
        pgp_autogen=False,
        pem_autogen=False,
    )
    try:
        parts = {"overflow": "truncate", **parts, "cto": timeout_s, "rto": timeout_s}
        service = Apprise.instantiate(parts, asset, suppress_exceptions=False)
    except Exception:
        service = None
    if service is None:
        raise _refused(
            f"lacks a part that {kind.service_name} needs, or has a wrong one. See Apprise's page on it."
        )
    _check_hosts(service, hosts)
    if module_of(service) == "dingtalk":
        _sign_plainly(service)
    return service


def module_of(service: "NotifyBase") -> str:
    return type(service).__module__.rpartition(".")[2]


def _sign_plainly(service: Any) -> None:
    """Apprise quotes DingTalk's signature, and requests quotes it again."""
    quoted = service.get_signature
    service.get_signature = lambda: tuple(map(unquote, quoted()))


def check_port(service: "NotifyBase", ports: ClosedPorts) -> None:
    """An early word for the user, as with the hosts. It may look up the URL's host."""
    port = service.port or (443 if service.secure else 80)
    if (host := _own_host(service)) and (listener := ports.listener_at(host, port)):
        raise _refused(f"leads to {closed_port(listener)}")


def _own_host(service: Any) -> str | None:
    return getattr(service, "smtp_host", None) or (
        service.host if "host" in service.template_tokens else None
    )


def _check_kind(kind: Any, options: set[str]) -> None:
    modules = [
        vars(sys.modules[base.__module__])
        for base in kind.__mro__
        if base.__module__ != "apprise.plugins.base"
    ]
    names = [base.__module__.split(".") for base in kind.__mro__]
    over_http = any("requests" in module for module in modules)
    by_mail = any(name[:3] == ["apprise", "plugins", "email"] for name in names)
    if not (over_http or by_mail) or any(part in _NOT_OFFERED for name in names for part in name):
        raise _refused(
            f"is for {kind.service_name}, which is not offered. "
            "Use a service that is reached by HTTP or SMTP and needs nothing from the Worker's host."
        )
    # For some services a template is a name on their side, and for the others a file.
    takes_files = any("AppriseAttachment" in module for module in modules)
    for option in (*_FILE_OPTIONS, *(["template"] if takes_files else [])):
        if option in options:
            raise _refused(f"has the option {option}, which would read or fetch a file. Leave it out.")
    for option in _SLOTHS_OPTIONS:
        if option in options:
            raise _refused(
                f"has the option {option}, but Sloth sets timeouts, retries and redirects. Leave it out."
            )


def _check_hosts(service: Any, hosts: AllowedHosts) -> None:
    """An early word for the user. What holds is the guard, which sees the connection itself."""
    own = _own_host(service)
    fixed = sorted(
        {
            found[1]
            for name in dir(type(service))
            if "url" in name
            and not _NOT_ENDPOINTS.search(name)
            and isinstance(value := getattr(type(service), name), str)
            and (found := re.match(r"https://([\w.-]+)(?:/|$)", value))
        }
    )
    candidates = [own, *fixed] if own else fixed
    if candidates and not any(map(hosts.allows, candidates)):
        # The user's own host is a part of the secret.
        which = "a host" if own else f"{fixed[0]}, a host"
        raise _refused(
            f"leads to {which} that is not allowed. An operator can add it to alert_allowed_hosts."
        )
