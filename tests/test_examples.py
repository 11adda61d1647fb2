"""The scripts in examples/, run as the README says."""

import json
from pathlib import Path

import pytest

from tests.test_cli import freshet

EXAMPLES = Path(__file__).parent.parent / "examples"
LAST_ROWS = {
    "wide_rollup": ["01 p1 2 5 1", "01 p2 0 1 0", "02 p1 1 1 1"],
    "device_bitmaps": ["NULL 4", "2026-05-04 01:00:00 3", "2026-05-04 02:00:00 2"],
    "gold_view": ["A 2 PAID", "B 2 SHIPPED"],
    "gold_task": ["A 3 SHIPPED", "B 1 NEW"],
    "merge_on_read": ["north 2 135.00", "south 2 120.00"],
    "wide_row_copy": [f"200 20 {198 * 2**15 + 2 * 2**20}"],
}
LAST_RUN = (
    "SELECT EXTRA_MESSAGE FROM information_schema.task_runs ORDER BY PROCESS_TIME DESC LIMIT 1"
)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.sql")), ids=lambda path: path.stem)
def test_example(script, tmp_path):
    status, output, errors = freshet("sql", "--data-dir", tmp_path, "-f", script)
    assert (status, errors) == (0, "")
    expected = LAST_ROWS[script.stem]
    assert output.replace("\t", " ").splitlines()[-len(expected) :] == expected
    if "MATERIALIZED VIEW" in script.read_text():
        _, runs, _ = freshet("sql", "--data-dir", tmp_path, "-e", LAST_RUN)
        assert json.loads(runs.splitlines()[-1])["refreshMode"] == "INCREMENTAL"
