"""Keyed tables with more rows than fit in one slice of a small memory limit."""

import pytest

ROWS = 600_000
KEYS = 200_000
DIGITS = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"


@pytest.fixture
def sql(lasting_server, deployment):
    server = lasting_server("merge", deployment, memory_limit="300MB")
    if ("db",) not in server.sql("SHOW DATABASES"):
        server.sql("CREATE DATABASE db")
        number = " + ".join(f"d{place}.n * {10**place}" for place in range(6))
        digits = ", ".join(f"{DIGITS} d{place}(n)" for place in range(6))
        server.sql(
            f"CREATE TABLE db.source AS SELECT concat('key', i % {KEYS}) AS k, i "
            f"FROM (SELECT {number} AS i FROM {digits}) t WHERE i < {ROWS}"
        )
    server.sql("USE db")
    yield server.sql
    assert server.peak_resident_bytes() < 300 << 20


def test_the_last_row_of_each_key_wins_and_a_partial_update_keeps_the_rest(sql):
    sql("CREATE TABLE latest (k STRING, a BIGINT, b BIGINT) PRIMARY KEY (k)")
    sql("INSERT INTO latest SELECT k, i, 0 FROM source ORDER BY i DESC")
    sql("INSERT INTO latest (k, b) SELECT k, i FROM source ORDER BY i")
    right = f"k = concat('key', a) AND b = a + {ROWS - KEYS}"
    assert sql(f"SELECT count(*), count(DISTINCT k), sum(if({right}, 1, 0)) FROM latest") == [
        (KEYS, KEYS, KEYS)
    ]


def test_aggregate_keys_add_up_over_loads(sql):
    sql("CREATE TABLE sums (k STRING, s BIGINT SUM, low BIGINT MIN) AGGREGATE KEY (k)")
    for _ in range(2):
        sql("INSERT INTO sums SELECT k, i, i FROM source")
    right = f"k = concat('key', low) AND s = 2 * (3 * low + {3 * KEYS})"
    assert sql(f"SELECT count(*), sum(if({right}, 1, 0)) FROM sums") == [(KEYS, KEYS)]


def test_ids_are_dense_in_input_order_and_stay_with_their_keys(sql):
    sql("CREATE TABLE ids (k STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")
    sql(f"INSERT INTO ids (k) SELECT k FROM source WHERE i < {KEYS // 2} ORDER BY i")
    sql("INSERT INTO ids SELECT k, NULL FROM source ORDER BY i")
    assert sql("SELECT count(*), sum(if(k = concat('key', id - 1), 1, 0)) FROM ids") == [
        (KEYS, KEYS)
    ]
