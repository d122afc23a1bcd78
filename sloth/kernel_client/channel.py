"""Lines of JSON to and from one Kernel. No caller blocks on the socket of a frozen Kernel."""

import itertools
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from sloth.kernel_client.messages import Message
from sloth.kernel_client.protocol import LAUNCH_ID, Launch, Request, Response

Answer = Future[Response | None]
"""None means that the Kernel went away without answering."""

_MAX_LINE_BYTES = 2**27


class Channel:
    def __init__(
        self, connection: socket.socket, launch: Launch, greet: Callable[[socket.socket], None]
    ) -> None:
        """`greet` reads what comes before the first line."""
        self._connection, self._greet = connection, greet
        self._lock = threading.Lock()
        self._ids = itertools.count(LAUNCH_ID + 1)
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._outbox.put(launch)
        self.launched: Answer = Future()
        self._waiting = {LAUNCH_ID: self.launched}
        self.closed = threading.Event()
        threading.Thread(target=self._read, name="kernel-reader", daemon=True).start()

    def send(self, call: Message) -> Answer | None:
        """None means that the call was certainly not sent."""
        answer: Answer = Future()
        body = call.model_dump_json()
        with self._lock:
            if self.closed.is_set():
                return None
            request = Request(id=next(self._ids), name=type(call).__name__, body=body)
            self._waiting[request.id] = answer
            self._outbox.put(request)
        return answer

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _write(self) -> None:
        with suppress(OSError):
            while message := self._outbox.get():
                self._connection.sendall(message.model_dump_json().encode() + b"\n")

    def _read(self) -> None:
        writer = threading.Thread(target=self._write, name="kernel-writer", daemon=True)
        writer.start()
        # A Kernel that is killed as it writes leaves half a line, and a project's code can write anything.
        with suppress(OSError, ValueError, KeyError), self._connection.makefile("rb") as lines:
            self._greet(self._connection)
            while line := lines.readline(_MAX_LINE_BYTES):
                response = Response.model_validate_json(line)
                with self._lock:
                    answer = self._waiting.pop(response.id)
                answer.set_result(response)
        with self._lock:
            self.closed.set()
        for answer in self._waiting.values():
            answer.set_result(None)
        self.close()
        self._outbox.put(None)
        writer.join()
        self._connection.close()
