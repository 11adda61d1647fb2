"""A Stream Load of 1 GB of CSV, beside DuckDB's copy of the same file to Parquet."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench import measure
from bench.measure import FolderSampler, Measurement
from bench.report import Options, Report, Target, mebibytes, median_seconds
from bench.rollup import PARQUET_OPTIONS
from devkit.lake import data_paths
from devkit.stream_load import Loader

FULL_ROWS = 7_500_000  # Just over 1 GB.
GOAL = 1.5
FRESHET, BASELINE = "Stream Load", "DuckDB's COPY"

# Each with its type in Freshet and in DuckDB, and its value in row i, whose hash is r.
COLUMNS = {
    "id": ("BIGINT", "BIGINT", "i"),
    "at": ("DATETIME", "TIMESTAMP", "TIMESTAMP '2026-05-01' + to_seconds(i // 4)"),
    "due": ("DATE", "DATE", "DATE '2026-05-01' + (r % 90)::INT"),
    "customer": ("INT", "INT", "(r >> 8) % 1000000"),
    "amount": ("DECIMAL(12,2)", "DECIMAL(12,2)", "((r >> 16) % 1000000 / 100)::DECIMAL(12,2)"),
    "score": ("DOUBLE", "DOUBLE", "CASE WHEN r % 10 > 0 THEN (r >> 24) % 100000 / 1000 END"),
    "is_gift": ("BOOLEAN", "BOOLEAN", "r % 7 = 0"),
    "country": ("VARCHAR(8)", "VARCHAR", "['NO', 'DE', 'US', 'BR', 'JP'][1 + (r % 5)::INT]"),
    "token": ("VARCHAR(32)", "VARCHAR", "md5(i::VARCHAR)"),
    "url": ("STRING", "VARCHAR", "'https://shop.example/items/' || (r >> 32) % 50000 || '?ref=ad'"),
}


def run(options: Options) -> Report:
    rows = options.rows or FULL_ROWS
    options.folder.mkdir(parents=True, exist_ok=True)
    measurements: dict[str, list[Measurement]] = {FRESHET: [], BASELINE: []}
    wrong = []
    with TemporaryDirectory(dir=options.folder, prefix="scratch-") as folder:
        csv = _write_csv(Path(folder) / "orders.csv", rows)
        title = f"A load of {rows:,} rows, {mebibytes(csv.stat().st_size)} of CSV"
        for number in range(1, options.runs + 1):
            with TemporaryDirectory(dir=folder) as scratch:
                copied, expected = _copy(csv, Path(scratch))
                loaded, found = _load(csv, Path(scratch))
            print(
                f"Run {number}: {loaded.seconds:.2f} s against {copied.seconds:.2f} s", flush=True
            )
            measurements[FRESHET].append(loaded)
            measurements[BASELINE].append(copied)
            if found != expected or found[0] != rows:
                wrong.append(f"the count and checksum of the rows are {found}, not {expected}")

    ratio = median_seconds(measurements[FRESHET]) / median_seconds(measurements[BASELINE])
    peak = max(load.peak_resident_bytes for load in measurements[FRESHET])
    limit = measure.MEMORY_LIMIT_BYTES
    targets = [
        Target("Time against DuckDB's", f"{ratio:.2f}x", f"at most {GOAL}x", ratio <= GOAL),
        Target("Peak resident", mebibytes(peak), f"under {mebibytes(limit)}", peak < limit),
    ]
    return Report(title, measurements, targets, wrong, rows == FULL_ROWS)


def _write_csv(path: Path, rows: int) -> Path:
    values = ", ".join(value for _, _, value in COLUMNS.values())
    query = f"SELECT {values} FROM (SELECT i, hash(i) AS r FROM range({rows}) t(i))"
    duckdb.execute(f"COPY ({query}) TO '{path}' (HEADER false, NULLSTR '\\N')")
    return path


def _digest(files: list[Path]) -> tuple[int, ...]:
    """The count of the rows, and a checksum that ignores their order."""
    names = ", ".join(f'"{name}"' for name in COLUMNS)
    query = f"SELECT count(*), sum(hash({names})) FROM read_parquet(?)"
    return duckdb.execute(query, [list(map(str, files))]).fetchall()[0]


def _copy(csv: Path, scratch: Path) -> tuple[Measurement, tuple[int, ...]]:
    types = {name: duckdb_type for name, (_, duckdb_type, _) in COLUMNS.items()}
    source = f"read_csv('{csv}', columns={types}, header=false, auto_detect=false, nullstr='\\N')"
    output = scratch / "copy.parquet"
    statement = f"COPY (FROM {source}) TO '{output}' ({PARQUET_OPTIONS})"
    return measure.measure_baseline(statement, scratch / "copy-spill"), _digest([output])


def _load(csv: Path, scratch: Path) -> tuple[Measurement, tuple[int, ...]]:
    """Timed from the first byte sent until the reply, which follows a durable commit."""
    columns = ", ".join(f"`{name}` {sql_type}" for name, (sql_type, _, _) in COLUMNS.items())
    with measure.limited_server(scratch) as server:
        server.sql("CREATE DATABASE shop")
        server.sql(f"CREATE TABLE shop.orders ({columns})")
        os.sync()
        with FolderSampler(scratch / "spill") as spill:
            start = time.perf_counter()
            reply = Loader(server, "shop").load("orders", csv, column_separator=",")
            seconds = time.perf_counter() - start
        if reply["Status"] != "Success":
            raise RuntimeError(f"The load failed: {reply}")
        measurement = Measurement(seconds, server.peak_resident_bytes(), spill.peak_bytes)
        table = server.rest_catalog().load_table("shop.orders")
        return measurement, _digest([Path(str(path)) for path in data_paths(table)])
