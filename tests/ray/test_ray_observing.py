"""Where a job runs and why, and how its units on Ray are seen, bounded and stopped."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pymysql
import pytest
from harness import refused

from devkit.runs import find_run, timed_refresh
from devkit.server import wait_until
from tests.monitoring.monitoring_harness import Scrape

ROWS, KEYS = 600, 7
TOTALS = [(k, sum(n for n in range(ROWS) if n % KEYS == k)) for k in range(KEYS)]
COPY = "INSERT INTO copy SELECT * FROM t"


def fill(server, properties=""):
    """A table `t`, an empty `copy`, and a view `v` that is yet to be built."""
    for statement in (
        "CREATE DATABASE d",
        "USE d",
        "CREATE TABLE t (k INT, n BIGINT)",
        "CREATE TABLE copy (k INT, n BIGINT)",
        "SET ray_min_input_bytes = '1GB'",
        "INSERT INTO t VALUES " + ", ".join(f"({n % KEYS}, {n})" for n in range(ROWS)),
        "SET ray_min_input_bytes = DEFAULT",
        f"CREATE MATERIALIZED VIEW v REFRESH DEFERRED MANUAL {properties}"
        " AS SELECT k, sum(n) AS total FROM t GROUP BY k",
    ):
        server.sql(statement)
    return server


def refresh(server, options=""):
    run = timed_refresh(server, "d.v", options)[0]
    assert server.sql("SELECT * FROM d.v ORDER BY k") == TOTALS
    return run


def start_refresh(server):
    [(run_id,)] = server.sql("REFRESH MATERIALIZED VIEW d.v")
    return run_id


def metric(server, name, **labels):
    return Scrape(server).value(f"freshet_ray_{name}", **labels)


def profile_of(server, query_id):
    [(text,)] = server.sql(f"SELECT get_query_profile('{query_id}')")
    return text


def temporary_files(server):
    return [path for path in server.warehouse.rglob("*") if "/exchange/" in str(path)]


def test_a_run_its_profile_and_the_metrics_agree_on_what_workers_did(ray_server):
    server = fill(ray_server(s3=True))
    server.arm("worker.before_reply", "kill 1 1")
    run = refresh(server)
    extra = run.extra
    assert (extra["ranOn"], extra["placement"]) == ("ray", "ray_min_input_bytes is 0")
    assert extra["units"] >= extra["remoteUnits"] >= 4
    assert extra["remoteUnits"] == metric(server, "units_total", outcome="done")
    assert extra["unitsLost"] == metric(server, "units_total", outcome="lost") == 1
    assert extra["bytesExchanged"] == metric(server, "exchanged_bytes_total") > 0
    assert extra["remoteRequests"] == metric(server, "storage_requests_total") > 0
    assert extra["remoteCpuSeconds"] == pytest.approx(metric(server, "cpu_seconds_total"))
    assert extra["remotePeakMemoryBytes"] > 0
    assert metric(server, "units", state="queued") == metric(server, "units", state="running") == 0
    assert (metric(server, "nodes"), metric(server, "cores")) == (2, 2)

    profile = profile_of(server, run.id)
    for line in ("Spread over Ray", "On workers", "Upload", "units lost: 1", "- Scan d.t"):
        assert line in profile
    assert "Wait for memory" not in profile
    assert temporary_files(server) == []


def test_a_job_is_spread_only_if_it_reads_enough(ray_server):
    server = fill(ray_server(settings={"ray_min_input_bytes": "1MB"}))
    extra = refresh(server).extra
    assert (extra["ranOn"], extra["remoteUnits"]) == ("local", 0)
    assert re.fullmatch(
        r"its largest step reads [\d.]+ KB, and ray_min_input_bytes is 1.0 MB", extra["placement"]
    )
    server.sql(COPY)
    assert metric(server, "nodes") == 0, "nothing has needed the cluster"

    server.sql("ALTER MATERIALIZED VIEW v SET ('session.ray_min_input_bytes' = '1KB')")
    assert refresh(server, "FORCE").extra["remoteUnits"] > 0
    server.sql("SET ray_min_input_bytes = '1KB'")
    assert "On workers" in "\n".join(line for (line,) in server.sql(f"EXPLAIN ANALYZE {COPY}"))


def test_files_that_only_the_server_has_are_read_by_it(ray_server, tmp_path_factory):
    server = fill(ray_server(s3=True, settings={"ray_shared_folders": "/mnt/shared"}))
    path = tmp_path_factory.mktemp("private") / "rows.csv"
    path.write_text("1\t2\n3\t4\n")
    server.sql(f"INSERT INTO copy SELECT * FROM FILES('path' = '{path}', 'format' = 'csv')")
    assert server.request("PUT", "/api/d/copy/_stream_load", b"5\t6\n").status == 200
    assert server.sql("SELECT * FROM copy ORDER BY k") == [(1, 2), (3, 4), (5, 6)]
    assert metric(server, "units_total", outcome="done") == 0


def test_running_units_are_shown_and_cancel_stops_them(ray_server):
    server = fill(ray_server())
    server.arm("work.unit", "pause 2")
    run_id = start_refresh(server)
    server.wait_reached("work.unit")
    wait_until(lambda: metric(server, "units", state="running") == 2, "both workers")
    wait_until(lambda: "On workers" in profile_of(server, run_id), "the units that have ended")
    assert "Units under way" in profile_of(server, run_id)
    assert find_run(server, run_id).extra["ranOn"] == "ray"
    [(progress,)] = server.sql("SELECT PROGRESS FROM information_schema.task_runs")
    assert 0 < int(progress.rstrip("%")) < 100
    _, *nodes = server.dicts("SHOW COMPUTE NODES")
    assert [(node["CpuCores"], node["NumRunningQueries"]) for node in nodes] == [(1, 1), (1, 1)]
    assert temporary_files(server)

    server.sql("CANCEL REFRESH MATERIALIZED VIEW v")
    wait_until(lambda: find_run(server, run_id).finished, "the run to end")
    assert find_run(server, run_id).state == "FAILED"
    assert metric(server, "units", state="running") == 0
    assert metric(server, "units_total", outcome="lost") == 0, "the workers answered"
    assert temporary_files(server) == []
    server.disarm("work.unit")
    refresh(server)


def test_a_statement_says_what_node_it_waits_for_and_can_be_killed(ray_server):
    server = fill(ray_server())
    waiting = "SELECT ID, STATE FROM information_schema.processlist WHERE STATE LIKE '%Ray node%'"
    with closing(server.connect(database="d")) as client, ThreadPoolExecutor() as pool:
        client.cursor().execute("SET ray_unit_memory = '900GB', ray_max_units = 1")
        insert = pool.submit(client.cursor().execute, COPY)
        wait_until(lambda: server.sql(waiting) or insert.done(), "the wait")
        [(connection, state)] = server.sql(waiting)
        assert "1 core and 900.0 GB free, while none is that large" in state
        assert metric(server, "units", state="queued") == 1
        server.sql(f"KILL QUERY {connection}")
        with pytest.raises(pymysql.MySQLError, match="1317"):
            insert.result()
    assert metric(server, "units", state="queued") == 0
    assert server.sql("SELECT count(*) FROM copy") == [(0,)]


def test_a_run_that_gets_no_node_waits_and_then_fails(ray_server):
    server = ray_server(settings={"ray_queue_timeout": "3"})
    fill(server, "PROPERTIES ('session.ray_unit_memory' = '900GB')")
    run_id = start_refresh(server)
    wait_until(lambda: "Ray node" in find_run(server, run_id).extra.get("waitingFor", ""), "a wait")
    wait_until(lambda: find_run(server, run_id).finished, "the run to end")
    assert re.search(
        "ray_queue_timeout of 3 s.* 900.0 GB", find_run(server, run_id).columns["ERROR_MESSAGE"]
    )


def test_a_unit_that_runs_out_of_memory_on_a_worker_is_split(ray_server):
    server = fill(ray_server())
    server.arm("work.unit", "out_of_memory 0 1")
    extra = refresh(server).extra
    assert (extra["unitsSplit"], extra["unitsLost"]) == (1, 0)
    assert metric(server, "units_total", outcome="failed") == 1


def test_the_limits_of_a_statement_hold_on_workers(ray_server):
    server = fill(ray_server())
    with refused("at least 256.0 MB"):
        server.sql("SET ray_unit_memory = 0")
    server.sql("SET query_mem_limit = 67108864")
    profile = "\n".join(line for (line,) in server.sql(f"EXPLAIN ANALYZE {COPY}"))
    assert "lease: 64.0 MB" in profile.partition("On workers")[2]

    server.sql(
        "CREATE RESOURCE GROUP g WITH ('mem_limit' = '50%', 'big_query_scan_rows_limit' = '400')"
    )
    server.sql("SET resource_group = 'g'")
    with refused("big_query_scan_rows_limit"):
        server.sql(COPY)
    assert server.sql("SELECT count(*) FROM copy") == [(0,)]
