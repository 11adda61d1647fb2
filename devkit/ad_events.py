"""The wide rollup: an ad network's events, and the view that sums them by 24 columns."""

import duckdb
import pyarrow as pa
from pyiceberg.table import Table

from devkit.lake import BaseLake

TABLE = "ads.events"
VIEW = "ads.rollup"

_KEYS_SQL = """event_date, event_hour, player_key, depth, market, cohort, audience, experiment,
  consent, link, phone, firmware, game, package, listing, game_build, kit_build, bidder, line_item,
  creative, pixels, slot_code, slot_title, screen"""
KEYS = [name.strip() for name in _KEYS_SQL.split(",")]
SUMS = ["fills", "requests", "completions"]

_SUMS_SQL = ", ".join(f"SUM({name}) AS {name}" for name in SUMS)
QUERY = f"""SELECT {_KEYS_SQL}, {_SUMS_SQL}
FROM lake.{TABLE} WHERE event_date >= '2026-01-01' GROUP BY {_KEYS_SQL}"""

CREATE_VIEW = f"""CREATE MATERIALIZED VIEW {VIEW}
PARTITION BY (`event_date`, `event_hour`)
REFRESH DEFERRED ASYNC EVERY (INTERVAL 30 MINUTE)
PROPERTIES ("refresh_mode" = "INCREMENTAL", "partition_refresh_number" = "2",
  "replication_num" = "1", "replicated_storage" = "true",
  "session.new_planner_optimize_timeout" = "300000", "datacache.enable" = "true",
  "enable_async_write_back" = "false", "storage_volume" = "builtin_storage_volume",
  "warehouse" = "default_warehouse")
AS {QUERY}"""

# An event belongs to one of a player's four visits. The player decides the device and the game,
# and the visit decides the ad, so that about two events share each combination of keys.
_EVENTS = """
CREATE MACRO draw(seed, trait, choices) AS hash(seed || trait) % choices;
CREATE MACRO nth(choices, n) AS choices[n::INT + 1];
WITH
  visits AS (
    SELECT range AS event,
           {first_player} + hash(event) % {players} AS player,
           hash(event + 4000000007) % 4 AS visit
    FROM range({first_event}, {end_event})),
  ads AS (
    SELECT *,
           draw(player, 'a', 3000) AS title,
           draw(player, 'f' || visit, 5) AS shape,
           draw(player, 'n' || visit, 18) AS network
    FROM visits)
SELECT
  event_date:  DATE '2026-05-04',
  event_hour:  '{hour}',
  player_key:  md5(player::VARCHAR),
  depth:       visit::INT,
  market:      'C' || draw(player, 'c', 180),
  cohort:      draw(player, 's', 40)::INT,
  audience:    'group ' || draw(player, 'g', 25),
  experiment:  nth(['A', 'B'], draw(player, 'e', 2)),
  consent:     if(title % 2 = 1, draw(player, 't', 4)::INT, NULL),
  link:        nth(['wifi', 'cellular', 'unknown'], draw(player, 'l', 3)),
  phone:       nth(['android', 'ios'], title % 2),
  firmware:    concat('1', draw(player, 'o', 9), '.', draw(player, 'm', 4)),
  game:        concat('app_', title),
  package:     concat('com.studio', title, '.game'),
  listing:     (title * 7919 + 100000000)::VARCHAR,
  game_build:  concat('3.', draw(player, 'v', 12)),
  kit_build:   concat('8.', title % 10, '.0'),
  bidder:      concat('network_', network),
  line_item:   (title * 100 + network * 5 + shape)::BIGINT,
  creative:    nth(['banner', 'interstitial', 'rewarded', 'native', 'mrec'], shape),
  pixels:      if(shape = 0, '320x50', NULL),
  slot_code:   md5(concat(title, 'u', shape))[:16],
  slot_title:  concat_ws(' ', 'slot title', title, shape),
  screen:      concat('screen no ', hash(title * 5 + shape) % 400),
  fills:       (hash(event + 11) % 3)::BIGINT,
  requests:    (hash(event + 13) % 10 + 1)::BIGINT,
  completions: if(hash(event + 17) % 2 = 1, 1::BIGINT, NULL)
FROM ads
"""


def events(batch: int, rows: int, hour: str = "01") -> pa.Table:
    """Batch number `batch` of the events. It shares half its players with the one before."""
    first_event = batch * rows
    script = _EVENTS.format(
        first_event=first_event,
        end_event=first_event + rows,
        first_player=first_event * 3 // 20,
        players=max(1, rows * 3 // 10),
        hour=hour,
    )
    with duckdb.connect() as connection:
        return connection.execute(script).to_arrow_table()


def create_table(lake: BaseLake) -> Table:
    return lake.create_table(TABLE, events(0, 1).schema, ["event_date", "event_hour"])


def duckdb_query(source: str = f"lake.{TABLE}") -> str:
    """The view's query for DuckDB, whose 128-bit sums need a cast to match."""
    casts = ", ".join(f"{name}::BIGINT AS {name}" for name in SUMS)
    return f"SELECT * REPLACE ({casts}) FROM ({QUERY.replace(f'lake.{TABLE}', source)})"
