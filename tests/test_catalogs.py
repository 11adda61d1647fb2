"""Catalogs, databases, global settings and system tables, against lakes that PyIceberg wrote."""

import datetime
import sqlite3
from contextlib import closing

import pyarrow as pa
import pymysql
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from devkit.server import Server, wait_until

VIEW = """CREATE MATERIALIZED VIEW {name} REFRESH {refresh}
          AS SELECT shop, sum(amount) AS total FROM lake.sales.orders GROUP BY shop"""


def orders(*amounts):
    return pa.table({"shop": ["a"] * len(amounts), "amount": list(amounts)})


@pytest.fixture
def lake_file(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake" / "catalog.db"


@pytest.fixture
def lake(lake_file):
    lake = SqlCatalog("lake", uri=f"sqlite:///{lake_file}", warehouse=f"file://{lake_file.parent}")
    lake.create_namespace("sales")
    lake.create_table("sales.orders", orders(1).schema).append(orders(1, 2))
    return lake


def attach(server, file, name="lake", more=""):
    server.sql(
        f"""CREATE EXTERNAL CATALOG {name} PROPERTIES ("type" = "iceberg",
            "iceberg.catalog.type" = "jdbc", "iceberg.catalog.uri" = "jdbc:sqlite:{file}" {more})"""
    )


def failure(server, sql):
    with pytest.raises(pymysql.MySQLError) as caught:
        server.sql(sql)
    return caught.value.args


def edit(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


@pytest.fixture
def attached(server, lake, lake_file):
    attach(server, lake_file)
    return server


def test_browsing(attached, lake):
    lake.create_namespace("empty")
    lake.create_namespace(("sales", "old"))
    schema = pa.schema(
        [
            pa.field("id", pa.int32(), nullable=False),
            ("price", pa.decimal128(9, 2)),
            ("tags", pa.list_(pa.string())),
        ]
    )
    lake.create_table(("sales", "old", "items"), schema)

    assert [row[:2] for row in attached.sql("SHOW CATALOGS")] == [
        ("default_catalog", "Internal"),
        ("lake", "Iceberg"),
    ]
    attached.sql("SET CATALOG lake")
    assert attached.sql("SHOW DATABASES") == [
        ("empty",),
        ("information_schema",),
        ("sales",),
        ("sales.old",),
    ]
    assert attached.dicts("SHOW TABLES FROM sales") == [{"Tables_in_sales": "orders"}]
    attached.sql("USE `sales.old`")
    assert [row[:3] for row in attached.sql("DESC items")] == [
        ("id", "int", "NO"),
        ("price", "decimal(9,2)", "YES"),
        ("tags", "array<varchar>", "YES"),
    ]
    assert attached.sql(
        """SELECT table_schema, data_type, numeric_precision, numeric_scale
           FROM information_schema.columns WHERE column_name = 'price'"""
    ) == [("sales.old", "decimal", 9, 2)]
    assert attached.sql(
        """SELECT table_name FROM information_schema.tables
           WHERE table_type = 'BASE TABLE' ORDER BY 1"""
    ) == [("items",), ("orders",)]
    with closing(attached.connect(database="lake.sales")) as connection:
        assert connection.cursor().execute("SELECT * FROM orders") == 2


def test_every_statement_sees_the_latest_commit(attached, lake):
    total = "SELECT sum(amount) FROM lake.sales.orders"
    assert attached.sql(total) == [(3,)]
    lake.load_table("sales.orders").append(orders(10))
    assert attached.sql(total) == [(13,)]
    lake.drop_table("sales.orders")
    assert failure(attached, total)[0] == 5502


def test_unknown_names(attached):
    for name, code, nearest in [
        ("lak.sales.orders", 5501, "lake"),
        ("lake.sale.orders", 5501, "sales"),
        ("lake.sales.order1", 5502, "orders"),
    ]:
        number, message = failure(attached, f"SELECT * FROM {name}")
        assert number == code
        assert f"Did you mean '{nearest}'?" in message


def test_the_name_inside_the_file(server, lake, lake_file):
    attach(server, lake_file, "other")
    assert "only 'lake'" in failure(server, "SHOW DATABASES FROM other")[1]
    attach(server, lake_file, "alias", ', "iceberg.catalog.jdbc.catalog-name" = "lake"')
    assert server.sql("SELECT count(*) FROM alias.sales.orders") == [(2,)]


def test_both_layouts(attached, lake_file):
    with closing(sqlite3.connect(lake_file)) as connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(iceberg_tables)")]
    if "iceberg_type" in columns:
        edit(lake_file, "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    assert attached.sql("SELECT count(*) FROM lake.sales.orders") == [(2,)]

    edit(
        lake_file,
        """ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5);
           INSERT INTO iceberg_tables VALUES ('lake', 'sales', 'v', 'v.json', NULL, 'VIEW')""",
    )
    assert attached.sql("SHOW TABLES FROM lake.sales") == [("orders",)]
    assert attached.sql("SELECT count(*) FROM lake.sales.orders") == [(2,)]
    assert "is an Iceberg view" in failure(attached, "SELECT * FROM lake.sales.v")[1]


def test_a_missing_or_wrong_file_is_named_and_never_created(server, lake_file):
    attach(server, lake_file)
    assert f"{lake_file}: No such file" in failure(server, "SHOW DATABASES FROM lake")[1]
    assert not lake_file.exists()
    lake_file.write_text("This is not SQLite. " * 100)
    assert f"{lake_file}: file is not a database" in failure(server, "USE lake.sales")[1]
    lake_file.unlink()
    edit(lake_file, "CREATE TABLE other (x)")
    assert "not an Iceberg catalog" in failure(server, "USE lake.sales")[1]


def test_show_create_hides_secrets_and_pastes_back(server, lake, lake_file):
    attach(server, lake_file, more=', "iceberg.catalog.jdbc.password" = "swordfish"')
    [(name, text)] = server.sql("SHOW CREATE CATALOG lake")
    assert name == "lake"
    assert "swordfish" not in text
    server.sql("DROP CATALOG lake")
    server.sql(text)
    assert server.sql("SHOW CREATE CATALOG lake") == [(name, text)]


def test_definitions_and_global_settings_outlive_a_crash(attached, lake_file):
    attach(attached, lake_file, "gone")
    for sql in [
        "DROP CATALOG gone",
        "CREATE DATABASE kept",
        "CREATE DATABASE gone",
        "DROP DATABASE gone",
        "SET GLOBAL time_zone = '+08:00'",
        "SET query_timeout = 5",
    ]:
        attached.sql(sql)
    attached.kill()
    attached.start()
    assert [row[0] for row in attached.sql("SHOW CATALOGS")] == ["default_catalog", "lake"]
    assert attached.sql("SHOW DATABASES") == [("information_schema",), ("kept",)]
    assert attached.sql("SELECT @@time_zone, @@query_timeout") == [("+08:00", 0)]
    assert attached.sql("SELECT count(*) FROM lake.sales.orders") == [(2,)]


def test_a_start_removes_only_its_own_spill_files(tmp_path):
    spill = tmp_path / "spill"
    options = {"extra_args": ("--spill-dir", str(spill))}
    with Server(tmp_path / "one", **options) as one:
        [own] = spill.iterdir()
        with Server(tmp_path / "two", **options):
            [other] = set(spill.iterdir()) - {own}
            for folder in (spill, own, other):
                (folder / "file").touch()
            with pytest.raises(RuntimeError, match=str(one.pid)):
                Server(tmp_path / "one", **options).start()
            assert (own / "file").exists()
            one.kill()
            one.start()
            assert set(spill.rglob("file")) == {spill / "file", other / "file"}


def test_system_tables_describe_a_view_and_its_runs(attached):
    attached.sql("CREATE DATABASE db")
    attached.sql(VIEW.format(name="db.totals", refresh="DEFERRED MANUAL"))
    [view] = attached.dicts("SHOW MATERIALIZED VIEWS FROM db WHERE NAME = 'totals'")
    assert view["task_name"] == f"mv-{view['id']}"
    assert (view["rows"], view["last_refresh_state"]) == (0, None)

    for _ in range(2):
        attached.sql("REFRESH MATERIALIZED VIEW db.totals WITH SYNC MODE")
    attached.restart()

    runs_sql = "SELECT * FROM information_schema.task_runs ORDER BY state"
    runs = attached.dicts(runs_sql)
    assert [(run["STATE"], run["PROGRESS"], run["TASK_NAME"], run["DATABASE"]) for run in runs] == [
        ("SKIPPED", "100%", view["task_name"], "db"),
        ("SUCCESS", "100%", view["task_name"], "db"),
    ]
    attached.sql("SET time_zone = '+08:00'")
    shift = attached.dicts(runs_sql)[0]["FINISH_TIME"] - runs[0]["FINISH_TIME"]
    assert shift == datetime.timedelta(hours=8)

    assert attached.sql(
        """SELECT t.table_type, v.table_rows, v.last_refresh_state, v.partition_type, k.schedule
           FROM information_schema.tables t
           JOIN information_schema.materialized_views v USING (table_schema, table_name)
           JOIN information_schema.tasks k ON k.task_name = v.task_name"""
    ) == [("VIEW", 1, "SKIPPED", "UNPARTITIONED", "MANUAL")]
    assert [row[:2] for row in attached.sql("DESC db.totals")] == [
        ("shop", "varchar"),
        ("total", "bigint"),
    ]


def test_a_schedule_outlives_a_restart(attached, lake):
    attached.sql("CREATE DATABASE db")
    attached.sql(VIEW.format(name="db.totals", refresh="DEFERRED ASYNC EVERY (INTERVAL 1 SECOND)"))
    attached.stop()
    lake.load_table("sales.orders").append(orders(10))
    attached.start()
    wait_until(lambda: attached.sql("SELECT total FROM db.totals") == [(13,)], "a scheduled run")


def test_dropping_a_database_ends_its_views_runs_and_files(attached):
    attached.sql("CREATE DATABASE db")
    attached.arm("refresh.before_commit", "pause")
    attached.sql(VIEW.format(name="db.totals", refresh="MANUAL"))
    attached.wait_reached("refresh.before_commit")
    attached.sql("DROP DATABASE db")
    assert attached.sql("SELECT state FROM information_schema.task_runs") == [("FAILED",)]
    assert attached.sql("SELECT * FROM information_schema.tasks") == []
    assert list((attached.data_dir / "warehouse").iterdir()) == []
