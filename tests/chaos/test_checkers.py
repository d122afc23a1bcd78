"""Each checker passes a sound history, and fails on each way in which its guarantee can be broken."""

from contextlib import closing
from dataclasses import replace

import pytest

from tests.chaos import checkers
from tests.chaos.history import (
    Application,
    Bystander,
    Event,
    Fault,
    History,
    Journal,
    Leftover,
    Life,
    Node,
    Operation,
    Output,
    Plan,
    Pulse,
    Request,
    Run,
    Shown,
    Trouble,
    Write,
)
from tests.chaos.summary import summarise


def operation(number, at):
    name, key = f"op{number}", f"key{number}"
    return {
        f"request {number}": Request("job", "start", key, "server-1", at, at + 0.1, 202, name),
        f"operation {number}": Operation(
            name, "job", "start", "user", key, "succeeded", None, None, 30, at, at + 30, at + 1
        ),
        f"ending {number}": Event(number, "job", "operation_ended", name, None, None, "completed", at + 1),
    }


# One job runs on the session cluster from 10 to 50, and on YARN from 60 to 150. One Admin leads until 100, and
# another until 200; then none does.
SOUND = {
    "plan": Plan(1, 1, on_yarn=True),
    "fault": Fault("admin_killed", "admin-1", 99, 101),
    **{name: record for n in range(5) for name, record in operation(n, 10 + n).items()},
    "first life": Life("job", "a", 10, 50),
    "first run": Run("r1", "job", "a", 51),
    "second life": Life("job", "b", 60, 150, "application_1"),
    "second run": Run("r2", "job", "b", 151),
    "application": Application("application_1", [], "FINISHED", 151),
    "running": Shown("job", "running", "a", 19, 20, 20.1),
    "stopped": Shown("job", "stopped", "a", 51, 55, 55.1),
    "output": Output("job", list(range(1, 101)), 4),
    "first epoch": Write("admin.1", "installation", 1, 0, raised_epoch=True),
    "second epoch": Write("admin.2", "installation", 2, 100, raised_epoch=True),
    **{f"write {at}": Write(f"admin.{1 + at // 100}", "jobs", 1 + at // 100, at) for at in range(1, 200)},
    "server's write": Write("server.3", "jobs", 2, 120),
    "bystander": Bystander("theirs", {"state": "RUNNING"}, {"state": "RUNNING"}),
    "their application": Application("application_0", ["theirs"], "ACCEPTED", None),
    "bystander on YARN": Bystander("application_0", {"state": "ACCEPTED"}, {"state": "ACCEPTED"}),
    "before": Pulse(1, "before", "job", "b", 60, 40),
    "during": Pulse(1, "during", "job", "b", 60, 60),
    "after": Pulse(1, "after", "job", "b", 60, 70),
    "node": Node("/locks"),
}
LATE = {"late run": Run("r0", "job", "late", 8), "late life": Life("job", "late", 20, 21)}


def history(changes):
    """The sound history with records added, changed (a dict of fields) or removed (None)."""
    changed = {
        name: replace(SOUND[name], **change) if isinstance(change, dict) else change
        for name, change in changes.items()
    }
    return History.of(record for record in (SOUND | changed).values() if record)


def without(kind):
    return {name: None for name, record in SOUND.items() if isinstance(record, kind)}


G1, G2, G3, G4, G5, G6, G7, WORTH = checkers.CHECKERS

BROKEN = [
    (G1, "both ran from", {"second life": {"began_at": 49}}),
    (G1, "both ran from", {"first life": {"ended_at": None}}),
    (G1, "both ran from", {"twin": Life("job", "b", 70, 80, "application_2")}),
    (G1, "both ran from", LATE | {"late life": Life("job", "late", 20, 21, "application_2")}),
    (G1, "No cluster ran", without(Life)),
    (G2, "was accepted, and is gone", {"operation 0": None}),
    (G2, "never ended", {"operation 0": {"ended_at": None}}),
    (G2, "without a reason", {"operation 0": {"status": "failed"}}),
    (G2, "0 events for its end", {"ending 0": None}),
    (G2, "made 2 operations", {"operation 1": {"key": "key0"}}),
    (G2, "after its deadline", {"operation 0": {"ended_at": 70}}),
    (G2, "after its deadline", {"operation 0": {"ended_at": 95, "kind": "restart"}}),
    (G2, "deadline moved", {"operation 0": {"deadline_at": 45}}),
    (G2, "still in ZooKeeper", {"node": {"path": "/locks/job"}}),
    (G2, "No request was accepted", without(Request)),
    (G3, "skipped 1 numbers, from 3", {"output": {"numbers": [1, 2, 4]}}),
    (G3, "skipped 2 numbers, from 1", {"output": {"numbers": [3, 4]}}),
    (G3, "repeated 1 numbers, from 2", {"output": {"numbers": [1, 2, 2, 3]}}),
    (G3, "repeated 100 numbers", LATE | {"output": {"numbers": 2 * list(range(1, 101))}}),
    (G3, "committed nothing", {"output": {"numbers": []}}),
    (G3, "No output", without(Output)),
    (G4, "in epoch 2 of admin.2", {"write 110": {"writer": "admin.1"}}),
    (G4, "admin.9 wrote", {"write 10": {"writer": "admin.9"}}),
    (G4, "taken twice", {"again": Write("admin.2", "installation", 2, 101, raised_epoch=True)}),
    (G4, "never passed", without(Write)),
    (G5, "while a ran", {"running": {"state": "failed"}}),
    (G5, "while b ran", {"stopped": {"asked_at": 70, "at": 71}}),
    (G5, "has no end", {"stopped": {"state": "finished"}}),
    (G5, "with no time", {"running": {"observed_at": None}}),
    (G5, "never ran", {"running": {"flink_job_id": "c"}}),
    (G5, "but it had ended", {"running": {"observed_at": 58, "asked_at": 59, "at": 59}}),
    (G5, "since it ended", {"running": {"asked_at": 90, "at": 90}}),
    (G5, "No job was ever shown running", without(Shown)),
    (G6, "went from", {"bystander": {"last": {"state": "CANCELED"}}}),
    (G6, "belongs to no run", {"first run": None}),
    (G6, "still runs", {"second life": {"ended_at": None}}),
    (G6, "called dead", {"second run": {"dead_at": 140}}),
    (G6, "after its run was closed", LATE | {"late life": Life("job", "late", 20, 45)}),
    (G6, "is still RUNNING", {"application": {"state": "RUNNING", "ended_at": None}}),
    (G6, "left behind", {"leftover": Leftover("/sloth/launch/r2")}),
    (G6, "nothing that Sloth did not start", without(Bystander)),
    (G6, "ran no job on YARN", {"application": None}),
    (G6, "ran no job on YARN", {"second life": None}),
    (G6, "YARN had no application", {"their application": None}),
    (G7, "ended or restarted", {"during": {"changed_at": 65}}),
    (G7, "ended or restarted", {"after": {"flink_job_id": "c"}}),
    (G7, "committed nothing", {"during": {"counted": 40}}),
    (G7, "not seen running", {"after": None}),
    (G7, "No job ran", without(Pulse)),
    (WORTH, "Only 0 of 1 faults", without(Fault) | without(Plan)),
    (WORTH, "Only 1 of 300 faults", {"plan": {"faults": 300}}),
    (WORTH, "Hardly any", {"operation 0": {"status": "failed"}}),
    (WORTH, "Hardly any", {f"bad {n}": replace(SOUND["operation 0"], status="failed") for n in range(20)}),
    (WORTH, "never used", {"plan": {"with_spares": True}, "second run": {"pooled": True}}),
    (WORTH, "never used", {"plan": {"with_spares": True}, "second run": {"switched": True}}),
    (WORTH, "Sloth itself failed", {"request 0": {"status": 500, "code": "internal_error"}}),
    (WORTH, "exited unasked", {"trouble": Trouble("admin-1 exited unasked.", 5)}),
]

AWAY = {"accepted_at": 170, "deadline_at": 200, "ended_at": 300}
AT_A_LIMIT = [
    (G1, "late submission", LATE),
    (G2, "ended up to 15 s after the deadline", {"operation 0": {"ended_at": 50}}),
    (G2, "waited for proof of death", {"operation 0": {"ended_at": 70, "kind": "restart"}}),
    (
        G2,
        "waited for proof of death",
        {"operation 0": {"ended_at": 95, "kind": "restart", "heartbeat_timeout_s": 50}},
    ),
    (G2, "ended once an Admin was back", {"operation 0": AWAY}),
    (G2, "a rollback moved the deadline", {"operation 0": {"deadline_at": 45, "rolled_back": True}}),
    (G3, "late submission", LATE | {"output": {"numbers": [1, 2, 2, 3]}}),
    (G3, "refused to resume", {"operation 0": {"code": "restore_point_missing"}}),
    (G5, "late submission", LATE | {"late life": Life("job", "late", 54, 56)}),
    (G6, "late submission", LATE),
]


def case_name(value):
    return getattr(value, "__name__", value if isinstance(value, str) else "")


@pytest.mark.parametrize("checker", checkers.CHECKERS)
def test_a_sound_history_passes(checker):
    verdict = checker(history({}))
    assert (verdict.violations, verdict.limits) == ([], {})


@pytest.mark.parametrize(("checker", "complaint", "changes"), BROKEN, ids=case_name)
def test_a_broken_guarantee_is_found(checker, complaint, changes):
    assert complaint in "\n".join(checker(history(changes)).violations)


@pytest.mark.parametrize(("checker", "limit", "changes"), AT_A_LIMIT, ids=case_name)
def test_a_documented_limit_is_counted_and_does_not_fail(checker, limit, changes):
    verdict = checker(history(changes))
    assert verdict.violations == []
    assert {name: len(cases) for name, cases in verdict.limits.items()} == {limit: 1}


def test_two_jobs_may_run_at_once():
    assert G1(history({"other": Life("other", "c", 20, 70)})).violations == []


def test_a_job_may_show_failed_while_its_taskmanager_outlives_a_failed_application():
    changes = {"application": {"state": "FAILED", "ended_at": 140}, "stopped": {"asked_at": 145, "at": 146}}
    assert G5(history(changes)).violations == []


def test_a_history_read_from_its_file_gets_the_same_summary(tmp_path):
    with closing(Journal(tmp_path / "history.jsonl")) as journal:
        journal.add(*(SOUND | LATE).values())
    written, read = history(LATE), History.read(tmp_path / "history.jsonl")
    summary = summarise(read, checkers.judge(read))
    assert summary == summarise(written, checkers.judge(written))
    assert "documented limit, late submission: 1" in summary
