"""What reading from S3 asks for, what it keeps, and that it never answers from stale bytes."""

import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pytest
from foreign_files import write_file
from harness import DISK_FULL, Site, columns, refused, sales_rows
from noise import QUERY, Noise, cached_bytes
from pyiceberg.table.snapshots import Operation

from devkit import changes, faults
from devkit.lake import append, live_files, properties_sql
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import PATIENCE_SECONDS, PROGRAM, ROOT, Server
from devkit.snapshots import as_version_3, commit

DATA = r"\.parquet"
NO_DISK = ("--datacache-disk-size", "0")
NO_MEMORY = ("--datacache-mem-size", "0")


@pytest.fixture
def proxy(minio, s3_lake, proxy_to):
    proxy = proxy_to(minio.url)
    s3_lake.properties |= minio.properties(proxy.url)
    return proxy


@pytest.fixture
def start(tmp_path, s3_lake, proxy):
    """Starts a server with these options, and gives its site."""
    with ExitStack() as stack:

        def started(*options, environment=None):
            server = Server(
                tmp_path / "data",
                faults=tmp_path / "faults",
                extra_args=options,
                environment=environment,
            )
            return Site(stack.enter_context(server), s3_lake)

        yield started


@pytest.fixture
def noise(s3_lake):
    return Noise(s3_lake)


@pytest.fixture
def cache_folder(tmp_path):
    return tmp_path / "data" / "datacache"


class Meeting:
    """A rule that holds matching requests back until so many are waiting at once."""

    def __init__(self, pattern, count):
        self.took_place = threading.Event()
        self._pattern = pattern
        self._absent = count
        self._lock = threading.Lock()

    def __call__(self, request):
        if not request.matches(self._pattern):
            return None
        with self._lock:
            self._absent -= 1
            if self._absent == 0:
                self.took_place.set()
        return None if self.took_place.wait(PATIENCE_SECONDS / 3) else faults.Fault(status=403)


def test_only_the_columns_read_are_fetched_and_only_once(start, noise, proxy, cache_folder):
    size = noise.append(240_000).file_size_in_bytes
    site = start()
    [(expected, *_)] = noise.expected()
    assert site.sql("SELECT sum(a % 1000) FROM lake.db.t") == [(expected,)]
    # The footer, and the column in each of four row groups.
    assert proxy.traffic(DATA).requests == 5
    assert size / 6 < proxy.traffic(DATA).downloaded < size / 4

    assert site.sql(QUERY) == noise.expected()
    assert size <= proxy.traffic(DATA).downloaded < size * 1.05
    assert proxy.traffic(DATA).requests <= 13
    proxy.forget()
    assert site.sql(QUERY) == noise.expected()
    assert proxy.seen() == []

    assert cached_bytes(cache_folder) >= size
    site.server.stop()
    assert list(cache_folder.iterdir()) == []


def test_manifests_footers_and_row_groups_are_fetched_side_by_side(start, noise, proxy):
    for _ in range(6):
        noise.append(10)
    site = start()
    meetings = [Meeting(r"GET .*/metadata/(?!snap-).*\.avro", 6), Meeting(DATA, 6)]
    for meeting in meetings:
        proxy.add_rule(meeting)
    assert site.sql(QUERY) == noise.expected()
    assert proxy.traffic(DATA).requests == 6

    # Its one thread needs only the first row group to start with.
    name = noise.append(180_000).file_path.rpartition("/")[2]
    site.sql("SELECT count(*) FROM lake.db.t WHERE rand() < 2")
    meetings.append(Meeting(name, 3))
    proxy.add_rule(meetings[-1])
    assert site.sql(QUERY) == noise.expected()
    assert all(meeting.took_place.is_set() for meeting in meetings)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param((), id="both caches", marks=pytest.mark.long),
        pytest.param(NO_DISK, id="memory alone", marks=pytest.mark.long),
        pytest.param(NO_DISK + NO_MEMORY, id="no cache"),
        pytest.param(("--datacache-disk-size", "1MB"), id="a disk cache smaller than a file"),
    ],
)
def test_every_reader(start, noise, s3_lake, minio, proxy, cache_folder, options):
    site = start(*options)
    noise.append(70_000)
    assert site.sql(QUERY) == noise.expected()

    generator = random.Random(1)
    rows = [(n, generator.randbytes(400).hex()) for n in range(2000)]
    schema = columns(n=pa.int64(), text=pa.string())
    for file_format in ("ORC", "AVRO"):
        table = s3_lake.create_table(f"db.{file_format.lower()}_file", schema)
        file = write_file(table, file_format, table.schema().fields, rows)
        commit(table, Operation.APPEND, [file])
        assert_same_rows(site.sql(f"SELECT * FROM lake.db.{table.name()[1]}"), rows)

    wide_rows = [(n, generator.randbytes(1000).hex() * 500) for n in range(10)]
    site.table("wide", schema, wide_rows)
    assert_same_rows(site.sql("SELECT * FROM lake.db.wide"), wide_rows)

    table = site.table("written", schema, rows[:10])
    changes.delete_positions(table, changes.where("n", 0))
    changes.delete_by_equality(table, "n", 1)
    append(table, rows[10:20])
    newest = next(file for file in live_files(table) if file.record_count == 10)
    commit(table, Operation.DELETE, changes.write_vectors(table, {newest: [9]}))
    s3_lake.point_at("db.deleted", as_version_3(table))
    assert_same_rows(site.sql("SELECT * FROM lake.db.deleted"), rows[2:19])

    path = f"{s3_lake.warehouse}/rows.csv"
    minio.write(path, "".join(f"{n},x{text}\n" for n, text in rows).encode())
    call = {"path": path, "format": "csv", "csv.column_separator": ","}
    files = f"FILES({properties_sql(call | minio.properties(proxy.url))})"
    assert_same_rows(site.sql(f"SELECT * FROM {files}"), [(n, f"x{text}") for n, text in rows])

    if "1MB" in options:
        assert 0 < cached_bytes(cache_folder) <= 2**20
    elif options:
        assert cached_bytes(cache_folder) == 0


def test_a_refresh_fetches_only_what_others_have_written_since(start, minio, bucket, proxy):
    site = start("--warehouse", bucket, environment=minio.environment(proxy.url))
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    old = set(minio.objects(site.lake.warehouse))
    append(sales, sales_rows(amount=5))
    new = set(minio.objects(site.lake.warehouse)) - old
    proxy.forget()
    view.refresh_and_check("delta")
    reads = [f"s3:/{e.request.path}" for e in proxy.seen(r"^(GET|HEAD) [^?]*$")]
    assert sorted(read.replace("%3D", "=") for read in reads) == sorted(new)


def test_a_file_without_a_uuid_may_be_overwritten(start, noise, proxy):
    file = noise.append(20_000, name="part-0")
    site = start()
    before = noise.expected()
    assert site.sql(QUERY) == before
    proxy.forget()
    assert site.sql(QUERY) == before
    assert [e.request.method for e in proxy.seen()] == ["HEAD"]

    noise.write(file.file_path, 20_000)
    assert stored_path(file.file_path).stat().st_size == file.file_size_in_bytes
    assert site.sql(QUERY) == noise.expected() != before


def test_two_contents_of_a_file_are_never_mixed(start, noise, proxy):
    file = noise.append(20_000, name="part-0")
    site = start()

    def overwrite_after_the_footer(request):
        if request.matches(DATA) and len(proxy.seen(DATA)) == 1:
            noise.write(file.file_path, 20_000)

    proxy.add_rule(overwrite_after_the_footer)
    with refused("part-0.parquet was overwritten while it was being read"):
        site.sql(QUERY)
    assert site.sql(QUERY) == noise.expected()


def test_files_checks_even_a_name_with_a_uuid(start, noise, minio, proxy):
    path = noise.append(100).file_path
    site = start()
    call = properties_sql({"path": path, "format": "parquet"} | minio.properties(proxy.url))
    for _ in range(2):
        noise.write(path, 100)
        assert site.sql(QUERY.replace("lake.db.t", f"FILES({call})")) == noise.expected()


def test_the_metadata_cache_can_be_turned_off(start, noise, s3_lake, proxy):
    noise.append(10)
    s3_lake.properties["enable_iceberg_metadata_cache"] = "false"
    site = start()
    assert site.sql(QUERY) == noise.expected()
    proxy.forget()
    assert site.sql(QUERY) == noise.expected()
    assert {e.request.path.rpartition(".")[2] for e in proxy.seen()} == {"json", "avro"}


def test_faults_of_s3_keep_their_cause_and_are_not_cached(start, noise, proxy):
    path = stored_path(noise.append(20_000).file_path)
    site = start()
    content = path.read_bytes()
    path.unlink()
    with refused(f"{path.name} is missing"):
        site.sql(QUERY)
    for damaged in (content[:-4] + b"junk", content[:4] + b"\xff" * 99 + content[103:]):
        path.write_bytes(damaged)
        with refused(f"{path.name} is damaged"):
            site.sql(QUERY)
    path.write_bytes(content)

    proxy.inject(faults.Fault(status=403), DATA, skip=1, times=None)
    with refused("AccessDenied") as caught:
        site.sql(QUERY)
    assert "damaged" not in str(caught.value)
    proxy.heal()
    cuts = proxy.inject(faults.CUT, DATA, times=2)
    assert site.sql(QUERY) == noise.expected()
    assert cuts.strikes == 2


def test_a_query_that_waits_for_s3_can_time_out(start, noise, proxy):
    noise.append(130_000)
    site = start()
    site.sql("SELECT count(*) FROM lake.db.t WHERE rand() < 2")
    released = threading.Event()
    proxy.add_rule(lambda request: released.wait(PATIENCE_SECONDS) and None)
    site.sql("SET query_timeout = 1")
    with refused("query_timeout"):
        site.sql(QUERY)
    assert [exchange for exchange in proxy.seen(DATA)[1:] if exchange.status] == []
    released.set()
    site.sql("SET query_timeout = 0")
    assert site.sql(QUERY) == noise.expected()


def test_a_failing_cache_disk_costs_only_requests(start, noise, cache_folder):
    noise.append(20_000)
    site = start()
    assert site.sql(QUERY) == noise.expected()
    for path in cache_folder.glob("*/*"):
        os.truncate(path, 100)
    assert site.sql(QUERY) == noise.expected()
    shutil.rmtree(cache_folder)
    assert site.sql(QUERY) == noise.expected()
    assert cached_bytes(cache_folder) > 0

    noise.append(20_000)
    site.server.arm("storage.cache_write", "io_error")
    assert site.sql(QUERY) == noise.expected()
    assert "The disk cache is emptied" in site.server.log()
    assert cached_bytes(cache_folder) == 0


def test_work_that_runs_out_of_disk_gets_the_cache_s_space(start, cache_folder):
    site = start()
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    assert cached_bytes(cache_folder) > 0
    append(sales, sales_rows(amount=5))
    site.server.arm("work.unit", "disk_full 0 1")
    view.refresh_and_check("delta")
    site.server.wait_reached("work.unit")
    assert cached_bytes(cache_folder) == 0

    append(sales, sales_rows(amount=9))
    site.server.arm("work.unit", "disk_full")
    with refused(DISK_FULL):
        view.refresh()


@pytest.mark.long
def test_the_cache_shrinks_as_its_disk_fills(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    probe = subprocess.run(["env", *on_small_disk, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"cannot mount a small tmpfs in a private namespace: {probe.stderr}")
    scenario = [sys.executable, Path(__file__).with_name("small_cache_disk.py"), disk, tmp_path]
    subprocess.run([*on_small_disk, *scenario], check=True, env=os.environ | {"PYTHONPATH": ROOT})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("datacache_mem_size = 60%", "at most half of the memory limit"),
        ("datacache_disk_size = 120%", "not a whole percentage"),
        ("datacache_disk_size = much", "much"),
        ("storage_root_path = /a;/b", "Only one folder"),
        ("storage_root_path = /dev/null/cache", "Not a directory"),
    ],
)
def test_bad_settings_are_refused(tmp_path, line, message):
    (tmp_path / "conf").write_text(f"data-dir = {tmp_path}/data\n{line}\n")
    command = [PROGRAM, "sql", "--config", tmp_path / "conf", "-e", "SELECT 1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert message in result.stderr
