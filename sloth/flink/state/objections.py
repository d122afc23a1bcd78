"""Whether one operator may restore the state of another that has the same inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sloth.flink.state.earlier import Earlier
from sloth.flink.state.topology import Operator, Phrase, Role, Topology
from sloth.flink.state.words import change_of, difference, replacement_of

P = TypeVar("P", bound=Phrase)

_OF_VALUES = r"table\.exec\.(legacy-cast-behaviour|async-state\.enabled)"
_OF_FUNCTIONS = r"pipeline\.global-job-parameters.*"
AFFECTS_RESULTS = re.compile(rf"{_OF_VALUES}|{_OF_FUNCTIONS}|table\.exec\.(emit\..*|state\.ttl)")
_ADDS_TTL_FROM = (2, 2)
"""Before it, Flink cannot read state with a time to live as state without one, or the reverse."""


def without(these: Sequence[P], those: Sequence[P]) -> list[P]:
    digests = {each.digest for each in those}
    return [each for each in these if each.digest not in digests]


def changed_keys(
    old: Mapping[str, str], new: Mapping[str, str], pattern: str | re.Pattern[str] = ".*"
) -> list[str]:
    return sorted({key for key, _ in old.items() ^ new.items() if re.fullmatch(pattern, key)})


@dataclass(frozen=True)
class Rules:
    earlier: Earlier
    old: Topology
    new: Topology

    def objection(self, old: Operator, new: Operator) -> str | None:
        """Why it certainly may not."""
        return difference(old, new) or _of_filters(old, new) or self._of_options(old, new)

    def is_only_reworded(self, old: Operator, new: Operator) -> bool:
        """Another Flink may put the same script differently. Its place in the graph then counts, as without Sloth."""
        if self.earlier.is_same_flink or not self.earlier.is_same_script:
            return False
        places = [[part.plain_id for part in each.parts.values()] for each in (old, new)]
        has_format = old.aspects.get("format") == new.aspects.get("format")
        return places[0] == places[1] and has_format and not self._of_options(old, new)

    def doubt(self, old: Operator, new: Operator) -> str | None:
        """Why its state may mean something else, though nothing shows that it does."""
        if names := self.replaced_secrets(new):
            return f"{replacement_of(names)}, and Sloth cannot tell whether the results are the same."
        if new.role in (Role.SOURCE, Role.SINK):
            if old.topics != new.topics:
                return (
                    "Its list of topics has changed, and Sloth cannot tell whether they are the same stream."
                )
            has_moved = old.options.get("address") != new.options.get("address")
            if has_moved and (new.role is Role.SOURCE or new.has_state):
                return "Its address has changed, and Sloth cannot tell whether the same data is behind that."
        elif new.role is not Role.STATELESS:
            cause = self.unseen_change(old, new) or (self.earlier.is_edited and self.zone_change(new))
            return f"{cause}, and Sloth cannot tell whether the results are the same." if cause else None
        return None

    def replaced_secrets(self, new: Operator) -> list[str]:
        return [name for name in new.secrets if name in self.earlier.replaced_secrets]

    def unseen_change(self, old: Operator, new: Operator) -> str | None:
        """Of something that it depends on, and that is not in the plan."""
        for name in new.functions:
            if self.old.code.get(name, self.new.code.get(name)) != self.new.code.get(name):
                return f"The code of {name} has changed"
        for table, address in new.lookups.items():
            if old.lookups.get(table, address) != address:
                return f"The address of {table} has changed"
        options = f"{_OF_VALUES}|{_OF_FUNCTIONS}" if new.functions else _OF_VALUES
        keys = changed_keys(self.old.settings, self.new.settings, options)
        return f"The option {keys[0]} has changed" if keys and self.earlier.is_edited else None

    def zone_change(self, new: Operator) -> str | None:
        before, now = self.old.time_zone, self.new.time_zone
        return (
            f"The time zone was {before} and is now {now}" if new.uses_time_zone and before != now else None
        )

    def _of_options(self, old: Operator, new: Operator) -> str | None:
        expiring = [[at for at, ttl in enumerate(each.ttls_ms) if ttl] for each in (old, new)]
        if expiring[0] != expiring[1] and self.earlier.flink < _ADDS_TTL_FROM:
            return "Its time to live is turned on or off, which changes the format of its state before Flink 2.2."
        if (change := self.zone_change(new)) and self.old.names_its_zone and self.new.names_its_zone:
            return f"{change}, and its results depend on that."
        return None


def _of_filters(old: Operator, new: Operator) -> str | None:
    added, removed = without(new.filters, old.filters), without(old.filters, new.filters)
    # A key that a new filter leaves out is never heard of again, so its state does no harm.
    unmatched = (*removed, *(each for each in added if not each.on_keys))
    if any(each.on_changelog for each in unmatched) and not new.belongs_to_a_sink:
        return (
            f"Its input has updates, and the filter before it {change_of(added, removed)}. Retractions would "
            "no longer match the rows that it has stored."
        )
    now, before = without(new.conditions, old.conditions), without(old.conditions, new.conditions)
    return (
        f"Its condition {change_of(now, before)}." if now and before and new.kind.endswith("Join") else None
    )
