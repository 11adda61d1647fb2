"""Views get past damage to what they no longer need, and FORCE gets past damage to their own."""

import pyarrow as pa
import pytest
from harness import DAYS, columns, refused, sales_rows

from devkit.lake import append, data_paths
from devkit.paths import stored_path


@pytest.mark.parametrize("partition_by", ["k", None])
@pytest.mark.uncached
def test_a_damaged_file_that_the_source_dropped_is_not_needed(site, partition_by):
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(1, 1), (2, 2)])
    [old] = data_paths(table)
    append(table, [(1, 10), (2, 20), (3, 30)])
    query = "SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k"
    view = site.view(query, partition_by, refresh_mode="INCREMENTAL")
    view.refresh()
    table.delete("x < 10")
    old.write_bytes(b"not Parquet")
    assert "damaged" in view.refresh_and_check("recompute").extra["reason"]
    append(table, [(1, 100)])
    view.refresh_and_check("delta")


@pytest.mark.uncached
def test_an_old_file_that_vanishes_in_mid_refresh_is_recomputed_around(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    before = data_paths(sales)
    sales.delete("day = '2026-05-02' AND shop = 1")
    site.server.arm("refresh.planned", "pause")
    run_id = view.start_refresh()
    site.server.wait_reached("refresh.planned")
    for path in before - data_paths(sales):
        path.unlink()
    site.server.disarm("refresh.planned")
    run = view.wait_for(run_id)
    assert (run.state, run.extra["mvPartitionsToRefresh"]) == ("SUCCESS", ["p20260502"])
    assert run.strategies == {"recompute"}
    view.check()


@pytest.mark.uncached
def test_force_rebuilds_a_view_that_lost_a_manifest(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    stored = view.iceberg()
    lost = stored_path(stored.current_snapshot().manifests(stored.io)[0].manifest_path)
    lost.unlink()
    with refused(lost.name):
        view.rows()
    view.refresh_and_check("recompute", "FORCE")
    append(sales, sales_rows(DAYS[:1]))
    view.refresh_and_check("delta")


@pytest.mark.parametrize("damage", ["lost", "of an earlier snapshot"])
@pytest.mark.uncached
def test_a_position_that_does_not_describe_the_files_is_noticed(site, damage):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    earlier = stored_path(view.iceberg().properties["freshet.position"]).read_bytes()
    append(sales, sales_rows(DAYS[:1]))
    view.refresh()
    position = stored_path(view.iceberg().properties["freshet.position"])
    if damage == "lost":
        position.unlink()
    else:
        position.write_bytes(earlier)
    reason = view.refresh_and_check("recompute").extra["reason"]
    assert ("position file" if damage == "lost" else "another writer") in reason


def test_a_change_that_overflows_on_the_way_to_a_sum_that_fits(site):
    big = 2**63 - 1
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(1, -big)])
    query = "SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    append(table, [(1, big), (1, big)])
    view.refresh_and_check("delta")
    assert view.rows() == [(1, big)]


def test_a_used_column_is_not_confused_with_another_that_takes_its_name(site):
    table = site.table("t", columns(x=pa.int64(), y=pa.int64()), [(1, 2)])
    view = site.view("SELECT x, y FROM lake.db.t")
    view.refresh()
    table.update_schema().delete_column("x").commit()
    table.update_schema().rename_column("y", "x").commit()
    with refused("view's query.*dropped from lake.db.t"):
        view.refresh()
    assert view.rows() == [(1, 2)]
