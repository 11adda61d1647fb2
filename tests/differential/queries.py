"""Draws a query: operators over operators, in any order."""

from dataclasses import dataclass, replace

from . import aggregates, subqueries, windows
from .expressions import Dice, condition, integer, items, link, maybe, plain_items
from .histories import TABLES
from .terms import COLUMNS, INTEGERS, VIEW_KINDS, Query, places, select_list, table, term


def project(dice, source):
    alias = dice.name()
    sql = f"(SELECT {select_list(places(2, 4))} FROM {{0}} {alias}{{1}})"
    where = term("clause", " WHERE {0}", condition(dice, [alias]))
    return term("relation", sql, source, where, *items(dice, [alias]), feature="filter")


def unnest(dice, source):
    alias, element = dice.name(), dice.name()
    shown = [f"{alias}.{name}" for name in COLUMNS]
    theirs = list(shown)
    place = dice.pick(0, 1, 2)
    shown[place], theirs[place] = f"{element}.e", f"{element}.value"
    parts = []
    if source.sql.startswith("{schema}") and dice.chance(0.8):
        array = json = f"{alias}.xs"
    else:
        parts = [integer(dice, [alias]), integer(dice, [alias])]
        array, json = "[{1}, {2}]", "json_array({1}, {2})"
    join, on = dice.pick((",", ""), (" CROSS JOIN", ""), (" LEFT JOIN", " ON TRUE"))
    start = f"FROM {{0}} {alias}{join}"
    return term(
        "relation",
        f"(SELECT {select_list(shown)} {start} unnest({array}) AS {element}(e){on})",
        *(source, *parts),
        oracle=f"(SELECT {select_list(theirs)} {start} json_each({json}) AS {element}{on})",
        feature="UNNEST",
    )


def _joined(dice, scope, source):
    """One more input of a FROM clause, whose alias is added to `scope`."""
    kind = dice.weighted({"INNER": 5, "LEFT": 4, "RIGHT": 2, "FULL": 3, "CROSS": 1})
    alias, partner = dice.name(), dice.pick(*scope)
    scope.append(alias)
    sql, feature = f" {kind} JOIN {{0}} {alias}", f"{kind} JOIN"
    if kind == "CROSS":
        return term("joined", sql, source, feature=feature, keyless=True)
    return term("joined", sql + " ON {1}", source, link(dice, partner, alias), feature=feature)


def join(dice, first, *others):
    scope = [dice.name()]
    joined = [_joined(dice, scope, source) for source in others]
    tail = "".join(places(6, len(joined)))
    return term(
        "relation",
        f"(SELECT {select_list(places(2, 4))} FROM {{0}} {scope[0]}{tail}{{1}})",
        *(first, maybe(dice, 0.2, " WHERE {0}", scope), *items(dice, scope), *joined),
        feature="self-join" if first in others else None,
    )


def semi_join(dice, kept, other):
    alias, partner = dice.name(), dice.name()
    kind = dice.pick("SEMI", "ANTI")
    select = f"SELECT {select_list(places(3, 4))} FROM"
    inputs = f"{{0}} {alias} LEFT {kind} JOIN {{1}} {partner}"
    if dice.chance(0.3):
        inputs = f"{{1}} {partner} RIGHT {kind} JOIN {{0}} {alias}"
    exists = f"{'NOT ' if kind == 'ANTI' else ''}EXISTS (SELECT 1 FROM {{1}} {partner} WHERE {{2}})"
    return term(
        "relation",
        f"({select} {inputs} ON {{2}})",
        *(kept, other, link(dice, alias, partner), *plain_items(alias)),
        oracle=f"({select} {{0}} {alias} WHERE {exists})",
        feature=f"{kind} JOIN",
    )


_UNARY = {
    project: 5,
    unnest: 3,
    aggregates.aggregate: 15,
    aggregates.grouping_sets: 3,
    aggregates.distinct: 3,
    windows.window: 5,
    windows.latest_row: 5,
    windows.top_k: 3,
    windows.limit: 3,
}
_BINARY = {join: 20, semi_join: 5, aggregates.set_operation: 9}
_WITH_SUBQUERY = {subqueries.in_where: 11, subqueries.in_select_list: 5, subqueries.in_having: 1}
_NAMING = {"CTE": 4, "logical view": 2, "upstream view": 2}


@dataclass(frozen=True)
class _Place:
    """What a relation can see."""

    ctes: tuple[str, ...] = ()
    outer: tuple[str, ...] = ()  # Aliases of the queries around a subquery.


def _leaf(dice, place):
    if place.ctes and dice.chance(0.7):
        return term("relation", dice.pick(*place.ctes))
    return table(dice.pick(*TABLES))


def _correlated(dice, source, outer):
    alias = dice.name()
    sql = f"(SELECT {select_list(places(2, 4))} FROM {{0}} {alias} WHERE {{1}})"
    parts = source, link(dice, dice.pick(*outer), alias), *plain_items(alias)
    return term("relation", sql, *parts, feature="deep correlation", keyless=True)


def _named(dice, kind, size, place):
    if kind in VIEW_KINDS:
        return term("relation", "{0}", _relation(dice, max(size - 1, 1), _Place()), feature=kind)
    name, share = dice.name("w"), dice.rng.randint(1, max(size - 1, 1))
    definition = _relation(dice, share, _Place(place.ctes))
    body = _relation(dice, max(size - 1 - share, 1), _Place((*place.ctes, name)))
    sql = f"(WITH {name} AS (SELECT a, b, c, v FROM {{0}} q) SELECT a, b, c, v FROM {{1}} q)"
    return term("relation", sql, definition, body, feature=kind)


def _relation(dice, size, place):
    """One with about `size` operators."""
    if size == 0:
        return _leaf(dice, place)
    operator = dice.weighted(_UNARY | _BINARY | _WITH_SUBQUERY | (_NAMING if size > 1 else {}))
    if operator in _NAMING:
        return _named(dice, operator, size, place)
    inside = replace(place, outer=())
    if operator in _UNARY:
        source = _relation(dice, size - 1, inside)
        if place.outer and dice.chance(0.2):
            source = _correlated(dice, source, place.outer)
        return operator(dice, source)
    share = dice.rng.randrange(size)
    first, rest = _relation(dice, share, inside), size - 1 - share
    if operator in _WITH_SUBQUERY:

        def inner(scope):
            if scope is None:
                return _leaf(dice, place)
            return _relation(dice, rest, replace(place, outer=tuple(scope)))

        return operator(dice, first, inner)
    if operator is join and rest and dice.chance(0.4):
        return join(dice, first, _relation(dice, rest - 1, inside), _leaf(dice, place))
    return operator(dice, first, _relation(dice, rest, inside))


def draw_query(rng, value_type):
    dice = Dice(rng, value_type)
    root = _relation(dice, dice.weighted({1: 10, 2: 38, 3: 30, 4: 14, 5: 7, 6: 1}), _Place())
    columns = tuple(sorted(dice.some(COLUMNS, 1, 2, 3))) if dice.chance(0.25) else COLUMNS
    keys = [name for name in columns if name in INTEGERS]
    return Query(root, columns, dice.pick(*keys) if keys and dice.chance(0.1) else None)
