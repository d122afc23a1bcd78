"""The names and labels by which Sloth, and Flink, know an application's objects."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from sloth.base.errors import Code, Refused, shown

FLINKS_LABELS = {"type": "flink-native-kubernetes"}
"""Flink finds its TaskManagers and its HA ConfigMaps by this, and by `app`."""
INSTALLATION_LABEL = "sloth-installation"
ENDED_LABEL = "sloth-ended"
JOB_ANNOTATION = "sloth-job"
REST_PORT = 8081

_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_ID = re.compile(rf"({_LABEL})/({_LABEL})(?:@([0-9a-f]{{8}})(?:\.([a-z0-9]{{1,5}}-[0-9]{{1,9}}))?)?")
_OWN = re.compile(r"sloth-([0-9a-f]{32})(-.+)?")


@dataclass(frozen=True)
class ApplicationId:
    namespace: str
    name: str
    """Its Deployment's, which is Flink's cluster id."""
    uid: str = ""
    """How the Deployment's begins, if someone else made it. They may make another of the same name."""
    life: str = ""
    """If such an application has no high availability, the one JobManager that has its job: see `Pod.life`."""

    def __str__(self) -> str:
        return (
            f"{self.namespace}/{self.name}" + (self.uid and f"@{self.uid}") + (self.life and f".{self.life}")
        )

    @classmethod
    def parse(cls, text: str) -> "ApplicationId":
        if not (found := _ID.fullmatch(text)):
            detail = f"{shown(text)} names no application on Kubernetes. Write NAMESPACE/DEPLOYMENT."
            raise Refused(Code.INVALID_REQUEST, detail)
        return cls(found[1], found[2], found[3] or "", found[4] or "")

    @classmethod
    def own(cls, namespace: str, row_id: str) -> "ApplicationId":
        """`row_id` is a run's or a warm cluster's."""
        return cls(namespace, f"sloth-{row_id}")

    @property
    def record(self) -> str:
        """The ConfigMap that Flink mounts in each TaskManager. Sloth keeps the gate in it, and no option."""
        return f"flink-config-{self.name}"

    @property
    def labels(self) -> dict[str, str]:
        return FLINKS_LABELS | {"app": self.name}


def row_id_in(name: str) -> str | None:
    """From the name of an application that Sloth has launched, or of one of its pods."""
    found = _OWN.fullmatch(name)
    return found[1] if found else None


def selector(labels: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def cluster_url(cluster: str) -> str:
    """A JobManager's address is this, its namespace and its pod."""
    return f"kubernetes://{quote(cluster, safe='')}"
