"""Times refreshes together with whatever the server does in the background."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean, median

from bench.background import Background
from bench.peers.findings import Findings, duration
from bench.peers.phases import phases_of
from bench.peers.source import Source
from devkit.lake import Lake
from devkit.oracle import Checksum, checksum_table
from devkit.runs import find_run
from devkit.server import Server


@dataclass(frozen=True)
class Refresh:
    waited: float  # By the client.
    background: float  # The server's CPU seconds outside that wait.
    phases: Mapping[str, float] = field(default_factory=dict)  # Where its profile puts the wait.

    @property
    def seconds(self) -> float:
        return self.waited + self.background


class Watch:
    """Follows one view of a running server. A refresh that goes another way is a wrong result."""

    def __init__(self, server: Server, view: str, findings: Findings) -> None:
        self.server = server
        self.view = view
        self.findings = findings
        self._background = Background(server.pid)

    def build(self) -> Refresh:
        os.sync()  # Earlier writes must not be charged to this run.
        self.settle()
        return self._refresh("recompute", None)

    def refresh(self, source_rows: int) -> Refresh:
        """Is charged with all that the server has done since the last refresh or `settle`."""
        return self._refresh("delta", source_rows)

    def follow(self, lake: Lake, source: Source, changes: int, rows: int) -> list[Refresh]:
        """Refreshes after each of the source's first changes, which have so many rows."""
        refreshes = []
        for _, metadata in source.versions[1 : changes + 1]:
            lake.point_at(source.table, metadata)
            refreshes.append(self.refresh(rows))
            show_progress(refreshes)
        return refreshes

    def check_rows(self, step: str, expected: Checksum) -> None:
        found = checksum_table(self.server.rest_catalog().load_table(self.view))
        self.findings.check(f"rows after {step}", found, expected)

    def settle(self) -> float:
        """Waits until the server is idle. Returns its CPU seconds that were not yet counted."""
        return self._background.settle()

    def _refresh(self, strategy: str, source_rows: int | None) -> Refresh:
        background = self._background.take()
        start = time.perf_counter()
        [(run_id,)] = self.server.sql(f"REFRESH MATERIALIZED VIEW {self.view} WITH SYNC MODE")
        waited = time.perf_counter() - start
        self._background.take()
        background += self.settle()
        run = find_run(self.server, run_id)
        profile = self.server.request("GET", f"/api/profile?query_id={run_id}&format=json").json()
        self._background.take()
        self.findings.check(f"strategy of {self.view}", run.strategies, {strategy})
        if source_rows is not None:
            self.findings.check("count of rows read", run.extra["sourceRowsRead"], source_rows)
        return Refresh(waited, background, phases_of(profile, waited))


def show_progress(refreshes: Sequence[Refresh]) -> None:
    if len(refreshes) % 50 == 0:
        recent = duration(mean_seconds(refreshes[-50:]))
        print(f"The 50 refreshes up to number {len(refreshes)}: {recent} each", flush=True)


def mean_seconds(refreshes: Sequence[Refresh]) -> float:
    return mean(refresh.seconds for refresh in refreshes)


def windows(refreshes: Sequence[Refresh]) -> list[Sequence[Refresh]]:
    """Those around the 5th, all after it, and the last fifth."""
    return [refreshes[2:7], refreshes[5:], refreshes[-len(refreshes) // 5 :]]


def early_and_late(refreshes: Sequence[Refresh]) -> tuple[float, float]:
    """The times of the 5th refresh and of the last.

    Upkeep comes in lumps. A lump must not excuse the later time by raising the earlier one, and
    the later one must bear its share of a lump that fell just outside the last fifth.
    """
    early, later, last = windows(refreshes)
    return median(refresh.seconds for refresh in early), max(map(mean_seconds, (later, last)))
