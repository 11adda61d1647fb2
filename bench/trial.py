"""What the benchmarks that keep one view through many refreshes share."""

from dataclasses import dataclass, field
from pathlib import Path

from bench import measure
from bench.measure import Measurement
from devkit.runs import Run
from devkit.server import Server


@dataclass
class ViewTrial:
    """A server with the view, and what has been found there."""

    server: Server
    scratch: Path
    measurements: dict[str, list[Measurement]] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)

    def note(self, name: str, measurement: Measurement) -> None:
        print(f"{name}: {measurement.seconds:.2f} s", flush=True)
        self.measurements.setdefault(name, []).append(measurement)

    def measure_refresh(self, view: str, name: str, strategy: str) -> tuple[Run, Measurement]:
        run, measurement = measure.measure_refresh_and_upkeep(
            self.server, view, self.scratch / "spill"
        )
        if run.strategies != {strategy}:
            self.wrong.append(f"wrong strategy for {name}: {sorted(run.strategies)}")
        return run, measurement
