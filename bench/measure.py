"""Measures Freshet and the baseline in the same way, under the same limits."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bench.background import Background
from devkit.lake import Row
from devkit.runs import Run, timed_refresh
from devkit.server import Server

THREADS = 2
MEMORY_LIMIT = "1GB"
MEMORY_LIMIT_BYTES = 2**30
DUCKDB_MEMORY_LIMIT = "1GiB"  # Its gigabyte is a thousand million bytes.


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_resident_bytes: int
    sampled_spill_bytes: int
    reported_spill_bytes: int = 0

    @property
    def spill_bytes(self) -> int:
        return max(self.sampled_spill_bytes, self.reported_spill_bytes)


class FolderSampler:
    """Finds the largest size that a folder reaches during a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.peak_bytes = 0
        self._folder = folder
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _sample(self) -> None:
        while not self._done.wait(0.05):
            size = 0
            for folder, _, names in self._folder.walk():
                for name in names:
                    with suppress(FileNotFoundError):
                        size += (folder / name).stat().st_size
            self.peak_bytes = max(self.peak_bytes, size)


def measure_baseline(statement: str, spill_folder: Path, setup: str = "") -> Measurement:
    """Runs one statement in plain DuckDB, in a process of its own. `setup` is not timed."""
    return measure_baseline_query(statement, spill_folder, setup)[1]


def measure_baseline_query(
    query: str, spill_folder: Path, setup: str = ""
) -> tuple[list[Row], Measurement]:
    """The same with the rows, whose fetching is timed."""
    config = {
        "threads": THREADS,
        "memory_limit": DUCKDB_MEMORY_LIMIT,
        "preserve_insertion_order": False,
        "temp_directory": str(spill_folder),
    }
    os.sync()  # Earlier writes must not be charged to this run.
    with FolderSampler(spill_folder) as spill:
        output = subprocess.check_output(
            [sys.executable, "-P", Path(__file__).with_name("baseline.py")],
            input=json.dumps({"config": config, "setup": setup, "statement": query}).encode(),
        )
    seconds, peak_resident_bytes, rows = pickle.loads(output)
    return rows, Measurement(seconds, peak_resident_bytes, spill.peak_bytes)


def limited_server(
    scratch: Path, extra_args: Sequence[str] = (), environment: Mapping[str, str] | None = None
) -> Server:
    """A server under the benchmarks' limits, which spills to `scratch`/spill."""
    return Server(
        scratch / "data",
        memory_limit=MEMORY_LIMIT,
        threads=THREADS,
        extra_args=("--spill-dir", str(scratch / "spill"), *extra_args),
        environment=environment,
    )


def measure_refresh(server: Server, view: str, spill_folder: Path) -> tuple[Run, Measurement]:
    """Times a refresh as a client sees it. The resident peak is the server's since it started."""
    os.sync()
    with FolderSampler(spill_folder) as spill:
        run, seconds = timed_refresh(server, view)
    peak = server.peak_resident_bytes()
    return run, Measurement(seconds, peak, spill.peak_bytes, run.extra["spillBytes"])


def measure_refresh_and_upkeep(
    server: Server, view: str, spill_folder: Path
) -> tuple[Run, Measurement]:
    """The same, with the CPU time that the server then uses until it is idle."""
    background = Background(server.pid)
    background.settle()
    run, measurement = measure_refresh(server, view, spill_folder)
    background.take()
    return run, replace(measurement, seconds=measurement.seconds + background.settle())


def measure_statement(server: Server, statement: str, spill_folder: Path) -> Measurement:
    """The same for any other statement."""
    return measure_query(server, lambda: server.sql(statement), spill_folder)[1]


def measure_query(
    server: Server, fetch: Callable[[], list[Row]], spill_folder: Path
) -> tuple[list[Row], Measurement]:
    """The same for a query that `fetch` runs, with its rows."""
    os.sync()
    with FolderSampler(spill_folder) as spill:
        start = time.perf_counter()
        rows = fetch()
        seconds = time.perf_counter() - start
    return rows, Measurement(seconds, server.peak_resident_bytes(), spill.peak_bytes)
