"""The least that a refresh could take: only reading its input, plus only writing its output."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bench import measure
from bench.peers.findings import FLOOR, Timing, duration
from bench.peers.source import read
from bench.rollup import PARQUET_OPTIONS


def floor(work: str, inputs: Iterable[Sequence[str]], output: str, scratch: Path) -> Timing:
    """`inputs` has each table's changed files, and the query `output` gives the changed rows.

    DuckDB decodes the former and drops them, and writes the latter from memory, without a sync.
    """
    scans = "; ".join(f"EXPLAIN ANALYZE FROM {read(files)}" for files in inputs)
    file, spill = scratch / "floor.parquet", scratch / "floor-spill"
    warm_up = f"COPY (SELECT 1) TO '{file}' ({PARQUET_OPTIONS}); FROM '{file}'"
    reading = measure.measure_baseline(scans, spill, warm_up).seconds
    hold = f"{warm_up}; SET memory_limit = '6GB'; CREATE TABLE output AS {output}"
    copy = f"COPY output TO '{file}' ({PARQUET_OPTIONS})"
    writing = measure.measure_baseline(copy, spill, hold).seconds
    file.unlink()
    note = f"{duration(reading)} to read, {duration(writing)} to write"
    return Timing(work, FLOOR, reading + writing, durable=False, note=note)
