"""How an operator describes the S3 that holds a cluster's `state_dir`."""

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from sloth.base.fields import Address, HadoopUser, Line, Strict, Text
from sloth.flink.s3_options import ACCESS_KEY, ENDPOINT, PATH_STYLE, REGION, SECRET_KEY

MAX_SECRET_KEY = 4096
"""Also once it is encrypted."""


def _word(text: str) -> str:
    if not (text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("a key is printable ASCII, with no blank or line break")
    return text


class S3Key(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    access_key: Annotated[Line, AfterValidator(_word)]
    secret_key: (
        Annotated[Text, Field(min_length=1, max_length=MAX_SECRET_KEY), AfterValidator(_word)] | None
    ) = Field(default=None, repr=False)
    """Stored encrypted, and never shown. Default: the one that is stored for this endpoint and access key."""


class S3JobKey(S3Key):
    user: HadoopUser | None = None
    """Whose jobs get it: a namespace on Kubernetes, or a project's `hadoop_user` on YARN. Null is for the projects
    on YARN that have none.
    """


class S3(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    endpoint: Address | None = None
    """Default: Amazon's."""
    region: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")] | None = None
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

    @property
    def url(self) -> str | None:
        """Presto's plugin has no option for a region, and reads it from the host's name."""
        if self.endpoint or not self.region:
            return self.endpoint
        return f"https://s3.{self.region}.amazonaws.com{'.cn' if self.region.startswith('cn-') else ''}"

    @property
    def is_path_style(self) -> bool:
        return self.endpoint is not None if self.path_style is None else self.path_style

    @property
    def for_sloth(self) -> Self:
        return self.model_copy(update={"job_keys": []})

    def job_key(self, user: str | None) -> S3JobKey | None:
        return next((key for key in self.job_keys if key.user == user), None)

    def options(self, key: S3Key | None, unseal: Callable[[str], str]) -> dict[str, str]:
        """For Flink's S3 file systems."""
        options = {ENDPOINT: self.url, REGION: self.region, PATH_STYLE: str(self.is_path_style).lower()}
        if key and key.secret_key:
            options |= {ACCESS_KEY: key.access_key, SECRET_KEY: unseal(key.secret_key)}
        return {option: value for option, value in options.items() if value}
