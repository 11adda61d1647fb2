"""FILES() and iceberg_scan on S3, checked with boto3 and PyIceberg."""

import glob
import io
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from harness import PAIRS, refused
from s3_harness import arguments, files, parquet

from devkit import faults
from devkit.lake import append
from devkit.server import Server, wait_until

NAMES = [
    "in/a.csv",
    "in/b.csv",
    "in/day=1/c.csv",
    "in/day=2/d.csv",
    "in/day=2/deep/e.csv",
    "in/[odd]/f.csv",
    "in2/g.csv",
]


@pytest.fixture(scope="module")
def tree(minio):
    """Each file holds its own name."""
    bucket = minio.new_bucket()
    for name in [*NAMES, "in/_SUCCESS", "in/.hidden/h.csv"]:
        minio.write(f"{bucket}/{name}", Path(name).stem.encode())
    minio.write(f"{bucket}/in/empty/", b"")
    return bucket


@pytest.mark.parametrize(
    ("pattern", "letters"),
    [
        ("in", "abcdef"),
        ("in/", "abcdef"),
        ("in/a.csv", "a"),
        ("in/*.csv", "ab"),
        ("in/day=?/*.csv", "cd"),
        ("in/day=[2-9]", "de"),
        ("in*/[ag].csv", "ag"),
        ("in/*/", "cdef"),
        ("in/[odd]", "f"),
        ("{in/{a,none},in2/g}.csv", "ag"),
        ("in/a.csv, BUCKET/in2", "ag"),
    ],
)
def test_patterns(shared_server, minio, tree, pattern, letters):
    path = f"{tree}/{pattern}".replace("BUCKET", tree.replace("s3:", "s3a:"))
    call = files(path, minio.properties(), format="csv")
    assert shared_server.sql(f"SELECT * FROM {call} ORDER BY 1") == [(c,) for c in letters]


def test_listing(shared_server, minio, tree):
    def listed(path, **options):
        call = files(f"{tree}/{path}", minio.properties(), list_files_only="true", **options)
        rows = shared_server.sql(f"SELECT path, size, is_dir, modification_time FROM {call}")
        assert all((time is None) == bool(is_dir) for _, _, is_dir, time in rows)
        return {path.removeprefix(f"{tree}/in/"): size for path, size, _, _ in rows}

    assert listed("in/day=2") == {"day=2/d.csv": 1, "day=2/deep": 0}
    assert listed("in/*2", list_recursively="true") == {
        "day=2": 0,
        "day=2/d.csv": 1,
        "day=2/deep": 0,
        "day=2/deep/e.csv": 1,
    }
    assert listed("in/empty") == {}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("{tree}/in/*.json", "No files match"),
        ("{tree}/in/a", "No files match"),
        ("{tree}-absent/a.csv", "NoSuchBucket"),
        ("s3:///a.csv", "names no bucket"),
    ],
)
def test_bad_paths(shared_server, minio, tree, path, cause):
    call = files(path.format(tree=tree), minio.properties(), format="csv")
    with refused(cause):
        shared_server.sql(f"SELECT * FROM {call}")


def test_keys_are_taken_as_they_are(shared_server, minio, bucket):
    names = ["a b", "a+b", "a%20b", "x=1%2F2", "é&amp;<☃>", "q?#;:@,$'()!~"]
    for name in names:
        call = files(f"{bucket}/{name}/f.parquet", minio.properties())
        shared_server.sql(f"INSERT INTO {call} SELECT {len(name)} AS n")
    locations = sorted(f"{bucket}/{name}/f.parquet" for name in names)
    assert sorted(minio.objects(bucket)) == locations
    listing = files(f"{bucket}/*/*", minio.properties(), list_files_only="true")
    assert sorted(path for (path,) in shared_server.sql(f"SELECT path FROM {listing}")) == locations
    total = shared_server.sql(
        f"SELECT sum(n) FROM {files(bucket, minio.properties(), format='parquet')}"
    )
    assert total == [(sum(map(len, names)),)]


@pytest.mark.long
def test_an_export_of_more_files_than_a_page_lists(shared_server, minio, bucket):
    minio.write(f"{bucket}/in.parquet", parquet(n=range(1010)))
    source = files(f"{bucket}/in.parquet", minio.properties())
    out = files(f"{bucket}/out", minio.properties(), format="csv", partition_by="n")
    shared_server.sql(f"INSERT INTO {out} SELECT n FROM {source}")
    listing = files(f"{bucket}/out", minio.properties(), list_files_only="true")
    expected = sorted((f"{bucket}/out/n={n}",) for n in range(1010))
    assert sorted(shared_server.sql(f"SELECT path FROM {listing}")) == expected


def test_an_export_never_overwrites(shared_server, minio, proxy_to, bucket):
    proxy = proxy_to(minio.url)
    target = f"{bucket}/a.parquet"
    statement = f"INSERT INTO {files(target, minio.properties(proxy.url))} SELECT 1 AS n"
    proxy.add_rule(lambda r: minio.write(target, b"theirs") if r.method == "PUT" else None)
    for _ in ("it appears at the last moment", "it was there before"):
        with refused("exists already"):
            shared_server.sql(statement)
        assert minio.read(target) == b"theirs"
    assert len(proxy.seen("^PUT")) == 1

    # Its own first attempt is not somebody else's file.
    minio.remove(target)
    proxy.heal()
    lost = proxy.inject(faults.RESET_AFTER, "^PUT")
    shared_server.sql(statement)
    assert lost.strikes == 1
    assert pq.read_table(io.BytesIO(minio.read(target))).to_pylist() == [{"n": 1}]


def test_a_failed_export_leaves_nothing(shared_server, minio, proxy_to, bucket):
    proxy = proxy_to(minio.url)
    proxy.inject(faults.Fault(status=403), "^PUT", skip=5)
    out = files(f"{bucket}/out", minio.properties(proxy.url), format="csv", partition_by="n")
    rows = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(12))
    with refused("was refused"):
        shared_server.sql(f"INSERT INTO {out} {rows}")
    assert minio.objects(bucket) == {}
    assert (len(proxy.seen(r"^POST .*\?delete")), proxy.seen("^DELETE")) == (1, [])
    wait_until(lambda: not glob.glob(f"{shared_server.data_dir}/spill/*/*/*"), "no file to be left")


def test_a_table_by_its_path(shared_server, minio, proxy_to, s3_lake):
    table = s3_lake.create_table("db.t", PAIRS)
    append(table, [(1, 10)])
    first = table.current_snapshot().snapshot_id
    append(table, [(2, 20)])
    # So large that it comes in three ranges.
    path = f"{table.location()}/metadata/v9.metadata.json"
    minio.write(path, b"{" + b" " * (17 << 20) + minio.read(table.metadata_location)[1:])
    proxy = proxy_to(minio.url)
    cut = proxy.inject(faults.CUT, "^GET .*v9.metadata", skip=1)
    call = arguments(table.location(), minio.properties(proxy.url))
    rows = shared_server.sql(f"SELECT * FROM iceberg_scan({call}) ORDER BY 1")
    assert (rows, cut.strikes) == ([(1, 10), (2, 20)], 1)
    assert len({e.request.headers["range"] for e in proxy.seen("^GET .*v9.metadata")}) == 3

    call = arguments(table.metadata_location, minio.properties(), from_snapshot=first)
    call = call.replace("'path'", "'table'").replace(f"'{first}'", str(first))
    assert shared_server.sql(f"SELECT k FROM table_changes({call})") == [(2,)]


def test_the_warehouse_is_swept_in_batches_and_closed_to_exports(tmp_path, minio, proxy_to, bucket):
    proxy = proxy_to(minio.url)
    warehouse = ["--warehouse", f"{bucket}/own"]
    with Server(tmp_path, extra_args=warehouse, environment=minio.environment(proxy.url)) as server:
        server.sql("CREATE DATABASE d")
        server.sql("CREATE TABLE d.t (n INT)")
        server.sql("INSERT INTO d.t VALUES (1), (2)")
        with refused("inside the server's warehouse"):
            server.sql(f"INSERT INTO {files(f'{bucket}/own/x.csv', {})} SELECT * FROM d.t")
        server.sql(f"INSERT INTO {files(f'{bucket}/own2/x.csv', {})} SELECT * FROM d.t ORDER BY n")
        assert minio.read(f"{bucket}/own2/x.csv") == b"1\n2\n"

        folder = server.rest_catalog().load_table("d.t").location()
        needed = set(minio.objects(folder))
        orphans = {f"{folder}/data/orphan{n}.parquet" for n in range(5)}
        for orphan in orphans:
            minio.write(orphan, b"x")
        sweep = "ALTER TABLE d.t EXECUTE remove_orphan_files(older_than = '{} 00:00:00')"
        server.sql(sweep.format("2001-01-01"))
        assert set(minio.objects(folder)) == needed | orphans
        proxy.forget()
        server.sql(sweep.format("2999-01-01"))
        assert set(minio.objects(folder)) == needed
        assert (len(proxy.seen(r"^POST .*\?delete")), proxy.seen("^DELETE")) == (1, [])
        assert server.sql("SELECT sum(n) FROM d.t") == [(3,)]
