"""Each cause of failure, from a trace with the wrappers that Flink puts around it."""

import pytest

from sloth.features.diagnosis.logic.failures import CAUSES, cause_of
from sloth.flink.causes import explain_failure
from tests.support.manual import MANUAL

INNERMOST = {
    "heap_exhausted": "java.lang.OutOfMemoryError: Java heap space",
    "metaspace_exhausted": "java.lang.OutOfMemoryError: Metaspace. The metaspace out-of-memory error has occurred.",
    "direct_memory_exhausted": "java.lang.OutOfMemoryError: Cannot reserve 4096 bytes of direct buffer memory",
    "virtual_memory_limit": "java.lang.Exception: Container [pid=7] is running 9B beyond the 'VIRTUAL' memory limit.",
    "container_killed": "java.lang.Exception: Container [pid=7] is running 9B beyond the 'PHYSICAL' memory limit.",
    "pod_out_of_memory": "java.lang.Exception: Pod terminated, statuses: [main(exitCode=137, reason=OOMKilled)]",
    "pod_killed": "java.lang.Exception: Pod terminated, statuses: [main(exitCode=137, reason=Error)]",
    "pod_crashed": "java.lang.Exception: Pod terminated, container termination statuses: [main(exitCode=3)]",
    "pod_evicted": "java.lang.Exception: Pod terminated, pod status: Failed(reason=Evicted, message=No disk)",
    "pod_deleted": "a.PodException: The JobManager pod p was deleted.",
    "pod_refused": "a.PodException: The JobManager pod p cannot be started: no such volume.",
    "crash_loop": "a.PodException: The JobManager pod p is in a crash loop.",
    "image_unavailable": "a.PodException: The image flink:0 cannot be pulled: not found.",
    "namespace_quota_full": "a.PodException: The quota of the namespace ads is full, so the JobManager gets no pod.",
    "no_node_has_room": "a.PodException: No node has room for the JobManager pod p.",
    "taskmanager_lost": "java.util.concurrent.TimeoutException: Heartbeat of TaskManager with id c_2 timed out.",
    "taskmanager_crashed": "java.lang.Exception: Container container_1_0003_01_000002 marked as failed.",
    "rpc_timeout": "org.apache.pekko.pattern.AskTimeoutException: Ask timed out on [Actor[a]] after [10000 ms].",
    "no_slots": "a.NoResourceAvailableException: Could not acquire the minimum required resources.",
    "too_few_network_buffers": "java.io.IOException: Insufficient number of network buffers: required 9",
    "invalid_memory_settings": "a.IllegalConfigurationException: Sum of configured JVM Metaspace (256mb) exceed it",
    "checkpoint_expired": "a.CheckpointException: Checkpoint expired before completing.",
    "state_too_large": "java.io.IOException: Size is larger than the maximum permitted memory-backed state.",
    "savepoint_unmapped": "java.lang.IllegalStateException: Cannot map checkpoint/savepoint state for operator 7f",
    "state_type_changed": "a.StateMigrationException: The new state serializer must not be incompatible",
    "file_system_missing": "a.UnsupportedFileSystemSchemeException: Hadoop is not in the classpath/dependencies.",
    "connector_missing": "a.ValidationException: Could not find any factory for identifier 'kudu' that implements",
    "class_missing": "java.lang.ClassNotFoundException: com.acme.Codec",
    "class_conflict": "java.lang.ClassCastException: class com.acme.A cannot be cast to class com.acme.A (it is in",
    "not_serializable": "java.io.NotSerializableException: com.acme.Pool",
    "invalid_sql": "a.SqlValidatorException: Column 'b' not found in any table",
    "updates_into_append_sink": "a.TableException: Table sink 't' doesn't support consuming update changes",
    "null_time_or_key": "java.lang.RuntimeException: RowTime field should not be null, please convert it",
    "cast_failed": "java.lang.NumberFormatException: For input string: 'n/a'. Invalid character found.",
    "unreadable_record": "a.JsonParseException: Unrecognized token 'x'",
    "kafka_unreachable": "a.TimeoutException: Timed out waiting for a node assignment. Call: describeTopics",
    "kafka_transaction_timeout": "a.KafkaException: The transaction timeout is larger than the maximum value allowed",
    "offset_missing": "a.NoOffsetForPartitionException: Undefined offset with no reset policy for partitions: [t-0]",
    "jdbc_failed": "org.postgresql.util.PSQLException: ERROR: duplicate key value violates unique constraint",
    "other": "java.lang.ClassCastException: class com.acme.A cannot be cast to class com.acme.Ab (it is in",
}
WRAPPERS = """org.apache.flink.runtime.JobException: Recovery is suppressed by NoRestartBackoffTimeStrategy
\tat a.B.c(B.java:1)
Caused by: a.ExceptionInChainedOperatorException: Could not forward element to next operator
\tat a.B.c(B.java:1)
Caused by: java.io.IOException: Failed to deserialize consumer record due to
\tat a.B.c(B.java:1)
"""


@pytest.mark.parametrize("kind", INNERMOST)
def test_the_innermost_cause_counts(kind):
    trace = f"{WRAPPERS}Caused by: {INNERMOST[kind]}\n\tat a.B.c(B.java:1)\n"
    assert cause_of(explain_failure(trace).detail).kind == kind
    assert f"`{kind}`" in MANUAL


@pytest.mark.parametrize(
    ("caller", "kind"),
    [
        ("StreamExecCalc$7.processElement", "cast_failed"),
        ("a.CsvToRowDataConverters.convert", "unreadable_record"),
    ],
)
def test_a_bad_number_gets_the_advice_for_where_it_was_read(caller, kind):
    trace = f"""java.lang.NumberFormatException: For input string: "n/a"
\tat java.base/java.lang.Double.parseDouble(Double.java:651)
\tat {caller}(Unknown Source)
"""
    assert cause_of(explain_failure(trace).detail).kind == kind


@pytest.mark.parametrize(
    ("thrower", "way_on"),
    [("org.apache.flink.table.runtime.Agg", "--restore none"), ("com.acme.Count", "new uid")],
)
def test_only_a_program_with_operators_of_its_own_is_told_to_change_a_uid(thrower, way_on):
    detail = explain_failure(f"{INNERMOST['state_type_changed']}\n\tat {thrower}.open(A.java:1)").detail
    assert (way_on in detail, "uid" in detail) == (True, way_on == "new uid")
    assert "uid" not in cause_of(detail).advice


def test_a_missing_class_keeps_its_name_when_it_is_an_exceptions():
    trace = "java.lang.ClassNotFoundException: com.acme.GoneException\n\tat a.B.c(B.java:1)"
    assert explain_failure(trace).detail == "ClassNotFoundException: com.acme.GoneException."


def test_every_cause_is_tried():
    assert {cause.kind for cause in CAUSES} == INNERMOST.keys() - {"other"}


def test_what_yarn_says_twice_of_a_container_is_said_once():
    trace = """java.lang.Exception: Container c_2 marked as failed.
 Exit code:239.
 Diagnostics:[2026-01-01 08:14:17.344]Exception from container-launch.
Container id: c_2
Exit code: 239
"""
    assert explain_failure(trace).detail == "Exception: Container c_2 marked as failed. Exit code:239."
