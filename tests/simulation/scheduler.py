"""One queue of timed work for every thread and event loop of every process, so that a seed decides all that happens.

A thread is a greenlet, and runs until it waits. Time stands still meanwhile, and then jumps to the next entry.
"""

import asyncio
import heapq
import itertools
import random
from collections import deque
from concurrent.futures import Executor, Future
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial

from greenlet import GreenletExit, getcurrent, greenlet

from sloth.base.clock import Clock
from tests.simulation.loop import Loop

EPOCH = 1_800_000_000
_UPTIME_S = 1000
_SHORTEST_WAIT_S = 1e-6
"""Otherwise a wait for what rounding has left over would never end."""
_MOST_ENTRIES = 1_000_000


class Stuck(Exception):
    """The history cannot go on."""


class Process:
    def __init__(self, name, role=""):
        self.name, self.role = name, role
        self.alive, self.frozen = True, False
        self.held_back = []
        """What came due while it was frozen."""


class Scheduler(Clock):
    def __init__(self, seed, epoch=EPOCH):
        self.chance = random.Random(seed)
        self.time, self._epoch = 0.0, epoch
        self.outside = self.process = Process("outside")
        """`process` is the one that runs. The clusters and the users are outside."""
        self.crashes = []
        """The exceptions that nobody caught, each with its process."""
        self.may_wait, self.closed = True, False
        self._queue, self._numbers = [], itertools.count()
        self._hub, self._threads, self._loops = getcurrent(), [], []

    def timestamp(self):
        return self._epoch + self.time

    def after(self, delay_s, work, process=None):
        heapq.heappush(self._queue, (self.time + delay_s, next(self._numbers), process or self.outside, work))

    def within(self, least_s, most_s, work, process=None):
        self.after(self.chance.uniform(least_s, most_s), work, process)

    def thaw(self, process):
        process.frozen, due, process.held_back = False, process.held_back, []
        for work in due:
            self.after(0, work, process)

    def _step(self):
        self.time, _, process, work = heapq.heappop(self._queue)
        if process.frozen:
            process.held_back.append(work)
        elif process.alive:
            # A dead process is never resumed, so no `finally` of its runs: as with SIGKILL.
            self.process = process
            work()

    def run(self, main):
        """Until `main`, which is a thread outside, returns."""
        thread = self.start_thread("main", main)
        for _ in range(_MOST_ENTRIES):
            if thread.dead:
                return
            self._step()
        raise Stuck(f"{self.process.name} is busy without end at {self.time:.3f} s.")

    def advance_to(self, timestamp):
        until = timestamp - self._epoch
        while self._queue and self._queue[0][0] <= until:
            self._step()
        self.time = max(self.time, until)

    def close(self):
        """Unwind every thread and task, or they would hold on to their history for good."""
        self.closed = self.may_wait = True
        for thread in self._threads:
            with suppress(Exception):
                thread.throw()
        for loop in self._loops:
            loop.unwind()
        self._queue.clear()

    def wait(self, timeout_s, waiters=None):
        """Until the time is up, or someone calls what this has added to `waiters`."""
        if self.closed:
            raise GreenletExit
        thread, process = getcurrent(), self.process
        assert thread is not self._hub, "An event loop was blocked."
        assert self.may_wait, "A transaction stayed open across a call."
        waiting = [thread]

        def resume():
            if waiting:
                waiting.pop().switch()

        if waiters is not None:
            waiters.append(partial(self.after, 0, resume, process))
        if timeout_s is not None:
            self.after(max(timeout_s, _SHORTEST_WAIT_S), resume, process)
        self._hub.switch()

    def latency_s(self):
        """Mostly a millisecond, and now and then long enough for another process to overtake."""
        return 0.0003 / (self.chance.random() + 0.005)

    # What Sloth asks of a clock.

    def now(self):
        return datetime.fromtimestamp(self._epoch + self.time, UTC)

    def monotonic(self):
        return _UPTIME_S + self.time

    def sleep(self, seconds):
        self.wait(seconds)

    def random_hex(self, digits):
        return f"{self.chance.getrandbits(4 * digits):0{digits}x}"

    def new_event(self):
        return _Event(self)

    def new_lock(self):
        return _Lock(self)

    def new_pool(self, threads, name):
        return _Pool(self, threads)

    def start_thread(self, name, work, process=None):
        process = process or self.process

        def guarded():
            try:
                work()
            except Exception as error:
                self.crashes.append((process, error))

        thread = greenlet(guarded, self._hub)
        thread.gr_context = copy_context()
        self._threads.append(thread)
        self.after(0, thread.switch, process)
        return thread

    def new_loop(self):
        self._loops.append(Loop(self, self.process))
        return self._loops[-1]

    def run_loop(self, main, new_loop):
        loop = self.new_loop()
        try:
            self.result_of(loop.create_task(main))
        finally:
            loop.cancel_all()

    def result_of(self, task: asyncio.Future):
        done = self.new_event()
        task.add_done_callback(lambda _: done.set())
        done.wait()
        return task.result()


class _Event:
    def __init__(self, scheduler):
        self._scheduler, self._set, self._waiters = scheduler, False, []

    def is_set(self):
        return self._set

    def set(self):
        self._set, waiters, self._waiters = True, self._waiters, []
        for wake in waiters:
            wake()

    def clear(self):
        self._set = False

    def wait(self, timeout=None):
        if not self._set:
            self._scheduler.wait(timeout, self._waiters)
        return self._set


class _Lock:
    def __init__(self, scheduler):
        self._scheduler, self._free, self._waiters = scheduler, 1, []

    def __enter__(self):
        while not self._free:
            self._scheduler.wait(None, self._waiters)
        self._free -= 1

    def __exit__(self, *_):
        self._free += 1
        if self._waiters:
            self._waiters.pop(0)()


class _Pool(Executor):
    def __init__(self, scheduler, threads):
        self._scheduler, self._idle, self._waiting = scheduler, threads, deque()

    def submit(self, work, /, *arguments, **options):
        self._waiting.append((future := Future(), partial(work, *arguments, **options)))
        if self._idle:
            self._idle -= 1
            self._scheduler.start_thread("pool", self._serve)
        return future

    def _serve(self):
        while self._waiting:
            future, work = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
        self._idle += 1
