"""What a cluster's S3 settings give to whom, and how paths on S3 are compared."""

import pytest
from pydantic import ValidationError

from sloth.base.errors import Refused
from sloth.base.ids import RunPaths
from sloth.base.locations import share_a_bucket
from sloth.flink.causes import explain_failure
from sloth.flink.s3_options import check_job_options, without_access
from sloth.flink.sql.closed_paths import ClosedPaths
from sloth.jobs.projects.grants import Reach
from sloth.jobs.spec.cluster import ClusterSpec, PoolEntry
from sloth.jobs.spec.s3 import S3
from sloth.jobs.spec.shape import Flink, shape_of_entry
from sloth.jobs.spec.state_dirs import staging_paths

OWN = {"access_key": "own", "secret_key": "own-secret"}
ADS = {"access_key": "ads", "secret_key": "ads-secret", "user": "ads"}
SHOP = {"access_key": "shop", "secret_key": "shop-secret", "user": "shop"}
SETTINGS = {"endpoint": "http://s3.invalid", "key": OWN, "job_keys": [ADS, SHOP]}
HADOOP = {"conf_dir": "/etc/hadoop", "user": "sloth"}


def cluster(**changes):
    usual = {"kind": "yarn", "hadoop": HADOOP, "state_dir": "s3://state/sloth", "s3": SETTINGS}
    return ClusterSpec.model_validate(usual | changes)


def test_a_user_gets_its_own_key_and_one_without_gets_none():
    s3, place = cluster().s3, {"s3.endpoint": "http://s3.invalid", "s3.path.style.access": "true"}
    key = {"s3.access-key": "ads", "s3.secret-key": "ADS-SECRET"}
    assert s3.options(s3.job_key("ads"), str.upper) == place | key
    assert s3.options(s3.job_key(None), str.upper) == place


def test_a_region_of_amazons_names_its_endpoint():
    assert S3(region="eu-west-1").options(None, str) == {
        "s3.endpoint": "https://s3.eu-west-1.amazonaws.com",
        "s3.endpoint.region": "eu-west-1",
        "s3.path.style.access": "false",
    }


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"state_dir": "s3:///sloth"}, "s3://BUCKET/FOLDER"),
        ({"state_dir": "s3://own:own-secret@state/sloth"}, "s3://BUCKET/FOLDER"),
        ({"state_dir": "s3a://state/sloth"}, "does not know s3a"),
        ({"config": {"presto.s3.secret-key": "own-secret"}}, "remove presto.s3.secret-key from config"),
        ({"warm_pool": [{"config": {"s3.endpoint": "x"}}]}, "remove s3.endpoint from config"),
        ({"hadoop": HADOOP | {"staging_dir": "s3://state/x"}}, "staging_dir on HDFS"),
        ({"kind": "session", "url": "http://flink.invalid"}, "remove s3.job_keys"),
    ],
)
def test_a_mistake_is_named_without_a_key(changes, words):
    with pytest.raises(ValidationError, match=words) as mistake:
        cluster(**changes)
    assert "own-secret" not in str(mistake.value)


def test_a_warm_cluster_fits_only_while_its_place_and_its_own_key_stay():
    def fit(**s3):
        return shape_of_entry(PoolEntry(user="ads"), cluster(s3=SETTINGS | s3), Flink("2.2.1")).fit

    assert fit() == fit(key=None) == fit(job_keys=[ADS])
    changes = [{"endpoint": "http://other.invalid"}, {"path_style": False}, {"region": "r"}, {"job_keys": []}]
    changes.append({"job_keys": [ADS | {"secret_key": "replaced"}]})
    assert fit() not in {fit(**change) for change in changes}


def test_yarn_stages_on_hdfs_only_what_belongs_to_state_on_s3():
    on_s3, on_hdfs = (RunPaths(f"{root}/users/ads", "job", "run") for root in ("s3://state/x", "hdfs:///x"))
    assert staging_paths(cluster(), on_s3, "ads").gate == "hdfs:///user/sloth/sloth/users/ads/launch/run/gate"
    assert staging_paths(cluster(), on_hdfs, "ads") == on_hdfs


@pytest.mark.parametrize(
    "option",
    [
        "s3.endpoint",
        "presto.s3.endpoint",
        "fs.s3a.path.style.access",
        "s3.bucket.state.endpoint",
        "s3.entropy.key",
        "s3.s5cmd.args",
        "s3.access.key",
    ],
)
def test_a_job_cannot_send_its_state_elsewhere(option):
    with pytest.raises(Refused, match=f"cannot set the option {option} "):
        check_job_options([option], "state", is_given_a_key=True)


def test_a_job_may_tune_s3_and_reach_other_buckets_and_bring_a_key_if_it_is_given_none():
    options = ["s3.max-connections", "s3.bucket.lake.endpoint", "fs.s3a.bucket.state-2.secret.key"]
    check_job_options(options, "state", is_given_a_key=True)
    check_job_options(["s3.access-key", "s3.secret-key"], "state", is_given_a_key=False)


def test_no_key_of_the_flink_home_is_inherited_but_those_of_other_buckets():
    kept = {"s3.bucket.lake.secret.key": "lake", "s3.sse.kms-key-id": "id", "parallelism.default": "1"}
    keys = {
        "s3.access-key": "home",
        "fs.s3a.secret.key": "home-secret",
        "s3.bucket.state.secret.key": "home-secret",
        "containerized.master.env.AWS_SECRET_ACCESS_KEY": "own-secret",
    }
    assert without_access(kept | keys, {"s3.secret-key": "own-secret"}) == kept


@pytest.mark.parametrize(
    ("options", "is_closed"),
    [
        ({"path": "s3a://state/sloth/users/shop"}, True),
        ({"path": "S3P://someone:key@state:80/sloth/users"}, True),
        ({"path": "s3://state"}, True),
        ({"any-option": "s3n://state/sloth/users/shop/jobs"}, True),
        ({"path": "s3://state/lake"}, False),
        ({"path": "s3://lake/sloth/users"}, False),
    ],
)
def test_a_script_cannot_name_the_state_under_any_scheme(options, is_closed):
    closed = ClosedPaths(["s3://state/sloth/users"], real=str)
    assert bool(closed.objection(options, of_catalog=False)) is is_closed


def test_paths_are_the_same_under_every_scheme_and_differ_between_buckets():
    granted = Reach(["s3://old/savepoints"])
    assert granted.covers("s3a://old/savepoints/one")
    assert not any(map(granted.covers, ["s3://new/savepoints/one", "s3://old/savepoints-2/one"]))
    assert share_a_bucket("s3://old/one", "s3p://old/one")
    assert not any(share_a_bucket("s3://old/one", other) for other in ("s3://new/one", "hdfs:///one"))


def test_a_denial_by_s3_says_where_the_key_is_set():
    trace = (
        "com.amazonaws.services.s3.model.AmazonS3Exception: Access Denied. (Service: Amazon S3; Status Code: 403; "
        "Error Code: AccessDenied; Request ID: 1; Proxy: null)"
    )
    assert (
        "Access Denied. Check its key and that key's policy: in s3.job_keys" in explain_failure(trace).detail
    )
