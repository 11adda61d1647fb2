"""moto, which stands in for AWS Glue. It also answers as STS, and checks no signature."""

import json
import os
import subprocess
from functools import cached_property
from http.client import HTTPConnection
from typing import Any

from devkit.daemon import Daemon
from devkit.faults import Fault, Request, Rule
from devkit.minio import ACCESS_KEY, REGION, SECRET_KEY, aws_client
from devkit.server import HOST, PATIENCE_SECONDS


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
        return self._spawn(["moto_server", "--host", HOST, "--port", self.port], env=environment)


def checking_versions(glue: Glue) -> Rule:
    """For a proxy. Refuses an update of any version but the latest, as Glue does and moto not."""

    def rule(request: Request) -> Fault | None:
        if not request.matches("UpdateTable"):
            return None
        update = json.loads(request.body)
        name = {"DatabaseName": update["DatabaseName"], "Name": update["TableInput"]["Name"]}
        if glue.client.get_table(**name)["Table"]["VersionId"] == update["VersionId"]:
            return None
        return Fault(status=400, body=b'{"__type": "ConcurrentModificationException"}')

    return rule
