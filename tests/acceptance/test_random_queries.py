"""Seeded random queries over Iceberg tables give DuckDB's answers."""

import random

import pytest
from random_changes import ORDERS, random_orders

from devkit import changes
from devkit.lake import append

A, B = "lake.db.a", "lake.db.b"


def condition(rng, alias, depth=2):
    if depth and rng.random() < 0.5:
        left, right = condition(rng, alias, depth - 1), condition(rng, alias, depth - 1)
        return rng.choice([f"({left} AND {right})", f"({left} OR {right})", f"(NOT {left})"])
    compare = rng.choice(["=", "<>", "<", "<=", ">", ">="])
    negate = rng.choice(["", "NOT "])
    leaf = rng.choice(
        [
            f"region {compare} '{rng.choice(['north', 'south', 'p'])}'",
            f"region {negate}IN ('north', 'it''s east')",
            f"region {negate}LIKE '{rng.choice(['no%', '%th', '_o%'])}'",
            f"placed {compare} '{rng.choice(['2026-02-28', '2026-03-01 01:00:00'])}'",
            f"item {compare} {rng.randrange(6)}",
            f"item {negate}IN (1, {rng.choice(['4', 'NULL'])})",
            f"quantity {negate}BETWEEN {rng.randint(-5, 0)} AND {rng.randint(0, 5)}",
            f"price {compare} {rng.randint(-500, 9000) / 100}",
            f"weight {compare} {rng.randrange(50)}",
            f"{rng.choice(ORDERS.names)} IS {negate}NULL",
        ]
    )
    return f"({alias}.{leaf})"


def queries(rng):
    """One query of each shape. None depends on the order of tied rows."""

    def on(alias):
        return condition(rng, alias)

    key = rng.choice(["region", "item", "note", "placed"])
    value = rng.choice(["quantity", "price", "weight"])
    total = f"{rng.choice(['sum', 'min', 'max', 'count'])}({value})"
    order = rng.choice(["ASC", "DESC", "ASC NULLS LAST", "DESC NULLS FIRST"])
    negate = rng.choice(["", "NOT "])
    yield f"SELECT * FROM {A} a WHERE {on('a')}"
    yield f"SELECT DISTINCT {key}, CASE WHEN {on('b')} THEN {value} * 2 END FROM {B} b"
    yield (
        f"SELECT {key}, {total}, avg(quantity), count(DISTINCT note) FROM {A} a WHERE {on('a')} "
        f"GROUP BY {key} HAVING count(*) > {rng.randrange(8)}"
    )
    for join in ("INNER", "LEFT", "RIGHT", "FULL"):
        yield (
            f"SELECT a.{key}, a.{value}, b.item FROM {A} a {join} JOIN {B} b "
            f"ON a.{key} = b.{key} AND {on(rng.choice('ab'))} WHERE {on(rng.choice('ab'))}"
        )
    yield f"SELECT * FROM {A} a WHERE {key} {negate}IN (SELECT {key} FROM {B} b WHERE {on('b')})"
    yield (
        f"SELECT {key}, {value} FROM {A} a WHERE {negate}EXISTS "
        f"(SELECT 1 FROM {B} b WHERE b.{key} = a.{key} AND b.{value} > a.{value} AND {on('b')})"
    )
    yield f"SELECT {key}, (SELECT {total} FROM {B} b WHERE b.{key} = a.{key}) FROM {A} a"
    yield (
        f"SELECT * FROM (SELECT *, {total} OVER (PARTITION BY {key} ORDER BY item {order}) AS w "
        f"FROM {A}) a WHERE {on('a')}"
    )
    yield (
        f"SELECT {key}, {value} FROM {B} b WHERE {on('b')} "
        f"QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {value} {order}) <= 2"
    )
    for operator in ("UNION", "UNION ALL", "INTERSECT", "EXCEPT"):
        yield (
            f"SELECT {key}, quantity FROM {A} a WHERE {on('a')} {operator} "
            f"SELECT {key}, item FROM {B} b WHERE {on('b')}"
        )
    yield (
        f"WITH t AS (SELECT {key} AS k, {total} AS v FROM {A} a WHERE {on('a')} GROUP BY 1) "
        "SELECT x.k, y.k FROM t x JOIN t y ON x.v < y.v"
    )
    yield f"SELECT {value}, {key} FROM {A} ORDER BY 1 {order}, 2 LIMIT 9 OFFSET {rng.randrange(30)}"


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 9))]
)
def test_random_queries(site, seed):
    rng = random.Random(seed)
    a = site.table("a", ORDERS, partition_by=["region", ("placed", "day")])
    b = site.table("b", ORDERS, partition_by=[("item", "bucket[3]")])
    for table in (a, b):
        append(table, random_orders(rng, 50))
        append(table, random_orders(rng, 5))
        changes.delete_positions(table, changes.where("quantity", 3), "partition")
    results = [site.check(query) for _ in range(6) for query in queries(rng)]
    assert sum(map(bool, results)) > len(results) * 2 / 3, "too many empty results to prove much"
