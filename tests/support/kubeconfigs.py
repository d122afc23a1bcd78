"""A login to a server of a test's own, which stands in for an API server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def kubeconfig_for(url, folder):
    login = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": url}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
    }
    (file := folder / "stand-in.kubeconfig").write_text(json.dumps(login))
    return str(file)


class _Empty(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self._answer(201, {"status": {"allowed": True}})

    def do_GET(self):
        if "/serviceaccounts/" in self.path:
            self._answer(200, {"metadata": {"name": "flink"}})
        elif "labelSelector" in self.path or self.path.partition("?")[0].endswith("/nodes"):
            self._answer(200, {"metadata": {}, "items": []})
        else:
            self._answer(404, {"kind": "Status", "code": 404, "reason": "NotFound"})

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def empty_kubernetes(folder):
    """The kubeconfig of a second cluster, which allows everything and runs nothing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield kubeconfig_for(f"http://127.0.0.1:{server.server_port}", folder)
        finally:
            server.shutdown()
