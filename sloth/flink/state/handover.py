"""Tells java/state/Topology.java which state each operator restores.

An operator's uid is made from its key, so with none of this it finds the state of exactly the same computation.
"""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Handover(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )

    ids: dict[str, str] = {}
    """By `KEY/PART`, the id in the snapshot. Flink falls back on the operator's own."""
    by_plain_id: dict[str, str] = {}
    """The same by the id that Flink itself would give a part, for a plan that no Kernel could see."""
    has_plain_ids: bool = False
    """The snapshot may have been written under those very ids."""
    salts: dict[str, str] = {}
    """By key. Without one, the operator would fall back on state that it must not restore."""
    late_filters: list[str] = []
    """As in the topology, so that a JobManager makes the same plan."""
    required: list[str] = []
    """Keys without which the job must not start, since Flink would drop their state with the rest."""
