"""What the command does with outcomes that are hard to get from a real Server on demand."""

import json
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.scripted_server import job, operation, page, problem
from tests.support.waiting import wait_for

SLOTH = [sys.executable, "-m", "sloth"]


def test_the_version_is_printed(cli):
    assert cli("--version").stdout == f"sloth {version('sloth-flink')}\n"


def test_a_failed_operation_exits_1_with_one_line(cli, server):
    server.will(operation("failed", error={"code": "invalid_sql", "detail": "No [b]table\x1b[2J\n  here."}))
    result = cli("job", "start", "orders", "--json", exits=1)
    assert result.stderr == "The start of orders failed (invalid_sql): No [b]table\\x1b[2J here.\n"
    assert json.loads(result.stdout)["status"] == "failed"


@pytest.mark.parametrize("flags", [["--no-wait"], ["--wait", "0.01"]])
def test_an_open_operation_exits_3_and_is_named(cli, server, flags):
    server.will(operation())
    result = cli("job", "start", "orders", "--json", "--timeout", "90", *flags, exits=3)
    assert "sloth operation wait op1" in result.stderr
    assert json.loads(result.stdout)["id"] == "op1"
    assert json.loads(server.seen[0].body) == {"timeout_s": 90}


def test_the_reason_for_a_wait_is_shown_once(cli, server):
    reason = {"code": "waiting_for_queue", "detail": "The queue ads is full."}
    queued = job(state="starting", reason=reason, operation=operation())
    server.will(operation(), operation(), queued, operation(), queued, operation("succeeded"), job())
    assert cli("job", "start", "orders").stdout.splitlines() == [
        "orders: starting",
        "orders: starting. The queue ads is full.",
        "orders: start succeeded",
    ]


def interrupted(server, *words):
    """The exit code and the errors of a command that gets Ctrl-C while it waits."""
    with subprocess.Popen(
        [*SLOTH, *words],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_for(lambda: len(server.seen) > 1, what="the command to wait")
        finally:
            process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    return process.returncode, said


def test_ctrl_c_while_waiting_exits_3_and_names_the_operation(server):
    server.will(operation(), problem(503, "dependency_down"))
    code, said = interrupted(server, "job", "start", "orders")
    assert code == 3 and "sloth operation wait op1" in said


def test_one_refusal_among_many_exits_1_and_the_rest_are_still_reported(cli, server):
    refused = {"job": "b", "problem": problem(409, "invalid_state", "It is running.").body}
    server.will(page([{"job": "orders", "operation": operation("succeeded")}, refused]), job())
    result = cli("job", "start", "orders", "b", exits=1)
    assert (result.stdout.splitlines()[-1], result.stderr) == (
        "orders: start succeeded",
        "b: It is running.\n",
    )


def test_a_tag_that_no_job_has_is_not_a_success(cli, server):
    server.will(page([]))
    assert "No job has" in cli("job", "stop", "--tag", "typo", exits=1).stderr


@pytest.mark.parametrize(
    "line",
    [
        "job stop",
        "job start a b --version 1",
        "job start a --restore none --snapshot-id s",
        "job start a --timeout 0",
        "job start a --wait 1 --no-wait",
        "job start a --from-time yesterday",
        "job start a --from-time 2h --snapshot-id s",
        "job restart a --from-time 2h --restore latest",
        "job restart a b --from-time 2h",
        "job plan a a.sql --version 2",
        "job plan a a.sql --snapshot-id s",
        "job plan a --var day=1",
        "run a.sql --from-time 2026-13-01",
        "job adopt a",
        "job show a/b",
        "run a.yaml",
        "run a.sql -- x",
        "run a.sql -D novalue",
        "run a.sql --name ..",
        "run a.sql --taskmanager-memory 2",
        "run a.sql --restore-path relative",
        "cluster put a",
        "cluster put a a.yaml --state-dir /state",
        "cluster put a --url http://jm:8081 --namespace flink=ads",
        "cluster put a --namespace flink=ads",
        "cluster put a --namespace flink --state-dir s3://b",
        "cluster put a --namespace flink= --state-dir s3://b",
        "cluster put a --namespace flink=ads --state-dir /state",
        "cluster put a --namespace flink=ads --state-dir s3://b --kubeconfig relative",
        "cluster put a --namespace flink=ads --state-dir s3://b --image flink:2.2",
        "cluster put a --namespace flink=ads --state-dir s3://b --s3-job-key other=KEY",
        "cluster put a --namespace flink=ads --state-dir s3://b --s3-key KEY",
        "cluster pool a --namespace flink",
        "run a.sql --label app=orders",
        "run a.sql --toleration gpu:Sometimes",
        "run a.sql --node-selector pool",
        "run a.sql --taskmanager-cpu 0",
        "run a.sql --var novalue",
        "sql check a.sql --flink two",
        "sql debug a.sql --input a.sql",
        "sql debug a.sql --input t=a.sql --input t=a.sql",
        "sql debug a.sql --date-order ymd",
        "sql debug a.sql --timeout 601",
        "test-case put a b",
        "test-case put a ../b --input t=a.sql",
        "job copy a b/c",
        "table ddl t",
        "table ddl t --sample-json a.sql --username me",
        "connector put kafka 2.2",
        "connector put kafka 2.2 no-colons",
    ],
)
def test_wrong_usage_exits_2_with_one_line_and_sends_nothing(cli, server, tmp_path, line):
    (tmp_path / "a.sql").write_text("SELECT 1")
    assert len(cli(*line.split(), exits=2).stderr.splitlines()) == 1
    assert not server.seen
