"""Views over views: cascades, and the one state of a source that all inputs of a view reflect."""

import threading

import pytest
from harness import DAYS, refused, sales_rows

from devkit import changes
from devkit.lake import append
from devkit.runs import find_run
from devkit.server import wait_until

SUMS = "SELECT day, sum(amount) AS total FROM lake.db.sales GROUP BY day"
COUNTS = "SELECT day, count(*) AS n FROM lake.db.sales GROUP BY day"
JOINED = "SELECT s.day, total, n FROM {} s JOIN {} c ON s.day = c.day"


def over(site, template, *inputs, **options):
    """A view over views. Its oracle reads the base tables, so it knows only one state of them."""
    oracle = template.format(*(f"({view.oracle_query})" for view in inputs))
    return site.view(template.format(*(view.name for view in inputs)), oracle=oracle, **options)


class Diamond:
    def __init__(self, site, **options):
        self.table = site.sales()
        self.sums = site.view(SUMS, "day", refresh_mode="INCREMENTAL")
        self.counts = site.view(COUNTS, refresh_mode="INCREMENTAL")
        self.top = over(site, JOINED, self.sums, self.counts, refresh_mode="INCREMENTAL", **options)
        self.top.refresh_and_check("recompute", "CASCADE")

    def grow(self):
        append(self.table, sales_rows(DAYS[:2], amount=7, shops=1))

    def upstream_runs(self):
        return len(self.sums.runs()) + len(self.counts.runs())


@pytest.fixture
def diamond(site):
    return Diamond(site)


def test_cascade_refreshes_in_order_each_in_its_own_run(site, diamond):
    site.sql(f"CREATE VIEW mv.between_them AS SELECT * FROM {diamond.top.name}")
    query = "SELECT sum(total * n) AS x FROM {}"
    last = site.view(
        query.format("mv.between_them"),
        oracle=query.format(f"({diamond.top.oracle_query})"),
        refresh_mode="INCREMENTAL",
    )
    last.refresh_and_check("recompute")
    diamond.grow()
    assert last.refresh().state == "SKIPPED"

    run = last.refresh_and_check("delta", "CASCADE")
    assert run.extra["reason"].startswith("first refreshed mv.v1, mv.v2, mv.v3")
    assert run.columns["DEFINITION"].endswith("CASCADE")
    for view in (diamond.sums, diamond.counts, diamond.top):
        [own] = [r for r in view.runs() if run.id in r.extra["reason"]]
        assert (own.state, own.strategies) == ("SUCCESS", {"delta"})
        view.check()


def test_the_property_makes_scheduled_refreshes_cascade(site):
    diamond = Diamond(site, refresh_cascade="true")
    diamond.grow()
    site.sql(f"ALTER MATERIALIZED VIEW {diamond.top.name} REFRESH ASYNC EVERY (INTERVAL 1 SECOND)")
    expected = sorted(diamond.top.expected())
    wait_until(lambda: sorted(diamond.top.rows()) == expected, "a scheduled cascade")
    with refused("refresh_cascade.*true or false"):
        site.view(SUMS, refresh_cascade="often")


def test_a_plain_refresh_brings_only_disagreeing_views_into_line(diamond):
    diamond.grow()
    assert diamond.top.refresh().state == "SKIPPED"
    assert diamond.upstream_runs() == 2

    diamond.sums.refresh()
    run = diamond.top.refresh_and_check("delta")
    assert (
        "first refreshed mv.v1, mv.v2, because its inputs disagree on lake.db.sales"
        in run.extra["reason"]
    )


def test_a_lagging_partition_is_another_state(diamond):
    diamond.grow()
    diamond.counts.refresh()
    diamond.sums.refresh(f"PARTITION ('{DAYS[0]}')")
    assert "a part of mv.v1" in diamond.top.refresh_and_check("delta").extra["reason"]


@pytest.mark.parametrize("path", ["self-join", "cte", "two readers"])
def test_a_view_that_is_read_twice_may_have_no_lagging_partition(site, path):
    table = site.sales()
    left = right = sums = site.view(SUMS, "day")
    pairs = "SELECT a.day, a.total, b.total AS other FROM {0} a JOIN {1} b ON a.day < b.day"
    if path == "cte":
        pairs = "WITH w AS (SELECT * FROM {0}) " + pairs.format("w", "w")
    if path == "two readers":
        left, right = (over(site, "SELECT * FROM {}", sums) for _ in range(2))
    top = over(site, pairs, left, right, refresh_mode="INCREMENTAL")
    once = over(site, "SELECT * FROM {}", sums)
    top.refresh_and_check("recompute", "CASCADE")
    append(table, sales_rows(DAYS[:2], shops=1))
    sums.refresh(f"PARTITION ('{DAYS[0]}')")
    for view in {left, right, once} - {sums}:
        assert "first refreshed" not in view.refresh().extra["reason"]
    assert "a part of mv.v1" in top.refresh_and_check("delta").extra["reason"]
    append(table, sales_rows(DAYS[:2], shops=1))
    assert top.refresh().state == "SKIPPED"


class Copies:
    """A view that pairs the days of a partitioned view, which it reaches only through copies."""

    def __init__(self, site, path, query=SUMS):
        def copy(view):
            self.between.append(over(site, "SELECT * FROM {}", view))
            return self.between[-1]

        self.table = site.sales()
        self.sums = shared = site.view(query, "day")
        self.between = []
        if path.startswith("deep"):
            shared = copy(copy(shared))
        left = copy(shared)
        right = left if path.endswith("self-join") else copy(shared)
        pairs = "SELECT a.day, a.total, b.total AS other FROM {} a JOIN {} b ON a.day < b.day"
        self.top = over(site, pairs, left, right, refresh_mode="INCREMENTAL")
        self.top.refresh_and_check("recompute", "CASCADE")

    def copy_while_a_day_lags(self, rows):
        append(self.table, rows)
        self.sums.refresh(f"PARTITION ('{DAYS[0]}')")
        for view in self.between:
            assert "first refreshed" not in view.refresh().extra["reason"]


@pytest.mark.parametrize("path", ["two copies", "self-join", "deep copies", "deep self-join"])
def test_copies_of_a_lagging_view_stay_uneven_after_it_catches_up(site, path):
    copies = Copies(site, path)
    copies.copy_while_a_day_lags(sales_rows(DAYS[:2], shops=1))
    copies.sums.refresh()
    if path.startswith("deep"):
        for view in copies.between[:2]:
            view.refresh()
    runs = len(copies.sums.runs())
    assert "while its partitions" in copies.top.refresh_and_check("delta").extra["reason"]
    append(copies.table, sales_rows(DAYS[:2], shops=1))
    run = copies.top.refresh()
    assert run.state == "SKIPPED" and "first refreshed" not in run.extra["reason"]
    assert len(copies.sums.runs()) == runs


@pytest.mark.parametrize("path", ["two copies", "deep self-join"])
def test_catching_up_without_changing_a_row_makes_the_copies_even(site, path):
    copies = Copies(site, path, SUMS.replace("GROUP BY", "WHERE amount % 10 < 5 GROUP BY"))
    ignored = sales_rows(DAYS[1:2], amount=7, shops=1)
    copies.copy_while_a_day_lags(sales_rows(DAYS[:1], shops=1) + ignored)
    assert copies.sums.refresh().extra["rowsWritten"] == 0
    assert "first refreshed" not in copies.top.refresh_and_check("delta").extra["reason"]

    # Once the view has moved on, only the copies' own positions can tell that they are even.
    assert {view.refresh().state for view in copies.between} == {"SKIPPED"}
    append(copies.table, sales_rows(DAYS[:2], shops=1))
    copies.sums.refresh()
    run = copies.top.refresh()
    assert run.state == "SKIPPED" and "first refreshed" not in run.extra["reason"]


def test_a_view_that_still_lags_catches_up_before_its_copy(site):
    copies = Copies(site, "deep self-join")
    copies.copy_while_a_day_lags(sales_rows(DAYS[:2], shops=1))
    reason = copies.top.refresh_and_check("delta").extra["reason"]
    assert reason.startswith("first refreshed mv.v1, mv.v2, mv.v3, mv.v4, because")


def test_an_inactive_copy_of_a_lagging_view_fails_the_refresh(site):
    copies = Copies(site, "self-join")
    before = sorted(copies.top.rows())
    copies.copy_while_a_day_lags(sales_rows(DAYS[:2], shops=1))
    copies.sums.refresh()
    once = site.view("SELECT * FROM mv.v2")
    assert "first refreshed" not in once.refresh().extra["reason"]
    site.sql("ALTER MATERIALIZED VIEW mv.v2 INACTIVE")
    with refused(r"mix different states.*mv.v2 \(which is inactive\) read .*mv.v1 while"):
        copies.top.refresh()
    assert sorted(copies.top.rows()) == before


def test_a_run_that_was_queued_first_does_not_wait_for_a_cascade(site, diamond):
    diamond.grow()
    site.server.arm("refresh.planned", "pause")
    diamond.sums.start_refresh()
    site.server.wait_reached("refresh.planned")
    forced = diamond.sums.start_refresh("FORCE")
    cascade = diamond.top.start_refresh("CASCADE")
    wait_until(lambda: "waitingFor" in find_run(site.server, cascade).extra, "the cascade to wait")
    diamond.grow()
    site.server.disarm("refresh.planned")
    assert diamond.top.wait_for(cascade).state == "SUCCESS"
    diamond.top.check()
    assert find_run(site.server, forced).state == "SUCCESS"
    assert [r.state for r in diamond.sums.runs() if cascade in r.extra["reason"]] == ["SKIPPED"]


def test_a_view_joined_with_its_own_source_through_two_levels(site):
    table = site.sales()
    sums = site.view(SUMS)
    doubled = over(site, "SELECT day, 2 * total AS twice FROM {}", sums)
    other = site.table("other", table.schema().as_arrow(), sales_rows(shops=1))
    aside = site.view("SELECT DISTINCT day FROM lake.db.other")
    aside.refresh()
    shares = over(
        site,
        "SELECT s.day, amount, twice FROM lake.db.sales s JOIN {} d ON s.day = d.day "
        "JOIN {} a ON a.day = s.day",
        doubled,
        aside,
        refresh_mode="INCREMENTAL",
    )
    shares.refresh_and_check("recompute")
    for refreshed_first in ([], [sums], [sums, doubled]):
        append(table, sales_rows(DAYS[:1], shops=1))
        append(other, sales_rows(DAYS[:1], shops=1))
        for view in refreshed_first:
            view.refresh()
        run = shares.refresh_and_check("delta")
        assert ("first refreshed" in run.extra["reason"]) == (len(refreshed_first) < 2)
    assert len(aside.runs()) == 1


def test_paths_that_meet_in_a_view_leave_that_view_alone(site):
    table = site.sales()
    sums = site.view(SUMS)
    overall = over(site, "SELECT sum(total) AS whole FROM {}", sums)
    shares = over(site, "SELECT day, total, whole FROM {} s CROSS JOIN {} o", sums, overall)
    shares.refresh("CASCADE")
    append(table, sales_rows(DAYS[:1]))
    sums.refresh()
    expected = sorted(shares.expected())
    append(table, sales_rows(DAYS[:1]))
    assert shares.refresh().extra["reason"].startswith("first refreshed mv.v2, because")
    assert sorted(shares.rows()) == expected


def test_a_compaction_is_the_same_state_and_costs_nothing_downstream(diamond):
    diamond.grow()
    diamond.top.refresh("CASCADE")
    changes.compact(diamond.table)
    diamond.sums.refresh()
    runs = diamond.upstream_runs()
    run = diamond.top.refresh()
    assert (run.state, run.extra["sourceRowsRead"], run.extra["units"]) == ("SKIPPED", 0, 0)
    assert diamond.upstream_runs() == runs


def test_failures_name_the_upstream_view_and_commit_nothing(site, diamond):
    before = sorted(diamond.top.rows())
    diamond.grow()
    site.server.arm("refresh.planned", "io_error 1 1")
    with refused("upstream view mv.v2, which failed: .*refresh.planned"):
        diamond.top.refresh("CASCADE")
    assert sorted(run.state for run in diamond.counts.runs()) == ["FAILED", "SUCCESS"]

    site.sql(f"ALTER MATERIALIZED VIEW {diamond.counts.name} INACTIVE")
    with refused("upstream view mv.v2.*inactive"):
        diamond.top.refresh("CASCADE")
    with refused(r"mix different states.*lake.db.sales.*mv.v2 \(which is inactive\)"):
        diamond.top.refresh()
    assert sorted(diamond.top.rows()) == before

    site.sql(f"ALTER MATERIALIZED VIEW {diamond.counts.name} ACTIVE")
    diamond.top.refresh_and_check("delta")


@pytest.mark.parametrize("cancelled", ["top", "sums"])
def test_cancelling_either_run_stops_both(site, diamond, cancelled):
    diamond.grow()
    site.server.arm("refresh.planned", "pause")
    run_id = diamond.top.start_refresh("CASCADE")
    site.server.wait_reached("refresh.planned")
    assert "upstream view mv.v1" in find_run(site.server, run_id).extra["waitingFor"]
    site.sql(f"CANCEL REFRESH MATERIALIZED VIEW {getattr(diamond, cancelled).name}")
    assert "cancelled" in diamond.top.wait_for(run_id).columns["ERROR_MESSAGE"]
    assert sorted(run.state for run in diamond.sums.runs()) == ["FAILED", "SUCCESS"]
    site.server.disarm("refresh.planned")
    diamond.top.refresh_and_check("delta", "CASCADE")


def test_a_commit_in_mid_cascade_waits_for_the_next(site, diamond):
    diamond.grow()
    expected = sorted(diamond.top.expected())
    site.server.arm("refresh.planned", "pause")
    run_id = diamond.top.start_refresh("CASCADE")
    site.server.wait_reached("refresh.planned")
    diamond.grow()
    queued = [(view, view.start_refresh()) for view in (diamond.sums, diamond.counts)]
    site.server.disarm("refresh.planned")
    assert diamond.top.wait_for(run_id).state == "SUCCESS"
    assert sorted(diamond.top.rows()) == expected
    for view, own_id in queued:
        assert view.wait_for(own_id).state == "SUCCESS"
        view.check()


def test_an_upstream_view_may_move_on_once_its_part_is_done(site, diamond):
    diamond.grow()
    expected = sorted(diamond.top.expected())
    site.server.arm("refresh.planned", "pause 1 1")
    run_id = diamond.top.start_refresh("CASCADE")
    site.server.wait_reached("refresh.planned")
    diamond.grow()
    diamond.sums.refresh_and_check("delta")
    site.sql(f"ALTER TABLE {diamond.sums.name} EXECUTE remove_orphan_files()")
    site.server.disarm("refresh.planned")
    assert diamond.top.wait_for(run_id).state == "SUCCESS"
    assert sorted(diamond.top.rows()) == expected


@pytest.mark.parametrize(
    ("rounds", "pause"), [(1, 0.1), pytest.param(5, 0.005, marks=pytest.mark.long)]
)
def test_more_cascades_than_slots_under_continuous_commits(site, rounds, pause):
    site.sql("CREATE TABLE mv.t (k INT, x INT)")
    site.sql("INSERT INTO mv.t VALUES (0, 1)")
    sums = site.view("SELECT k, sum(x) AS a FROM mv.t GROUP BY k", refresh="ASYNC")
    counts = site.view("SELECT k, count(*) AS b FROM mv.t GROUP BY k", refresh="ASYNC")
    both = site.view(f"SELECT s.k, a, b FROM {sums.name} s JOIN {counts.name} c ON s.k = c.k")
    tops = [both] + [
        site.view(f"SELECT s.k, s.a, o.b FROM {sums.name} s JOIN {both.name} o ON s.k = o.k")
        for _ in range(4)
    ]
    done = threading.Event()

    def write():
        with site.server.connect() as connection, connection.cursor() as cursor:
            while not done.wait(pause):
                cursor.execute("INSERT INTO mv.t VALUES (0, 1)")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for options in ["CASCADE", ""] * rounds:
            for view, run_id in [(view, view.start_refresh(options)) for view in tops[::-1]]:
                run = view.wait_for(run_id)
                assert run.state in ("SUCCESS", "SKIPPED"), run.columns["ERROR_MESSAGE"]
                [(_, a, b)] = view.rows()
                assert a == b
    finally:
        done.set()
        writer.join()
    assert a > 1
