"""Refreshes a view, and reads what the server recorded about the run."""

import json
import time
from dataclasses import dataclass
from typing import Any

from devkit.server import Server


@dataclass(frozen=True)
class Run:
    """One row of `information_schema.task_runs`."""

    columns: dict[str, Any]

    @property
    def id(self) -> str:
        return str(self.columns["QUERY_ID"])

    @property
    def state(self) -> str:
        return str(self.columns["STATE"])

    @property
    def finished(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")

    @property
    def extra(self) -> dict[str, Any]:
        return dict(json.loads(self.columns["EXTRA_MESSAGE"] or "{}"))

    @property
    def strategies(self) -> set[str]:
        """What was done to any partition: "delta", "recompute", both or neither."""
        return {choice["strategy"] for choice in self.extra.get("strategies", [])}


def find_runs(server: Server, condition: str) -> list[Run]:
    query = f"SELECT * FROM information_schema.task_runs WHERE {condition}"
    return [Run(row) for row in server.dicts(query)]


def find_run(server: Server, run_id: str) -> Run:
    [run] = find_runs(server, f"QUERY_ID = '{run_id}'")
    return run


def timed_refresh(server: Server, view: str, options: str = "") -> tuple[Run, float]:
    """Refreshes to the end. Returns the run, and the seconds that the client waited."""
    start = time.perf_counter()
    [(run_id,)] = server.sql(f"REFRESH MATERIALIZED VIEW {view} {options} WITH SYNC MODE")
    seconds = time.perf_counter() - start
    return find_run(server, run_id), seconds
