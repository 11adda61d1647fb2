"""Runs many seeds, and counts what they covered."""

from collections import Counter
from dataclasses import dataclass, field

from .cases import draw_cases
from .runner import start_runner
from .shrinker import shrink


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    features: Counter = field(default_factory=Counter)
    runs: Counter = field(default_factory=Counter)
    work: Counter = field(default_factory=Counter)
    seconds: Counter = field(default_factory=Counter)
    failures: dict = field(default_factory=dict)

    def add(self, other):
        for name, values in vars(other).items():
            getattr(self, name).update(values)

    def count_cases(self, cases):
        for case in cases:
            self.features.update(case.query.features())
            self.counts.update(
                cases=1,
                results=len(case.answers),
                empty=sum(not answer for answer in case.answers),
                refreshes=len(case.answers) - 1,
                changing=case.changing_refreshes(),
            )

    def summary(self):
        counts = self.counts
        times = {word: round(1000 * s / counts["cases"], 1) for word, s in self.seconds.items()}
        return "\n".join(
            (
                f"{counts['cases']} cases, {len(self.failures)} failed",
                f"Empty results: {counts['empty'] / counts['results']:.1%}",
                f"Refreshes that change the result: {counts['changing'] / counts['refreshes']:.1%}",
                f"Runs after the first build: {_listed(self.runs)}; {_listed(self.work)}",
                f"Milliseconds a case, by statement: {_listed(Counter(times))}",
                f"Cases with each feature: {_listed(self.features)}",
            )
        )


def _listed(counter):
    return ", ".join(f"{name} {count}" for name, count in counter.most_common())


def run_seeds(seeds):
    """Runs seeds that share a history, on a server of their own."""
    cases = draw_cases(seeds)
    with start_runner() as runner:
        outcome = runner.run(cases)
    tally = Tally(**vars(outcome))
    tally.count_cases(cases)
    return tally


def report(case, failure):
    heading = f"Seed {case.seed}: {failure.kind}: {failure.detail}"
    return "".join(f"-- {line}\n" for line in heading.splitlines()) + case.script()


def shrunk_report(seed, failure):
    """A script for the smallest case that fails as this seed did."""
    [case] = draw_cases([seed])
    with start_runner() as runner:
        return report(*shrink(case, failure, lambda c: runner.run([c]).failures.get(seed)))
