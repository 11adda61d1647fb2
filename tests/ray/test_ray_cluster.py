"""How a server reaches Ray: the settings, the driver's life, and the processes on the workers."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest

from devkit.ray import PYTHON, RayCluster, install
from devkit.runs import timed_refresh
from devkit.server import PATIENCE_SECONDS, PROGRAM, ROOT, Server, wait_until
from tests.ray.killing import children_of, is_alive, paused_at

PACKAGE = ROOT / "python"
REFRESH = "REFRESH MATERIALIZED VIEW d.v FORCE WITH SYNC MODE"


def spread_from(server, size):
    server.sql(f"SET GLOBAL ray_min_input_bytes = '{size}'")
    server.sql(f"SET ray_min_input_bytes = '{size}'")


def with_view(server):
    """Until the view is refreshed, nothing has wanted the cluster."""
    spread_from(server, "1GB")
    server.sql("CREATE DATABASE d")
    server.sql("CREATE TABLE d.t AS SELECT a FROM TABLE(generate_series(1, 100)) g(a)")
    server.sql(
        "CREATE MATERIALIZED VIEW d.v REFRESH DEFERRED MANUAL AS "
        "SELECT a % 2 AS k, sum(a) AS s FROM d.t GROUP BY k"
    )
    spread_from(server, 0)
    return server


def refresh(server):
    run, _ = timed_refresh(server, "d.v", "FORCE")
    assert server.sql("SELECT * FROM d.v ORDER BY k") == [(0, 2550), (1, 2500)]
    return run.extra


def failure_of_refresh(server):
    with server.connect() as connection, pytest.raises(pymysql.MySQLError) as caught:
        connection.cursor().execute(REFRESH)
    return caught.value.args[1]


@contextmanager
def stuck_refresh(server):
    """While one of its units runs. Gives a function that waits for its error."""
    server.arm("work.unit", "pause")
    with ThreadPoolExecutor() as pool:
        failure = pool.submit(failure_of_refresh, server)
        try:
            server.wait_reached("work.unit")
            yield lambda: failure.result(PATIENCE_SECONDS)
        finally:
            server.disarm("work.unit")


def await_end(pids):
    assert pids
    wait_until(lambda: not any(map(is_alive, pids)), f"the processes {pids} to end")


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def package_of_release(folder, release):
    shutil.copytree(PACKAGE / "freshet_ray", folder / "freshet_ray")
    (folder / "freshet_ray/__init__.py").write_text(f"__version__ = '{release}'\n")
    return folder


def release():
    return subprocess.check_output([PROGRAM, "--version"], text=True).split()[-1]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("ray://127.0.0.1:10001", "Freshet uses neither Ray Client nor the dashboard"),
        ("local", "must be HOST:PORT or auto, not 'local'"),
        (":6379", "must be HOST:PORT or auto"),
        ("127.0.0.1:0", "must be HOST:PORT or auto"),
        ("127.0.0.1:six", "must be HOST:PORT or auto"),
    ],
)
def test_an_address_that_cannot_work_is_refused_at_the_start(tmp_path, address, cause):
    flags = ["--data-dir", tmp_path / "data", "--ray-address", address]
    done = subprocess.run(
        [PROGRAM, "sql", *flags, "-e", "SELECT 1"], capture_output=True, text=True
    )
    assert done.returncode != 0 and cause in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.fixture(scope="module")
def clusterless(tmp_path_factory):
    """A server whose ray_python each test writes, and whose address nobody listens on."""
    folder = tmp_path_factory.mktemp("no-cluster")
    cluster = RayCluster()  # Never started.
    flags = ["--ray-address", cluster.address, "--ray-python", str(folder / "python")]
    secrets = {"AWS_SECRET_ACCESS_KEY": "s3-secret-1234", "PGPASSWORD": "pg-secret-1234"}
    environment = cluster.environment | secrets | {"RAY_AUTH_TOKEN": "ray-token-1234"}
    with Server(folder / "data", extra_args=flags, environment=environment) as server:
        yield with_view(server), folder / "python", cluster.address
    shutil.rmtree(cluster.folder)


def test_small_work_needs_no_python(clusterless):
    server, python, address = clusterless
    python.unlink(missing_ok=True)
    spread_from(server, "1MB")
    assert refresh(server)["ranOn"] == "local"
    spread_from(server, 0)
    assert (
        f"Cannot connect to the Ray cluster at {address}: Cannot start '{python}': No such file"
    ) in failure_of_refresh(server)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f'exec {sys.executable} -I "$@"', "No module named freshet_ray"),
        (f'exec {sys.executable} "$@"', "cannot import Ray: No module named 'ray'"),
        ("echo Welcome to this machine", "something else than messages for Freshet"),
        (r"printf '\002\000\000\000Rab'", "has sent a damaged message"),
        ("kill -9 $$", "was ended by signal 9"),
    ],
    ids=["no package", "no ray", "chatter", "damage", "killed"],
)
def test_a_driver_that_cannot_run_says_why(clusterless, body, cause):
    server, python, _ = clusterless
    script(python, body)
    assert cause in failure_of_refresh(server)
    assert children_of(server.pid) == []


def test_nobody_listens(clusterless):
    server, python, address = clusterless
    install()
    script(python, f'exec {PYTHON} "$@"')
    assert f"Ray cluster at {address}: Connection refused" in failure_of_refresh(server)


def test_a_package_of_another_release_is_refused(clusterless, tmp_path):
    server, python, _ = clusterless
    other = package_of_release(tmp_path, "0.0.1")
    script(python, f'PYTHONPATH={other} exec {sys.executable} "$@"')
    assert f"freshet-ray 0.0.1, and the server is Freshet {release()}" in (
        failure_of_refresh(server)
    )


def test_the_driver_inherits_no_secret_and_no_file(clusterless, tmp_path):
    server, python, _ = clusterless
    script(python, f"cd {tmp_path}; env >environment; exec ls -l /proc/self/fd >files")
    failure_of_refresh(server)
    environment = (tmp_path / "environment").read_text()
    assert "ray-token-1234" in environment and "secret-1234" not in environment
    files = (tmp_path / "files").read_text()
    assert str(server.data_dir) not in files and files.count("socket:") == 2


def test_a_run_that_waits_for_the_driver_can_be_cancelled(clusterless):
    server, python, _ = clusterless
    script(python, "exec sleep 600")
    with ThreadPoolExecutor() as pool:
        failure = pool.submit(failure_of_refresh, server)
        wait_until(lambda: children_of(server.pid), "the driver to start")
        server.sql("CANCEL REFRESH MATERIALIZED VIEW d.v FORCE")
        assert "cancel" in failure.result().lower()
    drivers = children_of(server.pid)
    server.restart()
    spread_from(server, 0)
    await_end(drivers)


def test_a_worker_keeps_one_process_for_all_its_units(ray_server, ray_cluster):
    def unit_pids():
        return {pid for node in ray_cluster.nodes for pid in node.unit_pids()}

    server = with_view(ray_server())
    before = unit_pids()
    units = sum(refresh(server)["remoteUnits"] for _ in range(3))
    assert units > len(ray_cluster.nodes) >= len(unit_pids() - before)
    assert unit_pids()


def test_the_test_cluster_keeps_to_loopback(ray_server, ray_cluster):
    refresh(with_view(ray_server()))
    sockets = set()
    for pid in [pid for node in (ray_cluster.head, *ray_cluster.nodes) for pid in node.pids()]:
        sockets |= {os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").glob("*")}
    inodes = {name.rpartition("[")[2].rstrip("]") for name in sockets if "socket:" in name}
    tables = [path for name in ("tcp*", "udp*") for path in Path("/proc/net").glob(name)]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    hosts = {row[1].partition(":")[0] for row in rows if row[9] in inodes}
    assert hosts and hosts <= {"0100007F", "0000000000000000FFFF00000100007F"}


def test_a_driver_is_replaced_and_never_outlives_its_server(ray_server):
    server = with_view(ray_server(fresh_driver=True))
    server.arm("work.unit", "pause 0 1")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(refresh, server)
        server.wait_reached("work.unit")
        [driver] = children_of(server.pid)
        os.kill(driver, signal.SIGKILL)
        assert run.result(2 * PATIENCE_SECONDS)["unitsLost"] >= 1
    await_end(paused_at(server, "work.unit"))
    assert "was ended by signal 9" in server.log()

    with stuck_refresh(server):
        processes = children_of(server.pid) + paused_at(server, "work.unit")
        server.kill()
        await_end(processes)


def test_a_run_fails_with_both_causes_if_its_driver_cannot_be_replaced(
    ray_server, ray_cluster, tmp_path
):
    python = tmp_path / "python"
    script(python, f'exec {ray_cluster.python} "$@"')
    server = with_view(ray_server(fresh_driver=True, settings={"ray_python": python}))
    with stuck_refresh(server) as failure:
        script(python, "echo No Python today >&2; exit 3")
        [driver] = children_of(server.pid)
        os.kill(driver, signal.SIGKILL)
        assert failure().count("Lost the Ray cluster at") == 1
        assert "was ended by signal 9" in failure() and "No Python today" in failure()
        await_end(paused_at(server, "work.unit"))


def test_a_worker_without_the_program_says_so(ray_server, tmp_path):
    program = tmp_path / "freshet"
    server = with_view(ray_server(fresh_driver=True, settings={"ray_program": program}))
    assert f"cannot run units: It cannot start '{program}'" in failure_of_refresh(server)

    script(program, "echo Unknown command: $1 >&2; exit 2")
    assert "ended with status 2, after saying: Unknown command: unit" in failure_of_refresh(server)

    script(program, f'exec {PROGRAM} "$@"')
    assert refresh(server)["unitsLost"] == 0

    drivers = children_of(server.pid)
    server.stop()
    await_end(drivers)


@pytest.mark.long
def test_a_silent_cluster_is_lost_and_found_again(ray_server):
    with RayCluster(workers=1) as cluster:
        server = with_view(ray_server(cluster=cluster, settings={"ray_timeout": 5}))
        with stuck_refresh(server) as failure:
            for node in (cluster.head, *cluster.nodes):
                node.send_signal(signal.SIGSTOP)
            assert f"Lost the Ray cluster at {cluster.address}: It has not answered" in failure()
            assert children_of(server.pid) == []
            cluster.stop()
        assert "Connection refused" in failure_of_refresh(server)
        cluster.start()
        assert refresh(server)["ranOn"] == "ray"

        # One that is replaced between two runs fails neither.
        cluster.stop()
        wait_until(lambda: "server's machine has stopped" in server.log(), "the driver to notice")
        cluster.start()
        assert refresh(server)["ranOn"] == "ray"


@pytest.mark.long
def test_units_wait_for_a_node_with_the_memory_that_they_declare(ray_server):
    with RayCluster(workers=0) as cluster, ThreadPoolExecutor() as pool:
        server = with_view(ray_server(cluster=cluster, settings={"ray_unit_memory": "1GB"}))
        run = pool.submit(refresh, server)
        small = cluster.add_node(cpus=2, memory=512 << 20)
        large = cluster.add_node(memory=1 << 30)
        assert run.result(PATIENCE_SECONDS)["remoteNodes"] == 1
        assert large.unit_pids() and not small.unit_pids()


@pytest.mark.long
def test_a_worker_with_another_package_or_none_is_refused(ray_server, tmp_path):
    other = package_of_release(tmp_path / "other", "0.0.1")
    with RayCluster(workers=0) as cluster:
        server = with_view(ray_server(cluster=cluster))
        node = cluster.add_node(environment={"PYTHONPATH": str(other)})
        assert f"freshet-ray 0.0.1, and the server is Freshet {release()}" in (
            failure_of_refresh(server)
        )
        node.kill()
        cluster.add_node(environment={"PYTHONPATH": ""})
        assert "No module named 'freshet_ray'" in failure_of_refresh(server)


@pytest.mark.long
def test_the_package_installs(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", tmp_path, PACKAGE], check=True)
    version = [sys.executable, "-m", "freshet_ray", "--version"]
    assert subprocess.check_output(version, cwd=tmp_path, text=True).strip() == release()
    assert (tmp_path / "freshet_ray/py.typed").exists()
