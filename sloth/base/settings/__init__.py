"""The settings of the Server, the Admin and the Worker.

Each is read from the variable `SLOTH_<NAME>`, else from the TOML file that `SLOTH_CONFIG` names (default:
`sloth.toml` in the home), else it has its default. `docs/reference/settings.md` is generated from here.
"""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from sloth.base.errors import Code, Refused
from sloth.base.settings.access import AccessSettings
from sloth.base.settings.alerts import AlertsSettings
from sloth.base.settings.inspection import InspectionSettings
from sloth.base.settings.kernels import Folder, KernelSettings
from sloth.base.settings.logs import LogsSettings
from sloth.base.settings.metrics import MetricsSettings
from sloth.base.settings.sizing import SizingSettings
from sloth.base.settings.usage import UsageSettings


def default_home() -> Path:
    return Path(os.environ.get("SLOTH_HOME") or "~/.sloth").expanduser().resolve()


def default_cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "sloth"


class Settings(
    BaseSettings,
    AccessSettings,
    UsageSettings,
    MetricsSettings,
    AlertsSettings,
    LogsSettings,
    SizingSettings,
    InspectionSettings,
    KernelSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="SLOTH_", env_ignore_empty=True, extra="forbid", use_attribute_docstrings=True, frozen=True
    )

    # Stores.
    database_url: SecretStr | None = None
    """`postgresql://user:password@host/name`, or an SQLite URL for one host. Percent-encode any `@ / : ? # %` in a
    URL's password. `PGPASSWORD` and `~/.pgpass` work too. Default: `sloth.db` in the home.
    """
    zookeeper: str = "127.0.0.1:2181"
    """The quorum, as host:port,host:port."""
    zookeeper_root: str = Field(default="/sloth", pattern=r"^(/[^/]+)+$")
    """Each installation makes a node of its own under this one."""
    zookeeper_login: SecretStr | None = None
    """`user:password` for ZooKeeper's `digest` scheme, the same for every process. With it, only that login can read
    or change Sloth's nodes.
    """
    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    """The Redis that holds the Worker's queue and wakes the readers of live events."""
    files_url: SecretStr | None = None
    """A path or fsspec URL for project files, the same for all Servers. Give each installation its own,
    because Sloth removes contents that its database does not know. Default: `files` in the home.
    """
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    """At least 32 random characters, with no comma, that encrypt secrets, alert channels, InfluxDB passwords and
    keys to S3. Every process needs the same, and a backup is incomplete without it. To change it, give `NEW,OLD`, set
    each of those values again, and drop `OLD`. Default: `secret.key` in the home, made on first use, for one host.
    """
    state_dir: str | None = None
    """Copied into a session cluster that is registered with no `state_dir`. Without it, a cluster on the Server's
    own host gets `state` in the home, and any other is refused.
    """

    # This host.
    home: Folder = Field(default_factory=default_home)
    """The process's own files: Kernels' scratch folders and copies of project files."""
    cache_dir: Folder = Field(default_factory=default_cache_dir)
    """Where fetched programs and compiled runners are kept. The default follows `XDG_CACHE_HOME`."""
    host: str = "127.0.0.1"
    """The address that a Server, and an Admin's health port, listen on."""
    port: int = Field(default=8470, ge=0, le=65535)
    """The port that the Server listens on."""
    admin_port: int | None = Field(default=None, ge=0, le=65535)
    """A port on `host` for the Admin's `/healthz` and `/readyz`. Without it, the Admin listens on none."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important line that is logged. GET requests are logged at `debug`."""
    log_format: Literal["json", "text"] = "json"
    """How log lines are written to standard error."""

    # Requests and operations.
    max_file_bytes: PositiveInt = 2**30
    """The largest project file. Change nginx's `client_max_body_size` with it."""
    body_timeout_s: PositiveFloat = 60
    """How long a request's body may stall, or come at under 1,000 bytes a second, before it gets 408."""
    shutdown_grace_s: PositiveFloat = 60
    """How long a Server that is asked to end goes on with the steps that it holds."""
    operation_timeout_s: PositiveFloat = 600
    """The deadline of an operation that sets no `timeout_s`."""
    force_timeout_s: PositiveFloat = 30
    """The same for a forced stop and for `abandon`."""
    upgrade_probation_s: float = Field(default=3, ge=0)
    """How long a new version must run without a failure before the checkpoint that completes its upgrade."""

    # Noticing failures.
    admin_session_timeout_s: PositiveFloat = 4
    """How long ZooKeeper waits for a silent Admin before a standby takes over. ZooKeeper may grant another time,
    which `sloth doctor` reports.
    """
    server_session_timeout_s: PositiveFloat = 10
    """How long ZooKeeper waits for a silent Worker, or a silent Server, whose steps then go to another."""
    poll_interval_s: PositiveFloat = 1
    """How often the Admin looks at each live run."""
    polls_per_s: PositiveInt = 2500
    """How many jobs with no news the Admin asks Flink about in a second. With more, each waits longer for its turn."""
    cluster_timeout_s: PositiveFloat = 10
    """How long a call to Kubernetes, YARN or Flink may take."""
    unreachable_after_s: float = Field(default=5, ge=0)
    """How long a cluster may give no answer before its jobs show `unreachable`."""
    death_margin_s: float = Field(default=10, ge=0)
    """Added to Flink's `heartbeat.timeout` before a run without a JobManager counts as dead."""

    # Recovery and clean-up.
    recovery_backoff_s: PositiveFloat = 2
    """The wait before the first recovery. It doubles with each attempt."""
    recovery_backoff_max_s: PositiveFloat = 300
    """The longest wait before a recovery."""
    recovery_reset_after_s: PositiveFloat = 600
    """How long a run must stay healthy for the count of attempts to return to zero."""
    recoveries_per_cluster: PositiveInt = 5
    """How many recoveries may be under way on one cluster at a time."""
    cleanup_interval_s: PositiveFloat = 600
    """How often the Admin schedules clean-up."""
    event_retention_s: PositiveFloat = 90 * 86400
    """How long events are kept."""
    file_retention_s: PositiveFloat = 7 * 86400
    """How long contents stay in the file store once no file, version or test case refers to them."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values come in as keyword arguments, and a variable beats them.
        return env_settings, init_settings

    @property
    def database(self) -> str:
        return (
            self.database_url.get_secret_value() if self.database_url else f"sqlite:///{self.home}/sloth.db"
        )

    @property
    def private_paths(self) -> list[Path]:
        """Where this host holds Sloth's keys, settings and stores."""
        places = [str(self.home), os.environ.get("SLOTH_CONFIG")]
        if self.database.startswith("sqlite"):
            places.append(self.database.partition(":///")[2].partition("?")[0])
        if "://" not in (files := self.files.removeprefix("file://")):
            places.append(files)
        return [Path(place).absolute() for place in places if place]

    @property
    def state_in_home(self) -> str:
        return str(self.home / "state")

    @property
    def files(self) -> str:
        return self.files_url.get_secret_value() if self.files_url else str(self.home / "files")


def load_settings() -> Settings:
    named = os.environ.get("SLOTH_CONFIG")
    path = Path(named) if named else default_home() / "sloth.toml"
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
        return Settings(**values)
    except ValidationError as error:
        # Only names and causes are shown: a rejected value may be a password.
        mistakes = "; ".join(": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise Refused(
            Code.INVALID_CONFIG, f"Bad setting in {path} or a SLOTH_ variable: {mistakes}."
        ) from None
    except (OSError, ValueError) as error:
        raise Refused(Code.INVALID_CONFIG, f"Cannot read the settings file {path}: {error}.") from None
