"""After kill -9 at any point, the view is whole, and the next refresh makes it right."""

import itertools
import random
import time

import pytest
from harness import DAYS, files_of_days, is_killed, sales_rows

from devkit import changes
from devkit.lake import append, hidden
from devkit.oracle import assert_same_rows, multiset

REFRESH_POINTS = [
    "refresh.planned",
    "work.unit",
    "storage.write",
    "refresh.before_commit",
    "catalog.before_commit",
    "catalog.after_commit",
    "refresh.after_commit",
]
EAGER_EXPIRY = {
    "history.expire.max-snapshot-age-ms": 1,
    "history.expire.min-snapshots-to-keep": 1,
}


def killed_in_refresh(view, point, skip=0):
    return is_killed(view.server, view.refresh, point, skip)


def change(sales, step):
    """Updates one shop's rows, and adds to a few other groups, in two partitions."""
    more = sales_rows(DAYS[:2], amount=step + 10, shops=3)
    changes.delete_positions(sales, changes.where("shop", step % 20), append=more)


def assert_old_or_new(view, old):
    assert multiset(view.rows()) in (multiset(old), multiset(view.expected()))


@pytest.mark.parametrize("point", REFRESH_POINTS)
def test_first_build_killed_at_each_pass(site, point):
    site.sales()
    for skip in itertools.count():
        view = site.daily_totals(partition_refresh_number=2)
        if not killed_in_refresh(view, point, skip):
            break
        rows = view.rows()
        days = sorted({row[0] for row in rows})
        assert days in ([], DAYS[2:], DAYS)
        assert_same_rows(rows, [row for row in view.expected() if row[0] in days])
        view.refresh()
        view.check()
    assert skip > 0, "the point was never reached"
    view.check()


@pytest.mark.parametrize("point", REFRESH_POINTS)
def test_delta_killed_at_each_pass(site, point):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    for skip in itertools.count():
        old = view.rows()
        change(sales, skip)
        if not killed_in_refresh(view, point, skip):
            break
        assert_old_or_new(view, old)
        assert all(run.finished for run in view.runs())
        assert "recompute" not in view.refresh().strategies
        view.check()
    assert skip > 0, "the point was never reached"
    view.check()
    view.check_iceberg()


@pytest.mark.parametrize("point", ["upkeep.before_commit", "upkeep.sweep"])
def test_upkeep_killed(site, point):
    sales = site.sales()
    view = site.daily_totals(**EAGER_EXPIRY)
    view.refresh()
    kills = 0
    for step in range(40):
        old = view.rows()
        change(sales, step)
        if killed_in_refresh(view, point):
            kills += 1
            assert_old_or_new(view, old)
            assert "recompute" not in view.refresh().strategies
            view.check_iceberg()
        view.check()
        if kills == 2:
            break
    assert kills == 2, "the point was not reached"


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 9))]
)
def test_killed_at_random_moments(site, seed):
    rng = random.Random(seed)
    sales = site.sales()
    view = site.daily_totals(**EAGER_EXPIRY)
    view.refresh()
    seconds = 0.1
    for step in range(12):
        old = view.rows()
        change(sales, step)
        view.start_refresh(rng.choice(["", "", "FORCE"]))
        time.sleep(rng.uniform(0, seconds))
        site.server.kill()
        site.server.start()
        assert_old_or_new(view, old)

        start = time.monotonic()
        if view.refresh().state == "SUCCESS":
            seconds = time.monotonic() - start  # Aims the next kill inside a refresh.
        view.check()
    view.check_iceberg()


def test_killed_first_build_resumes_where_it_stopped(site):
    sales = site.sales()
    view = site.daily_totals(partition_refresh_number=1)
    assert killed_in_refresh(view, "refresh.before_commit", skip=2)
    older, newer = DAYS[:2], DAYS[2:]
    assert_same_rows(view.rows(), [row for row in view.expected() if row[0] in newer])
    assert [run.state for run in view.runs()] == ["FAILED"]

    finished = files_of_days(view.iceberg(), newer)
    with hidden(files_of_days(sales, newer)):
        run = view.refresh()
    view.check()
    assert sorted(run.extra["mvPartitionsToRefresh"]) == [f"p{day:%Y%m%d}" for day in older]
    assert files_of_days(view.iceberg(), newer) == finished


def test_source_changes_while_a_first_build_is_unfinished(site):
    sales = site.sales()
    view = site.daily_totals(partition_refresh_number=1)
    assert killed_in_refresh(view, "refresh.before_commit", skip=2)
    append(sales, sales_rows(amount=50))
    changes.delete_positions(sales, changes.where("shop", 3))
    assert view.refresh().strategies == {"delta", "recompute"}
    view.check()
