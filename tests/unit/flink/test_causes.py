import pytest
from hypothesis import given
from hypothesis import strategies as st

from sloth.base.errors import Code, Reason
from sloth.flink.causes import MAX_SENTENCE, explain_failure, root_cause


def trace(*headings):
    return "\nCaused by: ".join(f"{heading}\n\tat a.B.c(B.java:1)\n\t... 3 more" for heading in headings)


RESTARTS = "org.apache.flink.runtime.JobException: Recovery is suppressed by NoRestartBackoffTimeStrategy"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (trace(RESTARTS, "java.io.IOException: disk full"), "IOException: disk full."),
        (trace(RESTARTS, "com.acme.Oops$Bad: two\nlines"), "Bad: two lines."),
        (
            trace("java.io.IOException: Cannot read the header", "java.io.EOFException"),
            "EOFException: Cannot read the header.",
        ),
        (
            trace("java.util.concurrent.CompletionException: java.lang.IllegalStateException: no"),
            "IllegalStateException: no.",
        ),
        (
            trace("java.io.IOException: real")
            + "\n\tSuppressed: a.BException: x\n\tCaused by: a.CException: y",
            "IOException: real.",
        ),
        (
            "Application application_1_0001 failed 1 times due to AM Container exited with  exitCode: 137\n"
            "Failing this attempt.Diagnostics: [2026-01-01 10:00:00.000]Container killed on request.\n"
            "For more detailed output, check the application tracking page: http://rm/x Then click.\n"
            ". Failing the application.",
            "Application application_1_0001 failed 1 times due to AM Container exited with exitCode: 137 "
            "Container killed on request.",
        ),
        ("", "No cause was given."),
    ],
)
def test_the_root_cause_is_the_innermost_one_that_says_something(text, expected):
    assert root_cause(text) == expected


@given(st.text(), st.integers(1, 300))
def test_a_cause_is_always_one_bounded_printable_line(text, repeats):
    cause = root_cause(trace(f"a.BException: {text * repeats}"))
    assert 0 < len(cause) <= MAX_SENTENCE
    assert cause.isprintable()


@pytest.mark.parametrize(
    ("heading", "code", "words"),
    [
        (
            "java.lang.IllegalStateException: Failed to rollback to checkpoint/savepoint file:/s. Cannot map "
            "checkpoint/savepoint state for operator 0a1b to the new program",
            Code.STATE_MISMATCH,
            "allow_dropped_state",
        ),
        (
            "java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory 'file:/a b'",
            Code.RESTORE_POINT_MISSING,
            "file:/a b",
        ),
        ('sloth.runner.Refusal$StateMismatch: State for "Map".', Code.STATE_MISMATCH, '"Map"'),
        ("sloth.runner.Refusal$MainClassNotFound: No class a.B.", Code.MAIN_CLASS_NOT_FOUND, "No class a.B."),
        ("java.lang.ArithmeticException: / by zero", Code.JOB_FAILED, "ArithmeticException: / by zero."),
    ],
)
def test_a_failure_gets_its_code(heading, code, words):
    reason = explain_failure(trace(RESTARTS, heading))
    assert reason.code is code
    assert words in reason.detail


def test_a_report_of_the_runner_is_completed_by_its_cause():
    text = trace(RESTARTS, "sloth.runner.Refusal$ProgramFailed: main() failed:", "a.BException: no day")
    assert explain_failure(text) == Reason(Code.PROGRAM_FAILED, "main() failed: BException: no day.")
