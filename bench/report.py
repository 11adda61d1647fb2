"""What a workload is given, and what it hands back."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.measure import Measurement
from devkit.text_table import text_table


@dataclass(frozen=True)
class Options:
    folder: Path
    runs: int
    rows: int | None  # None means the workload's full size.
    commits: int | None
    # For TPC-H alone.
    scale: float | None = None
    queries: tuple[int, ...] = ()
    refresh_mode: str = "AUTO"


@dataclass(frozen=True)
class Target:
    name: str
    figure: str
    goal: str
    met: bool


@dataclass(frozen=True)
class Report:
    title: str
    measurements: dict[str, list[Measurement]]
    targets: list[Target]
    wrong_results: list[str]
    full_size: bool  # Targets mean nothing at other sizes.
    tables: tuple[str, ...] = ()  # Of figures that have no target.
    checked: str = "The rows equal the baseline's."

    def failures(self) -> list[str]:
        missed = [t for t in self.targets if self.full_size and not t.met]
        return [f"{t.name} is {t.figure}; the target is {t.goal}" for t in missed] + (
            self.wrong_results
        )

    def __str__(self) -> str:
        measurements = text_table(
            ["", "Median", "Each run", "Spill", "Peak resident"],
            [
                [
                    name,
                    *_times(runs),
                    mebibytes(median_spill(runs)),
                    mebibytes(max(run.peak_resident_bytes for run in runs)),
                ]
                for name, runs in self.measurements.items()
            ],
            "<>>>>",
        )
        targets = text_table(
            ["", "Figure", "Target", ""],
            [[t.name, t.figure, t.goal, self._verdict(t)] for t in self.targets],
            "<><<",
        )
        rows = "The results are WRONG." if self.wrong_results else self.checked
        tables = (measurements, *self.tables) if self.measurements else self.tables
        return "\n\n".join([self.title, *tables, targets, rows])

    def _verdict(self, target: Target) -> str:
        if not self.full_size:
            return "not judged at this size"
        return "met" if target.met else "MISSED"


def _times(runs: list[Measurement]) -> tuple[str, str]:
    """The median, and each run in the same unit."""
    middle = median_seconds(runs)
    factor, unit = (1000, "ms") if middle < 0.1 else (1, "s")
    return f"{middle * factor:.2f} {unit}", " ".join(f"{run.seconds * factor:.2f}" for run in runs)


def median_seconds(runs: list[Measurement]) -> float:
    return median(run.seconds for run in runs)


def median_spill(runs: list[Measurement]) -> float:
    return median(run.spill_bytes for run in runs)


def mebibytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB"


def speedup(name: str, runs: list[Measurement], baseline: list[Measurement], goal: float) -> Target:
    ratio = median_seconds(baseline) / median_seconds(runs)
    return Target(name, f"{ratio:.2f}x", f"at least {goal:g}x", ratio >= goal)
