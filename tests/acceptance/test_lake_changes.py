"""The commits that devkit makes by hand are real Iceberg: PyIceberg reads them as intended."""

import pyarrow as pa
import pytest
from harness import columns
from pyiceberg.table.snapshots import Operation

from devkit import changes
from devkit.lake import append, data_paths, delete_paths, read_rows
from devkit.oracle import assert_same_rows, checksum_table
from devkit.paths import stored_path

pytestmark = pytest.mark.not_in(because="no server takes part")

SCHEMA = columns(part=pa.string(), n=pa.int64())


@pytest.fixture
def table(lake):
    table = lake.create_table("db.t", SCHEMA, ["part"])
    append(table, [("a", 1), ("a", 2), (None, 3), (None, 4)])
    append(table, [("a", 5), ("a", 6)])
    return table


def numbers(table):
    return sorted(n for _, n in read_rows(table.catalog.load_table(table.name())))


@pytest.mark.parametrize(("granularity", "delete_files"), [("file", 3), ("partition", 2)])
def test_position_deletes(table, granularity, delete_files):
    files = data_paths(table)
    changes.delete_positions(table, changes.where("n", 2, 3, 5), granularity)
    assert numbers(table) == [1, 4, 6]
    assert data_paths(table) == files
    assert len(delete_paths(table)) == delete_files


def test_repeated_delete_with_an_append_is_one_commit(table):
    changes.delete_positions(table, changes.where("n", 1))
    changes.delete_positions(table, changes.where("n", 1, 2), append=[("a", 1), ("b", 7)])
    assert numbers(table) == [1, 3, 4, 5, 6, 7]
    assert len(table.snapshots()) == 4


def test_compaction_applies_deletes(table):
    changes.delete_positions(table, changes.where("n", 2))
    changes.compact(table)
    assert numbers(table) == [1, 3, 4, 5, 6]
    assert (len(data_paths(table)), delete_paths(table)) == (2, set())
    assert table.current_snapshot().summary.operation == Operation.REPLACE


def test_rollback(table):
    changes.roll_back(table, table.snapshots()[0].snapshot_id)
    assert numbers(table) == [1, 2, 3, 4]


def test_expiry_removes_files(table):
    old = changes.files_of(table, table.current_snapshot())
    changes.compact(table)
    changes.expire(table)
    assert len(table.snapshots()) == 1
    assert not any(stored_path(location).exists() for location in old)
    assert numbers(table) == [1, 2, 3, 4, 5, 6]


def test_equality_deletes_are_recognised(lake):
    table = lake.create_table("db.t", SCHEMA)
    append(table, [("a", 1)])
    changes.delete_by_equality(table, "n", 1)
    with pytest.raises(ValueError, match="equality deletes"):
        read_rows(table)


def test_checksum_ignores_layout_but_not_values(table):
    before = checksum_table(table)
    changes.compact(table)
    assert checksum_table(table) == before
    changes.delete_positions(table, changes.where("n", 1, 3), append=[("a", 3), (None, 1)])
    assert checksum_table(table) != before


def test_comparison_counts_copies():
    with pytest.raises(AssertionError, match="1 missing"):
        assert_same_rows([(1,), (2,), (2,)], [(1,), (1,), (2,)])
