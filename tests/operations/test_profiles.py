"""Profiles, as clients see them. Their rows are checked against known data."""

import re
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from devkit.lake import Lake
from devkit.server import Server, wait_until
from tests.busy import ENDLESS_QUERY, cross_join

SALES = 10_000
BY_TOWN = """SELECT town, sum(amount) AS total FROM sales JOIN shops ON shop = shops.id
             WHERE amount < 30 GROUP BY town"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Has sales with ids from 0, in 20 shops of 4 towns, and of the amounts 0 to 99 alike."""
    folder = tmp_path_factory.mktemp("profiles[1]")
    with Server(folder / "data[1]", memory_limit="400MB", faults=folder / "faults") as server:
        server.sql("CREATE DATABASE shop")
        server.sql("USE shop")
        server.sql("CREATE TABLE sales (id INT, shop INT, amount INT)")
        server.sql("INSERT INTO sales " + cross_join("a.n * 100 + b.n, a.n % 20, b.n", "ab"))
        server.sql("CREATE TABLE shops (id INT, town STRING) PRIMARY KEY (id)")
        shops = ", ".join(f"({n}, 'town {n % 4}')" for n in range(20))
        server.sql(f"INSERT INTO shops VALUES {shops}")
        yield server


@pytest.fixture
def session(server):
    """Runs statements on a connection of the test's own."""
    with server.connect(database="shop") as connection:
        yield runner(connection)


def runner(connection):
    def run(statement):
        with connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    return run


def text_of(rows):
    return "\n".join(line for (line,) in rows)


def last_id(session):
    return session("SELECT last_query_id()")[0][0]


def profile_of(server, query_id):
    reply = server.request("GET", f"/api/profile?query_id={query_id}&format=json")
    assert reply.status == 200, reply.text
    print(server.request("GET", f"/api/profile?query_id={query_id}").text)  # For a failure.
    return reply.json()


def profiled(server, session, statement):
    session("SET enable_profile = true")
    session(statement)
    return profile_of(server, last_id(session))


def nodes(parent):
    for node in parent["steps"]:
        yield node
        yield from nodes(node)


def named(parent, name):
    return [node for node in nodes(parent) if node["name"] == name]


def only(parent, name):
    (node,) = named(parent, name)
    return node


def listed(session):
    return [row[0] for row in session("SHOW PROFILELIST")]


def test_a_query_has_the_rows_of_each_operator(server, session):
    profile = profiled(server, session, BY_TOWN)
    steps = [step["name"] for step in profile["steps"]]
    assert steps == ["Parse", "Bind", "Rewrite with views", "Plan files", "Wait for memory", "Run"]
    assert sum(step["timeNs"] for step in profile["steps"]) <= profile["timeNs"]
    assert only(profile, "Scan shop.sales")["rows"] == SALES * 30 // 100
    assert only(profile, "Scan shop.shops")["rows"] == 20
    assert only(profile, "Hash join (inner)")["rows"] == SALES * 30 // 100
    assert only(profile, "Aggregate by key")["rows"] == 4
    assert only(profile, "Send rows")["rows"] == 4
    assert only(profile, "Hash join (inner)")["memoryBytes"] > 0
    assert "memoryBytes" not in only(profile, "Scan shop.sales")
    assert profile["spillBytes"] == 0


def test_every_way_to_read_a_profile_gives_the_same(server, session):
    text = text_of(session(f"EXPLAIN ANALYZE {BY_TOWN}"))
    query_id = last_id(session)
    assert f"QueryId: {query_id}" in text and "State: Finished" in text
    assert re.search(r" 3,000 +- Scan shop.sales", text)
    assert "parquet" not in text and str(server.data_dir) not in text

    stored = text_of(session(f"ANALYZE PROFILE FROM '{query_id}'"))
    assert stored.partition("MostTime")[2] == text.partition("MostTime")[2]
    assert text_of(session(f'SHOW QUERY PROFILE "/{query_id}"')) == stored
    assert session(f"SELECT get_query_profile('{query_id}')") == [(stored,)]
    assert server.request("GET", f"/api/profile?query_id={query_id}").text == stored + "\n"
    (row,) = session("SHOW PROFILELIST LIMIT 1")
    assert (row[0], row[3]) == (query_id, "Finished") and row[4].startswith("EXPLAIN ANALYZE")
    assert session('SHOW QUERY PROFILE "/"') == session("SHOW PROFILELIST")

    join = only(profile_of(server, query_id), "Hash join (inner)")["id"]
    part = text_of(session(f"ANALYZE PROFILE FROM '{query_id}', {join}")).partition(" Id ")[2]
    assert "Scan shop.sales" in part and "Aggregate" not in part and "Send rows" not in part
    with pytest.raises(pymysql.MySQLError, match="has no node 999"):
        session(f"ANALYZE PROFILE FROM '{query_id}', 999")


def test_which_profiles_are_kept(session):
    def is_kept(statement):
        session(statement)
        return last_id(session) in listed(session)

    assert not is_kept(BY_TOWN)
    assert is_kept("SELECT /*+ SET_VAR(enable_profile = true) */ count(*) FROM sales")
    assert "count(*)" in text_of(session(f"ANALYZE PROFILE FROM '{listed(session)[0]}'"))
    session("SET big_query_profile_threshold = '10ms'")
    assert is_kept("SELECT sleep(0.02)")
    session("SET big_query_profile_threshold = '0s'")
    assert not is_kept("SELECT sleep(0.02)")
    session("SET enable_profile = true")
    assert not is_kept("SHOW TABLES")
    session("SELECT 42")
    assert "Statement: SELECT 42" in text_of(session("ANALYZE PROFILE FROM last_query_id()"))


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("ANALYZE PROFILE FROM 'absent'", "no profile of the query 'absent'"),
        ("SELECT get_query_profile('absent')", "no profile of the query 'absent'"),
        ("SELECT get_query_profile(town) FROM shops", "constant"),
        ('SHOW QUERY PROFILE "/a/b"', "path is"),
        ("SET big_query_profile_threshold = 'soon'", "'soon' is no time"),
        ("EXPLAIN ANALYZE INSERT INTO sales SELECT 'x', 1, 1", "filtered data"),
    ],
)
def test_bad_requests_name_their_cause(session, statement, complaint):
    with pytest.raises(pymysql.MySQLError, match=complaint):
        session(statement)


@pytest.mark.parametrize(
    ("write", "affected"),
    [
        ("INSERT INTO sales SELECT * FROM sales WHERE amount = 5", 100),
        ("INSERT OVERWRITE sales SELECT * FROM sales WHERE amount = 5", 100),
        ("INSERT INTO shops WITH LABEL trial VALUES (1, 'moved'), (50, 'new')", 2),
        ("UPDATE shops SET town = 'moved' WHERE id < 3", 3),
        ("DELETE FROM sales WHERE shop = 1", 500),
        (
            "MERGE INTO shops USING (SELECT 7 AS id) s ON shops.id = s.id WHEN MATCHED THEN DELETE",
            1,
        ),
    ],
)
def test_explain_analyze_rolls_a_write_back(server, session, write, affected):
    files = set(server.warehouse.rglob("*"))
    text = text_of(session(f"EXPLAIN ANALYZE {write}"))
    assert text.endswith(f"rolled back. Rows that it would affect: {affected}")
    assert session("SELECT count(*) FROM sales") == [(SALES,)]
    assert session("SELECT count(*), count(DISTINCT town) FROM shops") == [(20, 4)]
    assert not [path for path in set(server.warehouse.rglob("*")) - files if path.is_file()]
    session("BEGIN")
    with pytest.raises(pymysql.MySQLError, match="inside a transaction"):
        session(f"EXPLAIN ANALYZE {write}")


def test_explain_analyze_leaves_an_external_table_alone(session, tmp_path):
    lake = Lake(tmp_path)
    session(lake.create_catalog_sql)
    session("CREATE DATABASE lake.db")
    session("CREATE TABLE lake.db.t AS SELECT id FROM sales")
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    for write in (
        "INSERT INTO lake.db.t SELECT * FROM lake.db.t",
        "UPDATE lake.db.t SET id = 0 WHERE true",
    ):
        text = text_of(session(f"EXPLAIN ANALYZE {write}"))
        assert re.search(r" 10,000 +- Scan lake.db.t", text) and text.endswith(f"affect: {SALES}")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == files
    assert session("SELECT count(*), count(DISTINCT id) FROM lake.db.t") == [(SALES, SALES)]


def test_explain_analyze_moves_no_stream_and_takes_no_label(session):
    session("CREATE TABLE events (id INT)")
    session("CREATE TABLE seen (id INT)")
    session("CREATE STREAM news ON TABLE events")
    session("INSERT INTO events VALUES (1), (2)")
    write = "INSERT INTO seen WITH LABEL once SELECT id FROM news"
    assert text_of(session(f"EXPLAIN ANALYZE {write}")).endswith("affect: 2")
    session(write)
    assert session("SELECT id FROM seen ORDER BY id") == [(1,), (2,)]


def test_a_write_shows_its_staging_merge_and_retries(server, session):
    session("CREATE TABLE keyed (id INT, amount INT) PRIMARY KEY (id)")
    session("INSERT INTO keyed SELECT id, amount FROM sales WHERE id < 300")
    server.arm("work.unit", "out_of_memory 0 1")
    profile = profiled(server, session, "INSERT INTO keyed SELECT id, 0 FROM sales WHERE id >= 100")
    server.disarm("work.unit")
    staging = only(profile, "Stage rows")
    assert staging["rows"] == only(staging, "Write rows")["rows"] == SALES - 100
    assert staging["counters"]["units retried"] == 1
    unit = only(staging, "Unit that writes files")
    assert (unit["runs"], unit["failures"], unit["rows"]) == (2, 1, SALES - 100)
    merge = only(only(profile, "Commit"), "Merge with stored keys")
    assert named(merge, "Scan shop.keyed") and named(merge, "Scan incoming rows")
    assert only(only(merge, "Delete replaced rows"), "Unit that writes deletes")["rows"] == 200


def test_a_refresh_is_profiled_under_the_id_of_its_run(server, session):
    session("CREATE TABLE visits (shop INT) PARTITION BY (shop)")
    session("INSERT INTO visits SELECT shop FROM sales")
    session("""CREATE MATERIALIZED VIEW busy PARTITION BY (shop) REFRESH DEFERRED MANUAL
               PROPERTIES ('partition_refresh_number' = '1', 'refresh_mode' = 'INCREMENTAL')
               AS SELECT shop, count(*) AS n FROM visits GROUP BY shop""")
    ((run,),) = session("REFRESH MATERIALIZED VIEW busy WITH SYNC MODE")
    runs = session("SELECT QUERY_ID FROM information_schema.task_runs")
    assert (run,) in runs
    build = profile_of(server, run)
    assert (build["kind"], build["state"], build["user"]) == ("Refresh", "Finished", "root")
    assert only(build, "Commit")["runs"] == only(build, "Stage 1, GROUP BY: build")["runs"] == 20
    assert len(list(nodes(build))) < 100
    assert named(build, "Plan the refresh") and named(build, "Upkeep")

    session("INSERT INTO visits VALUES (3), (3), (3)")
    ((run,),) = session("REFRESH MATERIALIZED VIEW busy WITH SYNC MODE")
    stage = only(profile_of(server, run), "Stage 1, GROUP BY: apply changes")
    assert only(only(stage, "Merge keys"), "Scan shop.visits")["rows"] == 3
    assert only(only(stage, "Write changed rows"), "Unit that writes files")["rows"] == 1


def test_a_task_has_a_step_for_each_statement(server, session):
    session("CREATE TABLE copies (id INT)")
    session("SUBMIT TASK copier AS INSERT INTO copies SELECT id FROM sales WHERE id < 70")
    finished = """SELECT QUERY_ID FROM information_schema.task_runs
                  WHERE TASK_NAME LIKE '%copier' AND STATE = 'SUCCESS'"""
    wait_until(lambda: session(finished), "the task")
    profile = profile_of(server, session(finished)[0][0])
    (statement,) = profile["steps"]
    assert profile["kind"] == "Task" and statement["name"].startswith("Statement 1: INSERT INTO")
    assert only(statement, "Stage rows")["rows"] == 70
    assert profile["memoryBytes"] == statement["memoryBytes"] > 0


def test_a_failed_load_keeps_its_profile(server, session):
    session("CREATE TABLE loaded (id INT)")
    server.request(
        "PUT", "/api/shop/loaded/_stream_load", "1\n2\nx\n", {"label": "bad", "strict_mode": "true"}
    )
    ((query_id,),) = session(
        "SELECT QUERY_ID FROM information_schema.query_profiles WHERE KIND = 'Load'"
    )
    profile = profile_of(server, query_id)
    assert profile["statement"] == 'STREAM LOAD "bad" INTO `shop`.`loaded`'
    assert profile["state"] == "Error"
    assert only(profile, "Receive the body")["counters"] == {"received": 6}
    assert only(profile, "Stage rows")["rows"] == 2


def test_a_running_query_has_a_profile_which_outlasts_kill(server, session):
    def running():
        return [row[0] for row in session("SHOW PROFILELIST") if row[3] == "Running"]

    def joined_rows():
        return named(profile_of(server, query_id), "Cross join")[0].get("rows", 0)

    with server.connect() as other, ThreadPoolExecutor() as pool:
        endless = pool.submit(runner(other), ENDLESS_QUERY)
        try:
            wait_until(running, "the query to be listed")
            (query_id,) = running()
            wait_until(lambda: named(profile_of(server, query_id), "Cross join"), "its plan")
            seen = joined_rows()
            wait_until(lambda: joined_rows() > seen, "more rows")
        finally:
            session(f"KILL QUERY {other.thread_id()}")
        assert isinstance(endless.exception(), pymysql.MySQLError)
    profile = profile_of(server, query_id)
    assert profile["state"] == "Error" and "KILL" in profile["error"]
    assert only(profile, "Run")["failures"] == 1 and joined_rows() > seen


# A million distinct texts of 128 bytes.
WIDE_GROUPS = "SELECT count(*), max(t) FROM (SELECT DISTINCT t FROM ({}) a) b".format(
    cross_join("repeat(md5(CAST(a.n * 10000 + b.n * 100 + c.n AS STRING)), 4) AS t", "abc")
)


def test_a_query_that_spills_says_where(server, session):
    session("SET query_mem_limit = 120000000")
    profile = profiled(server, session, WIDE_GROUPS)
    groups = only(profile["steps"][-1], "Aggregate by key")
    assert groups["rows"] == 1_000_000
    # The texts are in memory or on disk.
    assert groups["memoryBytes"] + groups["spillBytes"] > 128_000_000
    assert profile["spillBytes"] >= groups["spillBytes"] > 20_000_000
    assert 20_000_000 < profile["memoryBytes"] < server.peak_resident_bytes()


def test_a_query_that_runs_out_of_memory_keeps_its_profile(server, session):
    session("SET query_mem_limit = 64000000, enable_spill = false")
    with pytest.raises(pymysql.MySQLError, match="Out of memory"):
        session(WIDE_GROUPS)
    profile = profile_of(server, last_id(session))
    assert profile["state"] == "Error" and "Out of memory" in profile["error"]
    last_attempt = profile["steps"][-1]
    assert last_attempt["failures"] >= 1 and profile["spillBytes"] == 0
    assert only(last_attempt, "Aggregate by key")["memoryBytes"] > 20_000_000
    assert 0 < named(last_attempt, "Cross join")[0]["rows"] < 1_000_000


def test_secrets_are_hidden(server, session, tmp_path):
    (tmp_path / "a.csv").write_text("1\n2\n")
    files = f"""FILES('path' = 'file://{tmp_path}/a.csv', 'format' = 'csv',
                      'aws.s3.access_key' = 'key', 'aws.s3.secret_key' = 'hush')"""
    profile = profiled(server, session, f"SELECT * FROM {files}")
    assert only(profile, "Scan input files")["rows"] == 2
    assert "******" in profile["statement"] and "hush" not in str(profile)


def test_users_see_only_their_own_and_cannot_push_out_those_of_others(server, session):
    roots = profiled(server, session, BY_TOWN)["queryId"]
    server.add_user("ann", "pw")
    with server.connect(user="ann", password="pw") as connection:
        ann = runner(connection)
        assert listed(ann) == []
        for statement in (
            f"ANALYZE PROFILE FROM '{roots}'",
            f"SELECT get_query_profile('{roots}')",
        ):
            with pytest.raises(pymysql.MySQLError, match="no profile"):
                ann(statement)
        path = f"/api/profile?query_id={roots}"
        assert server.request("GET", path, auth=("ann", "pw")).status == 404

        ann("SET enable_profile = true")
        for n in range(520):
            ann(f"SELECT {n}")
        assert ann("SELECT DISTINCT USER FROM information_schema.query_profiles") == [("ann",)]
        newest = last_id(ann)
    everyones = listed(session)
    assert len(everyones) == 500 and roots in everyones and newest in everyones
