"""Refreshes that find their stored rows through the key index, against the oracle."""

import shutil
from random import Random

import pyarrow as pa
import pytest
from harness import columns, is_killed

from devkit import changes
from devkit.lake import append
from devkit.runs import timed_refresh

pytestmark = pytest.mark.not_in("ray", because="workers have no index")

EVENTS = columns(day=pa.int32(), k=pa.int32(), x=pa.int64(), note=pa.string())
SUMS = "SELECT k, sum(x) AS s, count(*) AS n FROM lake.db.t GROUP BY k"
QUERIES = [
    (SUMS, None),
    ("SELECT day, k, min(note) AS a, avg(x / 4e0) AS b FROM lake.db.t GROUP BY day, k", "day"),
    ("SELECT k, sum(x) AS s FROM lake.db.t GROUP BY k HAVING sum(x) % 2 = 0", None),
    (
        "SELECT * FROM lake.db.t QUALIFY row_number() OVER (PARTITION BY k ORDER BY x DESC) <= 2",
        None,
    ),
]


def configure(server, name, value):
    server.sql(f'ADMIN SET FRONTEND CONFIG ("key_index_{name}" = "{value}")')


def runs(server):
    return sorted((server.data_dir / "index").glob("*"))


class Events:
    def __init__(self, site):
        self.table = site.table("t", EVENTS, partition_by=["day"])
        self._random = Random(1)
        self._count = 0
        self.add(600)

    def add(self, count):
        pick = self._random.randrange
        numbers = range(self._count, self._count + count)
        append(self.table, [(pick(2), pick(200), x, f"n{pick(999)}") for x in numbers])
        self._count += count

    def change(self):
        doomed = self._random.sample(range(self._count), 20)
        changes.delete_positions(self.table, changes.where("x", *doomed))
        self.add(20)


@pytest.fixture
def events(server, site):
    """The index serves any change, here and after a restart."""
    server.extra_args = ["--key-index-min-rows", "0"]
    configure(server, "min_rows", 0)
    return Events(site)


def built(site, query=SUMS, partition_by=None):
    view = site.view(query, partition_by, refresh_mode="INCREMENTAL")
    assert "keyIndex" not in view.refresh().extra
    return view


def index_use(view):
    return view.refresh_and_check("delta").extra.get("keyIndex")


def test_views_stay_right_through_compaction_restart_and_rollback(server, site, events):
    views = [built(site, *query) for query in QUERIES]
    start = events.table.current_snapshot().snapshot_id

    def refresh_all():
        uses = [index_use(view) for view in views]
        assert all(use["keys"] > 0 and use["rowsFound"] > 0 for use in uses), uses
        return uses[0]["rowsIndexed"]

    groups = len(views[0].rows())
    events.change()
    assert refresh_all() == groups

    before = runs(server)
    server.restart()
    assert runs(server) == before != []
    events.change()
    refresh_all()

    for view in views:
        server.sql(f"ALTER TABLE {view.name} EXECUTE rewrite_data_files(rewrite_all => true)")
    groups = len(views[0].rows())
    changes.roll_back(events.table, start)
    assert refresh_all() == groups

    configure(server, "disk_size", 0)
    events.change()
    assert [index_use(view) for view in views] == [None] * len(views)
    assert runs(server) == []


def test_an_index_that_is_damaged_or_cannot_be_written_changes_no_row(server, site, events):
    view = built(site)
    events.change()
    assert is_killed(server, view.refresh, "index.merge")
    view.refresh()
    events.change()
    assert index_use(view)["rowsFound"] > 0

    def scans_after_damage():
        for run in runs(server):
            run.write_bytes(bytes(run.stat().st_size))
        events.change()
        return index_use(view) is None

    # A damaged run is never read if upkeep has just replaced all the files that it covers.
    assert any(scans_after_damage() for _ in range(3))
    assert "in place of its index" in server.log()
    events.change()
    assert index_use(view)["rowsFound"] > 0

    server.arm("index.merge", "disk_full")
    events.change()
    assert index_use(view) is None
    assert runs(server) == []


@pytest.mark.long
def test_an_index_that_is_ahead_of_a_restored_view_still_serves(server, site, events, tmp_path):
    if server.home:
        pytest.skip("the data directory does not hold the view")
    view = built(site)
    events.change()
    index_use(view)
    server.stop()
    shutil.copytree(server.data_dir, tmp_path / "backup", ignore=shutil.ignore_patterns("index"))
    server.start()
    for _ in range(2):
        events.change()
        index_use(view)
    server.stop()
    (server.data_dir / "index").rename(tmp_path / "backup/index")
    shutil.rmtree(server.data_dir)
    (tmp_path / "backup").rename(server.data_dir)
    server.start()
    assert index_use(view)["rowsFound"] > 0

    server.sql(f"DROP MATERIALIZED VIEW {view.name}")
    assert runs(server) == []


def test_by_default_only_a_small_change_to_a_large_view_uses_it(server):
    def insert(first, end):
        server.sql(f"INSERT INTO d.t SELECT * FROM TABLE(generate_series({first}, {end - 1}))")
        return timed_refresh(server, "d.v")[0].extra.get("keyIndex")

    server.sql("CREATE DATABASE d")
    server.sql("CREATE TABLE d.t (k BIGINT)")
    server.sql(
        "CREATE MATERIALIZED VIEW d.v REFRESH DEFERRED MANUAL "
        'PROPERTIES ("refresh_mode" = "INCREMENTAL") AS SELECT k, count(*) AS n FROM d.t GROUP BY k'
    )
    assert insert(0, 450_000) is None
    assert insert(0, 10) is None
    assert insert(450_000, 550_000) is None
    use = insert(549_900, 550_200)
    assert (use["keys"], use["rowsFound"]) == (300, 100)
    assert use["rowsIndexed"] >= 550_000
    assert server.sql("SELECT n, count(*) FROM d.v GROUP BY n ORDER BY n") == [
        (1, 550_090),
        (2, 110),
    ]
