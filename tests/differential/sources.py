"""Creates a history's tables and makes its commits."""

from datetime import date
from decimal import Decimal

from .histories import TABLES, literal

_LAYOUTS = {
    "plain": "",
    "partitioned": " PARTITION BY (a)",
    "keyed": " PRIMARY KEY (id)",
    "vectors": " PROPERTIES ('format-version' = '3')",
}


def create_statements(history):
    columns = f"id INT, a INT, b BIGINT, c INT, v {history.value_type}, xs ARRAY<INT>"
    return {
        table: f"CREATE TABLE {table} ({columns}){_LAYOUTS[layout]}"
        for table, layout in zip(TABLES, history.layouts, strict=True)
    }


def commit_statement(commit):
    picked = f"WHERE id IN ({', '.join(str(row.id) for row in commit.rows)})"
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in commit.rows)
    match commit.kind:
        case "insert":
            return f"INSERT INTO {commit.table} VALUES {values}"
        case "overwrite":
            hint = "/*+ SET_VAR(dynamic_overwrite = false) */"
            return f"INSERT {hint} OVERWRITE {commit.table} VALUES {values}"
        case "delete":
            return f"DELETE FROM {commit.table} {picked}"
        case "update":
            column, value = commit.assignment
            return f"UPDATE {commit.table} SET {column} = {literal(value)} {picked}"
        case "empty":
            return f"TRUNCATE TABLE {commit.table}"
    return f"ALTER TABLE {commit.table} EXECUTE rewrite_data_files(rewrite_all = true)"


class NativeSources:
    """Tables of the current database, which Freshet's own statements write."""

    schema = ""

    def __init__(self, sql, history):
        self._sql = sql
        for statement in create_statements(history).values():
            sql(statement)

    def commit(self, commit):
        self._sql(commit_statement(commit))


class LakeSources:
    """Tables of an external catalog, which PyIceberg writes. Keyed ones get equality deletes."""

    def __init__(self, sql, history, folder):
        import pyarrow as pa  # These are slow to import, and most histories do without.

        from devkit.lake import Lake

        value_type, self._convert = {
            "STRING": (pa.string(), str),
            "DOUBLE": (pa.float64(), float),
            "DECIMAL(6, 2)": (pa.decimal128(6, 2), Decimal),
            "DATE": (pa.date32(), date.fromisoformat),
            "BOOLEAN": (pa.bool_(), bool),
        }[history.value_type]
        types = (pa.int32(), pa.int32(), pa.int64(), pa.int32(), value_type, pa.list_(pa.int32()))
        schema = pa.schema(zip(("id", "a", "b", "c", "v", "xs"), types, strict=True))
        lake = Lake(folder)
        sql("DROP CATALOG IF EXISTS lake")
        sql(lake.create_catalog_sql)
        self.schema = "lake.db."
        self._layouts = dict(zip(TABLES, history.layouts, strict=True))
        self._rows = dict.fromkeys(TABLES, ())
        self._tables = {
            name: lake.create_table(f"db.{name}", schema, ["a"] if layout == "partitioned" else [])
            for name, layout in self._layouts.items()
        }

    def commit(self, commit):
        from devkit import changes
        from devkit.lake import append, live_files
        from devkit.snapshots import Operation
        from devkit.snapshots import commit as commit_files

        table = self._tables[commit.table]
        rows = self._rows[commit.table] = commit.applied_to(self._rows[commit.table])
        ids = [row.id for row in commit.rows]
        if commit.kind == "insert":
            append(table, self._stored(commit.rows))
        elif commit.kind == "delete" and self._layouts[commit.table] == "keyed":
            for row_id in ids:
                changes.delete_by_equality(table, "id", row_id)
        elif commit.kind in ("delete", "update"):
            updated = self._stored(row for row in rows if row.id in ids)
            changes.delete_positions(table, changes.where("id", *ids), append=updated)
        else:
            files = changes.write_data_files(table, changes.to_arrow(table, self._stored(rows)))
            operation = Operation.REPLACE if commit.kind == "compact" else Operation.OVERWRITE
            commit_files(table, operation, files, set(live_files(table)))

    def _stored(self, rows):
        return [row._replace(v=None if row.v is None else self._convert(row.v)) for row in rows]
