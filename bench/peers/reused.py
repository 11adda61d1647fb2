"""Workloads 2, 4 and 5, as their own benchmarks run them, with their floors."""

from pathlib import Path
from statistics import geometric_mean

import pyarrow as pa

from bench import bitmaps, copy, measure, tpch
from bench.measure import Measurement
from bench.peers import sources
from bench.peers.findings import FLOOR, Figure, Timing, duration
from bench.peers.floor import floor
from bench.peers.part import Part
from bench.report import median_seconds
from devkit.lake import write_parquet
from devkit.server import Server


def run_bitmaps(part: Part) -> None:
    source = sources.bitmaps_source(part.size, part.cache)
    versions = [metadata for _, metadata in source.versions]
    with part.scratch() as scratch, measure.limited_server(scratch) as server:
        trial = bitmaps.Trial(server, scratch)
        bitmaps.keep_view(trial, versions)
        bitmaps.compare(trial, versions[-1], part.runs)
        for work, name in [("build", bitmaps.FIRST_BUILD), ("refresh", bitmaps.REFRESH)]:
            runs, baselines = trial.measurements[name], trial.measurements[bitmaps.RECOUNT]
            _compare(part, f"bitmaps.{work}", runs, baselines)
        part.findings.wrong += trial.wrong
        # Late events touch every hour, so each refresh changes all the bitmaps.
        output = f"FROM '{_copy_of_view(server, scratch)}'"
        part.findings.timings.append(
            floor("bitmaps.refresh", [source.versions[-1][0]], output, scratch)
        )


def _copy_of_view(server: Server, scratch: Path) -> Path:
    rows: pa.Table = server.rest_catalog().load_table(bitmaps.VIEW).scan().to_arrow()
    write_parquet(rows, scratch / "view.parquet")
    return scratch / "view.parquet"


def run_copy(part: Part) -> None:
    source = copy.mixed_source(part.cache, part.size.copy_rows)
    baselines, copies = [], []
    for _ in range(part.runs):
        with part.scratch() as scratch:
            baselines.append(copy.baseline(source, scratch))
        with part.scratch() as scratch:
            copies.append(copy.insert(source, scratch, is_ordered=False))
    for outcome in baselines + copies:
        part.findings.check("rows of a copy", outcome.checksum, source.checksum)
    plain = [outcome.measurement for outcome in baselines]
    _compare(part, "copy", [outcome.measurement for outcome in copies], plain)
    note = "the baseline, which only reads and writes"
    part.findings.timings.append(Timing("copy", FLOOR, median_seconds(plain), 0, False, note))


def run_tpch(part: Part) -> None:
    """Each run is a round. The three views whose sources never change would flatter the mean."""
    _, change = sources.tpch_commits(part.size, part.cache)
    views = [tpch.View(name, query) for name, query in sources.tpch_views(part.size).items()]
    tpch.keep_views(views, part.cache, part.size.tpch_scale, part.runs, "AUTO")
    part.findings.wrong += [f"{view.name}: {view.problem}" for view in views if view.problem]
    if part.findings.wrong:
        return
    changing = [view for view in views if view.changes]
    for view in changing:
        _compare(part, f"tpch/{view.name}", view.refreshes, view.baselines)
        if part.size.is_full:  # AUTO may well recompute a tiny view.
            part.findings.check(f"strategy of {view.name}", view.strategies, {"delta"})
    part.findings.figures["tpch"] = Figure(
        geometric_mean(median_seconds(view.refreshes) for view in changing),
        geometric_mean(median_seconds(view.baselines) for view in changing),
    )
    speed = geometric_mean(view.speedup for view in views)
    part.findings.note(f"The geometric mean of all {len(views)} views", f"{speed:.1f}x")
    part.findings.note("All first builds", duration(sum(v.builds[0].seconds for v in views)))
    with part.scratch() as scratch:
        inputs = [*change.added.values(), *change.removed.values()]
        part.findings.timings.append(floor("tpch", inputs, "SELECT 1", scratch))


def _compare(part: Part, work: str, runs: list[Measurement], baselines: list[Measurement]) -> None:
    peak = max(run.peak_resident_bytes for run in runs)
    part.compare(work, median_seconds(runs), peak, baselines)
