"""Every kind of aggregate is kept by delta, and reads old rows only where it must."""

import math
import random
import statistics
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness import PAIRS, Site, built, columns, delta_gives
from pyiceberg.types import DoubleType, LongType

from devkit import changes
from devkit.lake import append, data_paths, hidden
from devkit.oracle import assert_same_rows
from devkit.server import Server

MIXED = columns(
    id=pa.int32(),
    k=pa.int32(),
    x=pa.int64(),
    f=pa.float64(),
    d=pa.decimal128(20, 3),
    s=pa.string(),
    day=pa.date32(),
    ts=pa.timestamp("us"),
    b=pa.bool_(),
)
FLOATS = columns(k=pa.int32(), x=pa.float64())
RANGES = "SELECT k, min(x) AS low, max(x) AS high FROM lake.db.t GROUP BY k"

# Each call, and DuckDB's spelling where that differs.
COUNTERS = {
    "count(*)": None,
    "count(s)": None,
    "count_if(b)": "count(*) FILTER (WHERE b)",
    "count(*) FILTER (WHERE x > 3)": None,
    "sum(x)": None,
    "sum(d) FILTER (WHERE b)": None,
    "sum(f)": None,
    "avg(x)": None,
    "avg(f) FILTER (WHERE NOT b)": None,
    "var_pop(f)": None,
    "var_samp(x)": None,
    "stddev_pop(x) FILTER (WHERE b)": None,
    "stddev_samp(f)": None,
}
EXTREMES = {
    "min(x)": None,
    "max(x) + 1": None,
    "max(f)": None,
    "min(d)": None,
    "max(s)": None,
    "min(s) FILTER (WHERE b)": None,
    "min(day)": None,
    "max(ts)": None,
    "CAST(max(b) AS INT)": None,
    "min_by(s, id)": "arg_min_null(s, id)",
    "max_by(d, id) FILTER (WHERE b)": "arg_max_null(d, id) FILTER (WHERE b)",
}
RECOMPUTED = {
    "percentile_cont(f, 0.25)": "quantile_cont(f, 0.25)",
    "median(x) FILTER (WHERE b)": None,
    "group_concat(s ORDER BY id SEPARATOR '/')": "string_agg(s, '/' ORDER BY id)",
    "array_length(array_agg(x))": "count(*)",
}
DISTINCT = {
    "count(DISTINCT x, s)": "count(DISTINCT (x, s)) FILTER (WHERE x IS NOT NULL AND s IS NOT NULL)",
    "sum(DISTINCT f)": None,
    "max(DISTINCT x)": None,
    "group_concat(DISTINCT s ORDER BY s SEPARATOR '/')": "string_agg(DISTINCT s, '/' ORDER BY s)",
}
EVERYTHING = COUNTERS | EXTREMES | RECOMPUTED


def mixed_rows(rng, ids):
    def pick(*values):
        return rng.choice([None, *values])

    return [
        (
            id,
            pick(*range(5)),
            pick(*range(-2, 8)),
            pick(-1.5, 0.25, 2.0, 1024.5),
            pick(*(Decimal(n) / 8 for n in (-9, 1, 10**17))),
            pick("", "a", "B", "é", "z" * 40),
            pick(date(1969, 12, 31), date(2026, 5, 1)),
            pick(*(datetime(2026, 5, 1) + timedelta(microseconds=n) for n in range(4))),
            pick(True, False),
        )
        for id in ids
    ]


def view_of(site, calls, keys, **options):
    def query(terms):
        items = ", ".join([*keys, *(f"{term} AS a{n}" for n, term in enumerate(terms))])
        return f"SELECT {items} FROM lake.db.t" + (f" GROUP BY {', '.join(keys)}" if keys else "")

    oracle = query(other or call for call, other in calls.items())
    return site.view(query(calls), oracle=oracle, refresh_mode="INCREMENTAL", **options)


def delete(table, *values, append=()):
    changes.delete_positions(table, changes.where("x", *values), append=append)


# The calls, the keys and the partition column of each view.
SOME_VIEWS = [(COUNTERS | EXTREMES, ["k", "day"], "day"), (EVERYTHING, ["k"], None)]
MORE_VIEWS = [
    (COUNTERS, ["k"], None),
    (EXTREMES, ["k"], None),
    (EXTREMES, [], None),
    (EVERYTHING, ["k", "day"], "k"),
    ({call: other for call, other in EVERYTHING.items() if "array_agg" not in call}, [], None),
    (DISTINCT, ["k"], None),
    ({}, ["k", "s"], None),
]


@pytest.mark.parametrize("shapes", [SOME_VIEWS, pytest.param(MORE_VIEWS, marks=pytest.mark.long)])
def test_every_aggregate_under_inserts_updates_and_deletes(site, shapes):
    rng = random.Random(1)
    table = site.table("t", MIXED, mixed_rows(rng, range(40)))
    views = [view_of(site, calls, keys, partition_by=by) for calls, keys, by in shapes]

    def refresh_all(strategy):
        for view in views:
            run = view.refresh()
            view.check()
            assert strategy in run.strategies, run.extra
            assert strategy == "recompute" or run.strategies == {"delta"}, run.extra

    def replace(ids, rows):
        changes.delete_positions(table, changes.where("id", *ids), append=rows)
        refresh_all("delta")

    refresh_all("recompute")
    append(table, mixed_rows(rng, range(40, 50)))
    refresh_all("delta")
    replace(range(0, 50, 3), mixed_rows(rng, range(0, 50, 3)))
    replace(range(10, 45), [])
    replace(range(50), [])
    append(table, mixed_rows(rng, range(20)))
    refresh_all("delta")
    views[0].check_iceberg()


def test_inserts_read_no_old_file(site):
    table, view = built(site, [(1, 5), (1, 9), (2, None), (3, None)], RANGES)
    with hidden(data_paths(table)):
        append(table, [(1, 7), (1, 2), (2, 7), (3, None), (4, 1)])
        run = delta_gives(view, [(1, 2, 9), (2, 7, 7), (3, None, None), (4, 1, 1)])
    assert (run.extra["refreshMode"], run.extra["sourceRowsRead"]) == ("INCREMENTAL", 5)
    append(table, [(2, None)])
    delta_gives(view, [(1, 2, 9), (2, 7, 7), (3, None, None), (4, 1, 1)])


def test_retractions_that_leave_the_extremes_known_read_no_other_file(site):
    table, view = built(site, [(1, 1), (1, 9), (2, None), (3, 30), (4, None)], RANGES)
    others = data_paths(table)
    append(table, [(1, 5), (2, 20), (3, 25), (4, 40), (5, 50)])
    view.refresh()
    # In turn: no extreme; the last value; bettered at once; the only value, updated; the last row.
    delete(table, 5, 20, 25, 40, 50, append=[(3, 24), (4, 41)])
    with hidden(others):
        run = delta_gives(view, [(1, 1, 9), (2, None, None), (3, 24, 30), (4, 41, 41)])
    assert (run.extra["refreshMode"], run.extra["sourceRowsRead"]) == ("INCREMENTAL", 7)


@pytest.mark.parametrize("call", ["min(x)", "median(x)"])
def test_rewritten_files_and_passing_rows_recompute_nothing(site, call):
    query = f"SELECT k, {call} AS a FROM lake.db.t GROUP BY k"
    table, view = built(site, [(1, 7), (1, 8)], query)
    others = data_paths(table)
    append(table, [(1, 5), (2, 6)])
    view.refresh()
    rows, files = [row for row in view.rows() if row[0] == 1], data_paths(view.iceberg())
    append(table, [(1, 1)])
    delete(table, 1)
    table.delete("x = 6")  # Writes the 5 to a new file.
    with hidden(others):
        delta_gives(view, rows)
    assert data_paths(view.iceberg()) <= files


def test_a_retracted_extreme_recomputes_only_its_group(site):
    table, view = built(site, [(1, 1), (1, 3), (2, 10), (2, 20)], RANGES, partition_by=["k"])
    other_group = {path for path in data_paths(table) if "k=2" in str(path)}
    append(table, [(1, 1), (1, 4)])
    view.refresh()
    delete(table, 1)
    with hidden(other_group):
        run = delta_gives(view, [(1, 3, 4), (2, 10, 20)])
    assert other_group
    assert run.extra["refreshMode"] == "INCREMENTAL"


def test_an_extreme_stays_while_a_copy_of_it_does(site):
    schema = columns(k=pa.int32(), x=pa.int64(), id=pa.int32())
    table, view = built(site, [(None, 1, 1), (None, 1, 2), (None, 3, 3)], RANGES, schema)
    for id, low in [(1, 1), (2, 3)]:
        changes.delete_positions(table, changes.where("id", id))
        delta_gives(view, [(None, low, 3)])


def test_recomputing_without_groups_says_that_it_read_everything(site):
    table, view = built(site, [(1, 1), (1, 2), (1, 3)], "SELECT min(x) AS low FROM lake.db.t")
    delete(table, 2)
    delta_gives(view, [(1,)])
    delete(table, 1)
    delta_gives(view, [(3,)], "FULL")


@pytest.mark.parametrize("keys", ["GROUP BY k", ""])
def test_a_row_that_comes_out_the_same_is_not_rewritten(site, keys):
    query = f"SELECT min(x) AS low, count(*) AS n FROM lake.db.t {keys}"
    table, view = built(site, [(1, 1), (1, 5)], query)
    files = data_paths(view.iceberg())
    delete(table, 5, append=[(1, 6)])
    delta_gives(view, [(1, 2)])
    assert data_paths(view.iceberg()) == files


@pytest.mark.parametrize("intruder", [math.nan, math.inf, 1e150])
def test_variance_and_extremes_recover_when_a_wild_value_goes(site, intruder):
    values = [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.4]
    query = (
        "SELECT k, sum(x) AS s, var_pop(x) AS v, stddev_samp(x) AS d, max(x) AS high "
        "FROM lake.db.t GROUP BY k"
    )
    rows = [(1, x) for x in values] + [(2, 0.1)] * 3 + [(3, 0.1)]
    table, view = built(site, rows, query, FLOATS)
    before = sorted(view.rows())
    append(table, [(k, intruder) for k in (1, 2, 3)])
    delta_gives(view, site.sql(query))
    delete(table, intruder)
    first = (math.fsum(values), statistics.pvariance(values), statistics.stdev(values), values[2])
    delta_gives(
        view, [(1, *first), (2, math.fsum([0.1] * 3), 0.0, 0.0, 0.1), (3, 0.1, 0.0, None, 0.1)]
    )
    assert sorted(view.rows()) == before == sorted(site.sql(query))


def test_extremes_without_groups_are_not_taken_from_file_bounds(site):
    # Bounds leave out NaN, and cut long text short.
    query = "SELECT CAST(max(x) AS STRING) AS high, max(s) AS s FROM lake.db.t"
    rows = [(1.0, "z" * 5000), (math.nan, "a"), (0.5, "z" * 5001)]
    table, view = built(site, rows, query, columns(x=pa.float64(), s=pa.string()))
    [(high, text)] = view.rows()
    assert (high.lower(), text) == ("nan", "z" * 5001)
    delete(table, 0.5)
    delta_gives(view, [(high, "z" * 5000)], "FULL")


def test_weights_from_a_join_count_as_copies(site):
    table = site.table("t", PAIRS, [(1, 2), (1, 2), (1, 7), (2, 3)])
    other = site.table("u", PAIRS, [(1, 0)] * 3 + [(2, 1)])
    view = site.view(
        "SELECT t.k, count(*) AS n, sum(t.x) AS s, var_samp(t.x) AS v, min(t.x) AS low, "
        "median(t.x) AS m FROM lake.db.t t JOIN lake.db.u u ON t.k = u.k GROUP BY t.k",
        refresh_mode="INCREMENTAL",
    )
    view.refresh_and_check("recompute")
    append(table, [(1, 9), (1, 9), (2, 1)])
    append(other, [(2, 1), (2, 1)])
    view.refresh_and_check("delta")
    delete(table, 2, 1)
    view.refresh_and_check("delta")


def test_large_integers_keep_every_digit(site):
    wide = "CAST(x AS LARGEINT) * 1000000000000"
    calls = [f"{call}({wide} + 1)" for call in ("sum", "min", "max")]
    calls += [f"max_by({wide} + 1, x)", f"percentile_disc({wide} + 1, 0)"]
    items = ", ".join(f"{call} AS a{n}" for n, call in enumerate(calls))
    query = f"SELECT {wide} * 0 + k AS k, {items} FROM lake.db.t GROUP BY 1"
    big = 2**62
    table, view = built(site, [(1, big), (1, big + 1), (1, big + 2)], query)
    delete(table, big, append=[(1, big + 3)])
    low, middle, high = ((big + n) * 10**12 + 1 for n in (1, 2, 3))
    delta_gives(view, [(1, low + middle + high, low, high, high, low)])


def test_nested_keys_and_values(site):
    tags = pa.list_(pa.string())
    schema = columns(k=tags, x=pa.int64(), m=pa.map_(pa.string(), pa.int32()))
    query = (
        "SELECT k, min(x) AS low, max_by(m, x) AS top, array_agg(x ORDER BY x) AS xs "
        "FROM lake.db.t GROUP BY k"
    )
    rows = [(["a", None], 1, [("p", 1)]), (["a", None], 2, [("q", 2), ("p", None)]), ([], 3, None)]
    table, view = built(site, rows + [(None, 4, [])], query, schema)
    append(table, [(["a", None], 5, [("r", 5)]), (None, 0, [("s", 0)])])
    view.refresh()
    delete(table, 1, 5)
    expected = [
        ('["a",null]', 2, '{"p":null,"q":2}', "[2]"),
        ("[]", 3, None, "[3]"),
        (None, 0, "{}", "[0,4]"),
    ]
    delta_gives(view, expected)


def test_decimal_results_equal_the_querys_to_the_last_digit(site):
    query = "SELECT k, sum(x) AS s, avg(x) AS a, var_samp(x) AS v FROM lake.db.t GROUP BY k"
    big, tiny = Decimal(10**20), Decimal("0.0000000001")
    schema = columns(k=pa.int32(), x=pa.decimal128(38, 10))
    table, view = built(site, [(1, big), (1, tiny), (2, tiny), (2, big + 1)], query, schema)
    delete(table, big + 1, append=[(1, Decimal(1)), (2, Decimal(1))])
    delta_gives(view, site.sql(query))
    assert sorted(view.rows()) == sorted(site.sql(query))
    assert sorted(view.rows())[0][1] == Decimal("100000000000000000001.0000000001")


def test_hidden_extremes_survive_compaction(site):
    query = "SELECT k, min_by(-x, x) AS a, max(x) + 1 AS b FROM lake.db.t GROUP BY k"
    table, view = built(site, [(0, 5), (None, None)], query)
    for k in range(1, 20):
        append(table, [(k, 5)])
        view.refresh()
    assert len(data_paths(view.iceberg())) < 16
    with hidden(data_paths(table)):
        append(table, [(0, 6), (1, 4), (None, None)])
        rest = [(k, -5, 6) for k in range(2, 20)]
        delta_gives(view, [(None, None, None), (0, -5, 7), (1, -4, 6), *rest])


def test_extremes_follow_columns_that_widen(site):
    schema = columns(k=pa.int32(), x=pa.int32(), f=pa.float32())
    query = "SELECT k, min(x) AS low, max(x) + 0 AS high, max(f) AS f FROM lake.db.t GROUP BY k"
    table, view = built(site, [(1, 1, 0.5), (1, 2, 1.5)], query, schema)
    with table.update_schema() as update:
        update.update_column("x", LongType()).update_column("f", DoubleType())
    append(table, [(1, 2**40, 2.1)])
    view.refresh()
    view.check()
    delete(table, 1)
    delta_gives(view, [(1, 2, 2**40, 2.1)])


@pytest.mark.parametrize(
    ("rows", "limit_mib", "calls"),
    [
        (500_000, 300, "min(x), max(x), count(*), var_pop(x % 8)"),
        (500_000, 300, "median(x), max(CAST(x AS LARGEINT) + 9007199254740993)"),
        pytest.param(
            30_000_000, 1024, "min(x), max(x), count(*), var_pop(x % 8)", marks=pytest.mark.long
        ),
        pytest.param(20_000_000, 1024, "median(x), min(x)", marks=pytest.mark.long),
    ],
)
def test_one_key_holds_half_of_the_rows(tmp_path, lake, rows, limit_mib, calls):
    terms = ", ".join(f"{call} AS a{n}" for n, call in enumerate(calls.split(", ")))
    query = f"SELECT k, {terms} FROM lake.db.t GROUP BY k"

    def add(first, count):
        x = pa.array(range(first, first + count), pa.int64())
        is_hot = pc.equal(pc.bit_wise_and(x, 1), 0)
        k = pc.if_else(is_hot, -1, pc.divide(x, 8)).cast(pa.int32())
        table.append(pa.table([k, x], schema=table.schema().as_arrow()))

    def refresh_and_check(strategy):
        assert view.refresh().strategies == {strategy}
        assert server.peak_resident_bytes() <= limit_mib * 2**20
        count = len(calls.split(", "))
        sums = ", ".join(f"sum(CAST(round(a{n} * 8) AS DECIMAL(38, 0)))" for n in range(count))
        totals = f"SELECT count(*), {sums} FROM {{}} GROUP BY k % 5"
        expected = site.expected(totals.format(f"({query.replace('LARGEINT', 'HUGEINT')})"))
        assert_same_rows(site.sql(totals.format(view.name)), expected)

    with Server(tmp_path / "data", memory_limit=f"{limit_mib}MB") as server:
        site = Site(server, lake)
        table = site.table("t", PAIRS)
        add(0, rows)
        view = site.view(query, refresh_mode="INCREMENTAL")
        refresh_and_check("recompute")
        add(rows, rows // 10)
        # Every group loses its least value.
        changes.delete_positions(table, changes.where("x", 0, *range(1, rows, 8)))
        refresh_and_check("delta")
