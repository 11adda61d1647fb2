"""A table of orders, and seeded random changes of every kind that a source can undergo."""

import warnings
from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa
from harness import columns
from pyiceberg.expressions import EqualTo, IsNull, LessThan

from devkit import changes
from devkit.lake import append, to_arrow

ORDERS = columns(
    region=pa.string(),
    placed=pa.timestamp("us"),
    item=pa.int32(),
    note=pa.string(),
    quantity=pa.int64(),
    price=pa.decimal128(10, 2),
    weight=pa.float64(),
)
REGIONS = ["north", "south", "it's east", None]


def random_orders(rng, count, region=...):
    """Few distinct values, many NULLs and some exact duplicates, so that groups come and go."""

    def or_null(value):
        return None if rng.random() < 0.15 else value

    rows = [
        (
            rng.choice(REGIONS) if region is ... else region,
            or_null(datetime(2026, 2, 27) + timedelta(hours=7 * rng.randrange(10))),
            or_null(rng.randrange(6)),
            or_null(rng.choice(["", "a", "A", "né"])),
            or_null(rng.randint(-5, 5)),
            or_null(Decimal(rng.randint(-999, 9999)) / 100),
            or_null(rng.randint(-40, 400) / 8),  # Eighths add up exactly in any order.
        )
        for _ in range(count)
    ]
    return rows + rng.choices(rows, k=count // 3)


def append_rows(table, rng):
    append(table, random_orders(rng, rng.randint(1, 30)))


def delete_by_rewriting(table, rng):
    table.delete(rng.choice([EqualTo("item", rng.randrange(6)), LessThan("quantity", -2)]))


def delete_partition(table, rng):
    region = rng.choice(REGIONS)
    table.delete(IsNull("region") if region is None else EqualTo("region", region))


def overwrite_partition(table, rng):
    region = rng.choice(REGIONS[:-1])
    table.overwrite(to_arrow(table, random_orders(rng, 6, region)), EqualTo("region", region))


def _some_rows(rng):
    return lambda data: [at for at in range(data.num_rows) if rng.random() < 0.2]


def delete_positions_by_file(table, rng):
    changes.delete_positions(table, _some_rows(rng), "file")


def delete_positions_by_partition(table, rng):
    changes.delete_positions(table, _some_rows(rng), "partition")


def update_rows(table, rng):
    pick = changes.where("item", rng.choice([None, *range(6)]))
    changes.delete_positions(table, pick, append=random_orders(rng, 5))


def compact(table, rng):
    changes.compact(table)


def roll_back(table, rng):
    changes.roll_back(table, rng.choice(table.snapshots()[-4:]).snapshot_id)


def empty_the_table(table, rng):
    table.delete()


MIX = {
    append_rows: 8,
    delete_by_rewriting: 2,
    delete_partition: 1,
    overwrite_partition: 2,
    delete_positions_by_file: 3,
    delete_positions_by_partition: 2,
    update_rows: 3,
    compact: 2,
    roll_back: 1,
    empty_the_table: 1,
}


def random_steps(table, rng, count):
    """Makes `count` steps of one change, or now and then three. Yields the names of each step's.

    Changes are dealt from a shuffled deck, so any 25 steps include every kind.
    """
    deck = []
    for _ in range(count):
        names = []
        for _ in range(3 if rng.random() < 0.15 else 1):
            deck = deck or rng.sample(list(MIX), sum(MIX.values()), counts=MIX.values())
            change = deck.pop()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Delete operation did not match")
                change(table, rng)
            names.append(change.__name__)
        yield names
