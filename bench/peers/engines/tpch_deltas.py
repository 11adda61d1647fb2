"""TPC-H's queries as states of sums, which `tpch_deltas.sql` explains."""

# PyArrow's functions have no annotations.
# mypy: disable-error-code="no-untyped-call"

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from bench.peers.engines.script import seed
from bench.peers.job import Commit, Job
from bench.tpch_data import CHANGING

NOTE = "deltas written by hand, which rely on each order coming and going with all its line items"

type Read = Callable[[Sequence[str]], str]  # An engine's way to name files in FROM.


@dataclass(frozen=True)
class Delta:
    view: str
    sums_query: str
    result_query: str
    is_stored: bool
    seed: Path  # The state after the history.

    @property
    def state(self) -> str:
        return f"{self.view}_state"

    @property
    def keys(self) -> list[str]:
        return [name for name in pq.read_schema(self.seed).names if not name.startswith("sum_")]

    @property
    def sums(self) -> list[str]:
        return [name for name in pq.read_schema(self.seed).names if name.startswith("sum_")]

    def fixed_tables(self, job: Job) -> dict[str, Sequence[str]]:
        """The files of those that it reads and that never change."""
        words = set(re.findall(r"\w+", f"{self.sums_query} {self.result_query}")) - set(CHANGING)
        return {table: files for table, files in job.history.added.items() if table in words}

    def change(self, commit: Commit, read: Read) -> str:
        """What a commit adds to the state."""

        def signed(table: str) -> str:
            return " UNION ALL ".join(
                f"SELECT *, {sign} AS {table[0]}_sign FROM {read(files[table])}"
                for sign, files in ((1, commit.added), (-1, commit.removed))
            )

        return _over(self.sums_query, signed("orders"), signed("lineitem"))

    def result(self, modifier: str = "") -> str:
        state = f"SELECT * FROM {self.state} {modifier} WHERE sum_rows <> 0"
        return f"WITH state AS ({state}) {self.result_query}"

    def merge(self, change: str) -> str:
        """For the engines that have MERGE."""
        columns = self.keys + self.sums
        return f"""MERGE INTO {self.state} AS t USING ({change}) AS s
            ON {" AND ".join(f"t.{key} = s.{key}" for key in self.keys)}
            WHEN MATCHED THEN UPDATE SET {", ".join(f"{c} = t.{c} + s.{c}" for c in self.sums)}
            WHEN NOT MATCHED THEN INSERT ({", ".join(columns)})
                VALUES ({", ".join(f"s.{column}" for column in columns)})"""


def deltas(job: Job) -> list[Delta]:
    text = Path(__file__).with_suffix(".sql").read_text()
    return [
        Delta(f"q{number}", sums, result, kind == "TABLE", _first_state(job, sums))
        for number, sums, kind, result in re.findall(
            r"-- Q(\d+)\n(.*?);\n-- (VIEW|TABLE)\n(.*?);", text, re.DOTALL
        )
        if f"q{number}" in job.views
    ]


def _first_state(job: Job, sums_query: str) -> Path:
    query = _over(
        sums_query, "SELECT *, 1 AS o_sign FROM orders", "SELECT *, 1 AS l_sign FROM lineitem"
    )
    # DuckDB's sums of integers have 128 bits, and would be written as doubles.
    counts = [name for name in ("sum_rows", "sum_high") if name in sums_query]
    casts = ", ".join(f"{name}::BIGINT AS {name}" for name in counts)
    return seed(job, f"SELECT * REPLACE ({casts}) FROM ({query})")


def _over(query: str, orders: str, lineitem: str) -> str:
    return f"""WITH o AS ({orders}),
        l AS (SELECT *, l_extendedprice * (1 - l_discount) AS l_net FROM ({lineitem}) AS items),
        sales AS (SELECT * FROM l JOIN o ON l_orderkey = o_orderkey AND l_sign = o_sign)
        {query}"""
