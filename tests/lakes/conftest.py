from contextlib import ExitStack

import pytest

from devkit.faulty_proxy import FaultyProxy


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
