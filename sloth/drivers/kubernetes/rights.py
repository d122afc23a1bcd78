"""The permissions that Sloth and a job's service account need. The Helm chart grants just these."""

from typing import NamedTuple

NODE_LEASES = "kube-node-lease"


class Right(NamedTuple):
    verb: str
    resource: str
    """With its subresource, as in `pods/log`."""
    group: str = ""


def _rights(verbs: dict[str, str]) -> list[Right]:
    return [Right(verb, *name.split(".", 1)) for name, listed in verbs.items() for verb in listed.split()]


IN_EACH_NAMESPACE = _rights(
    {
        "deployments.apps": "get list create delete",
        "configmaps": "get list create patch delete",
        "secrets": "get create delete",
        "pods": "list watch",
        "pods/log": "get",
        "pods/proxy": "get create update patch delete",
        "events": "list",
        "resourcequotas": "list",
        "serviceaccounts": "get",
        "localsubjectaccessreviews.authorization.k8s.io": "create",
    }
)
IN_THE_CLUSTER = _rights({"nodes": "get list"})
ON_NODE_LEASES = _rights({"leases.coordination.k8s.io": "get"})
OF_A_JOB = _rights(
    {
        "pods": "get list watch create delete",
        "configmaps": "get list watch create update patch delete",
        "deployments.apps": "get delete",
        # Flink makes the Deployment each TaskManager's owner, for which OpenShift asks this.
        "deployments/finalizers.apps": "update",
    }
)
