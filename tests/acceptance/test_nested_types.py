"""Queries and views over list, map and struct columns that PyIceberg wrote."""

import json
import random
from collections import Counter
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit import changes
from devkit.lake import append, live_files, read_rows
from devkit.oracle import assert_same_rows

POINT = pa.struct([("x", pa.int32()), ("inner", pa.struct([("name", pa.string())]))])
SCHEMA = columns(
    id=pa.int64(),
    a=pa.list_(pa.string()),
    m=pa.map_(pa.string(), pa.int32()),
    s=POINT,
    points=pa.list_(POINT),
)
ONE = {"x": 1, "inner": {"name": "one"}}
BLANK = {"x": None, "inner": None}
# PyIceberg turns a NULL list of structs into an empty one, so `points` is never NULL.
ROWS = [
    (1, ["a", "b"], [("k", 1), ("j", None)], ONE, [ONE, None]),
    (2, ["a", "b"], [("j", None), ("k", 1)], ONE, [BLANK]),
    (3, [], [], BLANK, []),
    (4, None, None, None, []),
]


def test_queries(site):
    site.table("t", SCHEMA, ROWS)

    def select(items, rest="ORDER BY id"):
        return [tuple(row) for row in site.sql(f"SELECT {items} FROM lake.db.t {rest}")]

    one, blank = '{"x":1,"inner":{"name":"one"}}', '{"x":null,"inner":null}'
    assert select("*") == [
        (1, '["a","b"]', '{"j":null,"k":1}', one, f"[{one},null]"),
        (2, '["a","b"]', '{"j":null,"k":1}', one, f"[{blank}]"),
        (3, "[]", "{}", blank, "[]"),
        (4, None, None, None, "[]"),
    ]
    assert select("a[2], m['k'], m['z'], S.X, t.s.inner.name, lake.db.t.s.x, points[1].x") == [
        ("b", 1, None, 1, "one", 1, 1),
        ("b", 1, None, 1, "one", 1, None),
        (None,) * 7,
        (None,) * 7,
    ]
    assert select("map_keys(m), map_values(m), map_size(m), cardinality(m)", "WHERE id = 1") == [
        ('["j","k"]', "[null,1]", 2, 2)
    ]
    assert select("CAST(s AS STRUCT<p STRING, q STRUCT<r JSON>>)", "WHERE id = 1") == [
        ('{"p":"1","q":{"r":"one"}}',)
    ]
    assert select("CAST(m AS MAP<STRING, DOUBLE>)['k'] / 2", "WHERE id = 1") == [(0.5,)]
    for column in ("a", "m", "s"):
        assert select("count(*)", f"GROUP BY {column} ORDER BY min(id)") == [(2,), (1,), (1,)]
        assert select("id", f"WHERE {column} IS NULL") == [(4,)]
        assert select("count(*)", f"JOIN lake.db.t u USING ({column})") == [(5,)]
    assert select("id", "WHERE s.x IS NULL AND s IS NOT NULL") == [(3,)]
    assert select("s.x, count(*)", "GROUP BY s.x ORDER BY s.x") == [(None, 2), (1, 2)]
    assert select("points[1] AS p", "WHERE id < 3 ORDER BY p.x") == [(blank,), (one,)]
    assert select("s.id, s.s.x", "s WHERE id = 2") == [(2, 1)]
    with refused("Unknown member 'iner'.*inner"):
        select("s.iner")

    types = ["bigint", "array<varchar>", "map<varchar,int>"]
    types += ["struct<x int, inner struct<name varchar>>"]
    assert [row[1] for row in site.sql("DESC lake.db.t")][:4] == types
    described = site.sql(
        "SELECT DATA_TYPE, COLUMN_TYPE FROM lake.information_schema.columns "
        "WHERE TABLE_NAME = 't' AND COLUMN_NAME = 'm'"
    )
    assert_same_rows(described, [("map", types[2])])


def test_odd_member_names_and_keys(site):
    names = ["a", "A", "m0", 'it\'s "$1" {}', "x.y"]
    value = dict(zip(names, range(5), strict=True))
    schema = columns(
        s=pa.struct([(name, pa.int32()) for name in names]),
        m=pa.map_(pa.int32(), pa.struct([("d", pa.date32()), ("n", pa.decimal128(4, 2))])),
    )
    site.table("t", schema, [(value, [(7, {"d": date(2026, 3, 1), "n": Decimal("0.50")})])])
    [row] = site.sql(
        "SELECT s, CAST(s AS JSON), s.a, s.A, s.m0, s.`x.y`, m, CAST(m AS JSON), "
        "m[7.0].n, m['7'].n, m[7.5].n, m[10000000000].n FROM lake.db.t"
    )
    assert [json.loads(text) for text in row[:2]] == [value, value]
    assert row[2:6] == (0, 1, 2, 4)
    assert row[6:8] == ('{7:{"d":"2026-03-01","n":0.50}}', '{"7": {"d": "2026-03-01", "n": 0.50}}')
    assert row[8:] == (Decimal("0.50"), Decimal("0.50"), None, None)


def test_very_deep_column_is_refused(site):
    deep = pa.int32()
    for _ in range(11):
        deep = pa.list_(deep)
    site.table("t", columns(id=pa.int32(), deep=deep), [(1, [])])
    assert_same_rows(site.sql("SELECT id FROM lake.db.t"), [(1,)])
    with refused("more than 10 levels deep"):
        site.sql("SELECT deep FROM lake.db.t")


def random_rows(rng, ids):
    def maybe(value):
        return None if rng.random() < 0.2 else value

    def point():
        return maybe(
            {"x": maybe(1), "inner": maybe({"name": rng.choice(["", "a long enough name"])})}
        )

    def row(number):
        keys = rng.sample("jk", rng.randint(0, 2))
        words = [maybe(rng.choice("ab")) for _ in range(rng.randint(0, 2))]
        entries = [(key, maybe(1)) for key in keys]
        return (number, maybe(words), maybe(entries), point(), [point()] * rng.randint(0, 1))

    return [row(number) for number in ids]


def as_text(a, m, s, points):
    """Arrow's values as clients see them."""
    values = (a, None if m is None else dict(sorted(m)), s, points)
    return tuple(None if v is None else json.dumps(v, separators=(",", ":")) for v in values)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("mode", "strategy"), [("INCREMENTAL", "delta"), ("PCT", "recompute")])
def test_views_follow_inserts_and_deletes(site, grouped, mode, strategy):
    rng = random.Random(1)
    rows = random_rows(rng, range(3000))
    table = site.table("t", SCHEMA, rows)
    query = "SELECT a, m, s, points{} FROM lake.db.t{}".format(
        *((", count(*) AS n", " GROUP BY ALL") if grouped else ("", ""))
    )
    view = site.view(query, refresh_mode=mode)
    view.refresh()
    for step in (1, 2):
        added = random_rows(rng, range(step * 3000, step * 3000 + 200))
        append(table, added)
        gone = set(rng.sample([row[0] for row in rows], 1000))
        changes.delete_positions(table, changes.where("id", *gone))
        rows = [row for row in rows + added if row[0] not in gone]

        run = view.refresh()
        assert (run.state, run.strategies) == ("SUCCESS", {strategy}), run.extra
        expected = [as_text(*row[1:]) for row in rows]
        if grouped:
            expected = [(*key, count) for key, count in Counter(expected).items()]
        assert_same_rows(view.rows(), expected)
    stored = view.iceberg()
    assert_same_rows([(*as_text(*row[:4]), *row[4:]) for row in read_rows(stored)], expected)
    described = {field_id for file in live_files(stored) for field_id in file.value_counts}
    assert not described & {field.field_id for field in stored.schema().fields[:4]}


def test_view_partitioned_by_a_member(site):
    table = site.table("t", SCHEMA, ROWS)
    query = "SELECT s.x AS x, map_keys(m) AS ks, [id % 1] AS l, count(*) AS n FROM lake.db.t"
    view = site.view(f"{query} GROUP BY ALL", "x", refresh_mode="INCREMENTAL")
    view.refresh()
    append(table, [(5, None, [("k", 2), ("j", 2)], ONE, None)])
    changes.delete_positions(table, changes.where("id", 3))
    assert view.refresh().strategies == {"delta"}
    assert_same_rows(view.rows(), [(1, '["j","k"]', "[0]", 3), (None, None, "[0]", 1)])
    with refused("ARRAY"):
        site.view("SELECT a FROM lake.db.t", "a")
