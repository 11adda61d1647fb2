"""What makes a query faster leaves its rows alone."""

from decimal import Context, Decimal, localcontext

import duckdb
import pyarrow as pa
import pymysql
import pytest

from devkit.explain import explain
from devkit.lake import Lake, append
from devkit.server import Server

pytestmark = pytest.mark.not_in(because="the server is shared")

PRICES = pa.schema({"id": pa.int32(), "a": pa.decimal128(15, 2), "b": pa.decimal128(15, 2)})
# Each is a file. Their products lie on both sides of 18 digits, and a filter on `id` prunes files.
FILES = [
    [(None, "0.10")],
    [("104949.50", "0.10"), ("-901.00", None)],
    [("9400000.00", "-9400000.00")],
    [("9999999.99", "-9999998.99")],
    [("-10000000.00", "10000001.00"), ("0.01", "0.01")],
    [("9999999999999.99", "-9999999999999.99")],
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    lake = Lake(folder / "lake")
    with Server(folder / "data") as server:
        server.sql(lake.create_catalog_sql)
        yield server, lake


@pytest.mark.parametrize("metrics", ["full", "none"])
def test_decimal_products_are_exact_at_every_size(shared, metrics):
    server, lake = shared
    name = f"shop.prices_{metrics}"
    table = lake.create_table(name, PRICES, properties={"write.metadata.metrics.default": metrics})
    products = []
    for number, texts in enumerate(FILES):
        pairs = [[text and Decimal(text) for text in pair] for pair in texts]
        append(table, [(number, a, b) for a, b in pairs])
        with localcontext(Context(prec=60)):
            products += [a * (1 - b) for a, b in pairs if a is not None and b is not None]
            total = sum(products) if products else None
        rows = server.sql(f"SELECT a * (1 - b) AS p FROM lake.{name} WHERE a + b IS NOT NULL")
        assert sorted(p for (p,) in rows) == sorted(products)
        assert server.sql(f"SELECT sum(a * (1 - b)) FROM lake.{name}") == [(total,)]

    small = f"SELECT typeof(a * b), a * b * b FROM lake.{name} WHERE id = 1 AND a > 0"
    assert server.sql(small) == [("decimal(30,4)", Decimal("1049.495000"))]
    with pytest.raises(pymysql.MySQLError, match="verflow"):
        server.sql(f"SELECT sum(a * b * b) FROM lake.{name}")


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN", "FULL JOIN"])
@pytest.mark.parametrize(
    "condition",
    [
        "(a = 1 AND b = 2) OR (a = 2 AND b IS NULL) OR (a IS NULL AND b = 3)",
        "(a = 1 AND b = 2) OR b IS NULL",
        "a IN (SELECT b - 1 FROM r) AND NOT EXISTS (SELECT 1 FROM l s WHERE s.a = r.b + 1)",
    ],
)
def test_conditions_over_joins(shared, join, condition):
    query = f"""
        WITH l(k, a) AS (VALUES (1, 1), (2, 2), (3, NULL), (4, 2), (6, 1)),
             r(k, b) AS (VALUES (1, 2), (1, 3), (2, NULL), (3, 3), (5, 3))
        SELECT l.k, r.k, a, b FROM l {join} r ON l.k = r.k WHERE {condition}"""
    expected = duckdb.execute(query).fetchall()
    assert expected
    assert sorted(shared[0].sql(query), key=repr) == sorted(expected, key=repr)


def test_a_large_pending_commit_counts_each_row_once(shared):
    server, lake = shared
    rows = (
        "SELECT range % 7 AS a, range % 3 AS b, if(range % 5 > 0, range, NULL) AS n FROM range({})"
    )
    first, second = (duckdb.execute(rows.format(n)).to_arrow_table() for n in (100, 200_001))
    table = lake.create_table("shop.events", first.schema)
    table.append(first)
    totals = "sum(n) AS s, count(n) AS c, count(*) AS k, min(n) AS lo, max(n) AS hi"
    server.sql("CREATE DATABASE shop")
    server.sql(
        "CREATE MATERIALIZED VIEW shop.totals REFRESH DEFERRED MANUAL AS "
        f"SELECT a, b, {totals} FROM lake.shop.events GROUP BY a, b"
    )
    server.sql("REFRESH MATERIALIZED VIEW shop.totals WITH SYNC MODE")
    table.append(second)

    query = f"SELECT b, {totals} FROM {{}} GROUP BY b ORDER BY b"
    both = f"({rows.format(100)} UNION ALL {rows.format(200_001)})"
    server.sql("SET enable_materialized_view_rewrite = true")
    server.sql("SET materialized_view_rewrite_mode = 'force_or_error'")
    try:
        plan = explain(server.sql, query.format("lake.shop.events"))
        assert plan.used["totals"].startswith("with pending changes"), plan
        answer = server.sql(query.format("lake.shop.events"))
    finally:
        server.sql("SET materialized_view_rewrite_mode = 'default'")
    assert answer == duckdb.execute(query.format(both)).fetchall()


def test_a_query_that_cannot_repay_borrowed_memory_runs_again_without(tmp_path):
    """The join's table fits only with the loan, and is still needed when rows begin to flow."""
    count = 1_500_000
    lake = Lake(tmp_path / "lake")
    rows = duckdb.sql(
        f"SELECT (hash(i) >> 1)::BIGINT AS id, md5(i::TEXT) AS name FROM range({count}) t(i)"
    ).to_arrow_table()
    lake.create_table("shop.names", rows.schema).append(rows)
    with Server(tmp_path / "data", memory_limit="520MB") as server:
        server.sql(lake.create_catalog_sql)
        found = server.sql(
            "SELECT a.id, b.name FROM lake.shop.names a JOIN lake.shop.names b ON a.id = b.id"
            " WHERE concat(a.name, b.name) LIKE '0%'"
        )
        assert "is run again without borrowed memory" in server.log()
    assert sorted(found) == sorted(
        duckdb.sql("SELECT id, name FROM rows WHERE name ^@ '0'").fetchall()
    )


PART_TABLES = {
    "parts": "CAST(i AS BIGINT) AS k, i % 50 AS colour FROM {}(1, 1000){}",
    "stock": "CAST(nullif(i % 1200, 7) AS BIGINT) AS k, i AS n FROM {}(1, 1000000){}",
    "sales": "CAST(i * 3 AS BIGINT) AS k, i % 11 AS m FROM {}(1, 1000000){}",
}


@pytest.fixture(scope="module")
def parts(shared):
    """The same tables in Freshet and in DuckDB."""
    server, oracle = shared[0], duckdb.connect()
    server.sql("CREATE DATABASE p")
    oracle.execute("CREATE SCHEMA p")
    for name, rows in PART_TABLES.items():
        create = f"CREATE TABLE p.{name} AS SELECT {rows}"
        server.sql(create.format("TABLE(generate_series", ") g(i)"))
        oracle.execute(create.format("generate_series", " g(i)"))
    return server, oracle


@pytest.mark.parametrize(
    ("join", "condition", "thinned"),
    [
        ("JOIN", "colour = 3", 2),
        ("JOIN", "colour = 3 AND m < 5 AND n + colour > 2000", 2),
        ("JOIN", "colour > 3", 0),
        ("JOIN", "colour = 3 OR m = 1", 0),
        ("RIGHT JOIN", "colour = 3 OR colour IS NULL", 0),
    ],
)
def test_a_selective_filter_thins_each_large_table_on_its_key(parts, join, condition, thinned):
    server, oracle = parts
    query = f"""
        SELECT count(*), sum(n), sum(m), sum(colour)
        FROM p.parts JOIN p.stock ON parts.k = stock.k {join} p.sales ON sales.k = stock.k
        WHERE {condition}"""
    assert server.sql(query) == oracle.execute(query).fetchall()
    steps = [line for (line,) in server.sql(f"EXPLAIN ANALYZE {query}") if "- Hash join" in line]
    assert sum("semi" in step for step in steps) == thinned, steps
