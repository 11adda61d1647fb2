"""What a bare REFRESH ASYNC over external tables asks of their catalogs."""

import threading

import pytest
from harness import PAIRS, Site

from devkit.lake import Lake, append
from devkit.server import Server, wait_until

LOAD = r"GET .*/tables/{}\b".format


@pytest.fixture
def upstream(tmp_path):
    with Server(tmp_path / "upstream") as server:
        server.sql("CREATE DATABASE db")
        for name in ("a", "b"):
            server.sql(f"CREATE TABLE db.{name} AS SELECT 1 AS x")
        yield server


@pytest.fixture
def proxy(upstream, proxy_to):
    return proxy_to(upstream.http_url)


@pytest.fixture
def site(server, proxy, tmp_path):
    """Its catalog `far` is another Freshet's /iceberg."""
    server.sql(
        'CREATE EXTERNAL CATALOG far PROPERTIES ("type" = "iceberg", '
        f'"iceberg.catalog.type" = "rest", "iceberg.catalog.uri" = "{proxy.url}/iceberg")'
    )
    return Site(server, Lake(tmp_path / "lake"))


def follow(site, table):
    return site.view(f"SELECT sum(x) FROM {table}", refresh="ASYNC", refresh_mode="INCREMENTAL")


def wait_for(views, total):
    for view in views:
        wait_until(lambda view=view: view.rows() == [(total,)], f"{view.name} to hold {total}")
        wait_until(lambda view=view: all(run.finished for run in view.runs()), "its runs to end")


def wait_for_polls(proxy, table, count):
    proxy.forget()
    wait_until(lambda: len(proxy.seen(LOAD(table))) >= count, "the table to be polled")


def test_a_table_is_polled_once_for_all_its_views(site, upstream, proxy):
    many = [follow(site, "far.db.a") for _ in range(5)]
    wait_for([*many, follow(site, "far.db.b")], 1)
    wait_for_polls(proxy, "b", 1)
    wait_for_polls(proxy, "b", 2)
    assert len(proxy.seen(LOAD("a"))) <= len(proxy.seen(LOAD("b"))) + 1
    assert {exchange.status for exchange in proxy.seen()} <= {304, None}

    upstream.sql("INSERT INTO db.a VALUES (2)")
    wait_for(many, 3)
    assert many[0].runs()[0].strategies == {"delta"}
    for view in many:
        site.sql(f"DROP MATERIALIZED VIEW {view.name}")
    wait_for_polls(proxy, "b", 1)
    wait_for_polls(proxy, "b", 1)
    assert not proxy.seen(LOAD("a"))


def test_a_catalog_that_hangs_holds_up_no_other(site, upstream, proxy):
    table = site.table("t", PAIRS, [(1, 1)])
    far, near = follow(site, "far.db.a"), follow(site, "lake.db.t")
    wait_for([far, near], 1)
    wait_for_polls(proxy, "a", 1)
    hanging, released = threading.Event(), threading.Event()

    def hang(_request):
        hanging.set()
        released.wait()

    proxy.add_rule(hang)
    try:
        wait_until(hanging.is_set, "a poll to hang")
        upstream.sql("INSERT INTO db.a VALUES (2)")
        append(table, [(1, 2)])
        wait_for([near], 3)
    finally:
        released.set()
    wait_for([far], 3)


def test_one_freshet_writes_to_the_catalog_of_another(site, upstream):
    site.sql("CREATE TABLE far.db.c PARTITION BY (x) AS SELECT 1 AS x, 'a' AS y")
    site.sql("INSERT INTO far.db.c VALUES (2, 'b'), (2, 'c')")
    site.sql("DELETE FROM far.db.c WHERE y = 'b'")
    assert sorted(upstream.sql("SELECT * FROM db.c")) == [(1, "a"), (2, "c")]


def test_a_sweep_spares_what_another_freshet_has_yet_to_commit(site, proxy, upstream):
    swept = []

    def sweep(request):
        if request.matches(r"POST .*/tables/a$"):
            swept.extend(upstream.dicts("ALTER TABLE db.a EXECUTE remove_orphan_files()"))

    proxy.add_rule(sweep)
    site.sql("INSERT INTO far.db.a VALUES (2)")
    assert [reply["FILES_REMOVED"] for reply in swept] == [0]
    assert sorted(upstream.sql("SELECT * FROM db.a")) == [(1,), (2,)]
