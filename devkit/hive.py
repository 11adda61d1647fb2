"""Apache Hive's own metastore, with its database in PostgreSQL and its warehouse in MinIO.

On the embedded Derby it would deadlock whenever two writers contend for a lock.
"""

import subprocess
import tarfile
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from hive_metastore import ttypes as hive
from pyiceberg.catalog.hive import _HiveClient

from devkit.jvm import JavaDaemon, install
from devkit.minio import Minio
from devkit.postgres import Postgres
from devkit.server import HOST

_SCHEMA = "postgres/hive-schema-4.0.0.postgres.sql"


class Hive(JavaDaemon):
    def __init__(self, minio: Minio, postgres: Postgres) -> None:
        super().__init__()
        self.minio = minio
        self._postgres = postgres

    @property
    def url(self) -> str:
        return f"thrift://{HOST}:{self.port}"

    def client(self) -> AbstractContextManager[Any]:
        """Hive's generated Thrift client, which PyIceberg carries."""
        return _HiveClient(self.url)

    def lock(self, database: str, table: str, agent: str) -> int:
        """Takes the lock of a commit, and gives its id."""
        whole = hive.LockComponent(hive.LockType.EXCLUSIVE, hive.LockLevel.TABLE, database, table)
        with self.client() as client:
            request = hive.LockRequest([whole], user="tests", hostname="elsewhere", agentInfo=agent)
            return int(client.lock(request).lockid)

    def locks(self) -> list[int]:
        with self.client() as client:
            return [lock.lockid for lock in client.show_locks(hive.ShowLocksRequest()).locks]

    def unlock(self, lock: int) -> None:
        with self.client() as client:
            client.unlock(hive.UnlockRequest(lock))

    def reset(self) -> None:
        """Forgets all locks, tables and databases, but for the empty database `default`."""
        for lock in self.locks():
            self.unlock(lock)
        with self.client() as client:
            for database in client.get_all_databases():
                for table in client.get_all_tables(database):
                    client.drop_table(database, table, deleteData=False)
                if database != "default":
                    client.drop_database(database, deleteData=False, cascade=False)

    def properties(self, url: str | None = None) -> dict[str, str]:
        """How Freshet reaches this server, or the proxy at `url`."""
        return {"iceberg.catalog.type": "hive", "hive.metastore.uris": url or self.url}

    @cached_property
    def _database(self) -> str:
        database = self._postgres.new_database()
        [distribution] = (install("hive") / "jars").glob("*-bin.tar.gz")
        with tarfile.open(distribution) as archive:
            script = archive.extractfile(next(m for m in archive if m.name.endswith(_SCHEMA)))
            assert script is not None
            self._postgres.sql(database, script.read().decode())
        return database

    def _launch(self) -> subprocess.Popen[bytes]:
        settings = {
            "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
            "javax.jdo.option.ConnectionURL": self._postgres.jdbc_uri(self._database),
            "javax.jdo.option.ConnectionUserName": self._postgres.user,
            "javax.jdo.option.ConnectionPassword": self._postgres.password,
            "metastore.warehouse.dir": self.minio.new_bucket(),
            # As Iceberg's documentation asks. Columns could otherwise only be added at the end.
            "metastore.disallow.incompatible.col.type.changes": "false",
            # The defaults of these two are classes of Hive's query engine.
            "metastore.expression.proxy": "org.apache.hadoop.hive.metastore."
            "DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events."
            "EventCleanerTask",
        }
        return self._spawn_java("hive", "LoopbackMetastore", [self.port], settings)
