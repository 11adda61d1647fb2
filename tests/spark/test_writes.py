"""Tables that Freshet writes, as Iceberg's Java library reads them, and writes beside it."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date, timedelta

import pytest

from devkit.lake import write_parquet
from devkit.oracle import assert_same_rows
from tests.encoding_cases import CASES, encoding_rows

pytestmark = pytest.mark.long

COLUMNS = "id BIGINT NOT NULL, day DATE NOT NULL, shop STRING, amount INT"
FIRST_DAY = date(2026, 5, 1)
MERGE_ON_READ = ", ".join(
    f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("delete", "update", "merge")
)
serial = itertools.count()


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, date):
        return f"DATE '{value}'"
    return repr(value)


def values(rows):
    return ", ".join(f"({', '.join(map(literal, row))})" for row in rows)


class Sales:
    """Changes a table, keeps the rows that it must have, and checks both engines after each."""

    def __init__(self, freshet, spark, name, model="DUPLICATE"):
        self.freshet = freshet
        self.spark = spark
        self.name = name
        self.spark_name = name if name.startswith("lake.") else f"freshet.{name}"
        self.model = model
        self.random = random.Random(name)
        self.rows = []

    def run(self, statement, engine=None):
        (engine or self.freshet).sql(statement)
        self.check(statement)

    def check(self, step):
        query = "SELECT id, day, shop, amount FROM "
        assert_same_rows(self.freshet.sql(query + self.name), self.rows, f"after {step}")
        assert_same_rows(self.spark.sql(query + self.spark_name), self.rows, f"Spark after {step}")
        # Java skips files by the partitions and bounds that Freshet recorded.
        day = FIRST_DAY + timedelta(1)
        assert_same_rows(
            self.spark.sql(f"{query}{self.spark_name} WHERE day = DATE '{day}' AND id >= 10"),
            [row for row in self.rows if row[1] == day and row[0] >= 10],
            f"Spark's pruning after {step}",
        )

    def make(self, ids):
        shops = [None, "Århus", "a shop with a rather long name", "b"]
        return [
            (i, FIRST_DAY + timedelta(i % 3), self.random.choice(shops), self.random.randrange(99))
            for i in ids
        ]

    def store(self, rows):
        if self.model == "DUPLICATE":
            self.rows += rows
            return
        stored = {row[0]: row for row in self.rows}
        for row in rows:
            summed = stored[row[0]][3] if self.model == "AGGREGATE" and row[0] in stored else 0
            stored[row[0]] = (*row[:3], row[3] + summed)
        self.rows = list(stored.values())

    def insert(self, engine=None):
        rows = self.make(self.random.sample(range(60), 30))
        self.store(rows)
        self.run(f"INSERT INTO {self.name} VALUES {values(rows)}", engine)

    def delete(self, engine=None):
        ids = tuple(self.random.sample(range(60), 8))
        self.rows = [row for row in self.rows if row[0] not in ids]
        self.run(f"DELETE FROM {self.name} WHERE id IN {ids}", engine)

    def update(self, engine=None):
        self.rows = [(*row[:3], row[3] + 1) if row[0] % 4 == 1 else row for row in self.rows]
        self.run(f"UPDATE {self.name} SET amount = amount + 1 WHERE id % 4 = 1", engine)

    def merge(self):
        rows = {row[0]: row for row in self.make(self.random.sample(range(90), 10))}
        ids = {row[0] for row in self.rows}
        self.rows = [(*row[:3], rows.get(row[0], row)[3]) for row in self.rows]
        self.rows += [row for i, row in rows.items() if i not in ids]
        source = " UNION ALL ".join(
            "SELECT {} AS id, {} AS day, {} AS shop, {} AS amount".format(*map(literal, row))
            for row in rows.values()
        )
        self.run(
            f"MERGE INTO {self.name} t USING ({source}) s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET amount = s.amount "
            "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.day, s.shop, s.amount)"
        )

    def overwrite(self):
        self.rows = self.make(range(0, 40))
        self.run(
            f"INSERT /*+ SET_VAR(dynamic_overwrite = false) */ OVERWRITE {self.name} "
            f"VALUES {values(self.rows)}"
        )

    def maintain(self):
        for procedure in ("rewrite_manifests()", "rewrite_data_files()", "expire_snapshots()"):
            self.run(f"ALTER TABLE {self.name} EXECUTE {procedure}")

    def truncate(self):
        self.rows = []
        self.run(f"TRUNCATE TABLE {self.name}")

    def write_in_every_way(self):
        steps = [self.insert, self.insert, self.delete, self.delete]
        if self.model in ("DUPLICATE", "PRIMARY"):
            steps += [self.update, self.merge]
        for step in [*steps, self.maintain, self.overwrite, self.delete, self.truncate]:
            step()


@pytest.fixture(scope="module", autouse=True)
def databases(freshet):
    freshet.sql("CREATE DATABASE IF NOT EXISTS own")
    freshet.sql("CREATE DATABASE IF NOT EXISTS lake.written")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("model", "partitions"),
    [
        ("DUPLICATE", "PARTITION BY (day, shop)"),
        (
            "DUPLICATE",
            "PARTITION BY LIST (day) (PARTITION a VALUES IN ('2026-05-01'), "
            "PARTITION b VALUES IN ('2026-05-02', '2026-05-03'))",
        ),
        ("PRIMARY", ""),
        ("PRIMARY", "PARTITION BY date_trunc('day', day)"),
        (
            "UNIQUE",
            "PARTITION BY RANGE (day) "
            "(START ('2026-05-01') END ('2026-05-04') EVERY (INTERVAL 1 DAY))",
        ),
        ("AGGREGATE", "PARTITION BY date_trunc('month', day)"),
    ],
)
def test_spark_reads_a_native_table_after_every_write(freshet, spark, model, partitions, version):
    name = f"own.t{next(serial)}"
    columns = COLUMNS
    if model == "AGGREGATE":
        columns = columns.replace("STRING", "STRING REPLACE") + " SUM"
    freshet.sql(
        f"CREATE TABLE {name} ({columns}) {model} KEY (id, day) {partitions} "
        f'PROPERTIES ("format-version" = "{version}")'
    )
    Sales(freshet, spark, name, model).write_in_every_way()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "partitions", ["", "PARTITION BY day(day), bucket(id, 2), truncate(shop, 1)"]
)
def test_spark_reads_an_external_table_after_every_write(freshet, spark, partitions, version):
    name = f"lake.written.t{next(serial)}"
    freshet.sql(
        f'CREATE TABLE {name} ({COLUMNS}) {partitions} PROPERTIES ("format-version" = "{version}")'
    )
    Sales(freshet, spark, name).write_in_every_way()


def create_in_spark(freshet, spark, version):
    name = f"lake.written.t{next(serial)}"
    spark.sql(
        f"CREATE TABLE {name} ({COLUMNS}) USING iceberg PARTITIONED BY (day) "
        f"TBLPROPERTIES ('format-version' = '{version}'"
        + (f", {MERGE_ON_READ})" if version > 1 else ")")
    )
    return Sales(freshet, spark, name)


@pytest.mark.parametrize("version", [2, 3])
def test_both_engines_take_turns_on_sparks_table(freshet, spark, version):
    sales = create_in_spark(freshet, spark, version)
    name = sales.name
    sales.insert(spark)
    tagged = list(sales.rows)
    spark.sql(f"ALTER TABLE {name} CREATE TAG first")
    spark.sql(f"ALTER TABLE {name} WRITE ORDERED BY shop")
    spark.sql(f"CALL lake.system.compute_table_stats('{name.removeprefix('lake.')}')")
    for change in ("ADD PARTITION FIELD bucket(2, id)", "DROP PARTITION FIELD day"):
        spark.sql(f"ALTER TABLE {name} {change}")
        for step in (sales.delete, sales.insert, sales.update):
            step(freshet)
            step(spark)
    sales.run(f"ALTER TABLE {name} ADD PARTITION COLUMN truncate(shop, 2)")
    sales.merge()
    sales.run(f"CALL lake.system.rewrite_data_files('{name.removeprefix('lake.')}')", spark)
    sales.delete()
    assert_same_rows(spark.sql(f"SELECT * FROM {name} VERSION AS OF 'first'"), tagged)
    assert spark.sql(f"SHOW TBLPROPERTIES {name} ('sort-order')")[0][1].startswith("shop ASC")
    for suffix in ("files", "entries", "manifests", "partitions", "position_deletes"):
        assert spark.sql(f"SELECT to_json(struct(*)) FROM {name}.{suffix}")


def test_a_table_of_version_1_is_upgraded_and_its_rows_keep_their_ids(freshet, spark):
    sales = create_in_spark(freshet, spark, 1)
    sales.insert(spark)
    sales.insert()
    sales.run(f"ALTER TABLE {sales.name} ADD PARTITION COLUMN bucket(id, 2)")
    sales.run(f"ALTER TABLE {sales.name} DROP PARTITION COLUMN day")
    sales.overwrite()
    sales.insert(spark)
    sales.run(f'ALTER TABLE {sales.name} SET ("format-version" = "2")')
    sales.delete()
    sales.run(f'ALTER TABLE {sales.name} SET ("format-version" = "3")')
    sales.delete()

    def lineage():
        rows = spark.sql(f"SELECT _row_id, id, amount FROM {sales.name}")
        assert len({row[0] for row in rows} - {None}) == len(sales.rows)
        return set(rows)

    before = lineage()
    sales.insert()
    sales.insert(spark)
    sales.run(f"ALTER TABLE {sales.name} EXECUTE rewrite_manifests()")
    assert before < lineage()


@pytest.mark.parametrize("name", ["own.altered", "lake.written.altered"])
def test_spark_follows_changes_of_the_schema(freshet, spark, name):
    freshet.sql(f"CREATE TABLE {name} (id BIGINT NOT NULL, a INT, b STRING, c ARRAY<INT>)")
    freshet.sql(f"INSERT INTO {name} VALUES (1, 2, 'x', [3])")
    for change in (
        "RENAME COLUMN a TO wide",
        "MODIFY COLUMN wide BIGINT",
        "DROP COLUMN b",
        "ADD COLUMN b DECIMAL(9, 2) AFTER id",
    ):
        freshet.sql(f"ALTER TABLE {name} {change}")
    freshet.sql(f"INSERT INTO {name} VALUES (4, 5, 6000000000, NULL)")
    rows = spark.sql(f"SELECT * FROM {Sales(freshet, spark, name).spark_name} ORDER BY id")
    assert rows == [(1, None, 2, [3]), (4, 5, 6_000_000_000, None)]


@pytest.mark.parametrize("version", [2, 3])
def test_both_engines_write_at_once(freshet, spark, version):
    sales = create_in_spark(freshet, spark, version)
    spark.sql(f"ALTER TABLE {sales.name} SET TBLPROPERTIES ('commit.retry.num-retries' = '30')")
    batches = [sales.make(range(first, first + 6)) for first in range(0, 600, 6)]
    sparks, freshets = batches[:15], batches[15:]

    def write_in_spark():
        for rows in sparks:
            spark.sql(f"INSERT INTO {sales.name} VALUES {values(rows)}")

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_in_spark)
        for rows in freshets:
            freshet.sql(f"INSERT INTO {sales.name} VALUES {values(rows)}")
            freshet.sql(f"DELETE FROM {sales.name} WHERE id = {rows[0][0]}")
            sales.store(rows[1:])
            # Without a pause Spark, whose commits are slower, would lose every race.
            if wait([writing], timeout=0.3).done:
                break
        writing.result()
    for rows in sparks:
        sales.store(rows)
    sales.check("both wrote")
    by_spark = "summary['engine-name'] <=> 'spark'"
    history = spark.sql(f"SELECT {by_spark} FROM {sales.name}.snapshots ORDER BY committed_at")
    assert len(list(itertools.groupby(history))) > 4, "the engines' commits did not interleave"


def test_spark_reads_every_encoding(freshet, spark, tmp_path):
    path = tmp_path / "rows.parquet"
    write_parquet(encoding_rows(), path)
    name = f"own.t{next(serial)}"
    freshet.sql(
        f"""CREATE TABLE {name} AS SELECT * FROM FILES("path" = "{path}", "format" = "parquet")"""
    )
    # Iceberg reads in vectors only if no column is nested.
    nested = ["id", "tags", "point"]
    for names in ([column for column in CASES if column not in nested[1:]], nested):
        listed = ", ".join(f"`{column}`" for column in names)
        query = f"SELECT count(*), bit_xor(xxhash64({listed})) FROM "
        assert spark.sql(f"{query}freshet.{name}") == spark.sql(f"{query}parquet.`{path}`")
