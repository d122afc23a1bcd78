"""Pairs each operator of a new plan with the one of the old plan whose state means the same to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from sloth.flink.state.topology import Operator, Phrase, Role, Topology
from sloth.flink.state.words import change_of, difference, name_of, title_of

P = TypeVar("P", bound=Phrase)

_ADDRESS = re.compile(r"(.*[.-])?(servers|url|uri|hosts?|hostname|port|endpoint|quorum|(fe)?nodes|masters)")
_ADDS_TTL_FROM = (2, 2)
"""Before it, Flink cannot read state with a time to live as state without one, or the reverse."""


@dataclass
class Matching:
    """Everything is by the new operator's key."""

    same: dict[str, Operator] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why one of those may mean something else after all."""
    changed: dict[str, tuple[Operator, str]] = field(default_factory=dict)
    """What it takes the place of, and why it cannot have that state."""


def match(old: Topology, new: Topology, flink: tuple[int, ...]) -> Matching:
    """`flink` is the release that the new plan runs on."""
    return _Matcher(old, new, flink).result()


def without(these: Sequence[P], those: Sequence[P]) -> list[P]:
    digests = {each.digest for each in those}
    return [each for each in these if each.digest not in digests]


def changed_options(old: Operator, new: Operator, pattern: re.Pattern[str]) -> list[str]:
    keys = {key for key, _ in old.options.items() ^ new.options.items()}
    return sorted(filter(pattern.fullmatch, keys))


def _shared(old: Operator, new: Operator) -> int:
    return len(set(old.targets) & set(new.targets))


def _distance(old: Operator, new: Operator) -> int:
    before, now = [*old.filters, *old.conditions], [*new.filters, *new.conditions]
    return len(without(before, now)) + len(without(now, before))


def _readers(topology: Topology) -> dict[str, set[str]]:
    readers: dict[str, set[str]] = defaultdict(set)
    for operator in topology.operators:
        for key in operator.inputs:
            readers[key].add(operator.meaning)
    return readers


class _Matcher:
    def __init__(self, old: Topology, new: Topology, flink: tuple[int, ...]) -> None:
        self._old, self._new, self._flink = old, new, flink
        self._new_operators = {operator.key: operator for operator in new.operators}
        self._new_meanings = {operator.meaning for operator in new.operators}
        self._free = {operator.key: operator for operator in old.operators}
        self._found = Matching()

    def result(self) -> Matching:
        self._match_sources()
        by_inputs: dict[tuple[str, ...], list[Operator]] = defaultdict(list)
        for operator in self._old.operators:
            by_inputs[operator.kind, *operator.inputs].append(operator)
        for operator in self._of(Role.STATEFUL, Role.BUFFER, Role.STATELESS):
            inputs = self._old_inputs(operator)
            like = by_inputs.get((operator.kind, *inputs), []) if inputs is not None else []
            self._match_step(operator, [each for each in like if each.key in self._free])
        self._pair(self._of(Role.SINK), lambda old, new: old.meaning == new.meaning, self._likeness_of_sinks)
        self._explain_the_rest()
        return self._found

    def _of(self, *roles: Role) -> list[Operator]:
        return [
            each for each in self._new.operators if each.role in roles and each.key not in self._found.same
        ]

    def _old_inputs(self, operator: Operator) -> list[str] | None:
        same = self._found.same
        return [same[key].key for key in operator.inputs] if same.keys() >= set(operator.inputs) else None

    def _take(self, old: Operator, new: Operator) -> None:
        self._found.same[new.key] = self._free.pop(old.key)
        if doubt := self._doubt(old, new):
            self._found.doubts[new.key] = doubt

    def _pair(
        self,
        operators: Iterable[Operator],
        fits: Callable[[Operator, Operator], bool],
        likeness: Callable[[Operator, Operator], tuple[int, ...]],
    ) -> None:
        """The likeliest pairs come first, so the order of the INSERTs decides nothing."""
        pairs = [
            (old, new)
            for new in operators
            for old in self._free.values()
            if old.role is new.role and fits(old, new)
        ]
        for old, new in sorted(pairs, key=lambda pair: (likeness(*pair), pair[1].key), reverse=True):
            if old.key in self._free and new.key not in self._found.same:
                self._take(old, new)

    def _match_sources(self) -> None:
        before, now = _readers(self._old), _readers(self._new)

        def likeness(old: Operator, new: Operator) -> tuple[int, ...]:
            return len(before[old.key] & now[new.key]), _shared(old, new), old.key == new.key

        def is_successor(old: Operator, new: Operator) -> bool:
            if old.meaning in self._new_meanings or old.connector != new.connector or not _shared(old, new):
                return False
            is_renamed = bool(old.options) and old.options == new.options
            return is_renamed or bool(set(old.topics) & set(new.topics))

        self._pair(self._of(Role.SOURCE), lambda old, new: old.meaning == new.meaning, likeness)
        self._pair(self._of(Role.SOURCE), is_successor, likeness)

    def _likeness_of_sinks(self, old: Operator, new: Operator) -> tuple[int, ...]:
        return old.inputs == self._old_inputs(new), -_distance(old, new), not difference(old, new)

    def _match_step(self, new: Operator, like: list[Operator]) -> None:
        """`like` are of its kind, and have the inputs whose state its own inputs restore."""
        # One that the new plan has unchanged belongs to that.
        like = [old for old in like if old.meaning == new.meaning or old.meaning not in self._new_meanings]
        if new.role is Role.STATELESS:
            # It has no state, but a snapshot says whether it had finished, and may hold the rows before it.
            fitting = [old for old in like if old.meaning == new.meaning or _shared(old, new)]
        else:
            fitting = [old for old in like if not self._objection(old, new)]
            # With another filter it is the same step only if it is part of the same INSERT.
            fitting = [old for old in fitting if not _distance(old, new) or _shared(old, new)]
        fitting.sort(key=lambda old: (_distance(old, new), old.key != new.key, -_shared(old, new)))
        distances = [_distance(old, new) for old in fitting[:2]]
        if fitting and not (len(distances) == 2 and distances[0] == distances[1] > 0):
            self._take(fitting[0], new)

    def _objection(self, old: Operator, new: Operator) -> str | None:
        if found := difference(old, new):
            return found
        added, removed = without(new.filters, old.filters), without(old.filters, new.filters)
        # A key that a new filter leaves out is never heard of again, so its state does no harm.
        unmatched = (*removed, *(each for each in added if not each.on_keys))
        if any(each.on_changelog for each in unmatched) and not new.belongs_to_a_sink:
            return (
                f"Its input has updates, and the filter before it {change_of(added, removed)}. Retractions would "
                "no longer match the rows that it has stored."
            )
        now, before = without(new.conditions, old.conditions), without(old.conditions, new.conditions)
        if now and before:
            return f"Its condition {change_of(now, before)}."
        if old.has_ttl != new.has_ttl and self._flink < _ADDS_TTL_FROM:
            return "Its time to live is turned on or off, which changes the format of its state before Flink 2.2."
        zones = self._old.time_zone, self._new.time_zone
        if new.uses_time_zone and all(zones) and zones[0] != zones[1]:
            return f"It depends on the time zone, which was {zones[0]} and is now {zones[1]}."
        return None

    def _doubt(self, old: Operator, new: Operator) -> str | None:
        if new.role is Role.SOURCE:
            if old.topics != new.topics:
                return (
                    "Its list of topics has changed, and Sloth cannot tell whether they are the same stream."
                )
            if keys := changed_options(old, new, _ADDRESS):
                return (
                    f"Its {keys[0]} has changed, and Sloth cannot tell whether the same data is behind that."
                )
        elif new.role in (Role.STATEFUL, Role.BUFFER):
            for name in new.functions:
                if self._old.code.get(name, self._new.code.get(name)) != self._new.code.get(name):
                    return f"The code of {name} has changed, and Sloth cannot tell whether it gives the same results."
            for key in new.inputs:
                if key in self._found.doubts:
                    return f"It reads from {name_of(self._new_operators[key])}, of which Sloth is not sure."
        return None

    def _explain_the_rest(self) -> None:
        """An operator without a match is `changed` if one like it is gone from the same INSERT."""
        for new in self._of(Role.SOURCE, Role.STATEFUL, Role.BUFFER):
            like = [
                old for old in self._free.values() if title_of(old) == title_of(new) and _shared(old, new)
            ]
            like = [old for old in like if old.role is new.role]
            if old := max(like, key=lambda old: _likeness(old, new), default=None):
                self._found.changed[new.key] = self._free.pop(old.key), self._why_changed(old, new)
            elif old := self._shared_before(new):
                why = "Another INSERT shared it and keeps its state, which Flink can restore only once."
                self._found.changed[new.key] = old, self._objection(old, new) or why

    def _shared_before(self, new: Operator) -> Operator | None:
        """The operator that did this one's work for its INSERT, if that now works only for others."""
        successors = self._found.same | {key: old for key, (old, _) in self._found.changed.items()}
        for key, old in successors.items():
            left = set(old.targets) - set(self._new_operators[key].targets)
            is_like = (
                old.meaning == new.meaning if new.role is Role.SOURCE else title_of(old) == title_of(new)
            )
            if old.role is new.role and is_like and left & set(new.targets):
                return old
        return None

    def _why_changed(self, old: Operator, new: Operator) -> str:
        if objection := self._objection(old, new):
            return objection
        for key in new.inputs:
            if key not in self._found.same:
                return f"It reads from {name_of(self._new_operators[key])}, which does not keep its state."
        if self._old_inputs(new) != old.inputs:
            return "It reads from other operators than before."
        return "Its filter has changed, and Sloth cannot tell which of several like it was its own."


def _likeness(old: Operator, new: Operator) -> int:
    return sum(
        phrase.text == new.aspects[name].text for name, phrase in old.aspects.items() if name in new.aspects
    )
