"""Runs workloads beside their baselines, and prints each figure beside its target."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from bench import (
    bitmaps,
    commits,
    coordinator,
    copy,
    dashboard,
    deletes,
    files,
    gold,
    isolation,
    latency,
    load,
    queries,
    ray,
    remote,
    rollup,
    skew,
    tpch,
)
from bench.peers import command as peers
from bench.report import Options, Report

WORKLOADS: dict[str, Callable[[Options], Report]] = {
    "rollup": rollup.run,
    "remote": remote.run,
    "ray": ray.run,
    "bitmaps": bitmaps.run,
    "gold": gold.run,
    "tpch": tpch.run,
    "dashboard": dashboard.run,
    "queries": queries.run,
    "latency": latency.run,
    "isolation": isolation.run,
    "skew": skew.run,
    "deletes": deletes.run,
    "files": files.run,
    "coordinator": coordinator.run,
    "copy": copy.run,
    "load": load.run,
    "commits": commits.run,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "workload", nargs="?", choices=[*WORKLOADS, "peers"], help="by default, all but `peers`"
    )
    parser.add_argument(
        "--rows",
        type=positive,
        help="rows in each commit or write; for `files` and `coordinator`, files; "
        "for `latency`, queries",
    )
    parser.add_argument("--commits", type=positive, help="commits to the source")
    parser.add_argument("--runs", type=positive, default=3, help="runs to take the median of")
    parser.add_argument("--scale", type=float, help="TPC-H's scale factor")
    parser.add_argument(
        "--queries", type=int, nargs="+", choices=range(1, 23), metavar="N", help="of TPC-H"
    )
    parser.add_argument(
        "--refresh-mode", choices=["AUTO", "INCREMENTAL"], default="AUTO", help="for `tpch`"
    )
    parser.add_argument(
        "--dir",
        type=Path,
        default=Path(__file__).parent.parent / "build" / "bench",
        help="where data is cached and results are written",
    )
    peers.add_arguments(parser)
    args = parser.parse_args()
    failures = peers.run(args, args.dir.resolve()) if args.workload == "peers" else _run(args)
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0


def _run(args: argparse.Namespace) -> list[str]:
    options = Options(
        args.dir.resolve(),
        args.runs,
        args.rows,
        args.commits,
        args.scale,
        tuple(args.queries or ()),
        args.refresh_mode,
    )

    failures = []
    for name in [args.workload] if args.workload else WORKLOADS:
        report = WORKLOADS[name](options)
        print(f"\n{report}\n")
        failures += [f"{name}: {failure}" for failure in report.failures()]
    return failures


if __name__ == "__main__":
    sys.exit(main())
