"""Bronze to gold: the latest row of each key, over loads that commit out of order."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

import duckdb

from bench import measure
from bench.measure import Measurement
from bench.report import Options, Report, Target, mebibytes, speedup
from bench.rollup import PARQUET_OPTIONS
from bench.trial import ViewTrial
from devkit.lake import data_paths
from devkit.oracle import Checksum, checksum_query, checksum_table
from devkit.server import Server
from devkit.stream_load import Body, Loader, Reply

FULL_ROWS = 20_000_000
FULL_BATCHES = 50
ROWS_PER_KEY = 4
ROWS_PER_BATCH_ROW = 1000
CLIENTS = 8
GOAL = 15
RESULT = "gold.parquet"  # What the baseline writes in its scratch folder.

BASELINE = "DuckDB, recomputing"
FIRST_BUILD = "Freshet, first build"
REFRESH = "Freshet, mean refresh"
HOT_BUILD = "Hot key, first build"
HOT_DELETE = "Hot key, its winner deleted"

COLUMNS = ("k", "v", "customer", "status", "amount", "changed_at", "city", "note")
CREATE_BRONZE = """CREATE TABLE shop.bronze (k STRING, v BIGINT, customer BIGINT, status STRING,
    amount DECIMAL(12, 2), changed_at DATETIME, city STRING, note STRING)"""
CLEAN = """SELECT k, v, customer, upper(status) AS status, amount, changed_at, city, note
    FROM {bronze} WHERE k IS NOT NULL AND amount >= 0"""
CREATE_GOLD = """CREATE MATERIALIZED VIEW shop.gold REFRESH DEFERRED MANUAL
    PROPERTIES ("refresh_mode" = "INCREMENTAL") AS SELECT * FROM shop.clean
    QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC) = 1"""

# The key is k and the version v. Different letters give independent random numbers.
ORDERS = """
CREATE MACRO roll(i, letter, n) AS (hash(i || letter) % n)::BIGINT;
CREATE MACRO orders(first_row, end_row, keys) AS TABLE
SELECT 'ORD-' || lpad(roll(i, 'a', keys)::VARCHAR, 10, '0') AS k, i AS v,
       roll(i, 'b', 1000000) AS customer,
       ['new', 'paid', 'shipped', 'done', 'void'][roll(i, 'c', 5) + 1] AS status,
       (roll(i, 'd', 1000000) / 100)::DECIMAL(12, 2) AS amount,
       TIMESTAMP '2026-01-01' + to_milliseconds(i * 10) AS changed_at,
       'city' || roll(i, 'e', 2000) AS city, md5(i::VARCHAR) AS note
FROM range(first_row, end_row) t(i)"""

# In the second run, every other row of the same bronze table goes to one key.
HOT_CLEAN = CLEAN.replace("SELECT k,", "SELECT if(v % 2 = 0, 'HOT', k) AS k,")


class Trial(ViewTrial):
    def refresh(self, name: str, strategy: str, source_rows: int | None = None) -> Measurement:
        run, measurement = self.measure_refresh("shop.gold", name, strategy)
        if source_rows is not None and run.extra["sourceRowsRead"] != source_rows:
            self.wrong.append(f"{name} read {run.extra['sourceRowsRead']} rows, not {source_rows}")
        return measurement

    def check(self, name: str, expected: Checksum) -> None:
        found = checksum_table(self.server.rest_catalog().load_table("shop.gold"))
        if found != expected:
            self.wrong.append(f"wrong rows from {name}: {found}, not {expected}")

    def define_gold(self, clean: str) -> None:
        self.server.sql(f"CREATE VIEW shop.clean AS {clean.format(bronze='shop.bronze')}")
        self.server.sql(CREATE_GOLD)

    def bronze_files(self) -> str:
        """A copy of the table's data files that upkeep cannot take away, as DuckDB reads it."""
        folder = self.scratch / "bronze"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for path in data_paths(self.server.rest_catalog().load_table("shop.bronze")):
            (folder / path.name).hardlink_to(str(path))
        return f"read_parquet('{folder}/*.parquet')"


def run(options: Options) -> Report:
    rows, batches = options.rows or FULL_ROWS, options.commits or FULL_BATCHES
    keys, batch_rows = keys_and_batch_rows(rows)
    history = cached_history(options.folder, rows, keys)
    with new_trial(options.folder) as trial:
        load(trial.server, "history", history)
        trial.define_gold(CLEAN)
        trial.note(FIRST_BUILD, trial.refresh(FIRST_BUILD, "recompute"))
        refreshes = []
        for first in range(rows, rows + batches * batch_rows, batch_rows):
            parts = write_parts(trial.scratch, first, first + batch_rows, keys)
            load(trial.server, f"batch{first}", parts)
            refreshes.append(trial.refresh(REFRESH, "delta", batch_rows))
        trial.note(REFRESH, _mean(refreshes))
        bronze = trial.bronze_files()
        for _ in range(options.runs):
            trial.note(BASELINE, recompute(CLEAN.format(bronze=bronze), trial.scratch))
        trial.check(REFRESH, checksum_of_result(trial.scratch))
        _hot_key(trial, bronze, rows + batches * batch_rows)

    seconds = [refresh.seconds for refresh in refreshes]
    title = (
        f"Bronze to gold: {rows:,} rows over {keys:,} keys, then {batches} batches of "
        f"{batch_rows:,}, {measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}\n"
        f"The refreshes took from {min(seconds):.2f} to {max(seconds):.2f} s"
    )
    full_size = (rows, batches) == (FULL_ROWS, FULL_BATCHES)
    return Report(title, trial.measurements, _targets(trial.measurements), trial.wrong, full_size)


def keys_and_batch_rows(rows: int) -> tuple[int, int]:
    return max(rows // ROWS_PER_KEY, 1), max(rows // ROWS_PER_BATCH_ROW, CLIENTS)


def _hot_key(trial: Trial, bronze: str, end_row: int) -> None:
    """Builds gold anew with half of the rows in one key, and then deletes that key's latest."""
    trial.server.sql("DROP MATERIALIZED VIEW shop.gold")
    trial.server.sql("DROP VIEW shop.clean")
    trial.server.restart()  # So that the peak is this run's.
    trial.define_gold(HOT_CLEAN)
    trial.note(HOT_BUILD, trial.refresh(HOT_BUILD, "recompute"))
    latest = (end_row - 1) // 2 * 2
    trial.server.sql(f"DELETE FROM shop.bronze WHERE v = {latest}")
    trial.note(HOT_DELETE, trial.refresh(HOT_DELETE, "delta"))
    recompute(HOT_CLEAN.format(bronze=f"(FROM {bronze} WHERE v <> {latest})"), trial.scratch)
    trial.check(HOT_DELETE, checksum_of_result(trial.scratch))


def _targets(measurements: dict[str, list[Measurement]]) -> list[Target]:
    def peak(name: str, last_step: str) -> Target:
        size, limit = measurements[last_step][0].peak_resident_bytes, measure.MEMORY_LIMIT_BYTES
        return Target(name, mebibytes(size), f"at most {mebibytes(limit)}", size <= limit)

    return [
        speedup("Speed of the mean refresh", measurements[REFRESH], measurements[BASELINE], GOAL),
        peak("Peak resident size", REFRESH),
        peak("Peak resident size with a hot key", HOT_DELETE),
    ]


def _mean(runs: list[Measurement]) -> Measurement:
    return Measurement(
        mean(run.seconds for run in runs),
        max(run.peak_resident_bytes for run in runs),
        max(run.spill_bytes for run in runs),
    )


@contextmanager
def new_trial(folder: Path) -> Iterator[Trial]:
    with (
        TemporaryDirectory(dir=folder, prefix="scratch-") as scratch,
        measure.limited_server(Path(scratch)) as server,
    ):
        server.sql("CREATE DATABASE shop")
        server.sql(CREATE_BRONZE)
        yield Trial(server, Path(scratch))


def write_parts(folder: Path, first: int, end: int, keys: int) -> list[Path]:
    """These rows as CSV, in one file for each client."""
    paths = [folder / f"client{client}.csv" for client in range(CLIENTS)]
    bounds = [first + (end - first) * client // CLIENTS for client in range(CLIENTS + 1)]
    with duckdb.connect() as connection:
        connection.execute(ORDERS)

        def write(path: Path, span: tuple[int, int]) -> None:
            orders = f"FROM orders({span[0]}, {span[1]}, {keys})"
            connection.cursor().execute(f"COPY ({orders}) TO '{path}' (HEADER false)")

        with ThreadPoolExecutor(measure.THREADS) as pool:
            list(pool.map(write, paths, pairwise(bounds)))
    return paths


def cached_history(cache: Path, rows: int, keys: int) -> list[Path]:
    folder = cache / f"gold-{rows}"
    done = folder / "done"
    if not done.exists():
        print(f"Writing {rows:,} rows", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        write_parts(folder, 0, rows, keys)
        done.touch()
    return sorted(folder.glob("*.csv"))


def load(server: Server, name: str, parts: Sequence[Body]) -> None:
    """Each client prepares a transaction, all at once. They commit in a random order."""
    loader = Loader(server, "shop")
    labels = [f"{name}_{client}" for client in range(len(parts))]

    def prepare(label: str, part: Body) -> None:
        _require(loader.call("begin", label, table="bronze"))
        _require(loader.call("load", label, part, table="bronze", column_separator=","))
        _require(loader.call("prepare", label))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(prepare, labels, parts))
    for label in Random(name).sample(labels, len(labels)):
        _require(loader.call("commit", label))


def _require(reply: Reply) -> None:
    if reply["Status"] != "OK":
        raise RuntimeError(f"A load failed: {reply}")


def duckdb_query(clean: str) -> str:
    """DuckDB's own QUALIFY runs out of memory here, so this is its best way."""
    latest = f"SELECT k, max(v) AS v FROM ({clean}) GROUP BY k"
    return f"SELECT * FROM ({clean}) SEMI JOIN ({latest}) USING (k, v)"


def recompute(clean: str, scratch: Path) -> Measurement:
    statement = f"COPY ({duckdb_query(clean)}) TO '{scratch / RESULT}' ({PARQUET_OPTIONS})"
    return measure.measure_baseline(statement, scratch / "baseline-spill")


def checksum_of_result(scratch: Path) -> Checksum:
    with duckdb.connect() as connection:
        return checksum_query(connection, f"FROM '{scratch / RESULT}'", COLUMNS)
