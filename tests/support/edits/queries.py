"""The queries that the pairs begin with: one or two for each kind of operator that has state."""

from tests.support.edits.scripts import Insert, View

MINI_BATCH = {
    "config": {
        "table.exec.mini-batch.enabled": "true",
        "table.exec.mini-batch.allow-latency": "1s",
        "table.exec.mini-batch.size": "7",
    }
}

COPY = Insert("order_ids", "id INT", "SELECT id FROM orders")
ACCOUNT_COPY = Insert("account_copy", "id INT, balance INT", "SELECT id, balance FROM accounts")

TOTALS = Insert(
    "totals", "customer STRING, total INT", "SELECT customer, SUM(qty) AS total FROM orders GROUP BY customer"
)
# Its plan has the shape and the types of TOTALS, so nothing but meaning tells their states apart.
PEAKS = Insert(
    "peaks", "customer STRING, peak INT", "SELECT customer, MAX(qty) AS peak FROM orders GROUP BY customer"
)
SUMS = Insert(
    "sums",
    "product STRING, a INT, b INT",
    "SELECT product, SUM(qty), SUM(price) FROM orders GROUP BY product",
)
BUYERS = Insert(
    "buyers",
    "product STRING, prices BIGINT, bulk BIGINT",
    """
    SELECT product, COUNT(DISTINCT price) AS prices, COUNT(*) FILTER (WHERE qty > 4) AS bulk
    FROM orders
    GROUP BY product""",
)
BEST = Insert(
    "best",
    "customer STRING, most INT",
    """
    SELECT customer, MAX(units) AS most
    FROM (SELECT customer, product, SUM(qty) AS units FROM orders GROUP BY customer, product) AS per_product
    GROUP BY customer""",
)
REGIONS = Insert(
    "regions",
    "region STRING, funds INT, holders BIGINT",
    "SELECT region, SUM(balance), COUNT(*) FROM accounts WHERE balance > 20 GROUP BY region",
)
FEES = Insert("fees", "fees INT, products BIGINT", "SELECT SUM(fee), COUNT(*) FROM tariffs")
TURNOVER = Insert(
    "turnover",
    "person STRING, moved INT",
    """
    SELECT person, SUM(worth)
    FROM (
      SELECT customer AS person, price AS worth FROM orders
      UNION ALL
      SELECT payer, amount FROM payments
    )
    GROUP BY person""",
)

PRICED = View("priced", "SELECT customer, product, qty * price AS cost FROM orders")
SPENDING = Insert(
    "spending", "customer STRING, spent INT", "SELECT customer, SUM(cost) FROM priced GROUP BY customer"
)
STATS = View(
    "stats",
    "SELECT customer, SUM(qty) AS units, MAX(price) AS dearest, COUNT(*) AS n FROM orders GROUP BY customer",
)
UNITS = Insert("unit_report", "customer STRING, units INT", "SELECT customer, units FROM stats")
DEAREST = Insert("price_report", "customer STRING, dearest INT", "SELECT customer, dearest FROM stats")
WHOLE_STATS = Insert(
    "full_report", "customer STRING, units INT, dearest INT, n BIGINT", "SELECT * FROM stats"
)


def _windowed(name, window):
    return Insert(
        name,
        "customer STRING, since TIMESTAMP(3), till TIMESTAMP(3), units INT",
        f"""
        SELECT customer, window_start, window_end, SUM(qty) AS units
        FROM TABLE({window})
        GROUP BY customer, window_start, window_end""",
    )


TUMBLE = _windowed("tumbling", "TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND)")
HOP = _windowed("hopping", "HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '30' SECOND)")
CUMULATE = _windowed(
    "cumulating", "CUMULATE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '40' SECOND)"
)
SESSION = _windowed(
    "visits", "SESSION(TABLE orders PARTITION BY customer, DESCRIPTOR(ts), INTERVAL '6' SECOND)"
)
GROUP_WINDOW = Insert(
    "grouped",
    "product STRING, since TIMESTAMP(3), units INT",
    """
    SELECT product, TUMBLE_START(ts, INTERVAL '20' SECOND) AS since, SUM(qty) AS units
    FROM orders
    GROUP BY product, TUMBLE(ts, INTERVAL '20' SECOND)""",
)
WINDOW_TOP = Insert(
    "window_top",
    "since TIMESTAMP(3), id INT, price INT, place BIGINT",
    """
    SELECT window_start, id, price, place
    FROM (
      SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY price DESC, id) AS place
      FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))
    )
    WHERE place <= 3""",
)
WINDOW_JOIN = Insert(
    "same_window",
    "order_id INT, payment_id INT, since TIMESTAMP(3)",
    """
    SELECT o.id, p.id, o.window_start
    FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))) o
    JOIN (SELECT * FROM TABLE(TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '20' SECOND))) p
      ON o.customer = p.payer AND o.window_start = p.window_start AND o.window_end = p.window_end""",
)

JOIN = Insert(
    "paid",
    "order_id INT, payment_id INT, price INT, amount INT",
    "SELECT o.id, p.id, o.price, p.amount FROM orders o JOIN payments p ON o.id = p.order_id",
)
LEFT_JOIN = Insert(
    "owed",
    "order_id INT, customer STRING, amount INT",
    "SELECT o.id, o.customer, p.amount FROM orders o LEFT JOIN payments p ON o.id = p.order_id",
)
INTERVAL_JOIN = Insert(
    "prompt",
    "order_id INT, amount INT",
    """
    SELECT o.id, p.amount
    FROM orders o, payments p
    WHERE o.id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10' SECOND""",
)
TEMPORAL_JOIN = Insert(
    "charged",
    "order_id INT, fee INT",
    """
    SELECT o.id, t.fee
    FROM orders AS o
    JOIN tariffs FOR SYSTEM_TIME AS OF o.ts AS t ON o.product = t.product""",
)

TOP = Insert(
    "top_prices",
    "product STRING, id INT, price INT, place BIGINT",
    """
    SELECT product, id, price, place
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY product ORDER BY price DESC, id) AS place FROM orders)
    WHERE place <= 3""",
)
LEADERS = Insert(
    "leaders",
    "customer STRING, units INT",
    """
    SELECT customer, units
    FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY units DESC, customer) AS place FROM stats)
    WHERE place <= 2""",
)
FIRST = Insert(
    "one_each",
    "customer STRING, product STRING, id INT",
    """
    SELECT customer, product, id
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer, product ORDER BY ts ASC) AS rn FROM orders)
    WHERE rn = 1""",
)
LAST = FIRST.edit({"ts ASC": "ts DESC"})
OVER_ROWS = Insert(
    "moving",
    "id INT, recent INT",
    """
    SELECT id, SUM(qty) OVER (PARTITION BY customer ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) AS recent
    FROM orders""",
)
OVER_ALL = Insert(
    "so_far",
    "id INT, units INT, n BIGINT",
    """
    SELECT id, SUM(qty) OVER w AS units, COUNT(*) OVER w AS n
    FROM orders
    WINDOW w AS (PARTITION BY product ORDER BY ts)""",
)
PATTERN = Insert(
    "rises",
    "customer STRING, first_id INT, last_id INT",
    """
    SELECT customer, first_id, last_id
    FROM orders MATCH_RECOGNIZE (
      PARTITION BY customer ORDER BY ts
      MEASURES LO.id AS first_id, HI.id AS last_id
      AFTER MATCH SKIP TO NEXT ROW
      PATTERN (LO MID* HI)
      DEFINE LO AS LO.price < 40, MID AS MID.price < 70, HI AS HI.price >= 70
    )""",
)
