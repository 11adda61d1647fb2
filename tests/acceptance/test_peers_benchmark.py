"""`./dev bench peers` works at a tiny size, and its verdicts and checks can fail."""

import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import duckdb
import pytest

from bench.background import Background
from bench.measure import Measurement
from bench.peers import findings, rivals
from bench.peers.findings import BASELINE, FRESHET, Figure, Findings, Timing
from bench.peers.job import Kept, Peer
from bench.peers.part import Part
from bench.peers.phases import phases_of
from bench.peers.size import Size
from bench.peers.source import read
from bench.peers.summary import Summary
from bench.peers.targets import TARGETS
from bench.peers.watch import Refresh, early_and_late
from devkit.server import ROOT

pytestmark = pytest.mark.not_in(because="the programs start their own servers")

TINY = Size(0.0002, 7)


def bench(folder, *arguments):
    options = [f"--fraction={TINY.fraction}", f"--refreshes={TINY.refreshes}", "--runs=1"]
    command = [sys.executable, "-m", "bench", "peers", "--dir", folder, *options, *arguments]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "All rows equal those expected." in result.stdout
    return result.stdout


def test_parts_run_apart_meet_in_one_report(tmp_path):
    bench(tmp_path, "--only", "rollup", "--peers", "freshet", "merge")
    output = bench(tmp_path, "--only", "gold-larger", "async", "--peers", "freshet")

    parts = findings.load(tmp_path / f"{TINY.name}.json")
    assert list(parts) == ["rollup", "rollup/merge", "gold-larger", "async"]
    assert output.count("not judged at this size") == 9
    assert "With 10,000 rows" in parts["gold-larger"].details  # The workload has 1,000 keys.
    labels = [text.text for text in ElementTree.parse(tmp_path / f"{TINY.name}.svg").iter()]
    for engine in ("Floor", FRESHET, BASELINE, parts["rollup/merge"].timings[0].engine):
        assert labels.count(engine) == 3


@pytest.mark.long
def test_every_target_is_measured(tmp_path):
    output = bench(tmp_path, "--peers", "freshet", "merge")
    assert output.count("not judged at this size") == len(TARGETS) + 1


def test_a_peer_that_misses_a_change_has_wrong_rows(tmp_path):
    def recompute(changes_missed, job):
        commits = [job.history, *job.changes[changes_missed:]]
        files = [path for commit in commits for path in commit.added["bronze"]]
        result, time = job.scratch / "result.parquet", Measurement(1, 0, 0)
        with duckdb.connect() as connection:
            connection.execute(f"CREATE VIEW bronze AS FROM {read(files)}")
            connection.execute(f"COPY ({job.views['gold']}) TO '{result}'")
        return {"gold": Kept(time, [time] * len(job.changes), [result], True)}

    for changes_missed in (0, 1):
        part = Part(TINY, tmp_path, 1)
        rivals.run(part, "gold", Peer("test", "Test", partial(recompute, changes_missed)))
        assert len(part.findings.wrong) == changes_missed


def test_a_target_is_missed_on_either_side_but_only_at_full_size():
    figures = {
        "gold.refresh": Figure(1, 29),
        "bitmaps.refresh": Figure(1, 10),
        "copy": Figure(14, 10),
        "async": Figure(3, 1),
    }
    parts = {"some": Findings(figures=figures, wrong=["wrong rows"])}
    assert Summary(parts, full_size=False).failures() == ["some: wrong rows"]
    assert Summary(parts, full_size=True).failures() == [
        "some: wrong rows",
        "Workload 3, refresh is 29.00x; the target is at least 30x",
        "Workload 4, copy is 1.40x; the target is at most 1.3x",
    ]


def test_a_report_says_if_its_parts_measured_different_programs():
    def report(*programs):
        parts = {f"part {n}": Findings(program=program) for n, program in enumerate(programs)}
        return str(Summary(parts, full_size=True))

    assert "different builds" in report("one", "", "two")
    assert "different builds" not in report("one", "", "one")
    assert "All rows" not in report()


def test_only_a_durable_refresh_beats_freshet_but_every_win_is_shown():
    own = {work: Figure(2, 100) for work in ("gold.build", "gold.refresh", "tpch/q1", "tpch/q3")}
    timings = [
        Timing("gold.build", "Quick start", 1),
        Timing("gold.refresh", "In memory", 1, durable=False),
        Timing("gold.refresh", "Slow", 3),
        Timing("gold.refresh", "Small", None, note="out of memory"),
        Timing("tpch/q1", "Uneven", 1),
        Timing("tpch/q3", "Uneven", 50),
    ]
    summary = Summary({"some": Findings(timings, own)}, full_size=True)
    assert summary.failures() == ["Uneven is faster at tpch/q1"]
    assert str(summary).count("WINS") == 2
    assert "faster than Freshet at q1\n" in str(summary)
    assert "out of memory" in str(summary)


def test_a_lump_of_upkeep_is_charged_to_the_late_refresh_wherever_it_falls():
    def with_lump(at):
        return early_and_late([Refresh(1, 495 if number == at else 0) for number in range(500)])

    assert with_lump(4) == (1, 1)
    assert with_lump(300) == (1, 2)
    assert with_lump(450) == (1, 5.95)


def test_phases_share_out_all_of_a_wait():
    def step(name, seconds, *steps):
        return {"name": name, "timeNs": seconds * 10**9, "steps": steps}

    stage = step("Stage 1", 20, step("Merge keys", 9, step("Look up keys in the index", 4)))
    upkeep = step("Upkeep", 16, step("Commit", 5))
    steps = [step("Bind", 1), step("Plan the refresh", 2), stage, step("Commit", 8), upkeep]
    phases = phases_of({"steps": steps}, 50)
    assert phases == {"planning": 3, "index": 4, "commit": 8, "upkeep": 16, "rows": 19}


def test_work_in_the_background_is_waited_for_and_counted():
    script = """import time
input()
end = time.process_time() + 0.1
print(flush=True)
while time.process_time() < end: pass
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        background = Background(process.pid)
        process.stdin.write(b"\n")
        process.stdout.readline()
        counted = background.settle()
        process.stdin.write(b"\n")
    assert counted >= 0.1
