"""Through a faulty proxy, each change counts once and no file that a table needs is deleted."""

import json
import threading
from dataclasses import replace

import pytest
from harness import PAIRS, built, refused
from rest_site import COMMIT, LOAD, OAUTH

from devkit import faults
from devkit.changes import expire
from devkit.faults import Fault
from devkit.lake import append, read_rows, to_arrow
from devkit.oracle import assert_same_rows
from devkit.rest_backends import refusal
from devkit.runs import timed_refresh

TOTALS = "SELECT k, sum(x) AS total FROM lake.db.t GROUP BY k"
KEEPS_LITTLE = (
    '"history.expire.max-snapshot-age-ms" = "0", "history.expire.min-snapshots-to-keep" = "2"'
)
FAILURES = [fault for fault in faults.ALL_FAULTS if fault != faults.DELAY]


def deliver(rest, request):
    """Lets a commit that was held back reach the catalog. Returns the status."""
    path = request.path[request.path.index("namespaces/") :]
    return rest.gateway.backend("POST", path, json.loads(request.body))[0]


def at_first(proxy, pattern, action, fault=None):
    """Runs `action` when the first such request arrives, which then meets `fault`."""
    pending = [True]

    def rule(request):
        if request.matches(pattern) and pending and pending.pop():
            action(request)
            return fault
        return None

    proxy.add_rule(rule)


def test_a_commit_counts_once_whatever_becomes_of_its_answer(rest):
    site = rest.attach()
    table = site.table("t", PAIRS)
    for number, fault in enumerate([*FAILURES, Fault(status=200, body=b"{", takes_effect=True)]):
        rule = rest.proxy.inject(fault, COMMIT)
        site.sql(f"INSERT INTO lake.db.t VALUES ({number}, 1)")
        assert rule.strikes == 1
        assert sorted(read_rows(table.refresh())) == [(k, 1) for k in range(number + 1)], fault
    assert len(table.snapshots()) == len(FAILURES) + 1
    assert "A look shows that it took effect" in site.server.log()


@pytest.mark.parametrize(
    "fault", [faults.UNAVAILABLE_AFTER, pytest.param(faults.RESET_BEFORE, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("can_stage", [True, False])
def test_every_kind_of_change_survives_a_lost_answer(rest, fault, can_stage):
    if not can_stage:
        rest.gateway.restrict = lambda method, path, body: (
            refusal(406, "UnsupportedOperationException", "stage-create is not supported")
            if body and body.get("stage-create")
            else None
        )
    struck = set()

    def strike_once(request):
        if request.method == "GET" or (request.path, request.body) in struck:
            return None
        struck.add((request.path, request.body))
        return fault

    site = rest.attach()
    rest.proxy.add_rule(strike_once)
    site.sql("CREATE DATABASE lake.new")
    site.sql("CREATE TABLE lake.new.t AS SELECT 1 AS k")
    site.sql("ALTER TABLE lake.new.t ADD COLUMN x INT")
    site.sql('ALTER TABLE lake.new.t SET ("owner" = "me")')
    site.sql("ALTER TABLE lake.new.t RENAME u")
    table = rest.lake.catalog.load_table("new.u")
    assert (read_rows(table), table.properties["owner"]) == ([(1, None)], "me")
    site.sql("DROP TABLE lake.new.u")
    site.sql("DROP DATABASE lake.new")
    assert rest.lake.catalog.list_namespaces() == [("db",)]


def test_a_commit_in_doubt_amid_other_writers(rest):
    site = rest.attach({"rest.client.max-retries": "1"})
    table = site.table("t", PAIRS, [(0, 0)])
    held, expected = [], [(0, 0)]

    def insert(k):
        site.sql(f"INSERT INTO lake.db.t VALUES ({k}, 0)")
        expected.append((k, 0))
        assert_same_rows(read_rows(table.refresh()), expected)

    def append_another(request):
        held.append(request)
        expected.append((-1, len(held)))
        append(table.refresh(), expected[-1:])

    # Another comes first, so the lost request can never be applied, and the commit is made anew.
    at_first(rest.proxy, COMMIT, append_another, faults.RESET_BEFORE)
    insert(1)
    assert deliver(rest, held[-1]) == 409

    # It is applied, and another follows before Freshet looks.
    at_first(
        rest.proxy, COMMIT, lambda r: (deliver(rest, r), append_another(r)), faults.RESET_BEFORE
    )
    insert(2)

    # A gateway sends it twice, so that the only answer is a conflict with itself.
    at_first(rest.proxy, COMMIT, lambda request: deliver(rest, request))
    insert(3)

    # A commit to another branch takes the sequence number, though it breaks no requirement.
    def append_to_branch(_):
        table.refresh().manage_snapshots().create_branch(
            table.snapshots()[0].snapshot_id, "b"
        ).commit()
        table.append(to_arrow(table, [(-2, 0)]), branch="b")

    at_first(rest.proxy, COMMIT, append_to_branch)
    insert(5)

    # A new property moves the table on, yet the lost requests can still be applied, and one is.
    def set_property(request):
        held.append(request)
        table.refresh().transaction().set_properties(owner="them").commit_transaction()

    at_first(rest.proxy, COMMIT, set_property, faults.RESET_BEFORE)
    rest.proxy.inject(faults.RESET_BEFORE, COMMIT)
    at_first(rest.proxy, COMMIT, lambda _: deliver(rest, held[-1]))
    insert(4)
    assert table.properties["owner"] == "them"


def test_an_outcome_that_stays_unknown_is_reported_and_its_files_stay(rest):
    site = rest.attach({"rest.client.max-retries": "0"})
    table = site.table("t", PAIRS, [(0, 0)])
    held = []

    def go_down(request):
        held.append(request)
        rest.proxy.inject(faults.UNAVAILABLE_BEFORE, times=None)

    at_first(rest.proxy, COMMIT, go_down, faults.RESET_BEFORE)
    with refused("It is not known whether the commit to db.t took effect"):
        site.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    with refused("The catalog 'lake' at .* is unavailable.*HTTP 503"):
        site.sql("SELECT * FROM lake.db.t")
    assert deliver(rest, held[0]) == 200
    assert_same_rows(read_rows(table.refresh()), [(0, 0), (1, 1)])

    # It is applied, and has expired without a trace by the time that Freshet looks.
    def bury(request):
        deliver(rest, request)
        for k in (3, 4):
            append(table.refresh(), [(k, k)])
        expire(table)

    rest.proxy.heal()
    at_first(rest.proxy, COMMIT, bury, faults.RESET_BEFORE)
    with refused("It is not known whether"):
        site.sql("INSERT INTO lake.db.t VALUES (2, 2)")
    assert_same_rows(read_rows(table.refresh()), [(k, k) for k in range(5)])


def test_a_commit_that_is_only_throttled_changes_nothing(rest):
    site = rest.attach({"rest.client.max-retries": "1"})
    table = site.table("t", PAIRS, [(0, 0)])
    rule = rest.proxy.inject(faults.THROTTLED, COMMIT, times=None)
    with refused("is unavailable, and did not commit.*HTTP 429"):
        site.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    assert (rule.strikes, read_rows(table.refresh())) == (2, [(0, 0)])


@pytest.mark.long
def test_waiting_for_a_silent_catalog_ends(rest):
    site = rest.attach()
    table = site.table("t", PAIRS)
    release = threading.Event()
    try:
        at_first(rest.proxy, LOAD, lambda _: release.wait())
        site.sql("SET query_timeout = 1, insert_timeout = 1")
        with refused("query_timeout"):
            site.sql("SELECT * FROM lake.db.t")

        # Once a commit has been sent, it is too late to cancel it.
        at_first(rest.proxy, COMMIT, lambda request: (deliver(rest, request), release.wait()))
        site.sql("INSERT INTO lake.db.t VALUES (1, 1)")
        assert read_rows(table.refresh()) == [(1, 1)]

        site.sql("SET query_timeout = 300")
        site = rest.attach({"rest.client.socket-timeout-ms": "100", "rest.client.max-retries": "0"})
        at_first(rest.proxy, "", lambda _: release.wait())
        with refused("is unavailable.*No answer for"):
            site.sql("SELECT * FROM lake.db.t")
    finally:
        release.set()


def run_storm(rest, seed, rounds):
    rest.gateway.token_seconds = 5
    site = rest.attach(OAUTH)
    table, view = built(site, [(0, 0)], TOTALS)
    in_lake = "lake.db.totals"
    site.sql(
        f"CREATE MATERIALIZED VIEW {in_lake} REFRESH DEFERRED MANUAL "
        f'PROPERTIES ("refresh_mode" = "INCREMENTAL", {KEEPS_LITTLE}) AS {TOTALS}'
    )
    timed_refresh(site.server, in_lake)
    late = replace(faults.UNAVAILABLE_BEFORE, late=0.1)
    rest.proxy.randomize(seed, 0.5, [*faults.ALL_FAULTS, late], COMMIT)
    rest.proxy.randomize(seed + 1, 0.1)
    rest.s3.randomize(seed + 2, 0.1)
    rows = [(0, 0)]
    for n in range(1, rounds + 1):
        rows += [(n % 3, n), (n % 5, -n * 7), (n % 2, 1000 + n)]
        site.sql(f"INSERT INTO lake.db.t VALUES {rows[-3]}, {rows[-2]}")
        append(table.refresh(), rows[-1:])
        if n % 2 == 0:
            site.sql(f"DELETE FROM lake.db.t WHERE x = {n - 1}")
            rows = [row for row in rows if row[1] != n - 1]
        # PyIceberg reads past both proxies and all caches, so it needs every file.
        assert_same_rows(read_rows(table.refresh()), rows)
        view.refresh_and_check("delta")
        run, _ = timed_refresh(site.server, in_lake)
        assert run.strategies == {"delta"}, run.extra
        assert_same_rows([row[:2] for row in read_rows(rest.load("totals"))], view.expected())
    assert all(any(seen.fault for seen in proxy.seen()) for proxy in (rest.proxy, rest.s3))


def test_views_stay_exact_in_a_short_storm(rest):
    run_storm(rest, seed=1, rounds=2)


@pytest.mark.long
def test_views_stay_exact_in_a_long_storm(rest):
    run_storm(rest, seed=10, rounds=12)
    assert len(rest.gateway.token_requests) > 1
    assert any(b"remove-snapshots" in seen.request.body for seen in rest.proxy.seen(COMMIT))
