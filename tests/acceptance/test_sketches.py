"""HLL and PERCENTILE against exact answers, and against Apache DataSketches' own bindings."""

import random
from bisect import bisect_left, bisect_right

import datasketches
import pyarrow as pa
import pymysql
import pytest
from harness import PAIRS, built, columns, is_lost_connection, refused

from devkit import changes
from devkit.lake import append, data_paths, hidden, read_rows
from devkit.server import Server
from devkit.stream_load import Loader

WIDTHS = [datasketches.HLL_4, datasketches.HLL_6, datasketches.HLL_8]
BYTES = columns(k=pa.int32(), b=pa.binary())
FRACTIONS = [0, 0.001, 0.25, 0.5, 0.9, 0.99, 1]


def numbers(count):
    return f"TABLE(generate_series(1, {count})) AS n(x)"


def as_bytes(sketch):
    return f"CAST({sketch} AS VARBINARY)"


def library_hll(values, lg_registers=14, width=datasketches.HLL_8):
    sketch = datasketches.hll_sketch(lg_registers, width)
    for value in values:
        sketch.update(str(value))
    return sketch


def library_kll(values, k):
    sketch = datasketches.kll_doubles_sketch(k)
    for value in values:
        sketch.update(float(value))
    return sketch


def assert_near_rank(ordered, value, fraction, error=0.001):
    low, high = bisect_left(ordered, value), bisect_right(ordered, value)
    assert low / len(ordered) - error <= fraction <= high / len(ordered) + error


@pytest.mark.parametrize("count", [1, 7, 8, 1536, 1537, 100_000])
def test_an_hll_is_accurate_and_the_same_however_it_was_merged(shared_server, count):
    [(whole, estimate)] = shared_server.sql(
        f"SELECT {as_bytes('hll_union(hll_hash(x))')}, hll_union_agg(hll_hash(x)) "
        f"FROM {numbers(count)}"
    )
    assert estimate == (count if count <= 1536 else pytest.approx(count, rel=0.025))
    assert round(datasketches.hll_sketch.deserialize(whole).get_estimate()) == estimate
    for part in ("x % 3", "x % 1000", "x * x DIV 9000000"):
        assert shared_server.sql(
            f"SELECT {as_bytes('hll_union(h)')} FROM (SELECT hll_union(hll_hash(x)) AS h "
            f"FROM {numbers(count)} GROUP BY ROLLUP ({part})) parts"
        ) == [(whole,)]


def test_every_form_of_the_librarys_hll_reads_as_our_own(site):
    counts = [0, 3, 300, 5000, 150_000]
    rows = []
    for count in counts:
        for width in WIDTHS:
            sketch = library_hll(range(1, count + 1), width=width)
            rows += [(count, sketch.serialize_compact()), (count, sketch.serialize_updatable())]
    rows.append((150_000, library_hll(range(1, 150_001), 17).serialize_compact()))
    site.table("t", BYTES, rows)
    for count in counts:
        ours = f"coalesce(hll_union(hll_hash(x)) FILTER (WHERE x <= {count}), hll_empty())"
        assert site.sql(
            f"SELECT DISTINCT {as_bytes('CAST(b AS HLL)')} FROM lake.db.t WHERE k = {count}"
        ) == site.sql(f"SELECT {as_bytes(ours)} FROM {numbers(max(counts))}")


def test_a_union_is_as_coarse_as_its_coarsest_hll(site):
    parts = [
        library_hll(range(i * 9000, i * 9000 + 20_000), lg) for i, lg in enumerate([14, 11, 12])
    ]
    site.table("t", BYTES, [(i, part.serialize_compact()) for i, part in enumerate(parts)])
    site.table("whole", BYTES, [(0, library_hll(range(38_000), 11).serialize_compact())])
    [whole] = site.sql(f"SELECT {as_bytes('CAST(b AS HLL)')} FROM lake.db.whole")
    for order in ("ASC", "DESC"):
        running = as_bytes(f"hll_union(CAST(b AS HLL)) OVER (ORDER BY k {order})")
        assert site.sql(f"SELECT {running} FROM lake.db.t ORDER BY k {order}")[-1] == whole


@pytest.mark.parametrize("count", [2, 4096, 4097, 100_000])
def test_percentiles_are_exact_for_few_values_and_close_for_many(shared_server, count):
    value = "pow(x * 7919 % 100003, 3) - 5000"
    ordered = sorted(float(x * 7919 % 100003) ** 3 - 5000 for x in range(1, count + 1))

    def at_fractions(call, rows):
        calls = ", ".join(call.format(fraction) for fraction in FRACTIONS)
        return shared_server.sql(f"SELECT {calls} FROM {rows}")[0]

    sketch = f"percentile_union(percentile_hash({value}))"
    parts = f"(SELECT {sketch} AS p FROM {numbers(count)} GROUP BY x * x DIV 900000000) parts"
    for found in (
        at_fractions(f"percentile_approx({value}, {{}})", numbers(count)),
        at_fractions("percentile_approx_raw(percentile_union(p), {})", parts),
    ):
        assert (found[0], found[-1]) == (ordered[0], ordered[-1])
        if count <= 4096:
            assert found == at_fractions(f"percentile_cont({value}, {{}})", numbers(count))
            continue
        for fraction, answer in zip(FRACTIONS, found, strict=True):
            assert_near_rank(ordered, answer, fraction)

    [(stored,)] = shared_server.sql(f"SELECT {as_bytes(sketch)} FROM {numbers(count)}")
    read = datasketches.kll_doubles_sketch.deserialize(stored)
    assert (read.n, read.get_min_value(), read.get_max_value()) == (count, ordered[0], ordered[-1])
    assert_near_rank(ordered, read.get_quantile(0.5), 0.5)


def test_the_librarys_kll_sketches_merge_with_ours(site):
    spans = [(0, 0, 200), (0, 1, 200), (1, 100, 200), (100, 30_000, 800), (30_000, 60_000, 9000)]
    site.table("t", BYTES, [(k, library_kll(range(a, b), k).serialize()) for a, b, k in spans])
    [(stored, median)] = site.sql(
        f"SELECT {as_bytes('p')}, percentile_approx_raw(p, 0.5) FROM "
        "(SELECT percentile_union(CAST(b AS PERCENTILE)) AS p FROM lake.db.t) u"
    )
    assert datasketches.kll_doubles_sketch.deserialize(stored).n == 60_000
    assert median == pytest.approx(30_000, abs=600)


def test_damaged_bytes_are_refused_or_give_a_sound_sketch(shared_server):
    hlls = [library_hll(range(n), 8, width) for n in (3, 20, 3000) for width in WIDTHS]
    samples = [("HLL", sketch.serialize_compact()) for sketch in hlls]
    samples += [("PERCENTILE", library_kll(range(n), 8).serialize()) for n in (1, 5, 100)] * 3
    readers = {"HLL": datasketches.hll_sketch, "PERCENTILE": datasketches.kll_doubles_sketch}
    rng = random.Random(1)
    refusals = 0
    for kind, sample in samples * 6:
        damaged = bytearray(sample)
        damaged[rng.randrange(min(len(sample), rng.choice([8, 48, 999])))] = rng.randrange(256)
        if rng.random() < 0.1:
            del damaged[rng.randrange(len(sample)) :]
        union = f"{kind}_union(CAST(x'{damaged.hex()}' AS {kind}))"
        try:
            [(stored,)] = shared_server.sql(f"SELECT {as_bytes(union)} FROM {numbers(3)}")
        except pymysql.MySQLError as error:
            assert not is_lost_connection(error) and f"Malformed {kind} value" in error.args[1]
            refusals += 1
        else:
            readers[kind].deserialize(stored)
    assert 40 < refusals < len(samples) * 6


def test_an_aggregate_table_merges_inserts_and_loads(server):
    server.sql("CREATE DATABASE db")
    server.sql(
        "CREATE TABLE db.t (k INT, users HLL HLL_UNION, waits PERCENTILE PERCENTILE_UNION) "
        "AGGREGATE KEY (k)"
    )
    server.sql(f"INSERT INTO db.t SELECT x % 2, hll_hash(x), percentile_hash(x) FROM {numbers(10)}")
    reply = Loader(server, "db").load(
        "t",
        "0\t10\n0\t12\n2\t\\N\n",
        columns="k, x, users = hll_hash(x), waits = percentile_hash(x)",
    )
    assert reply["Status"] == "Success", reply
    server.restart()
    assert server.sql(
        "SELECT k, hll_cardinality(users), percentile_approx_raw(waits, 0.5) FROM db.t ORDER BY k"
    ) == [(0, 6, 8), (1, 5, 5), (2, 0, None)]
    with refused("Malformed HLL value"):
        server.sql("INSERT INTO db.t VALUES (0, x'0102', percentile_empty())")

    stored = {k: rest for k, *rest in read_rows(server.rest_catalog().load_table("db.t"))}
    assert round(datasketches.hll_sketch.deserialize(stored[0][0]).get_estimate()) == 6
    assert datasketches.kll_doubles_sketch.deserialize(stored[0][1]).n == 7


def test_sketch_columns_keep_their_types_in_the_definition_and_the_change_feed(server):
    server.sql("CREATE DATABASE db")
    server.sql("USE db")
    server.sql(
        "CREATE TABLE t (k INT, b BITMAP BITMAP_UNION NOT NULL, h HLL HLL_UNION DEFAULT '', "
        "p PERCENTILE PERCENTILE_UNION) AGGREGATE KEY (k)"
    )
    described = server.sql("DESC t")
    [(_, definition)] = server.sql("SHOW CREATE TABLE t")
    server.sql("DROP TABLE t")
    server.sql(definition)
    assert server.sql("DESC t") == described

    insert = "INSERT INTO t VALUES (0, to_bitmap({0}), hll_hash({0}), percentile_hash({0}))"
    server.sql(insert.format(1))
    [(first,)] = server.sql("SELECT snapshot_id FROM t$snapshots")
    server.sql(insert.format(2))
    assert server.sql(
        "SELECT _change_type, bitmap_to_string(b), hll_cardinality(h), percentile_approx_raw(p, 1) "
        f"FROM table_changes('default_catalog.db.t', {first}) ORDER BY 1"
    ) == [("DELETE", "1", 1, 1), ("INSERT", "1,2", 2, 2)]


def test_a_view_merges_inserts_and_recomputes_after_deletes(site):
    rng = random.Random(2)

    def batch():  # Group 0 is large, and the others are small, with many equal rows.
        large = [(0, rng.randrange(50_000)) for _ in range(9000)]
        return large + [(rng.randrange(1, 4), rng.randrange(20)) for _ in range(200)]

    rows = batch()
    table, view = built(
        site,
        rows,
        "SELECT k, hll_union(hll_hash(x)) AS h, hll_union_agg(hll_hash(x)) AS n, "
        "percentile_union(percentile_hash(x)) AS p, percentile_approx(x, 0.9) AS p90 "
        "FROM lake.db.t GROUP BY k",
        PAIRS,
    )

    def check(run):
        assert (run.state, run.strategies) == ("SUCCESS", {"delta"}), run.extra
        assert site.sql(f"SELECT k, {as_bytes('h')}, n FROM {view.name} ORDER BY k") == site.sql(
            f"SELECT k, {as_bytes('hll_union(hll_hash(x))')}, hll_union_agg(hll_hash(x)) "
            "FROM lake.db.t GROUP BY k ORDER BY k"
        )
        exact = dict(site.sql("SELECT k, percentile_cont(x, 0.9) FROM lake.db.t GROUP BY k"))
        for k, stored, p90 in site.sql(f"SELECT k, {as_bytes('p')}, p90 FROM {view.name}"):
            ordered = sorted(x for key, x in rows if key == k)
            assert datasketches.kll_doubles_sketch.deserialize(stored).n == len(ordered)
            if k == 0:
                assert_near_rank(ordered, p90, 0.9)
            else:
                assert p90 == exact[k]
        findings = site.sql(f"CHECK MATERIALIZED VIEW {view.name}")
        assert findings[0][0] != "DIFFERENT", findings

    old_files, more = data_paths(table), batch()
    append(table, more)
    rows += more
    with hidden(old_files):
        run = view.refresh()
    check(run)

    gone = range(0, 50_000, 7)
    changes.delete_positions(table, changes.where("x", *gone), append=[(1, 3), (1, 3)])
    rows = [row for row in rows if row[1] not in gone] + [(1, 3), (1, 3)]
    check(view.refresh())


@pytest.mark.long
def test_sketches_keep_within_the_memory_limit(tmp_path):
    def millions(count):
        return (
            "(SELECT x * 10000 + y AS x "
            f"FROM TABLE(generate_series(0, {count * 100 - 1})) AS a(x), "
            "TABLE(generate_series(0, 9999)) AS b(y)) n"
        )

    with Server(tmp_path / "data", memory_limit="400MB") as server:
        [(median,)] = server.sql(f"SELECT percentile_approx(x, 0.5) FROM {millions(60)}")
        assert median == pytest.approx(30e6, abs=60e6 / 1000)
        assert server.sql(
            "SELECT sum(n), count(p) FROM (SELECT hll_union_agg(hll_hash(x)) AS n, "
            f"percentile_approx(x, 0.5) AS p FROM {millions(4)} GROUP BY x DIV 2) g"
        ) == [(4_000_000, 2_000_000)]
        with refused("memory"):
            server.sql(
                f"SELECT sum(p) FROM (SELECT percentile_approx(x, 0.5) AS p FROM {millions(60)} "
                "GROUP BY x % 20000) g"
            )
        assert server.sql("SELECT hll_cardinality(hll_hash(1))") == [(1,)]
        assert server.peak_resident_bytes() < 400 << 20
