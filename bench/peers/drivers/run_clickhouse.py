"""Runs statements on a ClickHouse database in the current folder."""

import time
from collections.abc import Callable
from pathlib import Path

import chdb

from bench.peers.drivers.protocol import serve


def start(config: str) -> Callable[[str], object]:
    Path("server.xml").write_text(config)
    connection = chdb.connect(f"{Path('kept').resolve()}?config-file=server.xml")

    def is_merging() -> bool:
        return int(str(connection.query("SELECT count() FROM system.merges"))) > 0

    def run(statement: str) -> None:
        if statement != "WAIT FOR MERGES":  # ClickHouse has no such statement.
            connection.query(statement)
            return
        time.sleep(0.1)
        while is_merging():
            time.sleep(0.1)

    return run


if __name__ == "__main__":
    serve(start)
