"""Right answers that owe nothing to Freshet: PyIceberg reads the tables and DuckDB runs the SQL."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import Table

from devkit.lake import Row


class Oracle:
    """A DuckDB database with copies of lake tables, under the names that Freshet gives them."""

    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("ATTACH ':memory:' AS lake")
        self.connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        self._loaded: dict[str, str] = {}

    def load(self, table: Table) -> None:
        """Copies the table's rows, unless this version of it was copied last."""
        database, name = table.name()
        full_name = f"lake.{database}.{name}"
        if self._loaded.get(full_name) != table.metadata_location:
            self.connection.register("incoming", table.scan().to_arrow())
            self.connection.execute(f"CREATE SCHEMA IF NOT EXISTS lake.{database}")
            self.connection.execute(f"CREATE OR REPLACE TABLE {full_name} AS FROM incoming")
            self._loaded[full_name] = table.metadata_location

    def rows(self, query: str) -> list[Row]:
        return self.connection.execute(query).fetchall()


def multiset(rows: Iterable[Row]) -> Counter[Row]:
    """Rows in no order. Floats keep 12 digits, since their last ones depend on summing order."""
    return Counter(tuple(map(_comparable, row)) for row in rows)


def _comparable(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return "NaN" if math.isnan(value) else float(f"{value:.12g}")


def assert_same_rows(actual: Iterable[Row], expected: Iterable[Row], what: str = "rows") -> None:
    have, want = multiset(actual), multiset(expected)
    if have != want:
        missing, extra = list((want - have).elements()), list((have - want).elements())
        raise AssertionError(
            f"{what}: {have.total()} rows where {want.total()} are right\n"
            f"{len(missing)} missing, such as {missing[:5]}\n"
            f"{len(extra)} extra, such as {extra[:5]}"
        )


@dataclass(frozen=True)
class Checksum:
    """Stands for a multiset of rows that is too large to compare directly."""

    rows: int = 0
    values: int = 0  # Those that are not NULL.
    hash_sum: int = 0

    def __add__(self, other: "Checksum") -> "Checksum":
        return Checksum(
            self.rows + other.rows, self.values + other.values, self.hash_sum + other.hash_sum
        )


def checksum_query(
    connection: duckdb.DuckDBPyConnection, query: str, columns: Sequence[str]
) -> Checksum:
    values = " + ".join(f"count({column})" for column in columns)
    hash_sum = f"coalesce(sum(hash({', '.join(columns)})), 0)"
    [totals] = connection.execute(
        f"SELECT count(*), {values}, {hash_sum} FROM ({query})"
    ).fetchall()
    return Checksum(*totals)


def checksum_table(table: Table) -> Checksum:
    """Reads the table with PyIceberg, one file at a time."""
    scan = table.scan()
    reader = ArrowScan(table.metadata, table.io, scan.projection(), scan.row_filter)
    total = Checksum()
    with duckdb.connect() as connection:
        for task in scan.plan_files():
            connection.register("file", reader.to_table([task]))
            total += checksum_query(connection, "FROM file", table.schema().column_names)
    return total
