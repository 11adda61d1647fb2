"""Views that read the clock. No test sets it: a view must be right for some instant of its run."""

import time
from datetime import UTC, date, timedelta

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit.lake import append
from devkit.oracle import multiset

TICK = timedelta(milliseconds=100)
TICKS = 1200
DAY = timedelta(days=1)
INCREMENTAL = {"refresh_mode": "INCREMENTAL"}


def server_time(site):
    return site.sql("SELECT now(6)")[0][0]


def unix_time(ts):
    return int(ts.replace(tzinfo=UTC).timestamp())


def event_rows(start, count=TICKS):
    """A row at each tick from `start` on, and one without a time."""
    times = [start + n * TICK for n in range(count)]
    return [(ts, unix_time(ts), n % 3, n) for n, ts in enumerate(times)] + [(None, None, 0, 0)]


def make_events(site, days=(-1, 0), **options):
    """A file for each of `days` from now. Its rows start at that day's present second."""
    schema = columns(ts=pa.timestamp("us"), seconds=pa.int64(), k=pa.int32(), x=pa.int64())
    table = site.table("events", schema, **options)
    start = server_time(site).replace(microsecond=0)
    for day in days:
        append(table, event_rows(start + day * DAY))
    return table, start


def at_time(query, now):
    whole = now.replace(microsecond=0)
    query = query.replace("now(6)", f"TIMESTAMP '{now}'").replace("now()", f"TIMESTAMP '{whole}'")
    return query.replace("unix_timestamp()", str(unix_time(now)))


def instants(first, last):
    """One from each stretch of time in which no row passes a bound."""
    now = first.replace(microsecond=0)
    while now < last:
        if now > first:
            yield now
        now += TICK / 2
    yield from (first, last)


def refresh(view, strategy="delta"):
    first = server_time(view.site)
    run = view.refresh()
    last = server_time(view.site)
    assert (run.state, run.strategies) == ("SUCCESS", {strategy}), run.extra
    rows = multiset(view.rows())
    assert any(
        rows == multiset(view.site.expected(at_time(view.oracle_query, now)))
        for now in instants(first, last)
    ), view.oracle_query
    return run


def built(site, query, *args, **options):
    view = site.view(query, *args, **INCREMENTAL, **options)
    refresh(view, "recompute")
    return view


def test_trap_33_windows_age_without_a_commit_and_read_only_their_edges(site):
    make_events(site, days=(-9, -5, -3, -1, 0))
    text = "%Y-%m-%d %H:%i:%s"
    # Each has the number of files at its edges, and its form for DuckDB if that differs.
    cases = [
        ("ts >= now(6) - INTERVAL 5 DAY", 1, None),
        ("ts < now()", 1, None),
        ("ts BETWEEN now(6) - INTERVAL 5 DAY AND now(6) - INTERVAL 1 DAY", 2, None),
        ("now(6) BETWEEN ts AND ts + INTERVAL 5 DAY AND k > 0", 2, None),
        (
            "ts IS NULL OR NOT ts < date_sub(now(), INTERVAL 3 DAY)",
            1,
            "ts IS NULL OR ts >= now() - INTERVAL 3 DAY",
        ),
        ("seconds > unix_timestamp() - 3 * 86400", 1, None),
        (
            "seconds > unix_timestamp(now() - INTERVAL 3 DAY)",
            1,
            "ts >= now() - INTERVAL 3 DAY + INTERVAL 1 SECOND",
        ),
        (f"ts <= str_to_date(date_format(now(), '{text}'), '{text}')", 1, "ts <= now()"),
    ]
    select = (
        "SELECT k, count(*) AS n, sum(seconds) AS s FROM lake.db.events WHERE {} GROUP BY k".format
    )
    views = [built(site, select(where), oracle=select(duck or where)) for where, _, duck in cases]
    time.sleep(1)
    for view, (where, files, _) in zip(views, cases, strict=True):
        rows = multiset(view.rows())
        run = refresh(view)
        assert multiset(view.rows()) != rows, where
        assert run.extra["refreshMode"] == "INCREMENTAL", run.extra
        assert 0 < run.extra["sourceRowsRead"] <= files * (TICKS + 1), where


@pytest.mark.parametrize(
    "chosen", [slice(2), pytest.param(slice(2, None), marks=pytest.mark.long)], ids=["few", "more"]
)
def test_the_clock_and_the_tables_change_together(site, chosen):
    events, start = make_events(site)
    names = site.table("names", columns(k=pa.int32(), name=pa.string()), [(0, "a"), (1, "b")])
    recent = "ts > now(6) - INTERVAL 1 DAY AND ts <= now(6)"
    queries = [
        f"SELECT ts, x FROM lake.db.events WHERE {recent}",
        f"SELECT name, min(ts) AS first, count(x) AS n FROM lake.db.names n "
        f"LEFT JOIN lake.db.events e ON e.k = n.k AND {recent} GROUP BY name",
        f"SELECT k, ts FROM lake.db.events WHERE {recent} "
        "QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC) = 1",
        "SELECT name, (SELECT max(ts) FROM lake.db.events e WHERE e.k = n.k AND ts < now(6)) AS m "
        "FROM lake.db.names n",
        "SELECT x, max(ts) AS last FROM lake.db.events GROUP BY x HAVING last < now(6)",
    ]
    views = [built(site, query) for query in queries[chosen]]
    for step in range(3):
        append(events, event_rows(start - DAY + step * TICK, 100))
        events.delete(f"x = {step + 20}")
        append(names, [(step + 1, f"n{step}")])
        for view in views:
            assert refresh(view).extra["refreshMode"] == "INCREMENTAL", view.oracle_query


def test_a_join_key_moves_with_the_clock(site):
    make_events(site, days=(0,))
    ages = site.table("ages", columns(age=pa.int64()), [(0,), (-5,), (None,)])
    query = "SELECT age, x FROM lake.db.ages {} lake.db.events ON age = unix_timestamp() - seconds"
    views = [built(site, query.format(join)) for join in ("JOIN", "LEFT JOIN")]
    append(ages, [(-9,)])
    time.sleep(1)
    for view in views:
        assert refresh(view).extra["refreshMode"] == "FULL"


def test_a_partitioned_view_ages(site):
    make_events(site, days=(-3, -2, -1, 0), partition_by=[("ts", "day")])
    view = built(
        site,
        "SELECT date_trunc('day', ts) AS day, k, count(*) AS n FROM lake.db.events "
        "WHERE ts >= now(6) - INTERVAL 2 DAY AND ts < now(6) GROUP BY 1, 2",
        "day",
        oracle="SELECT date_trunc('day', ts)::TIMESTAMP, k, count(*) FROM lake.db.events "
        "WHERE ts >= now(6) - INTERVAL 2 DAY AND ts < now(6) GROUP BY 1, 2",
    )
    for _ in range(3):
        time.sleep(TICK.total_seconds())
        assert 0 < refresh(view).extra["sourceRowsRead"] <= 2 * TICKS


def test_a_value_that_has_not_moved_is_no_change(site):
    days = site.table("days", columns(day=pa.date32()), [(date(2000, 1, 1),), (date(9000, 1, 1),)])
    # Whatever the hour, it is noon in this zone.
    site.sql(f"SET time_zone = '{12 - server_time(site).hour:+03}:00'")
    view = site.view(
        "SELECT day, current_date > day AS past FROM lake.db.days WHERE day <> current_date - "
        "INTERVAL 7 DAY",
        oracle="SELECT day, day < '5000-01-01' FROM lake.db.days",
        **INCREMENTAL,
    )
    view.refresh_and_check("recompute")
    assert view.refresh().strategies == set()
    append(days, [(date(2001, 1, 1),)])
    run = view.refresh_and_check("delta")
    assert (run.extra["refreshMode"], run.extra["sourceRowsRead"]) == ("INCREMENTAL", 1)


def test_trap_32_a_selected_time_is_the_same_in_every_row(site):
    table = site.table("t", columns(x=pa.int32()), [(1,), (1,)])
    view = site.view("SELECT x, now(6) AS seen FROM lake.db.t", **INCREMENTAL)
    view.refresh()
    for x in (2, 3, 4):
        append(table, [(x,)])
        first = server_time(site)
        run = view.refresh()
        rows = view.rows()
        [seen] = {row[1] for row in rows}
        assert first < seen < server_time(site)
        assert sorted(row[0] for row in rows) == [1, *range(1, x + 1)]
        assert (run.strategies, run.extra["refreshMode"]) == ({"delta"}, "FULL")


def test_a_condition_that_is_no_range_says_that_it_read_everything(site):
    make_events(site)
    view = built(site, "SELECT ts FROM lake.db.events WHERE greatest(ts, now(6)) = ts")
    time.sleep(TICK.total_seconds())
    run = refresh(view)
    assert run.extra["refreshMode"] == "FULL"
    assert "no range of a column" in str(run.extra)


def test_rows_of_an_excluded_table_are_not_retracted_as_they_age(site):
    table, _ = make_events(site)
    query = "SELECT k, count(*) AS n FROM lake.db.events WHERE ts > now(6) GROUP BY k"
    with refused("the clock together with excluded_refresh_tables"):
        site.view(query, excluded_refresh_tables="events", **INCREMENTAL)
    view = site.view(query, excluded_refresh_tables="events")
    refresh(view, "recompute")
    append(table, event_rows(server_time(site).replace(microsecond=0)))
    refresh(view, "recompute")


def test_trap_34_everything_expires_at_once(site):
    site.sql("CREATE DATABASE n")
    site.sql("CREATE TABLE n.t (ts DATETIME, x BIGINT)")
    site.table("ids", columns(x=pa.int64()), [(x,) for x in range(500)])
    view = site.view("SELECT x FROM n.t WHERE ts > now(6)", **INCREMENTAL)
    # Long enough, even on a busy machine, to be built before the rows expire.
    for seconds in (1, 4, 16):
        end = server_time(site) + timedelta(seconds=seconds)
        site.sql(
            f"INSERT INTO n.t SELECT '{end}', a.x * 500 + b.x FROM lake.db.ids a, lake.db.ids b"
        )
        view.refresh()
        if site.sql(f"SELECT count(*) FROM {view.name}") == [(250_000,)]:
            break
    else:
        pytest.fail("The rows expired before they were in the view")
    time.sleep(max(0, (end - server_time(site)).total_seconds()))
    assert view.refresh().strategies == {"delta"}
    assert view.rows() == []


def test_what_cannot_be_replayed_is_refused_by_name(site):
    table = site.table("t", columns(x=pa.int32()), [(1,)])
    for name, query in [
        ("rand", "SELECT x, now() AS ts FROM lake.db.t WHERE rand() < 2"),
        ("uuid", "SELECT x, (SELECT max(uuid()) FROM lake.db.t) AS id FROM lake.db.t"),
        ("sleep", "SELECT x, sleep(0) AS slept FROM lake.db.t"),
        ("now", "SELECT date_format('2020-01-01', CAST(now() AS VARCHAR)) AS s FROM lake.db.t"),
    ]:
        with refused(rf"{name}\(\)"):
            site.view(query, **INCREMENTAL)
    # A call that the result does not use is no obstacle, nor is what the definition fixes.
    view = site.view(
        "SELECT x, catalog() AS c, current_user() IS NULL AS nobody "
        "FROM (SELECT x, rand() AS r FROM lake.db.t) q",
        oracle="SELECT x, 'default_catalog', false FROM lake.db.t",
        **INCREMENTAL,
    )
    view.refresh_and_check("recompute")
    append(table, [(2,)])
    view.refresh_and_check("delta")
