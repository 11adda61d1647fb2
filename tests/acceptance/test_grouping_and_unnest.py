"""Grouping sets, UNNEST and the less common aggregates, in queries and in views."""

import statistics
from fractions import Fraction
from random import Random

import pyarrow as pa
import pytest
from harness import columns

from devkit.lake import append, to_arrow
from devkit.oracle import assert_same_rows

SCHEMA = columns(
    id=pa.int32(), a=pa.string(), b=pa.int32(), x=pa.float64(), tags=pa.list_(pa.int32())
)

# Each is a query, or a pair with DuckDB's form of it.
QUERIES = [
    "SELECT a, b, count(*) AS n, sum(x) AS s, max(id) AS m FROM lake.db.t GROUP BY ROLLUP (a, b)",
    "SELECT a, b, grouping(a, b) AS g, count(DISTINCT x) AS n FROM lake.db.t GROUP BY CUBE (a, b) "
    "HAVING grouping(a) = 1 OR count(*) > 2",
    "SELECT a, b, sum(id) FILTER (WHERE x > 0) AS s FROM lake.db.t "
    "GROUP BY GROUPING SETS ((a), (a), (b, a), (), ())",
    "SELECT a, b, id % 2 AS odd, avg(x) AS m FROM lake.db.t GROUP BY a, ROLLUP ((b, id % 2))",
    "SELECT a, b, rank() OVER (PARTITION BY grouping(a, b) ORDER BY count(*)) AS r "
    "FROM lake.db.t GROUP BY ROLLUP (a, b)",
    "SELECT id, tag FROM lake.db.t, unnest(tags) AS u(tag)",
    "SELECT a, tag, count(*) AS n FROM lake.db.t LEFT JOIN unnest(tags) AS u(tag) ON TRUE "
    "GROUP BY ROLLUP (a, tag)",
    "SELECT t.id, o.a FROM lake.db.t t CROSS JOIN unnest(t.tags) u(tag) "
    "JOIN lake.db.t o ON o.id = tag",
    "SELECT id FROM lake.db.t WHERE EXISTS (SELECT 1 FROM unnest(tags) u(tag) WHERE tag > b)",
    "SELECT id, n FROM lake.db.t, generate_series(1, b) g(n)",
    "SELECT a, bool_or(b > 1) AS some, bool_and(x > -9) AS every, var_samp(x) AS v, "
    "stddev_pop(b) AS d FROM lake.db.t GROUP BY a",
    (
        "SELECT a, multi_distinct_count(b) AS n, multi_distinct_sum(x) AS s, median(x) AS m, "
        "array_join(array_agg(b ORDER BY id), '-') AS bs FROM lake.db.t WHERE b >= 0 GROUP BY a",
        "SELECT a, count(DISTINCT b), sum(DISTINCT x), median(x), string_agg(b, '-' ORDER BY id) "
        "FROM lake.db.t WHERE b >= 0 GROUP BY a",
    ),
]


def some_rows(rng, ids):
    def pick(*values):
        return rng.choice([None, *values])

    tags = [[], [1], [2, 2, None], [3, 0, 7]]
    return [(n, pick("p", "q"), pick(0, 1, 2), pick(-9.5, 0.25, 4.0), pick(*tags)) for n in ids]


def forms(query):
    return (query, query) if isinstance(query, str) else query


def test_queries_agree_with_duckdb(site):
    table = site.table("t", SCHEMA)
    for rows in ([], some_rows(Random(1), range(60))):
        if rows:
            append(table, rows)
        for ours, theirs in map(forms, QUERIES):
            assert_same_rows(site.sql(ours), site.expected(theirs), ours)


@pytest.mark.parametrize(
    "queries", [QUERIES[::3], pytest.param(QUERIES, marks=pytest.mark.long)], ids=["some", "all"]
)
def test_views_follow_inserts_updates_and_deletes(site, queries):
    rng = Random(2)
    table = site.table("t", SCHEMA, some_rows(rng, range(20)))
    views = [
        site.view(ours, oracle=theirs, refresh_mode="INCREMENTAL")
        for ours, theirs in map(forms, queries)
    ]
    for view in views:
        view.refresh_and_check("recompute")
    for change in (
        lambda: append(table, some_rows(rng, range(20, 30))),
        lambda: table.overwrite(to_arrow(table, some_rows(rng, range(5))), "id < 8"),
        table.delete,
        lambda: append(table, some_rows(rng, range(4))),
    ):
        change()
        for view in views:
            view.refresh_and_check("delta")


def covariance(xs, ys):
    xs, ys = [*map(Fraction, xs)], [*map(Fraction, ys)]
    mean_x, mean_y = sum(xs) / len(xs), sum(ys) / len(ys)
    return float(sum((x - mean_x) * (y - mean_y) for x, y in zip(xs, ys, strict=True)) / len(xs))


def test_variances_are_rounded_once(site):
    """Python's are computed with fractions. Large means would ruin a sum of rounded squares."""
    rng = Random(3)
    groups = []
    for _ in range(200):
        mean, scale = rng.choice([0, 1e9, -1e14]), 10.0 ** rng.randrange(-140, 150)
        count = rng.randrange(2, 9)
        groups.append([[(mean + rng.gauss()) * scale for _ in range(count)] for _ in "xy"])
    rows = [(k, x, y) for k, pair in enumerate(groups) for x, y in zip(*pair, strict=True)]
    expected = [
        (k, statistics.pvariance(xs), statistics.variance(xs), covariance(xs, ys))
        for k, (xs, ys) in enumerate(groups)
    ]
    table = site.table("t", columns(k=pa.int32(), x=pa.float64(), y=pa.float64()), rows)
    variances = "SELECT k, var_pop(x) AS p, var_samp(x) AS s"
    assert sorted(site.sql(f"{variances}, covar_pop(x, y) FROM lake.db.t GROUP BY k")) == expected

    # Values that come and go leave no trace in a view.
    view = site.view(f"{variances} FROM lake.db.t GROUP BY k", refresh_mode="INCREMENTAL")
    extremes = [1.7e308, -1e200, 5e-324, float("inf"), float("nan")]
    append(table, [(k, extremes[k % 5], None) for k in range(len(groups))])
    view.refresh()
    table.delete("y IS NULL")
    assert view.refresh().strategies == {"delta"}
    assert sorted(view.rows()) == [row[:3] for row in expected]
