"""The least that a refresh could take: only reading its input, plus only writing its output."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bench import measure
from bench.peers.findings import FLOOR, Timing, duration
from bench.peers.source import read
from bench.rollup import PARQUET_OPTIONS

SHORT_SECONDS = 1


def floor(work: str, inputs: Iterable[Sequence[str]], output: str, scratch: Path) -> Timing:
    """`inputs` has each table's changed files, and the query `output` gives the changed rows.

    DuckDB decodes the former and drops them, and writes the latter from memory, without a sync.
    """
    scans = "; ".join(f"EXPLAIN ANALYZE FROM {read(files)}" for files in inputs)
    reading = _seconds(scans, "", scratch)
    file = scratch / "floor.parquet"
    hold = f"SET memory_limit = '6GB'; CREATE TABLE output AS {output};"
    writing = _seconds(f"COPY output TO '{file}' ({PARQUET_OPTIONS})", hold, scratch)
    file.unlink()
    note = f"{duration(reading)} to read, {duration(writing)} to write"
    return Timing(work, FLOOR, reading + writing, durable=False, note=note)


def _seconds(statement: str, setup: str, scratch: Path) -> float:
    """Short work is timed again in a warm process, as a cold one would raise the floor."""
    spill = scratch / "floor-spill"
    cold = measure.measure_baseline(statement, spill, setup).seconds
    if cold > SHORT_SECONDS:
        return cold
    return min(cold, measure.measure_baseline(statement, spill, setup + statement).seconds)
