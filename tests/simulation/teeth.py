"""Sloth with one of its safeguards taken out. This is the only place where a test patches Sloth."""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from sloth.drivers.kubernetes.nodes import NodeProofs
from sloth.drivers.yarn.driver import YarnDriver
from sloth.jobs.election import Term
from sloth.jobs.logic import restore_points, verdicts
from tests.simulation.effects import Channel
from tests.simulation.kubernetes.record import Record
from tests.simulation.script import Script


def _without_the_gate():
    """An application is let through as soon as it is launched, and not once SQL has recorded it."""
    launch = YarnDriver.launch

    def launch_and_open(driver, kernel, portal, placement, submission):
        submitted = launch(driver, kernel, portal, placement, submission)
        driver.open_gate(kernel, portal, placement, submitted.application_id, submission.restore)
        return submitted

    return patch.object(YarnDriver, "launch", launch_and_open)


def _without_the_epoch_check():
    """Whatever epoch is in SQL counts as an Admin's own. It still stops once it hears that its session is gone."""
    current = property(lambda term: term.stores.database.epoch(), lambda *_: None)
    return patch.object(Term, "epoch", current, create=True)


def _without_proof_of_death():
    """A run counts as dead as soon as its JobManager is gone."""
    return patch.object(verdicts, "_outlived", lambda *_: True)


def _with_the_oldest_snapshot():
    return patch.object(restore_points, "max", min, create=True)


def _without_the_claim():
    """Every JobManager that Kubernetes makes starts Flink. The real one is Java, so this changes its likeness."""
    return patch.object(Record, "claim", lambda _: True)


def _without_the_single_passage():
    """A JobManager whose HA has lost the job starts it from the gate's snapshot again."""
    return patch.object(Record, "pass_first", lambda _: True)


def with_a_vanished_pod_as_proof():
    """Few seeds show this, so kubernetes/test_coincidences.py has a fixed script for it."""

    async def has_ended(*_):
        return True

    return patch.object(NodeProofs, "has_ended", has_ended)


def _has_trap(script, *wanted):
    return any((trap.fault, trap.role, trap.channel, trap.name, trap.side) == wanted for trap in script.traps)


def _loses_a_jobmanager(script):
    return script.cluster == "session" and any(
        act.intent == "wait" and act.cluster_fault == "dead_jobmanager" for act in script.jobs[0][1:]
    )


def _meets(fault, cluster):
    def is_worth_trying(script):
        awaited = [act.cluster_fault for act in script.jobs[0][1:] if act.intent == "wait"]
        return script.cluster == cluster and fault in (*awaited, *(trap.fault for trap in script.traps))

    return is_worth_trying


@dataclass(frozen=True)
class Tooth:
    take_out: Callable
    checker: str
    """The one that must then find a violation."""
    worth_trying: Callable[[Script], bool]
    """This only saves time, by passing over the histories whose faults have nothing to do with the safeguard."""


TEETH = {
    "the gate": Tooth(
        _without_the_gate,
        "g1_never_two_runs",
        lambda script: (
            script.cluster.startswith("yarn")
            and _has_trap(script, "long_freeze", "server", Channel.KERNEL, "Submit", "before")
        ),
    ),
    "the epoch check": Tooth(
        _without_the_epoch_check,
        "g4_deposed_admin_changes_nothing",
        lambda script: _has_trap(script, "freeze", "admin", Channel.SQL_WRITE, "", "before"),
    ),
    "the proof of death": Tooth(
        _without_proof_of_death, "g6_nothing_left_nothing_touched", _loses_a_jobmanager
    ),
    "the newest-snapshot rule": Tooth(_with_the_oldest_snapshot, "g3_no_gap_no_repeat", _loses_a_jobmanager),
    "the JobManager's claim": Tooth(
        _without_the_claim, "g1_never_two_runs", _meets("cut_off_node", "kubernetes")
    ),
    "the single passage through the gate": Tooth(
        _without_the_single_passage, "g3_no_gap_no_repeat", _meets("lost_ha_data", "kubernetes with HA")
    ),
}
