"""Apache Hive's own metastore, with its database in memory and its warehouse in MinIO."""

import subprocess
import tarfile
from contextlib import AbstractContextManager
from typing import Any

from hive_metastore import ttypes as hive
from pyiceberg.catalog.hive import _HiveClient

from devkit.jvm import JavaDaemon, install
from devkit.minio import Minio
from devkit.server import HOST

_SCHEMA = "derby/hive-schema-4.0.0.derby.sql"


class Hive(JavaDaemon):
    def __init__(self, minio: Minio) -> None:
        super().__init__()
        self.minio = minio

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

    def _launch(self) -> subprocess.Popen[bytes]:
        schema = self.folder / "schema.sql"
        [distribution] = (install("hive") / "jars").glob("*-bin.tar.gz")
        with tarfile.open(distribution) as archive:
            script = archive.extractfile(next(m for m in archive if m.name.endswith(_SCHEMA)))
            assert script is not None
            schema.write_bytes(script.read())
        settings = {
            "metastore.warehouse.dir": self.minio.new_bucket(),
            # Two changes of one table may deadlock in Derby, which by default looks after 20 s.
            "derby.locks.deadlockTimeout": "1",
            # As Iceberg's documentation asks. Columns could otherwise only be added at the end.
            "metastore.disallow.incompatible.col.type.changes": "false",
            # The defaults of these two are classes of Hive's query engine.
            "metastore.expression.proxy": "org.apache.hadoop.hive.metastore."
            "DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events."
            "EventCleanerTask",
        }
        return self._spawn_java("hive", "LoopbackMetastore", [self.port, schema], settings)
