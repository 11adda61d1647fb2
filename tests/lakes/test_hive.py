"""What is a Hive Metastore's own: locks, addresses and releases."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import pytest
from harness import PAIRS, Site, refused
from pyiceberg.exceptions import CommitFailedException

from devkit import faults
from devkit.daemon import free_port
from devkit.lake import append, read_rows
from devkit.server import HOST, wait_until
from devkit.thrift_proxy import UNKNOWN_METHOD, ThriftProxy

pytestmark = pytest.mark.long

INSERT = "INSERT INTO lake.db.t VALUES (1, 1)"


@pytest.fixture
def proxy(hive, hive_lake):
    with ThriftProxy(hive.url) as proxy:
        hive_lake.properties |= hive.properties(proxy.url)
        yield proxy


def test_a_commit_waits_for_another_writers_lock(server, hive, hive_lake, proxy):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)
    lock = hive.lock("db", "t", agent="Iceberg-1")
    with ThreadPoolExecutor() as pool:
        insert = pool.submit(lambda: server.connect().cursor().execute(INSERT))
        wait_until(lambda: len(proxy.seen("check_lock")) >= 2, "Freshet to wait")
        assert not proxy.seen("alter_table")
        hive.unlock(lock)
        insert.result()
    assert read_rows(table.refresh()) == [(1, 1)]
    assert hive.locks() == []


def test_only_a_dead_freshets_lock_is_taken_away(server, hive, hive_lake):
    hive_lake.properties |= {"iceberg.hive.lock-timeout-ms": 500, "iceberg.hive.lock-expiry-ms": 1}
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)
    files = hive_lake.minio.objects(table.location())
    lock = hive.lock("db", "t", agent="Iceberg-1")
    with refused(rf"still locked .* by tests on elsewhere \(lock {lock}\)"):
        site.sql(INSERT)
    assert hive.locks() == [lock]
    assert hive_lake.minio.objects(table.location()) == files
    hive.unlock(lock)

    hive.lock("db", "t", agent="Freshet-1")
    site.sql('ALTER CATALOG lake SET ("iceberg.hive.lock-timeout-ms" = "60000")')
    site.sql(INSERT)
    assert read_rows(table.refresh()) == [(1, 1)]
    assert hive.locks() == []


def test_a_statement_that_times_out_leaves_the_queue(server, hive, hive_lake):
    site = Site(server, hive_lake)
    site.table("t", PAIRS)
    lock = hive.lock("db", "t", agent="Freshet-1")
    site.sql("SET insert_timeout = 1")
    with refused("time"):
        site.sql(INSERT)
    assert hive.locks() == [lock]


def test_lost_answers_leave_no_lock(server, hive, hive_lake, proxy):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)
    for method in ("^lock", "heartbeat", "unlock"):
        for fault in (faults.RESET_BEFORE, faults.RESET_AFTER):
            rule = proxy.inject(fault, method)
            site.sql(INSERT)
            assert (rule.strikes, hive.locks()) == (1, [])
    assert read_rows(table.refresh()) == [(1, 1)] * 6


def test_a_lock_that_has_expired_commits_nothing(server, hive, hive_lake, proxy):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)

    def expire_once(request):
        if request.matches("heartbeat") and not proxy.seen("heartbeat"):
            hive.unlock(*hive.locks())

    proxy.add_rule(expire_once)
    site.sql(INSERT)
    assert (len(proxy.seen("^lock")), len(proxy.seen("alter_table"))) == (2, 1)
    assert read_rows(table.refresh()) == [(1, 1)]


def test_a_commit_that_the_metastore_fails_leaves_nothing(server, hive, hive_lake, proxy):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)
    files = hive_lake.minio.objects(table.location())
    proxy.inject(faults.UNAVAILABLE_BEFORE, "alter_table")
    with refused("failed at alter_table.*injected"):
        site.sql(INSERT)
    assert (hive_lake.minio.objects(table.location()), hive.locks()) == (files, [])


def test_a_table_may_do_without_locks(server, hive_lake, proxy):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS, properties={"engine.hive.lock-enabled": "false"})
    site.sql(INSERT)
    assert not proxy.seen("lock")
    assert read_rows(table.refresh()) == [(1, 1)]


def test_racing_writers_all_count(server, hive, hive_lake):
    site = Site(server, hive_lake)
    table = site.table("t", PAIRS)

    def write_with_pyiceberg():
        # It can lose to each of Freshet's commits, but to no more.
        for _ in range(3 + 5):
            with suppress(CommitFailedException):
                append(table.refresh(), [(2, 2)])
                yield

    with ThreadPoolExecutor() as pool:
        other = pool.submit(list, islice(write_with_pyiceberg(), 3))
        for _ in range(5):
            site.sql(INSERT)
        other.result()
    assert sorted(read_rows(table.refresh())) == [(1, 1)] * 5 + [(2, 2)] * 3
    assert hive.locks() == []


def test_a_commit_keeps_the_rest_of_the_entry(server, hive, hive_lake):
    site = Site(server, hive_lake)
    site.table("t", PAIRS, properties={"steward": "ann"})
    with hive.client() as client:
        before = client.get_table("db", "t")
        site.sql(INSERT)
        after = client.get_table("db", "t")
        assert (after.parameters["steward"], after.parameters["numRows"]) == ("ann", "1")
        assert (
            after.parameters["previous_metadata_location"] == before.parameters["metadata_location"]
        )
        after.parameters = before.parameters
        assert after == before

        site.sql("ALTER TABLE lake.db.t ADD COLUMN s STRUCT<a DATETIME, b VARBINARY>")
        types = [column.type for column in client.get_table("db", "t").sd.cols]
        assert types == ["int", "bigint", "struct<a:timestamp,b:binary>"]

        before.tableName, before.parameters, before.id = "csv", {"EXTERNAL": "TRUE"}, None
        client.create_table(before)
    assert site.sql("SHOW TABLES FROM lake.db") == [("t",)]
    with refused("another format"):
        site.sql("SELECT * FROM lake.db.csv")


def test_the_metastore_removes_no_file_and_may_choose_the_folder(server, hive, hive_lake, tmp_path):
    del hive_lake.properties["iceberg.catalog.warehouse"]
    site = Site(server, hive_lake)
    site.sql("CREATE DATABASE lake.db")
    site.sql("CREATE TABLE lake.db.t AS SELECT 1 AS k")
    assert read_rows(hive_lake.catalog.load_table("db.t")) == [(1,)]

    hive_lake.catalog.create_namespace("near", {"location": f"file://{tmp_path}/near"})
    site.sql("CREATE TABLE lake.near.t AS SELECT 1 AS k")
    files = set((tmp_path / "near/t").rglob("*.*"))
    site.sql("ALTER TABLE lake.near.t RENAME u")
    assert site.sql("SELECT * FROM lake.near.u") == [(1,)]
    site.sql("DROP TABLE lake.near.u")
    site.sql("DROP DATABASE lake.near")
    assert set((tmp_path / "near/t").rglob("*.*")) == files != set()


def test_a_release_without_the_newer_methods(server, hive_lake, proxy):
    proxy.inject(UNKNOWN_METHOD, "_req", times=None)
    site = Site(server, hive_lake)
    site.table("t", PAIRS)
    site.sql(INSERT)
    assert site.sql("SHOW TABLES FROM lake.db") == [("t",)]
    assert site.sql("SELECT * FROM lake.db.t") == [(1, 1)]
    assert len(proxy.seen("_req")) == 1


def test_another_address_takes_over(server, hive, hive_lake):
    with ThriftProxy(hive.url) as first, ThriftProxy(hive.url) as second:
        uris = f"thrift://{HOST}:{free_port()}, {first.url},{second.url}"
        hive_lake.properties |= hive.properties(uris)
        site = Site(server, hive_lake)
        table = site.table("t", PAIRS)
        site.sql(INSERT)
        assert not second.seen()
        lost = first.inject(faults.RESET_AFTER, "alter_table")
        first.add_rule(lambda _: faults.RESET_BEFORE if lost.strikes else None)
        site.sql(INSERT)
        assert second.seen("unlock")
    assert read_rows(table.refresh()) == [(1, 1)] * 2


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [(b"", "Kerberos"), (b"HTTP/1.1 400 Bad Request\r\n\r\n", "version"), (None, "time")],
    ids=["hangs_up", "speaks_http", "stays_silent"],
)
def test_something_else_at_the_port(server, answer, complaint):
    def serve(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.recv(4096)
                    client.recv(1) if answer is None else client.sendall(answer)

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        server.sql(
            'CREATE EXTERNAL CATALOG c PROPERTIES ("type"="iceberg", "iceberg.catalog.type"="hive",'
            f' "hive.metastore.uris"="thrift://{HOST}:{listener.getsockname()[1]}")'
        )
        if answer is None:
            server.sql("SET query_timeout = 1")
        with refused(complaint):
            server.sql("SELECT * FROM c.db.t")
        listener.shutdown(socket.SHUT_RDWR)
