"""What a deploying Kernel can tell of a job's state. A project's code wrote these files, so none is deserialized."""

from typing import Annotated

from pydantic import Field

from sloth.kernel_client.messages import Names, StorageCall

OperatorId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class FindOperatorIds(StorageCall[Names]):
    """Those of `ids` that occur in a snapshot's `_metadata`, in the order given.

    Flink also lists an operator that had no state. A snapshot that is not there is `restore_point_missing`.
    """

    path: str
    """A snapshot's folder, or its `_metadata`."""
    ids: list[OperatorId]
