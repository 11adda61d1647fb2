"""Keeps a wide rollup fresh over a small lake, and shows what each refresh cost."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pyiceberg.table import Table

from devkit import ad_events, changes
from devkit.lake import Lake
from devkit.oracle import Oracle, checksum_query, checksum_table
from devkit.runs import Run, timed_refresh
from devkit.server import Server
from devkit.text_table import text_table

BUILD_FOLDER = Path(__file__).parent.parent / "build"
FIRST_BATCHES = 10

# The same query, recomputed every time, to compare with.
RECOMPUTED = "ads.recomputed"
CREATE_RECOMPUTED = f"""CREATE MATERIALIZED VIEW {RECOMPUTED}
PARTITION BY (event_date, event_hour) REFRESH DEFERRED MANUAL
PROPERTIES ("refresh_mode" = "FULL") AS {ad_events.QUERY}"""


def change_the_lake(events: Table, batch_rows: int) -> Iterator[str]:
    """Makes one change at a time, and says what it was."""
    for batch in range(FIRST_BATCHES):
        events.append(ad_events.events(batch, batch_rows))
    yield f"Load {FIRST_BATCHES * batch_rows:,} events"

    events.append(ad_events.events(FIRST_BATCHES, batch_rows))
    yield f"Append {batch_rows:,} events"

    player = ad_events.events(0, batch_rows)["player_key"][0].as_py()
    changes.delete_positions(events, changes.where("player_key", player))
    yield "Delete one player's events"

    events.append(ad_events.events(FIRST_BATCHES + 1, batch_rows, hour="02"))
    yield f"Append {batch_rows:,} in a new hour"

    yield "Change nothing"


def check_rows(server: Server, oracle: Oracle, events: Table) -> int:
    """Compares the view, read by PyIceberg, with DuckDB's answer. Returns its number of rows."""
    oracle.load(events)
    columns = ad_events.KEYS + ad_events.SUMS
    expected = checksum_query(oracle.connection, ad_events.duckdb_query(), columns)
    actual = checksum_table(server.rest_catalog().load_table(ad_events.VIEW))
    if actual != expected:
        raise SystemExit(f"The view's rows are wrong: {actual}, not {expected}")
    return actual.rows


def cost(run: Run, seconds: float) -> list[str]:
    return [f"{run.extra['sourceRowsRead']:,}", f"{seconds:.2f} s"]


def demonstrate(folder: Path, batch_rows: int) -> None:
    lake = Lake(folder / "lake")
    events = ad_events.create_table(lake)
    oracle = Oracle()
    lines = []
    with Server(folder / "data") as server:
        server.sql(lake.create_catalog_sql)
        server.sql("CREATE DATABASE ads")
        server.sql(ad_events.CREATE_VIEW)
        server.sql(CREATE_RECOMPUTED)
        print(f"{ad_events.VIEW} keeps three sums by 24 columns of lake.{ad_events.TABLE},")
        print("an Iceberg table that PyIceberg writes. Each change is followed by a refresh.\n")

        for change in change_the_lake(events, batch_rows):
            print(f"  {change}", flush=True)
            run, seconds = timed_refresh(server, ad_events.VIEW)
            recomputing = cost(*timed_refresh(server, RECOMPUTED, "FORCE"))
            view_rows = check_rows(server, oracle, events)
            strategy = ", ".join(sorted(run.strategies)) or "skip"
            lines.append([change, f"{view_rows:,}", strategy, *cost(run, seconds), *recomputing])

    header = ["Change", "View rows", "Strategy", "Rows read", "Time", "Recomputing reads", "Time"]
    print(f"\n{text_table(header, lines, '<><>>>>')}\n")
    print("After each refresh, the view as PyIceberg reads it equalled DuckDB's answer.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="events in each batch")
    args = parser.parse_args()
    with TemporaryDirectory(dir=BUILD_FOLDER, prefix="demo-") as folder:
        demonstrate(Path(folder), args.rows)


if __name__ == "__main__":
    main()
