"""PyIceberg writes native tables through /iceberg, beside SQL, views, streams and upkeep."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from harness import PAIRS, columns, delta_gives, is_killed, refused
from kept_table import KeptTable, garbage_of
from pyiceberg.exceptions import (
    BadRequestError,
    CommitFailedException,
    CommitStateUnknownException,
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    TableAlreadyExistsError,
)
from pyiceberg.table.snapshots import Operation
from pyiceberg.transforms import BucketTransform, DayTransform, IdentityTransform
from pyiceberg.types import LongType, StringType
from requests import ConnectionError as LostConnection

from devkit import changes
from devkit.lake import append, data_paths, read_rows, to_arrow
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import wait_until
from devkit.snapshots import commit

TOTALS = "SELECT k, sum(x) AS total FROM mv.t GROUP BY k"


@pytest.fixture
def catalog(site):
    return site.server.rest_catalog()


def agree(site, table, rows):
    assert_same_rows(site.sql(f"SELECT * FROM {'.'.join(table.name())}"), rows)
    assert_same_rows(read_rows(table.refresh()), rows, "PyIceberg's rows")


def test_namespaces_and_tables_come_and_go(site, catalog):
    catalog.create_namespace("raw", {"owner": "me"})
    with pytest.raises(NamespaceAlreadyExistsError):
        catalog.create_namespace("raw")
    table = catalog.create_table("raw.t", PAIRS, properties={"comment": "pairs", "team": "a"})
    with pytest.raises(TableAlreadyExistsError):
        catalog.create_table("raw.t", PAIRS)
    with pytest.raises(NamespaceNotEmptyError):
        catalog.drop_namespace("raw")
    append(table, [(1, 2)])
    site.sql("INSERT INTO raw.t VALUES (3, 4)")

    table = catalog.rename_table("raw.t", "mv.t")
    catalog.drop_namespace("raw")
    site.server.restart()
    catalog = site.server.rest_catalog()
    table = catalog.load_table("mv.t")
    agree(site, table, [(1, 2), (3, 4)])
    assert (table.properties["team"], catalog.list_namespaces()) == ("a", [("mv",)])
    assert 'COMMENT "pairs"' in site.sql("SHOW CREATE TABLE mv.t")[0][1]
    paths = data_paths(table)
    catalog.drop_table("mv.t")
    assert site.sql("SHOW TABLES FROM mv") == []
    wait_until(lambda: not any(path.exists() for path in paths), "the table's files to go")


def test_a_view_applies_every_kind_of_commit_as_a_delta(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    append(table, [(1, 1), (1, 2), (2, 5)])
    first = table.current_snapshot().snapshot_id
    view = site.view(TOTALS, refresh_mode="INCREMENTAL")
    view.refresh()
    append(table, [(3, 7)])
    delta_gives(view, [(1, 3), (2, 5), (3, 7)])
    table.overwrite(to_arrow(table, [(2, 9)]), "k = 2")
    delta_gives(view, [(1, 3), (2, 9), (3, 7)])
    changes.delete_positions(table, changes.where("x", 2))
    delta_gives(view, [(1, 1), (2, 9), (3, 7)])
    changes.compact(table)
    assert view.refresh().extra["sourceRowsRead"] == 0
    changes.roll_back(table, first)
    delta_gives(view, [(1, 3), (2, 5)])

    with table.update_schema() as update:
        update.add_column("note", StringType())
        update.update_column("k", LongType())
        update.rename_column("x", "amount")
    with table.update_spec() as update:
        update.add_field("k", BucketTransform(2))
    append(table, [(1 << 40, 1, "a")])
    site.sql("INSERT INTO mv.t VALUES (2, 1, 'b')")
    delta_gives(view, [(1, 3), (2, 6), (1 << 40, 1)])
    site.sql("UPDATE mv.t SET amount = 0 WHERE k = 1")
    delta_gives(view, [(1, 0), (2, 6), (1 << 40, 1)])


def test_a_branch_counts_once_it_is_published(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    view = site.view(TOTALS, refresh="ASYNC", refresh_mode="INCREMENTAL")
    append(table, [(1, 1)])
    wait_until(lambda: view.rows() == [(1, 1)], "the view to follow")
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    table.append(to_arrow(table, [(1, 10)]), branch="audit")
    site.sql("ALTER TABLE mv.t EXECUTE expire_snapshots(older_than = '2999-01-01')")
    site.sql("ALTER TABLE mv.t EXECUTE remove_orphan_files(older_than = '2999-01-01')")
    agree(site, table, [(1, 1)])
    changes.roll_back(table, table.snapshot_by_name("audit").snapshot_id)
    wait_until(lambda: view.rows() == [(1, 11)], "the view to follow")


def test_sql_keeps_a_clients_partitions_and_instants(site, catalog):
    schema = columns(id=pa.int64(), at=pa.timestamp("us", "UTC"))
    noon = datetime(2026, 5, 1, 12, tzinfo=UTC)
    with catalog.create_table_transaction("mv.t", schema) as staged:
        with staged.update_spec() as update:
            update.add_field("id", BucketTransform(4), "shard")
            update.add_field("at", DayTransform())
        staged.append(pa.table([[1], [noon]], schema=schema))
        assert site.sql("SHOW TABLES FROM mv") == []
    table = catalog.load_table("mv.t")
    spec = table.spec()
    site.sql("SET time_zone = 'Asia/Tokyo'")
    site.sql('ALTER TABLE mv.t ADD COLUMN n INT DEFAULT "7"')
    site.sql("INSERT INTO mv.t (id, at) VALUES (2, '2026-05-01 21:00:00')")
    assert sorted(read_rows(table.refresh())) == [(1, noon, 7), (2, noon, 7)]
    assert table.scan("id = 2").to_arrow().num_rows == 1 and table.spec() == spec
    assert "PARTITION BY bucket(`id`, 4), day(`at`)" in site.sql("SHOW CREATE TABLE mv.t")[0][1]
    site.sql("INSERT OVERWRITE mv.t VALUES (2, '2026-05-01 21:00:00', 8)")
    assert (2, noon, 8) in read_rows(table.refresh()) and site.sql("SHOW PARTITIONS FROM mv.t")
    assert site.sql("SELECT n FROM mv.t WHERE id = 2") == [(8,)]
    site.sql("CREATE TABLE mv.copy LIKE mv.t")
    assert catalog.load_table("mv.copy").spec().fields == spec.fields


def test_a_staged_table_that_cannot_be_committed_leaves_nothing(site, catalog):
    late = catalog.create_table_transaction("mv.t", PAIRS)
    late.append(pa.table([[1], [1]], schema=PAIRS))
    site.sql("CREATE TABLE mv.t (a INT)")
    with pytest.raises(CommitFailedException, match="already exists"):
        late.commit_transaction()
    folder = stored_path(late.table_metadata.location)
    assert not list(folder.rglob("*.parquet")) and site.sql("SELECT a FROM mv.t") == []


def test_rival_clients_and_inserts_each_count_once(site, catalog):
    catalog.create_table("mv.t", PAIRS)
    view = site.view(TOTALS, refresh="ASYNC", refresh_mode="INCREMENTAL")

    def write(k):
        table = site.server.rest_catalog().load_table("mv.t")
        left = 5
        while left:
            try:
                append(table, [(k, 1)])
                left -= 1
            except CommitFailedException:
                table.refresh()

    with ThreadPoolExecutor() as pool:
        writers = pool.map(write, [1, 2])
        for _ in range(5):
            site.sql("INSERT INTO mv.t VALUES (3, 1)")
        list(writers)
    wait_until(lambda: sorted(view.rows()) == [(1, 5), (2, 5), (3, 5)], "the view to follow")


@pytest.mark.parametrize("keyed", [False, True])
def test_an_append_does_not_conflict_with_freshets_compaction(site, keyed):
    kept = KeptTable(site, keyed)
    kept.put([1])
    kept.put([2])
    table, stale = kept.iceberg(), kept.iceberg()
    assert kept.execute("rewrite_data_files()")["FILES_REMOVED"] == 2
    if keyed:
        with pytest.raises(BadRequestError, match="Two rows"):
            append(table, [(1, 1, 9)])
    with pytest.raises(CommitFailedException, match="came first"):
        table.delete("id = 1")
    table.append(to_arrow(table, [(3, 1, 0)]), {"batch": "7"})
    kept.model[3] = (3, 1, 0)
    assert table.current_snapshot().summary["batch"] == "7"
    with pytest.raises(CommitFailedException, match="came first"):
        append(stale, [(4, 0, 0)])
    kept.check()
    assert kept.file_counts() == (2, 0)
    assert len(list(table.scan("id = 1").plan_files())) == 1


def test_the_later_commit_wins_a_key_after_a_client_has_moved_the_earlier(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    site.sql("CREATE TABLE mv.latest (k INT, x BIGINT) PRIMARY KEY (k)")
    site.sql("CREATE STREAM mv.s ON TABLE mv.t")
    append(table, [(1, 1), (2, 2)])
    append(table, [(1, 5)])
    table.delete("k = 2")
    site.sql("INSERT INTO mv.latest SELECT * FROM mv.s")
    assert site.sql("SELECT * FROM mv.latest") == [(1, 5)]


def test_sweeps_spare_what_a_client_has_yet_to_commit(site, catalog, deployment):
    if deployment != "local":
        pytest.skip("An object's age cannot be set")
    table = catalog.create_table("mv.t", PAIRS)
    abandoned = changes.write_data_files(table, to_arrow(table, [(0, 0)]))
    pending = changes.write_data_files(table, to_arrow(table, [(1, 1)]))
    old = stored_path(abandoned[0].file_path)
    os.utime(old, (0, 0))
    site.server.restart()
    wait_until(lambda: not old.exists(), "the abandoned file to go")
    [reply] = site.server.dicts("ALTER TABLE mv.t EXECUTE remove_orphan_files()")
    assert reply["FILES_REMOVED"] == 0 and "kept 1 files" in reply["DETAIL"]

    table = site.server.rest_catalog().load_table("mv.t")
    with pytest.raises(BadRequestError, match=old.name):
        commit(table, Operation.APPEND, abandoned)
    refused_files = garbage_of(table) - {stored_path(pending[0].file_path)}
    commit(table, Operation.APPEND, pending)
    agree(site, table, [(1, 1)])

    # What has been committed need not wait.
    site.sql("INSERT OVERWRITE mv.t VALUES (2, 2)")
    site.sql("ALTER TABLE mv.t EXECUTE expire_snapshots(older_than = '2999-01-01')")
    wait_until(lambda: garbage_of(table.refresh()) == refused_files, "the expired files to go")


@pytest.mark.uncached
def test_a_client_can_read_what_it_has_just_expired_and_delete_it(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    append(table, [(1, 1)])
    first = table.current_snapshot()
    files = changes.files_of(table, first)
    site.sql("INSERT OVERWRITE mv.t VALUES (2, 2)")
    table.refresh().maintenance.expire_snapshots().by_id(first.snapshot_id).commit()
    sweep = "ALTER TABLE mv.t EXECUTE remove_orphan_files(older_than = '2999-01-01')"
    site.sql(sweep)
    assert all(stored_path(file).exists() for file in files)
    stored_path(first.manifest_list).unlink()
    site.sql(sweep)
    assert not any(stored_path(file).exists() for file in files)
    agree(site, table, [(2, 2)])


def test_a_sweep_that_overlaps_a_commit_keeps_its_files(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    files = changes.write_data_files(table, to_arrow(table, [(1, 1)]))
    site.server.arm("upkeep.chosen", "pause")
    with site.server.connect() as other, other.cursor() as cursor, ThreadPoolExecutor() as pool:
        sweep = "ALTER TABLE mv.t EXECUTE remove_orphan_files(older_than = '2999-01-01')"
        done = pool.submit(cursor.execute, sweep)
        site.server.wait_reached("upkeep.chosen")
        commit(table, Operation.APPEND, files)
        site.server.disarm("upkeep.chosen")
        done.result()
    agree(site, table, [(1, 1)])


def test_files_spelt_as_hadoop_spells_them_survive_a_sweep(site, catalog, deployment):
    if deployment != "local":
        pytest.skip("Only a local path has several spellings")
    table = catalog.create_table("mv.t", PAIRS)
    [file] = changes.write_data_files(table, to_arrow(table, [(1, 1)]))
    file[1] = file.file_path.replace("file:///", "file:/")
    commit(table, Operation.APPEND, [file])
    site.sql("ALTER TABLE mv.t EXECUTE remove_orphan_files(older_than = '2999-01-01')")
    assert site.sql("SELECT * FROM mv.t") == [(1, 1)]


def test_a_commit_that_is_cut_short_is_whole_or_absent(site, catalog):
    table = catalog.create_table("mv.t", PAIRS)
    site.server.arm("catalog.after_commit", "io_error 0 1")
    with pytest.raises(CommitStateUnknownException):
        append(table, [(1, 1)])
    agree(site, table, [(1, 1)])

    def write():
        with pytest.raises(LostConnection):
            append(site.server.rest_catalog().load_table("mv.t"), [(2, 2)])
        site.server.wait()

    assert is_killed(site.server, write, "catalog.before_commit")
    assert site.sql("SELECT * FROM mv.t") == [(1, 1)]
    assert is_killed(site.server, write, "catalog.after_commit")
    assert sorted(site.sql("SELECT * FROM mv.t")) == [(1, 1), (2, 2)]


def test_a_transaction_loses_to_a_client_that_took_its_key(site):
    kept = KeptTable(site, keyed=True)
    kept.put([1])
    site.sql("BEGIN")
    site.sql("INSERT INTO mv.t SELECT id + 1, 0, 5 FROM mv.t")
    append(kept.iceberg(), [(2, 0, 9)])
    with refused("same keys"):
        site.sql("COMMIT")
    kept.model[2] = (2, 0, 9)
    kept.check()


def test_a_key_outlives_a_clients_equality_deletes_and_new_spec(site):
    kept = KeptTable(site, keyed=True)
    kept.put([1, 2, 3])
    view = site.view("SELECT count(*), sum(v) FROM mv.t", refresh_mode="INCREMENTAL")
    view.refresh()
    table = kept.iceberg()
    changes.delete_by_equality(table, "id", 2)
    with table.update_spec() as update:
        update.add_field("id", BucketTransform(2))
    append(table, [(2, 0, 5)])
    kept.model[2] = (2, 0, 5)
    kept.put([3, 4], v=1)
    assert_same_rows(site.sql("SELECT * FROM mv.t"), kept.model.values())
    delta_gives(view, [(4, 7)])
    kept.execute("rewrite_data_files(rewrite_all = true)")
    kept.check()
    with pytest.raises(BadRequestError, match="must be in the PRIMARY KEY"):
        table.refresh().update_spec().add_identity("v").commit()


def test_a_keyless_partitioned_table_takes_both_writers(site, catalog):
    site.sql("CREATE TABLE mv.t (k INT, x BIGINT) PARTITION BY (k)")
    table = catalog.load_table("mv.t")
    append(table, [(1, 1), (2, 2)])
    site.sql("INSERT OVERWRITE mv.t VALUES (2, 3)")
    agree(site, table, [(1, 1), (2, 3)])
    with pytest.raises(BadRequestError, match="PARTITION BY"), table.update_spec() as update:
        update.add_field("x", IdentityTransform())
