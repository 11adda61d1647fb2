"""The wide rollup's refresh, with its source and its view on S3 and every request delayed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from pyiceberg.manifest import DataFile
from pyiceberg.table import StaticTable

from bench import measure, rollup
from bench.measure import Measurement
from bench.report import Options, Report, Target, mebibytes, median_seconds
from bench.rollup import Outcome
from devkit import ad_events
from devkit.faulty_proxy import FaultyProxy, Traffic
from devkit.glue import Glue
from devkit.lake import live_files, local_path
from devkit.minio import Minio
from devkit.oracle import checksum_table
from devkit.remote_lakes import GlueLake, RemoteLake
from devkit.runs import timed_refresh
from devkit.server import Server
from devkit.text_table import text_table

LATENCY_SECONDS = 0.03
MOST_SLOWDOWN = 2

LOCAL = "Local, last commit"
REMOTE = "On S3, last commit"
RESTARTED = "On S3, with empty caches"


@dataclass(frozen=True)
class Requests:
    store: Traffic
    catalog: Traffic


class DistantLake:
    """The source in MinIO and Glue, which Freshet reaches through proxies that delay and count."""

    def __init__(self, minio: Minio, glue: Glue, store: FaultyProxy, catalog: FaultyProxy) -> None:
        self.requests: dict[str, list[Requests]] = {REMOTE: [], RESTARTED: []}
        self._minio, self._store, self._catalog = minio, store, catalog
        self._lake = GlueLake(minio, glue)
        self._lake.properties |= minio.properties(store.url) | glue.properties(catalog.url)
        self._versions: list[str] = []

    def upload(self, local_versions: list[str]) -> None:
        self._versions = upload_source(local_versions, self._lake)

    def refresh_last_commit(self, name: str, scratch: Path) -> Outcome:
        self._lake.point_at(ad_events.TABLE, self._versions[-2])
        with self._server(scratch) as server:
            rollup.create_view(server, self._lake)
            timed_refresh(server, ad_events.VIEW)
            if name == RESTARTED:
                server.restart()
            self._lake.point_at(ad_events.TABLE, self._versions[-1])
            self._store.forget()
            self._catalog.forget()
            run, measurement = measure.measure_refresh(server, ad_events.VIEW, scratch / "spill")
            self.requests[name].append(Requests(self._store.traffic(), self._catalog.traffic()))
            view = server.rest_catalog().load_table(ad_events.VIEW)
            direct = StaticTable.from_metadata(
                view.metadata_location, self._minio.iceberg_properties()
            )
            return Outcome(measurement, checksum_table(direct), run.strategies)

    @contextmanager
    def _server(self, scratch: Path) -> Iterator[Server]:
        warehouse = self._minio.new_bucket()
        environment = self._minio.environment(self._store.url)
        with measure.limited_server(scratch, ("--warehouse", warehouse), environment) as server:
            yield server
        for location in self._minio.objects(warehouse):
            self._minio.remove(location)


def upload_source(local_versions: list[str], lake: RemoteLake) -> list[str]:
    """Commits the same files in the same order. Gives the metadata file after each commit."""
    table = ad_events.create_table(lake)
    uploaded: set[str] = set()
    versions = []
    for version in local_versions:
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            for file in live_files(StaticTable.from_metadata(version)):
                if file.file_path not in uploaded:
                    uploaded.add(file.file_path)
                    append.append_data_file(_upload(file, f"{table.location()}/data", lake.minio))
        versions.append(table.metadata_location)
    return versions


def _upload(file: DataFile, folder: str, minio: Minio) -> DataFile:
    path = local_path(file.file_path)
    location = f"{folder}/{path.name}"
    minio.write(location, path.read_bytes())
    file[1] = location  # Its file_path, which has no setter.
    return file


def run(options: Options) -> Report:
    rows, commits = rollup.size_of(options)
    versions = rollup.source_versions(options)
    with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
        expected = rollup.recompute(versions, Path(scratch)).checksum

    measurements: dict[str, list[Measurement]] = {LOCAL: [], REMOTE: [], RESTARTED: []}
    wrong = []
    with (
        Minio() as minio,
        Glue() as glue,
        FaultyProxy(minio.url, LATENCY_SECONDS) as store,
        FaultyProxy(glue.url, LATENCY_SECONDS) as catalog,
    ):
        lake = DistantLake(minio, glue, store, catalog)
        lake.upload(versions)
        ways = {LOCAL: partial(rollup.refresh_last_commit, versions)} | {
            name: partial(lake.refresh_last_commit, name) for name in (REMOTE, RESTARTED)
        }
        for number in range(1, options.runs + 1):
            for name, way in ways.items():
                with TemporaryDirectory(dir=options.folder, prefix="scratch-") as scratch:
                    outcome = way(Path(scratch))
                print(f"Run {number}: {name}: {outcome.measurement.seconds:.2f} s", flush=True)
                measurements[name].append(outcome.measurement)
                if outcome.checksum != expected:
                    wrong.append(f"wrong rows from {name}: {outcome.checksum}, not {expected}")
                if outcome.strategies != {"delta"}:
                    wrong.append(f"wrong strategy for {name}: {sorted(outcome.strategies)}")

    title = (
        f"Wide rollup on S3 and Glue, with {LATENCY_SECONDS * 1000:.0f} ms added to each request: "
        f"{commits} commits of {rows:,} rows, {expected.rows:,} groups, "
        f"{measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}"
    )
    full_size = (rows, commits) == (rollup.FULL_ROWS, rollup.FULL_COMMITS)
    tables = (_requests_table(lake.requests),)
    return Report(title, measurements, _targets(measurements), wrong, full_size, tables)


def _targets(measurements: dict[str, list[Measurement]]) -> list[Target]:
    ratio = median_seconds(measurements[REMOTE]) / median_seconds(measurements[LOCAL])
    peak = max(run.peak_resident_bytes for run in measurements[REMOTE] + measurements[RESTARTED])
    return [
        Target(
            "Time on S3 over local time",
            f"{ratio:.2f}x",
            f"at most {MOST_SLOWDOWN}x",
            ratio <= MOST_SLOWDOWN,
        ),
        Target(
            "Peak resident size",
            mebibytes(peak),
            f"at most {mebibytes(measure.MEMORY_LIMIT_BYTES)}",
            peak <= measure.MEMORY_LIMIT_BYTES,
        ),
    ]


def _requests_table(requests: dict[str, list[Requests]]) -> str:
    return text_table(
        ["", "S3 requests", "Catalog requests", "Bytes read", "Bytes written"],
        [
            [
                name,
                f"{median_low(run.store.requests for run in runs):,}",
                f"{median_low(run.catalog.requests for run in runs):,}",
                f"{median_low(run.store.downloaded for run in runs):,}",
                f"{median_low(run.store.uploaded for run in runs):,}",
            ]
            for name, runs in requests.items()
        ],
        "<>>>>",
    )
