"""Runs every rule over a case, and ranks what lasts.

A rule is one module in `rules/`, named as the rule is. It has `THRESHOLDS`, and `judge(case, limits)`, which yields
the signs that it sees in the newest sample.
"""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Protocol, cast

from sloth.base.enums import JobState
from sloth.features.diagnosis.logic import rules
from sloth.features.diagnosis.logic.case import Case, Crowd
from sloth.features.diagnosis.logic.findings import Finding, Layer, Scope, Severity, Sign, Threshold
from sloth.features.diagnosis.logic.stalls import is_outage
from sloth.features.metrics.logic.sample import Figure
from sloth.jobs.logic.states import LIVE


class Rule(Protocol):
    THRESHOLDS: dict[str, Threshold]

    def judge(self, case: Case, limits: Mapping[str, float]) -> Iterator[Sign]: ...


RULES = {
    found.name: cast(Rule, import_module(f"{rules.__name__}.{found.name}"))
    for found in pkgutil.iter_modules(rules.__path__)
}
HOLD = "hold_s"
THRESHOLDS = {
    HOLD: Threshold(300, "How long a finding must last before it alerts or an inspection lists it.", 86400),
    **{f"{name}.{key}": each for name, rule in RULES.items() for key, each in rule.THRESHOLDS.items()},
}

_COST = {Severity.CRITICAL: 40, Severity.WARNING: 15, Severity.MINOR: 5}
_FAILED, _NOT_WORKING, _LEAST_WHILE_WORKING = 0, 10, 20
# Among findings of one severity, causes come before what they bring about. Other rules come in between.
_FIRST = (
    "failure_cause",
    "pods_not_starting",
    "restart_loop",
    "waiting_for_resources",
    "gc_pressure",
    "skew",
    "bottleneck",
)
_LAST = ("checkpoints", "stuck", "lag", "baseline")
_CROWD_OF = 3


@dataclass(frozen=True)
class Verdict:
    score: int | None
    """None if nothing was found because nothing could be measured."""
    scope: Scope
    findings: list[Finding]

    @property
    def rank(self) -> int:
        """An unknown score comes after every job with a finding, and before the healthy ones."""
        return 99 if self.score is None else self.score


def threshold(chosen: Mapping[str, float], name: str) -> float:
    return chosen.get(name, THRESHOLDS[name].default)


def _findings(case: Case, chosen: Mapping[str, float]) -> Iterator[Finding]:
    for name, rule in RULES.items():
        limits = {key: threshold(chosen, f"{name}.{key}") for key in rule.THRESHOLDS}
        for sign in rule.judge(case, limits):
            vertex = sign.vertex
            evidence = {k: round(v, 3) if isinstance(v, float) else v for k, v in sign.evidence.items()}
            yield Finding(
                rule=name,
                severity=sign.severity,
                layer=sign.layer,
                summary=sign.summary,
                advice=sign.advice,
                since=sign.since or case.at,
                evidence=evidence,
                vertex=vertex.name if vertex else None,
                vertex_id=vertex.id if vertex else None,
                kind=sign.kind,
                scope=sign.scope,
            )


def _rank(finding: Finding) -> tuple[int, int]:
    order = [*_FIRST, None, *_LAST]
    return finding.severity.rank, order.index(finding.rule if finding.rule in order else None)


def _is_widespread(crowd: Crowd) -> bool:
    return crowd.troubled >= _CROWD_OF and 2 * crowd.troubled >= crowd.jobs


def _scope(case: Case, findings: list[Finding]) -> Scope:
    scopes, place = [Scope.JOB, *(finding.scope for finding in findings)], case.place
    # A mistake in the job's own code is its own, however many others are failing.
    if any(each.severity is Severity.CRITICAL and each.layer is not Layer.LOGIC for each in findings):
        if place.queue and _is_widespread(place.in_queue):
            scopes.append(Scope.QUEUE)
        beyond_the_queue = not place.queue or place.on_cluster.troubled > place.in_queue.troubled
        if _is_widespread(place.on_cluster) and beyond_the_queue:
            scopes.append(Scope.CLUSTER)
    return max(scopes, key=list(Scope).index)


def _score(case: Case, findings: list[Finding]) -> int | None:
    if case.state is JobState.FAILED:
        return _FAILED
    if any(map(is_outage, findings)):
        return _NOT_WORKING
    if findings:
        return max(_LEAST_WHILE_WORKING, 100 - sum(_COST[finding.severity] for finding in findings))
    # A finding takes two samples, so fewer cannot show that there is none.
    loads = [each for each in case.samples if {Figure.INPUT_RATE, Figure.BUSY} & each.figures.keys()]
    waits = case.state in LIVE and case.state is not JobState.RUNNING
    return None if waits or len(loads) < 2 else 100


def diagnose(case: Case, chosen: Mapping[str, float] = {}, earlier: Iterable[Finding] = ()) -> Verdict:
    """`chosen` are the project's thresholds. A finding that is among the `earlier` keeps its `since`."""
    before = {finding.key for finding in _findings(replace(case, samples=case.samples[:-1]), chosen)}
    began = {finding.key: finding.since for finding in earlier}
    lasting = [
        replace(finding, since=began.get(finding.key, finding.since))
        for finding in _findings(case, chosen)
        # A run fails once, and its very last sample may be what explains that.
        if finding.key in before or finding.rule == "failure_cause"
    ]
    lasting.sort(key=_rank)
    return Verdict(_score(case, lasting), _scope(case, lasting), lasting)
