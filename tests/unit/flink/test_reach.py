import pytest

from sloth.flink.sql.closed_paths import options_in
from sloth.flink.sql.reach import Reach

KERBEROS = Reach(needs_kerberos=True)


@pytest.mark.parametrize(
    ("reach", "options", "needs_cluster", "can_read"),
    [
        (Reach(), {"type": "jdbc", "base-url": "jdbc:postgresql://db/"}, False, True),
        (Reach(), {"type": "iceberg", "catalog-type": "rest", "warehouse": "sales"}, True, True),
        (Reach(), {"warehouse": "file:///data/lake"}, True, False),
        (Reach(["/data"]), {"warehouse": "file:///data/lake"}, True, True),
        (Reach(["/data"]), {"warehouse": "/database"}, True, False),
        (Reach(), {"warehouse": "hdfs:///lake"}, True, True),
        (KERBEROS, {"warehouse": "hdfs:///lake"}, True, False),
        (Reach(needs_kerberos=True, has_tokens=True), {"warehouse": "hdfs:///lake"}, True, True),
        (KERBEROS, {"type": "hive"}, True, False),
        (Reach(), {"warehouse": "s3://lake/a"}, True, False),
        (Reach(), {"warehouse": "s3://lake/a", "s3.secret-key": "x"}, True, True),
    ],
)
def test_a_catalog_is_opened_on_a_server_only_with_what_its_project_has(
    reach, options, needs_cluster, can_read
):
    assert (reach.needs_cluster(options), reach.can_read(options)) == (needs_cluster, can_read)


def test_options_are_read_from_every_hint_and_past_comments():
    text = "INSERT INTO a /*+ OPTIONS(path='/a') */ SELECT * FROM b /*+ OPTIONS('path' = '/b') */ WHERE path = '/c'"
    assert list(options_in(text)) == [("path", "/a"), ("path", "/b")]
    assert list(options_in("CREATE TABLE t WITH ('path' /* c */ = '/it''s')")) == [("path", "/it's")]


@pytest.mark.parametrize(
    "option",
    ["'pa'\n'th' = '/a'", "'path' = '/a'\n'/b'", "U&'p\\0061th' = '/a'", "'path' = N'/a'", "'path' = E'/a'"],
)
def test_an_option_in_disguise_is_not_guessed_at(option):
    with pytest.raises(ValueError, match="plain literal"):
        list(options_in(f"CREATE TABLE t WITH ({option})"))
