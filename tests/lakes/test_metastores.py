"""What Glue and a Hive Metastore have in common, with PyIceberg as the other writer."""

from dataclasses import dataclass

import pytest
from harness import PAIRS, Site, refused
from pyiceberg.exceptions import NoSuchTableError

from devkit import faults
from devkit.faults import Fault
from devkit.faulty_proxy import FaultyProxy
from devkit.glue import Glue
from devkit.hive import Hive
from devkit.lake import append, read_rows
from devkit.thrift_proxy import UNKNOWN_METHOD, ThriftProxy

COMMIT = "UpdateTable|alter_table"


@dataclass
class Proxied:
    site: Site
    proxy: FaultyProxy
    service: Glue | Hive

    def __post_init__(self):
        self.sql, self.lake, self.catalog = self.site.sql, self.site.lake, self.site.lake.catalog

    @property
    def mishaps(self):
        """Those to be outlasted. When a Hive Metastore says that it failed, that is final."""
        final = (faults.THROTTLED, faults.UNAVAILABLE_BEFORE) if self.is_hive else ()
        return [fault for fault in faults.ALL_FAULTS if fault not in final]

    @property
    def is_hive(self):
        return isinstance(self.service, Hive)

    def expire_locks(self):
        if self.is_hive:
            self.service.unlock(*self.service.locks())

    def rows(self, name="db.t"):
        """As PyIceberg reads them, and Freshet too."""
        rows = sorted(read_rows(self.catalog.load_table(name)))
        assert sorted(self.sql(f"SELECT * FROM lake.{name}")) == rows
        return rows


@pytest.fixture(params=["glue", pytest.param("hive", marks=pytest.mark.long)])
def store(request, server):
    service = request.getfixturevalue(request.param)
    lake = request.getfixturevalue(f"{request.param}_lake")
    with (FaultyProxy if request.param == "glue" else ThriftProxy)(service.url) as proxy:
        lake.properties |= service.properties(proxy.url)
        yield Proxied(Site(server, lake), proxy, service)


def test_each_engine_reads_and_changes_what_the_other_made(store):
    table = store.site.table("t", PAIRS, [(1, 10), (2, 20)])
    view = store.site.view("SELECT k, sum(x) AS x FROM lake.db.t GROUP BY k")
    view.refresh()
    store.sql("INSERT INTO lake.db.t VALUES (3, 30)")
    store.sql("DELETE FROM lake.db.t WHERE k = 1")
    append(table.refresh(), [(4, 40)])
    assert store.rows() == [(2, 20), (3, 30), (4, 40)]
    view.refresh()
    view.check()

    store.sql("CREATE DATABASE lake.Made")
    store.sql("CREATE TABLE lake.made.Wide AS SELECT k, [x] AS xs, 1.5 AS d FROM lake.DB.T")
    store.sql("ALTER TABLE lake.made.wide ADD COLUMN note STRING")
    store.sql("ALTER TABLE lake.made.wide RENAME narrow")
    assert store.catalog.list_tables("made") == [("made", "narrow")]
    assert store.sql("SHOW TABLES FROM lake.made") == [("narrow",)]
    made = store.catalog.load_table("made.narrow")
    assert made.location() == f"{store.lake.warehouse}/made.db/wide"
    assert made.schema().as_arrow().names == ["k", "xs", "d", "note"]
    assert sorted(row[:2] for row in read_rows(made)) == [(2, [20]), (3, [30]), (4, [40])]

    with refused("still holds 'narrow'"):
        store.sql("DROP DATABASE lake.made")
    store.sql("DROP TABLE lake.made.narrow FORCE")
    assert store.lake.minio.objects(made.location()) == {}
    store.sql("DROP DATABASE lake.made")
    assert ("made",) not in store.catalog.list_namespaces()

    files = store.lake.minio.objects(table.location())
    store.sql("DROP TABLE lake.db.t")
    with pytest.raises(NoSuchTableError):
        store.catalog.load_table("db.t")
    assert store.lake.minio.objects(table.location()) == files != {}


def test_a_view_is_the_same_in_any_spelling(store):
    table = store.site.table("t", PAIRS, [(1, 10)])
    store.sql("USE lake.Db")
    store.sql(
        "CREATE MATERIALIZED VIEW Totals REFRESH DEFERRED MANUAL "
        "AS SELECT T.k, avg(x) AS x FROM lake.DB.T GROUP BY 1"
    )
    store.sql("REFRESH MATERIALIZED VIEW TOTALS WITH SYNC MODE")
    store.sql("SET CATALOG default_catalog")
    over = store.site.view("SELECT * FROM lake.dB.totalS", refresh_mode="INCREMENTAL")
    append(table, [(1, 20)])
    store.sql("REFRESH MATERIALIZED VIEW lake.db.totals WITH SYNC MODE")
    over.refresh()
    assert over.rows() == store.sql("SELECT * FROM lake.db.totals") == [(1, 15.0)]
    with refused("materialized view"):
        store.sql("DELETE FROM lake.db.toTals WHERE k = 1")


def test_wrong_names_are_told_apart(store):
    store.site.table("orders", PAIRS)
    store.site.table("other", PAIRS)
    for sql, complaint in [
        ("SELECT * FROM lake.db.order_s", "Unknown table.*Did you mean 'orders'"),
        ("SELECT * FROM lake.dc.orders", "Unknown database 'dc'"),
        ("SHOW TABLES FROM lake.dc", "Unknown database 'dc'"),
        ("CREATE TABLE lake.dc.t (x INT)", "Unknown database 'dc'"),
        ("CREATE TABLE lake.db.ORDERS (x INT)", "already exists"),
        ("CREATE DATABASE lake.DB", "already exists"),
        ("ALTER TABLE lake.db.orders RENAME other", "already exists"),
    ]:
        with refused(complaint):
            store.sql(sql)


def test_a_commit_counts_once_whatever_becomes_of_its_request(store):
    table = store.site.table("t", PAIRS)
    mishaps = [*store.mishaps, Fault(reset=True, late=0.0)]
    for k, fault in enumerate(mishaps):
        rule = store.proxy.inject(fault, COMMIT)
        store.sql(f"INSERT INTO lake.db.t VALUES ({k}, 0)")
        assert rule.strikes == 1
    assert store.rows() == [(k, 0) for k in range(len(mishaps))]
    assert len(table.refresh().snapshots()) == len(mishaps)


@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_lost_answer_is_settled_after_another_writer_has_committed(store, takes_effect):
    table = store.site.table("t", PAIRS)
    lost = store.proxy.inject(Fault(reset=True, takes_effect=takes_effect), COMMIT)
    done = []

    def commit_before_the_look(_):
        if lost.strikes and not done:
            done.append(True)
            # It would otherwise wait for the lock that Freshet still holds.
            store.expire_locks()
            append(table.refresh(), [(2, 2)])

    store.proxy.add_rule(commit_before_the_look)
    store.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    assert done
    assert store.rows() == [(1, 1), (2, 2)]


def test_a_commit_that_slips_in_after_the_check_is_not_overwritten(store):
    table = store.site.table("t", PAIRS)
    done = []

    def slip_in(request):
        if request.matches(COMMIT) and not done:
            done.append(True)
            store.expire_locks()
            append(table.refresh(), [(2, 2)])

    store.proxy.add_rule(slip_in, first=True)
    store.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    assert done
    assert store.rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize("fault", [faults.RESET_BEFORE, faults.RESET_AFTER], ids=["lost", "done"])
def test_other_changes_outlast_a_lost_answer(store, fault):
    def with_fault(pattern, sql):
        rule = store.proxy.inject(fault, pattern)
        store.sql(sql)
        assert rule.strikes == 1

    with_fault("CreateDatabase|create_database", "CREATE DATABASE lake.db")
    with_fault("CreateTable|create_table", "CREATE TABLE lake.db.t AS SELECT 1 AS k")
    with_fault("CreateTable|alter_table", "ALTER TABLE lake.db.t RENAME u")
    with_fault("DeleteTable|alter_table", "ALTER TABLE lake.db.u RENAME v")
    assert store.catalog.list_tables("db") == [("db", "v")]
    assert store.rows("db.v") == [(1,)]
    with_fault("DeleteTable|drop_table", "DROP TABLE lake.db.v")
    with_fault("DeleteDatabase|drop_database", "DROP DATABASE lake.db")
    assert ("db",) not in store.catalog.list_namespaces()


@pytest.mark.long
def test_an_outcome_that_cannot_be_learnt_keeps_the_files(store):
    store.site.table("t", PAIRS)
    lost = store.proxy.inject(faults.RESET_AFTER, COMMIT)
    refusal = UNKNOWN_METHOD if store.is_hive else Fault(status=403)
    store.proxy.add_rule(lambda _: refusal if lost.strikes else None)
    with refused("not known whether"):
        store.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    store.proxy.heal()
    assert store.rows() == [(1, 1)]


@pytest.mark.long
def test_random_faults_lose_and_repeat_nothing(store):
    store.site.table("t", PAIRS)
    view = store.site.view("SELECT sum(k) AS k FROM lake.db.t", refresh_mode="INCREMENTAL")
    store.proxy.randomize(seed=7, rate=0.15, faults=store.mishaps)
    for k in range(20):
        store.sql(f"INSERT INTO lake.db.t VALUES ({k}, 0)")
        view.refresh()
        assert view.rows() == [(sum(range(k + 1)),)]
    assert sum(exchange.fault is not None for exchange in store.proxy.seen()) > 10
    assert store.rows() == [(k, 0) for k in range(20)]
