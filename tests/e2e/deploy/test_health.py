"""What a load balancer or a supervisor hears from the roles while a store is down, or has been migrated."""

import socket
import struct

import httpx
from sqlalchemy import text

from tests.support.services import Redis, ZooKeeper
from tests.support.stack import Stack
from tests.support.waiting import wait_for


def statuses(stack, path):
    return [httpx.get(role.url + path, timeout=60).status_code for role in stack.roles]


def hang_up_on(role):
    with socket.create_connection(("127.0.0.1", httpx.URL(role.url).port), 60) as probe:
        probe.sendall(b"GET /readyz")
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def test_only_readiness_follows_zookeeper_and_nothing_follows_redis(toolchain):
    with ZooKeeper() as zookeeper, Redis() as redis, Stack(zookeeper, redis, flink=None) as stack:
        assert statuses(stack, "/healthz") == statuses(stack, "/readyz") == [200, 200]
        hang_up_on(admin := stack.leader())

        redis.stop()
        assert not stack.client().get_system().services["redis"].ok
        assert statuses(stack, "/healthz") == statuses(stack, "/readyz") == [200, 200]
        redis.start()

        zookeeper.stop()
        wait_for(lambda: statuses(stack, "/readyz") == [503, 503], 60, "both to be unready")
        assert statuses(stack, "/healthz") == [200, 200]
        for role in stack.roles:
            problem = httpx.get(f"{role.url}/readyz", timeout=60).json()
            assert (problem["code"], zookeeper.address in problem["detail"]) == ("dependency_down", True)

        zookeeper.start()
        wait_for(lambda: statuses(stack, "/readyz") == [200, 200], 60, "both to be ready again")
        assert "socketserver" not in admin.log.read_text()


def test_every_role_ends_once_a_newer_sloth_has_migrated(zookeeper, redis):
    with Stack(zookeeper, redis, workers=1, flink=None) as stack:
        wait_for(lambda: stack.processes("worker"), 90, "the Worker")
        with stack.database.write() as session:
            session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        for role in stack.roles:
            assert role.process.wait(60) == 1
            assert "the schema has changed" in role.log.read_text()
