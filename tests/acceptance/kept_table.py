"""A native table whose rows a test tracks, and ways to look at its files."""

from devkit import changes
from devkit.lake import data_paths, delete_paths, read_rows
from devkit.oracle import assert_same_rows
from devkit.paths import stored_path
from devkit.server import wait_until

# Only what is in use outlives the next commit.
EAGER = {"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 1}


class KeptTable:
    """`mv.t (id, part, v)`. The model has one row for each id."""

    def __init__(self, site, keyed=False, clauses="", **properties):
        self.server = site.server
        self.sql = site.sql
        self.model = {}
        pairs = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
        self.sql(
            "CREATE TABLE mv.t (id BIGINT NOT NULL, part INT NOT NULL, v BIGINT) "
            + f"{'PRIMARY' if keyed else 'DUPLICATE'} KEY (id, part) {clauses} "
            + (f"PROPERTIES ({pairs})" if pairs else "")
        )

    def put(self, ids, v=0, sql=None):
        rows = {n: (n, n % 2, v) for n in ids}
        (sql or self.sql)(f"INSERT INTO mv.t VALUES {', '.join(map(str, rows.values()))}")
        self.model.update(rows)

    def delete(self, ids):
        self.sql(f"DELETE FROM mv.t WHERE id IN ({', '.join(map(str, ids))})")
        for n in ids:
            del self.model[n]

    def execute(self, call):
        [reply] = self.server.dicts(f"ALTER TABLE mv.t EXECUTE {call}")
        return reply

    def iceberg(self):
        return self.server.rest_catalog().load_table("mv.t")

    def file_counts(self):
        """Of data files and delete files."""
        summary = self.iceberg().current_snapshot().summary
        return int(summary["total-data-files"]), int(summary["total-delete-files"])

    def paths(self):
        table = self.iceberg()
        return data_paths(table) | delete_paths(table)

    def runs(self, condition="true"):
        return self.server.dicts(
            f"SELECT * FROM information_schema.upkeep_runs WHERE TABLE_NAME = 't' AND {condition}"
        )

    def check(self):
        assert_same_rows(self.sql("SELECT * FROM mv.t"), self.model.values())

        def agrees():
            try:
                assert_same_rows(read_rows(self.iceberg()), self.model.values(), "PyIceberg's rows")
            except FileNotFoundError:
                return False  # It holds no pin, and its snapshot has just expired.
            return True

        wait_until(agrees, "PyIceberg to read the table")

    def garbage(self):
        return garbage_of(self.iceberg())

    def wait_until_swept(self):
        def swept():
            try:
                return not self.garbage()
            except FileNotFoundError:
                return False

        wait_until(swept, "the garbage to go")


def garbage_of(table):
    """The files in a table's folder that its metadata does not name."""
    named = {table.metadata_location} | {e.metadata_file for e in table.metadata.metadata_log}
    for snapshot in table.snapshots():
        named |= changes.files_of(table, snapshot)
    found = {path for path in stored_path(table.location()).rglob("*") if path.is_file()}
    return found - set(map(stored_path, named))
