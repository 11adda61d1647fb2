"""Views over Paimon tables that publish Iceberg metadata, and keep very little history."""

import pytest
from paimon_events import RETAINED_SNAPSHOTS, Events
from paimon_rest import RestCommitter
from spark_session import CheckedView

from devkit.oracle import assert_same_rows

pytestmark = pytest.mark.long


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_an_append_only_table(freshet, spark, warehouse, rounds, file_format):
    name = f"appended_{file_format}"
    table = Events(spark, warehouse, name, file_format, keyed=False)
    table.write()
    declared = CheckedView(
        freshet, spark, name, table.totals, "region", append_only_sources=table.name
    )
    undeclared = CheckedView(freshet, spark, f"{name}_undeclared", table.totals, "region")

    def refresh(step, outcome, undeclared_outcome=None):
        declared.refresh(table.expected_totals(), outcome, step)
        undeclared.refresh(table.expected_totals(), undeclared_outcome or outcome, step)

    refresh("the first build", "any")
    for _ in range(rounds):
        table.write()
        refresh("a write", "delta")
        table.compact()
        refresh("a compaction", "unread", "no recompute")
        table.write()
        table.compact()
        table.write()
        refresh("a compaction between writes", "delta")
        table.compact()
        for _ in range(RETAINED_SNAPSHOTS + 1):
            table.write()
        refresh("an outage", "any")
        table.write()
        refresh("a write after an outage", "delta")
        table.alter()
        table.write()
        refresh("a schema change", "delta")
    assert_same_rows(freshet.sql(f"SELECT * FROM {table.name}"), table.rows.values())


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_a_primary_key_table(freshet, spark, warehouse, rounds, file_format):
    """Its changes reach the Iceberg metadata only with a compaction, which must not be skipped."""
    name = f"keyed_{file_format}"
    table = Events(spark, warehouse, name, file_format, keyed=True)
    table.write()
    table.compact()
    view = CheckedView(freshet, spark, name, table.totals, "region")
    view.refresh(table.expected_totals(), "any", "the first build")

    def change():
        table.write(updates=4, deletes=3)
        table.compact()

    for _ in range(rounds):
        published = table.expected_totals()
        table.write(updates=4, deletes=3)
        view.refresh(published, "unread", "a write that is not yet published")
        table.compact()
        view.refresh(table.expected_totals(), "delta", "a compaction")
        for _ in range(RETAINED_SNAPSHOTS):
            change()
        view.refresh(table.expected_totals(), "any", "an outage")
        change()
        view.refresh(table.expected_totals(), "delta", "a change after an outage")
    assert_same_rows(freshet.sql(f"SELECT * FROM {table.name}"), table.rows.values())
    if file_format == "parquet":  # Iceberg's own reader finds no field ids in Paimon's ORC files.
        assert_same_rows(spark.sql(table.totals), table.expected_totals())


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_a_primary_key_table_with_deletion_vectors(freshet, spark, warehouse, rounds, file_format):
    name = f"vectors_{file_format}"
    options = {
        "deletion-vectors.enabled": "true",
        "deletion-vectors.bitmap64": "true",
        "metadata.iceberg.format-version": "3",
    }
    table = Events(spark, warehouse, name, file_format, keyed=True, more_options=options)
    for _ in range(3):
        table.write()
    table.compact()
    view = CheckedView(freshet, spark, name, table.totals, "region")
    view.refresh(table.expected_totals(), "any", "the first build")

    vectors = 0
    for _ in range(rounds):
        for _ in range(3):
            table.write(updates=4, deletes=3)
            view.refresh(table.expected_totals(), "delta", "updates and deletes")
            vectors += len(freshet.sql(f"SELECT 1 FROM {table.name}$files WHERE content = 1"))
        table.alter()
        table.write(updates=4, deletes=3)
        view.refresh(table.expected_totals(), "delta", "a schema change")
        table.compact()
        view.refresh(table.expected_totals(), "no recompute", "a compaction")
    assert vectors > 0
    assert_same_rows(freshet.sql(f"SELECT * FROM {table.name}"), table.rows.values())


def test_a_table_that_is_dropped_and_remade_in_a_rest_catalog(freshet, spark, warehouse, rest_lake):
    name = "in_rest"
    table = Events(spark, warehouse, name, "parquet", keyed=False)
    rest_lake.catalog.create_namespace("db")
    freshet.sql(rest_lake.create_catalog_sql.replace("CATALOG lake", "CATALOG rest"))
    committer = RestCommitter(rest_lake.uri, warehouse / f"paimon/iceberg/db/{name}/metadata", name)
    committer.create()
    table.write()
    committer.commit()
    query = table.totals.replace("paimon.db.", "rest.db.")
    totals = CheckedView(freshet, spark, name, query, "region")
    # This one names no column, so it also makes sense over the placeholder schema.
    count = CheckedView(freshet, spark, f"{name}_count", f"SELECT count(*) n FROM rest.db.{name}")

    def expected():
        return {totals: table.expected_totals(), count: [(len(table.rows),)]}

    def refresh(step, outcome):
        for view, rows in expected().items():
            view.refresh(rows, outcome, step)

    def follow_commits():
        for _ in range(RETAINED_SNAPSHOTS + 1):
            table.write()
            committer.commit()
            refresh("a write", "delta")
        table.compact()
        committer.commit()
        refresh("a compaction", "no recompute")

    refresh("the first build", "any")
    follow_commits()
    before = expected()
    table.alter()  # Only the new table tells of this.
    table.write()  # The catalog misses this one.
    table.write()
    for step, cause in [(committer.drop, "Unknown table"), (committer.create, "no snapshot yet")]:
        step()
        for view, rows in before.items():
            view.assert_waits(rows, cause)
    committer.commit()
    refresh("the table was remade", "any")
    follow_commits()
