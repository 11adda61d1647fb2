"""Makes a failing case small, one step at a time, for as long as it fails in the same way."""

import re
from contextlib import closing
from dataclasses import replace

from .expressions import plain_items
from .histories import TABLES, History
from .oracle import NoAnswer, Oracle
from .terms import COLUMNS, NO_CLAUSE, table, term

_SIMPLEST = {
    "relation": [table(name) for name in TABLES],
    "joined": [term("joined", "")],
    "clause": [NO_CLAUSE],
    "aggregate": [term("aggregate", "count(*)")],
    "window": [term("window", "0")],
}


def _simpler(whole):
    descendants = [part for part in whole.walk() if part.sort == whole.sort][1:]
    return _SIMPLEST.get(whole.sort, []) + descendants if whole.children else []


def _rewritten(whole, options):
    """Every tree in which one term has become one of its `options`. Outer terms come first."""
    yield from dict.fromkeys(options(whole))
    children = whole.children
    for index, child in enumerate(children):
        for other in _rewritten(child, options):
            yield replace(whole, children=(*children[:index], other, *children[index + 1 :]))


def _with_roots(case, options):
    for root in _rewritten(case.query.root, options):
        yield replace(case, query=replace(case.query, root=root))


def _fewer_operators(case):
    if case.query.partition_by:
        yield replace(case, query=replace(case.query, partition_by=None))
    yield from _with_roots(case, lambda whole: _simpler(whole) if whole.sort == "relation" else [])


def _simpler_expressions(case):
    yield from _with_roots(case, _simpler)


def _fewer_joins(case):
    """Drops the last input of a join, and has the select list read the first instead."""

    def without_last(join):
        if not join.children or join.children[-1].sort != "joined":
            return []
        first = re.search(r"FROM \{0\} (\w+)", join.sql)[1]
        source, _, *rest = join.children
        joined = rest[len(COLUMNS) : -1]
        sql = join.sql.replace(f"{{{len(join.children) - 1}}}", "")
        return [replace(join, sql=sql, children=(source, NO_CLAUSE, *plain_items(first), *joined))]

    yield from _with_roots(case, without_last)


def _without(items, index):
    return items[:index] + items[index + 1 :]


def _smaller_rounds(rounds):
    for count in range(1, len(rounds)):
        yield rounds[:count]
    for name in TABLES:
        yield tuple(tuple(c for c in commits if c.table != name) for commits in rounds)
    for at in range(len(rounds) - 1):
        yield (*rounds[:at], rounds[at] + rounds[at + 1], *rounds[at + 2 :])
    for at, commits in reversed(list(enumerate(rounds))):
        for index in range(len(commits)):
            yield (*rounds[:at], _without(commits, index), *rounds[at + 1 :])
    for at, commits in enumerate(rounds):
        for index, commit in enumerate(commits):
            for row in range(len(commit.rows) if len(commit.rows) > 1 else 0):
                fewer = replace(commit, rows=_without(commit.rows, row))
                changed = (*commits[:index], fewer, *commits[index + 1 :])
                yield (*rounds[:at], changed, *rounds[at + 1 :])


def _smaller_histories(case):
    history = case.history
    yield replace(case, history=History(history.value_type, history.rounds))
    for rounds in _smaller_rounds(history.rounds):
        yield replace(case, history=replace(history, rounds=rounds))


def shrink(case, failure, find_failure, most_tries=300):
    """Returns the smallest case found, and its failure. `find_failure` gives a case's, or None."""
    tried = {(case.history, case.query)}

    def attempt(candidate):
        key = candidate.history, candidate.query
        if key in tried or len(tried) > most_tries:
            return None
        try:
            with closing(Oracle(candidate.history)) as oracle:
                candidate = replace(candidate, answers=oracle.answers(candidate.query))
        except NoAnswer:  # Such as a column that has left its scope.
            return None
        tried.add(key)
        found = find_failure(candidate)
        return (candidate, found) if found and found.signature == failure.signature else None

    while True:
        before = case
        for smaller in (_fewer_operators, _fewer_joins, _smaller_histories, _simpler_expressions):
            # After a step, go on from the same place: the steps before it have just been refused.
            place = 0
            while place < len(candidates := list(smaller(case))):
                for candidate in candidates[place:]:
                    if step := attempt(candidate):
                        case, failure = step
                        break
                    place += 1
        if case is before:
            return case, failure
