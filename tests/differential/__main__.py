"""Runs a range of seeds, carries on after failures, and saves each as a script."""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .campaign import Tally, report, run_seeds, shrunk_report
from .cases import by_history, draw_cases


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, nargs="?", help="the seed after the last")
    parser.add_argument("--processes", type=int, default=1, help="how many servers run at once")
    parser.add_argument("--failures", type=Path, metavar="DIR", help="default: print the scripts")
    parser.add_argument(
        "--shrink", type=int, default=3, metavar="N", help="shrink N failures of each kind"
    )
    return parser.parse_args()


def save(folder, name, script):
    if folder is None:
        print(script, flush=True)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(script)


def main():
    options = parse_arguments()
    seeds = range(options.first, options.end or options.first + 1)
    total, kinds, to_shrink = Tally(), Counter(), {}
    start = time.monotonic()
    with ProcessPoolExecutor(options.processes) as pool:
        for tally in pool.map(run_seeds, by_history(seeds)):
            total.add(tally)
            for seed, failure in tally.failures.items():
                print(f"Seed {seed}: {failure.kind}: {failure.detail[:200]}")
                if options.failures:
                    save(options.failures, f"{seed}.sql", report(*draw_cases([seed]), failure))
                kinds[failure.signature] += 1
                if kinds[failure.signature] <= options.shrink:
                    to_shrink[seed] = failure
            done = f"{total.counts['cases']} of {len(seeds)} cases, {len(total.failures)} failed"
            print(f"{done}, {time.monotonic() - start:.0f} s", flush=True)
        print(total.summary(), *(f"{n} x {kind}" for kind, n in kinds.most_common()), sep="\n")
        scripts = pool.map(shrunk_report, to_shrink, to_shrink.values())
        for seed, script in zip(to_shrink, scripts, strict=True):
            save(options.failures, f"{seed}.small.sql", script)
    return 1 if total.failures else 0


if __name__ == "__main__":
    sys.exit(main())
