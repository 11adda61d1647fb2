"""The wide rollup's first build on one and two Ray workers, and the figures of the cost model."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median, median_low
from tempfile import TemporaryDirectory

from pyiceberg.table import StaticTable

from bench import measure, remote, rollup
from bench.measure import Measurement
from bench.ray_cost import Assumptions, Sample, Samples, measured_table, projected_table
from bench.report import Options, Report, Target, mebibytes, median_seconds, speedup
from devkit import ad_events
from devkit.faulty_proxy import FaultyProxy
from devkit.lake import Lake
from devkit.minio import Minio
from devkit.oracle import Checksum, checksum_table
from devkit.ray import RayCluster
from devkit.remote_lakes import SqliteLake
from devkit.runs import Run, timed_refresh
from devkit.server import Server
from devkit.text_table import text_table

LOCAL = "Two local threads"
ONE = "One worker"
TWO = "Two workers"
WORKERS = {LOCAL: 0, ONE: 1, TWO: 2}

LEAST_SPEEDUP = 1.6
MOST_SLOWDOWN = 1.3

# Two units then have what the two local threads share.
UNIT_MEMORY = "512MB"

_WARM_UP = (
    "CREATE DATABASE warm",
    "CREATE TABLE warm.t (k INT) PARTITION BY (k)",
    "INSERT INTO warm.t VALUES (1), (2), (3), (4)",
    """CREATE MATERIALIZED VIEW warm.v PARTITION BY (k) REFRESH DEFERRED MANUAL
       AS SELECT k, count(*) AS n FROM warm.t GROUP BY k""",
)
_MOST_WARM_UPS = 100


@dataclass(frozen=True)
class Build:
    run: Run
    measurement: Measurement
    warm_up_seconds: float
    checksum: Checksum


def run(options: Options) -> Report:
    rows, commits = rollup.size_of(options)
    versions = rollup.source_versions(options)
    builds: dict[str, list[Build]] = {name: [] for name in WORKERS}
    wrong = []
    with _on_two_cores() as cores:
        with _scratch(options) as scratch:
            expected = rollup.recompute(versions, scratch).checksum
        for number in range(1, options.runs + 1):
            for name, workers in WORKERS.items():
                with _scratch(options) as scratch:
                    build = _first_build(versions[-1], cores[:workers], scratch)
                print(f"Run {number}: {name}: {build.measurement.seconds:.2f} s", flush=True)
                builds[name].append(build)
                wrong += _faults(name, build.run, "recompute", workers)
                if build.checksum != expected:
                    wrong.append(f"wrong rows from {name}: {build.checksum}, not {expected}")
        print("Counting requests over MinIO", flush=True)
        with _scratch(options) as scratch:
            samples = _sample_on_s3(versions, cores, scratch, expected, wrong)

    saved = options.folder / f"ray-{commits}x{rows}.json"
    samples.save(saved)
    title = (
        f"Wide rollup's first build on Ray: {commits} commits of {rows:,} rows, "
        f"{expected.rows:,} groups, workers of one core and {UNIT_MEMORY}, a shared disk"
    )
    measurements = {name: [build.measurement for build in own] for name, own in builds.items()}
    tables = (
        _rates_table(builds, rows * commits),
        measured_table(samples),
        projected_table(samples, Assumptions()),
        f"To change the assumptions: ./dev run python -m bench.ray_cost {saved} --help",
    )
    full_size = (rows, commits) == (rollup.FULL_ROWS, rollup.FULL_COMMITS)
    return Report(title, measurements, _targets(measurements), wrong, full_size, tables)


@contextmanager
def _on_two_cores() -> Iterator[list[int]]:
    """Confines all that is started, so that on a larger machine no way gets cores for free."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        raise SystemExit("The benchmark of Ray needs two cores.")
    cores = sorted(allowed)[:2]
    os.sched_setaffinity(0, cores)
    try:
        yield cores
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def _scratch(options: Options) -> Iterator[Path]:
    with TemporaryDirectory(dir=options.folder, prefix="scratch-") as folder:
        yield Path(folder)


@contextmanager
def _server_on_ray(
    cores: Sequence[int], scratch: Path, flags: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[Server, RayCluster]]:
    """With a new cluster that has a worker on each of the cores."""
    with RayCluster(workers=0) as cluster:
        for core in cores:
            cluster.add_node(cpus=1, core=core)
        own = ("--ray-unit-memory", UNIT_MEMORY, *cluster.flags)
        variables = {**cluster.environment, **environment}
        with measure.limited_server(scratch, (*own, *flags), variables) as server:
            yield server, cluster


def _warm_up(server: Server, workers: int) -> float:
    """Has the driver and the workers start, which a server pays for once. Gives the seconds."""
    start = time.perf_counter()
    server.sql("SET GLOBAL ray_min_input_bytes = 0")
    for statement in _WARM_UP:
        server.sql(statement)
    for _ in range(_MOST_WARM_UPS):
        if timed_refresh(server, "warm.v", "FORCE")[0].extra.get("remoteNodes", 0) == workers:
            # 0 would cut the view into more units and steps than it is worth.
            server.sql("SET GLOBAL ray_min_input_bytes = 1")
            return time.perf_counter() - start
    raise RuntimeError(f"Ray does not use all {workers} workers:\n{server.log()}")


def _first_build(version: str, cores: Sequence[int], scratch: Path) -> Build:
    lake = Lake(scratch / "lake")
    lake.point_at(ad_events.TABLE, version)

    def build(server: Server) -> Build:
        warm_up_seconds = _warm_up(server, len(cores))
        rollup.create_view(server, lake)
        run, measurement = measure.measure_refresh(server, ad_events.VIEW, scratch / "spill")
        checksum = checksum_table(server.rest_catalog().load_table(ad_events.VIEW))
        return Build(run, measurement, warm_up_seconds, checksum)

    if not cores:
        with measure.limited_server(scratch) as server:
            return build(server)
    shared = ("--ray-shared-folders", str(scratch.parent))
    with _server_on_ray(cores, scratch, shared, {}) as (server, _):
        return build(server)


def _faults(name: str, run: Run, strategy: str, workers: int) -> list[str]:
    """What makes a run no measure of what it is named for."""
    extra, faults = run.extra, []
    if run.strategies != {strategy}:
        faults.append(f"wrong strategy for {name}: {sorted(run.strategies)}")
    if workers > 0 and (extra["remoteUnits"] == 0 or "ray_shared_folders" in extra["placement"]):
        faults.append(f"{name} did not run on Ray: {extra['placement']}")
    return faults


def _sample_on_s3(
    local_versions: list[str],
    cores: Sequence[int],
    scratch: Path,
    expected: Checksum,
    wrong: list[str],
) -> Samples:
    """Builds the view over all commits but the last, and then applies that one."""
    with Minio() as minio, FaultyProxy(minio.url) as store:
        lake = SqliteLake(minio, scratch / "lake")
        lake.properties |= minio.properties(store.url)
        versions = remote.upload_source(local_versions, lake)
        lake.point_at(ad_events.TABLE, versions[-2])
        warehouse, environment = ("--warehouse", minio.new_bucket()), minio.environment(store.url)
        with _server_on_ray(cores, scratch, warehouse, environment) as (server, cluster):
            _warm_up(server, len(cores))
            rollup.create_view(server, lake)
            samples = []
            for version, strategy in [(versions[-2], "recompute"), (versions[-1], "delta")]:
                lake.point_at(ad_events.TABLE, version)
                run, sample = _sample_refresh(server, cluster, store)
                wrong += _faults(f"the {strategy} over MinIO", run, strategy, len(cores))
                samples.append(sample)
            location = server.rest_catalog().load_table(ad_events.VIEW).metadata_location
        checksum = checksum_table(StaticTable.from_metadata(location, minio.iceberg_properties()))
    if checksum != expected:
        wrong.append(f"wrong rows over MinIO: {checksum}, not {expected}")
    return Samples(*samples)


def _sample_refresh(server: Server, cluster: RayCluster, store: FaultyProxy) -> tuple[Run, Sample]:
    store.forget()
    cpu_before = _cpu_seconds(cluster)
    run, _ = timed_refresh(server, ad_events.VIEW)
    traffic, reads = store.traffic(), store.traffic("^(GET|HEAD) ").requests
    return run, Sample(
        rows=run.extra["sourceRowsRead"],
        source_bytes=run.extra["bytesRead"],
        cpu_seconds=round(_cpu_seconds(cluster) - cpu_before, 2),
        units=run.extra["remoteUnits"],
        exchanged_bytes=run.extra["bytesExchanged"],
        reads=reads,
        writes=traffic.requests - reads,
        bytes_read=traffic.downloaded,
        bytes_written=traffic.uploaded,
    )


def _cpu_seconds(cluster: RayCluster) -> float:
    """Of all processes of the worker nodes so far, and of their children that have ended."""
    ticks = 0
    for pid in (pid for node in cluster.nodes for pid in node.pids()):
        with suppress(FileNotFoundError, ProcessLookupError):
            status = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, status[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _targets(measurements: dict[str, list[Measurement]]) -> list[Target]:
    slowdown = median_seconds(measurements[TWO]) / median_seconds(measurements[LOCAL])
    return [
        speedup(
            "Speed of two workers over one", measurements[TWO], measurements[ONE], LEAST_SPEEDUP
        ),
        Target(
            "Time of two workers over two threads",
            f"{slowdown:.2f}x",
            f"at most {MOST_SLOWDOWN}x",
            slowdown <= MOST_SLOWDOWN,
        ),
    ]


def _rates_table(builds: dict[str, list[Build]], rows: int) -> str:
    def line(name: str, own: list[Build]) -> list[str]:
        def figure(key: str) -> int:
            return int(median_low(build.run.extra.get(key, 0) for build in own))

        cores = WORKERS[name] or measure.THREADS
        seconds = median_seconds([build.measurement for build in own])
        return [
            name,
            f"{rows / seconds / cores:,.0f}",
            f"{figure('units'):,}",
            f"{figure('bytesExchanged') / 1e6:,.1f}",
            mebibytes(figure("remotePeakMemoryBytes")),
            f"{median(build.warm_up_seconds for build in own):.2f} s",
        ]

    header = ["", "Rows per core-second", "Units", "MB exchanged", "Worker's peak", "Warm-up"]
    return text_table(header, [line(name, own) for name, own in builds.items()], "<>>>>>")
