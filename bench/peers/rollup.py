"""Workload 1: the first build, a large commit, the size on disk, and then many small commits."""

from pathlib import Path
from statistics import median

from bench import rollup
from bench.measure import Measurement
from bench.peers import aging, sources
from bench.peers.findings import Figure
from bench.peers.floor import floor
from bench.peers.part import Part
from bench.peers.source import Source
from bench.peers.watch import Watch, mean_seconds
from devkit import ad_events
from devkit.lake import Lake, local_path
from devkit.oracle import Checksum

SUMMARY = "SELECT bidder, creative, count(*), sum(fills) FROM {view} GROUP BY bidder, creative"


def prepare(part: Part) -> tuple[Checksum, list[list[str]]]:
    """The right answers after the last small commit."""
    source, changes = sources.rollup_source(part.size, part.cache), part.size.refreshes + 1
    return source.checksum(changes), source.summary(changes, SUMMARY)


def run(part: Part) -> None:
    source = sources.rollup_source(part.size, part.cache)
    history, whole = (metadata for _, metadata in source.versions[:2])
    prepare(part)
    baselines: list[Measurement] = []
    builds, refreshes, build_peak = [], [], 0
    for number in range(1, part.runs + 1):
        with part.scratch() as plain:
            expected = rollup.recompute([whole], plain)
            baselines.append(expected.measurement)
            plain_bytes = (plain / rollup.RESULT).stat().st_size
            if number == 1:
                _floors(part, source, plain)

        with part.scratch() as scratch, rollup.empty_view(whole, scratch) as (server, _):
            watch = Watch(server, ad_events.VIEW, part.findings)
            builds.append(watch.build())
            build_peak = max(build_peak, server.peak_resident_bytes())
            watch.check_rows("the first build", expected.checksum)

        with part.scratch() as scratch, rollup.empty_view(history, scratch) as (server, lake):
            watch = Watch(server, ad_events.VIEW, part.findings)
            watch.build()
            lake.point_at(source.table, whole)
            refreshes.append(watch.refresh(part.size.rollup_rows))
            watch.check_rows("the large commit", expected.checksum)
            if number == part.runs:
                part.compare_builds("rollup.build", builds, build_peak, baselines)
                seconds = median(refresh.seconds for refresh in refreshes)
                part.compare("rollup.large", seconds, server.peak_resident_bytes(), baselines)
                part.findings.figures["rollup.disk"] = Figure(_bytes_on_disk(watch), plain_bytes)
                _small_commits(part, source.after(1), watch, lake, baselines)


def _floors(part: Part, source: Source, plain: Path) -> None:
    """A commit changes as many rows as it has groups, with the same keys."""
    result = f"FROM '{plain / rollup.RESULT}'"
    part.findings.timings.append(floor("rollup.build", [source.files(1)], result, plain))
    for work, (files, _) in zip(["large", "small"], source.versions[1:3], strict=True):
        changed = source.query_over(files)
        part.findings.timings.append(floor(f"rollup.{work}", [files], changed, plain))
    aging.note_floor_of_upkeep(part.findings, source.after(1), plain)


def _bytes_on_disk(watch: Watch) -> int:
    """All that the view's folder holds once the earlier snapshots have expired."""
    expire = "expire_snapshots(older_than = now(), retain_last = 1)"
    watch.server.sql(f"ALTER TABLE {watch.view} EXECUTE {expire}")
    location = watch.server.rest_catalog().load_table(watch.view).location()
    watch.settle()
    return aging.folder_bytes(local_path(location))


def _small_commits(
    part: Part, source: Source, watch: Watch, lake: Lake, baselines: list[Measurement]
) -> None:
    refreshes = watch.follow(lake, source, part.size.refreshes, part.size.rollup_small_rows)
    seconds = mean_seconds(refreshes[: part.size.mean_refreshes])
    part.compare("rollup.small", seconds, watch.server.peak_resident_bytes(), baselines)
    aging.judge_refreshes(watch, "rollup", refreshes)
    part.findings.note("The index, outside the warehouse", aging.index_size(watch.server))
    checksum, summary = prepare(part)
    watch.check_rows("the small commits", checksum)
    aging.judge_query(watch, "rollup", SUMMARY, summary)
