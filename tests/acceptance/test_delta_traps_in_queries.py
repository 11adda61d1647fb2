"""The traps that plain SQL can show. test_delta_traps.py has the others, and says where all are."""

import itertools

import pytest

from devkit.oracle import assert_same_rows
from devkit.runs import timed_refresh

_numbers = itertools.count()


class Trap:
    """A database of the test's own, and the incremental views in it."""

    def __init__(self, server):
        self.server = server
        self.sql = server.sql
        self._views = []
        name = f"trap{next(_numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        self.sql(f"USE {name}")

    def tables(self, columns="k INT, x INT", **rows):
        for name, values in rows.items():
            self.sql(f"CREATE TABLE {name} ({columns})")
            if values:
                self.sql(f"INSERT INTO {name} VALUES {values}")

    def view(self, query, rows, keyless=False):
        """Builds v0, v1 and so on. A `keyless` query's delta may have to read a whole source."""
        name = f"v{len(self._views)}"
        self.sql(
            f"CREATE MATERIALIZED VIEW {name} REFRESH DEFERRED MANUAL "
            f"PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS {query}"
        )
        self._views.append((name, keyless))
        timed_refresh(self.server, name)
        assert_same_rows(self.sql(f"SELECT * FROM {name}"), rows)

    def after(self, statements, *rows_by_view):
        """Runs the statements, and then expects a delta to give each view its rows."""
        for statement in statements.split(";"):
            self.sql(statement)
        for (name, keyless), rows in zip(self._views, rows_by_view, strict=True):
            run, _ = timed_refresh(self.server, name)
            assert_same_rows(self.sql(f"SELECT * FROM {name}"), rows, f"{name} after {statements}")
            assert run.strategies == {"delta"}, run.extra
            assert keyless or run.extra["refreshMode"] == "INCREMENTAL", run.extra


@pytest.fixture
def trap(shared_server):
    return Trap(shared_server)


def test_trap_05_extreme_of_only_nulls_takes_the_first_value(trap):
    trap.tables(t="(1, NULL)")
    trap.view("SELECT k, min(x) AS low, max(x) AS high FROM t GROUP BY k", [(1, None, None)])
    trap.after("INSERT INTO t VALUES (1, 7)", [(1, 7, 7)])
    trap.after("INSERT INTO t VALUES (1, NULL)", [(1, 7, 7)])


def test_trap_06_extreme_that_came_and_went_leaves_no_mark(trap):
    trap.tables(t="(1, 5)")
    trap.view("SELECT k, min(x) AS low FROM t GROUP BY k", [(1, 5)])
    trap.after("INSERT INTO t VALUES (1, 1), (1, 9); DELETE FROM t WHERE x = 1", [(1, 5)])


def test_trap_07_distinct_count_ignores_a_value_that_it_has(trap):
    trap.tables(t="(1, 10), (1, 20), (1, 30)")
    trap.view("SELECT k, count(DISTINCT x) AS n FROM t GROUP BY k", [(1, 3)])
    trap.after("INSERT INTO t VALUES (1, 10), (1, 40)", [(1, 4)])


def test_trap_08_bit_stays_set_while_a_row_has_its_id(trap):
    trap.tables(t="(1, 7), (2, 7), (3, 8)")
    trap.view(
        "SELECT k > 0 AS g, bitmap_to_string(bitmap_union(to_bitmap(x))) AS b FROM t GROUP BY 1",
        [(1, "7,8")],
    )
    trap.after("DELETE FROM t WHERE k = 1", [(1, "7,8")])
    trap.after("DELETE FROM t WHERE k = 2", [(1, "8")])


def test_trap_08_distinct_value_stays_while_a_row_has_it(trap):
    trap.tables(t="(1, 7), (2, 7)")
    trap.view("SELECT count(DISTINCT x) AS n FROM t", [(1,)])
    trap.after("DELETE FROM t WHERE k = 1", [(1,)])
    trap.after("DELETE FROM t WHERE k = 2", [(0,)])


def test_trap_09_group_that_fails_having_keeps_its_state(trap):
    trap.tables(t="(1, 60)")
    trap.view("SELECT k, sum(x) AS s FROM t GROUP BY k HAVING sum(x) > 100", [])
    trap.after("INSERT INTO t VALUES (1, 60)", [(1, 120)])
    trap.after("INSERT INTO t VALUES (1, -30)", [])


def test_trap_10_spread_of_equal_values_is_zero(trap):
    trap.tables("k INT, x DOUBLE", t="(1, 0.1), (2, 0.1), (3, 0.1), (4, 1e9)")
    query = "SELECT stddev_pop(x) = 0 AS p, stddev_samp(x) = 0 AS s FROM t"
    trap.view(query, [(0, 0)])
    trap.after("DELETE FROM t WHERE k = 4", [(1, 1)])
    trap.after("DELETE FROM t WHERE k > 1", [(1, None)])


def test_trap_13_count_of_groups_ignores_a_groups_new_row(trap):
    trap.tables(t="(1, 1), (2, 1)")
    groups = "SELECT k, sum(x) AS s FROM t GROUP BY k"
    trap.view(groups, [(1, 1), (2, 1)])
    trap.view("SELECT count(*) AS n FROM v0", [(2,)])
    trap.view(f"SELECT count(*) AS n FROM ({groups}) g", [(2,)])
    trap.after("INSERT INTO t VALUES (1, 5)", [(1, 6), (2, 1)], [(2,)], [(2,)])


def test_trap_14_equal_keys_of_two_branches_stay_two_rows(trap):
    trap.tables(l="(1, 1)", r="(1, 2)")
    query = "SELECT k, sum(x) AS s FROM l GROUP BY k UNION ALL SELECT k, sum(x) FROM r GROUP BY k"
    trap.view(query, [(1, 1), (1, 2)])
    trap.after("INSERT INTO l VALUES (1, 1)", [(1, 2), (1, 2)])
    trap.after("DELETE FROM r WHERE k = 1", [(1, 2)])


def test_trap_15_pair_whose_halves_change_together_changes_once(trap):
    trap.tables(l="(1, 1)", r="(1, 2)")
    trap.view("SELECT l.x, r.x AS y FROM l JOIN r ON l.k = r.k", [(1, 2)])
    trap.after("INSERT INTO l VALUES (2, 3); INSERT INTO r VALUES (2, 4)", [(1, 2), (3, 4)])
    trap.after("DELETE FROM l WHERE k = 1; DELETE FROM r WHERE k = 1", [(3, 4)])


def test_trap_16_new_row_of_a_self_joined_cte_has_both_roles(trap):
    trap.tables(t="(1, 1)")
    query = "WITH w AS (SELECT k, x FROM t) SELECT p.x, q.x AS y FROM w p JOIN w q ON p.k = q.k"
    trap.view(query, [(1, 1)])
    trap.after("INSERT INTO t VALUES (1, 2)", [(1, 1), (1, 2), (2, 1), (2, 2)])


LEFT_JOIN = "SELECT l.x, r.x AS y FROM l LEFT JOIN r ON l.k = r.k"


def test_trap_17_new_unmatched_row_is_padded_once(trap):
    trap.tables(l="(1, 1)", r="")
    trap.view(LEFT_JOIN, [(1, None)])
    trap.after("INSERT INTO l VALUES (2, 2); INSERT INTO r VALUES (1, 9)", [(1, 9), (2, None)])


def test_trap_18_key_that_reaches_both_sides_of_a_full_join_is_never_padded(trap):
    trap.tables(l="(1, 1)", r="(2, 2)")
    trap.view("SELECT l.x, r.x AS y FROM l FULL JOIN r ON l.k = r.k", [(1, None), (None, 2)])
    both = "INSERT INTO l VALUES (3, 1); INSERT INTO r VALUES (3, 2)"
    trap.after(both, [(1, None), (None, 2), (1, 2)])


def test_trap_19_padding_comes_when_the_last_match_goes(trap):
    trap.tables(l="(1, 1), (1, 1)", r="(1, 8), (1, 9)")
    trap.view(LEFT_JOIN, [(1, 8), (1, 9)] * 2)
    trap.after("DELETE FROM r WHERE x = 8", [(1, 9)] * 2)
    trap.after("DELETE FROM r WHERE x = 9", [(1, None)] * 2)


def test_trap_20_updated_row_without_a_match_keeps_its_counts(trap):
    trap.tables(customers="(1, 1)", orders="(2, 5)")
    trap.view(
        "SELECT c.k, c.x, count(*) AS n, count(o.k) AS m, sum(coalesce(o.x, 0)) AS s "
        "FROM customers c LEFT JOIN orders o ON c.k = o.k GROUP BY c.k, c.x",
        [(1, 1, 1, 0, 0)],
    )
    trap.after("UPDATE customers SET x = 2 WHERE k = 1", [(1, 2, 1, 0, 0)])


def test_trap_21_null_in_one_join_column_leaves_the_other_join_alone(trap):
    trap.tables(a="(NULL, 1)", b="(1, 10)", c="")
    query = "SELECT b.x, c.x AS y FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON a.x = c.k"
    trap.view(query, [(None, None)])
    trap.after("INSERT INTO c VALUES (1, 20)", [(None, 20)])
    trap.after("INSERT INTO a VALUES (1, NULL)", [(None, 20), (10, None)])


def test_trap_22_second_outer_join_changes_rows_that_the_first_padded(trap):
    trap.tables(a="(1, 0), (2, 0)", b="(1, 10)", c="")
    query = "SELECT b.x, c.x AS y FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON a.k = c.k"
    trap.view(query, [(10, None), (None, None)])
    trap.after("INSERT INTO c VALUES (1, 5), (2, 6)", [(10, 5), (None, 6)])


def test_trap_23_exists_keeps_copies_and_ignores_a_second_match(trap):
    trap.tables(l="(1, 1), (1, 1), (1, 1)", r="")
    rest = "x FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k)"
    trap.view(f"SELECT {rest}", [])
    trap.view(f"SELECT DISTINCT {rest}", [])
    for _ in range(2):
        trap.after("INSERT INTO r VALUES (1, 0)", [(1,)] * 3, [(1,)])


def test_trap_24_exists_under_or_is_no_semi_join(trap):
    trap.tables(l="(1, 1), (1, 0)", r="(1, 0)")
    query = "SELECT x FROM l WHERE x = 1 OR EXISTS (SELECT 1 FROM r WHERE r.k = l.k)"
    trap.view(query, [(1,), (0,)])
    trap.after("DELETE FROM r WHERE k = 1", [(1,)])


def test_trap_25_null_under_not_in_bears_on_every_row(trap):
    trap.tables(l="(1, 0), (2, 0), (NULL, 0)", r="(1, 0)")
    trap.view("SELECT k FROM l WHERE k NOT IN (SELECT k FROM r)", [(2,)], keyless=True)
    trap.after("INSERT INTO r VALUES (NULL, 0)", [])
    trap.after("DELETE FROM r WHERE x = 0", [(1,), (2,), (None,)])


def test_trap_26_new_leader_removes_the_untouched_old_one(trap):
    trap.tables(t="(1, 10), (2, 5)")
    trap.view("SELECT k FROM t WHERE x = (SELECT max(x) FROM t)", [(1,)], keyless=True)
    trap.after("INSERT INTO t VALUES (3, 20)", [(3,)])


def test_trap_27_rows_that_never_met_cannot_fail_a_refresh(trap):
    """Division by zero is NULL here, so an overflow takes its place."""
    large = 2**40
    trap.tables("k INT, x BIGINT", l=f"(1, 1), (2, {large})", r=f"(1, {large})")
    trap.view("SELECT l.x * r.x AS p FROM l JOIN r ON l.k = r.k", [(large,)])
    for statement in (
        f"INSERT INTO l VALUES (1, {large})",
        "UPDATE r SET x = 1 WHERE k = 1",
        f"INSERT INTO r VALUES (2, {large})",
        "UPDATE l SET x = 2 WHERE k = 2",
    ):
        trap.sql(statement)
    run, _ = timed_refresh(trap.server, "v0")
    assert_same_rows(trap.sql("SELECT * FROM v0"), [(1,), (large,), (2 * large,)])
    assert run.strategies == {"delta"} or "overflow" in run.extra["reason"].lower(), run.extra


def test_trap_28_windows_over_two_keys_each_get_whole_partitions(trap):
    trap.tables(t="(1, 1), (1, 2), (2, 2), (2, 3)")
    trap.view(
        "SELECT k, x, count(*) OVER (PARTITION BY k) AS n, count(*) OVER (PARTITION BY x) AS m "
        "FROM t",
        [(1, 1, 2, 1), (1, 2, 2, 2), (2, 2, 2, 2), (2, 3, 2, 1)],
    )
    rows = [(1, 1, 3, 1), (1, 2, 3, 2), (2, 2, 2, 2), (2, 3, 2, 2), (1, 3, 3, 2)]
    trap.after("INSERT INTO t VALUES (1, 3)", rows)


def test_trap_29_row_that_moves_changes_both_window_partitions(trap):
    trap.tables(t="(1, 1), (1, 2), (2, 4)")
    trap.view("SELECT x, sum(x) OVER (PARTITION BY k) AS s FROM t", [(1, 3), (2, 3), (4, 4)])
    trap.after("UPDATE t SET k = 2 WHERE x = 2", [(1, 1), (2, 6), (4, 6)])


LATEST = "SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY x DESC) = 1"


def test_trap_30_late_version_loses_until_the_winner_goes(trap):
    trap.tables(t="(1, 1), (1, 5)")
    trap.view(LATEST, [(1, 5)])
    trap.after("INSERT INTO t VALUES (1, 3)", [(1, 5)])
    trap.after("DELETE FROM t WHERE x = 5", [(1, 3)])


def test_trap_31_late_version_does_not_outlive_a_tombstone(trap):
    trap.tables("k INT, x INT, is_deleted BOOLEAN", t="(1, 1, FALSE)")
    trap.view(f"SELECT k, x FROM ({LATEST}) l WHERE NOT is_deleted", [(1, 1)])
    trap.after("INSERT INTO t VALUES (1, 5, TRUE)", [])
    trap.after("INSERT INTO t VALUES (1, 3, FALSE)", [])


def test_trap_39_position_outlives_another_commit_to_the_view(trap):
    trap.tables(t="(1, 1)")
    trap.view("SELECT k, x FROM t", [(1, 1)])
    trap.after("INSERT INTO t VALUES (2, 2)", [(1, 1), (2, 2)])
    [(removed, *_)] = trap.sql("ALTER TABLE v0 EXECUTE rewrite_data_files(rewrite_all = true)")
    assert removed
    trap.sql("ALTER TABLE v0 EXECUTE expire_snapshots(older_than = now(), retain_last = 1)")
    trap.after("INSERT INTO t VALUES (3, 3)", [(1, 1), (2, 2), (3, 3)])


def test_trap_46_deletion_vector_retracts_only_its_new_positions(trap):
    trap.sql("CREATE TABLE t (x INT) PROPERTIES ('format-version' = '3')")
    trap.sql("INSERT INTO t VALUES (1), (2), (4), (8), (16), (32), (64)")
    trap.view("SELECT sum(x) AS s FROM t", [(127,)])
    trap.after("DELETE FROM t WHERE x = 1", [(126,)])
    trap.after("DELETE FROM t WHERE x = 2", [(124,)])


def test_trap_49_plan_holds_for_data_that_is_not_there_yet(trap):
    trap.tables(t="(1, 1)")
    query = "SELECT k, count(x) AS n, sum(coalesce(x, 9)) AS s FROM t WHERE k < 5 GROUP BY k"
    trap.view(query, [(1, 1, 1)])
    trap.after("INSERT INTO t VALUES (1, NULL), (7, 1)", [(1, 1, 10)])


def test_trap_51_columns_of_one_name_stay_apart(trap):
    trap.tables('uid INT, `order "by"` INT', l="(1, 10)", r="(1, 20)")
    query = 'SELECT l.`order "by"`, r.`order "by"` AS y FROM l JOIN r ON l.uid = r.uid'
    trap.view(query, [(10, 20)])
    trap.after("INSERT INTO l VALUES (2, 11); INSERT INTO r VALUES (3, 21)", [(10, 20)])


def test_trap_52_rollup_keeps_its_total_apart_from_a_null_key(trap):
    trap.tables(t="(1, 1)")
    trap.view("SELECT k, sum(x) AS s FROM t GROUP BY ROLLUP (k)", [(1, 1), (None, 1)])
    trap.after("INSERT INTO t VALUES (NULL, 2)", [(1, 1), (None, 2), (None, 3)])
    trap.after("TRUNCATE TABLE t", [(None, None)])


def test_trap_54_one_row_from_inputs_of_two_types_cancels(trap):
    trap.tables("k INT", l="(1)")
    trap.tables("k BIGINT", r="")
    trap.view("SELECT k FROM l UNION ALL SELECT k FROM r", [(1,)])
    trap.after("DELETE FROM l WHERE k = 1; INSERT INTO r VALUES (1)", [(1,)])
    trap.after("DELETE FROM r WHERE k = 1", [])


def test_trap_56_recomputing_never_passes_for_a_delta(trap):
    trap.tables(l="(1, 1)", r="(1, 2)")
    trap.view(LEFT_JOIN, [(1, 2)])
    trap.after("INSERT INTO l VALUES (2, 2)", [(1, 2), (2, None)])
    run, _ = timed_refresh(trap.server, "v0", "FORCE")
    assert run.strategies == {"recompute"} and run.extra["refreshMode"] != "INCREMENTAL"
