"""A file that cannot hold a matching row is never opened: the query works without it."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import DAYS, columns, files_of_days, refused

from devkit.lake import append, data_paths, hidden
from devkit.oracle import assert_same_rows

TIMESTAMP = pa.timestamp("us")
MIDNIGHT = datetime(2026, 5, 4)
JUST_BEFORE = datetime(2026, 5, 3, 23, 59, 59, 999999)

# Transform, type, a value that matches, a value that does not, and conditions that tell them apart.
CASES = [
    ("identity", pa.string(), "a", "b", ["x = 'a'", "x <> 'b'", "x IN ('a', 'c')", "'b' > x"]),
    ("identity", pa.string(), None, "b", ["x IS NULL", "x IS NULL OR x = 'c'"]),
    ("identity", pa.int32(), 1, None, ["x IS NOT NULL", "x BETWEEN 0 AND 5", "x = '01'"]),
    ("identity", pa.date32(), date(2026, 5, 4), date(2026, 5, 3), ["x >= '2026-05-04'"]),
    ("day", TIMESTAMP, MIDNIGHT, JUST_BEFORE, ["x >= '2026-05-04'", f"x = '{MIDNIGHT}'"]),
    ("day", TIMESTAMP, JUST_BEFORE, MIDNIGHT, ["x < '2026-05-04'"]),
    ("hour", TIMESTAMP, MIDNIGHT, datetime(2026, 5, 4, 1), ["x <= '2026-05-04 00:59:59'"]),
    # Some writers put times before 1970 one partition too high, so the next one must be read.
    ("hour", TIMESTAMP, datetime(1969, 1, 1), datetime(1969, 1, 1, 2), ["x = '1969-01-01'"]),
    ("month", pa.date32(), date(2026, 4, 30), date(2026, 5, 1), ["x < '2026-05-01'"]),
    ("year", pa.date32(), date(2026, 1, 1), date(2025, 12, 31), ["x >= '2026-01-01'"]),
    ("bucket[16]", pa.int64(), 34, 35, ["x = 34", "x IN (34)"]),
    ("bucket[16]", pa.string(), "iceberg", "floe", ["x = 'iceberg'"]),
    ("truncate[10]", pa.int32(), -1, 0, ["x = -1", "x < 0"]),
    ("truncate[2]", pa.string(), "éab", "ébb", ["x = 'éab'", "x LIKE 'éa%'"]),
    (None, pa.int64(), 5, 6, ["x = 5", "x < 6", "NOT (x >= 6)", "x = 5 OR x > 9"]),
    (None, pa.decimal128(9, 2), Decimal("-1.28"), Decimal("1.28"), ["x < 0", "x = -1.28"]),
    (None, pa.string(), "a" * 40, "b" * 40, [f"x = '{'a' * 40}'", f"x <= '{'a' * 40}'"]),
    (None, TIMESTAMP, MIDNIGHT, JUST_BEFORE, [f"x > '{JUST_BEFORE}'"]),
    (None, pa.int32(), None, 1, ["x IS NULL"]),
]


@pytest.mark.parametrize(("transform", "kind", "wanted", "other", "conditions"), CASES)
def test_file_is_pruned(site, transform, kind, wanted, other, conditions):
    # With a transform there are no column bounds, so only the partition value can prune.
    by_partition = {
        "partition_by": [("x", transform)],
        "properties": {"write.metadata.metrics.default": "none"},
    }
    table = site.table("t", columns(x=kind), [(other,)], **(by_partition if transform else {}))
    other_file = data_paths(table)
    append(table, [(wanted,)])
    with hidden(other_file):
        for condition in conditions:
            assert site.sql(f"SELECT x FROM lake.db.t WHERE {condition}") == [(wanted,)], condition
        with refused(other_file.pop().name):
            site.sql("SELECT x FROM lake.db.t")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM (SELECT day AS d, amount FROM lake.db.sales) s WHERE d = '2026-05-04'",
        "WITH s AS (SELECT * FROM lake.db.sales) SELECT shop FROM s WHERE day > '2026-05-03'",
        "SELECT a.shop FROM lake.db.sales a JOIN lake.db.sales b ON a.shop = b.amount "
        "WHERE a.day = '2026-05-04' AND b.day >= '2026-05-04'",
    ],
)
def test_conditions_reach_the_scan(site, query):
    sales = site.sales()
    expected = site.expected(query)
    with hidden(files_of_days(sales, DAYS[:3])):
        assert_same_rows(site.sql(query), expected)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM lake.db.sales WHERE day = '2026-05-04' OR shop = 1",
        "SELECT * FROM lake.db.sales WHERE NOT (day = '2026-05-04' AND shop = 1)",
        "SELECT * FROM lake.db.sales WHERE amount < 1.5",
        "SELECT * FROM lake.db.sales WHERE day < TIMESTAMP '2026-05-02 00:00:01'",
        "SELECT * FROM (SELECT day, rank() OVER (ORDER BY day) AS r FROM lake.db.sales) s "
        "WHERE day = '2026-05-04'",
        "SELECT * FROM (SELECT day FROM lake.db.sales ORDER BY day LIMIT 50) s "
        "WHERE day = '2026-05-02'",
        "SELECT a.day, b.day FROM lake.db.sales a LEFT JOIN lake.db.sales b "
        "ON a.shop = b.amount AND a.day = '2026-05-04' WHERE b.day IS NULL",
        "WITH s AS (SELECT * FROM lake.db.sales) SELECT shop FROM s WHERE day = '2026-05-01' "
        "UNION ALL SELECT amount FROM s WHERE day = '2026-05-02'",
    ],
)
def test_needed_files_are_kept(site, query):
    site.sales()
    assert site.check(query)
