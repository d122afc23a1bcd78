"""The objects of one application. Every option and secret is in a Secret, and no port is given a Service."""

import json
import os
from base64 import b64encode
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sloth.base.errors import Code, Refused
from sloth.base.ids import Marks
from sloth.base.locations import Location
from sloth.drivers.kubernetes.connection import REST_KEY
from sloth.drivers.kubernetes.lifecycle import ATTEMPTS
from sloth.drivers.kubernetes.names import INSTALLATION_LABEL, JOB_ANNOTATION, REST_PORT, ApplicationId
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER, Kubernetes
from sloth.kernel_client.pod_messages import CONF_DIR, LOCAL_DIR, RUN_DIR, START, Staged

Manifest = dict[str, Any]

FLINK_USER = 9999
"""In the official image."""
_TEMPLATE_DIR, _TEMPLATE = "/opt/flink/pod-template", "taskmanager-pod-template.yaml"
_SECRET_BYTES = 1_000_000
_MOST_SECRETS = 16


def pod_user(spec: Kubernetes) -> int | None:
    """On a volume it must be one whose files Sloth can remove. None leaves it to the cluster."""
    own = os.geteuid() if spec.state_volume else 0
    user: int | None = (
        spec.pod_template.get("spec", {}).get("securityContext", {}).get("runAsUser", own or FLINK_USER)
    )
    return user


def require_within_template(spec: Kubernetes, resources: Resources) -> None:
    """What an operator has put in the template is not a job's to change."""
    fixed = {
        "node_selector": spec.pod_template.get("spec", {}).get("nodeSelector", {}),
        "labels": spec.pod_template.get("metadata", {}).get("labels", {}),
    }
    for field, values in fixed.items():
        for key, value in getattr(resources, field).items():
            if values.get(key, value) != value:
                raise Refused(
                    Code.INVALID_RESOURCES,
                    f"The cluster's pod template sets {key} to {values[key]}. Remove it from resources.{field}.",
                )


@dataclass(frozen=True)
class Manifests:
    id: ApplicationId
    cluster: ClusterSpec
    spec: Kubernetes
    marks: Marks
    staged: Staged
    state_dir: str
    """The namespace's."""

    def record(self) -> Manifest:
        ha = self.cluster.high_availability
        data = {
            ATTEMPTS: str(ha.attempts if ha else 1),
            "config.yaml": "# The options are in the application's Secret.\n",
            _TEMPLATE: json.dumps({"apiVersion": "v1", "kind": "Pod", **self._taskmanager()}),
        }
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": self._metadata(self.id.record),
            "data": data,
        }

    def secrets(self, record_uid: str, rest_key: bytes) -> list[Manifest]:
        contents = {self.id.name: self.staged.files | {REST_KEY: rest_key}}
        contents |= {f"{self.id.name}-{name}": {name: part} for name, part in self._run_parts().items()}
        return [
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": self._metadata(name, record_uid),
                "immutable": True,
                "data": {key: b64encode(content).decode() for key, content in files.items()},
            }
            for name, files in contents.items()
        ]

    def deployment(self, record_uid: str) -> Manifest:
        spec = {
            "replicas": 1,
            "revisionHistoryLimit": 0,
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": self.id.labels | {"component": "jobmanager"}},
            "template": self._jobmanager(),
        }
        metadata = self._metadata(self.id.name, record_uid)
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}

    def _run_parts(self) -> dict[str, bytes]:
        run = self.staged.run
        if len(run) > _MOST_SECRETS * _SECRET_BYTES:
            detail = f"The script and its plan take {len(run)} bytes, over the {_MOST_SECRETS} MB that pods are given."
            raise Refused(Code.SUBMISSION_REFUSED, f"{detail} Split the job.")
        starts = range(0, len(run), _SECRET_BYTES)
        return {f"part-{number:02}": run[at : at + _SECRET_BYTES] for number, at in enumerate(starts)}

    def _metadata(self, name: str, record_uid: str | None = None) -> Manifest:
        """Kubernetes deletes what the record owns, even if that is made after the record has gone."""
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": self.id.record, "uid": record_uid}
        return {
            "name": name,
            "labels": self.id.labels | {INSTALLATION_LABEL: self.marks.installation},
            "annotations": {JOB_ANNOTATION: self.staged.name},
            "ownerReferences": [owner] if record_uid else [],
        }

    def _jobmanager(self) -> Manifest:
        pod, main = self._pod("jobmanager")
        pod["spec"] |= {"restartPolicy": "Always", "automountServiceAccountToken": True}
        main |= {"command": [START], "args": ["jobmanager"]}
        main.setdefault("ports", []).append({"name": "rest", "containerPort": REST_PORT})
        for kind, amounts in self.staged.jobmanager.items():
            main.setdefault("resources", {}).setdefault(kind, {}).update(amounts)
        fields = {
            "_POD_IP_ADDRESS": "status.podIP",
            "SLOTH_POD": "metadata.name",
            "SLOTH_NODE": "spec.nodeName",
        }
        main.setdefault("env", []).extend(
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in fields.items()
        )
        template = {"name": self.id.record, "items": [{"key": _TEMPLATE, "path": _TEMPLATE}]}
        _mount(pod, main, "sloth-pod-template", _TEMPLATE_DIR, {"configMap": template})
        if parts := [{"secret": {"name": f"{self.id.name}-{name}"}} for name in self._run_parts()]:
            _mount(pod, main, "sloth-run", RUN_DIR, {"projected": {"sources": parts}})
        return pod

    def _taskmanager(self) -> Manifest:
        """Flink adds its name, its size and its command."""
        pod, _ = self._pod("taskmanager")
        ha = self.cluster.high_availability
        pod["spec"].setdefault("automountServiceAccountToken", bool(ha and not ha.zookeeper))
        return pod

    def _pod(self, component: str) -> tuple[Manifest, Manifest]:
        target, given = self.staged.target, deepcopy(self.spec.pod_template)
        resources, metadata, spec = target.resources, given.get("metadata", {}), given.get("spec", {})
        own = self.id.labels | {"component": component, INSTALLATION_LABEL: self.marks.installation}
        pod = {
            "metadata": {
                "labels": resources.labels | metadata.get("labels", {}) | own,
                "annotations": metadata.get("annotations", {}) | {JOB_ANNOTATION: self.staged.name},
            },
            "spec": spec,
        }
        spec.pop("serviceAccount", None)
        spec["serviceAccountName"] = target.service_account
        spec["nodeSelector"] = resources.node_selector | spec.get("nodeSelector", {})
        spec.setdefault("tolerations", []).extend(
            t.model_dump(exclude_none=True) for t in resources.tolerations
        )
        spec.setdefault("enableServiceLinks", False)
        containers = spec.setdefault("containers", [])
        if not (main := next((each for each in containers if each["name"] == MAIN_CONTAINER), None)):
            containers.insert(0, main := {"name": MAIN_CONTAINER})
        # The other policy would put the end of the log, which may hold a secret, into the pod's status.
        main |= {"image": target.image, "terminationMessagePolicy": "File"}
        _restrict(spec, main, target.owner)
        _mount(
            pod, main, "sloth-conf", CONF_DIR, {"secret": {"secretName": self.id.name, "defaultMode": 0o555}}
        )
        _mount(pod, main, "sloth-local", LOCAL_DIR, {"emptyDir": {}})
        if all(each.get("mountPath") != "/tmp" for each in main["volumeMounts"]):
            _mount(pod, main, "sloth-tmp", "/tmp", {"emptyDir": {}})
        if volume := self.spec.state_volume:
            parts = Location.of(self.state_dir).parts
            # A job can make a pod that mounts all of a claim, so that must hold no other namespace's part.
            within = {} if "persistentVolumeClaim" in volume else {"subPath": "/".join(parts[-2:])}
            _mount(pod, main, "sloth-state", "/" + "/".join(parts), volume, **within)
        return pod, main


def _restrict(spec: Manifest, main: Manifest, user: int | None) -> None:
    """Kubernetes' Pod Security Standard `restricted`, as far as the template says nothing else."""
    of_pod = {"runAsUser": user, "runAsGroup": user, "runAsNonRoot": user != 0}
    of_pod_and_more = (
        of_pod | {"seccompProfile": {"type": "RuntimeDefault"}} | spec.get("securityContext", {})
    )
    spec["securityContext"] = {key: value for key, value in of_pod_and_more.items() if value is not None}
    of_main = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    main["securityContext"] = of_main | main.get("securityContext", {})


def _mount(pod: Manifest, main: Manifest, name: str, path: str, source: Manifest, **how: str) -> None:
    pod["spec"].setdefault("volumes", []).append(source | {"name": name})
    main.setdefault("volumeMounts", []).append({"name": name, "mountPath": path, **how})
