"""When refreshes run, how they are cancelled, and what the system tables say about them."""

import pytest
from harness import DAYS, sales_rows

from devkit.lake import append
from devkit.oracle import assert_same_rows, multiset
from devkit.runs import find_run
from devkit.server import wait_until


def wait_until_fresh(view):
    expected = multiset(view.expected())
    wait_until(lambda: multiset(view.rows()) == expected, f"{view.name} to refresh itself")


def start_paused(view, point, skip=0):
    view.server.arm(point, f"pause {skip}")
    run_id = view.start_refresh()
    view.server.wait_reached(point)
    return run_id


def test_only_immediate_and_scheduled_views_refresh_themselves(site):
    sales = site.sales()
    deferred = site.daily_totals(refresh="DEFERRED MANUAL")
    later = site.daily_totals(refresh="DEFERRED ASYNC EVERY (INTERVAL 1 HOUR)")
    immediate = [site.daily_totals(refresh=clause) for clause in ("IMMEDIATE MANUAL", "MANUAL")]
    scheduled = site.daily_totals(refresh="DEFERRED ASYNC EVERY (INTERVAL 1 SECOND)")
    for view in [*immediate, scheduled]:
        wait_until_fresh(view)

    append(sales, sales_rows(amount=5))
    wait_until_fresh(scheduled)
    site.server.restart()
    append(sales, sales_rows(amount=6))
    wait_until_fresh(scheduled)

    assert [len(view.runs()) for view in [deferred, later, *immediate]] == [0, 0, 1, 1]
    assert deferred.rows() == later.rows() == []


def test_schedule_outlasts_failures(site):
    site.sales()
    site.server.arm("refresh.planned", "io_error 0 2")
    view = site.daily_totals(refresh="ASYNC EVERY (INTERVAL 1 SECOND)")
    wait_until_fresh(view)
    assert [run.state for run in view.runs()].count("FAILED") == 2


@pytest.mark.parametrize("point", ["refresh.planned", "work.unit", "refresh.before_commit"])
def test_cancel(site, point):
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    old = view.rows()
    append(sales, sales_rows(amount=5))
    run_id = start_paused(view, point)
    site.sql(f"CANCEL REFRESH MATERIALIZED VIEW {view.name}")
    run = view.wait_for(run_id)
    assert run.state == "FAILED"
    assert "cancel" in run.columns["ERROR_MESSAGE"].lower()
    assert_same_rows(view.rows(), old)

    site.server.disarm(point)
    view.refresh_and_check("delta")


def test_drop_during_a_refresh(site):
    site.sales()
    view = site.daily_totals()
    start_paused(view, "refresh.before_commit")
    site.sql(f"DROP MATERIALIZED VIEW {view.name}")
    site.server.disarm("refresh.before_commit")
    site.server.restart()
    assert site.sql("SHOW TABLES FROM mv") == []


def test_progress_and_waiting(site):
    site.sales()
    view = site.daily_totals(partition_refresh_number=1)
    first = start_paused(view, "refresh.before_commit", skip=1)
    running = find_run(site.server, first)
    assert running.state == view.info()["LAST_REFRESH_STATE"] == "RUNNING"
    assert 0 < int(running.columns["PROGRESS"].removesuffix("%")) < 100
    assert running.extra["pendingPartitions"] == ["p20260503", "p20260502", "p20260501"]
    assert running.extra["pendingPartitionCount"] == 3
    assert {row[0] for row in view.rows()} == {DAYS[3]}

    second = view.start_refresh()
    waiting = find_run(site.server, second)
    assert waiting.state == "PENDING"
    assert waiting.extra["waitingFor"]

    site.server.disarm("refresh.before_commit")
    done = view.wait_for(first)
    assert (done.state, done.columns["PROGRESS"]) == ("SUCCESS", "100%")
    assert not done.extra.get("pendingPartitions")
    assert view.wait_for(second).state == "SKIPPED"
    view.check()


def test_history_survives_a_restart(site):
    sales = site.sales()
    view = site.daily_totals()
    first, skipped = view.refresh(), view.refresh()
    append(sales, sales_rows(DAYS[:1], shops=21))
    last = view.refresh()
    assert [run.state for run in (first, skipped, last)] == ["SUCCESS", "SKIPPED", "SUCCESS"]
    assert (first.extra["sourceRowsRead"], first.extra["rowsWritten"]) == (160, 80)
    assert first.extra["bytesRead"] > 0 and first.extra["peakMemoryBytes"] > 0
    assert "spillBytes" in first.extra
    assert last.columns["CREATE_TIME"] <= last.columns["FINISH_TIME"]

    info = view.info()
    assert info["TASK_NAME"] == f"mv-{info['MATERIALIZED_VIEW_ID']}" == last.columns["TASK_NAME"]
    assert (info["LAST_REFRESH_STATE"], int(info["TABLE_ROWS"])) == ("SUCCESS", 81)
    [shown] = site.server.dicts("SHOW MATERIALIZED VIEWS FROM mv")
    assert (shown["name"], int(shown["rows"])) == (view.short_name, 81)

    site.server.kill()
    site.server.start()
    assert view.info() == info
    assert {run.id: run for run in view.runs()} == {run.id: run for run in (first, skipped, last)}
    assert site.sql(
        "SELECT get_json_string(EXTRA_MESSAGE, '$.refreshMode') FROM information_schema.task_runs "
        f"WHERE QUERY_ID = '{last.id}'"
    ) == [("INCREMENTAL",)]
