"""Keeps views in an engine that speaks SQL, by statements that were written for it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.peers.engines.process import STEP_SECONDS, Driver, GaveUp, PeerProcess
from bench.peers.job import Job, Kept, Unable
from bench.peers.source import oracle, read
from bench.rollup import PARQUET_OPTIONS

type Statements = Sequence[str]


@dataclass(frozen=True)
class Script:
    """Only `build` and `refreshes` count as the peer's time."""

    setup: Statements
    build: Statements  # Empty if `setup` loads seeds.
    refreshes: Sequence[Statements]
    export: Statements  # Leaves the rows as Parquet files in `result_folder`.
    settle: Statements = ()  # Does work that was put off: after the build, and at the end.
    note: str = ""  # May name the seconds of `{export}`, and of the last `{settle}`.
    build_seconds: float = STEP_SECONDS
    is_durable: bool = True


def keep(job: Job, driver: Driver, scripts: Mapping[str, Script]) -> dict[str, Kept | Unable]:
    """Runs the scripts in turn, in one process for as long as that lasts."""
    outcomes: dict[str, Kept | Unable] = {}
    with PeerProcess(driver, job.scratch) as process:
        for view in job.views:
            if view not in scripts:
                outcomes[view] = Unable("its tables do not change, so there is nothing to refresh")
                continue
            try:
                outcomes[view] = _follow(scripts[view], process, result_folder(job, view))
            except GaveUp as error:
                outcomes[view] = Unable(str(error))
    return outcomes


def _follow(script: Script, process: PeerProcess, result: Path) -> Kept:
    result.mkdir(parents=True)
    process.run("set-up", script.setup)
    build = None
    if script.build:
        build = process.measure("first build", script.build, script.build_seconds)
    process.run("upkeep", script.settle)
    refreshes = [
        process.measure(f"refresh {number}", statements)
        for number, statements in enumerate(script.refreshes, 1)
    ]
    settle = process.run("upkeep", script.settle)
    export = process.run("reading the result", script.export)
    note = script.note.format(export=export, settle=settle)
    return Kept(build, refreshes, sorted(result.rglob("*.parquet")), script.is_durable, note)


def result_folder(job: Job, view: str | None = None) -> Path:
    return job.scratch / "result" / (view or job.workload)


def each_change(job: Job, refresh: Callable[[Sequence[str]], Statements]) -> list[Statements]:
    """`refresh` is given the files that a change adds to the workload's one table."""
    return [refresh(files) for change in job.changes for files in change.added.values()]


def history_files(job: Job) -> Sequence[str]:
    [files] = job.history.added.values()
    return files


def seed(job: Job, query: str) -> Path:
    """A Parquet file of DuckDB's rows for a query over the history. It is made once, and kept.

    A peer starts from it where its own first build would take minutes.
    """
    views = [
        f"CREATE VIEW {table} AS FROM {read(files)}" for table, files in job.history.added.items()
    ]
    digest = hashlib.sha256(repr((views, query)).encode()).hexdigest()[:16]
    path = job.cache / f"{job.workload}-{digest}.parquet"
    if not path.exists():
        job.cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        with oracle(job.cache) as connection:
            connection.execute("; ".join(views))
            connection.execute(f"COPY ({query}) TO '{draft}' ({PARQUET_OPTIONS})")
        draft.rename(path)
    return path
