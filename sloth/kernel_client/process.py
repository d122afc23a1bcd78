"""One Kernel process: calls to it, and the watch that ends it when it hangs."""

import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import psutil
import structlog

from sloth.base.errors import Code, OutcomeUnknown, Refused, SlothError, TryAgain
from sloth.base.settings import Settings
from sloth.flink.causes import sentence
from sloth.kernel_client.channel import Answer, Channel
from sloth.kernel_client.launch import environment, remove_folder
from sloth.kernel_client.messages import Call, Reply, Submit
from sloth.kernel_client.protocol import Failure, Launch, Ping

log = structlog.get_logger(__name__)

_PING_INTERVAL_S = 1
_ERRORS = {kind.__name__: kind for kind in (Refused, TryAgain, OutcomeUnknown)}


@dataclass(frozen=True)
class KernelProcess:
    pid: int
    flink_version: str
    ready: bool
    started_at: datetime
    project: str | None = None


class Kernel:
    """Users of a pool need only `call` and `pid`. The rest is for the pool."""

    def __init__(self, launch: Launch, settings: Settings, changed: Callable[[], None]) -> None:
        self._launch = launch
        self._settings = settings
        self._changed = changed
        self._output: deque[str] = deque(maxlen=5)
        self.started_at = datetime.now(UTC)
        self.calls = 0
        self.has_served = False
        self.is_worn = False
        """It still serves, but wants a successor."""
        self.has_overrun = False
        self._is_killed = False
        self.refusal: SlothError | None = None
        """Why it could not start, where another try would end the same way."""
        self.ended = threading.Event()
        self.status: int | None = None
        self.on_output: Callable[[str], None] | None = None
        self._process, ours = _spawn(launch)
        self._channel = Channel(ours, launch, self._greet)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_ready(self) -> bool:
        return self.has_served and not (self.has_overrun or self.is_gone)

    @property
    def is_gone(self) -> bool:
        return self._is_killed or self._channel.closed.is_set()

    def call(self, call: Call[Reply], timeout_s: float | None = None) -> Reply:
        timeout_s = self._settings.kernel_call_timeout_s if timeout_s is None else timeout_s
        answer = self._channel.send(call)
        if answer is None:
            raise TryAgain(Code.KERNEL_UNAVAILABLE, f"{self._name} has ended. Another is being started.")
        self.calls += 1
        if self.calls >= self._settings.kernel_max_calls:
            self._wear_out("calls")
        try:
            response = answer.result(min(timeout_s, threading.TIMEOUT_MAX))
        except TimeoutError:
            log.warning("kernel overran", kernel_pid=self.pid, call=type(call).__name__)
            raise self._overran(call, timeout_s) from None
        if response is None:
            raise self._unanswered(call, "ended before it answered")
        if response.failure:
            raise _error(response.failure)
        return call.read_reply(response.body)

    def describe(self) -> KernelProcess:
        return KernelProcess(self.pid, self._launch.flink_version, self.is_ready, self.started_at)

    def watch(self) -> None:
        threading.Thread(target=self._live, name=f"kernel-{self.pid}", daemon=True).start()

    def kill(self) -> None:
        """A Kernel keeps nothing that a gentler end would save."""
        self._is_killed = True
        self._process.kill()
        self._channel.close()

    @property
    def _name(self) -> str:
        return f"The Kernel for Flink {self._launch.flink_version}"

    def _greet(self, connection: socket.socket) -> None:
        """A deploying Kernel sends nothing before its first answer."""

    def _overran(self, call: Call[Reply], timeout_s: float) -> SlothError:
        """Its thread cannot be stopped, so the process goes once its other calls are done."""
        self.has_overrun = True
        self._changed()
        return self._unanswered(call, f"gave no answer in {timeout_s:.3g} s")

    def _unanswered(self, call: Call[Reply], what: str) -> SlothError:
        if isinstance(call, Submit):
            return OutcomeUnknown(
                Code.OUTCOME_UNKNOWN, f"{self._name} {what}, so the job may have been sent."
            )
        return TryAgain(Code.KERNEL_UNAVAILABLE, f"{self._name} {what}. Another is being started.")

    def _live(self) -> None:
        output = threading.Thread(target=self._relay, args=[self._process.stdout], daemon=True)
        output.start()
        try:
            if self._await_launch():
                self.has_served = True
                log.info("kernel serves", kernel_pid=self.pid, flink=self._launch.flink_version)
                self._changed()
                while not self._channel.closed.wait(_PING_INTERVAL_S) and self._answers_ping():
                    self._check_memory()
        finally:
            self.kill()
            status = self.status = self._process.wait()
            output.join(1)
            remove_folder(Path(self._launch.folder))
            # A signal came from outside. An exit status is the JVM's or Python's own verdict.
            if not self.has_served and status > 0 and self.refusal is None:
                cause = sentence(" ".join(self._output) or f"it exited with status {status}")
                self.refusal = Refused(Code.KERNEL_UNAVAILABLE, f"{self._name} cannot start: {cause}")
            log.info("kernel ended", kernel_pid=self.pid, status=status)
            self.ended.set()
            self._changed()

    def _await_launch(self) -> bool:
        if not _arrives(self._channel.launched, max(self._settings.kernel_call_timeout_s, 120)):
            return False
        response = self._channel.launched.result()
        if response is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        elif response.failure:
            self.refusal = _error(response.failure)
        return response is not None and response.failure is None

    def _answers_ping(self) -> bool:
        answer = self._channel.send(Ping())
        if answer is None or _arrives(answer, self._settings.kernel_ping_timeout_s):
            return True
        log.warning("kernel hangs", kernel_pid=self.pid)
        return False

    def _check_memory(self) -> None:
        with suppress(psutil.Error):
            if psutil.Process(self.pid).memory_info().rss > self._settings.kernel_max_memory_mb * 2**20:
                self._wear_out("memory")

    def _wear_out(self, limit: str) -> None:
        # One that is over the limit before its first call would only be followed by another like it.
        if self.calls and not self.is_worn:
            log.info("kernel is due for replacement", kernel_pid=self.pid, limit=limit)
            self.is_worn = True
            self._changed()

    def _relay(self, output: IO[bytes]) -> None:
        with output:
            while chunk := output.readline(4096):
                line = chunk.decode(errors="replace").rstrip()
                self._output.append(line)
                (self.on_output or self._log)(line)

    def _log(self, line: str) -> None:
        # What a Kernel prints while it plans may hold a secret.
        if not self.has_served:
            log.debug("kernel output", kernel_pid=self.pid, line=line)


def _spawn(launch: Launch) -> tuple[subprocess.Popen[bytes], socket.socket]:
    Path(launch.folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    Path(launch.scratch_dir).mkdir()
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sloth.kernel", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env=environment(launch),
            cwd=launch.scratch_dir,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Ctrl-C is for the Server, which first finishes the steps that it holds.
            start_new_session=True,
        )
    return process, ours


def _arrives(answer: Answer, timeout_s: float) -> bool:
    """Waits in slices, so that a Server which was itself frozen does not blame its Kernel for the time."""
    return any(wait([answer], timeout_s / 10).done for _ in range(10))


def _error(failure: Failure) -> SlothError:
    error = _ERRORS[failure.kind](failure.code, failure.detail)
    error.trace = failure.trace
    return error
