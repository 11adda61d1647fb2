"""ALTER TABLE ... EXECUTE, on native tables, materialized views and external tables."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DAYS, refused, sales_rows
from kept_table import KeptTable

from devkit import changes
from devkit.lake import append, data_paths, delete_paths, read_rows
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path

FUTURE = "'2999-01-01 00:00:00'"


def counts(reply):
    return reply["FILES_REMOVED"], reply["FILES_ADDED"], reply["ROWS_WRITTEN"]


@pytest.mark.parametrize("version", [2, 3])
def test_rewrite_data_files(site, version):
    table = KeptTable(site, clauses="PARTITION BY (part)", **{"format-version": version})
    for n in range(3):
        table.put(range(n * 10, n * 10 + 10))
    table.delete([0, 1])
    assert counts(table.execute("rewrite_data_files() WHERE part = 1")) == (4, 1, 14)
    assert table.file_counts() == (4, 1)
    table.check()
    assert counts(table.execute('rewrite_data_files("min_file_size_bytes" = 1)')) == (2, 1, 4)
    assert table.execute('rewrite_data_files("min-input-files" = 4)')["DETAIL"] == "nothing to do"
    assert counts(table.execute("rewrite_data_files()")) == (3, 1, 14)
    assert counts(table.execute("rewrite_data_files(rewrite_all => true)")) == (2, 2, 28)
    assert len(table.runs("ORIGIN = 'MANUAL'")) == 4
    table.check()


def test_rewrite_position_delete_files_and_manifests(site):
    table = KeptTable(site)
    table.put(range(50))
    table.put(range(50, 100))
    for ids in ([1, 51], [2], [53]):
        table.delete(ids)
    before = table.file_counts()
    reply = table.execute("rewrite_position_delete_files()")
    assert counts(reply) == (before[1], 1, 0)
    assert table.file_counts() == (2, 1)
    assert table.execute("rewrite_manifests()")["FILES_ADDED"] == 2
    stored = table.iceberg()
    assert len(stored.current_snapshot().manifests(stored.io)) == 2
    assert table.execute("rewrite_manifests()")["DETAIL"] == "nothing to do"
    table.check()


@pytest.mark.not_in(because="it backdates a file")
def test_expire_snapshots_and_remove_orphan_files(site):
    table = KeptTable(site)
    table.put([1])
    [first] = table.paths()
    for _ in range(3):
        site.sql("INSERT OVERWRITE mv.t VALUES (1, 1, 0)")
    assert table.execute("expire_snapshots()")["DETAIL"] == "nothing to do"
    assert table.execute("expire_snapshots('2001-01-01', 1)")["DETAIL"] == "nothing to do"
    reply = table.execute(f"expire_snapshots(older_than = {FUTURE}, retain_last = 2)")
    assert (reply["SNAPSHOTS_EXPIRED"], len(table.iceberg().snapshots())) == (2, 2)
    assert not first.exists()

    # With every sweep in the background failing, only the procedure removes files.
    site.server.arm("upkeep.sweep", "io_error")
    old, new = first.with_name("old.parquet"), first.with_name("new.parquet")
    old.touch()
    os.utime(old, (0, 0))
    new.touch()
    folder = table.iceberg().location()
    dry = "remove_orphan_files(dry_run = true, {})".format
    assert table.execute(dry("older_than = '2001-01-01'"))["FILES_REMOVED"] == 1
    assert table.execute(dry(f"location = '{folder}/data'"))["FILES_REMOVED"] == 2
    assert table.execute(dry(f"location = '{folder}/other'"))["FILES_REMOVED"] == 0
    assert old.exists() and new.exists()
    site.server.disarm("upkeep.sweep")
    table.execute("remove_orphan_files()")
    assert not table.garbage()
    table.check()


def test_a_view_keeps_its_state_and_its_dependants_read_nothing(site):
    sales = site.sales()
    view = site.daily_totals()
    above = site.view(f"SELECT shop, sum(total) AS total FROM {view.name} GROUP BY 1")
    for amount in range(3):
        append(sales, sales_rows(amount=amount, shops=5))
        view.refresh()
    above.refresh()
    for call in ["rewrite_manifests()", "rewrite_data_files()", f"expire_snapshots({FUTURE})"]:
        [reply] = site.server.dicts(f"ALTER TABLE {view.name} EXECUTE {call}")
        assert reply["DETAIL"] != "nothing to do", call
    assert (len(data_paths(view.iceberg())), delete_paths(view.iceberg())) == (len(DAYS), set())
    view.check_iceberg()
    run = above.refresh()
    assert (run.state, run.extra["sourceRowsRead"]) == ("SKIPPED", 0)
    changes.delete_positions(sales, changes.where("shop", 1, 9))
    view.refresh_and_check("delta")


def test_a_procedure_waits_for_the_refresh_of_its_view(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    append(sales, sales_rows(shops=3))
    site.server.arm("refresh.before_commit", "pause")
    run_id = view.start_refresh()
    site.server.wait_reached("refresh.before_commit")
    with site.server.connect() as other, other.cursor() as cursor, ThreadPoolExecutor() as pool:
        call = pool.submit(cursor.execute, f"ALTER TABLE {view.name} EXECUTE remove_orphan_files()")
        with pytest.raises(TimeoutError):
            call.result(timeout=0.3)
        site.server.disarm("refresh.before_commit")
        call.result()
    assert view.wait_for(run_id).state == "SUCCESS"
    view.check()


def test_an_external_table_with_two_specs_and_every_kind_of_delete(site):
    sales = site.sales()
    view = site.view("SELECT shop, sum(amount) AS total FROM lake.db.sales GROUP BY 1")
    changes.delete_positions(sales, changes.where("shop", 1))
    changes.delete_positions(sales, changes.where("shop", 2))
    with sales.update_spec() as spec:
        spec.remove_field("day")
    append(sales, sales_rows(amount=7))
    view.refresh()
    held = sales.current_snapshot().snapshot_id
    rows, files = read_rows(sales), data_paths(sales)

    def execute(call):
        [reply] = site.server.dicts(f"ALTER TABLE lake.db.sales EXECUTE {call}")
        assert_same_rows(read_rows(sales.refresh()), rows)
        return reply

    assert counts(execute("rewrite_position_delete_files()")) == (8, 4, 0)
    changes.delete_by_equality(sales, "shop", 3)
    rows = [row for row in rows if row[1] != 3]
    site.sql("ALTER TABLE lake.db.sales EXECUTE rewrite_data_files()")
    assert (delete_paths(sales.refresh()), data_paths(sales) & files) == (set(), set())
    execute("rewrite_manifests()")
    assert execute("expire_snapshots()")["DETAIL"] == "nothing to do"
    assert "their files stay" in execute(f"expire_snapshots({FUTURE})")["DETAIL"]
    # Also the two compactions since, the second one's parent, and the current snapshot.
    assert sales.snapshots()[0].snapshot_id == held and len(sales.snapshots()) == 5
    assert all(path.exists() for path in files)
    assert stored_path(sales.metadata_location).exists()
    view.refresh()
    view.check()


def test_mistakes_are_refused_by_name(site):
    site.sales()
    table = KeptTable(site)
    for call, message in [
        ("rewrite_datafiles()", "Did you mean 'rewrite_data_files'"),
        ("rollback_to_snapshot(1)", "'rollback_to_snapshot' is not supported"),
        ("rewrite_data_files(rewrite_al = true)", "Did you mean 'rewrite_all'"),
        ("rewrite_data_files(batch_size = 0)", "'batch_size'.*positive integer"),
        ("rewrite_data_files() WHERE prt = 1", "prt"),
        ("rewrite_manifests(1)", "It takes: none"),
        ("expire_snapshots('yesterday')", "'older_than'.*must be a time"),
        ("expire_snapshots() WHERE id = 1", "takes no WHERE"),
        ("remove_orphan_files(location = '/elsewhere')", "not within the table's"),
    ]:
        with refused(message):
            table.execute(call)
    with refused("remove_orphan_files is not supported in an external catalog"):
        site.sql("ALTER TABLE lake.db.sales EXECUTE remove_orphan_files()")
