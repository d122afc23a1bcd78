"""Prints an upgrade plan: all of it, or the part that explains how an operation ended."""

from collections.abc import Iterable

from sloth import api
from sloth.base.enums import OperationStatus
from sloth.client.commands.output import say, table, with_flags


def show_plan(plan: "api.upgrades.UpgradePlan") -> None:
    _show_operators(plan, plan.operators)
    if plan.operators:
        say("")
    _show_remarks(plan)
    say(with_flags(plan.summary))


def show_outcome(operation: "api.jobs.Operation") -> None:
    """The state for which it was refused, or what it did other than keep state."""
    if (plan := operation.upgrade_plan) is None:
        return
    fate = api.upgrades.Fate
    at_stake = [each for each in plan.operators if each.state not in (fate.KEPT, fate.NEW)]
    if operation.status == OperationStatus.SUCCEEDED:
        groups = {
            "State that was dropped": [each for each in at_stake if not each.uncertain],
            "State that Sloth was not sure of": [each for each in at_stake if each.uncertain],
        }
    elif operation.error and operation.error.code == "state_incompatible":
        would = "might" if all(each.uncertain for each in at_stake) else "would"
        groups = {f"State that {operation.job} {would} lose": at_stake}
    else:
        return
    for heading, operators in groups.items():
        if operators:
            say(f"{heading}:")
            _show_operators(plan, operators)
    _show_remarks(plan)


def _show_operators(
    plan: "api.upgrades.UpgradePlan", operators: Iterable["api.upgrades.OperatorPlan"]
) -> None:
    def line(operator: "api.upgrades.OperatorPlan") -> object:
        if operator.line is None or operator.state != api.upgrades.Fate.DROPPED:
            return operator.line
        return f"{operator.line} of v{plan.from_version}" if plan.from_version else f"{operator.line} (old)"

    table(
        {
            "line": line(each),
            "operator": each.name,
            "state": f"{each.state} (uncertain)" if each.uncertain else each.state,
            "why": with_flags(each.why),
        }
        for each in operators
    )


def _show_remarks(plan: "api.upgrades.UpgradePlan") -> None:
    for note in plan.notes:
        say(f"Note{f' on line {note.line}' if note.line else ''}: {with_flags(note.message)}")
    for warning in plan.warnings:
        say(f"Warning: {with_flags(warning)}")
