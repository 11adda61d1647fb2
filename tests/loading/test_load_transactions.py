"""Labels and the transaction calls, also across restarts, crashes and failures."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from decimal import Decimal

import pymysql
import pytest
from load_harness import KEYED, PLAIN, counts

from devkit.lake import read_rows
from devkit.server import wait_until


def test_the_calls_in_order(db):
    db.create(KEYED)
    assert db.state("x") == "UNKNOWN"
    begun = db.ok("begin", "x", table="t")
    assert db.ok("load", "x", "2\told\n3\tc\n1\told\n", table="t")["Seq"] == 0
    db.ok("load", "x", "1\ta\n", table="t")
    reply = db.ok("load", "x", "3\t\t1\n2\tb\t0\n", table="t", columns="k, v, __op")
    assert (reply["Seq"], counts(reply), db.state("x")) == (2, (2, 0, 0), "PREPARE")
    assert counts(db.ok("prepare", "x")) == counts(db.ok("prepare", "x")) == (6, 0, 0)
    assert "prepared" in db.call("load", "x", "4\td\n", table="t")["Message"]
    assert (db.state("x"), db.record("x")["STATE"], db.rows()) == ("PREPARED", "PREPARED", [])
    assert db.ok("commit", "x")["TxnId"] == begun["TxnId"]
    assert (db.state("x"), db.rows()) == ("VISIBLE", [(1, "a"), (2, "b")])
    again = db.ok("commit", "x")
    assert (again["Message"], counts(again)) == ("Transaction already commited", (6, 0, 0))
    assert db.call("rollback", "x")["Status"] == "FAILED"
    assert db.cancel("t", "x")["status"] == "FAILED"
    reply = db.call("begin", "x", table="t")
    assert (reply["Status"], reply["ExistingJobStatus"]) == ("LABEL_ALREADY_EXISTS", "FINISHED")


@pytest.mark.parametrize("call", ["load", "prepare", "commit", "rollback"])
def test_an_unknown_label(db, call):
    assert db.call(call, "nope")["Status"] == "TXN_NOT_EXISTS"


@pytest.mark.parametrize("prepares", [False, True])
def test_rollback_frees_the_label_and_the_files(own_db, prepares):
    db = own_db
    db.create()
    db.opened("x", "1\ta\n")
    if prepares:
        db.ok("prepare", "x")
    assert db.call("begin", "x", table="t")["ExistingJobStatus"] == "RUNNING"
    assert db.data_files()
    db.ok("rollback", "x")
    db.ok("rollback", "x")
    assert (db.state("x"), db.data_files()) == ("ABORTED", set())
    assert "aborted" in db.call("commit", "x")["Message"]
    db.opened("x", "2\tb\n")
    db.ok("commit", "x")
    assert db.rows() == [(2, "b")]


@pytest.mark.parametrize(("body", "table"), [("bad\n", "t"), ("2\tb\n", "other")])
def test_a_failed_load_aborts_the_transaction(db, body, table):
    db.create()
    db.create(name="other")
    db.opened("x", "1\ta\n")
    assert db.call("load", "x", body, table=table)["Status"] == "FAILED"
    assert db.call("commit", "x")["Status"] == "FAILED"
    assert (db.state("x"), db.rows(), db.rows("other")) == ("ABORTED", [], [])


def test_timeouts_abort_and_clean_up(own_db):
    db = own_db
    db.create()
    db.opened("patient", "1\ta\n", timeout=3, idle_transaction_timeout=2)
    db.ok("prepare", "patient")
    kept = db.data_files()
    db.opened("timeout", "2\tb\n", timeout=3)
    db.opened("idle_transaction_timeout", "3\tc\n", idle_transaction_timeout=2)
    db.opened("prepared_timeout", "4\td\n")
    db.ok("prepare", "prepared_timeout", prepared_timeout=1)
    for label in ("timeout", "idle_transaction_timeout", "prepared_timeout"):
        db.wait_for(label, "ABORTED")
        assert f"its {label}" in db.call("commit", label)["Message"]
    assert db.data_files() == kept
    db.ok("commit", "patient")
    assert db.rows() == [(1, "a")]


def test_several_tables_commit_together(own_db):
    db = own_db
    db.create()
    db.create(KEYED, "keyed")
    db.ok("begin", "x", transaction_type="multi")
    for table, body in [("keyed", "1\told\n"), ("t", "1\ta\n"), ("keyed", "1\tnew\n")]:
        db.ok("load", "x", body, table=table, transaction_type="multi")
    db.ok("prepare", "x", transaction_type="multi")
    db.server.restart()
    db.ok("commit", "x", transaction_type="multi")
    assert (db.rows(), db.rows("keyed")) == ([(1, "a")], [(1, "new")])
    assert db.record("x")["TABLE_NAME"] == "keyed,t"


@pytest.mark.sampled
def test_the_flink_connectors_sequence(own_db):
    db = own_db
    db.create(KEYED)
    assert db.sql("select current_version() as ver")
    columns = db.sql(
        "select `COLUMN_NAME`, `ORDINAL_POSITION`, `COLUMN_KEY`, `DATA_TYPE`, `COLUMN_SIZE`, "
        "`DECIMAL_DIGITS` from `information_schema`.`COLUMNS` "
        "where `TABLE_SCHEMA` = 'db' and `TABLE_NAME` = 't'"
    )
    assert [row[:4] for row in columns] == [("k", 1, "PRI", "int"), ("v", 2, "", "varchar")]
    status, probe = db.request("POST", "/api/transaction/begin", b"", {})
    assert (status, json.loads(probe)["Status"]) == (200, "FAILED")
    options = {"table": "t", "format": "json", "strip_outer_array": True, "ignore_json_size": True}
    for label, key in [("job-t-0-1", 1), ("job-t-0-2", 2)]:
        db.ok("begin", label, table="t", timeout=600)
        db.ok("load", label, json.dumps([{"k": key, "v": "a", "__op": "0"}]), **options)
        db.ok("prepare", label, table="t")
    db.server.kill()
    db.server.start()
    db.ok("commit", "job-t-0-1", table="t")
    assert (db.state("job-t-0-2"), db.state("job-t-0-3")) == ("PREPARED", "UNKNOWN")
    db.ok("rollback", "job-t-0-2", table="t")
    assert db.rows() == [(1, "a")]


@pytest.mark.parametrize("key", ["", "PRIMARY KEY (k, day, city, price)"])
def test_a_prepared_load_outlives_a_crash_and_upkeep(own_db, key):
    db = own_db
    db.create(
        f"(k INT, day DATE, city VARCHAR(9), price DECIMAL(30,2)) {key} "
        "PARTITION BY (day, city, price)"
    )
    db.opened("prepared", "1\t2026-05-04\tTromsø\t-1.50\n")
    db.ok("prepare", "prepared")
    db.opened("open", "2\t2026-05-04\tOslo\t2\n")
    db.server.kill()
    db.server.start()
    assert (db.state("prepared"), db.state("open")) == ("PREPARED", "UNKNOWN")
    assert db.call("commit", "open")["Status"] == "TXN_NOT_EXISTS"
    db.loaded("3\t2026-05-05\tOslo\t3\n")
    for _ in range(2):
        db.sql("ALTER TABLE t EXECUTE remove_orphan_files(older_than = '2999-01-01 00:00:00')")
    with pytest.raises(pymysql.MySQLError, match="prepared"):
        db.sql("DROP TABLE t")
    db.ok("commit", "prepared")
    row = (1, date(2026, 5, 4), "Tromsø", Decimal("-1.50"))
    assert db.rows() == [row, (3, date(2026, 5, 5), "Oslo", 3)]
    assert db.sql("SELECT * FROM t WHERE city = 'Tromsø' AND price < 0 AND k = 1") == [row]
    assert sorted(read_rows(db.server.rest_catalog().load_table("db.t"))) == db.rows()


def test_a_prepared_load_merges_with_what_came_meanwhile(own_db):
    db = own_db
    db.create("(k INT, a STRING, b STRING) PRIMARY KEY (k)")
    db.ok("begin", "x", table="t")
    db.ok("load", "x", "1\tprepared\n", table="t", columns="k, a", partial_update=True)
    db.ok("prepare", "x")
    db.loaded("1\tlater\tlater\n")
    db.sql("ALTER TABLE t RENAME renamed")
    db.server.restart()
    db.ok("commit", "x")
    assert db.rows("renamed") == [(1, "prepared", "later")]


@pytest.mark.parametrize(
    ("definition", "refused", "allowed", "row"),
    [
        (PLAIN, "MODIFY COLUMN v VARCHAR(20) NOT NULL", "ADD COLUMN more INT", (1, "a", None)),
        (KEYED, "ADD COLUMN more INT", "RENAME COLUMN v TO w", (1, "a")),
    ],
)
def test_no_alter_strands_a_prepared_load(own_db, definition, refused, allowed, row):
    db = own_db
    db.create(definition)
    db.opened("x", "1\ta\n")
    db.ok("prepare", "x")
    with pytest.raises(pymysql.MySQLError, match="prepared load 'x'"):
        db.sql(f"ALTER TABLE t {refused}")
    db.sql(f"ALTER TABLE t {allowed}")
    db.server.restart()
    db.ok("commit", "x")
    assert db.rows() == [row]


def test_a_load_cannot_be_prepared_once_its_table_is_gone(db):
    db.create()
    db.opened("x", "1\ta\n")
    db.sql("DROP TABLE t")
    db.create()
    assert db.call("prepare", "x")["Status"] == "FAILED"
    assert (db.state("x"), db.rows()) == ("ABORTED", [])


@pytest.mark.parametrize("definition", [PLAIN, KEYED])
def test_a_retry_after_a_crash_loads_once(own_db, definition):
    db = own_db
    db.create(definition)
    points = {
        "load.spool": "Success",
        "load.before_commit": "Success",
        "catalog.before_commit": "Success",
        "catalog.after_commit": "Label Already Exists",
        "load.after_commit": "Label Already Exists",
    }
    for key, (point, status) in enumerate(points.items()):
        db.server.arm(point, "kill")
        with pytest.raises(ConnectionError):
            db.load("t", f"{key}\ta\n", label=point)
        db.server.wait()
        db.server.disarm(point)
        db.server.start()
        assert db.load("t", f"{key}\ta\n", label=point)["Status"] == status
    assert db.rows() == [(key, "a") for key in range(len(points))]


@pytest.mark.parametrize("definition", [PLAIN, KEYED])
def test_an_error_after_the_commit_is_no_failure(own_db, definition):
    db = own_db
    db.create(definition)
    db.server.arm("catalog.after_commit", "io_error")
    db.loaded("1\ta\n", label="x")
    db.server.disarm("catalog.after_commit")
    db.server.restart()
    assert (db.state("x"), db.rows()) == ("VISIBLE", [(1, "a")])


def test_a_prepared_load_can_be_rolled_back_after_a_forced_drop(db):
    db.create()
    db.opened("x", "1\ta\n")
    db.ok("prepare", "x")
    db.sql(f"DROP DATABASE {db.database} FORCE")
    assert db.call("commit", "x")["Status"] == "FAILED"
    db.ok("rollback", "x")


def test_a_full_disk_loses_nothing(own_db):
    db = own_db
    db.create()
    db.opened("prepared", "1\ta\n")
    db.ok("prepare", "prepared")
    for point in ("load.spool", "catalog.before_commit"):
        db.server.arm(point, "disk_full")
        assert db.load("t", "2\tb\n", label="x")["Status"] == "Fail"
    assert db.call("commit", "prepared")["Status"] == "FAILED"
    for point in ("load.spool", "catalog.before_commit"):
        db.server.disarm(point)
    db.ok("commit", "prepared")
    db.loaded("2\tb\n", label="x")
    assert db.rows() == [(1, "a"), (2, "b")]


def test_one_of_many_racing_clients_gets_the_label(db):
    db.create()
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: db.load("t", "1\ta\n", label="x")["Status"], range(8))
    assert sorted(statuses) == ["Label Already Exists"] * 7 + ["Success"]
    assert db.rows() == [(1, "a")]


def test_inserts_share_the_labels(db):
    db.create()
    db.sql("INSERT INTO t WITH LABEL by_sql VALUES (1, 'a')")
    db.loaded("2\tb\n", label="by_http")
    assert db.load("t", "3\tc\n", label="by_sql")["ExistingJobStatus"] == "FINISHED"
    with pytest.raises(pymysql.MySQLError, match="already been used"):
        db.sql("INSERT INTO t WITH LABEL by_http VALUES (3, 'c')")
    assert (db.record("by_sql")["TYPE"], db.rows()) == ("INSERT", [(1, "a"), (2, "b")])
    assert db.loaded("3\tc\n", label="by_http", enable_merge_commit=True)["Label"] != "by_http"


@pytest.mark.not_in(because="it opens the SQLite file")
def test_labels_and_error_logs_expire_after_three_days(own_db):
    db = own_db
    db.create()
    db.loaded("1\ta\n", label="old")
    recent = db.loaded("2\tb\nbad\n", label="recent", max_filter_ratio=1)
    db.server.stop()
    with closing(sqlite3.connect(db.server.data_dir / "catalog.db")) as catalog, catalog:
        for label, hours in [("old", 73), ("recent", 71)]:
            statement = "UPDATE loads SET finish_time = finish_time - ? WHERE label = ?"
            catalog.execute(statement, (hours * 3600 * 10**6, label))
    old_log = db.server.data_dir / "load_errors" / f"error_log_{1:016x}_{1:016x}"
    old_log.touch()
    db.server.start()
    db.wait_for("old", "UNKNOWN")
    wait_until(lambda: not old_log.exists(), "the old log to go")
    assert db.state("recent") == "VISIBLE"
    assert "Line 2" in db.error_log(recent)


def test_a_stream_takes_prepared_loads_in_the_order_of_their_commits(db):
    db.create(PLAIN)
    db.create(KEYED, name="gold")
    db.sql("CREATE STREAM s ON TABLE t")
    for label in "abc":
        db.ok("begin", label, table="t")
        db.ok("load", label, "1\tfirst\n2\tfirst\n", table="t")
        db.ok("load", label, f"1\t{label}\n", table="t")
        db.ok("prepare", label)
    for labels in ("c", "ba"):
        for label in labels:
            db.ok("commit", label)
        db.sql("ALTER TABLE t EXECUTE rewrite_data_files(rewrite_all = true)")
        db.sql("INSERT INTO gold SELECT * FROM s")
        assert db.rows("gold") == [(1, labels[-1]), (2, "first")]
