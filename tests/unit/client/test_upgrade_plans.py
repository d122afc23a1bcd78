"""How an upgrade plan is asked for and printed, and how a replay's time is read."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from sloth.client import InvalidInput
from tests.support.scripted_server import AT, job, operation, page

SOURCE = {"name": "Source orders", "line": 1, "state": "kept", "why": "It reads on."}
MAXIMUM = {"name": "Aggregate MAX(qty)", "line": 12, "state": "changed", "why": "It was SUM(qty)."}
JOIN = {"name": "Join", "line": 7, "state": "dropped", "why": "Its INSERT is gone."}
NOTE = {"line": 3, "message": "Earlier rows were not filtered on from_time."}
KEEPS = {
    "verdict": "keeps_state",
    "summary": "All state is kept.",
    "version": 4,
    "from_version": 3,
    "needs_acceptance": False,
    "operators": [SOURCE],
}
LOSES = KEEPS | {
    "verdict": "loses_state",
    "summary": "It is lost. Pass allow_dropped_state, or pass from_time.",
    "needs_acceptance": True,
    "operators": [SOURCE, MAXIMUM, JOIN],
    "notes": [NOTE],
}
LOST_ROWS = [
    "LINE     OPERATOR            STATE    WHY",
    "12       Aggregate MAX(qty)  changed  It was SUM(qty).",
    "7 of v3  Join                dropped  Its INSERT is gone.",
    "Note on line 3: Earlier rows were not filtered on from_time.",
]
REFUSED = operation(
    "failed", error={"code": "state_incompatible", "detail": LOSES["summary"]}, upgrade_plan=LOSES
)


def sent(server, at=0):
    return json.loads(server.seen[at].body)


def test_a_plan_that_loses_state_is_a_table_that_ends_with_the_flag_and_exits_1(cli, server):
    server.will(LOSES | {"warnings": ["Map has no uid.\x1b[2J"]})
    assert cli(
        "job", "plan", "orders", "--version", 4, "--snapshot-id", "s1", exits=1
    ).stdout.splitlines() == [
        "orders: from version 3 to version 4",
        "LINE     OPERATOR            STATE    WHY",
        "1        Source orders       kept     It reads on.",
        "12       Aggregate MAX(qty)  changed  It was SUM(qty).",
        "7 of v3  Join                dropped  Its INSERT is gone.",
        "",
        "Note on line 3: Earlier rows were not filtered on from_time.",
        "Warning: Map has no uid.\\x1b[2J",
        "It is lost. Pass --allow-dropped-state, or pass --from-time.",
    ]
    assert server.seen[0].path.endswith("/jobs/orders/upgrade-plan?version=4&snapshot_id=s1")


@pytest.mark.parametrize(
    ("verdict", "needs_acceptance"), [("keeps_state", False), ("unknown", False), ("unknown", True)]
)
def test_the_exit_code_says_whether_a_restart_needs_acceptance(cli, server, verdict, needs_acceptance):
    server.will(KEEPS | {"verdict": verdict, "needs_acceptance": needs_acceptance})
    printed = cli("job", "plan", "orders", "--json", exits=int(needs_acceptance)).stdout
    assert json.loads(printed)["verdict"] == verdict


def test_a_file_is_planned_with_the_jobs_settings_and_the_flags_over_them(cli, server):
    Path("next.sql").write_text("SELECT 2")
    saved = {"sql": "SELECT 1", "flink": "1.20", "libraries": ["udf.jar"], "variables": {"a": "1", "b": "1"}}
    server.will(job(spec=saved), KEEPS | {"version": None})
    printed = cli("job", "plan", "orders", "next.sql", "--var", "b=2").stdout
    assert printed.startswith("orders: from version 3 to next.sql\n")
    assert [seen.method for seen in server.seen] == ["GET", "POST"]
    assert sent(server, 1) == saved | {"sql": "SELECT 2", "config": {}, "variables": {"a": "1", "b": "2"}}


def test_the_client_sends_an_empty_list_and_leaves_the_rest_to_the_job(client, server):
    server.will(KEEPS)
    assert client.upgrade_plan_for_sql("orders", "SELECT 2", libraries=[]).verdict == "keeps_state"
    assert sent(server) == {"sql": "SELECT 2", "libraries": []}


def test_a_refused_start_lists_only_the_state_at_stake_and_names_the_flag(cli, server):
    server.will(REFUSED)
    result = cli("job", "start", "orders", exits=1)
    assert result.stdout.splitlines()[1:] == ["State that orders would lose:", *LOST_ROWS]
    assert result.stderr.endswith(
        "(state_incompatible): It is lost. Pass --allow-dropped-state, or pass --from-time.\n"
    )
    assert json.loads(cli("job", "start", "orders", "--json", exits=1).stdout)["status"] == "failed"


def test_a_refusal_among_many_lists_the_state_at_stake(cli, server):
    server.will(page([{"job": "orders", "operation": REFUSED}]))
    result = cli("job", "restart", "orders", "b", "--allow-unknown-state", exits=1)
    assert result.stdout.splitlines()[-4:] == LOST_ROWS
    assert "--allow-dropped-state" in result.stderr
    assert sent(server)["allow_unknown_state"] is True


def test_a_start_says_what_it_dropped_and_so_does_its_operation_later(cli, server):
    done = operation("succeeded", upgrade_plan=LOSES)
    server.will(done, job(), done)
    for words in (["job", "start", "orders", "--allow-dropped-state"], ["operation", "show", "op1"]):
        assert cli(*words).stdout.splitlines()[-5:] == ["State that was dropped:", *LOST_ROWS]


def test_a_start_that_failed_for_another_reason_claims_no_loss(cli, server):
    server.will(REFUSED | {"error": {"code": "timeout", "detail": "It took too long."}})
    assert cli("job", "start", "orders", exits=1).stdout == "orders: starting\n"


def test_a_start_that_kept_everything_prints_only_the_notes(cli, server):
    server.will(operation("succeeded", upgrade_plan=KEEPS | {"notes": [NOTE]}), job())
    assert cli("job", "start", "orders").stdout.splitlines()[1:] == ["orders: start succeeded", LOST_ROWS[-1]]


@pytest.mark.parametrize(
    ("typed", "meant", "said"),
    [
        ("2026-01-31T08:00+08:00", "2026-01-31T00:00Z", ""),
        ("2026-01-31 08:00", "2026-01-31T08:00Z", "taken as UTC: 2026-01-31T08:00:00+00:00"),
    ],
)
def test_a_replay_says_which_zone_it_took_if_none_was_given(cli, server, typed, meant, said):
    server.will(operation("succeeded"), job())
    warned = cli("job", "restart", "orders", "--from-time", typed).stderr
    assert datetime.fromisoformat(sent(server)["from_time"]) == datetime.fromisoformat(meant)
    assert said in warned and bool(warned) == bool(said)


def test_a_replay_shows_its_time_once_it_runs(cli, server):
    absent = dict.fromkeys(
        ["application_id", "flink_url", "restored_from", "started_at", "ended_at", "error"]
    )
    run = {
        "id": "r1",
        "version": 1,
        "cluster": "local",
        "flink_job_id": "f1",
        "adopted": False,
        "created_at": AT,
    }
    running = job(state="running", run=absent | run | {"from_time": "2026-01-31T08:00:00Z"})
    server.will(operation("succeeded", run_id="r1"), running)
    for words in (["start", "orders", "--from-time", "2h"], ["show", "orders"]):
        assert "Replays from: 2026-01-31T08:00:00Z" in " ".join(cli("job", *words).stdout.split())


def test_the_client_takes_how_long_ago_as_a_replays_time(client, server):
    server.will(operation("succeeded"))
    before = datetime.now(UTC)
    client.start("orders", from_time="2h")
    assert (
        before <= datetime.fromisoformat(sent(server)["from_time"]) + timedelta(hours=2) <= datetime.now(UTC)
    )


@pytest.mark.parametrize("time", ["2026-01-31T08:00", datetime.fromisoformat("2026-01-31T08:00")])
def test_the_client_refuses_a_replays_time_with_no_zone(client, server, time):
    with pytest.raises(InvalidInput, match="no zone"):
        client.restart("orders", from_time=time)
    assert not server.seen
