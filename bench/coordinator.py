"""What planning and committing a refresh of a million files costs the coordinator.

The metadata, the server, its driver, Ray and the commit are real. No row is read: on the workers,
stand_in.cpp answers for `freshet unit`. So the view's files are not Parquet, and what is checked is
that each source file got to exactly one unit that writes, and each group through every exchange.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import many_files, measure
from bench.many_files import Source
from bench.report import Options, Report, Target, mebibytes
from devkit import ad_events
from devkit.lake import Lake, live_files, local_path
from devkit.ray import RayCluster
from devkit.runs import Run, timed_refresh
from devkit.server import ROOT, Server
from devkit.text_table import text_table

FULL_FILES_PER_MANIFEST = 1_000
FULL_MANIFESTS = 1_000
FEWEST_UNITS = 10_000
SIZE_RATIO = 4
# Linear growth, with a quarter more for noise.
MOST_GROWTH = SIZE_RATIO * 1.25

STAND_IN = ROOT / "build/release/stand_in"
WORKERS = 2
ROWS_PER_GROUP = 2  # As the stand-in has it.
# A smaller job must be told to take the steps of a large one, as the stand-in knows no others.
FILES_OF_A_LARGE_JOB = 100_000


@dataclass(frozen=True)
class Cost:
    """Of a process, since it started."""

    cpu_seconds: float
    peak_bytes: int

    @staticmethod
    def of(pid: int) -> "Cost":
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
        ticks = int(fields[11]) + int(fields[12])
        return Cost(ticks / os.sysconf("SC_CLK_TCK"), int(peak) * 1024)


@dataclass(frozen=True)
class Outcome:
    name: str
    units: int
    seconds: float
    idle: Cost  # The server's, before the refresh.
    server: Cost
    driver: Cost
    wrong: list[str]

    @property
    def cpu_seconds(self) -> float:
        return self.server.cpu_seconds - self.idle.cpu_seconds + self.driver.cpu_seconds

    @property
    def peak_bytes(self) -> int:
        return self.server.peak_bytes + self.driver.peak_bytes

    @property
    def added_bytes(self) -> int:
        return self.server.peak_bytes - self.idle.peak_bytes


def run(options: Options) -> Report:
    """`options.rows` counts the files in each manifest, and `options.commits` the manifests."""
    with RayCluster(workers=WORKERS) as cluster:
        return run_on(cluster, options)


def run_on(cluster: RayCluster, options: Options) -> Report:
    per_manifest, many = options.rows or FULL_FILES_PER_MANIFEST, options.commits or FULL_MANIFESTS
    if many % SIZE_RATIO != 0:
        raise SystemExit(f"The number of commits must be a multiple of {SIZE_RATIO}.")
    few = many // SIZE_RATIO
    source = many_files.source(options.folder, per_manifest, [few, many])
    outcomes = []
    for manifests in (few, many):
        with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
            outcome = _measure(cluster, source, manifests, Path(scratch))
        print(f"{outcome.name}: {outcome.seconds:.1f} s", flush=True)
        outcomes.append(outcome)
    return Report(
        f"The coordinator of a refresh on Ray, memory limit {measure.MEMORY_LIMIT}. "
        "The workers read no rows.",
        {},
        _targets(*outcomes),
        [f"{outcome.name}: {fault}" for outcome in outcomes for fault in outcome.wrong],
        (per_manifest, many) == (FULL_FILES_PER_MANIFEST, FULL_MANIFESTS),
        (_table(outcomes),),
        "Each source file went to one unit that writes, and the commit has all their files.",
    )


def _measure(cluster: RayCluster, source: Source, manifests: int, scratch: Path) -> Outcome:
    lake = Lake(scratch / "lake")
    lake.point_at(ad_events.TABLE, source.start)
    files = manifests * len(source.names)
    flags = dict(zip(cluster.flags[::2], cluster.flags[1::2], strict=True)) | {
        "--ray-program": str(STAND_IN),
        "--ray-shared-folders": source.data_folder,
        "--ray-min-input-bytes": "1MB" if files >= FILES_OF_A_LARGE_JOB else "0",
    }
    arguments = [word for flag in flags.items() for word in flag]
    with measure.limited_server(scratch, arguments, cluster.environment) as server:
        server.sql(lake.create_catalog_sql)
        server.sql("CREATE DATABASE ads")
        server.sql(ad_events.CREATE_VIEW)
        timed_refresh(server, ad_events.VIEW)
        lake.point_at(ad_events.TABLE, source.versions[manifests])
        idle = Cost.of(server.pid)
        refresh, seconds = timed_refresh(server, ad_events.VIEW)
        costs = Cost.of(server.pid), Cost.of(_driver_pid(server))
        wrong = _faults(server, refresh, sorted(source.paths(manifests)))
    name = f"Refresh of {files:,} files"
    return Outcome(name, refresh.extra["remoteUnits"], seconds, idle, *costs, wrong)


def _driver_pid(server: Server) -> int:
    [pid] = [
        int(pid)
        for children in Path(f"/proc/{server.pid}/task").glob("*/children")
        for pid in children.read_text().split()
    ]
    return pid


def _faults(server: Server, refresh: Run, paths: list[str]) -> list[str]:
    files = live_files(server.rest_catalog().load_table(ad_events.VIEW))
    given = sorted(x for file in files for x in local_path(file.file_path).read_text().split("\n"))
    groups = sum(file.record_count for file in files)
    expected = len(paths) * many_files.ROWS_PER_FILE // ROWS_PER_GROUP
    again, _ = timed_refresh(server, ad_events.VIEW)
    checks = {
        f"units wrote from {len(given):,} files, not the source's {len(paths):,}": given == paths,
        # Each unit rounds its count.
        f"the view has {groups:,} groups, not {expected:,}": abs(groups - expected) <= len(files),
        f"the strategy was {sorted(refresh.strategies)}": refresh.strategies == {"delta"},
        "the next refresh had work left": not again.strategies,
    }
    return [fault for fault, holds in checks.items() if not holds]


def _targets(small: Outcome, large: Outcome) -> list[Target]:
    peak, units, limit = large.peak_bytes, large.units, measure.MEMORY_LIMIT_BYTES

    def growth(name: str, ratio: float) -> Target:
        return Target(
            f"{name}, for {SIZE_RATIO} times the files",
            f"{ratio:.2f}x",
            f"at most {MOST_GROWTH:g}x",
            ratio <= MOST_GROWTH,
        )

    return [
        Target("Units", f"{units:,}", f"at least {FEWEST_UNITS:,}", units >= FEWEST_UNITS),
        Target(
            "Peak of server and driver",
            mebibytes(peak),
            f"at most {mebibytes(limit)}",
            peak <= limit,
        ),
        growth("Memory that the server adds", large.added_bytes / max(small.added_bytes, 1)),
        growth("CPU time of server and driver", large.cpu_seconds / small.cpu_seconds),
    ]


def _table(outcomes: list[Outcome]) -> str:
    return text_table(
        ["", "Units", "Time", "Server CPU", "Driver CPU", "Server peak", "Driver peak"],
        [
            [
                outcome.name,
                f"{outcome.units:,}",
                f"{outcome.seconds:.1f} s",
                f"{outcome.server.cpu_seconds - outcome.idle.cpu_seconds:.1f} s",
                f"{outcome.driver.cpu_seconds:.1f} s",
                mebibytes(outcome.server.peak_bytes),
                mebibytes(outcome.driver.peak_bytes),
            ]
            for outcome in outcomes
        ],
        "<>>>>>>",
    )
