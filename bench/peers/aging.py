"""What hundreds of small refreshes in a row do to the next one, and to a query."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median

from bench.peers.findings import Figure, duration
from bench.peers.source import as_text
from bench.peers.watch import Refresh, Watch, early_and_late
from bench.report import mebibytes
from devkit.lake import data_paths, delete_paths, live_files
from devkit.server import Server

QUERIES = 9


def judge_refreshes(watch: Watch, workload: str, refreshes: Sequence[Refresh]) -> None:
    findings, times = watch.findings, [refresh.seconds for refresh in refreshes]
    early, late = early_and_late(refreshes)
    findings.figures[f"{workload}.aged"] = Figure(late, early)
    findings.series["waited"] = [refresh.waited for refresh in refreshes]
    findings.series["background"] = [refresh.background for refresh in refreshes]
    findings.note(
        f"All {len(times)} small refreshes",
        f"the first {duration(times[0])}, the median {duration(median(times))}, "
        f"the slowest {duration(max(times))}; the mean {duration(mean(times))}, "
        f"of which {duration(mean(findings.series['background']))} in the background",
    )


def judge_query(watch: Watch, workload: str, query: str, expected: list[list[str]]) -> None:
    """Times the query over the `{view}` as it is, and again after rewriting all of its files."""
    aged = _time_query(watch, "aged", query, expected)
    watch.server.sql(f'ALTER TABLE {watch.view} EXECUTE rewrite_data_files("rewrite_all" = true)')
    table = watch.server.rest_catalog().load_table(watch.view)
    watch.findings.check("delete files after a full compaction", delete_paths(table), set())
    compacted = _time_query(watch, "compacted", query, expected)
    watch.findings.check_peak(f"{workload}.query", watch.server.peak_resident_bytes())
    watch.findings.figures[f"{workload}.query"] = Figure(aged, compacted)


def _time_query(watch: Watch, state: str, query: str, expected: list[list[str]]) -> float:
    table = watch.server.rest_catalog().load_table(watch.view)
    watch.settle()
    times = []
    for _ in range(QUERIES):
        start = time.perf_counter()
        rows = watch.server.sql(query.format(view=watch.view))
        times.append(time.perf_counter() - start)
        watch.findings.check(f"rows of the query over the {state} view", as_text(rows), expected)
    size = sum(file.file_size_in_bytes for file in live_files(table))
    watch.findings.note(
        f"The {state} view",
        f"{mebibytes(size)} in {len(data_paths(table))} data and {len(delete_paths(table))} "
        f"delete files; the first query {duration(times[0])}",
    )
    return median(times)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def index_size(server: Server) -> str:
    return mebibytes(folder_bytes(server.data_dir / "index"))
