"""A file that S3 will not give is not a lost one: the refresh fails, and the next is a delta."""

import pytest
from harness import PAIRS, Site, refused

from devkit import faults
from devkit.lake import append, data_paths
from devkit.server import Server

NO_CACHES = ["--datacache-mem-size", "0", "--datacache-disk-size", "0"]


@pytest.mark.parametrize("withheld", ["state", "old source file"])
def test_an_outage_does_not_recompute(tmp_path, minio, bucket, s3_lake, proxy_to, withheld):
    proxy = proxy_to(minio.url)
    s3_lake.properties |= minio.properties(proxy.url)
    with Server(
        tmp_path / "data",
        extra_args=["--warehouse", bucket, *NO_CACHES],
        environment=minio.environment(proxy.url) | {"AWS_MAX_ATTEMPTS": "2"},
    ) as server:
        site = Site(server, s3_lake)
        table = site.table("t", PAIRS, [(1, 5)])
        [old] = data_paths(table)
        append(table, [(2, 2), (3, 3)])
        query = "SELECT k, sum(x) AS total FROM lake.db.t GROUP BY k HAVING sum(x) > 1"
        view = site.view(query, refresh_mode="INCREMENTAL")
        view.refresh()
        table.delete("k = 1")
        files = r"/state/.*\.json" if withheld == "state" else old.name
        for status in (503, 403):
            rule = proxy.inject(faults.Fault(status=status), f"GET .*{files}", times=None)
            with refused(files):
                view.refresh()
            assert rule.strikes > 0
            proxy.heal()
        view.refresh_and_check("delta")
