"""Views keep bitmaps and sketches by merging what was inserted into what they have stored."""

import random

import duckdb
import pyarrow as pa
import pytest
from harness import PAIRS, Site, built, columns
from pyroaring import BitMap64

from devkit import changes
from devkit.lake import append, data_paths, hidden, open_parquet, read_rows, write_parquet
from devkit.oracle import assert_same_rows
from devkit.runs import timed_refresh
from devkit.server import Server

# For the oracle, each of the three types is a list. Sketches of so few values are exact.
AS_LISTS = """
CREATE MACRO to_bitmap(x) AS CASE WHEN x >= 0 THEN [x] END;
CREATE MACRO bitmap_union(b) AS
    list_sort(list_distinct(flatten(list(b) FILTER (WHERE b IS NOT NULL))));
CREATE MACRO bitmap_count(b) AS coalesce(len(b), 0);
CREATE MACRO bitmap_union_count(b) AS bitmap_count(bitmap_union(b));
CREATE MACRO bitmap_contains(b, x) AS list_contains(b, x);
CREATE MACRO bitmap_and(a, b) AS
    CASE WHEN a IS NOT NULL AND b IS NOT NULL THEN list_sort(list_intersect(a, b)) END;
CREATE MACRO bitmap_to_string(b) AS CASE WHEN b = [] THEN '' ELSE array_to_string(b, ',') END;
CREATE MACRO hll_hash(x) AS [x];
CREATE MACRO hll_union_agg(h) AS bitmap_union_count(h);
CREATE MACRO percentile_approx(x, p) AS quantile_cont(x, p)"""

IDS = "bitmap_union(to_bitmap(x))"
BY_KEY = f"SELECT k, {IDS} AS b FROM t GROUP BY k"
BY_PAIR = f"SELECT k, g, {IDS} AS b FROM t GROUP BY k, g"

# Each is the view of its name, so a later one can read it. A column `b` is a bitmap.
VIEWS = {
    "pairs": BY_PAIR,
    "over_view": "SELECT k, bitmap_union(b) AS b, count(*) AS n FROM pairs GROUP BY k",
    "copied": "SELECT k, b FROM pairs WHERE bitmap_count(b) > 1 UNION ALL SELECT 9, b FROM pairs",
    "counted": "SELECT k + 1 AS j, bitmap_union_count(to_bitmap(x)) AS n, "
    "hll_union_agg(hll_hash(x)) AS h, sum(x) AS s FROM t GROUP BY k",
    "whole": f"SELECT {IDS} AS b, percentile_approx(x, 0.5) AS p FROM t",
    "copies": "SELECT t.k, percentile_approx(t.x, 0.25) AS p FROM t JOIN t u ON t.g = u.g "
    "GROUP BY t.k",
    "mixed": f"SELECT k, {IDS} AS b, max(x) AS high, count(DISTINCT g) AS n FROM t GROUP BY k",
    "beside_median": f"SELECT g, {IDS} AS b, median(x) AS m FROM t GROUP BY g",
    "tested": f"{BY_KEY} HAVING bitmap_count({IDS}) > 3",
    "rolled": f"SELECT k, g, {IDS} AS b FROM t GROUP BY ROLLUP (k, g)",
    "joined": "SELECT p.k, bitmap_and(p.b, q.b) AS b FROM pairs p "
    "LEFT JOIN pairs q ON p.k = q.k + 1 AND p.g = q.g",
    "ranked": "SELECT k, b FROM pairs QUALIFY row_number() OVER "
    "(PARTITION BY k ORDER BY bitmap_count(b), coalesce(g, '')) = 1",
    "shifted": "SELECT k, g, lag(b) OVER (PARTITION BY k ORDER BY coalesce(g, '')) AS b FROM pairs",
    "picked": "SELECT k, max_by(b, coalesce(g, '')) AS b FROM pairs WHERE b IS NOT NULL GROUP BY k",
    "asked": "SELECT k, (SELECT count(*) FROM t WHERE bitmap_contains(p.b, t.x)) AS n FROM pairs p",
}


def create_view(server, name, query, clauses=""):
    server.sql(
        f"CREATE MATERIALIZED VIEW {name} {clauses} REFRESH DEFERRED MANUAL "
        f"PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS {query}"
    )


def refresh(server, name, strategies=("delta",)):
    run, _ = timed_refresh(server, name)
    assert run.strategies <= set(strategies), (name, run.extra)
    return run


def verdicts(server, name):
    return [status for status, _, _ in server.sql(f"CHECK MATERIALIZED VIEW {name}")]


def random_statement(rng):
    def row():
        k, g = rng.choice([1, 2, 3, "NULL"]), rng.choice(["'a'", "'b'", "NULL"])
        return f"({k}, {g}, {rng.choice([*range(-1, 9), 2**40, 'NULL'])})"

    some = f"x % 4 = {rng.randrange(4)} AND k <> {rng.randrange(4)}"
    return rng.choice(
        [f"INSERT INTO t VALUES {', '.join(row() for _ in range(12))}"] * 2
        + [
            f"DELETE FROM t WHERE {some}",
            f"DELETE FROM t WHERE k = {rng.randrange(4)}",
            f"UPDATE t SET g = 'b' WHERE {some}",
            f"UPDATE t SET x = x + 1 WHERE {some}",
        ]
    )


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 12))]
)
def test_views_follow_random_changes(server, seed):
    rng = random.Random(seed)
    oracle = duckdb.connect(config={"threads": 1})
    oracle.execute(AS_LISTS)

    def run(statement):
        server.sql(statement)
        oracle.execute(statement)

    def compare(strategy):
        for name in VIEWS:
            refresh(server, name, [strategy])
            names = [row[0] for row in oracle.execute(f"DESCRIBE {name}").fetchall()]
            shown = ", ".join("bitmap_to_string(b)" if n == "b" else n for n in names)
            query = f"SELECT {shown} FROM {name}"
            assert_same_rows(server.sql(query), oracle.execute(query).fetchall(), name)

    server.sql("CREATE DATABASE d")
    server.sql("USE d")
    run("CREATE TABLE t (k INT, g VARCHAR(9), x BIGINT)")
    if seed % 2 == 0:
        run("INSERT INTO t VALUES (1, 'a', 1), (1, 'a', 1), (1, 'b', 2), (2, NULL, NULL)")
    for name, query in VIEWS.items():
        create_view(server, name, query)
        oracle.execute(f"CREATE VIEW {name} AS {query}")
    compare("recompute")
    for turn in range(8 if seed else 3):
        for _ in range(turn % 3 + 1):
            run(random_statement(rng))
        compare("delta")
    for name in VIEWS:
        assert verdicts(server, name) == ["OK"], name
    run("DELETE FROM t WHERE true")
    compare("delta")


LAKE_IDS = f"SELECT k, {IDS} AS b FROM lake.db.t GROUP BY k"


def sets_of(view):
    """As another engine reads them."""
    return {k: set(BitMap64.deserialize(b)) for k, b in read_rows(view.iceberg())}


def test_inserts_read_no_old_source_file_and_no_other_bitmap(site):
    table, view = built(site, [(1, 1), (1, 2)], LAKE_IDS)
    first = data_paths(view.iceberg())
    append(table, [(2, 2)])
    view.refresh()

    # The first file keeps its narrow columns, but its bitmap can no longer be decoded.
    [path] = first
    whole = path.read_bytes()
    chunk = open_parquet(path).metadata.row_group(0).column(1)
    start, size = (
        chunk.dictionary_page_offset or chunk.data_page_offset,
        chunk.total_compressed_size,
    )
    path.write_bytes(whole[:start] + b"\xff" * size + whole[start + size :])
    old = data_paths(table)
    append(table, [(2, 2), (2, 2**40), (3, 5)])
    with hidden(old):
        run = refresh(site.server, view.name)
    path.write_bytes(whole)

    assert (run.extra["refreshMode"], run.extra["sourceRowsRead"]) == ("INCREMENTAL", 3)
    assert sets_of(view) == {1: {1, 2}, 2: {2, 2**40}, 3: {5}}


def test_a_delete_recomputes_only_its_group(site):
    table, view = built(site, [(1, 1), (1, 2), (2, 1), (2, 3)], LAKE_IDS, partition_by=["k"])
    other = {path for path in data_paths(table) if "k=1" in str(path)}
    changes.delete_positions(table, changes.where("x", 3), "partition")
    with hidden(other):
        refresh(site.server, view.name)
    assert other
    assert sets_of(view) == {1: {1, 2}, 2: {1}}


def test_a_row_that_came_and_went_around_a_compaction_leaves_no_id(site):
    table, view = built(site, [(1, 1)], LAKE_IDS)
    append(table, [(1, 2), (1, 3)])
    changes.compact(table)
    changes.delete_positions(table, changes.where("x", 2))
    refresh(site.server, view.name)
    assert sets_of(view) == {1: {1, 3}}


def test_a_bitmap_that_only_grew_is_merged_into_a_view_over_it(site):
    table = site.table("t", PAIRS, [(k, k) for k in range(4)])
    parts = site.view(LAKE_IDS, "k")
    total = site.view(
        f"SELECT bitmap_union_count(b) AS n FROM {parts.name}", refresh_mode="INCREMENTAL"
    )
    total.refresh("CASCADE")
    append(table, [(1, 7), (1, 2)])
    parts.refresh()
    run = refresh(site.server, total.name)
    assert (run.extra["refreshMode"], run.extra["sourceRowsRead"]) == ("INCREMENTAL", 2)
    assert total.rows() == [(5,)]


def test_a_bitmap_that_is_shown_is_stored_once(site):
    query = f"SELECT k, bitmap_union_count(to_bitmap(x)) AS n, {IDS} AS b FROM lake.db.t GROUP BY k"
    _, view = built(site, [(1, 1)], query)
    [path] = data_paths(view.iceberg())
    assert [f.name for f in open_parquet(path).schema_arrow if f.type == "binary"] == ["b"]
    assert "stored unions" in str(site.sql(f"EXPLAIN REFRESH MATERIALIZED VIEW {view.name}"))


@pytest.mark.uncached
@pytest.mark.usefixtures("uncut")
def test_check_finds_another_bitmap(site):
    _, view = built(site, [(1, 1), (2, 2)], LAKE_IDS)
    [path] = data_paths(view.iceberg())
    data = open_parquet(path).read()
    write_parquet(data.set_column(1, data.field(1), data["b"].take([0, 0])), path)
    found = site.sql(f"CHECK MATERIALIZED VIEW {view.name}")
    assert sorted(status for status, _, _ in found) == ["DIFFERENT", "EXTRA", "MISSING"]
    assert "b = BITMAP of " in found[1][2]


def test_check_does_not_fault_a_large_percentile_for_its_order(site):
    rng = random.Random(0)
    query = "SELECT k, percentile_union(percentile_hash(x)) AS p FROM lake.db.t GROUP BY k"
    table, view = built(site, [(1, x) for x in rng.sample(range(0, 40_000, 2), 20_000)], query)
    append(table, [(1, x) for x in range(1, 40_000, 2)])
    refresh(site.server, view.name)
    [(median,)] = site.sql(f"SELECT percentile_approx_raw(p, 0.5) FROM {view.name}")
    assert median == pytest.approx(20_000, abs=100)
    verdict, skipped = site.sql(f"CHECK MATERIALIZED VIEW {view.name}")
    assert verdict[:2] == ("INCOMPLETE", 1)
    assert "the values of p rest on approximate percentiles" in skipped[2]


def test_each_unit_may_run_out_of_memory(site):
    model = {k: {k, 100} for k in range(20)}
    table, view = built(site, [(k, x) for k, ids in model.items() for x in ids], LAKE_IDS)
    for unit in range(11):
        append(table, [(k, 200 + unit) for k in model if k != unit])
        changes.delete_positions(table, changes.where("x", unit))
        model = {k: ids - {k} if k == unit else ids | {200 + unit} for k, ids in model.items()}
        site.server.arm("work.unit", f"out_of_memory {unit} 1")
        refresh(site.server, view.name)
        site.server.disarm("work.unit")
        assert sets_of(view) == model


LIMIT_MIB = 300


@pytest.fixture
def small_site(tmp_path, lake):
    with Server(tmp_path / "data", memory_limit=f"{LIMIT_MIB}MB") as server:
        yield Site(server, lake)
        assert server.peak_resident_bytes() <= LIMIT_MIB * 2**20


@pytest.mark.parametrize("groups", [90, pytest.param(700, marks=pytest.mark.long)])
def test_groups_of_a_megabyte_stay_within_the_limit(small_site, groups):
    site = small_site
    rng = random.Random(0)
    large = BitMap64(rng.randrange(2**24) for _ in range(500_000))

    def ids(*values):
        return BitMap64(2**30 + value for value in values)

    table = site.table("t", columns(k=pa.int32(), x=pa.int32(), b=pa.binary()))
    for first in range(0, groups, 50):
        keys = range(first, min(first + 50, groups))
        append(table, [(k, 0, (large | ids(k)).serialize()) for k in keys])
    view = site.view(
        "SELECT k, bitmap_union(CAST(b AS BITMAP)) AS b FROM lake.db.t GROUP BY k",
        refresh_mode="INCREMENTAL",
    )
    view.refresh()
    append(table, [(k, k + 1, ids(k, 1000 + k).serialize()) for k in range(groups)])
    refresh(site.server, view.name)
    changes.delete_positions(table, changes.where("x", 4))
    refresh(site.server, view.name)

    found = site.sql(f"SELECT k, bitmap_count(b), bitmap_max(b) FROM {view.name}")
    expected = {k: (k, len(large) + 2, 2**30 + 1000 + k) for k in range(groups)}
    expected[3] = (3, len(large) + 1, 2**30 + 3)
    assert_same_rows([tuple(map(int, row)) for row in found], expected.values())


@pytest.mark.long
def test_millions_of_small_groups_stay_within_the_limit(small_site):
    server, groups = small_site.server, 2_000_000

    server.sql("USE mv")
    server.sql("CREATE TABLE t (k INT, x BIGINT)")
    for i in range(6):
        server.sql(
            f"INSERT INTO t SELECT n, n * 6 + {i} FROM TABLE(generate_series(0, {groups - 1})) s(n)"
        )
    create_view(server, "v", BY_KEY)
    refresh(server, "v", ["recompute"])

    server.sql(f"INSERT INTO t SELECT k, x + {2**33} FROM t WHERE x % 6 = 0")
    server.sql("DELETE FROM t WHERE k < 1000 AND x % 6 = 1")
    refresh(server, "v")
    sizes = dict(server.sql("SELECT bitmap_count(b), count(*) FROM v GROUP BY 1"))
    assert sizes == {7: groups - 1000, 6: 1000}
    assert verdicts(server, "v") == ["OK"]
