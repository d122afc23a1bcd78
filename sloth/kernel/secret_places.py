"""Says where a script has secrets, in the form that java/state/Secrets.java reads."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from sloth.flink.sql.placeholders import Values, fill_text, secret_names, unresolved
from sloth.flink.sql.script import tokens_of
from sloth.flink.sql.substitution import secrets_in_expressions


class SecretPlaces(BaseModel):
    options: dict[str, str] = {}
    literals: dict[str, str] = {}
    plain: list[str] = []
    names: dict[str, list[str]] = {}
    used: list[str] = []


def secret_places(statements: Iterable[str], values: Values) -> SecretPlaces:
    """`statements` are as written."""
    written = list(statements) if values.secrets else []
    found, plain = SecretPlaces(used=secrets_in_expressions(*written)), set()
    hidden = Values(values.variables, unresolved(values.secrets))
    for key, text in (each for sql in written for each in _literals(sql)):
        if not secret_names(text):
            plain |= set() if key else {fill_text(text, values)}
        elif key:
            found.options[f"{fill_text(key, values)}={fill_text(text, values)}"] = fill_text(text, hidden)
        else:
            filled = fill_text(text, values)
            found.literals[filled] = fill_text(text, hidden)
            found.names.setdefault(filled, []).extend(secret_names(text))
    found.plain = sorted(plain) if found.literals else []
    return found


def _literals(sql: str) -> Iterator[tuple[str | None, str]]:
    """Each with the key of the option whose value it is. The keys themselves are left out."""
    tokens = [token[0] for token in tokens_of(sql)]
    texts = [each[1:-1].replace("''", "'") if each[0] == "'" else None for each in tokens]
    for at, text in enumerate(texts):
        if tokens[at].startswith("/*+"):
            yield from _literals(tokens[at][3:-2])
        elif text is not None and not (tokens[at + 1 : at + 2] == ["="] and any(texts[at + 2 : at + 3])):
            yield texts[at - 2] if at > 1 and tokens[at - 1] == "=" else None, text
