"""Tables that PyIceberg wrote are read exactly, or refused by name."""

import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from harness import columns, refused
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType

from devkit import changes
from devkit.lake import append, to_arrow
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.snapshots import commit

PAIRS = columns(k=pa.string(), n=pa.int64())

# Each type, with values at and between its extremes.
PRIMITIVES = {
    "flag": (pa.bool_(), [False, True, True]),
    "i32": (pa.int32(), [-(2**31), 0, 2**31 - 1]),
    "i64": (pa.int64(), [-(2**63), 0, 2**63 - 1]),
    "f32": (pa.float32(), [-1.5, 0.0, 1024.25]),
    "f64": (pa.float64(), [-1e300, 0.1, 5e-324]),
    "d9": (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01"), Decimal("1.28")]),
    "d18": (pa.decimal128(18, 0), [Decimal(1 - 10**18), Decimal(0), Decimal(10**18 - 1)]),
    "d38": (pa.decimal128(38, 10), [Decimal(f"-{'9' * 28}.{'9' * 10}"), Decimal("1e-10"), 1]),
    "day": (pa.date32(), [date(1, 1, 1), date(1969, 12, 31), date(9999, 12, 31)]),
    "moment": (
        pa.timestamp("us"),
        [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2026, 5, 4), datetime.max],
    ),
    "words": (pa.string(), ["", 'it\'s \\ "é" \t 日本 🙂', "x" * 70_000]),
    "octets": (pa.binary(), [b"", b"\x00\xff'\\", b"abc"]),
    "four": (pa.binary(4), [b"\x00\x00\x00\x00", b"abcd", b"\xff\xfe\xfd\xfc"]),
}


@pytest.mark.parametrize("version", ["1", "2"])
def test_primitive_types(site, version):
    schema = columns(**{name: kind for name, (kind, _) in PRIMITIVES.items()})
    rows = list(zip(*([*values, None] for _, values in PRIMITIVES.values()), strict=True))
    site.table("t", schema, rows, properties={"format-version": version})
    assert_same_rows(site.sql("SELECT * FROM lake.db.t"), rows)

    view = site.view("SELECT * FROM lake.db.t")
    view.refresh_and_check("recompute")
    view.check_iceberg()


def test_uuid_is_text(site):
    value = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    site.table("t", columns(id=pa.uuid()), [(value.bytes,), (None,)])
    assert_same_rows(site.sql("SELECT id FROM lake.db.t"), [(str(value),), (None,)])
    assert site.sql(f"SELECT count(*) FROM lake.db.t WHERE id = '{value}'") == [(1,)]


def test_timestamptz_is_shown_and_compared_in_the_time_zone(site):
    instants = [datetime(2026, 1, 15, 20, tzinfo=UTC), datetime(2026, 7, 15, 2, tzinfo=UTC)]
    schema = columns(ts=pa.timestamp("us", "UTC"))
    site.table("t", schema, [(ts,) for ts in instants], partition_by=[("ts", "day")])
    for zone, winter, summer in [
        ("UTC", datetime(2026, 1, 15, 20), datetime(2026, 7, 15, 2)),
        ("+08:00", datetime(2026, 1, 16, 4), datetime(2026, 7, 15, 10)),
        ("America/New_York", datetime(2026, 1, 15, 15), datetime(2026, 7, 14, 22)),
    ]:
        site.sql(f"SET time_zone = '{zone}'")
        assert site.sql("SELECT ts FROM lake.db.t ORDER BY ts") == [(winter,), (summer,)]
        for local in (winter, summer):
            assert site.sql(f"SELECT ts FROM lake.db.t WHERE ts = '{local}'") == [(local,)]


def test_table_without_snapshots(site):
    site.table("t", PAIRS)
    assert site.sql("SELECT * FROM lake.db.t") == []
    assert site.sql("SELECT count(*), sum(n) FROM lake.db.t") == [(0, None)]


def test_columns_are_matched_by_field_id(site):
    schema = columns(a=pa.string(), b=pa.string(), gone=pa.string())
    table = site.table("t", schema, [("a1", "b1", "old")])
    table.update_schema().rename_column("a", "spare").commit()
    table.update_schema().rename_column("b", "a").delete_column("gone").commit()
    table.update_schema().rename_column("spare", "b").add_column("gone", StringType()).commit()
    table.update_schema().move_first("gone").commit()
    append(table, [("new", "a2", "b2")])
    assert site.server.dicts("SELECT * FROM lake.db.t ORDER BY a") == [
        {"gone": None, "b": "a1", "a": "b1"},
        {"gone": "new", "b": "a2", "a": "b2"},
    ]
    assert site.sql("SELECT a FROM lake.db.t WHERE gone IS NULL") == [("b1",)]


def test_widened_columns(site):
    schema = columns(i=pa.int32(), f=pa.float32(), d=pa.decimal128(5, 2))
    old, new = (-7, 1.5, Decimal("-1.25")), (2**40, 1e100, Decimal("123456789012345678.90"))
    table = site.table("t", schema, [old], partition_by=["i"])
    with table.update_schema() as update:
        update.update_column("i", LongType()).update_column("f", DoubleType())
        update.update_column("d", DecimalType(20, 2))
    append(table, [new])
    assert site.sql("SELECT * FROM lake.db.t ORDER BY i") == [old, new]
    assert site.sql("SELECT * FROM lake.db.t WHERE i = -7 AND f = 1.5 AND d < 0") == [old]


def test_partition_spec_changes(site):
    table = site.table("t", PAIRS, [("a", 1), ("b", 2)])
    table.update_spec().add_identity("k").commit()
    append(table, [("a", 3), ("b", 4)])
    table.update_spec().remove_field("k").add_field("n", "bucket[2]").commit()
    append(table, [("a", 5), ("b", 6)])
    assert site.sql("SELECT n FROM lake.db.t WHERE k = 'a' ORDER BY n") == [(1,), (3,), (5,)]
    assert site.sql("SELECT k FROM lake.db.t WHERE n IN (2, 4, 6)") == [("b",)] * 3


@pytest.mark.parametrize("granularity", ["file", "partition"])
def test_position_deletes(site, granularity):
    small_groups = {"write.parquet.row-group-limit": "1000"}
    table = site.table("t", PAIRS, partition_by=["k"], properties=small_groups)
    for start in (0, 9000):
        append(table, [(["a", "b", None][n % 3], n) for n in range(start, start + 9000)])
    for step in (7, 5):  # Every 35th row is deleted twice.
        changes.delete_positions(table, changes.where("n", *range(0, 18000, step)), granularity)
    append(table, [("a", 0)])

    live = [n for n in range(18000) if n % 7 and n % 5] + [0]
    assert site.sql("SELECT count(*) FROM lake.db.t") == [(len(live),)]
    assert site.sql("SELECT n FROM lake.db.t ORDER BY n") == [(n,) for n in sorted(live)]
    site.check("SELECT * FROM lake.db.t WHERE n BETWEEN 16000 AND 16100")
    site.check("SELECT k, count(*) FROM lake.db.t WHERE k IS NULL OR k = 'b' GROUP BY k")


def test_odd_characters_in_paths_and_partition_values(site):
    values = [
        "a b",
        "a/b",
        "a%2Fb",
        "k=v",
        "it's",
        'q"q',
        "b\\s",
        "*?[x]",
        "é日本",
        "",
        "null",
        None,
    ]
    rows = [(value, n) for value in values for n in (1, 2)]
    location = site.lake.folder / "it's a [tab]le* é" / "n=99"
    table = site.table("t", PAIRS, rows, partition_by=["k"], location=location)
    changes.delete_positions(table, changes.where("n", 2))
    assert_same_rows(site.sql("SELECT * FROM lake.db.t"), [(value, 1) for value in values])
    with site.server.connect() as connection, connection.cursor() as cursor:
        for value in values:
            cursor.execute("SELECT k, n FROM lake.db.t WHERE k <=> %s", [value])
            assert list(cursor) == [(value, 1)]

    view = site.view(
        "SELECT k, sum(n) AS s FROM lake.db.t GROUP BY k", "k", refresh_mode="INCREMENTAL"
    )
    view.refresh_and_check("recompute")
    append(table, rows)
    view.refresh_and_check("delta")
    view.check_iceberg()


def test_browsing_the_catalog(site):
    site.table("t", PAIRS, [("a", 1)])
    site.table("u", PAIRS)
    assert "lake" in [row[0] for row in site.sql("SHOW CATALOGS")]
    site.sql("SET CATALOG lake")
    assert ("db",) in site.sql("SHOW DATABASES")
    site.sql("USE db")
    assert site.sql("SHOW TABLES") == [("t",), ("u",)]
    assert [row[0] for row in site.sql("DESC t")] == ["k", "n"]
    assert site.sql("SELECT * FROM t") == [("a", 1)]
    with refused("absent"):
        site.sql("SELECT * FROM absent")


def test_equality_deletes(site):
    table = site.table("t", PAIRS, [("a", 1), ("b", 2)])
    changes.delete_by_equality(table, "n", 1)
    assert site.sql("SELECT k FROM lake.db.t") == [("b",)]


def test_orc_and_parquet_files_share_a_table(site, tmp_path):
    table = site.table("t", PAIRS, [("a", 1)])
    path = tmp_path / "rows"
    pyarrow.orc.write_table(to_arrow(table, [("b", 2)]), path)
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"file://{path}",
        file_format=FileFormat.ORC,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    commit(table, Operation.APPEND, [file])
    assert_same_rows(site.sql("SELECT * FROM lake.db.t"), [("a", 1), ("b", 2)])


def test_format_version_4_is_refused(site):
    table = site.table("t", PAIRS, [("a", 1)])
    path = stored_path(table.metadata_location)
    metadata = json.loads(path.read_text()) | {"format-version": 4, "next-row-id": 0}
    path.write_text(json.dumps(metadata))
    with refused("version 4"):
        site.sql("SELECT * FROM lake.db.t")


def test_files_without_field_ids(site, tmp_path):
    table = site.table("t", PAIRS, [("a", 1)])
    pq.write_table(pa.table({"k": ["b"], "n": [2]}), tmp_path / "imported.parquet")
    table.add_files([f"file://{tmp_path}/imported.parquet"])
    table.update_schema().rename_column("n", "m").commit()
    assert site.sql("SELECT k, m FROM lake.db.t ORDER BY k") == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("variant", "variant"),
        ("geometry(srid:4326)", "geometry"),
        (
            {"type": "list", "element-id": 4, "element": "variant", "element-required": False},
            "variant",
        ),
    ],
)
def test_unreadable_column_is_refused_only_when_used(site, kind, name):
    table = site.table("t", columns(a=pa.int32(), payload=pa.binary(), z=pa.int32()), [(1, b"", 2)])
    path = stored_path(table.metadata_location)
    metadata = json.loads(path.read_text()) | {
        "format-version": 3,
        "next-row-id": 0,
        "last-column-id": 4,
    }
    metadata["schemas"][0]["fields"][1]["type"] = kind
    path.write_text(json.dumps(metadata))
    assert site.sql("SELECT a, z FROM lake.db.t") == [(1, 2)]
    for query in ("SELECT payload FROM lake.db.t", "SELECT * FROM lake.db.t"):
        with refused("payload") as error:
            site.sql(query)
        error.match(f"(?i){name}")
