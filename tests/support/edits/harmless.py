"""Edits after which all the state that is still needed means what it meant."""

from tests.support.edits import queries as q
from tests.support.edits.scripts import Insert, Sink, View, dropped, kept, noted

_ONE, _TWO = {"parallelism": 1}, {"parallelism": 2}
_TOTALS_ONCE, _PEAKS_ONCE = q.TOTALS.into(Sink.TRANSACTIONS), q.PEAKS.into(Sink.TRANSACTIONS)
_TUMBLE_FILES, _HOP_FILES = q.TUMBLE.into(Sink.FILES), q.HOP.into(Sink.FILES)
_JOIN_UPSERTS = q.LEFT_JOIN.into(Sink.UPSERT, key="order_id")
_BASKETS = Insert(
    "baskets",
    "customer STRING, size INT, n BIGINT",
    "SELECT customer, size, COUNT(*) FROM (SELECT customer, MOD(qty, 2) AS size FROM orders) GROUP BY customer, size",
)
_FUNDED = Insert(
    "funded", "id INT, balance INT", "SELECT o.id, a.balance FROM orders o JOIN accounts a ON o.qty = a.id"
)

_REWORDED = [
    kept(
        "reformat-aggregate",
        q.TOTALS,
        q.TOTALS.written_as("""
            -- Units for each customer.
            select `customer`,
                   sum( `qty` ) total  /* returns are not counted */
              from orders
             group by `customer`"""),
    ),
    kept(
        "reformat-windows-in-other-units",
        [q.TUMBLE, q.GROUP_WINDOW],
        [
            q.TUMBLE.edit({"INTERVAL '20' SECOND": "INTERVAL '0:20' MINUTE TO SECOND"}),
            q.GROUP_WINDOW.edit({"'20' SECOND": "'20' SECONDS", "SELECT": "select\n"}),
        ],
    ),
    kept(
        "reformat-interval-join-with-on",
        q.INTERVAL_JOIN,
        q.INTERVAL_JOIN.written_as("""
            SELECT orders.id, payments.amount
            FROM orders
            INNER JOIN payments ON payments.order_id = orders.id
              AND payments.ts >= orders.ts
              AND payments.ts <= orders.ts + INTERVAL '10' SECOND"""),
    ),
    kept(
        "reformat-subquery-as-with",
        q.BEST,
        q.BEST.written_as("""
            WITH baskets AS (
              SELECT customer AS who, product AS what, SUM(qty) AS how_many FROM orders GROUP BY customer, product
            )
            SELECT who, MAX(how_many) FROM baskets GROUP BY who"""),
    ),
    kept(
        "reformat-over-without-window-clause",
        q.OVER_ALL,
        q.OVER_ALL.written_as("""
            SELECT id,
              SUM(qty) OVER (PARTITION BY product ORDER BY ts) AS running_units,
              COUNT(*) OVER (PARTITION BY product ORDER BY ts) AS running_count
            FROM orders"""),
    ),
    kept(
        "rename-view-and-its-columns",
        [q.PRICED, q.SPENDING],
        [
            View("order_lines", "SELECT customer AS buyer, product, qty * price AS line_total FROM orders"),
            q.SPENDING.written_as("SELECT buyer, SUM(line_total) AS spent FROM order_lines GROUP BY buyer"),
        ],
    ),
    kept(
        "rename-view-with-state-under-top-n",
        [q.STATS, q.LEADERS],
        [
            View("by_customer", q.STATS.query).edit({"units": "sold"}),
            q.LEADERS.edit({"stats": "by_customer", "units": "sold", "place": "pos"}),
        ],
    ),
    kept(
        "rename-aliases-of-distinct-and-filter",
        q.BUYERS,
        q.BUYERS.edit({"AS prices": "AS price_points", "AS bulk": "AS big_orders"}),
    ),
    kept(
        "rename-aliases-of-joins",
        [q.JOIN, q.TEMPORAL_JOIN],
        [
            q.JOIN.written_as("""
                SELECT ord.id AS order_id, pay.id AS payment_id, ord.price, pay.amount AS paid
                FROM orders AS ord JOIN payments AS pay ON ord.id = pay.order_id"""),
            q.TEMPORAL_JOIN.edit(
                {"t.fee": "rate.fee AS due", "AS t ": "AS rate ", "t.product": "rate.product"}
            ),
        ],
    ),
    kept(
        "rename-aliases-of-ranks",
        [q.TOP, q.LAST, q.WINDOW_TOP],
        [q.TOP.edit({"place": "pos"}), q.LAST.edit({"rn": "row_num"}), q.WINDOW_TOP.edit({"place": "pos"})],
    ),
    kept("rename-measures-of-pattern", q.PATTERN, q.PATTERN.edit({"first_id": "began", "last_id": "ended"})),
    kept(
        "rename-by-extracting-a-view",
        q.TURNOVER,
        [
            View(
                "movements",
                "SELECT customer AS who, price AS cash FROM orders UNION ALL SELECT payer, amount FROM payments",
            ),
            q.TURNOVER.written_as("SELECT who, SUM(cash) FROM movements GROUP BY who"),
        ],
    ),
]


def _reordered(name, *parts, **rest):
    views = [part for part in parts if isinstance(part, View)]
    return kept(f"reorder-{name}", list(parts), views + list(parts[len(views) :][::-1]), **rest)


_REORDERED = [
    _reordered("aggregates-of-one-shape", q.TOTALS, q.PEAKS),
    _reordered("windows", q.TUMBLE, q.HOP, q.CUMULATE, q.SESSION),
    _reordered("joins", q.JOIN, _JOIN_UPSERTS, q.INTERVAL_JOIN, q.WINDOW_JOIN),
    _reordered("top-n-deduplication-over-pattern", q.TOP, q.FIRST, q.OVER_ROWS, q.PATTERN),
    _reordered("changelog-sources", q.REGIONS, q.FEES),
    _reordered("over-a-shared-view", q.STATS, q.UNITS, q.DEAREST),
    _reordered("transactional-sinks", _TOTALS_ONCE, _PEAKS_ONCE),
    _reordered("file-sinks", _TUMBLE_FILES, _HOP_FILES),
    _reordered("mini-batches", q.BUYERS, q.BEST, old_spec=q.MINI_BATCH, new_spec=q.MINI_BATCH),
]


def _resized(name, parts, old_spec, new_spec):
    return kept(name, parts, parts, old_spec=old_spec, new_spec=new_spec)


_RESIZED = [
    _resized("scale-up-aggregates-and-windows", [q.BUYERS, q.HOP, q.SESSION], _ONE, _TWO),
    _resized("scale-up-joins", [q.LEFT_JOIN, q.TEMPORAL_JOIN], _ONE, _TWO),
    _resized("scale-up-exactly-once-sinks", [_TOTALS_ONCE, _TUMBLE_FILES], _ONE, _TWO),
    _resized("scale-down-top-n-over-pattern", [q.TOP, q.OVER_ROWS, q.PATTERN], _TWO, _ONE),
    _resized("turn-on-mini-batch", [q.TOTALS], {}, q.MINI_BATCH),
]

_ADDED = [
    noted("add-insert-before-one-of-its-shape", q.TOTALS, [q.PEAKS, q.TOTALS]),
    noted("add-insert-after-windows", [q.CUMULATE, q.WINDOW_TOP], [q.CUMULATE, q.WINDOW_TOP, q.TUMBLE]),
    noted("add-insert-with-a-new-source", [q.FIRST, q.PATTERN], [q.JOIN, q.FIRST, q.PATTERN]),
    noted("add-insert-beside-joins", [q.INTERVAL_JOIN, q.JOIN], [q.INTERVAL_JOIN, q.OVER_ROWS, q.JOIN]),
    noted("add-transactional-sink", _TOTALS_ONCE, [_PEAKS_ONCE, _TOTALS_ONCE]),
    noted("add-insert-using-less-of-a-view", [q.STATS, q.WHOLE_STATS], [q.STATS, q.UNITS, q.WHOLE_STATS]),
    noted("add-insert-using-more-of-a-view", [q.STATS, q.UNITS], [q.STATS, q.UNITS, q.DEAREST]),
    noted(
        "add-column-after-aggregate",
        [q.TOTALS, q.PEAKS],
        [q.TOTALS.edit({"AS total": "AS total, SUM(qty) > 50 AS loyal"}, "loyal BOOLEAN"), q.PEAKS],
    ),
    noted(
        "add-column-after-window",
        [q.TUMBLE, q.COPY],
        [q.TUMBLE.edit({"AS units": "AS units, UPPER(customer)"}, "label STRING"), q.COPY],
    ),
    noted(
        "add-column-after-join",
        [q.JOIN, q.COPY],
        [q.JOIN.edit({"p.amount": "p.amount, o.price - p.amount"}, "rest INT"), q.COPY],
    ),
    noted(
        "add-column-after-top-n",
        [q.TOP, q.COPY],
        [q.TOP.edit({"price, place": "price, place, price * 100"}, "cents INT"), q.COPY],
    ),
    noted(
        "add-filter-after-window",
        [q.HOP, q.COPY],
        [q.HOP.written_as(f"{q.HOP.query} HAVING SUM(qty) > 20"), q.COPY],
    ),
    noted(
        "add-filter-after-aggregate",
        [q.TOTALS, q.PEAKS],
        [q.TOTALS.written_as(f"{q.TOTALS.query} HAVING SUM(qty) > 10"), q.PEAKS],
    ),
    noted(
        "add-filter-after-over-and-pattern",
        [q.OVER_ROWS, q.PATTERN, q.COPY],
        [
            q.OVER_ROWS.written_as(f"SELECT * FROM ({q.OVER_ROWS.query}) WHERE recent > 15"),
            q.PATTERN.written_as(f"{q.PATTERN.query} WHERE last_id - first_id > 3"),
            q.COPY,
        ],
    ),
    # Flink would move each of these four before the stateful step.
    noted(
        "add-filter-after-join",
        [q.JOIN, q.COPY],
        [q.JOIN.written_as(f"{q.JOIN.query} WHERE p.amount > 30"), q.COPY],
        passes=lambda row: row["amount"] > 30,
    ),
    noted(
        "add-filter-after-left-join",
        [q.LEFT_JOIN, q.COPY],
        [q.LEFT_JOIN.written_as(f"{q.LEFT_JOIN.query} WHERE p.amount > 30"), q.COPY],
        passes=lambda row: row["amount"] > 30,
    ),
    noted(
        "add-filter-on-one-of-two-keys",
        [_BASKETS, q.COPY],
        [_BASKETS.written_as(f"{_BASKETS.query} HAVING size = 1"), q.COPY],
        passes=lambda row: row["size"] == 1,
    ),
    noted(
        "add-filter-after-join-of-changelogs",
        [_FUNDED, q.COPY],
        [_FUNDED.written_as(f"{_FUNDED.query} WHERE a.balance > 40"), q.COPY],
        passes=lambda row: row["balance"] > 40,
    ),
    noted(
        "add-filter-on-appended-rows",
        [q.TOTALS, q.PEAKS],
        [q.TOTALS.edit({"GROUP BY": "WHERE qty > 1 GROUP BY"}), q.PEAKS],
    ),
]

_REMOVED = [
    dropped("remove-insert-before-one-of-its-shape", [q.PEAKS, q.TOTALS], q.TOTALS),
    dropped("remove-window", [q.TUMBLE, q.SESSION, q.GROUP_WINDOW], [q.SESSION, q.GROUP_WINDOW]),
    dropped("remove-join-and-its-source", [q.JOIN, q.LAST, q.OVER_ALL], [q.LAST, q.OVER_ALL]),
    dropped("remove-transactional-sink", [_PEAKS_ONCE, _TOTALS_ONCE], _TOTALS_ONCE),
    dropped("remove-top-n-over-a-shared-view", [q.STATS, q.LEADERS, q.WHOLE_STATS], [q.STATS, q.WHOLE_STATS]),
    dropped("remove-insert-using-more-of-a-view", [q.STATS, q.UNITS, q.DEAREST, q.TOP], [q.STATS, q.UNITS]),
]

PAIRS = [*_REWORDED, *_REORDERED, *_RESIZED, *_ADDED, *_REMOVED]
