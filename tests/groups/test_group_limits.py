"""Each limit binds, and small work passes a long build. Nothing here depends on time."""

import os
from contextlib import suppress
from pathlib import Path

import pymysql
import pytest

from devkit.runs import find_run
from devkit.server import wait_until
from tests.busy import ENDLESS_QUERY, cpu_seconds
from tests.groups.holding import (
    LARGE_ROWS,
    MEGABYTE,
    ask,
    await_leases,
    await_success,
    create_view,
    leases,
    let_new_units_pass,
    start_refresh,
    units_held,
)

IN_G = "SET resource_group = 'g'"
COPY_SOME = "INSERT INTO d.sink SELECT k FROM d.large WHERE h < '001'"
HALVES = [(0, LARGE_ROWS // 2), (1, LARGE_ROWS // 2)]


def create_group(server, mem_limit="100%", **limits):
    properties = "".join(f", '{key}' = '{value}'" for key, value in limits.items())
    server.sql(f"CREATE RESOURCE GROUP g WITH ('mem_limit' = '{mem_limit}'{properties})")


def usage(server):
    [row] = server.dicts("SHOW USAGE RESOURCE GROUP g")
    return row


def test_small_work_passes_first_builds_that_hold_all_slots_and_memory(server):
    names = [f"large{n}" for n in range(4)]
    for name in names:
        create_view(server, name, "d.large")
    server.sql("CREATE TABLE d.medium AS SELECT * FROM d.large WHERE k <= 200000")
    create_view(server, "little", "d.small")

    with units_held(server):
        builds = [start_refresh(server, name) for name in names]

        def ids_with_leases():
            return {row["QUERY_ID"] for row in leases(server, "held") + leases(server, "waiting")}

        wait_until(lambda: ids_with_leases() == set(builds), "all builds to want memory")
        assert sum(row["MEMORY_BYTES"] for row in leases(server, "held")) > 600 * MEGABYTE
        server.wait_reached("work.unit")
        wait_until(
            lambda: (
                (server.faults / "work.unit.reached").read_text().count("pause")
                == len(leases(server, "held"))
            ),
            "the units to stop",
        )
        let_new_units_pass(server)

        ask(server, "REFRESH MATERIALIZED VIEW d.little WITH SYNC MODE")
        assert ask(server, "SELECT * FROM d.little ORDER BY 1") == [(0, 1), (1, 1)]
        assert ask(server, "SELECT count(DISTINCT h) FROM d.medium") == [(200_000,)]
        ask(server, "INSERT INTO d.sink SELECT k FROM d.small")

        assert {find_run(server, build).state for build in builds} == {"RUNNING"}
        niceness = []
        for task in held_threads(server):
            with suppress(ProcessLookupError):  # An idle thread may end at any time.
                niceness.append(os.getpriority(os.PRIO_PROCESS, int(task.name)))
        assert max(niceness) > os.getpriority(os.PRIO_PROCESS, server.pid)

    for name, build in zip(names, builds, strict=True):
        await_success(server, build)
        assert server.sql(f"SELECT * FROM d.{name} ORDER BY 1") == HALVES


def held_threads(server):
    """The server's threads that outlast a statement."""
    folder = Path(f"/proc/{server.pid}/task")
    earlier = set(folder.iterdir())
    ask(server, "SELECT * FROM d.small")
    return earlier & set(folder.iterdir())


def test_mem_limit_bounds_all_the_work_of_a_group_together(server):
    create_group(server, mem_limit="25%")
    with units_held(server) as pool:
        writes = [pool.submit(ask, server, IN_G, COPY_SOME) for _ in range(3)]
        waiting = await_leases(server, "waiting", 2)
        assert "the mem_limit of the resource group 'g' (256.0 MB)" in waiting[0]["WAITING_FOR"]
        assert 0 < usage(server)["BEInUseMemBytes"] <= 256 * MEGABYTE
        assert ask(server, IN_G, "SELECT sum(k) FROM d.small") == [(3,)]
        # The group's queue holds up no other group.
        assert ask(server, "SELECT count(DISTINCT h) FROM d.large") == [(LARGE_ROWS,)]
    for write in writes:
        write.result()


@pytest.mark.parametrize("limit", ["exclusive_cpu_cores", "cpu_core_limit"])
def test_a_limit_of_cores_bounds_the_threads_of_a_group(server, limit):
    create_group(server, **{limit: 1})
    create_view(server, "v", "d.large", "'resource_group' = 'g'")
    with units_held(server) as pool:
        build = start_refresh(server, "v")
        await_leases(server, "held", 1)
        query = pool.submit(ask, server, IN_G, "SELECT sum(k) FROM d.small")
        [waiting] = await_leases(server, "waiting", 1)
        assert waiting["WAITING_FOR"] == (
            f"a thread within the {limit} of the resource group 'g' (1), "
            "now held by the refresh of d.v"
        )
        assert usage(server)["BEInUseCpuCores"] == 1
    assert query.result() == [(3,)]
    await_success(server, build)


def test_concurrency_limit_queues_work_of_every_kind(server):
    create_group(server, concurrency_limit=1)
    create_view(server, "v", "d.small", "'resource_group' = 'g'")
    with units_held(server) as pool:
        write = pool.submit(ask, server, IN_G, "INSERT INTO d.sink SELECT k FROM d.small")
        server.wait_reached("work.unit")
        let_new_units_pass(server)
        refresh = start_refresh(server, "v")
        query = pool.submit(ask, server, IN_G, "SELECT sum(k) FROM d.small")
        await_leases(server, "waiting", 2)
        wait_until(lambda: find_run(server, refresh).extra.get("waitingFor"), "a reason")
        assert find_run(server, refresh).extra["waitingFor"] == (
            "a turn within the concurrency_limit of the resource group 'g' (1), "
            "now held by the INSERT on d.sink"
        )
        assert [usage(server)[key] for key in ("BERunningQueries", "BEQueuedQueries")] == [1, 2]
        # Asking why is not held up, and a wait can end.
        assert ask(server, IN_G, "SELECT count(*) > 0 FROM information_schema.resource_leases")
        with pytest.raises(pymysql.Error, match=r"query_timeout.* still waiting for a turn"):
            ask(server, IN_G, "SET query_timeout = 1", "SELECT * FROM d.small")
        assert not query.done()

        server.sql("ALTER RESOURCE GROUP g WITH ('concurrency_limit' = '2')")
        await_success(server, refresh)
        assert query.result() == [(3,)]
        assert not write.done()
    write.result()
    assert usage(server)["BERunningQueries"] == 0


def test_big_query_mem_limit_makes_work_spill_or_fail_by_name(server):
    create_group(server, big_query_mem_limit="48MB")
    count = "SELECT count(*) FROM (SELECT DISTINCT h, k FROM d.large) t"
    assert ask(server, IN_G, count) == [(LARGE_ROWS,)]
    message = "48.0 MB that the big_query_mem_limit of the resource group 'g' allows while"
    with pytest.raises(pymysql.Error, match=message):
        ask(server, IN_G, "SET enable_spill = false", count)


def test_the_variables_size_the_leases_of_a_refresh(server):
    create_view(
        server, "v", "d.large", "'session.query_mem_limit' = '500MB', 'session.pipeline_dop' = '1'"
    )
    with units_held(server):
        build = start_refresh(server, "v")
        [lease] = await_leases(server, "held", 1)
        assert (lease["MEMORY_BYTES"], lease["THREADS"]) == (500 * MEGABYTE, 1)
    await_success(server, build)
    assert server.sql("SELECT * FROM d.v ORDER BY 1") == HALVES


def test_big_query_scan_rows_limit_counts_the_rows_of_the_files_read(server):
    create_group(server, big_query_scan_rows_limit=LARGE_ROWS)
    assert ask(server, IN_G, "SELECT max(k) FROM d.large") == [(LARGE_ROWS,)]
    with pytest.raises(pymysql.Error, match=f"would scan {LARGE_ROWS + 2} rows"):
        ask(server, IN_G, "SELECT h FROM d.large UNION ALL SELECT 'x' FROM d.small")


@pytest.mark.parametrize("prefix", ["", "INSERT INTO d.sink "])
def test_big_query_cpu_second_limit_stops_work_once_it_has_had_that_much(server, prefix):
    create_group(server, big_query_cpu_second_limit=1)
    before = cpu_seconds(server.pid)
    with pytest.raises(pymysql.Error, match="big_query_cpu_second_limit of the resource group 'g'"):
        ask(server, IN_G, prefix + ENDLESS_QUERY)
    assert cpu_seconds(server.pid) - before > 0.9
