"""The wide rollup: three sums by 24 columns, over commits of a million events in one hour."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
from pyiceberg.table import StaticTable

from bench import measure
from bench.measure import Measurement
from bench.memory_tracking import tracking_errors, tracking_target
from bench.report import Options, Report, Target, mebibytes, median_spill, speedup
from devkit import ad_events
from devkit.lake import BaseLake, Lake, data_paths
from devkit.oracle import Checksum, checksum_query, checksum_table
from devkit.runs import timed_refresh
from devkit.server import Server

FULL_ROWS = 1_000_000
FULL_COMMITS = 13

# The baseline writes Parquet as Freshet does.
PARQUET_OPTIONS = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false"
RESULT = "rollup.parquet"  # What it writes in its scratch folder.

BASELINE = "DuckDB, recomputing"
FIRST_BUILD = "Freshet, first build"
REFRESH = "Freshet, last commit"
EXPECTED_STRATEGIES = {BASELINE: set(), FIRST_BUILD: {"recompute"}, REFRESH: {"delta"}}


@dataclass(frozen=True)
class Outcome:
    measurement: Measurement
    checksum: Checksum
    strategies: set[str]
    tracking_errors: Sequence[float] = ()


def run(options: Options) -> Report:
    rows, commits = size_of(options)
    versions = source_versions(options)

    ways = {BASELINE: recompute, FIRST_BUILD: _first_build, REFRESH: refresh_last_commit}
    measurements: dict[str, list[Measurement]] = {name: [] for name in ways}
    wrong = []
    errors: list[float] = []
    for number in range(1, options.runs + 1):
        for name, way in ways.items():
            with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
                outcome = way(versions, Path(scratch))
            print(f"Run {number}: {name}: {outcome.measurement.seconds:.2f} s", flush=True)
            measurements[name].append(outcome.measurement)
            errors += outcome.tracking_errors
            if name == BASELINE:
                expected = outcome.checksum
            if outcome.checksum != expected:
                wrong.append(f"wrong rows from {name}: {outcome.checksum}, not {expected}")
            if outcome.strategies != EXPECTED_STRATEGIES[name]:
                wrong.append(f"wrong strategy for {name}: {sorted(outcome.strategies)}")

    title = (
        f"Wide rollup: {commits} commits of {rows:,} rows, {expected.rows:,} groups, "
        f"{measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}"
    )
    full_size = (rows, commits) == (FULL_ROWS, FULL_COMMITS)
    targets = [*_targets(measurements), tracking_target(errors)]
    return Report(title, measurements, targets, wrong, full_size)


def _targets(measurements: dict[str, list[Measurement]]) -> list[Target]:
    baseline, builds, refreshes = (measurements[name] for name in (BASELINE, FIRST_BUILD, REFRESH))
    reported = mebibytes(median(build.reported_spill_bytes for build in builds))
    sampled = mebibytes(median(build.sampled_spill_bytes for build in builds))
    peak = max(run.peak_resident_bytes for run in builds + refreshes)
    return [
        speedup("Speed of the refresh", refreshes, baseline, 8),
        speedup("Speed of the first build", builds, baseline, 1.25),
        Target(
            "Spill of the first build",
            f"{reported} reported, {sampled} sampled",
            f"under {mebibytes(median_spill(baseline))}",
            median_spill(builds) < median_spill(baseline),
        ),
        Target(
            "Peak resident size",
            mebibytes(peak),
            f"at most {mebibytes(measure.MEMORY_LIMIT_BYTES)}",
            peak <= measure.MEMORY_LIMIT_BYTES,
        ),
    ]


def size_of(options: Options) -> tuple[int, int]:
    """The rows of each commit, and the commits."""
    rows, commits = options.rows or FULL_ROWS, options.commits or FULL_COMMITS
    if commits < 2:
        raise SystemExit("The rollup needs at least 2 commits: one to build on and one to apply.")
    return rows, commits


def source_versions(options: Options) -> list[str]:
    """The source's metadata file after each commit. The table is written once, and kept."""
    rows, commits = size_of(options)
    folder = options.folder / f"rollup-{commits}x{rows}"
    index = folder / "versions.json"
    if index.exists():
        versions: list[str] = json.loads(index.read_text())
        if versions[-1].startswith(f"file://{folder}/"):  # Iceberg tables cannot be moved.
            return versions
    shutil.rmtree(folder, ignore_errors=True)
    table = ad_events.create_table(Lake(folder))
    versions = []
    for batch in range(commits):
        print(f"Writing commit {batch + 1} of {commits}", flush=True)
        table.append(ad_events.events(batch, rows))
        versions.append(table.metadata_location)
    index.write_text(json.dumps(versions))
    return versions


def recompute(versions: list[str], scratch: Path) -> Outcome:
    files = sorted(map(str, data_paths(StaticTable.from_metadata(versions[-1]))))
    query = ad_events.duckdb_query(f"read_parquet({files}, hive_partitioning = false)")
    result = scratch / RESULT
    statement = f"COPY ({query}) TO '{result}' ({PARQUET_OPTIONS})"
    measurement = measure.measure_baseline(statement, scratch / "spill")
    with duckdb.connect() as connection:
        checksum = checksum_query(connection, f"FROM '{result}'", ad_events.KEYS + ad_events.SUMS)
    return Outcome(measurement, checksum, set())


def _first_build(versions: list[str], scratch: Path) -> Outcome:
    with empty_view(versions[-1], scratch) as (server, _):
        return measured_refresh(server, scratch)


def refresh_last_commit(versions: list[str], scratch: Path) -> Outcome:
    with empty_view(versions[-2], scratch) as (server, lake):
        timed_refresh(server, ad_events.VIEW)
        lake.point_at(ad_events.TABLE, versions[-1])
        return measured_refresh(server, scratch)


@contextmanager
def empty_view(version: str, scratch: Path) -> Iterator[tuple[Server, Lake]]:
    """A new server with the view defined, over a scratch catalog that shows this version."""
    lake = Lake(scratch / "lake")
    lake.point_at(ad_events.TABLE, version)
    with measure.limited_server(scratch) as server:
        create_view(server, lake)
        yield server, lake


def create_view(server: Server, lake: BaseLake) -> None:
    server.sql(lake.create_catalog_sql)
    server.sql("CREATE DATABASE ads")
    server.sql(ad_events.CREATE_VIEW)


def measured_refresh(server: Server, scratch: Path) -> Outcome:
    with tracking_errors(server) as errors:
        run, measurement = measure.measure_refresh(server, ad_events.VIEW, scratch / "spill")
    checksum = checksum_table(server.rest_catalog().load_table(ad_events.VIEW))
    return Outcome(measurement, checksum, run.strategies, errors)
