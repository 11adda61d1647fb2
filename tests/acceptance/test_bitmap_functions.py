"""Bitmap functions against Python's sets, and their bytes against pyroaring."""

import base64
import random
import struct

import mmh3
import pyarrow as pa
import pymysql
import pytest
from harness import PAIRS, Site, columns, refused
from pyroaring import BitMap, BitMap64

from devkit.lake import append
from devkit.server import Server

TOP = 2**64 - 1


def random_set(rng):
    """Arrays, runs and bitsets, near the edges of containers and buckets."""
    members = set()
    for _ in range(rng.randrange(4)):
        start = rng.choice([0, 2, 65530, 2**32 - 5, 2**63 - 3, TOP - 9000]) + rng.randrange(4)
        span = range(start, start + rng.choice([1, 2, 3, 3, 4, 5, 12, 200, 8990]))
        members.update(span if rng.random() < 0.6 else rng.sample(span, len(span) * 2 // 3))
    return members


def portable(members, runs=True):
    bitmap = BitMap64(sorted(members), optimize=False)
    if runs:
        bitmap.run_optimize()
    return bitmap.serialize()


def members_of(stored):
    return None if stored is None else set(BitMap64.deserialize(stored))


def test_scalars_agree_with_sets_and_equal_sets_have_equal_bytes(site):
    rng = random.Random(1)
    rows = []
    for _ in range(150):
        a, b = random_set(rng), random_set(rng)
        near = rng.choice([0, *sorted(a)[:9], *sorted(a)[-3:]]) + rng.randrange(-1, 2)
        rows.append((a, b, near, rng.randrange(-6, 7), rng.randrange(-4, 9)))
    schema = columns(
        k=pa.int32(), x=pa.binary(), y=pa.binary(), v=pa.string(), i=pa.int32(), n=pa.int32()
    )
    stored = [
        (k, portable(a, k % 2), portable(b, k % 3), str(v), i, n)
        for k, (a, b, v, i, n) in enumerate(rows)
    ]
    site.table("t", schema, stored)
    source = "(SELECT *, CAST(x AS BITMAP) AS a, CAST(y AS BITMAP) AS b FROM lake.db.t) t"

    def by_position(a, i, n):
        return set(sorted(a)[i:][: max(n, 0)] if i >= -len(a) else []) or None

    def by_value(a, v, n):
        if n < 0:
            return set(sorted(m for m in a if m <= max(v, 0))[n:]) or None
        return set(sorted(m for m in a if m >= v)[:n]) or None

    bitmaps = {
        "a": lambda a, b, v, i, n: a,
        "bitmap_or(a, b)": lambda a, b, v, i, n: a | b,
        "bitmap_and(a, b)": lambda a, b, v, i, n: a & b,
        "bitmap_xor(a, b)": lambda a, b, v, i, n: a ^ b,
        "bitmap_andnot(a, b)": lambda a, b, v, i, n: a - b,
        "bitmap_remove(a, v)": lambda a, b, v, i, n: a - {v},
        "sub_bitmap(a, i, n)": lambda a, b, v, i, n: by_position(a, i, n),
        "bitmap_subset_limit(a, v, n)": lambda a, b, v, i, n: by_value(a, v, n),
        "bitmap_subset_in_range(a, v, CAST(v AS LARGEINT) + n)": lambda a, b, v, i, n: (
            {m for m in a if v <= m < v + n} or None
        ),
        "base64_to_bitmap(bitmap_to_base64(a))": lambda a, b, v, i, n: a,
        "bitmap_from_binary(bitmap_to_binary(b))": lambda a, b, v, i, n: b,
    }
    for call, model in bitmaps.items():
        found = site.sql(
            f"SELECT CAST({call} AS VARBINARY), "
            f"CAST(bitmap_from_string(bitmap_to_string({call})) AS VARBINARY) "
            f"FROM {source} ORDER BY k"
        )
        assert [members_of(direct) for direct, _ in found] == [model(*row) for row in rows], call
        assert all(direct == rebuilt for direct, rebuilt in found), call

    found = site.sql(
        "SELECT bitmap_count(a), bitmap_contains(a, v), bitmap_has_any(a, b), "
        f"CAST(bitmap_min(a) AS VARCHAR), CAST(bitmap_max(a) AS VARCHAR) FROM {source} ORDER BY k"
    )
    assert found == [
        (len(a), v in a, bool(a & b), str(min(a)) if a else None, str(max(a)) if a else None)
        for a, b, v, _, _ in rows
    ]


def test_aggregates_agree_with_count_distinct_in_groups_and_windows(site):
    rng = random.Random(2)
    rows = [
        (
            k,
            k % 3,
            k // 7,
            None if k % 11 == 0 else rng.randrange(2**40 if k % 97 == 0 else 9 + k % 2 * 900),
        )
        for k in range(3000)
    ]
    site.table("t", columns(k=pa.int32(), p=pa.int32(), g=pa.int32(), x=pa.int64()), rows)
    pair = "bitmap_or(to_bitmap(x), to_bitmap(x + 2000000000000))"
    calls = ["bitmap_union_count(to_bitmap(x)) {0}", f"bitmap_union_count({pair}) {{0}} DIV 2"]

    def check(query, clause):
        expected = site.expected(query.format(f"count(DISTINCT x) {clause}"))
        for call in calls:
            assert site.sql(query.format(call.format(clause))) == expected, (call, clause)

    for keys in ["p", "g", "p, g", "ROLLUP (p, g)"]:
        for clause in ["", "FILTER (WHERE k % 5 > 0)"]:
            check(
                f"SELECT {{}}, count(DISTINCT k) FROM lake.db.t GROUP BY {keys} ORDER BY 1, 2",
                clause,
            )
    for clause in [
        "OVER ()",
        "OVER (PARTITION BY p)",
        "FILTER (WHERE k % 5 > 0) OVER (PARTITION BY g)",
        "OVER (PARTITION BY p ORDER BY p)",
        "OVER (PARTITION BY p ORDER BY g)",
        "OVER (ORDER BY k ROWS BETWEEN 40 PRECEDING AND 1 PRECEDING)",
        "OVER (PARTITION BY p ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
    ]:
        check("SELECT {}, row_number() OVER (ORDER BY k) FROM lake.db.t ORDER BY k", clause)
    running = "bitmap_union_int(k) OVER (ROWS UNBOUNDED PRECEDING)"
    assert site.sql(f"SELECT {running} FROM lake.db.t ORDER BY 1") == [
        (k + 1,) for k in range(3000)
    ]


def test_views_maintain_intersections_members_and_running_counts(site):
    rows = [(k % 4, k * k % 50) for k in range(60)]
    table = site.table("t", PAIRS, rows)
    groups = "(SELECT k, bitmap_agg(x) AS b FROM lake.db.t GROUP BY k) g"
    in_all = "(SELECT x FROM lake.db.t {} GROUP BY x HAVING count(DISTINCT k) = {}) c"
    queries = {
        "SELECT intersect_count(to_bitmap(x), k, 0, 2) AS n FROM lake.db.t": (
            "SELECT count(*) FROM " + in_all.format("WHERE k IN (0, 2)", 2)
        ),
        f"SELECT bitmap_count(bitmap_intersect(b)) AS n FROM {groups}": (
            "SELECT count(*) FROM " + in_all.format("", 4)
        ),
        f"SELECT k, id FROM {groups}, unnest_bitmap(b) u(id)": "SELECT DISTINCT * FROM lake.db.t",
        f"SELECT k, bitmap_union_count(b) OVER (ORDER BY k) AS n FROM {groups}": (
            "SELECT DISTINCT k, count(DISTINCT x) OVER (ORDER BY k) FROM lake.db.t"
        ),
    }
    views = [
        site.view(query, oracle=oracle, refresh_mode="INCREMENTAL")
        for query, oracle in queries.items()
    ]
    for view in views:
        view.refresh()
    append(table, [(k, x) for k in range(4) for x in (70, 71, 80 + k)])
    table.delete("x = 0 or (x = 70 and k = 2)")
    for view in views:
        view.refresh_and_check("delta")


def test_a_malformed_bitmap_in_a_row_that_is_not_read_is_no_error(site):
    good, bad = ("AQEAAAA=", portable({1, 2})), ("not Base64", b"not Roaring")
    rows = [(k % 7, *(good if k % 7 else bad)) for k in range(7000)]
    site.table("t", columns(k=pa.int32(), s=pa.string(), v=pa.binary()), rows)
    for bitmap, size in [("base64_to_bitmap(s)", 1), ("CAST(v AS BITMAP)", 2)]:
        count = f"bitmap_count({bitmap})"
        assert site.sql(f"SELECT sum({count}) FROM lake.db.t WHERE k > 0") == [(6000 * size,)]
        assert site.sql(f"SELECT sum(if(k > 0, {count}, 0)) FROM lake.db.t") == [(6000 * size,)]
        with refused("Malformed bitmap"):
            site.sql(f"SELECT sum({count}) FROM lake.db.t")


def test_hash_is_murmur3_with_starrocks_seed(shared_server):
    for text in ["", "a", "abcd", "größer als sieben"]:
        [(found,)] = shared_server.sql(f"SELECT bitmap_to_string(bitmap_hash('{text}'))")
        assert int(found) == mmh3.hash(text, 104729, signed=False)


def starrocks_encodings():
    """Each type tag, with the set that it holds. The tags that Freshet writes come first."""
    low, high = BitMap([1, 5, 70000]), BitMap(range(10, 5000))
    key = struct.Struct("<I").pack
    listed = b"\x01" + struct.pack("<4I", 3, *low)
    wide = set(low) | {(7 << 32) + m for m in high}
    many = {(n << 32) + m for n in range(130) for m in low}
    return [
        (b"\x00", set()),
        (b"\x01" + key(2**32 - 1), {2**32 - 1}),
        (b"\x02" + low.serialize(), set(low)),
        (b"\x03" + struct.pack("<Q", TOP), {TOP}),
        (b"\x04\x02" + key(0) + low.serialize() + key(7) + high.serialize(), wide),
        (b"\x04\x82\x01" + b"".join(key(n) + low.serialize() for n in range(130)), many),
        (b"\x04\x02" + key(7) + high.serialize() + key(0) + low.serialize(), wide),
        (b"\x04\x02" + key(0) + low.serialize() + key(7) + BitMap().serialize(), set(low)),
        (b"\x0a" + struct.pack("<I3Q", 3, TOP, 4, 2), {2, 4, TOP}),
        (b"\x0c" + listed, set(low)),
        (b"\x0c\x02" + high.serialize(), set(high)),
        (b"\x0d\x02" + key(0) + listed + key(7) + b"\x02" + high.serialize(), wide),
    ]


def test_every_starrocks_encoding_is_read(shared_server):
    for index, (encoded, members) in enumerate(starrocks_encodings()):
        text = base64.encodebytes(encoded).decode()
        [(stored, same, written)] = shared_server.sql(
            f"SELECT CAST(b AS VARBINARY), CAST(base64_to_bitmap('{text}') AS VARBINARY), "
            f"bitmap_to_binary(b) FROM (SELECT bitmap_from_binary(x'{encoded.hex()}') AS b) t"
        )
        assert members_of(stored) == members and stored == same
        assert written == encoded or index > 5


@pytest.mark.parametrize("rounds", [100, pytest.param(5000, marks=pytest.mark.long)])
def test_damaged_bytes_are_refused_or_give_a_sound_bitmap(shared_server, rounds):
    rng = random.Random(3)
    samples = [("bitmap_from_binary({})", encoded) for encoded, _ in starrocks_encodings()[1:]]
    samples += [("CAST({} AS BITMAP)", portable(random_set(rng))) for _ in range(12)]
    refusals = 0
    for _ in range(rounds):
        call, sample = rng.choice(samples)
        damaged = bytearray(
            sample[: rng.randrange(1, len(sample))] if rng.random() < 0.1 else sample
        )
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(min(len(damaged), 80))] = rng.choice(
                [0, 1, 255, rng.randrange(256)]
            )
        bitmap = call.format(f"x'{damaged.hex()}'")
        try:
            [(count, stored)] = shared_server.sql(
                f"SELECT bitmap_count(b), CAST(b AS VARBINARY) FROM (SELECT {bitmap} AS b) t"
            )
        except pymysql.MySQLError as error:
            assert "Malformed bitmap" in str(error), bitmap
            refusals += 1
        else:
            assert count == len(BitMap64.deserialize(stored)), bitmap
    assert rounds / 4 < refusals < rounds


def test_large_bitmaps_stay_within_the_memory_limit(tmp_path, lake):
    limit = 400 << 20
    with Server(tmp_path / "data", memory_limit="400MB") as server:
        site = Site(server, lake)
        # The whole 32-bit range in 900 KB. As bitsets it would take 512 MB.
        site.table("t", columns(x=pa.binary()), [(BitMap(range(2**32)).serialize(),)])
        every = "(SELECT CAST(x AS BITMAP) AS b FROM lake.db.t) t"
        assert site.sql(
            "SELECT bitmap_count(bitmap_xor(b, to_bitmap(5))), bitmap_count(sub_bitmap(b, -9, 99)) "
            f"FROM {every}"
        ) == [(2**32 - 1, 9)]
        with refused("at most 1000000 members"):
            site.sql(f"SELECT bitmap_to_array(b) FROM {every}")

        def series(count, name="n"):
            return f"TABLE(generate_series(1, {count})) {name}({name})"

        # One large bitmap meets many rows, without a copy for each.
        assert site.sql(
            f"SELECT count(*) FROM {every}, {series(5000)} WHERE bitmap_contains(b, n * 1000000)"
        ) == [(4294,)]
        site.table("keys", PAIRS, [(k, k) for k in range(3)])
        three = f"(SELECT k, bitmap_remove(b, k + 3) AS b FROM {every}, lake.db.keys) s"
        assert site.sql(
            f"SELECT count(*) FROM {three} JOIN {series(9000)} "
            "ON k = n % 3 WHERE bitmap_contains(b, n)"
        ) == [(8997,)]
        # Small groups take no heap.
        assert site.sql(
            "SELECT sum(c) FROM (SELECT bitmap_union_int(n) AS c "
            f"FROM {series(100_000)} GROUP BY n DIV 2) u"
        ) == [(100_000,)]
        # Each member has a container to itself, of about 100 bytes.
        scattered = f"SELECT bitmap_union_int((n * 10000 + m) * 65536) FROM {series(10_000, 'm')}, "
        with refused("Out of memory: bitmaps and sketches take"):
            site.sql(scattered + series(1000))
        assert site.sql(scattered + series(50)) == [(500_000,)]
        assert server.peak_resident_bytes() <= limit


def test_a_timeout_does_not_wait_for_a_chunk_of_large_bitmaps(server):
    """A chunk of these rows takes over a minute, long after the client has given up."""
    large = """(SELECT n % 1 AS k, bitmap_agg(n * 65536) AS b
        FROM TABLE(generate_series(1, 200000)) n(n) GROUP BY 1) t"""
    rows = f"{large} JOIN TABLE(generate_series(1, 900000)) m(m) ON k = m % 1"
    with server.connect(read_timeout=20) as connection, connection.cursor() as cursor:
        cursor.execute("SET query_timeout = 1")
        with refused("query_timeout"):
            cursor.execute(f"SELECT bitmap_union_count(b) FROM {rows} GROUP BY m % 2")
        with refused("query_timeout"):
            cursor.execute(f"SELECT sum(bitmap_count(sub_bitmap(b, m, 1))) FROM {rows}")
        cursor.execute("SET query_timeout = 100")
        # One group takes the bitmap once for all the rows of a chunk.
        cursor.execute(f"SELECT bitmap_union_count(b) FROM {rows} WHERE m < 9000")
        assert cursor.fetchall() == ((200000,),)
        with refused("Malformed bitmap"):
            cursor.execute("SELECT bitmap_count(x'3a')")
