"""How closely /mem_tracker follows the resident size while a workload runs."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from bench.report import Target
from devkit.server import Server

SAMPLE_SECONDS = 0.1
LARGEST_ERROR = 0.15


@contextmanager
def tracking_errors(server: Server) -> Iterator[list[float]]:
    """Samples, throughout the block, the untracked share of the resident size."""
    errors: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not errors or not done.wait(SAMPLE_SECONDS):
            lines = server.request("GET", "/mem_tracker?format=json&upper_level=1").json()
            sizes = {line["label"]: line["current"] for line in lines}
            errors.append(abs(sizes["process"] / sizes["resident"] - 1))

    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sample)
        try:
            yield errors
        finally:
            done.set()
        sampling.result()


def tracking_target(errors: Sequence[float]) -> Target:
    return Target(
        "Error of /mem_tracker, at worst",
        f"{max(errors):.1%} (median {median(errors):.1%} of {len(errors)} samples)",
        f"at most {LARGEST_ERROR:.0%}",
        max(errors) <= LARGEST_ERROR,
    )
