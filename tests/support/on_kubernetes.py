"""Namespaces on the real Kubernetes, set up as the manual says, and ways to look at them from outside Sloth."""

import json
import re
import shutil
import subprocess
import uuid
from base64 import b64decode
from collections import defaultdict

import psutil
import yaml

from sloth.drivers.kubernetes import rights
from sloth.drivers.kubernetes.manifests import FLINK_USER
from sloth.local.service import service_environment
from sloth.toolchain import DEFAULT_FLINK
from tests.support.waiting import wait_for

SMALL = {"jobmanager_memory": "768m", "taskmanager_memory": "1g"}
# With a limit of one core, a JVM takes several times as long to start.
BURSTING = {f"kubernetes.{role}.cpu.limit-factor": "8" for role in ("jobmanager", "taskmanager")}
_KINDS = "deployments,replicasets,pods,services,secrets,configmaps"


def rules(listed):
    verbs = defaultdict(list)
    for right in listed:
        verbs[right.group, right.resource].append(right.verb)
    return [
        {"apiGroups": [group], "resources": [name], "verbs": each} for (group, name), each in verbs.items()
    ]


class Site:
    """Sloth's login has the rights that it asks for and no more. Pods see `folder`, at the same path."""

    def __init__(self, kube):
        self.kube, self.name = kube, f"t{uuid.uuid4().hex[:8]}"
        self.folder = kube.shared / self.name
        self.state_dir = kube.shared / f"{self.name}-state"
        self.kubeconfig = kube.state.path / f"{self.name}.kubeconfig"
        self.namespaces = []

    def __enter__(self):
        self.state_dir.mkdir()
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self.namespace = self.add_namespace(self.name)
        self.kube.kubectl("create", "serviceaccount", "sloth", "-n", self.name)
        self.grant(rights.IN_THE_CLUSTER, None, "sloth")
        self.grant(rights.ON_NODE_LEASES, rights.NODE_LEASES, "sloth")
        login = json.loads(self.kube.kubectl("config", "view", "--raw", "--flatten", "-o", "json"))
        token = self.kube.kubectl("create", "token", "sloth", "-n", self.name, "--duration=24h").strip()
        login["users"][0]["user"] = {"token": token}
        self.kubeconfig.write_text(yaml.safe_dump(login))
        return self

    def __exit__(self, *_):
        self.kube.answer("delete", "namespace", *self.namespaces, "--wait=false")
        self.kube.answer("delete", "clusterrole,clusterrolebinding", f"{self.name}-sloth")

    def add_namespace(self, name):
        self.namespaces.append(name)
        self.kube.kubectl("create", "namespace", name)
        self.kube.kubectl("create", "serviceaccount", "flink", "-n", name)
        self.grant(rights.IN_EACH_NAMESPACE, name, "sloth")
        self.grant(rights.OF_A_JOB, name, "flink")
        return name

    def grant(self, listed, namespace, account):
        kind, group = "Role" if namespace else "ClusterRole", "rbac.authorization.k8s.io"
        head = {
            "apiVersion": f"{group}/v1",
            "metadata": {"name": f"{self.name}-{account}", "namespace": namespace},
        }
        home = self.name if account == "sloth" else namespace
        binding = {
            "roleRef": {"apiGroup": group, "kind": kind, "name": f"{self.name}-{account}"},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": home}],
        }
        self.apply(head | {"kind": kind, "rules": rules(listed)}, head | binding | {"kind": f"{kind}Binding"})

    def apply(self, *objects):
        self.kube.kubectl("apply", "-f", "-", input=yaml.safe_dump_all(objects))

    def cluster_spec(self, *, pods=None, **changes):
        """`pods` changes the field `kubernetes`."""
        mount = {
            "name": "flink-main-container",
            "volumeMounts": [{"name": "test", "mountPath": str(self.folder)}],
        }
        volume = {"name": "test", "hostPath": {"path": str(self.folder)}}
        kubernetes = {
            "kubeconfig": str(self.kubeconfig),
            "namespaces": [{"name": self.namespace, "projects": ["*"]}],
            "images": {DEFAULT_FLINK: self.kube.flink_image(DEFAULT_FLINK)},
            "pod_template": {"spec": {"containers": [mount], "volumes": [volume]}},
            "state_volume": None if "state_dir" in changes else {"hostPath": {"path": str(self.state_dir)}},
        }
        spec = {
            "kind": "kubernetes",
            "state_dir": str(self.state_dir),
            "kubernetes": kubernetes | (pods or {}),
        }
        return spec | changes | {"config": BURSTING | changes.get("config", {})}

    def register(self, stack, name="k8s", **changes):
        answer = stack.http.put(f"/clusters/{name}", json=self.cluster_spec(**changes))
        assert answer.is_success, answer.text

    def scene_folder(self):
        (folder := self.folder / uuid.uuid4().hex[:8]).mkdir()
        folder.chmod(0o777)
        return folder

    def objects(self, application_id, kinds=_KINDS, **labels):
        namespace, name = application_id.partition("@")[0].split("/")
        selector = ",".join(f"{key}={value}" for key, value in {"app": name, **labels}.items())
        return json.loads(self.kube.kubectl("get", kinds, "-n", namespace, "-l", selector, "-o", "json"))[
            "items"
        ]

    @staticmethod
    def secret_values(objects):
        return [
            b64decode(value)
            for each in objects
            if each["kind"] == "Secret"
            for value in each["data"].values()
        ]

    def pods(self, application_id, component):
        """Those that are not being deleted."""
        found = self.objects(application_id, "pods", component=component)
        return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]

    def pod(self, application_id, component):
        return wait_for(lambda: self.pods(application_id, component), 60, f"a {component} pod")[0]

    def delete_pod(self, application_id, component, *flags):
        named = self.pod(application_id, component)["metadata"]
        self.kube.kubectl("delete", "pod", named["name"], "-n", named["namespace"], "--wait=false", *flags)
        return named["name"]

    def jvm(self, application_id, component):
        """Among the processes of the test's own cluster."""
        name = self.pod(application_id, component)["metadata"]["name"]
        for process in psutil.Process(int(self.kube.state.pid_file.read_text())).children(recursive=True):
            if process.name() == "java" and process.environ().get("HOSTNAME") == name:
                return process
        raise AssertionError(f"{name} has no JVM")

    def wait_until_nothing_is_left(self, runs):
        def left():
            objects = [
                each for run in runs if run.application_id for each in self.objects(run.application_id)
            ]
            folders = [path for run in runs for path in self.state_dir.glob(f"users/*/launch/{run.id}")]
            return [f"{each['kind']}/{each['metadata']['name']}" for each in objects] + folders

        try:
            wait_for(lambda: not left(), 120, "the runs' objects to go")
        except AssertionError as error:
            raise AssertionError(f"{error} Left: {left()}") from None


class FlinkCommand:
    """Flink's own command, as a team without Sloth uses it. Jars must be in the site's folder."""

    def __init__(self, site, toolchain):
        self._site, self._flink = site, toolchain.flink_home(DEFAULT_FLINK) / "bin" / "flink"
        self._environment = service_environment(
            JAVA_HOME=str(toolchain.java_home()), FLINK_LOG_DIR=str(site.folder)
        )
        template = site.cluster_spec()["kubernetes"]["pod_template"]
        state = site.state_dir / "users" / site.namespace
        state.mkdir(parents=True, exist_ok=True)
        shutil.chown(state, FLINK_USER, FLINK_USER)
        # Sloth has an adopted job put its savepoints there.
        template["spec"]["volumes"].append({"name": "state", "hostPath": {"path": str(state)}})
        template["spec"]["containers"][0]["volumeMounts"].append({"name": "state", "mountPath": str(state)})
        (file := site.folder / "template.yaml").write_text(
            yaml.safe_dump({"apiVersion": "v1", "kind": "Pod"} | template)
        )
        self._options = {
            "kubernetes.config.file": site.kube.kubeconfig,
            "kubernetes.namespace": site.namespace,
            "kubernetes.service-account": "flink",
            "kubernetes.container.image.ref": site.kube.flink_image(DEFAULT_FLINK),
            "kubernetes.pod-template-file.default": file,
            "kubernetes.rest-service.exposed.type": "NodePort",
            "execution.checkpointing.dir": f"file://{state}/outside",
        }
        self.savepoints = f"file://{state}/outside"

    def run(self, cluster_id, options, jar, *arguments, savepoint=None):
        """Returns the application's id once its Deployment is made."""
        restore = ["-s", savepoint] if savepoint else []
        self._call("run", cluster_id, options, "-d", *restore, f"local://{jar}", *arguments)
        return f"{self._site.namespace}/{cluster_id}"

    def stop(self, cluster_id, flink_job_id):
        """Returns the savepoint."""
        said = self._call("stop", cluster_id, {}, "-p", self.savepoints, flink_job_id)
        return re.findall(r"Path: (\S+)", said)[-1]

    def _call(self, action, cluster_id, options, *arguments):
        options = self._options | options | {"kubernetes.cluster-id": cluster_id}
        flags = [f"-D{key}={value}" for key, value in options.items()]
        command = [self._flink, action, "-t", "kubernetes-application", *flags, *map(str, arguments)]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
