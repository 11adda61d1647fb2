"""The benchmark of the coordinator, at a size that only shows that it works."""

from bench import coordinator
from bench.report import Options


def test_every_source_file_reaches_one_unit_and_the_commit(ray_cluster, tmp_path):
    report = coordinator.run_on(ray_cluster, Options(tmp_path, runs=1, rows=8, commits=200))
    assert report.failures() == []
    assert "Refresh of 1,600 files" in str(report)
