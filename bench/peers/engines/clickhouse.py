"""ClickHouse, through chdb. Materialized views pass each inserted block on to a merging table.

Such a table holds partial rows, which merges in the background and readers (by FINAL) put together.
"""

from collections.abc import Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

from bench import gold, measure
from bench.peers.engines import tpch_deltas
from bench.peers.engines.process import Driver, installed_python
from bench.peers.engines.script import Script, each_change, history_files, keep, result_folder
from bench.peers.job import Job, Kept, Unable
from devkit import ad_events

_LIMIT = measure.MEMORY_LIMIT_BYTES
_CONFIG = f"""<clickhouse>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>
  <max_server_memory_usage>{_LIMIT * 3 // 2}</max_server_memory_usage>
  <memory_worker_use_cgroup>false</memory_worker_use_cgroup>
  <mark_cache_size>{_LIMIT // 16}</mark_cache_size>
  <tmp_path>spill/</tmp_path>
  <background_pool_size>{measure.THREADS}</background_pool_size>
  <background_merges_mutations_concurrency_ratio>1</background_merges_mutations_concurrency_ratio>
  <merge_tree>
    <fsync_after_insert>1</fsync_after_insert>
    <fsync_part_directory>1</fsync_part_directory>
    <number_of_free_entries_in_pool_to_execute_mutation>1</number_of_free_entries_in_pool_to_execute_mutation>
    <number_of_free_entries_in_pool_to_execute_optimize_entire_partition>1</number_of_free_entries_in_pool_to_execute_optimize_entire_partition>
    <number_of_free_entries_in_pool_to_lower_max_size_of_merge>1</number_of_free_entries_in_pool_to_lower_max_size_of_merge>
  </merge_tree>
</clickhouse>"""
_SETTINGS = f"""SET max_threads = {measure.THREADS}, max_insert_threads = {measure.THREADS},
    max_memory_usage = {_LIMIT}, max_bytes_before_external_group_by = {_LIMIT // 3},
    max_bytes_before_external_sort = {_LIMIT // 3}, min_insert_block_size_bytes = {_LIMIT // 16},
    max_bytes_ratio_before_external_sort = 0, parallel_view_processing = 1,
    input_format_parquet_memory_high_watermark = {_LIMIT // 8},
    storage_file_read_method = 'pread', schema_inference_make_columns_nullable = 0,
    use_hive_partitioning = 0, output_format_parquet_compression_method = 'lz4',
    output_format_parquet_row_group_size_bytes = {_LIMIT // 32}"""

_QUIET = ["SYSTEM STOP MERGES"]  # So that none slows the refreshes.
_NOTE = (
    "it stores partial rows, which each reader must put together: exporting them takes "
    "{export:.2f} s, which is not counted, nor are merges in the background"
)

_LOW = "LowCardinality(String)"
_EVENT_TYPES = {
    "event_date": "Date",
    "player_key": "String",
    "depth": "Int32",
    "cohort": "Int32",
    "consent": "Nullable(Int32)",
    "line_item": "Int64",
    "pixels": "LowCardinality(Nullable(String))",
    "slot_code": "String",
    "slot_title": "String",
}
_SUM_TYPES = {"fills": "Int64", "requests": "Int64", "completions": "Nullable(Int64)"}


def run(job: Job) -> dict[str, Kept | Unable]:
    writers = {"rollup": _rollup, "bitmaps": _bitmaps, "gold": _gold, "copy": _copy}
    scripts = _tpch(job) if job.workload == "tpch" else {job.workload: writers[job.workload](job)}
    return keep(job, Driver(installed_python("clickhouse"), "run_clickhouse", _CONFIG), scripts)


def _read(files: Sequence[str], columns: str = "") -> str:
    pattern = files[0]
    if len(files) > 1:
        folder = commonpath(files)
        pattern = f"{folder}/{{{','.join(str(Path(path).relative_to(folder)) for path in files)}}}"
    return f"file('{pattern}', Parquet, '{columns or 'auto'}')"


def _export(query: str, folder: Path) -> list[str]:
    return [f"INSERT INTO FUNCTION file('{folder}/rows.parquet', Parquet) {query}"]


def _through_view(job: Job, columns: str, target: str, query: str, result: str) -> Script:
    """The source is a table that keeps no rows, as the lake has them."""
    setup = [
        _SETTINGS,
        f"CREATE TABLE source ({columns}) ENGINE = Null",
        f"CREATE TABLE target {target}",
        f"CREATE MATERIALIZED VIEW feed TO target AS {query}",
    ]

    def insert(files: Sequence[str]) -> list[str]:
        return [f"INSERT INTO source SELECT * FROM {_read(files, columns)}"]

    lenient = "SET max_block_size = 8192, max_memory_usage = 0"
    export = [lenient, *_export(result, result_folder(job))]
    return Script(
        setup, insert(history_files(job)), each_change(job, insert), export, _QUIET, _NOTE
    )


def _rollup(job: Job) -> Script:
    """The table sums the rows of a block as it sorts them, so the view need not group them."""
    keys = ", ".join(f"{key} {_EVENT_TYPES.get(key, _LOW)}" for key in ad_events.KEYS)
    values = ", ".join(f"{name} {kind}" for name, kind in _SUM_TYPES.items())
    sums = ", ".join(f"{c} SimpleAggregateFunction(sum, {kind})" for c, kind in _SUM_TYPES.items())
    target = f"""({keys}, {sums}) ENGINE = AggregatingMergeTree
        PARTITION BY (event_date, event_hour) PRIMARY KEY ({", ".join(ad_events.KEYS[:3])})
        ORDER BY ({", ".join(ad_events.KEYS)}) SETTINGS allow_nullable_key = 1"""
    query = "SELECT * FROM source WHERE event_date >= '2026-01-01'"
    result = "SELECT * REPLACE (toDate32(event_date) AS event_date) FROM target FINAL"
    return _through_view(job, f"{keys}, {values}", target, query, result)


def _bitmaps(job: Job) -> Script:
    """The ids are in a Join table, which is a hash table in memory and a log on disk."""
    columns = "device String, seen_at DateTime64(6)"
    script = _through_view(
        job,
        columns,
        """(hour DateTime, ids AggregateFunction(groupBitmap, UInt32))
        ENGINE = AggregatingMergeTree ORDER BY hour""",
        """SELECT toStartOfHour(seen_at) AS hour,
        groupBitmapState(joinGet(devices, 'id', device)) AS ids FROM source GROUP BY hour""",
        """SELECT formatDateTime(hour, '%F %T') AS hour, groupBitmapMerge(ids) AS devices
        FROM target GROUP BY hour""",
    )

    def insert(
        files: Sequence[str], is_new: str = "joinGet(devices, 'id', device) = 0"
    ) -> list[str]:
        return [
            f"""INSERT INTO devices
            SELECT device, (SELECT count() FROM devices) + rowNumberInAllBlocks() + 1
            FROM (SELECT DISTINCT device FROM {_read(files, columns)} WHERE {is_new})""",
            f"INSERT INTO source SELECT * FROM {_read(files, columns)}",
        ]

    devices = "CREATE TABLE devices (device String, id UInt32) ENGINE = Join(ANY, LEFT, device)"
    return replace(
        script,
        setup=[devices, *script.setup],
        # Several blocks cannot be added to the ids while they are read, and there are none yet.
        build=insert(history_files(job), "true"),
        refreshes=each_change(job, insert),
        note=f"the ids are not synced; {script.note}",
    )


def _gold(job: Job) -> Script:
    columns = f"""k String, v Int64, customer Int64, status {_LOW}, amount Decimal(12, 2),
        changed_at DateTime64(6), city {_LOW}, note String"""
    target = f"({columns}) ENGINE = ReplacingMergeTree(v) ORDER BY k"
    result = "SELECT * REPLACE (toString(changed_at) AS changed_at) FROM target FINAL"
    return _through_view(job, columns, target, gold.CLEAN.format(bronze="source"), result)


def _copy(job: Job) -> Script:
    columns = "id Int64, part Int32, body String"
    setup = [
        _SETTINGS,
        """SET max_partitions_per_insert_block = 0, max_block_size = 256,
        input_format_parquet_max_block_size = 256""",
        f"""CREATE TABLE target ({columns} CODEC(ZSTD(1)))
        ENGINE = MergeTree PARTITION BY part ORDER BY ()""",
    ]
    build = [f"INSERT INTO target SELECT * FROM {_read(history_files(job), columns)} ORDER BY part"]
    return Script(setup, build, [], _export("SELECT * FROM target", result_folder(job)))


def _tpch(job: Job) -> dict[str, Script]:
    """A view sees only inserts, into one of its tables. So a refresh inserts the sums itself."""

    def script(delta: tpch_deltas.Delta) -> Script:
        tables = [
            f"""CREATE TABLE IF NOT EXISTS {table} ENGINE = MergeTree ORDER BY ()
            AS SELECT * FROM {_read(files)}"""
            for table, files in delta.fixed_tables(job).items()
        ]
        state = f"""CREATE TABLE {delta.state} ENGINE = SummingMergeTree
            ORDER BY ({", ".join(delta.keys)}) AS SELECT * FROM {_read([str(delta.seed)])}"""
        kind = f"TABLE {delta.view} ORDER BY ()" if delta.is_stored else f"VIEW {delta.view}"
        result = f"CREATE OR REPLACE {kind} AS {delta.result('FINAL')}"
        store = [result] if delta.is_stored else []
        refreshes = [
            [f"INSERT INTO {delta.state} {delta.change(change, _read)}", *store]
            for change in job.changes
        ]
        setup = [_SETTINGS, *tables, state, result]
        export = _export(f"SELECT * FROM {delta.view}", result_folder(job, delta.view))
        return Script(setup, [], refreshes, export, _QUIET, tpch_deltas.NOTE)

    return {delta.view: script(delta) for delta in tpch_deltas.deltas(job)}
