"""A change of deletes reads only the row groups that hold a changed position."""

import pyarrow as pa
import pytest
from harness import columns
from pyiceberg.table.snapshots import Operation

from devkit import changes
from devkit.lake import live_files, open_parquet
from devkit.paths import stored_path
from devkit.snapshots import commit

SIZE = 60_000
GROUP = 10_000
QUERY = "SELECT count(*) AS c, sum(n) AS s FROM lake.db.t"


def two_files(site):
    properties = {"write.parquet.row-group-limit": str(GROUP)}
    table = site.lake.create_table("db.t", columns(n=pa.int64()), properties=properties)
    files = []
    for first in (0, SIZE):
        table.append(pa.table({"n": range(first, first + SIZE)}))
        files += [file for file in live_files(table) if file not in files]
    view = site.view(QUERY, refresh_mode="INCREMENTAL")
    view.refresh()
    return table, files, view


def delete(table, files, numbers, added=(), removed=()):
    deletes = changes.write_positions(table, [(files[n // SIZE], n % SIZE) for n in numbers], False)
    commit(table, Operation.OVERWRITE, [deletes, *added], removed)


def assert_delta_gives(view, live):
    assert (view.refresh().strategies, view.rows()) == ({"delta"}, [(len(live), sum(live))])


# Few positions and many are read in different ways.
@pytest.mark.parametrize("more", [range(0), range(20_000, 90_000, 7)], ids=["few", "many"])
def test_deletes_that_come_repeat_and_go(site, more):
    table, files, view = two_files(site)
    live = set(range(2 * SIZE))
    edges = {0, GROUP - 1, GROUP, SIZE - 1, SIZE + 7, *more}
    delete(table, files, edges)
    live -= edges
    assert_delta_gives(view, live)
    base = table.current_snapshot().snapshot_id

    delete(table, files, {GROUP})
    view.refresh()
    assert view.rows() == [(len(live), sum(live))]

    new = changes.write_data_files(table, pa.table({"n": [-1, -2, -3]}))
    delete(table, files, {7, 35_000}, added=new, removed=[files[1]])
    assert_delta_gives(view, {n for n in live if n < SIZE} - {7, 35_000} | {-1, -2, -3})

    changes.roll_back(table, base)
    assert_delta_gives(view, live)


def test_other_row_groups_are_not_read(site):
    table, files, view = two_files(site)
    delete(table, files, {5})
    view.refresh()
    path = stored_path(files[0].file_path)
    footer = open_parquet(path).metadata
    with path.open("r+b") as file:
        for group in (0, 2, 5):
            column = footer.row_group(group).column(0)
            file.seek(column.dictionary_page_offset or column.data_page_offset)
            file.write(b"\xff" * column.total_compressed_size)

    numbers = {GROUP, 4 * GROUP + 1}
    delete(table, files, numbers)
    assert_delta_gives(view, set(range(2 * SIZE)) - {5} - numbers)
