"""From a small load's commit to its rows in a view that follows the table."""

import random
import time
from collections import Counter
from statistics import median

from bench import measure
from bench.peers.findings import Figure, duration
from bench.peers.part import Part
from bench.peers.watch import Watch
from devkit.runs import find_runs
from devkit.server import PATIENCE_SECONDS, Server
from devkit.stream_load import Loader

FULL_HISTORY_ROWS = 1_000_000
FULL_LOADS = 50
LOAD_ROWS = 1000
SHOPS = 1000
POLL_SECONDS = 0.002

VIEW = "shop.totals"
CREATE_TABLE = "CREATE TABLE shop.sales (id BIGINT, shop INT, amount BIGINT)"
CREATE_VIEW = f"""CREATE MATERIALIZED VIEW {VIEW} REFRESH ASYNC
    PROPERTIES ("refresh_mode" = "INCREMENTAL")
    AS SELECT shop, count(*) AS sales, sum(amount) AS total FROM shop.sales GROUP BY shop"""


class Sales:
    """Loads random sales, and keeps their totals."""

    def __init__(self, server: Server) -> None:
        self.rows = 0
        self.totals: Counter[int] = Counter()
        self._loader = Loader(server, "shop")
        self._random = random.Random(1)

    def load(self, rows: int) -> float:
        """Returns the seconds that the client waited."""
        lines = []
        for number in range(self.rows, self.rows + rows):
            shop, amount = self._random.randrange(SHOPS), self._random.randrange(10_000)
            self.totals[shop] += amount
            lines.append(f"{number}\t{shop}\t{amount}\n")
        self.rows += rows
        body = "".join(lines).encode()
        start = time.perf_counter()
        reply = self._loader.load("sales", body)
        seconds = time.perf_counter() - start
        if reply["Status"] != "Success":
            raise RuntimeError(f"A load failed: {reply}")
        return seconds


def run(part: Part) -> None:
    findings, loads, delays = part.findings, [], []
    with part.scratch() as scratch, measure.limited_server(scratch) as server:
        server.sql("CREATE DATABASE shop")
        server.sql(CREATE_TABLE)
        sales = Sales(server)
        sales.load(part.size.of(FULL_HISTORY_ROWS))
        server.sql(CREATE_VIEW)
        _until_fresh(server, sales.rows)
        watch = Watch(server, VIEW, findings)
        for _ in range(part.size.of(FULL_LOADS, least=3)):
            watch.settle()
            loads.append(sales.load(LOAD_ROWS))
            delays.append(_until_fresh(server, sales.rows))
        watch.settle()
        findings.note("The query that finds the rows, alone", _time_of_query(server, sales.rows))
        found = sorted(server.sql(f"SELECT shop, total FROM {VIEW}"))
        findings.check("rows of the view", found, sorted(sales.totals.items()))
        strategies = Counter(s for run in find_runs(server, "true") for s in run.strategies)
        findings.check("strategies", strategies, Counter(recompute=1, delta=len(loads)))
        findings.check_peak("async", server.peak_resident_bytes())
    findings.figures["async"] = Figure(median(delays), median(loads))
    findings.series |= {"loads": loads, "delays": delays}


def _until_fresh(server: Server, rows: int) -> float:
    """The seconds until a client that keeps asking has been told of all the rows."""
    start = time.perf_counter()
    while server.sql(f"SELECT sum(sales) FROM {VIEW}") != [(rows,)]:
        if time.perf_counter() - start > PATIENCE_SECONDS:
            raise TimeoutError(f"The view never showed {rows:,} rows")
        time.sleep(POLL_SECONDS)
    return time.perf_counter() - start


def _time_of_query(server: Server, rows: int) -> str:
    return duration(median(_until_fresh(server, rows) for _ in range(9)))
