"""Peak memory of each kind of operator, when one key holds half of a table's rows."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pymysql

from bench import measure
from bench.measure import Measurement
from bench.report import Options, Report, Target, mebibytes
from devkit.server import Server

FULL_ROWS = 10_000_000

# The key 0 has every other row of `facts`, and each other key has four. Every view has the
# columns k and x, so that one checksum serves all.
VIEWS = {
    "inner_join": "SELECT f.k, f.x + d.y AS x FROM facts f JOIN dims d ON f.k = d.k",
    "left_join": "SELECT d.k, sum(f.x + d.y) AS x FROM dims d LEFT JOIN facts f ON f.k = d.k"
    " GROUP BY 1",
    "full_join": "SELECT f.k, d.y AS x FROM facts f FULL JOIN dims d ON f.k = d.k AND d.y < 100",
    "semi_join": "SELECT k, y AS x FROM dims WHERE k IN (SELECT k FROM facts)",
    "anti_join": "SELECT k, x FROM facts WHERE k NOT IN (SELECT k FROM dims WHERE y < 100)",
    "self_join": "SELECT k, count(*) AS x FROM facts f"
    " WHERE EXISTS (SELECT 1 FROM facts g WHERE g.k = f.k AND g.x % 3 = 0) GROUP BY 1",
    "subquery": "SELECT k, x FROM facts f WHERE x = (SELECT min(x) FROM facts g WHERE g.k = f.k)",
    "distinct_count": "SELECT k, count(DISTINCT x) AS x FROM facts GROUP BY 1",
    "except_all": "SELECT k, 1 AS x FROM facts EXCEPT ALL SELECT k, 1 FROM dims",
    "running_sum": "SELECT k, sum(x) OVER (PARTITION BY k ORDER BY x) % 1000 AS x FROM facts",
}
# DuckDB would compare all pairs of rows for this one as it is written.
FOR_DUCKDB = VIEWS | {
    "full_join": "SELECT f.k, d.y AS x FROM facts f"
    " FULL JOIN dims d ON f.k = if(d.y < 100, d.k, NULL)"
}
CHECKSUM = "SELECT count(*), count(k), count(x), sum(k), sum(x), sum(k % 1000 * (x % 1000)) FROM {}"


def changes(rows: int) -> list[str]:
    """Touches the hot key on both sides, and some other keys."""
    return [
        f"DELETE FROM facts WHERE x < {rows // 1000}",
        f"INSERT INTO facts SELECT k, x + {rows} FROM facts WHERE x < {rows // 500}",
        "UPDATE dims SET y = y + 100 WHERE k < 10",
    ]


def run(options: Options) -> Report:
    rows = options.rows or FULL_ROWS
    options.folder.mkdir(parents=True, exist_ok=True)
    measurements: dict[str, list[Measurement]] = {}
    wrong: list[str] = []
    with TemporaryDirectory(dir=options.folder, prefix="scratch-") as folder:
        scratch = Path(folder)
        with measure.limited_server(scratch) as server, duckdb.connect() as oracle:
            _create_tables(server, oracle, rows, scratch)
            for name, query in VIEWS.items():
                server.sql(
                    f"CREATE MATERIALIZED VIEW {name} REFRESH DEFERRED MANUAL "
                    f"PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS {query}"
                )
            for strategy, statements in [("recompute", []), ("delta", changes(rows))]:
                for statement in statements:
                    server.sql(statement)
                    oracle.execute(statement)
                for name in VIEWS:
                    label = f"{name}, {strategy}"
                    runs = measurements.setdefault(label, [])
                    if problem := _refresh(server, oracle, name, strategy, scratch, runs):
                        wrong.append(f"{label}: {problem}")
                    print(f"{label}: {problem or f'{runs[0].seconds:.1f} s'}", flush=True)
            peak = server.peak_resident_bytes()

    limit = measure.MEMORY_LIMIT_BYTES
    return Report(
        f"Skew: {rows:,} rows, {measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}",
        {label: runs for label, runs in measurements.items() if runs},
        [
            Target(
                "Peak resident size", mebibytes(peak), f"at most {mebibytes(limit)}", peak <= limit
            )
        ],
        wrong,
        rows == FULL_ROWS,
    )


def _create_tables(
    server: Server, oracle: duckdb.DuckDBPyConnection, rows: int, scratch: Path
) -> None:
    server.sql("CREATE DATABASE skew")
    server.sql("USE skew")
    for name, select in [
        ("facts", f"SELECT if(x % 2 = 0, 0, x // 8 + 1) AS k, x FROM range({rows}) t(x)"),
        ("dims", f"SELECT k, k % 100 AS y FROM range({rows // 8}) t(k)"),
    ]:
        file = scratch / f"{name}.parquet"
        oracle.execute(f"CREATE TABLE {name} AS {select}; COPY {name} TO '{file}'")
        server.sql(
            f"CREATE TABLE {name} AS "
            f"SELECT * FROM FILES('path' = 'file://{file}', 'format' = 'parquet')"
        )


def _refresh(
    server: Server,
    oracle: duckdb.DuckDBPyConnection,
    name: str,
    strategy: str,
    scratch: Path,
    runs: list[Measurement],
) -> str:
    """Adds to `runs`, and says what went wrong, if anything did."""
    try:
        refresh, measurement = measure.measure_refresh(server, name, scratch / "spill")
    except pymysql.MySQLError as error:
        return f"failed: {error}"
    runs.append(measurement)
    if refresh.strategies != {strategy}:
        return f"the strategy was {refresh.strategies}"
    expected = oracle.execute(CHECKSUM.format(f"({FOR_DUCKDB[name]})")).fetchall()
    return "" if server.sql(CHECKSUM.format(name)) == expected else "wrong rows"
