"""Runs in Spark's own environment: answers the calls that `spark_session.Spark` sends it."""

import os
import pickle
import sys
import traceback
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from pyspark.sql import SparkSession

ICEBERG_CATALOG = "org.apache.iceberg.spark.SparkCatalog"
EPOCH = datetime.fromtimestamp(0, UTC).replace(tzinfo=None)


class Driver:
    def __init__(self, folder, *jars):
        self.folder = folder
        settings = {
            "spark.master": "local[1]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "1g",
            "spark.driver.extraClassPath": ":".join(jars),
            # These runs are too short to repay the optimizing compiler.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": folder,
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.extensions": (
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
            ),
        }
        self.spark = SparkSession.builder.config(map=settings).getOrCreate()
        self.paimon = self.spark._jvm.org.apache.paimon
        self.paimon_tables = {}
        self.paimon_catalogs = {}

    def sql(self, text):
        return [tuple(row) for row in self.spark.sql(text).collect()]

    def add_catalog(self, name, properties):
        self.spark.conf.set(f"spark.sql.catalog.{name}", ICEBERG_CATALOG)
        for key, value in (properties | {"cache-enabled": "false"}).items():
            self.spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)

    def create_paimon_table(self, warehouse, name, columns, partition_by, primary_key, options):
        """`columns` are triples of a name, a method of Paimon's DataTypes and its arguments."""
        settings = self.paimon.options.Options()
        settings.set("warehouse", warehouse)
        catalogs = self.paimon.catalog
        catalog = catalogs.CatalogFactory.createCatalog(catalogs.CatalogContext.create(settings))
        catalog.createDatabase("db", True)
        schema = self.paimon.schema.Schema.newBuilder()
        for column, kind, arguments in columns:
            schema.column(column, getattr(self.paimon.types.DataTypes, kind)(*arguments))
        schema.partitionKeys(partition_by).primaryKey(primary_key).options(options)
        identifier = catalogs.Identifier.create("db", name)
        catalog.createTable(identifier, schema.build(), False)
        self.paimon_tables[name] = catalog.getTable(identifier)
        self.paimon_catalogs[name] = (catalog, identifier)

    def alter_paimon(self, name, rename, add):
        """Renames one column, given as a pair of names, and adds a string column."""
        change = self.paimon.schema.SchemaChange
        added = change.addColumn(add, self.paimon.types.DataTypes.STRING())
        catalog, identifier = self.paimon_catalogs[name]
        catalog.alterTable(identifier, [change.renameColumn(*rename), added], False)
        self.paimon_tables[name] = catalog.getTable(identifier)

    def write_paimon(self, name, inserts=(), deletes=(), compact=()):
        """One commit. `compact` has a row of each partition to compact fully."""
        # Py4J cannot find the table's own newBatchWriteBuilder.
        builder = self.paimon.table.sink.BatchWriteBuilderImpl(self.paimon_tables[name])
        write = builder.newWrite()
        write.withIOManager(self.paimon.disk.IOManager.create(self.folder))
        for kind, rows in (("INSERT", inserts), ("DELETE", deletes)):
            for row in rows:
                write.write(self._paimon_row(row, kind))
        for row in compact:
            write.compact(write.getPartition(self._paimon_row(row, "INSERT")).copy(), 0, True)
        commit = builder.newCommit()
        commit.commit(write.prepareCommit())
        write.close()
        commit.close()

    def _paimon_row(self, values, kind):
        data = self.paimon.data
        row = data.GenericRow(getattr(self.paimon.types.RowKind, kind), len(values))
        for position, value in enumerate(values):
            if isinstance(value, str):
                value = data.BinaryString.fromString(value)
            elif isinstance(value, Decimal):
                value = data.Decimal.fromUnscaledLong(int(value * 100), 12, 2)
            elif isinstance(value, datetime):
                value = data.Timestamp.fromMicros((value - EPOCH) // timedelta(microseconds=1))
            row.setField(position, value)
        return row


def main():
    # Java inherits the standard output, so the answers move to a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    driver = Driver(*sys.argv[1:])
    while sys.stdin.buffer.peek(1):
        method, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            answer = (getattr(driver, method)(*arguments, **options), None)
        except Exception:
            answer = (None, traceback.format_exc())
        pickle.dump(answer, answers)
        answers.flush()
    driver.spark.stop()


if __name__ == "__main__":
    main()
