"""What a join's delta reads, and what its run then reports."""

from datetime import date

import pyarrow as pa
import pytest
from harness import DAYS, columns, files_of_days, refused

from devkit import changes
from devkit.lake import append, data_paths, hidden
from devkit.oracle import assert_same_rows

FILES, ROWS_PER_FILE = 6, 50
KEYS = {
    "integer": (pa.int64(), lambda n: n),
    "text": (pa.string(), lambda n: f"key{n:05}"),
    "date": (pa.date32(), lambda n: date.fromordinal(730_000 + n)),
}
JOINS = [
    "SELECT s.k, s.x, b.y FROM lake.db.small s JOIN lake.db.big b ON s.k = b.k",
    "SELECT s.k, s.x, b.y FROM lake.db.small s LEFT JOIN lake.db.big b ON s.k = b.k",
    "SELECT s.x, b.k, b.y FROM lake.db.small s RIGHT JOIN lake.db.big b ON s.k = b.k",
    "SELECT s.k, s.x, b.y FROM lake.db.small s FULL JOIN lake.db.big b ON s.k = b.k",
    "SELECT * FROM lake.db.big b WHERE k IN (SELECT k FROM lake.db.small)",
    "SELECT * FROM lake.db.big b WHERE NOT EXISTS (SELECT 1 FROM lake.db.small s WHERE s.k = b.k)",
    "SELECT y, (SELECT sum(x) FROM lake.db.small s WHERE s.k = b.k) AS total FROM lake.db.big b",
]


def clustered_table(site, name, kind="integer"):
    """Creates a table of (k, y) whose files each hold one range of both."""
    key_type, key = KEYS[kind]
    table = site.table(name, columns(k=key_type, y=pa.int64()))
    for first in range(0, FILES * ROWS_PER_FILE, ROWS_PER_FILE):
        append(table, [(key(n), n) for n in range(first, first + ROWS_PER_FILE)])
    return table


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_a_change_prune_the_other_side(site, kind):
    key_type, key = KEYS[kind]
    clustered_table(site, "big", kind)
    small = site.table("small", columns(k=key_type, x=pa.int64()), [(key(120), 1), (None, 2)])
    queries = JOINS if kind == "integer" else JOINS[:2]
    views = [site.view(query, refresh_mode="INCREMENTAL") for query in queries]
    for view in views:
        view.refresh_and_check("recompute")

    # The two keys lie at opposite ends, so one range over both would prune nothing.
    append(small, [(key(3), 3), (key(FILES * ROWS_PER_FILE - 1), 4), (None, 5)])
    for view in views:
        extra = view.refresh_and_check("delta").extra
        assert extra["refreshMode"] == "INCREMENTAL"
        assert 2 * ROWS_PER_FILE < extra["sourceRowsRead"] <= 2 * ROWS_PER_FILE + 5, (
            view.oracle_query
        )

    changes.delete_positions(small, changes.where("x", 1))
    for view in views:
        assert view.refresh_and_check("delta").extra["sourceRowsRead"] <= ROWS_PER_FILE + 5


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_matches_in_one_table_prune_the_next(site, join):
    clustered_table(site, "a")
    clustered_table(site, "b")
    small = site.table("small", columns(k=pa.int64()), [(0,)])
    view = site.view(
        f"SELECT s.k, b.y FROM lake.db.a a {join} lake.db.b b ON a.y = b.k "
        "JOIN lake.db.small s ON s.k = a.k",
        refresh_mode="INCREMENTAL",
    )
    view.refresh_and_check("recompute")
    append(small, [(170,)])
    assert view.refresh_and_check("delta").extra["sourceRowsRead"] == 1 + 2 * ROWS_PER_FILE


def test_a_join_needs_no_file_that_compaction_replaced(site):
    big = clustered_table(site, "big")
    small = site.table("small", columns(k=pa.int64(), x=pa.int64()), [(1, 1)])
    views = [site.view(query, refresh_mode="INCREMENTAL") for query in JOINS]
    for view in views:
        view.refresh()
    replaced = data_paths(big)
    changes.compact(big)
    append(big, [(1, -1), (1000, -2)])
    append(small, [(1000, 2), (70, 3)])
    with hidden(replaced):
        for view in views:
            view.refresh_and_check("delta")


def test_a_partitioned_view_follows_a_table_that_lacks_its_key(site):
    sales = site.sales()
    shops = site.table("shops", columns(shop=pa.int32(), city=pa.string()), [(1, "a"), (2, "b")])
    view = site.view(
        "SELECT day, city, sum(amount) AS total FROM lake.db.sales JOIN lake.db.shops USING (shop) "
        "GROUP BY 1, 2",
        "day",
        refresh_mode="INCREMENTAL",
    )
    view.refresh_and_check("recompute")
    append(shops, [(3, "a")])
    assert view.refresh(f"PARTITION ('{DAYS[0]}')").strategies == {"delta"}

    # The other days now start from an older position than the first.
    changes.delete_positions(shops, changes.where("shop", 1), append=[(1, "c")])
    append(sales, [(DAYS[1], 1, 100), (date(2026, 6, 1), 3, 7)])
    view.refresh_and_check("delta")

    append(sales, [(DAYS[2], 2, 5)])
    with hidden(files_of_days(sales, [DAYS[0], DAYS[1]])):
        run = view.refresh()
    assert (run.strategies, len(run.extra["mvPartitionsToRefresh"])) == ({"delta"}, 1)
    view.check()


def test_auto_recomputes_a_join_that_loses_most_of_one_side(site):
    clustered_table(site, "big")
    small = site.table("small", columns(k=pa.int64(), x=pa.int64()), [(n, n) for n in range(20)])
    view = site.view(JOINS[0])
    view.refresh_and_check("recompute")
    changes.delete_positions(small, changes.where("k", 0))
    view.refresh_and_check("delta")
    changes.delete_positions(small, changes.where("k", *range(1, 19)))
    extra = view.refresh_and_check("recompute").extra
    assert extra["refreshMode"] == "FULL"
    assert "recomputing" in extra["reason"]


@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_run_says_if_its_keys_were_scattered_over_the_files(site, is_scattered):
    schema = columns(k=pa.int64(), y=pa.int64())
    big, small = site.table("big", schema), site.table("small", schema)
    for file in range(6):
        ids = range(file * 2000, (file + 1) * 2000)
        append(big, [(n % 100 if is_scattered else n // 120, n) for n in ids])
    latest = site.view("SELECT k, max(y) AS y FROM lake.db.big GROUP BY k")
    joined = site.view("SELECT b.y FROM lake.db.small s JOIN lake.db.big b ON s.k = b.k")
    for view in (latest, joined):
        view.refresh()
    append(small, [(50, 0)])
    extra = joined.refresh_and_check("delta").extra
    assert extra["refreshMode"] == "INCREMENTAL"
    assert ("most source files" in extra["reason"]) == is_scattered
    changes.delete_positions(big, changes.where("y", 11_999))
    extra = latest.refresh_and_check("delta").extra
    assert extra["refreshMode"] == ("FULL" if is_scattered else "INCREMENTAL")
    assert ("scattered" in extra["reason"]) == is_scattered


def test_a_delta_that_joins_every_row_again_says_so(site):
    big = clustered_table(site, "big")
    query = "SELECT * FROM lake.db.big WHERE y * 2 > (SELECT max(y) FROM lake.db.big)"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh_and_check("recompute")
    append(big, [(0, 200)])
    extra = view.refresh_and_check("delta").extra
    assert (extra["refreshMode"], extra["sourceRowsRead"]) == ("INCREMENTAL", 1)
    append(big, [(0, 400)])
    extra = view.refresh_and_check("delta").extra
    assert extra["refreshMode"] == "FULL"
    assert "amounted to recomputing" in extra["reason"]


def test_a_condition_that_fails_on_rows_that_never_met_fails_no_refresh(site):
    huge = 2**62
    left = site.table("l", columns(k=pa.int64(), a=pa.int64()), [(1, huge)])
    right = site.table("r", columns(k=pa.int64(), b=pa.int64()), [(1, 1)])
    view = site.view(
        "SELECT a, b FROM lake.db.l LEFT JOIN lake.db.r ON l.k = r.k AND a * b > 0",
        refresh_mode="INCREMENTAL",
    )
    view.refresh_and_check("recompute")
    changes.delete_positions(left, changes.where("k", 1), append=[(1, 1)])
    changes.delete_positions(right, changes.where("k", 1), append=[(1, huge)])
    assert "the delta failed" in view.refresh_and_check("recompute").extra["reason"]
    append(left, [(2, 2)])
    view.refresh_and_check("delta")

    append(left, [(1, huge)])
    with refused("overflow"):
        view.refresh()


def test_a_join_with_an_excluded_table_has_no_delta_plan(site):
    clustered_table(site, "big")
    site.table("small", columns(k=pa.int64(), x=pa.int64()))
    with refused("excluded_refresh_tables"):
        site.view(JOINS[0], refresh_mode="INCREMENTAL", excluded_refresh_tables="big")


@pytest.mark.parametrize("kind", ["LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
def test_conditions_that_do_not_just_compare_the_two_sides(site, kind):
    values = [None, 0, 1, 2]
    pairs = [(k, n) for k in values for n in values] + [(1, 1), (7, 1)]
    site.table("l", columns(k=pa.int64(), a=pa.int64()), pairs)
    site.table("r", columns(j=pa.int64(), b=pa.int64()), [*pairs[2:], (8, 1)])
    for key in ["k = j", "k IS NOT DISTINCT FROM j"]:
        for rest in [
            "a > 0",
            "b > 0",
            "a + b > 2",
            "(a = 0 OR b IS NULL)",
            "NULL",
            "a < b AND b < 2",
        ]:
            query = f"SELECT * FROM lake.db.l {{}} JOIN lake.db.r ON {key} AND {rest}"
            expected = site.expected(query.format(kind.replace("LEFT ", "")))
            assert_same_rows(
                site.sql(query.format(kind).replace("IS NOT DISTINCT FROM", "<=>")), expected, query
            )


def test_a_correlated_aggregate_keeps_only_the_groups_that_its_join_can_use(site):
    big = clustered_table(site, "big")
    small = site.table("small", columns(k=pa.int64(), x=pa.int64()), [(1, 1), (2, 0), (1, 1)])
    view = site.view(
        "SELECT s.k, y FROM lake.db.big b, lake.db.small s WHERE s.k = b.k AND x > 0 "
        "AND y >= (SELECT avg(y) FROM lake.db.big WHERE k = s.k)",
        refresh_mode="INCREMENTAL",
    )
    assert view.refresh_and_check("recompute").extra["stateRowsWritten"] == 1
    append(big, [(1, 9), (2, 9), (3, 9)])
    assert view.refresh_and_check("delta").extra["stateRowsWritten"] == 1
    changes.delete_positions(small, changes.where("k", 1, 2), append=[(2, 1), (None, 1)])
    append(big, [(2, 20)])
    view.refresh_and_check("delta")


@pytest.mark.parametrize("condition", ["a <= b", "a < b AND a <= b", "NOT a > b", "a < b OR a < 0"])
def test_an_anti_join_in_which_all_rows_would_match_if_there_were_any(site, condition):
    site.table("l", columns(a=pa.int64()), [(2,)])
    right = site.table("r", columns(b=pa.int64()), [(4,)])
    query = f"SELECT a FROM lake.db.l LEFT ANTI JOIN lake.db.r ON {condition}"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    assert view.rows() == site.sql(query) == []
    changes.delete_positions(right, changes.where("b", 4))
    assert view.refresh().strategies == {"delta"}
    assert view.rows() == site.sql(query) == [(2,)]
    append(right, [(5,)])
    assert view.refresh().strategies == {"delta"}
    assert view.rows() == site.sql(query) == []
