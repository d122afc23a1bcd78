"""What the planner says of each pair of script and edit. tests/e2e/upgrades runs them, to prove it right."""

import pytest

from sloth.kernel_client.messages import Runtime
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.kernel.upgrades import Upgrades
from tests.support.edits import PAIRS, Expectation, Places

_FLINKS = [DEFAULT_FLINK, *(pytest.param(each, marks=pytest.mark.long) for each in ("1.20.5", "2.3.0"))]


@pytest.fixture(scope="module", params=_FLINKS)
def upgrades(pool, toolchain, request):
    with pool.lease(Runtime(flink_version=request.param), 300) as kernel:
        yield Upgrades(kernel, request.param, toolchain)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_the_plan_says_what_an_edit_means(upgrades, pair):
    found = upgrades.compared(
        pair.old.text(Places()), pair.new.text(Places()), pair.old_spec, **pair.new_spec
    )
    print(
        pair.name,
        *(f"\n   {o.line} {o.name} [{o.state}] {o.why}" for o in found.operators if o.state != "kept"),
        *(f"\n   note {n.line} {n.message}" for n in found.notes),
    )
    states = {operator.state for operator in found.operators}
    if pair.expectation is Expectation.CHANGED:
        assert (found.verdict, "changed" in states) == ("loses_state", True), found.operators
    elif pair.expectation is Expectation.DROPPED:
        assert (found.verdict, states) == ("loses_state", {"kept", "dropped"}), found.operators
    else:
        assert found.verdict == "keeps_state", found.operators
        assert bool(found.notes) == (pair.expectation is Expectation.NOTED), found.notes
