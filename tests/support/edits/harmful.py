"""Edits that change what some state means. Most keep the plan's shape and types, so that Flink would restore it."""

from tests.support.edits import queries as q
from tests.support.edits.scripts import Sink, changed


def _edit(name, insert, replacements, beside=None, **rest):
    """What is `beside` it is not edited, and shows that its own state and the sources' offsets were kept."""
    others = [beside] if beside else []
    return changed(name, [insert, *others], [insert.edit(replacements), *others], **rest)


_AGGREGATES = [
    _edit("sum-to-max", q.TOTALS, {"SUM": "MAX"}, beside=q.TUMBLE),
    _edit("sum-of-another-column", q.TOTALS.into(Sink.TRANSACTIONS), {"qty": "price"}),
    _edit("another-group-key", q.TOTALS, {"customer": "product"}),
    _edit("another-distinct-column", q.BUYERS, {"DISTINCT price": "DISTINCT id"}),
    _edit("inner-of-two-levels", q.BEST, {"SUM(qty)": "SUM(price)"}),
    _edit("outer-of-two-levels", q.BEST, {"MAX(units)": "MIN(units)"}, beside=q.COPY, starts_empty=False),
    _edit(
        "sum-to-min-in-mini-batches",
        q.SUMS,
        {"SUM(price)": "MIN(price)"},
        old_spec=q.MINI_BATCH,
        new_spec=q.MINI_BATCH,
    ),
    _edit("one-branch-of-a-union", q.TURNOVER, {"payer, amount": "payer, order_id"}),
    _edit("filter-over-a-changelog", q.REGIONS, {"> 20": "> 50"}, beside=q.ACCOUNT_COPY, starts_empty=False),
    changed(
        "view-expression-under-its-alias", [q.PRICED, q.SPENDING], [q.PRICED.edit({"*": "+"}), q.SPENDING]
    ),
    changed(
        "swapped-operands",
        [q.PRICED.edit({"qty * price": "qty - price"}), q.SPENDING],
        [q.PRICED.edit({"qty * price": "price - qty"}), q.SPENDING],
    ),
    changed(
        "columns-swapped-under-their-names",
        [q.PRICED, q.SPENDING],
        [q.PRICED.edit({"customer, product": "product AS customer, customer AS product"}), q.SPENDING],
    ),
    changed(
        "filter-between-two-aggregates",
        [q.BEST, q.COPY],
        [q.BEST.edit({"AS per_product": "AS per_product WHERE units < 25"}), q.COPY],
        starts_empty=False,
    ),
]

_WINDOWS = [
    _edit("tumble-size", q.TUMBLE, {"'20'": "'30'"}),
    # With an offset, Flink itself loses rows of this input, other ones in each run. So the edit takes it away.
    changed("tumble-offset", q.TUMBLE.edit({"'20' SECOND": "'20' SECOND, INTERVAL '5' SECOND"}), q.TUMBLE),
    _edit("hop-slide", q.HOP, {"'10'": "'15'"}),
    _edit("hop-to-cumulate", q.HOP, {"HOP": "CUMULATE"}),
    _edit("session-gap", q.SESSION, {"'6'": "'3'"}),
    _edit("group-window-size", q.GROUP_WINDOW, {"'20'": "'40'"}),
    _edit("window-top-n-direction", q.WINDOW_TOP, {"price DESC": "price ASC"}),
    _edit("window-join-size", q.WINDOW_JOIN, {"'20'": "'40'"}),
]

_JOINS = [
    _edit("join-key", q.JOIN, {"p.order_id": "p.id"}),
    _edit("inner-to-left-join", q.JOIN, {"JOIN": "LEFT JOIN"}),
    _edit("another-column-through-a-join", q.JOIN, {"o.price": "o.qty"}),
    _edit("interval-bounds", q.INTERVAL_JOIN, {"'10'": "'20'"}),
    _edit("temporal-join-column", q.TEMPORAL_JOIN, {"t.fee": "t.tax"}, beside=q.COPY, starts_empty=False),
]

_ORDERED = [
    _edit("top-n-direction", q.TOP, {"price DESC": "price ASC"}),
    _edit("top-n-size", q.TOP, {"<= 3": "<= 5"}),
    _edit("first-to-last-row", q.FIRST, {"ts ASC": "ts DESC"}),
    _edit("deduplication-key", q.FIRST, {"BY customer, product": "BY product"}),
    _edit("over-frame", q.OVER_ROWS, {"3 PRECEDING": "5 PRECEDING"}),
    _edit("over-partition", q.OVER_ALL, {"BY product": "BY customer"}),
    _edit("pattern-condition", q.PATTERN, {"LO.price < 40": "LO.price < 20"}),
]

PAIRS = [*_AGGREGATES, *_WINDOWS, *_JOINS, *_ORDERED]
