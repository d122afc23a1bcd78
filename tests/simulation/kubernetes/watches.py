"""One open watch, on the API server's side."""

import json
from collections import deque


class Watch:
    def __init__(self, store, resource, namespace, params):
        self._store, self._place, self._selector = store, (resource, namespace), params["labelSelector"]
        self.lines, self.on_news = deque(), lambda: None
        self.is_open, self.is_broken, self.is_stalled = True, False, False
        if (since := int(params["resourceVersion"])) < store.oldest_version:
            why = f"too old resource version: {since} ({store.oldest_version})"
            self._send("ERROR", {"kind": "Status", "code": 410, "reason": "Expired", "message": why})
            self.is_open = False
        for change, stored in store.history:
            if stored.version > since:
                self.tell(change, stored)

    def tell(self, change, stored):
        if self.is_open and stored.key[:2] == self._place and stored.matches(self._selector):
            self._send(change, stored)

    def time_out(self):
        if self.is_open:
            self._send("BOOKMARK", {"metadata": {"resourceVersion": str(self._store.version)}})
            self.is_open = False

    def break_off(self):
        """What was on its way is lost."""
        self.is_open, self.is_broken = False, True
        self.lines.clear()
        self.on_news()

    def _send(self, change, fields):
        self.lines.append(json.dumps({"type": change, "object": fields}).encode())
        self.on_news()
