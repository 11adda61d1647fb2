"""Refreshes that are spread over Ray give the rows that their queries give."""

import random
import re

import pyarrow as pa
import pytest
from harness import columns

from devkit import changes
from devkit.lake import append, data_paths, hidden
from devkit.oracle import assert_same_rows
from devkit.runs import find_runs
from tests.differential.campaign import report
from tests.differential.cases import SEEDS_PER_HISTORY, draw_cases
from tests.differential.runner import Runner

EVENTS = columns(id=pa.int64(), day=pa.int32(), k=pa.int32(), name=pa.string(), x=pa.int64())
HOT_KEY = 0
# Among these histories are every type of column, split units and a lake.
SEEDS_OF_EACH_HISTORY = [range(n * SEEDS_PER_HISTORY, n * SEEDS_PER_HISTORY + 12) for n in range(8)]


def events(first_id, count):
    """Half of them have one key, and a few have none."""
    draw = random.Random(first_id)
    return [
        (
            first_id + n,
            draw.randrange(3),
            draw.choice([HOT_KEY, draw.choice([None, *range(1, 40)])]),
            f"name {draw.randrange(60)}",
            draw.randrange(1000),
        )
        for n in range(count)
    ]


def create_events(site):
    table = site.table("events", EVENTS, events(0, 300), partition_by=["day"])
    append(table, events(300, 300))
    return table


def was_spread(run):
    return run.extra["ranOn"] == "ray" and run.extra["remoteUnits"] > 1


class RecomputingRunner(Runner):
    """Its views have no delta plan, so each refresh runs the query as it is written."""

    def sql(self, statement):
        return super().sql(statement.replace("'INCREMENTAL'", "'PCT'"))

    def _judge_runs(self, cases_by_run):
        pass


@pytest.mark.parametrize(
    ("runner", "seeds"),
    [
        pytest.param(Runner, range(2), id="deltas"),
        pytest.param(RecomputingRunner, range(40, 42), id="recomputing"),
        *(
            pytest.param(runner, seeds, id=f"{name}-{seeds[0]}", marks=pytest.mark.long)
            for name, runner in (("deltas", Runner), ("recomputing", RecomputingRunner))
            for seeds in SEEDS_OF_EACH_HISTORY
        ),
    ],
)
def test_random_views(ray_server, tmp_path, runner, seeds):
    server = ray_server()
    cases = {case.seed: case for case in draw_cases(seeds)}
    failures = runner(server, tmp_path).run(list(cases.values())).failures
    assert not failures, "\n".join(report(cases[seed], why) for seed, why in failures.items())
    worked = [run for run in find_runs(server, "STATE = 'SUCCESS'") if run.extra["rowsWritten"]]
    assert worked and all(run.extra["remoteUnits"] > 0 for run in worked)


STAGES = {
    "extremes": "SELECT k, min(x), max(name), count(*) FROM lake.db.events GROUP BY k",
    "one extreme": "SELECT max(id), min(name) FROM lake.db.events",
    "medians": "SELECT day, k, median(x) FROM lake.db.events GROUP BY day, k",
    "top-k": """SELECT k, id FROM lake.db.events
                QUALIFY row_number() OVER (PARTITION BY k ORDER BY id DESC) <= 2""",
    "limit": "SELECT id, name FROM lake.db.events ORDER BY id DESC LIMIT 7",
    "window": "SELECT id, sum(x) OVER (PARTITION BY k ORDER BY id) FROM lake.db.events",
    "one window": "SELECT id, rank() OVER (ORDER BY x) FROM lake.db.events",
    "skewed join": """SELECT a.id, count(b.id) FROM lake.db.events a LEFT JOIN lake.db.events b
                      ON a.k = b.k AND a.x < b.x GROUP BY a.id""",
}
QUICK_STAGES = ("extremes", "top-k", "window")


@pytest.mark.parametrize(
    "kinds",
    [QUICK_STAGES, pytest.param(STAGES.keys() - QUICK_STAGES, marks=pytest.mark.long)],
    ids=["usual", "others"],
)
def test_each_kind_of_stage_over_s3_with_a_hot_key(ray_s3_site, kinds):
    table = create_events(ray_s3_site)
    views = [ray_s3_site.view(STAGES[kind], refresh_mode="INCREMENTAL") for kind in sorted(kinds)]
    for view in views:
        assert was_spread(view.refresh_and_check("recompute"))
    # The latest rows go, and with them winners and extremes.
    changes.delete_positions(table, changes.where("id", *range(560, 600)), append=events(-9, 9))
    for view in views:
        assert was_spread(view.refresh_and_check("delta"))


@pytest.mark.parametrize("mode", ["INCREMENTAL", pytest.param("PCT", marks=pytest.mark.long)])
def test_bitmaps_of_encoded_keys(ray_site, mode):
    table = create_events(ray_site)
    ray_site.sql("CREATE TABLE mv.ids (name STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (name)")
    query = "SELECT k, {} AS names FROM lake.db.events GROUP BY k"
    if mode == "PCT":
        query += " HAVING count(*) > 0"  # A single stage would be kept by its delta plan anyway.
    bitmaps = query.format("bitmap_union(to_bitmap(dict_encode('mv.ids', name)))")
    view = ray_site.view(bitmaps, oracle=query.format("count(DISTINCT name)"), refresh_mode=mode)

    def refresh_and_check():
        assert was_spread(view.refresh())
        counts = ray_site.sql(f"SELECT k, bitmap_count(names) FROM {view.name}")
        assert_same_rows(counts, view.expected())

    refresh_and_check()
    changes.delete_positions(table, changes.where("name", "name 7"), append=[(-1, 0, 3, "new", 1)])
    refresh_and_check()
    assert_same_rows(ray_site.sql("SELECT id FROM mv.ids"), [(n,) for n in range(1, 62)])


@pytest.mark.parametrize(
    ("kind", "key"),
    [(pa.int64(), int), pytest.param(pa.string(), "{:05}".format, marks=pytest.mark.long)],
    ids=["numbers", "text"],
)
def test_keys_that_several_workers_measured_find_all_matches_and_skip_other_files(
    ray_site, kind, key
):
    schema = columns(k=kind, x=pa.int64())
    facts = ray_site.table("facts", schema, [(key(1), 0)])
    dims = ray_site.table("dims", schema, [(key(k), k) for k in range(2000)])
    needed = data_paths(dims)
    append(dims, [(key(k), k) for k in range(9000, 9010)])
    query = "SELECT f.x, d.x AS y FROM lake.db.facts f JOIN lake.db.dims d USING (k)"
    view = ray_site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    # One worker's few, wide buckets cover many of the other's.
    append(facts, [(key(k), k) for k in range(0, 2000, 4)] + [(None, -1)])
    append(facts, [(key(k), -k) for k in range(700, 1200)])
    with hidden(data_paths(dims) - needed):
        run = view.refresh()
    view.check()
    assert was_spread(run) and run.extra["refreshMode"] == "INCREMENTAL"


def test_a_random_value_is_drawn_once_for_each_row(ray_site):
    create_events(ray_site)
    view = ray_site.view(
        """SELECT side, count(*) AS n
           FROM (SELECT k, floor(rand() * 8) AS side FROM lake.db.events) e
           LEFT JOIN (SELECT DISTINCT k FROM lake.db.events) d USING (k) GROUP BY side"""
    )
    assert was_spread(view.refresh())
    sides, counts = zip(*view.rows(), strict=True)
    assert (sorted(sides), sum(counts)) == (list(range(8)), 600)


def test_the_profile_says_why_a_window_took_one_unit(ray_site):
    create_events(ray_site)
    run = ray_site.view(STAGES["one window"]).refresh_and_check("recompute")
    profile = "\n".join(line for (line,) in ray_site.sql(f"ANALYZE PROFILE FROM '{run.id}'"))
    assert re.search("one unit: a window without PARTITION BY", profile)
