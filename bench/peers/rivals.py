"""Gives a workload to a peer, and checks its rows against DuckDB's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import copy, tpch
from bench.peers import sources
from bench.peers.findings import Timing
from bench.peers.job import Kept, Peer, Unable
from bench.peers.part import Part
from bench.peers.source import oracle, read
from bench.report import median_seconds
from devkit import wide_rows
from devkit.oracle import checksum_query

# For each piece of work, which of a peer's times stand for it: the build's, and then each change's.
STEPS = {
    "rollup": {
        "rollup.build": slice(0, 1),
        "rollup.large": slice(1, 2),
        "rollup.small": slice(2, None),
    },
    "bitmaps": {"bitmaps.build": slice(0, 1), "bitmaps.refresh": slice(1, None)},
    "gold": {"gold.build": slice(0, 1), "gold.refresh": slice(1, None)},
    "copy": {"copy": slice(0, 1)},
}
WORKLOADS = (*STEPS, "tpch")


def prepare(part: Part, workload: str, peer: Peer | None = None) -> None:
    if peer and peer.prepare:
        with part.scratch() as scratch:
            peer.prepare(sources.job(workload, part.size, part.cache, scratch))
    if workload == "tpch":
        sources.tpch_commits(part.size, part.cache)
        return
    source = sources.SOURCES[workload](part.size, part.cache)
    if workload != "copy":
        source.checksum(sources.PEER_CHANGES[workload])


def run(part: Part, workload: str, peer: Peer) -> None:
    prepare(part, workload)
    with part.scratch() as scratch:
        job = sources.job(workload, part.size, part.cache, scratch)
        outcomes = peer.run(job)
        for view, query in job.views.items():
            outcome = outcomes[view]
            if isinstance(outcome, Kept):
                part.findings.check("count of refreshes", len(outcome.refreshes), len(job.changes))
                _check_rows(part, workload, view, outcome.result)
            if workload != "tpch":
                part.findings.timings += _timings(peer, outcome, STEPS[workload])
            elif tpch.View(view, query).changes:
                part.findings.timings += _timings(peer, outcome, {f"tpch/{view}": slice(1, None)})


def _timings(peer: Peer, outcome: Kept | Unable, steps: dict[str, slice]) -> Iterator[Timing]:
    for work, which in steps.items():
        if isinstance(outcome, Unable):
            yield Timing(work, peer.name, None, note=outcome.reason)
        elif runs := [run for run in [outcome.build, *outcome.refreshes][which] if run]:
            peak = max(run.peak_resident_bytes for run in runs)
            yield Timing(work, peer.name, median_seconds(runs), peak, outcome.durable, outcome.note)


def _check_rows(part: Part, workload: str, view: str, result: Sequence[Path]) -> None:
    what = f"rows of {view}"
    if workload == "copy":
        found = wide_rows.checksum(batch for path in result for batch in wide_rows.read(path))
        expected = copy.mixed_source(part.cache, part.size.copy_rows).checksum
        part.findings.check(what, found, expected)
        return
    with oracle(part.cache) as connection:
        if workload == "tpch":
            right = connection.sql(f"FROM '{sources.tpch_answer(part.size, part.cache, view)}'")
        else:
            source = sources.SOURCES[workload](part.size, part.cache)
            right = connection.sql(source.query_over(source.files(0)))  # Only for its types.
        names = [f"c{number}" for number in range(1, len(right.types) + 1)]
        casts = (f"{name}::{kind} AS {name}" for name, kind in zip(names, right.types, strict=True))
        query = f"SELECT {', '.join(casts)} FROM {read(result)} t({', '.join(names)})"
        if workload != "tpch":
            expected = source.checksum(sources.PEER_CHANGES[workload])
            part.findings.check(what, checksum_query(connection, query, names), expected)
        elif difference := tpch.difference(connection.sql(query).fetchall(), right.fetchall()):
            part.findings.wrong.append(f"wrong {what}: {difference}")
