"""Columns are found in Parquet files by field id or name mapping, however they were stored."""

import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import columns, refused
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table.name_mapping import create_mapping_from_schema
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record
from pyiceberg.types import DateType, IntegerType, LongType, StringType

from devkit.lake import append, to_arrow, write_parquet
from devkit.oracle import assert_same_rows
from devkit.paths import location_of, stored_path
from devkit.snapshots import as_version_3, commit

POINT = pa.struct([("x", pa.int32()), ("y", pa.int32())])
NESTED = columns(id=pa.int32(), s=POINT, l=pa.list_(POINT), m=pa.map_(pa.string(), POINT))


def add_file(table, data, *partition, rows=None, edit=lambda content: content, **options):
    """Commits a file exactly as PyArrow writes it, with only the field ids that `data` has."""
    path = stored_path(table.location()) / f"{uuid.uuid4()}.parquet"
    write_parquet(data, path, store_schema=False, **options)
    path.write_bytes(edit(path.read_bytes()))
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=location_of(path),
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=rows or data.num_rows,
        file_size_in_bytes=path.stat().st_size,
    )
    commit(table, Operation.APPEND, [file])
    return path


def map_names(table):
    mapping = create_mapping_from_schema(table.schema()).model_dump_json()
    table.transaction().set_properties(
        {"schema.name-mapping.default": mapping}
    ).commit_transaction()


def parsed(rows):
    return [tuple(json.loads(v) if isinstance(v, str) else v for v in row) for row in rows]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.not_in("rest", because="its server refuses defaults in format version 2")
def test_members_are_followed_at_every_depth(site, has_ids):
    table = site.table("t", NESTED)
    point = {"x": 1, "y": 2}
    old = [(1, point, [point, None], [("a", point), ("b", None)]), (2, None, None, None)]
    if has_ids:
        add_file(table, to_arrow(table, old))
    else:
        map_names(table)
        data = pa.table(list(map(list, zip(*old, strict=True))), NESTED)
        add_file(table, data.select(["m", "l", "s", "id"]))
    for parent in [("s",), ("l", "element"), ("m", "value")]:
        table.update_schema().delete_column((*parent, "x")).commit()
        table.update_schema().update_column((*parent, "y"), LongType()).commit()
        table.update_schema().rename_column((*parent, "y"), "x").commit()
        table.update_schema().add_column((*parent, "z"), IntegerType(), default_value=7).commit()
    table.update_schema().move_first("s.z").commit()
    new = {"x": 2**40, "z": None}
    append(table, [(3, new, [], [("c", new)])])

    shown = {"x": 2, "z": 7}
    assert parsed(site.sql("SELECT * FROM lake.db.t ORDER BY id")) == [
        (1, shown, [shown, None], {"a": shown, "b": None}),
        (2, None, None, None),
        (3, new, [], {"c": new}),
    ]


@pytest.mark.not_in("rest", because="its server refuses defaults in format version 2")
def test_partition_values_and_defaults_stand_in(site):
    schema = columns(n=pa.int32(), k=pa.string(), d=pa.decimal128(5, 2))
    table = site.table("t", schema, [(0, "stored", None)], partition_by=["k", "d"])
    map_names(table)
    imported = [(1, "it's", Decimal("-1.25")), (2, None, Decimal("3.00")), (3, "c", None)]
    for n, *partition in imported:
        add_file(table, pa.table({"n": pa.array([n], pa.int32())}), *partition)
    day = date(2026, 5, 4)
    table.update_schema().add_column("day", DateType(), default_value=day).commit()
    append(table, [(4, "c", None, None)])
    expected = [(*row, day) for row in [(0, "stored", None), *imported]] + [(4, "c", None, None)]
    assert site.sql("SELECT * FROM lake.db.t ORDER BY n") == expected
    assert site.sql(f"SELECT n FROM lake.db.t WHERE k = 'c' AND day = '{day}'") == [(3,)]


def test_columns_count_by_position_without_a_mapping(site):
    table = site.table("t", columns(a=pa.int64(), b=pa.string(), c=pa.string()))
    add_file(table, pa.table({"file_index": [5], "file_row_number": ["x"]}))
    assert site.sql("SELECT * FROM lake.db.t") == [(5, "x", None)]


def test_other_encodings_of_a_type(site):
    table = site.table("t", columns(ts=pa.timestamp("us"), s=pa.string(), u=pa.uuid()))
    moment, key = datetime(1969, 12, 31, 23, 59, 58, 250000), uuid.UUID(int=2**127 + 1)
    rest = {"s": ["é\\".encode()], "u": pa.array([key.bytes], pa.binary(16))}
    for kind in [pa.timestamp("ms"), pa.timestamp("ns"), pa.timestamp("us", "UTC")]:
        add_file(table, pa.table({"ts": pa.array([moment], kind)} | rest))
    add_file(table, pa.table({"ts": [moment]} | rest), use_deprecated_int96_timestamps=True)
    add_file(table, pa.table({"ts": pa.array([-1_749_999_001], pa.timestamp("ns"))} | rest))
    assert site.sql("SELECT * FROM lake.db.t") == [(moment, "é\\", str(key))] * 5


@pytest.mark.not_in("hive", because="PyIceberg cannot register nanoseconds there")
def test_version_3_timestamps(site):
    table = site.table("written", columns(a=pa.timestamp("us"), b=pa.timestamp("us")))
    add_file(table, pa.table({"a": [date(2026, 5, 4)], "b": pa.array([1999], pa.timestamp("ns"))}))
    location = as_version_3(table)
    path = stored_path(location)
    path.write_text(path.read_text().replace('"timestamp"', '"timestamp_ns"'))
    site.lake.point_at("db.t", location)
    expected = [(datetime(2026, 5, 4), datetime(1970, 1, 1, 0, 0, 0, 1))]
    assert site.sql("SELECT * FROM lake.db.t") == expected
    for rounding in [
        "UPDATE lake.db.t SET a = NULL WHERE true",
        "ALTER TABLE lake.db.t EXECUTE rewrite_data_files(rewrite_all = true)",
    ]:
        with refused("a table with nanoseconds, in `a`"):
            site.sql(rounding)


def test_time_is_text(site):
    site.table("t", columns(t=pa.time64("us")), [(time(0),), (time(1, 2, 3, 250000),), (None,)])
    expected = [("00:00:00",), ("01:02:03.250000",), (None,)]
    assert_same_rows(site.sql("SELECT * FROM lake.db.t"), expected)
    assert site.sql("SELECT t FROM lake.db.t WHERE t > '01'") == [("01:02:03.250000",)]


def test_nested_timestamps_are_shown_in_the_time_zone(site):
    zoned, instant = pa.timestamp("us", "UTC"), datetime(2026, 7, 15, 2, tzinfo=UTC)
    schema = columns(l=pa.list_(pa.struct([("ts", zoned)])), m=pa.map_(pa.string(), zoned))
    site.table("t", schema, [([{"ts": instant}], [("a", instant)])])
    for zone, hour in [("UTC", 2), ("+08:00", 10), ("Europe/Paris", 4)]:
        site.sql(f"SET time_zone = '{zone}'")
        local = datetime(2026, 7, 15, hour)
        assert site.sql("SELECT l[1].ts, m['a'] FROM lake.db.t") == [(local, local)]


def test_two_level_list(site):
    """A repeated group called `array` is itself the element, here a struct of one member."""

    def rename_group(content):
        assert content.count(b"\x04list") == 2
        length = int.from_bytes(content[-8:-4], "little") + 2
        return (
            content[:-8].replace(b"\x04list", b"\x05array") + length.to_bytes(4, "little") + b"PAR1"
        )

    table = site.table("t", columns(l=pa.list_(pa.struct([("element", pa.int64())]))))
    add_file(table, pa.table({"l": [[1, None]]}), edit=rename_group)
    assert parsed(site.sql("SELECT * FROM lake.db.t")) == [([{"element": 1}, {"element": None}],)]


def test_schema_longer_than_the_first_read(site):
    table = site.table("t", columns(a=pa.int64()))
    add_file(table, pa.table({"a": [1], "b" * 50_000: [2]}))
    assert site.sql("SELECT * FROM lake.db.t") == [(1,)]


def test_what_cannot_be_read_is_named(site):
    required = pa.schema([pa.field("a", pa.int64()), pa.field("b", pa.string(), False)])
    good = pa.table({"a": [1], "b": ["x"]})
    for number, (data, options, cause) in enumerate(
        [
            (good.select(["a"]), {}, "lacks the required field b"),
            (pa.table({"a": ["1"], "b": ["x"]}), {}, "type of the field a"),
            (good, {"rows": 2}, "has 1 rows, but its manifest says 2"),
            (good, {"edit": lambda content: content[:-1]}, "damaged"),
            (good, {"edit": lambda content: content[:-8] + b"\xff\xff\xff\xffPAR1"}, "damaged"),
            (good, {"edit": lambda _: b"PAR1" + b"\x1c" * 255 + b"\xff\0\0\0PAR1"}, "too deeply"),
        ]
    ):
        path = add_file(site.table(f"t{number}", required), data, **options)
        with refused(f"{path.name}.*{cause}"):
            site.sql(f"SELECT * FROM lake.db.t{number}")


def test_renamed_member_without_ids_or_mapping_is_refused(site):
    table = site.table("t", columns(s=POINT))
    add_file(table, pa.table({"s": pa.array([{"x": 1, "y": 2}], POINT)}))
    table.update_schema().add_column(("s", "z"), StringType()).commit()
    assert site.sql("SELECT s.y, s.z FROM lake.db.t") == [(2, None)]
    table.update_schema().rename_column("s.y", "w").commit()
    with refused("no field ids"):
        site.sql("SELECT s.w FROM lake.db.t")
