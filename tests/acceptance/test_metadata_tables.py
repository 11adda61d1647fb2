"""t$snapshots, t$files and the rest, against PyIceberg's own metadata tables."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import DAYS, columns, refused, sales_rows

from devkit.changes import delete_by_equality, delete_positions, roll_back, where
from devkit.lake import append, live_files, to_rows
from devkit.oracle import assert_same_rows
from devkit.server import Server


@pytest.fixture
def sales(site):
    """Has an abandoned snapshot, position deletes, a tag and a branch."""
    table = site.sales()
    first = table.current_snapshot().snapshot_id
    append(table, sales_rows(DAYS[:1]))
    roll_back(table, first)
    append(table, sales_rows(DAYS[1:2], shops=2))
    delete_positions(table, where("shop", 1))
    with table.manage_snapshots() as refs:
        refs.create_tag(first, "v1", max_ref_age_ms=1000)
        refs.create_branch(first, "work", max_snapshot_age_ms=2000, min_snapshots_to_keep=3)
    table.transaction().set_properties(owner='"Zoë"').commit_transaction()
    site.sql("USE lake.db")
    return table


def test_tables_of_the_metadata_file(site, sales):
    for name in ("history", "refs", "metadata_log_entries"):
        expected = getattr(sales.inspect, name)()
        rows = site.server.dicts(f"SELECT * FROM sales${name}")
        assert rows and list(rows[0]) == expected.column_names
        assert_same_rows([tuple(row.values()) for row in rows], to_rows(expected), name)
    assert dict(site.sql("SELECT `key`, value FROM sales$properties")) == sales.properties

    snapshots = site.server.dicts("SELECT * FROM `sales$SNAPSHOTS` ORDER BY committed_at")
    assert [row | {"summary": json.loads(row["summary"])} for row in snapshots] == [
        row | {"summary": dict(row["summary"])} for row in sales.inspect.snapshots().to_pylist()
    ]
    site.sql("SET time_zone = '+08:00'")
    assert site.sql(
        "SELECT committed_at, summary['added-records'] FROM sales$snapshots WHERE parent_id IS NULL"
    ) == [(snapshots[0]["committed_at"] + timedelta(hours=8), str(len(sales_rows())))]


def test_tables_of_the_manifests(site, sales):
    def check(name, ours, theirs):
        expected = getattr(sales.inspect, name)().to_pylist()
        assert expected
        assert_same_rows(site.sql(f"SELECT {ours} FROM sales${name}"), map(theirs, expected), name)

    plain = "content, file_path, file_format, spec_id, record_count, file_size_in_bytes"
    check("files", plain, lambda row: tuple(row[name] for name in plain.split(", ")))
    check(
        "partitions",
        "partition_value.day, * EXCLUDE (partition_value)",
        lambda row: (row["partition"]["day"], *list(row.values())[1:-1]),
    )
    plain = "path, length, partition_spec_id, added_snapshot_id, added_data_files_count"
    check(
        "manifests",
        f"{plain}, partition_summaries[1].contains_null, partition_summaries[1].upper_bound",
        lambda row: (
            *(row[name] for name in plain.split(", ")),
            *(row["partition_summaries"][0][name] for name in ("contains_null", "upper_bound")),
        ),
    )
    assert_same_rows(
        site.sql(
            "SELECT column_sizes[2], value_counts[2], null_value_counts[2], split_offsets[1] "
            "FROM sales$files WHERE content = 0"
        ),
        [
            (f.column_sizes[2], f.value_counts[2], f.null_value_counts[2], f.split_offsets[0])
            for f in live_files(sales)
            if f.content == 0
        ],
    )
    old = live_files(sales, sales.snapshot_by_name("v1"))
    paths = site.sql("SELECT file_path FROM sales$files VERSION AS OF 'v1'")
    assert_same_rows(paths, [(file.file_path,) for file in old])


def test_bounds_and_partitions_of_each_type_and_spec(site):
    schema = columns(
        s=pa.string(),
        price=pa.decimal128(38, 2),
        at=pa.timestamp("us", "UTC"),
        raw=pa.binary(),
        flag=pa.bool_(),
    )
    price = Decimal("123456789012345678901234567890.25")
    row = ('a"\\é', price, datetime(2026, 5, 1, tzinfo=UTC), b"\xff\x00", True)
    table = site.table("t", schema, [row])
    with table.update_spec() as spec:
        for name in schema.names:
            spec.add_identity(name)
    append(table, [row])
    site.sql("SET time_zone = '+08:00'")

    bounds = ", ".join(f"lower_bounds[{id}]" for id in range(1, 6))
    assert site.sql(f"SELECT DISTINCT {bounds} FROM lake.db.t$files") == [
        (row[0], str(price), "2026-05-01 08:00:00", "ff00", "true")
    ]
    members = ", ".join(f"partition_value.{name}" for name in schema.names)
    assert site.sql(f"SELECT {members} FROM lake.db.t$partitions ORDER BY spec_id") == [
        (None,) * 5,
        (row[0], price, datetime(2026, 5, 1, 8), "ff00", True),
    ]


def test_an_unpartitioned_table_from_empty_to_equality_deletes(site):
    table = site.table("t", columns(id=pa.int32(), s=pa.string()))
    for name in ("snapshots", "history", "refs", "files", "partitions", "manifests"):
        assert site.sql(f"SELECT * FROM lake.db.t${name}") == []
    append(table, [(1, "a"), (2, "b")])
    delete_by_equality(table, "s", "a")
    files = "SELECT content, equality_ids FROM lake.db.t$files ORDER BY 1"
    assert site.sql(files) == [(0, None), (2, "[2]")]
    [partition] = site.server.dicts("SELECT * FROM lake.db.t$partitions")
    assert "partition_value" not in partition
    assert (partition["record_count"], partition["equality_delete_record_count"]) == (2, 1)


def test_only_the_columns_used_must_fit_the_memory_limit(lake, tmp_path):
    properties = {f"key{n}": "x" * 2**20 for n in range(17)}
    table = lake.create_table("db.t", columns(id=pa.int32()), properties=properties)
    with Server(tmp_path / "data", memory_limit="256MB") as server:
        server.sql(lake.create_catalog_sql)
        keys = server.sql("SELECT `key` FROM lake.db.t$properties")
        assert_same_rows(keys, [(key,) for key in table.properties])
        with refused(r"t\$properties takes over a sixteenth"):
            server.sql("SELECT * FROM lake.db.t$properties")


def test_names(site):
    site.table("t", columns(id=pa.int32()), [(1,)])
    site.table("t$refs", columns(id=pa.int32()), [(2,)])
    assert site.sql("SELECT * FROM lake.db.t$refs") == [(2,)]
    assert site.sql("SELECT name FROM lake.db.t$refs$refs") == [("main",)]
    assert [row[0] for row in site.sql("DESC lake.db.t$properties")] == ["key", "value"]
    for source, message in [
        ("t$file", r"Did you mean '\$files'"),
        ("u$files", "Unknown table.*u'"),
        ("t$history VERSION AS OF 'main'", "whole table"),
    ]:
        with refused(message):
            site.sql(f"SELECT * FROM lake.db.{source}")
