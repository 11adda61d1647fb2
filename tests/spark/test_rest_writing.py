"""Spark writes native tables through /iceberg, and views follow."""

import pytest
from spark_session import CheckedView

from devkit.oracle import assert_same_rows
from devkit.paths import stored_path

pytestmark = pytest.mark.long

SWEEP = "ALTER TABLE {} EXECUTE remove_orphan_files(older_than = '2999-01-01')".format
TOTALS = "SELECT shop, sum(amount) AS total, count(*) AS n FROM {} GROUP BY shop".format
MERGE = (
    "MERGE INTO {} t USING (SELECT * FROM VALUES (2, 'b', 50), (9, 'c', 9) s(id, shop, amount)) s "
    "ON t.id = s.id WHEN MATCHED THEN UPDATE SET amount = s.amount "
    "WHEN NOT MATCHED THEN INSERT (id, shop, amount) VALUES (s.id, s.shop, s.amount)"
).format


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (3, "merge-on-read")])
def test_a_view_follows_a_table_that_spark_made(freshet, spark, version, mode):
    name = f"made{version}.sales"
    table = f"freshet.{name}"
    modes = ", ".join(f"'write.{kind}.mode' = '{mode}'" for kind in ("delete", "update", "merge"))
    spark.sql(f"CREATE NAMESPACE freshet.made{version}")
    spark.sql(
        f"CREATE TABLE {table} USING iceberg PARTITIONED BY (days(at)) "
        f"TBLPROPERTIES ('format-version' = '{version}', {modes}) AS "
        "SELECT id, chr(97 + id % 2) AS shop, int(id) AS amount, "
        "timestamp('2026-05-01 12:00:00') AS at FROM range(6)"
    )
    view = CheckedView(freshet, spark, f"made{version}", TOTALS(name))
    view.refresh(spark.sql(TOTALS(table)), "any", "the creation")
    for outcome, *statements in [
        ("delta", f"INSERT INTO {table} VALUES (7, 'a', 70, timestamp('2026-05-01 13:00:00'))"),
        ("delta", f"DELETE FROM {table} WHERE id = 1", MERGE(table)),
        (
            "unread",
            f"CALL freshet.system.rewrite_data_files(table => '{name}', "
            "options => map('rewrite-all', 'true'))",
        ),
        (
            "delta",
            f"ALTER TABLE {table} ADD COLUMN note STRING",
            f"ALTER TABLE {table} ADD PARTITION FIELD bucket(2, id)",
            f"ALTER TABLE {table} WRITE ORDERED BY id",
            f"INSERT OVERWRITE {table} VALUES (8, 'd', 8, NULL, 'x')",
        ),
    ]:
        for statement in statements:
            spark.sql(statement)
        freshet.sql(SWEEP(name))
        view.refresh(spark.sql(TOTALS(table)), outcome, statements)
    spark.sql(f"CALL freshet.system.expire_snapshots('{name}', TIMESTAMP '2999-01-01')")
    spark.sql(f"CALL freshet.system.compute_table_stats('{name}')")
    freshet.sql(SWEEP(name))
    stored = freshet.rest_catalog().load_table(name).metadata
    assert len(stored.snapshots) == 1
    assert stored_path(stored.statistics[0].statistics_path.removeprefix("file:")).exists()
    assert freshet.sql(f"SELECT id, note FROM {name}") == [(8, "x")]

    with pytest.raises(AssertionError, match="would break the materialized view"):
        spark.sql(f"ALTER TABLE {table} DROP COLUMN amount")
    freshet.sql(f"DROP MATERIALIZED VIEW {view.name}")
    spark.sql(f"ALTER TABLE {table} RENAME TO made{version}.renamed")
    spark.sql(f"DROP TABLE freshet.made{version}.renamed")
    spark.sql(f"DROP NAMESPACE freshet.made{version}")
    assert (f"made{version}",) not in freshet.sql("SHOW DATABASES")


def test_spark_keeps_a_primary_key(freshet, spark):
    freshet.sql("CREATE TABLE mv.keyed (id INT, shop STRING, amount INT) PRIMARY KEY (id)")
    freshet.sql("INSERT INTO mv.keyed VALUES (1, 'a', 1), (2, 'b', 2)")
    with pytest.raises(AssertionError, match="Two rows would have the PRIMARY KEY"):
        spark.sql("INSERT INTO freshet.mv.keyed VALUES (2, 'x', 0)")
    spark.sql(
        "ALTER TABLE freshet.mv.keyed SET TBLPROPERTIES ('write.merge.mode' = 'merge-on-read')"
    )
    spark.sql(MERGE("freshet.mv.keyed"))
    freshet.sql("INSERT INTO mv.keyed VALUES (9, 'c', 10)")
    freshet.sql(SWEEP("mv.keyed"))
    rows = [(1, "a", 1), (2, "b", 50), (9, "c", 10)]
    assert_same_rows(freshet.sql("SELECT * FROM mv.keyed"), rows)
    assert_same_rows(spark.sql("SELECT * FROM freshet.mv.keyed"), rows)


def test_spark_replaces_a_table(freshet, spark):
    for n in (1, 2):
        spark.sql(f"CREATE OR REPLACE TABLE freshet.mv.fresh USING iceberg AS SELECT {n} AS c{n}")
        assert freshet.dicts("SELECT * FROM mv.fresh") == [{f"c{n}": n}]
