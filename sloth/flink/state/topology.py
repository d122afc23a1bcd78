"""A planned script's operators, as java/state/Topology.java describes them. It is stored with each run."""

from enum import StrEnum

from pydantic import BaseModel, Field


class Role(StrEnum):
    SOURCE = "source"
    STATEFUL = "stateful"
    """What follows it depends on its state."""
    BUFFER = "buffer"
    """It holds rows that are on their way, and nothing depends on it."""
    STATELESS = "stateless"
    SINK = "sink"


class Phrase(BaseModel):
    digest: str
    """Rests on no alias, view or position."""
    text: str


class Filter(Phrase):
    on_changelog: bool
    on_keys: bool
    """It reads nothing but the keys of the operator that follows it."""


class Part(BaseModel):
    """One of Flink's operators. Most steps of a query have one, and a sink may have many."""

    id: str
    """What its state is stored under."""
    plain_id: str
    """The id that Flink itself would give it, from the shape of the graph."""
    has_state: bool


class Operator(BaseModel):
    key: str
    """Unique in the job, and the same for the same computation over the same tables in any script."""
    meaning: str
    """Its key, unless another operator of the job computes the same."""
    salt: str = ""
    """Added to its uid, if an operator with the same key had state that it must not restore."""
    kind: str
    role: Role
    name: str
    """The table of a source or sink."""
    connector: str = ""
    aspects: dict[str, Phrase] = {}
    """What gives its state its meaning and its format, such as `keys`. Tables and filters are left out."""
    inputs: list[str] = []
    """The nearest sources and stateful operators before it."""
    filters: list[Filter] = []
    """Those between its inputs and itself."""
    conditions: list[Phrase] = []
    """The filters that Flink has moved into it. Its state is valid with or without them."""
    reads_changelog: bool = False
    functions: list[str] = []
    """The classes of the user's functions between its inputs and itself, and in itself."""
    secrets: list[str] = []
    """The names of those in the expressions that its state depends on, back to the tables."""
    uses_time_zone: bool = False
    ttls_ms: list[int] = []
    """Of each of its states. Zero is for ever."""
    lookups: dict[str, str] = {}
    """A digest of the address of each table in which its input was looked up."""
    options: dict[str, str] = {}
    """A digest of each option of a source or sink, and of its `address`, `primary key` and `watermark`."""
    topics: list[str] = []
    targets: list[str] = []
    """What the sinks that its rows reach write to, as digests."""
    steps: list[int] = []
    """The statements of those sinks."""
    words: list[str] = Field(default=[], exclude=True)
    """The names of its columns, by which to find its line."""
    line: int = 1
    parts: dict[str, Part] = {}

    @property
    def belongs_to_a_sink(self) -> bool:
        """The script shows no such step."""
        return self.kind == "SinkMaterializer"

    @property
    def has_state(self) -> bool:
        return any(part.has_state for part in self.parts.values())


class Topology(BaseModel):
    operators: list[Operator]
    """Each comes after its inputs."""
    code: dict[str, str] = {}
    """A digest of each function's class and of what that uses."""
    secret_digests: dict[str, str] = Field(default={}, repr=False)
    """By name, a keyed digest of each secret in an expression. The Server adds them, and no Kernel gets them."""
    time_zone: str = "UTC"
    names_its_zone: bool = True
    """Otherwise that is the Server's, and the cluster may have had another."""
    settings: dict[str, str] = {}
    """A digest of each option of the job that affects results and shows in no operator."""
    last_filters: dict[str, list[str]] = {}
    """By the table that is written, digests of the conditions after the last stateful step."""
    late_filters: list[str] = []
    """Those of them that Flink was kept from moving."""
    has_stand_ins: bool = False
    """A connector was not called, so its operators and every `plain_id` are guesses."""
    is_seen: bool = True
    """If not, it has no operators: only a JobManager could plan the script, and gave them their uids."""
    is_reconstructed: bool = False
    """It was made after its run, which therefore had Flink's own ids."""

    @property
    def reads_kafka(self) -> bool:
        return any(each.role is Role.SOURCE and each.connector == "kafka" for each in self.operators)

    def with_plain_ids(self) -> "Topology":
        def plain(operator: Operator) -> Operator:
            parts = {name: p.model_copy(update={"id": p.plain_id}) for name, p in operator.parts.items()}
            return operator.model_copy(update={"parts": parts})

        return self.model_copy(
            update={"operators": list(map(plain, self.operators)), "is_reconstructed": True}
        )
