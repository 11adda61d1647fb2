"""Right answers from SQLite, over the model's rows. It shares no code with Freshet's engine."""

import json
import math
import sqlite3
from collections import Counter

MOST_ROWS = 200
_MOST_STEPS = 200_000


class NoAnswer(Exception):
    """The query is invalid, or too large to be worth running."""


def _variance(values, lost):
    count = len(values)
    if count <= lost:
        return None
    return (count * sum(x * x for x in values) - sum(values) ** 2) / (count * (count - lost))


def _root(variance):
    return None if variance is None else math.sqrt(variance)


def _median(values):
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2 if values else None


def _firsts(rows):
    return sorted(row[0] for row in rows if row[0] is not None)


def _by(pick, rows):
    ordered = [row for row in rows if row[1] is not None]
    return pick(ordered, key=lambda row: row[1])[0] if ordered else None


# The aggregates that SQLite lacks, as functions of all their rows of arguments.
_AGGREGATES = {
    "var_pop": lambda rows: _variance(_firsts(rows), 0),
    "var_samp": lambda rows: _variance(_firsts(rows), 1),
    "stddev_pop": lambda rows: _root(_variance(_firsts(rows), 0)),
    "stddev_samp": lambda rows: _root(_variance(_firsts(rows), 1)),
    "percentile_cont": lambda rows: _median(_firsts(rows)),
    "min_by": lambda rows: _by(min, rows),
    "max_by": lambda rows: _by(max, rows),
}


def _collector(function):
    class Collector(list):
        def step(self, *arguments):
            self.append(arguments)

        def finalize(self):
            return function(self)

    return Collector


def _database(tables):
    database = sqlite3.connect(":memory:", cached_statements=0)
    for name, function in _AGGREGATES.items():
        database.create_aggregate(name, -1, _collector(function))
    for name, rows in tables.items():
        database.execute(f"CREATE TABLE {name} (a, b, c, v, xs)")
        stored = [(*row[1:5], None if row.xs is None else json.dumps(row.xs)) for row in rows]
        database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)", stored)
    database.set_progress_handler(lambda: True, _MOST_STEPS)
    return database


class Oracle:
    def __init__(self, history):
        self._databases = [_database(tables) for tables in history.states()]

    def answers(self, query):
        """The query's rows after each round of the history, as multisets."""
        sql = query.for_oracle()
        try:
            answers = [Counter(database.execute(sql)) for database in self._databases]
        except sqlite3.OperationalError as error:
            raise NoAnswer(f"{error}: {sql}") from error
        if any(answer.total() > MOST_ROWS for answer in answers):
            raise NoAnswer(f"too many rows: {sql}")
        return answers

    def close(self):
        for database in self._databases:
            database.close()
