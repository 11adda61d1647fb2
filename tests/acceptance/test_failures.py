"""A failure names its cause; the server serves on, the view keeps its rows, and a retry works."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import DAILY_TOTALS, DAYS, DISK_FULL, refused, sales_rows

from devkit import changes
from devkit.lake import append, data_paths, delete_paths
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import ROOT

DAMAGE = {
    "missing": None,
    "truncated": lambda content: content[: len(content) // 2],
    "garbled": lambda content: bytes(byte ^ 0x5A for byte in content),
    "garbled inside": lambda content: content[:4] + b"\xff" * 60 + content[64:],
}


@contextmanager
def damaged(path, how):
    content = path.read_bytes()
    path.unlink()
    if DAMAGE[how]:
        path.write_bytes(DAMAGE[how](content))
    yield
    path.write_bytes(content)


@pytest.fixture
def sales(site):
    return site.sales()


@pytest.fixture
def stale_view(site, sales):
    """A view whose next refresh must read a new data file and a new delete file."""
    view = site.daily_totals()
    view.refresh()
    changes.delete_positions(sales, changes.where("shop", 1), append=sales_rows(DAYS[:1], 7))
    return view


def assert_refresh_fails(view, cause, options=""):
    rows, earlier = view.rows(), {run.id for run in view.runs()}
    with refused(cause) as error:
        view.refresh(options)
    assert_same_rows(view.rows(), rows)
    [run] = [run for run in view.runs() if run.id not in earlier]
    assert run.state == "FAILED"
    assert run.columns["ERROR_MESSAGE"] and run.columns["ERROR_MESSAGE"] in error.value.args[1]
    assert view.info()["IS_ACTIVE"] == "true"


def newest_file(table, kind):
    snapshot = table.current_snapshot()
    match kind:
        case "data":
            return max(data_paths(table), key=lambda path: path.stat().st_mtime_ns)
        case "deletes":
            return min(delete_paths(table))
        case "manifest":
            return stored_path(snapshot.manifests(table.io)[0].manifest_path)
        case "manifest list":
            return stored_path(snapshot.manifest_list)
        case "metadata":
            return stored_path(table.metadata_location)


@pytest.mark.parametrize("kind", ["data", "deletes", "manifest", "manifest list", "metadata"])
@pytest.mark.uncached
def test_damaged_source_file(site, sales, stale_view, kind, deployment):
    if (deployment, kind) == ("rest", "metadata"):
        pytest.skip("Only the catalog reads that file, and gives no answer while it is damaged")
    path = newest_file(sales, kind)
    for how in DAMAGE:
        with damaged(path, how):
            assert_refresh_fails(stale_view, path.name)
            with refused(path.name):
                site.sql(DAILY_TOTALS)
    stale_view.refresh_and_check("delta")


@pytest.mark.uncached
def test_force_repairs_a_view_that_lost_a_file(site, sales):
    view = site.daily_totals()
    view.refresh()
    path = min(data_paths(view.iceberg()))
    path.unlink()
    with refused(path.name):
        view.rows()
    view.refresh_and_check("recompute", "FORCE")


@pytest.mark.parametrize(
    "point", ["work.unit", "storage.write", "refresh.before_commit", "catalog.before_commit"]
)
def test_failed_write(site, stale_view, point):
    for action, cause in [("disk_full", DISK_FULL), ("io_error", "Input/output error")]:
        site.server.arm(point, action)
        assert_refresh_fails(stale_view, cause)
    site.server.disarm(point)
    stale_view.refresh_and_check("delta")


@pytest.mark.not_in(because="it fills a local disk")
def test_really_full_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    probe = subprocess.run(["env", *on_small_disk, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"cannot mount a small tmpfs in a private namespace: {probe.stderr}")
    scenario = [sys.executable, Path(__file__).with_name("full_disk.py"), disk, tmp_path / "lake"]
    subprocess.run([*on_small_disk, *scenario], check=True, env=os.environ | {"PYTHONPATH": ROOT})


@pytest.mark.parametrize(
    "query",
    [
        DAILY_TOTALS,
        "SELECT day, shop FROM lake.db.sales",
        "SELECT sum(amount) s FROM lake.db.sales",
    ],
    ids=["groups", "rows", "one group"],
)
def test_unit_out_of_memory_is_split(site, sales, query):
    view = site.view(query, refresh_mode="INCREMENTAL")
    for strategy in ("recompute", "delta"):
        site.server.arm("work.unit", "out_of_memory 0 2")
        assert view.refresh_and_check(strategy).extra["unitsSplit"] >= 1
        changes.delete_positions(sales, changes.where("shop", 1, 2), append=sales_rows(amount=9))


def test_memory_that_never_suffices_is_an_error(site, sales, stale_view):
    site.server.arm("work.unit", "out_of_memory")
    assert_refresh_fails(stale_view, "memory")
    site.server.disarm("work.unit")
    append(sales, sales_rows())
    stale_view.refresh_and_check("delta")
