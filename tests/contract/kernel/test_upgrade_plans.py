"""What a real planner says of an edit. tests/e2e/upgrades runs the pairs, to prove it right."""

import pytest

from tests.contract.kernel.upgrades import connector_jars, fates
from tests.support.edits import PAIRS, Expectation, Places
from tests.support.jars import jar_of


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_the_plan_says_what_an_edit_means(upgrades, pair):
    # Flink 2.3 would otherwise ask for a clause that the others do not know.
    old, new = (
        f"SET 'table.exec.sink.require-on-conflict' = 'false'; {each.text(Places())}"
        for each in (pair.old, pair.new)
    )
    found = upgrades.compared(old, new, pair.old_spec, **pair.new_spec)
    states = {operator.state for operator in found.operators}
    if pair.expectation is Expectation.CHANGED:
        assert (found.verdict, "changed" in states) == ("loses_state", True), found.operators
    elif pair.expectation is Expectation.DROPPED:
        assert (found.verdict, states) == ("loses_state", {"kept", "dropped"}), found.operators
    else:
        assert found.verdict == "keeps_state", found.operators
        assert bool(found.notes) == (pair.expectation is Expectation.NOTED), found.notes


def kafka(name="orders", topic="orders", options="", servers="127.0.0.1:9"):
    return f"""CREATE TABLE {name} (item STRING, shop STRING, qty INT, price INT, tags ARRAY<STRING>,
      ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
      'properties.bootstrap.servers' = '{servers}', 'properties.group.id' = 'g' {options});\n"""


FILES = """CREATE TABLE orders (item STRING, shop STRING, qty INT, price INT) WITH (
  'connector' = 'filesystem', 'path' = '/orders', 'format' = 'csv', 'source.monitor-interval' = '1s');\n"""
SINKS = "".join(
    f"CREATE TABLE {name} (k STRING, n BIGINT) WITH ('connector' = 'blackhole');\n" for name in "ab"
)
TOTALS = "SELECT item, SUM(qty) FROM orders GROUP BY item"
SUM = "Aggregate SUM(qty) by item"


def script(*queries, source=None):
    inserts = (f"INSERT INTO {sink} {query};\n" for sink, query in zip("ab", queries, strict=False) if query)
    return (source or kafka()) + SINKS + "".join(inserts)


def notes(comparison):
    return " ".join(note.message for note in comparison.notes)


def test_uids_are_the_same_on_every_flink_and_in_every_release(upgrades):
    """Snapshots are stored under them. A run that no Kernel could describe finds its state by nothing else."""
    queries = [
        TOTALS,
        "SELECT x.item, y.qty FROM orders x JOIN orders y ON x.shop = y.item WHERE x.price > 1",
    ]
    operators = upgrades.planned(script(*queries)).topology.operators

    ids = {each.kind: [part.id for part in each.parts.values()] for each in operators if each.has_state}
    assert ids == {
        "Source": ["8ffbaff6cde77ae92c3234114c9289b7"],
        "GroupAggregate": ["58cf2b19dab65e43eaffee039c3451a0"],
        "Join": ["e1be1a84b1703c40a9362d28b6efabdf"],
    }


def test_each_operator_has_the_line_of_its_own_clause(upgrades):
    sql = (
        script()
        + """CREATE VIEW latest AS SELECT * FROM (
        SELECT *,
          ROW_NUMBER() OVER (PARTITION BY shop, item ORDER BY ts DESC) AS rn FROM orders) WHERE rn = 1;
      INSERT INTO a SELECT UPPER(s.shop), MAX(s.sold + p.dearest) FROM (
        SELECT shop, SUM(qty) AS sold FROM latest
        GROUP BY shop) s
      JOIN (
        SELECT shop, MAX(price) AS dearest FROM orders
        GROUP BY shop) p ON s.shop = p.shop
      GROUP BY UPPER(s.shop);"""
    )

    found = upgrades.compared(sql, sql)

    assert {each.name.partition(" by")[0]: each.line for each in found.operators} == {
        "Source orders": 1,
        "Deduplication": 8,
        "Aggregate SUM(qty)": 11,
        "Join on shop = shop": 12,
        "Aggregate MAX(price)": 14,
        "Aggregate MAX(SUM(qty) + MAX(price))": 15,
    }


_UNNEST = "SELECT tag, SUM(qty) FROM orders CROSS JOIN UNNEST(tags) AS t(tag) GROUP BY tag"
_ROLLUP = "SELECT item, SUM(qty) FROM orders GROUP BY ROLLUP (item, shop)"
_SPLIT = """SET 'table.optimizer.distinct-agg.split.enabled' = 'true'; SET 'table.exec.mini-batch.enabled' = 'true';
  SET 'table.exec.mini-batch.size' = '9'; SET 'table.exec.mini-batch.allow-latency' = '1s';"""
_SHOPS = "SELECT item, COUNT(DISTINCT shop) FROM orders GROUP BY item"
_IN = "SELECT item, qty FROM orders WHERE shop IN (SELECT item FROM orders WHERE qty > 1)"
_LEVELS = (
    "SELECT CAST(n AS STRING), COUNT(*) FROM (SELECT SUM(qty) AS n FROM orders GROUP BY item) GROUP BY n"
)
_PAIRS = "SELECT x.item, x.qty + y.qty FROM orders x JOIN orders y ON x.item = y.shop"
_UNION = "SELECT k, SUM(n) FROM (SELECT {} FROM orders UNION ALL SELECT {} FROM orders) AS u(k, n) GROUP BY k"


@pytest.mark.parametrize(
    ("old", "new", "keeps"),
    [
        (
            _UNNEST,
            _UNNEST.replace("tag,", "label,").replace("(tag) GROUP BY tag", "(label) GROUP BY label"),
            True,
        ),
        (_UNNEST, _UNNEST.replace("UNNEST(tags)", "UNNEST(ARRAY[item, shop])"), False),
        (_ROLLUP, _ROLLUP.replace("SUM(qty)", "SUM(qty) * 2"), True),
        (_ROLLUP, _ROLLUP.replace("ROLLUP (item, shop)", "GROUPING SETS ((item, shop), (shop), ())"), False),
        (_IN, f"SELECT item, qty * 2 {_IN.partition('qty ')[2]}", True),
        (_IN, _IN.replace(" IN ", " NOT IN "), False),
        (TOTALS, f"{TOTALS} HAVING item = 'tea'", True),
        (TOTALS, f"{TOTALS} HAVING item IN ('tea', 'rye')", True),
        (f"{_LEVELS} HAVING n > 5", _LEVELS, False),
        (_LEVELS, _LEVELS.replace(") GROUP BY n", ") WHERE n > 5 GROUP BY n"), True),
        (_PAIRS, f"{_PAIRS} WHERE x.qty > y.qty", True),
        (f"{_PAIRS} AND x.qty > y.qty", f"{_PAIRS} AND x.qty < y.qty", False),
        (_UNION.format("item, qty", "shop, price"), _UNION.format("shop, price", "item, qty"), True),
        (_UNION.format("item, qty", "shop, price"), _UNION.format("item, price", "shop, qty"), False),
        (TOTALS, TOTALS.replace("SUM(qty)", "SUM(CAST(qty AS BIGINT))"), False),
    ],
)
def test_an_edit_is_judged_by_what_it_computes(upgrades, old, new, keeps):
    found = upgrades.compared(script(old), script(new))

    assert found.verdict == ("keeps_state" if keeps else "loses_state"), found.operators


_BY_TWO = "SELECT item || shop, SUM(qty) FROM orders GROUP BY item, shop"
_LEFT = _PAIRS.replace("JOIN", "LEFT JOIN")
_OF_CHANGELOGS = f"SELECT x.k, x.n + y.n FROM ({TOTALS}) x(k, n) JOIN ({_SHOPS}) y(k, n) ON x.k = y.k"
_TOP = """SELECT item, qty FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY qty) AS rn FROM orders)
  WHERE rn <= 3"""
_DAILY = """SELECT item, SUM(qty) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' DAY))
  GROUP BY window_start, window_end, item, shop"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (_BY_TWO, f"{_BY_TWO} HAVING shop = 'north'"),
        (_BY_TWO, f"SELECT * FROM ({_BY_TWO}) AS t(k, n) WHERE k LIKE 'a%'"),
        (_DAILY, f"{_DAILY} HAVING shop = 'north'"),
        (_LEVELS, f"{_LEVELS} HAVING n > 5"),
        (_PAIRS, f"{_PAIRS} WHERE y.qty > 1"),
        (_PAIRS, f"{_PAIRS} WHERE x.qty = y.qty"),
        (f"{_PAIRS} WHERE x.price > 1", f"{_PAIRS} WHERE x.price > 1 AND y.qty > 1"),
        (_LEFT, f"{_LEFT} WHERE y.qty > 1"),
        (_OF_CHANGELOGS, f"{_OF_CHANGELOGS} WHERE x.n > 10"),
        (_TOP, f"{_TOP} AND shop <> 'north'"),
    ],
)
def test_a_filter_after_the_last_stateful_step_stays_there_through_later_runs(upgrades, old, new):
    """Flink would move each of these before the step, or into it."""
    first = upgrades.planned(script(old)).topology
    edited = upgrades.after(first, script(new))
    recovered = upgrades.after(edited.topology, script(new))
    rolled_back = upgrades.after(recovered.topology, script(old))

    assert [state_ids(each.topology) for each in (edited, recovered, rolled_back)] == 3 * [state_ids(first)]
    assert "The filter before a now includes" in notes(edited.comparison)
    assert recovered.comparison.notes == []
    assert recovered.comparison.handover.late_filters == edited.topology.late_filters


def test_a_filter_on_the_key_of_a_shared_aggregate_leaves_it_shared(upgrades):
    sold = f"{TOTALS} HAVING SUM(qty) > 0"

    found = upgrades.compared(script(sold, sold), script(sold, f"{sold} AND item > 'k'"))

    assert fates(found) == {"Source orders": "kept", SUM: "kept"}


def test_an_aggregate_that_is_split_is_judged_like_any_other(upgrades):
    old = _SPLIT + script(_SHOPS)

    assert upgrades.compared(old, old.replace("shop)", "shop) AS shops")).verdict == "keeps_state"
    assert (
        upgrades.compared(old, old.replace("DISTINCT shop", "DISTINCT CAST(ts AS STRING)")).verdict
        == "loses_state"
    )


def test_an_insert_with_another_filter_does_not_inherit_a_removed_ones_totals(upgrades):
    query = TOTALS.replace("GROUP", "WHERE shop = '{}' GROUP")

    found = upgrades.compared(script(query.format("north")), script(None, query.format("south")))

    assert [each.state for each in found.operators if each.name == SUM] == ["new", "dropped"]


def test_an_insert_that_stops_sharing_an_aggregate_loses_it(upgrades):
    found = upgrades.compared(script(TOTALS, TOTALS), script(TOTALS, TOTALS.replace("SUM", "MAX")))

    assert fates(found) == {"Source orders": "kept", SUM: "kept", "Aggregate MAX(qty) by item": "changed"}


def test_two_scans_of_one_folder_each_keep_their_own_position(upgrades):
    north, south = (TOTALS.replace("GROUP", f"WHERE shop = '{shop}' GROUP") for shop in ("north", "south"))
    old = upgrades.planned(script(north, south, source=FILES)).topology
    (scan,) = (e for e in old.operators if e.role == "source" and e.steps == [max(old.operators[-1].steps)])

    planned = upgrades.after(old, script(None, south, source=FILES))

    assert sorted(each.state for each in planned.comparison.operators) == [
        "dropped",
        "dropped",
        "kept",
        "kept",
    ]
    assert {part.id for part in scan.parts.values()} < set(planned.comparison.handover.ids.values())


def test_a_table_that_is_now_read_twice_is_not_read_again_unannounced(upgrades):
    copy = "SELECT item, qty FROM orders"

    found = upgrades.compared(
        script(copy, copy, source=FILES), script(copy, f"{copy} WHERE qty > 1", source=FILES)
    )

    assert (found.verdict, sorted(each.state for each in found.operators)) == (
        "loses_state",
        ["changed", "kept"],
    )


def test_the_operators_that_a_sink_no_longer_has_are_listed(upgrades):
    def sql(compacts):
        return f"""{kafka()} CREATE TABLE files (item STRING) WITH ('connector' = 'filesystem', 'path' = '/items',
          'format' = 'csv', 'auto-compaction' = '{compacts}'); INSERT INTO files SELECT item FROM orders"""

    found = upgrades.compared(sql("true"), sql("false"))

    assert (found.verdict, "Compact" in found.operators[-1].name) == ("loses_state", True)


def test_columns_that_swap_places_in_a_csv_table_are_other_columns(upgrades):
    swapped = FILES.replace("qty INT, price INT", "price INT, qty INT")

    assert (
        fates(upgrades.compared(script(TOTALS, source=FILES), script(TOTALS, source=swapped)))[SUM]
        == "changed"
    )


def test_a_source_is_what_it_reads_whatever_it_is_called(upgrades):
    renamed = script(TOTALS.replace("orders", "sales"), source=kafka("sales"))
    assert upgrades.compared(script(TOTALS), renamed).verdict == "keeps_state"

    other = upgrades.compared(script(TOTALS), script(TOTALS, source=kafka(topic="returns")))
    assert (other.verdict, fates(other)) == ("loses_state", {"Source orders": "changed", SUM: "changed"})


@pytest.mark.parametrize("source", [kafka(servers="127.0.0.1:7"), kafka(topic="orders;late-orders")])
def test_sloth_cannot_tell_whether_another_broker_or_more_topics_are_the_same_stream(upgrades, source):
    found = upgrades.compared(script(TOTALS), script(TOTALS, source=source))

    assert (found.verdict, found.needs_acceptance) == ("unknown", True)
    assert [each.uncertain for each in found.operators] == [True, True]


def test_an_edit_of_the_startup_mode_says_that_the_offsets_win(upgrades):
    edited = script(TOTALS, source=kafka(options=", 'scan.startup.mode' = 'earliest-offset'"))

    found = upgrades.compared(script(TOTALS), edited)

    assert found.verdict == "keeps_state"
    assert "snapshot's offsets win" in notes(found) and "from_time" in notes(found)


def test_another_time_zone_changes_only_what_depends_on_it(upgrades):
    daily = "SELECT DATE_FORMAT(ts, 'yyyyMMdd'), COUNT(*) FROM orders GROUP BY DATE_FORMAT(ts, 'yyyyMMdd')"
    sql, old = script(TOTALS, daily), {"config": {"table.local-time-zone": "UTC"}}

    def states(zone):
        return [
            e.state
            for e in upgrades.compared(sql, sql, old, config={"table.local-time-zone": zone}).operators
        ]

    assert states("Etc/UTC") == ["kept", "kept", "kept"]
    assert states("Asia/Shanghai") == ["kept", "kept", "changed"]


def test_a_time_to_live_can_be_turned_on_only_since_flink_2_2(upgrades):
    found = upgrades.compared(script(TOTALS), script(TOTALS), config={"table.exec.state.ttl": "1d"})

    assert fates(found)[SUM] == ("changed" if upgrades.flink.startswith("1.") else "kept")


def after_new_secrets(upgrades, sql, *replaced):
    """The old topology, and the new plan."""
    secrets = {"key": "hunter", "other": "fisher", "broker": "127.0.0.1:9", "id": "orders"}
    others = {"key": "gatherer", "other": "farmer", "broker": "127.0.0.1:7", "id": "sales"}
    old = upgrades.planned(sql, secrets=secrets).topology
    secrets |= {name: others[name] for name in replaced}
    return old, upgrades.after(old, sql, secrets=secrets, replaced=replaced)


@pytest.mark.parametrize(
    "expression", ["'${secret:key}'", "'x' || '${secret:key}'", "TO_BASE64('${secret:key}')"]
)
def test_a_new_value_of_a_secret_changes_no_uid_and_shows_nowhere(upgrades, expression):
    query = TOTALS.replace("GROUP", f"WHERE shop <> {expression} AND item <> 'orders' GROUP")
    sql = script(
        query, source=kafka(servers="${secret:broker}", options=", 'properties.client.id' = '${secret:id}'")
    )

    old, new = after_new_secrets(upgrades, sql, "broker", "id")
    assert (new.comparison.verdict, new.comparison.notes) == ("keeps_state", [])
    assert new.topology.model_dump() == old.model_dump()
    assert "item <> 'orders'" in old.model_dump_json()

    assert upgrades.planned(sql, secrets={"key": "k", "broker": "127.0.0.1:7", "id": "i"}).topology == old
    _, new = after_new_secrets(upgrades, sql, "key")
    assert (new.comparison.verdict, fates(new.comparison)[SUM]) == ("unknown", "changed")
    assert "gatherer" not in new.topology.model_dump_json() + new.comparison.model_dump_json()


_SALTED = "MD5(CONCAT(item, '${secret:key}'))"
_BY_SALTED = f"SELECT {_SALTED}, COUNT(*) FROM orders GROUP BY {_SALTED}"


@pytest.mark.parametrize(
    ("query", "count"),
    [
        (_BY_SALTED, 1),
        (f"SELECT shop, COUNT(DISTINCT {_SALTED}) FROM orders GROUP BY shop", 1),
        (f"SELECT 'all', MAX(n) FROM (SELECT {_SALTED}, COUNT(*) AS n FROM orders GROUP BY {_SALTED})", 2),
        (f"SELECT k, qty FROM (SELECT {_SALTED} AS k FROM orders) JOIN orders ON k = shop", 1),
        (
            f"SELECT k, COUNT(*) FROM (SELECT {_SALTED} AS k FROM orders UNION ALL SELECT shop FROM orders) GROUP BY k",
            1,
        ),
    ],
    ids=["key", "argument", "step that follows", "join", "union"],
)
def test_state_that_depends_on_a_replaced_secret_is_in_doubt_and_no_other(upgrades, query, count):
    _, new = after_new_secrets(upgrades, script(query, TOTALS), "key")
    found = new.comparison

    assert (found.verdict, found.needs_acceptance, found.replaced_secrets) == ("unknown", True, ["key"])
    doubted = [each for each in found.operators if each.state != "kept"]
    assert [(each.uncertain, "The secret key has" in each.why) for each in doubted] == count * [(True, True)]
    assert fates(found)[SUM] == "kept"


def test_state_that_is_dropped_for_a_replaced_secret_gets_another_uid(upgrades):
    old, new = after_new_secrets(upgrades, script(_BY_SALTED), "key")

    assert len(state_ids(old) - state_ids(new.topology)) == 1


_MATCHES = """SELECT MD5(CONCAT(item, '${secret:other}')), n FROM orders MATCH_RECOGNIZE (PARTITION BY item ORDER BY ts
  MEASURES B.qty AS n AFTER MATCH SKIP TO LAST B PATTERN (A B) DEFINE B AS B.qty > A.qty)"""


@pytest.mark.parametrize(
    "query",
    ["SELECT MD5(CONCAT(item, '${secret:other}')), SUM(qty) FROM orders GROUP BY item", _MATCHES],
    ids=["aggregate", "pattern"],
)
def test_a_secret_after_the_last_stateful_step_may_be_replaced(upgrades, query):
    _, new = after_new_secrets(upgrades, script(query, _BY_SALTED), "other")

    assert (new.comparison.verdict, new.comparison.notes) == ("keeps_state", [])


_BY_TEXT = "SELECT CAST(qty AS STRING), COUNT(*) FROM orders GROUP BY CAST(qty AS STRING)"
_TOKYO = "SET 'table.local-time-zone' = 'Asia/Tokyo';"
_BY_DAY = "SELECT DATE_FORMAT(ts, 'MMdd'), COUNT(*) FROM orders GROUP BY DATE_FORMAT(ts, 'MMdd')"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (script(_BY_TEXT), script(_BY_TEXT).replace("qty INT", "qty DOUBLE"), "loses_state"),
        (
            script(_BY_TEXT),
            f"SET 'table.exec.legacy-cast-behaviour' = 'enabled'; {script(_BY_TEXT)}",
            "unknown",
        ),
        (script(_BY_DAY), _TOKYO + script(_BY_DAY), "unknown"),
    ],
    ids=["type of a column", "way of casting", "zone that was the host's"],
)
def test_a_change_outside_the_query_is_not_called_kept(upgrades, old, new, verdict):
    assert upgrades.compared(old, new).verdict == verdict


def test_a_lookups_pushed_filter_and_address_count(upgrades, toolchain):
    def sql(least=5, database="shops"):
        table = f"""CREATE TABLE shops (shop STRING, region STRING, size INT) WITH (
          'connector' = 'jdbc', 'url' = 'jdbc:postgresql://127.0.0.1:9/{database}', 'table-name' = 'shops');"""
        return (
            table
            + script(f"""SELECT region, SUM(qty) FROM (SELECT *, PROCTIME() AS now_ FROM orders) o
          LEFT JOIN shops FOR SYSTEM_TIME AS OF o.now_ s ON o.shop = s.shop AND s.size > {least} GROUP BY region""")
        )

    jars = connector_jars(toolchain, upgrades.flink, "jdbc", "jdbc-postgresql")
    old = upgrades.planned(sql(), jars=jars).topology

    assert upgrades.after(old, sql(least=50), jars=jars).comparison.verdict == "loses_state"
    assert upgrades.after(old, sql(database="other"), jars=jars).comparison.verdict == "unknown"


def test_one_topic_name_on_two_brokers_is_two_sources_in_any_order(upgrades):
    tables = kafka("east", servers="127.0.0.1:7") + kafka("west")
    union = "SELECT item, SUM(qty) FROM (SELECT * FROM {} UNION ALL SELECT * FROM {}) GROUP BY item".format

    found = upgrades.compared(
        script(union("east", "west"), source=tables), script(union("west", "east"), source=tables)
    )

    assert (found.verdict, found.notes) == ("keeps_state", [])


def test_a_new_insert_does_not_take_the_latest_rows_of_one_that_comes_after_it(upgrades):
    table = """CREATE TABLE stock (item STRING PRIMARY KEY NOT ENFORCED, shop STRING, qty INT) WITH (
      'connector' = 'upsert-kafka', 'topic' = 'stock', 'properties.bootstrap.servers' = '127.0.0.1:9',
      'key.format' = 'json', 'value.format' = 'json');"""
    old = "SELECT shop, SUM(qty) FROM stock WHERE qty > 1 GROUP BY shop"
    added = "SELECT shop, MAX(qty) FROM stock WHERE shop > 'k' GROUP BY shop"

    found = upgrades.compared(script(None, old, source=table), script(added, old, source=table))

    assert found.verdict == "keeps_state", found.operators


_FEE = """public class Fee extends org.apache.flink.table.functions.ScalarFunction {
  public Integer eval(Integer qty) { return Rates.of(qty); } }"""
_RATES = "public class Rates { static int of(int qty) { return qty * %d; } }"


@pytest.mark.long
def test_a_function_is_in_doubt_only_if_code_that_it_uses_has_changed(upgrades, toolchain, tmp_path):
    def jar(name, rate, **more):
        return [jar_of(toolchain, tmp_path / name, upgrades.flink, Fee=_FEE, Rates=_RATES % rate, **more)]

    fees = "Aggregate SUM(fee(qty)) by item"
    queries = TOTALS.replace("qty", "fee(qty)"), TOTALS.replace("SUM(qty)", "fee(SUM(qty))")
    sql = "CREATE TEMPORARY FUNCTION fee AS 'Fee';" + script(*queries)
    old = upgrades.planned(sql, jars=jar("old", 2)).topology

    rebuilt = upgrades.after(old, sql, jars=jar("rebuilt", 2, Other="public class Other {}")).comparison
    assert (rebuilt.verdict, rebuilt.notes) == ("keeps_state", [])

    dropping, keeping = (
        upgrades.after(old, sql, keeps, jars=jar(f"new-{keeps}", 3)) for keeps in (False, True)
    )
    assert (dropping.comparison.verdict, dropping.comparison.needs_acceptance) == ("unknown", True)
    assert fates(dropping.comparison) == {"Source orders": "kept", fees: "changed", SUM: "kept"}
    assert len(state_ids(old) - state_ids(dropping.topology)) == 1
    assert state_ids(keeping.topology) == state_ids(old)


def state_ids(topology):
    return {part.id for each in topology.operators for part in each.parts.values() if part.has_state}


def test_every_operator_of_the_graph_has_its_uid_and_no_two_share_one(upgrades):
    for pair in PAIRS[::9]:
        operators = upgrades.planned(pair.new.text(Places()), **pair.new_spec).topology.operators
        ids = [part.id for each in operators for part in each.parts.values()]
        assert len(ids) == len(set(ids))
        assert all(each.has_state for each in operators if each.role != "stateless"), pair.name
