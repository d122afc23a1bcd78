"""The input: a little over two minutes of event time, the same in every run, with no two rows of a table at one time.

No row is late, so the final result of a query does not depend on how the partitions are interleaved.
"""

import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

PARTITIONS = 2
CUT_S = 67
"""Inside a window of every size that the pairs use."""
FIRST_HALF, SECOND_HALF, WHOLE = (-math.inf, CUT_S), (CUT_S, math.inf), (-math.inf, math.inf)

_LENGTH_S = 130
_CLOSING_S = 1000
"""Rows of this time, one in each partition, move the watermark past every window and timer."""
_NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
_CUSTOMERS = ("ann", "bo", "cy", "dee")
_PRODUCTS = ("tea", "jam", "oil")


@dataclass(frozen=True)
class Event:
    second: float
    partition: int
    value: dict
    key: dict | None = None


def _row(second, **columns):
    return columns | {"ts": (_NOON + timedelta(seconds=second)).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]}


def _event(second, partition, key=None, **columns):
    return Event(second, partition % PARTITIONS, _row(second, **columns), key)


def _orders(dice):
    for n in range(_LENGTH_S):
        who, what = dice.choice(_CUSTOMERS), dice.choice(_PRODUCTS)
        yield _event(
            n, n, id=n, customer=who, product=what, qty=dice.randint(1, 9), price=dice.randint(1, 99)
        )
    # They have no new key, whose first row Flink 1 would write at once and Flink 2 only at a later watermark.
    for n in range(PARTITIONS):
        yield _event(_CLOSING_S + n, n, id=_CLOSING_S + n, customer=who, product=what, qty=1, price=50)


def _payments(dice, orders):
    """Most orders are paid, up to 18 s later."""
    paid = [order for order in orders[:_LENGTH_S] if dice.random() < 0.8]
    times = {order.second + dice.randint(1, 17) + (n + 1) / 1000: order.value for n, order in enumerate(paid)}
    for n, (second, order) in enumerate(sorted(times.items())):
        yield _event(
            second, n, id=n, order_id=order["id"], payer=order["customer"], amount=dice.randint(1, 99)
        )
    for n in range(PARTITIONS):
        yield _event(_CLOSING_S + n, n, id=_CLOSING_S + n, order_id=-1 - n, payer="nobody", amount=1)


def _accounts(dice):
    """Debezium's inserts, updates and deletes. An account may move to another region."""
    live = {}
    for second in range(0, _LENGTH_S, 2):
        number = dice.randrange(12)
        before = live.pop(number, None)
        if before and dice.random() < 0.2:
            yield Event(second, number % PARTITIONS, {"op": "d", "before": before})
            continue
        live[number] = _row(
            second, id=number, region=dice.choice(("east", "west")), balance=dice.randint(1, 99)
        )
        change = {"op": "u" if before else "c", "before": before, "after": live[number]}
        yield Event(second, number % PARTITIONS, change)


def _tariffs(dice):
    def tariff(second, partition, product):
        fee, tax = dice.randint(1, 99), dice.randint(1, 99)
        return _event(second, partition, {"product": product}, product=product, fee=fee, tax=tax)

    for n, second in enumerate((-3, -2, -1, *range(5, _LENGTH_S, 9))):
        yield tariff(second, n % len(_PRODUCTS), _PRODUCTS[n % len(_PRODUCTS)])
    for n in range(PARTITIONS):
        yield tariff(_CLOSING_S + n, n, f"end-{n}")


def _all_events():
    dice = random.Random(17)
    orders = list(_orders(dice))
    return {
        "orders": orders,
        "payments": list(_payments(dice, orders)),
        "accounts": list(_accounts(dice)),
        "tariffs": list(_tariffs(dice)),
    }


_EVENTS = _all_events()


def events(source, span):
    since, until = span
    return [event for event in _EVENTS[source] if since <= event.second < until]
