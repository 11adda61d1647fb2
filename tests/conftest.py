import pytest

from devkit.glue import Glue
from devkit.hive import Hive
from devkit.iceberg_rest import IcebergRest
from devkit.minio import Minio
from devkit.postgres import Postgres
from devkit.remote_lakes import GlueLake, HiveLake, PostgresLake, RestLake, SqliteLake
from devkit.server import Server

pytest_plugins = ["tests.deployments", "tests.ray.plugin"]

NEEDED_OPTIONS = {
    "test_sample_tables.py": "--sample-tables",
    "test_paimon_committer.py": "--paimon-iceberg",
}


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")
    parser.addoption(
        "--spark-rounds", type=int, default=1, help="how often tests/spark makes each change"
    )
    parser.addoption(
        "--sample-tables",
        metavar="DIR",
        help="also check the Iceberg tables that DIR/expected.json describes",
    )
    parser.addoption(
        "--paimon-iceberg",
        metavar="JAR",
        help="also test with Paimon's own REST committer, which is in JAR",
    )


def pytest_ignore_collect(collection_path, config):
    option = NEEDED_OPTIONS.get(collection_path.name)
    if option and not config.getoption(option):
        return True
    return None


def pytest_configure(config):
    config.addinivalue_line("markers", "long: a slow test, which runs only with --long")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
    items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture
def server(tmp_path):
    """A server of the test's own, with fault points enabled."""
    with Server(tmp_path / "data", faults=tmp_path / "faults") as server:
        yield server
        print(server.log())  # Shown only if the test fails.


@pytest.fixture
def shared_server(lasting_server, deployment):
    """One server for the whole run. A crash fails the test that caused it, and no later one."""
    server = lasting_server("all", deployment)
    earlier = len(server.log())
    yield server
    print(server.log()[earlier:])
    assert server.running, "the server died"


def _serve(daemon):
    with daemon:
        yield daemon


# Each of these servers starts on first use, and lasts for the whole run.


@pytest.fixture(scope="session")
def minio():
    yield from _serve(Minio())


@pytest.fixture(scope="session")
def postgres():
    yield from _serve(Postgres())


@pytest.fixture(scope="session")
def glue():
    yield from _serve(Glue())


@pytest.fixture(scope="session")
def iceberg_rest(minio):
    """Needs Java, so a test that uses it is marked long."""
    yield from _serve(IcebergRest(minio))


@pytest.fixture(scope="session")
def hive(minio, postgres):
    """Needs Java too."""
    yield from _serve(Hive(minio, postgres))


@pytest.fixture
def s3_lake(minio, tmp_path):
    return SqliteLake(minio, tmp_path / "lake")


@pytest.fixture
def postgres_lake(minio, postgres):
    lake = PostgresLake(minio, postgres)
    yield lake
    postgres.sql("postgres", f"DROP DATABASE {lake.database} WITH (FORCE)")


@pytest.fixture
def glue_lake(minio, glue):
    return GlueLake(minio, glue)


@pytest.fixture
def hive_lake(hive):
    return HiveLake(hive)


@pytest.fixture
def rest_lake(iceberg_rest):
    return RestLake(iceberg_rest)
