"""The statements on a view that lives in an external catalog, and its commits."""

import pyarrow as pa
import pytest
from harness import DAILY_TOTALS, DAYS, PAIRS, Site, columns, is_killed, refused, sales_rows
from lake_view_harness import STATE, LakeView, files_in, files_needed, maintain, rebuilt
from pyiceberg.types import LongType
from rest_site import COMMIT

from devkit import changes, faults
from devkit.lake import Lake, append, live_files
from devkit.oracle import assert_same_rows
from devkit.server import Server, wait_until

TOTALS = "SELECT k, sum(x) AS total FROM lake.db.t GROUP BY k"
WITH_SIDE_TABLE = TOTALS + " HAVING sum(x) > 1"


@pytest.fixture
def site(server, tmp_path):
    return Site(server, Lake(tmp_path / "lake"))


def built(site, query=TOTALS, **options):
    table = site.table("t", PAIRS, [(1, 1), (2, 2), (3, 3)])
    view = LakeView(site, "v", query, **options)
    view.refresh_and_check("recompute")
    return table, view


def test_only_freshet_hides_the_state_and_knows_the_table_for_a_view(site):
    table, view = built(site)
    append(table, [(1, 10), (4, 4)])
    view.refresh_and_check("delta")

    names = view.iceberg().schema().column_names
    assert names[:2] == ["k", "total"] and len(names) > 2
    assert all(name.startswith(STATE) for name in names[2:])
    assert [row[0] for row in site.sql("DESC lake.db.v")] == ["k", "total"]
    first = view.iceberg().snapshots()[0].snapshot_id
    old_rows = site.sql(f"SELECT * FROM lake.db.v VERSION AS OF {first}")
    assert_same_rows(old_rows, [(1, 1), (2, 2), (3, 3)])
    assert site.sql("SHOW FULL TABLES FROM lake.db") == [("t", "BASE TABLE"), ("v", "VIEW")]
    [shown] = site.server.dicts("SHOW MATERIALIZED VIEWS FROM lake.db")
    assert (shown["name"], shown["rows"]) == ("v", 4)
    assert {(run.columns["CATALOG"], run.columns["DATABASE"]) for run in view.runs()} == {
        ("lake", "db")
    }
    assert site.sql("CHECK MATERIALIZED VIEW lake.db.v")[0][:2] == ("OK", 4)

    site.sql("CREATE DATABASE db")
    assert site.sql("SHOW MATERIALIZED VIEWS FROM db") == []
    site.sql("DROP DATABASE db")
    [(_, statement)] = site.sql("SHOW CREATE TABLE lake.db.v")
    site.sql("DROP MATERIALIZED VIEW lake.db.v")
    site.sql("USE lake.db")
    site.sql(statement)
    view.refresh_and_check("recompute")


def test_what_does_not_suit_a_lake_view_is_refused(site):
    _, view = built(site)
    LakeView(site, "w", TOTALS)
    native = site.view(TOTALS)
    for statement, error in {
        "INSERT INTO lake.db.v VALUES (1, 1)": "which is a materialized view",
        "DELETE FROM lake.db.v WHERE k = 1": "which is a materialized view",
        "TRUNCATE TABLE lake.db.v": "Only a refresh changes it",
        "ALTER TABLE lake.db.v ADD COLUMN y INT": "Only a refresh changes it",
        "ALTER TABLE lake.db.v RENAME u": "Use ALTER MATERIALIZED VIEW",
        "ALTER TABLE lake.db.v EXECUTE remove_orphan_files()": "not supported in an external",
        "DROP TABLE lake.db.v": "Use DROP MATERIALIZED VIEW",
        "DROP MATERIALIZED VIEW lake.db.t": "is a table, not a materialized view",
        "REFRESH MATERIALIZED VIEW lake.db.nope": "Unknown table 'nope'",
        "ALTER MATERIALIZED VIEW lake.db.v SWAP WITH w": "not supported in an external catalog",
        "ALTER MATERIALIZED VIEW lake.db.v RENAME w": "already exists",
        "ALTER MATERIALIZED VIEW lake.db.v RENAME t": "already exists",
        "ALTER MATERIALIZED VIEW lake.db.v RENAME default_catalog.mv.u": "Moving a view",
        f"ALTER MATERIALIZED VIEW {native.name} RENAME `lake.db`.u": "Unknown database",
        "SELECT * FROM `lake.db`.v": "Unknown database",
        f"CREATE MATERIALIZED VIEW `lake.db`.u AS {TOTALS}": "Unknown database",
        f"CREATE MATERIALIZED VIEW lake.nope.u AS {TOTALS}": "Unknown database 'nope'",
        f"CREATE MATERIALIZED VIEW nope.db.u AS {TOTALS}": "Unknown catalog 'nope'",
        f"CREATE MATERIALIZED VIEW lake.db.t AS {TOTALS}": "already exists",
        f"CREATE MATERIALIZED VIEW lake.db.v AS {TOTALS}": "already exists",
    }.items():
        with refused(error):
            site.sql(statement)
    site.sql(f"CREATE MATERIALIZED VIEW IF NOT EXISTS lake.db.v AS {TOTALS}")
    assert len(site.sql("SHOW MATERIALIZED VIEWS")) == 3
    assert view.refresh().state == "SKIPPED"
    view.check()


def test_rename_keeps_the_position_and_drop_takes_all_files(site):
    table, view = built(site, WITH_SIDE_TABLE)
    site.sql("ALTER MATERIALIZED VIEW lake.db.v RENAME u")
    # As after a crash between the two catalogs.
    site.lake.catalog.rename_table("db.u", "db.w")
    site.sql("ALTER MATERIALIZED VIEW lake.db.u RENAME w")
    view.name, view.short_name = "lake.db.w", "w"
    site.server.restart()
    append(table, [(1, 10)])
    view.refresh_and_check("delta")

    stored = view.iceberg()
    site.sql("DROP MATERIALIZED VIEW lake.db.w")
    assert site.lake.catalog.list_tables("db") == [("db", "t")]
    assert files_in(stored) == set()
    wait_until(lambda: not list(site.server.warehouse.rglob("*.json")), "the positions to go")


def test_a_view_outlives_its_catalogs_definition(site):
    table, view = built(site)
    site.sql("DROP CATALOG lake")
    with refused("Unknown catalog 'lake'"):
        view.refresh()
    site.sql(site.lake.create_catalog_sql)
    append(table, [(1, 10)])
    view.refresh_and_check("delta")

    site.sql("DROP CATALOG lake")
    site.sql("DROP MATERIALIZED VIEW lake.db.v")
    assert site.sql("SHOW MATERIALIZED VIEWS") == []
    view.iceberg()


def test_state_of_a_new_layout_gets_new_field_ids(site):
    table = site.table("t", columns(k=pa.int32(), x=pa.int32()), [(1, 1), (2, 2)])
    query = "SELECT a.k, max(a.x) AS top, avg(b.x) AS mean FROM lake.db.t a, lake.db.t b GROUP BY 1"
    view = LakeView(site, "v", query)
    view.refresh_and_check("recompute")
    with table.update_schema() as update:
        update.update_column("x", LongType())
    append(table, [(1, 3 * 2**40)])
    view.refresh_and_check("delta")

    for mode in ("PCT", "INCREMENTAL"):
        site.sql(f'ALTER MATERIALIZED VIEW lake.db.v SET ("refresh_mode" = "{mode}")')
        view.refresh_and_check("recompute")
        maintain(view.iceberg())
        assert view.refresh().state == "SKIPPED"
    append(table, [(3, 2)])
    view.refresh_and_check("delta")
    names = {}
    for schema in view.iceberg().schemas().values():
        assert all(names.setdefault(f.field_id, f.name) == f.name for f in schema.fields)
    assert list(names.values()).count(f"{STATE}check") == 3


@pytest.mark.long
def test_freshets_upkeep_bounds_the_files_in_both_places(site):
    retention = {"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 2}
    table, view = built(site, WITH_SIDE_TABLE, **retention)
    for number in range(20):
        site.sql(f"INSERT INTO lake.db.t VALUES ({number % 5}, 2)")
        assert view.refresh().strategies == {"delta"}
    done = "SELECT DISTINCT ACTION FROM information_schema.upkeep_runs WHERE TABLE_CATALOG = 'lake'"
    assert len(site.sql(done)) == 3
    site.sql("ALTER TABLE lake.db.v EXECUTE rewrite_manifests()")
    site.server.stop()
    stored = view.iceberg()
    assert len(stored.snapshots()) <= 4 and len(live_files(stored)) < 20
    assert files_in(stored) == files_needed(stored)
    assert len(list(site.server.warehouse.rglob("positions/*.json"))) < 10

    site.server.start()
    table.refresh()
    maintain(stored)
    with refused("Refresh it first"):
        append(stored, [(9, 9, *[None] * (len(stored.schema().fields) - 2))])
        site.sql("ALTER TABLE lake.db.v EXECUTE rewrite_manifests()")
    site.sql("ALTER TABLE lake.db.v EXECUTE rewrite_data_files(rewrite_all = true)")
    assert rebuilt(view.refresh_and_check("recompute")) == {"v"}
    site.sql("ALTER TABLE lake.db.v EXECUTE rewrite_data_files(rewrite_all = true)")
    maintain(view.iceberg())
    append(table, [(1, 1)])
    view.refresh_and_check("delta")
    assert (
        site.sql(
            "SELECT * FROM information_schema.upkeep_runs WHERE STATE = 'FAILED' "
            "AND ORIGIN = 'AUTOMATIC'"
        )
        == []
    )


def test_a_crash_or_failure_between_the_two_catalogs_counts_each_change_once(site):
    site.sql("CREATE TABLE mv.t (k INT, x BIGINT) PRIMARY KEY (k)")
    site.sql("INSERT INTO mv.t VALUES (1, 5), (2, 5)")
    site.table("unused", PAIRS)
    query = "SELECT x, count(*) AS n FROM mv.t GROUP BY x HAVING count(*) > 0"
    view = LakeView(site, "v", query)
    view.refresh()
    points = {"lake_view.announced": {"delta"}, "lake_view.committed": set()}
    for number, (point, work_left) in enumerate(2 * list(points.items())):
        site.sql(f"INSERT INTO mv.t VALUES (1, {number})")
        if number < len(points):
            assert is_killed(site.server, view.refresh, point)
        else:
            site.server.arm(point, "disk_full")
            with refused("No space left|disk is full"):
                view.refresh()
            site.server.disarm(point)
        site.sql("ALTER TABLE mv.t EXECUTE rewrite_data_files(rewrite_all = true)")
        site.sql("ALTER TABLE mv.t EXECUTE expire_snapshots('2100-01-01', 1)")
        assert view.refresh().strategies == work_left, point
        assert_same_rows(view.rows(), [(5, 1), (number, 1)])


def test_a_lost_answer_of_the_catalog_is_settled(site):
    table, view = built(site)
    for point in ("external.before_swap", "external.after_swap"):
        append(table, [(1, 10)])
        site.server.arm(point, "io_error 0 1")
        view.refresh_and_check("delta")
        site.server.wait_reached(point)
        site.server.disarm(point)


def test_values_of_every_type_have_the_same_hash_after_anothers_compaction(site):
    site.table("t", PAIRS, [(1, 1), (2, None), (None, 3)])
    view = LakeView(
        site,
        "v",
        "SELECT k, CAST(k AS TINYINT) a, CAST(k AS LARGEINT) b, CAST(k / 3 AS FLOAT) c, k > 1 d, "
        "[k, NULL] e, concat('é', k) g, NULL h, "
        "parse_json('{\"a\": 1}') i, CAST('2026-05-01 01:02:03.456789' AS DATETIME) j, "
        "bitmap_union(to_bitmap(x)) l, avg(x * 0.1) m, sum(CAST(x AS DOUBLE)) n, "
        "count(DISTINCT x) o FROM lake.db.t GROUP BY k",
    )
    view.refresh()
    maintain(view.iceberg())
    site.sql("INSERT INTO lake.db.t VALUES (1, 5)")
    run = view.refresh()
    assert run.strategies == {"delta"} and "kept its rows" in run.extra["reason"]
    assert site.sql("CHECK MATERIALIZED VIEW lake.db.v")[0][:2] == ("OK", 3)
    assert site.sql("SELECT bitmap_count(l) FROM lake.db.v WHERE k = 1") == [(2,)]


@pytest.mark.parametrize(
    ("lost", "reason"), [("state/**/*.parquet", "state is lost"), ("positions/*", "cannot be read")]
)
def test_what_is_lost_from_the_warehouse_is_rebuilt(site, lost, reason):
    table, view = built(site, WITH_SIDE_TABLE)
    for path in site.server.warehouse.glob(f"*/{lost}"):
        path.unlink()
    append(table, [(1, 10)])
    assert reason in view.refresh_and_check("recompute").extra["reason"]


def test_a_crash_in_create_is_made_good_by_the_first_refresh(site):
    site.table("t", PAIRS, [(1, 1)])
    view = LakeView(site, "v", TOTALS)
    site.lake.catalog.drop_table("db.v")
    view.refresh_and_check("recompute")


def test_views_over_a_lake_view_follow_it_and_agree_on_their_source(site):
    sales = site.sales()
    daily = LakeView(site, "daily", DAILY_TOTALS, "day")
    by_shop = "SELECT shop, sum(total) AS total FROM {} GROUP BY shop"
    shops = LakeView(
        site, "shops", by_shop.format(daily.name), oracle=by_shop.format(f"({DAILY_TOTALS})")
    )
    share = (
        "SELECT s.*, d.n FROM {} s JOIN lake.db.sales x USING (shop) JOIN {} d USING (shop, day)"
    )
    top = site.view(
        share.format(shops.name, daily.name),
        oracle=share.format(f"({shops.oracle_query})", f"({DAILY_TOTALS})"),
        refresh_mode="INCREMENTAL",
    )
    top.refresh_and_check("recompute", "CASCADE")

    changes.compact(daily.iceberg())
    append(sales, sales_rows(DAYS[:1], shops=2))
    run = top.refresh_and_check("delta")
    assert "first refreshed lake.db.daily, lake.db.shops, because" in run.extra["reason"]
    shops.check()

    changes.delete_positions(daily.iceberg(), changes.where("shop", 3))
    shops.refresh()
    shops.refresh_and_check("delta", "CASCADE")


def test_a_task_refreshes_views_that_encode_keys_into_bitmaps(site):
    site.sql("CREATE TABLE mv.ids (k STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")
    table = site.table("t", columns(day=pa.int32(), k=pa.string()), [(1, "a"), (1, "b"), (2, "a")])
    seen = LakeView(
        site,
        "seen",
        "SELECT day, bitmap_union(to_bitmap(dict_encode('mv.ids', k))) AS ids FROM lake.db.t "
        "GROUP BY day HAVING count(*) > 0",
        "day",
    )
    total = LakeView(site, "total", "SELECT bitmap_union_count(ids) AS n FROM lake.db.seen")
    refreshes = "; ".join(f"REFRESH MATERIALIZED VIEW {view.name}" for view in (seen, total))
    site.sql(f"CREATE TASK t AS BEGIN {refreshes}; END")
    site.sql("EXECUTE TASK t")
    assert total.rows() == [(2,)]

    maintain(seen.iceberg())
    total.refresh()
    append(table, [(2, "c"), (3, "a")])
    assert seen.refresh().strategies == {"delta"}
    assert total.refresh().strategies == {"delta"}
    changes.delete_positions(table, changes.where("k", "b"))
    append(table, [(3, "d"), (3, "e")])
    site.sql("EXECUTE TASK t")
    counts = site.sql("SELECT day, bitmap_count(ids) FROM lake.db.seen ORDER BY day")
    assert (counts, total.rows()) == ([(1, 1), (2, 2), (3, 3)], [(4,)])
    assert site.sql("CHECK MATERIALIZED VIEW lake.db.seen")[0][0] == "OK"


def test_a_stream_reads_a_lake_view_as_an_external_table(site):
    table, view = built(site)
    site.sql("CREATE STREAM mv.s ON MATERIALIZED VIEW lake.db.v FROM NOW")
    append(table, [(4, 4)])
    view.refresh()
    changes.expire(view.iceberg())
    assert site.sql("SELECT * FROM mv.s") == [(4, 4)]


def test_a_bare_async_view_follows_its_source_and_repairs_itself(site):
    table = site.table("t", PAIRS, [(1, 1), (2, 2)])
    view = LakeView(site, "v", TOTALS, refresh="ASYNC")
    above = site.view("SELECT * FROM lake.db.v", refresh="ASYNC")
    append(table, [(1, 2)])
    wait_until(lambda: sorted(above.rows()) == [(1, 3), (2, 2)], "the change to pass both views")
    changes.delete_positions(view.iceberg(), changes.where("k", 1))
    wait_until(lambda: any(r.state == "SUCCESS" and rebuilt(r) for r in view.runs()), "the repair")
    view.check()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["postgres", "glue", "hive"])
def test_in_each_kind_of_catalog(request, server, kind):
    site = Site(server, request.getfixturevalue(f"{kind}_lake"))
    table, view = built(site)
    maintain(view.iceberg())
    append(table, [(1, 10)])
    view.refresh_and_check("delta")
    site.sql("DROP MATERIALIZED VIEW lake.db.v")
    assert site.lake.catalog.list_tables("db") == [("db", "t")]


@pytest.mark.long
def test_a_process_on_an_empty_disk_goes_on_from_the_lakes_position(
    tmp_path, minio, bucket, postgres, database, s3_lake
):
    options = {
        "extra_args": ["--warehouse", bucket, "--metadata-uri", postgres.uri(database)],
        "environment": minio.environment(),
    }
    with Server(tmp_path / "first", faults=tmp_path / "faults", **options) as first:
        site = Site(first, s3_lake)
        table, view = built(site, WITH_SIDE_TABLE)
        append(table, [(1, 10)])
        first.arm("lake_view.committed", "kill")
        view.start_refresh()
        first.wait()
    with Server(tmp_path / "second", **options) as view.server:
        append(table, [(2, 10)])
        assert view.refresh_and_check("delta").extra["sourceRowsRead"] == 1


def test_in_a_rest_catalog_on_s3_each_change_counts_once(rest):
    site = rest.attach()
    table, view = built(site, WITH_SIDE_TABLE)
    for fault in (faults.UNAVAILABLE_AFTER, faults.RESET_BEFORE, faults.RESET_AFTER):
        append(table, [(1, 10)])
        rule = rest.proxy.inject(fault, COMMIT)
        view.refresh_and_check("delta")
        assert rule.strikes == 1

    maintain(view.iceberg())
    append(table, [(2, 10)])
    view.refresh_and_check("delta")
    changes.delete_positions(view.iceberg(), changes.where("k", 1))
    assert rebuilt(view.refresh_and_check("recompute")) == {"v"}
    site.sql("ALTER TABLE lake.db.v EXECUTE expire_snapshots('2100-01-01', 1)")
    assert len(view.iceberg().snapshots()) == 1
    view.check()
    site.sql("ALTER MATERIALIZED VIEW lake.db.v RENAME w")
    rest.proxy.inject(faults.Fault(status=403), "DELETE .*purgeRequested=true", times=None)
    site.sql("DROP MATERIALIZED VIEW lake.db.w")
    assert site.lake.catalog.list_tables("db") == [("db", "t")]
