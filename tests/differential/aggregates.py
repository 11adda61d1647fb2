"""Draws aggregate calls, and the operators that group or compare whole rows."""

from itertools import combinations

from .expressions import COMPARISONS, comparison, integer, maybe, whole
from .terms import COLUMNS, INTEGERS, NO_CLAUSE, places, select_list, term

SPREADS = ("var_pop", "var_samp", "stddev_pop", "stddev_samp")


def _call(dice, sort, function, alias, argument, around="{}", may_be_distinct=True):
    is_distinct = may_be_distinct and dice.chance(0.2)
    only = maybe(dice, 0.15, " FILTER (WHERE {0})", [alias])
    if only != NO_CLAUSE:
        only = term("clause", only.sql, *only.children, feature="FILTER")
    call = f"{function}({'DISTINCT ' if is_distinct else ''}{{0}}){{1}}"
    feature = "DISTINCT aggregate" if is_distinct else function
    return term(sort, around.format(call), argument, only, feature=feature)


def _arg_extreme(dice, alias):
    """Rows that tie on the order have the same result."""
    function = dice.pick("min_by", "max_by")
    result, order = (f"{alias}.{name}" for name in dice.some(INTEGERS, 2))
    arguments = term("arguments", f"{result}, {order} * 1000003 + coalesce({result}, -500000)")
    return _call(dice, "aggregate", function, alias, arguments, may_be_distinct=False)


def aggregate_call(dice, alias):
    """One with an integer result."""
    weights = {"rows": 4, "count": 3, "sum": 5, "min": 3, "max": 3, "avg": 2, "spread": 2}
    form = dice.weighted(
        weights | {"by": 2, "median": 0.5, "pairs": 0.5, "values": 1, "truth": 0.7}
    )
    argument = integer(dice, [alias])
    match form:
        case "rows":
            return _call(dice, "aggregate", "count", alias, term("star", "*"), "{}", False)
        case "by":
            return _arg_extreme(dice, alias)
        case "avg" | "spread":
            function = "avg" if form == "avg" else dice.pick(*SPREADS)
            return _call(dice, "aggregate", function, alias, argument, whole("{}"))
        case "median":
            call = whole("percentile_cont({0}, 0.5)")
            return term("aggregate", call, argument, feature="percentile_cont")
        case "truth":
            ours, theirs = dice.pick(("bool_or", "max"), ("bool_and", "min"))
            sql, oracle = f"CAST({ours}({{0}}) AS INT)", f"{theirs}({{0}})"
            return term("aggregate", sql, comparison(dice, [alias]), oracle=oracle, feature=ours)
        case "pairs":
            sql = f"count(DISTINCT {alias}.b, {alias}.c)"
            oracle = f"count(DISTINCT {alias}.b || ',' || {alias}.c)"
            return term("aggregate", sql, oracle=oracle, feature="DISTINCT aggregate")
        case "values":
            function = dice.pick("count", "avg") if dice.v_is_number else "count"
            around = whole("{}") if function == "avg" else "{}"
            return _call(dice, "aggregate", function, alias, term("value", f"{alias}.v"), around)
    return _call(dice, "aggregate", form, alias, argument)


def _value_call(dice, alias):
    argument = term("value", f"{alias}.v")
    if dice.value_type == "STRING" and dice.chance(0.2):
        sql = f"substr(group_concat({alias}.v ORDER BY {alias}.c, {alias}.v), 1, 12)"
        return term("value aggregate", sql, feature="group_concat")
    function = "sum" if dice.v_is_number and dice.chance(0.7) else dice.pick("min", "max")
    return _call(dice, "value aggregate", function, alias, argument)


def having(dice, alias, share):
    if not dice.chance(share):
        return NO_CLAUSE
    test = f" HAVING {{0}} {dice.pick(*COMPARISONS[1:])} {dice.pick(1, 2, 3)}"
    return term("clause", test, aggregate_call(dice, alias), feature="HAVING")


def _keys(dice, alias, *counts):
    """By the column of the result that shows each. Column c is always an aggregate."""
    keys = {}
    shown = dice.some(("a", "b", "v"), *counts)
    for name, source in zip(shown, dice.some(INTEGERS, 3), strict=False):
        form = "{}" if name == "v" or dice.chance(0.85) else dice.pick("{} % 2", "coalesce({}, 1)")
        keys[name] = form.format(f"{alias}.{'v' if name == 'v' else source}")
    return keys


def _calls(dice, alias, keys):
    """The calls for the columns that show no key, and their placeholders after three others."""
    names = [name for name in COLUMNS if name not in keys]
    calls = [(_value_call if name == "v" else aggregate_call)(dice, alias) for name in names]
    return calls, dict(zip(names, places(3, len(names)), strict=True))


def aggregate(dice, source, alias=None, test=None):
    alias = alias or dice.name()
    keys = _keys(dice, alias, 0, 1, 1, 1, 1, 2, 2, 3)
    # A key that the select list leaves out makes equal rows from different groups.
    shown = dict(list(keys.items())[1:]) if dice.chance(0.12) else keys
    calls, slots = _calls(dice, alias, shown)
    group_by = f" GROUP BY {', '.join(keys.values())}" if keys else ""
    items = select_list([(shown | slots)[name] for name in COLUMNS])
    return term(
        "relation",
        f"(SELECT {items} FROM {{0}} {alias}{{1}}{group_by}{{2}})",
        *(source, maybe(dice, 0.15, " WHERE {0}", [alias]), test or having(dice, alias, 0.25)),
        *calls,
        feature="GROUP BY" if keys else "no GROUP BY",
        keyless=not keys,
    )


def grouping_sets(dice, source):
    """SQLite has none, so it gets the UNION ALL that defines them."""
    alias = dice.name()
    keys = _keys(dice, alias, 1, 2, 2, 2)
    every = list(keys.values())
    subsets = [list(s) for size in range(len(every) + 1) for s in combinations(every, size)]
    form = dice.pick("ROLLUP", "CUBE", "GROUPING SETS", "GROUPING SETS")
    listed = ", ".join(every)
    if form == "ROLLUP":
        sets = [every[:size] for size in range(len(every) + 1)]
    elif form == "CUBE":
        sets = subsets
    else:
        sets = [[key] for key in every] + [dice.pick(*subsets)]
        listed = ", ".join(f"({', '.join(chosen)})" for chosen in sets)
    calls, slots = _calls(dice, alias, keys)
    marks = dice.chance(0.4)

    def select(shown, mark, group_by):
        items = shown | slots | ({"c": f"{slots['c']} + {mark}"} if marks else {})
        items = select_list([items[name] for name in COLUMNS])
        return f"SELECT {items} FROM {{0}} {alias}{{1}}{group_by}{{2}}"

    branches = [
        select(
            {name: key if key in chosen else "NULL" for name, key in keys.items()},
            int(every[0] not in chosen),
            f" GROUP BY {', '.join(chosen)}" if chosen else "",
        )
        for chosen in sets
    ]
    return term(
        "relation",
        f"({select(keys, f'grouping({every[0]})', f' GROUP BY {form} ({listed})')})",
        *(source, maybe(dice, 0.15, " WHERE {0}", [alias]), having(dice, alias, 0.2), *calls),
        oracle=f"({' UNION ALL '.join(branches)})",
        feature="grouping sets",
        keyless=[] in sets,
    )


def _narrow_list(dice, alias, width):
    """A select list with only so many different columns, so that rows are often equal."""
    names = dice.some(INTEGERS, min(width, 3)) if dice.chance(0.4) else INTEGERS[:width]
    return [f"{alias}.{names[n % len(names)]}" for n in range(3)]


def _narrow_select(dice, place, width, keeps_v):
    alias = dice.name()
    v = f"{alias}.v" if keeps_v else f"CASE WHEN 1 = 0 THEN {alias}.v END"
    return f"{select_list([*_narrow_list(dice, alias, width), v])} FROM {place} {alias}"


def distinct(dice, source):
    select = _narrow_select(dice, "{0}", dice.pick(1, 2, 3), dice.chance(0.6))
    return term("relation", f"(SELECT DISTINCT {select})", source, feature="DISTINCT")


def set_operation(dice, left, right):
    operator = dice.pick("UNION", "INTERSECT", "EXCEPT") + dice.pick("", " ALL")
    width = 3 if operator == "UNION ALL" else dice.pick(1, 1, 2, 3)
    keeps_v = operator == "UNION ALL" or dice.chance(0.4)
    sides = [f"SELECT {_narrow_select(dice, place, width, keeps_v)}" for place in places(0, 2)]
    oracle = None
    if operator in ("INTERSECT ALL", "EXCEPT ALL"):
        # SQLite lacks these. Numbering the copies of each row turns a multiset into a set.
        copies = [
            f"SELECT *, row_number() OVER (PARTITION BY a, b, c, v) FROM ({s})" for s in sides
        ]
        oracle = f"(SELECT a, b, c, v FROM ({f' {operator.split()[0]} '.join(copies)}))"
    sql = f"({f' {operator} '.join(sides)})"
    return term("relation", sql, left, right, oracle=oracle, feature=operator)
