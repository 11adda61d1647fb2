"""dict_encode keeps dictionaries in memory, and gives the ids that the table has all the same."""

import re
from random import Random

import pytest

from devkit.runs import timed_refresh
from devkit.server import Server

FOUND = "Find keys in the cache"
NUMBERS = "TABLE(generate_series({}, {})) s(n)"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("cache") / "data", memory_limit="400MB") as server:
        server.sql("CREATE DATABASE db")
        server.sql("USE db")
        server.sql("SET enable_profile = true")
        server.sql("SET GLOBAL enable_profile = true")
        yield server


def profile_of(server, query_id):
    return "\n".join(line for (line,) in server.sql(f"ANALYZE PROFILE FROM '{query_id}'"))


def profiled(server, query):
    rows = server.sql(query)
    return rows, profile_of(server, server.sql("SELECT last_query_id()")[0][0])


def keys_cached(profile):
    """How many of the dictionary's rows were read into the cache."""
    counts = re.findall(r"s +([\d,]+) .*Cache the dictionary's keys", profile)
    return sum(int(count.replace(",", "")) for count in counts)


def cache_line(server):
    return server.sql(
        "SELECT CURRENT_BYTES, LIMIT_BYTES FROM information_schema.memory_usage "
        "WHERE LABEL = 'dictionary_cache'"
    )[0]


def test_a_refresh_reads_only_the_keys_that_it_adds(server):
    server.sql("CREATE TABLE names (k STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")
    server.sql("CREATE TABLE visits (k STRING)")
    server.sql(f"INSERT INTO names (k) SELECT md5(n) FROM {NUMBERS.format(1, 20_000)}")
    server.sql("""CREATE MATERIALIZED VIEW coded REFRESH DEFERRED MANUAL AS
        SELECT k, if(k IS NULL, NULL, dict_encode('names', k)) AS id FROM visits""")
    for first, read in [(19_001, 22_000), (21_001, 2_000), (1, 0)]:
        numbers = NUMBERS.format(first, first + 2_999)
        server.sql(f"INSERT INTO visits SELECT md5(n) FROM {numbers} UNION ALL SELECT NULL")
        profile = profile_of(server, timed_refresh(server, "db.coded")[0].id)
        assert FOUND in profile
        assert keys_cached(profile) == read, profile
        assert "Hash join (left)" not in profile
    ids = dict(server.sql("SELECT k, id FROM names"))
    assert sorted(ids.values()) == list(range(1, 24_001))
    rows = server.sql("SELECT k, id FROM coded")
    assert len(rows) == 9_003
    assert all(given == ids.get(key) for key, given in rows)
    assert cache_line(server)[0] > 24_000 * 32


def test_the_ids_follow_every_change_to_the_table(server):
    server.sql("""CREATE TABLE pairs (a STRING, b STRING, c INT, id BIGINT AUTO_INCREMENT)
        PRIMARY KEY (a, b, c)""")
    random = Random(3)
    # Some of these are the same once their parts are joined.
    keys = [(a, b, c) for a in ("", "x", "xy") for b in ("", "y", "yy") for c in (0, 1)]
    known = {}
    for step in range(24):
        key = random.choice(sorted(known) or keys)
        is_key = "a = '{}' AND b = '{}' AND c = {}".format(*key)
        server.sql(
            [
                f"DELETE FROM pairs WHERE {is_key}",
                f"INSERT INTO pairs VALUES {(*key, 1000 * (step + 1))}",
                f"INSERT INTO pairs (a, b, c) VALUES {random.choice(keys)}",
                "ALTER TABLE pairs EXECUTE rewrite_data_files(rewrite_all = true)",
                "INSERT OVERWRITE pairs SELECT * FROM pairs WHERE c = 1",
                "TRUNCATE TABLE pairs",
            ][step % 6]
        )
        asked = {key, *random.sample(keys, 8)}
        values = ", ".join(map(str, sorted(asked)))
        rows, profile = profiled(
            server, f"SELECT *, dict_encode('pairs', a, b, c) FROM (VALUES {values}) v(a, b, c)"
        )
        known = {row[:3]: row[3] for row in server.sql("SELECT * FROM pairs")}
        assert FOUND in profile
        assert {row[:3]: row[3] for row in rows} == {key: known[key] for key in asked}


def test_a_dictionary_that_outgrows_the_cache_is_scanned(server):
    server.sql("CREATE TABLE essays (k STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")
    server.sql("CREATE TABLE drafts (n INT)")
    server.sql("""CREATE MATERIALIZED VIEW long_keys REFRESH DEFERRED MANUAL AS
        SELECT n, dict_encode('essays', lpad(n, 1000, '0')) AS id FROM drafts""")
    # The cache takes about 60,000 such keys. The second refresh finds that out after its commit.
    for first, last, is_cached, is_scanned in [
        (1, 45_000, True, False),
        (44_001, 70_000, True, True),
        (69_001, 71_000, False, True),
    ]:
        server.sql(f"INSERT INTO drafts SELECT n FROM {NUMBERS.format(first, last)}")
        profile = profile_of(server, timed_refresh(server, "db.long_keys")[0].id)
        assert (FOUND in profile, "Hash join (left)" in profile) == (is_cached, is_scanned)
        used, limit = cache_line(server)
        assert used <= limit
    assert server.sql("SELECT count(*), sum(n = id) FROM long_keys") == [(73_000, 73_000)]
    assert server.peak_resident_bytes() <= 400 << 20
