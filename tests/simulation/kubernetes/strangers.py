"""Applications that someone else has launched, with Flink's own client."""

import json

from sloth.jobs.spec.kubernetes import MAIN_CONTAINER
from tests.simulation.flink import STRANGER


def launch_stranger(store, namespace, name, flink_job_id, node=None, labels=None):
    """The objects that it makes. It has a ConfigMap of Flink's HA, whose labels are all that Sloth goes by."""
    labels = {"type": "flink-native-kubernetes", "app": name} | (labels or {})

    def pod(component):
        main = {
            "name": MAIN_CONTAINER,
            "image": "flink",
            "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
        }
        spec = {"containers": [main], "volumes": [{"configMap": {"name": f"flink-config-{name}"}}]}
        return {"metadata": {"labels": labels | {"component": component}}, "spec": spec | {"nodeName": node}}

    def create(resource, name, fields, owners=()):
        metadata = {"name": name, "labels": labels, "ownerReferences": [each.as_owner for each in owners]}
        return store.create(resource, namespace, {"metadata": metadata} | fields)

    spec = {"replicas": 1, "template": pod("jobmanager")}
    deployment = create("deployments", name, {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec})
    program = {
        "name": STRANGER,
        "flink_job_id": flink_job_id,
        "checkpoint_dir": "hdfs://storage.invalid/stranger",
    }
    files = {
        "config.yaml": json.dumps({"program": program}),
        "taskmanager-pod-template.yaml": json.dumps(pod("taskmanager")),
    }
    made = [
        deployment,
        create("configmaps", f"flink-config-{name}", {"data": files}, [deployment]),
        create("configmaps", f"{name}-cluster-config-map", {"data": {}}),
    ]
    return [each for each in made if each]
