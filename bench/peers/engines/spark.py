"""Spark, keeping each result in an Iceberg table by MERGE, with position deletes.

A first build takes it minutes, so its tables start from files that DuckDB wrote.
"""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from os.path import commonpath
from pathlib import Path

from bench import gold, measure
from bench.peers.engines import tpch_deltas
from bench.peers.engines.process import Driver
from bench.peers.engines.script import (
    Script,
    Statements,
    each_change,
    history_files,
    keep,
    result_folder,
    seed,
)
from bench.peers.job import Job, Kept, Unable
from devkit import ad_events
from devkit.jvm import JAVA_HOME
from devkit.server import HOST, ROOT

HOME = ROOT / ".deps/spark"
COPY_SECONDS = 300

_NOTE = "its files are not synced"


def run(job: Job) -> dict[str, Kept | Unable]:
    subprocess.run([ROOT / "tests/spark/install.sh"], check=True)
    environment = {
        "JAVA_HOME": str(JAVA_HOME),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    driver = Driver(HOME / "env/bin/python", "run_spark", _settings(job.scratch), environment)
    return keep(job, driver, scripts(job))


def scripts(job: Job) -> dict[str, Script]:
    """Makes their seeds too, which include those of the other peers."""
    writers = {"rollup": _rollup, "bitmaps": _bitmaps, "gold": _gold, "copy": _copy}
    return _tpch(job) if job.workload == "tpch" else {job.workload: writers[job.workload](job)}


def _settings(folder: Path) -> dict[str, str]:
    [jar] = HOME.glob("jars/iceberg-spark-runtime-*.jar")
    tables = {
        "write.merge.mode": "merge-on-read",
        "write.merge.distribution-mode": "none",
        "write.parquet.compression-level": "1",
        "write.parquet.row-group-size-bytes": str(32 << 20),
    }
    return {
        "spark.master": f"local[{measure.THREADS}]",
        "spark.driver.memory": f"{measure.MEMORY_LIMIT_BYTES >> 20}m",
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.driver.extraClassPath": str(jar),
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(folder / "spill"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(4 * measure.THREADS),
        "spark.sql.join.preferSortMergeJoin": "false",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": str(folder / "lake"),
        **{f"spark.sql.catalog.lake.table-default.{key}": value for key, value in tables.items()},
    }


def _read(files: Sequence[str | Path]) -> str:
    if len(files) == 1:
        return f"parquet.`{files[0]}`"
    folder = commonpath(files)
    return (
        f"parquet.`{folder}/{{{','.join(str(Path(path).relative_to(folder)) for path in files)}}}`"
    )


def _export(query: str, folder: Path) -> list[str]:
    return [f"INSERT OVERWRITE DIRECTORY '{folder}' USING parquet {query}"]


def _seeded(seeds: Mapping[str, Path], rehearsal: Statements) -> list[str]:
    """Makes the tables. The rehearsal runs on small twins of them, so that Java has compiled it."""

    def create(rows: int) -> list[str]:
        return [
            f"CREATE TABLE {table} USING iceberg AS SELECT * FROM {_read([path])} LIMIT {rows}"
            for table, path in seeds.items()
        ]

    def use(database: str) -> list[str]:
        return [f"CREATE DATABASE IF NOT EXISTS lake.{database}", f"USE lake.{database}"]

    adopt = [
        f"CALL lake.system.add_files('kept.{table}', '`parquet`.`{path}`')"
        for table, path in seeds.items()
    ]
    twins = [*use("twins"), *create(100_000), *rehearsal] if rehearsal else []
    return [*twins, *use("kept"), *create(0), *adopt]


def _merging(
    job: Job, seeds: Mapping[str, str], refresh: Callable[[Sequence[str]], Statements], result: str
) -> Script:
    refreshes = each_change(job, refresh)
    setup = _seeded({table: seed(job, query) for table, query in seeds.items()}, refreshes[-1])
    return Script(setup, [], refreshes, _export(result, result_folder(job)), note=_NOTE)


def _rollup(job: Job) -> Script:
    """A digest stands for the keys, and updates take them from the change: less is shuffled."""
    texts = ", ".join(f"coalesce(CAST({key} AS STRING), '~')" for key in ad_events.KEYS)
    digest = f"unhex(md5(concat_ws('|', {texts}))) AS digest"
    updates = [
        *(f"{key} = s.{key}" for key in ad_events.KEYS),
        *(f"{c} = coalesce(t.{c} + s.{c}, t.{c}, s.{c})" for c in ad_events.SUMS),
    ]

    def refresh(files: Sequence[str]) -> list[str]:
        groups = ad_events.QUERY.replace(f"lake.{ad_events.TABLE}", _read(files))
        return [
            f"""MERGE INTO rollup t
            USING (SELECT /*+ SHUFFLE_HASH */ {digest}, * FROM ({groups})) s ON t.digest = s.digest
            WHEN MATCHED THEN UPDATE SET {", ".join(updates)} WHEN NOT MATCHED THEN INSERT *"""
        ]

    seeds = {"rollup": f"SELECT {digest}, * FROM ({job.views['rollup']})"}
    result = f"SELECT {', '.join(ad_events.KEYS + ad_events.SUMS)} FROM rollup"
    return _merging(job, seeds, refresh, result)


def _bitmaps(job: Job) -> Script:
    """A table of ids, and Spark's bitmaps, each of which holds a bucket of 32,768 ids."""
    devices = """SELECT device, row_number() OVER (ORDER BY device) AS id
        FROM (SELECT DISTINCT device FROM events)"""
    visits = f"""SELECT date_trunc('hour', seen_at) AS seen_at, id
        FROM events JOIN ({devices}) USING (device) ORDER BY ALL"""

    def hourly(rows: str) -> str:
        return f"""SELECT CAST(date_trunc('hour', seen_at) AS TIMESTAMP_NTZ) AS hour,
            bitmap_bucket_number(id) AS bucket, bitmap_construct_agg(bitmap_bit_position(id)) AS ids
            FROM {rows} GROUP BY 1, 2"""

    def refresh(files: Sequence[str]) -> list[str]:
        known = f"""SELECT /*+ BROADCAST(e) */ seen_at, id
            FROM devices JOIN {_read(files)} e USING (device)"""
        return [
            f"""INSERT INTO devices
            SELECT device, (SELECT count(*) FROM devices) + row_number() OVER (ORDER BY device)
            FROM (SELECT DISTINCT device FROM {_read(files)}) ANTI JOIN (
                SELECT /*+ BROADCAST(e) */ device FROM devices SEMI JOIN {_read(files)} e
                USING (device)) USING (device)""",
            f"""MERGE INTO hourly t USING (
                SELECT hour, bucket, bitmap_or_agg(ids) AS ids
                FROM ({hourly(f"({known})")} UNION ALL SELECT * FROM hourly) GROUP BY 1, 2) s
            ON t.hour = s.hour AND t.bucket = s.bucket
            WHEN MATCHED AND t.ids <> s.ids THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
        ]

    refreshes = each_change(job, refresh)
    first = f"CREATE TABLE hourly USING iceberg AS {hourly(_read([seed(job, visits)]))}"
    setup = [*_seeded({"devices": seed(job, devices)}, [f"{first} LIMIT 0", *refreshes[-1]]), first]
    result = "SELECT hour, sum(bitmap_count(ids)) AS devices FROM hourly GROUP BY 1"
    return Script(setup, [], refreshes, _export(result, result_folder(job)), note=_NOTE)


def _gold(job: Job) -> Script:
    def refresh(files: Sequence[str]) -> list[str]:
        return [
            f"""MERGE INTO gold t USING (
                SELECT /*+ SHUFFLE_HASH */ {", ".join(gold.COLUMNS)} FROM (
                    SELECT *, row_number() OVER (PARTITION BY k ORDER BY v DESC) AS place
                    FROM ({gold.CLEAN.format(bronze=_read(files))})) WHERE place = 1) s
            ON t.k = s.k
            WHEN MATCHED AND s.v > t.v THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
        ]

    return _merging(job, {"gold": job.views["gold"]}, refresh, "SELECT * FROM gold")


def _copy(job: Job) -> Script:
    """Iceberg sorts the rows by partition. Batches of the usual 4,096 such rows would not fit."""
    setup = [
        "SET spark.sql.parquet.columnarReaderBatchSize = 64",
        "CREATE DATABASE lake.kept",
        f"""CREATE TABLE lake.kept.target (id BIGINT, part INT, body STRING) USING iceberg
        PARTITIONED BY (part) TBLPROPERTIES ('write.spark.fanout.enabled' = 'false',
            'write.data.path' = '{result_folder(job)}')""",
    ]
    build = [f"INSERT INTO lake.kept.target SELECT * FROM {_read(history_files(job))}"]
    return Script(setup, build, [], [], note=_NOTE, build_seconds=COPY_SECONDS)


def _tpch(job: Job) -> dict[str, Script]:
    def script(delta: tpch_deltas.Delta, is_first: bool) -> Script:
        tables = [
            f"CREATE OR REPLACE TEMPORARY VIEW {table} AS SELECT * FROM {_read(files)}"
            for table, files in delta.fixed_tables(job).items()
        ]
        result = f"CREATE OR REPLACE TABLE {delta.view} USING iceberg AS {delta.result()}"
        store = [result] if delta.is_stored else []
        refreshes = [[delta.merge(delta.change(change, _read)), *store] for change in job.changes]
        setup = [*tables, *_seeded({delta.state: delta.seed}, refreshes[-1] if is_first else [])]
        rows = f"SELECT * FROM {delta.view}" if delta.is_stored else delta.result()
        export = _export(rows, result_folder(job, delta.view))
        return Script(setup, [], refreshes, export, note=tpch_deltas.NOTE)

    return {delta.view: script(delta, not n) for n, delta in enumerate(tpch_deltas.deltas(job))}
