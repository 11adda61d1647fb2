"""Values that random cases never draw, as keys, as order values and in side tables."""

import math
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import columns

from devkit import changes
from devkit.lake import append
from devkit.oracle import assert_same_rows

STRUCT = pa.struct([("a", pa.float64()), ("b", pa.list_(pa.string()))])
VALUES = {
    "float": (pa.float32(), [0.1, math.nan, math.inf]),
    "binary": (pa.binary(), [b"\xff", b"", b"\x00"]),
    "long text": (pa.string(), ["é" * 200, "é" * 200 + "a", "a\0b"]),
    "wide decimal": (pa.decimal128(38, 20), [Decimal(n) for n in ("1e-20", "-9e17", "0")]),
    "struct": (STRUCT, [{"a": None, "b": None}, {"a": math.nan, "b": []}, {"a": 1, "b": [None]}]),
}
QUERIES = [
    "SELECT id, n FROM {0} a JOIN (SELECT v, count(*) n FROM {0} GROUP BY v) b ON a.v = b.v",
    "SELECT id FROM {0} QUALIFY rank() OVER (PARTITION BY id % 2 ORDER BY v DESC) <= 2",
]


def incremental(site, query):
    return site.view(query, refresh_mode="INCREMENTAL")


@pytest.mark.parametrize("kind", VALUES)
def test_a_view_equals_its_query(site, kind):
    value_type, values = VALUES[kind]
    rows = list(enumerate([*values, None] * 3))
    table = site.table("t", columns(id=pa.int32(), v=value_type), rows[:6])
    views = [incremental(site, query.format("lake.db.t")) for query in QUERIES]
    for view in views:
        view.refresh()
    append(table, rows[6:])
    changes.delete_positions(table, changes.where("id", 1))
    for view in views:
        assert view.refresh().strategies == {"delta"}
        assert_same_rows(view.rows(), site.sql(view.oracle_query), view.oracle_query)


def test_nan_is_found_though_the_bounds_in_a_footer_leave_it_out(site):
    schema = columns(id=pa.int32(), f=pa.float32(), s=STRUCT)
    table = site.table("t", schema, [(1, 1.0, {"a": 1.0}), (2, -math.inf, {"a": 2.0})])
    assert site.sql("SELECT max(f), max(s.a) FROM lake.db.t") == [(1.0, 2.0)]

    append(table, [(3, 2.0, {"a": 2.0}), (4, math.nan, {"a": math.nan})])
    for column in ("f", "s.a"):
        assert site.sql(f"SELECT id FROM lake.db.t WHERE {column} > 5") == [(4,)]
        assert site.sql(f"SELECT count(*) FROM lake.db.t WHERE {column} < 5") == [(3,)]

    view = incremental(site, "SELECT a.id, b.id other FROM lake.db.t a JOIN lake.db.t b USING (f)")
    view.refresh()
    append(table, [(5, math.nan, None)])
    assert view.refresh().strategies == {"delta"}
    assert sorted(view.rows()) == [(1, 1), (2, 2), (3, 3), (4, 4), (4, 5), (5, 4), (5, 5)]


def test_no_expression_tells_the_two_zeros_apart(site):
    schema = columns(id=pa.int32(), k=pa.int32(), d=pa.float64())
    table = site.table("t", schema, [(1, 1, -0.0), (2, 1, 0.0), (3, 2, -0.0), (4, 2, -10.0)])
    site.table("keys", columns(k=pa.int32()), [(1,), (2,)])
    shown = "CAST({0} AS STRING) AS text, atan2({0}, -1) > 0 AS side"
    assert site.sql("SELECT " + shown.format("CAST('-0.0' AS DOUBLE)")) == [("0", 1)]

    view = incremental(
        site, f"SELECT {shown.format('d')} FROM lake.db.t JOIN lake.db.keys USING (k)"
    )
    view.refresh()
    changes.delete_positions(table, changes.where("k", 1))
    assert view.refresh().strategies == {"delta"}
    assert sorted(view.rows()) == [("-10", 0), ("0", 1)]
