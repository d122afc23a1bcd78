"""Pairs each operator of a new plan with the one of the old plan whose state means the same to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sloth.flink.state.objections import Rules, without
from sloth.flink.state.topology import Operator, Role, Topology
from sloth.flink.state.words import difference, name_of, title_of


@dataclass
class Matching:
    """Everything is by the new operator's key."""

    same: dict[str, Operator] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why one of those may mean something else after all."""
    changed: dict[str, tuple[Operator, str]] = field(default_factory=dict)
    """What it takes the place of, and why it cannot have that state."""


def match(rules: Rules) -> Matching:
    return _Matcher(rules).result()


def _shared(old: Operator, new: Operator) -> int:
    return len(set(old.targets) & set(new.targets))


def _has_address_of(old: Operator, new: Operator) -> bool:
    return old.options.get("address") == new.options.get("address")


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
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._old, self._new = old, new = rules.old, rules.new
        self._new_operators = {operator.key: operator for operator in new.operators}
        self._by_meaning: dict[str, list[Operator]] = defaultdict(list)
        for operator in new.operators:
            self._by_meaning[operator.meaning].append(operator)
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
        unsure = [self._new_operators[key] for key in new.inputs if key in self._found.doubts]
        doubt = self._rules.doubt(old, new)
        if not doubt and unsure and new.role in (Role.STATEFUL, Role.BUFFER):
            doubt = f"It reads from {name_of(unsure[0])}, of which Sloth is not sure."
        if doubt:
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
            readers = len(before[old.key] & now[new.key])
            return _has_address_of(old, new), readers, _shared(old, new), old.key == new.key

        def is_successor(old: Operator, new: Operator) -> bool:
            if old.meaning in self._by_meaning or old.connector != new.connector or not _shared(old, new):
                return False
            is_renamed = "connector" in old.options and old.options == new.options
            return is_renamed or bool(set(old.topics) & set(new.topics))

        self._pair(self._of(Role.SOURCE), lambda old, new: old.meaning == new.meaning, likeness)
        self._pair(self._of(Role.SOURCE), is_successor, likeness)

    def _likeness_of_sinks(self, old: Operator, new: Operator) -> tuple[int, ...]:
        return (
            _has_address_of(old, new),
            old.inputs == self._old_inputs(new),
            -_distance(old, new),
            not difference(old, new),
        )

    def _match_step(self, new: Operator, like: list[Operator]) -> None:
        """`like` are of its kind, and have the inputs whose state its own inputs restore."""
        like = [old for old in like if not self._is_anothers(old, new)]
        if new.role is Role.STATELESS:
            # It has no state, but a snapshot says whether it had finished, and may hold the rows before it.
            fitting = [old for old in like if old.meaning == new.meaning or _shared(old, new)]
        else:
            fitting = [old for old in like if not self._rules.objection(old, new)]
            # With another filter it is the same step only if it is part of the same INSERT.
            fitting = [old for old in fitting if not _distance(old, new) or _shared(old, new)]
        fitting.sort(key=lambda old: (_distance(old, new), old.key != new.key, -_shared(old, new)))
        distances = [_distance(old, new) for old in fitting[:2]]
        if fitting and not (len(distances) == 2 and distances[0] == distances[1] > 0):
            self._take(fitting[0], new)
        elif reworded := next((old for old in like if self._rules.is_only_reworded(old, new)), None):
            self._take(reworded, new)

    def _is_anothers(self, old: Operator, new: Operator) -> bool:
        """If the new plan has it unchanged, that has the first claim, and among twins that of its own INSERT."""
        twins = self._by_meaning.get(old.meaning, [])
        if old.meaning != new.meaning:
            return any(_shared(old, twin) or not _shared(old, new) for twin in twins)
        waiting = (twin for twin in twins if twin.key not in self._found.same)
        return any(_shared(old, twin) > _shared(old, new) for twin in waiting)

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
                self._found.changed[new.key] = old, self._rules.objection(old, new) or why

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
        if objection := self._rules.objection(old, new):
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
