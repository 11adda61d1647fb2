"""A refresh goes to Ray only if it reads enough, which may show only in the middle of a step."""

import random

import pyarrow as pa
import pytest
from harness import Site, columns, refused

from devkit import changes
from devkit.lake import Lake, append, data_paths

THRESHOLD = 100_000
ROWS = columns(day=pa.int32(), k=pa.int64(), x=pa.int64())


@pytest.fixture
def site(ray_server, tmp_path):
    return Site(ray_server(settings={"ray_min_input_bytes": THRESHOLD}), Lake(tmp_path / "lake"))


def noise(keys, days=1):
    """A row for each key, of about eight bytes however it is compressed."""
    draw = random.Random(keys[0])
    return [(k % days, k, draw.getrandbits(62)) for k in keys]


def place_of(run):
    assert (run.extra["remoteUnits"] > 0) == (run.extra["ranOn"] == "ray")
    return run.extra["ranOn"]


def assert_no_stray_files(view):
    """Nothing has been compacted or expired, so each file that was written is still in use."""
    table = view.iceberg()
    [folder] = {path.parent for path in data_paths(table)}
    used = {path.rpartition("/")[2] for path in changes.files_of(table, table.current_snapshot())}
    assert {path.name for path in folder.glob("*.parquet")} <= used


def test_a_small_delta_stays_here_unless_it_has_much_to_look_up(site):
    big = site.table("big", ROWS, noise(range(20_000)))
    append(big, noise(range(50_000, 50_010)))
    small = site.table("small", ROWS, [(0, 1, 1)])
    query = "SELECT k, b.x FROM lake.db.small JOIN lake.db.big b USING (k)"
    view = site.view(query, refresh_mode="INCREMENTAL")
    assert place_of(view.refresh_and_check("recompute")) == "ray"
    append(small, [(0, 50_003, 2)])
    assert place_of(view.refresh_and_check("delta")) == "local"
    append(small, [(0, 77, 3), (0, 50_004, 4)])
    assert place_of(view.refresh_and_check("delta")) == "ray"


def test_stored_rows_count_only_if_their_keys_are_scanned(site):
    table = site.table("t", ROWS, noise(range(20_000)))
    append(table, noise(range(50_000, 50_010)))
    view = site.view("SELECT k, x FROM lake.db.t", refresh_mode="INCREMENTAL")
    view.refresh()
    append(table, [(0, -1, 0)])
    assert place_of(view.refresh_and_check("delta")) == "local"
    changes.delete_positions(table, changes.where("k", 50_001))
    assert place_of(view.refresh_and_check("delta")) == "ray"


@pytest.mark.parametrize(
    "query",
    [
        """SELECT day, k FROM lake.db.t
           QUALIFY row_number() OVER (PARTITION BY day ORDER BY k DESC) = 1""",
        # The first stage has been applied by then, and must not be applied twice.
        """SELECT day, max(k + n) FROM lake.db.t
           JOIN (SELECT day, count(*) AS n FROM lake.db.small GROUP BY day) s USING (day)
           GROUP BY day""",
    ],
    ids=["top-k", "second stage"],
)
def test_a_stage_that_moves_to_ray_half_way_counts_its_change_once(site, query):
    table = site.table("t", ROWS, noise(range(20_000), days=10))
    append(table, [(0, 50_000, 0)])
    small = site.table("small", ROWS, [(day, 0, 0) for day in range(10)])
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    changes.delete_positions(table, changes.where("k", 50_000), append=[(1, 60_000, 0)])
    append(small, [(2, 0, 0)])
    run = view.refresh_and_check("delta")
    assert place_of(run) == "ray" and run.extra["remoteUnits"] < run.extra["units"]
    assert_no_stray_files(view)


def test_a_first_build_is_placed_as_a_whole_and_its_small_steps_are_joined(site):
    table = site.table("t", ROWS, noise(range(20_000), days=40), partition_by=["day"])
    assert max(path.stat().st_size for path in data_paths(table)) < THRESHOLD / 10
    query = "SELECT day, k % 7 AS r, count(*), max(x) FROM lake.db.t GROUP BY 1, 2"
    for view in (
        site.view(query, "day"),
        site.view(f"{query} HAVING count(*) > 1", "day", refresh_mode="PCT"),
    ):
        run = view.refresh_and_check("recompute")
        assert (place_of(run), run.extra["commits"]) == ("ray", 2)
    sized = site.view(query, "day", partition_refresh_number=14).refresh_and_check("recompute")
    assert (place_of(sized), sized.extra["commits"]) == ("ray", 3)


def test_only_a_refresh_with_work_for_it_needs_the_cluster(site):
    # The files' bounds do not tell their partitions, so planning has to read them.
    table = site.table("t", ROWS, noise(range(20_000), days=2))
    query = "SELECT day, count(*) AS n FROM lake.db.t GROUP BY day"
    view = site.view(query, "day", refresh_mode="INCREMENTAL")
    assert place_of(view.refresh()) == "ray"
    site.server.arm("worker.start", "io_error")
    assert view.refresh().state == "SKIPPED"

    append(table, noise(range(20_000, 40_000), days=2))
    assert "delta" in str(site.sql(f"EXPLAIN REFRESH MATERIALIZED VIEW {view.name}"))
    assert site.sql(f"CHECK MATERIALIZED VIEW {view.name}")[0][0] == "OK"
    site.check(query)
    with refused("worker.start"):
        view.refresh()
    site.server.disarm("worker.start")
    assert place_of(view.refresh_and_check("delta")) == "ray"
