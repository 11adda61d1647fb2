"""Runs statements on a ClickHouse database in the current folder."""

from collections.abc import Callable
from pathlib import Path

import chdb

from bench.peers.drivers.protocol import serve


def start(config: str) -> Callable[[str], object]:
    Path("server.xml").write_text(config)
    connection = chdb.connect(f"{Path('kept').resolve()}?config-file=server.xml")
    return lambda statement: connection.query(statement)


if __name__ == "__main__":
    serve(start)
