"""No password, key or token comes back out of the server."""

import pymysql
import pytest
from harness import PAIRS, Site, refused

from devkit.faults import Fault
from devkit.lake import properties_sql
from devkit.minio import SECRET_KEY

# Too short to be blanked wherever it appears, so it shows if any place relies on that.
SHORT = "hunter2"

CATALOGS = {
    "rest": {
        "iceberg.catalog.uri": "http://127.0.0.1:1",
        "iceberg.catalog.oauth2.credential": f"me:{SHORT}",
        "iceberg.catalog.header.X-Api-Key": SHORT,
    },
    "glue": {
        "aws.glue.endpoint": "http://127.0.0.1:1",
        "aws.glue.access_key": SHORT,
        "aws.glue.secret_key": SHORT,
        "aws.glue.session_token": SHORT,
    },
    "jdbc": {"iceberg.catalog.uri": f"jdbc:postgresql://127.0.0.1:1/db?user=me&password={SHORT}"},
    "hive": {"hive.metastore.uris": "thrift://127.0.0.1:1"},
}


def error_of(server, sql):
    with pytest.raises(pymysql.MySQLError) as caught:
        server.sql(sql)
    return caught.value.args[1]


def test_show_create_catalog_masks_them(server):
    for kind, own in CATALOGS.items():
        storage = {"aws.s3.access_key": SHORT, "aws.s3.secret_key": SHORT}
        properties = {"type": "iceberg", "iceberg.catalog.type": kind, **own, **storage}
        server.sql(f"CREATE EXTERNAL CATALOG {kind} PROPERTIES ({properties_sql(properties)})")
        [(_, text)] = server.sql(f"SHOW CREATE CATALOG {kind}")
        assert SHORT not in text
        assert "127.0.0.1:1" in text
        assert all(key in text for key in properties)


def test_a_mistyped_statement_does_not_quote_them(server):
    start = 'CREATE EXTERNAL CATALOG c PROPERTIES ("type"="iceberg", "iceberg.catalog.type"="hive",'
    for rest, complaint in [
        (f'"aws.s3.secret_key" = {SHORT})', "text without quotes"),
        (f'"aws.s3.secret_key" = `{SHORT}`)', "text without quotes"),
        (f'"aws.s3.secret_key" {SHORT})', "text without quotes"),
        (f'"aws.s3.secret_key" = "ab"{SHORT}"cd")', "text without quotes"),
        (f'"aws.s3.secret_key" "{SHORT}")', "found a string"),
        (f'"aws.s3.secret_key" = "{SHORT})', "never closed"),
        (f'"aws.s3.secert_key" = "{SHORT}")', "Did you mean 'aws.s3.secret_key'"),
        (f'"hive.metastore.uris" = "thrift://me:{SHORT}@127.0.0.1:1")', "thrift://host:port"),
    ]:
        message = error_of(server, start + rest)
        assert complaint in message
        assert SHORT not in message
    assert SHORT not in server.log()


def test_definitions_and_history_mask_them_and_still_work(server, minio, bucket):
    minio.write(f"{bucket}/a.csv", b"1\n2\n")

    def files(name, secret):
        # First, so that the excerpt of a failed statement reaches it.
        properties = {"aws.s3.secret_key": "", "path": f"{bucket}/{name}", **minio.properties()}
        return f"FILES({properties_sql(properties | {'aws.s3.secret_key': secret})})"

    server.sql("CREATE DATABASE db")
    server.sql("USE db")
    server.sql("CREATE TABLE t (x INT)")
    server.sql(f"CREATE TASK good AS INSERT INTO t SELECT * FROM {files('a.csv', SECRET_KEY)}")
    server.sql(f"CREATE TASK bad AS SELECT * FROM {files('a.csv', SHORT)}")
    server.sql(f"CREATE VIEW v AS SELECT $1 AS x FROM {files('a.csv', SECRET_KEY)}")
    server.restart()
    server.sql("EXECUTE TASK db.good")
    assert '"aws.s3.secret_key" = "******"' in error_of(server, "EXECUTE TASK db.bad")
    assert server.sql("SELECT sum(x) FROM db.t") == server.sql("SELECT sum(x) FROM db.v") == [(3,)]

    for sql in [
        "SHOW CREATE TASK db.good",
        "SHOW CREATE TASK db.bad",
        "SHOW CREATE VIEW db.v",
        *(f"SELECT * FROM information_schema.{name}" for name in ("tasks", "task_runs", "views")),
    ]:
        shown = str(server.sql(sql))
        assert "******" in shown, sql
        assert SECRET_KEY not in shown and SHORT not in shown, sql
    assert SECRET_KEY not in server.log() and SHORT not in server.log()


def test_a_service_that_echoes_them_is_not_quoted(server, glue_lake, glue, proxy_to):
    proxy = proxy_to(glue.url)
    glue_lake.properties |= glue.properties(proxy.url)
    site = Site(server, glue_lake)
    site.table("t", PAIRS, [(1, 1)])
    view = site.view("SELECT k FROM lake.db.t")
    server.restart()
    echo = f'{{"__type": "AccessDeniedException", "Message": "Bad key {SECRET_KEY}."}}'
    proxy.inject(Fault(status=400, body=echo.encode()), times=None)
    run = view.wait_for(view.start_refresh())
    assert run.state == "FAILED"
    assert "Bad key ******." in str(server.sql("SELECT * FROM information_schema.task_runs"))
    with refused(r"Bad key \*{6}\."):
        server.sql("SELECT * FROM lake.db.t")
    assert SECRET_KEY not in server.log()


def test_a_running_statement_outlasts_alter_catalog(server, s3_lake, minio, proxy_to):
    proxy = proxy_to(minio.url)
    s3_lake.properties |= minio.properties(proxy.url)
    site = Site(server, s3_lake)
    site.table("t", PAIRS, [(1, 1)])
    other, altered = server.connect().cursor(), []

    def alter(request):
        if request.matches(r"GET .*/snap-") and not altered:
            altered.append(other.execute('ALTER CATALOG lake SET ("aws.s3.enable_ssl" = "false")'))

    proxy.add_rule(alter)
    assert site.sql("SELECT * FROM lake.db.t") == [(1, 1)]
    assert altered


def test_alter_catalog_replaces_a_key(server, s3_lake):
    s3_lake.properties["aws.s3.secret_key"] = "an-old-secret"
    site = Site(server, s3_lake)
    site.table("t", PAIRS, [(1, 1)])
    with refused("refused|denied"):
        server.sql("SELECT * FROM lake.db.t")
    server.sql(f'ALTER CATALOG lake SET ("aws.s3.secret_key" = "{SECRET_KEY}")')
    site.check("SELECT * FROM lake.db.t")

    before = server.sql("SHOW CREATE CATALOG lake")
    for change, complaint in [
        ('lake SET ("aws.s3.secret_key" = "******")', "is masked"),
        ('lake SET ("aws.s3.regoin" = "x")', "Did you mean 'aws.s3.region'"),
        ('lakes SET ("aws.s3.region" = "x")', "Unknown catalog 'lakes'"),
        ('default_catalog SET ("aws.s3.region" = "x")', "cannot be altered"),
    ]:
        with refused(complaint):
            server.sql(f"ALTER CATALOG {change}")
    server.kill()
    server.start()
    assert server.sql("SHOW CREATE CATALOG lake") == before
    site.check("SELECT * FROM lake.db.t")


def test_the_names_of_columns_do_not_hold_them(server, minio, bucket):
    minio.write(f"{bucket}/a.csv", b"1\n2\n")
    files = f"FILES({properties_sql({'path': f'{bucket}/a.csv', **minio.properties()})})"
    query = f"SELECT (SELECT count(*) FROM {files})"
    [row] = server.dicts(query)
    assert [*row.values()] == [2]
    assert "******" in str(row) and SECRET_KEY not in str(row)
