"""MinIO, which stands in for S3."""

import base64
import os
import subprocess
import uuid
from functools import cached_property
from http.client import HTTPConnection
from typing import Any

import boto3
from botocore.config import Config

from devkit.daemon import Daemon
from devkit.paths import BUCKET_CLIENTS, split_location
from devkit.server import HOST, PATIENCE_SECONDS, S3_VARIABLES

REGION = "us-east-1"
ACCESS_KEY = "freshet-test-key"
SECRET_KEY = "minio-secret-4f9c1e7a"
KMS_KEY = "lake-key"


def aws_client(service: str, endpoint: str) -> Any:
    """A boto3 client that takes no endpoint, region or key from the machine."""
    return boto3.session.Session().client(
        service,
        endpoint_url=endpoint,
        region_name=REGION,
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(s3={"addressing_style": "path"}, proxies={}),
    )


class Minio(Daemon):
    """Where a method takes an `endpoint`, it is that of a proxy in front of this server."""

    access_key = ACCESS_KEY
    secret_key = SECRET_KEY
    region = REGION

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @cached_property
    def client(self) -> Any:
        return aws_client("s3", self.url)

    def new_bucket(self) -> str:
        """Returns `s3://<name>`."""
        name = f"b-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        BUCKET_CLIENTS[name] = self.client
        return f"s3://{name}"

    def objects(self, prefix: str) -> dict[str, int]:
        """The size of each object whose location starts so."""
        bucket, key = split_location(prefix)
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
        found = (entry for page in pages for entry in page.get("Contents", []))
        return {f"s3://{bucket}/{entry['Key']}": entry["Size"] for entry in found}

    def read(self, location: str) -> bytes:
        bucket, key = split_location(location)
        return bytes(self.client.get_object(Bucket=bucket, Key=key)["Body"].read())

    def write(self, location: str, content: bytes) -> None:
        bucket, key = split_location(location)
        self.client.put_object(Bucket=bucket, Key=key, Body=content)

    def remove(self, location: str) -> None:
        bucket, key = split_location(location)
        self.client.delete_object(Bucket=bucket, Key=key)

    def properties(self, endpoint: str | None = None) -> dict[str, str]:
        """How Freshet reaches this server."""
        return {
            "aws.s3.endpoint": endpoint or self.url,
            "aws.s3.region": REGION,
            "aws.s3.enable_path_style_access": "true",
            "aws.s3.access_key": ACCESS_KEY,
            "aws.s3.secret_key": SECRET_KEY,
        }

    def iceberg_properties(self, endpoint: str | None = None) -> dict[str, str]:
        """How PyIceberg and Iceberg's Java library reach it. Without a region they ask AWS."""
        return {
            "s3.endpoint": endpoint or self.url,
            "s3.region": REGION,
            "client.region": REGION,
            "s3.path-style-access": "true",
            "s3.access-key-id": ACCESS_KEY,
            "s3.secret-access-key": SECRET_KEY,
        }

    def environment(self, endpoint: str | None = None) -> dict[str, str]:
        """How a Freshet whose own warehouse is here reaches it."""
        properties = self.iceberg_properties(endpoint)
        return {variable: properties[name] for name, variable in S3_VARIABLES.items()}

    def _launch(self) -> subprocess.Popen[bytes]:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_DOMAIN": "localhost",  # So that a bucket can be named as <bucket>.localhost.
            "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{base64.b64encode(bytes(32)).decode()}",
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_SCANNER_SPEED": "slowest",
            "MINIO_CI_CD": "on",  # Accepts a folder on the root disk, and reserves less memory.
        }
        address = f"{HOST}:{self.port}"
        command = ["minio", "server", "--quiet", "--address", address, self.folder / "data"]
        return self._spawn(command, env=environment)

    def _is_ready(self) -> bool:
        connection = HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()
