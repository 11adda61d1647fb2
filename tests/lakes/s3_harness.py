"""Calls of FILES() on S3, and temporary keys that a test can make expire."""

import io
import json
import threading
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs

import pyarrow as pa
import pyarrow.parquet as pq
from pymysql.converters import escape_string

from devkit.faults import Fault
from devkit.minio import aws_client

ROLE = "arn:aws:iam::123456789012:role/refresher"


def arguments(path, properties, **options):
    given = {"path": path, **properties, **options}
    return ", ".join(f"'{name}' = '{escape_string(str(value))}'" for name, value in given.items())


def files(path, properties, **options):
    return f"FILES({arguments(path, properties, **options)})"


def parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def error(status, code, **headers):
    body = f"<Error><Code>{code}</Code><Message>Said by the test</Message></Error>"
    return Fault(status=status, body=body.encode(), headers=headers)


def without_keys(properties):
    return {name: value for name, value in properties.items() if not name.endswith("_key")}


class Issuer:
    """Gives out real temporary keys of MinIO's, but says itself how long they last.

    Its methods that take a request are rules for a proxy.
    """

    def __init__(self, minio, seconds=3600):
        self.seconds = seconds
        self.ends = {}
        self.rejections = 0
        self._sts = aws_client("sts", minio.url)
        self._lock = threading.Lock()

    def expire_all(self):
        self.ends = dict.fromkeys(self.ends, 0)

    def guard(self, request):
        """In front of S3: only keys from here pass, while they last."""
        if time.time() < self.ends.get(request.headers.get("x-amz-security-token"), 0):
            return None
        self.rejections += 1
        return error(400, "ExpiredToken")

    def as_sts(self, request):
        [action] = parse_qs(request.body.decode())["Action"]
        members = "".join(f"<{name}>{value}</{name}>" for name, value in self._issue().items())
        result = f"<{action}Result><Credentials>{members}</Credentials></{action}Result>"
        return Fault(status=200, body=f"<{action}Response>{result}</{action}Response>".encode())

    def as_instance(self, request):
        """The second version of EC2's metadata service."""
        if request.matches("^PUT /latest/api/token"):
            return Fault(status=200, body=b"session")
        if request.headers.get("x-aws-ec2-metadata-token") != "session":
            return Fault(status=401)
        if request.matches("/iam/security-credentials/?$"):
            return Fault(status=200, body=b"node")
        if request.matches("/iam/security-credentials/node$"):
            return self.as_container(request)
        return Fault(status=404)

    def as_container(self, _):
        keys = self._issue()
        keys |= {"Code": "Success", "Token": keys.pop("SessionToken")}
        return Fault(status=200, body=json.dumps(keys).encode())

    def _issue(self):
        with self._lock:
            keys = self._sts.assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]
            end = int(time.time()) + self.seconds
            self.ends[keys["SessionToken"]] = end
        return keys | {"Expiration": f"{datetime.fromtimestamp(end, UTC):%Y-%m-%dT%H:%M:%SZ}"}
