"""Uploads in parts, retries, redirects, certificates and cancellation."""

import base64
import random
import re
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from select import select

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from harness import refused
from s3_harness import error, files

from devkit import faults
from devkit.minio import split_location
from devkit.server import HOST, Server, wait_until

PART, COMPLETE = r"^PUT .*partNumber=", r"^POST .*uploadId="


@pytest.fixture
def proxy(minio, proxy_to):
    return proxy_to(minio.url)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A CSV file of three parts."""
    text = base64.b64encode(random.Random(1).randbytes(13 << 20))
    path = tmp_path_factory.mktemp("large") / "large.csv"
    path.write_bytes(b"".join(text[at : at + 999] + b"\n" for at in range(0, len(text), 999)))
    return path


@pytest.fixture
def upload(shared_server, minio, proxy, bucket, large):
    """Copies it to `a.csv` through the proxy."""
    target = files(f"{bucket}/a.csv", minio.properties(proxy.url))
    return lambda: shared_server.sql(f"INSERT INTO {target} SELECT * FROM {files(large, {})}")


def unfinished(minio, bucket):
    name, _ = split_location(bucket)
    return minio.client.list_multipart_uploads(Bucket=name, Prefix="a.csv").get("Uploads", [])


def test_an_upload_in_parts_outlasts_faults(minio, proxy, bucket, large, upload):
    rules = [
        proxy.inject(faults.THROTTLED, r"^POST .*\?uploads"),
        proxy.inject(faults.RESET_AFTER, f"{PART}2"),
        proxy.inject(error(400, "RequestTimeout"), f"{PART}3"),
        proxy.inject(error(200, "InternalError"), COMPLETE),
        proxy.inject(faults.UNAVAILABLE_AFTER, COMPLETE),
    ]
    upload()
    assert [rule.strikes for rule in rules] == [1] * len(rules)
    assert sorted(minio.read(f"{bucket}/a.csv").split()) == sorted(large.read_bytes().split())
    assert unfinished(minio, bucket) == []


def test_a_failed_upload_is_aborted(minio, proxy, bucket, upload):
    proxy.inject(error(507, "XMinioStorageFull"), f"{PART}3")
    with refused("Cannot write .*a.csv.*XMinioStorageFull"):
        upload()
    assert (minio.objects(bucket), unfinished(minio, bucket)) == ({}, [])


def test_an_upload_in_parts_never_overwrites(minio, proxy, bucket, upload):
    target = f"{bucket}/a.csv"
    proxy.add_rule(lambda r: minio.write(target, b"theirs") if r.matches(COMPLETE) else None)
    with refused("exists already"):
        upload()
    assert (minio.read(target), unfinished(minio, bucket)) == (b"theirs", [])


@pytest.mark.parametrize("fault", [f for f in faults.ALL_FAULTS if f != faults.DELAY])
def test_every_kind_of_request_is_retried(shared_server, minio, proxy, bucket, fault):
    kinds = ["^PUT", "^HEAD", "^GET .*list-type", "^GET .*csv"]
    rules = [proxy.inject(fault, kind) for kind in kinds]
    call = files(f"{bucket}/out", minio.properties(proxy.url), format="csv")
    shared_server.sql(f"INSERT INTO {call} SELECT 12345")
    assert shared_server.sql(f"SELECT * FROM {call}") == [(12345,)]
    assert [rule.strikes for rule in rules] == [1] * len(kinds)


def test_retries_end(tmp_path, minio, proxy, bucket):
    proxy.inject(faults.UNAVAILABLE_BEFORE, times=None)
    query = f"SELECT * FROM {files(f'{bucket}/a.csv', minio.properties(proxy.url))}"
    with (
        Server(tmp_path, environment={"AWS_MAX_ATTEMPTS": "3"}) as server,
        refused(f"{proxy.url} is unavailable.*503"),
    ):
        server.sql(query)
    assert len(proxy.seen()) == 3


def test_a_web_page_is_not_an_empty_folder(shared_server, minio, proxy, bucket):
    proxy.inject(faults.Fault(status=200, body=b"<html></html>"), "list-type", times=None)
    call = files(f"{bucket}/", minio.properties(proxy.url), list_files_only="true")
    with refused("not a whole listing"):
        shared_server.sql(f"SELECT * FROM {call}")


def test_the_bucket_can_be_part_of_the_host(shared_server, minio, proxy, bucket):
    properties = minio.properties(f"http://localhost:{proxy.port}")
    properties["aws.s3.enable_path_style_access"] = "false"
    call = files(bucket, properties, format="csv")
    shared_server.sql(f"INSERT INTO {call} SELECT 7")
    assert shared_server.sql(f"SELECT * FROM {call}") == [(7,)]
    hosts = {exchange.request.headers["host"] for exchange in proxy.seen()}
    assert hosts == {f"{split_location(bucket)[0]}.localhost:{proxy.port}"}


def test_a_double_slash_stays_in_a_key(shared_server, minio, proxy, bucket):
    """S3 allows one, and a table whose location ends in a slash has them. MinIO does not."""
    proxy.inject(faults.Fault(status=200, body=b""), "^PUT")
    call = files(f"{bucket}/a//b", minio.properties(proxy.url), format="csv")
    shared_server.sql(f"INSERT INTO {call} SELECT 7")
    [sent] = [exchange.request for exchange in proxy.seen()]
    assert sent.path.startswith(f"/{split_location(bucket)[0]}/a//b/")

    names, signature = re.findall(
        r"(?:SignedHeaders|Signature)=([^,]+)", sent.headers["authorization"]
    )
    request = AWSRequest(
        "PUT", proxy.url + sent.path, {n: sent.headers[n] for n in names.split(";")}
    )
    request.context["timestamp"] = sent.headers["x-amz-date"]
    boto = S3SigV4Auth(Credentials(minio.access_key, minio.secret_key), "s3", minio.region)
    text = boto.string_to_sign(request, boto.canonical_request(request))
    assert signature == boto.signature(text, request)


def test_a_bucket_is_followed_to_its_region(shared_server, minio, proxy, bucket):
    minio.write(f"{bucket}/a.csv", b"7\n")
    moved = error(301, "PermanentRedirect", **{"x-amz-bucket-region": minio.region})
    proxy.add_rule(lambda r: moved if "/eu-west-1/" in r.headers["authorization"] else None)
    call = files(f"{bucket}/a.csv", minio.properties(proxy.url) | {"aws.s3.region": "eu-west-1"})
    assert shared_server.sql(f"SELECT * FROM {call}") == [(7,)]
    assert sum(exchange.fault is not None for exchange in proxy.seen()) == 1


@pytest.fixture(params=["silent", "failing"])
def outage(request, proxy):
    """The store gives no useful answer. Gives an event that is set by the first request."""
    asked, over = threading.Event(), threading.Event()

    def never(_):
        asked.set()
        if request.param == "silent":
            over.wait()
        return faults.UNAVAILABLE_BEFORE

    proxy.add_rule(lambda r: never(r) if r.method == "PUT" else None)
    yield asked
    over.set()


def test_a_timeout_ends_the_wait(shared_server, minio, proxy, bucket, outage):
    out = files(f"{bucket}/out", minio.properties(proxy.url), format="csv")
    with shared_server.connect(read_timeout=10) as client, refused("ran past its insert_timeout"):
        client.cursor().execute(f"INSERT INTO {out} PROPERTIES ('timeout' = '1') SELECT 1")
    assert outage.is_set()


def test_stopping_the_server_ends_the_wait(tmp_path, minio, proxy, bucket, outage):
    out = files(f"{bucket}/out", minio.properties(proxy.url), format="csv")
    with Server(tmp_path, environment={"AWS_MAX_ATTEMPTS": "1000"}) as server:
        server.sql(f"SUBMIT TASK AS INSERT INTO {out} SELECT 1")
        wait_until(outage.is_set, "the upload")
        server.stop()
    assert minio.objects(bucket) == {}


@contextmanager
def behind_tls(port, certificate, key):
    """Gives the port of a TLS front for this one."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def relay(plain):
        with (
            suppress(OSError),
            context.wrap_socket(plain, server_side=True) as client,
            socket.create_connection((HOST, port)) as store,
        ):
            while data := (ready := select([client, store], [], [])[0][0]).recv(1 << 16):
                (store if ready is client else client).sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_certificates_are_checked(shared_server, tmp_path, minio, bucket):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = (
        f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=s3 -addext subjectAltName=IP:{HOST}"
    )
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
    with behind_tls(minio.port, certificate, key) as port:
        call = files(f"{bucket}/a.csv", minio.properties(f"{HOST}:{port}"))
        with refused("was refused.*certificate"):
            shared_server.sql(f"INSERT INTO {call} SELECT 7")
        bundle = tmp_path / "bundle.pem"
        with Server(tmp_path / "data", environment={"AWS_CA_BUNDLE": str(bundle)}) as server:
            with refused("was refused.*curlCode: 77"):
                server.sql(f"INSERT INTO {call} SELECT 7")
            another = ["-keyout", tmp_path / "another.pem", "-out", bundle]
            subprocess.run([*command.split(), *another], check=True)
            with refused("was refused.*certificate"):
                server.sql(f"INSERT INTO {call} SELECT 7")
            bundle.write_bytes(certificate.read_bytes())
            server.sql(f"INSERT INTO {call} SELECT 7")
            assert server.sql(f"SELECT * FROM {call}") == [(7,)]
            misnamed = files(f"{bucket}/a.csv", minio.properties(f"localhost:{port}"))
            with refused("was refused.*certificate"):
                server.sql(f"SELECT * FROM {misnamed}")
