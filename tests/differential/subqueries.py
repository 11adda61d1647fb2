"""Draws subqueries, and the operators that hold them.

`inner(scope)` draws the relation that a subquery reads. It may refer to the aliases in `scope`.
"""

from . import aggregates
from .expressions import COMPARISONS, column, comparison, integer, items, link, maybe, plain_items
from .terms import INTEGERS, places, select_list, term


def _from(dice, scope, inner, correlated_share):
    """The alias, and the subquery's FROM and WHERE."""
    alias = dice.name()
    if not dice.chance(correlated_share):
        where = maybe(dice, 0.4, " WHERE {0}", [alias])
        return alias, term("rows", f"FROM {{0}} {alias}{{1}}", inner(()), where, keyless=True)
    tie = link(dice, dice.pick(*scope), alias)
    if dice.chance(0.08):
        nested = predicate(dice, [*scope, alias], lambda _: inner(None))
        tie = term("link", "{0} AND {1}", tie, nested, feature="nested subquery", keyless=True)
    sql = f"FROM {{0}} {alias} WHERE {{1}}"
    return alias, term("rows", sql, inner(scope), tie, feature="correlated subquery")


def scalar(dice, scope, inner):
    alias, rows = _from(dice, scope, inner, 0.65)
    if dice.chance(0.15):
        x = f"{alias}.{dice.pick(*INTEGERS)}"
        sql = f"(SELECT {x} {{0}} ORDER BY {x}{dice.pick('', ' DESC')} LIMIT 1)"
        return term("integer", sql, rows, feature="scalar subquery")
    call, test = aggregates.aggregate_call(dice, alias), aggregates.having(dice, alias, 0.08)
    return term("integer", "(SELECT {1} {0}{2})", rows, call, test, feature="scalar subquery")


def _membership(dice, scope, inner, operator):
    alias, rows = _from(dice, scope, inner, 0.45 if operator == "NOT IN" else 0.25)
    if dice.chance(0.15):
        sides = [column(dice, names) for names in (scope, scope, [alias], [alias])]
        sql = f"({{1}}, {{2}}) {operator} (SELECT {{3}}, {{4}} {{0}})"
    else:
        sides = [integer(dice, scope), integer(dice, [alias])]
        sql = f"{{1}} {operator} (SELECT {{2}} {{0}})"
    return term("condition", sql, rows, *sides, feature=operator, keyless=operator == "NOT IN")


def predicate(dice, scope, inner):
    form = dice.pick("EXISTS", "NOT EXISTS", "IN", "NOT IN", "scalar", "scalar")
    if form == "scalar":
        sql = f"{{0}} {dice.pick(*COMPARISONS)} {{1}}"
        return term("condition", sql, integer(dice, scope), scalar(dice, scope, inner))
    if form.endswith("IN"):
        return _membership(dice, scope, inner, form)
    alias, rows = _from(dice, scope, inner, 0.9)
    grouping = dice.pick(*[""] * 8, f" GROUP BY {alias}.b HAVING count(*) > 1", " LIMIT 1")
    return term("condition", f"{form} (SELECT 1 {{0}}{grouping})", rows, feature=form)


def in_where(dice, source, inner):
    alias = dice.name()
    test = predicate(dice, [alias], inner)
    form = dice.weighted({"alone": 5, "AND": 1, "OR": 3})
    if form != "alone":
        # Under OR, IN must tell false from NULL, and one NULL in the subquery bears on every row.
        more = {"feature": "subquery under OR", "keyless": test.feature == "IN"}
        sql, other = f"({{0}} {form} {{1}})", comparison(dice, [alias])
        test = term("condition", sql, other, test, **(more if form == "OR" else {}))
    shown = items(dice, [alias]) if dice.chance(0.3) else plain_items(alias)
    sql = f"(SELECT {select_list(places(2, 4))} FROM {{0}} {alias} WHERE {{1}})"
    return term("relation", sql, source, test, *shown)


def in_select_list(dice, source, inner):
    alias = dice.name()
    shown = plain_items(alias)
    if dice.chance(0.6):
        item = scalar(dice, [alias], inner)
    else:
        test = predicate(dice, [alias], inner)
        item = term("integer", "CAST(({0}) AS INT)", test, keyless=test.feature == "IN")
    shown[dice.pick(0, 1, 2, 2)] = item
    sql = f"(SELECT {select_list(places(1, 4))} FROM {{0}} {alias})"
    return term("relation", sql, source, *shown, feature="subquery in the select list")


def in_having(dice, source, inner):
    alias, other = dice.name(), dice.name()
    test = term(
        "clause",
        f" HAVING {{0}} {dice.pick(*COMPARISONS[1:])} (SELECT {{1}} FROM {{2}} {other})",
        *(aggregates.aggregate_call(dice, alias), aggregates.aggregate_call(dice, other)),
        inner(()),
        feature="subquery in HAVING",
        keyless=True,
    )
    return aggregates.aggregate(dice, source, alias, test)
