"""The files that Freshet writes into other engines' tables are as Iceberg specifies them."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from harness import DISK_FULL, columns, refused
from pyiceberg.conversions import from_bytes
from pyiceberg.io.pyarrow import pyarrow_to_schema

from devkit.lake import append, data_paths, live_files, open_parquet, read_rows
from devkit.oracle import assert_same_rows
from devkit.paths import location_of, stored_path

EARLY = datetime(1969, 12, 31, 23, 59, 59, 999_999)
LATE = datetime(2026, 5, 4, 3, 2, 1)
TIMES = ["identity", "bucket[7]", "year", "month", "day", "hour"]
NUMBERS = ["identity", "bucket[7]", "truncate[10]", "void"]

# Each column's type, its least and greatest values, and its transforms.
PRIMITIVES = {
    "flag": (pa.bool_(), False, True, ["identity"]),
    "small": (pa.int32(), -11, 2**31 - 1, NUMBERS),
    "big": (pa.int64(), -(2**62), 19, NUMBERS),
    "single": (pa.float32(), -1.5, 0.25, ["identity"]),
    "wide": (pa.float64(), -2.5, 1024.5, ["identity"]),  # PyIceberg reads a partition as a float.
    "d4": (pa.decimal128(4, 2), Decimal("-1.21"), Decimal("99.99"), NUMBERS),
    "d18": (pa.decimal128(18, 0), Decimal(-129), Decimal(10**17 + 1), NUMBERS),
    "d19": (pa.decimal128(19, 1), Decimal("-0.1"), Decimal("12.8"), NUMBERS),
    "d38": (pa.decimal128(38, 10), Decimal("-1e17"), Decimal("0.0000000013"), NUMBERS),
    "birth": (pa.date32(), date(1969, 12, 31), date(2026, 5, 4), TIMES[:-1]),
    "clock": (pa.time64("us"), time(0, 0), time(23, 59, 59, 250_000), TIMES[:2]),
    "wall": (pa.timestamp("us"), EARLY, LATE, TIMES),
    "zoned": (
        pa.timestamp("us", "UTC"),
        EARLY.replace(tzinfo=UTC),
        LATE.replace(tzinfo=UTC),
        TIMES,
    ),
    "words": (pa.string(), "", "é😀'b\u0301cdefghijk", NUMBERS),
    "token": (pa.uuid(), UUID(int=5).bytes, UUID(int=2**127 + 9).bytes, TIMES[:2]),
    "code": (pa.binary(3), b"\0ab", b"\xff\0a", TIMES[:2]),
    "raw": (pa.binary(), b"", b"\xc3\xa9\xff4567890123", NUMBERS),
}
SCHEMA = pa.schema((name, entry[0]) for name, entry in PRIMITIVES.items())
ROWS = [*(tuple(entry[i] for entry in PRIMITIVES.values()) for i in (1, 2)), (None,) * len(SCHEMA)]


def copy(site, table):
    site.sql(f"INSERT INTO lake.db.{table.name()[-1]} SELECT * FROM lake.db.source")
    return table.refresh()


def raw_values(path, field):
    """A column's values, in the form that PyIceberg's transforms and bounds have."""
    column = open_parquet(path).read([field.name])[0]
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if column.type == pa.date32() else pa.int64())
    return [plain(value) for value in column.to_pylist()]


def plain(value):
    return value.bytes if isinstance(value, UUID) else value


@pytest.mark.usefixtures("uncut")
def test_primitive_types_and_their_statistics(site):
    source = site.table("source", SCHEMA, ROWS)
    site.sql("SET time_zone = 'Asia/Kolkata'")
    table = copy(site, site.table("target", SCHEMA))
    assert_same_rows(read_rows(table), read_rows(source))
    [file], [theirs] = live_files(table), live_files(source)
    path = stored_path(file.file_path)
    assert file.file_size_in_bytes == path.stat().st_size
    their_columns = open_parquet(stored_path(theirs.file_path)).schema
    for field, ours, other in zip(
        table.schema().fields, open_parquet(path).schema, their_columns, strict=True
    ):
        assert ours.physical_type == other.physical_type
        assert ours.logical_type.to_json() == other.logical_type.to_json()
        values = sorted(v for v in raw_values(path, field) if v is not None)
        bounds = file.lower_bounds[field.field_id], file.upper_bounds[field.field_id]
        assert [plain(from_bytes(field.field_type, bound)) for bound in bounds] == values
        assert (file.value_counts[field.field_id], file.null_value_counts[field.field_id]) == (3, 1)


@pytest.mark.parametrize(
    "transform", sorted({t for entry in PRIMITIVES.values() for t in entry[3]})
)
def test_partition_values_are_those_of_the_transform(site, transform):
    site.table("source", SCHEMA, ROWS)
    fields = [(name, transform) for name, entry in PRIMITIVES.items() if transform in entry[3]]
    table = copy(site, site.table("target", SCHEMA, partition_by=fields))
    files = live_files(table)
    assert sum(file.record_count for file in files) == len(ROWS)
    for file in files:
        for place, partition_field in enumerate(table.spec().fields):
            field = table.schema().find_field(partition_field.source_id)
            apply = partition_field.transform.transform(field.field_type)
            for value in raw_values(stored_path(file.file_path), field):
                assert plain(file.partition[place]) == apply(value), field.name


def test_nested_types_keep_their_names_and_ids(site):
    inner = pa.struct([pa.field("ZipCode", pa.int32(), False), ("at", pa.time64("us"))])
    schema = columns(
        home=pa.struct([("city", pa.string()), ("inner", inner)]),
        visits=pa.list_(pa.list_(inner)),
        prices=pa.map_(pa.string(), pa.list_(pa.decimal128(20, 2))),
    )
    one = {"ZipCode": 1, "at": time(1, 2)}
    rows = [
        ({"city": "Oslo", "inner": one}, [[one, None], [], None], [("a", [Decimal("1.50"), None])]),
        ({"city": None, "inner": None}, [], [("a", None), ("b", [])]),
        (None, None, None),
    ]
    source = site.table("source", schema, rows)
    table = copy(site, site.table("target", schema, partition_by=["home.city"]))
    assert {file.partition[0] for file in live_files(table)} == {"Oslo", None}
    assert sorted(read_rows(table), key=repr) == sorted(read_rows(source), key=repr)
    ours, theirs = (open_parquet(min(data_paths(t))).schema_arrow for t in (table, source))
    assert pyarrow_to_schema(ours) == pyarrow_to_schema(theirs)


@pytest.mark.usefixtures("uncut")
def test_long_strings_and_nan_are_still_found(site):
    schema = columns(body=pa.string(), x=pa.float64())
    site.table("source", schema, [("a" * 20_000, math.nan), ("z" * 20_000, 1.0)])
    table = copy(site, site.table("target", schema))
    [file] = live_files(table)
    assert (file.lower_bounds[1], file.upper_bounds[1]) == (b"a" * 16, b"z" * 15 + b"{")
    assert file.nan_value_counts[2] == 1
    assert open_parquet(stored_path(file.file_path)).metadata.serialized_size < 1000
    assert site.sql("SELECT x FROM lake.db.target WHERE body = repeat('z', 20000)") == [(1.0,)]
    assert site.sql("SELECT left(body, 1) FROM lake.db.target WHERE x <> 1") == [("a",)]


def test_values_that_a_field_cannot_hold_are_refused(site):
    member = pa.struct([pa.field("n", pa.int32(), False)])
    schema = columns(clock=pa.time64("us"), token=pa.uuid(), code=pa.binary(3), s=member)
    table = site.table("target", schema, partition_by=["clock", ("token", "bucket[4]")])
    for column, value, cause in [
        ("clock", "'24:00:00'", "clock.*'24:00:00'"),
        ("token", "'abc'", "token.*'abc'"),
        ("code", "CAST('ab' AS VARBINARY)", "code.* bytes"),
        ("s", """CAST('{"n": null}' AS JSON)""", r"s\.n cannot be NULL"),
    ]:
        with refused(cause):
            site.sql(f"INSERT INTO lake.db.target ({column}) VALUES ({value})")
    assert table.refresh().current_snapshot() is None


@pytest.mark.usefixtures("uncut")
def test_the_codec_is_the_settings_or_else_the_tables(site):
    rows = [(n, f"row {n}") for n in range(1000)]
    schema = columns(n=pa.int64(), s=pa.string())
    site.table("source", schema, rows)
    folder = site.lake.folder / "elsewhere"
    properties = {"write.parquet.compression-codec": "gzip", "write.data.path": location_of(folder)}
    table = site.table("target", schema, properties=properties)
    for codec in [None, "uncompressed", "snappy", "lz4", "zstd", "gzip"]:
        if codec:
            site.sql(f"SET connector_sink_compression_codec = '{codec}'")
        before = data_paths(table)
        [path] = data_paths(copy(site, table)) - before
        assert path.parent == folder
        assert (
            open_parquet(path).metadata.row_group(0).column(1).compression
            == (codec or "gzip").upper()
        )
    assert_same_rows(read_rows(table), rows * 6)
    assert_same_rows(site.sql("SELECT * FROM lake.db.target"), rows * 6)


def test_a_failure_while_publishing_leaves_no_file(site):
    schema = columns(n=pa.int64())
    append(site.table("source", schema), [(n,) for n in range(30)])
    table = site.table("target", schema, partition_by=["n"])
    site.server.arm("storage.write", "disk_full 20")
    with refused(DISK_FULL):
        copy(site, table)
    assert not list(stored_path(table.location()).rglob("*.parquet"))
