"""Position deletes, deletion vectors and equality deletes, in queries and in incremental views."""

import zlib
from collections import Counter
from random import Random

import pyarrow as pa
import pytest
from harness import columns, refused
from modelled_table import ModelledTable
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

from devkit import changes
from devkit.lake import append, delete_paths, live_files
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.snapshots import as_version_3, commit

PAIRS = columns(k=pa.string(), n=pa.int32())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.not_in("rest", because="its server refuses defaults in format version 2")
def test_random_deletes_and_schema_changes(site, seed):
    random = Random(seed)
    model = ModelledTable(site.lake, random)
    copy = site.view("SELECT part, k, n FROM lake.db.t", refresh_mode="INCREMENTAL")
    counts = site.view(
        "SELECT part, k, count(*) AS c FROM lake.db.t GROUP BY 1, 2",
        "part",
        refresh_mode="INCREMENTAL",
    )
    copy.refresh()
    counts.refresh()
    steps, strategies = [], set()
    for _ in range(10):
        steps += [model.step() for _ in range(random.randint(1, 3))]
        names = list(model.leaves())
        query = f"SELECT {', '.join(names)} FROM lake.db.t"
        assert_same_rows(site.sql(query), model.rows(names), str(steps))
        assert site.sql("SELECT count(*) FROM lake.db.t") == [(len(model.rows([])),)], steps

        strategies |= copy.refresh().strategies
        assert_same_rows(copy.rows(), model.rows(["part", "k", "n"]), str(steps))
        counts.refresh()
        groups = Counter(model.rows(["part", "k"]))
        assert_same_rows(counts.rows(), [(*key, c) for key, c in groups.items()], str(steps))
    assert strategies == {"delta"}


def test_equality_keys_outlive_schema_changes(site):
    table = site.table("t", PAIRS, [("a", 1), ("b", 2), (None, 3), ("d", 4), ("e", 5)])
    view = site.view("SELECT count(*) AS c FROM lake.db.t", refresh_mode="INCREMENTAL")
    view.refresh()
    changes.delete_by_equality(table, "n", 1)
    changes.delete_by_equality(table, "k", None)
    table.update_schema().update_column("n", LongType()).delete_column("k").commit()
    changes.delete_by_equality(table, "n", 2)
    append(table, [(1,), (2**40,)])
    assert site.sql("SELECT n FROM lake.db.t ORDER BY n") == [(1,), (4,), (5,), (2**40,)]
    assert (view.refresh().strategies, view.rows()) == ({"delta"}, [(4,)])

    table.update_schema().add_column("k", StringType()).commit()
    append(table, [(6, "new")])
    changes.delete_by_equality(table, "k", None)
    assert site.sql("SELECT * FROM lake.db.t") == [(6, "new")]
    assert (view.refresh().strategies, view.rows()) == ({"delta"}, [(1,)])


def test_equality_delete_file_without_its_key_is_an_error(site):
    table = site.table("t", PAIRS, [("a", None)])
    keys = pa.table([["a"]], schema=table.schema().select("k").as_arrow())
    file = changes.write_keys(table, keys, [2], Record())
    commit(table, Operation.DELETE, [file])
    with refused(f"{stored_path(file.file_path).name}.*lacks"):
        site.sql("SELECT * FROM lake.db.t")


def test_deletes_in_a_file_that_is_read_in_parts(site):
    size = 300_000
    table = site.table("written", columns(n=pa.int64()))
    table.append(pa.table({"n": range(size)}))
    [file] = live_files(table)
    by_vector = {*range(0, size, 19), *range(65_000, 140_000), size - 1}
    by_key = range(5, size, 1000)
    keys = pa.table([by_key], schema=table.schema().as_arrow())
    site.lake.point_at("db.t", as_version_3(table))
    query = "SELECT count(*) AS c, sum(n) AS s FROM lake.db.t"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()

    vectors = changes.write_vectors(table, {file: by_vector})
    commit(table, Operation.DELETE, [*vectors, changes.write_keys(table, keys, [1], Record())])
    site.lake.point_at("db.t", as_version_3(table))
    live = set(range(size)) - by_vector - set(by_key)
    assert site.sql(query) == [(len(live), sum(live))]
    assert (view.refresh().strategies, view.rows()) == ({"delta"}, [(len(live), sum(live))])
    sparse = site.sql("SELECT n FROM lake.db.t WHERE n % 997 = 0 ORDER BY n")
    assert sparse == [(n,) for n in sorted(live) if n % 997 == 0]


@pytest.mark.parametrize("kind", ["positions", "vector", "equality"])
@pytest.mark.uncached
def test_damaged_or_missing_delete_file_is_named(site, kind):
    table = site.table("written", PAIRS, [("a", 1), ("b", 2)])
    if kind == "positions":
        changes.delete_positions(table, changes.where("n", 1))
    elif kind == "vector":
        commit(table, Operation.DELETE, changes.write_vectors(table, {live_files(table)[0]: [0]}))
    else:
        changes.delete_by_equality(table, "n", 1)
    site.lake.point_at("db.t", as_version_3(table))
    assert site.sql("SELECT * FROM lake.db.t") == [("b", 2)]
    [path] = delete_paths(table)
    path.write_bytes(path.read_bytes()[:20])
    with refused(f"{path.name}.*damaged"):
        site.sql("SELECT * FROM lake.db.t")
    path.unlink()
    with refused(path.name):
        site.sql("SELECT * FROM lake.db.t")


@pytest.mark.uncached
def test_vector_that_is_no_bitmap_is_named(site):
    table = site.table("written", PAIRS, [("a", 1), ("b", 2)])
    commit(table, Operation.DELETE, changes.write_vectors(table, {live_files(table)[0]: [0]}))
    site.lake.point_at("db.t", as_version_3(table))
    [path] = delete_paths(table)
    content = bytearray(path.read_bytes())
    end = 8 + int.from_bytes(content[4:8])
    content[24:28] = b"junk"  # In place of Roaring's cookie.
    content[end : end + 4] = zlib.crc32(content[8:end]).to_bytes(4)
    path.write_bytes(content)
    with refused(f"{path.name}.*no bitmap"):
        site.sql("SELECT * FROM lake.db.t")
