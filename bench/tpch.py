"""TPC-H's 22 queries as views, while each round replaces 0.1% of the orders."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pymysql

from bench import measure, tpch_data
from bench.measure import Measurement
from bench.report import Options, Report, Target, mebibytes, median_seconds
from devkit.lake import Row
from devkit.server import Server

FULL_SCALE = 10
FULL_ROUNDS = 3
MEAN_GOAL = 2
WORST_SLOWDOWN = 1.2


@dataclass
class View:
    name: str
    query: str
    builds: list[Measurement] = field(default_factory=list)
    refreshes: list[Measurement] = field(default_factory=list)
    baselines: list[Measurement] = field(default_factory=list)
    strategies: set[str] = field(default_factory=set)
    modes: set[str] = field(default_factory=set)
    problem: str = ""

    @property
    def changes(self) -> bool:
        """Three of the queries read neither orders nor line items."""
        return any(re.search(rf"\b{table}\b", self.query) for table in tpch_data.CHANGING)

    @property
    def used_deltas(self) -> bool:
        return self.strategies == ({"delta"} if self.changes else set())

    @property
    def speedup(self) -> float:
        return median_seconds(self.baselines) / median_seconds(self.refreshes)


def queries(scale: float) -> dict[int, str]:
    text = Path(__file__).with_suffix(".sql").read_text().format(fraction=f"{1e-4 / scale:.10f}")
    return {int(n): query for n, query in re.findall(r"-- Q(\d+)\n(.*?);", text, re.DOTALL)}


def run(options: Options) -> Report:
    scale, rounds = options.scale or FULL_SCALE, options.commits or FULL_ROUNDS
    texts = queries(scale)
    views = [View(f"q{number}", texts[number]) for number in options.queries or texts]
    peak = keep_views(views, options.folder, scale, rounds, options.refresh_mode)

    title = (
        f"TPC-H: scale factor {scale:g}, {rounds} rounds, {options.refresh_mode}, "
        f"{measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}"
    )
    full_size = (scale, rounds, len(views)) == (FULL_SCALE, FULL_ROUNDS, len(texts))
    return _report(title, views, peak, options.refresh_mode, full_size)


def keep_views(views: list[View], cache: Path, scale: float, rounds: int, mode: str) -> int:
    """Notes in each view what was found. Returns the server's peak resident size."""
    cache.mkdir(parents=True, exist_ok=True)
    generated = tpch_data.generate(cache, scale)
    with TemporaryDirectory(dir=cache, prefix="scratch-") as folder:
        scratch = Path(folder)
        tables = tpch_data.Tables(generated, scale, scratch)
        with measure.limited_server(scratch) as server:
            server.sql(tables.lake.create_catalog_sql)
            server.sql("CREATE DATABASE tpch")
            server.sql("USE lake.tpch")
            for number in range(rounds + 1):
                if number > 0:
                    tables.change()
                for view in (view for view in views if not view.problem):
                    try:
                        if number == 0:
                            _build(server, view, mode, scratch)
                        else:
                            _refresh(server, view, tables, scratch)
                    except pymysql.MySQLError as error:
                        view.problem = f"failed: {error}"
                    print(f"Round {number}: {view.name}: {_progress(view)}", flush=True)
            return server.peak_resident_bytes()


def _full_name(view: View) -> str:
    return f"default_catalog.tpch.{view.name}"


def _build(server: Server, view: View, mode: str, scratch: Path) -> None:
    # INCREMENTAL refuses a query that has no delta plan.
    for each in dict.fromkeys(["INCREMENTAL", mode]):
        server.sql(f"DROP MATERIALIZED VIEW IF EXISTS {_full_name(view)}")
        server.sql(
            f"CREATE MATERIALIZED VIEW {_full_name(view)} REFRESH DEFERRED MANUAL "
            f"PROPERTIES ('refresh_mode' = '{each}') AS {view.query}"
        )
    view.builds.append(measure.measure_refresh(server, _full_name(view), scratch / "spill")[1])


def _refresh(server: Server, view: View, tables: tpch_data.Tables, scratch: Path) -> None:
    result = scratch / "result.parquet"
    statement = f"COPY ({view.query}) TO '{result}' (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
    baseline = measure.measure_baseline(statement, scratch / "baseline", tables.baseline_views)
    run, refresh = measure.measure_refresh_and_upkeep(server, _full_name(view), scratch / "spill")
    view.baselines.append(baseline)
    view.refreshes.append(refresh)
    view.strategies |= run.strategies
    view.modes.add(run.extra["refreshMode"] if run.strategies else "no change")
    view.problem = difference(
        server.sql(f"SELECT * FROM {_full_name(view)}"),
        duckdb.execute(f"FROM '{result}'").fetchall(),
    )


def difference(rows: list[Row], expected: list[Row]) -> str:
    """Empty if the rows are the same, in any order.

    A quotient is a double in DuckDB, and in Freshet a decimal with at least six places. All else
    must be equal. No query has rows that differ only after a quotient.
    """
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    for have, want in zip(sorted(rows), sorted(expected), strict=True):
        if len(have) != len(want) or not all(map(_is_same, have, want)):
            return f"the row {have}, not {want}"
    return ""


def _is_same(have: Any, want: Any) -> bool:
    if isinstance(want, float) and have is not None:
        return math.isclose(have, want, rel_tol=1e-13, abs_tol=1e-6)
    return bool(have == want)


def _progress(view: View) -> str:
    if view.problem:
        return view.problem
    if not view.refreshes:
        return f"built in {view.builds[-1].seconds:.2f} s"
    return f"{view.refreshes[-1].seconds:.2f} s, DuckDB {view.baselines[-1].seconds:.2f} s"


def _report(title: str, views: list[View], peak: int, mode: str, full_size: bool) -> Report:
    wrong = [f"{view.name}: {view.problem}" for view in views if view.problem]
    views = [view for view in views if not view.problem]
    without_deltas = [view.name for view in views if not view.used_deltas]
    if mode == "INCREMENTAL":
        wrong += [f"{name}: wrong strategy" for name in without_deltas]
    measurements = {
        f"{view.name}, {way}": runs
        for view in views
        for way, runs in [
            ("DuckDB", view.baselines),
            ("first build", view.builds),
            ("refresh", view.refreshes),
        ]
    }
    limit = measure.MEMORY_LIMIT_BYTES
    targets = [
        *map(_speed, views),
        *_mean("all views", views),
        *_mean("those whose sources change", [view for view in views if view.changes]),
        Target("Views that recomputed", str(len(without_deltas)), "0", not without_deltas),
        Target("Peak resident size", mebibytes(peak), f"at most {mebibytes(limit)}", peak <= limit),
    ]
    return Report(title, measurements, targets, wrong, full_size)


def _speed(view: View) -> Target:
    return Target(
        f"Speed of {view.name} ({', '.join(sorted(view.strategies) + sorted(view.modes))})",
        f"{view.speedup:.2f}x",
        f"at most {WORST_SLOWDOWN}x slower",
        view.speedup * WORST_SLOWDOWN >= 1,
    )


def _mean(what: str, views: list[View]) -> list[Target]:
    if not views:
        return []
    mean = geometric_mean(view.speedup for view in views)
    name = f"Geometric mean of {what}"
    return [Target(name, f"{mean:.2f}x", f"at least {MEAN_GOAL}x", mean >= MEAN_GOAL)]
