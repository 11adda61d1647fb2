"""A server beside a lake, and views that can check themselves against the oracle."""

import signal
from contextlib import contextmanager
from datetime import date

import pyarrow as pa
import pymysql
import pytest

from devkit.lake import append, live_files, read_rows
from devkit.oracle import Oracle, assert_same_rows
from devkit.paths import stored_path
from devkit.runs import find_run, find_runs, timed_refresh
from devkit.server import wait_until
from tests.ray.killing import IN_UNITS, is_on_ray, server_killed_at

DAYS = [date(2026, 5, day) for day in (1, 2, 3, 4)]
DAILY_TOTALS = (
    "SELECT day, shop, sum(amount) AS total, count(*) AS n FROM lake.db.sales GROUP BY 1, 2"
)
DISK_FULL = "No space left|disk is full"


def sales_rows(days=DAYS, amount=1, shops=20):
    """Two rows for each day and shop."""
    return [(day, shop, amount + n) for day in days for shop in range(shops) for n in range(2)]


def columns(**types):
    return pa.schema(types.items())


PAIRS = columns(k=pa.int32(), x=pa.int64())


def built(site, rows, query, schema=PAIRS, **options):
    """Creates `lake.db.t`, and builds an incremental view over it."""
    table = site.table("t", schema, rows, **options)
    view = site.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    return table, view


def delta_gives(view, rows, mode="INCREMENTAL"):
    run = view.refresh()
    assert_same_rows(view.rows(), rows)
    assert (run.strategies, run.extra["refreshMode"]) == ({"delta"}, mode), run.extra
    return run


def files_of_days(table, days):
    """The paths of the data and delete files in these partitions of a table partitioned by day."""
    numbers = {(day - date(1970, 1, 1)).days for day in days}
    paths = {stored_path(f.file_path) for f in live_files(table) if f.partition[0] in numbers}
    assert len(paths) >= len(days)
    return paths


@contextmanager
def refused(pattern):
    """Expects an error from the server that matches `pattern`, in any case."""
    with pytest.raises(pymysql.MySQLError) as caught:
        yield caught
    assert not is_lost_connection(caught.value), caught.value
    caught.match(f"(?is){pattern}")


def is_lost_connection(error):
    return error.args[0] in (0, 2003, 2006, 2013)


def is_killed(server, action, point, skip=0):
    """Acts with a kill armed. If it struck, starts the server again and returns True."""
    if point in IN_UNITS and is_on_ray(server):  # The point itself would kill only a worker.
        # A spread job has many more units, so a test of each pass takes ever longer strides.
        with server_killed_at(server, {point: skip * skip * 2}):
            action()
    else:
        _act_with_kill_armed(server, action, point, skip)
    if server.running:
        return False
    server.start()
    return True


def _act_with_kill_armed(server, action, point, skip):
    server.arm(point, f"kill {skip}")
    try:
        action()
    except pymysql.MySQLError as error:
        if not is_lost_connection(error):
            raise
        assert server.wait() == -signal.SIGKILL
    server.disarm(point)


class Site:
    """A server with the lake attached as `lake`, and a database `mv` for views."""

    def __init__(self, server, lake):
        self.server = server
        self.lake = lake
        self.sql = server.sql
        self._oracle = Oracle()
        self._tables = []
        self._view_count = 0
        self.sql(lake.create_catalog_sql)
        self.sql("CREATE DATABASE mv")

    def table(self, name, schema, rows=(), **options):
        """Creates `lake.db.<name>`."""
        table = self.lake.create_table(f"db.{name}", schema, **options)
        if rows:
            append(table, rows)
        self._tables = [t for t in self._tables if t.name() != table.name()] + [table]
        return table

    def sales(self):
        """Creates `lake.db.sales`, with one file for each of DAYS."""
        schema = columns(day=pa.date32(), shop=pa.int32(), amount=pa.int64())
        return self.table("sales", schema, sales_rows(), partition_by=["day"])

    def view(self, query, partition_by=None, refresh="DEFERRED MANUAL", oracle=None, **properties):
        """Creates a view. `oracle` is its query for DuckDB, where that differs."""
        self._view_count += 1
        name = f"v{self._view_count}"
        pairs = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
        self.sql(
            f"CREATE MATERIALIZED VIEW mv.{name} "
            + (f"PARTITION BY {partition_by} " if partition_by else "")
            + f"REFRESH {refresh} "
            + (f"PROPERTIES ({pairs}) " if pairs else "")
            + f"AS {query}"
        )
        return View(self, name, oracle or query)

    def daily_totals(self, **options):
        """An incremental view over `sales`, partitioned by day."""
        return self.view(DAILY_TOTALS, "day", **({"refresh_mode": "INCREMENTAL"} | options))

    def expected(self, query):
        for table in self._tables:
            if f"lake.{'.'.join(table.name())}" in query:
                self._oracle.load(table)
        return self._oracle.rows(query)

    def check(self, query):
        """Asserts that the server and the oracle agree on a query, and returns its rows."""
        rows = self.sql(query)
        assert_same_rows(rows, self.expected(query), query)
        return rows


class View:
    def __init__(self, site, name, oracle_query):
        self.site = site
        self.server = site.server
        self.short_name = name
        self.name = f"mv.{name}"
        self.oracle_query = oracle_query

    def refresh(self, options=""):
        return timed_refresh(self.server, self.name, options)[0]

    def start_refresh(self, options=""):
        """Returns the run's id at once."""
        [(run_id,)] = self.server.sql(f"REFRESH MATERIALIZED VIEW {self.name} {options}")
        return run_id

    def wait_for(self, run_id):
        wait_until(lambda: find_run(self.server, run_id).finished, "the run to end")
        return find_run(self.server, run_id)

    def rows(self):
        return self.server.sql(f"SELECT * FROM {self.name}")

    def expected(self):
        return self.site.expected(self.oracle_query)

    def check(self):
        assert_same_rows(self.rows(), self.expected(), self.oracle_query)

    def refresh_and_check(self, strategy, options=""):
        run = self.refresh(options)
        self.check()
        assert (run.state, run.strategies) == ("SUCCESS", {strategy}), run.extra
        return run

    def iceberg(self):
        """The view as PyIceberg sees it, through the server's REST catalog."""
        return self.server.rest_catalog().load_table(self.name)

    def check_iceberg(self):
        what = f"PyIceberg's reading of {self.oracle_query}"
        assert_same_rows(read_rows(self.iceberg()), self.expected(), what)

    def info(self):
        [row] = self.server.dicts(
            "SELECT * FROM information_schema.materialized_views "
            f"WHERE TABLE_SCHEMA = 'mv' AND TABLE_NAME = '{self.short_name}'"
        )
        return row

    def runs(self):
        return find_runs(self.server, f"TASK_NAME = '{self.info()['TASK_NAME']}'")
