"""A refresh syncs its files while it goes on working, and commits only once all of them last."""

import pymysql
import pytest

from devkit.runs import find_run, timed_refresh
from devkit.server import Server, wait_until

TOTALS = "SELECT shop, sum(amount) AS total FROM d.sales GROUP BY shop"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("syncs")
    with Server(folder / "data", faults=folder / "faults") as server:
        server.sql("CREATE DATABASE d")
        server.sql("CREATE TABLE d.sales (shop INT, amount INT) PARTITION BY (shop)")
        server.sql("INSERT INTO d.sales VALUES (1, 1), (2, 2)")
        yield server


@pytest.fixture
def view(server):
    """Is one commit behind."""
    name = "d.totals"
    server.sql(f"""CREATE MATERIALIZED VIEW {name} PARTITION BY (shop) REFRESH DEFERRED MANUAL
                   PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS {TOTALS}""")
    timed_refresh(server, name)
    server.sql("INSERT INTO d.sales VALUES (1, 10)")
    yield name
    server.disarm("storage.sync")
    server.sql(f"DROP MATERIALIZED VIEW {name}")


def is_fresh(server, view):
    return sorted(server.sql(f"SELECT * FROM {view}")) == sorted(server.sql(TOTALS))


def steps(parent):
    for step in parent["steps"]:
        yield step
        yield from steps(step)


def test_each_new_file_and_its_folder_is_synced_once(server, view):
    location = server.rest_catalog().load_table(view).location()
    folder = server.warehouse / location.rpartition("/")[2]
    before = set(folder.rglob("*"))
    server.arm("catalog.before_commit", "pause")
    [(run,)] = server.sql(f"REFRESH MATERIALIZED VIEW {view}")
    server.wait_reached("catalog.before_commit")
    files = set(folder.rglob("*")) - before
    server.disarm("catalog.before_commit")
    wait_until(lambda: find_run(server, run).state == "SUCCESS", "the refresh")

    profile = server.request("GET", f"/api/profile?query_id={run}&format=json").json()
    [commit] = [step for step in profile["steps"] if step["name"] == "Commit"]
    [wait] = [step for step in steps(commit) if step["name"] == "Wait for the disk"]
    folders = {file.parent for file in files}
    assert {each.name for each in folders} == {"data", "metadata", "positions"}
    assert wait["counters"]["syncs"] == len(files) + len(folders)
    # The file's partition values said where its rows go.
    [plan] = [step for step in profile["steps"] if step["name"] == "Plan the refresh"]
    assert not plan["steps"]
    assert is_fresh(server, view)


@pytest.mark.parametrize("earlier_syncs", [0, 10])
def test_a_failed_sync_commits_nothing(server, view, earlier_syncs):
    server.arm("storage.sync", f"io_error {earlier_syncs} 1")
    with pytest.raises(pymysql.MySQLError, match=r"storage\.sync"):
        timed_refresh(server, view)
    assert not is_fresh(server, view)
    assert timed_refresh(server, view)[0].strategies == {"delta"}
    assert is_fresh(server, view)
