"""Small cases where incremental views are known to go wrong, each with its rows spelled out.

The known traps are numbered from 1 to 56, and `-k trap_17` runs one. Those that need a lake, a
fault or a restart are here, and the others in test_delta_traps_in_queries.py, except:

| Trap | Where |
|---|---|
| 32 to 34, the clock | test_clock.py |
| 43, one commit that is too large | Here by a fault, and at its real size in test_memory_limit.py |
| 48, a commit whose outcome is unknown | Here, and at every other point in test_crashes.py |
| 56, a silent fallback | Each test asserts the strategy. tests/differential tests that it does. |
"""

import json
import math
import sqlite3
from contextlib import closing

import pyarrow as pa
import pymysql
import pytest
from harness import PAIRS, built, columns, delta_gives, refused
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record
from pyiceberg.types import LongType

from devkit import changes
from devkit.lake import append, data_paths, hidden
from devkit.snapshots import commit

SUMS = "SELECT k, sum(x) AS s FROM lake.db.t GROUP BY k"
COUNT = "SELECT count(*) AS n FROM lake.db.t"


def delete(table, *values):
    changes.delete_positions(table, changes.where("x", *values))


def test_trap_01_group_with_zero_sum_stays(site):
    table, view = built(site, [(1, 5)], SUMS)
    append(table, [(1, -5), (2, 5), (2, -5)])
    delta_gives(view, [(1, 0), (2, 0)])


def test_trap_02_group_goes_with_its_last_row(site):
    table, view = built(site, [(1, 0), (2, 7)], SUMS)
    delete(table, 0)
    delta_gives(view, [(2, 7)])


def test_trap_03_sum_of_only_nulls_is_null_again(site):
    table, view = built(site, [(1, 300), (1, None)], SUMS)
    delete(table, 300)
    delta_gives(view, [(1, None)])


def test_trap_04_keys_that_look_alike_stay_apart(site):
    keys = [("a", None), (None, "a"), ("a", ""), ("", "a"), (None, None), ("ab", "c"), ("a", "bc")]
    query = "SELECT a, b, count(*) AS n FROM lake.db.t GROUP BY a, b"
    table, view = built(site, keys, query, columns(a=pa.string(), b=pa.string()))
    append(table, keys)
    delta_gives(view, [(*key, 2) for key in keys])


def test_trap_54_float_keys_that_are_equal_share_a_group(site):
    query = "SELECT count(*) AS n FROM lake.db.t GROUP BY x"
    table, view = built(site, [(0.0,), (math.nan,)], query, columns(x=pa.float64()))
    append(table, [(-0.0,), (-math.nan,)])
    delta_gives(view, [(2,), (2,)])


@pytest.mark.parametrize("intruder", [math.nan, math.inf, -math.inf, 1e20])
def test_trap_11_float_sum_recovers_when_an_extreme_value_goes(site, intruder):
    query = "SELECT k, sum(x) AS s, avg(x) AS a FROM lake.db.t GROUP BY k"
    table, view = built(site, [(1, 1.0), (1, 2.0)], query, columns(k=pa.int32(), x=pa.float64()))
    append(table, [(1, intruder)])
    view.refresh()
    view.check_iceberg()
    delete(table, intruder)
    delta_gives(view, [(1, 3.0, 1.5)])


def test_trap_12_aggregate_without_groups_always_has_one_row(site):
    table, view = built(site, [], "SELECT count(*) AS n, sum(x) AS s FROM lake.db.t")
    assert view.rows() == [(0, None)]
    append(table, [(1, 4)])
    view.refresh()
    assert view.rows() == [(1, 4)]
    table.delete()
    delta_gives(view, [(0, None)])


def test_sum_that_overflows_is_an_error(site):
    table, view = built(site, [(1, 2**63 - 1)], SUMS)
    append(table, [(1, 1)])
    with refused("overflow|out of range"):
        view.refresh()
    assert view.rows() == [(1, 2**63 - 1)]
    append(table, [(1, -2)])
    delta_gives(view, [(1, 2**63 - 2)])


def test_trap_29_update_moves_a_row_between_partitions(site):
    table = site.table("t", PAIRS, [(1, 10), (1, 20), (2, 30)])
    view = site.view(SUMS, "k", refresh_mode="INCREMENTAL")
    view.refresh()
    changes.delete_positions(table, changes.where("x", 20, 30), append=[(3, 20), (1, 30)])
    delta_gives(view, [(1, 40), (3, 20)])


def test_trap_35_identical_rows_go_one_copy_at_a_time(site):
    table, view = built(site, [(1, 10), (1, 20), (1, 30), (1, 40)], "SELECT k FROM lake.db.t")
    delete(table, 10)
    delta_gives(view, [(1,)] * 3)
    delete(table, 20, 30)
    delta_gives(view, [(1,)])


def test_trap_36_row_inserted_and_updated_between_refreshes(site):
    table, view = built(site, [(1, 1)], "SELECT k, x FROM lake.db.t")
    append(table, [(2, 10)])
    changes.delete_positions(table, changes.where("x", 10), append=[(2, 11)])
    delta_gives(view, [(1, 1), (2, 11)])


def test_trap_37_commit_during_a_refresh_belongs_to_the_next(site):
    table, view = built(site, [(1, 1)], SUMS)
    append(table, [(1, 10)])
    site.server.arm("refresh.planned", "pause")
    run_id = view.start_refresh()
    site.server.wait_reached("refresh.planned")
    append(table, [(1, 100)])
    site.server.disarm("refresh.planned")
    assert view.wait_for(run_id).state == "SUCCESS"
    assert view.rows() == [(1, 11)]
    delta_gives(view, [(1, 111)])


def test_trap_38_each_append_is_read_once(site):
    table, view = built(site, [(1, 1)] * 3, "SELECT sum(x) AS s FROM lake.db.t")
    for total in (4, 5, 6):
        consumed = data_paths(table)
        append(table, [(1, 1)])
        with hidden(consumed):
            assert delta_gives(view, [(total,)]).extra["sourceRowsRead"] == 1
        site.server.restart()


def test_trap_41_compaction_changes_nothing_but_the_position(site):
    table, view = built(site, [(1, 1), (2, 2)], SUMS)
    for _ in range(2):
        changes.compact(table)
        run = view.refresh()
        assert "recompute" not in run.strategies
        assert run.extra["rowsWritten"] == 0
    changes.expire(table)
    append(table, [(1, 10)])
    assert delta_gives(view, [(1, 11), (2, 2)]).extra["sourceRowsRead"] == 1


def test_trap_42_delta_outlives_the_expiry_of_its_starting_snapshot(site):
    table, view = built(site, [(1, 1)], SUMS)
    append(table, [(1, 10)])
    view.refresh()
    append(table, [(1, 100)])
    changes.expire(table)
    site.server.restart()
    delta_gives(view, [(1, 111)])


def test_trap_42_view_is_recomputed_when_removed_files_are_gone(site):
    table, view = built(site, [(1, 1), (1, 2), (2, 3)], SUMS)
    table.delete("x = 2")
    changes.expire(table)
    run = view.refresh_and_check("recompute")
    assert view.rows() and "expire" in run.extra["reason"].lower()
    append(table, [(1, 10)])
    delta_gives(view, [(1, 11), (2, 3)])


def test_trap_44_only_live_rows_are_retracted(site):
    table, view = built(site, [(1, 1), (1, 2), (1, 4), (1, 8)], SUMS)
    delete(table, 1)
    delta_gives(view, [(1, 14)])
    delete(table, 1, 2)
    delta_gives(view, [(1, 12)])
    table.delete()
    append(table, [(1, 16)])
    delta_gives(view, [(1, 16)])


def test_rollback_brings_deleted_rows_back(site):
    table, view = built(site, [(1, 1), (2, 2)], SUMS)
    start = table.current_snapshot().snapshot_id
    changes.delete_positions(table, changes.where("x", 2), append=[(3, 3)])
    delta_gives(view, [(1, 1), (3, 3)])
    changes.roll_back(table, start)
    delta_gives(view, [(1, 1), (2, 2)])


def test_trap_47_count_excludes_deleted_positions(site):
    table, view = built(site, [(1, 1), (1, 2), (1, 3)], COUNT)
    delete(table, 1)
    delta_gives(view, [(2,)])
    view.refresh("FORCE")
    assert view.rows() == [(2,)]


def test_trap_50_ordinals_mean_the_users_columns(site):
    table, view = built(site, [(1, 5)], "SELECT sum(x) AS s, k + 1 AS j FROM lake.db.t GROUP BY 2")
    append(table, [(1, 6), (2, 7)])
    delta_gives(view, [(11, 2), (7, 3)])
    assert view.iceberg().schema().column_names == ["s", "j"]


def test_trap_40_source_created_again_under_its_name(site):
    _, view = built(site, [(1, 1)], SUMS)
    site.lake.catalog.drop_table("db.t")
    with refused(r"\bt\b"):
        view.refresh()
    assert view.rows() == [(1, 1)]
    site.table("t", PAIRS, [(2, 2)])
    view.refresh_and_check("recompute")


def test_trap_53_unused_columns_may_come_and_go(site):
    schema = columns(unused=pa.int64(), k=pa.int32(), x=pa.int64())
    table, view = built(site, [(9, 1, 1)], SUMS, schema)
    table.update_schema().delete_column("unused").add_column("extra", LongType()).commit()
    append(table, [(1, 10, 9)])
    delta_gives(view, [(1, 11)])


def test_trap_53_column_replaced_by_another_of_its_name(site):
    table, view = built(site, [(1, 1)], SUMS)
    table.update_schema().delete_column("x").commit()
    table.update_schema().add_column("x", LongType()).commit()
    append(table, [(1, 10)])
    view.refresh()
    assert view.rows() == [(1, 10)]


def test_trap_43_one_commit_that_does_not_fit_is_split(site):
    table, view = built(site, [(0, 0)], "SELECT k, max(x) AS m FROM lake.db.t GROUP BY k")
    append(table, [(k, k) for k in range(100)])
    site.server.arm("work.unit", "out_of_memory 0 1")
    assert delta_gives(view, [(k, k) for k in range(100)]).extra["unitsSplit"] >= 1


def test_trap_45_equality_delete_spares_the_row_of_its_own_commit(site):
    table, view = built(site, [(1, 1), (2, 2)], SUMS)
    keys = pa.table([[1]], schema=table.schema().select("k").as_arrow())
    old = changes.write_keys(table, keys, [table.schema().find_field("k").field_id], Record())
    new = changes.write_data_files(table, changes.to_arrow(table, [(1, 10)]))
    commit(table, Operation.OVERWRITE, [old, *new])
    delta_gives(view, [(1, 10), (2, 2)])


def test_trap_48_commit_without_a_reply_counts_once(site):
    table, view = built(site, [(1, 1)], SUMS)
    append(table, [(1, 10)])
    site.server.arm("catalog.after_commit", "kill")
    with pytest.raises(pymysql.OperationalError):
        view.refresh()
    site.server.wait()
    site.server.disarm("catalog.after_commit")
    site.server.start()
    assert view.refresh().state == "SKIPPED"
    append(table, [(1, 100)])
    delta_gives(view, [(1, 111)])


@pytest.mark.not_in(because="it opens the SQLite file")
def test_trap_55_the_definition_is_stored_and_no_plan(site):
    table, view = built(site, [(1, 1)], SUMS)
    site.server.stop()
    with closing(sqlite3.connect(site.server.data_dir / "catalog.db")) as catalog:
        [(stored,)] = catalog.execute("SELECT definition FROM tables WHERE name = 'v1'")
    assert "sum(x) AS s" in stored and json.loads(stored)
    assert "read_parquet" not in stored and "__freshet" not in stored
    site.server.start()
    append(table, [(1, 10)])
    delta_gives(view, [(1, 11)])
