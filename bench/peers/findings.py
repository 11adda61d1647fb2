"""What one part of the benchmark found, and the file in which the parts' findings meet."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from bench.measure import MEMORY_LIMIT_BYTES
from bench.report import mebibytes

FRESHET = "Freshet"
BASELINE = "DuckDB, recomputing"
FLOOR = "Floor"


@dataclass(frozen=True)
class Timing:
    """How long one engine took for one piece of work."""

    work: str  # A key of `targets.WORKS`, or "tpch/" and a view.
    engine: str
    seconds: float | None  # None if it could not do it, and then `note` says why.
    peak_resident_bytes: int = 0
    durable: bool = True
    note: str = ""


@dataclass(frozen=True)
class Figure:
    """What a target judges: Freshet's value, and the one that it is held against."""

    value: float
    reference: float


@dataclass
class Findings:
    timings: list[Timing] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)  # By a key of `targets.TARGETS`.
    details: dict[str, str] = field(default_factory=dict)  # What has no target.
    series: dict[str, list[float]] = field(default_factory=dict)  # For the file alone.
    wrong: list[str] = field(default_factory=list)
    provenance: str = ""
    program: str = ""  # A digest of Freshet's, if it ran.

    def check(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            self.wrong.append(f"wrong {what}: {found!s:.300}, not {expected!s:.300}")

    def check_peak(self, work: str, peak: int) -> None:
        if peak > MEMORY_LIMIT_BYTES:
            self.wrong.append(f"{work} broke the memory limit, with {mebibytes(peak)}")

    def note(self, name: str, text: str) -> None:
        print(f"{name}: {text}", flush=True)
        self.details[name] = text

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        timings = [Timing(**timing) for timing in stored["timings"]]
        figures = {key: Figure(**figure) for key, figure in stored["figures"].items()}
        return replace(cls(**stored), timings=timings, figures=figures)


def load(file: Path) -> dict[str, Findings]:
    """The latest findings of each part that has been run."""
    stored = json.loads(file.read_text()) if file.exists() else {}
    return {part: Findings.from_json(findings) for part, findings in stored.items()}


def store(file: Path, part: str, findings: Findings) -> None:
    parts = load(file) | {part: findings}
    draft = file.with_suffix(".part")
    draft.write_text(json.dumps({name: asdict(each) for name, each in parts.items()}, indent=1))
    draft.rename(file)


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
