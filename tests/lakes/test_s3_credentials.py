"""Each source of credentials, their renewal, and refusals."""

import time
from urllib.parse import parse_qs

import pytest
from harness import Site, refused, sales_rows
from s3_harness import ROLE, Issuer, error, files, without_keys

from devkit import faults
from devkit.lake import append
from devkit.server import Server, wait_until


@pytest.fixture
def source(minio, bucket):
    minio.write(f"{bucket}/a.csv", b"7\n")
    return f"{bucket}/a.csv"


@pytest.fixture
def issuer(minio):
    return Issuer(minio)


@pytest.fixture
def guarded(minio, proxy_to, issuer):
    """A proxy of MinIO that takes only the issuer's keys."""
    proxy = proxy_to(minio.url)
    proxy.add_rule(issuer.guard)
    return proxy


@pytest.fixture
def service(minio, proxy_to):
    """Starts a service that answers by a rule."""

    def start(rule):
        proxy = proxy_to(minio.url)
        proxy.add_rule(rule)
        return proxy

    return start


def forms(sts):
    return [parse_qs(exchange.request.body.decode()) for exchange in sts.seen()]


def assuming(sts):
    return {"aws.s3.iam_role_arn": ROLE, "aws.s3.sts.endpoint": sts.url}


def test_a_role_is_assumed_at_a_real_token_service(shared_server, minio, proxy_to, source):
    sts, s3 = proxy_to(minio.url), proxy_to(minio.url)
    throttled = sts.inject(faults.THROTTLED)
    properties = minio.properties(s3.url) | assuming(sts) | {"aws.s3.external_id": "tenant-7"}
    assert shared_server.sql(f"SELECT * FROM {files(source, properties)}") == [(7,)]
    assert throttled.strikes == 1
    assert [(f["RoleArn"], f["ExternalId"]) for f in forms(sts)] == [([ROLE], ["tenant-7"])] * 2
    assert {minio.access_key in e.request.headers["authorization"] for e in s3.seen()} == {False}


@pytest.mark.parametrize("flag", ["use_web_identity_token_file", "use_aws_sdk_default_behavior"])
def test_a_web_identity_follows_its_rotated_token(
    tmp_path, minio, source, issuer, guarded, service, flag
):
    token = tmp_path / "token"
    token.write_text("first-identity-token\n")
    sts = service(issuer.as_sts)

    def rotate(_):
        if len(sts.seen()) == 1:
            token.write_text("second-identity-token\n")
            issuer.expire_all()

    guarded.add_rule(rotate)
    environment = {
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(token),
        "AWS_ROLE_ARN": ROLE,
        "AWS_ENDPOINT_URL_STS": sts.url,
    }
    properties = without_keys(minio.properties(guarded.url)) | {f"aws.s3.{flag}": "true"}
    query = f"SELECT * FROM {files(source, properties)}"
    with Server(tmp_path / "data", environment=environment) as server:
        assert server.sql(query) == [(7,)]
        sent = [form["WebIdentityToken"] for form in forms(sts)]
        assert sent == [["first-identity-token"], ["second-identity-token"]]

        sts.heal()
        sts.inject(error(400, "InvalidIdentityToken"), times=None)
        with refused(f"Cannot assume the role {ROLE}: STS refused.*InvalidIdentityToken"):
            server.sql(query)
        token.unlink()
        with refused("The web identity has no token"):
            server.sql(query)


@pytest.mark.parametrize("kind", ["instance", "container"])
def test_the_machine_has_a_role(tmp_path, minio, source, issuer, guarded, service, kind):
    properties = without_keys(minio.properties(guarded.url))
    if kind == "instance":
        properties["aws.s3.use_instance_profile"] = "true"
        environment = {
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": service(issuer.as_instance).url,
            "AWS_EC2_METADATA_DISABLED": "false",
        }
    else:
        environment = {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": service(issuer.as_container).url + "/k"
        }
    guarded.add_rule(lambda _: None if guarded.seen() else issuer.expire_all())
    with Server(tmp_path / "data", environment=environment) as server:
        assert server.sql(f"SELECT * FROM {files(source, properties)}") == [(7,)]
    assert issuer.rejections == 1


def test_keys_that_expire_during_a_refresh_are_renewed(
    server, minio, s3_lake, issuer, guarded, service
):
    s3_lake.properties |= minio.properties(guarded.url) | assuming(service(issuer.as_sts))
    site = Site(server, s3_lake)
    sales = site.sales()
    view = site.daily_totals()
    view.refresh()
    append(sales, sales_rows(amount=5))
    server.arm("refresh.planned", "pause")  # A unit may find all of a small file in the cache.
    run = view.start_refresh()
    server.wait_reached("refresh.planned")
    issuer.expire_all()
    server.disarm("refresh.planned")
    finished = view.wait_for(run)
    assert (finished.state, finished.strategies) == ("SUCCESS", {"delta"})
    view.check()
    assert len(issuer.ends) == 2
    assert not any(token in server.log() for token in issuer.ends)


def test_keys_are_renewed_ahead_and_serve_on_if_that_fails(
    server, minio, s3_lake, issuer, guarded, service
):
    issuer.seconds = 8
    is_down = iter([False, True])
    sts = service(
        lambda request: (
            error(403, "AccessDenied") if next(is_down, False) else issuer.as_sts(request)
        )
    )
    s3_lake.properties |= minio.properties(guarded.url) | assuming(sts)
    site = Site(server, s3_lake)
    site.sales()
    site.check("SELECT count(*) FROM lake.db.sales")
    listing = files(f"{s3_lake.warehouse}/db/sales", {}, list_files_only="true")

    def has_asked(times):
        server.sql(f"SELECT * FROM {listing}")
        time.sleep(0.05)
        return len(sts.seen()) >= times

    wait_until(lambda: has_asked(3), "an early renewal, and another")
    assert (len(issuer.ends), issuer.rejections) == (2, 0)
    assert "were not renewed" in server.log()


def test_a_refusal_is_not_a_missing_file(shared_server, minio, proxy_to, source, bucket):
    proxy = proxy_to(minio.url)
    wrong = minio.properties(proxy.url) | {"aws.s3.secret_key": "not-the-secret-key"}
    with refused(r"access to \S+ was refused for .*files") as caught:
        shared_server.sql(f"SELECT * FROM {files(source, wrong)}")
    assert "not-the-secret-key" not in str(caught.value)
    with refused("was refused.*SignatureDoesNotMatch"):
        shared_server.sql(f"INSERT INTO {files(f'{bucket}/out', wrong, format='csv')} SELECT 1")
    with refused("No AWS credentials were given"):
        shared_server.sql(f"SELECT * FROM {files(source, without_keys(wrong))}")
    assert list(minio.objects(bucket)) == [source]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"aws.s3.acess_key": "a"}, "Did you mean 'aws.s3.access_key'"),
        ({"aws.s3.secret_key": ""}, "must be given together"),
        ({"aws.s3.region": "eu/west"}, "not the name of a region"),
        ({"aws.s3.enable_ssl": "maybe"}, "must be true or false"),
        ({"aws.s3.use_web_identity_token_file": "true"}, "AWS_WEB_IDENTITY_TOKEN_FILE"),
        ({"aws.s3.sse.type": "kms"}, "'aws.s3.sse.type' is not supported.*default encryption"),
        ({"aws.s3.requester_pays": "true"}, "is not supported.*Requester Pays"),
        ({"path": "s3://b--use1-az4--x-s3/a.csv"}, "Directory buckets are not supported"),
    ],
)
def test_bad_properties(shared_server, minio, source, change, cause):
    with refused(cause):
        shared_server.sql(f"SELECT * FROM {files(source, minio.properties() | change)}")
