import pytest
from spark_session import Spark

from devkit.server import Server


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    jar = request.config.getoption("--paimon-iceberg")
    spark = Spark(tmp_path_factory.mktemp("spark"), [jar] if jar else [])
    yield spark
    spark.stop()


@pytest.fixture(scope="session")
def freshet(tmp_path_factory, spark, warehouse):
    """A server. Both engines know the Hadoop catalogs `lake` and `paimon`, and Spark `freshet`."""
    with Server(tmp_path_factory.mktemp("freshet") / "data") as server:
        for name, folder in (("lake", "lake"), ("paimon", "paimon/iceberg")):
            (warehouse / folder).mkdir(parents=True)
            location = f"file://{warehouse / folder}"
            spark.add_catalog(name, {"type": "hadoop", "warehouse": location})
            server.sql(
                f'CREATE EXTERNAL CATALOG {name} PROPERTIES ("type" = "iceberg", '
                f'"iceberg.catalog.type" = "hadoop", "iceberg.catalog.warehouse" = "{location}")'
            )
        server.sql("CREATE DATABASE mv")
        spark.add_catalog("freshet", {"type": "rest", "uri": f"{server.http_url}/iceberg"})
        yield server


@pytest.fixture
def rounds(request):
    return request.config.getoption("--spark-rounds")
