"""How an operator describes a Kubernetes cluster: the login, each project's namespace, and what pods are made from."""

import json
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from sloth.base.errors import Code, Refused
from sloth.base.fields import FlinkChoice, Line, Strict, checked_name

MAIN_CONTAINER = "flink-main-container"
EVERY_OTHER = "*"
_LONGEST_TEMPLATE = 100_000

DnsLabel = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")]
_Project = Annotated[str, AfterValidator(lambda text: text if text == EVERY_OTHER else checked_name(text))]


class Namespace(Strict):
    name: DnsLabel
    projects: list[_Project] = Field(min_length=1, max_length=1000)
    """Whose jobs run here. A job can reach the secrets and the state of every other in its namespace, so list several
    only if they trust each other. `*` stands for every project that no namespace lists.
    """
    service_account: Annotated[str, Field(pattern=r"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$")] = "flink"
    """The account with which a JobManager makes its TaskManagers."""


class _Named(BaseModel):
    name: str


class _Container(_Named):
    env: list[_Named] = []
    ports: list[dict[str, Any]] = []
    mounts: list[_Named] = Field(default=[], alias="volumeMounts")
    resources: dict[str, dict[str, Any]] = {}
    security: dict[str, Any] = Field(default={}, alias="securityContext")


class _PodSpec(BaseModel):
    containers: list[_Container] = []
    volumes: list[_Named] = []
    tolerations: list[dict[str, Any]] = []
    node_selector: dict[str, str] = Field(default={}, alias="nodeSelector")
    security: dict[str, Any] = Field(default={}, alias="securityContext")
    host_network: bool = Field(default=False, alias="hostNetwork")


class _Metadata(BaseModel):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class _Template(Strict):
    """Only the parts that Sloth adds to. Kubernetes judges the rest."""

    api_version: str = Field(default="v1", alias="apiVersion")
    kind: str = "Pod"
    metadata: _Metadata = _Metadata()
    spec: _PodSpec = _PodSpec()


def _template(given: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(given)) > _LONGEST_TEMPLATE:
        raise ValueError(f"a pod template has at most {_LONGEST_TEMPLATE} characters")
    try:
        template = _Template.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(f"write a Pod with metadata and spec ({place}: {first['msg']})") from None
    if template.spec.host_network:
        raise ValueError("with hostNetwork, two Flink pods on one node would take the same ports: remove it")
    return given


class Kubernetes(Strict):
    kubeconfig: Line | None = None
    """A path on every Server, Admin and Worker host. Default: the service account of the pod that Sloth runs in."""
    context: Line | None = None
    """Default: the kubeconfig's current one, as it is when the cluster is first registered."""
    namespaces: list[Namespace] = Field(min_length=1, max_length=1000)
    images: dict[FlinkChoice, Line] = Field(default={}, max_length=100)
    """By Flink version, such as `"2.2"` or `"2.2.1"`. Default: Flink's official image for Java 17."""
    pod_template: Annotated[dict[str, Any], AfterValidator(_template)] = {}
    """A Pod that every JobManager and TaskManager is made from. Flink runs in its `flink-main-container`."""
    state_volume: dict[str, Any] | None = None
    """For a `state_dir` that is a folder: a pod's volume, such as
    `{"persistentVolumeClaim": {"claimName": "flink-state"}}`. Each namespace's claim holds just its own part,
    `STATE_DIR/users/NAMESPACE`. Any other kind of volume holds the whole folder, which the namespaces then share.
    """
    deleted_nodes_are_off: bool = False
    """Take it as proof of death when a pod's Node has been deleted. Set this only where nobody but the cloud's
    controller deletes Nodes, which it does once their machines are gone.
    """

    @model_validator(mode="after")
    def _gives_each_project_one_place(self) -> Self:
        if self.context and not self.kubeconfig:
            raise ValueError("context needs kubeconfig, the file that has it")
        if self.kubeconfig and not self.kubeconfig.startswith("/"):
            raise ValueError("write kubeconfig as an absolute path")
        names = Counter(each.name for each in self.namespaces)
        projects = Counter(project for each in self.namespaces for project in set(each.projects))
        for what, counts in (("namespace", names), ("project", projects)):
            if twice := [name for name, count in counts.items() if count > 1]:
                raise ValueError(f"namespaces lists the {what} {twice[0]} twice: remove one")
        return self

    @property
    def login(self) -> tuple[str | None, str | None]:
        return self.kubeconfig, self.context

    def namespace(self, name: str | None) -> Namespace | None:
        return next((each for each in self.namespaces if each.name == name), None)

    def namespace_of(self, project: str) -> str | None:
        listing = (
            each.name for who in (project, EVERY_OTHER) for each in self.namespaces if who in each.projects
        )
        return next(listing, None)

    def image(self, flink_version: str) -> str:
        minor = ".".join(flink_version.split(".")[:2])
        return self.images.get(flink_version) or self.images.get(minor) or f"flink:{flink_version}-java17"


def no_namespace(project: str, cluster: str) -> Refused:
    return Refused(
        Code.NOT_GRANTED,
        f"Project {project} has no namespace on cluster {cluster}. Name another cluster, or ask an "
        "administrator to list the project in that cluster's kubernetes.namespaces.",
    )
