import itertools
from contextlib import ExitStack

import pytest
from harness import Site

from devkit.lake import Lake
from devkit.server import Home, Server
from tests.ray.plugin import access_to, words_of


@pytest.fixture
def ray_server(request, tmp_path):
    """Starts servers that send all their units to Ray, until the test ends.

    The warehouse is in MinIO with `s3`. Otherwise it is on disk, where workers share all of
    `tmp_path`. A server borrows the shared driver, unless given `fresh_driver` or a `cluster`.
    """
    numbers = itertools.count()

    def start(s3=False, settings=None, cluster=None, fresh_driver=False, **options):
        if cluster or fresh_driver:
            access = access_to(cluster or request.getfixturevalue("ray_cluster"))
        else:
            access = request.getfixturevalue("ray_access")
        flags = access["flags"] | {"--ray-shared-folders": tmp_path}
        flags |= {f"--{name.replace('_', '-')}": value for name, value in (settings or {}).items()}
        folder = tmp_path / f"server-{next(numbers)}"
        options = {"data_dir": folder / "data", "faults": folder / "faults"} | options
        options["extra_args"] = [*words_of(flags), *options.get("extra_args", ())]
        minio = request.getfixturevalue("minio") if s3 else None
        environment = access["environment"] | (minio.environment() if s3 else {})
        options["environment"] = environment | options.get("environment", {})
        server = Server(**options)
        if s3:
            server.home = Home(f"{minio.new_bucket()}/warehouse", (), {})
        stack.callback(lambda: print(server.log()))  # Shown only if the test fails.
        return stack.enter_context(server)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def ray_site(ray_server, tmp_path):
    return Site(ray_server(), Lake(tmp_path / "lake"))


@pytest.fixture
def ray_s3_site(ray_server, s3_lake):
    return Site(ray_server(s3=True), s3_lake)
