"""The benchmark, the cost model and the KubeRay example of docs/scaling.md."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml

from bench.ray_cost import Assumptions, Sample, project
from devkit.server import PROGRAM, ROOT

SAMPLE = Sample(
    rows=1000,
    source_bytes=100,
    cpu_seconds=3600,
    units=3,
    exchanged_bytes=50,
    reads=10,
    writes=6,
    bytes_read=300,
    bytes_written=100,
)
GIVEN = Assumptions(busy_share=0.5, core_price=1, read_price=1e6, write_price=2e6)


def run_module(*arguments):
    command = [sys.executable, "-m", *arguments]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.long
def test_benchmark(tmp_path):
    output = run_module("bench", "ray", "--rows=3000", "--commits=3", "--runs=1", "--dir", tmp_path)
    assert "The rows equal the baseline's." in output
    assert output.count("not judged at this size") == 2
    assert re.search(r"Source rows +6,000 +3,000\n", output), output
    assert re.search(r"GET and HEAD requests +[1-9]\d* +[1-9]", output), output
    assert run_module("bench.ray_cost", tmp_path / "ray-3x3000.json") in output


def test_costs_grow_in_proportion_until_exchanges_need_regrouping():
    hour = project(SAMPLE, scale=100, refreshes=2, given=GIVEN)
    assert (hour.regroupings, hour.core_hours, hour.units) == (0, 400, 600)
    assert (hour.exchanged_bytes, hour.writes) == (10_000, 1200)
    # In each of two exchanges, 100 readers open 100 files by two requests.
    assert hour.reads == 2 * (1000 + 2 * 100 * 100 * 2)
    assert hour.dollars(GIVEN) == 400 + hour.reads + 2 * hour.writes


def test_a_round_of_regrouping_moves_the_exchanges_again():
    hour = project(SAMPLE, scale=1000, refreshes=1, given=replace(GIVEN, busy_share=1))
    assert (hour.regroupings, hour.units, hour.exchanged_bytes) == (1, 5000, 100_000)
    assert (hour.moved_bytes, hour.core_hours, hour.writes) == (500_000, 1250, 10_000)
    assert project(SAMPLE, scale=20_000, refreshes=1, given=GIVEN).regroupings == 2


def test_the_kuberay_example_gives_the_server_flags_that_it_has():
    cluster, _ = yaml.safe_load_all((ROOT / "examples/kuberay/cluster.yaml").read_text())
    _, server = cluster["spec"]["headGroupSpec"]["template"]["spec"]["containers"]
    usage = subprocess.check_output([PROGRAM, *server["command"][1:], "--help"], text=True)
    flags = {argument.partition("=")[0] for argument in server["args"]}
    assert "--ray-address" in flags
    assert flags <= set(re.findall(r"--[\w-]+", usage))
