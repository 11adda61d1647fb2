"""Which view partitions a source file feeds, when the source is not partitioned like the view."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit import changes
from devkit.lake import append


def test_rows_that_the_filter_drops_make_no_partitions(site):
    site.table("t", columns(id=pa.int64(), x=pa.int64()), [(n, n) for n in range(120_000)])
    view = site.view("SELECT id, sum(x) AS x FROM lake.db.t WHERE id IN (1, 2) GROUP BY id", "id")
    run = view.refresh_and_check("recompute")
    assert run.extra["mvPartitionsToRefresh"] == ["p2", "p1"]


def test_a_key_is_not_computed_for_filtered_or_deleted_rows(site):
    rows = [(1, 1), (2, 2), (3, 2**62), (4, 2**62)]
    table = site.table("t", columns(id=pa.int64(), x=pa.int64()), rows)
    changes.delete_positions(table, changes.where("id", 3))
    view = site.view("SELECT x * 4 AS p, count(*) AS n FROM lake.db.t WHERE id < 4 GROUP BY 1", "p")
    view.refresh("PARTITION (p = 4)")
    assert view.rows() == [(4, 1)]
    view.refresh_and_check("recompute")


def test_a_deleted_row_recomputes_only_its_own_partition(site):
    table = site.table("t", columns(k=pa.int64(), x=pa.int64()), [(n % 5, n) for n in range(20)])
    view = site.view("SELECT k, max(x) AS x FROM lake.db.t GROUP BY k", "k", refresh_mode="PCT")
    view.refresh()
    changes.delete_positions(table, changes.where("x", 18))
    assert view.refresh_and_check("recompute").extra["mvPartitionsToRefresh"] == ["p3"]


@pytest.mark.parametrize("zone", ["+08:00", "America/New_York"])
def test_zoned_timestamps_prune_in_any_time_zone(site, zone):
    # New York's clocks change on March 8.
    start = datetime(2026, 3, 4, tzinfo=UTC)
    rows = [(start + timedelta(hours=3 * n), n) for n in range(80)]
    schema = columns(ts=pa.timestamp("us", tz="UTC"), x=pa.int64())
    table = site.table("t", schema)
    for day in range(10):
        append(table, rows[day * 8 : day * 8 + 8])
    local = "ts AT TIME ZONE 'Etc/GMT-8'" if zone == "+08:00" else f"ts AT TIME ZONE '{zone}'"
    view = site.view(
        "SELECT date(ts) AS d, max(x) AS x, min(x) AS y FROM lake.db.t GROUP BY 1",
        "d",
        oracle=f"SELECT ({local})::DATE, max(x), min(x) FROM lake.db.t GROUP BY 1",
        refresh_mode="PCT",
        **{"session.time_zone": zone},
    )
    view.refresh_and_check("recompute")
    append(table, [(datetime(2026, 3, 8, 12, tzinfo=UTC), 1000)])
    assert view.refresh_and_check("recompute").extra["sourceRowsRead"] == 17


@pytest.mark.parametrize("choice", ["('2026-05-04')", "START ('2026-05-04') END ('2026-05-05')"])
def test_str2date_partitions_are_chosen_by_their_dates(site, choice):
    rows = [("04/05/2026", 1), ("05/04/2026", 2), ("unknown", 3)]
    site.table("t", columns(k=pa.string(), x=pa.int64()), rows)
    view = site.view("SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k", "str2date(k, '%d/%m/%Y')")
    view.refresh(f"PARTITION {choice}")
    assert view.rows() == [("04/05/2026", 1)]
    with refused("str2date.*not supported"):
        site.view("SELECT k FROM lake.db.t", "str2date(k, '%b %Y')")
