"""How large each workload is, as a fraction of its full size."""

from dataclasses import dataclass

from bench import bitmaps, copy, gold, rollup, tpch

FULL_REFRESHES = 500
LEAST_REFRESHES = 7  # The 5th is judged with two on either side.
LARGER = 10


@dataclass(frozen=True)
class Size:
    fraction: float = 1
    refreshes: int = FULL_REFRESHES  # In a row, of workloads 1 and 3.

    @property
    def is_full(self) -> bool:
        return self == Size()

    @property
    def name(self) -> str:
        return f"peers-{self.fraction:g}x{self.refreshes}"

    def of(self, full: int, least: int = 1) -> int:
        return max(round(full * self.fraction), least)

    @property
    def rollup_rows(self) -> int:
        """Of a large commit, which is a whole number of small ones."""
        return self.rollup_small_rows * 100

    @property
    def rollup_small_rows(self) -> int:
        return self.of(rollup.FULL_ROWS // 100)

    @property
    def bitmaps(self) -> bitmaps.Size:
        return bitmaps.Size(self.of(bitmaps.FULL_HOUR_ROWS), bitmaps.FULL_BATCHES)

    @property
    def gold_rows(self) -> int:
        return self.of(gold.FULL_ROWS)

    @property
    def copy_rows(self) -> int:
        return self.of(copy.FULL_ROWS)

    @property
    def tpch_scale(self) -> float:
        return max(tpch.FULL_SCALE * self.fraction, 0.01)

    @property
    def mean_refreshes(self) -> int:
        """Those whose mean is the time of a small refresh."""
        return min(gold.FULL_BATCHES, self.refreshes)

    @property
    def larger_refreshes(self) -> int:
        return min(21, self.refreshes)
