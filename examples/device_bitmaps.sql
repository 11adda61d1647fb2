-- Exact distinct devices over any range of hours. One view gives each new device an id, and keeps a
-- bitmap of ids for each hour.
CREATE DATABASE app;
USE app;

CREATE TABLE events (device STRING, seen_at DATETIME);
CREATE TABLE device_ids (device STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (device);

CREATE MATERIALIZED VIEW hourly PARTITION BY (hour)
REFRESH DEFERRED ASYNC EVERY (INTERVAL 1 HOUR)
PROPERTIES ("refresh_mode" = "INCREMENTAL")
AS SELECT date_trunc('hour', seen_at) AS hour,
     bitmap_union(to_bitmap(dict_encode('device_ids', device))) AS devices
   FROM events GROUP BY 1;

INSERT INTO events VALUES
  ('a', '2026-05-04 01:10:00'), ('b', '2026-05-04 01:20:00'), ('a', '2026-05-04 02:30:00');
REFRESH MATERIALIZED VIEW hourly WITH SYNC MODE;

-- The first of these is late.
INSERT INTO events VALUES ('c', '2026-05-04 01:50:00'), ('d', '2026-05-04 02:40:00');
REFRESH MATERIALIZED VIEW hourly WITH SYNC MODE;

SELECT hour, bitmap_union_count(devices) AS devices FROM hourly GROUP BY ROLLUP (hour) ORDER BY 1;
