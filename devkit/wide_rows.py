"""Rows with long random text, and a checksum that reads them a few at a time."""

import base64
import random
import zlib
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import Table

from devkit.lake import Lake, live_files, open_parquet
from devkit.oracle import Checksum
from devkit.paths import StoredPath, stored_path

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.int32()), ("body", pa.large_string())])


def create_source(lake: Lake, name: str, group_rows: int) -> Table:
    """An unpartitioned table in which each append is one file, with row groups of so many rows."""
    properties = {
        "write.parquet.row-group-limit": str(group_rows),
        "write.target-file-size-bytes": str(2**40),
    }
    return lake.create_table(name, SCHEMA, properties=properties)


def rows(first_id: int, sizes: Sequence[int], partitions: int) -> pa.Table:
    """One row for each size, in a random partition."""
    generator = random.Random(first_id)
    offsets = [0]
    text = bytearray()
    for size in sizes:
        text += base64.b64encode(generator.randbytes(size * 3 // 4 + 1))[:size]
        offsets.append(len(text))
    buffers = [None, pa.array(offsets, pa.int64()).buffers()[1], pa.py_buffer(text)]
    columns = [
        range(first_id, first_id + len(sizes)),
        [generator.randrange(partitions) for _ in sizes],
        pa.Array.from_buffers(pa.large_string(), len(sizes), buffers),
    ]
    return in_pages(pa.table(columns, schema=SCHEMA))


def in_pages(data: pa.Table) -> pa.Table:
    """PyIceberg may write each chunk of a table as one page, which cannot exceed 2 GB."""
    widest = pc.max(pc.binary_length(data["body"])).as_py()
    return data if data.nbytes < 2**30 else pa.Table.from_batches(data.to_batches(2**30 // widest))


def checksum(batches: Iterable[pa.RecordBatch]) -> Checksum:
    total = Checksum()
    for batch in batches:
        for number, part, body in zip(*batch.columns, strict=True):
            keys = zlib.crc32(f"{number} {part}".encode())
            total += Checksum(1, len(SCHEMA), zlib.crc32(body.as_buffer(), keys))
    return total


def read(path: StoredPath) -> Iterable[pa.RecordBatch]:
    file = open_parquet(path)
    batches: Iterable[pa.RecordBatch] = file.iter_batches(64, columns=SCHEMA.names)
    return batches


def checksum_partitioned(table: Table) -> Checksum:
    """Of the rows that are in their own partition's files, in a table partitioned by `part`."""
    total = Checksum()
    for file in live_files(table):
        batches = read(stored_path(file.file_path))
        total += checksum(b.filter(pc.field("part") == file.partition[0]) for b in batches)
    return total
