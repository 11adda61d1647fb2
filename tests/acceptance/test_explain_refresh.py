"""EXPLAIN REFRESH says what a refresh then does, and changes nothing."""

import re

import pyarrow as pa
from harness import DAYS, columns, refused, sales_rows

from devkit import changes
from devkit.lake import append


def explain(view, options=""):
    rows = view.server.sql(f"EXPLAIN REFRESH MATERIALIZED VIEW {view.name} {options}")
    return "\n".join(line for (line,) in rows)


def shows(text, *patterns):
    for pattern in patterns:
        assert re.search(pattern, text), f"{pattern}\n{text}"


def test_changes_and_choices_per_partition(site):
    table = site.sales()
    view = site.daily_totals(refresh_mode="AUTO")
    files = set(site.server.warehouse.rglob("*"))
    shows(explain(view), r"4 files added \(160 rows\)", "recompute: 4 partitions", "first build")
    assert set(site.server.warehouse.rglob("*")) == files
    assert view.runs() == []

    view.refresh()
    shows(explain(view), "sales, at snapshot \\d+\n +unchanged", "skip: nothing .* has changed")
    shows(explain(view, f"PARTITION ('{DAYS[3]}') FORCE"), r"recompute: 1 partition \(p20260504\)")

    append(table, sales_rows(DAYS[:1], shops=1))
    table.delete(f"day = '{DAYS[1]}' AND shop > 0")
    shows(
        explain(view),
        r"2 commits since snapshot \d+: 2 files added \(4 rows\), 1 file removed \(40 rows\)",
        r"delta: 1 partition \(p20260501\)\n.*\n +estimated rows read: 2 by delta, 42 by recomp",
        r"recompute: 1 partition \(p20260502\)\n +reason: recomputing reads fewer",
        "- Aggregate by day, shop\n +rule: .*counters",
    )
    shows(explain(view, f"PARTITION ('{DAYS[0]}')"), r"left stale: 1 partition \(p20260502\)")
    done = {c["strategy"]: c["partitions"] for c in view.refresh().extra["strategies"]}
    assert done == {"delta": ["p20260501"], "recompute": ["p20260502"]}

    changes.delete_positions(table, changes.where("shop", 7), "partition")
    shows(explain(view), r"4 files with new deletes \(122 rows\)")


def test_operators_show_their_rules_keys_and_whole_reads(site):
    table = site.sales()
    site.table("shops", columns(id=pa.int32(), town=pa.string()), [(1, "a"), (2, "b")])
    view = site.view(
        "SELECT town, total, rank() OVER (ORDER BY total) AS place FROM ("
        "SELECT town, sum(amount) AS total FROM lake.db.sales JOIN lake.db.shops ON shop = id "
        "WHERE amount > 1 AND town <> 'c' GROUP BY town) t",
        refresh_mode="INCREMENTAL",
    )
    view.refresh()
    append(table, sales_rows(DAYS[:1]))
    text = explain(view)
    shows(
        text,
        "WORKS THROUGH EVERYTHING: a window without PARTITION BY",
        "- Aggregate by shops.town\n.*\n +state: side table 1",
        "- Join on sales.shop = shops.id",
        "prunes: the files of input 2, by shops.id",
        r"- Filter shops.town != 'c'  \[unchanged\]",
        r"- Scan lake.db.sales  \[changed\]",
    )
    assert "files of input 1" not in text

    view = site.view("SELECT shop, town FROM lake.db.sales JOIN lake.db.shops ON shop < id")
    view.refresh()
    append(table, sales_rows(DAYS[:1]))
    shows(explain(view), "WORKS THROUGH EVERYTHING: input 2")


def test_a_view_without_a_delta_plan_says_why(site):
    site.sales()
    shows(explain(site.view("SELECT shop, rand() AS r FROM lake.db.sales")), r"no delta.*rand\(\)")
    view = site.daily_totals(refresh_mode="PCT")
    shows(explain(view), "no delta plan is used, as refresh_mode is PCT")
    site.sql(f"ALTER MATERIALIZED VIEW {view.name} INACTIVE")
    with refused("inactive"):
        explain(view)


def test_upstream_views_that_would_be_refreshed(site):
    table = site.sales()
    totals = site.daily_totals()
    view = site.view(f"SELECT total, amount FROM {totals.name} JOIN lake.db.sales USING (shop)")
    view.refresh()
    assert "Upstream" not in explain(view)
    shows(explain(view, "CASCADE"), "refreshed first: mv.v1")
    append(table, sales_rows(DAYS[:1]))
    shows(explain(view), "because its inputs disagree on lake.db.sales", "refreshed first: mv.v1")
    assert len(totals.runs()) == 1
