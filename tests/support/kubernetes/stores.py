"""Sloth's three stores on the node's address, where pods reach them. PostgreSQL and Redis ask for a password."""

import socket
from contextlib import suppress
from dataclasses import replace

import psycopg

from sloth.local import redis, zookeeper
from sloth.local.ports import LOOPBACK
from tests.support import postgres, services
from tests.support.kubernetes.layout import NODE_IP, POD_RANGE

PASSWORD = "a-password-of-the-stores"


def for_pods(address):
    return address.replace(LOOPBACK, NODE_IP)


class _PostgresServer(postgres.PostgresServer):
    def prepare(self):
        [program] = super().prepare()
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {POD_RANGE} scram-sha-256\n")
        return [replace(program, command=[*program.command, f"--listen_addresses={LOOPBACK},{NODE_IP}"])]


class _RedisServer(redis.Redis):
    def prepare(self):
        [program] = super().prepare()
        return [replace(program, command=[*program.command, "--bind", LOOPBACK, NODE_IP])]


class _ZooKeeperServer(zookeeper.ZooKeeper):
    """It can listen on one address only."""

    def prepare(self):
        [program] = super().prepare()
        (file := self.folder / "zoo.cfg").write_text(for_pods(file.read_text()))
        return [replace(program, is_ready=self._serves)]

    def _serves(self):
        with suppress(OSError), socket.create_connection((NODE_IP, self._port), 5) as connection:
            connection.sendall(b"srvr")
            return connection.recv(256).startswith(b"Zookeeper version")


class Postgres(services.Postgres):
    def define(self, site):
        return _PostgresServer(site)

    def create_owned_database(self):
        """Its URL for pods. The owner is no superuser."""
        with psycopg.connect(self.url, autocommit=True, connect_timeout=30) as connection:
            connection.execute(f"CREATE USER owner PASSWORD '{PASSWORD}'")
            connection.execute("CREATE DATABASE sloth OWNER owner")
        return for_pods(self.url).replace("sloth@", f"owner:{PASSWORD}@").removesuffix("postgres") + "sloth"


class Redis(services.Redis):
    def define(self, site):
        return _RedisServer(site, PASSWORD)


class ZooKeeper(services.ZooKeeper):
    def define(self, site):
        return _ZooKeeperServer(site)
