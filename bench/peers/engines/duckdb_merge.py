"""DuckDB, keeping each result in a table of its own database file by MERGE."""

import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

from bench import gold, measure
from bench.peers.engines import tpch_deltas
from bench.peers.engines.process import Driver
from bench.peers.engines.script import Script, each_change, history_files, keep, result_folder
from bench.peers.job import Job, Kept, Unable
from bench.peers.source import read
from bench.rollup import PARQUET_OPTIONS
from devkit import ad_events

COPY_BUCKETS = 32

# A refresh then syncs only the log. Scattered updates would soon pass the usual threshold.
_CHECKPOINT = ["CHECKPOINT", "SET checkpoint_threshold = '1TB'"]
_NOTE = "a checkpoint after the last refresh takes {settle:.2f} s, which is not counted"


def run(job: Job) -> dict[str, Kept | Unable]:
    config = {
        "threads": measure.THREADS,
        "memory_limit": measure.DUCKDB_MEMORY_LIMIT,
        "preserve_insertion_order": False,
        "temp_directory": "spill",
        "storage_compatibility_version": "latest",
        "autoinstall_known_extensions": False,
    }
    writers = {"rollup": _rollup, "bitmaps": _bitmaps, "gold": _gold, "copy": _copy}
    scripts = _tpch(job) if job.workload == "tpch" else {job.workload: writers[job.workload](job)}
    return keep(job, Driver(Path(sys.executable), "run_duckdb", config), scripts)


def _export(query: str, folder: Path) -> list[str]:
    return [f"COPY ({query}) TO '{folder}/rows.parquet'"]


def _rollup(job: Job) -> Script:
    """Two hashes stand for the 24 keys, so that a refresh reads five columns of the table."""
    hashes = (
        f"hash({', '.join(ad_events.KEYS)}) AS hi, hash({', '.join(ad_events.KEYS[::-1])}) AS lo"
    )
    sums = ", ".join(f"{c} = coalesce(t.{c} + s.{c}, t.{c}, s.{c})" for c in ad_events.SUMS)

    def groups(files: Sequence[str]) -> str:
        return f"SELECT {hashes}, * FROM ({ad_events.duckdb_query(read(files))})"

    def refresh(files: Sequence[str]) -> list[str]:
        return [
            f"""MERGE INTO rollup t USING ({groups(files)}) s USING (hi, lo)
            WHEN MATCHED THEN UPDATE SET {sums} WHEN NOT MATCHED THEN INSERT"""
        ]

    build = [f"CREATE TABLE rollup AS {groups(history_files(job))}"]
    export = _export("SELECT * EXCLUDE (hi, lo) FROM rollup", result_folder(job))
    return Script([], build, each_change(job, refresh), export, _CHECKPOINT, _NOTE)


def _bitmaps(job: Job) -> Script:
    """A table of ids, and a string of bits for each hour, with room for a quarter more devices."""

    def hourly(rows: str) -> str:
        return f"""SELECT date_trunc('hour', seen_at) AS hour,
            bitstring_agg(id, 1, getvariable('most_ids')) AS ids FROM {rows} GROUP BY 1"""

    def refresh(files: Sequence[str]) -> list[str]:
        return [
            "BEGIN",
            f"CREATE TEMP TABLE batch AS FROM {read(files)} LEFT JOIN devices USING (device)",
            """UPDATE batch SET id = new.id FROM (
                SELECT device, (SELECT count(*) FROM devices) + row_number() OVER () AS id
                FROM (SELECT DISTINCT device FROM batch WHERE id IS NULL)) new
            WHERE batch.device = new.device""",
            """INSERT INTO devices SELECT DISTINCT device, id FROM batch
            WHERE id > (SELECT count(*) FROM devices)""",
            f"""MERGE INTO hourly t USING ({hourly("batch")}) s USING (hour)
            WHEN MATCHED THEN UPDATE SET ids = t.ids | s.ids WHEN NOT MATCHED THEN INSERT""",
            "DROP TABLE batch",
            "COMMIT",
        ]

    events = read(history_files(job))
    build = [
        f"""CREATE TABLE devices AS
        SELECT device, row_number() OVER () AS id FROM (SELECT DISTINCT device FROM {events})""",
        "SET VARIABLE most_ids = (SELECT count(*) * 5 // 4 + 1000 FROM devices)",
        f"CREATE TABLE hourly AS {hourly(f'{events} JOIN devices USING (device)')}",
    ]
    export = _export("SELECT hour, bit_count(ids) AS devices FROM hourly", result_folder(job))
    return Script([], build, each_change(job, refresh), export, _CHECKPOINT, _NOTE)


def _gold(job: Job) -> Script:
    """It deletes and inserts: after a MERGE that updates, the commit rewrites the whole table."""

    def latest(files: Sequence[str]) -> str:
        return gold.duckdb_query(gold.CLEAN.format(bronze=read(files)))

    def refresh(files: Sequence[str]) -> list[str]:
        return [
            "BEGIN",
            f"""CREATE TEMP TABLE newer AS SELECT s.*, t.rowid AS old
            FROM ({latest(files)}) s LEFT JOIN gold t USING (k) WHERE t.v IS NULL OR s.v > t.v""",
            "DELETE FROM gold WHERE rowid IN (SELECT old FROM newer)",
            "INSERT INTO gold SELECT * EXCLUDE (old) FROM newer",
            "DROP TABLE newer",
            "COMMIT",
        ]

    build = [f"CREATE TABLE gold AS {latest(history_files(job))}"]
    export = _export("FROM gold", result_folder(job))
    return Script([], build, each_change(job, refresh), export, _CHECKPOINT, _NOTE)


def _copy(job: Job) -> Script:
    """One pass into 500 partitions runs out of memory, so the rows go through a few buckets."""
    build = [
        f"""COPY (SELECT *, part % {COPY_BUCKETS} AS bucket FROM {read(history_files(job))})
        TO 'spill/buckets' (FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false,
            PARTITION_BY bucket, ROW_GROUP_SIZE_BYTES '4MB')""",
        *(
            f"""COPY (FROM {read([f"spill/buckets/bucket={bucket}/*"])}) TO '{result_folder(job)}'
            ({PARQUET_OPTIONS}, PARTITION_BY part, WRITE_PARTITION_COLUMNS true, APPEND)"""
            for bucket in _buckets(job)
        ),
    ]
    setup = ["SET partitioned_write_flush_threshold = 1"]
    note = "plain Parquet files, with no commit and no sync"
    return Script(setup, build, [], [], note=note, is_durable=False)


def _buckets(job: Job) -> list[int]:
    """Those that get any rows."""
    query = f"SELECT DISTINCT part % {COPY_BUCKETS} FROM {read(history_files(job))}"
    with duckdb.connect() as connection:
        return [bucket for (bucket,) in connection.execute(query).fetchall()]


def _tpch(job: Job) -> dict[str, Script]:
    def script(delta: tpch_deltas.Delta) -> Script:
        tables = [
            f"CREATE TABLE IF NOT EXISTS {table} AS FROM {read(files)}"
            for table, files in delta.fixed_tables(job).items()
        ]
        kind = "TABLE" if delta.is_stored else "VIEW"
        result = f"CREATE OR REPLACE {kind} {delta.view} AS {delta.result()}"
        setup = [*tables, f"CREATE TABLE {delta.state} AS FROM '{delta.seed}'", result]
        store = [result] if delta.is_stored else []
        refreshes = [
            ["BEGIN", delta.merge(delta.change(change, read)), *store, "COMMIT"]
            for change in job.changes
        ]
        export = _export(f"FROM {delta.view}", result_folder(job, delta.view))
        return Script(setup, [], refreshes, export, _CHECKPOINT, tpch_deltas.NOTE)

    return {delta.view: script(delta) for delta in tpch_deltas.deltas(job)}
