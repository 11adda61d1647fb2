"""The load benchmark works, at a size where only its rows can be judged."""

import pytest

from bench import load
from bench.report import Options

pytestmark = pytest.mark.not_in(because="the programs start their own servers")


def test_load_benchmark(tmp_path):
    report = load.run(Options(tmp_path, runs=1, rows=5000, commits=None))
    assert report.failures() == []
    assert str(report).count("not judged at this size") == 2
