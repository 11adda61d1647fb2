"""The statements of one run of a task see one snapshot of each external table."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa
import pytest
from harness import PAIRS, columns

from devkit.lake import append, read_rows
from devkit.oracle import assert_same_rows
from devkit.runs import find_runs

STEP = "task.before_statement"
COUNT = "INSERT INTO mv.counts SELECT {}, count(*) FROM lake.db.t"


@contextmanager
def paused_run(site, before_statement):
    """Executes the task `t`, which waits before that statement until the block ends."""

    def execute():
        with site.server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("EXECUTE TASK t")

    site.server.arm(STEP, f"pause {before_statement - 1} 1")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(execute)
        try:
            site.server.wait_reached(STEP)
            yield
        finally:
            site.server.disarm(STEP)
        run.result()


def create_task(site, *statements):
    site.sql(f"CREATE TASK t AS BEGIN {'; '.join(statements)}; END")


def counts(site):
    return [n for (n,) in site.sql("SELECT n FROM mv.counts ORDER BY step")]


@pytest.fixture
def table(site):
    site.sql("CREATE TABLE mv.counts (step INT, n BIGINT)")
    return site.table("t", PAIRS, [(1, 1)])


def test_queries_and_refreshes_read_the_runs_snapshot(site, table):
    low = site.view("SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k")
    top = site.view(f"SELECT count(*) AS n FROM {low.name}")
    direct = site.view("SELECT count(*) AS n FROM lake.db.t")
    create_task(
        site,
        f"REFRESH MATERIALIZED VIEW {direct.name} WITH SYNC MODE",
        COUNT.format(1),
        f"REFRESH MATERIALIZED VIEW {top.name} CASCADE WITH SYNC MODE",
    )
    pinned = table.current_snapshot().snapshot_id
    with paused_run(site, 2):
        append(table, [(2, 2)])
    assert (counts(site), direct.rows(), top.rows()) == ([1], [(1,)], [(1,)])
    [run] = find_runs(site.server, "TASK_NAME = 't'")
    assert run.extra["snapshots"] == {"lake.db.t": str(pinned)}

    site.sql("EXECUTE TASK t")
    assert (sorted(counts(site)), direct.rows(), top.rows()) == ([1, 2], [(2,)], [(2,)])


def test_a_view_that_has_gone_ahead_of_the_run_stays_where_it_is(site, table):
    view = site.view("SELECT count(*) AS n FROM lake.db.t", refresh_mode="INCREMENTAL")
    create_task(site, COUNT.format(1), f"REFRESH MATERIALIZED VIEW {view.name}", COUNT.format(2))
    with paused_run(site, 2):
        append(table, [(2, 2)])
        view.refresh()
        append(table, [(3, 3)])
    assert (counts(site), view.rows(), view.runs()[0].state) == ([1, 1], [(2,)], "SKIPPED")
    view.refresh_and_check("delta")


def test_a_stream_that_has_gone_ahead_of_the_run_stays_where_it_is(site, table):
    site.sql("CREATE STREAM mv.s ON TABLE lake.db.t")
    site.sql("CREATE TABLE mv.gold (k INT, x BIGINT) PRIMARY KEY (k)")
    promote = "INSERT INTO mv.gold SELECT * FROM mv.s"
    create_task(site, COUNT.format(1), promote)
    with paused_run(site, 2):
        append(table, [(2, 2)])
        site.sql(promote)
        append(table, [(3, 3)])
    assert_same_rows(site.sql("SELECT * FROM mv.gold"), [(1, 1), (2, 2)])
    assert site.sql("SELECT * FROM mv.s") == [(3, 3)]


def test_a_run_sees_its_own_changes(site, table):
    create_task(
        site,
        COUNT.format(1),
        "INSERT INTO lake.db.t VALUES (2, 2)",
        COUNT.format(2),
        "DROP TABLE lake.db.t",
        "CREATE TABLE lake.db.t (k INT)",
        COUNT.format(3),
    )
    site.sql("EXECUTE TASK t")
    assert counts(site) == [1, 2, 0]


def test_a_delete_spares_the_rows_that_the_run_has_not_seen(site, table):
    create_task(site, COUNT.format(1), "DELETE FROM lake.db.t WHERE x > 0")
    with paused_run(site, 2):
        append(table, [(2, 2)])
    assert (counts(site), read_rows(table.refresh())) == ([1], [(2, 2)])


@pytest.mark.parametrize("target", ["table", "view"])
def test_no_device_slips_in_between_the_steps_of_the_bitmap_job(site, target):
    seeded = random.Random(6)

    def batch(hours, devices):
        return [(seeded.randrange(hours), f"d{seeded.randrange(devices)}") for _ in range(500)]

    events = site.table("events", columns(hour=pa.int32(), device=pa.string()), batch(3, 200))
    site.sql("USE mv")
    site.sql("CREATE TABLE ids (device STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (device)")
    query = """SELECT hour, bitmap_union(to_bitmap(dict_mapping('ids', device))) AS devices
        FROM lake.db.events GROUP BY hour"""
    if target == "table":
        site.sql("CREATE TABLE hourly (hour INT, devices BITMAP) PARTITION BY (hour)")
        build = f"INSERT OVERWRITE hourly {query}"
    else:
        site.sql(f"CREATE MATERIALIZED VIEW hourly REFRESH DEFERRED MANUAL AS {query}")
        build = "REFRESH MATERIALIZED VIEW hourly WITH SYNC MODE"
    create_task(site, "INSERT INTO ids (device) SELECT DISTINCT device FROM lake.db.events", build)
    exact = "SELECT hour, count(DISTINCT device) FROM lake.db.events GROUP BY ROLLUP (hour)"
    kept = "SELECT hour, bitmap_union_count(devices) FROM hourly GROUP BY ROLLUP (hour)"

    # New devices and late events that arrive between the two steps are for the next run.
    expected = site.expected(exact)
    with paused_run(site, 2):
        append(events, batch(4, 400))
    assert_same_rows(site.sql(kept), expected)

    events.delete("device < 'd15'")
    site.sql("EXECUTE TASK t")
    assert_same_rows(site.sql(kept), site.expected(exact))
