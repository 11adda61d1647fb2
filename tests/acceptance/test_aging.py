"""Deleted rows pile up neither in a view's files nor in the work of reading them."""

import re
from collections import Counter
from random import Random

import pyarrow as pa
import pytest
from harness import columns, refused
from pyiceberg.manifest import DataFileContent
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record

from devkit import changes
from devkit.lake import append, data_paths, delete_paths, live_files, open_parquet
from devkit.snapshots import commit

NUMBERS = columns(n=pa.int64())
TOTALS = "SELECT count(*), sum(n) FROM lake.db.t"


def delete_files_used(site, query):
    """How many the query read, and how many it found in the cache."""
    profile = "\n".join(line for (line,) in site.sql(f"EXPLAIN ANALYZE {query}"))
    counts = dict(re.findall(r"delete files (read|cached): (\d+)", profile))
    return int(counts.get("read", 0)), int(counts.get("cached", 0))


def commit_positions(table, paths, positions, **options):
    """One delete file with just these rows, whose columns are optional."""
    schema = pa.schema([field.with_nullable(True) for field in changes.POSITION_DELETE_SCHEMA])
    rows = pa.table([paths, positions], schema=schema)
    content = DataFileContent.POSITION_DELETES
    file = changes.write_delete_file(table, rows, content, Record(), options)
    commit(table, Operation.DELETE, [file])


def test_a_query_reads_only_the_delete_files_that_are_new(site):
    table = site.table("t", NUMBERS, [(n,) for n in range(100)])
    for n in range(3):
        changes.delete_positions(table, changes.where("n", n))
        assert delete_files_used(site, TOTALS) == (1, n)
    assert delete_files_used(site, TOTALS) == (0, 3)
    assert site.sql(TOTALS) == [(97, sum(range(3, 100)))]

    earlier = table.snapshots()[1].snapshot_id
    assert site.sql(f"{TOTALS} FOR VERSION AS OF {earlier}") == [(99, sum(range(100)))]
    lines = site.server.request("GET", "/mem_tracker?format=json").json()
    assert [line["current"] > 0 for line in lines if line["label"] == "delete_cache"] == [True]


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_positions_count_in_any_order_and_only_within_their_file(site, use_dictionary):
    size, random = 70_000, Random(1)
    table = site.table("t", NUMBERS)
    firsts = {}
    for first in (0, size):
        table.append(pa.table({"n": range(first, first + size)}))
        [path] = {file.file_path for file in live_files(table)} - set(firsts)
        firsts[path] = first
    odd = [-1, -(2**63), size, 2**40, 2**40 + 5, 2**63 - 1]
    rows = [(path, at) for path in firsts for at in [*random.choices(range(size), k=9000), *odd]]
    rows += [("elsewhere.parquet", at) for at in range(50)]
    rows += random.sample(rows, 500)
    commit_positions(
        table,
        *zip(*rows, strict=True),
        use_dictionary=use_dictionary,
        data_page_size=1000,
        row_group_size=7000,
    )

    deleted = {firsts[path] + at for path, at in rows if path in firsts and 0 <= at < size}
    live = set(range(2 * size)) - deleted
    assert delete_files_used(site, TOTALS) == (1, 0)
    assert site.sql(TOTALS) == [(len(live), sum(live))]
    some = [n for n in live if n % 3 == 0]
    assert site.sql(f"{TOTALS} WHERE n % 3 = 0") == [(len(some), sum(some))]


@pytest.mark.parametrize("column", ["file_path", "pos"])
def test_a_delete_that_names_no_row_is_an_error(site, column):
    table = site.table("t", NUMBERS, [(1,), (2,)])
    path = live_files(table)[0].file_path
    second = (None, 1) if column == "file_path" else (path, None)
    commit_positions(table, *zip((path, 0), second, strict=True))
    [file] = delete_paths(table)
    with refused(f"{file.name}.*{column} is NULL"):
        site.sql(TOTALS)


@pytest.mark.uncached
@pytest.mark.not_in("ray", because="a spread compaction leaves finding that out to its units")
def test_compaction_does_not_read_a_file_without_live_rows(site):
    table = site.table("t", NUMBERS, [(1,), (2,)])
    [dead] = data_paths(table)
    append(table, [(3,), (4,)])
    changes.delete_positions(table, changes.where("n", 1, 3), "partition")
    changes.delete_positions(table, changes.where("n", 1, 2, 3), "partition")
    dead.write_bytes(b"unreadable")
    site.sql("ALTER TABLE lake.db.t EXECUTE rewrite_data_files()")
    assert site.sql("SELECT n FROM lake.db.t") == [(4,)]
    assert not delete_paths(table.refresh())


def test_a_view_that_keeps_changing_stays_mostly_live(site):
    keys, changed, refreshes, random = 40_000, 2000, 16, Random(2)
    table = site.table("t", columns(k=pa.int64(), n=pa.int64()), [(k, 1) for k in range(keys)])
    view = site.view("SELECT k, sum(n) AS n FROM lake.db.t GROUP BY k", refresh_mode="INCREMENTAL")
    view.refresh()
    for _ in range(refreshes):
        append(table, [(k, 1) for k in random.sample(range(keys), changed)])
        assert view.refresh().strategies == {"delta"}
    view.check()
    view.check_iceberg()

    runs = site.server.dicts("SELECT * FROM information_schema.upkeep_runs WHERE TABLE_NAME = 'v1'")
    assert any("deleted rows" in run["DETAIL"] for run in runs), runs
    assert sum(run["ROWS_WRITTEN"] for run in runs) <= 5 * changed * refreshes

    # Upkeep looks after every fourth refresh.
    stored = view.iceberg()
    data = {f.file_path: f for f in live_files(stored) if f.content == DataFileContent.DATA}
    assert sum(file.record_count for file in data.values()) <= keys * 5 // 4 + 4 * changed
    deleted = Counter()
    for path in delete_paths(stored):
        rows = [(row["file_path"], row["pos"]) for row in open_parquet(path).read().to_pylist()]
        assert rows == sorted(rows)
        deleted.update(rows)
    assert all(path in data and count == 1 for (path, _), count in deleted.items())
