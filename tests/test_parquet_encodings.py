"""Other readers find the rows, and true statistics, in the pages that the sink encodes."""

import re

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes

from devkit.lake import Lake, data_paths, live_files
from devkit.server import Server
from tests.encoding_cases import CASES, PLAIN, ROWS, encoding_rows


@pytest.fixture(scope="module")
def rows():
    return encoding_rows()


@pytest.fixture(scope="module")
def copy(tmp_path_factory, rows):
    """Copies the rows into a new table, and gives that and the statement's profile."""
    folder = tmp_path_factory.mktemp("encodings")
    lake = Lake(folder / "lake")
    # Each row group has dictionaries of its own, in which the same code is another value.
    properties = {"write.parquet.row-group-limit": "35000"}
    lake.create_table("db.source", rows.schema, properties=properties).append(rows)
    with Server(folder / "data", threads=1, memory_limit="2GB") as server:
        server.sql(lake.create_catalog_sql)
        server.sql("SET enable_profile = true")

        def run(name, **options):
            table = lake.create_table(f"db.{name}", rows.schema, **options)
            server.sql(f"INSERT INTO lake.db.{name} SELECT * FROM lake.db.source")
            profile = server.sql("ANALYZE PROFILE FROM last_query_id()")
            return table.refresh(), "\n".join(line for (line,) in profile)

        yield run


@pytest.fixture(scope="module")
def whole(copy):
    return copy("whole")


def comparable(table):
    """In one order, and with floating-point numbers as text, which tells NaN and -0 apart."""
    columns = [c.cast(pa.string()) if pa.types.is_floating(c.type) else c for c in table.columns]
    return pa.table(columns, table.column_names).sort_by("id")


def assert_holds(table, rows):
    paths = sorted(map(str, data_paths(table)))
    with duckdb.connect() as connection:
        by_duckdb = connection.read_parquet(paths, hive_partitioning=False).to_arrow_table()
    expected = comparable(rows)
    for found in (by_duckdb, table.scan().to_arrow()):
        found = comparable(found).cast(expected.schema)
        assert [name for name in CASES if not found[name].equals(expected[name])] == []


def summary(column):
    """The NULLs, the NaNs, and the least and greatest of the other values."""
    nulls, nans = column.null_count, 0
    if pa.types.is_floating(column.type):
        nans = pc.sum(pc.is_nan(column)).as_py()
    return nulls, nans, *pc.min_max(column).as_py().values()


def test_each_column_is_read_back_from_the_encoding_that_suits_it(whole, rows):
    table, profile = whole
    assert_holds(table, rows)
    [path] = data_paths(table)
    group = pq.read_metadata(path).row_group(0)
    for place, (name, (_, pages)) in enumerate(CASES.items()):
        chunk = group.column(place)
        assert set(chunk.encodings) == {"RLE", "PLAIN", *pages}, name
        assert chunk.has_dictionary_page == (pages != PLAIN), name
    kept = re.search(r"values kept as codes: ([\d,]+)", profile)
    assert int(kept[1].replace(",", "")) > 10 * ROWS


def test_footers_and_manifests_describe_the_values(whole, rows):
    table, _ = whole
    [entry], [path] = live_files(table), data_paths(table)
    file = pq.ParquetFile(path)
    assert file.num_row_groups == 2
    groups = [file.read_row_group(i) for i in range(2)]
    for place, field in enumerate(table.schema().fields):
        if not field.field_type.is_primitive:
            continue
        for i, group in enumerate(groups):
            nulls, nans, least, greatest = summary(group[place])
            found = file.metadata.row_group(i).column(place).statistics
            assert found.null_count == nulls, field.name
            has_range = nans == 0 and least is not None and len(str(greatest)) <= 256
            expected = (least, greatest) if has_range else (None, None)
            assert (found.min, found.max) == expected, field.name
        nulls, nans, least, greatest = summary(rows[place])
        assert entry.null_value_counts[field.field_id] == nulls, field.name
        assert entry.nan_value_counts.get(field.field_id, 0) == nans, field.name
        if least is not None and not isinstance(least, str):
            bounds = entry.lower_bounds[field.field_id], entry.upper_bounds[field.field_id]
            assert [from_bytes(field.field_type, b) for b in bounds] == [least, greatest]


def test_one_large_partition_among_small_ones(copy, rows):
    properties = {"write.parquet.compression-codec": "snappy"}  # It leaves codes at any width.
    table, _ = copy("parts", partition_by=["part"], properties=properties)
    assert_holds(table, rows)
    assert len(data_paths(table)) == 37
