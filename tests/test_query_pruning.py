"""Skipping files never changes an answer.

Each file holds one row, so any row that pruning wrongly rules out is lost. The oracle is the same
query over VALUES, where there is nothing to skip.
"""

import random
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

from devkit.lake import Lake, append

COLUMNS = {
    "id": (pa.int64(), "BIGINT"),
    "k": (pa.int32(), "INT"),
    "s": (pa.string(), "VARCHAR"),
    "m": (pa.decimal128(9, 1), "DECIMAL(9,1)"),
    "d": (pa.date32(), "DATE"),
    "ts": (pa.timestamp("us"), "DATETIME"),
}
NUMBERS = ["-1", "0", "1", "2", "0.5", "-0.55", "1.0", "'1'", "1.5e0", "10000000000", "NULL"]
TIMES = ["'2026-02-28'", "'2026-03-01'", "20260302", "'2026-03-01 12:00:00'", "'2026-02-01'"]
OPERANDS = {
    "{}.k": NUMBERS,
    "{}.m": NUMBERS,
    "{}.s": ["'a'", "'ab'", "''", "'b'", "NULL"],
    "{}.d": TIMES,
    "{}.ts": TIMES,
    "to_date({}.ts)": TIMES,
    "date_trunc('week', {}.ts)": TIMES,
    "date_trunc('month', {}.d)": TIMES,
}
ALL = "id, k, s, m, d, ts"
INPUTS = [
    "t",
    "t",
    "(SELECT * FROM t ORDER BY id LIMIT 8)",
    "(SELECT count(*) AS id, k, min(s) AS s, max(m) AS m, d, max(ts) AS ts FROM t GROUP BY k, d)",
    "(SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) = 1)",
    f"(SELECT {ALL} FROM t WHERE id < 8 UNION ALL SELECT id, m, s, k, ts, d FROM t)",
    "(SELECT * FROM t EXCEPT SELECT * FROM t WHERE k = 1)",
]


def random_row(rng, number):
    values = [
        rng.randint(-1, 2),
        rng.choice(["", "a", "ab", "b"]),
        Decimal(rng.randint(-2, 3) * 5).scaleb(-1),
        date(2026, 2, 27) + timedelta(days=rng.randrange(4)),
        datetime(2026, 2, 28) + timedelta(hours=12 * rng.randrange(6)),
    ]
    return (number, *(None if rng.random() < 0.15 else value for value in values))


def random_condition(rng, tables, depth=2):
    if depth and rng.random() < 0.5:
        left, right = (random_condition(rng, tables, depth - 1) for _ in range(2))
        return f"{rng.choice(['', 'NOT '])}({left} {rng.choice(['AND', 'OR'])} {right})"
    table = rng.choice(tables)
    operand, constants = rng.choice(list(OPERANDS.items()))
    x, a, b = operand.format(table), rng.choice(constants), rng.choice(constants)
    op = rng.choice(["=", "!=", "<", "<=", ">", ">=", "<=>"])
    tests = [f"{x} {op} {a}", f"{a} {op} {x}", f"{x} IN ({a}, {b})", f"{x} BETWEEN {a} AND {b}"]
    return rng.choice([*tests, f"{x} IS NULL", f"{table}.s LIKE 'a%'"])


def random_query(rng):
    kind = rng.choice(["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
    visible = ["a"] if " " in kind else ["a", "b"]
    return (
        f"SELECT {', '.join(f'{table}.id' for table in visible)} "
        f"FROM {rng.choice(INPUTS)} a {kind} JOIN {rng.choice(INPUTS)} b "
        f"ON a.k = b.k AND {random_condition(rng, ['a', 'b'], 1)} "
        f"WHERE {random_condition(rng, visible)}"
    )


def as_values(rows):
    def cell(value, sql_type):
        return "NULL" if value is None else f"CAST('{value}' AS {sql_type})"

    types = [sql_type for _, sql_type in COLUMNS.values()]
    return "VALUES " + ", ".join(f"({', '.join(map(cell, row, types))})" for row in rows)


def test_random_queries_give_the_same_rows_as_without_pruning(server, tmp_path):
    rng = random.Random(1)
    rows = [random_row(rng, number) for number in range(16)]
    lake = Lake(tmp_path / "lake")
    schema = pa.schema({name: arrow_type for name, (arrow_type, _) in COLUMNS.items()})
    append(lake.create_table("db.t", schema, partition_by=["id"]), rows)
    server.sql(lake.create_catalog_sql)

    answered = 0
    for _ in range(120):
        query = random_query(rng)
        expected = Counter(server.sql(f"WITH t({ALL}) AS ({as_values(rows)}) {query}"))
        found = Counter(server.sql(f"WITH t AS (SELECT * FROM lake.db.t) {query}"))
        assert found == expected, query
        answered += bool(expected)
    assert answered > 30
