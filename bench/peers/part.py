"""What a part of the benchmark is given, and the steps that several parts take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.measure import Measurement
from bench.peers.findings import BASELINE, FRESHET, Figure, Findings, Timing, duration
from bench.peers.size import Size
from bench.peers.watch import Refresh
from bench.report import median_seconds


@dataclass(frozen=True)
class Part:
    size: Size
    cache: Path
    runs: int
    findings: Findings = field(default_factory=Findings)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.cache, prefix="scratch-") as folder:
            yield Path(folder)

    def compare(
        self, work: str, seconds: float, peak: int, baselines: Sequence[Measurement]
    ) -> None:
        """Records Freshet's time and peak resident size for some work, beside the baseline's."""
        reference = median_seconds(list(baselines))
        print(f"{work}: {duration(seconds)}, the baseline {duration(reference)}", flush=True)
        self.findings.figures[work] = Figure(seconds, reference)
        self.findings.timings += [
            Timing(work, FRESHET, seconds, peak),
            Timing(work, BASELINE, reference, max(run.peak_resident_bytes for run in baselines)),
        ]
        self.findings.check_peak(work, peak)

    def compare_builds(
        self, work: str, builds: Sequence[Refresh], peak: int, baselines: Sequence[Measurement]
    ) -> None:
        self.compare(work, median(build.waited for build in builds), peak, baselines)
        background = median(build.background for build in builds)
        self.findings.note("In the background after the first build", duration(background))
