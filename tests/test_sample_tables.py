"""Tables that other engines wrote, against their known rows: `pytest --sample-tables DIR`.

DIR/expected.json is a list with one object for each table:

    table     Its folder under DIR. The table may have been moved there.
    metadata  Its current metadata file, relative to that folder.
    rows      How many rows it has.
    checks    Objects with DuckDB `sql`, in which {table} is the table, and its `rows` in order.
    history   The snapshots of `main`, oldest first: `snapshot_id`, `rows`, and how many rows
              were `inserted` and `deleted`, net, under the current schema.
"""

import json
import re
from collections import Counter
from pathlib import Path

from devkit.oracle import multiset

DUCKDB_SPELLINGS = [
    (r"\bTIMESTAMPTZ '([^']*)\+00'", r"DATETIME '\1'"),
    (r"\bTIMESTAMP '", "DATETIME '"),
    (r"\blen\(", "cardinality("),
]


def pytest_generate_tests(metafunc):
    samples = []
    if option := metafunc.config.getoption("--sample-tables"):
        folder = Path(option).resolve()
        samples = json.loads((folder / "expected.json").read_text())
        for sample in samples:
            sample["path"] = folder / sample["table"] / sample["metadata"]
    metafunc.parametrize("sample", samples, ids=[sample["table"] for sample in samples])


def scan(sample, more=""):
    return f'iceberg_scan("path" = "{sample["path"]}", "allow_moved_paths" = "true"{more})'


def test_every_column_can_be_read(shared_server, sample):
    assert len(shared_server.sql(f"SELECT * FROM {scan(sample)}")) == sample["rows"]


def test_checks(shared_server, sample):
    for check in sample["checks"]:
        sql = check["sql"]
        for pattern, replacement in DUCKDB_SPELLINGS:
            sql = re.sub(pattern, replacement, sql)
        rows = shared_server.sql(sql.replace("{table}", scan(sample)))
        assert [list(row) for row in rows] == check["rows"], sql


def test_history(shared_server, sample):
    previous = "NULL"
    replayed = Counter()
    for step in sample["history"]:
        snapshot = step["snapshot_id"]
        source = scan(sample, f', "snapshot_id" = "{snapshot}"')
        assert shared_server.sql(f"SELECT count(*) FROM {source}") == [(step["rows"],)], snapshot

        changes = shared_server.sql(
            f"SELECT * FROM table_changes('{sample['path']}', {previous}, {snapshot}, "
            "allow_moved_paths = true)"
        )
        kinds = Counter(row[-1] for row in changes)
        assert kinds == Counter(INSERT=step["inserted"], DELETE=step["deleted"]), snapshot
        for row, count in multiset(changes).items():
            replayed[row[:-1]] += count if row[-1] == "INSERT" else -count
        previous = snapshot

    assert replayed == multiset(shared_server.sql(f"SELECT * FROM {scan(sample)}"))
