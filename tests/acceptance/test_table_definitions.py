"""CREATE, ALTER and DROP of tables, as PyIceberg and materialized views see them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from harness import refused
from pyiceberg.exceptions import NoSuchTableError

from devkit.lake import append, data_paths, read_rows
from devkit.server import wait_until
from devkit.stream_load import Loader

# The columns and clauses of a table, and the Iceberg transforms that lay out its files.
DEFINITIONS = [
    (
        """(id BIGINT AUTO_INCREMENT, `a ``b` CHAR(2) DEFAULT 'x"' COMMENT 'it''s', s STRING,
            at DATETIME DEFAULT CURRENT_TIMESTAMP, u VARCHAR(36) DEFAULT (uuid()), j JSON,
            m MAP<STRING, ARRAY<STRUCT<`Odd Name` TINYINT, big LARGEINT>>>, g INT AS length(s) + 1,
            INDEX i (s) USING BITMAP COMMENT 'kept')
           PRIMARY KEY (id) COMMENT 'all "sorts"' DISTRIBUTED BY HASH(id) BUCKETS 4 ORDER BY (at)
           PROPERTIES ('replication_num' = '1', 'compression' = 'LZ4', 'format-version' = '3')""",
        [],
    ),
    ("(k INT, a INT SUM, b DATE MAX, c STRING REPLACE_IF_NOT_NULL) AGGREGATE KEY (k)", []),
    ("(d DATE, c STRING, v INT) UNIQUE KEY (d, c) PARTITION BY d, c", ["identity", "identity"]),
    ("(t DATETIME, t_month INT) DUPLICATE KEY (t) PARTITION BY date_trunc('month', t)", ["month"]),
    ("(t DATETIME) PARTITION BY time_slice(t, INTERVAL 48 HOUR) DISTRIBUTED BY RANDOM", ["day"]),
    ("(t BIGINT, c INT) PARTITION BY from_unixtime(t, '%Y%m%d'), c", ["identity"]),
    (
        """(d DATE) PARTITION BY RANGE (d) (PARTITION a VALUES LESS THAN ('2026-01-01'),
           START ('2026-02-01') END ('2026-04-01') EVERY (INTERVAL 1 MONTH),
           PARTITION z VALUES [('2027-01-01'), (MAXVALUE)))""",
        ["month"],
    ),
    ("(a INT, b INT) PARTITION BY RANGE (a, b) (PARTITION p VALUES [('1'), ('2', '5')))", []),
    ("(d DATE) PARTITION BY RANGE (d) () PROPERTIES ('partition_ttl' = '3 days')", ["day"]),
    (
        """(a INT, c STRING) PARTITION BY LIST (a, c)
           (PARTITION p VALUES IN (('1', NULL), ('2', 'x')))""",
        ["identity", "identity"],
    ),
]


@pytest.fixture
def sql(site):
    site.sql("CREATE DATABASE db")
    return site.sql


def transforms(table):
    return [str(field.transform) for field in table.spec().fields]


def show_create(sql, name):
    return sql(f"SHOW CREATE TABLE {name}")[0][1]


def test_definitions_survive_show_create_like_and_a_restart(server, sql):
    for i, (definition, _) in enumerate(DEFINITIONS):
        sql(f"CREATE TABLE db.t{i} {definition}")
    shown = [show_create(sql, f"db.t{i}") for i in range(len(DEFINITIONS))]
    server.kill()
    server.start()
    for i, (_, layout) in enumerate(DEFINITIONS):
        assert show_create(sql, f"db.t{i}") == shown[i]
        sql(shown[i].replace(f"`t{i}`", f"db.pasted{i}", 1))
        sql(f"CREATE TABLE db.like{i} LIKE db.t{i}")
        original = server.rest_catalog().load_table(f"db.t{i}")
        assert transforms(original) == layout
        for copy in (f"pasted{i}", f"like{i}"):
            table = server.rest_catalog().load_table(f"db.{copy}")
            assert (table.schema(), table.spec()) == (original.schema(), original.spec())
            assert table.properties == original.properties
    first = server.rest_catalog().load_table("db.t0")
    assert first.schema().identifier_field_names() == {"id"}
    assert first.metadata.format_version == 3


MARCH = date(2026, 3, 1)
# Each clause, whether it rewrites the rows, and the rows after it.
ALTERS = [
    ("ADD COLUMN x INT", False, [(1, MARCH, "10", None), (2, None, "20", None)]),
    ("DROP COLUMN x", False, [(1, MARCH, "10"), (2, None, "20")]),
    ("ADD COLUMN n TINYINT NOT NULL DEFAULT '7'", True, [(1, MARCH, "10", 7), (2, None, "20", 7)]),
    ("MODIFY COLUMN n BIGINT AFTER k", False, [(1, 7, MARCH, "10"), (2, 7, None, "20")]),
    ("MODIFY COLUMN k BIGINT, DROP COLUMN d", False, [(1, 7, "10"), (2, 7, "20")]),
    ("MODIFY COLUMN s DECIMAL(5, 1)", True, [(1, 7, Decimal(10)), (2, 7, Decimal(20))]),
    ("RENAME COLUMN n TO m", False, [(1, 7, Decimal(10)), (2, 7, Decimal(20))]),
    ("DROP COLUMN s, ADD COLUMN g INT AS k + m", True, [(1, 7, 8), (2, 7, 9)]),
    ("MODIFY COLUMN g INT AS k * m", True, [(1, 7, 7), (2, 7, 14)]),
    ("SET ('format-version' = '3', 'compression' = 'snappy')", False, [(1, 7, 7), (2, 7, 14)]),
    ("DROP PARTITION p1", True, [(2, 7, 14)]),
]


@pytest.mark.parametrize("key", ["DUPLICATE KEY (k)", "PRIMARY KEY (k)"])
def test_pyiceberg_reads_what_freshet_does_after_each_alter(server, sql, key):
    sql(f"CREATE TABLE db.t (k INT, d DATE, s VARCHAR(5)) {key} PARTITION BY (k)")
    sql("INSERT INTO db.t VALUES (1, '2026-03-01', '10'), (2, NULL, '20'), (3, NULL, 'gone')")
    sql("DELETE FROM db.t WHERE s = 'gone'")
    table = server.rest_catalog().load_table("db.t")
    for clause, changes_files, rows in ALTERS:
        before = data_paths(table)
        sql(f"ALTER TABLE db.t {clause}")
        table.refresh()
        assert sql("SELECT * FROM db.t ORDER BY k") == rows, clause
        assert sorted(read_rows(table)) == rows, clause
        assert (data_paths(table) != before) == changes_files, clause


def test_a_view_follows_alters_of_its_table(sql):
    query = "SELECT k, sum(v) AS total, max(j -> 'a' IS NULL) AS lacks FROM db.t GROUP BY k"
    sql("CREATE TABLE db.t (k TINYINT, v DECIMAL(9, 2), j JSON)")
    sql("""INSERT INTO db.t VALUES (1, 1.26, '{"a": 1}'), (1, 2.5, '{}'), (2, 4, '{"a": 2}')""")
    sql(f"CREATE MATERIALIZED VIEW mv.v REFRESH DEFERRED MANUAL AS {query}")
    for statement, totals in [
        ("ALTER TABLE db.t COMMENT = 'first build'", ["3.76", "4"]),
        ("ALTER TABLE db.t ADD COLUMN x INT NOT NULL DEFAULT '1'", ["3.76", "4"]),
        ("ALTER TABLE db.t MODIFY COLUMN v DECIMAL(9, 1)", ["3.8", "4"]),
        ("ALTER TABLE db.t MODIFY COLUMN v DECIMAL(8, 1)", ["3.8", "4"]),
        ("ALTER TABLE db.t MODIFY COLUMN k BIGINT", ["3.8", "4"]),
        ("TRUNCATE TABLE db.t", []),
    ]:
        sql(statement)
        sql("REFRESH MATERIALIZED VIEW mv.v WITH SYNC MODE")
        rows = sql("SELECT * FROM mv.v ORDER BY k")
        assert rows == sql(f"{query} ORDER BY k"), statement
        assert [row[1] for row in rows] == [Decimal(total) for total in totals], statement


def test_rows_staged_before_an_alter_commit_only_if_they_still_suit(server, sql):
    sql("CREATE TABLE db.t (a INT)")
    with server.connect() as connection, connection.cursor() as other:
        other.execute("BEGIN")
        other.execute("INSERT INTO db.t VALUES (1)")
        sql("ALTER TABLE db.t ADD COLUMN b INT")
        other.execute("COMMIT")
        other.execute("BEGIN")
        other.execute("INSERT INTO db.t VALUES (2, 2)")
        sql("ALTER TABLE db.t ADD COLUMN c INT DEFAULT '3'")
        with refused("altered"):
            other.execute("COMMIT")
    assert sql("SELECT * FROM db.t") == [(1, None, 3)]


def test_a_prepared_load_holds_off_what_would_lose_it(server, sql):
    sql("CREATE TABLE db.t (a INT)")
    loader = Loader(server, "db")
    for call, body in [("begin", b""), ("load", b"1\n"), ("prepare", b"")]:
        assert loader.call(call, "held", body, table="t")["Status"] == "OK"
    for statement in [
        "ALTER TABLE db.t MODIFY COLUMN a DATE",
        "DROP TABLE db.t",
        "DROP DATABASE db",
    ]:
        with refused("prepared load 'held'"):
            sql(statement)
    sql("ALTER TABLE db.t ADD COLUMN b INT, MODIFY COLUMN a BIGINT")
    assert loader.call("commit", "held")["Status"] == "OK"
    assert sql("SELECT * FROM db.t") == [(1, None)]


@pytest.mark.parametrize(
    "retention",
    [
        "'partition_live_number' = '2'",
        "'partition_ttl' = '15 DAY'",
        "'partition_retention_condition' = 'd >= current_date() - INTERVAL 15 DAY'",
    ],
)
def test_old_partitions_are_retired(sql, retention):
    today = datetime.now(UTC).date()
    days = [today + timedelta(days=n) for n in (-30, -20, -10, -5, 10)]
    sql(f"CREATE TABLE db.t (d DATE) PARTITION BY (d) PROPERTIES ({retention})")
    sql("INSERT INTO db.t VALUES (NULL), " + ", ".join(f"('{day}')" for day in days))
    wait_until(lambda: sql("SELECT count(*) FROM db.t") != [(6,)], "partitions are retired")
    assert sql("SELECT d FROM db.t ORDER BY d") == [(day,) for day in [None, *days[2:]]]


def test_an_external_table_from_creation_to_drop(site, deployment):
    sql, catalog = site.sql, site.lake.catalog
    sql("CREATE DATABASE lake.db")
    sql("""CREATE TABLE lake.db.t (id INT NOT NULL COMMENT 'c', at DATETIME, s VARCHAR(1))
           COMMENT 'events' PARTITION BY day(at), bucket(id, 4) ORDER BY (id DESC)
           PROPERTIES ('compression_codec' = 'gzip', 'team' = 'data')""")
    table = catalog.load_table("db.t")
    assert transforms(table) == ["day", "bucket[4]"]
    assert [(f.source_id, str(f.direction)) for f in table.sort_order().fields] == [(1, "DESC")]
    # Iceberg's REST server adds a property of its own.
    assert {k: v for k, v in table.properties.items() if k != "created-at"} == {
        "comment": "events",
        "team": "data",
        "write.parquet.compression-codec": "gzip",
    }
    sql(show_create(sql, "lake.db.t").replace("`t`", "lake.db.pasted", 1))
    sql("CREATE TABLE lake.db.alike LIKE lake.db.t")
    for copy in map(catalog.load_table, ("db.pasted", "db.alike")):
        assert (copy.schema(), copy.spec()) == (table.schema(), table.spec())
        assert (copy.sort_order(), copy.properties) == (table.sort_order(), table.properties)

    at = datetime(2026, 3, 1, 12)
    append(table, [(1, at, "longer"), (2, at + timedelta(days=1), "b")])
    assert [row[3] for row in sql("SHOW PARTITIONS FROM lake.db.t")] == [1, 1]
    sql("TRUNCATE TABLE lake.db.t PARTITION (at = '2026-03-02')")
    sql("ALTER TABLE lake.db.t ADD COLUMN n INT FIRST, RENAME COLUMN s TO text")
    sql("ALTER TABLE lake.db.t MODIFY COLUMN id BIGINT")
    sql("ALTER TABLE lake.db.t DROP PARTITION COLUMN bucket(id, 4)")
    sql("ALTER TABLE lake.db.t ADD PARTITION COLUMN truncate(text, 2)")
    sql("ALTER TABLE lake.db.t SET ('team' = 'ads')")
    sql("ALTER TABLE lake.db.t RENAME u")
    table = catalog.load_table("db.u")
    assert (transforms(table), table.properties["team"]) == (["day", "truncate[2]"], "ads")
    append(table, [(5, 2**40, at, "c")])
    rows = [(None, 1, at, "longer"), (5, 2**40, at, "c")]
    assert sql("SELECT * FROM lake.db.u ORDER BY id") == rows
    assert set(read_rows(table)) == set(rows)

    sql("CREATE TABLE lake.db.copy PARTITION BY (n) AS SELECT * FROM lake.db.u")
    copy = catalog.load_table("db.copy")
    assert set(read_rows(copy)) == set(rows)
    kept, purged = data_paths(table), data_paths(copy)
    sql("TRUNCATE TABLE lake.db.u")
    assert read_rows(table.refresh()) == []
    with refused("still holds"):
        sql("DROP DATABASE lake.db")
    for name in ("u", "copy FORCE", "pasted", "alike"):
        sql(f"DROP TABLE lake.db.{name}")
    assert all(path.exists() for path in kept)
    assert not any(path.exists() for path in purged)
    sql("DROP DATABASE lake.db")
    assert catalog.list_namespaces() == ([("default",)] if deployment == "hive" else [])


def test_what_only_a_native_table_can_do_is_refused_by_name(site):
    site.sql("CREATE DATABASE lake.db")
    site.sql("CREATE TABLE lake.db.t (a INT, b INT) PARTITION BY (a)")
    for statement, cause in [
        ("CREATE TABLE lake.db.x (a INT) PRIMARY KEY (a)", "PRIMARY KEY"),
        ("CREATE TABLE lake.db.x (a INT DEFAULT '1')", "DEFAULT"),
        ("CREATE TABLE lake.db.x (a BIGINT AUTO_INCREMENT)", "AUTO_INCREMENT"),
        ("CREATE TABLE lake.db.x (a INT, b INT AS a)", "generated"),
        ("CREATE TABLE lake.db.x (a INT) PARTITION BY RANGE (a) ()", "RANGE"),
        ("CREATE TABLE lake.db.x (a INT) PARTITION BY day(a)", "'a' is INT"),
        ("CREATE TABLE lake.db.x (a DATE) PARTITION BY day(a), year(a)", "both"),
        ("CREATE TABLE lake.db.x (a INT) PROPERTIES ('file_format' = 'orc')", "writes Parquet"),
        (
            f"CREATE TABLE lake.db.x (a INT) PROPERTIES ('location' = '{site.lake.folder}')",
            "holds files",
        ),
        ("ALTER TABLE lake.db.t MODIFY COLUMN b STRING", "from INT to VARCHAR"),
        ("ALTER TABLE lake.db.t ADD COLUMN c INT NOT NULL", "NOT NULL"),
        ("ALTER TABLE lake.db.t DROP COLUMN a", "partitioned by it"),
        ("ALTER TABLE lake.db.t SET ('partition_ttl' = '1 DAY')", "partition_ttl"),
        ("ALTER TABLE lake.db.t SWAP WITH x", "SWAP"),
    ]:
        with refused(cause):
            site.sql(statement)
    with pytest.raises(NoSuchTableError):
        site.lake.catalog.load_table("db.x")
