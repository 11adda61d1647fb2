import pytest
from harness import Site

from devkit.lake import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture
def site(server, lake):
    return Site(server, lake)
