"""A release of the Helm chart, and what an operator makes beforehand. Both namespaces enforce `restricted`."""

import json
import os
import shutil
import uuid
from pathlib import Path

import yaml

from sloth.client import Client
from sloth.toolchain import DEFAULT_FLINK
from tests.support.on_kubernetes import BURSTING

CHART = Path(__file__).parents[3] / "deploy/helm/sloth"
STATE_DIR = "/srv/sloth/state"
_KINDS = (
    "all,serviceaccounts,secrets,configmaps,roles,rolebindings,networkpolicies,poddisruptionbudgets,ingresses"
)


class Release:
    """It can stand for a `Stack` in a `Scene`. Jobs' pods see `folder`, at the same path."""

    def __init__(self, kube):
        self.kube, self.namespace = kube, f"h{uuid.uuid4().hex[:8]}"
        self.jobs_namespace = f"{self.namespace}-jobs"
        self._volumes = kube.shared / self.namespace
        self.folder = self._volumes / "output"
        self.token = self.url = None
        self._clients = []

    def __enter__(self):
        for name in (self.namespace, self.jobs_namespace):
            labels = {"pod-security.kubernetes.io/enforce": "restricted"}
            self.create("Namespace", {"name": name, "labels": labels})
        self._add_claim(self.namespace, "files", "files")
        self._add_claim(self.namespace, "state", "state")
        self._add_claim(self.jobs_namespace, "state", f"state/users/{self.jobs_namespace}")
        self._add_claim(self.jobs_namespace, "output", "output")
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.kube.helm("uninstall", "sloth", "-n", self.namespace, "--ignore-not-found")
        self.kube.answer("delete", "namespace", self.namespace, self.jobs_namespace, "--wait=false")
        self.kube.answer("delete", "persistentvolumes", "-l", f"test={self.namespace}", "--wait=false")
        if not os.environ.get("SLOTH_TEST_KEEP"):
            shutil.rmtree(self._volumes, ignore_errors=True)

    def create(self, kind, metadata, **fields):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}
        self.kube.kubectl("create", "-f", "-", input=json.dumps(manifest))

    def _add_claim(self, namespace, name, path):
        (folder := self._volumes / path).mkdir(parents=True, exist_ok=True)
        folder.chmod(0o777)
        size, volume = {"storage": "1Gi"}, f"{namespace}-{name}"
        shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
        claim = {"name": name, "namespace": namespace}
        self.create(
            "PersistentVolume",
            {"name": volume, "labels": {"test": self.namespace}},
            spec=shared | {"capacity": size, "hostPath": {"path": str(folder)}, "claimRef": claim},
        )
        self.create(
            "PersistentVolumeClaim",
            claim,
            spec=shared | {"resources": {"requests": size}, "volumeName": volume},
        )

    def apply(self, values):
        """Installs or upgrades, and gives what Helm prints once the pods are ready."""
        options = ["--install", "-n", self.namespace, "--values=-", "--wait", "--timeout=8m"]
        return self.kube.helm("upgrade", "sloth", CHART, *options, input=yaml.safe_dump(values))

    def sloth(self, *arguments, role="server", input=None):
        command = ["exec", "-i", "-n", self.namespace, f"deploy/sloth-{role}", "--", "sloth", *arguments]
        return self.kube.kubectl(*command, input=input)

    def connect(self):
        self.token = self.sloth("token", "create", "tests").strip()
        address = self.kube.kubectl(
            "get", "service/sloth", "-n", self.namespace, "-o=jsonpath={.spec.clusterIP}"
        )
        self.url = f"http://{address}:8470"

    def client(self, project="default", **options):
        self._clients.append(Client(url=self.url, token=self.token, project=project, **options))
        return self._clients[-1]

    def new_project(self):
        self.client().save_project(name := f"p{uuid.uuid4().hex[:10]}")
        return name

    def cluster_spec(self, **login):
        mount = {
            "name": "flink-main-container",
            "volumeMounts": [{"name": "out", "mountPath": str(self.folder)}],
        }
        volume = {"name": "out", "persistentVolumeClaim": {"claimName": "output"}}
        kubernetes = login | {
            "namespaces": [{"name": self.jobs_namespace, "projects": ["*"]}],
            "images": {DEFAULT_FLINK: self.kube.flink_image(DEFAULT_FLINK)},
            "pod_template": {"spec": {"containers": [mount], "volumes": [volume]}},
            "state_volume": {"persistentVolumeClaim": {"claimName": "state"}},
        }
        return {"kind": "kubernetes", "state_dir": STATE_DIR, "kubernetes": kubernetes, "config": BURSTING}

    def pods(self):
        """How often each has restarted, by name."""
        found = json.loads(self.kube.kubectl("get", "pods", "-n", self.namespace, "-o", "json"))["items"]
        return {
            pod["metadata"]["name"]: sum(
                c["restartCount"] for c in pod["status"].get("containerStatuses", [])
            )
            for pod in found
            if pod["metadata"]["labels"]["app.kubernetes.io/component"] != "migration"
        }

    def logs(self):
        options = ["-l", "app.kubernetes.io/name=sloth", "--prefix", "--tail=-1", "--ignore-errors"]
        return self.kube.answer("logs", "-n", self.namespace, *options) or ""

    def objects(self):
        """Everything in both namespaces, and the roles elsewhere that bear the release's name."""
        own = [
            self.kube.kubectl("get", _KINDS, "-n", n, "-o=name")
            for n in (self.namespace, self.jobs_namespace)
        ]
        roles = "roles,rolebindings,clusterroles,clusterrolebindings"
        others = self.kube.kubectl("get", roles, "-n", "kube-node-lease", "-o=name").split()
        return {*"".join(own).split(), *(name for name in others if self.namespace in name)}
