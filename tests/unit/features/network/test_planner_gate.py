import pytest

from sloth.features.network.planner_gate import ports_in, why_closed

CONFIGURED = list(ports_in({"rest.bind-port": "30000-30999,31500", "table.exec.state.ttl": "5432"}))


@pytest.mark.parametrize("port", [5432, 3306, 9083, 9092, 8020, 9866, 50010, 31000])
def test_the_ports_of_databases_catalogs_and_hdfs_are_open_on_other_hosts(port):
    assert why_closed("192.0.2.1", port, CONFIGURED) is None


@pytest.mark.parametrize("port", [6123, 30000, 30999, 31500, 32768, 60999])
def test_every_port_that_flink_may_take_is_closed(port):
    assert "Flink" in why_closed("192.0.2.1", port, CONFIGURED)


def test_link_local_addresses_are_closed():
    assert "credentials" in why_closed("169.254.0.1", 80, [])
