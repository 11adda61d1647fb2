"""A rollup that is large for the server's memory is built and kept in pieces, within the limit."""

import pytest

from devkit import ad_events, changes
from devkit.oracle import Oracle, checksum_query, checksum_table
from devkit.runs import timed_refresh
from devkit.server import Server

LIMIT_MIB = 400


@pytest.mark.parametrize("rows", [100_000, pytest.param(500_000, marks=pytest.mark.long)])
def test_rollup_under_a_small_limit(tmp_path, lake, rows):
    events = ad_events.create_table(lake)
    oracle = Oracle()

    def refresh_and_check(strategy):
        run, _ = timed_refresh(server, ad_events.VIEW)
        assert run.strategies == {strategy}
        assert server.peak_resident_bytes() <= LIMIT_MIB * 2**20
        oracle.load(events)
        columns = ad_events.KEYS + ad_events.SUMS
        expected = checksum_query(oracle.connection, ad_events.duckdb_query(), columns)
        assert checksum_table(server.rest_catalog().load_table(ad_events.VIEW)) == expected

    with Server(tmp_path / "data", memory_limit=f"{LIMIT_MIB}MB") as server:
        server.sql(lake.create_catalog_sql)
        server.sql("CREATE DATABASE ads")
        server.sql(ad_events.CREATE_VIEW)
        for batch in range(4):
            events.append(ad_events.events(batch, rows))
        refresh_and_check("recompute")

        events.append(ad_events.events(4, rows))
        changes.delete_positions(events, changes.where("requests", 1, 2, 3), "partition")
        refresh_and_check("delta")

        events.delete("fills = 0")
        refresh_and_check("delta")


def test_the_longest_series(tmp_path):
    series = "generate_series(1, 10000000) s(n)"
    total = 10_000_000 * 10_000_001 // 2
    with Server(tmp_path / "data", memory_limit=f"{LIMIT_MIB}MB") as server:
        assert server.sql(f"SELECT sum(n) FROM {series}") == [(total,)]
        twice = f"SELECT sum(n) FROM (VALUES (1), (2)) t(k), {series}"
        assert server.sql(twice) == [(2 * total,)]
        assert server.peak_resident_bytes() <= LIMIT_MIB * 2**20
