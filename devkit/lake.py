"""An Iceberg lake that PyIceberg writes and Freshet reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from devkit.paths import StoredPath, location_of, stored_path

type Row = tuple[Any, ...]


def properties_sql(properties: Mapping[str, object]) -> str:
    """`"name" = "value", ...`"""
    return ", ".join(f'"{name}" = "{value}"' for name, value in properties.items())


class BaseLake:
    """Any catalog, as PyIceberg has opened it and with the properties by which Freshet does."""

    folder: StoredPath
    """The warehouse."""

    def __init__(self, catalog: Catalog, properties: Mapping[str, str]) -> None:
        self.catalog = catalog
        self.properties = {"type": "iceberg", **properties}

    @property
    def create_catalog_sql(self) -> str:
        """The statement that attaches this lake to Freshet, as `lake`."""
        return f"CREATE EXTERNAL CATALOG lake PROPERTIES ({properties_sql(self.properties)})"

    def create_table(
        self,
        name: str,
        schema: pa.Schema,
        partition_by: Sequence[str | tuple[str, str]] = (),
        properties: Mapping[str, str] | None = None,
        location: StoredPath | None = None,
    ) -> Table:
        """Creates `database.table`. Partition by a column, or by a pair like ("ts", "day")."""
        self._create_database_of(name)
        with self.catalog.create_table_transaction(
            name,
            schema,
            location=location_of(location) if location else None,
            properties=dict(properties or {}),
        ) as transaction:
            if partition_by:
                with transaction.update_spec() as spec:
                    for field in partition_by:
                        spec.add_field(*((field, "identity") if isinstance(field, str) else field))
        return self.catalog.load_table(name)

    def point_at(self, name: str, metadata_location: str) -> Table:
        """Makes `name` the table that this metadata file describes. No file is written."""
        self._create_database_of(name)
        if self.catalog.table_exists(name):
            self.catalog.drop_table(name)
        return self.catalog.register_table(name, metadata_location)

    def _create_database_of(self, name: str) -> None:
        self.catalog.create_namespace_if_not_exists(name.partition(".")[0])


class Lake(BaseLake):
    """A PyIceberg SQLite catalog called `lake`, with its warehouse, in one folder."""

    folder: Path

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        database, warehouse = self.folder / "catalog.db", f"file://{self.folder}"
        super().__init__(
            SqlCatalog("lake", uri=f"sqlite:///{database}", warehouse=warehouse),
            {
                "iceberg.catalog.type": "jdbc",
                "iceberg.catalog.uri": f"jdbc:sqlite:{database}",
                "iceberg.catalog.warehouse": warehouse,
            },
        )


def to_arrow(table: Table, rows: Iterable[Row]) -> pa.Table:
    """Tuples, in the order of the table's columns, as PyIceberg wants them."""
    schema = table.schema().as_arrow()
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def to_rows(data: pa.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in data.columns), strict=True))


def append(table: Table, rows: Iterable[Row]) -> None:
    table.append(to_arrow(table, rows))


def read_rows(table: Table) -> list[Row]:
    """The table's rows, as PyIceberg reads them."""
    return to_rows(table.scan().to_arrow())


def local_path(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def open_parquet(path: StoredPath) -> Any:
    """A ParquetFile, which reads no more than it is asked for."""
    file = path if isinstance(path, Path) else path.open("rb")
    return pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


def write_parquet(data: pa.Table, path: StoredPath, **options: Any) -> None:
    with path.open("wb") as file:
        pq.write_table(data, file, **options)


def live_files(table: Table, snapshot: Snapshot | None = None) -> list[DataFile]:
    """The data and delete files of a snapshot, by default the current one."""
    snapshot = snapshot or table.current_snapshot()
    manifests = snapshot.manifests(table.io) if snapshot else []
    return [e.data_file for manifest in manifests for e in manifest.fetch_manifest_entry(table.io)]


def data_paths(table: Table) -> set[StoredPath]:
    """Where the current snapshot's data files are."""
    return {
        stored_path(f.file_path) for f in live_files(table) if f.content == DataFileContent.DATA
    }


def delete_paths(table: Table) -> set[StoredPath]:
    """Where the current snapshot's delete files are."""
    return {
        stored_path(f.file_path) for f in live_files(table) if f.content != DataFileContent.DATA
    }


@contextmanager
def hidden(paths: Iterable[StoredPath]) -> Iterator[None]:
    """Takes files away for a while, so that any attempt to open them fails."""
    contents = {path: path.read_bytes() for path in paths}
    for path in contents:
        path.unlink()
    try:
        yield
    finally:
        for path, content in contents.items():
            path.write_bytes(content)
