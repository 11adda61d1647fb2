"""What is Glue's own. Where moto does less than the service, the proxy makes up for it."""

import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from harness import PAIRS, Site, refused

from devkit.faults import Fault
from devkit.lake import append, properties_sql, read_rows
from devkit.minio import ACCESS_KEY, REGION, SECRET_KEY


@pytest.fixture
def proxy(glue, glue_lake, proxy_to):
    proxy = proxy_to(glue.url)
    glue_lake.properties |= glue.properties(proxy.url)
    return proxy


def failure(name, message="No."):
    return Fault(status=400, body=json.dumps({"__type": name, "Message": message}).encode())


def test_requests_are_signed_as_botocore_signs_them(server, glue_lake, proxy):
    glue_lake.properties |= {"aws.glue.catalog_id": "123456789012", "aws.glue.session_token": "tk"}
    Site(server, glue_lake).sql("SHOW DATABASES FROM lake")
    [exchange] = proxy.seen()
    sent = exchange.request
    assert json.loads(sent.body) == {"CatalogId": "123456789012"}
    assert sent.headers["x-amz-security-token"] == "tk"

    fields = dict(
        part.split("=") for part in sent.headers["authorization"].split(" ", 1)[1].split(", ")
    )
    headers = {name: sent.headers[name] for name in fields["SignedHeaders"].split(";")}
    assert "x-amz-target" in headers
    request = AWSRequest("POST", proxy.url + sent.path, headers, sent.body)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "glue", REGION)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert fields["Signature"] == signer.signature(text, request)


def test_a_commit_keeps_what_others_wrote_in_the_entry(server, glue, glue_lake, proxy):
    site = Site(server, glue_lake)
    table = site.table("t", PAIRS)
    entry = glue.client.get_table(DatabaseName="db", Name="t")["Table"]
    entry["Parameters"]["steward"] = "ann"
    entry["StorageDescriptor"]["Columns"][0]["Comment"] = "The key"
    kept = {name: entry[name] for name in ("Name", "Parameters", "StorageDescriptor", "TableType")}
    glue.client.update_table(DatabaseName="db", TableInput=kept | {"Description": "Pairs"})

    site.sql("ALTER TABLE lake.db.t ADD COLUMN more MAP<STRING, ARRAY<DECIMAL(9, 2)>>")
    entry = glue.client.get_table(DatabaseName="db", Name="t")["Table"]
    assert entry["Description"] == "Pairs"
    assert entry["Parameters"]["steward"] == "ann"
    assert entry["Parameters"]["previous_metadata_location"] == table.metadata_location
    assert [(c["Type"], c.get("Comment")) for c in entry["StorageDescriptor"]["Columns"]] == [
        ("int", "The key"),
        ("bigint", None),
        ("map<string,array<decimal(9,2)>>", None),
    ]
    [update] = proxy.seen("UpdateTable")
    assert json.loads(update.request.body)["SkipArchive"] is True


def test_other_formats_are_hidden_refused_and_never_dropped(server, glue, glue_lake):
    site = Site(server, glue_lake)
    site.sql("CREATE DATABASE lake.db")
    for name, kind in [("csv", "EXTERNAL_TABLE"), ("v", "VIRTUAL_VIEW")]:
        glue.client.create_table(DatabaseName="db", TableInput={"Name": name, "TableType": kind})
    assert site.sql("SHOW TABLES FROM lake.db") == []
    for sql, complaint in [
        ("SELECT * FROM lake.db.csv", "another format"),
        ("DROP TABLE lake.db.csv", "another format"),
        ("SELECT * FROM lake.db.v", "is a view"),
        ("DROP DATABASE lake.db", "still holds 'csv'"),
    ]:
        with refused(complaint):
            site.sql(sql)
    assert len(glue.client.get_tables(DatabaseName="db")["TableList"]) == 2


def test_pages_are_followed_even_past_an_empty_one(server, glue_lake, proxy):
    pages = {None: (["b"], "1"), "1": ([], "2"), "2": (["a"], None)}

    def page(request):
        names, token = pages[json.loads(request.body).get("NextToken")]
        answer = {"DatabaseList": [{"Name": name} for name in names], "NextToken": token}
        return Fault(status=200, body=json.dumps(answer).encode())

    proxy.add_rule(page)
    Site(server, glue_lake)
    assert {("a",), ("b",)} <= set(server.sql("SHOW DATABASES FROM lake"))
    pages["2"] = ([], "1")
    with refused("same page"):
        server.sql("SHOW DATABASES FROM lake")


def test_errors_with_the_status_400_are_told_apart(server, glue_lake, proxy):
    site = Site(server, glue_lake)
    table = site.table("t", PAIRS)
    for name in ("UnrecognizedClientException", "com.amazon.coral.service#AccessDeniedException"):
        proxy.inject(failure(name), times=None)
        with refused("refused the login or the permission for GetTable"):
            site.sql("SELECT * FROM lake.db.t")
        proxy.heal()

    proxy.inject(failure("ThrottlingException"), "UpdateTable")
    site.sql("INSERT INTO lake.db.t VALUES (1, 1)")
    timeout = failure("OperationTimeoutException")
    proxy.inject(Fault(status=400, body=timeout.body, takes_effect=True), "UpdateTable")
    site.sql("INSERT INTO lake.db.t VALUES (2, 2)")

    files = glue_lake.minio.objects(table.location())
    proxy.inject(failure("ResourceNumberLimitExceededException", "Too many versions"), "Update")
    with refused("Too many versions"):
        site.sql("INSERT INTO lake.db.t VALUES (3, 3)")
    assert sorted(read_rows(table.refresh())) == [(1, 1), (2, 2)]
    assert glue_lake.minio.objects(table.location()) == files


def test_a_commit_during_a_rename_is_not_lost(server, glue_lake, proxy):
    site = Site(server, glue_lake)
    table = site.table("t", PAIRS)
    proxy.add_rule(lambda request: append(table, [(1, 1)]) if request.matches("Create") else None)
    with refused("changed by another commit"):
        site.sql("ALTER TABLE lake.db.t RENAME u")
    assert site.sql("SHOW TABLES FROM lake.db") == [("t",)]
    assert site.sql("SELECT * FROM lake.db.t") == [(1, 1)]


def test_wrong_properties_are_named(server):
    for kind, properties, complaint in [
        ("glue", {"aws.glue.regoin": "x"}, "Did you mean 'aws.glue.region'"),
        ("glue", {"aws.glue.region": "us/east"}, "not the name of a region"),
        ("glue", {"aws.glue.endpoint": "ftp://127.0.0.1"}, "must start with https"),
        ("glue", {"azure.blob.container": "x"}, "not supported"),
        ("hive", {}, "needs the property .*hive.metastore.uris"),
        ("hive", {"hive.metastore.uris": "127.0.0.1:9083"}, "thrift://host:port"),
        ("hive", {"hive.metastore.uris": "thrift://127.0.0.1:99999"}, "thrift://host:port"),
        ("hive", {"hive.metastore.sasl.enabled": "true"}, "neither Kerberos nor SASL"),
        ("hive", {"catalog.access.control": "ranger"}, "'ranger' is not supported"),
        ("nessie", {}, "'nessie' are not supported"),
    ]:
        text = properties_sql({"type": "iceberg", "iceberg.catalog.type": kind, **properties})
        with refused(complaint):
            server.sql(f"CREATE EXTERNAL CATALOG c PROPERTIES ({text})")
