"""Projects what the wide rollup costs on Ray, from the figures that `./dev bench ray` measured."""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from devkit.text_table import text_table

HOURS = 24

# A unit opens at most so many files of an exchange. See src/table/regroup.h.
MOST_FILES_OF_A_READER = 128


@dataclass(frozen=True)
class Sample:
    """One refresh on Ray over S3, as measured."""

    rows: int
    source_bytes: int
    cpu_seconds: float
    """Of all processes of the worker nodes, Ray's own among them."""
    units: int
    exchanged_bytes: int
    reads: int
    """GET and HEAD requests."""
    writes: int
    """All other requests."""
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True)
class Samples:
    first_build: Sample
    delta: Sample

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**{name: Sample(**own) for name, own in json.loads(path.read_text()).items()})


def _assumed(value: float, meaning: str) -> Any:
    return field(default=value, metadata={"help": meaning})


@dataclass(frozen=True)
class Assumptions:
    rows_per_day: float = _assumed(30e9, "source rows, spread evenly over the hours")
    bytes_per_hour: float = _assumed(3.5e12, "the size of an hour's partition")
    busy_share: float = _assumed(0.7, "the share of a core's time that is not spent waiting")
    minutes: float = _assumed(10, "the time in which an hour's work is to be done")
    core_price: float = _assumed(0.05, "dollars for a core and its memory, for an hour")
    read_price: float = _assumed(0.4, "dollars for a million reads")
    write_price: float = _assumed(5, "dollars for a million other requests")


@dataclass(frozen=True)
class Hour:
    """The projected work for one hour of the source."""

    core_hours: float
    units: float
    regroupings: int
    exchanged_bytes: float
    reads: float
    writes: float
    moved_bytes: float

    def dollars(self, given: Assumptions) -> float:
        requests = self.reads * given.read_price + self.writes * given.write_price
        return self.core_hours * given.core_price + requests / 1e6


def project(sample: Sample, scale: float, refreshes: float, given: Assumptions) -> Hour:
    """The cost of so many refreshes, each `scale` times the size of the sample.

    All is taken to grow in proportion, but for the exchanges. In the sample each reader opens a few
    files. At scale it opens up to the limit, by two requests each, and beyond that the rows are
    written and read again in rounds of regrouping. Such a round is charged the sample's mean CPU
    time for each byte that it moves, and as many units as a third of the refresh.
    """
    units = sample.units * scale
    writers = max(units / 3, 1)  # The rounds summarize, merge and write.
    regroupings = max(math.ceil(math.log(writers, MOST_FILES_OF_A_READER)) - 1, 0)
    regrouping_units = 2 * writers * regroupings  # There are two exchanges.
    regrouped_bytes = sample.exchanged_bytes * scale * regroupings
    moved_bytes = (sample.bytes_read + sample.bytes_written) * scale
    cpu_seconds = sample.cpu_seconds * scale * (1 + 2 * regrouped_bytes / moved_bytes)
    files_opened = (2 * writers + regrouping_units) * min(writers, MOST_FILES_OF_A_READER)
    regrouping_writes = regrouping_units * sample.writes / sample.units
    return Hour(
        core_hours=refreshes * cpu_seconds / given.busy_share / 3600,
        units=refreshes * (units + regrouping_units),
        regroupings=regroupings,
        exchanged_bytes=refreshes * (sample.exchanged_bytes * scale + regrouped_bytes),
        reads=refreshes * (sample.reads * scale + 2 * files_opened),
        writes=refreshes * (sample.writes * scale + regrouping_writes),
        moved_bytes=refreshes * (moved_bytes + 2 * regrouped_bytes),
    )


def _table[T](title: str, columns: dict[str, T], lines: dict[str, Callable[[T], str]]) -> str:
    rows = [[name, *map(cell, columns.values())] for name, cell in lines.items()]
    return text_table([title, *columns], rows, "<" + ">" * len(columns))


def measured_table(samples: Samples) -> str:
    lines: dict[str, Callable[[Sample], str]] = {
        "Source rows": lambda s: f"{s.rows:,}",
        "Source MB": lambda s: f"{s.source_bytes / 1e6:,.1f}",
        "CPU seconds of the workers": lambda s: f"{s.cpu_seconds:,.1f}",
        "Rows per core-second": lambda s: f"{s.rows / s.cpu_seconds:,.0f}",
        "Source MB per core-second": lambda s: f"{s.source_bytes / 1e6 / s.cpu_seconds:,.1f}",
        "Units": lambda s: f"{s.units:,}",
        "MB exchanged": lambda s: f"{s.exchanged_bytes / 1e6:,.1f}",
        "GET and HEAD requests": lambda s: f"{s.reads:,}",
        "Other requests": lambda s: f"{s.writes:,}",
        "MB read": lambda s: f"{s.bytes_read / 1e6:,.1f}",
        "MB written": lambda s: f"{s.bytes_written / 1e6:,.1f}",
    }
    columns = {"First build": samples.first_build, "Delta": samples.delta}
    return _table("MEASURED over MinIO", columns, lines)


def projected_table(samples: Samples, given: Assumptions) -> str:
    build, delta = samples.first_build, samples.delta
    rows = given.rows_per_day / HOURS
    deltas = (build.rows + delta.rows) / delta.rows  # So that each is the same share of its hour.
    columns = {
        "Built once": project(build, rows / build.rows, 1, given),
        f"By {deltas:.0f} deltas": project(delta, rows / deltas / delta.rows, deltas, given),
        f"Reading {given.bytes_per_hour / 1e12:g} TB": project(
            build, given.bytes_per_hour / build.source_bytes, 1, given
        ),
    }
    lines: dict[str, Callable[[Hour], str]] = {
        "Cores that keep up": lambda h: f"{h.core_hours:,.1f}",
        f"Cores for {given.minutes:g} minutes": lambda h: (
            f"{math.ceil(h.core_hours * 60 / given.minutes):,}"
        ),
        "Units": lambda h: f"{h.units:,.0f}",
        "Rounds of regrouping": lambda h: f"{h.regroupings}",
        "GB exchanged": lambda h: f"{h.exchanged_bytes / 1e9:,.0f}",
        "GB read and written": lambda h: f"{h.moved_bytes / 1e9:,.0f}",
        "GET and HEAD requests": lambda h: f"{h.reads:,.0f}",
        "Other requests": lambda h: f"{h.writes:,.0f}",
        "Dollars for 24 such hours": lambda h: f"{h.dollars(given) * HOURS:,.0f}",
    }
    return _table(f"PROJECTED for an hour of {rows / 1e9:.3g} billion rows", columns, lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ray_cost", description=__doc__)
    parser.add_argument("samples", type=Path, help="the file that `./dev bench ray` has written")
    for given in fields(Assumptions):
        flag, meaning = f"--{given.name.replace('_', '-')}", given.metadata["help"]
        parser.add_argument(
            flag, type=_positive, default=given.default, help=f"{meaning} (%(default)g)"
        )
    arguments = vars(parser.parse_args())
    path = arguments.pop("samples")
    if not path.is_file():
        parser.error(f"there is no file {path}")
    samples = Samples.load(path)
    print(measured_table(samples), projected_table(samples, Assumptions(**arguments)), sep="\n\n")


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


if __name__ == "__main__":
    main()
