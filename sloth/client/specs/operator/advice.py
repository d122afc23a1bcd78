"""Where the fields and options of a FlinkDeployment belong that a spec has no place for."""

from collections.abc import Mapping
from typing import Any

from sloth.client.specs.imported import advice_for
from sloth.client.specs.operator.resource import Part
from sloth.client.specs.pod_options import IN_THE_TEMPLATE, OF_THE_IMAGE, OF_THE_NAMESPACE, OF_THE_WEB_UI

_UNKNOWN = "Sloth does not know this field. Check its spelling and its indentation."
OF_SECRETS = (
    "Save the value with `sloth secret set NAME`, and pass it to the program as ${secret:NAME} in jar.args or "
    "config."
)
OF_S3 = (
    "The cluster's s3 settings say how S3 is reached, and with which key. Only on a cluster that has none can a job "
    "have these in config, with ${secret:NAME} for a key."
)
_OF_VOLUMES = (
    "Snapshots go to the cluster's state_dir, and files that the job reads go in ship_files. An administrator can "
    "put any other volume in the cluster's kubernetes.pod_template."
)
FIELDS = {
    "image": OF_THE_IMAGE,
    "serviceAccount": OF_THE_NAMESPACE,
    "ingress": OF_THE_WEB_UI,
    "logConfiguration": "A job cannot replace Flink's logging files. Read its logs with `sloth job logs`.",
    "imagePullPolicy ephemeralStorage ephemeral-storage */* hugepages-* claims": IN_THE_TEMPLATE,
    "restartNonce": "Restart the job with `sloth job restart`.",
    "savepointTriggerNonce checkpointTriggerNonce": "Take a snapshot with `sloth job savepoint`.",
    "savepointRedeployNonce": "Go back to a savepoint with `sloth job restart --restore-path`.",
    "initialStateReference flinkStateSnapshotReference": "Give that snapshot's path as --restore-path.",
    "autoscalerResetNonce": "The spec's autopilot takes the autoscaler's place.",
    "*": _UNKNOWN,
}
POD_FIELDS = {
    "image": OF_THE_IMAGE,
    "serviceAccount serviceAccountName": OF_THE_NAMESPACE,
    "volumes volumeMounts": _OF_VOLUMES,
    "envFrom": "Write plain values in config, as containerized.master.env.NAME and "
    f"containerized.taskmanager.env.NAME. For a Secret's: {OF_SECRETS}",
    "initContainers": f"If it only fetches jars or files, list those in the spec. {IN_THE_TEMPLATE}",
    "resources": "Flink sets CPU and memory from the spec's resources. Any other belongs in the cluster's "
    "kubernetes.pod_template.",
    "hostNetwork": "Sloth's pods cannot use their node's network.",
    "*": IN_THE_TEMPLATE,
}
VARIABLES = {
    "ENABLE_BUILT_IN_PLUGINS": f"Sloth supplies the plugin for the cluster's state_dir. {IN_THE_TEMPLATE}",
    "FLINK_PROPERTIES": "Put its options in config.",
}
OPTIONS = {
    "job.autoscaler.* kubernetes.operator.job.autoscaler.*": "Set the spec's autopilot in place of the autoscaler: "
    "mode `apply`, with min_parallelism, max_parallelism and target_busy_ratio.",
    "kubernetes.operator.periodic.savepoint.*": "Set savepoints.interval_s.",
    "kubernetes.operator.savepoint.history.*": "Set savepoints.keep.",
    "kubernetes.operator.job.restart.failed": "Sloth starts a failed job again unless recovery.enabled is false.",
    "kubernetes.operator.*": "Only the operator reads such options.",
}


def left_out(part: Part, path: str, table: Mapping[str, str] = FIELDS) -> list[str]:
    """A note for each field of `part` that its model does not declare."""
    return [
        f"{f'{path}.{key}'.lstrip('.')}{_names(value)} is left out. {advice_for(key, table)}"
        for key, value in part.others()
    ]


def _names(value: Any) -> str:
    """Values are not shown, as one may be a password."""
    items = value if isinstance(value, list) else []
    names = [str(item["name"]) for item in items if isinstance(item, dict) and "name" in item]
    return f" ({', '.join(names)})" if names else ""
