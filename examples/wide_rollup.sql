-- Three sums by 24 columns. Each refresh reads only the events that are new.
CREATE DATABASE ads;
USE ads;

CREATE TABLE events (
  event_date DATE, event_hour STRING, player_key STRING, depth INT, market STRING, cohort INT,
  audience STRING, experiment STRING, consent INT, link STRING, phone STRING, firmware STRING,
  game STRING, package STRING, listing STRING, game_build STRING, kit_build STRING, bidder STRING,
  line_item STRING, creative STRING, pixels STRING, slot_code STRING, slot_title STRING,
  screen STRING, fills BIGINT, requests BIGINT, completions BIGINT)
PARTITION BY (event_date, event_hour);

CREATE MATERIALIZED VIEW hourly PARTITION BY (event_date, event_hour)
REFRESH DEFERRED ASYNC EVERY (INTERVAL 30 MINUTE)
PROPERTIES ("refresh_mode" = "INCREMENTAL")
AS SELECT event_date, event_hour, player_key, depth, market, cohort, audience, experiment, consent,
     link, phone, firmware, game, package, listing, game_build, kit_build, bidder, line_item,
     creative, pixels, slot_code, slot_title, screen,
     sum(fills) AS fills, sum(requests) AS requests, sum(completions) AS completions
   FROM events GROUP BY ALL;

INSERT INTO events (event_date, event_hour, player_key, fills, requests, completions)
VALUES ('2026-05-04', '01', 'p1', 1, 2, 0), ('2026-05-04', '01', 'p2', 0, 1, 0);
REFRESH MATERIALIZED VIEW hourly WITH SYNC MODE;

INSERT INTO events (event_date, event_hour, player_key, fills, requests, completions)
VALUES ('2026-05-04', '01', 'p1', 1, 3, 1), ('2026-05-04', '02', 'p1', 1, 1, 1);
REFRESH MATERIALIZED VIEW hourly WITH SYNC MODE;

SELECT event_hour, player_key, fills, requests, completions FROM hourly ORDER BY 1, 2;
