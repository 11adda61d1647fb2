"""A source is dropped and made again, and for a while shows no rows though none was deleted."""

import pyarrow as pa
import pytest
from harness import PAIRS, built, columns, refused

from devkit.lake import append
from devkit.server import wait_until

SUMS = "SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k"
COUNT = "SELECT count(*) AS n FROM lake.db.t"
ROWS = [(1, 1), (2, 2)]


def remake(site, schema=PAIRS, rows=()):
    site.lake.catalog.drop_table("db.t")
    return site.table("t", schema, rows)


def assert_waits(view, rows):
    for statement in (
        "REFRESH MATERIALIZED VIEW {} WITH SYNC MODE",
        "EXPLAIN REFRESH MATERIALIZED VIEW {}",
    ):
        with refused(r"lake\.db\.t .*no snapshot yet"):
            view.server.sql(statement.format(view.name))
    assert (sorted(view.rows()), view.info()["IS_ACTIVE"]) == (rows, "true")


@pytest.mark.parametrize(("query", "rows"), [(SUMS, ROWS), (COUNT, [(2,)])], ids=["sums", "count"])
def test_the_view_waits_for_the_first_snapshot(site, query, rows):
    _, view = built(site, ROWS, query)
    for schema in (columns(f1=pa.bool_()), PAIRS):
        table = remake(site, schema)
        assert_waits(view, rows)
    append(table, [*ROWS, (3, 3)])
    assert "made again" in view.refresh_and_check("recompute").extra["reason"]
    append(table, [(3, 4)])
    view.refresh_and_check("delta")


def test_a_placeholder_for_the_partition_column_leaves_the_view_active(site):
    site.table("t", PAIRS, ROWS)
    view = site.view(SUMS, "k")
    view.refresh()
    remake(site, columns(k=pa.bool_(), x=pa.int64()))
    assert_waits(view, ROWS)


def test_a_source_behind_a_logical_view_is_waited_for(site):
    site.table("t", PAIRS, ROWS)
    site.sql("CREATE VIEW mv.plain AS SELECT k, x FROM lake.db.t")
    view = site.view("SELECT k, x FROM mv.plain")
    view.refresh()
    remake(site)
    assert_waits(view, ROWS)


def test_force_takes_the_new_table_as_empty(site):
    _, view = built(site, ROWS, SUMS)
    table = remake(site)
    view.refresh("FORCE")
    assert view.rows() == []
    assert view.refresh().state == "SKIPPED"
    append(table, ROWS)
    view.refresh_and_check("delta")


def test_a_view_that_follows_commits_recovers_by_itself(site):
    site.table("t", PAIRS, ROWS)
    view = site.view(SUMS, refresh="ASYNC")
    wait_until(lambda: sorted(view.rows()) == ROWS, "the first build")
    table = remake(site)
    wait_until(lambda: any(run.state == "FAILED" for run in view.runs()), "a failed run")
    assert sorted(view.rows()) == ROWS
    append(table, [(3, 3)])
    wait_until(lambda: view.rows() == [(3, 3)], "the view to follow the new table")
