"""Iceberg's JDBC catalog on PostgreSQL, shared with PyIceberg."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import PAIRS, Site, built, refused

from devkit.lake import append, read_rows
from devkit.postgres_proxy import PostgresProxy
from devkit.server import wait_until

URI = "iceberg.catalog.uri"
PASSWORD = "iceberg.catalog.jdbc.password"


def stored(lake, name):
    return sorted(read_rows(lake.catalog.load_table(name)))


def attach(server, name, properties):
    pairs = ", ".join(f'"{k}" = "{v}"' for k, v in ({"type": "iceberg"} | properties).items())
    server.sql(f"CREATE EXTERNAL CATALOG {name} PROPERTIES ({pairs})")


def test_tables_are_read_created_changed_renamed_and_dropped(server, postgres_lake, postgres):
    site = Site(server, postgres_lake)
    table, view = built(site, [(1, 1)], "SELECT k, sum(x) AS s FROM lake.db.t GROUP BY k")
    append(table, [(1, 2), (2, 5)])
    view.refresh_and_check("delta")

    postgres.sql(
        "postgres",
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        f"WHERE datname = '{postgres_lake.database}' AND application_name = 'freshet'",
    )
    site.sql("CREATE DATABASE lake.out")
    site.sql("CREATE TABLE lake.out.a AS SELECT * FROM lake.db.t")
    site.sql("DELETE FROM lake.out.a WHERE x = 1")
    site.sql("ALTER TABLE lake.out.a RENAME b")
    assert stored(postgres_lake, "out.b") == [(1, 2), (2, 5)]
    with refused("already exists"):
        site.sql("CREATE TABLE lake.out.b (k INT)")
    with refused("unknown table"):
        site.sql("SELECT * FROM lake.out.a")
    site.sql("DROP TABLE lake.out.b FORCE")
    site.sql("DROP DATABASE lake.out")
    assert postgres_lake.catalog.list_namespaces() == [("db",)]
    assert not postgres_lake.minio.objects(f"{postgres_lake.warehouse}/out")


def test_a_rivals_commit_between_the_read_and_the_swap_is_kept(server, postgres_lake, postgres):
    site = Site(server, postgres_lake)
    table = site.table("t", PAIRS, [(1, 1)])
    base = table.metadata_location
    append(table, [(2, 2)])
    point_at = "UPDATE iceberg_tables SET metadata_location = '{}'".format
    postgres.sql(postgres_lake.database, point_at(base))
    waiters = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ThreadPoolExecutor() as pool, closing(postgres.connect(postgres_lake.database)) as rival:
        rival.cursor().execute(f"BEGIN; {point_at(table.metadata_location)}")
        insert = pool.submit(site.sql, "INSERT INTO lake.db.t VALUES (3, 3)")
        wait_until(lambda: postgres.sql("postgres", waiters) or insert.done(), "the swap to wait")
        rival.cursor().execute("COMMIT")
        insert.result()
    assert stored(postgres_lake, "db.t") == [(1, 1), (2, 2), (3, 3)]


def test_a_commit_whose_connection_breaks_counts_once(server, postgres_lake, postgres):
    with PostgresProxy(postgres) as proxy:
        postgres_lake.properties[URI] = proxy.reroute(postgres_lake.properties[URI])
        site = Site(server, postgres_lake)
        site.sql("CREATE DATABASE IF NOT EXISTS lake.db")
        for loss in ("request", "answer", "late"):
            name = f"db.{loss}"
            for struck, statement in (
                ("INSERT INTO iceberg_tables", f"CREATE TABLE lake.{name} AS SELECT 1 AS k"),
                ("UPDATE iceberg_tables", f"INSERT INTO lake.{name} VALUES (2)"),
                ("UPDATE iceberg_tables", f"ALTER TABLE lake.{name} ADD COLUMN x INT"),
            ):
                cut = proxy.cut_commit(struck, loss)
                site.sql(statement)
                assert cut.has_struck
            assert stored(postgres_lake, name) == [(1, None), (2, None)]


@pytest.mark.parametrize("layout", ["V0", "V1"])
def test_the_catalogs_tables_are_made_in_the_named_schema(
    server, postgres, database, tmp_path, layout
):
    postgres.sql(database, "CREATE SCHEMA ice")
    login = f"user={postgres.user}&password={postgres.password}"
    properties = {
        "iceberg.catalog.type": "jdbc",
        URI: f"{postgres.jdbc_uri(database)}?{login}&currentSchema=ice&tcpKeepAlive=true",
        "iceberg.catalog.warehouse": f"file://{tmp_path}/lake",
        "iceberg.catalog.jdbc.schema-version": layout,
    }
    attach(server, "bare", properties)
    with refused("not an Iceberg catalog.*init-catalog-tables"):
        server.sql("SHOW DATABASES FROM bare")
    attach(server, "lake", properties | {"iceberg.catalog.jdbc.init-catalog-tables": "true"})
    server.sql("CREATE DATABASE lake.db")
    server.sql("CREATE TABLE lake.db.t AS SELECT 1 AS k")
    [row] = postgres.sql(database, "SELECT * FROM ice.iceberg_tables")
    assert row[:3] + row[5:] == ("lake", "db", "t") + (("TABLE",) if layout == "V1" else ())
    assert postgres.password not in str(server.sql("SHOW CREATE CATALOG lake"))


def test_a_refused_login_and_a_bad_option_are_named(server, postgres_lake):
    properties = postgres_lake.properties
    attach(server, "lake", properties | {PASSWORD: "not-the-password"})
    with refused("login .* was refused.*password authentication failed") as caught:
        server.sql("SELECT * FROM lake.db.t")
    assert "not-the-password" not in str(caught.value) + server.log()
    with refused("option 'sslMode' is not supported. Did you mean 'sslmode'"):
        attach(server, "typo", properties | {URI: properties[URI] + "?sslMode=require"})
    # The server has no TLS, so a connection would prove that the option was ignored.
    attach(server, "tls", properties | {URI: properties[URI] + "?sslmode=require"})
    with refused("SSL was required"):
        server.sql("SHOW DATABASES FROM tls")
