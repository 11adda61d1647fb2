"""The five workloads' data. Large sources are files that DuckDB writes and a table adopts."""

# PyArrow's functions have no annotations.
# mypy: disable-error-code="no-untyped-call"

from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench import bitmaps, copy, gold, rollup, tpch, tpch_data
from bench.peers.job import Commit, Job
from bench.peers.size import LARGER, Size
from bench.peers.source import (
    Source,
    Version,
    add_files,
    kept_folder,
    oracle,
    versions_at,
)
from bench.report import Options
from devkit import ad_events
from devkit.changes import write_data_files
from devkit.lake import Lake, local_path

BRONZE = "shop.bronze"
GOLD_QUERY = gold.duckdb_query(gold.CLEAN.format(bronze="bronze"))
HOURLY_QUERY = """SELECT date_trunc('hour', seen_at) AS hour, count(DISTINCT device) AS devices
    FROM events GROUP BY 1"""

# A peer may take a minute for a change, so it is given only the first few.
PEER_CHANGES = {"rollup": 4, "bitmaps": 3, "gold": 5, "copy": 0}

# A prime, so that multiplying by it shuffles the numbers below any count of keys.
SHUFFLE = 2_654_435_761


def rollup_source(size: Size, cache: Path) -> Source:
    """Twelve large commits. The changes are the 13th, and then the next ones in small pieces."""
    folder = cache / size.name / "rollup"

    def write() -> list[Version]:
        options = Options(cache, 1, size.rollup_rows, rollup.FULL_COMMITS)
        table = ad_events.create_table(Lake(folder))
        large = versions_at(rollup.source_versions(options)[-2:])
        versions = [add_files(table, files) for files, _ in large]
        for rows in islice(_small_commits(size), size.refreshes):
            files = [str(local_path(file.file_path)) for file in write_data_files(table, rows)]
            versions.append(add_files(table, files))
        return versions

    query = ad_events.duckdb_query("events")
    return Source(folder, ad_events.TABLE, query, kept_folder(folder, write))


def _small_commits(size: Size) -> Iterator[pa.Table]:
    for batch in count(rollup.FULL_COMMITS):
        events = ad_events.events(batch, size.rollup_rows)
        for first in range(0, size.rollup_rows, size.rollup_small_rows):
            yield events.slice(first, size.rollup_small_rows)


def larger_rollup_source(size: Size, cache: Path) -> Source:
    """All 13 commits, and nine copies of their groups for other players. Then the small commits."""
    folder = cache / size.name / "rollup-larger"
    own = rollup_source(size, cache).after(1)

    def write() -> list[Version]:
        # A last letter that is no hexadecimal digit makes new keys, which lie among the old.
        copies = [
            f"SELECT * REPLACE (player_key[:31] || '{letter}' AS player_key) FROM groups"
            for letter in map(chr, range(ord("g"), ord("g") + LARGER - 1))
        ]
        groups = f"CREATE TABLE groups AS {own.query_over(own.files(0))}"
        history = own.files(0) + _write_files(folder, groups, copies)
        table = ad_events.create_table(Lake(folder))
        return [add_files(table, files) for files in [history, *_first_changes(own, size)]]

    versions = kept_folder(folder, write)
    padding = [path for path in versions[0][0] if path not in own.files(0)]
    return Source(folder, own.table, own.query, versions, padding)


def gold_source(size: Size, cache: Path) -> Source:
    """The rows that `bench.gold` loads, as a table in a lake."""
    folder, rows = cache / size.name / "gold", size.gold_rows
    keys, batch_rows = gold.keys_and_batch_rows(rows)

    def write() -> list[Version]:
        ends = [rows + batch * batch_rows for batch in range(1, size.larger_refreshes + 1)]
        spans = [*_spans(rows, gold.CLIENTS), *((end - batch_rows, end) for end in ends)]
        parts = [f"FROM orders({first}, {end}, {keys})" for first, end in spans]
        files = _write_files(folder, gold.ORDERS, parts)
        batches = [[path] for path in files[gold.CLIENTS :]]
        return _bronze(folder, [files[: gold.CLIENTS], *batches])

    return Source(folder, BRONZE, GOLD_QUERY, kept_folder(folder, write))


def larger_gold_source(size: Size, cache: Path) -> Source:
    """One old row for each of ten times the keys, in no order. Then the same batches."""
    folder = cache / size.name / "gold-larger"
    own = gold_source(size, cache)
    keys = LARGER * gold.keys_and_batch_rows(size.gold_rows)[0]

    def write() -> list[Version]:
        key = f"'ORD-' || lpad((v * {SHUFFLE} % {keys})::VARCHAR, 10, '0')"
        parts = [
            f"SELECT * REPLACE ({key} AS k, v - {keys} AS v) FROM orders({first}, {end}, 1)"
            for first, end in _spans(keys, 2 * LARGER)
        ]
        history = _write_files(folder, gold.ORDERS, parts)
        return _bronze(folder, [history, *_first_changes(own, size)])

    return Source(folder, BRONZE, GOLD_QUERY, kept_folder(folder, write))


def _bronze(folder: Path, commits: list[list[str]]) -> list[Version]:
    table = Lake(folder).create_table(BRONZE, pq.read_schema(commits[0][0]))
    return [add_files(table, files) for files in commits]


def _first_changes(source: Source, size: Size) -> list[list[str]]:
    return [files for files, _ in source.versions[1 : size.larger_refreshes + 1]]


def _spans(rows: int, parts: int) -> list[tuple[int, int]]:
    return [(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


def _write_files(folder: Path, setup: str, queries: Iterable[str]) -> list[str]:
    paths = []
    with oracle(folder) as connection:
        connection.execute(setup)
        for number, query in enumerate(queries):
            paths.append(str(folder / f"rows-{number}.parquet"))
            connection.execute(f"COPY ({query}) TO '{paths[-1]}' ({rollup.PARQUET_OPTIONS})")
    return paths


def bitmaps_source(size: Size, cache: Path) -> Source:
    versions = versions_at(bitmaps.source_versions(cache, size.bitmaps))
    return Source(cache / size.name / "bitmaps", bitmaps.TABLE, HOURLY_QUERY, versions)


def copy_source(size: Size, cache: Path) -> Source:
    versions = versions_at([copy.mixed_source(cache, size.copy_rows).metadata])
    return Source(cache / size.name / "copy", "db.source", "FROM source", versions)


def tpch_commits(size: Size, cache: Path) -> tuple[Commit, Commit]:
    """The generated tables, and the first round."""
    folder = cache / size.name / "tpch"

    def write() -> list[dict[str, Any]]:
        generated = tpch_data.generate(cache, size.tpch_scale)
        tables = tpch_data.Tables(generated, size.tpch_scale, folder)

        def metadata() -> dict[str, str]:
            load = tables.lake.catalog.load_table
            return {name: load(f"tpch.{name}").metadata_location for name in tpch_data.FILES}

        history = {"added": tables.generated, "metadata": metadata()}
        tables.change()
        with oracle(folder) as connection:
            connection.execute(tables.baseline_views)
            for view, query in tpch_views(size).items():
                connection.execute(f"COPY ({query}) TO '{tpch_answer(size, cache, view)}'")
        change = {"added": tables.inserted, "removed": tables.deleted, "metadata": metadata()}
        return [history, change]

    history, change = kept_folder(folder, write)
    return Commit(**history), Commit(**change)


def tpch_views(size: Size) -> dict[str, str]:
    return {f"q{number}": query for number, query in tpch.queries(size.tpch_scale).items()}


def tpch_answer(size: Size, cache: Path, view: str) -> Path:
    """A file of the view's rows after the first round."""
    return cache / size.name / "tpch" / f"{view}.parquet"


SOURCES = {
    "rollup": rollup_source,
    "bitmaps": bitmaps_source,
    "gold": gold_source,
    "copy": copy_source,
}


def job(workload: str, size: Size, cache: Path, scratch: Path) -> Job:
    seeds = cache / size.name / "seeds"
    if workload == "tpch":
        history, change = tpch_commits(size, cache)
        return Job(workload, tpch_views(size), history, [change], scratch, seeds)
    source = SOURCES[workload](size, cache)
    history, *changes = source.commits[: PEER_CHANGES[workload] + 1]
    return Job(workload, {workload: source.query}, history, changes, scratch, seeds)
