"""Views over tables that Paimon's own committer publishes to Iceberg's REST server.

The committer is not in Paimon's bundle, so these run only with `--paimon-iceberg JAR`.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from paimon_events import RETAINED_SNAPSHOTS, Events
from spark_session import CheckedView

from devkit.faults import Fault
from devkit.faulty_proxy import FaultyProxy
from devkit.oracle import assert_same_rows
from devkit.server import PATIENCE_SECONDS

pytestmark = pytest.mark.long

DROP = r"^DELETE .*/tables/"
CREATE = r"^POST .*/tables$"
COMMIT = r"^POST .*/tables/"


@pytest.fixture
def proxy(rest_lake):
    """Only Paimon's requests pass through it."""
    with FaultyProxy(rest_lake.uri) as proxy:
        yield proxy


@pytest.fixture(params=["appended", "keyed"])
def published(request, freshet, spark, warehouse, rest_lake, proxy):
    name = re.sub(r"\W+", "_", request.node.name).strip("_")
    options = {
        "metadata.iceberg.storage": "rest-catalog",
        "metadata.iceberg.rest.uri": proxy.url,
    }
    table = Events(spark, warehouse, name, "parquet", request.param == "keyed", options)
    freshet.sql(rest_lake.create_catalog_sql.replace("CATALOG lake", f"CATALOG {name}"))
    return Published(freshet, spark, table)


class Published:
    """A table with its views, which are built. Its catalog has the same name as the table."""

    def __init__(self, freshet, spark, table):
        name = table.short_name
        self.table = table
        self.source = f"{name}.db.{name}"
        table.write()
        if table.keyed:
            table.compact()
        query = table.totals.replace(table.name, self.source)
        self.totals = CheckedView(freshet, spark, name, query, "region")
        # This one names no column, so it also makes sense over the placeholder schema.
        query = f"SELECT count(*) n FROM {self.source}"
        self.count = CheckedView(freshet, spark, f"{name}_count", query)
        self.refresh("the first build", "any")

    def expected(self):
        return {self.totals: self.table.expected_totals(), self.count: [(len(self.table.rows),)]}

    def refresh(self, step, outcome):
        for view, rows in self.expected().items():
            view.refresh(rows, outcome, step)

    def change(self):
        if self.table.keyed:  # Only a compaction publishes its changes.
            self.table.write(updates=4, deletes=3)
            self.table.compact()
        else:
            self.table.write()

    def follow_commits(self):
        for _ in range(RETAINED_SNAPSHOTS + 1):
            self.change()
            self.refresh("a change", "delta")
        if not self.table.keyed:
            self.table.compact()
            self.refresh("a compaction", "no recompute")
            self.table.write()
            self.table.compact()
            self.table.write()
            self.refresh("a compaction between writes", "delta")


class Gate:
    """A rule for the proxy, which holds matching requests back until it is opened."""

    def __init__(self, pattern):
        self.reached = Event()
        self.opened = Event()
        self._pattern = pattern

    def __call__(self, request):
        if request.matches(self._pattern):
            self.reached.set()
            self.opened.wait(PATIENCE_SECONDS)


def test_commits(freshet, published, proxy, rounds):
    for _ in range(rounds):
        published.follow_commits()
        published.table.alter()
        published.change()
        published.refresh("a schema change", "delta")
    rows = freshet.sql(f"SELECT * FROM {published.source}")
    assert_same_rows(rows, published.table.rows.values())
    north = freshet.sql(f"SELECT * FROM {published.source} WHERE region = 'north'")
    assert_same_rows(north, [row for row in rows if row[1] == "north"])
    assert not proxy.seen(DROP)


@pytest.mark.parametrize("renamed", ["earlier", "meanwhile"])
def test_remaking(published, proxy, rounds, renamed):
    for _ in range(rounds):
        published.table.alter()
        published.change()
        published.refresh("a schema change", "delta")
        before = published.expected()
        if renamed == "meanwhile":  # Only the new table tells of this.
            published.table.alter()
        proxy.inject(Fault(status=403), COMMIT)  # The catalog misses this one.
        with pytest.raises(AssertionError, match="Fail to commit"):
            published.table.write()

        windows = {Gate(CREATE): "Unknown table", Gate(COMMIT): "no snapshot yet"}
        for gate in windows:
            proxy.add_rule(gate)
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(published.change)
            try:
                for gate, cause in windows.items():
                    assert gate.reached.wait(PATIENCE_SECONDS), writing.exception(0)
                    for view, rows in before.items():
                        view.assert_waits(rows, cause)
                    gate.opened.set()
            finally:
                for gate in windows:
                    gate.opened.set()
            writing.result()
        published.refresh("the table was remade", "any")
        published.follow_commits()
    assert len(proxy.seen(DROP)) == rounds
