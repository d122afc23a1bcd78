import pytest

from sloth.flink.sql.closed_paths import ClosedPaths, options_in
from sloth.flink.sql.reach import Reach

KERBEROS = Reach(needs_kerberos=True)


@pytest.mark.parametrize(
    ("reach", "options", "needs_cluster", "can_read"),
    [
        (Reach(), {"type": "jdbc", "base-url": "jdbc:postgresql://db/"}, False, True),
        (Reach(), {"type": "iceberg", "catalog-type": "rest", "warehouse": "sales"}, False, True),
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


def test_each_hint_of_a_statement_is_held_to_the_closed_paths():
    text = "INSERT INTO a /*+ OPTIONS('path'='/open') */ TABLE b /*+ OPTIONS('path' = '/srv') */"
    assert "Sloth's own files" in ClosedPaths(["/srv/sloth"], str).objection(options_in(text), False)
