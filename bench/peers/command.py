"""Runs the chosen parts, and reports them together with those that were run before."""

import argparse
import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import measure
from bench.peers import findings, freshness, gold, larger, reused, rivals, rollup
from bench.peers.chart import chart
from bench.peers.engines import PEERS
from bench.peers.part import Part
from bench.peers.size import FULL_REFRESHES, LEAST_REFRESHES, Size
from bench.peers.summary import Summary
from devkit.server import PROGRAM


@dataclass(frozen=True)
class Steps:
    prepare: Callable[[Part], object]  # Makes the data and the answers, which `run` would too.
    run: Callable[[Part], None]


PARTS = {
    "rollup": Steps(rollup.prepare, rollup.run),
    "rollup-larger": Steps(larger.ROLLUP.prepare, larger.ROLLUP.run),
    "bitmaps": Steps(partial(rivals.prepare, workload="bitmaps"), reused.run_bitmaps),
    "gold": Steps(gold.prepare, gold.run),
    "gold-larger": Steps(larger.GOLD.prepare, larger.GOLD.run),
    "copy": Steps(partial(rivals.prepare, workload="copy"), reused.run_copy),
    "tpch": Steps(partial(rivals.prepare, workload="tpch"), reused.run_tpch),
    "async": Steps(lambda _: None, freshness.run),
}
ENGINES = ["freshet", *(peer.key for peer in PEERS)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for `peers`")
    group.add_argument(
        "--only", nargs="*", choices=PARTS, default=list(PARTS), help="with none, it only reports"
    )
    group.add_argument("--peers", nargs="+", choices=ENGINES, default=ENGINES)
    group.add_argument("--fraction", type=_fraction, default=1, help="of each workload's full size")
    group.add_argument("--refreshes", type=_refreshes, default=FULL_REFRESHES, help="in a row")
    group.add_argument("--prepare", action="store_true", help="only make the data")


def _fraction(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError("must be above 0 and at most 1")
    return float(text)


def _refreshes(text: str) -> int:
    if int(text) < LEAST_REFRESHES:
        raise argparse.ArgumentTypeError(f"must be at least {LEAST_REFRESHES}")
    return int(text)


def run(args: argparse.Namespace, cache: Path) -> list[str]:
    """Returns the failures."""
    size = Size(args.fraction, args.refreshes)
    results, picture = cache / f"{size.name}.json", cache / f"{size.name}.svg"
    cache.mkdir(parents=True, exist_ok=True)
    for name, steps in _chosen(args.only, args.peers):
        print(f"Part {name}", flush=True)
        part, start = Part(size, cache, args.runs), time.monotonic()
        if args.prepare:
            steps.prepare(part)
            continue
        part.findings.program = _digest(PROGRAM) if name in PARTS else ""
        steps.run(part)
        took = f"took {time.monotonic() - start:.0f} s"
        part.findings.provenance = f"{time.strftime('%Y-%m-%d %H:%M')}, {took}"
        findings.store(results, name, part.findings)
    if args.prepare:
        return []

    summary = Summary(findings.load(results), size.is_full)
    picture.write_text(chart(summary.by_work()))
    limits = f"{measure.THREADS} threads, memory limit {measure.MEMORY_LIMIT}"
    print(f"\nAt {size.fraction:g} of the full size, {size.refreshes} refreshes in a row, {limits}")
    print(f"\n{summary}\n\nThe figures are in {results}, and the chart is {picture}\n")
    return summary.failures()


def _chosen(parts: list[str], engines: list[str]) -> Iterator[tuple[str, Steps]]:
    for name in parts:
        if "freshet" in engines:
            yield name, PARTS[name]
        for peer in PEERS:
            if peer.key in engines and name in rivals.WORKLOADS:
                prepare = partial(rivals.prepare, workload=name, peer=peer)
                run = partial(rivals.run, workload=name, peer=peer)
                yield f"{name}/{peer.key}", Steps(prepare, run)


def _digest(program: Path) -> str:
    """So that a report shows whether its parts measured the same build."""
    with program.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]
