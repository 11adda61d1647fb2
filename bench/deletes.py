"""TPC-H's first query over a clean table, and with 5% of its rows deleted in each of three ways."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record

from bench import measure
from bench.measure import Measurement
from bench.report import Options, Report, Target, median_seconds
from devkit import changes
from devkit.lake import Lake, Row, data_paths, live_files, local_path
from devkit.snapshots import as_version_3, commit

FULL_ROWS = 1_000_000
FULL_COMMITS = 6
GOAL = 1.5
CLEAN = "No deletes"
KEY = ["l_orderkey", "l_linenumber"]
IS_DELETED = "hash(l_orderkey, l_linenumber) % 20 = 0"

# The columns that the query reads, and the primary key, with about the values that TPC-H has.
LINEITEM = """
SELECT i // 4 AS l_orderkey, (i % 4 + 1)::INT AS l_linenumber,
  (r % 50 + 1)::DECIMAL(15, 2) AS l_quantity,
  ((r % 50 + 1) * (90000 + (r >> 6) % 120000) / 100)::DECIMAL(15, 2) AS l_extendedprice,
  ((r >> 24) % 11 / 100)::DECIMAL(15, 2) AS l_discount,
  ((r >> 30) % 9 / 100)::DECIMAL(15, 2) AS l_tax,
  DATE '1992-01-02' + ((r >> 36) % 2526)::INT AS l_shipdate,
  CASE WHEN l_shipdate > '1995-06-02' THEN 'N' WHEN r >> 63 = 0 THEN 'R' ELSE 'A' END
    AS l_returnflag,
  CASE WHEN l_shipdate > '1995-06-17' THEN 'O' ELSE 'F' END AS l_linestatus
FROM (SELECT i, hash(i) AS r FROM range(?, ?) t(i))
"""

QUERY = """
SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
  sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
  avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
FROM {} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2
"""
AVERAGES = slice(6, 9)

# For each data file, the `file_row_number` and the key of its deleted rows.
type Deleted = dict[DataFile, pa.Table]


def run(options: Options) -> Report:
    rows, commits = options.rows or FULL_ROWS, options.commits or FULL_COMMITS
    options.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
        lake = Lake(Path(scratch) / "lake")
        table = _write_lineitem(lake, rows, commits)
        names = _publish_versions(lake, table)
        files = f"read_parquet({sorted(map(str, data_paths(table)))})"
        clean = duckdb.execute(QUERY.format(files)).fetchall()
        rest = duckdb.execute(QUERY.format(f"(FROM {files} WHERE NOT {IS_DELETED})")).fetchall()

        measurements: dict[str, list[Measurement]] = {kind: [] for kind in names}
        wrong = []
        with measure.limited_server(Path(scratch)) as server:
            server.sql(lake.create_catalog_sql)
            server.sql(QUERY.format(names[CLEAN]))  # Warms the caches.
            for _ in range(options.runs):
                for kind, name in names.items():
                    start = time.perf_counter()
                    answer = server.sql(QUERY.format(name))
                    seconds = time.perf_counter() - start
                    measurements[kind].append(Measurement(seconds, server.peak_resident_bytes(), 0))
                    if not _same(answer, clean if kind == CLEAN else rest):
                        wrong.append(f"wrong rows with {kind.lower()}: {answer}")

    title = (
        f"TPC-H's first query: {commits} files of {rows:,} rows, 5% deleted, "
        f"{measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}"
    )
    targets = [_slowdown(kind, measurements) for kind in names if kind != CLEAN]
    return Report(title, measurements, targets, wrong, (rows, commits) == (FULL_ROWS, FULL_COMMITS))


def _slowdown(kind: str, measurements: dict[str, list[Measurement]]) -> Target:
    ratio = median_seconds(measurements[kind]) / median_seconds(measurements[CLEAN])
    return Target(f"Time with {kind.lower()}", f"{ratio:.2f}x", f"at most {GOAL}x", ratio <= GOAL)


def _same(answer: list[Row], expected: list[Row]) -> bool:
    """Averages are decimals in Freshet and doubles in DuckDB. All else must be equal."""
    return len(answer) == len(expected) and all(
        (*have[: AVERAGES.start], have[-1]) == (*want[: AVERAGES.start], want[-1])
        and all(
            abs(float(a) - b) < 1e-6 for a, b in zip(have[AVERAGES], want[AVERAGES], strict=True)
        )
        for have, want in zip(answer, expected, strict=True)
    )


def _write_lineitem(lake: Lake, rows: int, commits: int) -> Table:
    schema = duckdb.execute(LINEITEM, [0, 0]).to_arrow_table().schema
    table = lake.create_table("tpch.lineitem", schema)
    for first in range(0, rows * commits, rows):
        table.append(duckdb.execute(LINEITEM, [first, first + rows]).to_arrow_table())
    return table


def _publish_versions(lake: Lake, table: Table) -> dict[str, str]:
    """Makes a table for each kind of delete, over the same data files, and gives their names."""
    deleted = {
        file: duckdb.execute(
            f"SELECT file_row_number, {', '.join(KEY)} FROM read_parquet(?) WHERE {IS_DELETED}",
            [str(local_path(file.file_path))],
        ).to_arrow_table()
        for file in live_files(table)
    }
    writers: dict[str, Callable[[Table, Deleted], list[DataFile]]] = {
        CLEAN: lambda *_: [],
        "Position deletes": _position_files,
        "Deletion vectors": _vectors,
        "Equality deletes": _equality_files,
    }
    base = table.snapshots()[-1].snapshot_id
    names = {}
    for number, (kind, write) in enumerate(writers.items()):
        commit(table, Operation.DELETE, write(table, deleted))
        lake.point_at(f"tpch.lineitem{number}", as_version_3(table))
        names[kind] = f"lake.tpch.lineitem{number}"
        changes.roll_back(table, base)
    return names


def _position_files(table: Table, deleted: Deleted) -> list[DataFile]:
    return [
        changes.write_positions(table, [(file, at) for at in rows[0].to_pylist()], True)
        for file, rows in deleted.items()
        if rows.num_rows
    ]


def _vectors(table: Table, deleted: Deleted) -> list[DataFile]:
    return changes.write_vectors(table, {f: rows[0].to_pylist() for f, rows in deleted.items()})


def _equality_files(table: Table, deleted: Deleted) -> list[DataFile]:
    key = table.schema().select(*KEY)
    keys = pa.concat_tables(deleted.values()).select(KEY).cast(key.as_arrow())
    return [changes.write_keys(table, keys, [field.field_id for field in key.fields], Record())]
