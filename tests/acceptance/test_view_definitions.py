"""CREATE, SHOW, ALTER and DROP of materialized views."""

import subprocess
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from harness import DAILY_TOTALS, View, columns, refused, sales_rows
from pyiceberg.exceptions import NoSuchTableError

from devkit import ad_events
from devkit.lake import append, read_rows
from devkit.oracle import Oracle, assert_same_rows
from devkit.runs import find_run
from devkit.server import HOST

S = "lake.db.sales"


def mysql(server, script):
    command = ["mysql", "--no-defaults", "-h", HOST, "-P", str(server.mysql_port), "-u", "root"]
    result = subprocess.run([*command, "-BN"], input=script, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def definition(view):
    [(_, text, *_)] = view.server.sql(f"SHOW CREATE MATERIALIZED VIEW {view.name}")
    return text


def test_the_rollup_pasted_into_the_mysql_client(server, lake):
    events = ad_events.create_table(lake)
    events.append(ad_events.events(0, 2000))
    mysql(server, f"{lake.create_catalog_sql};\nCREATE DATABASE ads;\n{ad_events.CREATE_VIEW};")
    refresh = "REFRESH MATERIALIZED VIEW ads.rollup WITH SYNC MODE;"
    [first] = mysql(server, refresh)
    assert find_run(server, first).extra["refreshMode"] == "PCT"

    events.append(ad_events.events(1, 2000))
    events.append(ad_events.events(2, 500, hour="02"))
    [second] = mysql(server, refresh)
    extra = find_run(server, second).extra
    assert (extra["refreshMode"], extra["sourceRowsRead"]) == ("INCREMENTAL", 2500)
    assert sorted(extra["mvPartitionsToRefresh"]) == ["p20260504_01", "p20260504_02"]

    oracle = Oracle()
    oracle.load(events)
    expected = oracle.rows(ad_events.QUERY)
    assert_same_rows(server.sql("SELECT * FROM ads.rollup"), expected)
    assert mysql(server, "SELECT count(*) FROM ads.rollup") == [str(len(expected))]
    rollup = server.rest_catalog().load_table("ads.rollup")
    assert rollup.schema().column_names == ad_events.KEYS + ad_events.SUMS
    assert_same_rows(read_rows(rollup), expected)


@pytest.mark.parametrize(
    ("clauses", "kept"),
    [
        ("REFRESH DEFERRED MANUAL", ["DEFERRED", "MANUAL"]),
        (
            "(d COMMENT 'the day', `the shop`, total, n) COMMENT 'it''s \"daily\"' "
            "PARTITION BY date_trunc('month', d) DISTRIBUTED BY HASH(d) BUCKETS 4 ORDER BY (n) "
            "REFRESH DEFERRED ASYNC START('2099-01-01 00:00:00') EVERY (INTERVAL 2 HOUR) "
            "PROPERTIES ('refresh_mode' = 'incremental', 'replication_num' = '3')",
            ["the day", "`the shop`", "daily", "month", "BUCKETS 4", "2099", "2 HOUR", "replic"],
        ),
    ],
)
def test_show_create_pastes_back(site, clauses, kept):
    site.sales()
    site.sql(f"CREATE MATERIALIZED VIEW mv.v {clauses} AS {DAILY_TOTALS}")
    view = View(site, "v", DAILY_TOTALS)
    view.refresh()
    text = definition(view)
    assert all(part in text for part in [*kept, DAILY_TOTALS]), text
    assert "__" not in text

    site.sql("DROP MATERIALIZED VIEW mv.v")
    site.sql("USE mv")
    site.sql(text)
    assert definition(view) == text
    view.refresh_and_check("recompute")


@pytest.mark.parametrize(
    ("query", "operator"),
    [
        (f"SELECT shop FROM {S} WHERE rand() < 2", r"\brand\b"),
        (f"SELECT shop, length(uuid()) AS n FROM {S}", r"\buuid\b"),
    ],
)
def test_query_without_a_delta_plan(site, query, operator):
    sales = site.sales()
    with refused(operator):
        site.view(query, refresh_mode="INCREMENTAL")
    assert site.sql("SHOW MATERIALIZED VIEWS FROM mv") == []

    view = site.view(query, oracle=query.replace("rand()", "1").replace("uuid()", "uuid()::TEXT"))
    view.refresh()
    append(sales, sales_rows(amount=-1, shops=25))
    assert view.refresh_and_check("recompute").extra["refreshMode"] == "FULL"
    with refused(operator):
        site.sql(f"ALTER MATERIALIZED VIEW {view.name} SET ('refresh_mode' = 'INCREMENTAL')")


def test_bad_definitions_are_refused(site):
    site.sales()
    for text, cause in [
        ("REFRESH MANUAL AS SELECT * FROM lake.db.sale", "sales"),
        (f"REFRESH MANUAL AS SELECT amont FROM {S}", "amount"),
        (f"REFRESH MANUAL AS SELECT shop, shop FROM {S}", "shop"),
        (f"(a, b) REFRESH MANUAL AS SELECT shop FROM {S}", "column"),
        (f"PARTITION BY absent REFRESH MANUAL AS {DAILY_TOTALS}", "absent"),
        (f"REFRESH MANUAL PROPERTIES ('refresh_mod' = 'AUTO') AS {DAILY_TOTALS}", "refresh_mode"),
        (f"REFRESH MANUAL PROPERTIES ('refresh_mode' = 'FAST') AS {DAILY_TOTALS}", "FAST"),
    ]:
        with refused(cause):
            site.sql(f"CREATE MATERIALIZED VIEW mv.v {text}")
    assert site.sql("SHOW MATERIALIZED VIEWS FROM mv") == []


def test_alter_changes_how_the_view_is_kept(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    for mode, strategy in [("PCT", "recompute"), ("FULL", "recompute"), ("INCREMENTAL", "delta")]:
        site.sql(f"ALTER MATERIALIZED VIEW {view.name} SET ('refresh_mode' = '{mode}')")
        site.server.restart()
        assert mode in definition(view)
        append(sales, sales_rows(shops=2))
        assert view.refresh_and_check(strategy).extra["refreshMode"] == mode
    with refused("partition_refresh_number"):
        site.sql(f"ALTER MATERIALIZED VIEW {view.name} SET ('partition_refresh_numbr' = '1')")


def test_create_twice_and_drop(site):
    site.sales()
    view = site.daily_totals()
    view.refresh()
    other = f"{view.name} REFRESH MANUAL AS SELECT shop FROM {S}"
    with refused("already exists"):
        site.sql(f"CREATE MATERIALIZED VIEW {other}")
    site.sql(f"CREATE MATERIALIZED VIEW IF NOT EXISTS {other}")
    view.check()
    assert site.server.rest_catalog().list_tables("mv") == [("mv", view.short_name)]

    site.sql(f"DROP MATERIALIZED VIEW {view.name}")
    site.sql(f"DROP MATERIALIZED VIEW IF EXISTS {view.name}")
    for action in (view.rows, view.refresh):
        with refused(view.short_name):
            action()
    with pytest.raises(NoSuchTableError):
        view.iceberg()


def test_view_keeps_the_names_and_time_zone_it_was_created_with(site):
    evening = (datetime(2026, 5, 3, 20, tzinfo=UTC),)
    table = site.table("t", columns(ts=pa.timestamp("us", "UTC")), [evening])
    site.sql("SET time_zone = '+08:00'")
    site.sql("USE lake.db")
    site.sql(
        "CREATE MATERIALIZED VIEW default_catalog.mv.v PARTITION BY d REFRESH DEFERRED MANUAL "
        "AS SELECT to_date(ts) AS d, count(*) AS n FROM t GROUP BY 1"
    )
    site.server.restart()
    view = View(site, "v", None)
    view.refresh()
    append(table, [evening])
    view.refresh()
    assert view.rows() == [(date(2026, 5, 4), 2)]


def test_show_create_names_sources_in_full_so_that_it_pastes_back_anywhere(site):
    site.sales()
    query = "WITH é AS (SELECT shop FROM {}sales)\nSELECT count(*) AS n FROM é, {}db.sales"
    with site.server.connect(database="lake.db") as connection:
        connection.query(f"CREATE MATERIALIZED VIEW default_catalog.mv.v AS {query.format('', '')}")
    [(_, text)] = site.sql("SHOW CREATE MATERIALIZED VIEW mv.v")
    assert text.endswith(query.format("`lake`.`db`.", "`lake`.") + ";")
    site.sql("DROP MATERIALIZED VIEW mv.v")
    with site.server.connect(database="mv") as connection:
        connection.query(text)
    site.sql("REFRESH MATERIALIZED VIEW mv.v WITH SYNC MODE")
    assert site.sql("SELECT * FROM mv.v") == [(160 * 160,)]
