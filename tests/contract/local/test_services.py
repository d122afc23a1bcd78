import contextlib

import httpx
import psycopg
import pytest
from kazoo.exceptions import NoAuthError
from pydantic import SecretStr

from sloth.base import zookeeper as sessions
from sloth.base.errors import TryAgain
from tests.support.processes import family, listening_hosts
from tests.support.services import Postgres, ZooKeeper
from tests.support.waiting import wait_for
from tests.support.zookeeper_client import connected


def test_every_service_listens_on_loopback_only(zookeeper, redis, postgres, flink, yarn):
    for service in (zookeeper, redis, postgres, flink, yarn):
        assert listening_hosts(family(*service.pids.values())) == {"127.0.0.1"}


def test_yarn_has_both_queues(yarn):
    answer = httpx.get(f"{yarn.resource_manager_url}/ws/v1/cluster/scheduler", timeout=60).json()

    queues = answer["scheduler"]["schedulerInfo"]["queues"]["queue"]
    limits = {queue["queueName"]: queue["maxEffectiveCapacity"]["memory"] for queue in queues}
    assert limits == {"default": 20480, "small": 3072}


@pytest.mark.services
def test_zookeeper_keeps_its_nodes_over_a_restart_until_it_is_wiped():
    with ZooKeeper() as zookeeper:
        with connected(zookeeper.address) as client:
            client.create("/kept")
        zookeeper.stop()
        assert zookeeper.pids == {}
        zookeeper.start()
        with connected(zookeeper.address) as client:
            assert client.exists("/kept")

        zookeeper.wipe()

        with connected(zookeeper.address) as client:
            assert not client.exists("/kept")


@pytest.mark.services
def test_zookeeper_closes_the_nodes_of_an_earlier_release_and_of_a_lost_login():
    with ZooKeeper() as zookeeper:
        with connected(zookeeper.address) as client:
            client.create("/sloth/kept", b"1", makepath=True)

        for login, stranger in (("first:one", "first:guess"), ("second:two", "first:one")):
            zookeeper.restart_with_login(SecretStr(login))

            with connected(zookeeper.address, login) as client:
                assert client.get("/sloth/kept")[0] == b"1"
            with connected(zookeeper.address, stranger) as client:
                for parent in ("", "/sloth", "/sloth/kept", "/zookeeper/quota"):
                    with pytest.raises(NoAuthError):
                        client.create(f"{parent}/new")

        with contextlib.closing(sessions.ZooKeeper(zookeeper.address, "/sloth/kept", 30)) as session:

            def names_the_setting():
                with pytest.raises(TryAgain) as failure:
                    session.read(sessions.LOCKS)
                return "zookeeper_login is not set" in failure.value.detail

            wait_for(names_the_setting, 60, "a session without a login to be told why")


@pytest.mark.services
def test_postgres_keeps_its_rows_when_it_is_stopped_under_a_client():
    with Postgres() as postgres:
        url = postgres.create_database()
        with contextlib.closing(psycopg.connect(url, autocommit=True)) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7 AS n")
            postgres.stop()
        postgres.start()

        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT n FROM kept").fetchall() == [(7,)]
