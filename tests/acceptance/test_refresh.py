"""What REFRESH reads and rewrites, for each mode and each way of naming partitions."""

from datetime import date

import pyarrow as pa
import pytest
from harness import DAILY_TOTALS, DAYS, columns, files_of_days, refused, sales_rows

from devkit import changes
from devkit.lake import append, data_paths, delete_paths, hidden, to_arrow
from devkit.oracle import assert_same_rows

DAILY_PEAKS = "SELECT day, max(amount) AS peak FROM lake.db.sales GROUP BY day"


@pytest.mark.parametrize(
    ("query", "mode"), [(DAILY_TOTALS, "AUTO"), (DAILY_PEAKS, "PCT")], ids=["delta", "recompute"]
)
def test_refresh_with_nothing_to_do_opens_no_data_file(site, query, mode):
    sales = site.sales()
    changes.delete_positions(sales, changes.where("shop", 1))
    view = site.view(query, "day", refresh_mode=mode)
    view.refresh()
    site.server.restart()
    stored = view.iceberg()
    with hidden(data_paths(sales) | delete_paths(sales) | data_paths(stored)):
        run = view.refresh()
    assert (run.state, run.strategies) == ("SKIPPED", set())
    assert [run.extra[key] for key in ("sourceRowsRead", "bytesRead", "rowsWritten")] == [0, 0, 0]
    assert view.iceberg().current_snapshot() == stored.current_snapshot()


def test_change_outside_the_filter_opens_no_data_file(site):
    sales = site.sales()
    view = site.view("SELECT sum(amount) AS total FROM lake.db.sales WHERE day >= '2026-05-03'")
    view.refresh()
    append(sales, sales_rows(DAYS[:2]))
    with hidden(data_paths(sales)):
        assert view.refresh().extra["sourceRowsRead"] == 0
    view.check()


@pytest.mark.parametrize(
    ("query", "mode", "strategy", "rows_read", "reported"),
    [
        (DAILY_TOTALS, "INCREMENTAL", "delta", 4, "INCREMENTAL"),
        (DAILY_TOTALS, "AUTO", "delta", 4, "INCREMENTAL"),
        (DAILY_TOTALS, "PCT", "recompute", 44, "PCT"),
        (DAILY_PEAKS, "INCREMENTAL", "delta", 4, "INCREMENTAL"),
        (DAILY_PEAKS, "PCT", "recompute", 44, "PCT"),
    ],
)
def test_untouched_partitions_are_left_alone(site, query, mode, strategy, rows_read, reported):
    sales = site.sales()
    view = site.view(query, "day", refresh_mode=mode)
    view.refresh()
    append(sales, sales_rows(DAYS[:1], amount=50, shops=2))
    with hidden(files_of_days(sales, DAYS[1:]) | files_of_days(view.iceberg(), DAYS[1:])):
        run = view.refresh()
    view.check()
    assert (run.strategies, run.extra["refreshMode"]) == ({strategy}, reported)
    assert run.extra["sourceRowsRead"] == rows_read
    assert run.extra["mvPartitionsToRefresh"] == ["p20260501"]


def test_auto_chooses_for_each_partition(site):
    sales = site.sales()
    view = site.daily_totals(refresh_mode="AUTO")
    view.refresh()
    sales.overwrite(to_arrow(sales, sales_rows(DAYS[:1], shops=1)), "day = '2026-05-01'")
    append(sales, sales_rows(DAYS[1:2], shops=1))
    run = view.refresh()
    view.check()
    chosen = {choice["strategy"]: choice["partitions"] for choice in run.extra["strategies"]}
    assert chosen == {"recompute": ["p20260501"], "delta": ["p20260502"]}
    assert all(choice["reason"] for choice in run.extra["strategies"])


def test_force_recomputes_unchanged_partitions(site):
    site.sales()
    view = site.daily_totals()
    view.refresh()
    run = view.refresh_and_check("recompute", "FORCE")
    assert (run.extra["forceRefresh"], run.extra["sourceRowsRead"]) == (True, 160)
    run = view.refresh_and_check("recompute", "PARTITION ('2026-05-02') FORCE")
    assert (run.extra["mvPartitionsToRefresh"], run.extra["sourceRowsRead"]) == (["p20260502"], 40)


def assert_only_these_advance(view, table, rows, clause, chosen):
    """Tries `clause` on the empty view and then on a stale one. `chosen` tests a view row."""
    for strategy in ("recompute", "delta"):
        untouched = [row for row in view.rows() if not chosen(row)]
        refreshed = [row for row in view.expected() if chosen(row)]
        assert refreshed
        assert view.refresh(clause).strategies == {strategy}
        assert_same_rows(view.rows(), untouched + refreshed, clause)
        view.refresh()
        view.check()
        append(table, rows)


@pytest.mark.parametrize(
    ("clause", "days"),
    [
        ("PARTITION START ('2026-05-02') END ('2026-05-04')", DAYS[1:3]),
        ("PARTITION ('2026-05-01', '2026-05-04')", [DAYS[0], DAYS[3]]),
        ("PARTITION (('2026-05-03'))", [DAYS[2]]),
        ("PARTITION (day = '2026-05-02')", [DAYS[1]]),
    ],
)
def test_naming_partitions_of_one_column(site, clause, days):
    sales = site.sales()
    view = site.daily_totals()
    assert_only_these_advance(view, sales, sales_rows(), clause, lambda row: row[0] in days)


@pytest.mark.parametrize("hours", [["01", "02", None], [1, 2, None]], ids=["text", "integer"])
@pytest.mark.parametrize(
    ("clause", "chosen"),
    [
        ("PARTITION (event_date='2026-05-04', event_hour='01')", [(4, 0)]),
        ("PARTITION (event_hour='02', event_date='2026-05-03')", [(3, 1)]),
        ("PARTITION (('2026-05-04', '01'), ('2026-05-03', NULL))", [(4, 0), (3, 2)]),
    ],
)
def test_naming_partitions_of_two_columns(site, hours, clause, chosen):
    schema = columns(event_date=pa.date32(), event_hour=pa.array(hours).type, n=pa.int64())
    rows = [(day, hour, 1) for day in DAYS[2:] for hour in hours]
    table = site.table("t", schema, rows, partition_by=["event_date", "event_hour"])
    view = site.view(
        "SELECT event_date, event_hour, sum(n) AS n FROM lake.db.t GROUP BY 1, 2",
        "(event_date, event_hour)",
        refresh_mode="INCREMENTAL",
    )
    keys = [(date(2026, 5, day), hours[hour]) for day, hour in chosen]
    assert_only_these_advance(view, table, rows, clause, lambda row: row[:2] in keys)


@pytest.mark.sampled
def test_partitions_at_three_positions_each_catch_up_once(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    for shop, day in enumerate(DAYS[:2]):
        changes.delete_positions(sales, changes.where("shop", shop), append=sales_rows(amount=9))
        view.refresh(f"PARTITION ('{day}')")
    append(sales, sales_rows(amount=70))
    site.server.restart()
    view.refresh_and_check("delta")
    assert view.refresh().state == "SKIPPED"


def test_view_with_a_single_position_is_refreshed_whole(site):
    sales = site.sales()
    query = "SELECT day, sum(amount) OVER () AS total FROM lake.db.sales"
    view = site.view(query, "day", refresh_mode="PCT")
    view.refresh()
    append(sales, sales_rows(DAYS[:1]))
    run = view.refresh_and_check("recompute", "PARTITION ('2026-05-01')")
    assert run.extra["refreshMode"] == "FULL"
    assert "whole" in run.extra["reason"]


def test_bad_partition_clauses_are_refused(site):
    site.sales()
    view = site.daily_totals()
    for clause, cause in [
        ("PARTITION (shop = '1')", "shop"),
        ("PARTITION ('yesterday')", "yesterday"),
        ("PARTITION (('2026-05-01', '01'))", "partition"),
    ]:
        with refused(cause):
            view.refresh(clause)
    assert view.rows() == []


@pytest.mark.parametrize(("number", "days_done"), [(None, []), (3, DAYS[1:])])
def test_refresh_is_one_commit_unless_steps_are_asked_for(site, number, days_done):
    sales = site.sales()
    view = site.daily_totals(**({"partition_refresh_number": number} if number else {}))
    view.refresh()
    old = view.rows()
    append(sales, sales_rows(amount=9))
    site.server.arm("refresh.before_commit", f"io_error {1 if number else 0}")
    with refused("Input/output error"):
        view.refresh()
    done = [row for row in view.expected() if row[0] in days_done]
    assert_same_rows(view.rows(), done + [row for row in old if row[0] not in days_done])

    site.server.arm("refresh.before_commit", "io_error 1")  # One more commit must be enough.
    view.refresh_and_check("delta")
