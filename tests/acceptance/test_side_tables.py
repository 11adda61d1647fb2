"""State that is not one row for each row of the view: how it is committed, kept up and rebuilt."""

import shutil

import pyarrow as pa
import pymysql
import pytest
from harness import DAILY_TOTALS, DAYS, columns, files_of_days, sales_rows
from pyiceberg.table import StaticTable

from devkit import changes
from devkit.lake import append, hidden, read_rows
from devkit.oracle import assert_same_rows
from devkit.paths import location_of, stored_path

LARGE_TOTALS = f"{DAILY_TOTALS} HAVING sum(amount) > 10"


def state_folder(view):
    return stored_path(view.iceberg().location()) / "state"


def state_files(view, pattern="*"):
    return [path for path in state_folder(view).rglob(pattern) if path.is_file()]


def built_view(site, partition_by=None, **properties):
    sales = site.sales()
    view = site.view(LARGE_TOTALS, partition_by, **({"refresh_mode": "INCREMENTAL"} | properties))
    view.refresh_and_check("recompute")
    return sales, view


def test_a_side_table_is_plain_iceberg_and_in_no_catalog(site):
    _, view = built_view(site)
    newest = max(state_files(view, "*.metadata.json"), key=lambda path: path.stat().st_mtime_ns)
    groups = read_rows(StaticTable.from_metadata(location_of(newest), view.iceberg().io.properties))
    assert_same_rows(groups, site.expected(DAILY_TOTALS))
    assert site.sql("SHOW TABLES FROM mv") == [(view.short_name,)]


def test_partitions_of_a_view_with_state_refresh_apart(site):
    sales, view = built_view(site, "day")
    append(sales, sales_rows(amount=5, shops=3))
    run = view.refresh(f"PARTITION ('{DAYS[1]}')")
    assert (run.strategies, {row[0] for row in view.rows()}) == ({"delta"}, {DAYS[1]})
    assert view.refresh(f"PARTITION ('{DAYS[2]}') FORCE").strategies == {"recompute"}
    changes.delete_positions(sales, changes.where("shop", 0))
    view.refresh_and_check("delta")

    old = files_of_days(sales, DAYS)
    append(sales, [(DAYS[3], 7, 8)])
    with hidden(old):
        assert view.refresh().extra["stateRowsWritten"] == 1
    view.check()


def test_a_rebuild_drops_the_state_of_a_partition_that_shows_no_row(site):
    _, view = built_view(site, "day")
    assert view.rows() == []
    site.lake.catalog.drop_table("db.sales")
    schema = columns(day=pa.date32(), shop=pa.int32(), amount=pa.int64())
    sales = site.table("sales", schema, [(DAYS[0], 0, 1)], partition_by=["day"])
    view.refresh_and_check("recompute")
    append(sales, [(DAYS[1], 0, 9)])
    view.refresh_and_check("delta")
    assert view.rows() == []


@pytest.mark.parametrize("point", ["refresh.before_commit", "refresh.after_commit"])
def test_state_and_rows_commit_together(site, point):
    sales, view = built_view(site)
    append(sales, sales_rows(amount=5))
    site.server.arm(point, "kill")
    with pytest.raises(pymysql.MySQLError):
        view.refresh()
    site.server.wait()
    site.server.disarm(point)
    site.server.start()
    append(sales, [(DAYS[0], 0, 1)])
    view.refresh_and_check("delta")


@pytest.mark.parametrize("lost", ["*.parquet", "*.avro", "*.metadata.json", "*"])
@pytest.mark.uncached
def test_lost_state_is_rebuilt_with_the_reason(site, lost):
    sales, view = built_view(site, "day")
    if lost == "*" and site.server.home is None:
        shutil.rmtree(state_folder(view))
    for path in state_files(view, lost):
        path.unlink()
    append(sales, [(DAYS[0], 0, 8)])
    assert "state" in view.refresh_and_check("recompute").extra["reason"]
    append(sales, [(DAYS[1], 0, 8)])
    view.refresh_and_check("delta")


def test_a_view_keeps_state_only_while_it_applies_deltas(site):
    sales, view = built_view(site, "day")
    for mode, strategy in [("PCT", "recompute"), ("AUTO", "delta")]:
        site.sql(f'ALTER MATERIALIZED VIEW {view.name} SET ("refresh_mode" = "{mode}")')
        assert "refresh_mode" in view.refresh_and_check("recompute").extra["reason"]
        append(sales, sales_rows(DAYS[:1], amount=3))
        assert len(view.refresh_and_check(strategy).extra["mvPartitionsToRefresh"]) == 1
        site.sql(f"ALTER TABLE {view.name} EXECUTE remove_orphan_files()")
        assert bool(state_files(view)) == (mode == "AUTO")


def test_a_partition_that_sat_out_another_mode_has_no_state_left(site):
    sales, view = built_view(site, "day")
    site.sql(f'ALTER MATERIALIZED VIEW {view.name} SET ("refresh_mode" = "PCT")')
    view.refresh(f"PARTITION ('{DAYS[0]}')")
    site.sql(f'ALTER MATERIALIZED VIEW {view.name} SET ("refresh_mode" = "AUTO")')
    append(sales, sales_rows(amount=5))
    reason = view.refresh_and_check("recompute").extra["reason"]
    assert "another plan" in reason and "damaged" not in reason


def test_state_follows_a_widened_column(site):
    sales, view = built_view(site)
    with sales.update_schema() as schema:
        schema.update_column("shop", sales.schema().find_type("amount"))
    append(sales, [(DAYS[0], 2**40, 20), (DAYS[0], 1, 20)])
    view.refresh_and_check("delta")


def test_files_of_side_tables_stay_bounded(site):
    sales, view = built_view(site)
    counts = []
    for step in range(60):
        append(sales, [(DAYS[0], step % 25, 2)])
        assert view.refresh().strategies == {"delta"}
        counts.append(len(state_files(view)))
    view.check()
    # Each refresh writes six files.
    assert min(counts[-20:]) < min(counts[15:35]) + 20, counts
