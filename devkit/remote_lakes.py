"""Lakes whose files are in a new bucket of MinIO, one for each kind of catalog.

PyIceberg always goes straight to the servers. To put a proxy in Freshet's way, change `properties`
before running `create_catalog_sql`.
"""

from pathlib import Path

from pyiceberg.catalog import Catalog, load_catalog

from devkit.glue import Glue
from devkit.hive import Hive
from devkit.iceberg_rest import IcebergRest
from devkit.lake import BaseLake
from devkit.minio import Minio
from devkit.paths import ObjectPath
from devkit.postgres import Postgres


class RemoteLake(BaseLake):
    """`warehouse` is `s3://<bucket>`."""

    def __init__(self, minio: Minio) -> None:
        self.minio = minio
        self.warehouse = minio.new_bucket()
        self.folder = ObjectPath(self.warehouse)

    def _open(self, for_pyiceberg: dict[str, str], for_freshet: dict[str, str]) -> None:
        shared = {"warehouse": self.warehouse, **self.minio.iceberg_properties()}
        catalog: Catalog = load_catalog("lake", **(shared | for_pyiceberg))
        warehouse = {"iceberg.catalog.warehouse": self.warehouse}
        super().__init__(catalog, warehouse | self.minio.properties() | for_freshet)


class SqliteLake(RemoteLake):
    """The cheapest: its catalog is a file in this folder."""

    def __init__(self, minio: Minio, folder: Path) -> None:
        super().__init__(minio)
        folder.mkdir(parents=True, exist_ok=True)
        database = folder.resolve() / "catalog.db"
        self._open(
            {"type": "sql", "uri": f"sqlite:///{database}"},
            {"iceberg.catalog.type": "jdbc", "iceberg.catalog.uri": f"jdbc:sqlite:{database}"},
        )


class PostgresLake(RemoteLake):
    def __init__(self, minio: Minio, postgres: Postgres) -> None:
        super().__init__(minio)
        self.database = postgres.new_database()
        self._open(
            {"type": "sql", "uri": postgres.uri(self.database, "postgresql+psycopg2")},
            {
                "iceberg.catalog.type": "jdbc",
                "iceberg.catalog.uri": postgres.jdbc_uri(self.database),
                "iceberg.catalog.jdbc.user": postgres.user,
                "iceberg.catalog.jdbc.password": postgres.password,
            },
        )


class GlueLake(RemoteLake):
    """Empties the server, which has one catalog."""

    def __init__(self, minio: Minio, glue: Glue) -> None:
        super().__init__(minio)
        glue.reset()
        self._open(glue.iceberg_properties(), glue.properties())


class HiveLake(RemoteLake):
    """Empties the server, which has one catalog."""

    def __init__(self, hive: Hive) -> None:
        super().__init__(hive.minio)
        hive.reset()
        self._open({"type": "hive", "uri": hive.url}, hive.properties())

    def _create_database_of(self, name: str) -> None:
        database = name.partition(".")[0]
        location = {"location": f"{self.warehouse}/{database}.db"}
        self.catalog.create_namespace_if_not_exists(database, location)


class RestLake(RemoteLake):
    def __init__(self, server: IcebergRest) -> None:
        super().__init__(server.minio)
        self.uri = server.uri(self.warehouse)
        self._open(
            {"type": "rest", "uri": self.uri},
            {"iceberg.catalog.type": "rest", "iceberg.catalog.uri": self.uri},
        )
