"""A table on S3 whose files are large enough to be read in parts."""

import random
import uuid

import duckdb
import pyarrow as pa
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record

from devkit.lake import write_parquet
from devkit.paths import stored_path
from devkit.snapshots import commit

SCHEMA = pa.schema([(name, pa.int64()) for name in "abcdef"])
QUERY = f"SELECT {', '.join(f'sum({name} % 1000)' for name in SCHEMA.names)} FROM lake.db.t"


class Noise:
    """`lake.db.t`, of random numbers. A row takes 48 bytes, as nothing is compressed."""

    def __init__(self, lake):
        self.table = lake.create_table("db.t", SCHEMA)
        self.rows = {}  # By file.
        self._random = random.Random(7)

    def write(self, location, count):
        columns = [
            pa.Array.from_buffers(
                pa.int64(), count, [None, pa.py_buffer(self._random.randbytes(8 * count))]
            )
            for _ in SCHEMA
        ]
        self.rows[location] = pa.table(columns, self.table.schema().as_arrow())
        options = {"compression": "none", "use_dictionary": False, "row_group_size": 60_000}
        write_parquet(self.rows[location], stored_path(location), **options)

    def append(self, count, name=None):
        location = f"{self.table.location()}/data/{name or uuid.uuid4()}.parquet"
        self.write(location, count)
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=location,
            file_format=FileFormat.PARQUET,
            partition=Record(),
            record_count=count,
            file_size_in_bytes=stored_path(location).stat().st_size,
        )
        commit(self.table, Operation.APPEND, [file])
        return file

    def expected(self):
        """The rows of QUERY."""
        with duckdb.connect() as connection:
            connection.register("t", pa.concat_tables(self.rows.values()))
            return connection.execute(QUERY.replace("lake.db.t", "t")).fetchall()


def cached_bytes(folder):
    """What the files take on disk, where holes take nothing."""
    total = 0
    for path in folder.rglob("*"):
        try:
            total += path.stat().st_blocks * 512 if path.is_file() else 0
        except FileNotFoundError:
            continue
    return total
