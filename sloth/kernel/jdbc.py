"""Reads a table's columns from a database's own catalog. It sends no SQL of the user's, and reads no row."""

import difflib
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from sloth.base.errors import Code, Refused
from sloth.flink.causes import sentence
from sloth.kernel.jvm import Java, JavaError, causes_of, context_loader, java, java_thread
from sloth.kernel_client.messages import JdbcColumn, JdbcTable, ReadJdbcTable

TIMEOUT_S = 10

_GIVE_UP_S = TIMEOUT_S + 2
# JDBC's own login timeout is one for the whole JVM, and drivers differ in their units.
_TIMEOUTS = {
    "postgresql": {"connectTimeout": _GIVE_UP_S, "socketTimeout": _GIVE_UP_S},
    "mysql": {"connectTimeout": _GIVE_UP_S * 1000, "socketTimeout": _GIVE_UP_S * 1000},
    "sqlserver": {"loginTimeout": _GIVE_UP_S, "socketTimeout": _GIVE_UP_S * 1000},
    "oracle": {"oracle.net.CONNECT_TIMEOUT": _GIVE_UP_S * 1000, "oracle.jdbc.ReadTimeout": _GIVE_UP_S * 1000},
}
_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\]|[^."`\[]+'
_DISTINCT = 2001
_TABLES_SEARCHED = 5000

_loaders: dict[tuple[str, ...], Java] = {}


def read_table(request: ReadJdbcTable) -> JdbcTable:
    """Answers in time whatever the driver does, so that the answer can name the cause."""
    answer: Future[JdbcTable] = Future()
    threading.Thread(target=_answer, args=[request, answer], name="jdbc", daemon=True).start()
    try:
        return answer.result(TIMEOUT_S)
    except TimeoutError:
        raise _failed(
            f"The database did not answer in {TIMEOUT_S} s. Check the URL's host and port, and that Sloth's "
            "Servers can reach them."
        ) from None


def _failed(detail: str) -> Refused:
    return Refused(Code.JDBC_FAILED, detail)


def _answer(request: ReadJdbcTable, answer: Future[JdbcTable]) -> None:
    with java_thread():
        try:
            loader = _loader(request)
            with context_loader(loader), closing(_connect(request, loader)) as connection:
                table = _table(connection, request.table)
            answer.set_result(table)
        except JavaError as error:
            answer.set_exception(_failed(_explained(error)))
        except Exception as error:
            answer.set_exception(error)


def _explained(error: Java) -> str:
    causes = causes_of(error)
    text = " ".join(dict.fromkeys(str(cause.getMessage() or cause) for cause in (causes[0], causes[-1])))
    return f"The database cannot be read: {sentence(text)} Check the URL, the username and the password."


def _loader(request: ReadJdbcTable) -> Java:
    """Kept, because a driver registers itself with the JVM and so can never be unloaded."""
    paths = tuple(library.path for library in request.libraries)
    if paths not in _loaders:
        urls = [java("java.net.URL")(Path(path).as_uri()) for path in paths]
        system = java("java.lang.ClassLoader").getSystemClassLoader()
        _loaders[paths] = java("java.net.URLClassLoader")(java("java.net.URL")[:](urls), system)
    return _loaders[paths]


def _connect(request: ReadJdbcTable, loader: Java) -> Java:
    scheme = request.url.removeprefix("jdbc:").partition(":")[0]
    properties = java("java.util.Properties")()
    for key, value in {
        **_TIMEOUTS.get(scheme, {}),
        "user": request.username,
        # Without one, PostgreSQL's driver would take the Server's own from ~/.pgpass.
        "password": request.password or ("" if scheme == "postgresql" else None),
    }.items():
        if value is not None:
            properties.setProperty(key, str(value))
    # DriverManager hands out only the drivers that its caller's class loader can see.
    for driver in java("java.util.ServiceLoader").load(java("java.sql.Driver").class_, loader):
        if driver.acceptsURL(request.url):
            connection = driver.connect(request.url, properties)
            with suppress(JavaError):
                pool = java("java.util.concurrent.ForkJoinPool").commonPool()
                connection.setNetworkTimeout(pool, _GIVE_UP_S * 1000)
            return connection
    raise _failed(
        "No JDBC driver takes this URL. Write it like jdbc:postgresql://host:5432/database. For a database "
        "whose driver Sloth does not supply, upload the driver's jar and name it in libraries."
    )


def _table(connection: Java, written: str) -> JdbcTable:
    metadata = connection.getMetaData()
    catalog, schema, name = _place(connection, metadata, written)
    escape = metadata.getSearchStringEscape() or ""
    patterns = [part and re.sub(r"[_%\\]", lambda sign: escape + sign[0], part) for part in (schema, name)]
    columns = [_column(row) for row in _rows(metadata.getColumns(catalog, *patterns, "%"))]
    if not columns:
        raise _failed(
            f"The database has no table {written} that this user can see. "
            + (_suggestion(metadata, catalog, name) or "Check its name, its schema and the URL's database.")
        )
    key = {
        int(row.getInt("KEY_SEQ")): str(row.getString("COLUMN_NAME"))
        for row in _rows(metadata.getPrimaryKeys(catalog, schema, name))
    }
    return JdbcTable(columns=columns, primary_key=[key[place] for place in sorted(key)])


def _place(connection: Java, metadata: Java, written: str) -> tuple[str | None, str | None, str]:
    """The catalog, schema and table that the database takes this name for."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", written):
        raise _failed(
            f'{written} is not the name of a table. Write it like orders, sales.orders or "Orders".'
        )
    *outer, name = (_stored(metadata, part) for part in re.findall(_PART, written))
    schema = None
    if metadata.supportsSchemasInTableDefinitions():
        schema = outer.pop() if outer else connection.getSchema()
    return outer.pop() if outer else connection.getCatalog(), schema, name


def _stored(metadata: Java, part: str) -> str:
    if part[0] in '"`[':
        return part[1:-1].replace(part[-1] * 2, part[-1])
    if metadata.storesLowerCaseIdentifiers():
        return part.lower()
    return part.upper() if metadata.storesUpperCaseIdentifiers() else part


def _rows(results: Java) -> Iterator[Java]:
    """Closing the connection closes them."""
    while results.next():
        yield results


def _column(row: Java) -> JdbcColumn:
    jdbc_type = int(row.getInt("DATA_TYPE"))
    return JdbcColumn(
        name=row.getString("COLUMN_NAME"),
        # A domain is read as the type that it is made from.
        jdbc_type=int(row.getInt("SOURCE_DATA_TYPE")) if jdbc_type == _DISTINCT else jdbc_type,
        type_name=row.getString("TYPE_NAME") or "",
        precision=int(row.getInt("COLUMN_SIZE")),
        scale=int(row.getInt("DECIMAL_DIGITS")),
        nullable=int(row.getInt("NULLABLE")) != 0,
        comment=row.getString("REMARKS") or None,
    )


def _suggestion(metadata: Java, catalog: str | None, name: str) -> str | None:
    kinds = java("java.lang.String")[:](["TABLE", "VIEW", "PARTITIONED TABLE", "MATERIALIZED VIEW"])
    tables = {
        str(row.getString("TABLE_NAME")).lower(): (row.getString("TABLE_SCHEM"), row.getString("TABLE_NAME"))
        for row in islice(_rows(metadata.getTables(catalog, None, "%", kinds)), _TABLES_SEARCHED)
    }
    for close in difflib.get_close_matches(name.lower()[:128], tables, n=1, cutoff=0.8):
        quote = metadata.getIdentifierQuoteString()
        parts = [
            part if re.fullmatch(r"\w+", part) and _stored(metadata, part) == part else quote + part + quote
            for part in filter(None, tables[close])
        ]
        return f"Did you mean {'.'.join(parts)}?"
    return None
