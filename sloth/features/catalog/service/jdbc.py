"""Asks a Kernel for a database's table. Passwords go to the Kernel, and into no answer."""

from dataclasses import replace

from sloth.api.catalog import DdlRequest, JdbcSource
from sloth.api.sql import Script
from sloth.base.errors import Code, Refused, SlothError
from sloth.base.masking import masked
from sloth.connectors.needed import jdbc_scheme
from sloth.features.catalog.logic.ddl import Draft, passwords_in, refuse_passwords_in_urls
from sloth.features.catalog.logic.jdbc_types import draft_from_jdbc
from sloth.features.catalog.tables import VariableRow
from sloth.features.connectors.public import jdbc_driver_jars
from sloth.features.sql.public import resolve_script
from sloth.flink.jdbc_urls import objection_to_url
from sloth.flink.sql.placeholders import PLACEHOLDER, Values, fill_text, secret_names, variable_names
from sloth.jobs.projects.roles import Principal, ProjectRole
from sloth.jobs.projects.secret_hosts import jdbc_addresses, require_allowed
from sloth.jobs.projects.secrets import hosts_of, revealed
from sloth.kernel_client.messages import JdbcTable, ReadJdbcTable
from sloth.kernel_client.planners import Purpose
from sloth.web.context import Context


def draft_from_database(
    context: Context, principal: Principal, project: str, request: DdlRequest, source: JdbcSource
) -> Draft:
    options = {"connector": "jdbc", "url": source.url, "table-name": source.table}
    if source.username or source.password:
        # The connector takes both or neither.
        options |= {"username": source.username or "", "password": source.password or ""}
    options |= request.options
    refuse_passwords_in_urls({"jdbc.url": source.url} | request.options)
    values = _values(context, project, source)
    if values.secrets and request.libraries and not principal.may(ProjectRole.OPERATOR, project):
        raise Refused(
            Code.FORBIDDEN,
            "An uploaded driver could send a secret anywhere, so only an operator can use the two together. Ask "
            "one, type the password instead, or have an administrator add the driver with `sloth connector put`.",
        )
    url = fill_text(source.url, values)
    call = ReadJdbcTable(
        url=url,
        table=fill_text(source.table, values),
        username=source.username and fill_text(source.username, values),
        password=source.password and fill_text(source.password, values),
        libraries=[],
    )
    try:
        if objection := objection_to_url(url):
            raise Refused(Code.INVALID_REQUEST, f"jdbc.url: {objection}")
        _require_hosts(context, project, source, url)
        table = _read(context, project, request, call, bool(values.secrets))
    except SlothError as error:
        hidden = [*values.secrets.values(), *passwords_in(url), call.password or ""]
        raise type(error)(error.code, masked(error.detail, hidden)) from None
    draft = draft_from_jdbc(table, jdbc_scheme(url), options)
    if secret_names(source.url) and not jdbc_scheme(source.url) and "driver" not in options:
        advice = (
            "The URL is inside a secret. Add the option 'driver', so that Sloth sees which jars to supply."
        )
        return replace(draft, warnings=[advice, *draft.warnings])
    return draft


def _values(context: Context, project: str, source: JdbcSource) -> Values:
    texts = [source.url, source.table, source.username or "", source.password or ""]
    with context.stores.database.read() as session:
        variables = [session.get(VariableRow, (project, name)) for name in variable_names(*texts)]
        return Values(
            variables={row.name: row.value for row in variables if row},
            secrets=revealed(session, context.stores.vault, project, secret_names(*texts)),
        )


def _require_hosts(context: Context, project: str, source: JdbcSource, url: str) -> None:
    """A secret that is the whole URL names its own host, which its owner has thereby chosen."""
    texts = [source.table, source.username or "", source.password or ""]
    texts += [] if PLACEHOLDER.fullmatch(source.url) else [source.url]
    with context.stores.database.read() as session:
        hosts = hosts_of(session, project, secret_names(*texts))
    require_allowed(hosts, jdbc_addresses(url))


def _read(
    context: Context, project: str, request: DdlRequest, call: ReadJdbcTable, has_secret: bool
) -> JdbcTable:
    resolved = resolve_script(
        context, project, Script(sql="", flink=request.flink, libraries=request.libraries)
    )
    libraries = [*resolved.libraries, *jdbc_driver_jars(context, call.url)]
    purpose = Purpose.START if has_secret else Purpose.CHECK
    return context.planners.call(
        project, purpose, resolved.runtime, call.model_copy(update={"libraries": libraries})
    )
