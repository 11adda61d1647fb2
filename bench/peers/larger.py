"""The same small changes to a view of the workload's own size, and to one ten times as large."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.table import Table

from bench import gold, measure, rollup
from bench.peers import aging, sources
from bench.peers.findings import Figure, duration
from bench.peers.part import Part
from bench.peers.size import Size
from bench.peers.source import Source, oracle, read
from bench.peers.watch import Watch, mean_seconds
from devkit import ad_events
from devkit.lake import Lake, data_paths, delete_paths
from devkit.oracle import Checksum, checksum_query
from devkit.server import Server


@dataclass(frozen=True)
class Workload:
    name: str
    view: str
    create_view: Callable[[Server, Lake], None]
    sources: Callable[[Part], tuple[Source, Source]]  # Of its own size, and the larger one.
    change_rows: Callable[[Size], int]

    def prepare(self, part: Part) -> None:
        for source in self.sources(part):
            source.checksum(part.size.larger_refreshes)

    def run(self, part: Part) -> None:
        self.prepare(part)
        own, larger = (self._time_changes(part, source) for source in self.sources(part))
        part.findings.figures[f"{self.name}.larger"] = Figure(larger, own)

    def _time_changes(self, part: Part, source: Source) -> float:
        """The first refresh may index the view, which is paid once. So it is shown apart."""
        changes = part.size.larger_refreshes
        expected = source.checksum(changes)
        with part.scratch() as scratch, measure.limited_server(scratch) as server:
            lake = Lake(scratch / "lake")
            lake.point_at(source.table, source.versions[0][1])
            self.create_view(server, lake)
            watch = Watch(server, self.view, part.findings)
            build = watch.build()
            first, *rest = watch.follow(lake, source, changes, self.change_rows(part.size))
            name = f"With {expected.rows:,} rows"
            part.findings.series[name] = [refresh.seconds for refresh in (first, *rest)]
            part.findings.note(
                name,
                f"the first build {duration(build.waited)}, and {duration(build.background)} in "
                f"the background; the first refresh {duration(first.seconds)}; "
                f"the index {aging.index_size(server)}",
            )
            part.findings.check_peak(f"{self.name}.larger", server.peak_resident_bytes())
            found = _checksum(server.rest_catalog().load_table(self.view), scratch)
            part.findings.check(f"rows after {changes} changes", found, expected)
        return mean_seconds(rest)


def _checksum(table: Table, scratch: Path) -> Checksum:
    """DuckDB applies the position deletes itself, as PyIceberg would take minutes."""
    rows = f"SELECT *, filename AS path, file_row_number AS pos FROM {read(data_paths(table))}"
    if deletes := delete_paths(table):
        gone = f"SELECT replace(file_path, 'file://', '') AS path, pos FROM {read(deletes)}"
        rows = f"FROM ({rows}) ANTI JOIN ({gone}) USING (path, pos)"
    with oracle(scratch) as connection:
        return checksum_query(connection, rows, table.schema().column_names)


def _rollup_sources(part: Part) -> tuple[Source, Source]:
    own = sources.rollup_source(part.size, part.cache).after(1)
    return own, sources.larger_rollup_source(part.size, part.cache)


def _gold_sources(part: Part) -> tuple[Source, Source]:
    own = sources.gold_source(part.size, part.cache)
    return own, sources.larger_gold_source(part.size, part.cache)


def _create_gold(server: Server, lake: Lake) -> None:
    server.sql(lake.create_catalog_sql)
    server.sql("CREATE DATABASE shop")
    server.sql(f"CREATE VIEW shop.clean AS {gold.CLEAN.format(bronze=f'lake.{sources.BRONZE}')}")
    server.sql(gold.CREATE_GOLD)


ROLLUP = Workload(
    "rollup",
    ad_events.VIEW,
    rollup.create_view,
    _rollup_sources,
    lambda size: size.rollup_small_rows,
)
GOLD = Workload(
    "gold",
    "shop.gold",
    _create_gold,
    _gold_sources,
    lambda size: gold.keys_and_batch_rows(size.gold_rows)[1],
)
