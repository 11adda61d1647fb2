"""A one-file refresh over a table of 100,000 files, beside the same over one of 1,000."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table.snapshots import Operation

from bench import measure
from bench.measure import Measurement
from bench.report import Options, Report, Target, median_seconds
from devkit import snapshots
from devkit.changes import write_data_files
from devkit.lake import Lake, local_path, to_arrow
from devkit.runs import timed_refresh
from devkit.server import Server

FULL_FILES_PER_COMMIT = 1_000
FULL_COMMITS = 100
SIZE_RATIO = 100
ROWS_PER_FILE = 100
GOAL = 2
# A refresh is so short that one alone would mostly measure the disk's syncs.
REFRESHES_PER_RUN = 3

SCHEMA = pa.schema({"day": pa.date32(), "shop": pa.int64(), "amount": pa.int64()})
VIEW = "shop.daily"
CREATE_VIEW = f"""CREATE MATERIALIZED VIEW {VIEW} PARTITION BY day REFRESH DEFERRED MANUAL
PROPERTIES ("refresh_mode" = "INCREMENTAL")
AS SELECT day, shop, sum(amount) AS total FROM lake.shop.sales GROUP BY day, shop"""


class Sales:
    """A table partitioned by day, and the totals that the view must show."""

    def __init__(self, lake: Lake) -> None:
        self.table = lake.create_table("shop.sales", SCHEMA, ["day"])
        self.totals: Counter[tuple[date, int]] = Counter()

    def commit(self, day_number: int, files: int) -> None:
        """Adds one manifest. Its files are hard links to one, each under a path of its own."""
        day = date(2026, 1, 1) + timedelta(day_number)
        rows = [(day, n % 10, n + day_number + 1) for n in range(ROWS_PER_FILE)]
        [first] = write_data_files(self.table, to_arrow(self.table, rows))
        links = [_link(first, number) for number in range(1, files)]
        snapshots.commit(self.table, Operation.APPEND, [first, *links])
        for _, shop, amount in rows:
            self.totals[day, shop] += amount * files


def run(options: Options) -> Report:
    """`options.rows` counts the files in each commit of the larger table."""
    many, commits = options.rows or FULL_FILES_PER_COMMIT, options.commits or FULL_COMMITS
    if many < 2:
        raise SystemExit("The larger table needs at least 2 files in each commit.")
    few = max(1, many // SIZE_RATIO)
    small, large = (f"{files * commits:,} files" for files in (few, many))
    measurements: dict[str, list[Measurement]] = {small: [], large: []}
    wrong = []
    with (
        _built_view(options.folder, few, commits) as small_view,
        _built_view(options.folder, many, commits) as large_view,
    ):
        for number in range(1, options.runs * REFRESHES_PER_RUN + 1):
            for name, (server, sales, spill) in {small: small_view, large: large_view}.items():
                sales.commit(commits - 1, 1)
                refresh, measurement = measure.measure_refresh(server, VIEW, spill)
                print(f"Refresh {number}: {name}: {measurement.seconds:.3f} s", flush=True)
                measurements[name].append(measurement)
                if refresh.strategies != {"delta"}:
                    wrong.append(f"wrong strategy for {name}: {sorted(refresh.strategies)}")
                if refresh.extra["sourceRowsRead"] != ROWS_PER_FILE:
                    wrong.append(f"{refresh.extra['sourceRowsRead']} rows were read of {name}")
                expected = Counter((*key, total) for key, total in sales.totals.items())
                if Counter(server.sql(f"SELECT day, shop, total FROM {VIEW}")) != expected:
                    wrong.append(f"wrong rows from {name}")

    slow, quick = (median_seconds(measurements[name]) for name in (large, small))
    figure = f"{slow / quick:.2f}x ({slow * 1000:.0f} ms against {quick * 1000:.0f} ms)"
    target = Target(f"Time with {large}", figure, f"at most {GOAL}x", slow <= GOAL * quick)
    title = f"A one-file refresh: {small} and {large}, in {commits} manifests each"
    full_size = (many, commits) == (FULL_FILES_PER_COMMIT, FULL_COMMITS)
    return Report(title, measurements, [target], wrong, full_size)


def _link(file: DataFile, number: int) -> DataFile:
    path = f"{file.file_path.removesuffix('.parquet')}-{number}.parquet"
    os.link(local_path(file.file_path), local_path(path))
    return DataFile(*(path if field == file.file_path else field for field in file._data))


@contextmanager
def _built_view(folder: Path, files: int, commits: int) -> Iterator[tuple[Server, Sales, Path]]:
    """A new server whose view is fresh, its source, and its spill folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix="scratch-") as name:
        scratch = Path(name)
        print(f"Writing {commits} commits of {files:,} files", flush=True)
        lake = Lake(scratch / "lake")
        sales = Sales(lake)
        for day_number in range(commits):
            sales.commit(day_number, files)
        with measure.limited_server(scratch) as server:
            server.sql(lake.create_catalog_sql)
            server.sql("CREATE DATABASE shop")
            server.sql(CREATE_VIEW)
            _, seconds = timed_refresh(server, VIEW)
            print(f"First build: {seconds:.1f} s", flush=True)
            yield server, sales, scratch / "spill"
