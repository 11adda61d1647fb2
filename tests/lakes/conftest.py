from contextlib import ExitStack

import pytest
from rest_site import RestSite

from devkit.faulty_proxy import FaultyProxy
from devkit.rest_backends import PyIcebergBackend, forwarding_to
from devkit.rest_gateway import Gateway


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


@pytest.fixture(params=["pyiceberg", pytest.param("java", marks=pytest.mark.long)])
def rest(request, server, proxy_to):
    """A RestSite, whose commits are applied by PyIceberg or by Iceberg's own Java server."""
    is_java = request.param == "java"
    lake = request.getfixturevalue("rest_lake" if is_java else "s3_lake")
    with Gateway(forwarding_to(lake.uri) if is_java else PyIcebergBackend(lake.catalog)) as gateway:
        yield RestSite(server, lake, gateway, proxy_to)
