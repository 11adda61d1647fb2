"""Workers, nodes, the cluster and the server are killed in the middle of work, over MinIO."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import DAILY_TOTALS, DAYS, Site, files_of_days, sales_rows

from devkit import changes
from devkit.lake import hidden, live_files
from devkit.minio import SECRET_KEY
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.ray import RayCluster
from devkit.server import wait_until
from tests.ray.killing import children_of, is_alive, paused_at, ray_worker_of, repeating

# The unit's files are durable, and the server has not heard of them.
WRITTEN = "worker.before_reply"


def files_under(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def exchange_files(server):
    return files_under(server.warehouse / "exchange")


def uncommitted_files(table):
    named = {f.file_path for snapshot in table.snapshots() for f in live_files(table, snapshot)}
    return files_under(stored_path(table.location()) / "data") - set(map(stored_path, named))


def hold_a_unit(view, skip=0):
    """Starts a refresh. Gives its id, and the process of the held unit if it has so many."""
    server = view.server
    server.arm(WRITTEN, f"pause {skip} 1")
    run_id = view.start_refresh()
    wait_until(
        lambda: paused_at(server, WRITTEN) or all(run.finished for run in view.runs()), "a unit"
    )
    return run_id, next(iter(paused_at(server, WRITTEN)), None)


def test_every_other_unit_of_a_delta_is_lost_after_it_has_written(ray_s3_site):
    site, server = ray_s3_site, ray_s3_site.server
    sales = site.sales()
    view = site.view(DAILY_TOTALS, refresh_mode="INCREMENTAL")
    view.refresh()
    killed = []

    def kill_held_unit():
        for unit in paused_at(server, WRITTEN):
            os.kill(unit, signal.SIGKILL)
            killed.append(unit)
            server.arm(WRITTEN, "pause 1 1")

    server.arm("upkeep.sweep", "io_error")  # So that what lost units leave can be seen.
    for _ in range(6):  # A unit may slip by while another is held.
        rows = sales_rows(amount=9, shops=3)
        changes.delete_positions(sales, changes.where("shop", 1), append=rows)
        killed.clear()
        server.arm(WRITTEN, "pause 0 1")
        with repeating(kill_held_unit):
            run = view.refresh_and_check("delta")
        server.disarm(WRITTEN)
        assert run.extra["unitsLost"] == len(killed) > 1
        view.check_iceberg()
        if uncommitted_files(view.iceberg()):
            break
    assert uncommitted_files(view.iceberg()), "no lost unit had written a file of the view"

    server.disarm("upkeep.sweep")
    site.sql(f"ALTER TABLE {view.name} EXECUTE remove_orphan_files()")
    assert not uncommitted_files(view.iceberg())
    wait_until(lambda: not exchange_files(server), "the exchange files to go")
    view.check()


def test_an_attempt_that_outlives_its_replacement_leaves_nothing(ray_s3_site):
    site, server = ray_s3_site, ray_s3_site.server
    site.sales()
    site.sql("CREATE TABLE mv.t (day DATE, shop INT, amount BIGINT)")
    server.arm(WRITTEN, "pause 0 1")
    with ThreadPoolExecutor() as pool, server.connect() as client:
        insert = pool.submit(client.query, "INSERT INTO mv.t SELECT * FROM lake.db.sales")
        server.wait_reached(WRITTEN)
        [zombie] = paused_at(server, WRITTEN)
        os.kill(ray_worker_of(zombie), signal.SIGKILL)
        assert insert.result() == len(sales_rows())
    server.disarm(WRITTEN)
    wait_until(lambda: not is_alive(zombie), "the first attempt to end")

    assert_same_rows(site.sql("SELECT * FROM mv.t"), sales_rows())
    site.sql("ALTER TABLE mv.t EXECUTE remove_orphan_files()")
    assert not uncommitted_files(server.rest_catalog().load_table("mv.t"))
    wait_until(lambda: not exchange_files(server), "the exchange files to go")


def test_a_unit_that_kills_every_worker_fails_the_run(ray_s3_site):
    site, server = ray_s3_site, ray_s3_site.server
    site.sales()
    view = site.view(DAILY_TOTALS)
    server.arm(WRITTEN, "kill")
    run = view.wait_for(view.start_refresh())
    assert run.state == "FAILED"
    assert "lost its Ray worker" in run.columns["ERROR_MESSAGE"]
    assert "signal 9" in run.columns["ERROR_MESSAGE"]
    assert view.rows() == []
    wait_until(lambda: not exchange_files(server), "the exchange files to go")
    server.disarm(WRITTEN)
    view.refresh_and_check("recompute")


def test_a_killed_server_stops_its_units_and_the_next_removes_their_files(ray_server, s3_lake):
    server = ray_server(s3=True, fresh_driver=True)
    site = Site(server, s3_lake)
    site.sales()
    view = site.view(DAILY_TOTALS)
    _, unit = hold_a_unit(view, skip=1)
    processes = [unit, *children_of(server.pid)]
    assert len(processes) == 2, "the server has one child, its driver"
    server.kill()
    server.disarm(WRITTEN)
    assert exchange_files(server)
    wait_until(lambda: not any(map(is_alive, processes)), "the driver and the unit to end")

    server.start()
    wait_until(lambda: not exchange_files(server), "the exchange files to go")
    assert [run.state for run in view.runs()] == ["FAILED"]


def test_a_first_build_survives_a_lost_node_and_resumes_after_a_lost_cluster(ray_server, s3_lake):
    with RayCluster() as cluster:
        server = ray_server(s3=True, cluster=cluster, settings={"ray_timeout": 20})
        site = Site(server, s3_lake)
        sales = site.sales()
        view = site.daily_totals(partition_refresh_number=2)
        server.arm("refresh.after_commit", "pause 0 1")
        run_id, unit = hold_a_unit(view)
        [node] = [node for node in cluster.nodes if unit in node.pids()]
        node.kill()
        server.wait_reached("refresh.after_commit")

        server.arm(WRITTEN, "pause")
        server.disarm("refresh.after_commit")
        server.wait_reached(WRITTEN)
        cluster.stop()
        server.disarm(WRITTEN)
        run = view.wait_for(run_id)
        assert run.state == "FAILED"
        assert f"Lost the Ray cluster at {cluster.address}" in run.columns["ERROR_MESSAGE"]
        assert run.extra["unitsLost"] >= 1
        older, newer = DAYS[:2], DAYS[2:]
        assert_same_rows(view.rows(), [row for row in view.expected() if row[0] in newer])
        wait_until(lambda: not exchange_files(server), "the exchange files to go")

        cluster.start()
        finished = files_of_days(view.iceberg(), newer)
        with hidden(files_of_days(sales, newer)):
            run = view.refresh()
        view.check_iceberg()
        assert sorted(run.extra["mvPartitionsToRefresh"]) == [f"p{day:%Y%m%d}" for day in older]
        assert files_of_days(view.iceberg(), newer) == finished


def test_credentials_are_in_no_log_file_or_environment(ray_s3_site, ray_cluster):
    site, server = ray_s3_site, ray_s3_site.server
    site.sql("SET GLOBAL enable_profile = true")
    site.sales()
    view = site.view(DAILY_TOTALS)

    def holders():
        files = files_under(ray_cluster.folder) | files_under(server.warehouse)
        # The catalog keeps the properties of `lake`, as it does without Ray.
        files |= {f for f in files_under(server.data_dir) if not f.name.startswith("catalog.db")}
        for pid in (pid for node in ray_cluster.nodes for pid in node.pids()):
            files |= {Path(f"/proc/{pid}/environ"), Path(f"/proc/{pid}/cmdline")}
        return [file for file in files if SECRET_KEY.encode() in content_of(file)]

    run_id, _ = hold_a_unit(view, skip=1)
    assert holders() == []
    server.disarm(WRITTEN)
    assert view.wait_for(run_id).extra["remoteUnits"] > 0
    view.check()

    server.arm("work.unit", "io_error")  # A failure says more than a success.
    assert view.wait_for(view.start_refresh("FORCE")).state == "FAILED"
    assert holders() == []
    shown = [
        server.log(),
        site.sql("SELECT * FROM information_schema.task_runs"),
        site.sql(f"SELECT get_query_profile('{run_id}')"),
    ]
    assert SECRET_KEY not in str(shown)

    planted = ray_cluster.folder / "planted"
    planted.write_text(SECRET_KEY)
    found = holders()
    planted.unlink()
    assert found == [planted]


def content_of(file):
    try:
        return file.read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return b""
