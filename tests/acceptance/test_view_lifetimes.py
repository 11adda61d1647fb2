"""Retention of a view's partitions, excluded tables, and a view's own state and name."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from harness import DAYS, columns, refused, sales_rows

from devkit.lake import append
from devkit.server import wait_until


def days_of(view):
    return sorted({row[0] for row in view.rows()})


def alter(view, key, value):
    view.site.sql(f'ALTER MATERIALIZED VIEW {view.name} SET ("{key}" = "{value}")')


def test_ttl_number_keeps_the_newest_and_brings_back_what_it_covers_again(site):
    sales = site.sales()
    view = site.daily_totals(partition_ttl_number=2)
    assert view.refresh().extra["sourceRowsRead"] == 80
    assert days_of(view) == DAYS[2:]

    newest = DAYS[-1] + timedelta(days=1)
    append(sales, sales_rows([DAYS[0], newest]))
    run = view.refresh()
    assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta", "drop"}, 40)
    assert days_of(view) == [DAYS[3], newest]
    assert view.refresh().state == "SKIPPED"

    alter(view, "partition_ttl_number", -1)
    assert len(view.refresh_and_check("recompute").extra["mvPartitionsToRefresh"]) == 3


def test_ttl_drops_old_partitions_with_no_change_to_the_source(site):
    today = datetime.now(UTC).date()
    days = [today - timedelta(days=ago) for ago in (400, 20, 5, 0)]
    schema = columns(day=pa.date32(), shop=pa.int32(), amount=pa.int64())
    site.table("sales", schema, sales_rows(days), partition_by=["day"])
    view = site.daily_totals(partition_ttl="2 MONTH")
    view.refresh()
    assert days_of(view) == days[1:]
    alter(view, "partition_ttl", "10 day")
    assert view.refresh().strategies == {"drop"}
    assert days_of(view) == days[2:]


def test_a_partition_lives_while_any_of_it_is_within_the_ttl(site):
    now = datetime.now(UTC).replace(tzinfo=None)
    site.table("t", columns(ts=pa.timestamp("us")), [(now + timedelta(minutes=1),), (now.min,)])
    query = "SELECT date_trunc('year', ts) AS y, count(*) AS n FROM lake.db.t GROUP BY 1"
    view = site.view(query, "y", partition_ttl="1 MINUTE")
    view.refresh()
    assert [(year.month, n) for year, n in view.rows()] == [(1, 1)]
    assert view.rows()[0][0].year >= now.year


def test_retention_condition(site):
    site.sales()
    view = site.daily_totals(partition_retention_condition="day >= '2026-05-02' AND day(day) <> 3")
    view.refresh()
    assert days_of(view) == [DAYS[1], DAYS[3]]


@pytest.mark.parametrize(
    ("key", "value", "partition_by", "message"),
    [
        ("partition_ttl", "soon", "day", "2 MONTH"),
        ("partition_ttl", "1 DAY", "shop", "must hold dates"),
        ("partition_ttl_number", "2", None, "not partitioned"),
        ("partition_retention_condition", "shop > 1", "day", "partition columns.*shop"),
        ("partition_retention_condition", "day IN (SELECT 1 FROM x)", "day", "read a table"),
        ("excluded_trigger_tables", "nope", "day", "reads only lake.db.sales"),
    ],
)
def test_properties_that_do_not_fit_are_refused(site, key, value, partition_by, message):
    site.sales()
    query = "SELECT day, shop FROM lake.db.sales"
    with refused(message):
        site.view(query, partition_by, **{key: value})
    with refused(message):
        alter(site.view(query, partition_by), key, value)


def test_refreshes_that_nobody_asked_for_touch_only_the_newest_partitions(site):
    site.sales()
    view = site.daily_totals(
        refresh="IMMEDIATE MANUAL", refresh_mode="AUTO", auto_refresh_partitions_limit=1
    )
    wait_until(lambda: view.runs()[0].finished, "the first build")
    assert days_of(view) == DAYS[3:]
    view.refresh_and_check("recompute")


def test_an_excluded_table_makes_nothing_stale(site):
    sales = site.sales()
    shops = site.table("shops", columns(shop=pa.int32()), [(1,)])
    query = (
        "SELECT day, count(*) AS n FROM lake.db.sales JOIN lake.db.shops USING (shop) GROUP BY 1"
    )
    view = site.view(query, "day", excluded_refresh_tables="shops")
    view.refresh()
    append(shops, [(2,)])
    assert view.refresh().state == "SKIPPED"
    append(sales, [(DAYS[0], 99, 0)])
    view.refresh()
    assert [n for _, n in sorted(view.rows())] == [4, 2, 2, 2]
    alter(view, "excluded_refresh_tables", "")
    view.refresh_and_check("recompute")


def test_an_inactive_view_is_not_refreshed_and_then_catches_up(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    site.sql(f"ALTER MATERIALIZED VIEW {view.name} INACTIVE")
    site.sql(f"ALTER MATERIALIZED VIEW {view.name} REFRESH ASYNC EVERY (INTERVAL 1 SECOND)")
    append(sales, sales_rows(DAYS[:1]))
    with refused("inactive"):
        view.refresh()
    witness = site.view("SELECT 1 AS one", refresh="DEFERRED ASYNC EVERY (INTERVAL 1 SECOND)")
    wait_until(lambda: len(witness.runs()) >= 2, "two ticks")
    assert len(view.runs()) == 1

    site.sql(f"ALTER MATERIALIZED VIEW {view.name} ACTIVE")
    wait_until(lambda: any(r.finished and "delta" in r.strategies for r in view.runs()), "a tick")
    view.check()


def test_rename_and_swap_keep_rows_and_positions(site):
    sales = site.sales()
    totals, shops = site.daily_totals(), site.view("SELECT DISTINCT shop FROM lake.db.sales")
    totals.refresh()
    shops.refresh()
    with refused("already exists"):
        site.sql(f"ALTER MATERIALIZED VIEW {totals.name} RENAME {shops.short_name}")
    site.sql(f"ALTER MATERIALIZED VIEW {totals.name} RENAME renamed")
    site.sql(f"ALTER MATERIALIZED VIEW mv.renamed SWAP WITH {shops.short_name}")
    site.server.restart()
    totals.name, shops.name = shops.name, "mv.renamed"
    append(sales, [(DAYS[0], 77, 1)])
    totals.refresh_and_check("delta")
    shops.refresh_and_check("delta")
    totals.check_iceberg()


def test_a_partition_whose_rows_are_filtered_out_takes_no_place_among_the_newest(site):
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(1, 1)], partition_by=["k"])
    view = site.view("SELECT k, x FROM lake.db.t WHERE x % 2 = 1", "k", partition_ttl_number=1)
    view.refresh()
    append(table, [(2, 2)])
    view.refresh()
    assert view.rows() == [(1, 1)]


def test_a_swap_that_makes_a_view_read_itself_makes_it_inactive(site):
    first = site.view("SELECT 1 AS x")
    second = site.view(f"SELECT x + 1 AS x FROM {first.name}")
    site.sql(f"ALTER MATERIALIZED VIEW {first.name} SWAP WITH {second.short_name}")
    with refused("inactive.*reads itself"):
        first.refresh()
