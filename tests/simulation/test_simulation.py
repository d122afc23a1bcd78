"""The guarantees hold in every simulated history, a seed replays its history, and a broken Sloth does not pass."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.chaos.history import Fault, Operation
from tests.simulation.effects import Channel
from tests.simulation.runner import failures, simulate_all, summary, together
from tests.simulation.script import FAULTS, OF_KUBERNETES, script_for
from tests.simulation.story import simulate
from tests.simulation.teeth import TEETH

SEEDS = range(1, 2001)
_FEW = SEEDS[:6]


def _first_on_each_cluster():
    return sorted({script_for(seed).cluster: seed for seed in reversed(SEEDS)}.values())


@pytest.mark.simulation
@pytest.mark.timeout(1500)
def test_the_guarantees_hold_in_two_thousand_histories():
    outcomes = simulate_all(SEEDS)
    print(summary(outcomes))
    assert not (found := failures(outcomes)), "\n".join(found)
    faults = together(outcomes)[Fault]
    assert {fault.kind for fault in faults if fault.on_kubernetes} == {*FAULTS, *OF_KUBERNETES}
    assert {(fault.kind, fault.on_yarn) for fault in faults if not fault.on_kubernetes} == {
        (kind, on_yarn) for kind in FAULTS for on_yarn in (False, True)
    }
    crashes = {tuple(fault.point.split()[:2]) for fault in faults if fault.kind == "crash"}
    assert crashes == {(side, channel) for side in ("before", "after") for channel in Channel}


@pytest.fixture(scope="module")
def few():
    return [simulate(seed) for seed in _FEW]


def test_the_guarantees_hold_in_the_first_few_histories(few):
    assert not any(outcome.violations for outcome in few), "\n".join(failures(few))


def test_a_seed_gives_the_same_history_again_and_another_seed_does_not(few):
    assert simulate(few[0].seed).digest == few[0].digest
    assert len({outcome.digest for outcome in few}) == len(few)


@pytest.mark.simulation
@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_printed_command_replays_a_history_in_another_process(hash_seed):
    seeds = [*_first_on_each_cluster(), *SEEDS[100:110]]
    replayed = subprocess.run(
        [sys.executable, "-m", "tests.simulation", "--seed", *map(str, reversed(seeds))],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )
    digests = [line.split()[-1] for line in replayed.stdout.splitlines() if line.startswith("Digest")]
    assert digests[::-1] == [simulate(seed).digest for seed in seeds], replayed.stderr


def test_a_failure_names_its_seed_and_the_command_that_replays_it(few):
    report = failures([*few[:2], replace(few[2], violations=["g1: Two runs."])])[0]
    assert f"python -m tests.simulation --seed {few[2].seed}" in report and "Two runs." in report


@pytest.mark.parametrize(
    ("kind", "complaint"), [(Fault, "faults fired"), (Operation, "Hardly any operation")]
)
def test_a_run_without_faults_or_without_operations_fails(few, kind, complaint):
    idle = [replace(each, records=[r for r in each.records if not isinstance(r, kind)]) for each in few]
    assert not any(complaint in line for line in failures(few))
    assert any(complaint in line for line in failures(idle))


@pytest.mark.simulation
@pytest.mark.parametrize("safeguard", TEETH)
def test_the_simulation_fails_without(safeguard):
    tooth = TEETH[safeguard]

    def is_caught(seed):
        return any(line.startswith(tooth.checker) for line in simulate(seed).violations)

    with tooth.take_out():
        seed = next(
            (seed for seed in SEEDS if tooth.worth_trying(script_for(seed)) and is_caught(seed)), None
        )
    assert seed, f"No history shows that {safeguard} is missing."
    print(f"Without {safeguard}, seed {seed} fails {tooth.checker}.")
    assert not simulate(seed).violations
