"""What hundreds of small refreshes in a row do to the next one, and to a query."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median

from bench.peers.findings import Figure, Findings, duration
from bench.peers.floor import floor
from bench.peers.source import Source, as_text, oracle, read
from bench.peers.watch import Refresh, Watch, early_and_late, windows
from bench.report import mebibytes
from bench.rollup import PARQUET_OPTIONS
from devkit.lake import data_paths, delete_paths, live_files
from devkit.server import Server

QUERIES = 25

# So many refreshes' files make one, in the floor of upkeep.
MERGED_CHANGES = 12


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
    for name, window in zip(
        ("3rd to 7th", "6th on", "last fifth"), windows(refreshes), strict=True
    ):
        phases = (f"{p} {duration(mean(r.phases[p] for r in window))}" for p in window[0].phases)
        middle = duration(median(refresh.seconds for refresh in window))
        findings.note(f"Refreshes, {name}", f"the median {middle}; the means: {', '.join(phases)}")


def note_floor_of_upkeep(findings: Findings, source: Source, scratch: Path) -> None:
    """A query keeps its speed only if small files are merged, which copies each row once more."""
    changes = [files for files, _ in source.versions[1 : MERGED_CHANGES + 1]]
    files = [str(scratch / f"changed-{number}.parquet") for number in range(len(changes))]
    with oracle(scratch) as connection:
        for change, file in zip(changes, files, strict=True):
            connection.execute(
                f"COPY ({source.query_over(change)}) TO '{file}' ({PARQUET_OPTIONS})"
            )
    merging = floor("upkeep", [files], f"FROM {read(files)}", scratch).seconds or 0
    findings.note("The floor of upkeep, for each refresh", duration(merging / len(changes)))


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
