"""Finds the line of SQL that an operator comes from. Flink's plan has no places, so this goes by the words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sloth.flink.sql.references import References, references
from sloth.flink.sql.script import tokens_of
from sloth.flink.state.topology import Operator, Role
from sloth.kernel.description import Step

_RANKING = ("ROW_NUMBER", "RANK", "DENSE_RANK")
_KEYWORDS = {
    "OverAggregate": ("OVER",),
    "Aggregate": ("GROUP", "DISTINCT", "UNION", "COUNT", "SUM", "MIN", "MAX", "AVG"),
    "Join": ("JOIN", "EXISTS", "INTERSECT", "EXCEPT", "IN"),
    "Rank": _RANKING,
    "Deduplicate": _RANKING,
    "Match": ("MATCH_RECOGNIZE",),
    "Limit": ("LIMIT", "FETCH"),
    "Sort": ("ORDER",),
    "WindowTableFunction": ("SESSION",),
}
"""By the end of an operator's kind. The first of each is the likeliest."""
_ALL_KEYWORDS = {keyword for keywords in _KEYWORDS.values() for keyword in keywords}
_CLAUSE_WORDS = 24
_MAX_INSERTS = 20
"""Flink 2 makes one sink of all the INSERTs into a table, and any of them may hold the operator."""


@dataclass(eq=False)
class _Mention:
    keyword: str
    line: int
    query: set[str]
    """The words of its SELECT, without those of the SELECTs in that."""
    clause: set[str] = field(default_factory=set)


class Lines:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._mentions: dict[int, list[_Mention]] = {}
        self._taken: set[_Mention] = set()
        self._known: dict[str, int] = {}

    def of(self, operator: Operator) -> int:
        """Ask for each operator after its inputs."""
        line = self._known[operator.key] = self._find(operator)
        return line

    def _find(self, operator: Operator) -> int:
        first = self._steps[operator.steps[0] if operator.steps else -1]
        if operator.role is Role.SOURCE:
            return (
                self._steps[self._defining[operator.name]].line
                if operator.name in self._defining
                else first.line
            )
        if operator.kind == "ChangelogNormalize":
            return self._known[operator.inputs[0]]
        keywords = next((words for end, words in _KEYWORDS.items() if operator.kind.endswith(end)), ())
        if operator.role is Role.STATELESS or not keywords:
            return first.line
        texts = " ".join(phrase.text for name, phrase in operator.aspects.items() if "columns" not in name)
        own = set(re.findall(r"\w+", texts.upper()))
        columns = {word.upper() for word in operator.words}

        def likeness(mention: _Mention) -> tuple[object, ...]:
            shared = len(own & mention.clause) + len(own & mention.query) + len(columns & mention.query)
            return mention not in self._taken, keywords[0] == mention.keyword or keywords is _RANKING, shared

        mentions = (
            m for step in self._read_by(operator.steps[:_MAX_INSERTS]) for m in self._mentions_in(step)
        )
        if best := max((each for each in mentions if each.keyword in keywords), key=likeness, default=None):
            self._taken.add(best)
        return best.line if best else first.line

    @cached_property
    def _references(self) -> list[References]:
        return [references(step.text) for step in self._steps]

    @cached_property
    def _defining(self) -> dict[str, int]:
        return {name: number for number, named in enumerate(self._references) for name in named.defined}

    def _read_by(self, inserts: list[int]) -> list[int]:
        found, left = set(), list(inserts)
        while left:
            if (number := left.pop()) not in found:
                found.add(number)
                left += (
                    self._defining[name] for name in self._references[number].read if name in self._defining
                )
        return sorted(found)

    def _mentions_in(self, number: int) -> list[_Mention]:
        if number not in self._mentions:
            self._mentions[number] = list(_mentions(self._steps[number]))
        return self._mentions[number]


def _mentions(step: Step) -> Iterator[_Mention]:
    """A definition from the catalog is on the line that first names it."""
    text = step.source.written.text
    queries: list[set[str]] = [set()]
    recent: list[_Mention] = []
    line, done = step.line, 0
    for token in tokens_of(text):
        word = token[0].strip("`").upper()
        if word == "(":
            queries.append(queries[-1])
        elif word == ")" and len(queries) > 1:
            queries.pop()
        elif word == "SELECT":
            queries[-1] = set()
        queries[-1].add(word)
        recent = [
            each for each in recent if len(each.clause) < _CLAUSE_WORDS and word not in ("JOIN", "SELECT")
        ]
        for each in recent:
            each.clause.add(word)
        if token[0].upper() in _ALL_KEYWORDS:
            line += 0 if step.table else len(re.findall(r"\r\n|\r|\n", text[done : token.start()]))
            done = token.start()
            recent = [*recent[-3:], _Mention(word, line, queries[-1])]
            yield recent[-1]
