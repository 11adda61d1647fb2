"""TPC-H's tables twice over: in Iceberg with position deletes, and as clean Parquet."""

# PyArrow's functions have no annotations.
# mypy: disable-error-code="no-untyped-call"

import math
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table.snapshots import Operation

from devkit import changes
from devkit.lake import Lake, live_files, local_path
from devkit.snapshots import commit

# How many files each table has at scale factor 10, so that none is much above 128 MB.
FILES = {
    "region": 1,
    "nation": 1,
    "supplier": 1,
    "customer": 2,
    "part": 1,
    "partsupp": 4,
    "orders": 6,
    "lineitem": 20,
}
CHANGING = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
ORDERS_PER_SCALE = 1_500_000

# Of every 32 order keys the generator uses the first 8. TPC-H's new orders take the next 8.
KEY_MACROS = """
CREATE MACRO key_of(n) AS n // 8 * 32 + n % 8;
CREATE MACRO number_of(key) AS key // 32 * 8 + key % 8;
"""
NEW_KEY_OFFSET = 8


def generate(cache: Path, scale: float) -> Path:
    """Gives a folder that has one of Parquet files for each table. It is written once."""
    folder = cache / f"tpch-{scale:g}"
    if not folder.exists():
        draft = cache / f"{folder.name}.part"
        shutil.rmtree(draft, ignore_errors=True)
        program = Path(sys.executable).with_name("tpchgen-cli")
        for name, files in FILES.items():
            parts = math.ceil(files * scale / 10)
            arguments = [f"--scale-factor={scale:g}", f"--tables={name}", f"--parts={parts}"]
            subprocess.run([program, "parquet", "--quiet", "-o", draft, *arguments], check=True)
        draft.rename(folder)
    return folder


class Tables:
    """The database `tpch` of a lake. It refers to the generated files, and never changes them."""

    def __init__(self, generated: Path, scale: float, scratch: Path) -> None:
        self.lake = Lake(scratch / "lake")
        self._scratch = scratch
        self._orders = round(ORDERS_PER_SCALE * scale)
        self._rounds = 0
        self.generated = {name: sorted(map(str, (generated / name).iterdir())) for name in FILES}
        self._clean = {name: list(paths) for name, paths in self.generated.items()}
        # Files of the rows that the last change inserted and deleted, by table.
        self.inserted: dict[str, list[str]] = {}
        self.deleted: dict[str, list[str]] = {}
        self._duckdb = duckdb.connect()
        self._duckdb.execute(KEY_MACROS)
        for name, paths in self.generated.items():
            schema = pq.read_schema(paths[0])
            fields = [pa.field(f.name, _plain(f.type), f.nullable) for f in schema]
            self.lake.create_table(f"tpch.{name}", pa.schema(fields)).add_files(paths)

    @property
    def baseline_views(self) -> str:
        """DuckDB's statements that define each table over files that hold just its live rows."""
        return "".join(
            f"CREATE VIEW {name} AS FROM read_parquet({paths});"
            for name, paths in self._clean.items()
        )

    def change(self) -> None:
        """Deletes the oldest 0.1% of the orders and inserts as many, with their line items.

        The new orders have the keys that TPC-H gives them, and the values of the last generated.
        """
        count = max(self._orders // 1000, 1)
        first = self._rounds * count + 1
        self._rounds += 1
        shift = self._orders - self._rounds * count + 1 - first
        for name, key in CHANGING.items():
            table = self.lake.catalog.load_table(f"tpch.{name}")
            rows = f"read_parquet({self.generated[name]})"
            is_old = f"{key} BETWEEN key_of({first}) AND key_of({first + count - 1})"
            files = {file.file_path: file for file in live_files(table)}
            positions: dict[str, list[int]] = dict(
                self._duckdb.execute(
                    f"SELECT filename, list(file_row_number) FROM {rows} WHERE {is_old} GROUP BY 1"
                ).fetchall()
            )
            new_rows = self._duckdb.execute(
                f"SELECT * REPLACE (key_of(number_of({key}) - {shift}) + {NEW_KEY_OFFSET} AS {key})"
                f" FROM {rows} WHERE {key} BETWEEN key_of({first + shift})"
                f" AND key_of({first + shift + count - 1})"
            ).to_arrow_table()
            added = changes.write_data_files(table, new_rows.cast(table.schema().as_arrow()))
            deletes = [
                changes.write_positions(table, [(files[path], at) for at in deleted], True)
                for path, deleted in positions.items()
            ]
            commit(table, Operation.OVERWRITE, deletes + added)
            self.inserted[name] = [str(local_path(file.file_path)) for file in added]
            old_rows = str(self._scratch / f"{name}-deleted-{self._rounds}.parquet")
            self._duckdb.execute(f"COPY (FROM {rows} WHERE {is_old}) TO '{old_rows}'")
            self.deleted[name] = [old_rows]
            self._update_clean(name, list(positions), f"NOT ({is_old})")

    def _update_clean(self, name: str, paths: list[str], keep: str) -> None:
        clean = self._clean[name]
        for path in paths:
            place = self.generated[name].index(path)
            rewritten = str(self._scratch / f"{name}-{place}-{self._rounds}.parquet")
            self._duckdb.execute(f"COPY (FROM '{clean[place]}' WHERE {keep}) TO '{rewritten}'")
            clean[place] = rewritten
        clean += self.inserted[name]


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_string_view(kind) else kind
