"""Views that live in the lake, and what other engines do to them."""

import pyarrow as pa
import pyarrow.compute as pc
from harness import View
from pyiceberg.table.snapshots import Operation

from devkit import changes
from devkit.lake import live_files, to_rows
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.snapshots import commit

STATE = "__freshet_"


class LakeView(View):
    """`lake.db.<name>`, incremental unless the properties say otherwise."""

    def __init__(self, site, name, query, partition_by=None, refresh="DEFERRED MANUAL", **options):
        super().__init__(site, name, options.pop("oracle", query))
        self.name = f"lake.db.{name}"
        properties = {"refresh_mode": "INCREMENTAL"} | options
        pairs = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
        site.sql(
            f"CREATE MATERIALIZED VIEW {self.name} "
            + (f"PARTITION BY {partition_by} " if partition_by else "")
            + f"REFRESH {refresh} PROPERTIES ({pairs}) AS {query}"
        )

    def iceberg(self):
        """The view as PyIceberg finds it in the lake's own catalog."""
        return self.site.lake.catalog.load_table(f"db.{self.short_name}")

    def check(self):
        expected = self.expected()
        assert_same_rows(self.rows(), expected, self.oracle_query)
        data = self.iceberg().scan().to_arrow()
        shown = data.select([name for name in data.column_names if not name.startswith(STATE)])
        assert_same_rows(to_rows(shown), expected, f"PyIceberg's reading of {self.oracle_query}")

    def info(self):
        [row] = self.server.dicts(
            "SELECT * FROM information_schema.materialized_views "
            f"WHERE TABLE_SCHEMA = 'lake.db' AND TABLE_NAME = '{self.short_name}'"
        )
        return row


def rebuilt(run):
    """The names of the partitions that were recomputed for another writer's sake."""
    return {
        name
        for choice in run.extra["strategies"]
        if (choice["strategy"], choice["reason"])
        == ("recompute", "another writer changed its rows")
        for name in choice["partitions"]
    }


def files_in(table):
    return {path for path in stored_path(table.location()).rglob("*") if path.is_file()}


def files_needed(table):
    metadata = {
        table.metadata_location,
        *(old.metadata_file for old in table.metadata.metadata_log),
    }
    snapshots = (changes.files_of(table, snapshot) for snapshot in table.snapshots())
    return {stored_path(location) for location in metadata.union(*snapshots)}


def maintain(table):
    """A lake's own upkeep at its harshest: no file, snapshot or orphan of Freshet's is left."""
    changes.compact(table)
    changes.compact(table)
    changes.expire(table)
    for orphan in files_in(table) - files_needed(table):
        orphan.unlink()


def rewrite(table, edit):
    """Changes the rows in a commit that claims to be a compaction."""
    files = changes.write_data_files(table, edit(table.scan().to_arrow()))
    commit(table, Operation.REPLACE, files, set(live_files(table)))


def setting(column, value, where, equals):
    """An edit that sets one column of some rows."""

    def edit(data):
        field = data.schema.field(column)
        chosen = pc.equal(data[where], equals)
        values = pc.if_else(chosen, pa.scalar(value, field.type), data[column])
        return data.set_column(data.schema.get_field_index(column), field, values)

    return edit
