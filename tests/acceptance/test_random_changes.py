"""After each of 50 random changes, every view equals its query and was kept as it should be."""

import random

import pytest
from random_changes import ORDERS, random_orders, random_steps

from devkit.oracle import assert_same_rows, multiset

STEPS = 50
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 7))]
T = "lake.db.orders"

# The dialect's AVG of a DECIMAL(10,2) has 8 places, rounded half away from zero.
EXACT_AVERAGE = (
    "(sign(sum(price)) * ((abs(sum(price) * 100)::HUGEINT * 2000000 + count(price))"
    " // (2 * count(price))))::DECIMAL(28, 0) * 0.00000001"
)
TOTALS = (
    "count(*) AS n, count(note) AS notes, sum(quantity) AS sq, avg(quantity) AS aq, "
    "sum(price) AS sp, avg(price) AS ap, sum(weight) AS sw, avg(weight) AS aw"
)

# Pairs of a query and its PARTITION BY.
AGGREGATES = [
    (f"SELECT region, item, {TOTALS} FROM {T} GROUP BY region, item", "region"),
    (f"SELECT item, note, {TOTALS} FROM {T} WHERE quantity <> 2 GROUP BY 1, 2", None),
    (f"SELECT {TOTALS} FROM {T}", None),
    (f"SELECT count(*) AS n FROM {T} GROUP BY item, note", None),
    (
        f"SELECT item % 2 AS odd, sum(quantity * 2 + 1) - count(*) AS x, "
        f"coalesce(sum(price), 0) * 2 AS y FROM {T} GROUP BY item % 2",
        None,
    ),
]
REPARTITIONED = [
    (f"SELECT note, quantity + 1 AS q FROM {T} WHERE item < 4 OR item IS NULL", None),
    (f"SELECT region, placed, price FROM {T} WHERE weight > 5", "date_trunc('day', placed)"),
    (
        f"SELECT date_trunc('month', placed) AS month, note, sum(quantity) AS q FROM {T} "
        "GROUP BY 1, 2",
        "month",
    ),
    (f"SELECT note, region, sum(price) AS p FROM {T} GROUP BY note, region", "note"),
]
RECOMPUTED = [
    (f"SELECT region, min(price) AS low, max(note) AS high FROM {T} GROUP BY region", "region"),
    (f"SELECT item, sum(quantity) AS q FROM {T} GROUP BY item HAVING sum(quantity) > 0", None),
    (
        f"SELECT a.region, b.note, count(*) AS n FROM {T} a LEFT JOIN {T} b "
        "ON a.item = b.quantity GROUP BY 1, 2",
        "region",
    ),
    (f"SELECT region, rank() OVER (PARTITION BY item ORDER BY price) AS r FROM {T}", "region"),
    (f"SELECT note, item FROM {T} UNION SELECT region, quantity FROM {T}", None),
]


def create(site, definitions, **properties):
    return [
        site.view(query, by, oracle=query.replace("avg(price)", EXACT_AVERAGE), **properties)
        for query, by in definitions
    ]


def follow_changes(orders, rng, views, allowed):
    """`allowed` is the set of strategies that may follow the first build."""
    previous = {}
    for view in views:
        view.refresh_and_check("recompute")
        previous[view] = multiset(view.rows())

    for step, names in enumerate(random_steps(orders, rng, STEPS), 1):
        for view in views:
            what = f"step {step} ({', '.join(names)}) of {view.oracle_query}"
            run = view.refresh()
            expected = view.expected()
            assert_same_rows(view.rows(), expected, what)

            assert run.strategies <= allowed, (what, run.extra)
            if multiset(expected) != previous[view]:
                assert run.state == "SUCCESS" and run.strategies, (what, run.extra)
                incremental = run.extra["refreshMode"] == "INCREMENTAL"
                assert incremental == (run.strategies == {"delta"}), (what, run.extra)
            previous[view] = multiset(expected)

            if step % 10 == 0:
                view.check_iceberg()
                described = [row[0] for row in view.server.sql(f"DESC {view.name}")]
                assert view.iceberg().schema().column_names == described


@pytest.fixture
def rng(seed):
    return random.Random(seed)


@pytest.fixture
def orders(site, rng):
    return site.table("orders", ORDERS, random_orders(rng, 60), partition_by=["region"])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("definitions", [AGGREGATES, REPARTITIONED], ids=["sums", "repartitioned"])
def test_views_kept_by_deltas(site, orders, rng, definitions):
    views = create(site, definitions, refresh_mode="INCREMENTAL")
    follow_changes(orders, rng, views, {"delta"})


@pytest.mark.parametrize("seed", SEEDS)
def test_views_kept_by_recomputing(site, orders, rng):
    follow_changes(orders, rng, create(site, RECOMPUTED, refresh_mode="PCT"), {"recompute"})


@pytest.mark.parametrize("seed", SEEDS)
def test_a_view_over_a_view_that_mixes_strategies(site, orders, rng):
    query = f"SELECT region, item, sum(quantity) AS q FROM {T} GROUP BY region, item"
    inner = site.view(query, "region")
    over = "SELECT item, count(*) AS regions, sum(q) AS q FROM {} i GROUP BY item"
    outer = site.view(
        over.format(inner.name), oracle=over.format(f"({query})"), refresh_mode="INCREMENTAL"
    )
    follow_changes(orders, rng, [inner, outer], {"delta", "recompute"})
    assert [run.strategies for run in outer.runs()].count({"recompute"}) == 1
    assert set().union(*(run.strategies for run in inner.runs())) == {"delta", "recompute"}
