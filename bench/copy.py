"""The wide-row copy: INSERT INTO a table of many partitions, of rows with long text values."""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pyiceberg.table import StaticTable

from bench import measure
from bench.measure import Measurement
from bench.memory_tracking import tracking_errors, tracking_target
from bench.report import Options, Report, Target, mebibytes, median_seconds
from bench.rollup import PARQUET_OPTIONS
from devkit import wide_rows
from devkit.lake import Lake, data_paths
from devkit.oracle import Checksum

FULL_ROWS = 120_000
PARTITIONS = 500
GROUP_ROWS = 2_500
FILE_ROWS = 4 * GROUP_ROWS
USUAL_BYTES, LARGE_BYTES = 32_000, 1_000_000
ROWS_PER_LARGE_ROW = 40  # The second source has 3,000 rows at full size.

BASELINE = "DuckDB, to one file"
COPY = "Freshet, to partitions"
ORDERED = "Freshet, with ORDER BY"
SIDE_BY_SIDE = "Freshet, 1 MB rows in one row group"


@dataclass(frozen=True)
class Source:
    metadata: str
    checksum: Checksum


@dataclass(frozen=True)
class Outcome:
    measurement: Measurement
    checksum: Checksum
    files: int
    tracking_errors: Sequence[float] = ()


def run(options: Options) -> Report:
    rows = options.rows or FULL_ROWS
    mixed = mixed_source(options.folder, rows)
    large_rows = math.ceil(rows / ROWS_PER_LARGE_ROW)
    large = _source(options.folder / f"copy-large-{rows}", [LARGE_BYTES] * large_rows, large_rows)

    sources = {BASELINE: mixed, COPY: mixed, ORDERED: mixed, SIDE_BY_SIDE: large}
    measurements: dict[str, list[Measurement]] = {name: [] for name in sources}
    wrong, most_files = [], 0
    errors: list[float] = []
    for number in range(1, options.runs + 1):
        for name, source in sources.items():
            with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
                if name == BASELINE:
                    outcome = baseline(source, Path(scratch))
                else:
                    outcome = insert(source, Path(scratch), is_ordered=name == ORDERED)
            print(f"Run {number}: {name}: {outcome.measurement.seconds:.2f} s", flush=True)
            measurements[name].append(outcome.measurement)
            errors += outcome.tracking_errors
            most_files = max(most_files, outcome.files)
            if outcome.checksum != source.checksum:
                wrong.append(f"wrong rows from {name}: {outcome.checksum}, not {source.checksum}")

    title = (
        f"Wide-row copy: {rows:,} rows, {mebibytes(sum(_mixed_sizes(rows)))}, "
        f"over {PARTITIONS} partitions, {measure.THREADS} threads, "
        f"memory limit {measure.MEMORY_LIMIT}"
    )
    targets = [*_targets(measurements, most_files), tracking_target(errors)]
    return Report(title, measurements, targets, wrong, rows == FULL_ROWS)


def _targets(measurements: dict[str, list[Measurement]], files: int) -> list[Target]:
    ratio = median_seconds(measurements[COPY]) / median_seconds(measurements[BASELINE])
    runs = measurements[COPY] + measurements[ORDERED] + measurements[SIDE_BY_SIDE]
    peak = max(run.peak_resident_bytes for run in runs)
    return [
        Target("Time, over the baseline's", f"{ratio:.2f}x", "at most 1.3x", ratio <= 1.3),
        Target("Files written", str(files), f"at most {PARTITIONS}", files <= PARTITIONS),
        Target(
            "Peak resident size",
            mebibytes(peak),
            f"at most {mebibytes(measure.MEMORY_LIMIT_BYTES)}",
            peak <= measure.MEMORY_LIMIT_BYTES,
        ),
    ]


def mixed_source(cache: Path, rows: int) -> Source:
    return _source(cache / f"copy-{rows}", _mixed_sizes(rows), GROUP_ROWS)


def _mixed_sizes(rows: int) -> list[int]:
    return [LARGE_BYTES if row % 1000 == 999 else USUAL_BYTES for row in range(rows)]


def _source(folder: Path, sizes: list[int], group_rows: int) -> Source:
    """A table with a row of each size. It is written once, and kept."""
    index = folder / "source.json"
    if index.exists():
        metadata, counts = json.loads(index.read_text())
        if metadata.startswith(f"file://{folder}/"):  # Iceberg tables cannot be moved.
            return Source(metadata, Checksum(*counts))
    shutil.rmtree(folder, ignore_errors=True)
    table = wide_rows.create_source(Lake(folder), "db.source", group_rows)
    checksum = Checksum()
    for first in range(0, len(sizes), FILE_ROWS):
        print(f"Writing {folder.name} from row {first:,}", flush=True)
        data = wide_rows.rows(first, sizes[first : first + FILE_ROWS], PARTITIONS)
        table.append(data)
        checksum += wide_rows.checksum(data.to_batches())
    index.write_text(json.dumps([table.metadata_location, astuple(checksum)]))
    return Source(table.metadata_location, checksum)


def baseline(source: Source, scratch: Path) -> Outcome:
    files = sorted(map(str, data_paths(StaticTable.from_metadata(source.metadata))))
    result = scratch / "copy.parquet"
    statement = (
        f"COPY (FROM read_parquet({files})) TO '{result}' "
        f"({PARQUET_OPTIONS}, ROW_GROUP_SIZE_BYTES '32MB')"
    )
    measurement = measure.measure_baseline(statement, scratch / "spill")
    return Outcome(measurement, wide_rows.checksum(wide_rows.read(result)), 1)


def insert(source: Source, scratch: Path, is_ordered: bool) -> Outcome:
    lake = Lake(scratch / "lake")
    lake.point_at("db.source", source.metadata)
    target = lake.create_table("db.target", wide_rows.SCHEMA, partition_by=["part"])
    statement = "INSERT INTO lake.db.target SELECT * FROM lake.db.source"
    with measure.limited_server(scratch) as server:
        server.sql(lake.create_catalog_sql)
        with tracking_errors(server) as errors:
            measurement = measure.measure_statement(
                server, statement + (" ORDER BY part" if is_ordered else ""), scratch / "spill"
            )
    target.refresh()
    checksum = wide_rows.checksum_partitioned(target)
    return Outcome(measurement, checksum, len(data_paths(target)), errors)
