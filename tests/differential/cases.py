"""What a seed stands for."""

import random
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, pairwise

from .histories import History, draw_history
from .oracle import NoAnswer, Oracle
from .queries import draw_query
from .sources import commit_statement, create_statements
from .terms import Query

# Neighbouring seeds share a history, so that its commits are paid for once.
SEEDS_PER_HISTORY = 40


@dataclass(frozen=True)
class Case:
    seed: int
    history: History
    query: Query
    answers: list  # The view's rows after each round.

    @property
    def view(self):
        return f"v{self.seed}"

    def changing_refreshes(self):
        return sum(before != after for before, after in pairwise(self.answers))

    def script(self):
        """SQL that replays the case on an empty server."""
        definitions, views = self.query.definitions(self.view)
        used = " ".join(definitions) + " ".join(c.table for r in self.history.rounds for c in r)
        tables = [sql for name, sql in create_statements(self.history).items() if name in used]
        start = [f"CREATE DATABASE case{self.seed}", f"USE case{self.seed}"]
        lines = [f"{sql};" for sql in (*start, *tables, *definitions)]
        if self.history.in_lake:
            lines.insert(0, "-- In the test, PyIceberg makes these commits in an external catalog.")
        if self.history.is_cramped:
            lines.insert(
                0, "-- In the test, the fault point work.unit makes units run out of memory."
            )
        for commits, answer in zip(self.history.rounds, self.answers, strict=True):
            lines += [f"{commit_statement(commit)};" for commit in commits]
            lines += [f"REFRESH MATERIALIZED VIEW {view} WITH SYNC MODE;" for view in views]
            lines.append(f"SELECT * FROM {self.view}; -- {show(answer)}")
        return "\n".join(lines) + "\n"


def show(rows):
    shown = (f"({', '.join('NULL' if x is None else repr(x) for x in r)})" for r in rows.elements())
    return " ".join(sorted(shown)) or "no rows"


def _draw_case(seed, history, oracle):
    """Most queries whose result is often empty, or hardly changes, are drawn again."""
    rng = random.Random(f"query {seed}")
    while True:
        query = draw_query(rng, history.value_type)
        try:
            own = history.cut_for(query.tables())
            case = Case(seed, own, query, oracle.answers(query)[: len(own.rounds)])
        except NoAnswer as error:
            if not str(error).startswith(("interrupted", "too many rows")):
                raise
            continue
        is_lively = case.changing_refreshes() >= 2 and sum(not rows for rows in case.answers) <= 1
        if is_lively or rng.random() < 0.1:
            return case


def by_history(seeds):
    return [list(group) for _, group in groupby(seeds, lambda seed: seed // SEEDS_PER_HISTORY)]


def draw_cases(seeds):
    """The cases of seeds that share a history, of which each has as much as it needs."""
    [number] = {seed // SEEDS_PER_HISTORY for seed in seeds}
    history = draw_history(number)
    with closing(Oracle(history)) as oracle:
        return [_draw_case(seed, history, oracle) for seed in seeds]
