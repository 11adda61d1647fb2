"""Workload 3: the first build, and then many batches, all loaded by eight clients."""

from pathlib import Path
from statistics import mean

import duckdb

from bench import gold
from bench.measure import Measurement
from bench.peers import aging, sources
from bench.peers.findings import duration
from bench.peers.floor import floor
from bench.peers.part import Part
from bench.peers.source import as_text
from bench.peers.watch import Refresh, Watch, mean_seconds, show_progress

VIEW = "shop.gold"
SUMMARY = "SELECT status, count(*), sum(amount) FROM {view} GROUP BY status"


def prepare(part: Part) -> list[Path]:
    sources.gold_source(part.size, part.cache)
    rows = part.size.gold_rows
    return gold.cached_history(part.cache, rows, gold.keys_and_batch_rows(rows)[0])


def run(part: Part) -> None:
    history, size = prepare(part), part.size
    with gold.new_trial(part.cache) as trial:
        gold.load(trial.server, "history", history)
        trial.define_gold(gold.CLEAN)
        watch = Watch(trial.server, VIEW, part.findings)
        build = watch.build()
        build_peak = trial.server.peak_resident_bytes()

        batches = Batches(watch, trial.scratch, size.gold_rows)
        batches.apply_until(size.mean_refreshes)
        baselines = [_recompute(trial) for _ in range(part.runs)]
        watch.check_rows("the first batches", gold.checksum_of_result(trial.scratch))
        part.compare_builds("gold.build", [build], build_peak, baselines)
        peak = trial.server.peak_resident_bytes()
        part.compare("gold.refresh", mean_seconds(batches.refreshes), peak, baselines)
        _floors(part, trial.scratch)

        batches.apply_until(size.refreshes)
        aging.judge_refreshes(watch, "gold", batches.refreshes)
        part.findings.note("The index, outside the warehouse", aging.index_size(trial.server))
        part.findings.note("CPU time of a batch's loads and their upkeep", batches.cost_of_loads())
        _recompute(trial)
        watch.check_rows("the last batch", gold.checksum_of_result(trial.scratch))
        summary = duckdb.sql(SUMMARY.format(view=f"'{trial.scratch / gold.RESULT}'")).fetchall()
        aging.judge_query(watch, "gold", SUMMARY, as_text(summary))


class Batches:
    """The server's work from a batch's first load until it is idle again is the loads' own."""

    def __init__(self, watch: Watch, scratch: Path, history_rows: int) -> None:
        self.refreshes: list[Refresh] = []
        self._loads: list[float] = []
        self._watch = watch
        self._scratch = scratch
        self._history_rows = history_rows

    def apply_until(self, count: int) -> None:
        keys, rows = gold.keys_and_batch_rows(self._history_rows)
        self._watch.settle()
        for batch in range(len(self.refreshes), count):
            first = self._history_rows + batch * rows
            parts = gold.write_parts(self._scratch, first, first + rows, keys)
            gold.load(self._watch.server, f"batch{batch}", parts)
            self._loads.append(self._watch.settle())
            self.refreshes.append(self._watch.refresh(rows))
            show_progress(self.refreshes)

    def cost_of_loads(self) -> str:
        fifth = max(len(self._loads) // 5, 1)
        first, last = mean(self._loads[:fifth]), mean(self._loads[-fifth:])
        return f"{duration(first)} in the first fifth, {duration(last)} in the last"


def _recompute(trial: gold.Trial) -> Measurement:
    return gold.recompute(gold.CLEAN.format(bronze=trial.bronze_files()), trial.scratch)


def _floors(part: Part, scratch: Path) -> None:
    source = sources.gold_source(part.size, part.cache)
    history, batch = (files for files, _ in source.versions[:2])
    part.findings.timings += [
        floor("gold.build", [history], f"FROM '{scratch / gold.RESULT}'", scratch),
        floor("gold.refresh", [batch], source.query_over(batch), scratch),
    ]
    aging.note_floor_of_upkeep(part.findings, source, scratch)
