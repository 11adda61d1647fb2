"""A lake view stays incremental under the lake's own upkeep, and undoes other writers' changes."""

import random
from datetime import date

import pyarrow as pa
import pytest
from harness import DAILY_TOTALS, DAYS, PAIRS, Site, files_of_days, refused, sales_rows
from lake_view_harness import (
    STATE,
    LakeView,
    files_in,
    files_needed,
    maintain,
    rebuilt,
    rewrite,
    setting,
)
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.expressions import EqualTo
from pyiceberg.types import LongType
from random_changes import ORDERS, random_orders, random_steps

from devkit import changes
from devkit.lake import Lake, append, data_paths, hidden


@pytest.fixture
def site(server, tmp_path):
    return Site(server, Lake(tmp_path / "lake"))


@pytest.fixture
def sales(site):
    return site.sales()


@pytest.fixture
def daily(site, sales):
    """With position deletes in its first two days."""
    view = LakeView(site, "daily", DAILY_TOTALS, "day")
    view.refresh()
    append(sales, sales_rows(DAYS[:2], shops=3))
    view.refresh()
    return view


def name_of(day):
    return f"p{day:%Y%m%d}"


def test_compaction_expiry_and_orphan_removal_cost_no_source_row(sales, daily):
    maintain(daily.iceberg())
    with hidden(data_paths(sales)):
        run = daily.refresh()
    assert run.state == "SKIPPED"
    assert "rewrote files of the view in 4 partitions, and kept its rows" in run.extra["reason"]
    assert "another writer" not in daily.refresh().extra["reason"]

    maintain(daily.iceberg())
    old_files = data_paths(sales)
    append(sales, sales_rows(DAYS[1:3], shops=2))
    with hidden(old_files):
        run = daily.refresh()
    assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta"}, 8)
    daily.check()


def insert_without_state(table, day):
    append(table, [(day, 1, 5, 5, *[None] * (len(table.schema().fields) - 4))])


def copy_a_row(table, day):
    table.append(table.scan(EqualTo("day", day)).to_arrow().slice(0, 1))


def delete_a_row(table, day):
    changes.delete_positions(
        table, lambda data: [5] if data["day"][0].as_py() == day and data.num_rows > 5 else []
    )


def delete_the_partition(table, day):
    table.delete(EqualTo("day", day))


def update_in_a_compaction(table, day):
    rewrite(table, setting("total", 7, "day", day))


def lose_state_in_a_compaction(table, day):
    rewrite(table, setting(f"{STATE}hi", None, "day", day))


def test_only_the_partitions_that_another_has_changed_are_rebuilt(sales, daily):
    for change in (
        *(insert_without_state, copy_a_row, delete_a_row, delete_the_partition),
        *(update_in_a_compaction, lose_state_in_a_compaction),
    ):
        change(daily.iceberg(), DAYS[1])
        maintain(daily.iceberg())
        append(sales, sales_rows(DAYS[:2], shops=1))
        run = daily.refresh()
        assert rebuilt(run) == {name_of(DAYS[1])}, change
        assert [len(choice["partitions"]) for choice in run.extra["strategies"]] == [1, 1]
        assert run.strategies == {"delta", "recompute"}
        daily.check()


def test_only_the_touched_partitions_are_read(site, daily):
    insert_without_state(daily.iceberg(), date(2030, 1, 1))
    assert site.sql("CHECK MATERIALIZED VIEW lake.db.daily")[0][:2] == ("DIFFERENT", 1)
    plan = str(site.sql("EXPLAIN REFRESH MATERIALIZED VIEW lake.db.daily"))
    assert "reason: another writer changed its rows" in plan
    with hidden(files_of_days(daily.iceberg(), DAYS)):
        assert rebuilt(daily.refresh()) == {"p20300101"}
    daily.check()


def test_a_rollback_is_undone_and_what_a_refresh_leaves_out_is_remembered(daily):
    table = daily.iceberg()
    changes.roll_back(table, table.current_snapshot().parent_snapshot_id)
    assert rebuilt(daily.refresh(f"PARTITION ('{DAYS[0]}')")) == {name_of(DAYS[0])}
    maintain(daily.iceberg())
    assert rebuilt(daily.refresh_and_check("recompute")) == {name_of(DAYS[1])}


def test_a_refresh_that_another_writer_overtakes_starts_again(site, sales, daily):
    append(sales, sales_rows(DAYS[:1], shops=2))
    site.server.arm("lake_view.announced", "pause 0 1")
    run_id = daily.start_refresh()
    site.server.wait_reached("lake_view.announced")
    changes.compact(daily.iceberg())
    site.server.disarm("lake_view.announced")
    run = daily.wait_for(run_id)
    assert (run.state, run.strategies) == ("SUCCESS", {"delta"})
    assert "started again, as another writer committed" in run.extra["reason"]
    daily.check()
    site.server.stop()
    assert files_in(daily.iceberg()) == files_needed(daily.iceberg())


def test_lost_state_or_a_lost_position_rebuilds_the_view(sales, daily):
    with daily.iceberg().update_schema() as update:
        update.delete_column(f"{STATE}lo")
    assert (
        "changed the view's state columns" in daily.refresh_and_check("recompute").extra["reason"]
    )
    for key in ("freshet.position", "freshet.state-fields"):
        with daily.iceberg().transaction() as transaction:
            transaction.set_properties({key: sales.metadata_location})
        assert "another writer" in daily.refresh_and_check("recompute").extra["reason"]
    maintain(daily.iceberg())
    append(sales, sales_rows(DAYS[:1], shops=2))
    daily.refresh_and_check("delta")


def test_an_altered_table_makes_the_view_inactive_until_that_is_undone(site, sales, daily):
    with daily.iceberg().update_schema() as update:
        update.add_column("extra", LongType())
    with refused(r"inactive.*another writer changed its columns from \(day, shop, total, n\)"):
        daily.refresh()
    with daily.iceberg().update_schema() as update:
        update.delete_column("extra")
    with daily.iceberg().update_spec() as update:
        update.add_identity("shop")
    with refused("another writer changed its partitioning"):
        site.sql("ALTER MATERIALIZED VIEW lake.db.daily ACTIVE")
    with daily.iceberg().update_spec() as update:
        update.remove_field("shop")
    site.sql("ALTER MATERIALIZED VIEW lake.db.daily ACTIVE")
    append(sales, sales_rows(DAYS[:1], shops=2))
    daily.refresh_and_check("delta")


def test_a_dropped_table_is_made_again_only_on_request_and_a_strangers_is_left_alone(site, daily):
    site.lake.catalog.drop_table("db.daily")
    with refused("gone from its catalog"):
        daily.refresh()
    daily.refresh_and_check("recompute", "FORCE")

    changes.expire(daily.iceberg())
    for path in files_in(daily.iceberg()):
        if path.suffix == ".avro":
            path.unlink()
    daily.refresh_and_check("recompute", "FORCE")

    site.lake.catalog.drop_table("db.daily")
    site.table("daily", PAIRS, [(1, 1)])
    with refused("no longer the view's"):
        daily.refresh("FORCE")
    site.sql("DROP MATERIALIZED VIEW lake.db.daily")
    assert site.sql("SELECT * FROM lake.db.daily") == [(1, 1)]


T = "lake.db.orders"
QUERIES = [
    (
        f"SELECT region, item, sum(price) p, sum(weight) w, min(note) m FROM {T} GROUP BY 1, 2",
        "region",
    ),
    (
        f"SELECT placed, note, item + 1 AS next FROM {T} WHERE item < 4",
        "date_trunc('month', placed)",
    ),
    (f"SELECT item, region, count(*) n FROM {T} GROUP BY 1, 2 HAVING count(*) > 1", "region"),
    (f"SELECT region, rank() OVER (PARTITION BY item ORDER BY price) AS r FROM {T}", "region"),
]


def meddle(view, rng):
    """Returns whether rows may have changed."""
    state = rng.getstate()
    try:
        return meddle_once(view.iceberg(), rng)
    except CommitFailedException:  # Freshet's upkeep, which follows a refresh, came between.
        rng.setstate(state)
        return meddle_once(view.iceberg(), rng)


def meddle_once(table, rng):
    if rng.random() < 0.5:
        maintain(table)
        return False
    rows = table.scan().to_arrow()
    if rng.random() < 0.5:
        changes.delete_positions(table, lambda data: [0] if rng.random() < 0.3 else [])
    elif rows.num_rows:
        table.append(rows.take(pa.array([rng.randrange(rows.num_rows)])))
    return True


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 5), *(pytest.param(s, 30, marks=pytest.mark.long) for s in (1, 2, 3))]
)
def test_random_changes_to_sources_and_views(site, seed, steps):
    rng = random.Random(seed)
    orders = site.table("orders", ORDERS, random_orders(rng, 40), partition_by=["region"])
    views = [LakeView(site, f"v{n}", *definition) for n, definition in enumerate(QUERIES)]
    for view in views:
        view.refresh()
    for step in random_steps(orders, rng, steps):
        for view in views:
            may_differ = rng.random() < 0.6 and meddle(view, rng)
            run = view.refresh()
            view.check()
            reasons = {c["reason"] for c in run.extra["strategies"] if c["strategy"] != "delta"}
            assert reasons <= ({"another writer changed its rows"} if may_differ else set()), step
