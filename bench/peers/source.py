"""A table's history and changes, and the right answers over them. All are made once, and kept."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
from pyiceberg.table import StaticTable, Table

from bench.peers.job import Commit
from devkit.lake import Row, data_paths
from devkit.oracle import Checksum, checksum_query
from devkit.paths import StoredPath

type Version = tuple[list[str], str]  # The files that a commit added, and the metadata after it.


@dataclass(frozen=True)
class Source:
    folder: Path  # Where answers are kept.
    table: str
    query: str  # The view's, for DuckDB, over the table's short name.
    versions: Sequence[Version]  # The history, and then each change.
    # Files of the history whose rows are rows of the view as they stand, and never change.
    padding: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.table.partition(".")[2]

    @property
    def commits(self) -> list[Commit]:
        return [Commit({self.name: files}, {self.name: at}) for files, at in self.versions]

    def files(self, changes: int) -> list[str]:
        return [path for files, _ in self.versions[: changes + 1] for path in files]

    def after(self, changes: int) -> Self:
        """The same, with so many changes taken into the history."""
        history = (self.files(changes), self.versions[changes][1])
        return replace(self, versions=[history, *self.versions[changes + 1 :]])

    def query_over(self, files: Iterable[str]) -> str:
        return f"WITH {self.name} AS NOT MATERIALIZED (FROM {read(files)}) FROM ({self.query})"

    def checksum(self, changes: int) -> Checksum:
        """Of the view's rows after so many changes."""

        def compute() -> tuple[int, ...]:
            with oracle(self.folder) as connection:
                query = self._view(changes)
                return astuple(checksum_query(connection, query, connection.sql(query).columns))

        return Checksum(*kept(self._answer_file("checksum", changes), compute))

    def summary(self, changes: int, query: str) -> list[list[str]]:
        """The rows of the one query that the benchmark asks of this `{view}`."""

        def compute() -> list[list[str]]:
            with oracle(self.folder) as connection:
                rows = connection.sql(query.format(view=f"({self._view(changes)})")).fetchall()
            return as_text(rows)

        return kept(self._answer_file("summary", changes), compute)

    def _view(self, changes: int) -> str:
        query = self.query_over(path for path in self.files(changes) if path not in self.padding)
        return f"{query} UNION ALL FROM {read(self.padding)}" if self.padding else query

    def _answer_file(self, kind: str, changes: int) -> Path:
        return self.folder / f"{kind}-of-{len(self.files(changes))}-files.json"


def read(files: Iterable[str | StoredPath]) -> str:
    return f"read_parquet({list(map(str, files))}, hive_partitioning = false)"


def as_text(rows: Iterable[Row]) -> list[list[str]]:
    return sorted([str(value) for value in row] for row in rows)


@contextmanager
def oracle(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """DuckDB for work that is not timed, and so may have more memory."""
    with TemporaryDirectory(dir=folder, prefix="scratch-") as spill:
        config: dict[str, Any] = {"memory_limit": "6GB", "temp_directory": spill}
        with duckdb.connect(config=config | {"preserve_insertion_order": False}) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection


def kept[T](file: Path, make: Callable[[], T]) -> T:
    """What `make` gives, as JSON, unless the file already has it."""
    if not file.exists():
        print(f"Making {file.parent.name}/{file.stem}", flush=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".part")
        draft.write_text(json.dumps(make()))
        draft.rename(file)
    value: T = json.loads(file.read_text())
    return value


def kept_folder[T](folder: Path, write: Callable[[], T]) -> T:
    """The same for what fills a folder. Iceberg tables cannot be moved, so that starts it anew."""
    index = folder / "source.json"
    if not index.exists() or f"file://{folder}/" not in index.read_text():
        shutil.rmtree(folder, ignore_errors=True)
    return kept(index, write)


def add_files(table: Table, files: Sequence[str]) -> Version:
    table.add_files([f"file://{path}" for path in files], check_duplicate_files=False)
    return list(files), table.metadata_location


def versions_at(locations: Iterable[str]) -> list[Version]:
    """Of a table that only gained files."""
    versions, seen = [], set[str]()
    for location in locations:
        files = set(map(str, data_paths(StaticTable.from_metadata(location))))
        versions.append((sorted(files - seen), location))
        seen = files
    return versions
