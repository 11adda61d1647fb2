"""Draws scalar expressions and conditions. A `scope` lists the aliases that they may read."""

from .histories import VALUES, literal
from .terms import COLUMNS, INTEGERS, NO_CLAUSE, term

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")


class Dice:
    """The random choices of one query."""

    def __init__(self, rng, value_type):
        self.rng = rng
        self.value_type = value_type
        self._names = 0

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, *choices):
        return self.rng.choice(choices)

    def weighted(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def some(self, choices, *counts):
        return self.rng.sample(choices, self.pick(*counts))

    def name(self, letter="x"):
        self._names += 1
        return f"{letter}{self._names}"

    @property
    def v_is_number(self):
        return self.value_type.startswith(("DOUBLE", "DECIMAL"))


def whole(sql):
    """A fraction as an integer, so that no later operator depends on how its last bit rounds."""
    return f"CAST(floor({sql} * 10 + 0.37191) AS BIGINT)"


def column(dice, scope):
    return term("integer", f"{dice.pick(*scope)}.{dice.pick(*INTEGERS)}")


def integer(dice, scope):
    first = column(dice, scope)
    if dice.chance(0.75):
        return first
    if dice.chance(0.2):
        form = dice.pick("CASE WHEN {0} THEN {1} ELSE 2 END", "CASE WHEN {0} THEN {1} END")
        return term("integer", form, comparison(dice, scope), first)
    if dice.chance(0.5):
        form = dice.pick("({0} + {1})", "({0} - {1})", "coalesce({0}, {1})", "({0} * {1} % 4)")
        return term("integer", form, first, column(dice, scope))
    forms = ("({0} + 1)", "({0} % 2)", "coalesce({0}, 0)", "nullif({0}, 1)", "abs({0})")
    return term("integer", dice.pick(*forms), first)


def constant_value(dice):
    value = dice.pick(*VALUES[dice.value_type])
    return term("value", literal(value, dice.value_type), oracle=repr(value))


def value(dice, scope):
    """An expression of the type of v."""
    first = term("value", f"{dice.pick(*scope)}.v")
    if dice.chance(0.88):
        return first
    return term("value", "coalesce({0}, {1})", first, constant_value(dice))


def items(dice, scope):
    """A select list."""
    return [*(integer(dice, scope) for _ in INTEGERS), value(dice, scope)]


def plain_items(alias):
    return [term("value" if name == "v" else "integer", f"{alias}.{name}") for name in COLUMNS]


def comparison(dice, scope):
    operator = dice.pick(*COMPARISONS, "<>", "<=", ">=")
    form = dice.weighted({"constant": 5, "columns": 3, "value": 1, "other": 3})
    if form == "value":
        operands = value(dice, scope), constant_value(dice)
        return term("condition", f"{{0}} {operator} {{1}}", *operands)
    first = column(dice, scope)
    if form == "columns":
        return term("condition", f"{{0}} {operator} {{1}}", first, column(dice, scope))
    if form == "constant":
        return term("condition", f"{{0}} {operator} {dice.pick(1, 2)}", first)
    tests = ("IS NULL", "IS NOT NULL", "IN (0, 1, 3)", "NOT IN (0, 2)", "BETWEEN 1 AND 3")
    return term("condition", f"{{0}} {dice.pick(*tests)}", first)


def condition(dice, scope):
    first = comparison(dice, scope)
    if dice.chance(0.7):
        return first
    form = dice.pick("({0} OR {1})", "({0} OR {1})", "({0} AND {1})", "NOT ({0} AND {1})")
    return term("condition", form, first, comparison(dice, scope))


def maybe(dice, share, form, scope):
    """A clause with a condition, such as " WHERE {0}", or none."""
    return term("clause", form, condition(dice, scope)) if dice.chance(share) else NO_CLAUSE


def equality(dice, left, right):
    name = dice.pick("a", "a", "a", "b", "b", "c", "v")
    other = name if name == "v" or dice.chance(0.6) else dice.pick(*INTEGERS)
    sides = [f"{left}.{name}", f"{right}.{other}"]
    if name != "v" and dice.chance(0.12):
        sides[0] = dice.pick("{} + 1", "{} % 2", "coalesce({}, 0)").format(sides[0])
    dice.rng.shuffle(sides)
    if dice.chance(0.15):
        return term("link", " <=> ".join(sides), oracle=" IS ".join(sides), feature="<=>")
    return term("link", " = ".join(sides), feature="equality")


def inequality(dice, left, right):
    sides = column(dice, [left]), column(dice, [right])
    return term("condition", f"{{0}} {dice.pick(*COMPARISONS[1:])} {{1}}", *sides)


def link(dice, left, right):
    """A condition between two aliases, for a join or a correlation."""
    form = dice.weighted({"one": 10, "two": 1, "mixed": 5, "unequal": 2, "either": 1})
    if form == "unequal":
        unequal = inequality(dice, left, right)
        return term("link", "{0}", unequal, feature="non-equality", keyless=True)
    first = equality(dice, left, right)
    if form == "one":
        return first
    if form == "mixed":
        rest = inequality(dice, left, right) if dice.chance(0.5) else condition(dice, [left, right])
        return term("link", "{0} AND {1}", first, rest, feature="mixed condition")
    second = equality(dice, left, right)
    if form == "two":
        return term("link", "{0} AND {1}", first, second)
    return term("link", "({0} OR {1})", first, second, feature="non-equality", keyless=True)
