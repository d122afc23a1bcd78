"""The old script runs on half the input and the new one on the rest. The rows show whether the plan told the truth."""

import json

import pytest

from tests.e2e.upgrades.broker import added
from tests.support.edits import PAIRS, Expectation

pytestmark = pytest.mark.long


def pairs(expectation):
    chosen = [pair for pair in PAIRS if pair.expectation is expectation]
    return pytest.mark.parametrize("pair", chosen, ids=lambda pair: pair.name)


def fates(plan):
    return {operator.state for operator in plan.operators}


def explained(trial):
    errors = [operation.error for operation in (trial.restart, trial.accepted) if operation]
    return f"The plan: {trial.plan.model_dump_json(indent=1)}\nThe restarts' errors: {errors}"


def assert_untouched_sinks_are_whole(experiment, pair, trial):
    for insert in pair.untouched:
        expected = experiment.whole.rows(pair.new, insert)
        assert expected, f"The input gives {insert.name} no rows."
        assert trial.rows[insert.name] == expected, f"{insert.name} differs. {explained(trial)}"


def assert_refused_until_accepted(trial):
    assert trial.restart.error, explained(trial)
    assert trial.restart.error.code == "state_incompatible", explained(trial)
    assert trial.old_run_went_on
    assert not trial.accepted.error, explained(trial)
    assert trial.accepted.upgrade_plan.operators == trial.plan.operators


@pairs(Expectation.KEPT)
def test_an_edit_that_keeps_every_meaning_gives_the_rows_of_a_job_never_upgraded(experiment, pair, trial):
    assert not trial.restart.error, explained(trial)
    assert_untouched_sinks_are_whole(experiment, pair, trial)
    plan = trial.plan
    assert (plan.verdict, plan.needs_acceptance, plan.notes) == ("keeps_state", False, []), explained(trial)
    assert fates(plan) == {"kept"}, explained(trial)

    for insert in pair.new.inserts:
        if insert.name in trial.rows_before:
            forgetful = added(trial.rows_before[insert.name], experiment.second_half.rows(pair.new, insert))
            assert forgetful != trial.rows[insert.name], (
                f"The input would hide a loss of {insert.name}'s state."
            )


@pairs(Expectation.NOTED)
def test_an_addition_keeps_all_state_and_is_noted(experiment, pair, trial):
    assert not trial.restart.error, explained(trial)
    assert_untouched_sinks_are_whole(experiment, pair, trial)
    assert all(trial.rows.values()), explained(trial)
    assert (trial.plan.verdict, trial.plan.needs_acceptance) == ("keeps_state", False), explained(trial)
    assert fates(trial.plan) <= {"kept", "new"}, explained(trial)
    assert trial.plan.notes, explained(trial)
    if pair.passes:
        later = [json.loads(row) for row in trial.rows_after[pair.new.inserts[0].name]]
        assert later and all(map(pair.passes, later)), explained(trial)


@pairs(Expectation.DROPPED)
def test_a_removed_insert_loses_its_own_state_and_no_other(experiment, pair, trial):
    assert_refused_until_accepted(trial)
    assert_untouched_sinks_are_whole(experiment, pair, trial)
    assert (trial.plan.verdict, trial.plan.needs_acceptance) == ("loses_state", True), explained(trial)
    assert fates(trial.plan) == {"kept", "dropped"}, explained(trial)


@pairs(Expectation.CHANGED)
def test_a_changed_meaning_is_refused_and_once_accepted_starts_empty_at_the_same_offsets(
    experiment, pair, trial
):
    assert_refused_until_accepted(trial)
    assert_untouched_sinks_are_whole(experiment, pair, trial)
    for insert in pair.new.inserts:
        if pair.starts_empty and insert not in pair.untouched:
            expected = experiment.second_half.rows(pair.new, insert)
            assert expected, f"The second half gives {insert.name} no rows."
            assert trial.rows_after[insert.name] == expected, f"{insert.name} differs. {explained(trial)}"
    assert trial.plan.verdict != "keeps_state", explained(trial)
    assert trial.plan.needs_acceptance, explained(trial)
