"""Apache Iceberg's own REST test server, over MinIO.

It accepts any token, has no prefixes, and vends MinIO's keys but not its endpoint.
"""

import subprocess

from devkit.jvm import JavaDaemon
from devkit.minio import Minio
from devkit.paths import split_location
from devkit.server import HOST


class IcebergRest(JavaDaemon):
    def __init__(self, minio: Minio) -> None:
        super().__init__()
        self.minio = minio

    def uri(self, bucket: str) -> str:
        """Each `s3://<name>` has a catalog of its own, whose warehouse it is."""
        return f"http://{HOST}:{self.port}/{split_location(bucket)[0]}"

    def _launch(self) -> subprocess.Popen[bytes]:
        properties = self.minio.iceberg_properties() | {
            "clients": "1",  # SQLite has one writer.
            "jdbc.schema-version": "V1",
            "jdbc.strict-mode": "true",
            "include-credentials": "true",
        }
        return self._spawn_java(
            "rest",
            "org.apache.iceberg.rest.LoopbackRestServer",
            [self.port, *(f"{name}={value}" for name, value in properties.items())],
            {"org.slf4j.simpleLogger.defaultLogLevel": "warn"},
        )
