"""Statements that write rows, as many units on Ray. DuckDB and Python give the right answers."""

import random
import re
from collections import Counter
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from harness import refused

from devkit.lake import append, to_arrow, write_parquet
from devkit.oracle import assert_same_rows
from tests.differential.cases import SEEDS_PER_HISTORY, by_history, draw_cases
from tests.differential.runner import plain
from tests.differential.sources import NativeSources

COPIED = "Join by copying one side to each unit"
EXCHANGED = "Join by exchanging both sides"
BY_KEY = "Exchange rows by key"
ONE_UNIT = "Left to one unit"

FACTS = pa.schema(
    {
        "id": pa.int32(),
        "k": pa.int32(),
        "g": pa.string(),
        "x": pa.int64(),
        "f": pa.float64(),
        "m": pa.decimal128(9, 2),
    }.items()
)
OTHERS = pa.schema({"id": pa.int32(), "k": pa.int64(), "y": pa.int32()}.items())


def draw_facts():
    """Most rows have the key 7, and some have none."""
    rng = random.Random(1)
    return [
        (
            n,
            rng.choices([7, None, rng.randrange(60)], [14, 1, 5])[0],
            rng.choice(["a", "b", "c", None]),
            rng.choice([None, *range(-20, 50)]),
            rng.choice([0.0, -0.0, 1.5, -2.25, None]),
            Decimal(rng.randrange(10_000)) / 100,
        )
        for n in range(600)
    ]


class Writes:
    """A server that spreads everything, and the lake tables `facts`, `others` and `few`."""

    def __init__(self, site):
        self.site, self.sql, self.server = site, site.sql, site.server
        self.facts = draw_facts()
        table = site.table("facts", FACTS, self.facts[:250])
        append(table, self.facts[250:])
        keys = [*range(30, 400), 7, 7, 31, None, None]
        self.others = [(n, k, n % 9) for n, k in enumerate(keys)]
        site.table("others", OTHERS, self.others)
        site.table("few", OTHERS, [(1, 7, 1), (2, 31, 2), (3, None, 3), (4, 999, 4)])
        self.sql("USE mv")
        self.sql("SET enable_profile = true")
        self._tables = 0

    def run(self, statement):
        """Gives the statement's profile."""
        self.sql(in_lake(statement))
        [(query_id,)] = self.sql("SELECT last_query_id()")
        profile = self.server.request("GET", f"/api/profile?query_id={query_id}").text
        assert "Spread over Ray" in profile, profile
        return profile

    def written(self, query):
        """The rows that CREATE TABLE AS writes, and its profile."""
        self._tables += 1
        profile = self.run(f"CREATE TABLE t{self._tables} AS {query}")
        return self.sql(f"SELECT * FROM t{self._tables}"), profile

    def check(self, query, *steps, oracle=None):
        rows, profile = self.written(query)
        expected = self.site.expected(in_lake(oracle or query))
        assert_same_rows(rows, expected, query)
        for step in steps:
            assert step in profile, f"{query}\n{profile}"
        if not any(step.startswith(ONE_UNIT) for step in steps):
            assert ONE_UNIT not in profile, f"{query}\n{profile}"


def in_lake(statement):
    return re.sub(r"\b(facts|others|few)\b", r"lake.db.\1", statement)


@pytest.fixture
def writes(ray_site):
    return Writes(ray_site)


def test_joins_of_every_kind_with_hot_and_null_keys(writes):
    pairs = "SELECT a.id, a.k, b.id AS other FROM"
    for kind in ("INNER", "LEFT"):
        writes.check(f"{pairs} facts a {kind} JOIN others b ON a.k = b.k", EXCHANGED, "hot keys")
    writes.check(
        f"{pairs} others a JOIN facts b ON a.k <=> b.k",
        EXCHANGED,
        "hot keys",
        oracle=f"{pairs} others a JOIN facts b ON a.k IS NOT DISTINCT FROM b.k",
    )
    writes.check(f"{pairs} facts a FULL JOIN others b ON a.k = b.k AND a.x > b.y", EXCHANGED)
    writes.check(f"{pairs} facts a LEFT JOIN few b ON a.k = b.k", COPIED)
    writes.check(f"{pairs} facts a RIGHT JOIN few b ON a.k = b.k", COPIED)
    writes.check(f"{pairs} few a LEFT JOIN facts b ON a.k > b.id * 2", COPIED)
    writes.check(f"{pairs} facts a FULL JOIN few b ON a.id < b.y", f"{ONE_UNIT}: a full join")
    writes.check(f"{pairs} facts a JOIN others b ON a.f = b.y - 1 AND a.id % 50 = b.id % 50")
    writes.check(
        "SELECT a.id, c.y FROM facts a, few c, others b WHERE a.k = b.k AND b.y = c.y", EXCHANGED
    )


def test_subqueries_keep_the_rules_for_null(writes):
    ids = "SELECT id FROM facts a WHERE"
    writes.check(f"{ids} k NOT IN (SELECT k FROM others)")
    writes.check(f"{ids} k NOT IN (SELECT k FROM others WHERE k > 7)", EXCHANGED)
    writes.check(f"{ids} k NOT IN (SELECT k FROM others WHERE y > 100)")
    writes.check(f"{ids} NOT EXISTS (SELECT 1 FROM others b WHERE b.k = a.k AND b.y < a.x)")
    writes.check(f"{ids} x > (SELECT avg(x) FROM facts b WHERE b.g = a.g)")
    writes.check("SELECT id, k IN (SELECT k FROM few) AS found FROM facts")


def test_aggregates_merge_their_parts(writes):
    calls = (
        "count(*) AS n, count(x) AS xs, sum(x) AS sx, sum(m) AS sm, sum(f) AS sf, avg(x) AS ax, "
        "min(g) AS lo, max(m) AS hi, var_samp(x) AS v, corr(x, id) AS r, max_by(g, id) AS latest, "
        "sum(x) FILTER (WHERE id < 9) AS early"
    )
    theirs = calls.replace("max_by", "arg_max_null")
    for rest in ("FROM facts GROUP BY f", "FROM facts", "FROM facts WHERE id % 700 = 650"):
        writes.check(f"SELECT {calls} {rest}", oracle=f"SELECT {theirs} {rest}")
    writes.check("SELECT count(DISTINCT k) AS a, sum(DISTINCT x) AS b, max(id) AS c FROM facts")
    writes.check("SELECT g, median(x) AS middle FROM facts GROUP BY g", BY_KEY)
    writes.check("SELECT median(x) AS middle FROM facts", f"{ONE_UNIT}: median()")
    writes.check(
        "SELECT g, bitmap_union_count(to_bitmap(k)) AS n FROM facts GROUP BY g",
        BY_KEY,
        oracle="SELECT g, count(DISTINCT k) FROM facts GROUP BY g",
    )


def test_a_sum_overflows_only_if_the_whole_does(writes):
    large = 2**63 - 1
    signed = f"CASE WHEN id < 300 THEN {large} ELSE -{large} END"
    assert writes.written(f"SELECT sum({signed}) AS total FROM facts")[0] == [(0,)]
    with refused("overflow"):
        writes.written(f"SELECT sum({signed}) AS total FROM facts WHERE id IN (0, 299)")


def test_windows_limits_and_set_operations(writes):
    writes.check(
        "SELECT id, sum(x) OVER (PARTITION BY g ORDER BY id) AS s, "
        "lag(id) OVER (PARTITION BY k ORDER BY id) AS before FROM facts",
        BY_KEY,
    )
    writes.check("SELECT id, g FROM facts QUALIFY rank() OVER (PARTITION BY g ORDER BY x) <= 9")
    writes.check("SELECT id, rank() OVER (ORDER BY x) AS r FROM facts", f"{ONE_UNIT}: a window")
    writes.check("SELECT id FROM facts ORDER BY m DESC, id LIMIT 7 OFFSET 5")
    writes.check("SELECT k FROM facts EXCEPT ALL SELECT k FROM others", BY_KEY)
    writes.check("SELECT k FROM facts UNION SELECT k FROM few UNION SELECT -1", BY_KEY)


def test_values_of_every_type_cross_an_exchange(writes):
    writes.run(
        "CREATE TABLE odd AS SELECT id, k, CAST(x AS LARGEINT) * 1000000000000000000000 AS big, "
        "[k, x] AS list, map('b', x, 'a', k) AS pairs, named_struct('G', g, 'm', m) AS record, "
        "json_object('g', g) AS doc, days_add('2026-01-01', k) AS moment, x > 0 AS flag, "
        "to_bitmap(k) AS members, hll_hash(k) AS sketch FROM facts"
    )
    for query in (
        "SELECT a.big, a.list, a.pairs, a.record, a.doc, b.moment, bitmap_count(b.members) AS n "
        "FROM odd a LEFT JOIN odd b ON a.id = b.id + 1 AND a.list = b.list",
        "SELECT flag, sum(big) AS s, avg(big) AS a, hll_union_agg(sketch) AS h, "
        "bitmap_union_count(members) AS b, max_by(record, id) AS r FROM odd GROUP BY ROLLUP (flag)",
        "SELECT pairs, record, NULL AS nothing, count(*) AS n FROM odd GROUP BY 1, 2, 3",
        "SELECT bitmap_union(members) IS NULL AS b, hll_union(sketch) IS NULL AS h, "
        "percentile_approx(k, 0.5) AS p FROM odd WHERE id % 700 = 650",
    ):
        # A SELECT runs as one query on the server.
        assert_same_rows(writes.written(query)[0], writes.sql(query), query)


def test_a_random_value_is_drawn_once(writes):
    drawn = "(SELECT id, uuid() AS u FROM few)"
    rows, _ = writes.written(f"SELECT DISTINCT b.id, u FROM facts a, {drawn} b")
    assert sorted(row[0] for row in rows) == [1, 2, 3, 4]

    coin = "(SELECT id, id + 0 AS same FROM facts WHERE rand() < 0.5)"
    [counts], _ = writes.written(
        f"SELECT count(DISTINCT id) AS a, count(DISTINCT same) AS b, count(*) AS c FROM {coin} t"
    )
    assert len(set(counts)) == 1

    rows, _ = writes.written(
        "SELECT floor(rand() * 5) AS r, count(*) AS n, median(id) AS m FROM facts GROUP BY 1"
    )
    assert len(rows) == 5 and sum(row[1] for row in rows) == 600

    rows, profile = writes.written(
        "SELECT id FROM facts WHERE k NOT IN (SELECT id FROM few WHERE rand() < 2)"
    )
    assert sorted(rows) == [(n,) for n, k, *_ in writes.facts if k not in (None, 1, 2, 3, 4)]
    assert f"{ONE_UNIT}: a subquery with a random value" in profile


def test_the_last_row_of_a_key_wins_and_ids_follow_the_order(writes):
    writes.sql("CREATE TABLE last (g INT, id INT) PRIMARY KEY (g)")
    writes.run("INSERT INTO last SELECT id % 3, id FROM facts ORDER BY id DESC")
    assert_same_rows(writes.sql("SELECT * FROM last"), [(0, 0), (1, 1), (2, 2)])
    writes.run(
        "INSERT INTO last SELECT 0, 5 UNION ALL SELECT id % 3, 6 FROM facts UNION ALL SELECT 1, 7"
    )
    assert_same_rows(writes.sql("SELECT * FROM last"), [(0, 6), (1, 7), (2, 6)])

    writes.sql("CREATE TABLE numbered (n BIGINT AUTO_INCREMENT, id INT)")
    writes.run("INSERT INTO numbered (id) SELECT id FROM facts ORDER BY id")
    assert_same_rows(writes.sql("SELECT * FROM numbered"), [(n + 1, n) for n in range(600)])


@pytest.mark.parametrize("key", ["", "PRIMARY KEY (id)"], ids=["keyless", "keyed"])
def test_update_delete_and_merge(writes, key):
    model = duckdb.connect()
    model.execute("CREATE TABLE t (id INT, k INT, g STRING, x BIGINT)")
    model.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [row[:4] for row in writes.facts])
    model.execute("CREATE TABLE others (id INT, k BIGINT, y INT)")
    model.executemany("INSERT INTO others VALUES (?, ?, ?)", writes.others)
    writes.sql(f"CREATE TABLE t (id INT, k INT, g STRING, x BIGINT) {key}")
    writes.run("INSERT INTO t SELECT id, k, g, x FROM facts")

    merge = (
        "MERGE INTO t USING (SELECT id * 2 AS id, y FROM others) s ON t.id = s.id "
        "WHEN MATCHED AND y = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET x = y "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, y, 'new', NULL) "
        "WHEN NOT MATCHED BY SOURCE AND t.id % 7 = 0 THEN UPDATE SET g = 'old'"
    )
    for statement in (
        "UPDATE t SET x = x + 1 WHERE id >= 450",
        "UPDATE t SET x = o.k * 2 FROM others o WHERE t.k = o.k",  # Some rows match twice.
        merge,
        "DELETE FROM t WHERE id % 5 = 1",
        "DELETE FROM t WHERE k NOT IN (SELECT k FROM others WHERE k < 50)",
    ):
        assert ONE_UNIT not in writes.run(statement), statement
        model.execute(statement)
        assert_same_rows(writes.sql("SELECT * FROM t"), model.sql("FROM t").fetchall(), statement)

    with refused("more than one row of the source"):
        writes.run("MERGE INTO t USING others o ON t.k = o.k WHEN MATCHED THEN DELETE")


def test_overwrite_on_s3_replaces_the_partitions_that_get_rows(ray_s3_site):
    writes = Writes(ray_s3_site)
    writes.sql("CREATE TABLE t (g STRING, id INT, y INT) PRIMARY KEY (g, id) PARTITION BY (g)")
    writes.sql("INSERT INTO t VALUES ('a', -1, 0), ('z', -1, 0)")
    query = (
        "SELECT g, a.id, max(y) FROM facts a JOIN others b ON a.k = b.k WHERE g > '' GROUP BY 1, 2"
    )
    assert EXCHANGED in writes.run(f"INSERT OVERWRITE t {query}")
    expected = [*ray_s3_site.expected(in_lake(query)), ("z", -1, 0)]
    assert_same_rows(writes.sql("SELECT * FROM t"), expected)


def test_rows_meet_by_partition_so_that_files_are_few(writes):
    writes.sql("CREATE TABLE t (p INT, id INT, x TINYINT NOT NULL) PARTITION BY (p)")
    profile = writes.run(
        "INSERT INTO t PROPERTIES ('max_filter_ratio' = '0.5') SELECT id % 20, id, x FROM facts"
    )
    assert "Exchange rows by partition" in profile
    good = [(n % 20, n, x) for n, _, _, x, *_ in writes.facts if x is not None]
    assert_same_rows(writes.sql("SELECT * FROM t"), good)
    assert writes.sql("SELECT count(*) FROM `t$files`") == [(20,)]
    assert writes.sql("SELECT FILTERED_ROWS FROM information_schema.loads") == [(600 - len(good),)]


def test_files_are_shared_out_and_each_bad_record_counts_once(writes, tmp_path):
    table = writes.site.table("shape", OTHERS)
    for part in range(4):
        folder = tmp_path / "in" / f"part={part}"
        folder.mkdir(parents=True)
        write_parquet(to_arrow(table, [(n, part, 0) for n in range(50)]), folder / "rows.parquet")
        (folder / "rows.csv").write_text(
            "".join(f"{n}\t{part}\n" for n in range(50)) + "bad\n" * (part == 3)
        )

    def files(form):
        path = f"file://{tmp_path}/in/*/*.{form}"
        return f"FILES('path' = '{path}', 'format' = '{form}', 'columns_from_path' = 'part')"

    rows, profile = writes.written(
        f"SELECT part, k, count(*) AS n FROM {files('parquet')} GROUP BY 1, 2"
    )
    assert_same_rows(rows, [(str(part), part, 50) for part in range(4)])
    assert BY_KEY in profile

    writes.sql("CREATE TABLE t (a INT, b INT, n INT)")
    writes.sql(
        "INSERT INTO t PROPERTIES ('max_filter_ratio' = '0.9') "
        f"SELECT count(DISTINCT $1), count(DISTINCT part), count(*) FROM {files('csv')}"
    )
    [(_, _, warning)] = writes.sql("SHOW WARNINGS")
    assert "Line 51" in warning and "part=3" in warning
    assert writes.sql("SELECT * FROM t") == [(50, 4, 200)]


@pytest.mark.parametrize("skipped", [2, 6, 8])
def test_a_unit_that_runs_out_of_memory_is_halved(writes, skipped):
    writes.server.arm("work.unit", f"out_of_memory {skipped} 1")
    writes.check(
        "SELECT g, count(*) AS n FROM facts a LEFT JOIN others b ON a.k = b.k GROUP BY g",
        "units split",
    )


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(8), id="quick"),
        *(
            pytest.param(seeds, id=f"long-{seeds[0]}", marks=pytest.mark.long)
            for seeds in by_history(range(SEEDS_PER_HISTORY * 25))
        ),
    ],
)
def test_random_queries_write_their_rows(ray_server, seeds):
    sql = ray_server().sql
    sql("CREATE DATABASE d")
    sql("USE d")
    cases = draw_cases(seeds)
    history = max((case.history for case in cases), key=lambda history: len(history.rounds))
    sources = NativeSources(sql, history)
    for commit in history.rounds[0]:
        sources.commit(commit)
    for case in cases:
        statements = [
            re.sub(r"(?s)^CREATE MATERIALIZED VIEW (\w+) .*? AS\n", r"CREATE TABLE \1 AS ", text)
            for text in case.query.definitions(case.view)[0]
        ]
        for statement in statements:
            sql(statement)
        rows = Counter(tuple(map(plain, row)) for row in sql(f"SELECT * FROM {case.view}"))
        assert rows == case.answers[0], f"Seed {case.seed}: {statements}"
