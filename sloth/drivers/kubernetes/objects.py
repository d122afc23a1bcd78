"""The parts of Kubernetes' objects that Sloth reads."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from sloth.jobs.spec.kubernetes import MAIN_CONTAINER


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


class Owner(Part):
    kind: str
    name: str


class Metadata(Part):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[Owner] = []
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    """When its grace period ends."""
    deletion_grace_period_seconds: int = 0


class Object(Part):
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def is_being_deleted(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    def is_older_than(self, other: "Object") -> bool:
        own, others = self.metadata.creation_timestamp, other.metadata.creation_timestamp
        return bool(own and others and own < others)


class WithData(Object):
    """A ConfigMap, or a Secret with its values in Base64."""

    data: dict[str, str] = Field(default={}, repr=False)


class Condition(Part):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class WithConditions(Object):
    conditions: list[Condition] = Field(default=[], validation_alias=AliasPath("status", "conditions"))

    def condition(self, kind: str, status: str = "True") -> Condition | None:
        return next((each for each in self.conditions if (each.type, each.status) == (kind, status)), None)


class Deployment(WithConditions):
    replicas: int = Field(default=1, validation_alias=AliasPath("spec", "replicas"))


class Taint(Part):
    key: str
    effect: str = ""


class Node(WithConditions):
    taints: list[Taint] = Field(default=[], validation_alias=AliasPath("spec", "taints"))


class Lease(Object):
    renewed_at: str = Field(default="", validation_alias=AliasPath("spec", "renewTime"))


class Event(Part):
    reason: str = ""
    message: str = ""


class Waiting(Part):
    reason: str = ""
    message: str = ""


class Running(Part):
    started_at: datetime | None = None


class Terminated(Waiting):
    exit_code: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None


class State(Part):
    waiting: Waiting | None = None
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Part):
    name: str = ""
    image: str = ""
    restart_count: int = 0
    state: State = State()
    last_state: State = State()


class Container(Part):
    name: str
    requests: dict[str, str] = Field(default={}, validation_alias=AliasPath("resources", "requests"))
    limits: dict[str, str] = Field(default={}, validation_alias=AliasPath("resources", "limits"))


class Pod(WithConditions):
    node: str = Field(default="", validation_alias=AliasPath("spec", "nodeName"))
    containers: list[Container] = Field(default=[], validation_alias=AliasPath("spec", "containers"))
    phase: str = Field(default="Pending", validation_alias=AliasPath("status", "phase"))
    reason: str = Field(default="", validation_alias=AliasPath("status", "reason"))
    message: str = Field(default="", validation_alias=AliasPath("status", "message"))
    statuses: list[ContainerStatus] = Field(
        default=[], validation_alias=AliasPath("status", "containerStatuses")
    )
    init_statuses: list[ContainerStatus] = Field(
        default=[], validation_alias=AliasPath("status", "initContainerStatuses")
    )

    @property
    def application(self) -> str:
        return self.metadata.labels.get("app", "")

    @property
    def is_jobmanager(self) -> bool:
        return self.metadata.labels.get("component") == "jobmanager"

    @property
    def flink(self) -> ContainerStatus:
        return next((each for each in self.statuses if each.name == MAIN_CONTAINER), ContainerStatus())

    @property
    def life(self) -> str:
        """Tells its present Flink container from every other of its Deployment."""
        return f"{self.name[-5:].rpartition('-')[2]}-{self.flink.restart_count}"

    @property
    def death(self) -> Terminated | None:
        """Of its newest Flink container that has ended."""
        return self.flink.state.terminated or self.flink.last_state.terminated

    @property
    def is_off(self) -> bool:
        """It runs no Flink and never will, by its kubelet's word. A controller also sets the phase, on a guess."""
        if not self.node:
            return self.is_being_deleted
        state, over = self.flink.state, self.phase in ("Failed", "Succeeded")
        if state.terminated:
            return over or self.is_being_deleted or not self.is_jobmanager
        return over and not state.running and bool(self.reason or self.death)
