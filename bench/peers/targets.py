"""The targets, each a ratio of two figures from one run."""

from dataclasses import dataclass

from bench.peers.findings import Figure

# What every engine is timed on. A refresh is one on which no durable peer may beat Freshet.
WORKS = {
    "rollup.build": "Workload 1, first build",
    "rollup.large": "Workload 1, refresh after a million rows",
    "rollup.small": "Workload 1, refresh after 10,000 rows",
    "bitmaps.build": "Workload 2, first build",
    "bitmaps.refresh": "Workload 2, refresh",
    "gold.build": "Workload 3, first build",
    "gold.refresh": "Workload 3, refresh",
    "copy": "Workload 4, copy",
    "tpch": "Workload 5, refresh, geometric mean",
}


def is_refresh(work: str) -> bool:
    return work != "copy" and not work.endswith(".build")


@dataclass(frozen=True)
class Goal:
    name: str
    against: str
    bound: float
    is_speed: bool = False  # Freshet must be so many times faster; else at most so many times more.
    in_bytes: bool = False

    def ratio(self, figure: Figure) -> float:
        return figure.reference / figure.value if self.is_speed else figure.value / figure.reference

    def is_met(self, figure: Figure) -> bool:
        ratio = self.ratio(figure)
        return ratio >= self.bound if self.is_speed else ratio <= self.bound

    def __str__(self) -> str:
        return f"{'at least' if self.is_speed else 'at most'} {self.bound:g}x"


def _speed(work: str, bound: float) -> dict[str, Goal]:
    return {work: Goal(WORKS[work], "the baseline", bound, is_speed=True)}


TARGETS = {
    **_speed("rollup.large", 15),
    **_speed("rollup.small", 100),
    **_speed("rollup.build", 2.5),
    **_speed("bitmaps.refresh", 10),
    **_speed("gold.refresh", 30),
    "copy": Goal(WORKS["copy"], "the baseline", 1.3),
    **_speed("tpch", 4),
    "rollup.larger": Goal("Workload 1, a view 10 times as large", "its own size", 2),
    "gold.larger": Goal("Workload 3, a view 10 times as large", "its own size", 2),
    "rollup.aged": Goal("Workload 1, the 500th refresh", "the 5th", 1.5),
    "gold.aged": Goal("Workload 3, the 500th refresh", "the 5th", 1.5),
    "rollup.query": Goal("Workload 1, a query then", "freshly compacted", 1.5),
    "gold.query": Goal("Workload 3, a query then", "freshly compacted", 1.5),
    "async": Goal("From a small load to fresh rows", "the load", 3),
    "rollup.disk": Goal("Workload 1, the view on disk", "plain Parquet", 1.5, in_bytes=True),
}
