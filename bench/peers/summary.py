"""The findings of all parts as tables, with a verdict on each target."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import geometric_mean

from bench.measure import MEMORY_LIMIT_BYTES
from bench.peers.findings import BASELINE, FLOOR, FRESHET, Findings, Timing, duration
from bench.peers.targets import TARGETS, WORKS, Goal, is_refresh
from bench.report import mebibytes
from devkit.text_table import text_table

PEER_TARGET = "Durable peers that refresh faster"


class Summary:
    def __init__(self, parts: Mapping[str, Findings], full_size: bool) -> None:
        self._parts = parts
        self._full_size = full_size  # Targets mean nothing at other sizes.
        self._figures = {key: f for part in parts.values() for key, f in part.figures.items()}
        self._timings = [timing for part in parts.values() for timing in part.timings]

    def failures(self) -> list[str]:
        wrong = [f"{name}: {text}" for name, part in self._parts.items() for text in part.wrong]
        if not self._full_size:
            return wrong
        missed = [
            f"{goal.name} is {goal.ratio(figure):.2f}x; the target is {goal}"
            for key, goal in TARGETS.items()
            if (figure := self._figures.get(key)) and not goal.is_met(figure)
        ]
        return wrong + missed + [f"{t.engine} is faster at {t.work}" for t in self._winners()]

    def by_work(self) -> dict[str, list[Timing]]:
        """One timing for each engine, the floor's first and Freshet's next."""
        works: dict[str, list[Timing]] = {work: [] for work in WORKS}
        queries: dict[str, list[Timing]] = defaultdict(list)
        for timing in self._timings:
            (works[timing.work] if timing.work in works else queries[timing.engine]).append(timing)
        works["tpch"] += map(self._mean_of_queries, queries.values())
        order = {FLOOR: 0, FRESHET: 1, BASELINE: 2}
        return {
            work: sorted(timings, key=lambda t: (order.get(t.engine, len(order)), t.engine))
            for work, timings in works.items()
            if timings
        }

    def __str__(self) -> str:
        header = ["Work", "Freshet", "Against", "", "Ratio", "Target", "", "Floor"]
        rows = [self._target_row(key, goal) for key, goal in TARGETS.items()]
        sections = [text_table(header, [*rows, self._peer_row()], "<>><><<>"), self._engines()]
        for name, part in self._parts.items():
            lines = [f"  {what}: {text}" for what, text in part.details.items()]
            sections.append("\n".join([f"{name} ({part.provenance})", *lines]))
        if len({part.program for part in self._parts.values()} - {""}) > 1:
            sections.append("The parts measured different builds of Freshet.")
        if any(part.wrong for part in self._parts.values()):
            sections.append("The results are WRONG.")
        elif self._parts:
            sections.append("All rows equal those expected.")
        return "\n\n".join(sections)

    def _target_row(self, key: str, goal: Goal) -> list[str]:
        if (figure := self._figures.get(key)) is None:
            return [goal.name, "", "", "", "", str(goal), "not measured", ""]
        show = mebibytes if goal.in_bytes else duration
        floors = [t.seconds for t in self._timings if (t.work, t.engine) == (key, FLOOR)]
        return [
            *(goal.name, show(figure.value), show(figure.reference), goal.against),
            *(f"{goal.ratio(figure):.2f}x", str(goal), self._verdict(goal.is_met(figure))),
            "".join(duration(seconds) for seconds in floors if seconds),
        ]

    def _peer_row(self) -> list[str]:
        races, winners = self._races(), self._winners()
        if not winners and all(timing.engine == BASELINE for timing in races):
            return [PEER_TARGET, "", "", "", "", "none", "not measured", ""]
        count = f"{len(winners)} of {len(races)}"
        return [PEER_TARGET, "", "", "", count, "none", self._verdict(not winners), ""]

    def _verdict(self, is_met: bool) -> str:
        return ("met" if is_met else "MISSED") if self._full_size else "not judged at this size"

    def _races(self) -> list[Timing]:
        """Each refresh that both Freshet and a durable peer have done."""
        return [
            timing
            for timing in self._timings
            if timing.engine not in (FRESHET, FLOOR) and timing.durable and is_refresh(timing.work)
            if self._against_freshet(timing)
        ]

    def _winners(self) -> list[Timing]:
        return [timing for timing in self._races() if self._wins(timing)]

    def _against_freshet(self, timing: Timing) -> float | None:
        """How many times as long as Freshet it took."""
        own = self._figures.get(timing.work)
        return timing.seconds / own.value if timing.seconds and own else None

    def _wins(self, timing: Timing) -> bool:
        ratio = self._against_freshet(timing)
        return ratio is not None and ratio <= 1 and timing.engine not in (FRESHET, FLOOR)

    def _mean_of_queries(self, queries: Sequence[Timing]) -> Timing:
        """A mean over only some of the queries would not compare, so then only the note has one."""
        kept = [timing for timing in queries if timing.seconds]
        notes = []
        if wins := [timing for timing in kept if self._wins(timing)]:
            notes.append(f"faster than Freshet at {_views(wins)}")
        ratios = [ratio for timing in kept if (ratio := self._against_freshet(timing))]
        if ratios and len(kept) < len(queries):
            notes.append(f"{geometric_mean(ratios):.2f}x Freshet's time over {len(kept)} views")
        remarks = defaultdict(list)
        for timing in (timing for timing in queries if timing.note):
            remarks[timing.note].append(timing)
        notes += [f"{_views(timings)}: {note}" for note, timings in remarks.items()]
        times = [timing.seconds for timing in queries if timing.seconds]
        return Timing(
            "tpch",
            queries[0].engine,
            geometric_mean(times) if len(kept) == len(queries) else None,
            max(timing.peak_resident_bytes for timing in queries),
            all(timing.durable for timing in queries),
            "; ".join(notes),
        )

    def _engines(self) -> str:
        rows, notes = [], dict[str, int]()
        for work, timings in self.by_work().items():
            for timing in timings:
                name = WORKS[work] if timing is timings[0] else ""
                note = f"[{notes.setdefault(timing.note, len(notes) + 1)}]" if timing.note else ""
                rows.append([name, timing.engine, *self._cells(timing), note])
        header = ["Work", "Engine", "Time", "To Freshet's", "Peak resident", "", ""]
        footnotes = [f"[{number}] {note}" for note, number in notes.items()]
        return "\n".join([text_table(header, rows, "<<>>><<"), "", *footnotes]).rstrip()

    def _cells(self, timing: Timing) -> list[str]:
        if timing.seconds is None:
            return ["unable", "", "", ""]
        ratio, peak = self._against_freshet(timing), timing.peak_resident_bytes
        remarks = {
            "WINS": self._wins(timing),
            "not durable": not timing.durable and timing.engine != FLOOR,
            "over the limit": peak > MEMORY_LIMIT_BYTES,
        }
        return [
            duration(timing.seconds),
            f"{ratio:.2f}x" if ratio and timing.engine != FRESHET else "",
            mebibytes(peak) if peak else "",
            ", ".join(remark for remark, holds in remarks.items() if holds),
        ]


def _views(timings: Sequence[Timing]) -> str:
    return ", ".join(timing.work.partition("/")[2] for timing in timings)
