"""What one reading of a cluster adds to a run's bill.

Each function takes the dial as it is stored and gives the next one, with the stretch of time between the two.
Stretches therefore neither overlap nor leave gaps, provided that a dial and its stretch are stored together.
Times are milliseconds since 1970, so that no host's zone comes into it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

JITTER_S = 5.0
"""How far a counter may be from where it is expected: YARN caches it for 3 s, and a call takes time."""


class Amount(NamedTuple):
    """What is held at a moment, or that times seconds."""

    vcores: float = 0
    mb: float = 0

    def times(self, factor: float) -> "Amount":
        return Amount(self.vcores * factor, self.mb * factor)

    def plus(self, other: "Amount") -> "Amount":
        return Amount(self.vcores + other.vcores, self.mb + other.mb)


NOTHING = Amount()


@dataclass(frozen=True)
class Dial:
    read_ms: int
    """The bill is written up to here."""
    holding: Amount
    """What the run held then. Until it is `seen`, what its spec asks for."""
    seen: bool = False
    counter: Amount = NOTHING
    """YARN's counters at the last reading."""
    counted: Amount = NOTHING
    """What they would show had they never gone back."""
    ended: bool = False
    closed: bool = False


@dataclass(frozen=True)
class Stretch:
    since_ms: int
    until_ms: int
    allocated: Amount
    estimated: bool = False

    @property
    def seconds(self) -> float:
        return (self.until_ms - self.since_ms) / 1000


@dataclass(frozen=True)
class Counters:
    """What YARN says of an application. The times are by its own clock."""

    total: Amount
    holding: Amount
    launched_ms: int
    ended_ms: int | None = None


class Claim(NamedTuple):
    """What one pod has held. The times are by its cluster's clock, to the second."""

    size: Amount
    since_ms: int
    until_ms: int | None = None


@dataclass(frozen=True)
class Claims:
    """The pods of an application that are there, and those that this Admin has seen go."""

    pods: Sequence[Claim]
    has_ended: bool = False


Step = tuple[Dial, Stretch | None]


def _step(dial: Dial, since_ms: int, until_ms: int, allocated: Amount, estimated: bool) -> Step:
    if not any(allocated):
        # A counter that stands still while containers run has been cached, and will make up for it.
        cached = any(dial.holding) and until_ms - since_ms < JITTER_S * 1000
        return replace(dial, read_ms=max(dial.read_ms, since_ms if cached else until_ms)), None
    # What arrives late, or by a clock that is behind, is still owed.
    until_ms = max(until_ms, since_ms + 1)
    return replace(dial, read_ms=until_ms), Stretch(since_ms, until_ms, allocated, estimated)


def _growth(last: float, new: float, behind: float, rate: float, seconds: float) -> float:
    """A ResourceManager that restarts counts from nothing, and jumps forward as its nodes report back."""
    growth = max(new - last, 0)
    excess = growth - rate * seconds
    return growth - min(behind, excess) if excess > rate * JITTER_S else growth


def read_counters(dial: Dial, counters: Counters, now_ms: int, adopted: bool = False) -> Step:
    ended = counters.ended_ms is not None
    until_ms = min(counters.ended_ms or now_ms, now_ms)
    since_ms = dial.read_ms if dial.seen else max(dial.read_ms, min(counters.launched_ms, until_ms))
    seconds = max(until_ms - since_ms, 0) / 1000
    after = replace(dial, holding=counters.holding, seen=True, counter=counters.total, ended=ended)
    if adopted and not dial.seen:
        life_s = max(((counters.ended_ms or now_ms) - counters.launched_ms) / 1000, 1)
        rate = counters.holding if any(counters.holding) else counters.total.times(1 / life_s)
        owed = Amount(*map(min, rate.times(seconds), counters.total))
        return _step(replace(after, counted=counters.total), since_ms, until_ms, owed, estimated=True)

    sides = list(zip(dial.counter, counters.total, dial.counted, dial.holding, counters.holding, strict=True))
    went_back = any(last - new > held * JITTER_S for last, new, _, held, _ in sides)
    if went_back:
        owed = dial.holding.times(seconds)
    else:
        owed = Amount(
            *(
                _growth(last, new, max(counted - last, 0), max(held, holds), seconds)
                for last, new, counted, held, holds in sides
            )
        )
        # An application ends before its last containers are added up, so it takes a reading with no news.
        closed = ended and dial.ended and not any(owed)
        after = replace(after, counter=Amount(*map(max, dial.counter, counters.total)), closed=closed)
    return _step(replace(after, counted=dial.counted.plus(owed)), since_ms, until_ms, owed, went_back)


def read_claims(dial: Dial, claims: Claims, now_ms: int) -> Step:
    """A pod that went while no Admin watched is taken to have stayed until the next came, or for half the time."""
    since_ms, owed, holding, accounted = dial.read_ms, NOTHING, NOTHING, NOTHING
    now_ms = max(now_ms, since_ms)
    for pod in claims.pods:
        until_ms = min(pod.until_ms or now_ms, now_ms)
        owed = owed.plus(pod.size.times(max(until_ms - max(pod.since_ms, since_ms), 0) / 1000))
        holding = holding.plus(NOTHING if pod.until_ms else pod.size)
        if pod.since_ms < since_ms + JITTER_S * 1000 and until_ms > since_ms - JITTER_S * 1000:
            accounted = accounted.plus(pod.size)
    vanished = Amount(
        *(max(round(was - left, 6), 0) for was, left in zip(dial.holding, accounted, strict=True))
    )
    if estimated := dial.seen and any(vanished):
        later = (pod.since_ms for pod in claims.pods if since_ms < pod.since_ms < now_ms)
        owed = owed.plus(vanished.times((min(later, default=(since_ms + now_ms) / 2) - since_ms) / 1000))
    first_ms = min((pod.since_ms for pod in claims.pods), default=since_ms)
    last_ms = (
        max((pod.until_ms or now_ms for pod in claims.pods), default=now_ms) if claims.has_ended else now_ms
    )
    after = replace(dial, holding=holding, seen=True, ended=claims.has_ended, closed=claims.has_ended)
    until_ms = now_ms if estimated else min(last_ms, now_ms)
    return _step(
        after, since_ms if dial.seen else min(max(since_ms, first_ms), until_ms), until_ms, owed, estimated
    )


def read_slots(dial: Dial, holding: Amount, now_ms: int, started_ms: int | None) -> Step:
    """A session cluster counts nothing. A change is taken to have come halfway between two readings."""
    since_ms = dial.read_ms if dial.seen else max(dial.read_ms, started_ms or 0)
    if not dial.seen and not any(holding):
        # Either it still waits for its first slots, or it has had some of which the size is yet to be seen.
        return dial if started_ms else replace(dial, read_ms=max(dial.read_ms, now_ms)), None
    mean = dial.holding.plus(holding).times(0.5) if dial.seen else holding
    owed = mean.times(max(now_ms - since_ms, 0) / 1000)
    return _step(replace(dial, holding=holding, seen=True), since_ms, now_ms, owed, estimated=False)


def close_at(dial: Dial, until_ms: int | None, exact: bool = False) -> Step:
    """No reading will come any more: the run pays for what it last held, until it was last known to be there."""
    until_ms = until_ms or dial.read_ms
    owed = dial.holding.times(max(until_ms - dial.read_ms, 0) / 1000)
    closed = replace(dial, ended=True, closed=True)
    return _step(closed, dial.read_ms, until_ms, owed, estimated=not (exact and dial.seen))
