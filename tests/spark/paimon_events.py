"""A Paimon table for the tests to write to, which keeps very little history."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

REGIONS = ("north", "south")
COLUMNS = [
    ("id", "INT", ()),
    ("region", "STRING", ()),
    ("shop", "STRING", ()),
    ("price", "DECIMAL", (12, 2)),
    ("seen", "TIMESTAMP", (6,)),
]
RETAINED_SNAPSHOTS = 4


class Events:
    """A Paimon table, and the rows that were written to it."""

    def __init__(self, spark, warehouse, name, file_format, keyed, more_options=()):
        self.spark = spark
        self.short_name = name
        self.keyed = keyed
        self.name = f"paimon.db.{name}"
        self.random = random.Random(name)
        self.rows = {}
        self.next_id = 0
        self.extras = ()
        options = {
            "bucket": "1",
            "file.format": file_format,
            "metadata.iceberg.storage": "hadoop-catalog",
            "snapshot.num-retained.min": "1",
            "snapshot.num-retained.max": str(RETAINED_SNAPSHOTS),
        }
        options.update(more_options)
        if not keyed:
            options["bucket-key"] = "id"
        key = ["id", "region"] if keyed else []
        spark.create_paimon_table(
            f"file://{warehouse}/paimon", name, COLUMNS, ["region"], key, options
        )
        self.totals = (
            "SELECT region, shop, count(*) AS n, sum(price) AS paid, sum(minute(seen)) AS minutes "
            f"FROM {self.name} GROUP BY region, shop"
        )

    def _row(self, key):
        n = self.random.randrange(10_000)
        seen = datetime(2026, 5, 1) + timedelta(microseconds=n * 1_234_567)
        shop = f"shop {n % 4}" if n % 9 else None
        return (key, REGIONS[key % 2], shop, Decimal(n) / 100, seen, *self.extras)

    def write(self, updates=0, deletes=0):
        old = self.random.sample(sorted(self.rows), updates + deletes)
        removed = [self.rows.pop(key) for key in old[:deletes]]
        written = [self._row(k) for k in [*old[deletes:], *range(self.next_id, self.next_id + 12)]]
        self.next_id += 12
        self.rows |= {row[0]: row for row in written}
        self.spark.write_paimon(self.short_name, inserts=written, deletes=removed)

    def alter(self):
        """Renames the column that views sum, and adds one. The next commit publishes that."""
        serial = len(self.extras)
        old = f"price{serial}" if serial else "price"
        self.spark.alter_paimon(self.short_name, (old, f"price{serial + 1}"), f"extra{serial}")
        self.extras += (f"added {serial}",)
        self.rows = {key: (*row, None) for key, row in self.rows.items()}

    def compact(self):
        self.spark.write_paimon(self.short_name, compact=[self._row(0), self._row(1)])

    def expected_totals(self):
        groups = defaultdict(list)
        for _, region, shop, price, seen, *_ in self.rows.values():
            groups[region, shop].append((price, seen.minute))
        return [
            (*key, len(rows), sum(price for price, _ in rows), sum(minute for _, minute in rows))
            for key, rows in groups.items()
        ]
