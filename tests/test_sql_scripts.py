"""Runs the scripts tests/sql/**/*.test, each on a connection of its own.

Blank lines separate records, and lines that start with # are comments. The records are:

    statement                     error a substring of the message
    SET time_zone = '+08:00'      SELECT nope

    query                         (or `query sorted`, to compare rows in any order)
    SELECT 7 / 2, NULL, ''
    ----
    3.5 | NULL | (empty)

Cells are the server's own text. Below the ----, a line that starts with # is a row.
"""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from textwrap import indent

import pymysql
import pytest

SCRIPTS = Path(__file__).parent / "sql"


@dataclass
class Record:
    line: int
    kind: str
    argument: str
    sql: str
    rows: list[str]


def parse_record(numbered_lines):
    """Gives None for a block that holds only comments."""
    head, rows = numbered_lines, None
    texts = [text for _, text in numbered_lines]
    if "----" in texts:
        rule = texts.index("----")
        head, rows = numbered_lines[:rule], texts[rule + 1 :]
    head = [(number, text) for number, text in head if not text.startswith("#")]
    if not head and rows is None:
        return None
    line, header = head[0] if head else numbered_lines[0]
    kind, _, argument = header.partition(" ")
    well_formed = {
        "statement": argument == "" and rows is None,
        "error": argument != "" and rows is None,
        "query": argument in ("", "sorted") and rows is not None,
    }
    if not well_formed.get(kind) or len(head) < 2:
        raise ValueError(f"The record at line {line} is malformed: {header}")
    return Record(line, kind, argument, "\n".join(text for _, text in head[1:]), rows or [])


def parse_script(script):
    blocks = groupby(enumerate(script.split("\n"), 1), key=lambda line: bool(line[1].strip()))
    records = [parse_record(list(lines)) for has_text, lines in blocks if has_text]
    return [record for record in records if record]


def format_cell(cell):
    if cell is None:
        return "NULL"
    return cell.decode(errors="backslashreplace") or "(empty)"


def describe(title, lines):
    return f"{title}:\n" + indent("\n".join(lines) or "(no rows)", "  ")


def find_fault(connection, record):
    """Says what is wrong with the server's answer, or gives None."""
    try:
        with connection.cursor() as cursor:
            cursor.execute(record.sql)
            rows = [" | ".join(map(format_cell, row)) for row in cursor.fetchall()]
    except pymysql.MySQLError as error:
        message = str(error.args[-1])
        if record.kind != "error" or not connection.open:
            return f"failed: {message}"
        if record.argument not in message:
            return f"expected an error with: {record.argument}\ngot the error: {message}"
        return None
    if record.kind == "error":
        return f"expected an error with: {record.argument}\n" + describe("got", rows)
    expected = record.rows
    if record.argument == "sorted":
        rows, expected = sorted(rows), sorted(expected)
    if record.kind == "query" and rows != expected:
        return describe("expected", expected) + "\n" + describe("got", rows)
    return None


def run_script(server, name, script):
    """Returns a report for each failing record."""
    records = parse_script(script)
    assert records, f"{name} has no records"
    reports = []
    with server.connect(conv={}, use_unicode=False) as connection:
        for record in records:
            if fault := find_fault(connection, record):
                reports.append(f"{name}:{record.line}\n" + indent(f"{record.sql}\n{fault}", "  "))
            if not connection.open:
                break
    return reports


@pytest.mark.parametrize(
    "path", sorted(SCRIPTS.rglob("*.test")), ids=lambda path: str(path.relative_to(SCRIPTS))
)
def test_script(shared_server, path):
    name = path.relative_to(SCRIPTS.parent.parent)
    if reports := run_script(shared_server, name, path.read_text(encoding="utf-8")):
        pytest.fail(f"{len(reports)} records failed\n\n" + "\n\n".join(reports), pytrace=False)


def test_the_runner_reports_every_failing_record(shared_server):
    records = [
        "query\nSELECT 1, NULL, ''\n----\n1 | NULL | (empty)",
        "query\nSELECT 1\n----\n2",
        "# A comment.\nstatement\nSELECT nope",
        "error nope\nSELECT nope",
        "error other\nSELECT nope",
        "error nope\nSELECT 1",
    ]
    reports = run_script(shared_server, "script", "\n\n".join(records))
    assert [report.split("\n")[0] for report in reports] == [f"script:{n}" for n in (6, 12, 18, 21)]
