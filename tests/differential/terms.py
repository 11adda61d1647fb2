"""A query as a tree of SQL templates.

Every relation has the same columns: the integers a, b and c, and v, whose type the history picks.
So operators nest in any order, and any relation can stand in for another when a case shrinks.
"""

from dataclasses import dataclass

COLUMNS = ("a", "b", "c", "v")
INTEGERS = COLUMNS[:3]
VIEW_KINDS = ("logical view", "upstream view")


@dataclass(frozen=True)
class Term:
    """Terms of one `sort` can replace each other. The templates name children as {0}, {1}, ..."""

    sort: str
    sql: str
    children: tuple["Term", ...] = ()
    oracle: str | None = None  # SQLite's template, where it differs.
    feature: str | None = None  # What the term counts as in the coverage.
    keyless: bool = False  # One changed row may bear on all rows of an input, whatever their keys.

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def for_oracle(self):
        children = [child.for_oracle() for child in self.children]
        return (self.oracle or self.sql).format(*children, schema="")


def term(sort, sql, *children, **more):
    return Term(sort, sql, children, **more)


def table(name):
    return Term("relation", "{schema}" + name)


# A clause that can be left out has the sort "clause".
NO_CLAUSE = Term("clause", "")


def select_list(items):
    return ", ".join(f"{item} AS {name}" for item, name in zip(items, COLUMNS, strict=True))


def places(start, count):
    """The placeholders of `count` children."""
    return [f"{{{start + n}}}" for n in range(count)]


def _select(relation, columns):
    if relation.startswith("(") and columns == COLUMNS:
        return relation[1:-1]
    return f"SELECT {', '.join(columns)} FROM {relation} q"


@dataclass(frozen=True)
class Query:
    root: Term
    columns: tuple[str, ...] = COLUMNS
    partition_by: str | None = None

    def for_oracle(self):
        return _select(self.root.for_oracle(), self.columns)

    def features(self):
        features = {term.feature for term in self.root.walk() if term.feature}
        return features | ({"partitioned view"} if self.partition_by else set())

    def tables(self):
        names = (term.sql for term in self.root.walk())
        return {name.removeprefix("{schema}") for name in names if name.startswith("{schema}")}

    def may_read_whole_sources(self):
        return any(term.keyless for term in self.root.walk())

    def definitions(self, name, schema=""):
        """The statements that create the view, and the views to refresh, upstream ones first."""
        statements, views = [], []

        def materialize(view, query, partition_by=None):
            layout = f"PARTITION BY ({partition_by}) " if partition_by else ""
            statements.append(
                f"CREATE MATERIALIZED VIEW {view} {layout}REFRESH DEFERRED MANUAL "
                f"PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS\n{query}"
            )
            views.append(view)

        def write(term):
            text = term.sql.format(*map(write, term.children), schema=schema)
            if term.feature not in VIEW_KINDS:
                return text
            inner = f"{name}_{len(statements)}"
            if term.feature == "upstream view":
                materialize(inner, _select(text, COLUMNS))
            else:
                statements.append(f"CREATE VIEW {inner} AS\n{_select(text, COLUMNS)}")
            return inner

        materialize(name, _select(write(self.root), self.columns), self.partition_by)
        return statements, views
