"""Views with subqueries of each shape, kept by deltas while both tables change."""

import random

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit.lake import append

SCHEMA = columns(k=pa.int32(), x=pa.int32())
WITH = "WITH t AS (SELECT * FROM lake.db.t), u AS (SELECT * FROM lake.db.u) "


def where(condition):
    return f"SELECT k, x FROM t WHERE {condition}"


def value(expression):
    return f"SELECT k, x, {expression} AS v FROM t"


def row_in(correlation="true"):
    """DuckDB's own IN for rows is NULL too often."""
    equal = "(u.k = t.k AND u.x = t.x)"
    some = f"EXISTS (FROM u WHERE {correlation} AND {equal} IS {{}})".format
    return f"(CASE WHEN {some('TRUE')} THEN true WHEN NOT {some('NULL')} THEN false END)"


def joined_by_exists(kind):
    select = "SELECT t.k, t.x, u.x AS y FROM"
    return (
        f"{select} t {kind} JOIN u ON EXISTS (SELECT 1 FROM u w WHERE w.k = t.k AND w.x = u.x)",
        f"{select} (SELECT *, (SELECT list(x) FROM u w WHERE w.k = t.k) AS xs FROM t) t "
        f"{kind} JOIN u ON u.x IS NOT NULL AND list_contains(xs, u.x)",
    )


def joined(kind):
    """A subquery that needs both inputs, which DuckDB cannot put in an outer join."""
    total = "coalesce(t.x, 1) + coalesce(u.x, 2)"
    select = "SELECT t.k, t.x, u.x AS y FROM"
    return (
        f"{select} t {kind} JOIN u ON {total} IN (SELECT x FROM u WHERE k <> 0)",
        f"{select} (SELECT *, (SELECT list(x) FROM u WHERE k <> 0) AS xs FROM t) t "
        f"{kind} JOIN u ON list_contains(xs, {total})",
    )


# A pair has the form for DuckDB second.
QUICK = [
    where("EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND u.x <> t.x)"),
    where("x NOT IN (SELECT x FROM u WHERE u.k = t.k)"),
    value("x NOT IN (SELECT x FROM u WHERE k = 1)"),
    value("(SELECT count(*) + 1 FROM u WHERE u.k = t.k HAVING count(*) <> 1)"),
    value("(SELECT count(x) FROM u WHERE u.k < t.k)"),
    value("(SELECT x FROM u WHERE u.k = t.k ORDER BY x DESC LIMIT 1)"),
]
MORE = [
    where("NOT EXISTS (SELECT 1 FROM u WHERE k = 2 AND x = 1)"),
    where("x NOT IN (SELECT x FROM u WHERE u.k > t.k)"),
    where("2 IN (SELECT x FROM u WHERE k = 1)"),
    where("x < (SELECT avg(x) FROM u WHERE u.k = t.k)"),
    where("x = (SELECT max(x) FROM t)"),
    where("x IN (SELECT max(x) FROM u WHERE u.k = t.k HAVING count(*) > 1)"),
    where("EXISTS (SELECT count(*) FROM u WHERE u.k = t.k HAVING count(*) = 0)"),
    where("EXISTS (SELECT 1 FROM u WHERE u.k = t.k LIMIT 1 OFFSET 1)"),
    where("EXISTS (SELECT 1 FROM u, u w WHERE u.k = t.k AND w.k = t.k AND u.x < w.x)"),
    where("(SELECT min(x) FROM u WHERE u.k = t.k) IN (SELECT k FROM u WHERE u.x >= t.x)"),
    where("x IN (SELECT x FROM u WHERE u.k = t.k ORDER BY x LIMIT 2)"),
    where("x IN (SELECT rank() OVER (ORDER BY x) FROM u WHERE u.k <= t.k)"),
    where("x IN (SELECT x FROM u WHERE u.k = t.k EXCEPT SELECT k FROM u WHERE u.x > t.k)"),
    where("x IN (SELECT x FROM u WHERE u.k = t.k INTERSECT SELECT k FROM u)"),
    where(
        "EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND "
        "NOT EXISTS (SELECT 1 FROM u w WHERE w.k = u.x AND w.x = t.x))"
    ),
    (where("(k, x) NOT IN (SELECT k, x FROM u WHERE k < 2)"), where(f"NOT {row_in('u.k < 2')}")),
    value("CASE WHEN EXISTS (SELECT 1 FROM u WHERE u.x > t.x) THEN k END"),
    value("(SELECT t.k + t.x)"),
    value("(SELECT sum(u.x * t.x) FROM u WHERE u.k = t.k)"),
    value("(SELECT count(DISTINCT x) FROM u WHERE t.x > 1)"),
    value("(SELECT sum(x) FROM u WHERE u.k = t.k GROUP BY u.k)"),
    value("(SELECT max(n) FROM (SELECT count(*) AS n FROM u WHERE u.k = t.k) q)"),
    value(
        "(SELECT count(*) FROM (SELECT x FROM u WHERE k = t.k UNION ALL SELECT t.x) q WHERE x > 0)"
    ),
    value("(SELECT sum((SELECT count(*) FROM u w WHERE w.k = u.x AND w.x <> t.x)) FROM u)"),
    (
        value("(SELECT count(w.k) FROM u LEFT JOIN u w ON w.k = u.x AND w.x = t.x)"),
        value("(SELECT count(*) FROM u JOIN u w ON w.k = u.x WHERE w.x = t.x)"),
    ),
    (
        value(
            "(SELECT count(*) FROM (SELECT DISTINCT x FROM u WHERE k = t.k) a "
            "FULL JOIN (SELECT DISTINCT x FROM u WHERE k > t.x) b ON a.x <=> b.x)"
        ),
        value("(SELECT count(DISTINCT coalesce(x, -1)) FROM u WHERE k = t.k OR k > t.x)"),
    ),
    (
        value("(SELECT sum(e) FROM unnest([t.k, t.x, 1]) AS q(e) WHERE e > 0)"),
        value("coalesce(k, 0) + coalesce(x, 0) + 1"),
    ),
    "SELECT k, sum((SELECT max(x) FROM u WHERE u.k = t.x)) AS s FROM t GROUP BY k",
    "SELECT k FROM t GROUP BY k HAVING sum(x) > (SELECT count(*) FROM u WHERE u.k = t.k)",
    "SELECT k, x FROM t ORDER BY (SELECT count(*) FROM u WHERE u.k = t.k), k, x LIMIT 3",
    "SELECT t.k, u.x FROM t JOIN u ON t.k = u.k AND t.x + u.x IN (SELECT x FROM u)",
    (
        "SELECT t.k, u.x FROM t LEFT JOIN u ON t.k = u.k AND u.x IN (SELECT x FROM t)",
        "SELECT t.k, u.x FROM t LEFT JOIN (FROM u WHERE x IN (SELECT x FROM t)) u ON t.k = u.k",
    ),
    where("k = 1 OR x IN (SELECT x FROM u)"),
    (value("(k, x) IN (SELECT k, x FROM u)"), value(row_in())),
    joined("FULL"),
    joined("LEFT"),
    joined("RIGHT"),
    joined_by_exists("LEFT"),
    joined_by_exists("FULL"),
]


def random_rows(rng, count):
    return [tuple(rng.choice([0, 1, 2, 3, 0, 1, 2, None]) for _ in "kx") for _ in range(count)]


def follow(site, queries, rounds):
    rng = random.Random(5)
    tables = [site.table(name, SCHEMA, random_rows(rng, 6)) for name in "tu"]
    pairs = [query if isinstance(query, tuple) else (query, query) for query in queries]
    views = [
        site.view(WITH + query, oracle=WITH + oracle, refresh_mode="INCREMENTAL")
        for query, oracle in pairs
    ]
    for view in views:
        view.refresh_and_check("recompute")
    for step in range(rounds):
        for table in tables:
            append(table, random_rows(rng, 4))
            table.delete(f"{rng.choice('kx')} = {rng.randrange(4)}")
        if step % 3 == 1:
            tables[1].delete("k IS NULL OR x IS NULL")
        if step % 6 == 2:
            tables[1].delete()
        for view in views:
            view.refresh_and_check("delta")


def test_each_kind_of_subquery(site):
    follow(site, QUICK, rounds=3)


@pytest.mark.long
def test_subqueries_in_and_over_each_operator(site):
    follow(site, QUICK + MORE, rounds=6)


@pytest.mark.parametrize(
    "query",
    [
        where("x >= (SELECT x FROM u WHERE u.k = t.k)"),
        value("(SELECT (SELECT x FROM u w WHERE w.k = u.k) FROM u WHERE u.k = t.k AND u.x = 1)"),
    ],
)
def test_several_rows_fail_only_for_an_outer_row_that_asks(site, query):
    outer = site.table("t", SCHEMA, [(1, 1)])
    inner = site.table("u", SCHEMA, [(1, 1), (2, 1), (2, 2)])
    view = site.view(WITH + query, refresh_mode="INCREMENTAL")
    view.refresh()
    append(inner, [(3, 1), (3, 2)])
    assert view.refresh().strategies == {"delta"}
    rows = view.rows()
    assert [row[:2] for row in rows] == [(1, 1)]
    append(outer, [(2, 1)])
    with refused("More than one row"):
        view.refresh()
    assert view.rows() == rows
    inner.delete("x = 2")
    view.refresh_and_check("delta")
