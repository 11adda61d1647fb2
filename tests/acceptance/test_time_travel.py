"""AS OF, iceberg_scan and table_changes, against PyIceberg's reading of the same snapshots."""

import itertools
import json
import math
import shutil
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pymysql
import pytest
from harness import DAYS, columns, files_of_days, refused, sales_rows
from pyiceberg.types import LongType, StringType

from devkit.changes import compact, delete_positions, files_of, roll_back, where
from devkit.lake import append, data_paths, hidden, read_rows, to_arrow, to_rows
from devkit.oracle import assert_same_rows, multiset
from devkit.paths import stored_path
from devkit.server import wait_until


def head(table):
    return table.current_snapshot().snapshot_id


def rows_at(table, snapshot_id):
    return to_rows(table.scan(snapshot_id=snapshot_id).to_arrow())


def clock(milliseconds, hours=0):
    time = datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds, hours=hours)
    return f"'{time}'"


def difference(before, after):
    before, after = multiset(before), multiset(after)
    return [(*row, "INSERT") for row in (after - before).elements()] + [
        (*row, "DELETE") for row in (before - after).elements()
    ]


@pytest.fixture
def table(site):
    """Three snapshots: an append, another, and a delete."""
    table = site.table("t", columns(id=pa.int32(), name=pa.string()), [(1, "a"), (2, None)])
    append(table, [(3, "c"), (3, "c")])
    table.delete("id = 1")
    return table


def test_versions_are_ids_branches_and_tags(site, table):
    first, second, third = (snapshot.snapshot_id for snapshot in table.snapshots())
    table.manage_snapshots().create_tag(first, "v1").create_branch(second, "work").commit()
    site.sql(f"SET @id = {second}")
    for version, snapshot_id in [
        (first, first),
        (f"'{second}'", second),
        ("@id", second),
        ("'v1'", first),
        ("'work'", second),
        ("'main'", third),
        ("(SELECT snapshot_id FROM lake.db.t$snapshots WHERE parent_id IS NULL)", first),
    ]:
        rows = site.sql(f"SELECT x.* FROM lake.db.t FOR VERSION AS OF {version} x")
        assert_same_rows(rows, rows_at(table, snapshot_id), str(version))
    gone = "SELECT * FROM lake.db.t VERSION AS OF 'v1' EXCEPT SELECT * FROM lake.db.t"
    assert site.sql(gone) == [(1, "a")]


def test_only_a_branch_has_the_current_schema(site, table):
    old = head(table)
    table.manage_snapshots().create_tag(old, "tag").create_branch(old, "branch").commit()
    with table.update_schema() as schema:
        schema.delete_column("name").update_column("id", LongType())
        schema.add_column("note", StringType())
    table.update_schema().rename_column("id", "key").commit()
    append(table, [(2**40, "new")])

    def read(clause, column):
        return site.server.dicts(f"SELECT * FROM lake.db.t {clause} WHERE `{column}` = 3 LIMIT 1")

    then = clock(table.snapshot_by_id(old).timestamp_ms)
    for clause in (f"VERSION AS OF {old}", "VERSION AS OF 'tag'", f"TIMESTAMP AS OF {then}"):
        assert read(clause, "id") == [{"id": 3, "name": "c"}]
    assert read("VERSION AS OF 'branch'", "key") == [{"key": 3, "note": None}]


def test_times_follow_the_snapshot_log_in_the_connections_zone(site, table):
    roll_back(table, table.snapshots()[0].snapshot_id)
    site.sql("SET time_zone = '+08:00'")
    log = table.history()
    for time in [entry.timestamp_ms for entry in log] + [e.timestamp_ms - 1 for e in log[1:]]:
        rows = site.sql(f"SELECT * FROM lake.db.t TIMESTAMP AS OF {clock(time, hours=8)}")
        expected = rows_at(table, table.snapshot_as_of_timestamp(time).snapshot_id)
        assert_same_rows(rows, expected, clock(time))
    rows = site.sql("SELECT * FROM lake.db.t FOR TIMESTAMP AS OF now() + INTERVAL 1 MINUTE AS x")
    assert_same_rows(rows, read_rows(table))
    with refused(f"history starts at {clock(log[0].timestamp_ms, hours=8)[1:-1]}"):
        site.sql(f"SELECT * FROM lake.db.t TIMESTAMP AS OF {clock(log[0].timestamp_ms - 1, 8)}")


def test_a_view_has_a_history_too(site):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    before, old = view.expected(), head(view.iceberg())
    append(sales, sales_rows(DAYS[:1], shops=3))
    view.refresh()
    assert_same_rows(site.sql(f"SELECT * FROM {view.name} VERSION AS OF {old}"), before)
    changes = site.sql(f"SELECT * FROM table_changes('{view.name}', {old})")
    assert len(changes) == 6
    assert_same_rows(changes, difference(before, view.expected()))


def test_an_old_snapshot_of_a_view_stays_while_it_is_read(site):
    site.sales()
    view = site.daily_totals(
        **{"history.expire.max-snapshot-age-ms": 1, "history.expire.min-snapshots-to-keep": 2}
    )
    view.refresh()
    stored = view.iceberg()
    old, files = head(stored), [stored_path(f) for f in files_of(stored, stored.current_snapshot())]
    view.refresh("FORCE")

    # Far more than the socket holds, so the query lasts until its rows are fetched.
    source = f"{view.name} VERSION AS OF {old}"
    with site.server.connect() as reader, reader.cursor(pymysql.cursors.SSCursor) as cursor:
        cursor.execute(f"SELECT repeat('x', 4000 + a.shop) FROM {source} a, {source} b")
        for _ in range(2):
            view.refresh("FORCE")
        assert view.iceberg().snapshot_by_id(old) is None
        assert all(file.exists() for file in files)
        assert sum(1 for _ in cursor) == len(view.expected()) ** 2

    def swept():
        view.refresh("FORCE")
        return not any(file.exists() for file in files)

    wait_until(swept, "the old snapshot's files to go")


@pytest.mark.not_in(because="it moves a folder")
def test_iceberg_scan_reads_a_metadata_file_wherever_it_is(site, table, tmp_path):
    first = table.snapshots()[0].snapshot_id
    now, then = read_rows(table), rows_at(table, first)
    scan = f'SELECT * FROM iceberg_scan("path" = "{table.metadata_location}"'
    assert_same_rows(site.sql(f"{scan})"), now)
    assert_same_rows(site.sql(f'{scan}, "snapshot_id" = "{first}") AS t'), then)

    moved = shutil.move(stored_path(table.location()), tmp_path / "moved")
    path = f"{moved}/metadata/{stored_path(table.metadata_location).name}"
    scan = f'SELECT * FROM iceberg_scan("path" = "{path}"'
    assert_same_rows(site.sql(f'{scan}, "allow_moved_paths" = "true")'), now)
    with refused(stored_path(table.current_snapshot().manifest_list).name):
        site.sql(f"{scan})")
    changes = f"SELECT * FROM table_changes('{path}', {first}, allow_moved_paths = true)"
    assert_same_rows(site.sql(changes), difference(then, now))


def test_changes_between_any_two_snapshots(site):
    schema = columns(id=pa.int64(), x=pa.float64(), s=pa.string())
    rows = [(1, math.nan, None), (2, None, "b"), (3, 3.0, "c"), (3, 3.0, "c"), (4, 4.0, "d")]
    table = site.table("t", schema, rows)
    append(table, [(3, 3.0, "c"), (5, math.nan, "e")])
    fork = head(table)
    table.delete("id = 4")
    delete_positions(table, where("id", 3), append=[(3, 3.0, "c")])
    compact(table)
    roll_back(table, fork)
    table.overwrite(to_arrow(table, [(1, math.nan, None), (2, None, "changed")]))

    states = {s.snapshot_id: rows_at(table, s.snapshot_id) for s in table.snapshots()}
    for (start, before), (end, after) in itertools.product(
        [("NULL", []), *states.items()], states.items()
    ):
        # MySQL's protocol has no NaN.
        changes = site.sql(
            "SELECT id, CAST(x AS VARCHAR), s, _change_type "
            f"FROM table_changes('lake.db.t', {start}, {end})"
        )
        changes = [(id, x and float(x), s, kind) for id, x, s, kind in changes]
        assert_same_rows(changes, difference(before, after), f"{start} to {end}")


def test_changes_compare_whole_rows_whatever_is_selected(site):
    schema = columns(id=pa.int32(), tags=pa.map_(pa.string(), pa.int32()), day=pa.date32())
    day = date(2026, 5, 1)
    table = site.table("t", schema, [(1, [("a", 1), ("b", 2)], day), (2, [("a", 1)], day)])
    table.manage_snapshots().create_tag(head(table), "start").commit()
    table.overwrite(to_arrow(table, [(1, [("b", 2), ("a", 1)], day), (2, [("a", 9)], day)]))
    table.update_schema().rename_column("id", "n").add_column("extra", StringType()).commit()

    site.sql("USE lake.db")
    source = "table_changes('t', 'start')"
    assert site.sql(f"SELECT n, extra, _change_type FROM {source} ORDER BY 3") == [
        (2, None, "DELETE"),
        (2, None, "INSERT"),
    ]
    assert site.sql(f"SELECT count(*) FROM {source}") == [(2,)]
    assert site.sql(f"SELECT tags['a'] FROM {source} c WHERE c._change_type = 'INSERT'") == [(9,)]


def test_changes_show_zoned_times_in_the_connections_zone(site):
    schema = columns(at=pa.timestamp("us", "UTC"))
    table = site.table("t", schema, [(datetime(2026, 5, 1, tzinfo=UTC),)])
    first = head(table)
    table.delete()
    site.sql("SET time_zone = '+08:00'")
    changes = f"SELECT * FROM table_changes('lake.db.t', {first}) WHERE at = '2026-05-01 08:00:00'"
    assert site.sql(changes) == [(datetime(2026, 5, 1, 8), "DELETE")]


def test_changes_open_only_the_files_that_they_need(site, tmp_path):
    sales = site.sales()
    append(sales, sales_rows(amount=5))
    start, old_files = head(sales), data_paths(sales)
    compact(sales)
    old_files |= data_paths(sales)
    append(sales, sales_rows(DAYS[:2], amount=9, shops=1))
    # A compaction is trusted only with the counters that Iceberg's own libraries write.
    metadata = json.loads(stored_path(sales.metadata_location).read_text())
    for counter in ("total-records", "added-records", "deleted-records"):
        metadata["snapshots"][-2]["summary"][counter] = str(2 * len(sales_rows()))
    path = tmp_path / "counted.metadata.json"
    path.write_text(json.dumps(metadata))
    with hidden(old_files | files_of_days(sales, DAYS[1:2])):
        changes = site.sql(
            f"SELECT * FROM table_changes('{path}', {start}) WHERE day = '{DAYS[0]}'"
        )
    assert_same_rows(changes, difference([], sales_rows(DAYS[:1], amount=9, shops=1)))


def test_mistakes_are_named(site, table):
    table.manage_snapshots().create_tag(head(table), "release").commit()
    path = table.metadata_location
    for source, message in [
        ("lake.db.t VERSION AS OF 7", f"no snapshot 7.*{head(table)}"),
        ("lake.db.t VERSION AS OF 'relase'", "no branch or tag.*Did you mean 'release'"),
        ("lake.db.t VERSION AS OF NULL", "snapshot id.*not NULL"),
        ("lake.db.t VERSION AS OF id", "column 'id'"),
        ("lake.db.t TIMESTAMP AS OF 'noon'", "needs a time.*noon"),
        ("lake.db.t x VERSION AS OF 1", "before its alias"),
        ("information_schema.tables VERSION AS OF 1", "no snapshots"),
        ("(WITH c AS (SELECT 1) SELECT * FROM c VERSION AS OF 1) d", "'c' is a CTE"),
        ("iceberg_scan()", "needs the argument 'path'"),
        (f"iceberg_scan('path' = '{path}', 'snapshotid' = '1')", "Did you mean 'snapshot_id'"),
        (f"iceberg_scan('path' = '{path}', 'path' = 'b')", "given twice"),
        (f"iceberg_scan('{path}', allow_moved_paths = 'maybe')", "true or false, not maybe"),
        (f"iceberg_scan('path' = '{path}.gone')", r"\.gone"),
        ("iceberg_scam('a')", "Did you mean 'iceberg_scan'"),
        ("table_changes('lake.db.t')", "needs the argument 'from_snapshot'"),
        ("table_changes('lake.db.t', NULL, NULL)", "not NULL"),
        ("table_changes('lake.db.t', NULL, 'main', 1)", "Too many arguments"),
        ("table_changes('lake.db.t', 7)", "no snapshot 7"),
        ("table_changes('lake.db.u', NULL)", "Unknown table"),
        ("table_changes('lake..t', NULL)", "neither a name"),
    ]:
        with refused(message):
            site.sql(f"SELECT * FROM {source}")

    for source, what in [
        ("lake.db.t VERSION AS OF 'release'", "AS OF"),
        ("table_changes('lake.db.t', NULL)", "table_changes"),
        ("lake.db.t$files", r"t\$files"),
    ]:
        with refused(f"{what}.* in a materialized view is not supported"):
            site.view(f"SELECT count(*) AS n FROM {source}")


def test_refresh_external_table_only_checks_the_name(site, table):
    site.sql("REFRESH EXTERNAL TABLE lake.db.t")
    site.sql("REFRESH EXTERNAL TABLE lake.db.t PARTITION ('day=2026-05-01', 'day=2026-05-02')")
    with refused("Unknown table"):
        site.sql("REFRESH EXTERNAL TABLE lake.db.u")


def test_the_change_feed_refuses_a_table_that_has_its_column(site):
    site.table("t", columns(_change_type=pa.string()), [("a",)])
    with refused("column named _change_type"):
        site.sql("SELECT * FROM table_changes('lake.db.t', NULL)")
