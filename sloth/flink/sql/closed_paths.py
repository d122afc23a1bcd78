"""Keeps the options of a script's tables and catalogs away from Sloth's own files and from state storage."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from sloth.base.locations import LOCAL, Location, is_disguised
from sloth.flink.jdbc_urls import objection_to_url
from sloth.flink.sql.script import words_of

FOLDER_KEY = re.compile(r"((connector|state)\.)?path|.*(dir|directory|warehouse|location)", re.IGNORECASE)
_PATHS = ("/", "file:", "hdfs:", "s3:", "s3a:", "s3n:", "s3p:")


class ClosedPaths:
    """`real` follows the links in a local path."""

    def __init__(self, closed: Sequence[str], real: Callable[[str], str]) -> None:
        self._real = real
        self._texts = closed

    @cached_property
    def _closed(self) -> list[Location]:
        """Most scripts name no path, and need not wait for the links of thousands to be followed."""
        return [place for text in self._texts for place in self._readings(text)]

    def objection(self, options: Mapping[str, str], of_catalog: bool) -> str | None:
        """A catalog connects while a script is planned, which is on the Server. A table only when it runs."""
        for key, value in options.items():
            if of_catalog and (problem := objection_to_url(value)):
                return problem
            is_folder = bool(FOLDER_KEY.fullmatch(key))
            if not (is_folder or value.strip().lower().startswith(_PATHS)):
                continue
            if is_folder and ".." in value and is_disguised(value):
                return f"the option '{key}' has '..' in its path. Write the path in full."
            if self._is_closed(value.replace("\\", "/"), is_folder):
                return f"the option '{key}' reaches Sloth's own files or its jobs' state. Use another folder."
        return None

    def _is_closed(self, path: str, with_contents: bool) -> bool:
        # Without a scheme a path is on whichever file system is the cluster's default.
        anywhere = path.strip().startswith("/")
        return any(
            closed.leads_to(place) or (with_contents and place.leads_to(closed))
            for place in self._readings(path)
            for closed in self._closed
            if anywhere or _kind(closed) == _kind(place)
        )

    def _readings(self, text: str) -> list[Location]:
        place = Location.of(text)
        if place.scheme != LOCAL:
            return [place] if place.parts or place.host or text.endswith("/") else []
        if not text.strip().lower().startswith(("/", "file:")):
            return []
        return [place, Location.of(self._real("/" + "/".join(place.parts)))]


def options_in(statement: str, in_hint: bool = False) -> Iterator[tuple[str, str]]:
    """Each key with its value, also in hints. Raises `ValueError` at a text that only Flink's parser can read."""
    words = ["", *words_of(statement), "", ""]
    for before, word, after, value in zip(words, words[1:], words[2:], words[3:], strict=False):
        if word.startswith("/*+"):
            yield from options_in(word[3:-2], in_hint=True)
        elif word.endswith("'") and (word[0] != "'" or before.endswith(("'", "&")) or before.startswith("_")):
            raise ValueError("write each text as one plain literal, with no prefix")
        elif after == "=" and (in_hint or word.startswith("'")):
            if value.startswith("'"):
                yield word.strip("'`"), value[1:-1].replace("''", "'")
            elif FOLDER_KEY.fullmatch(word.strip("'`")):
                raise ValueError(f"write the value of {word} as one plain literal")


def _kind(place: Location) -> str:
    """HDFS has several schemes and many hosts for one file, and an object store a tree in each bucket."""
    if place.scheme == LOCAL:
        return LOCAL
    return "hdfs" if place.scheme.endswith("hdfs") or place.scheme == "viewfs" else f"//{place.host}"
