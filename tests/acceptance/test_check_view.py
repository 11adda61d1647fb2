"""CHECK MATERIALIZED VIEW passes sound views at their own position, and finds altered rows."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from harness import DAYS, columns, files_of_days, refused, sales_rows

from devkit.lake import append, data_paths, hidden, open_parquet, write_parquet
from devkit.server import Server


def check(view):
    return view.server.sql(f"CHECK MATERIALIZED VIEW {view.name}")


def verdict(view):
    [(status, rows, _)] = check(view)
    return status, rows


def alter(path, column, change):
    """Rewrites a data file in place, with other values in one column."""
    data = open_parquet(path).read()
    index = data.schema.get_field_index(column)
    values = pa.array(change(data[column].to_pylist()), data.schema.field(index).type)
    write_parquet(data.set_column(index, data.schema.field(index), values), path)


@pytest.mark.uncached
def test_each_partition_is_checked_at_its_own_position(site):
    table = site.sales()
    view = site.daily_totals()
    assert check(view)[1] == ("NOT CHECKED", None, "The whole view: never built")

    view.refresh(f"PARTITION ('{DAYS[0]}')")
    (status, rows, _), (_, _, skipped) = check(view)
    assert (status, rows) == ("INCOMPLETE", 20)
    assert skipped == "3 partitions (p20260504, p20260503, p20260502): never built"

    view.refresh()
    append(table, sales_rows(shops=30))
    assert verdict(view) == ("OK", 80)
    view.refresh(f"PARTITION ('{DAYS[1]}')")
    table.delete("shop < 5")
    assert verdict(view) == ("OK", 90)

    with hidden(list(site.lake.folder.rglob("*.parquet"))):
        rows = check(view)
    assert rows[0][0] == "INCOMPLETE"
    assert "files of the snapshots last read are gone" in rows[1][2]


@pytest.mark.uncached
@pytest.mark.usefixtures("uncut")
def test_it_finds_an_altered_data_file(site):
    site.sales()
    view = site.daily_totals()
    view.refresh()
    [path] = files_of_days(view.iceberg(), DAYS[:1])
    shop = open_parquet(path).read()["shop"][0]
    alter(path, "total", lambda values: [None, *values[1:]])
    first, *rows = check(view)
    assert first[:2] == ("DIFFERENT", 2)
    assert sorted(rows) == [
        ("EXTRA", 1, f"day = {DAYS[0]}, shop = {shop}, total = NULL, n = 2"),
        ("MISSING", 1, f"day = {DAYS[0]}, shop = {shop}, total = 3, n = 2"),
    ]
    view.refresh("FORCE")
    assert verdict(view) == ("OK", 80)


@pytest.mark.uncached
@pytest.mark.usefixtures("uncut")
def test_copies_are_counted_and_the_list_is_capped(site):
    site.table("t", columns(x=pa.int64()), [(n // 3,) for n in range(900)])
    view = site.view("SELECT x FROM lake.db.t")
    view.refresh()
    [path] = data_paths(view.iceberg())
    alter(path, "x", lambda values: [0] * len(values))
    first, *rows = check(view)
    assert first[:2] == ("DIFFERENT", 2 * 897)
    assert rows == [("EXTRA", 897, "x = 0")] + [("MISSING", 3, f"x = {x}") for x in range(1, 100)]


@pytest.mark.parametrize(
    ("value", "factor", "status"),
    [
        ("sum(x) OVER (PARTITION BY k) / 2", 1 + 1e-15, "OK"),
        ("sum(x) OVER (PARTITION BY k) / 2", 1 + 1e-10, "DIFFERENT"),
        ("x", 1 + 1e-15, "DIFFERENT"),
    ],
)
@pytest.mark.uncached
def test_only_order_dependent_doubles_may_differ_in_their_last_digits(site, value, factor, status):
    rows = [(n % 7, n / 10) for n in range(50)] + [(7, None), (8, float("nan")), (9, float("inf"))]
    site.table("t", columns(k=pa.int64(), x=pa.float64()), rows)
    view = site.view(f"SELECT k % 2 AS odd, {value} AS y FROM lake.db.t")
    view.refresh()
    assert verdict(view) == ("OK", 53)
    for path in data_paths(view.iceberg()):
        alter(path, "y", lambda values: [y and y * factor for y in values])
    assert check(view)[0][0] == status


@pytest.mark.parametrize("mode", ["INCREMENTAL", "FULL"])
def test_ties_nested_values_and_the_clock_raise_no_alarm(site, mode):
    table = site.sales()
    queries = [
        "SELECT day, shop FROM lake.db.sales "
        "QUALIFY row_number() OVER (PARTITION BY day ORDER BY amount) = 1",
        "SELECT shop, [amount] AS a, day FROM lake.db.sales LIMIT 7",
        "SELECT day, any_value(shop) AS s, now(6) AS t FROM lake.db.sales GROUP BY day",
    ]
    for view in [site.view(query, refresh_mode=mode) for query in queries]:
        view.refresh()
        append(table, sales_rows(shops=3)[::-1])
        view.refresh()
        assert verdict(view) == ("OK", len(view.rows()))


def test_what_cannot_be_checked_is_named(site):
    site.sales()
    view = site.view("SELECT shop, rand() AS r FROM lake.db.sales")
    view.refresh()
    assert "rand()" in check(view)[1][2]

    site.sql("CREATE VIEW mv.big AS SELECT shop FROM lake.db.sales WHERE amount > 1")
    view = site.view("SELECT * FROM mv.big")
    view.refresh()
    site.sql("ALTER VIEW mv.big AS SELECT shop FROM lake.db.sales")
    assert "to be rebuilt" in check(view)[1][2]
    with refused("logical view, not a materialized view"):
        site.sql("CHECK MATERIALIZED VIEW mv.big")


def test_it_works_while_refreshes_and_upkeep_go_on(site):
    site.sql("CREATE TABLE mv.t (k INT, x INT)")
    site.sql("INSERT INTO mv.t VALUES (1, 1), (2, 2)")
    view = site.view("SELECT k, sum(x) AS total FROM mv.t GROUP BY k")
    view.refresh()

    def check_apart():
        with site.server.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"CHECK MATERIALIZED VIEW {view.name}")
            return cursor.fetchall()

    site.server.arm("check.pinned", "pause")
    with ThreadPoolExecutor() as pool:
        result = pool.submit(check_apart)
        try:
            site.server.wait_reached("check.pinned")
            site.sql("INSERT OVERWRITE mv.t VALUES (3, 3)")
            view.refresh("FORCE")
            for name in ("mv.t", view.name):
                site.sql(f"ALTER TABLE {name} EXECUTE expire_snapshots(now(6), 1)")
                site.sql(f"ALTER TABLE {name} EXECUTE remove_orphan_files()")
        finally:
            site.server.disarm("check.pinned")
        assert [row[:2] for row in result.result()] == [("OK", 2)]


@pytest.mark.long
def test_a_view_larger_than_memory(tmp_path):
    rows, limit = 6_000_000, 400 * 2**20
    with Server(tmp_path / "data", memory_limit=str(limit)) as server:
        server.sql("CREATE DATABASE d")
        server.sql("CREATE TABLE d.t (k STRING, x BIGINT)")
        for start in range(0, rows, 500_000):
            server.sql(
                "INSERT INTO d.t SELECT md5(CAST(generate_series AS STRING)), generate_series "
                f"FROM TABLE(generate_series({start + 1}, {start + 500_000}))"
            )
        server.sql(
            "CREATE MATERIALIZED VIEW d.v REFRESH DEFERRED MANUAL "
            "AS SELECT k, sum(x) AS total FROM d.t GROUP BY k"
        )
        server.sql("REFRESH MATERIALIZED VIEW d.v WITH SYNC MODE")
        assert [row[:2] for row in server.sql("CHECK MATERIALIZED VIEW d.v")] == [("OK", rows)]
        assert server.peak_resident_bytes() <= limit
