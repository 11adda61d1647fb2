"""Tables on S3: a slow answer, purging, and options that are refused."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PAIRS, Site, refused

from devkit import faults
from devkit.lake import properties_sql
from devkit.server import PATIENCE_SECONDS, Server


@pytest.fixture
def proxy(minio, proxy_to):
    return proxy_to(minio.url)


@pytest.fixture
def site(tmp_path, minio, proxy, bucket, s3_lake):
    """The warehouse and the lake are both behind the proxy."""
    s3_lake.properties |= minio.properties(proxy.url)
    environment = minio.environment(proxy.url)
    with Server(tmp_path, extra_args=["--warehouse", bucket], environment=environment) as server:
        yield Site(server, s3_lake)


def test_a_table_whose_metadata_is_slow_to_come_holds_up_no_other(site, proxy):
    server = site.server
    server.sql("CREATE DATABASE d")
    for name in ("slow", "quick"):
        server.sql(f"CREATE TABLE d.{name} AS SELECT 1 AS n")
    slow = server.rest_catalog().load_table("d.slow").metadata_location.rpartition("/")[2]
    asked, released = threading.Event(), threading.Event()

    def hold(request):
        if request.matches(slow):
            asked.set()
            released.wait(2 * PATIENCE_SECONDS)

    server.stop()
    proxy.add_rule(hold)
    server.start()
    with (
        server.connect() as waiting,
        server.connect(read_timeout=PATIENCE_SECONDS) as other,
        ThreadPoolExecutor() as pool,
    ):
        try:
            rows = pool.submit(waiting.cursor().execute, "SELECT * FROM d.slow")
            assert asked.wait(PATIENCE_SECONDS)
            assert other.cursor().execute("SELECT * FROM d.quick") == 1
        finally:
            released.set()
        assert rows.result() == 1


def test_a_purge_removes_only_the_table_s_files_and_says_if_it_cannot(site, minio, proxy):
    table, kept = (site.table(name, PAIRS, [(1, 1)]) for name in ("t", "t2"))
    # It lies in a folder whose name starts with the table's.
    [borrowed] = minio.objects(f"{kept.location()}/data")
    with table.transaction() as change, change.update_snapshot().fast_append() as appending:
        appending.append_data_file(next(iter(kept.scan().plan_files())).file)
    stranger = f"{table.location()}/data/stranger.parquet"
    minio.write(stranger, b"x")
    site.sql("DROP TABLE lake.db.t FORCE")
    assert list(minio.objects(f"{table.location()}/")) == [stranger]
    assert len(proxy.seen("^(POST|DELETE)")) == 2  # For the data, and for all the metadata.
    assert site.sql("SELECT * FROM lake.db.t2") == [(1, 1)]

    proxy.inject(faults.Fault(status=403), "^(POST|DELETE)", times=None)
    site.sql("DROP TABLE lake.db.t2 FORCE")
    assert site.sql("SHOW TABLES FROM lake.db") == []
    assert minio.objects(borrowed)
    assert "Some files of a dropped table stay" in site.server.log()


def test_a_catalog_cannot_ask_for_its_own_encryption(shared_server, s3_lake):
    properties = properties_sql(s3_lake.properties | {"aws.s3.sse.type": "kms"})
    with refused("'aws.s3.sse.type' is not supported"):
        shared_server.sql(f"CREATE EXTERNAL CATALOG encrypted PROPERTIES ({properties})")
