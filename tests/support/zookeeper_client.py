"""A plain ZooKeeper client, for looking at nodes as anyone else could."""

import contextlib

from kazoo.client import KazooClient


@contextlib.contextmanager
def connected(address, login=None):
    client = KazooClient(address, auth_data=[("digest", login)] if login else None)
    client.start(60)
    try:
        yield client
    finally:
        client.stop()
        client.close()
