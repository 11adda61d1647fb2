"""Draws windows, rankings and LIMIT. Only rows that the result cannot tell apart ever tie."""

from .expressions import maybe, whole
from .terms import COLUMNS, INTEGERS, select_list, term

_DIRECTIONS = ("", "", " DESC", " DESC", " DESC", " NULLS LAST", " DESC NULLS FIRST")
_ROW_FRAMES = (
    "UNBOUNDED PRECEDING AND CURRENT ROW",
    "1 PRECEDING AND 1 FOLLOWING",
    "2 PRECEDING AND 1 PRECEDING",
    "CURRENT ROW AND UNBOUNDED FOLLOWING",
)


def _order(dice, alias, names):
    return "ORDER BY " + ", ".join(f"{alias}.{name}{dice.pick(*_DIRECTIONS)}" for name in names)


def _partition(dice, alias, *counts):
    """The clause, the columns that it fixes, and the others in a random order."""
    names = dice.some(COLUMNS, 4)
    count = dice.pick(*counts)
    if count == 1 and names[0] != "v" and dice.chance(0.1):
        return f"PARTITION BY {alias}.{names[0]} % 2 ", [], names
    keys = ", ".join(f"{alias}.{name}" for name in names[:count])
    return f"PARTITION BY {keys} " if keys else "", names[:count], names[count:]


def _shown(alias, names):
    """A select list that reads no column but these."""
    spare = next((f"{alias}.{name}" for name in names if name != "v"), "1")
    items = [f"{alias}.{name}" if name in names else spare for name in INTEGERS]
    return [*items, f"{alias}.v" if "v" in names else f"CASE WHEN 1 = 0 THEN {alias}.v END"]


def _by_position(dice, alias):
    """A call that tells equal rows apart. Two of them could pair their results in several ways."""
    partition, _, rest = _partition(dice, alias, 0, 1, 1, 1, 1, 2)
    x = f"{alias}.{dice.pick(*INTEGERS)}"
    over = partition + _order(dice, alias, rest)
    if dice.chance(0.5):
        call = dice.pick("row_number()", "ntile(2)", f"lag({x})", f"lead({x}, 2, 0)")
    else:
        call = dice.pick("sum({})", "max({})", "first_value({})", "last_value({})", "count({})")
        call = call.format(x)
        over += f" ROWS BETWEEN {dice.pick(*_ROW_FRAMES)}"
    return term("positional window", f"{call} OVER ({over})", keyless=not partition)


def _by_peers(dice, alias):
    partition, _, rest = _partition(dice, alias, 0, 1, 1, 1, 1, 2)
    x = f"{alias}.{dice.pick(*INTEGERS)}"
    order = _order(dice, alias, rest[:1])
    if dice.chance(0.35):
        call = dice.pick("rank()", "dense_rank()", "cume_dist()", "percent_rank()")
    else:
        call = dice.pick(f"sum({x})", f"min({x})", "count(*)", f"avg({x})")
        if dice.chance(0.5):
            order = ""
        elif rest[0] != "v" and dice.chance(0.4):
            order += " RANGE BETWEEN 1 PRECEDING AND CURRENT ROW"
    sql = f"{call} OVER ({(partition + order).strip()})"
    is_fraction = call.startswith(("cume", "percent", "avg"))
    return term("window", whole(sql) if is_fraction else sql, keyless=not partition)


def window(dice, source):
    alias = dice.name()
    calls = [dice.pick(_by_position, _by_peers)(dice, alias)]
    items = [f"{alias}.a", f"{alias}.{dice.pick('b', 'c')}", "{2}", f"{alias}.v"]
    if dice.chance(0.3):
        calls.append(_by_peers(dice, alias))
        items[1] = "{3}"
    sql = f"(SELECT {select_list(items)} FROM {{0}} {alias}{{1}})"
    where = maybe(dice, 0.15, " WHERE {0}", [alias])
    return term("relation", sql, source, where, *calls, feature="window")


def _ranking(dice, source, tests, feature):
    alias, outer = dice.name(), dice.name()
    partition, keys, rest = _partition(dice, alias, 0, 1, 1, 1, 1, 1, 2)
    function = dice.pick("row_number", "row_number", "row_number", "rank", "dense_rank")
    ordered = rest[: dice.pick(1, 2)] if function != "row_number" or dice.chance(0.25) else rest
    items = _shown(alias, keys + ordered if function == "row_number" else COLUMNS)
    call = f"{function}() OVER ({partition}{_order(dice, alias, ordered)})"
    test = dice.pick(*tests)
    shown = [f"{outer}.{name}" for name in COLUMNS]
    qualifies = dice.chance(0.5)
    if not qualifies and dice.chance(0.4):
        shown[2] = f"{outer}.place"
    # A condition beside the rank's hides winners, as one on a tombstone does.
    hides = maybe(dice, 0 if qualifies else 0.4, " AND {0}", [outer])
    nested = (
        f"(SELECT {select_list(shown)} FROM (SELECT {select_list(items)}, {call} AS place "
        f"FROM {{0}} {alias}) {outer} WHERE {outer}.place {test}{{1}})"
    )
    qualify = f"(SELECT {select_list(items)} FROM {{0}} {alias} QUALIFY {call} {test})"
    sql = qualify if qualifies else nested
    return term(
        "relation", sql, source, hides, oracle=nested, feature=feature, keyless=not partition
    )


def latest_row(dice, source):
    return _ranking(dice, source, ("= 1", "= 1", "<= 1"), "latest row")


def top_k(dice, source):
    return _ranking(dice, source, ("<= 2", "<= 2", "< 4", "= 2", "BETWEEN 2 AND 3"), "top-k")


def limit(dice, source):
    alias = dice.name()
    names = dice.some(COLUMNS, 2, 4, 4, 4)
    count = f"LIMIT {dice.pick(1, 2, 3, 5)}{dice.pick('', '', ' OFFSET 1', ' OFFSET 2')}"
    select = f"SELECT {select_list(_shown(alias, names))} FROM {{0}} {alias}"
    sql = f"({select} {_order(dice, alias, names)} {count})"
    return term("relation", sql, source, feature="LIMIT", keyless=True)
