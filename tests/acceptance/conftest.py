import pytest
from harness import Site

from devkit.lake import Lake


@pytest.fixture
def lake(request, tmp_path, deployment):
    if deployment == "local":
        return Lake(tmp_path / "lake")
    return request.getfixturevalue(f"{deployment}_lake")


@pytest.fixture
def site(server, lake):
    return Site(server, lake)
