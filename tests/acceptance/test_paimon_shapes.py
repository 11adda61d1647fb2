"""Metadata shaped as Paimon publishes it. The long suite has the real Paimon."""

import json
import uuid

import pyarrow as pa
import pytest
from harness import columns, refused
from pyiceberg.table.snapshots import Operation, ancestors_of

from devkit import changes
from devkit.lake import append, data_paths, hidden, live_files
from devkit.paths import location_of, stored_path
from devkit.snapshots import commit

TOTALS = "SELECT k, sum(x) AS x FROM lake.db.{} GROUP BY k"


class Published:
    """Shows `db.origin` as `db.paimon`: snapshots numbered in order, no parents or counters."""

    def __init__(self, site):
        self.site = site
        self.origin = site.table("origin", columns(k=pa.int64(), x=pa.int64()), [(1, 1), (2, 2)])
        self.uuid = str(uuid.uuid4())
        self.publish()

    def publish(self, retained=100):
        line = list(ancestors_of(self.origin.current_snapshot(), self.origin.metadata))[::-1]
        snapshots = [
            {
                "snapshot-id": number,
                "sequence-number": number,
                "timestamp-ms": snapshot.timestamp_ms,
                "manifest-list": snapshot.manifest_list,
                "summary": {"operation": snapshot.summary.operation.value},
            }
            for number, snapshot in enumerate(line, 1)
        ]
        path = stored_path(self.origin.metadata_location)
        metadata = json.loads(path.read_text()) | {
            "table-uuid": self.uuid,
            "snapshots": snapshots[-retained:],
            "current-snapshot-id": len(line),
            "snapshot-log": [],
            "refs": {},
        }
        # After a rollback the same name holds other content.
        path = path.with_name(f"v{len(line)}.metadata.json")
        path.write_text(json.dumps(metadata))
        self.site.lake.point_at("db.paimon", location_of(path))

    def rewrite(self, operation, rows=None):
        data = self.origin.scan().to_arrow() if rows is None else pa.table(rows)
        files = changes.write_data_files(self.origin, data)
        commit(self.origin, operation, files, set(live_files(self.origin)))

    def view(self, **properties):
        query, oracle = TOTALS.format("paimon"), TOTALS.format("origin")
        view = self.site.view(query, oracle=oracle, refresh_mode="INCREMENTAL", **properties)
        view.refresh_and_check("recompute")
        return view


@pytest.fixture
def table(site):
    return Published(site)


def test_rows_that_change_under_the_label_replace_are_read(table):
    view = table.view()
    table.rewrite(Operation.REPLACE, {"k": [1, 2], "x": [1, 20]})
    table.publish()
    view.refresh_and_check("delta")


def test_an_append_only_table_is_followed_past_the_expiry_of_what_was_read(table):
    view = table.view(append_only_sources="paimon")
    unread = data_paths(table.origin)
    append(table.origin, [(3, 3)])
    table.rewrite(Operation.OVERWRITE)
    table.publish(retained=2)
    with hidden(unread | data_paths(table.origin)):
        run = view.refresh()
    assert (run.strategies, run.extra["sourceRowsRead"]) == ({"delta"}, 1)
    view.check()


@pytest.mark.parametrize("appends_after", [1, 2])
def test_a_snapshot_id_that_is_used_again_after_a_rollback(table, appends_after):
    start = table.origin.current_snapshot().snapshot_id
    append(table.origin, [(1, 100)] * appends_after)
    table.publish()
    view = table.view(append_only_sources="paimon")
    changes.roll_back(table.origin, start)
    for _ in range(appends_after):
        append(table.origin, [(2, 7)])
    table.publish()
    view.refresh_and_check("delta")


def test_metadata_rebuilt_under_a_new_uuid(table):
    view = table.view()
    table.uuid = str(uuid.uuid4())
    append(table.origin, [(3, 3)])
    table.publish(retained=1)
    view.refresh_and_check("recompute")
    append(table.origin, [(3, 4)])
    table.publish(retained=1)
    view.refresh_and_check("delta")


@pytest.mark.uncached
def test_a_manifest_list_cut_after_its_header_is_not_an_empty_table(site, table):
    append(table.origin, [(3, 3)])
    table.publish()
    path = stored_path(table.origin.current_snapshot().manifest_list)
    whole = path.read_bytes()
    sync_marker = whole[-16:]
    path.write_bytes(whole[: whole.index(sync_marker) + 16])
    with refused(path.name):
        site.sql("SELECT * FROM lake.db.paimon")
