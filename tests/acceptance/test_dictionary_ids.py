"""A dictionary's ids are dense and never change, whoever adds keys and whatever fails."""

import random
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest

from devkit.server import Server


def create(server):
    server.sql("CREATE DATABASE db")
    server.sql("CREATE TABLE db.d (k STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")


def run(server, text):
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute(text)
        return cursor.fetchall()


def encode(server, keys):
    rows = f"unnest({list(keys)}) u(k)"
    return dict(run(server, f"SELECT k, dict_encode('db.d', k) FROM {rows}"))


def stored(server):
    """The dictionary, in which no key or id comes twice and no id is left out."""
    rows = run(server, "SELECT k, id FROM db.d")
    assert sorted(dict(rows).values()) == list(range(1, len(rows) + 1))
    return dict(rows)


def test_rivals_agree_on_every_id(server):
    create(server)

    def work(seed):
        choice = random.Random(seed)
        seen, asked = [], set()
        for _ in range(8):
            keys = [f"k{choice.randrange(150)}" for _ in range(10)]
            asked.update(keys)
            if seed == 0:
                run(server, f"INSERT INTO db.d (k) SELECT DISTINCT k FROM unnest({keys}) u(k)")
            else:
                seen += encode(server, keys).items()
        return seen, asked

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(4)))
    ids = stored(server)
    assert set(ids) == set().union(*(asked for _, asked in results))
    assert all(ids[key] == given for seen, _ in results for key, given in seen)


def test_failures_and_crashes_leave_no_gap(server):
    create(server)
    assert encode(server, ["a"]) == {"a": 1}
    server.arm("write.before_commit", "io_error")
    for text in ("SELECT dict_encode('db.d', 'lost')", "INSERT INTO db.d (k) VALUES ('lost')"):
        with pytest.raises(pymysql.MySQLError):
            run(server, text)
    server.disarm("write.before_commit")
    assert encode(server, ["b", "a"]) == {"a": 1, "b": 2}

    for point, key in [("dictionary.before_commit", "lost"), ("dictionary.after_commit", "c")]:
        server.arm(point, "kill")
        with pytest.raises(pymysql.OperationalError):
            encode(server, [key])
        server.wait()
        server.disarm(point)
        server.start()
    assert encode(server, ["d"]) == {"d": 4}
    assert stored(server) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_a_transaction_loses_a_key_that_is_encoded_before_it_commits(server):
    create(server)
    server.sql("BEGIN")
    server.sql("INSERT INTO db.d (k) VALUES ('a')")
    given = encode(server, ["a"])
    with pytest.raises(pymysql.MySQLError, match="key"):
        server.sql("COMMIT")
    assert run(server, "SELECT k, id FROM db.d") == (("a", given["a"]),)


def test_an_overwrite_that_races_with_a_new_key_never_doubles_it(server):
    create(server)
    encode(server, ["a"])
    overwrite = "INSERT OVERWRITE db.d (k) VALUES ('a'), ('b')"
    server.arm("dictionary.before_commit", "pause")
    with ThreadPoolExecutor(2) as pool:
        encoded = pool.submit(encode, server, ["b"])
        server.wait_reached("dictionary.before_commit")
        overwritten = pool.submit(run, server, overwrite)
        wait([overwritten], timeout=0.5)  # Any order is right, but this makes the hard one likely.
        server.disarm("dictionary.before_commit")
    assert encoded.result() == {"b": 2}
    assert overwritten.exception() is None or "dict_encode added" in str(overwritten.exception())
    assert stored(server) == {"a": 1, "b": 2}


def test_a_call_leaves_a_files_text_and_order_as_they_are(server, tmp_path):
    create(server)
    encode(server, [f"k{n}" for n in range(500)])
    choice = random.Random(6)
    rows = [(f"{choice.randrange(20)}.50", f"k{choice.randrange(500)}") for _ in range(200)]
    (tmp_path / "rows.csv").write_text("".join(f"{code}\t{key}\n" for code, key in rows))
    server.sql("CREATE TABLE db.t (code STRING, id BIGINT) PRIMARY KEY (code)")
    server.sql(
        "INSERT INTO db.t SELECT $1, dict_mapping('db.d', $2) "
        f"FROM FILES('path' = 'file://{tmp_path}/rows.csv', 'format' = 'csv')"
    )
    assert dict(server.sql("SELECT code, k FROM db.t JOIN db.d USING (id)")) == dict(rows)


@pytest.mark.long
def test_more_keys_than_fit_in_memory(tmp_path):
    count = 4_000_000
    pq.write_table(pa.table({"n": range(count)}), tmp_path / "n.parquet")
    rows = f"FILES('path' = 'file://{tmp_path}/n.parquet', 'format' = 'parquet')"
    with Server(tmp_path / "data", memory_limit="400MB") as server:
        create(server)
        summary = f"SELECT count(*), sum(dict_encode('db.d', md5(n))) FROM {rows}"
        half = count // 2
        assert server.sql(f"{summary} WHERE n % 2 = 0") == [(half, half * (half + 1) // 2)]
        assert server.sql(summary) == [(count, count * (count + 1) // 2)]
        assert server.sql("SELECT count(*), max(id) FROM db.d") == [(count, count)]
        assert server.peak_resident_bytes() <= 400 << 20
