"""What each of Stream Load's headers does to the rows."""

import bz2
import gzip
import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from load_harness import KEYED, counts

ROWS = [(1, "a"), (2, "b")]


def test_reply_and_record(db):
    db.create()
    reply = db.loaded("1\ta\n2\t\\N\n3\t\n", label="first")
    assert db.rows() == [(1, "a"), (2, None), (3, "")]
    times = ["Load", "BeginTxn", "StreamLoadPlan", "ReadData", "WriteData", "CommitAndPublish"]
    assert all(reply.pop(f"{name}TimeMs") >= 0 for name in times)
    record = db.record("first")
    assert reply == {
        "TxnId": record["ID"],
        "Label": "first",
        "Status": "Success",
        "Message": "OK",
        "NumberTotalRows": 3,
        "NumberLoadedRows": 3,
        "NumberFilteredRows": 0,
        "NumberUnselectedRows": 0,
        "NumberNulledValues": 0,
        "LoadBytes": 12,
    }
    shown = [record[name] for name in ("TABLE_NAME", "STATE", "TYPE", "SINK_ROWS", "SCAN_BYTES")]
    assert shown == ["t", "FINISHED", "STREAM_LOAD", 3, 12]
    assert json.loads(record["RUNTIME_DETAILS"])["txn_id"] == record["ID"]


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("1,a\n2,b\n", {"column_separator": ","}),
        ("1\ta\n2\tb\n", {"column_separator": "\t"}),
        ("1 a\n2 b\n", {"column_separator": "\\x20"}),
        ("1\x01a\x022\x01b", {"column_separator": "\\x01", "row_delimiter": "\\x02"}),
        ("1%20a||2%20b||", {"column_separator": "%20", "row_delimiter": "||"}),
        ("k\tv\n--\n1\ta\n2\tb\n", {"skip_header": 2}),
        ("1\t a \n2\t 'b'\n", {"trim_space": True, "enclose": "'"}),
        ("a\tx\t1\nb\ty\t2\n", {"columns": "`V`, scratch, k"}),
        ("1\ta\n2\tb\n", {"load_mem_limit": 1, "warehouse": "w", "X-Request-Id": 7}),
        ('{"v":"a","k":1}\n{"k":2,"v":"b","more":[]}', {"format": "json"}),
        ('[{"k":1,"v":"a"},{"k":"2","v":"b"}]', {"format": "JSON", "strip_outer_array": True}),
        (
            '{"d":[{"x":[1],"y":"a"},{"x":[2],"y":"b"}]}',
            {
                "format": "json",
                "json_root": "$.d",
                "strip_outer_array": True,
                "jsonpaths": '["$.y", "$.x[0]"]',
                "columns": "v, k",
            },
        ),
    ],
)
def test_layouts(db, body, options):
    db.create()
    db.loaded(body, **options)
    assert db.rows() == ROWS


def test_enclose_and_escape(db):
    db.create()
    db.loaded('1,"a,""b"\n2,c\\,d\n', column_separator=",", enclose='"', escape="\\")
    assert db.rows() == [(1, 'a,"b'), (2, "c,d")]


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("gzip", gzip.compress),
        ("bzip2", bz2.compress),
        ("lz4_frame", lambda data: pa.compress(data, "lz4", asbytes=True)),
        ("zstd", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compression(db, name, compress):
    db.create()
    body = compress(b"".join(b'{"k": %d}\n' % n for n in range(5000)))
    db.loaded(body, format="json", compression=name)
    db.loaded(compress(b"1\ta\n"), **{"Content-Encoding": name})
    assert db.rows(columns="count(*), sum(k)") == [(5001, sum(range(5000)) + 1)]
    db.failed(body[:-9], format="json", compression=name, max_filter_ratio=1)
    assert "not compressed" in db.failed("1\ta\n", compression=name)["Message"]


def test_derived_columns_defaults_and_where(db):
    db.create("(k INT, cents BIGINT, day DATE, note STRING DEFAULT 'none', twice INT AS k * 2)")
    reply = db.loaded(
        "20\t1.5\t04.05.2026\n21\t2\t05.05.2026\n",
        columns="k, price, day, cents = price * 100, day = str_to_date(day, '%d.%m.%Y')",
        where="k %20 = 0 AND cents > 100",
    )
    assert counts(reply) == (1, 0, 1)
    db.loaded("30\t7\t2026-05-06\tgiven\n")
    assert db.rows() == [
        (20, 150, date(2026, 5, 4), "none", 40),
        (30, 7, date(2026, 5, 6), "given", 60),
    ]


def test_only_derived_columns_keep_the_tables_order(db):
    db.create()
    db.loaded("1\tA\n2\tB\n", columns="v = lower(v)")
    assert db.rows() == ROWS


def test_time_zone(db):
    db.create("(k INT, at DATETIME, epoch DATETIME)")
    columns = "k, at, seconds, epoch = from_unixtime(seconds)"
    db.loaded("1\t2026-05-04T00:00:00Z\t0\n", columns=columns)
    db.loaded("2\t2026-05-04T00:00:00Z\t0\n", columns=columns, timezone="Asia/Shanghai")
    assert db.rows() == [
        (1, datetime(2026, 5, 4), datetime(1970, 1, 1)),
        (2, datetime(2026, 5, 4, 8), datetime(1970, 1, 1, 8)),
    ]


def test_json_types_and_absent_keys(db):
    db.create("(k BIGINT, d DECIMAL(20,2), tags ARRAY<INT>, doc JSON, note STRING DEFAULT 'x')")
    body = '{"k": 9007199254740993, "d": 123456789012345678.91, "tags": [1,2], "doc": {"a": 1}}'
    db.loaded(body, format="json")
    assert db.rows(columns="k, d, tags[2], get_json_int(doc, '$.a'), note") == [
        (9007199254740993, Decimal("123456789012345678.91"), 2, 1, None)
    ]


def test_bad_rows_and_the_ratio(db):
    db.create("(k INT NOT NULL, v VARCHAR(3))")
    body = "1\ta\n2\n\\N\tc\n4\ttoo long\n5\te\n6\tf\n7\tg\n"
    options = {"where": "k IS NULL OR k < 7", "label": "x"}
    reply = db.failed(body, max_filter_ratio=0.49, **options)
    assert "too many filtered rows: 3 of 6" in reply["Message"]
    assert (db.record("x")["STATE"], db.record("x")["FILTERED_ROWS"]) == ("CANCELLED", 3)
    _, second, third, fourth = db.error_log(reply).splitlines()
    assert second.startswith("Line 2") and "field" in second
    assert third.startswith("Line 3, column `k`") and "NULL" in third
    assert fourth.startswith("Line 4, column `v`") and fourth.endswith("4\ttoo long")
    assert counts(db.loaded(body, max_filter_ratio=0.5, **options)) == (3, 3, 1)
    assert db.rows() == [(1, "a"), (5, "e"), (6, "f")]


def test_an_error_log_is_bounded(db):
    db.create()
    log = db.error_log(db.failed("bad\n" * 5000)).splitlines()
    assert (log[0], log[-1], len(log)) == ("Bad rows: 5000", "... and 4000 more", 1002)
    assert db.request("GET", "/api/_load_error_log?file=other", b"", {})[0] == 404


def test_values_that_do_not_convert_are_reported(db):
    db.create("(k INT, n TINYINT, day DATE)")
    body = "1\t1\t2026-05-04\n2\t300\tsoon\n3\t\t\\N\n"
    assert db.failed(body, strict_mode=True)["NumberFilteredRows"] == 1
    reply = db.loaded(body)
    assert (counts(reply), reply["NumberNulledValues"]) == ((3, 0, 0), 2)
    assert reply["FirstNulledValue"].startswith("Line 2, column `n`: '300'")
    assert "'soon'" in db.error_log(reply)
    assert db.rows() == [(1, 1, date(2026, 5, 4)), (2, None, None), (3, None, None)]


@pytest.mark.parametrize(
    ("value", "nulled"),
    [
        ("tmp * 2", 1),
        ("cast(tmp AS INT)", 1),
        ("tmp", 1),
        ("year(str_to_date(concat(tmp, '-1-1'), '%Y-%m-%d'))", 1),
        ("ifnull(cast(tmp AS INT), 0)", 0),
    ],
)
def test_values_lost_in_an_expression_are_reported(db, value, nulled):
    db.create("(k INT, n INT)")
    reply = db.loaded("1\t2026\n2\tabc\n3\t\\N\n", columns=f"k, tmp, n = {value}")
    assert reply["NumberNulledValues"] == nulled
    assert ("'abc" in reply.get("FirstNulledValue", "")) == bool(nulled)


def test_row_order_decides_and_op_deletes(db):
    db.create(KEYED)
    db.loaded("1\told\n2\told\n3\told\n1\ta\n")
    db.loaded("2\tx\t1\n2\tb\t0\n4\tx\t0\n4\tx\t1\n", columns="k, v, __op")
    db.loaded("3\n", columns="k, __op = 'delete'")
    assert db.rows() == ROWS
    rows = [{"k": n % 3, "v": str(n)} for n in range(5000)] + [{"k": 0, "__op": 1}]
    db.loaded(json.dumps(rows), format="json", strip_outer_array=True)
    assert db.rows() == [(1, "4999"), (2, "4997")]
    assert "__op is '2'" in db.failed("1\tx\t2\n", columns="k, v, __op")["Message"]


def test_a_delete_is_never_taken_for_an_insert(db):
    db.create()
    assert "PRIMARY KEY" in db.failed('{"k": 1, "__op": 1}', format="json")["Message"]


def test_debezium(db):
    db.create(KEYED)
    events = [
        {"op": "r", "after": {"k": 1, "v": "old"}},
        {"op": "c", "after": {"k": 3, "v": "c"}},
        {"op": "u", "before": {"k": 1, "v": "old"}, "after": {"k": 1, "v": "a"}},
        {"op": "d", "before": {"k": 3, "v": "c"}, "after": None},
    ]
    db.loaded("\n".join(map(json.dumps, events)), format="json", envelope="debezium")
    assert db.rows() == [(1, "a")]


def test_partial_update_and_merge_condition(db):
    db.create("(k INT, ver INT, a STRING, b STRING DEFAULT 'new') PRIMARY KEY (k)")
    db.loaded("1\t5\ta\tb\n2\t5\ta\tb\n")
    db.loaded(
        "1\t4\tstale\n2\t5\ttie\n3\t9\tnewest\n3\t8\tlater\n",
        columns="k, ver, a",
        partial_update=True,
        partial_update_mode="column",
        merge_condition="ver",
    )
    assert db.rows() == [(1, 5, "a", "b"), (2, 5, "tie", "b"), (3, 9, "newest", "new")]


def test_aggregate_keys_and_ids(db):
    db.create("(k INT, n BIGINT SUM, last STRING REPLACE) AGGREGATE KEY (k)")
    db.loaded("1\t2\ta\n1\t3\tb\n")
    db.loaded("1\t4\tc\n")
    assert db.rows() == [(1, 9, "c")]
    db.create("(id BIGINT NOT NULL AUTO_INCREMENT, v STRING)", "ids")
    assert db.load("ids", "a\nb\n", columns="v")["Status"] == "Success"
    assert db.rows("ids") == ROWS


def test_partitions(db):
    db.create("(k INT, day DATE) PARTITION BY date_trunc('day', day)")
    reply = db.loaded("1\t2026-05-04\n2\t2026-05-05\n", partitions="p20260504", max_filter_ratio=1)
    assert counts(reply) == (1, 1, 0)
    assert db.rows(columns="k") == [(1,)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "arrow"}, "'format' must be csv or json, not 'arrow'"),
        ({"temporary_partitions": "p"}, "'temporary_partitions' is not supported"),
        ({"merge_type": "DELETE"}, "'merge_type' is not supported"),
        ({"colums": "v, k"}, "Did you mean 'columns'?"),
        ({"max-filter-ratio": 1}, "Did you mean 'max_filter_ratio'?"),
        ({"max_filter_ratio": 2}, "from 0 to 1"),
        ({"strict_mode": "maybe"}, "true or false"),
        ({"timeout": 0}, "from 1 to 259200"),
        ({"timezone": "Mars/Base"}, "'timezone'"),
        ({"compression": "snappy"}, "gzip, bzip2"),
        ({"enclose": "ab"}, "enclose"),
        ({"label": "x" * 129}, "128"),
        ({"jsonpaths": '["$.k"]'}, "format: json"),
        ({"jsonpaths": '["$.k"]', "format": "json"}, "1 paths for 2 fields"),
        ({"envelope": "debezium", "format": "json"}, "PRIMARY KEY"),
        ({"columns": "k, k"}, "'k' twice"),
        ({"columns": "x, y"}, "none of the table's columns"),
        ({"columns": "k, x, vv = x"}, "Did you mean 'v'?"),
        ({"columns": "k, x, v = max(x)"}, "In the header 'columns'"),
        ({"columns": "k,,"}, "In the header 'columns'"),
        ({"where": "nope > 1"}, "In the header 'where'"),
        ({"partitions": "p1"}, "In the header 'partitions'"),
        ({"merge_condition": "v"}, "merge_condition"),
        ({"Content-Type": "multipart/form-data; boundary=x"}, "curl -T"),
    ],
)
def test_refused_options(db, options, cause):
    db.create()
    assert cause in db.failed("1\ta\n", **options)["Message"]


def test_refused_targets(db):
    db.create(name="orders")
    db.sql("CREATE VIEW plain AS SELECT * FROM orders")
    db.sql("CREATE MATERIALIZED VIEW kept REFRESH DEFERRED MANUAL AS SELECT * FROM orders")
    for name, cause in [("order", "'orders'"), ("plain", "view"), ("kept", "materialized view")]:
        reply = db.load(name, "1\ta\n")
        assert reply["Status"] == "Fail" and cause in reply["Message"]


def test_a_renamed_field_converts_like_any_other(db):
    db.create("(k INT, n INT, day DATE, m INT)")
    body = "1\t12.0\t01-Mar-2026\t 7\n2\t\t\t \n"
    db.loaded(body, columns="k, a, b, c, n = a, day = b, m = trim(c)", strict_mode=True)
    assert db.rows() == [(1, 12, date(2026, 3, 1), 7), (2, None, None, None)]


@pytest.mark.parametrize(
    ("expression", "lost", "shown", "quiet"),
    [
        ("from_unixtime(x)", "1709251200000", "1709251200000", ""),
        ("parse_json(x)", "{oops", "{oops", ""),
        ("from_base64(x)", "not base64", "not base64", ""),
        ("get_json_int(x, '$.a')", '{"a": "many"}', "many", '{"a": null}'),
        ("get_json_int(x, '$.a')", "{oops", "{oops", "{}"),
        ("cast(cast(x AS INT) AS TINYINT)", "3000", "3000", ""),
        ("if(x = 'n/a', NULL, cast(x AS INT))", "many", "many", "n/a"),
        ("CASE x WHEN '-1' THEN NULL ELSE from_unixtime(x) END", "-2", "-2", "-1"),
    ],
)
def test_what_an_expression_cannot_convert_is_reported(db, expression, lost, shown, quiet):
    db.create()
    reply = db.loaded(f"1\t{quiet}\n2\t{lost}\n", columns=f"k, x, v = {expression}")
    assert db.rows() == [(1, None), (2, None)]
    assert reply["NumberNulledValues"] == 1
    assert reply["FirstNulledValue"].startswith(f"Line 2, column `v`: '{shown}'")


@pytest.mark.parametrize("columns", ["", "__op = 'upsert'"])
def test_a_partial_update_in_json_must_list_its_columns(db, columns):
    db.create("(k INT, n INT, v STRING) PRIMARY KEY (k)")
    db.loaded("1\t1\tkept\n")
    options = {"format": "json", "partial_update": True, "merge_condition": "`n`"}
    reply = db.failed('{"k": 1, "n": 2}', columns=columns, **options)
    assert "needs the header 'columns'" in reply["Message"]
    db.loaded('{"k": 1, "n": 2}', columns="k, n", **options)
    assert db.rows() == [(1, 2, "kept")]


def test_sketches_are_derived_and_merged(db):
    db.create("(k INT, b BITMAP BITMAP_UNION, h HLL HLL_UNION) AGGREGATE KEY (k)")
    derived = "k, x, b = to_bitmap(x), h = hll_hash(x)"
    db.loaded("1\t5\n1\t6\n2\t5\n", columns=derived)
    reply = db.loaded("1\t6\n1\t7\n2\tseven\n", columns=derived)
    assert reply["NumberNulledValues"] == 1
    assert db.rows(columns="k, bitmap_to_string(b), hll_cardinality(h)") == [
        (1, "5,6,7", 3),
        (2, "5", 2),
    ]
    assert "to_bitmap" in db.failed("1\t5\t5\n")["Message"]
