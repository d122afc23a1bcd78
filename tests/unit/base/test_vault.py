import stat
from contextlib import closing

import pytest

from sloth.base.clock import now
from sloth.base.database import Database
from sloth.base.errors import Code, Refused
from sloth.base.schema import migrate
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.features.alerts.tables import ChannelRow
from sloth.features.catalog.service.secrets import require_shared_key, unreadable_secrets
from sloth.jobs.projects.secret_tables import SecretRow
from sloth.jobs.projects.secrets import mask_for
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.store.platform_tables import ClusterRow

OLD, NEW = "o" * 32, "n" * 32


def test_the_key_is_made_on_first_use_for_the_owner_alone(tmp_path):
    sealed = Vault(Settings(home=tmp_path)).seal("密码")
    assert Vault(Settings(home=tmp_path)).open(sealed) == "密码"
    assert stat.S_IMODE((tmp_path / "secret.key").stat().st_mode) == 0o600
    moved = Settings(home=tmp_path / "elsewhere", secret_key=(tmp_path / "secret.key").read_text())
    assert Vault(moved).open(sealed) == "密码"


def test_the_first_key_encrypts_and_each_decrypts(tmp_path):
    old, both, new = (Vault(Settings(home=tmp_path, secret_key=key)) for key in (OLD, f"{NEW},{OLD}", NEW))
    assert new.open(both.seal(both.open(old.seal("value")))) == "value"
    for vault in (new, Vault(Settings(home=tmp_path))):
        with pytest.raises(Refused, match="same secret_key") as refusal:
            vault.open(old.seal("value"))
        assert refusal.value.code is Code.SECRET_UNREADABLE


def test_a_host_without_the_key_makes_no_second_one_and_withholds_what_it_cannot_mask(tmp_path):
    first, second = Vault(Settings(home=tmp_path / "first")), Vault(Settings(home=tmp_path / "second"))
    with closing(Database(f"sqlite:///{tmp_path}/sloth.db")) as database:
        migrate(database)
        with database.write() as session:
            require_shared_key(session, first)
            session.add(
                SecretRow(project="default", name="a", sealed=first.seal("hunter2"), updated_at=now())
            )
            with pytest.raises(Refused, match="has no key"):
                require_shared_key(session, second)
            assert mask_for(session, first, "default")("not hunter2") == "not ******"
            assert "withheld" in mask_for(session, second, "default")("not hunter2")
            assert [unreadable_secrets(session, vault) for vault in (first, second)] == [[], ["default/a"]]


def _channel(sealed):
    return ChannelRow(project="default", name="a", sealed=sealed, service="JSON", updated_at=now())


def _cluster(sealed):
    influxdb = {"url": "http://influxdb.invalid", "database": "flink", "username": "u", "password": sealed}
    spec = ClusterSpec(
        kind="yarn", hadoop={"conf_dir": "/conf"}, state_dir="hdfs:///state", reporters={"influxdb": influxdb}
    )
    return ClusterRow(name="main", spec=spec, created_at=now())


def _cluster_on_s3(sealed):
    s3 = {"endpoint": "http://s3.invalid", "job_keys": [{"access_key": "JOBS", "secret_key": sealed}]}
    spec = ClusterSpec(kind="yarn", hadoop={"conf_dir": "/conf"}, state_dir="s3://state", s3=s3)
    return ClusterRow(name="main", spec=spec, created_at=now())


def test_a_jobs_key_to_s3_is_masked_like_a_secret(tmp_path):
    first, second = Vault(Settings(home=tmp_path / "first")), Vault(Settings(home=tmp_path / "second"))
    with closing(Database(f"sqlite:///{tmp_path}/sloth.db")) as database:
        migrate(database)
        with database.write() as session:
            session.add(_cluster_on_s3(first.seal("hunter2")))
            assert mask_for(session, first, "default")("not hunter2") == "not ******"
            assert "withheld" in mask_for(session, second, "default")("not hunter2")


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (_channel, "the alert channel default/a"),
        (_cluster, "the InfluxDB password of cluster main"),
        (_cluster_on_s3, "the S3 key JOBS of cluster main"),
    ],
)
def test_channels_reporters_and_s3_need_the_same_key_too(tmp_path, row, named):
    first, second = Vault(Settings(home=tmp_path / "first")), Vault(Settings(home=tmp_path / "second"))
    with closing(Database(f"sqlite:///{tmp_path}/sloth.db")) as database:
        migrate(database)
        with database.write() as session:
            session.add(row(first.seal("hunter2")))
            with pytest.raises(Refused, match="has no key"):
                require_shared_key(session, second)
            assert [unreadable_secrets(session, vault) for vault in (first, second)] == [[], [named]]
