"""Streams deliver each change once, whatever happens to their sources and their consumers."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest
from harness import PAIRS, is_lost_connection, refused
from pyiceberg.expressions import EqualTo
from pyiceberg.table.snapshots import Operation
from pyiceberg.types import LongType
from random_changes import ORDERS, random_orders, random_steps

from devkit import changes
from devkit.lake import append, read_rows, to_arrow
from devkit.server import Server, wait_until

PROMOTE = "INSERT INTO mv.gold SELECT * FROM mv.s"


def promotion(site, source, key="PRIMARY KEY (k)", start=""):
    site.sql(f"CREATE TABLE mv.gold (k INT, x BIGINT) {key}")
    site.sql(f"CREATE STREAM mv.s ON TABLE {source} {start}")


def native_promotion(site, key="PRIMARY KEY (k)", clauses=""):
    site.sql(f"CREATE TABLE mv.t (k INT, x BIGINT) {clauses}")
    promotion(site, "mv.t", key)


def gold(site):
    return sorted(site.sql("SELECT * FROM mv.gold"))


def promoted(site):
    site.sql(PROMOTE)
    return gold(site)


def shown(site):
    [stream] = site.server.dicts("SHOW STREAMS FROM mv LIKE 's'")
    return stream


def run(connection, *statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return sorted(cursor.fetchall())


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))]
)
def test_the_changes_add_up_to_the_source(site, seed):
    rng = random.Random(seed)
    table = site.table("orders", ORDERS, random_orders(rng, 30), partition_by=["region"])
    queries = {
        "whole": "SELECT * FROM lake.db.orders",
        "mapped": "SELECT region, item % 2 AS odd FROM lake.db.orders WHERE quantity > -3",
        "compared": "SELECT region, count(*) AS n, max(price) AS p FROM lake.db.orders GROUP BY 1",
    }
    for name, query in queries.items():
        site.sql(f"CREATE VIEW mv.{name} AS {query}")
        source = "TABLE lake.db.orders" if name == "whole" else f"VIEW mv.{name}"
        site.sql(f"CREATE STREAM mv.{name}_s ON {source}")
        # With a key, the write asks for the order of commits, and so follows the history.
        key = "PRIMARY KEY (id)" if name == "whole" else ""
        site.sql(
            f"CREATE TABLE mv.{name}_log {key} AS "
            f"SELECT uuid() AS id, _change_type AS op, * FROM mv.{name}_s"
        )
    for step, names in enumerate(random_steps(table, rng, 12)):
        if step % 3 != 2:
            continue
        for name, query in queries.items():
            site.sql(f"INSERT INTO mv.{name}_log SELECT uuid(), _change_type, * FROM mv.{name}_s")
            rows = Counter()
            for _, op, *row in site.sql(f"SELECT * FROM mv.{name}_log"):
                rows[tuple(row)] += 1 if op == "INSERT" else -1
            assert rows == Counter(site.expected(query)), (name, step, names)


@pytest.mark.parametrize("version", ["1", "2"])
def test_the_later_external_commit_wins_though_rows_are_moved(site, version):
    table = site.table("t", PAIRS, properties={"format-version": version})
    append(table, [(1, 9), (2, 9)])
    append(table, [(1, 8), (3, 9)])
    table.delete(EqualTo("k", 2))  # Copies (1, 9) to a new file.
    promotion(site, "lake.db.t")
    assert promoted(site) == [(1, 8), (3, 9)]
    append(table, [(4, 7), (5, 7), (6, 7)])
    append(table, [(4, 6), (5, 8)])
    table.delete(EqualTo("k", 6))
    if version == "2":
        changes.compact(table)
    append(table, [(5, 7)])
    assert promoted(site) == [(1, 8), (3, 9), (4, 6), (5, 7)]


def test_the_later_native_commit_wins_after_compaction_and_expiry(site):
    native_promotion(site, clauses="PARTITION BY (x)")
    rng, latest = random.Random(1), {}
    for _ in range(3):
        for _ in range(4):
            site.sql("BEGIN")
            for _ in range(2):
                rows = {rng.randrange(8): rng.randrange(3) for _ in range(4)}
                site.sql(f"INSERT INTO mv.t VALUES {', '.join(map(str, rows.items()))}")
                latest |= rows
            site.sql("COMMIT")
        site.sql("ALTER TABLE mv.t EXECUTE rewrite_data_files(rewrite_all = true)")
        site.sql("ALTER TABLE mv.t EXECUTE expire_snapshots(older_than = '2100-01-01')")
        assert promoted(site) == sorted(latest.items())
    other_engine = read_rows(site.server.rest_catalog().load_table("mv.t"))
    assert sorted(other_engine) == sorted(site.sql("SELECT * FROM mv.t"))
    assert ("mv", "s") not in site.server.rest_catalog().list_tables("mv")


def test_commits_count_in_the_order_in_which_they_land(site):
    table = site.table("t", PAIRS, [(1, 1)])
    promotion(site, "lake.db.t", key="")
    site.sql("CREATE TABLE mv.t (k INT, x BIGINT)")
    site.sql("CREATE STREAM mv.native ON TABLE mv.t")
    both = f"{PROMOTE} UNION ALL SELECT * FROM mv.native"
    # Both writers make their files first, and commit after later rows have been consumed.
    files = changes.write_data_files(table, to_arrow(table, [(2, 1)]))
    slow = site.server.connect()
    run(slow, "BEGIN", "INSERT INTO mv.t VALUES (3, 1)")
    append(table, [(4, 1)])
    site.sql("INSERT INTO mv.t VALUES (5, 1)")
    site.sql(both)
    assert gold(site) == [(1, 1), (4, 1), (5, 1)]
    changes.commit(table, Operation.APPEND, files)
    run(slow, "COMMIT")
    site.sql(both)
    assert gold(site) == [(k, 1) for k in range(1, 6)]


def test_appends_that_commit_as_a_group_each_win_or_lose_whole(site):
    native_promotion(site, clauses="PARTITION BY (x)")

    def insert(x):
        keys = random.Random(x).sample(range(10), 10)
        values = ", ".join(f"({k}, {x})" for k in keys)
        run(site.server.connect(), f"INSERT INTO mv.t VALUES {values}")

    folder = site.server.warehouse
    files = len(list(folder.rglob("*.parquet")))
    site.server.arm("write.before_commit", "pause")
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(insert, 0)]
        site.server.wait_reached("write.before_commit")
        writers += [pool.submit(insert, x) for x in (1, 2, 3)]
        wait_until(lambda: len(list(folder.rglob("*.parquet"))) == files + 4, "the others to queue")
        site.server.disarm("write.before_commit")
        for writer in writers:
            writer.result()
    [(last,)] = site.sql("SELECT x FROM mv.s ORDER BY _change_order DESC LIMIT 1")
    site.sql("ALTER TABLE mv.t EXECUTE rewrite_data_files(rewrite_all = true)")
    assert last != 0
    assert promoted(site) == [(k, last) for k in range(10)]


def test_a_stream_follows_new_columns_and_rollbacks(site):
    table = site.table("t", PAIRS, [(1, 1), (2, 2)])
    first = table.current_snapshot().snapshot_id
    promotion(site, "lake.db.t")
    append(table, [(3, 3)])
    assert promoted(site) == [(1, 1), (2, 2), (3, 3)]
    changes.roll_back(table, first)
    with table.update_schema() as schema:
        schema.rename_column("x", "y")
    append(table, [(2, 5)])
    assert promoted(site) == [(1, 1), (2, 5)]
    with table.update_schema() as schema:
        schema.add_column("z", LongType())
    site.sql("ALTER TABLE mv.gold ADD COLUMN z BIGINT")
    table.delete(EqualTo("k", 1))
    append(table, [(4, 4, 4)])
    assert promoted(site) == [(2, 5, None), (4, 4, 4)]


def test_a_stream_starts_where_it_is_told_and_shows_its_lag(site):
    table = site.table("t", PAIRS, [(1, 1)])
    first = table.current_snapshot().snapshot_id
    append(table, [(2, 2), (3, 3)])
    append(table, [(4, 4)])
    promotion(site, "lake.db.t", start=f"FROM SNAPSHOT {first}")
    stream = shown(site)
    assert (stream["position"], stream["lag_commits"], stream["lag_rows"]) == (str(first), 2, 3)
    assert (stream["source"], stream["mode"], stream["error"]) == ("lake.db.t", "CHANGES", None)
    wait_until(lambda: shown(site)["lag_seconds"] > 0, "the lag to grow")
    assert promoted(site) == [(2, 2), (3, 3), (4, 4)]
    changes.compact(table)
    assert [shown(site)[f"lag_{unit}"] for unit in ("commits", "rows", "seconds")] == [0, 0, 0]
    assert site.sql("SELECT * FROM mv.s") == []


def test_a_stream_cannot_start_before_a_column_was_rewritten(site):
    site.sql("CREATE TABLE mv.t AS SELECT 1 AS k, 2 AS x")
    first = site.server.rest_catalog().load_table("mv.t").current_snapshot().snapshot_id
    site.sql("ALTER TABLE mv.t MODIFY COLUMN k STRING")
    with refused("the column 'k' has since been rewritten"):
        promotion(site, "mv.t", start=f"FROM SNAPSHOT {first}")


def test_a_stream_outlives_expiry_until_files_that_it_needs_are_gone(site):
    table = site.table("t", PAIRS, [(1, 1), (2, 2)])
    promotion(site, "lake.db.t")
    for k in range(3, 6):
        site.sql(PROMOTE)
        append(table, [(k, k)])
        changes.expire(table)
    changes.delete_positions(table, changes.where("k", 1))
    changes.expire(table)
    # The sweep keeps one list and the three manifests of the position.
    folder = site.server.warehouse
    wait_until(lambda: len(list(folder.glob("*/manifests/*"))) == 4, "old copies to go")
    site.server.restart()
    assert promoted(site) == [(k, k) for k in range(2, 6)]
    changes.compact(table)
    changes.expire(table)
    with refused("can no longer tell what has changed, as t has removed the file"):
        site.sql(PROMOTE)
    assert "has removed the file" in shown(site)["error"]
    site.sql("DROP STREAM mv.s")
    wait_until(lambda: not list(folder.glob("*/manifests/*")), "its folder to go")


def test_a_stream_on_a_materialized_view(site):
    table = site.table("t", PAIRS, [(1, 1), (2, 2)])
    view = site.view("SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k")
    site.sql("CREATE TABLE mv.gold (k INT, x BIGINT) PRIMARY KEY (k)")
    site.sql(f"CREATE STREAM mv.s ON VIEW {view.name}")
    view.refresh()
    assert promoted(site) == [(1, 1), (2, 2)]
    append(table, [(1, 5)])
    table.delete(EqualTo("k", 2))
    view.refresh()
    assert promoted(site) == [(1, 6)]
    view.refresh("FORCE")
    assert site.sql("SELECT * FROM mv.s") == []


def test_a_target_that_cannot_share_the_commit_is_refused(site, tmp_path):
    site.table("t", PAIRS, [(1, 1)])
    promotion(site, "lake.db.t")
    files = f"FILES('path' = '{tmp_path}/out/', 'format' = 'parquet')"
    for write in ("INSERT INTO lake.db.t", "CREATE TABLE lake.db.u AS", f"INSERT INTO {files}"):
        with refused("could not move in the same commit"):
            site.sql(f"{write} SELECT * FROM mv.s")
    assert promoted(site) == [(1, 1)]


def test_of_two_rival_transactions_the_second_fails(site):
    table = site.table("t", PAIRS, [(1, 1)])
    promotion(site, "lake.db.t", key="")
    slow = site.server.connect()
    run(slow, "BEGIN", PROMOTE)
    append(table, [(2, 2)])
    site.sql(PROMOTE)
    assert run(slow, "SELECT * FROM mv.s") == [(1, 1)]
    with refused("rolled back: Another commit has consumed the stream 'mv.s' first"):
        run(slow, "COMMIT")
    assert promoted(site) == [(1, 1), (2, 2)]


@pytest.mark.parametrize("key", ["", "AGGREGATE KEY (k)"])
def test_rivals_deliver_each_row_once(site, key):
    site.sql("CREATE TABLE mv.t (k INT, x BIGINT)")
    site.sql(f"CREATE TABLE mv.gold (k INT, x BIGINT {'SUM' if key else ''}) {key}")
    site.sql("CREATE STREAM mv.s ON TABLE mv.t")

    def work(first):
        connection = site.server.connect()
        for k in range(first, 24, 3):
            try:
                run(connection, f"INSERT INTO mv.t VALUES ({k}, 1)", PROMOTE)
            except pymysql.MySQLError as error:
                assert "has consumed the stream" in str(error)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert promoted(site) == [(k, 1) for k in range(24)]


def test_a_crash_at_any_step_loses_and_repeats_nothing(site):
    table = site.table("t", PAIRS)
    promotion(site, "lake.db.t", key="")
    points = ["stream.saved", "write.before_commit", "catalog.before_commit"]
    for k, point in enumerate([*points, "catalog.after_commit"]):
        append(table, [(k, k)])
        site.server.arm(point, "kill")
        with pytest.raises(pymysql.MySQLError) as lost:
            site.sql(PROMOTE)
        assert is_lost_connection(lost.value)
        site.server.wait()
        site.server.disarm(point)
        site.server.start()
        assert len(gold(site)) == k + (point not in points)
        assert promoted(site) == [(n, n) for n in range(k + 1)]


def test_a_failing_task_consumes_nothing(site):
    table = site.table("t", PAIRS, [(1, 1)])
    promotion(site, "lake.db.t", key="")
    site.sql("CREATE TABLE mv.small (x TINYINT)")
    site.sql("USE mv")
    site.sql(
        f"CREATE TASK promote AS BEGIN START TRANSACTION; {PROMOTE}; "
        "INSERT INTO small SELECT x FROM s; COMMIT; END"
    )
    site.sql("EXECUTE TASK promote")
    append(table, [(2, 2), (3, 300)])
    with refused("not a valid TINYINT"):
        site.sql("EXECUTE TASK promote")
    assert gold(site) == [(1, 1)]
    table.delete(EqualTo("k", 3))
    site.server.arm("write.before_commit", "io_error 0 1")
    with refused("rolled back"):
        site.sql("EXECUTE TASK promote")
    site.sql("EXECUTE TASK promote")
    assert gold(site) == [(1, 1), (2, 2)]
    assert sorted(site.sql("SELECT x FROM small")) == [(1,), (2,)]


def test_a_run_that_a_rival_has_overtaken_does_not_go_back(site):
    table = site.table("t", PAIRS, [(1, 1)])
    promotion(site, "lake.db.t")
    site.sql("USE mv")
    site.sql(f"CREATE TASK slow AS BEGIN SELECT count(*) FROM lake.db.t; {PROMOTE}; END")
    site.server.arm("task.before_statement", "pause 1")
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(run, site.server.connect(database="mv"), "EXECUTE TASK slow")
        site.server.wait_reached("task.before_statement")
        append(table, [(2, 2)])
        site.sql(PROMOTE)
        site.server.disarm("task.before_statement")
        task.result()
    assert gold(site) == [(1, 1), (2, 2)]
    assert site.sql("SELECT * FROM s") == []


@pytest.mark.long
@pytest.mark.parametrize("source", ["TABLE t", "VIEW v"])
def test_a_large_change_stays_within_the_memory_limit(tmp_path, source):
    rows = 1_000_000
    with Server(tmp_path / "data", memory_limit="512MB") as server:
        for statement in (
            "CREATE DATABASE db",
            "USE db",
            "CREATE TABLE t AS SELECT n AS k, 0 AS x, repeat(md5(n), 16) AS text "
            f"FROM TABLE(generate_series(1, {rows})) g (n)",
            "CREATE VIEW v AS SELECT * FROM t WHERE k > 0",
            f"CREATE STREAM s ON {source}",
            "CREATE TABLE gold PRIMARY KEY (k) AS SELECT * FROM s",
            "INSERT OVERWRITE t SELECT k, k % 2, text FROM t WHERE k > 10",
            "INSERT INTO gold SELECT * FROM s",
        ):
            server.sql(statement)
        assert server.sql("SELECT count(*), sum(x) FROM gold") == [(rows - 10, rows // 2 - 5)]
        assert server.peak_resident_bytes() < 512 << 20


@pytest.mark.long
def test_many_copies_of_one_row_stay_within_the_memory_limit(tmp_path):
    with Server(tmp_path / "data", memory_limit="512MB") as server:
        for statement in (
            "CREATE DATABASE db",
            "USE db",
            "CREATE TABLE t AS SELECT 1 AS k FROM TABLE(generate_series(1, 10000)) a, "
            "TABLE(generate_series(1, 6000)) b",
            "CREATE STREAM s ON TABLE t FROM NOW",
            "TRUNCATE TABLE t",
        ):
            server.sql(statement)
        assert server.sql("SELECT sum(k) FROM s") == [(60_000_000,)]
        assert server.peak_resident_bytes() < 512 << 20
