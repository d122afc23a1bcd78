"""A submission to a warm cluster, against small servers that stand where its JobManager was."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sloth.base.errors import TryAgain
from sloth.kernel.session import QUICK
from sloth.kernel.warm_endpoint import WarmEndpoint
from sloth.kernel_client.messages import Door, Route

OURS = {"spare": "ours", "taken": False, "timeZone": "Asia/Shanghai"}


@contextmanager
def listening(greeting, hangs_up=False):
    """One that hangs up and is connected to again is, to its caller, a new process on the same port."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.close_connection = hangs_up
            self.reply(200 if greeting else 404, greeting or {"errors": ["Not found"]})

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            posts.append(self.headers["Sloth-Key"])
            self.reply(202, {"jobUrl": "/jobs/1"})

        def reply(self, status, body):
            content = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            if self.close_connection:
                self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Door(url=f"http://127.0.0.1:{server.server_port}", warm_cluster_id="ours", key="key"), posts
        finally:
            server.shutdown()


def submit(door):
    with WarmEndpoint(door, datetime.now(UTC) + timedelta(minutes=1), for_a_run=True) as warm_cluster:
        warm_cluster.submit_plan(b"plan", False, [])


def test_the_right_spare_gets_the_job_and_the_key():
    with listening(OURS) as (door, posts):
        submit(door)
    assert posts == ["key"]


@pytest.mark.parametrize(
    ("greeting", "hangs_up", "words"),
    [
        (OURS | {"spare": "another"}, False, "another cluster has taken over its port"),
        (None, False, "Not found"),
        (OURS | {"taken": True}, False, "given a run already"),
        (OURS, True, "the port may be another's by now"),
    ],
    ids=["another warm cluster", "a plain Flink", "used", "gone between the greeting and the job"],
)
def test_nothing_is_sent_to_anyone_else(greeting, hangs_up, words):
    with listening(greeting, hangs_up) as (door, posts), pytest.raises(TryAgain, match=words):
        submit(door)
    assert posts == []


@pytest.mark.parametrize("path", ["/jars/../../../secrets/x", "/jars/%2e%2e/%2E%2E/secrets/x"])
def test_an_id_from_a_jobmanager_does_not_lead_sloths_login_out_of_the_proxy(path):
    with listening(OURS) as (door, posts):
        routed = door.model_copy(update={"route": Route(url=f"{door.url}/pods/ours/proxy", verify=False)})
        with WarmEndpoint(routed, datetime.now(UTC) + timedelta(minutes=1), for_a_run=True) as warm_cluster:
            warm_cluster.greet()
            warm_cluster.ask("POST", "/jars/one/run", "jobUrl", QUICK, json={})
            with pytest.raises(TryAgain, match="an id that is none"):
                warm_cluster.ask("POST", path, "jobUrl", QUICK, json={})
    assert len(posts) == 1
