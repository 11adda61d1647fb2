"""Three small tables, the commits that change them, and a model of their rows."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

TABLES = ("t0", "t1", "t2")
ROUNDS = 4

# The types of column v. Sums of these numbers are exact in binary too.
VALUES = {
    "STRING": ("", "x", "xy", "y"),
    "DOUBLE": (-1.5, 0.0, 1.5, 2.25),
    "DECIMAL(6, 2)": (-1.5, 0.0, 1.5, 2.25),
    "DATE": ("1969-12-31", "2026-01-31", "2026-02-01", "2026-02-02"),
    "BOOLEAN": (False, True),
}


class Row(NamedTuple):
    id: int  # No query reads it. It lets a commit change one of two rows that queries find equal.
    a: int | None
    b: int | None
    c: int | None
    v: object
    xs: tuple | None


@dataclass(frozen=True)
class Commit:
    table: str
    kind: str  # insert, delete, update, overwrite, empty or compact
    rows: tuple[Row, ...] = ()  # Those that are added, or picked by their ids.
    assignment: tuple[str, object] | None = None

    def applied_to(self, rows):
        ids = {row.id for row in self.rows}
        match self.kind:
            case "insert":
                return rows + self.rows
            case "delete":
                return tuple(row for row in rows if row.id not in ids)
            case "update":
                change = dict([self.assignment])
                return tuple(row._replace(**change) if row.id in ids else row for row in rows)
            case "overwrite" | "empty":
                return self.rows
        return rows


@dataclass(frozen=True)
class History:
    """The first round comes before the first build, and each later one before a refresh."""

    value_type: str
    rounds: tuple[tuple[Commit, ...], ...]
    layouts: tuple[str, ...] = ("plain",) * len(TABLES)
    in_lake: bool = False
    is_cramped: bool = False  # One unit of each refresh runs out of memory, and must be split.

    def cut_for(self, tables):
        """Up to the third refresh before which one of the tables changes."""
        changing = [n for n, r in enumerate(self.rounds) if n and tables & {c.table for c in r}]
        return replace(self, rounds=self.rounds[: changing[2] + 1])

    def states(self):
        """Each table's rows after each round."""
        tables = dict.fromkeys(TABLES, ())
        for commits in self.rounds:
            for commit in commits:
                tables[commit.table] = commit.applied_to(tables[commit.table])
            yield dict(tables)


def literal(value, value_type=None):
    """In Freshet's SQL. `value_type` is given for a value of column v."""
    if value is None:
        return "NULL"
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    return f"CAST({value!r} AS {value_type})" if value_type else repr(value)


class _Author:
    def __init__(self, rng, value_type):
        self.rng = rng
        self.null_share = rng.choice((0.05, 0.15, 0.15, 0.3))
        keys = range(rng.choice((3, 4, 4, 5)))
        self.domains = {"a": keys, "b": range(4), "c": range(-2, 5), "v": VALUES[value_type]}
        self.last_id = 0

    def value(self, column):
        is_null = self.rng.random() < self.null_share
        return None if is_null else self.rng.choice(self.domains[column])

    def new_rows(self, present, count):
        rows = []
        for _ in range(count):
            self.last_id += 1
            if (present or rows) and self.rng.random() < 0.25:
                rows.append(self.rng.choice([*present, *rows])._replace(id=self.last_id))
                continue
            length = self.rng.randrange(-1, 4)
            xs = None if length < 0 else tuple(self.value("b") for _ in range(length))
            rows.append(Row(self.last_id, *map(self.value, "abcv"), xs))
        return tuple(rows)

    def change(self, table, present):
        rng = self.rng
        if not present:
            return Commit(table, "insert", self.new_rows((), rng.randint(2, 6)))
        weights = {"insert": 9, "delete": 7, "update": 7, "overwrite": 1, "empty": 1}
        [kind] = rng.choices(list(weights), list(weights.values()))
        if kind == "empty":
            return Commit(table, kind)
        if kind in ("insert", "overwrite"):
            return Commit(table, kind, self.new_rows(present, rng.randint(1, 4)))
        picked = tuple(rng.sample(present, rng.randint(1, min(3, len(present)))))
        column = rng.choice("aabcv")
        return Commit(table, kind, picked, (column, self.value(column)))

    def commits(self, table, present, is_first):
        rng = self.rng
        for _ in range(rng.choice((0, 1, 1, 1, 1, 2, 2, 2) if is_first else (1, 1, 1, 2, 2, 3))):
            if is_first:
                commit = Commit(table, "insert", self.new_rows(present, rng.randint(3, 6)))
            else:
                commit = self.change(table, present)
            present = commit.applied_to(present)
            yield commit
            if rng.random() < 0.1:
                yield Commit(table, "compact")


def draw_history(number):
    """Each table sits out at most one round, so every view has three refreshes with work to do."""
    rng = random.Random(f"history {number}")
    value_type = list(VALUES)[number % len(VALUES)]
    author = _Author(rng, value_type)
    idle_round = {table: rng.randint(1, ROUNDS) for table in TABLES}
    tables = dict.fromkeys(TABLES, ())
    rounds = []
    for index in range(ROUNDS + 1):
        commits = []
        for table in TABLES:
            if idle_round[table] != index:
                commits += author.commits(table, tables[table], index == 0)
        for commit in commits:
            tables[commit.table] = commit.applied_to(tables[commit.table])
        rounds.append(tuple(commits))
    layouts = rng.choices(("plain", "partitioned", "keyed", "vectors"), (6, 1, 1, 1), k=len(TABLES))
    return History(value_type, tuple(rounds), tuple(layouts), number % 16 == 7, number % 16 == 3)
