"""A Kernel's life: start the JVM, answer each call on a thread of its own, and end when the socket closes.

The process never runs the JVM's shutdown hooks: Flink has one that kills an application in mid-deployment.
"""

import os
import shutil
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NoReturn, Protocol

import jpype

from sloth.base.errors import Code, OutcomeUnknown, Refused, SlothError, TryAgain
from sloth.confinement.sandbox import enter
from sloth.flink.causes import root_cause
from sloth.kernel.jvm import java, java_thread, start_jvm, trace_of
from sloth.kernel_client import messages
from sloth.kernel_client.messages import CALL_TYPES, Done, Message
from sloth.kernel_client.protocol import LAUNCH_ID, Failure, Launch, Ping, Request, Response

# Calcite recurses once for each term of an expression, and JVM code runs on these threads' stacks.
_STACK_BYTES = 16 * 2**20
# The walk for lineage recurses as Calcite does. This many of Python's frames fit in such a stack.
_RECURSION_LIMIT = 10_000


class _Calls(Protocol):
    def answer(self, call: Message) -> Message: ...

    def warm_up(self) -> None: ...


def serve(channel: socket.socket) -> NoReturn:
    channel.set_inheritable(False)
    lines = channel.makefile("rb")
    first = lines.readline()
    if not first:
        os._exit(0)
    threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    launch = Launch.model_validate_json(first)
    calls: Callable[[Launch], _Calls]
    # Each kind imports only its own modules, which makes a deploying Kernel quick to replace.
    if launch.sandbox:
        from sloth.kernel.planning import PlanningCalls as calls

        enter(launch.sandbox, channel)
    else:
        from sloth.kernel.deploying import DeployingCalls as calls
    kernel = _Kernel(channel, launch)
    threading.Thread(target=kernel.start, args=[calls], daemon=True).start()
    kernel.listen(lines)


class _Kernel:
    _calls: _Calls

    def __init__(self, channel: socket.socket, launch: Launch) -> None:
        self._channel = channel
        self._launch = launch
        self._writing = threading.Lock()

    def start(self, calls: Callable[[Launch], _Calls]) -> None:
        try:
            start_jvm(self._launch)
            with java_thread():
                self._calls = calls(self._launch)
        except Exception as error:
            cause = error.detail if isinstance(error, SlothError) else root_cause(trace_of(error))
            detail = f"The Kernel for Flink {self._launch.flink_version} cannot start: {cause}"
            self._send(Response(id=LAUNCH_ID, failure=_failure(Refused(Code.KERNEL_UNAVAILABLE, detail))))
            return
        self._send(Response(id=LAUNCH_ID))
        with java_thread():
            self._calls.warm_up()

    def listen(self, lines: BinaryIO) -> NoReturn:
        try:
            with suppress(OSError):
                for line in lines:
                    request = Request.model_validate_json(line)
                    threading.Thread(target=self._answer, args=[request], daemon=True).start()
        finally:
            shutil.rmtree(self._launch.folder, ignore_errors=True)
            os._exit(0)

    def _answer(self, request: Request) -> None:
        with java_thread():
            try:
                call = CALL_TYPES[request.name].model_validate_json(request.body)
                reply = _pong() if isinstance(call, Ping) else self._calls.answer(call)
                response = Response(id=request.id, body=reply.model_dump_json())
            except SlothError as error:
                response = Response(id=request.id, failure=_failure(error))
            except Exception as error:
                traceback.print_tb(error.__traceback__)
                kind = OutcomeUnknown if request.name == messages.Submit.__name__ else Refused
                detail = f"The Kernel failed at {request.name}: {root_cause(trace_of(error))}"
                response = Response(id=request.id, failure=_failure(kind(Code.INTERNAL_ERROR, detail)))
        self._send(response)

    def _send(self, response: Response) -> None:
        with self._writing, suppress(OSError):
            self._channel.sendall(response.model_dump_json().encode() + b"\n")


def _pong() -> Done:
    java("java.lang.Object")().hashCode()
    return Done()


def _failure(error: SlothError) -> Failure:
    kind = next((kind for kind in (TryAgain, OutcomeUnknown) if isinstance(error, kind)), Refused)
    # A sentence that was cut may end in half of a character, which JSON cannot carry.
    detail = error.detail.encode(errors="replace").decode()
    cause = error.__context__
    trace = error.trace or (trace_of(cause) if isinstance(cause, jpype.JException) else "")
    fields = {"kind": kind.__name__, "code": error.code, "detail": detail}
    return Failure.model_validate(fields | {"trace": trace.encode(errors="replace").decode()})
