"""The changes that engines such as Spark and Flink make to a table, and PyIceberg cannot."""

# PyArrow's functions are generated or have no annotations.
# mypy: disable-error-code="attr-defined, no-untyped-call"

import json
import struct
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot
from pyiceberg.typedef import Record
from pyroaring import BitMap64

from devkit.lake import Row, live_files, open_parquet, to_arrow, write_parquet
from devkit.paths import stored_path
from devkit.snapshots import Vector, commit

# Picks rows of one data file: it gets all of them, deleted or not, and returns their positions.
type RowPicker = Callable[[pa.Table], Sequence[int]]

_FILE_PATH_ID = 2147483546
_POSITION_ID = 2147483545
_ROW_POSITION_ID = 2147483645
POSITION_DELETE_SCHEMA = pa.schema(
    [
        pa.field("file_path", pa.string(), False, {"PARQUET:field_id": str(_FILE_PATH_ID)}),
        pa.field("pos", pa.int64(), False, {"PARQUET:field_id": str(_POSITION_ID)}),
    ]
)


def where(column: str, *values: Any) -> RowPicker:
    """Picks the rows whose `column` holds one of `values`. None matches NULL."""

    def pick(data: pa.Table) -> list[int]:
        matches = pc.is_in(data[column], pa.array(values, data[column].type))
        return list(pc.indices_nonzero(matches).to_pylist())

    return pick


def delete_positions(
    table: Table,
    pick: RowPicker,
    granularity: Literal["file", "partition"] = "file",
    append: Sequence[Row] = (),
) -> None:
    """Commits position deletes, and in the same snapshot any rows to `append`.

    There is one delete file for each data file, with bounds that name it, or one for each
    partition, without bounds. Rows that were deleted before may be picked again.
    """
    groups: dict[object, list[tuple[DataFile, int]]] = defaultdict(list)
    for file in live_files(table):
        if file.content == DataFileContent.DATA:
            data = open_parquet(stored_path(file.file_path)).read()
            for position in pick(data):
                groups[file if granularity == "file" else file.partition].append((file, position))

    added = [write_positions(table, group, granularity == "file") for group in groups.values()]
    added += write_data_files(table, to_arrow(table, append))
    commit(table, Operation.OVERWRITE if append else Operation.DELETE, added)


def delete_by_equality(table: Table, column: str, value: Any) -> None:
    """Commits an equality delete file to an unpartitioned table."""
    keys = pa.table([[value]], schema=table.schema().select(column).as_arrow())
    field_id = table.schema().find_field(column).field_id
    commit(table, Operation.DELETE, [write_keys(table, keys, [field_id], Record())])


def compact(table: Table) -> None:
    """Rewrites the live rows as one file for each partition, dropping all delete files."""
    files = write_data_files(table, table.scan().to_arrow())
    commit(table, Operation.REPLACE, files, set(live_files(table)))


def roll_back(table: Table, snapshot_id: int) -> None:
    table.manage_snapshots().set_current_snapshot(snapshot_id).commit()


def expire(table: Table) -> None:
    """Forgets all snapshots but the current one, and removes the files that only they used."""
    current = table.current_snapshot()
    if current is None:
        return
    old = [snapshot for snapshot in table.snapshots() if snapshot != current]
    unused = set().union(*(files_of(table, snapshot) for snapshot in old))
    table.maintenance.expire_snapshots().by_ids([s.snapshot_id for s in old]).commit()
    for location in unused - files_of(table, current):
        stored_path(location).unlink()


def files_of(table: Table, snapshot: Snapshot) -> set[str]:
    """Every location that a reader of this snapshot may open."""
    manifests = {manifest.manifest_path for manifest in snapshot.manifests(table.io)}
    return {snapshot.manifest_list} | manifests | {f.file_path for f in live_files(table, snapshot)}


def write_data_files(table: Table, data: pa.Table) -> list[DataFile]:
    """Writes rows as PyIceberg would for an append, but commits nothing."""
    return list(_dataframe_to_data_files(table.metadata, data, table.io)) if data.num_rows else []


def write_positions(table: Table, rows: list[tuple[DataFile, int]], with_bounds: bool) -> DataFile:
    """Writes one position delete file, for data files of one partition."""
    paths, positions = zip(*sorted((file.file_path, at) for file, at in rows), strict=True)
    return write_delete_file(
        table,
        pa.table([paths, positions], schema=POSITION_DELETE_SCHEMA),
        DataFileContent.POSITION_DELETES,
        rows[0][0].partition,
        lower_bounds={_FILE_PATH_ID: paths[0].encode()} if with_bounds else None,
        upper_bounds={_FILE_PATH_ID: paths[-1].encode()} if with_bounds else None,
    )


def write_keys(table: Table, keys: pa.Table, ids: Sequence[int], partition: Record) -> DataFile:
    """Writes one equality delete file, which compares the fields with these ids."""
    content = DataFileContent.EQUALITY_DELETES
    return write_delete_file(table, keys, content, partition, equality_ids=list(ids))


def write_vectors(table: Table, positions: Mapping[DataFile, Iterable[int]]) -> list[DataFile]:
    """Writes one Puffin file, with a deletion vector for each data file."""
    location = f"{table.location()}/data/{uuid.uuid4()}-deletes.puffin"
    content = b"PFA1"
    blobs: list[dict[str, Any]] = []
    for file, deleted in positions.items():
        bitmap = BitMap64(deleted)
        body = bytes.fromhex("d1d33964") + bitmap.serialize()
        blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
        properties = {"referenced-data-file": file.file_path, "cardinality": str(len(bitmap))}
        blobs.append(
            {"type": "deletion-vector-v1", "fields": [_ROW_POSITION_ID], "properties": properties}
            | {"snapshot-id": -1, "sequence-number": -1}
            | {"offset": len(content), "length": len(blob)}
        )
        content += blob
    footer = json.dumps({"blobs": blobs}).encode()
    content += b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
    stored_path(location).write_bytes(content)
    return [
        Vector.from_args(
            3,
            content=DataFileContent.POSITION_DELETES,
            file_path=location,
            file_format=FileFormat.PUFFIN,
            partition=file.partition,
            record_count=int(entry["properties"]["cardinality"]),
            file_size_in_bytes=len(content),
            referenced_data_file=file.file_path,
            content_offset=entry["offset"],
            content_size_in_bytes=entry["length"],
        )
        for file, entry in zip(positions, blobs, strict=True)
    ]


def write_delete_file(
    table: Table,
    data: pa.Table,
    content: DataFileContent,
    partition: Record,
    options: Mapping[str, Any] | None = None,
    **fields: Any,
) -> DataFile:
    """`options` are for the Parquet writer, and `fields` for the manifest entry."""
    location = f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
    write_parquet(data, stored_path(location), **(options or {}))
    return DataFile.from_args(
        content=content,
        file_path=location,
        file_format=FileFormat.PARQUET,
        partition=partition,
        record_count=data.num_rows,
        file_size_in_bytes=stored_path(location).stat().st_size,
        **fields,
    )
