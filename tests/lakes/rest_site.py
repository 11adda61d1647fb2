"""A lake behind the REST gateway, with a faulty proxy before that and another before S3."""

from harness import Site

from devkit.rest_gateway import CLIENT_ID, CLIENT_SECRET

COMMIT = r"POST \S*/tables/\w+$"
LOAD = r"GET \S*/tables/\w+$"
OAUTH = {"security": "oauth2", "oauth2.credential": f"{CLIENT_ID}:{CLIENT_SECRET}"}


class RestSite:
    def __init__(self, server, lake, gateway, proxy_to):
        self.server = server
        self.lake = lake
        self.gateway = gateway
        self.proxy = proxy_to(gateway.uri)
        self.s3 = proxy_to(lake.minio.url)
        self.lake.catalog.create_namespace("db")

    def attach(self, settings=None, storage=None):
        """`settings` follow "iceberg.catalog.", and `storage` replaces the aws.s3.* properties."""
        settings = {"type": "rest", "uri": self.proxy.url, "warehouse": "lake", **(settings or {})}
        self.lake.properties = {
            "type": "iceberg",
            **{f"iceberg.catalog.{name}": value for name, value in settings.items()},
            **(self.lake.minio.properties(self.s3.url) if storage is None else storage),
        }
        self.server.sql("DROP CATALOG IF EXISTS lake")
        self.server.sql("DROP DATABASE IF EXISTS mv FORCE")
        return Site(self.server, self.lake)

    def load(self, name):
        return self.lake.catalog.load_table(f"db.{name}")
