"""Views keep working, with no manual step, through all that can happen to a source table."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import DAILY_TOTALS, DAYS, columns, refused, sales_rows
from pyiceberg.table.snapshots import Operation
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType

from devkit import changes
from devkit.lake import append, data_paths, hidden, live_files
from devkit.snapshots import commit


def rewrite(table, operation, keep=lambda data: data):
    """Rewrites all files under a label of the writer's choosing."""
    files = changes.write_data_files(table, keep(table.scan().to_arrow()))
    commit(table, operation, files, set(live_files(table)))


def test_true_compactions_are_skipped_unread(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    unread = data_paths(sales)
    for day in DAYS[:2]:
        append(sales, sales_rows([day], amount=5))
        changes.compact(sales)
        unread |= data_paths(sales)
    append(sales, sales_rows(DAYS[:1], amount=9))
    with hidden(unread):
        run = view.refresh()
    view.check()
    assert run.strategies == {"delta"}
    assert (run.extra["compactionsSkipped"], run.extra["sourceRowsRead"]) == (2, 3 * 40)


@pytest.mark.parametrize("label", [Operation.OVERWRITE, Operation.APPEND])
def test_a_compaction_under_another_label_cancels_out(site, label):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    rewrite(sales, label)
    run = view.refresh_and_check("delta")
    assert (run.extra["sourceRowsRead"], run.extra["rowsWritten"]) == (2 * 160, 0)


def test_an_append_only_source_has_any_compaction_skipped_while_counts_agree(site):
    sales = site.sales()
    view = site.daily_totals(append_only_sources="db.sales")
    view.refresh()
    append(sales, sales_rows(DAYS[:1], amount=5))
    rewrite(sales, Operation.OVERWRITE)
    run = view.refresh_and_check("delta")
    assert (run.extra["compactionsSkipped"], run.extra["sourceRowsRead"]) == (1, 40)

    rewrite(sales, Operation.OVERWRITE)
    assert view.refresh().extra["sourceRowsRead"] == 0
    view.check()

    rewrite(sales, Operation.OVERWRITE, keep=lambda data: data.slice(1))
    assert len(view.refresh_and_check("delta").extra["mvPartitionsToRefresh"]) == 1
    with refused("append_only_sources.*'sale'.*lake.db.sales"):
        site.daily_totals(append_only_sources="sale")


def test_lost_files_recompute_only_the_partitions_within_their_bounds(site):
    table = site.table("sales", columns(day=pa.date32(), shop=pa.int32(), amount=pa.int64()))
    append(table, sales_rows(DAYS[:2]))
    append(table, sales_rows(DAYS[2:]))
    view = site.daily_totals()
    view.refresh()
    table.delete("day = '2026-05-01' AND shop = 3")
    changes.expire(table)
    run = view.refresh_and_check("recompute")
    assert run.extra["mvPartitionsToRefresh"] == ["p20260502", "p20260501"]
    append(table, sales_rows(DAYS[:1]))
    view.refresh_and_check("delta")


def test_a_lost_file_can_fill_a_partition_that_was_empty(site):
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(1, 1), (2, 1)])
    append(table, [(1, 5)])
    view = site.view("SELECT k, count(*) AS n FROM lake.db.t GROUP BY k HAVING count(*) = 1", "k")
    view.refresh()
    table.delete("x = 1")
    changes.expire(table)
    view.refresh_and_check("recompute")
    assert view.rows() == [(1, 1)]


def test_a_snapshot_that_expires_in_mid_refresh_is_given_up_for_the_latest(site):
    sales = site.sales()
    view = site.daily_totals()
    site.server.arm("refresh.after_commit", "pause")
    run_id = view.start_refresh()
    site.server.wait_reached("refresh.after_commit")
    rewrite(sales, Operation.OVERWRITE)
    changes.expire(sales)
    site.server.disarm("refresh.after_commit")
    assert view.wait_for(run_id).state == "SUCCESS"
    view.check()


def test_widened_numbers_widen_the_view_and_stay_incremental(site):
    schema = columns(k=pa.int32(), price=pa.decimal128(5, 2), x=pa.int32())
    table = site.table("t", schema, [(1, Decimal("1.50"), 1), (2, Decimal("2.50"), 2)])
    query = "SELECT k, price, sum(x) AS x FROM lake.db.t GROUP BY k, price"
    view = site.view(query, "k", refresh_mode="INCREMENTAL")
    view.refresh()
    with table.update_schema() as update:
        update.update_column("k", LongType()).update_column("x", LongType())
        update.update_column("price", DecimalType(20, 2))
    append(table, [(1, Decimal("1.50"), 2**40), (2**40, Decimal("123456789.25"), 1)])
    view.refresh_and_check("delta")
    view.check_iceberg()
    types = [str(field.field_type) for field in view.iceberg().schema().fields]
    assert types == ["long", "decimal(20, 2)", "long"]


def test_a_float_that_becomes_a_double_rebuilds_once(site):
    table = site.table("t", columns(x=pa.float32()), [(0.5,)])
    view = site.view("SELECT x FROM lake.db.t")
    view.refresh()
    table.update_schema().update_column("x", DoubleType()).commit()
    append(table, [(0.1,)])
    view.refresh_and_check("recompute")
    append(table, [(0.2,)])
    view.refresh_and_check("delta")
    view.check_iceberg()


def test_a_table_made_again_with_other_types_replaces_the_views_columns(site):
    site.sales()
    view = site.daily_totals(partition_refresh_number=1)
    view.refresh()
    site.lake.catalog.drop_table("db.sales")
    with refused("Unknown table"):
        view.refresh()
    assert view.info()["IS_ACTIVE"] == "true"
    schema = columns(amount=pa.int64(), shop=pa.string(), day=pa.date32())
    sales = site.table("sales", schema, [(1, "a", DAYS[0]), (2, "b", DAYS[1])])
    run = view.refresh_and_check("recompute", "PARTITION ('2026-05-01')")
    assert run.extra["commits"] == 1 and "made again" in run.extra["reason"]
    view.check_iceberg()
    append(sales, [(3, "a", DAYS[0])])
    view.refresh_and_check("delta")


def test_added_and_renamed_columns_and_a_new_spec_cost_nothing(site):
    sales = site.sales()
    view = site.daily_totals()
    view.oracle_query = DAILY_TOTALS.replace("sum(amount)", "sum(cents)")
    view.refresh()
    with sales.update_schema() as update:
        update.rename_column("amount", "cents")
        update.add_column("note", StringType())
    sales.update_spec().remove_field("day").add_field("shop", "bucket[2]").commit()
    append(sales, [(day, 1, 7, "x") for day in (DAYS[0], date(2026, 6, 1))])
    assert view.refresh_and_check("delta").extra["sourceRowsRead"] == 2


def test_dropping_a_used_column_makes_the_view_inactive_until_it_is_back(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    rows = view.rows()
    sales.update_schema().delete_column("amount").commit()
    with refused("inactive.*'amount'.*dropped from lake.db.sales"):
        view.refresh()
    site.server.restart()
    assert view.info()["IS_ACTIVE"] == "false" and "amount" in view.info()["INACTIVE_REASON"]
    assert sorted(view.rows()) == sorted(rows)
    with refused("dropped from"):
        site.sql(f"ALTER MATERIALIZED VIEW {view.name} ACTIVE")

    sales.update_schema().add_column("amount", LongType()).commit()
    site.sql(f"ALTER MATERIALIZED VIEW {view.name} ACTIVE")
    view.refresh_and_check("recompute")


def sums(site, partition_by=None, **properties):
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(1, 1)])
    query = "SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k"
    view = site.view(query, partition_by, refresh_mode="INCREMENTAL", **properties)
    view.refresh()
    return table, view


def test_a_rollback_and_an_equal_append_are_no_compaction(site):
    table, view = sums(site, append_only_sources="t")
    start = table.current_snapshot().snapshot_id
    append(table, [(1, 100)])
    view.refresh()
    changes.roll_back(table, start)
    append(table, [(2, 7)])
    view.refresh_and_check("delta")


@pytest.mark.parametrize("fate", ["removed", "damaged"])
@pytest.mark.uncached
def test_a_compactions_output_is_lost_before_the_view_sees_it(site, fate):
    table, view = sums(site, "k")
    append(table, [(2, 10), (3, 5), (4, 6)])
    changes.compact(table)
    [compacted] = data_paths(table)
    table.delete("k = 3")
    if fate == "removed":
        compacted.unlink()
    else:
        compacted.write_bytes(b"not Parquet")
    view.refresh_and_check("delta" if fate == "removed" else "recompute")


def test_renames_are_followed_before_and_after_a_table_is_made_again(site):
    table, view = sums(site)
    table.update_schema().rename_column("x", "y").commit()
    view.refresh()
    site.lake.catalog.drop_table("db.t")
    table = site.table("t", columns(placeholder=pa.bool_()))
    with refused("dropped"):
        view.refresh()
    table.update_schema().add_column("k", LongType()).add_column("y", LongType()).commit()
    append(table, [(None, 5, 6)])
    view.refresh()
    table.update_schema().rename_column("y", "z").commit()
    append(table, [(None, 5, 1)])
    assert view.refresh().strategies == {"delta"}
    assert view.rows() == [(5, 7)]


def test_a_renamed_struct_member_is_followed(site):
    table = site.table("t", columns(s=pa.struct({"a": pa.int64()})), [({"a": 1},)])
    view = site.view("SELECT sum(s.a) AS a FROM lake.db.t")
    view.refresh()
    table.update_schema().rename_column("s.a", "b").commit()
    append(table, [({"b": 2},)])
    assert view.refresh().strategies == {"delta"}
    assert view.rows() == [(3,)]
