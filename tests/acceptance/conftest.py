import pytest
from harness import Site

from devkit.lake import Lake
from tests.ray.suites import RAY


@pytest.fixture
def lake(request, tmp_path, deployment):
    if deployment == "local":
        return Lake(tmp_path / "lake")
    return request.getfixturevalue("s3_lake" if deployment in RAY else f"{deployment}_lake")


@pytest.fixture
def site(server, lake):
    return Site(server, lake)


@pytest.fixture
def uncut(server, deployment):
    """For a test that needs a small write to give one file. On Ray it is then one unit."""
    if deployment in RAY:
        server.sql("SET GLOBAL ray_min_input_bytes = 1")
        server.sql("SET ray_min_input_bytes = 1")
