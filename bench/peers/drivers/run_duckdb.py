"""Runs statements on a DuckDB database file in the current folder."""

from collections.abc import Callable
from typing import Any

import duckdb

from bench.peers.drivers.protocol import serve


def start(config: dict[str, Any]) -> Callable[[str], object]:
    connection = duckdb.connect("kept.duckdb", config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection.execute


if __name__ == "__main__":
    serve(start)
