"""Materialized views over native tables and logical views."""

import pytest
from harness import refused

from devkit.oracle import assert_same_rows

TOTALS = "SELECT day, sum(amount) AS total, count(*) AS n FROM n.paid GROUP BY day"
PAID = "SELECT day, a AS amount FROM n.t WHERE a > 0"
MAY_1, MAY_2 = "'2026-05-01'", "'2026-05-02'"


@pytest.fixture
def native(site):
    site.sql("CREATE DATABASE n")
    site.sql("CREATE TABLE n.t (k INT, day DATE, a INT, b INT) PRIMARY KEY (k)")
    site.sql(
        f"INSERT INTO n.t VALUES (1, {MAY_1}, 1, 10), (2, {MAY_1}, 2, 20), (3, {MAY_2}, 0, 30)"
    )
    return site


def refresh(view, *strategies, options=""):
    """Compares the stored rows with the plain query's, which shares no code with a delta."""
    run = view.refresh(options)
    assert_same_rows(view.rows(), view.server.sql(view.oracle_query), view.oracle_query)
    assert (run.state, run.strategies) == ("SUCCESS" if strategies else "SKIPPED", set(strategies))
    return run


@pytest.fixture
def totals(native):
    native.sql(f"CREATE VIEW n.paid AS {PAID}")
    view = native.view(TOTALS, "day", refresh_mode="INCREMENTAL")
    refresh(view, "recompute")
    return view


@pytest.mark.sampled
def test_every_write_is_a_delta(native, totals):
    for statement, expected in [
        (f"INSERT INTO n.t VALUES (2, {MAY_2}, 5, 0), (4, {MAY_2}, 7, 0)", [(1, 1), (12, 2)]),
        ("UPDATE n.t SET a = a + 1 WHERE k > 2", [(1, 1), (14, 3)]),
        ("DELETE FROM n.t WHERE k = 1", [(14, 3)]),
        (f"INSERT OVERWRITE n.t VALUES (9, {MAY_1}, 9, 0)", [(9, 1)]),
        ("TRUNCATE TABLE n.t", []),
    ]:
        native.sql(statement)
        refresh(totals, "delta")
        assert [row[1:] for row in sorted(totals.rows())] == expected


def test_the_same_meaning_causes_no_work(native, totals):
    native.sql("ALTER TABLE n.t ADD COLUMN late INT")
    for query in [
        "select  x.day, /* why */ x.a amount\nfrom n.t as x where (x.a > 0) -- paid",
        "SELECT b, late, a AS amount, now() AS seen, day FROM n.t WHERE a > 0",
        "SELECT day, a AS amount, rank() OVER (ORDER BY b) AS r FROM n.t WHERE a > 0",
        "WITH c AS (SELECT a AS z, day FROM n.t) SELECT day, z AS amount FROM c WHERE z > 0",
    ]:
        native.sql(f"CREATE OR REPLACE VIEW n.paid COMMENT 'new' AS {query}")
        refresh(totals)
        native.sql("UPDATE n.t SET a = a + 1 WHERE k = 1")
        refresh(totals, "delta")
    native.sql(f"CREATE VIEW n.below AS {PAID}")
    native.sql("DROP VIEW n.paid")
    native.sql("CREATE VIEW n.paid AS SELECT * FROM n.below")
    refresh(totals)


def test_a_new_meaning_rebuilds_and_says_why(native, totals):
    native.sql("ALTER TABLE n.t ADD COLUMN late INT DEFAULT '3'")
    native.sql("CREATE TABLE n.u AS SELECT day, 1.5 AS a FROM n.t")
    for query in [
        "SELECT day, a AS amount FROM n.t WHERE a > 1",
        "SELECT day, a AS amount FROM n.t WHERE b > 1",
        "SELECT day, b AS amount FROM n.t WHERE a > 1",
        "SELECT day, late AS amount FROM n.t",
        "SELECT day, a AS amount FROM n.u",
    ]:
        native.sql(f"ALTER VIEW n.paid AS {query}")
        reason = refresh(totals, "recompute").extra["reason"]
        assert "logical view default_catalog.n.paid changed the query's meaning" in reason


def test_a_harmless_change_leaves_a_view_of_the_clock_alone(native):
    native.sql(f"CREATE VIEW n.paid AS {PAID}")
    query = "SELECT * FROM n.paid WHERE day < now(6)"
    view = native.view(query, refresh_mode="INCREMENTAL")
    view.refresh()
    native.sql("ALTER TABLE n.t ADD COLUMN late INT")
    assert view.refresh().strategies == {"delta"}


@pytest.mark.parametrize("mode", ["INCREMENTAL", "PCT"])
def test_columns_in_another_order_disturb_neither_state_nor_ties(native, mode):
    native.sql("CREATE TABLE n.u (k INT, a INT, b INT)")
    rows = ", ".join(f"({n % 8}, {n}, {100 + n})" for n in range(32))
    native.sql(f"INSERT INTO n.u VALUES {rows}")
    sums = ("sum(a) OVER (PARTITION BY k) AS a", "sum(b) OVER (PARTITION BY k) AS b")
    tied = "QUALIFY row_number() OVER (PARTITION BY k ORDER BY k) = 1"
    for query, items in [
        ("SELECT k, {}, {} FROM n.u", sums),
        (f"SELECT * FROM (SELECT k, {{}}, {{}} FROM n.u) u {tied}", ("a + 1 AS a", "b + 1 AS b")),
    ]:
        native.sql(f"CREATE OR REPLACE VIEW n.l AS {query.format(*items)}")
        view = native.view(
            "SELECT k, sum(a) AS a, sum(b) AS b FROM n.l GROUP BY k", refresh_mode=mode
        )
        view.refresh()
        native.sql(f"CREATE OR REPLACE VIEW n.l AS {query.format(*items[::-1])}")
        for statement in ("SELECT 1", "INSERT INTO n.u VALUES (1, 5, 500)"):
            native.sql(statement)
            view.refresh()
            assert native.sql(f"CHECK MATERIALIZED VIEW {view.name}")[0][:2] == ("OK", 8)


def test_meanings_that_look_alike_are_told_apart(native):
    join = "FROM n.t x LEFT JOIN (SELECT k + 1 AS k, 1 AS one FROM n.t) y ON x.k = y.k"
    queries = [
        f"SELECT x.k, one AS v {join}",
        f"SELECT x.k, 1 AS v {join}",
        "SELECT x.k, y.a AS v FROM n.t x JOIN n.t y ON x.k < y.k AND x.a <> y.a",
        "SELECT x.k, x.a AS v FROM n.t x JOIN n.t y ON x.k < y.k AND x.a <> y.a",
        "SELECT k, rank() OVER (ORDER BY k) AS v FROM n.t WHERE k > 1",
        "SELECT * FROM (SELECT k, rank() OVER (ORDER BY k) AS v FROM n.t) s WHERE k > 1",
        "SELECT k, (SELECT max(a) FROM n.t y WHERE y.k < x.k) AS v FROM n.t x",
        "SELECT k, (SELECT max(a) FROM n.t y WHERE x.k < y.k) AS v FROM n.t x",
        "SELECT k, a AS v FROM n.t ORDER BY k LIMIT 1",
        "SELECT k, a AS v FROM n.t ORDER BY k DESC LIMIT 1",
    ]
    native.sql("CREATE VIEW n.v AS SELECT 1 AS k, 1 AS v")
    view = native.view("SELECT * FROM n.v")
    for query in queries:
        native.sql(f"ALTER VIEW n.v AS {query}")
        refresh(view, "recompute")


def test_reordered_aggregates_do_not_mix_up_their_state(native):
    native.sql("CREATE VIEW n.v AS SELECT day, avg(a) AS x, avg(b) AS y FROM n.t GROUP BY day")
    view = native.view("SELECT day, x, y FROM n.v", refresh_mode="INCREMENTAL")
    view.refresh()
    native.sql("ALTER VIEW n.v AS SELECT day, avg(b) AS y, avg(a) AS x FROM n.t GROUP BY day")
    view.refresh()
    native.sql(f"INSERT INTO n.t VALUES (4, {MAY_1}, 6, 60)")
    refresh(view, "delta")


def test_a_logical_view_follows_names_and_so_does_the_view_above(native):
    native.sql("CREATE VIEW n.v AS SELECT k, a - b AS d FROM n.t")
    view = native.view("SELECT * FROM n.v")
    view.refresh()
    native.sql("ALTER TABLE n.t RENAME COLUMN a TO c, RENAME COLUMN b TO a, RENAME COLUMN c TO b")
    assert "columns of default_catalog.n.t" in refresh(view, "recompute").extra["reason"]


def test_a_star_keeps_its_columns(native):
    native.sql("CREATE VIEW n.v AS SELECT k, a FROM n.t")
    view = native.view("SELECT * FROM n.v", oracle="SELECT k, a FROM n.t")
    view.refresh()
    native.sql("ALTER VIEW n.v AS SELECT b, a, k FROM n.t")
    refresh(view)


def test_a_broken_view_resumes_once_the_logical_view_is_mended(native, totals):
    native.sql("ALTER VIEW n.paid AS SELECT day FROM n.t")
    with refused("inactive.*amount"):
        totals.refresh()
    native.sql(f"ALTER VIEW n.paid AS {PAID}")
    refresh(totals)
    native.sql(f"ALTER MATERIALIZED VIEW {totals.name} INACTIVE")
    native.sql(f"ALTER VIEW n.paid AS {PAID}")
    assert totals.info()["IS_ACTIVE"] == "false"


def test_renaming_swapping_and_altering_the_table(native):
    view = native.view("SELECT day, sum(a) AS total FROM n.t GROUP BY day", "day")
    view.refresh()
    native.sql("ALTER TABLE n.t RENAME away")
    with refused("Unknown table"):
        view.refresh()
    native.sql("ALTER TABLE n.away RENAME t")
    native.sql("ALTER TABLE n.t MODIFY COLUMN a BIGINT, DROP COLUMN b")
    native.sql(f"INSERT INTO n.t VALUES (4, {MAY_1}, 5000000000)")
    refresh(view, "delta")
    native.sql("ALTER TABLE n.t MODIFY COLUMN a DOUBLE")
    refresh(view, "recompute")
    native.sql("CREATE TABLE n.u AS SELECT day, a * 2 AS a FROM n.t")
    native.sql("ALTER TABLE n.t SWAP WITH u")
    assert "swapped" in refresh(view, "recompute").extra["reason"]


def test_upkeep_keeps_what_lagging_partitions_need(native, totals):
    native.sql("UPDATE n.t SET a = a + 1 WHERE true")
    totals.refresh(f"PARTITION ({MAY_2})")
    native.sql("ALTER TABLE n.t EXECUTE rewrite_data_files()")
    native.sql(f"INSERT OVERWRITE n.t VALUES (7, {MAY_1}, 7, 0)")
    expire = "ALTER TABLE n.t EXECUTE expire_snapshots(older_than = '2100-01-01', retain_last = 1)"
    native.sql(expire)
    native.sql("ALTER TABLE n.t EXECUTE remove_orphan_files()")
    refresh(totals, "delta")
    native.sql(expire)
    assert native.sql("SELECT count(*) FROM n.t$snapshots") == [(1,)]


def test_show_create_view_makes_the_same_view_after_a_restart(native):
    native.sql("USE n")
    native.sql("CREATE VIEW v (`a b` COMMENT 'it\\'s') COMMENT 'c' AS SELECT a FROM t -- end")
    native.server.restart()
    [(_, text, *_)] = native.sql("SHOW CREATE VIEW n.v")
    native.sql("USE mv")
    native.sql(text)
    assert native.sql("SHOW CREATE TABLE v")[0][1] == text
    assert sorted(native.sql("SELECT `a b` FROM v")) == [(0,), (1,), (2,)]
