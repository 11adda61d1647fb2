"""Workers, nodes and the server are told to end in the middle of work, as Kubernetes does it."""

import os
import signal

import pytest
from harness import DAILY_TOTALS, Site

from devkit.lake import Lake
from devkit.ray import RayCluster
from devkit.server import wait_until
from tests.ray.killing import children_of, is_alive, paused_at, ray_worker_of


def hold_a_unit(site):
    """Gives a view, the id of its refresh, and the process of a unit that waits until stopped."""
    site.sales()
    view = site.view(DAILY_TOTALS)
    site.server.arm("work.unit", "pause 0 1")
    run_id = view.start_refresh()
    wait_until(lambda: paused_at(site.server, "work.unit"), "a unit")
    [unit] = paused_at(site.server, "work.unit")
    return view, run_id, unit


def assert_runs_again(view, run_id, unit):
    run = view.wait_for(run_id)
    assert run.state == "SUCCESS", run.columns["ERROR_MESSAGE"]
    assert run.extra["unitsLost"] >= 1
    view.check()
    wait_until(lambda: not is_alive(unit), "the first attempt to end")


@pytest.mark.long
def test_a_unit_runs_again_if_its_ray_worker_is_told_to_end(ray_site):
    view, run_id, unit = hold_a_unit(ray_site)
    os.kill(ray_worker_of(unit), signal.SIGTERM)
    assert_runs_again(view, run_id, unit)


@pytest.mark.long
def test_a_unit_runs_again_if_its_node_is_told_to_end(ray_server, tmp_path):
    with RayCluster() as cluster:
        site = Site(ray_server(cluster=cluster), Lake(tmp_path / "lake"))
        view, run_id, unit = hold_a_unit(site)
        [node] = [node for node in cluster.nodes if unit in node.pids()]
        node.send_signal(signal.SIGTERM)
        assert_runs_again(view, run_id, unit)


@pytest.mark.long
def test_a_server_that_is_told_to_end_leaves_no_process_and_no_file(ray_server, tmp_path):
    server = ray_server(fresh_driver=True)
    _, _, unit = hold_a_unit(Site(server, Lake(tmp_path / "lake")))
    [driver] = children_of(server.pid)
    assert list((server.warehouse / "exchange").iterdir())
    server.stop()
    assert not is_alive(driver) and not is_alive(unit)
    assert not list((server.warehouse / "exchange").iterdir())
