"""Rows of any width are read and written within a small memory limit."""

import zlib
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from harness import Site, columns, refused
from pyiceberg.types import LongType

from devkit import changes, wide_rows
from devkit.lake import append, data_paths, live_files, write_parquet
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import Server

LIMIT_MIB = 300
COPY = "INSERT INTO lake.db.target SELECT * FROM lake.db.source"


@pytest.fixture
def site(tmp_path, lake):
    with Server(tmp_path / "data", memory_limit=f"{LIMIT_MIB}MB") as server:
        yield Site(server, lake)
        print(server.log())
        assert server.peak_resident_bytes() <= LIMIT_MIB * 2**20


def target(site, **options):
    return site.lake.create_table("db.target", wide_rows.SCHEMA, ["part"], **options)


def repetitive_rows(count, size, partitions):
    """Distinct values that are quick to make and to compress."""
    bodies = [f"{n:08}" * (size // 8) for n in range(count)]
    parts = [n * 7919 % partitions for n in range(count)]
    return wide_rows.in_pages(pa.table([range(count), parts, bodies], schema=wide_rows.SCHEMA))


def source(site, data):
    table = wide_rows.create_source(site.lake, "db.source", len(data))
    table.append(data)
    return table


@pytest.mark.parametrize(
    ("count", "size", "partitions", "clause"),
    [
        (250, 1_000_000, 40, " ORDER BY part"),
        (20_000, 2_000, 1_000, ""),
        pytest.param(3_000, 1_000_000, 500, "", marks=pytest.mark.long),
        pytest.param(3_000_000, 80, 10_000, "", marks=pytest.mark.long),
    ],
)
def test_a_copy_makes_one_file_for_each_partition(site, count, size, partitions, clause):
    data = repetitive_rows(count, size, partitions)
    source(site, data)
    table = target(site)
    site.sql(COPY + clause)
    assert len(data_paths(table.refresh())) == partitions
    assert wide_rows.checksum_partitioned(table) == wide_rows.checksum(data.to_batches())


def test_pages_larger_than_the_limit_are_queried_with_deletes(site):
    data = repetitive_rows(330, 1_000_000, 3)
    table = site.lake.create_table("db.source", wide_rows.SCHEMA)
    path = site.lake.folder / "one-page.parquet"
    write_parquet(data, path, use_dictionary=False, data_page_size=2**30, compression="snappy")
    table.add_files([str(path)])
    site.sql("DELETE FROM lake.db.source WHERE id % 10 = 0")
    expected = [(n, zlib.crc32(data["body"][n].as_buffer())) for n in range(330) if n % 10]
    rows = site.sql("SELECT id, body FROM lake.db.source")
    assert sorted((n, zlib.crc32(body.encode())) for n, body in rows) == expected


def test_a_view_follows_wide_rows_and_their_deletes(site):
    table = site.table("source", wide_rows.SCHEMA)
    table.append(repetitive_rows(150, 100_000, 3))
    view = site.view(
        "SELECT id, part, body FROM lake.db.source", "part", refresh_mode="INCREMENTAL"
    )
    view.refresh_and_check("recompute")
    changes.delete_positions(table, changes.where("id", 0, 77, 149), "partition")
    view.refresh_and_check("delta")


def test_rows_that_become_wide_in_the_query(site):
    source(site, repetitive_rows(400, 8_000, 5))
    table = target(site)
    site.sql("INSERT INTO lake.db.target SELECT id, part, repeat(body, 100) FROM lake.db.source")
    expected = wide_rows.checksum(repetitive_rows(400, 800_000, 5).to_batches())
    assert wide_rows.checksum_partitioned(table.refresh()) == expected
    query = "SELECT max(right(repeat(body, 100), 8)) FROM lake.db.source"
    assert site.sql(query) == [("00000399",)]


@pytest.mark.parametrize(
    "size", [14_000_000, 40_000_000, pytest.param(400_000_000, marks=pytest.mark.long)]
)
@pytest.mark.not_in("ray", because="the unit is tried again with most of a node, where it fits")
def test_a_value_that_cannot_fit_fails_its_statement_alone(site, size):
    source(site, pa.table([[1, 2], [1, 2], ["small", "x" * size]], schema=wide_rows.SCHEMA))
    table = target(site)
    with refused(rf"column body .* limit of {LIMIT_MIB}\.0 MB"):
        site.sql(COPY)
    assert not list(stored_path(table.location()).rglob("*.parquet"))
    assert site.sql("SELECT sum(id) FROM lake.db.source") == [(3,)]


def test_files_follow_the_target_size(site):
    data = wide_rows.rows(0, [2_000] * 8_000, 2)
    source(site, data)
    table = target(site, properties={"write.target-file-size-bytes": "1000000"})
    site.sql(COPY)
    sizes = sorted(file.file_size_in_bytes for file in live_files(table.refresh()))
    assert 700_000 < sizes[2] <= sizes[-1] < 1_300_000  # Each partition's last may be small.
    assert wide_rows.checksum_partitioned(table) == wide_rows.checksum(data.to_batches())


def test_wide_files_give_every_type_as_narrow_ones_do(site):
    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    schema = columns(
        id=pa.int32(),
        body=pa.string(),
        flag=pa.bool_(),
        real=pa.float32(),
        small=pa.decimal128(4, 2),
        large=pa.decimal128(30, 5),
        day=pa.date32(),
        clock=pa.time64("us"),
        moment=pa.timestamp("us", "UTC"),
        key=pa.uuid(),
        code=pa.binary(3),
        points=pa.list_(point),
        names=pa.map_(pa.string(), pa.list_(pa.int64())),
    )
    values = [
        *(True, 1.5, Decimal("-1.25"), Decimal("-1234567890123456789012.00001"), date(1969, 1, 2)),
        *(time(1, 2, 3, 40), datetime(1960, 1, 2, 3, 4, 5, 6, UTC), UUID(int=2**127 + 5).bytes),
        *(b"\xff\0a", [{"x": 1, "tags": ["a", None]}, None, {"x": None, "tags": []}, {"x": 2}]),
        [("a", [1, 2]), ("b", None), ("c", [])],
    ]
    patterns = [values, [None] * len(values), [*values[:-2], [], []]]
    rows = [(n, f"{n:05}" * 4000, *patterns[n % 3]) for n in range(1500)]
    table = site.table("source", schema, properties={"write.parquet.row-group-limit": "700"})
    append(table, rows)
    changes.delete_positions(table, changes.where("id", 0, 699, 700, 1499), "partition")
    with table.update_schema() as update:
        update.rename_column("points.x", "y")
        update.update_column("id", LongType())
        update.move_first("names")
    names = ", ".join(f"`{name}`" for name in schema.names if name != "body")
    narrow = site.sql(f"SELECT {names}, 20000 FROM lake.db.source")
    assert len(narrow) == 1496
    assert_same_rows(site.sql(f"SELECT {names}, length(body) FROM lake.db.source"), narrow)
