"""`/healthz` and `/readyz` for an Admin, which serves nothing else. A standby is as ready as the leader."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sloth.base.errors import Code, Refused, TryAgain
from sloth.jobs.health import require_ready
from sloth.jobs.stores import Stores


@contextmanager
def serving_health(stores: Stores) -> Iterator[None]:
    settings = stores.settings
    if settings.admin_port is None:
        yield
        return

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def handle(self) -> None:
            # A probe hangs up when its time is over, and that would put a traceback among the log's JSON lines.
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            if self.path not in ("/healthz", "/readyz"):
                self.send_error(404)
                return
            status, answer = 200, {"status": "ok"}
            try:
                if self.path == "/readyz":
                    require_ready(stores)
            except TryAgain as outage:
                status, answer = 503, {"code": outage.code, "detail": outage.detail}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            """Probes would drown the log."""

    try:
        server = ThreadingHTTPServer((settings.host, settings.admin_port), Handler)
    except OSError as error:
        detail = (
            f"Cannot listen on {settings.host}:{settings.admin_port} ({error.strerror}). Change admin_port."
        )
        raise Refused(Code.INVALID_CONFIG, detail) from None
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
