"""Pathway without a licence key. Its state is in memory, and its result is a log of changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench import gold, measure
from bench.peers.engines.process import Driver, GaveUp, PeerProcess, installed_python
from bench.peers.job import Commit, Job, Kept, Unable
from bench.peers.source import oracle
from devkit import ad_events

_NO_WRITER = Unable(
    "it writes Parquet only into Iceberg or Delta tables, and those connectors need a licence key, "
    "which it checks with its maker's server"
)
_NOT_WRITTEN = Unable("only query 12, the simplest join, is written for it")
_NOTE = "its persistence is left off, so the state is in memory, and the result is a log of changes"


@dataclass(frozen=True)
class Dataflow:
    """What goes into the driver's function for a view, and what its rows mean."""

    columns: Mapping[str, Sequence[str]]  # Of each table.
    result: str  # DuckDB's select list.
    keys: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Where rows are deleted.


_DATAFLOWS = {
    "rollup": Dataflow(
        {"events": ad_events.KEYS + ad_events.SUMS},
        f"""DATE 'epoch' + event_date::INT, {", ".join(ad_events.KEYS[1:])}, fills, requests,
        if(known > 0, completions, NULL)""",
    ),
    "bitmaps": Dataflow({"events": ["device", "seen_at"]}, "make_timestamp(hour), devices"),
    "gold": Dataflow(
        {"bronze": gold.COLUMNS},
        "k, v, customer, status, amount, make_timestamp(changed_at), city, note",
    ),
    "q12": Dataflow(
        {
            "orders": ["o_orderkey", "o_orderpriority"],
            "lineitem": [
                *("l_orderkey", "l_linenumber", "l_shipmode"),
                *("l_shipdate", "l_commitdate", "l_receiptdate"),
            ],
        },
        "l_shipmode, high, low",
        {"orders": ["o_orderkey"], "lineitem": ["l_orderkey", "l_linenumber"]},
    ),
}


def run(job: Job) -> dict[str, Kept | Unable]:
    missing = _NO_WRITER if job.workload == "copy" else _NOT_WRITTEN
    return {view: _keep(job, view) if view in _DATAFLOWS else missing for view in job.views}


def _keep(job: Job, view: str) -> Kept | Unable:
    dataflow = _DATAFLOWS[view]
    inputs = {
        table: {"file": job.history.added[table][0], "columns": columns}
        | {"key": dataflow.keys.get(table, [])}
        for table, columns in dataflow.columns.items()
    }
    config = {"view": view, "inputs": inputs}
    threads = {"PATHWAY_THREADS": str(measure.THREADS)}
    driver = Driver(installed_python("pathway"), "run_pathway", config, threads)

    def feeds(commit: Commit) -> list[object]:
        return [
            (table, files[table], sign)
            for table in inputs
            for files, sign in ((commit.removed, -1), (commit.added, 1))
            if table in files
        ]

    try:
        with PeerProcess(driver, job.scratch) as process:
            build = process.measure("first build", feeds(job.history))
            refreshes = [
                process.measure(f"refresh {number}", feeds(change))
                for number, change in enumerate(job.changes, 1)
            ]
            process.run("ending", [None])
    except GaveUp as error:
        return Unable(str(error))

    result = job.scratch / "rows.parquet"
    log = f"read_json('{job.scratch / 'changes.jsonl'}', sample_size = -1)"
    live = f"SELECT * EXCLUDE (diff, time), sum(diff) AS copies FROM {log} GROUP BY ALL"
    with oracle(job.scratch) as connection:
        rows = f"SELECT {dataflow.result} FROM ({live}), range(abs(copies)::BIGINT)"
        connection.execute(f"COPY ({rows}) TO '{result}'")
    return Kept(build, refreshes, [result], False, _NOTE)
