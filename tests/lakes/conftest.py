from contextlib import ExitStack

import pytest

from devkit.faulty_proxy import FaultyProxy
from devkit.remote_lakes import GlueLake, PostgresLake, RestLake, SqliteLake


@pytest.fixture
def bucket(minio):
    """`s3://<name>` of an empty bucket."""
    return minio.new_bucket()


@pytest.fixture
def database(postgres):
    """The name of an empty PostgreSQL database."""
    return postgres.new_database()


@pytest.fixture
def proxy_to():
    """Starts a FaultyProxy in front of a URL, until the test ends."""
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(FaultyProxy(url, **options))


@pytest.fixture
def s3_lake(minio, tmp_path):
    return SqliteLake(minio, tmp_path / "lake")


@pytest.fixture
def postgres_lake(minio, postgres):
    return PostgresLake(minio, postgres)


@pytest.fixture
def glue_lake(minio, glue):
    return GlueLake(minio, glue)


@pytest.fixture
def rest_lake(iceberg_rest):
    return RestLake(iceberg_rest)
