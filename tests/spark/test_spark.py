"""Views over tables that Spark changes at random, through Iceberg's Java library."""

import itertools
import random
from datetime import datetime

import pytest
from spark_session import CheckedView

from devkit.oracle import assert_same_rows

pytestmark = pytest.mark.long

SHAPES = [
    *itertools.product(("parquet", "orc"), (2, 3), ("copy-on-write", "merge-on-read")),
    ("avro", 2, "merge-on-read"),
]


class Orders:
    """A table in Spark. Each change returns what a refresh must then do: see CheckedView."""

    def __init__(self, spark, name, properties, seed):
        self.sql = spark.sql
        self.short_name = f"db.{name}"
        self.name = f"lake.db.{name}"
        self.random = random.Random(seed)
        self.next_id = 0
        self.amount = "amount"
        self.extras = []
        self.widened = False
        self.serial = itertools.count()
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        self.sql(
            f"CREATE TABLE {self.name} (id BIGINT NOT NULL, day DATE, shop STRING, amount INT, "
            "price DECIMAL(12, 2), seen TIMESTAMP, local TIMESTAMP_NTZ, ratio DOUBLE, "
            "buyer STRUCT<age: INT, tags: ARRAY<STRING>>, sizes MAP<STRING, INT>) "
            f"USING iceberg PARTITIONED BY (day) TBLPROPERTIES ({pairs})"
        )

    def _rows(self, ids):
        """A SELECT with one row for each id, whose values depend on a random number."""
        n = f"(id * {self.random.randrange(3, 999)} + {self.random.randrange(999)})"
        moment = f"timestamp_micros({n} * 987654321 - 5000000000000)"
        return (
            f"SELECT id, date_add(DATE '2026-05-01', int(id % 3)) AS day, "
            f"if({n} % 7 = 0, NULL, concat('shop é', {n} % 5)) AS shop, "
            f"if({n} % 11 = 0, NULL, int({n} % 100 - 20)) AS {self.amount}, "
            f"CAST({n} % 9999 / 100 AS DECIMAL(12, 2)) AS price, {moment} AS seen, "
            f"CAST({moment} AS TIMESTAMP_NTZ) AS local, double({n} / 8) AS ratio, "
            f"if({n} % 5 = 0, NULL, named_struct('age', int({n} % 80), "
            f"'tags', array_repeat(string({n}), int({n} % 3)))) AS buyer, "
            f"map('a', int({n} % 9), 'b', NULL) AS sizes"
            + "".join(f", string({n}) AS {extra}" for extra in self.extras)
            + f" FROM (SELECT explode(array({', '.join(f'{i}L' for i in ids)})) AS id)"
        )

    def _new_ids(self, count):
        self.next_id += count
        return range(self.next_id - count, self.next_id)

    def _live_ids(self, count):
        ids = sorted(i for (i,) in self.sql(f"SELECT id FROM {self.name}"))
        return self.random.sample(ids, count)

    def _call(self, procedure, arguments=""):
        self.sql(f"CALL lake.system.{procedure}(table => '{self.short_name}'{arguments})")

    def insert(self):
        self.sql(f"INSERT INTO {self.name} {self._rows(self._new_ids(60))}")
        return "delta"

    def merge(self):
        doomed, *ids = [*self._live_ids(12), *self._new_ids(5)]
        self.sql(
            f"MERGE INTO {self.name} t USING ({self._rows([doomed, *ids])}) s ON t.id = s.id "
            f"WHEN MATCHED AND s.id = {doomed} THEN DELETE WHEN MATCHED THEN UPDATE SET * "
            "WHEN NOT MATCHED THEN INSERT *"
        )
        return "delta"

    def delete(self):
        self.sql(f"DELETE FROM {self.name} WHERE id IN {tuple(self._live_ids(8))}")
        return "delta"

    def alter(self):
        """Changes the schema, and sometimes the partition spec, and then adds rows."""
        serial = next(self.serial)
        changes = [f"RENAME COLUMN {self.amount} TO amount{serial}"]
        self.amount = f"amount{serial}"
        if self.extras and self.random.random() < 0.5:
            changes.append(f"DROP COLUMN {self.extras.pop(0)}")
        self.extras.append(f"extra{serial}")
        changes.append(f"ADD COLUMN extra{serial} STRING")
        if not self.widened:
            self.widened = True
            changes.append(f"ALTER COLUMN {self.amount} TYPE BIGINT")
            changes.append("ALTER COLUMN buyer.age TYPE BIGINT")
            if self.random.random() < 0.5:
                changes.append("ADD PARTITION FIELD bucket(2, id)")
        for change in changes:
            self.sql(f"ALTER TABLE {self.name} {change}")
        return self.insert()

    def compact(self):
        self._call("rewrite_data_files", ", options => map('rewrite-all', 'true')")
        return "unread"

    def expire(self):
        self._call("expire_snapshots", f", older_than => TIMESTAMP '{datetime.max:%Y-%m-%d}'")
        return "unread"

    def outage(self):
        """The view falls so far behind that the files which it last read are gone."""
        self.delete()
        self.compact()
        self.expire()
        return "any"

    def totals(self):
        return (
            f"SELECT day, shop, count(*) AS n, sum({self.amount}) AS total, sum(price) AS paid, "
            f"sum(hour(seen)) AS hours FROM {self.name} GROUP BY day, shop"
        )

    def check_rows(self, server):
        columns = ", ".join(
            ["id, day, shop, price, seen, `local`, ratio, buyer.age", self.amount, *self.extras]
        )
        expected = self.sql(
            f"SELECT {columns}, try_element_at(buyer.tags, 2), sizes['a'] FROM {self.name}"
        )
        actual = server.sql(f"SELECT {columns}, buyer.tags[2], sizes['a'] FROM {self.name}")
        assert_same_rows(actual, expected, self.name)


@pytest.mark.parametrize(("file_format", "version", "mode"), SHAPES)
def test_a_view_follows_spark(freshet, spark, rounds, file_format, version, mode):
    name = f"{file_format}_v{version}_{mode.replace('-', '_')}"
    properties = {"format-version": version, "write.format.default": file_format}
    properties |= {f"write.{command}.mode": mode for command in ("delete", "update", "merge")}
    table = Orders(spark, name, properties, seed=name)
    table.insert()
    view = CheckedView(freshet, spark, name, table.totals(), partition_by="day")
    view.refresh(spark.sql(table.totals()), "any", "the first build")

    changes = [table.merge, table.delete, table.alter, table.compact, table.expire, table.outage]
    steps = [step for _ in range(rounds) for step in table.random.sample(changes, len(changes))]
    # Whatever came last, the view must be incremental again.
    for number, step in enumerate([*steps, table.merge]):
        outcome = step()
        view.refresh(spark.sql(table.totals()), outcome, f"step {number}, {step.__name__}")
    table.check_rows(freshet)

    kinds = spark.sql(f"SELECT DISTINCT content, file_format FROM {table.name}.files")
    deletes = {(1, "PUFFIN" if version == 3 else file_format.upper())}
    assert set(kinds) == {(0, file_format.upper())} | (deletes if "merge" in mode else set())
