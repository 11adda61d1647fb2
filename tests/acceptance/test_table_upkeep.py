"""Upkeep of native tables, in the background, beside whatever else is going on."""

import random
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pymysql
import pytest
from harness import DISK_FULL, columns, is_lost_connection
from kept_table import EAGER, KeptTable, garbage_of

from devkit.lake import open_parquet
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.runs import timed_refresh
from devkit.server import PROGRAM, wait_until
from devkit.stream_load import Loader

COMPACTED = "ACTION = 'rewrite_data_files' AND STATE = 'SUCCESS'"


@pytest.mark.parametrize(
    ("keyed", "version", "commits"),
    [
        (False, 2, 12),
        (True, 2, 6),
        (True, 3, 6),
        *(pytest.param(k, v, 300, marks=pytest.mark.long) for k, v in [(0, 2), (1, 2), (1, 3)]),
    ],
)
def test_files_stay_few_under_concurrent_writers(site, keyed, version, commits):
    table = KeptTable(site, keyed, "PARTITION BY (part)", **{"format-version": version}, **EAGER)

    def write(writer):
        rng = random.Random(writer)
        with site.server.connect() as connection, connection.cursor() as cursor:
            for step in range(commits):
                numbers = rng.sample(range(60), 8) if keyed else range(step * 4, step * 4 + 4)
                table.put([writer * 10_000 + n for n in numbers], step, cursor.execute)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(4)))
    wait_until(lambda: max(table.file_counts()) <= 2 * 16, "the files to be compacted")
    table.check()
    assert table.runs(COMPACTED)
    assert not (failed := table.runs("STATE = 'FAILED'")), str(failed)
    assert "The upkeep of mv.t compacted" in site.server.log()
    table.execute("remove_orphan_files()")
    table.wait_until_swept()


@pytest.mark.parametrize("version", [2, 3])
def test_only_the_files_that_lost_many_rows_are_rewritten(site, version):
    table = KeptTable(site, **{"format-version": version})
    site.table("numbers", columns(n=pa.int64()), [(n,) for n in range(1, 60_001)])
    fill = "INSERT INTO mv.t SELECT n, 0, 0 FROM lake.db.numbers WHERE n BETWEEN {} AND {}"
    site.sql(fill.format(1, 20_000))
    [clean] = table.paths()
    site.sql(fill.format(20_001, 60_000))
    site.sql("DELETE FROM mv.t WHERE id = 7 OR (id > 20000 AND id % 4 <> 0)")
    wait_until(lambda: table.runs(COMPACTED), "the deleted rows to be purged")
    [run] = table.runs(COMPACTED)
    assert (run["ROWS_WRITTEN"], run["ORIGIN"]) == (10_000, "AUTOMATIC")
    assert "deleted rows" in run["DETAIL"]
    assert clean in table.paths()
    assert table.iceberg().current_snapshot().summary["total-position-deletes"] == "1"
    ids = [*range(1, 7), *range(8, 20_001), *range(20_004, 60_001, 4)]
    table.model = {n: (n, 0, 0) for n in ids}
    table.check()


@pytest.mark.long
def test_a_table_that_has_gone_quiet_is_settled(site):
    table = KeptTable(site, **{"history.expire.max-snapshot-age-ms": 30_000})
    for n in range(8):
        table.put([n])
    wait_until(lambda: table.file_counts() == (1, 0), "the second review", seconds=200)
    wait_until(lambda: len(table.iceberg().snapshots()) == 5, "the old snapshots to expire")
    table.check()


@pytest.mark.long
def test_wide_rows_that_look_small_on_disk_are_compacted_within_the_limit(site):
    table = KeptTable(site)
    site.sql("ALTER TABLE mv.t ADD COLUMN body STRING")
    site.table("numbers", columns(n=pa.int64()), [(n,) for n in range(1200)])
    body = "repeat(md5({}), 30000)".format
    for part in range(10):
        rows = f"SELECT n, 0, 0, {body('n')} FROM lake.db.numbers WHERE n % 10 = {part}"
        site.sql(f"INSERT INTO mv.t {rows}")
    wait_until(lambda: table.runs("ACTION = 'rewrite_data_files'"), "a compaction", seconds=200)
    assert [run["ROWS_WRITTEN"] for run in table.runs(COMPACTED)] == [1200], table.runs()
    assert site.sql(f"SELECT count(*) FROM mv.t WHERE body = {body('id')}") == [(1200,)]
    assert site.server.peak_resident_bytes() < 1 << 30


def test_another_engine_finishes_a_scan_whose_snapshot_frequent_commits_pushed_out(site):
    table = KeptTable(site)
    table.put(range(10))
    scan = table.iceberg().scan()
    tasks, manifest_list = list(scan.plan_files()), stored_path(scan.snapshot().manifest_list)
    for _ in range(105):
        site.sql("INSERT OVERWRITE mv.t VALUES (2, 0, 0)")
    wait_until(lambda: not manifest_list.exists(), "the snapshot to expire")
    assert (
        sum(open_parquet(stored_path(task.file.file_path)).read().num_rows for task in tasks) == 10
    )
    table.execute("remove_orphan_files()")
    table.wait_until_swept()


def test_a_paused_query_keeps_its_files_and_no_others(site):
    table = KeptTable(site, **EAGER)
    table.put(range(100))
    read = table.paths()
    with site.server.connect() as reader, reader.cursor(pymysql.cursors.SSCursor) as cursor:
        # Far more than the socket holds, so the query lasts until its rows are fetched.
        cursor.execute("SELECT repeat('x', 4000 + a.id) FROM mv.t a, mv.t b")
        site.sql("TRUNCATE TABLE mv.t")
        table.put([1])
        unread = table.paths() | {stored_path(table.iceberg().metadata_location)}
        for _ in range(12):
            site.sql("INSERT OVERWRITE mv.t VALUES (2, 0, 0)")
        wait_until(lambda: not any(path.exists() for path in unread), "the later files to go")
        assert all(path.exists() for path in read)
        assert sum(1 for _ in cursor) == 100 * 100
    table.execute("expire_snapshots()")
    assert not any(path.exists() for path in read)


@pytest.mark.parametrize(
    ("keyed", "commits"),
    [(False, 50), (True, 15), *(pytest.param(k, 2000, marks=pytest.mark.long) for k in (0, 1))],
)
def test_a_lagging_view_reads_only_the_new_rows(site, keyed, commits):
    table = KeptTable(site, keyed, **EAGER)
    for n in range(3):
        table.put(range(n * 500, n * 500 + 500))
    query = "SELECT part, sum(v) AS total, count(*) AS n FROM mv.t GROUP BY 1"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    for n in range(commits):
        table.put([10_000 + n], n)
        if n in (commits // 3, commits // 2):
            assert table.execute("rewrite_data_files()")["ROWS_WRITTEN"] > 1500
    table.execute("expire_snapshots()")
    assert len(table.iceberg().snapshots()) <= 16

    run = view.refresh()
    assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta"}, commits), run.extra
    assert_same_rows(view.rows(), site.sql(query))
    table.execute("rewrite_data_files(rewrite_all = true)")
    table.execute("expire_snapshots()")
    run = view.refresh()
    assert (run.state, run.extra["sourceRowsRead"]) == ("SKIPPED", 0), run.extra
    table.execute("expire_snapshots()")
    assert len(table.iceberg().snapshots()) == 1
    table.check()


@pytest.mark.long
def test_a_view_that_is_too_far_behind_is_still_right(site):
    table = KeptTable(site, keyed=True, **EAGER)
    table.put(range(200))
    query = "SELECT id % 7 AS k, sum(v) AS total, count(*) AS n FROM mv.t GROUP BY 1"
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    for n in range(40):
        table.put([n, 300 + n], n + 1)
        table.execute("rewrite_data_files()")
    table.delete([100, 301])
    table.execute("expire_snapshots()")
    assert len(table.iceberg().snapshots()) <= 2 + 2 * 32
    assert view.refresh().strategies == {"delta"}
    groups = [[v for n, _, v in table.model.values() if n % 7 == k] for k in range(7)]
    assert_same_rows(view.rows(), [(k, sum(vs), len(vs)) for k, vs in enumerate(groups)])


@pytest.mark.parametrize("keyed", [False, True])
def test_a_prepared_load_outlives_upkeep_and_a_restart(site, keyed):
    table = KeptTable(site, keyed, **EAGER)
    loader = Loader(site.server, "mv")
    for call, body in [("begin", b""), ("load", b"1000\t0\t5\n"), ("prepare", b"")]:
        assert loader.call(call, "late", body, table="t")["Status"] == "OK"
    staged = table.garbage()
    assert staged
    for start in (0, 12):
        for n in range(start, start + 12):
            table.put([n])
        wait_until(lambda: table.runs(COMPACTED), "a compaction")
        assert "may yet commit" in table.execute("remove_orphan_files()")["DETAIL"]
        assert all(path.exists() for path in staged)
        site.server.restart()
    assert loader.call("commit", "late")["Status"] == "OK"
    table.model[1000] = (1000, 0, 5)
    table.check()


def test_a_write_that_commits_in_the_middle_of_a_sweep_keeps_its_files(site):
    table = KeptTable(site)
    with site.server.connect() as writer, writer.cursor() as cursor, ThreadPoolExecutor() as pool:
        cursor.execute("BEGIN")
        table.put([1, 2], sql=cursor.execute)
        site.server.arm("upkeep.listed", "pause")
        sweep = pool.submit(table.execute, "remove_orphan_files()")
        site.server.wait_reached("upkeep.listed")
        cursor.execute("COMMIT")
        site.server.disarm("upkeep.listed")
        sweep.result()
    table.check()


def test_a_snapshot_that_comes_and_goes_during_a_sweep_is_left_to_the_next(site):
    """The first sweep removes a manifest that the second then finds named."""
    table = KeptTable(site, **EAGER)
    with site.server.connect() as writer, writer.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("INSERT INTO mv.t VALUES (9, 0, 0)")
        table.put([0])
        table.execute("remove_orphan_files()")
        site.server.arm("upkeep.listed", "pause")
        table.put([1])
        site.server.wait_reached("upkeep.listed")
        first = stored_path(table.iceberg().current_snapshot().manifest_list)
        table.put([2])
        expired = table.paths()
        for _ in range(3):
            site.sql("INSERT OVERWRITE mv.t VALUES (3, 0, 0)")
        site.server.disarm("upkeep.listed")
        wait_until(lambda: not first.exists(), "the first sweep")
        table.execute("remove_orphan_files()")
        assert not table.runs("STATE = 'FAILED'")
        assert not any(path.exists() for path in expired)


def test_compaction_stands_back_for_a_transaction(site):
    table = KeptTable(site)
    table.put([0, 1])
    with site.server.connect() as connection, connection.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("DELETE FROM mv.t WHERE id = 0")
        for n in range(2, 20):
            table.put([n])
        with pytest.raises(pymysql.MySQLError, match="open transaction"):
            table.execute("rewrite_data_files()")
        cursor.execute("COMMIT")
    del table.model[0]
    wait_until(lambda: table.runs(COMPACTED), "the compaction that was put off")
    table.check()


@pytest.mark.parametrize("point", ["upkeep.before_commit", "upkeep.sweep"])
def test_a_crash_loses_no_row_and_leaves_no_file(site, point):
    table = KeptTable(site, keyed=True, **EAGER)
    table.put(range(20))
    site.server.arm(point, "kill")
    for n in range(200):
        try:
            table.put([n % 20, 100 + n], n)
        except pymysql.MySQLError as error:
            if not is_lost_connection(error):
                raise
            break
    assert site.server.wait() == -signal.SIGKILL
    site.server.disarm(point)
    site.server.start()
    table.wait_until_swept()
    if site.sql(f"SELECT 1 FROM mv.t WHERE id = {100 + n}"):  # It was not acknowledged.
        table.model |= {key: (key, key % 2, n) for key in (n % 20, 100 + n)}
    table.check()


def test_a_failure_is_recorded_and_tried_again(site):
    table = KeptTable(site)
    site.server.arm("upkeep.before_commit", "disk_full 0 1")
    for n in range(14):
        table.put([n])
    wait_until(lambda: table.runs(COMPACTED), "the second attempt")
    [failure] = table.runs("STATE = 'FAILED'")
    assert re.search(DISK_FULL, failure["ERROR_MESSAGE"])
    table.check()


@pytest.mark.uncached
def test_nothing_is_removed_while_a_manifest_cannot_be_read(site):
    table = KeptTable(site)
    table.put([1])
    stored = table.iceberg()
    [manifest] = stored.current_snapshot().manifests(stored.io)
    stored_path(manifest.manifest_path).write_bytes(b"damaged")
    [data] = stored_path(stored.location()).glob("data/*")
    with pytest.raises(pymysql.MySQLError, match="manifest|Avro"):
        table.execute("remove_orphan_files()")
    assert data.exists()


@pytest.mark.not_in(because="it runs `freshet sql` on the data directory")
def test_a_table_that_only_short_processes_write_stays_small(site):
    table = KeptTable(site, **EAGER)
    site.server.stop()

    def run(statement):
        command = [PROGRAM, "sql", "--data-dir", site.server.data_dir, "-N", "-e", statement]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    for n in range(24):
        table.put([n], sql=run)
    files = list(site.server.warehouse.glob("*/data/*"))
    assert len(files) <= 16
    site.server.start()
    table.check()


def test_a_view_is_swept_after_a_restart_without_a_refresh(site):
    site.sales()
    view = site.daily_totals()
    view.refresh()
    stray = stored_path(view.iceberg().location()) / "data" / "stray.parquet"
    site.server.kill()
    stray.write_bytes(b"left by a crash")
    site.server.start()
    wait_until(lambda: not stray.exists(), "the leftover to go")
    assert {path.parent.name for path in garbage_of(view.iceberg())} == {"positions"}
    assert timed_refresh(site.server, view.name)[0].state == "SKIPPED"
