"""Random views equal their recomputation, and the harness that says so can itself be trusted."""

from collections import Counter
from dataclasses import replace
from itertools import count

import pytest

from .campaign import Tally, report, run_seeds, shrunk_report
from .cases import SEEDS_PER_HISTORY, by_history, draw_cases
from .runner import Failure, start_runner
from .shrinker import shrink

# A few seeds of each history, so that the quick set has every type of column, split units
# and a lake.
QUICK = [range(n * SEEDS_PER_HISTORY, n * SEEDS_PER_HISTORY + 9) for n in range(8)]
LONG = by_history(range(20_000))

FEATURES = {
    *(f"{kind} JOIN" for kind in ("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")),
    *("equality", "<=>", "mixed condition", "non-equality", "self-join"),
    *("EXISTS", "NOT EXISTS", "IN", "NOT IN", "scalar subquery", "correlated subquery"),
    *("subquery under OR", "subquery in the select list", "subquery in HAVING", "nested subquery"),
    *("count", "sum", "avg", "min", "max", "min_by", "max_by", "var_pop", "stddev_samp"),
    *("DISTINCT aggregate", "FILTER", "HAVING", "GROUP BY", "no GROUP BY", "grouping sets"),
    *(name + form for name in ("UNION", "INTERSECT", "EXCEPT") for form in ("", " ALL")),
    *("DISTINCT", "UNNEST", "CTE", "logical view", "upstream view", "partitioned view"),
    *("latest row", "top-k", "LIMIT", "window"),
}


@pytest.mark.parametrize(
    "seeds",
    [
        *(pytest.param(s, id=f"quick-{s[0]}") for s in QUICK),
        *(pytest.param(s, id=f"long-{s[0]}", marks=pytest.mark.long) for s in LONG),
    ],
)
def test_random_views_equal_their_recomputation(seeds):
    tally = run_seeds(seeds)
    if tally.failures:
        script = shrunk_report(*min(tally.failures.items()))
        pytest.fail(f"Seeds {sorted(tally.failures)} fail.\n{script}", pytrace=False)
    assert tally.runs["delta"] > 0


def test_cases_cover_every_operator_and_are_seldom_idle():
    tally = Tally()
    for seeds in LONG[:15]:
        tally.count_cases(draw_cases(seeds))
    assert set(tally.features) >= FEATURES
    assert tally.counts["empty"] < 0.15 * tally.counts["results"]
    assert tally.counts["changing"] > 0.6 * tally.counts["refreshes"]


def test_sources_change_before_three_refreshes():
    for seeds in LONG[:50]:
        [case] = draw_cases(seeds[:1])
        changed = [{commit.table for commit in commits} for commits in case.history.rounds[1:]]
        assert sum(bool(tables & case.query.tables()) for tables in changed) == 3


def test_a_seed_is_the_same_case_alone_and_among_others():
    assert draw_cases([7]) == draw_cases(range(10))[7:8]


def first_case(wanted):
    return next(case for seed in count() if wanted(case := draw_cases([seed])[0]))


def test_wrong_rows_and_recomputation_are_failures(monkeypatch):
    case = first_case(lambda case: case.query.features() == {"filter"})
    surplus = Counter([(None,) * len(case.query.columns)])
    wrong = replace(case, answers=[*case.answers[:-1], case.answers[-1] + surplus])
    with start_runner() as runner:
        assert runner.run([wrong]).failures[case.seed].kind == "wrong rows"
        sql = runner.sql
        monkeypatch.setattr(runner, "sql", lambda text: sql(text.replace("INCREMENTAL", "PCT")))
        assert runner.run([case]).failures[case.seed].kind == "not a delta"


def test_a_failure_shrinks_to_a_small_script_that_runs(server):
    def find_failure(case):
        """Stands for a server whose left joins go wrong when their result loses a row."""
        loses = any(old - new for old, new in zip(case.answers, case.answers[1:], strict=False))
        is_wrong = loses and "LEFT JOIN" in case.query.features()
        return Failure("wrong rows", "a row stays") if is_wrong else None

    large = first_case(lambda case: find_failure(case) and len(case.query.for_oracle()) > 700)
    small, failure = shrink(large, find_failure(large), find_failure)
    assert find_failure(small) == failure
    operators = [t for t in small.query.root.walk() if t.sort == "relation" and t.children]
    assert len(operators) == 1
    assert len(small.history.rounds) == 2
    assert sum(len(commit.rows) for commits in small.history.rounds for commit in commits) <= 3

    script = report(small, failure)
    assert script.startswith(f"-- Seed {large.seed}: wrong rows")
    *statements, last_answer = script.split(";")
    rows = [server.sql(statement) for statement in statements][-1]
    assert len(rows) == small.answers[-1].total() == last_answer.count("(")
