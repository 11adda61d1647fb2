"""ORC and Avro data files and delete files."""

import random
import uuid
from datetime import date, datetime
from decimal import Decimal

import pymysql
import pytest
from foreign_files import write_file
from harness import is_lost_connection, refused
from pyiceberg import types as t
from pyiceberg.manifest import DataFileContent
from pyiceberg.schema import Schema
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record

from devkit.lake import append
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import Server
from devkit.snapshots import commit

pytestmark = pytest.mark.parametrize("file_format", ["ORC", "AVRO"])

Field = t.NestedField
INT, LONG, STRING = t.IntegerType(), t.LongType(), t.StringType()
ID_AND_NAME = (Field(1, "id", LONG, required=True), Field(2, "name", STRING))
POSITIONS = (
    Field(2147483546, "file_path", STRING, required=True),
    Field(2147483545, "pos", LONG, required=True),
)


def create(site, fields, **options):
    return site.lake.create_table("db.t", Schema(*fields), **options)


def add(table, file_format, rows, fields=None, **options):
    file = write_file(table, file_format, fields or table.schema().fields, rows, **options)
    commit(table, Operation.DELETE if "content" in options else Operation.APPEND, [file])
    return file


def check(site, expected, columns="*"):
    assert_same_rows(site.sql(f"SELECT {columns} FROM lake.db.t"), expected)


def test_every_primitive_type(site, file_format):
    key = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    wide = Decimal("-1234567890123456789012345678.0123456789")
    cases = [
        (t.BooleanType(), True, 1),
        (INT, -(2**31), -(2**31)),
        (LONG, 2**63 - 1, 2**63 - 1),
        (t.FloatType(), 1.5, 1.5),
        (t.DoubleType(), -2.25e100, -2.25e100),
        (t.DecimalType(4, 2), Decimal("-99.99"), Decimal("-99.99")),
        (t.DecimalType(18, 1), Decimal("12345678901.5"), Decimal("12345678901.5")),
        (t.DecimalType(38, 10), wide, wide),
        (t.DateType(), -1, date(1969, 12, 31)),
        (t.TimeType(), 45_000_250_000, "12:30:00.250000"),
        (t.TimestampType(), -86_399_999_999, datetime(1969, 12, 31, 0, 0, 0, 1)),
        (t.TimestamptzType(), 86_400_123_456, datetime(1970, 1, 2, 0, 0, 0, 123456)),
        (STRING, "longer than twelve bytes: é", "longer than twelve bytes: é"),
        (t.UUIDType(), key.bytes, str(key)),
        (t.FixedType(3), b"\0\xff\1", b"\0\xff\1"),
        (t.BinaryType(), b"\xfe", b"\xfe"),
    ]
    kinds, stored, shown = zip(*cases, strict=True)
    table = create(site, [Field(i, f"c{i}", kind) for i, kind in enumerate(kinds, 1)])
    nulls = (None,) * len(cases)
    add(table, file_format, [stored, nulls])
    add(table, file_format, [])
    check(site, [shown, nulls])
    check(site, [(shown[12], shown[1]), (None, None)], "c13, c2")


@pytest.mark.parametrize("ids", [True, False])
def test_nested_fields_evolve(site, file_format, ids):
    point = t.StructType(Field(10, "gone", STRING), Field(11, "x", INT), Field(12, "y", INT))
    fields = [
        Field(1, "id", INT),
        Field(2, "points", t.ListType(5, point, element_required=False)),
        Field(3, "by_name", t.MapType(6, STRING, 7, t.ListType(13, INT), value_required=False)),
        Field(4, "by_number", t.MapType(8, INT, 9, t.FloatType(), value_required=False)),
    ]
    table = create(site, fields)
    if not ids:
        mapping = table.schema().name_mapping.model_dump_json()
        table.transaction().set_properties(
            {"schema.name-mapping.default": mapping}
        ).commit_transaction()
    rows = [
        (i, [None, *[("a", i, -i)] * (i % 9 + 1)], [("k", [0, i]), ("none", None)], [(7, i / 2)])
        for i in range(3000)
    ]
    add(table, file_format, [*rows, (-1, None, None, None), (-2, [], [], [])], ids=ids)
    with table.update_schema() as update:
        update.rename_column("points.element.x", "east")
        update.delete_column("points.element.gone")
        update.update_column("points.element.y", LONG)
        update.update_column("id", LONG)
        update.add_column(("points", "z"), INT)
    check(
        site,
        [(i, None, i, -i, None, i, i / 2) for i in range(3000)]
        + [(i, *[None] * 6) for i in (-1, -2)],
        "id, points[1].east, points[2].east, points[2].y, points[2].z, by_name['k'][2], "
        "by_number[7]",
    )


def test_columns_without_ids_or_a_mapping(site, file_format):
    table = create(site, ID_AND_NAME)
    add(table, file_format, [("by name", 1)], ID_AND_NAME[::-1], ids=False)
    hive = [Field(1, "_col0", LONG), Field(2, "_col1", STRING)]
    add(table, file_format, [(2, "by position")], hive, ids=False)
    table.update_schema().rename_column("name", "title").commit()
    check(site, [(1, "by name"), (2, "by position")])

    table.update_schema().delete_column("title").commit()
    table.update_schema().add_column("name", STRING).commit()
    with refused("no field ids.*more than one column has been named 'name'"):
        site.sql("SELECT * FROM lake.db.t")


@pytest.mark.not_in("rest", because="its server refuses defaults in format version 2")
def test_absent_columns(site, file_format):
    table = create(site, [*ID_AND_NAME, Field(3, "region", STRING)], partition_by=["region"])
    table.update_schema().add_column("level", INT, default_value=7).commit()
    fields = table.schema().fields
    add(table, file_format, [(1,)], fields[:1], partition=Record("north"))
    add(table, file_format, [(2, None)], fields[::3], partition=Record(None))
    check(site, [(1, None, "north", 7), (2, None, None, None)])

    file = add(table, file_format, [("x",)], fields[1:2], partition=Record("south"))
    with refused(f"{stored_path(file.file_path)}.*lacks the required column 'id'"):
        site.sql("SELECT * FROM lake.db.t")


def test_a_view_follows_deletes_across_formats(site, file_format):
    table = create(site, ID_AND_NAME)
    rows = {i: f"name {i % 3}" for i in range(5000)}
    data = add(table, file_format, list(rows.items()))
    append(table, [(-1, None), (-2, "name 1")])
    rows |= {-1: None, -2: "name 1"}
    view = site.view("SELECT id, name FROM lake.db.t", refresh_mode="INCREMENTAL")
    view.refresh()

    doomed = [0, 8, 699, 700, 2048, 4999]
    positions = [(data.file_path, position) for position in doomed]
    add(table, file_format, positions, POSITIONS, content=DataFileContent.POSITION_DELETES)
    rows = {key: name for key, name in rows.items() if key not in doomed}
    assert view.refresh().strategies == {"delta"}
    assert_same_rows(view.rows(), rows.items())

    equality = {"content": DataFileContent.EQUALITY_DELETES, "equality_ids": [2]}
    add(table, file_format, [("name 1",), (None,)], ID_AND_NAME[1:], **equality)
    rows = {key: name for key, name in rows.items() if name not in ("name 1", None)}
    assert view.refresh().strategies == {"delta"}
    assert_same_rows(view.rows(), rows.items())
    check(site, rows.items())


def test_a_large_file_is_read_in_parts(site, file_format):
    count = 1_000_001
    table = create(site, ID_AND_NAME[:1])
    data = add(table, file_format, [(i,) for i in range(count)])
    doomed = [499_999, 500_000, count - 1]
    positions = [(data.file_path, position) for position in doomed]
    add(table, file_format, positions, POSITIONS, content=DataFileContent.POSITION_DELETES)
    query = "SELECT count(*), sum(id) FROM lake.db.t"
    expected = [(count - len(doomed), sum(range(count)) - sum(doomed))]
    assert site.sql(query) == expected
    view = site.view("SELECT count(*) AS n, sum(id) AS total FROM lake.db.t")
    view.refresh()
    assert view.rows() == expected


def test_wide_rows_stream_within_the_memory_limit(tmp_path, lake, file_format):
    table = lake.create_table("db.t", Schema(*ID_AND_NAME))
    width, count = 200_000, 2000
    name = "x" * width
    add(table, file_format, [(i, name) for i in range(count)])
    with Server(tmp_path / "data", memory_limit="300MB") as server:
        server.sql(lake.create_catalog_sql)
        assert server.sql("SELECT sum(length(name)) FROM lake.db.t") == [(width * count,)]
        assert server.peak_resident_bytes() < 300 << 20


@pytest.mark.uncached
def test_faults_name_the_file(site, file_format):
    table = create(site, ID_AND_NAME)
    rows = [(i, f"name {i}") for i in range(2000)]
    query = "SELECT sum(id), max(name) FROM lake.db.t"

    def only(fields=ID_AND_NAME, rows=rows, **entry):
        file = write_file(table, file_format, fields, rows, **entry)
        commit(
            table, Operation.OVERWRITE, [file], [task.file for task in table.scan().plan_files()]
        )
        return stored_path(file.file_path)

    for claimed in (1999, 2001):
        path = only(record_count=claimed)
        with refused(f"{path}.*has 2000 rows, but its manifest says {claimed}"):
            site.sql(query)
    path = only([Field(1, "id", STRING)], [("1",)])
    with refused(f"{path}.*column 'id' as string"):
        site.sql(query)

    path = only()
    whole = path.read_bytes()
    for length in (0, 3, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with refused(f"{path} is damaged"):
            site.sql(query)
    # Neither format has checksums, so a changed byte may go unnoticed. It must do no harm.
    generator = random.Random(1)
    for _ in range(30):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        try:
            site.sql(query)
        except pymysql.MySQLError as error:
            assert not is_lost_connection(error)
            assert str(path) in str(error)
    path.unlink()
    with refused(f"{path} is missing"):
        site.sql(query)
