"""How an operator describes the S3 that holds a cluster's `state_dir`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sloth.base.fields import Address, HadoopUser, Line, Strict, Text


class S3Key(Strict):
    access_key: Line
    secret_key: Annotated[Text, Field(min_length=1, max_length=4096)] | None = Field(default=None, repr=False)
    """Stored encrypted, and never shown. Default: the one that is stored for this endpoint and access key."""


class S3JobKey(S3Key):
    user: HadoopUser | None = None
    """Whose jobs get it: a namespace on Kubernetes, or a project's `hadoop_user` on YARN. Null is for the projects
    on YARN that have none.
    """


class S3(Strict):
    endpoint: Address | None = None
    """Default: Amazon's."""
    region: Line | None = None
    path_style: bool | None = None
    """Name the bucket in the path, and not in the host. Default: true if there is an endpoint."""
    key: S3Key | None = None
    """Sloth's own, which no job is given. Default: whatever identity its host or pod has."""
    job_keys: list[S3JobKey] = Field(default=[], max_length=1000)
    """A job's code can read its key, so let each reach only `STATE_DIR/users/USER`. A job without one uses whatever
    identity its pod or node has.
    """

    @model_validator(mode="after")
    def _keeps_its_own_key(self) -> Self:
        if self.key and any(each.access_key == self.key.access_key for each in self.job_keys):
            raise ValueError("jobs are not given Sloth's own key: make another for them")
        if len({each.user for each in self.job_keys}) < len(self.job_keys):
            raise ValueError("job_keys has two keys for one user: remove one")
        return self
