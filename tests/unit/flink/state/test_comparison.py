"""The cases that need more than one Flink, or a plan that no Kernel can make."""

import pytest

from sloth.api.actions import StartRequest
from sloth.base.errors import Refused
from sloth.features.upgrades.logic.plans import require_accepted, upgrade_plan
from sloth.flink.state.comparison import compare
from sloth.flink.state.earlier import Earlier
from sloth.flink.state.topology import Operator, Part, Phrase, Topology


def operator(key, role, place, inputs=(), **aspects):
    return Operator(
        key=key,
        meaning=key,
        kind="GroupAggregate" if role == "stateful" else "Source",
        role=role,
        name="",
        aspects={name: Phrase(digest=text, text=text) for name, text in aspects.items()},
        inputs=list(inputs),
        targets=["sink"],
        parts={"state": Part(id=f"id-{key}", plain_id=f"plain-{place}", has_state=True)},
    )


def plan(function, place=2, **more):
    source = operator("source", "source", 1)
    return Topology(
        operators=[source, operator(function, "stateful", place, ["source"], functions=function, **more)]
    )


def earlier(topology, **fields):
    return Earlier(**{"topology": topology, "flink": (2, 2), "is_same_script": False} | fields)


def test_leave_to_drop_state_does_not_reach_flink_if_the_plan_lists_no_loss():
    assert not compare(earlier(plan("SUM")), plan("SUM")).may_drop

    losing = compare(earlier(plan("SUM"), allows_drops=True), plan("MAX"))
    assert (losing.may_drop, losing.handover.required) == (True, ["source"])
    assert losing.handover.ids == {"source/state": "id-source"}


def test_an_older_run_is_restored_by_flinks_own_ids_which_the_snapshot_must_then_have():
    found = compare(earlier(plan("SUM").with_plain_ids()), plan("MAX"))

    assert found.handover.ids == {"source/state": "plain-1"}
    assert found.guessed_ids == [("Source", ["plain-1", "id-source"])]


def test_another_flink_may_word_the_same_script_differently_but_not_store_it_differently():
    before = earlier(plan("SUM"), is_same_script=True, is_same_flink=False)

    reworded = compare(before, plan("$SUM0"))
    assert (reworded.verdict, reworded.needs_acceptance) == ("unknown", False)
    assert reworded.handover.ids["$SUM0/state"] == "id-SUM"

    assert compare(before, plan("$SUM0", place=3)).verdict == "loses_state"
    assert compare(before, plan("$SUM0", format="2")).verdict == "loses_state"

    elsewhere = plan("$SUM0").model_copy(update={"time_zone": "Asia/Tokyo"})
    elsewhere.operators[1].uses_time_zone = True
    assert compare(before, elsewhere).verdict == "loses_state"


@pytest.mark.parametrize(
    ("fields", "verdict", "needs_acceptance"),
    [
        ({"is_same_script": True}, "keeps_state", False),
        ({"is_same_script": True, "is_same_otherwise": False}, "unknown", False),
        (
            {"is_same_script": True, "is_same_otherwise": False, "may_have_other_functions": True},
            "unknown",
            True,
        ),
        ({}, "unknown", True),
    ],
)
def test_a_plan_that_cannot_be_seen_needs_acceptance_only_after_an_edit(fields, verdict, needs_acceptance):
    for old, new in ((None, None), (plan("SUM"), None), (None, plan("SUM"))):
        found = compare(earlier(old, **fields), new)
        assert (found.verdict, found.needs_acceptance) == (verdict, needs_acceptance)
        assert found.handover.has_plain_ids == (old is None)


def test_state_is_matched_by_its_place_only_for_the_same_script():
    assert compare(earlier(plan("SUM")), None).handover.by_plain_id == {}
    assert (
        compare(earlier(plan("SUM"), is_same_script=True), None).handover.by_plain_id["plain-2"] == "id-SUM"
    )


def test_a_start_may_not_drop_more_than_its_own_check_listed():
    harmless, found = (compare(earlier(plan("SUM")), plan(function)) for function in ("SUM", "MAX"))
    request = StartRequest(allow_dropped_state=True)

    require_accepted(found, request, upgrade_plan(found, 2, 1))
    with pytest.raises(Refused, match="also lose the state of Aggregate MAX"):
        require_accepted(found, request, upgrade_plan(harmless, 2, 1))


def test_leave_to_drop_state_never_lets_an_edit_restore_by_the_shape_of_the_graph():
    request, unseen = StartRequest(allow_dropped_state=True), Topology(operators=[], is_seen=False)

    with pytest.raises(Refused, match="allow_unknown_state"):
        require_accepted(compare(earlier(None), None), request, None)

    require_accepted(found := compare(earlier(unseen), unseen), request, None)
    assert not found.handover.has_plain_ids


def test_without_a_plan_the_state_behind_a_replaced_secret_can_be_restored_but_not_dropped():
    unseen = Topology(operators=[], is_seen=False)
    found = compare(earlier(unseen, is_same_script=True, replaced_secrets=["salt"]), unseen)

    assert found.verdict == "unknown"
    for request in (StartRequest(), StartRequest(allow_dropped_state=True)):
        with pytest.raises(Refused, match=r"The secret salt has been replaced.*restore=none"):
            require_accepted(found, request, None)
    require_accepted(found, StartRequest(allow_unknown_state=True), None)


def test_a_run_that_was_recorded_without_its_secrets_is_judged_by_the_new_plan():
    salted = plan("SUM")
    salted.operators[1].secrets = ["salt"]

    for old in (plan("SUM"), None):
        found = [
            compare(earlier(old, is_same_script=True, replaced_secrets=[name]), salted)
            for name in ("salt", "token")
        ]
        assert [each.verdict for each in found] == ["unknown", "keeps_state"]
