"""moto, which stands in for AWS Glue. It also answers as STS, and checks no signature."""

import os
import subprocess
import sys
from functools import cached_property
from http.client import HTTPConnection
from typing import Any

from devkit.daemon import Daemon
from devkit.minio import ACCESS_KEY, REGION, SECRET_KEY, aws_client
from devkit.server import HOST, PATIENCE_SECONDS, ROOT


class Glue(Daemon):
    """Where a method takes an `endpoint`, it is that of a proxy in front of this server."""

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @cached_property
    def client(self) -> Any:
        return aws_client("glue", self.url)

    def reset(self) -> None:
        """Forgets all databases and tables."""
        connection = HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        connection.request("POST", "/moto-api/reset")
        status = connection.getresponse().status
        connection.close()
        if status != 200:
            raise RuntimeError(f"moto answered {status} to a reset:\n{self.log()}")

    def properties(self, endpoint: str | None = None) -> dict[str, str]:
        """How Freshet reaches this server."""
        return {
            "iceberg.catalog.type": "glue",
            "aws.glue.endpoint": endpoint or self.url,
            "aws.glue.region": REGION,
            "aws.glue.access_key": ACCESS_KEY,
            "aws.glue.secret_key": SECRET_KEY,
        }

    def iceberg_properties(self) -> dict[str, str]:
        """How PyIceberg reaches it."""
        return {
            "type": "glue",
            "glue.endpoint": self.url,
            "glue.region": REGION,
            "glue.access-key-id": ACCESS_KEY,
            "glue.secret-access-key": SECRET_KEY,
        }

    def _launch(self) -> subprocess.Popen[bytes]:
        environment = {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}
        command = [sys.executable, "-m", "devkit.glue_server", "--host", HOST, "--port", self.port]
        return self._spawn(command, env=environment | {"PYTHONPATH": str(ROOT)})
