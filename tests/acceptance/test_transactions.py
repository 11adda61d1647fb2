"""BEGIN ... COMMIT between several connections, and what concurrent writers may rely on."""

from concurrent.futures import ThreadPoolExecutor, wait

import pymysql
import pytest
from harness import refused

from devkit.lake import read_rows


class Client:
    def __init__(self, server):
        self.connection = server.connect(database="db")

    def __call__(self, *statements):
        """Gives the last statement's rows, sorted."""
        with self.connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return sorted(cursor.fetchall())


@pytest.fixture(params=[2, 3], ids=["v2", "v3"])
def clients(server, request):
    server.sql("CREATE DATABASE db")
    version = f"PROPERTIES ('format-version' = '{request.param}')"
    a, b = Client(server), Client(server)
    a(
        f"CREATE TABLE accounts (id INT, balance INT, owner STRING) PRIMARY KEY (id) {version}",
        f"CREATE TABLE log (id INT, amount INT) {version}",
        "INSERT INTO accounts VALUES (1, 100, 'ann'), (2, 100, 'bob'), (3, 100, 'cy')",
    )
    return a, b


def balances(client):
    return dict(client("SELECT id, balance FROM accounts"))


@pytest.mark.sampled
def test_tables_change_together_and_only_at_commit(server, clients):
    a, b = clients
    a(
        "BEGIN",
        "UPDATE accounts SET balance = balance - 30 WHERE id = 1",
        "INSERT INTO accounts VALUES (4, 30, 'di')",
        "UPDATE accounts SET balance = balance + 1 WHERE id = 4",
        "INSERT INTO log VALUES (1, -30), (4, 30)",
        "DELETE FROM log WHERE id = 1",
    )
    assert balances(a) == {1: 70, 2: 100, 3: 100, 4: 31}
    assert (balances(b), b("SELECT * FROM log")) == ({1: 100, 2: 100, 3: 100}, [])
    a("COMMIT")
    assert (balances(b), b("SELECT * FROM log")) == ({1: 70, 2: 100, 3: 100, 4: 31}, [(4, 30)])
    assert len(b("SELECT * FROM accounts$snapshots")) == 2
    assert read_rows(server.rest_catalog().load_table("db.log")) == [(4, 30)]


def test_reads_see_one_snapshot_of_all_tables(clients):
    a, b = clients
    a("BEGIN", "SELECT * FROM accounts")
    b("INSERT INTO log VALUES (1, 1)", "DELETE FROM accounts WHERE id = 1")
    assert (len(balances(a)), a("SELECT * FROM log")) == (3, [])
    a("COMMIT")
    assert (len(balances(a)), a("SELECT * FROM log")) == (2, [(1, 1)])


def test_rollback_leaves_no_file(server, clients):
    a, _ = clients
    before = set(server.warehouse.rglob("*.*"))
    a(
        "BEGIN",
        "INSERT INTO accounts VALUES (1, 0, 'x')",
        "UPDATE accounts SET balance = 5 WHERE true",
    )
    a("INSERT INTO log VALUES (1, 1)", "SELECT * FROM log", "ROLLBACK")
    assert set(server.warehouse.rglob("*.*")) == before
    assert balances(a) == {1: 100, 2: 100, 3: 100}


def test_rollback_without_begin_warns_that_it_undid_nothing(clients):
    a, b = clients
    [warning] = a(
        "SET autocommit = 0", "INSERT INTO log VALUES (1, 1)", "ROLLBACK", "SHOW WARNINGS"
    )
    assert "Nothing was rolled back" in warning[-1]
    assert b("SELECT * FROM log") == [(1, 1)]


def test_a_failed_statement_leaves_the_transaction_as_it_was(clients):
    a, _ = clients
    a("CREATE TABLE sums (k INT, n TINYINT SUM) AGGREGATE KEY (k)")
    a("BEGIN", "INSERT INTO sums VALUES (1, 100)")
    with refused("SUM in column 'n' does not fit its type TINYINT"):
        a("INSERT INTO sums VALUES (2, 1), (1, 100)")
    assert a("INSERT INTO sums VALUES (1, 27)", "COMMIT", "SELECT * FROM sums") == [(1, 127)]


def test_changes_to_different_rows_of_one_file_both_commit(clients):
    a, b = clients
    a("BEGIN", "UPDATE accounts SET balance = 1 WHERE id = 1")
    b("UPDATE accounts SET balance = 2 WHERE id = 2", "INSERT INTO accounts VALUES (5, 5, 'e')")
    a("COMMIT")
    assert balances(b) == {1: 1, 2: 2, 3: 100, 5: 5}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["UPDATE accounts SET balance = 1 WHERE id = 1"], "DELETE FROM accounts WHERE id = 1"),
        (["DELETE FROM accounts WHERE id = 1"], "INSERT INTO accounts VALUES (1, 7, 'x')"),
        (["DELETE FROM accounts WHERE true"], "UPDATE accounts SET balance = 7 WHERE id = 2"),
        (["DELETE FROM accounts WHERE id = 1"], "TRUNCATE TABLE accounts"),
        (
            ["SELECT * FROM accounts", "INSERT INTO accounts VALUES (1, 101, 'ann')"],
            "UPDATE accounts SET balance = 7 WHERE id = 1",
        ),
        (
            ["INSERT INTO accounts SELECT max(id) + 1, 0, 'new' FROM accounts"],
            "INSERT INTO accounts VALUES (4, 7, 'x')",
        ),
    ],
)
def test_the_later_of_two_changes_to_a_row_is_refused_whole(clients, ours, theirs):
    a, b = clients
    a("BEGIN", "INSERT INTO log VALUES (1, 1)", *ours)
    expected = b(theirs, "SELECT * FROM accounts")
    with refused("Another commit has"):
        a("COMMIT")
    assert (a("SELECT * FROM accounts"), a("SELECT * FROM log")) == (expected, [])


def test_inserts_that_read_nothing_merge_with_later_commits(clients):
    a, b = clients
    a("BEGIN", "INSERT INTO accounts (id, balance) VALUES (1, 5), (4, 5)")
    b("INSERT INTO accounts VALUES (1, 7, 'new owner'), (4, 7, 'di')")
    assert a("COMMIT", "SELECT * FROM accounts WHERE balance = 5") == [
        (1, 5, "new owner"),
        (4, 5, "di"),
    ]


def test_two_merges_cannot_both_insert_what_neither_found(clients):
    a, b = clients
    merge = (
        "MERGE INTO log USING (SELECT 9 AS id) s ON log.id = s.id "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)"
    )
    a("BEGIN", merge)
    b(merge)
    with refused("MERGE might match"):
        a("COMMIT")
    assert a("SELECT * FROM log") == [(9, 0)]


def test_ids_seen_in_a_transaction_are_the_ids_committed(clients):
    a, b = clients
    a("CREATE TABLE names (name STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (name)")
    assert a("BEGIN", "INSERT INTO names (name) VALUES ('a')", "SELECT * FROM names") == [("a", 1)]
    b("INSERT INTO names (name) VALUES ('b')")
    assert a("COMMIT", "SELECT * FROM names") == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(("point", "total"), [("write.before_commit", 0), (None, 1)])
def test_a_kill_leaves_all_of_a_commit_or_none(server, clients, point, total):
    a, _ = clients
    a("BEGIN", "UPDATE accounts SET balance = 99 WHERE id = 1", "INSERT INTO log VALUES (1, 1)")
    if point:
        server.arm(point, "kill")
        with pytest.raises(pymysql.OperationalError):
            a("COMMIT")
        server.disarm(point)
    else:
        a("COMMIT")
    server.kill()
    a = Client(server.start())
    assert (balances(a)[1], len(a("SELECT * FROM log"))) == (100 - total, total)


def test_concurrent_statements_lose_no_update_and_never_fail(server, clients):
    def work(number):
        client = Client(server)
        for step in range(4):
            client("UPDATE accounts SET balance = balance + 1 WHERE id = 1")
            client("INSERT INTO accounts SELECT id, balance + 1, owner FROM accounts WHERE id = 2")
            client(f"INSERT INTO log VALUES ({number}, {step})")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    a, _ = clients
    assert balances(a) == {1: 116, 2: 116, 3: 100}
    assert a("SELECT * FROM log") == [(number, step) for number in range(4) for step in range(4)]


def test_a_merge_on_a_keyed_table_has_no_rival_in_other_keys(clients):
    a, b = clients
    merge = (
        "MERGE INTO accounts USING (SELECT {} AS id) s ON accounts.id = s.id "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, {}, 'new')"
    )
    a("BEGIN", merge.format(8, 1))
    b("UPDATE accounts SET balance = 2 WHERE id = 2")
    a("COMMIT", "BEGIN", merge.format(9, 1))
    b(merge.format(9, 2))
    with refused("some of the same keys"):
        a("COMMIT")
    assert balances(a) == {1: 100, 2: 2, 3: 100, 8: 1, 9: 2}


def test_a_commit_in_doubt_is_not_said_to_be_rolled_back(server, clients):
    a, b = clients
    a("BEGIN", "INSERT INTO log VALUES (1, 1)")
    server.arm("catalog.after_commit", "io_error")
    with pytest.raises(pymysql.MySQLError, match="not known whether") as failure:
        a("COMMIT")
    server.disarm("catalog.after_commit")
    assert "rolled back" not in str(failure.value)
    assert b("SELECT * FROM log") == [(1, 1)]


def compact(client, table):
    """Gives the number of files removed."""
    return client(f"ALTER TABLE {table} EXECUTE rewrite_data_files(rewrite_all = true)")[0][0]


@pytest.mark.usefixtures("uncut")
def test_a_compaction_before_the_first_change_fails_no_transaction(clients):
    a, b = clients
    a("INSERT INTO log VALUES (1, 1), (2, 2)")
    a("BEGIN", "SELECT * FROM accounts", "INSERT INTO log VALUES (3, 3)")
    assert (compact(b, "accounts"), compact(b, "log")) == (1, 1)
    a("INSERT INTO accounts VALUES (1, 5, 'ann')", "DELETE FROM log WHERE id = 1", "COMMIT")
    assert (balances(b), b("SELECT id FROM log")) == ({1: 5, 2: 100, 3: 100}, [(2,), (3,)])


def test_following_a_compaction_brings_no_later_rows(clients):
    a, b = clients
    a("BEGIN", "SELECT * FROM accounts")
    b("INSERT INTO accounts VALUES (4, 7, 'di')")
    compact(b, "accounts")
    a("INSERT INTO accounts VALUES (5, 5, 'e')")
    assert sorted(balances(a)) == [1, 2, 3, 5]
    a("COMMIT")
    assert sorted(balances(a)) == [1, 2, 3, 4, 5]


@pytest.mark.usefixtures("uncut")
def test_a_change_waits_for_a_running_compaction(server, clients):
    a, b = clients
    server.arm("upkeep.before_commit", "pause")
    with ThreadPoolExecutor() as pool:
        compaction = pool.submit(compact, b, "accounts")
        server.wait_reached("upkeep.before_commit")
        update = pool.submit(a, "BEGIN", "UPDATE accounts SET balance = 1 WHERE id = 1")
        wait([update], timeout=0.5)  # Time to go ahead wrongly.
        server.disarm("upkeep.before_commit")
        assert (compaction.result(), update.result()) == (1, [])
    a("COMMIT")
    assert balances(b) == {1: 1, 2: 100, 3: 100}
