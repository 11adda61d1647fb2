"""Device bitmaps: one view that gives each device an id, and keeps a bitmap of them per hour."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from pyiceberg.table import StaticTable

from bench import measure
from bench.measure import Measurement
from bench.report import Options, Report, Target, mebibytes, speedup
from bench.trial import ViewTrial
from devkit.lake import Lake, Row, live_files, local_path

HOURS = 24
FULL_HOUR_ROWS = 833_334
FULL_DEVICES = 2_000_000
FULL_BATCH_ROWS = 200_000
FULL_BATCHES = 10
FIRST_BATCH_ROW = 100_000_000

RECOUNT = "DuckDB, each touched hour"
FIRST_BUILD = "Freshet, first build"
REFRESH = "Freshet, refresh"
COUNT_ALL = "DuckDB, all hours"
QUERY = "Freshet, all hours"

TABLE = "web.events"
VIEW = "stats.hourly"
CREATE_DICTIONARY = """CREATE TABLE stats.devices (device STRING NOT NULL,
    id BIGINT NOT NULL AUTO_INCREMENT) PRIMARY KEY (device)"""
CREATE_VIEW = f"""CREATE MATERIALIZED VIEW {VIEW} REFRESH DEFERRED MANUAL
    AS SELECT date_trunc('hour', seen_at) AS hour,
              bitmap_union(to_bitmap(dict_encode('stats.devices', device))) AS devices
       FROM lake.{TABLE} GROUP BY 1"""
ALL_HOURS = f"SELECT bitmap_union_count(devices) FROM {VIEW}"

# Different letters give independent random numbers. Of a batch, 5% are new devices, and 5% are late
# events that fall in all hours.
EVENTS = """
CREATE MACRO roll(i, letter, n) AS (hash(i || letter) % n)::BIGINT;
CREATE MACRO device_name(n) AS md5(n::VARCHAR)::UUID::VARCHAR;
CREATE MACRO in_hour(h, i) AS TIMESTAMP '2026-05-04' + to_hours(h) + to_seconds(roll(i, 'b', 3600));
CREATE MACRO device_hour(h, size, devices) AS TABLE
SELECT device_name(roll(i, 'a', devices)) AS device, in_hour(h, i) AS seen_at
FROM range(h * size, (h + 1) * size) t(i);
CREATE MACRO device_batch(first_row, size, devices) AS TABLE
SELECT device_name(if(roll(i, 'g', 20) = 0, i, roll(i, 'h', devices))) AS device,
       in_hour(if(roll(i, 'e', 20) = 0, roll(i, 'f', 24), 23), i) AS seen_at
FROM range(first_row, first_row + size) t(i)"""


@dataclass(frozen=True)
class Size:
    hour_rows: int
    batches: int

    @property
    def devices(self) -> int:
        return FULL_DEVICES * self.hour_rows // FULL_HOUR_ROWS

    @property
    def batch_rows(self) -> int:
        return max(FULL_BATCH_ROWS * self.hour_rows // FULL_HOUR_ROWS, 1)


class Trial(ViewTrial):
    def refresh(self, name: str, strategy: str) -> None:
        self.note(name, self.measure_refresh(VIEW, name, strategy)[1])

    def baseline(self, name: str, columns: str, queries: list[str]) -> list[Row]:
        """Times the queries, one after another, and gives all their rows."""
        result = self.scratch / "result.parquet"
        statements = [f"INSERT INTO result {query}" for query in queries]
        script = "; ".join([*statements, f"COPY result TO '{result}'"])
        setup = f"CREATE TABLE result ({columns})"
        self.note(name, measure.measure_baseline(script, self.scratch / "baseline-spill", setup))
        with duckdb.connect() as connection:
            return connection.execute(f"FROM '{result}'").fetchall()

    def check(self, query: str, expected: list[Row]) -> None:
        if (found := sorted(self.server.sql(query))) != sorted(expected):
            self.wrong.append(f"wrong rows from {query}: {found}, not {sorted(expected)}")


def run(options: Options) -> Report:
    size = Size(options.rows or FULL_HOUR_ROWS, options.commits or FULL_BATCHES)
    versions = source_versions(options.folder, size)
    with (
        TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch,
        measure.limited_server(Path(scratch)) as server,
    ):
        trial = Trial(server, Path(scratch))
        keep_view(trial, versions)
        compare(trial, versions[-1], options.runs)

    title = (
        f"Device bitmaps: {HOURS} hours of {size.hour_rows:,} events from {size.devices:,} "
        f"devices, then {size.batches} batches of {size.batch_rows:,}, {measure.THREADS} threads, "
        f"memory limit {measure.MEMORY_LIMIT}"
    )
    full_size = size == Size(FULL_HOUR_ROWS, FULL_BATCHES)
    return Report(title, trial.measurements, _targets(trial.measurements), trial.wrong, full_size)


def keep_view(trial: Trial, versions: list[str]) -> None:
    lake = Lake(trial.scratch / "lake")
    lake.point_at(TABLE, versions[0])
    for statement in lake.create_catalog_sql, "CREATE DATABASE stats":
        trial.server.sql(statement)
    trial.server.sql(CREATE_DICTIONARY)
    trial.server.sql(CREATE_VIEW)
    trial.refresh(FIRST_BUILD, "recompute")
    for version in versions[1:]:
        lake.point_at(TABLE, version)
        trial.refresh(REFRESH, "delta")


def compare(trial: Trial, version: str, runs: int) -> None:
    """Late events touch every hour, so the baseline of a refresh counts each of them."""
    hours = _files_by_hour(version)
    each_hour = [
        f"SELECT TIMESTAMP 'epoch' + to_hours({hour}), count(DISTINCT device) FROM {_read(files)}"
        for hour, files in hours.items()
    ]
    all_files = [path for files in hours.values() for path in files]
    all_hours = f"SELECT count(DISTINCT device) FROM {_read(all_files)}"
    for _ in range(runs):
        counts = trial.baseline(RECOUNT, "hour TIMESTAMP, devices BIGINT", each_hour)
        [(total,)] = trial.baseline(COUNT_ALL, "devices BIGINT", [all_hours])
        spill = trial.scratch / "spill"
        trial.note(QUERY, measure.measure_statement(trial.server, ALL_HOURS, spill))
    trial.check(f"SELECT hour, bitmap_count(devices) FROM {VIEW}", counts)
    trial.check(ALL_HOURS, [(total,)])
    trial.check("SELECT count(*), min(id), max(id) FROM stats.devices", [(total, 1, total)])


def _targets(measurements: dict[str, list[Measurement]]) -> list[Target]:
    peak, limit = measurements[QUERY][-1].peak_resident_bytes, measure.MEMORY_LIMIT_BYTES
    return [
        speedup("Speed of the refresh", measurements[REFRESH], measurements[RECOUNT], 5),
        speedup("Speed of counting all hours", measurements[QUERY], measurements[COUNT_ALL], 20),
        Target("Peak resident size", mebibytes(peak), f"at most {mebibytes(limit)}", peak <= limit),
    ]


def source_versions(cache: Path, size: Size) -> list[str]:
    """The source's metadata file before the batches, and after each. It is written once."""
    folder = cache / f"bitmaps-{size.hour_rows}-{size.batches}"
    index = folder / "versions.json"
    if index.exists():
        versions: list[str] = json.loads(index.read_text())
        if versions[-1].startswith(f"file://{folder}/"):  # Iceberg tables cannot be moved.
            return versions
    print(f"Writing {HOURS * size.hour_rows:,} events", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    schema = pa.schema({"device": pa.string(), "seen_at": pa.timestamp("us")})
    table = Lake(folder).create_table(TABLE, schema, partition_by=[("seen_at", "hour")])
    commits = [f"device_hour({hour}, {size.hour_rows}, {size.devices})" for hour in range(HOURS)]
    for batch in range(size.batches):
        first_row = FIRST_BATCH_ROW + batch * size.batch_rows
        commits.append(f"device_batch({first_row}, {size.batch_rows}, {size.devices})")
    versions = []
    with duckdb.connect() as connection:
        connection.execute(EVENTS)
        for rows in commits:
            table.append(connection.execute(f"FROM {rows}").to_arrow_table())
            versions.append(table.metadata_location)
    del versions[: HOURS - 1]
    index.write_text(json.dumps(versions))
    return versions


def _files_by_hour(version: str) -> dict[int, list[str]]:
    """By hours since 1970."""
    hours = defaultdict(list)
    for file in live_files(StaticTable.from_metadata(version)):
        hours[file.partition[0]].append(str(local_path(file.file_path)))
    return hours


def _read(files: list[str]) -> str:
    return f"read_parquet({files}, hive_partitioning = false)"
