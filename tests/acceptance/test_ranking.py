"""Views that rank: the latest row of each key, the top rows, and other window functions."""

from itertools import permutations
from random import Random

import pyarrow as pa
import pytest
from harness import DAYS, PAIRS, Site, columns, files_of_days

from devkit import changes
from devkit.lake import append, data_paths, hidden, live_files
from devkit.oracle import assert_same_rows
from devkit.runs import timed_refresh
from devkit.server import Server

VERSIONS = columns(id=pa.int32(), k=pa.string(), v=pa.int32(), note=pa.string())
LATEST = (
    "SELECT k, v, note FROM lake.db.t "
    "QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC) = 1"
)


def built(site, query, partition_by=None):
    view = site.view(query, partition_by, refresh_mode="INCREMENTAL")
    view.refresh_and_check("recompute")
    return view


def rows_read(view):
    return view.refresh_and_check("delta").extra["sourceRowsRead"]


def delete(table, *ids):
    changes.delete_positions(table, changes.where("id", *ids))


def files(view):
    return {file.file_path for file in live_files(view.iceberg())}


def rows_written(view, before):
    """The rows of the data files and of the delete files that are not among `before`."""
    new = [file for file in live_files(view.iceberg()) if file.file_path not in before]
    return tuple(sum(f.record_count for f in new if f.content == kind) for kind in (0, 1))


def test_new_versions_read_no_old_file(site):
    table = site.table("t", VERSIONS, [(1, "a", 5, "x"), (2, "b", 5, "x"), (3, None, 5, "x")])
    view = built(site, LATEST)
    for rows, written in [
        ([(4, "a", 7, "newer"), (5, "a", 6, "new"), (6, "c", None, "first")], (2, 1)),
        ([(7, "a", 1, "late"), (8, None, 4, "late"), (9, "b", None, "no version")], (0, 0)),
        ([(10, None, 9, "newer"), (11, "c", 0, "beats NULL")], (2, 2)),
        ([(12, "a", 7, "newer")], (0, 0)),
    ]:
        old_files, before = data_paths(table), files(view)
        append(table, rows)
        with hidden(old_files):
            run = view.refresh()
        assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta"}, len(rows))
        view.check()
        assert rows_written(view, before) == written
    view.check_iceberg()


def test_only_a_deleted_winner_has_its_key_read_again(site):
    table = site.table("t", VERSIONS, [(1, "a", 1, "oldest")])
    append(table, [(2, "a", 2, "runner-up")])
    append(table, [(3, "a", 3, "winner")])
    append(table, [(100 + n, f"z{n}", 1, "elsewhere") for n in range(100)])
    view = built(site, LATEST)

    before = files(view)
    delete(table, 1)
    assert rows_read(view) == 1
    assert files(view) == before

    delete(table, 3)
    assert 1 < rows_read(view) < 100
    assert ("a", 2, "runner-up") in view.rows()

    delete(table, 2)
    assert rows_read(view) < 100
    assert len(view.rows()) == 100


def test_a_winner_that_is_only_moved_stays(site):
    table = site.table("t", VERSIONS, [(1, "a", 2, "winner"), (2, "b", 1, "goes")])
    append(table, [(10 + n, "a", 1, "loser") for n in range(100)])
    view = built(site, LATEST)
    before = files(view)
    changes.delete_positions(table, changes.where("id", 1), append=[(3, "a", 2, "winner")])
    assert rows_read(view) < 100
    assert files(view) == before


def test_a_tombstone_hides_its_key_from_late_versions(site):
    table = site.table("t", VERSIONS, [(1, "a", 1, "live"), (2, "b", 1, "live")])
    view = built(site, f"SELECT k, v FROM ({LATEST}) latest WHERE note <> 'deleted'")
    for row, expected in [
        ((3, "a", 5, "deleted"), [("b", 1)]),
        ((4, "a", 3, "late"), [("b", 1)]),
        ((5, "a", 6, "revived"), [("a", 6), ("b", 1)]),
    ]:
        append(table, [row])
        assert rows_read(view) == 1
        assert sorted(view.rows()) == expected
    delete(table, 3, 5)
    view.refresh_and_check("delta")
    assert sorted(view.rows()) == [("a", 3), ("b", 1)]


def test_a_tie_is_settled_the_same_in_any_order_of_arrival(site):
    table = site.table("t", VERSIONS, [(0, "k0", 1, "first")])
    view = built(site, LATEST)
    for note in "abc":
        append(table, [(n, f"k{n}", 2, note) for n in range(30)])
        run = view.refresh()
        assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta"}, 30)
    at_once = site.view(LATEST, refresh_mode="INCREMENTAL")
    at_once.refresh()
    assert sorted(view.rows()) == sorted(at_once.rows())
    assert sorted(row[:2] for row in view.rows()) == sorted((f"k{n}", 2) for n in range(30))


def top(ranking, over, bound, shown="k, v, note"):
    return f"SELECT {shown} FROM lake.db.t QUALIFY {ranking}() OVER ({over}) {bound}"


def window(call, over, shown="k, v, note"):
    return f"SELECT {shown}, {call} OVER ({over}) AS w FROM lake.db.t"


# Rows that tie in any of these look the same in its result, so that there is one right answer.
TOP_QUERIES = [
    top("row_number", "PARTITION BY k ORDER BY v DESC NULLS FIRST, note", "= 1"),
    top("row_number", "PARTITION BY k ORDER BY v NULLS LAST, note DESC", "<= 3", "note"),
    top("row_number", "PARTITION BY v % 2, k ORDER BY -v", "= 2", "k, v"),
    top("rank", "PARTITION BY k ORDER BY v DESC", "= 1"),
    top("rank", "PARTITION BY k ORDER BY v", "< 4", "k, note"),
    top("rank", "ORDER BY v DESC, k", "<= 5"),
    top("dense_rank", "PARTITION BY note ORDER BY v", "<= 2"),
    "SELECT k, v FROM lake.db.t ORDER BY v DESC, k LIMIT 4",
    "SELECT k, v FROM lake.db.t ORDER BY k, v LIMIT 5 OFFSET 3",
    "SELECT a.k, b.v FROM lake.db.t a JOIN lake.db.t b ON a.note = b.note "
    "QUALIFY row_number() OVER (PARTITION BY a.k ORDER BY b.v DESC) <= 7",
    "SELECT k, count(*) AS n FROM lake.db.t GROUP BY k ORDER BY n DESC, k LIMIT 2",
]
WINDOW_QUERIES = [
    window("sum(v)", "PARTITION BY k"),
    window("count(*)", "PARTITION BY k ORDER BY v", "note"),
    window("row_number()", "PARTITION BY note, v % 2 ORDER BY k, v"),
    window("lag(v)", "PARTITION BY k ORDER BY v, note"),
    window("dense_rank()", "ORDER BY v DESC"),
    "SELECT k, v FROM lake.db.t QUALIFY v > avg(v) OVER (PARTITION BY k)",
    "SELECT k, max(v) OVER (PARTITION BY k) AS a, min(v) OVER (PARTITION BY note) AS b "
    "FROM lake.db.t",
    "SELECT a.k, count(*) OVER (PARTITION BY a.k) AS n "
    "FROM lake.db.t a JOIN lake.db.t b ON a.note = b.note AND b.v = 1",
]


@pytest.mark.parametrize("queries", [TOP_QUERIES, WINDOW_QUERIES], ids=["top", "window"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2, 3))])
def test_duplicates_and_nulls_under_random_changes(site, queries, seed):
    random = Random(seed)

    def some_rows(count):
        values = [range(12), ["a", "b", "c", None], [1, 2, 3, 4, None], ["x", "y", None]]
        return [tuple(map(random.choice, values)) for _ in range(count)]

    table = site.table("t", VERSIONS, some_rows(30) * 2)
    views = [built(site, query) for query in queries]
    for deleted, added in [(0, 6), (3, 0), (4, 9), (12, 0), (0, 5)]:
        if deleted:
            delete(table, *random.sample(range(12), deleted))
        if added:
            append(table, some_rows(added) * 2)
        for view in views:
            view.refresh_and_check("delta")


def test_a_window_writes_only_the_rows_that_differ(site):
    table = site.table("t", VERSIONS, [(n, "a", n, "x") for n in range(10)] * 2)
    append(table, [(100 + n, "z", n, "elsewhere") for n in range(100)])
    view = built(site, window("sum(v)", "PARTITION BY k ORDER BY v"))
    before = files(view)
    append(table, [(10, "a", 8, "y")])
    assert rows_read(view) < 100
    assert rows_written(view, before) == (5, 4)
    view.check_iceberg()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM lake.db.sales "
        "QUALIFY row_number() OVER (PARTITION BY day, shop ORDER BY amount DESC) = 1",
        "SELECT *, sum(amount) OVER (PARTITION BY shop, day) AS total FROM lake.db.sales",
    ],
    ids=["top", "window"],
)
def test_a_partitioned_view_leaves_other_days_alone(site, query):
    sales = site.sales()
    view = built(site, query, "day")
    untouched = files_of_days(sales, DAYS[2:]) | files_of_days(view.iceberg(), DAYS[2:])
    for change in [
        lambda: append(sales, [(DAYS[0], 1, 9), (DAYS[1], 1, 9), (DAYS[1], 99, 0)]),
        lambda: changes.delete_positions(sales, changes.where("amount", 9)),
    ]:
        change()
        with hidden(untouched):
            assert view.refresh().strategies == {"delta"}
        view.check()
    view.check_iceberg()


def test_orders_that_iceberg_has_no_type_for(site):
    site.sql("CREATE TABLE mv.t (k TINYINT, big LARGEINT, tags ARRAY<INT>)")
    base = 10**30
    site.sql(f"INSERT INTO mv.t VALUES (1, {base + 1}, [1]), (1, {base + 2}, [0, 5])")
    by = "SELECT tags[1] AS tag FROM mv.t QUALIFY rank() OVER (PARTITION BY k ORDER BY {}) = 1"
    views = [
        site.view(query, refresh_mode="INCREMENTAL")
        for query in (by.format("big DESC"), by.format("tags, k"))
    ]
    for statement, strategy, expected in [
        (None, "recompute", [0, 0]),
        (f"INSERT INTO mv.t VALUES (1, {base + 3}, [7]), (1, {base}, [-1])", "delta", [7, -1]),
        (f"DELETE FROM mv.t WHERE big <> {base + 1}", "delta", [1, 1]),
    ]:
        if statement:
            site.sql(statement)
        assert [view.refresh().strategies for view in views] == [{strategy}] * 2
        assert [view.rows() for view in views] == [[(tag,)] for tag in expected]


@pytest.mark.parametrize(
    ("rows", "limit_mib"), [(600_000, 400), pytest.param(10_000_000, 1024, marks=pytest.mark.long)]
)
def test_one_key_with_half_of_the_rows(tmp_path, lake, rows, limit_mib):
    """Even versions belong to the key -1, and the others to keys of two rows each."""
    table = lake.create_table("db.t", columns(k=pa.int64(), v=pa.int64()))
    keys = [v // 4 if v % 2 else -1 for v in range(rows)]
    table.append(pa.table({"k": keys, "v": range(rows)}))
    over = "OVER (PARTITION BY k ORDER BY v DESC)"
    queries = {
        "latest": f"SELECT k, v AS w FROM lake.db.t QUALIFY row_number() {over} = 1",
        "counted": f"SELECT k, count(*) {over} AS w FROM lake.db.t",
    }

    def expected(hot_rows):
        cold = rows // 4
        return {
            "latest": [(True, 1, 2 * (hot_rows - 1)), (False, cold, sum(range(3, rows, 4)))],
            "counted": [(True, hot_rows, sum(range(hot_rows + 1))), (False, 2 * cold, 3 * cold)],
        }

    with Server(tmp_path / "data", memory_limit=f"{limit_mib}MB") as server:
        server.sql(lake.create_catalog_sql)
        server.sql("CREATE DATABASE mv")
        for name, query in queries.items():
            server.sql(
                f"CREATE MATERIALIZED VIEW mv.{name} REFRESH DEFERRED MANUAL "
                f'PROPERTIES ("refresh_mode" = "INCREMENTAL") AS {query}'
            )
        for strategy, hot_rows in [("recompute", rows // 2), ("delta", rows // 2 - 1)]:
            if strategy == "delta":
                changes.delete_positions(table, changes.where("v", rows - 2))
            for name in queries:
                assert timed_refresh(server, f"mv.{name}")[0].strategies == {strategy}
                totals = server.sql(f"SELECT k < 0, count(*), sum(w) FROM mv.{name} GROUP BY 1")
                assert_same_rows(totals, expected(hot_rows)[name])
        assert server.peak_resident_bytes() <= limit_mib * 2**20


def test_one_row_with_millions_of_copies(tmp_path, lake):
    limit_mib, side = 300, 3500
    with Server(tmp_path / "data", memory_limit=f"{limit_mib}MB") as server:
        site = Site(server, lake)
        table = site.table("t", PAIRS, [(1, 1)])
        site.table("u", PAIRS, [(1, 0)] + [(2, 0)] * side)
        view = built(
            site,
            "SELECT t.k, t.x FROM lake.db.t t JOIN lake.db.u u ON t.k = u.k "
            "QUALIFY rank() OVER (PARTITION BY t.k ORDER BY t.x) = 1",
        )
        # A change that retracts is netted, which leaves one row with a large weight.
        changes.delete_positions(table, changes.where("k", 1), append=[(2, 5)] * side)
        assert view.refresh().strategies == {"delta"}
        counts = site.sql(f"SELECT k, x, count(*) FROM {view.name} GROUP BY k, x")
        assert_same_rows(counts, [(2, 5, side**2)])
        assert server.peak_resident_bytes() <= limit_mib * 2**20


def test_the_best_row_is_found_wherever_a_null_lies(site):
    orders = list(permutations([1, 2, 3, None]))
    rows = [(n, f"k{key}", v, "") for key, order in enumerate(orders) for n, v in enumerate(order)]
    table = site.table("t", VERSIONS)
    for first in range(0, len(rows), 4):
        append(table, rows[first : first + 4])
    view = built(site, LATEST)
    latest = site.sql(LATEST.replace("k, v, note", "k, v, id, note"))
    assert_same_rows(latest, [(k, v, n, "") for n, k, v, _ in rows if v == 3])
    picks = site.sql("SELECT k, max_by(v, v), min_by(id, v) FROM lake.db.t GROUP BY k")
    assert_same_rows(picks, [(k, 3, n) for n, k, v, _ in rows if v == 1])
    table.delete()
    view.refresh_and_check("delta")


def test_a_window_without_a_key_ignores_a_change_that_is_filtered_out(site):
    table = site.table("t", VERSIONS, [(1, "a", 5, "x")])
    view = built(site, "SELECT id, rank() OVER (ORDER BY v) AS r FROM lake.db.t WHERE v % 2 = 1")
    append(table, [(2, "a", 6, "x")])
    assert view.refresh_and_check("delta").extra["refreshMode"] == "INCREMENTAL"
