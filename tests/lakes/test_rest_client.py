"""Freshet as the client of a REST catalog: names, tables, logins and credentials."""

import json
import ssl
import subprocess
import time

import pytest
from botocore.credentials import Credentials
from harness import PAIRS, Site, built, refused
from rest_site import COMMIT, LOAD, OAUTH

from devkit.faults import Fault
from devkit.lake import append, properties_sql, read_rows
from devkit.minio import KMS_KEY, aws_client
from devkit.oracle import assert_same_rows
from devkit.paths import split_location
from devkit.rest_backends import forwarding_to, refusal
from devkit.rest_gateway import CLIENT_ID, CLIENT_SECRET, Gateway, as_s3_tables
from devkit.server import HOST, Server, wait_until

TOTALS = "SELECT k, sum(x) AS total FROM lake.db.t GROUP BY k"
TABLES = "/v1/{prefix}/namespaces/{namespace}/tables"


def names(site, statement):
    return [row[0] for row in site.sql(statement) if row[0] != "information_schema"]


def test_a_table_is_created_written_altered_renamed_and_dropped(rest):
    site = rest.attach()
    site.sql(
        "CREATE TABLE lake.db.t (k INT, s STRUCT<a INT, b ARRAY<STRING>>, x INT) "
        'PARTITION BY bucket(k, 4) ORDER BY (x) PROPERTIES ("owner" = "me")'
    )
    site.sql("INSERT INTO lake.db.t (k, x) VALUES (1, 10), (2, 20), (3, 30)")
    site.sql("DELETE FROM lake.db.t WHERE k = 2")
    site.sql("UPDATE lake.db.t SET x = x + 1 WHERE k = 3")
    site.sql("ALTER TABLE lake.db.t ADD COLUMN gone INT")
    site.sql("ALTER TABLE lake.db.t DROP COLUMN gone")  # The catalog goes back to the first schema.
    site.sql("ALTER TABLE lake.db.t ADD COLUMN y STRING")
    site.sql("ALTER TABLE lake.db.t ADD PARTITION COLUMN y")
    site.sql('ALTER TABLE lake.db.t SET ("owner" = "you")')
    site.sql("INSERT INTO lake.db.t (k, x, y) VALUES (4, 40, 'a')")
    site.sql("ALTER TABLE lake.db.t RENAME u")

    table = rest.load("u")
    expected = [(1, None, 10, None), (3, None, 31, None), (4, None, 40, "a")]
    assert_same_rows(read_rows(table), expected)
    assert_same_rows(site.sql("SELECT * FROM lake.db.u"), expected)
    assert table.properties["owner"] == "you"
    assert [str(field.transform) for field in table.spec().fields] == ["bucket[4]", "identity"]
    assert [table.schema().find_column_name(f.source_id) for f in table.sort_order().fields] == [
        "x"
    ]

    site.sql("CREATE TABLE lake.db.copy PARTITION BY (k) AS SELECT k, [x] AS xs FROM lake.db.u")
    assert sorted(read_rows(rest.load("copy"))) == [(1, [10]), (3, [31]), (4, [40])]
    with refused("already exists"):
        site.sql("ALTER TABLE lake.db.u RENAME copy")
    with refused("still holds 'copy'"):
        site.sql("DROP DATABASE lake.db")
    site.sql("DROP TABLE lake.db.u")
    assert_same_rows(read_rows(table), expected)
    folder = rest.load("copy").location()
    assert any(rest.lake.minio.objects(f"{folder}/data").values())
    site.sql("DROP TABLE lake.db.copy FORCE")
    assert not any(rest.lake.minio.objects(f"{folder}/data").values())  # A marker may stay.
    site.sql("DROP DATABASE lake.db")
    assert rest.lake.catalog.list_namespaces() == []


@pytest.mark.long
@pytest.mark.parametrize("version", [1, 3])
def test_iceberg_s_own_server_takes_other_format_versions(server, rest_lake, version):
    server.sql(rest_lake.create_catalog_sql)
    server.sql("CREATE DATABASE lake.db")
    server.sql(
        f'CREATE TABLE lake.db.t PROPERTIES ("format-version" = "{version}") AS SELECT 1 AS k'
    )
    server.sql("INSERT INTO lake.db.t VALUES (2), (3)")
    table = rest_lake.catalog.load_table("db.t")
    assert (table.format_version, sorted(read_rows(table))) == (version, [(1,), (2,), (3,)])
    server.sql(f'ALTER TABLE lake.db.t SET ("format-version" = "{max(version, 2)}")')
    server.sql("DELETE FROM lake.db.t WHERE k = 2")
    assert sorted(read_rows(table.refresh())) == [(1,), (3,)]


def test_names_are_paged_nested_and_escaped(rest):
    site = rest.attach({"rest.nested-namespace-enabled": "true"})
    databases = ["a", "a.b", "a.b.c", "a.d", "a.e", "db", "two words"]
    for name in databases:
        site.sql(f"CREATE DATABASE IF NOT EXISTS lake.`{name}`")
    assert names(site, "SHOW DATABASES FROM lake") == databases
    assert rest.lake.catalog.list_namespaces("a.b") == [("a", "b", "c")]
    tables = ["t1", "t2", "t3", "t4", "é+&="]
    for name in tables:
        site.sql(f"CREATE TABLE lake.`a.b`.`{name}` (k INT)")
    assert names(site, "SHOW TABLES FROM lake.`a.b`") == tables
    assert site.sql("SELECT count(*) FROM lake.`a.b`.`é+&=`") == [(0,)]
    with refused("Unknown table 't11'.*Did you mean 't1'"):
        site.sql("SELECT * FROM lake.`a.b`.t11")
    with refused("Unknown database 'dc'.*Did you mean 'db'"):
        site.sql("SELECT * FROM lake.dc.t")
    with refused("already exists"):
        site.sql("CREATE DATABASE lake.a")

    site = rest.attach()
    assert names(site, "SHOW DATABASES FROM lake") == ["a", "db", "two words"]


def test_a_view_follows_a_table_that_is_sent_only_when_it_has_changed(rest):
    site = rest.attach()
    table, view = built(site, [(1, 1), (2, 2)], TOTALS)
    append(table, [(1, 5)])
    view.refresh_and_check("delta")
    rest.proxy.forget()
    site.check(TOTALS)
    assert {load.status for load in rest.proxy.seen()} == {304}


def test_tokens_are_fetched_kept_and_renewed(rest):
    rest.gateway.token_seconds = 3600
    site = rest.attach(OAUTH | {"oauth2.scope": "PRINCIPAL_ROLE:ALL", "header.Polaris-Realm": "r"})
    site.sql("CREATE TABLE lake.db.t (k INT)")
    assert [form["scope"] for form in rest.gateway.token_requests] == ["PRINCIPAL_ROLE:ALL"]

    # The token is revoked just as a commit is on its way.
    rest.proxy.add_rule(
        lambda request: (
            rest.gateway.tokens.clear()
            if request.matches(COMMIT) and len(rest.gateway.token_requests) == 1
            else None
        )
    )
    rest.gateway.token_seconds = 1
    site.sql("INSERT INTO lake.db.t VALUES (1)")
    assert read_rows(rest.load("t")) == [(1,)]
    assert [commit.status for commit in rest.proxy.seen(COMMIT)][-2:] == [401, 200]
    assert {seen.request.headers["polaris-realm"] for seen in rest.proxy.seen()} == {"r"}

    rest.gateway.token_seconds = 3600
    time.sleep(1)
    rest.proxy.forget()
    site.sql("SELECT * FROM lake.db.t")
    assert rest.proxy.exchanges[0].request.matches("oauth/tokens")


def test_an_outage_of_the_token_server_is_not_a_refused_login(rest):
    rest.gateway.token_seconds = 3600
    site = rest.attach(OAUTH | {"rest.client.max-retries": "1"})
    table, view = built(site, [(1, 1)], TOTALS)
    append(table, [(1, 2)])
    rest.gateway.tokens.clear()
    outage = rest.proxy.inject(Fault(status=503), "oauth/tokens", times=None)
    with refused("Cannot log in to the catalog 'lake': .* is unavailable. HTTP 503"):
        site.sql(TOTALS)
    assert outage.strikes >= 2
    run = view.wait_for(view.start_refresh())
    assert (run.state, view.info()["IS_ACTIVE"]) == ("FAILED", "true")
    rest.proxy.heal()
    view.refresh_and_check("delta")


@pytest.mark.long
def test_a_token_that_cannot_be_renewed_serves_until_it_expires(rest):
    rest.gateway.token_seconds = 16
    site = rest.attach(OAUTH)
    site.sql("SHOW TABLES FROM lake.db")
    outage = rest.proxy.inject(Fault(status=503), "oauth/tokens", times=None)

    def has_tried_to_renew():
        time.sleep(0.2)
        assert site.sql("SHOW TABLES FROM lake.db") == []
        return outage.strikes > 0

    wait_until(has_tried_to_renew, "the renewal")
    assert len(rest.gateway.token_requests) == 1


def test_a_retry_waits_for_as_long_as_the_catalog_asks(rest):
    site = rest.attach()
    site.table("t", PAIRS, [(1, 1)])
    arrivals = []

    def throttle_once(request):
        if not request.matches(LOAD):
            return None
        arrivals.append(time.monotonic())
        return Fault(status=429, headers={"Retry-After": "1"}) if len(arrivals) == 1 else None

    rest.proxy.add_rule(throttle_once)
    assert site.sql("SELECT * FROM lake.db.t") == [(1, 1)]
    assert arrivals[1] - arrivals[0] >= 1


def test_statements_are_taken_as_starrocks_users_write_them(rest):
    rest.gateway.token_seconds = 3600
    rest.attach(OAUTH).table("t", PAIRS, [(1, 1)])
    common = rest.lake.minio.properties() | {
        "type": "iceberg",
        "iceberg.catalog.type": "rest",
        "client.factory": "com.starrocks.connector.iceberg.IcebergAwsClientFactory",
        "enable_metastore_cache": "false",
    }
    bare = {
        "uri": rest.proxy.url,
        "warehouse": "sandbox",
        "credential": OAUTH["oauth2.credential"],
        "scope": "PRINCIPAL_ROLE:ALL",
        "header.Polaris-Realm": "r",
    }
    sql = rest.server.sql
    sql(f"CREATE EXTERNAL CATALOG 'bare' PROPERTIES ({properties_sql(common | bare)})")
    assert sql("SELECT * FROM bare.db.t") == [(1, 1)]
    assert rest.gateway.token_requests[-1]["scope"] == "PRINCIPAL_ROLE:ALL"
    assert rest.proxy.seen("warehouse=sandbox")[0].request.headers["polaris-realm"] == "r"
    assert CLIENT_SECRET not in str(sql("SHOW CREATE CATALOG bare"))
    with refused("are one property, but have different values"):
        sql('ALTER CATALOG bare SET ("iceberg.catalog.warehouse" = "other")')


def test_a_refused_login_is_not_a_missing_table(rest):
    rest.gateway.token_seconds = 3600
    rest.gateway.tokens["a-lasting-token"] = float("inf")
    site = rest.attach({"token": "a-lasting-token"})
    table, view = built(site, [(1, 1)], TOTALS)
    append(table, [(1, 2)])

    rest.gateway.tokens.clear()
    for statement in (TOTALS, "DROP TABLE IF EXISTS lake.db.t", "SHOW TABLES FROM lake.db"):
        with refused("The login to the catalog 'lake' was refused. HTTP 401"):
            site.sql(statement)
    run = view.wait_for(view.start_refresh())
    assert (run.state, view.info()["IS_ACTIVE"]) == ("FAILED", "true")
    history = str(site.sql("SELECT * FROM information_schema.task_runs"))
    assert "login to the catalog 'lake' was refused" in history
    assert "a-lasting-token" not in history + site.server.log()

    rest.gateway.tokens["a-lasting-token"] = float("inf")
    rest.proxy.inject(Fault(status=403), LOAD, times=None)
    with refused("denied permission to load the table 'db.t'"):
        site.sql(TOTALS)
    rest.proxy.heal()
    rest.proxy.inject(Fault(status=404, body=b"default backend - 404"), times=None)
    with refused("is unavailable.*HTTP 404"):
        site.sql("DROP TABLE IF EXISTS lake.db.t")
    rest.proxy.heal()
    rest.proxy.inject(Fault(status=200, body=b"<html>Please log in</html>"), times=None)
    with refused("not a JSON object"):
        site.sql(TOTALS)
    rest.proxy.heal()
    view.refresh_and_check("delta")

    site = rest.attach({"credential": f"{CLIENT_ID}:not-the-secret"})
    with refused("login to the catalog 'lake' was refused.*invalid_client") as error:
        site.sql(TOTALS)
    assert "not-the-secret" not in f"{error.value} {site.sql('SHOW CREATE CATALOG lake')}"


def test_s3_tables_are_signed_for_and_their_restrictions_kept(rest):
    minio = rest.lake.minio
    rest.gateway.signer = (Credentials(minio.access_key, minio.secret_key), "s3tables", "eu-west-2")
    rest.gateway.restrict = as_s3_tables
    signing = {
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "s3tables",
        "rest.signing-region": "eu-west-2",
        "warehouse": "arn:aws:s3tables:us-east-1:111122223333:bucket/lake",
    }
    rest.s3.inject(Fault(status=405), r"^DELETE|\?delete|list-type", times=None)
    site = rest.attach(signing)
    site.sql("CREATE TABLE lake.db.t AS SELECT 1 AS k")
    site.sql("INSERT INTO lake.db.t VALUES (2)")
    site.sql("DELETE FROM lake.db.t WHERE k = 1")
    assert read_rows(rest.load("t")) == [(2,)]
    for name in "abc":
        site.sql(f"CREATE TABLE lake.db.{name} LIKE lake.db.t")
    with refused("overflow|out of range"):
        site.sql("CREATE TABLE lake.db.u AS SELECT 9223372036854775807 * k AS k FROM lake.db.t")
    assert names(site, "SHOW TABLES FROM lake.db") == ["a", "b", "c", "t"]

    with refused("history.expire.min-snapshots-to-keep' is not supported in S3 Tables"):
        site.sql('ALTER TABLE lake.db.t SET ("history.expire.min-snapshots-to-keep" = "5")')
    with refused("chooses a table's location"):
        site.sql(
            f'CREATE TABLE lake.db.u (k INT) PROPERTIES ("location" = "{rest.lake.warehouse}/u")'
        )
    with refused("add FORCE"):
        site.sql("DROP TABLE lake.db.t")
    site.sql("DROP TABLE lake.db.t FORCE")
    assert not rest.lake.catalog.table_exists("db.t")
    assert not [seen for seen in rest.proxy.seen() if seen.status in (400, 403)]

    keys = {"rest.access-key-id": minio.access_key, "rest.secret-access-key": "another-secret"}
    with refused("denied permission.*signature does not match"):
        rest.attach(signing | keys).sql("SHOW TABLES FROM lake.db")


@pytest.mark.long
def test_glue_s_endpoint_is_given_a_location_and_never_asked_to_purge(rest):
    def as_glue(method, path, body):
        creates = method == "POST" and path.endswith("/tables")
        if "purgeRequested=true" in path or (
            creates and (body["stage-create"] or "location" not in body)
        ):
            return refusal(400, "InvalidInputException", "Not as Glue wants it")
        return None

    rest.gateway.restrict = as_glue
    site = rest.attach({"rest.sigv4-enabled": "true", "rest.signing-name": "glue"})
    folder = f"{rest.lake.warehouse}/elsewhere"
    rest.lake.catalog.update_namespace_properties("db", updates={"location": folder})
    site.sql("CREATE TABLE lake.db.t AS SELECT 1 AS k")
    assert read_rows(rest.load("t")) == [(1,)]
    assert rest.lake.minio.objects(folder)
    site.sql("DROP TABLE lake.db.t FORCE")
    assert not rest.lake.minio.objects(folder)


class Vendor:
    """Gives MinIO's temporary credentials, which open only the table's folder."""

    def __init__(self, rest):
        self.valid = set()
        self._sts = aws_client("sts", rest.lake.minio.url)
        self._endpoint = rest.s3.url
        rest.gateway.vend = self.vend
        rest.s3.add_rule(self._refuse_expired)

    def vend(self, location):
        objects = "arn:aws:s3:::{}/{}/*".format(*split_location(location))
        allow = {"Effect": "Allow", "Action": ["s3:*"], "Resource": [objects]}
        keys = self._sts.assume_role(
            RoleArn="arn:aws:iam::111122223333:role/any",
            RoleSessionName="vended",
            Policy=json.dumps({"Version": "2012-10-17", "Statement": [allow]}),
        )["Credentials"]
        self.valid.add(keys["SessionToken"])
        config = {
            "s3.access-key-id": keys["AccessKeyId"],
            "s3.secret-access-key": keys["SecretAccessKey"],
            "s3.session-token": keys["SessionToken"],
        }
        wrong = dict.fromkeys(config, "not-for-this-table")
        return {
            "config": wrong | {"s3.endpoint": self._endpoint, "s3.path-style-access": "true"},
            "storage-credentials": [
                {"prefix": "s3", "config": wrong},
                {"prefix": location, "config": config},
            ],
        }

    def _refuse_expired(self, request):
        token = request.headers.get("x-amz-security-token")
        if token is None or token in self.valid:
            return None
        return Fault(status=400, body=b"<Error><Code>ExpiredToken</Code></Error>")


def test_vended_credentials_are_used_and_renewed_in_the_middle_of_work(rest):
    vendor = Vendor(rest)
    storage = rest.lake.minio.properties(rest.s3.url) | {"aws.s3.secret_key": "opens-nothing"}
    site = rest.attach(storage=storage)
    table, view = built(site, [(1, 1), (2, 2)], TOTALS)

    def expire_at_first(pattern):
        pending = [True]

        def rule(request):
            if request.matches(pattern) and pending and pending.pop():
                vendor.valid.clear()

        rest.s3.add_rule(rule)
        rest.s3.forget()

    append(table, [(1, 5)])
    expire_at_first(r"GET .*\.avro")
    view.refresh_and_check("delta")
    assert any(seen.fault for seen in rest.s3.seen())

    # A staged table cannot be loaded yet.
    expire_at_first(r"PUT .*/copy/")
    site.sql(f"CREATE TABLE lake.db.copy AS {TOTALS}")
    assert any(seen.fault for seen in rest.s3.seen("PUT"))
    assert_same_rows(read_rows(rest.load("copy")), [(1, 6), (2, 2)])

    site = rest.attach({"vended-credentials-enabled": "false"}, storage)
    with refused("access to .* was refused"):
        site.sql("INSERT INTO lake.db.t VALUES (3, 3)")


@pytest.mark.long
def test_credentials_are_renewed_before_their_time_from_their_own_endpoint(rest):
    vendor = Vendor(rest)
    table = rest.lake.create_table("db.t", PAIRS)

    def expiring(location):
        answer = vendor.vend(location)
        config = answer["storage-credentials"][1]["config"]
        config["s3.session-token-expires-at-ms"] = "1000"
        return answer

    rest.gateway.vend = expiring
    rest.gateway.config = {"endpoints": [f"GET {TABLES}/{{table}}/credentials"]}
    rest.gateway.restrict = lambda method, path, body: (
        (200, vendor.vend(table.location())) if path.endswith("/credentials") else None
    )
    append(table, [(1, 2)])
    site = rest.attach()
    assert site.sql("SELECT * FROM lake.db.t") == [(1, 2)]
    time.sleep(0.5)  # Even credentials that seem expired are used for a moment.
    vendor.valid.clear()
    site.sql("INSERT INTO lake.db.t VALUES (3, 4)")
    assert rest.proxy.seen("/credentials")
    assert not any(seen.fault for seen in rest.s3.seen())


def test_new_files_are_encrypted_as_the_catalog_says(rest):
    site, minio = rest.attach(), rest.lake.minio
    table = site.table("t", PAIRS)
    config = {"s3.sse.key": KMS_KEY}
    rest.gateway.vend = lambda _: {"config": config}
    for count, (kind, method) in enumerate([("none", None), ("s3", "AES256"), ("kms", "aws:kms")]):
        config["s3.sse.type"] = kind
        before = minio.objects(table.location())
        rest.attach().sql("INSERT INTO lake.db.t VALUES (1, 1)")
        # The catalog writes the metadata file itself.
        new = [f for f in minio.objects(table.location()) if f not in before and ".json" not in f]
        heads = [minio.client.head_object(Bucket=b, Key=k) for b, k in map(split_location, new)]
        assert [head.get("ServerSideEncryption") for head in heads] == [method] * 3
        assert site.sql("SELECT sum(x) FROM lake.db.t") == [(count + 1,)]
    assert all(head["SSEKMSKeyId"].endswith(KMS_KEY) for head in heads)

    config["s3.sse.type"] = "custom"
    with refused("s3.sse.type 'custom' is not supported"):
        rest.attach().sql("INSERT INTO lake.db.t VALUES (1, 1)")


def test_a_table_s_own_token_is_used_for_its_commits_while_it_lasts(rest):
    rest.gateway.token_seconds = 3600
    rest.gateway.tokens["token-of-the-table"] = float("inf")
    rest.gateway.vend = lambda _: {"config": {"token": "token-of-the-table"}}
    site = rest.attach(OAUTH)
    table = site.table("t", PAIRS)
    site.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    del rest.gateway.tokens["token-of-the-table"]
    site.sql("INSERT INTO lake.db.t VALUES (2, 2)")
    commits = [
        ("of-the-table" in seen.request.headers["authorization"], seen.status)
        for seen in rest.proxy.seen(COMMIT)
    ]
    assert commits == [(True, 200), (True, 401), (False, 200)]
    assert_same_rows(read_rows(table.refresh()), [(1, 1), (2, 2)])


@pytest.mark.long
def test_what_iceberg_s_own_server_cannot_load_is_named_for_what_it_is(server, rest_lake):
    site = Site(server, rest_lake)
    table = site.table("t", PAIRS, [(1, 1)])
    rest_lake.minio.remove(table.metadata_location)
    with refused("lacks a file that it needs to load the table 'db.t'"):
        site.sql("SELECT * FROM lake.db.t")
    site.sql("DROP TABLE lake.db.t")
    assert rest_lake.catalog.list_tables("db") == []

    sql = {"type": "sql", "sql": "SELECT 1, 2", "dialect": "spark"}
    version = {"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}}
    view = {
        "name": "v",
        "schema": json.loads(table.schema().model_dump_json()),
        "view-version": version | {"representations": [sql], "default-namespace": ["db"]},
        "properties": {},
    }
    assert forwarding_to(rest_lake.uri)("POST", "namespaces/db/views", view)[0] == 200
    with refused("lake.db.v is an Iceberg view"):
        site.sql("SELECT * FROM lake.db.v")

    place = f'PROPERTIES ("location" = "{rest_lake.warehouse}/chosen")'
    site.sql(f"CREATE TABLE lake.db.a {place} AS SELECT 1 AS k")
    assert rest_lake.catalog.load_table("db.a").location() == f"{rest_lake.warehouse}/chosen"
    with refused("holds files already"):
        site.sql(f"CREATE TABLE lake.db.b (k INT) {place}")


@pytest.mark.long
def test_the_catalog_may_say_where_s3_is(rest, proxy_to, tmp_path):
    Vendor(rest)
    append(rest.lake.create_table("db.t", PAIRS), [(1, 2)])
    rest.attach(storage={})
    usual = proxy_to(rest.lake.minio.url)
    environment = rest.lake.minio.environment(usual.url)
    with Server(tmp_path / "other", environment=environment) as server:
        server.sql(rest.lake.create_catalog_sql)
        assert server.sql("SELECT * FROM lake.db.t") == [(1, 2)]
    assert (bool(rest.s3.seen()), usual.seen()) == (True, [])


def test_a_certificate_must_be_trusted(rest, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lake -addext"
    subprocess.run(
        [*command.split(), f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Gateway(rest.gateway.backend, tls) as gateway:
        with refused("Cannot trust https://.*SSL_CERT_FILE"):
            rest.attach({"uri": gateway.uri}).sql("SHOW DATABASES FROM lake")
        with Server(tmp_path / "other", environment={"SSL_CERT_FILE": str(certificate)}) as server:
            server.sql(rest.lake.create_catalog_sql)
            assert names(server, "SHOW DATABASES FROM lake") == ["db"]


def test_bad_properties_are_refused_by_name(rest):
    for settings, message in [
        ({"oauth2.credentail": "a:b"}, "Did you mean 'iceberg.catalog.oauth2.credential'"),
        ({"security": "jwt"}, "security 'jwt' is not supported"),
        ({"security": "oauth2"}, "OAuth2 needs the property"),
        ({"uri": f"{HOST}:1"}, "must be an http:// or https:// URI"),
        ({"rest.client.max-retries": "many"}, "max-retries must be a whole number"),
        ({"rest.sigv4-enabled": "true", "rest.access-key-id": "k"}, "must be given together"),
    ]:
        with refused(message):
            rest.attach(settings)
    with refused("has no configuration at .*Check iceberg.catalog.uri"):
        rest.attach({"uri": f"{rest.proxy.url}/wrong"}).sql("SHOW DATABASES FROM lake")
