"""A view in a catalog that Spark reads, maintains and writes to."""

import pytest

from devkit.oracle import assert_same_rows
from devkit.runs import timed_refresh

pytestmark = pytest.mark.long

QUERY = "SELECT g, k, sum(x) AS total, avg(x) AS mean FROM lake.kept.t GROUP BY g, k"


def test_the_view_survives_sparks_upkeep_and_undoes_its_writes(freshet, spark):
    def refresh(step):
        run, _ = timed_refresh(freshet, "lake.kept.v")
        spark.sql("REFRESH TABLE lake.kept.v")
        expected = spark.sql(QUERY)
        assert_same_rows(freshet.sql("SELECT * FROM lake.kept.v"), expected, step)
        assert_same_rows(spark.sql("SELECT g, k, total, mean FROM lake.kept.v"), expected, step)
        return {choice["strategy"]: choice["partitionCount"] for choice in run.extra["strategies"]}

    def insert():
        spark.sql("INSERT INTO lake.kept.t VALUES (1, 1, 2), (2, 1, 4)")

    def call(procedure, arguments=""):
        spark.sql(f"CALL lake.system.{procedure}(table => 'kept.v'{arguments})")

    spark.sql(
        "CREATE TABLE lake.kept.t USING iceberg AS "
        "SELECT int(id % 3) AS g, int(id % 50) AS k, id AS x FROM range(600)"
    )
    freshet.sql(
        "CREATE MATERIALIZED VIEW lake.kept.v PARTITION BY g REFRESH DEFERRED MANUAL "
        f'PROPERTIES ("refresh_mode" = "INCREMENTAL") AS {QUERY}'
    )
    assert refresh("the first build") == {"recompute": 3}
    insert()
    assert refresh("an insert") == {"delta": 2}

    call("rewrite_position_delete_files", ", options => map('rewrite-all', 'true')")
    call("rewrite_data_files", ", options => map('rewrite-all', 'true')")
    call("rewrite_manifests")
    call("expire_snapshots", ", older_than => TIMESTAMP '2100-01-01 00:00:00'")
    call("remove_orphan_files")
    assert spark.sql("SELECT count(*) FROM lake.kept.v.snapshots") == [(1,)]
    insert()
    assert refresh("upkeep") == {"delta": 2}

    for mode in ("copy-on-write", "merge-on-read"):
        spark.sql(f"ALTER TABLE lake.kept.v SET TBLPROPERTIES ('write.update.mode' = '{mode}')")
        spark.sql("UPDATE lake.kept.v SET total = 0 WHERE g = 0 AND k = 3")
        insert()
        assert refresh(f"an update by {mode}") == {"delta": 2, "recompute": 1}
