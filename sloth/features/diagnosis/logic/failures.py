"""The usual reasons why a job fails, each known by the words of its innermost cause."""

import re
from dataclasses import dataclass

from sloth.features.diagnosis.logic.findings import Layer

_MORE_MEMORY = "Raise resources.taskmanager_memory"


@dataclass(frozen=True)
class Cause:
    kind: str
    layer: Layer
    words: str
    meaning: str
    advice: str

    def is_in(self, sentence: str) -> bool:
        return bool(re.search(self.words, sentence))


# The first that matches counts, so a narrow one stands before a wide one.
CAUSES = [
    Cause(
        "metaspace_exhausted",
        Layer.ENGINE,
        r"OutOfMemoryError: Metaspace",
        "The JVM has no room for more classes",
        "Raise taskmanager.memory.jvm-metaspace.size. If it comes after many restarts, a library leaks its "
        "class loader: put drivers in Flink's lib folder.",
    ),
    Cause(
        "direct_memory_exhausted",
        Layer.ENGINE,
        r"OutOfMemoryError: (Direct buffer|Cannot reserve \d+ bytes of direct)",
        "Direct memory ran out",
        "Raise taskmanager.memory.task.off-heap.size, which Kafka's and other clients draw on.",
    ),
    Cause(
        "heap_exhausted",
        Layer.ENGINE,
        r"OutOfMemoryError: (Java heap|GC overhead)",
        "The heap ran out",
        f"{_MORE_MEMORY} by half. If state is what grows, give it a time limit or set state.backend.type to "
        "rocksdb; if not, look for a collection in the job's code that is never emptied.",
    ),
    Cause(
        "virtual_memory_limit",
        Layer.INFRASTRUCTURE,
        r"beyond (the 'VIRTUAL' memory limit|virtual memory limits)",
        "YARN killed the container for the addresses that its JVM reserves, not for memory that it uses",
        "Raise resources.jobmanager_memory to 2g, or taskmanager_memory if a TaskManager was killed. Or ask YARN's "
        "operators to raise yarn.nodemanager.vmem-pmem-ratio.",
    ),
    Cause(
        "pod_out_of_memory",
        Layer.INFRASTRUCTURE,
        r"Manager pod \S+ (is in a crash loop\. Its last container )?ran out of memory|reason=OOMKilled",
        "The pod passed its memory limit",
        "A full heap would be an OutOfMemoryError, so this is memory outside it, such as RocksDB's. Raise that "
        "pod's memory in resources, and its memory.jvm-overhead.fraction with it.",
    ),
    Cause(
        "pod_evicted",
        Layer.INFRASTRUCTURE,
        r"Manager pod \S+ was (evicted|removed because)|reason=Evicted",
        "Kubernetes took the pod off its node",
        "After a drain there is nothing to do. If the node was short of memory or disk, see what fills it with "
        "`kubectl describe node`. A priorityClassName in the cluster's pod_template guards against preemption.",
    ),
    Cause(
        "pod_deleted",
        Layer.INFRASTRUCTURE,
        r"Manager pod \S+ was deleted",
        "Someone deleted the pod",
        "Kubernetes' audit log says who. With the cluster's high_availability, a run outlives its JobManager's pod.",
    ),
    Cause(
        "pod_killed",
        Layer.INFRASTRUCTURE,
        r"Manager pod \S+ was killed, with the exit code|exitCode=137",
        "The pod's process was killed, though not for passing its memory limit",
        "See whether its whole node ran out of memory, or a probe from the cluster's pod_template failed.",
    ),
    Cause(
        "image_unavailable",
        Layer.INFRASTRUCTURE,
        r"The image \S+ cannot be pulled|could not start Flink\. The image has",
        "The cluster has no fitting image",
        "Name an image of the job's Flink version in the cluster's kubernetes.images, and check that the nodes "
        "reach its registry and may pull from it.",
    ),
    Cause(
        "namespace_quota_full",
        Layer.SCHEDULING,
        r"The quota of the namespace \S+ is full",
        "The namespace's ResourceQuota has no room for the pod",
        "Stop or shrink a job in that namespace, ask for less in resources, or have the quota raised. "
        "`kubectl describe resourcequota` shows what is used.",
    ),
    Cause(
        "no_node_has_room",
        Layer.SCHEDULING,
        r"No node has room for the \w+Manager pod",
        "The pod fits on no node",
        "Ask for less CPU or memory for each pod, loosen resources.node_selector, add a toleration, or add a node.",
    ),
    Cause(
        "pod_refused",
        Layer.INFRASTRUCTURE,
        r"Kubernetes refuses the \w+Manager's pod|Manager pod \S+ cannot be started",
        "Kubernetes does not run the pod as it is",
        "Compare the cluster's pod_template and state_volume with what the namespace has and allows: its "
        "volumes, its LimitRange and its Pod Security level.",
    ),
    Cause(
        "container_killed",
        Layer.INFRASTRUCTURE,
        r"beyond (the '\w+' memory limit|physical memory limits)"
        r"|OOMKilled|(?<!with the )[Ee]xit ?[Cc]ode:? (is )?(137|-104)",
        "The container was killed, most likely for its memory",
        f"{_MORE_MEMORY}, and taskmanager.memory.jvm-overhead.fraction for what native code such as RocksDB takes.",
    ),
    Cause(
        "invalid_memory_settings",
        Layer.ENGINE,
        r"(?i)memory configuration failed|Sum of configured .* exceed|Derived .*(Memory|Overhead) size"
        r"|does not have the requested resources|greater than maximum allowed allocation"
        r"|Total (Flink|Process) Memory",
        "The memory settings do not add up, or no container can be that large",
        "Set only resources.jobmanager_memory and taskmanager_memory, within the cluster's largest container, and "
        "remove the finer memory options.",
    ),
    Cause(
        "too_few_network_buffers",
        Layer.ENGINE,
        r"Insufficient number of network buffers",
        "There are too few network buffers for this many connections",
        "Raise taskmanager.memory.network.fraction and .max, or lower the parallelism or the slots per TaskManager.",
    ),
    Cause(
        "no_slots",
        Layer.SCHEDULING,
        r"NoResourceAvailableException|Could not acquire the minimum required|Slot request bulk"
        r"|Timeout has occurred: \d+ ms",
        "It did not get its slots in time",
        "Lower the parallelism, or make room in the job's queue, namespace or session cluster.",
    ),
    Cause(
        "kafka_transaction_timeout",
        Layer.STORAGE,
        r"(?i)transaction timeout is larger|InvalidTxnTimeout|ProducerFenced|InvalidProducerEpoch|InvalidTxnState",
        "Kafka refused the sink's transaction or let it expire",
        "Set properties.transaction.timeout.ms under the broker's transaction.max.timeout.ms (15 min by default) "
        "and over a checkpoint plus a restart. Give each sink its own sink.transactional-id-prefix.",
    ),
    Cause(
        "offset_missing",
        Layer.STORAGE,
        r"NoOffsetForPartition|OffsetOutOfRange|Undefined offset with no reset policy",
        "Kafka has no offset for the group, or has deleted the records at it",
        "For a new group, set scan.startup.mode or properties.auto.offset.reset. If the records have expired "
        "they are lost: raise the topic's retention.",
    ),
    Cause(
        "kafka_unreachable",
        Layer.INFRASTRUCTURE,
        r"Timed out waiting (for a node assignment|to send the call)|No resolvable bootstrap urls"
        r"|not present in metadata after|Failed to update metadata|Timeout expired while fetching topic metadata"
        r"|Expiring \d+ record|while awaiting InitProducerId",
        "Kafka does not answer",
        "Check properties.bootstrap.servers, that the cluster's nodes reach the addresses that the brokers "
        "advertise, the security protocol, and that the topic exists.",
    ),
    Cause(
        "taskmanager_lost",
        Layer.INFRASTRUCTURE,
        r"[Hh]eartbeat of TaskManager|TaskManager with id .* no longer reachable|TaskExecutor is shutting down"
        r"|by remote task manager|Container released on a \*lost\* node|Container preempted"
        r"|TaskManager .* (failed|has been lost)|Container killed on request",
        "A TaskManager was lost",
        "Read the end of that container's log and look at its node. A long garbage collection looks the same.",
    ),
    Cause(
        "taskmanager_crashed",
        Layer.ENGINE,
        r"Container \S+ marked as failed",
        "A TaskManager's process ended",
        "Read the end of that container's log. Exit code 239 is an error that no thread caught, and if the log "
        "just stops, the heap was most likely too full to write it.",
    ),
    Cause(
        "rpc_timeout",
        Layer.INFRASTRUCTURE,
        r"AskTimeoutException|Ask timed out on|Invocation of \[.*timed out",
        "One of Flink's processes did not answer another in time",
        "Look for an overloaded node or long pauses for garbage collection, and only then raise pekko.ask.timeout.",
    ),
    Cause(
        "state_too_large",
        Layer.STORAGE,
        r"larger than the maximum permitted memory-backed state|exceeds the maximum (akka|rpc|pekko) frame",
        "The state is too large to pass through the JobManager",
        "Remove any checkpoint storage that the jar sets, so that state goes to the cluster's state_dir.",
    ),
    Cause(
        "checkpoint_expired",
        Layer.STORAGE,
        r"Checkpoint expired before completing|Exceeded checkpoint tolerable failure threshold",
        "Checkpoints expired or failed more often than the job tolerates",
        "Relieve any backpressure or set execution.checkpointing.unaligned.enabled; otherwise look at the state's "
        "size and its storage, and raise execution.checkpointing.timeout.",
    ),
    Cause(
        "savepoint_unmapped",
        Layer.LOGIC,
        r"Cannot map checkpoint/savepoint state|no operator for the state|holds state for operator",
        "The snapshot has state that no operator of this version takes",
        "Go back to the older version, or start with allow_dropped_state to leave that state behind.",
    ),
    Cause(
        "state_type_changed",
        Layer.LOGIC,
        r"StateMigrationException|state does not fit this version|InvalidClassException",
        "The type of some state has changed",
        "Go back to the older version, or start with empty state (--restore none).",
    ),
    Cause(
        "file_system_missing",
        Layer.STORAGE,
        r"UnsupportedFileSystem|Could not find a file system implementation|No FileSystem for scheme",
        "Flink has no file system for that kind of address",
        "Put the file system's plugin in the Flink home's plugins folder, or give the cluster its Hadoop.",
    ),
    Cause(
        "connector_missing",
        Layer.LOGIC,
        r"Could not find any (format )?factory for identifier|no connector, format or catalog",
        "A connector or format is missing",
        "Check its spelling against `sloth connector list`, or add its jar to the job's libraries.",
    ),
    Cause(
        "class_missing",
        Layer.LOGIC,
        r"ClassNotFoundException|NoClassDefFoundError|No suitable driver",
        "A class is missing",
        "Bundle it in the jar, or add the jar that has it to the job's libraries.",
    ),
    Cause(
        "class_conflict",
        Layer.LOGIC,
        r"NoSuch(Method|Field)Error|(AbstractMethod|Linkage|IncompatibleClassChange|UnsupportedClassVersion)Error"
        r"|cannot assign instance of|ClassCastException: class (?P<same>\S+) cannot be cast to class (?P=same) ",
        "A class is there in two versions, or in the wrong one",
        "Build against the cluster's Flink and Java, leave Flink's own jars out, and shade what clashes.",
    ),
    Cause(
        "not_serializable",
        Layer.LOGIC,
        r"NotSerializableException|is not serializable",
        "A function holds something that cannot be serialized",
        "Mark that field transient and make its value in open(). An inner class must be static.",
    ),
    Cause(
        "updates_into_append_sink",
        Layer.LOGIC,
        r"doesn't support consuming (update|delete)|declare primary key for sink table",
        "The query changes its results, and the sink can only append",
        "Use a sink with a primary key, such as upsert-kafka or JDBC, or aggregate in windows.",
    ),
    Cause(
        "null_time_or_key",
        Layer.LOGIC,
        r"(?i)RowTime field should not be null|key must not be null|cannot hold a value with null|Key may not be null"
        r"|is NOT NULL, however, a null value|Record has Long.MIN_VALUE timestamp",
        "A record has no time, or a null where a key must be",
        "Filter such records out, or give the column a default with COALESCE.",
    ),
    Cause(
        "cast_failed",
        Layer.LOGIC,
        r"It came from a CAST|For input string: '|Cannot parse '.*' as BOOLEAN",
        "A value cannot be cast",
        "Use TRY_CAST, which gives NULL for such a value, or filter those rows out first.",
    ),
    Cause(
        "unreadable_record",
        Layer.LOGIC,
        r"Failed to deserialize|Json\w*(Parse|Mapping|EOF)Exception|MismatchedInputException|CsvMappingException"
        r"|DateTimeParseException|NumberFormatException|Unknown data format|Corrupt \w+ JSON",
        "A record cannot be read",
        "Fix the producer or the column's type. The format's ignore-parse-errors skips such records.",
    ),
    Cause(
        "jdbc_failed",
        Layer.STORAGE,
        r"Writing records to JDBC failed|BatchUpdateException|SQL\w*Exception|CommunicationsException",
        "The database refused a statement, or is away",
        "Compare the table's columns and keys with the database's, and check its address and login.",
    ),
    Cause(
        "invalid_sql",
        Layer.LOGIC,
        r"Sql(Parser?|Validator)Exception|ParseException|CalciteContextException|ValidationException",
        "The SQL is not valid",
        "Run `sloth sql check`, which points at the line.",
    ),
    # Last, because the error that ended the pod follows in the same sentence, and says more.
    Cause(
        "crash_loop",
        Layer.ENGINE,
        r"Manager pod \S+ is in a crash loop",
        "The pod's container ends each time that it is started",
        "Read the end of its log with `sloth job logs` or, for a container from the pod_template, `kubectl logs`.",
    ),
    Cause(
        "pod_crashed",
        Layer.ENGINE,
        r"Manager pod \S+ crashed, with the exit code|Pod terminated, container termination",
        "The pod's process ended",
        "Read the end of that pod's log with `sloth job logs`. Exit code 239 is an error that no thread caught, "
        "and if the log just stops, the heap was most likely too full to write it.",
    ),
]
_UNKNOWN = Cause("other", Layer.LOGIC, "", "", "Read the stack trace around it with `sloth job logs`.")


def cause_of(sentence: str) -> Cause:
    """The sentence is that of `flink.causes.root_cause`, so wrappers are gone already."""
    return next((cause for cause in CAUSES if cause.is_in(sentence)), _UNKNOWN)


def cause_named(kind: str | None) -> Cause:
    return next((cause for cause in CAUSES if cause.kind == kind), _UNKNOWN)


def told(sentence: str) -> str:
    meaning = cause_of(sentence).meaning
    return f"{meaning}: {sentence}" if meaning else sentence
