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
