"""Large changes to views whose whole state is integer counters. DuckDB follows each statement."""

import duckdb
import pytest
from harness import refused

from devkit.lake import delete_paths, open_parquet
from devkit.oracle import checksum_query, checksum_table
from devkit.runs import timed_refresh

pytestmark = pytest.mark.not_in("ray", because="on S3, a spread job takes the general merge")

ROWS = 120_000
DIGITS = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
GROUPS = """SELECT day, k, count(*) AS n, count(x) AS xs, CAST(sum(x) AS BIGINT) AS total,
                   CAST(sum(CASE WHEN i % 2 = 0 THEN i END) AS BIGINT) AS evens
            FROM t WHERE i % 11 > 0 GROUP BY day, k"""
STEPS = ("Tally the change", "Find stored groups", "Add up tallies", "Write changed rows")


class Twins:
    """A database of the server, and the same in DuckDB. Its table `t` has ROWS rows at first."""

    def __init__(self, server, database):
        self.server, self.database, self.oracle = server, database, duckdb.connect()
        server.sql(f"CREATE DATABASE {database}")
        server.sql(f"USE {database}")
        self.both("CREATE TABLE t (i BIGINT, day INT, k STRING, x BIGINT)")
        number = " + ".join(f"d{place}.n * {10**place}" for place in range(5))
        digits = ", ".join(f"{DIGITS} d{place}(n)" for place in range(5))
        self.both(f"""
            INSERT INTO t
            SELECT i, i % 2, nullif(concat('a key of ', i % 39998), 'a key of 5'),
                   CASE WHEN i % 3 > 0 THEN i % 1000 - 500 END
            FROM (SELECT ({number}) * 2 + e.n AS i FROM {digits}, (VALUES (0), (1)) e(n)) numbers
            WHERE i < {ROWS}""")

    def both(self, statement):
        self.server.sql(statement)
        self.oracle.execute(statement)

    def create_view(self, query, clauses="", name="v"):
        self.query = query
        self.server.sql(f"""CREATE MATERIALIZED VIEW {name} {clauses} REFRESH DEFERRED MANUAL
                            PROPERTIES ("refresh_mode" = "INCREMENTAL") AS {query}""")

    def refresh(self, strategy, name="v"):
        """Checks the rows, as PyIceberg reads them. Gives the run's profile."""
        run, _ = timed_refresh(self.server, name)
        assert (run.state, run.strategies) == ("SUCCESS", {strategy})
        view = self.server.rest_catalog().load_table(f"{self.database}.{name}")
        expected = checksum_query(self.oracle, self.query, view.schema().column_names)
        assert checksum_table(view) == expected
        return self.server.request("GET", f"/api/profile?query_id={run.id}&format=json").json()


def steps(parent, name):
    for step in parent["steps"]:
        if step["name"] == name:
            yield step
        yield from steps(step, name)


def rows_in(profile, name, unit="Unit that keeps temporary rows"):
    """How many rows the units of such steps wrote."""
    return sum(each["rows"] for step in steps(profile, name) for each in steps(step, unit))


@pytest.fixture
def twins(request, lasting_server, deployment):
    server = lasting_server("tallies", deployment)
    server.sql("SET GLOBAL enable_profile = true")
    return Twins(server, request.node.name[:40])


def test_groups_come_change_and_go(twins):
    twins.create_view(GROUPS, "PARTITION BY day")
    twins.refresh("recompute")

    twins.both(
        "INSERT INTO t SELECT i + 1000000, day, concat(k, '!'), x FROM t WHERE k > 'a key of 2'"
    )
    twins.both("INSERT INTO t SELECT i + 2000000, day, k, 7 FROM t WHERE i < 100000")
    twins.both("DELETE FROM t WHERE k LIKE '%77%' OR i % 7 = 0")
    twins.both("UPDATE t SET x = NULL WHERE k LIKE '%3'")
    profile = twins.refresh("delta")
    assert rows_in(profile, "Find stored groups") > 30_000
    assert rows_in(profile, "Write changed rows", "Unit that writes deletes") > 30_000

    twins.both("DELETE FROM t WHERE i >= 0")
    profile = twins.refresh("delta")
    assert rows_in(profile, "Add up tallies") > 30_000
    assert rows_in(profile, "Write changed rows", "Unit that writes files") == 0


def test_stored_groups_may_come_from_the_index(twins):
    twins.create_view(GROUPS)
    twins.refresh("recompute")
    twins.both("UPDATE t SET x = x + 1, k = concat(k, i % 3) WHERE i % 5 > 0 AND k > ''")
    twins.server.sql('ADMIN SET FRONTEND CONFIG ("key_index_min_rows" = "0")')
    try:
        profile = twins.refresh("delta")
    finally:
        twins.server.sql('ADMIN SET FRONTEND CONFIG ("key_index_min_rows" = "500000")')
    [finding] = steps(profile, "Find stored groups")
    assert any(steps(finding, "Look up keys in the index"))
    assert rows_in(profile, "Find stored groups") > 30_000


def test_a_unit_of_any_step_may_be_split(server):
    server.arm("upkeep.background", "pause")  # Its units would take the faults.
    twins = Twins(server, "split")
    views = [f"v{number}" for number in range(12)]  # Their refreshes have the same units.
    for view in views:
        twins.create_view(GROUPS, name=view)
        timed_refresh(server, view)
    twins.both("UPDATE t SET x = x + 1, k = concat(k, i % 3) WHERE i % 5 > 0 AND k > ''")
    split = set()
    for earlier_units, view in enumerate(views):
        server.arm("work.unit", f"out_of_memory {earlier_units} 1")
        profile = twins.refresh("delta", view)
        for name in STEPS:
            units = [unit for step in steps(profile, name) for unit in step["steps"]]
            split.update(name for unit in units if unit.get("failures"))
    assert split == set(STEPS)


def test_delete_files_are_sorted_by_path_and_position(twins):
    for part in range(5):
        twins.both(f"INSERT INTO t SELECT i, day, k, {part} FROM t WHERE i < 100 AND x < 0")
    twins.both("DELETE FROM t WHERE i % 9 = 1")
    table = twins.server.rest_catalog().load_table(f"{twins.database}.t")
    paths = set()
    for file in delete_paths(table):
        deletes = open_parquet(file).read().to_pydict()
        rows = list(zip(deletes["file_path"], deletes["pos"], strict=True))
        assert rows == sorted(set(rows))
        paths.update(deletes["file_path"])
    assert len(paths) > 1
    query = "SELECT count(*), sum(i) FROM t"
    assert twins.server.sql(query) == twins.oracle.execute(query).fetchall()


def test_changes_that_cancel_write_nothing(twins):
    twins.create_view("SELECT k, count(*) AS n, count(x) AS xs FROM t GROUP BY k")
    assert rows_in(twins.refresh("recompute"), "Add up tallies") == 39_998
    twins.both("UPDATE t SET x = CASE WHEN i = 1 THEN NULL ELSE x + 1 END WHERE i >= 0")
    profile = twins.refresh("delta")
    assert rows_in(profile, "Add up tallies") == 1
    assert rows_in(profile, "Write changed rows", "Unit that writes deletes") == 1


def test_few_groups_are_fetched_from_the_first_batch(twins):
    twins.both("INSERT INTO t SELECT * FROM t")
    twins.create_view("SELECT i % 5 AS r, count(*) AS n FROM t GROUP BY 1")
    profile = twins.refresh("recompute")
    assert rows_in(profile, "Add up tallies") == 5
    assert [unit["runs"] for unit in steps(profile, "Unit that writes files")] == [1]


def test_a_join_gives_weighted_rows(twins):
    twins.both("CREATE TABLE days (day INT, name STRING)")
    twins.both("INSERT INTO days VALUES (0, 'even'), (1, 'odd'), (1, 'odd')")
    twins.create_view("""SELECT name, k, count(*) AS n, CAST(sum(x) AS BIGINT) AS total
                         FROM t JOIN days USING (day) GROUP BY name, k""")
    twins.refresh("recompute")
    twins.both("UPDATE days SET name = 'even' WHERE day = 1")
    twins.both("INSERT INTO days VALUES (0, 'even'), (0, 'even')")
    assert rows_in(twins.refresh("delta"), "Add up tallies") > 39_998


def test_sums_may_pass_64_bits_on_the_way(twins):
    big = 2**62
    twins.both(f"INSERT INTO t VALUES (0, 0, 'big', {big}), (0, 0, 'big', {big})")
    twins.both(f"INSERT INTO t VALUES (0, 0, 'big', -{big})")
    twins.create_view("SELECT k, CAST(sum(x) AS BIGINT) AS total FROM t GROUP BY k")
    assert any(steps(twins.refresh("recompute"), "Tally the change"))
    twins.both(f"INSERT INTO t SELECT i, day, k, CASE WHEN k = 'big' THEN {big} ELSE 1 END FROM t")
    with refused("overflow"):
        timed_refresh(twins.server, "v")


def test_a_stored_sum_may_exceed_64_bits(twins):
    twins.both(f"INSERT INTO t SELECT i, day, 'big', {2**62} FROM t WHERE i < 4")
    twins.create_view("SELECT k, avg(x) > 1000 AS is_big, count(*) AS n FROM t GROUP BY k")
    twins.refresh("recompute")
    twins.both("INSERT INTO t SELECT i, day, k, 1 FROM t")
    assert any(steps(twins.refresh("delta"), "Find stored groups"))
