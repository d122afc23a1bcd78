"""The fields of a FlinkDeployment that a spec can use. Each part keeps its other fields, so that none goes unseen."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from sloth.base.fields import Scalar


class Part(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """As Kubernetes stores it."""
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given

    def others(self) -> Iterator[tuple[str, Any]]:
        """The fields that are not declared here and hold something."""
        return ((key, value) for key, value in (self.model_extra or {}).items() if value not in ("", [], {}))


class Variable(Part):
    name: str
    value: Scalar = ""
    value_from: dict[str, Any] = {}


class Container(Part):
    name: str = ""
    env: list[Variable] = []


class PodSpec(Part):
    node_selector: dict[str, Scalar] = {}
    tolerations: list[dict[str, Scalar]] = []
    containers: list[Container] = []


class Metadata(Part):
    name: str = ""
    namespace: str = ""
    labels: dict[str, Scalar] = {}
    annotations: dict[str, Scalar] = {}


class PodTemplate(Part):
    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class Amounts(Part):
    cpu: Scalar | None = None
    memory: Scalar | None = None


class Requirements(Part):
    requests: Amounts = Amounts()
    limits: Amounts = Amounts()


class Role(Part):
    """The JobManager, or each TaskManager."""

    resource: Amounts = Amounts()
    resources: Requirements = Requirements()
    """Newer operators have this too, and it wins."""
    replicas: int | None = None
    pod_template: PodTemplate = PodTemplate()


class Job(Part):
    jar_uri: str = Field(default="", alias="jarURI")
    entry_class: str = ""
    args: list[Scalar] = []
    parallelism: int = 0
    state: str = "running"
    upgrade_mode: str = ""
    initial_savepoint_path: str = ""
    allow_non_restored_state: bool = False


class Spec(Part):
    flink_version: str = ""
    flink_configuration: dict[str, Any] = {}
    mode: str = "native"
    pod_template: PodTemplate = PodTemplate()
    job_manager: Role = Role()
    task_manager: Role = Role()
    job: Job | None = None


class FlinkDeployment(Part):
    api_version: str = ""
    kind: str
    metadata: Metadata = Metadata()
    spec: Spec
    status: Any = None
