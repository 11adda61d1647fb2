"""What SQL scripts cannot see of writes: replies, files, other writers and memory."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from threading import Event

import pyarrow as pa
import pytest
from harness import DAYS, Site, columns, files_of_days, refused, sales_rows
from pyiceberg.exceptions import CommitFailedException
from pymysql.constants.SERVER_STATUS import SERVER_STATUS_IN_TRANS

from devkit import wide_rows
from devkit.lake import append, data_paths, delete_paths, hidden, open_parquet, read_rows
from devkit.server import Server, wait_until


@pytest.fixture
def cursor(server):
    server.sql("CREATE DATABASE db")
    with server.connect(database="db") as connection:
        yield connection.cursor()


def rows_of(table):
    return sorted(read_rows(table.refresh()))


def test_the_reply_counts_values_that_became_null_and_shows_the_first(server, cursor):
    cursor.execute("CREATE TABLE t (a INT, b DATE)")
    cursor.execute("SET enable_insert_strict = false")
    rows = "(1, NULL), ('x', 'y'), (3, 'z')"
    assert cursor.execute(f"INSERT INTO t WITH LABEL mine VALUES {rows}") == 3
    assert cursor.warning_count == 3
    info = cursor.connection._result.message.decode(errors="replace")
    assert "{'label':'mine', 'status':'VISIBLE', 'txnId':'" in info
    assert "'nulledValues':'3', 'firstNulled':'Row 2, column " in info
    with refused("filtered data"):
        cursor.execute("INSERT INTO t (a) PROPERTIES ('strict_mode' = 'true') VALUES ('x')")
    loads = server.sql("SELECT state, sink_rows FROM information_schema.loads ORDER BY id")
    assert loads == [("FINISHED", 3), ("CANCELLED", 0)]


def test_a_closed_connection_rolls_back_and_frees_its_labels(server, cursor):
    cursor.execute("CREATE TABLE t (a INT)")
    with server.connect(database="db") as other:
        other.begin()
        other.cursor().execute("INSERT INTO t WITH LABEL mine VALUES (1)")
        assert other.server_status & SERVER_STATUS_IN_TRANS
    states = "SELECT state FROM information_schema.loads"
    wait_until(lambda: server.sql(states) == [("CANCELLED",)], "the rollback")
    cursor.execute("INSERT INTO t WITH LABEL mine VALUES (2)")
    assert not cursor.connection.server_status & SERVER_STATUS_IN_TRANS
    assert server.sql("SELECT * FROM db.t") == [(2,)]


def test_a_transaction_refuses_external_writes(site):
    table = site.table("t", columns(k=pa.int64()), [(1,)])
    site.sql("BEGIN")
    with refused("DELETE is not supported .* external catalog, inside a transaction"):
        site.sql("DELETE FROM lake.db.t WHERE true")
    assert site.sql("SELECT * FROM lake.db.t") == rows_of(table) == [(1,)]


def test_the_last_of_many_rows_wins_across_chunks_and_branches(server, cursor):
    cursor.execute("CREATE TABLE numbers (n INT)")
    cursor.execute("INSERT INTO numbers VALUES " + ",".join(f"({n})" for n in range(20_000)))
    cursor.execute("CREATE TABLE t (k INT, n INT) PRIMARY KEY (k)")
    cursor.executemany("INSERT INTO t VALUES (%s, %s)", [(n % 7, n) for n in range(21_000)])
    assert server.sql("SELECT min(n) FROM db.t") == [(20_993,)]
    branches = [f"SELECT n % 7, {branch} FROM numbers WHERE n >= {branch}" for branch in range(6)]
    cursor.execute("INSERT INTO t " + " UNION ALL ".join(branches))
    assert server.sql("SELECT DISTINCT n FROM db.t") == [(5,)]
    cursor.execute("INSERT INTO t SELECT n % 7, n FROM numbers ORDER BY n DESC")
    assert server.sql("SELECT max(n) FROM db.t") == [(6,)]


def test_a_random_condition_is_evaluated_once(server, cursor):
    cursor.execute("CREATE TABLE t (k INT, hit INT)")
    cursor.executemany("INSERT INTO t VALUES (%s, %s)", [(n, 0) for n in range(1000)])
    hit = cursor.execute("UPDATE t SET hit = 1 WHERE rand() < 0.5")
    totals = "SELECT count(*), count(DISTINCT k), sum(hit) FROM db.t"
    assert server.sql(totals) == [(1000, 1000, hit)]
    left = 1000 - cursor.execute("DELETE FROM t WHERE rand() < 0.5")
    assert server.sql(totals)[0][:2] == (left, left)


def test_files_outside_or_wholly_inside_a_condition_are_not_read(site):
    table = site.sales()
    with hidden(data_paths(table)):
        site.sql(f"DELETE FROM lake.db.sales WHERE day = '{DAYS[0]}' AND shop >= 0")
        site.sql(f"INSERT OVERWRITE lake.db.sales VALUES ('{DAYS[1]}', 1, 1)")
    assert not delete_paths(table.refresh())
    with hidden(files_of_days(table, DAYS[1:3])):
        site.sql(f"UPDATE lake.db.sales SET amount = amount + 1 WHERE day = '{DAYS[3]}'")
    assert rows_of(table) == [(DAYS[1], 1, 1), *sales_rows(DAYS[2:3]), *sales_rows(DAYS[3:], 2)]


@pytest.mark.sampled
def test_an_overwrite_finds_its_partitions_in_files_of_an_earlier_spec(site):
    first, second = date(2026, 1, 5), date(2026, 2, 5)
    table = site.table("t", columns(day=pa.date32(), n=pa.int32()), [(first, 1), (second, 2)])
    with table.update_spec() as spec:
        spec.add_field("day", "month")
    append(table, [(first, 3)])
    site.sql("INSERT OVERWRITE lake.db.t VALUES ('2026-01-06', 4)")
    assert rows_of(table) == [(date(2026, 1, 6), 4), (second, 2)]


def test_zoned_times_come_from_the_sessions_zone_and_survive_an_update(site):
    # Oslo's clocks show 02:30 at both.
    twice = [datetime(2026, 10, 25, hour, 30, tzinfo=UTC) for hour in (0, 1)]
    schema = columns(k=pa.int32(), at=pa.timestamp("us", "UTC"))
    table = site.table("t", schema, list(enumerate(twice)))
    site.sql("SET time_zone = 'Europe/Oslo'")
    site.sql("INSERT INTO lake.db.t VALUES (2, '2026-01-01 01:00:00')")
    site.sql("UPDATE lake.db.t SET k = k + 10 WHERE true")
    assert rows_of(table) == list(enumerate([*twice, datetime(2026, 1, 1, tzinfo=UTC)], 10))


def test_the_session_picks_the_codec(site):
    table = site.table("t", columns(k=pa.int64()))
    site.sql("SET connector_sink_compression_codec = 'gzip'")
    site.sql("INSERT INTO lake.db.t VALUES (1)")
    [path] = data_paths(table.refresh())
    assert open_parquet(path).metadata.row_group(0).column(0).compression == "GZIP"


def test_pyiceberg_appends_while_freshet_changes_rows(site):
    table = site.table("t", columns(k=pa.int64(), v=pa.int64()), [(0, 0)])
    done, keys = Event(), []

    def append_until_done():
        while not done.wait(0.05):
            key = -1 - len(keys)
            try:
                append(table.refresh(), [(key, 0)])
            except CommitFailedException:
                continue
            keys.append(key)

    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(append_until_done)
        try:
            for key in range(1, 7):
                site.sql(f"INSERT INTO lake.db.t VALUES ({key}, 0)")
                site.sql("UPDATE lake.db.t SET v = v + 1 WHERE k = 0")
                site.sql(f"DELETE FROM lake.db.t WHERE k = {key} AND k % 2 = 0")
                # Else the slower writer might never win a race.
                wait_until(lambda n=key: len(keys) >= n or theirs.done(), "PyIceberg's commit")
        finally:
            done.set()
    theirs.result()
    assert rows_of(table) == sorted([(0, 6)] + [(k, 0) for k in [1, 3, 5, *keys]])


@pytest.mark.parametrize("count", [350, pytest.param(1500, marks=pytest.mark.long)])
def test_rows_of_a_megabyte_are_changed_within_the_limit(tmp_path, lake, count):
    table = wide_rows.create_source(lake, "db.t", count)
    bodies = [f"{n:08}" * 125_000 for n in range(count)]
    table.append(pa.table([range(count), [0] * count, bodies], schema=wide_rows.SCHEMA))
    with Server(tmp_path / "data", memory_limit="300MB") as server:
        site = Site(server, lake)
        site.sql("UPDATE lake.db.t SET body = concat(body, 'x') WHERE id > 0")
        site.sql(
            "MERGE INTO lake.db.t t USING (SELECT id FROM lake.db.t) u ON t.id = u.id + 1 "
            "WHEN MATCHED THEN UPDATE SET part = 1"
        )
        totals = site.sql("SELECT count(*), sum(part), sum(length(body)) FROM lake.db.t")
        assert totals == [(count, count - 1, count * 1_000_001 - 1)]
        assert server.peak_resident_bytes() <= 300 * 2**20
