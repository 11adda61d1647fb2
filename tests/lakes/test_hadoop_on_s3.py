"""A Hadoop catalog whose warehouse is a bucket, and catalogs in different stores."""

from harness import PAIRS, Site, refused
from pyiceberg.table import StaticTable

from devkit import faults
from devkit.lake import properties_sql, read_rows


def attach(server, name, warehouse, storage):
    properties = {"iceberg.catalog.type": "hadoop", "iceberg.catalog.warehouse": warehouse}
    text = properties_sql({"type": "iceberg", **properties, **storage})
    server.sql(f"CREATE EXTERNAL CATALOG {name} PROPERTIES ({text})")


def test_create_commit_and_drop(server, minio, bucket, proxy_to):
    proxy = proxy_to(minio.url)
    attach(server, "h", f"{bucket}/w", minio.properties(proxy.url))
    server.sql("CREATE DATABASE h.db")
    assert ("db",) in server.sql("SHOW DATABASES FROM h")
    with refused("already exists"):
        server.sql("CREATE DATABASE h.db")
    server.sql("CREATE TABLE h.db.t AS SELECT 1 AS k")
    lost = proxy.inject(faults.RESET_AFTER, r"PUT .*v2\.metadata")
    server.sql("INSERT INTO h.db.t VALUES (2)")
    assert lost.strikes == 1
    assert server.sql("SHOW TABLES FROM h.db") == [("t",)]
    assert minio.read(f"{bucket}/w/db/t/metadata/version-hint.text") == b"2"
    file = f"{bucket}/w/db/t/metadata/v2.metadata.json"
    table = StaticTable.from_metadata(file, minio.iceberg_properties())
    assert sorted(read_rows(table)) == sorted(server.sql("SELECT * FROM h.db.t")) == [(1,), (2,)]

    with refused("FORCE"):
        server.sql("DROP TABLE h.db.t")
    server.sql("DROP TABLE h.db.t FORCE")
    server.sql("DROP DATABASE h.db")
    assert minio.objects(bucket) == {}


def test_each_catalog_goes_to_its_own_endpoint(server, s3_lake, minio, bucket, proxy_to):
    one, other = proxy_to(minio.url), proxy_to(minio.url)
    s3_lake.properties |= minio.properties(one.url)
    Site(server, s3_lake).table("t", PAIRS, [(1, 1)])
    attach(server, "h", bucket, minio.properties(other.url))
    server.sql("CREATE DATABASE h.db")
    server.sql("CREATE TABLE h.db.t AS SELECT * FROM lake.db.t")
    assert server.sql("SELECT * FROM lake.db.t JOIN h.db.t u USING (k, x)") == [(1, 1)]
    for proxy, own in [(one, s3_lake.warehouse), (other, bucket)]:
        assert proxy.seen() == proxy.seen(own.removeprefix("s3://")) != []


def test_refresh_external_table_drops_cached_files(server, s3_lake, minio, proxy_to):
    proxy = proxy_to(minio.url)
    s3_lake.properties |= minio.properties(proxy.url)
    site = Site(server, s3_lake)
    site.table("t", PAIRS, [(1, 1)])

    def fetches():
        proxy.forget()
        assert site.sql("SELECT * FROM lake.db.t") == [(1, 1)]
        return bool(proxy.seen(r"GET .*\.parquet"))

    assert [fetches(), fetches()] == [True, False]
    site.sql("REFRESH EXTERNAL TABLE lake.db.t")
    assert fetches()
