"""Materialized views with dict_mapping and dict_encode."""

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit import changes
from devkit.lake import append, data_paths, hidden
from devkit.oracle import assert_same_rows
from devkit.server import wait_until

MAPPED = "SELECT day, dict_mapping('mv.ids', k) AS id, sum(x) AS x FROM lake.db.t GROUP BY 1, 2"
ENCODED = MAPPED.replace("dict_mapping", "dict_encode")


@pytest.fixture
def t(site):
    site.sql("""CREATE TABLE mv.ids (k STRING, id BIGINT AUTO_INCREMENT, label STRING)
        PRIMARY KEY (k)""")
    schema = columns(day=pa.int32(), k=pa.string(), x=pa.int64())
    return site.table("t", schema, [(1, "a", 1), (1, "b", 2), (2, "a", 4)], partition_by=["day"])


def add_keys(site, keys):
    site.sql("INSERT INTO mv.ids (k) VALUES " + ", ".join(f"('{key}')" for key in keys))


def keys_of(site):
    return "".join(sorted(key for (key,) in site.sql("SELECT k FROM mv.ids")))


def check(view):
    """The oracle looks keys up in a copy of the dictionary."""
    site = view.site
    cases = " ".join(f"WHEN '{k}' THEN {id}" for k, id in site.sql("SELECT k, id FROM mv.ids"))
    site.expected(f"CREATE OR REPLACE MACRO dict_mapping(d, key) AS CASE key {cases} END")
    query = view.oracle_query.replace("dict_encode", "dict_mapping")
    assert_same_rows(view.rows(), site.expected(query), query)


def refresh(view, *strategies, options=""):
    run = view.refresh(options)
    check(view)
    assert run.strategies == set(strategies), run.extra
    return run


def version_used(run):
    return int(run.extra["imvSourceVersionRange"]["default_catalog.mv.ids"]["end"])


def latest_version(site):
    return site.server.rest_catalog().load_table("mv.ids").current_snapshot().snapshot_id


@pytest.mark.parametrize(
    "mode",
    ["AUTO", "PCT", *(pytest.param(m, marks=pytest.mark.long) for m in ("INCREMENTAL", "FULL"))],
)
def test_new_keys_are_no_change(site, t, mode):
    add_keys(site, "ab")
    mapped, encoded = (site.view(query, "day", refresh_mode=mode) for query in (MAPPED, ENCODED))
    for view in mapped, encoded:
        refresh(view, "recompute")
    add_keys(site, "abc")
    site.sql("UPDATE mv.ids SET label = 'not read' WHERE k = 'a'")
    with hidden(data_paths(t)):
        assert [view.refresh().state for view in (mapped, encoded)] == ["SKIPPED"] * 2

    unread = data_paths(t) if mode != "FULL" else ()
    append(t, [(3, "c", 8), (3, "d", 16)])
    with hidden(unread):
        runs = [encoded.refresh(), mapped.refresh()]
    for view, run in zip((encoded, mapped), runs, strict=True):
        check(view)
        assert run.strategies == {"recompute" if mode in ("PCT", "FULL") else "delta"}
        assert version_used(run) == latest_version(site)
    assert runs[0].extra["dictionaryKeysAdded"] == 1


@pytest.mark.parametrize("mode", ["AUTO", "INCREMENTAL"])
def test_a_join_stays_a_delta_when_inserts_repeat_known_keys(site, t, mode):
    add_keys(site, "acdefghij")
    view = site.view(
        "SELECT day, id, x FROM lake.db.t JOIN mv.ids USING (k)", "day", refresh_mode=mode
    )
    view.refresh()
    site.sql(
        "INSERT INTO mv.ids (k, label) SELECT k, 'seen' FROM mv.ids UNION ALL SELECT 'b', NULL"
    )
    assert view.refresh().strategies == {"delta"}
    ids = dict(site.sql("SELECT k, id FROM mv.ids"))
    assert_same_rows(view.rows(), [(1, ids["a"], 1), (1, ids["b"], 2), (2, ids["a"], 4)])


def test_a_missing_key_fails_the_refresh_until_it_is_there(site, t):
    add_keys(site, "ab")
    view = site.view(MAPPED, "day")
    refresh(view, "recompute")
    before = view.iceberg().metadata_location
    unread = data_paths(t)
    append(t, [(1, "a", 8), (2, "stranger", 16)])
    with hidden(unread):
        with refused(r"(?=.*stranger)(?=.*mv\.ids).*dict_encode"):
            view.refresh()
        assert view.iceberg().metadata_location == before
        assert view.runs()[0].strategies == {"delta"}
    add_keys(site, ["stranger"])
    refresh(view, "delta")


def test_a_key_that_came_and_went_is_not_looked_up(site, t):
    encoded, mapped = site.view(ENCODED), site.view(MAPPED)
    for view in encoded, mapped:
        refresh(view, "recompute")
    append(t, [(1, "z", 8), (1, "c", 16)])
    changes.compact(t)
    changes.delete_positions(t, changes.where("k", "z"))
    for view in encoded, mapped:
        view.refresh()
        check(view)
    assert keys_of(site) == "abc"


def test_keys_that_change_or_go(site, t):
    encoded, mapped = (site.view(q, "day", refresh_mode="INCREMENTAL") for q in (ENCODED, MAPPED))
    for view in encoded, mapped:
        refresh(view, "recompute")
    site.sql("DELETE FROM mv.ids WHERE k = 'b'")
    with refused("dict_encode"):
        mapped.refresh()
    assert "were removed or changed" in refresh(encoded, "recompute").extra["reason"]
    refresh(mapped, "delta")

    labels = site.view("SELECT dict_mapping('mv.ids', k, 'label'), x FROM lake.db.t")
    labels.refresh()
    site.sql("UPDATE mv.ids SET label = 'A' WHERE k = 'a'")
    assert labels.refresh().strategies == {"delta"}
    assert_same_rows(labels.rows(), [("A", 1), (None, 2), ("A", 4)])


def test_a_ranking_keeps_a_row_whose_missing_key_it_did_not_need(site, t):
    add_keys(site, "a")
    view = site.view(
        """SELECT k, x FROM lake.db.t QUALIFY row_number() OVER
           (PARTITION BY CASE WHEN x <> 2 THEN dict_mapping('mv.ids', k) END ORDER BY x) = 1""",
        refresh_mode="INCREMENTAL",
    )
    refresh(view, "recompute")
    add_keys(site, "b")
    view.refresh()
    changes.delete_positions(t, changes.where("k", "b"))
    refresh(view, "delta")


def test_null_if_not_exist_follows_new_keys(site, t):
    add_keys(site, "a")
    view = site.view("SELECT dict_mapping('mv.ids', k, true), x FROM lake.db.t")
    view.refresh()
    assert_same_rows(view.rows(), [(1, 1), (None, 2), (1, 4)])
    add_keys(site, "b")
    assert view.refresh().strategies == {"delta"}
    assert_same_rows(view.rows(), [(1, 1), (2, 2), (1, 4)])


DEPTHS = [
    "SELECT dict_encode('mv.ids', concat(k, sum(x))) FROM lake.db.t GROUP BY k",
    "SELECT dict_encode('mv.ids', concat('n', dict_encode('mv.ids', k))), x FROM lake.db.t",
    """SELECT day, sum(dict_encode('mv.ids', k)), avg(dict_encode('mv.ids', k)),
       count(DISTINCT dict_encode('mv.ids', k)) FROM lake.db.t GROUP BY day""",
    "SELECT dict_encode('mv.ids', 'constant'), x FROM lake.db.t",
    "SELECT x FROM lake.db.t WHERE dict_encode('mv.ids', upper(k)) % 2 = 1",
    """SELECT a.x, b.x AS y FROM lake.db.t a LEFT JOIN
       (SELECT dict_encode('mv.ids', concat(k, day)) AS id, x FROM lake.db.t) b ON a.x = b.id""",
    """SELECT x FROM lake.db.t WHERE x IN
       (SELECT dict_encode('mv.ids', concat(k, x)) FROM lake.db.t)""",
    """SELECT k, x FROM lake.db.t QUALIFY
       row_number() OVER (PARTITION BY dict_encode('mv.ids', repeat(k, 2)) ORDER BY x DESC) = 1""",
    """SELECT dict_encode('mv.ids', concat('top', x)) FROM
       (SELECT x FROM lake.db.t ORDER BY x DESC LIMIT 2) top""",
]


@pytest.mark.parametrize(("mode", "strategy"), [("INCREMENTAL", "delta"), ("FULL", "recompute")])
def test_encoding_at_any_depth(site, t, mode, strategy):
    views = [site.view(query, refresh_mode=mode) for query in DEPTHS]
    for view in views:
        refresh(view, "recompute")
    changes.delete_positions(t, changes.where("x", 4), append=[(2, "c", 3), (3, "b", 9)])
    for view in views:
        refresh(view, strategy)


def test_only_the_rows_being_applied_get_ids(site, t):
    append(t, [(3, "c", 8), (3, "z", -1)])
    view = site.view(ENCODED.replace("GROUP", "WHERE x > 0 GROUP"), "day")
    plan = "\n".join(line for (line,) in site.sql(f"EXPLAIN REFRESH MATERIALIZED VIEW {view.name}"))
    assert "dict_encode of t.k in default_catalog.mv.ids" in plan
    assert keys_of(site) == ""
    view.refresh("PARTITION (3)")
    verdict = site.sql(f"CHECK MATERIALIZED VIEW {view.name}")
    assert (verdict[0][0], keys_of(site)) == ("INCOMPLETE", "c")
    refresh(view, "recompute")
    assert keys_of(site) == "abc"


def test_a_new_partition_meets_rows_that_no_other_took_in(site, t):
    facts = site.table("f", columns(day=pa.int32(), x=pa.int64()))
    view = site.view(
        """SELECT f.day, id FROM lake.db.f AS f JOIN
           (SELECT x, dict_encode('mv.ids', k) AS id FROM lake.db.t) d USING (x)""",
        "day",
    )
    view.refresh()
    append(facts, [(7, 2)])
    refresh(view, "delta")


@pytest.mark.parametrize(
    "rival", ["INSERT INTO mv.ids (k) VALUES ('c'), ('r')", "DELETE FROM mv.ids WHERE k = 'a'"]
)
def test_the_dictionary_changes_under_a_refresh(site, t, rival):
    view = site.view(ENCODED, "day")
    view.refresh()
    append(t, [(1, "c", 8), (1, "d", 16)])
    site.server.arm("refresh.planned", "pause")
    run_id = view.start_refresh()
    site.server.wait_reached("refresh.planned")
    site.sql(rival)
    site.server.disarm("refresh.planned")
    run = view.wait_for(run_id)
    check(view)
    assert run.strategies == {"delta" if "INSERT" in rival else "recompute"}
    assert version_used(run) == latest_version(site)
    assert view.refresh().state == "SKIPPED"


def test_a_key_that_the_filter_drops_is_not_looked_up(site, t):
    view = site.view(ENCODED.replace("GROUP", "WHERE x % 3 <> 1 GROUP"))
    view.refresh()
    append(t, [(1, f"k{n}", n) for n in range(6)])
    assert view.refresh().strategies == {"delta"}
    check(view)
    assert sorted(site.sql("SELECT k FROM mv.ids")) == [("b",), ("k0",), ("k2",), ("k3",), ("k5",)]


def test_rival_refreshes_share_dense_ids(site, t):
    views = [site.view(ENCODED.replace("GROUP", f"WHERE x % 3 <> {n} GROUP")) for n in range(3)]
    for batch in range(2):
        append(t, [(1, f"k{batch}-{n}", n) for n in range(50)])
        for view, run_id in [(view, view.start_refresh()) for view in views]:
            assert view.wait_for(run_id).state == "SUCCESS"
    for view in views:
        check(view)
    assert site.sql("SELECT count(*), count(DISTINCT id), max(id) FROM mv.ids") == [(102,) * 3]


def test_a_view_is_not_triggered_by_its_own_keys(site, t):
    site.sql("CREATE TABLE mv.n (k STRING)")
    view = site.view("SELECT dict_encode('mv.ids', k) FROM mv.n", refresh="DEFERRED ASYNC")
    # Views are looked at by age, so the first has seen whatever this one has.
    follower = site.view("SELECT k FROM mv.ids", refresh="DEFERRED ASYNC")
    for count, key in enumerate("ab", 1):
        site.sql(f"INSERT INTO mv.n VALUES ('{key}')")
        wait_until(lambda n=count: len(follower.rows()) == len(view.rows()) == n, "both views")
    assert len(view.runs()) == 2


def test_views_over_views_that_share_a_dictionary(site, t):
    lower = site.view("SELECT dict_encode('mv.ids', k) AS id, x FROM lake.db.t")
    upper = site.view("SELECT dict_encode('mv.ids', upper(k)) AS id, x FROM lake.db.t")
    decoded = site.view(
        f"SELECT k, x FROM (SELECT * FROM {lower.name} UNION ALL SELECT * FROM {upper.name}) u "
        "JOIN mv.ids USING (id)",
        oracle="SELECT k, x FROM lake.db.t UNION ALL SELECT upper(k), x FROM lake.db.t",
    )
    decoded.refresh_and_check("recompute", "CASCADE")
    append(t, [(1, "c", 8)])
    decoded.refresh_and_check("delta", "CASCADE")
    add_keys(site, "z")
    assert "first refreshed" not in decoded.refresh().extra["reason"]


def test_a_dictionary_behind_a_logical_view_keeps_its_database(site, t):
    site.sql("USE mv")
    site.sql("CREATE VIEW coded AS SELECT dict_encode('ids', k) AS id, x FROM lake.db.t")
    site.sql("CREATE DATABASE other")
    site.sql("USE other")
    view = site.view(
        "SELECT * FROM mv.coded", oracle="SELECT dict_mapping('', k), x FROM lake.db.t"
    )
    refresh(view, "recompute")
    append(t, [(1, "c", 8)])
    refresh(view, "delta")


def test_a_key_of_two_columns(site, t):
    site.sql("""CREATE TABLE mv.pairs (day INT, k STRING, id BIGINT AUTO_INCREMENT)
        PRIMARY KEY (day, k)""")
    views = [
        site.view(f"SELECT {call}('mv.pairs', day, k) AS id, sum(x) AS x FROM lake.db.t GROUP BY 1")
        for call in ("dict_encode", "dict_mapping")
    ]
    for strategy in "recompute", "delta":
        for view in views:
            assert view.refresh().strategies == {strategy}
            decoded = site.sql(f"SELECT day, k, x FROM {view.name} LEFT JOIN mv.pairs USING (id)")
            assert_same_rows(
                decoded, site.expected("SELECT day, k, sum(x) FROM lake.db.t GROUP BY 1, 2")
            )
        append(t, [(2, "b", 8), (1, "a", 16)])
    assert site.sql("SELECT count(*), max(id) FROM mv.pairs") == [(4, 4)]


def test_a_row_that_only_time_brings_in_gets_an_id(site, t):
    site.sql("CREATE TABLE mv.due (k STRING, ts DATETIME)")
    site.sql("INSERT INTO mv.due VALUES ('past', '2000-01-01'), ('never', '9000-01-01')")
    view = site.view(
        "SELECT dict_encode('mv.ids', k) AS id, k FROM mv.due WHERE ts <= now()",
        refresh_mode="INCREMENTAL",
    )
    view.refresh()
    site.sql("INSERT INTO mv.due VALUES ('soon', now() + INTERVAL 2 SECOND)")
    wait_until(lambda: view.refresh() and len(view.rows()) == 2, "the row to come in")
    assert view.runs()[0].strategies == {"delta"}
    for rows in view.rows(), site.sql("SELECT id, k FROM mv.ids"):
        assert_same_rows(rows, [(1, "past"), (2, "soon")])


def test_check_reads_the_dictionary_at_the_views_position(site, t):
    views = [site.view(query) for query in (ENCODED, MAPPED)]
    for view in views:
        view.refresh()
    append(t, [(1, "stranger", 8)])
    site.sql("DELETE FROM mv.ids WHERE k = 'b'")
    for view in views:
        assert site.sql(f"CHECK MATERIALIZED VIEW {view.name}")[0][:2] == ("OK", 3)
    assert keys_of(site) == "a"


def test_what_is_refused(site, t):
    with refused("adds keys to default_catalog.mv.ids.*cannot also read it"):
        site.view("SELECT dict_encode('mv.ids', concat(k, 'x')) FROM mv.ids")
    view = site.view(ENCODED)
    refresh(view, "recompute")
    append(t, [(1, None, 8)])
    with refused("NULL"):
        view.refresh()
    changes.delete_positions(t, changes.where("x", 8), append=[(1, "c", 16)])
    refresh(view, "delta")
